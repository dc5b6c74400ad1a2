-- name: poll
select everystep.poll($1, $2, $3, $4, $5, $6, $7::text::jsonb, $8::text::jsonb,
                      $9::oid[]::integer[]);

-- name: owned
select id, fencing_token, wakeups, everystep.why_cancel(cancel_requested, deadline)
from everystep.runs
where everystep.in_shards(shard, everystep.shards_but($2::oid[]::integer[]))
  and status = 'running' and owner = $1;

-- name: release_if_still_owned
update everystep.runs r set status = 'queued', ready = true, owner = null
from unnest($2::text[], $3::text[]::bigint[]) g (id, fencing_token)
where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of_all($2))
  and r.fencing_token = g.fencing_token and r.owner = $1 and r.ended_at is null;

-- name: set_quarantine_crashes_if_still_owned
update everystep.runs r set quarantine_crashes = $4, since = everystep.now()
from unnest($2::text[], $3::text[]::bigint[]) g (id, fencing_token)
where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of_all($2))
  and r.fencing_token = g.fencing_token and r.owner = $1 and r.ended_at is null;

-- name: take_lease
insert into everystep.workers (
    id, release, host, pid, workflows, expires_at, queues, routes, encryption_key)
values ($1, $2, $3, $4, $5, clock_timestamp() + make_interval(secs => $6), $7, $8::text::jsonb,
        everystep.serving_key($9))
on conflict (id) do update set expires_at = excluded.expires_at;

-- name: renew_lease_if_not_reaped
update everystep.workers
set workflows = $2, expires_at = clock_timestamp() + make_interval(secs => $3), queues = $4,
    routes = $5::text::jsonb
where id = $1 returning true;

-- name: end_leases
select everystep.end_leases($1, $2::oid[]::integer[]);

-- Whatever has kept dead rows from being removed for longest, if that is over $1 transactions and
-- $2 seconds. The times of another role's sessions are hidden, so those must be ten times as old in
-- transactions instead.
-- name: oldest_transaction
select what from (
    select format('the transaction of process %s (%s)', pid, concat_ws(
               ', ', nullif(application_name, ''), usename, state)),
           greatest(age(backend_xid),
                    case when datname = current_database() then age(backend_xmin) end),
           xact_start
    from pg_stat_activity
    where pid <> pg_backend_pid() and backend_type is distinct from 'autovacuum worker'
    union all
    select format('the standby of process %s', pid), age(backend_xmin), null
    from pg_stat_activity where datname is null and usename is not null
    union all
    select format('the prepared transaction %L', gid), age(transaction), prepared
    from pg_prepared_xacts
    union all
    select format('the replication slot %L', slot_name), age(xmin), null from pg_replication_slots
) h (what, age, began)
where age > $1
  and coalesce(began < statement_timestamp() - make_interval(secs => $2), age > 10 * $1)
order by began nulls last, age desc limit 1;
