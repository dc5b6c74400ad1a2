# A Postgres for development:
#   docker compose up --wait
#   export EVERYSTEP_URL=postgresql://everystep:everystep@127.0.0.1:5432/everystep
services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: everystep
      POSTGRES_PASSWORD: everystep
      POSTGRES_DB: everystep
    ports:
      - "127.0.0.1:${POSTGRES_PORT:-5432}:5432"
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first-time set-up runs a temporary server on the socket.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=everystep"]
      interval: 2s
      timeout: 3s
      retries: 30

volumes:
  postgres-data:
