-- Long attempts. The caller has fenced the runs.
--
-- A commit whose reply was lost may be carried out late, after those that followed it. So a
-- command applies only if it is newer than the row, and no row comes back after its step's outcome.

create function everystep.report_attempts(here integer, reports jsonb) returns void
language plpgsql as $$
begin
    insert into everystep.attempts as a (
        shard, history, key, fencing_token, serial, step_id, name, digest, number, idempotency_key,
        started_at, heartbeat_at, checkpoint)
    select s.shard, g.history, g.key, g.fencing_token, g.serial, g.step_id,
           g.name, g.digest, g.number, g.idempotency_key, to_timestamp(g.started_at),
           to_timestamp(g.heartbeat_at), g.checkpoint
    from everystep.shards s, jsonb_to_recordset(reports) g (
        n integer, history uuid, key text, fencing_token bigint, serial bigint, seq integer,
        step_id text, name text, digest bigint, number integer, idempotency_key uuid,
        started_at float8, heartbeat_at float8, checkpoint text)
    where s.shard = here and (
        select true from everystep.records h
        where h.shard = here and h.history = g.history and h.seq > g.seq
          and h.key = g.step_id and h.kind in ('done', 'failed', 'cancelled') limit 1) is null
    on conflict (shard, history, key) do update
    set fencing_token = excluded.fencing_token, serial = excluded.serial,
        step_id = excluded.step_id, name = excluded.name, digest = excluded.digest,
        number = excluded.number, idempotency_key = excluded.idempotency_key,
        started_at = excluded.started_at, heartbeat_at = excluded.heartbeat_at,
        checkpoint = coalesce(excluded.checkpoint, a.checkpoint)
    where (a.fencing_token, a.serial) < (excluded.fencing_token, excluded.serial);
end $$;

create function everystep.end_attempts(here integer, ids text[], ends jsonb) returns void
language plpgsql as $$
begin
    with given as (
        select everystep.shard_of(ids[g.n]) as shard, g.* from jsonb_to_recordset(ends) g (
            n integer, history uuid, key text, fencing_token bigint, serial bigint, is_final boolean)
    ), deleted as (
        delete from everystep.attempts a using given g
        where g.is_final and a.shard = any (array[g.shard]) and everystep.in_shard(a.shard, here)
          and a.history = g.history and a.key = g.key
          and (a.fencing_token, a.serial) < (g.fencing_token, g.serial)
    )
    update everystep.attempts a
    set fencing_token = g.fencing_token, serial = g.serial, started_at = null, heartbeat_at = null
    from given g
    where not g.is_final and a.shard = any (array[g.shard]) and everystep.in_shard(a.shard, here)
      and a.history = g.history and a.key = g.key
      and (a.fencing_token, a.serial) < (g.fencing_token, g.serial);
end $$;

-- Deletes the attempts of runs, all of one shard, that are ended or rewound by an operator.
create function everystep.forget_attempts(ids text[]) returns void
language sql as $$
    delete from everystep.attempts a using unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of(ids[1]))
      and a.shard = any (array[r.shard]) and everystep.in_shard(a.shard, everystep.shard_of(ids[1]))
      and a.history = r.history
$$;
