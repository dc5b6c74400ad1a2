# A Postgres for development:
#   docker compose up --wait
#   export EVERYSTEP_URL=postgresql://everystep:everystep@127.0.0.1:5432/everystep
#
# Or a Citus cluster, with a coordinator and two nodes:
#   docker compose run --rm citus
#   export EVERYSTEP_URL=postgresql://everystep:everystep@127.0.0.1:5433/everystep
#   everystep distribute

x-login: &login
  POSTGRES_USER: everystep
  POSTGRES_PASSWORD: everystep
  POSTGRES_DB: everystep

x-healthcheck: &healthcheck
  # Over TCP, because the image's first-time set-up runs a temporary server on the socket.
  test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=everystep"]
  interval: 2s
  timeout: 3s
  retries: 30

x-citus-server: &citus-server
  profiles: [citus]
  image: &citus-image citusdata/citus:14.2.0
  environment: *login
  healthcheck: *healthcheck
  command:
    - postgres
    - --wal_level=logical
    - --max_connections=300
    - --citus.recover_2pc_interval=1s
    - --citus.node_conninfo=sslmode=prefer
    - --citus.enable_statistics_collection=off

services:
  postgres:
    image: postgres:16
    environment: *login
    ports:
      - "127.0.0.1:${POSTGRES_PORT:-5432}:5432"
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck: *healthcheck

  coordinator:
    <<: *citus-server
    ports:
      - "127.0.0.1:${CITUS_PORT:-5433}:5432"
    volumes:
      - coordinator-data:/var/lib/postgresql

  node-1:
    <<: *citus-server
    volumes:
      - node-1-data:/var/lib/postgresql

  node-2:
    <<: *citus-server
    volumes:
      - node-2-data:/var/lib/postgresql

  # Starts the three servers, joins them and exits. It is safe to repeat.
  citus:
    profiles: [citus]
    image: *citus-image
    depends_on:
      coordinator: { condition: service_healthy }
      node-1: { condition: service_healthy }
      node-2: { condition: service_healthy }
    environment:
      PGUSER: everystep
      PGPASSWORD: everystep
    entrypoint: [sh, -ec]
    command:
      - |
        for host in coordinator node-1 node-2; do
          psql -h "$$host" -c "insert into pg_dist_authinfo
                               values (0, 'everystep', 'password=everystep') on conflict do nothing"
        done
        psql -h coordinator -c "select citus_set_coordinator_host('coordinator', 5432)"
        for host in node-1 node-2; do
          psql -h coordinator -c "select citus_add_node('$$host', 5432)"
        done

volumes:
  postgres-data:
  coordinator-data:
  node-1-data:
  node-2-data:
