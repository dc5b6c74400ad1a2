-- A copy does not belong to the original's schedule, so it leaves out that one's permit.
-- name: run_to_rewind
select everystep.hex(r.history), r.status, r.fencing_token,
       everystep.revision(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested,
                          r.action),
       r.format > everystep.run_format(), r.accepted, r.unique_key,
       (select json_object_agg(a.step_id, a.started_at)::text from everystep.attempts a
        where a.shard = everystep.shard_of($1) and a.history = r.history
          and a.started_at is not null),
       (jsonb_strip_nulls(jsonb_build_object(
           'workflow', r.workflow, 'priority', r.priority, 'timeout', r.timeout, 'tags', r.tags,
           'queue', r.queue, 'fair', r.fair, 'scheduled_at', r.scheduled_at))
        -- Apart from the rest, since a permit keeps its `period` even if that is null.
        || coalesce((select jsonb_build_object('permits', jsonb_agg(p))
                     from jsonb_array_elements(r.permits) p
                     where not everystep.is_of_schedule(p ->> 'bucket') having count(*) > 0),
                    '{}'))::text
from everystep.runs r where r.shard = everystep.shard_of($1) and r.id = $1;

-- name: is_unique_value_in_use
select everystep.is_live_with(u.holder, $1) from everystep.uniques u
where u.workflow = ($1::text[])[1] and u.value = ($1::text[])[2];

-- name: outline_of_history
select seq, key, kind, name, at, attempt, seconds, token, child, set_aside_by from everystep.records
where shard = everystep.shard_of($1) and history = $2 and seq > $3 order by seq limit $4;

-- name: values_in_history
select seq, key, kind, name, digest, value from (
    select *, sum(size) over (order by seq rows unbounded preceding) - size as before from (
        select h.seq, h.key, h.kind, h.name, h.digest, h.value, octet_length(h.value) as size
        from everystep.records h
        where h.shard = everystep.shard_of($1) and h.history = $2 and h.seq between $3 and $4
          and (h.seq in (select unnest($5::text[]::integer[]))) is true
        order by h.seq) h) h
where before < $6::bigint order by seq;

-- name: children_of
select * from everystep.children_of($1, $2);

-- name: taken_asks
select a.taken_at, a.id, a.label from everystep.runs r, everystep.asks a
where r.shard = everystep.shard_of($1) and r.id = $1 and a.shard = r.shard and a.origin = r.origin
  and (a.history = r.history and a.taken_at >= $2) is true;

-- Events, and the asks that an earlier rewind has put back.
-- name: unread_by_run
select null as id, e.name, e.value, e.at, e.seq from everystep.events e
where e.shard = everystep.shard_of($1) and e.run = $1 and e.name > ''
  and everystep.came_in_time((select r.created_at from everystep.runs r
                              where r.shard = everystep.shard_of($1) and r.id = $1), e.held_until)
union all
select a.id, a.label, a.value, a.at, a.seq from everystep.runs r, everystep.asks a
where r.shard = everystep.shard_of($1) and r.id = $1 and a.shard = r.shard and a.origin = r.origin
  and a.status = 'pending' and a.taken_at is not null
order by seq;

-- name: input_to_copy
select input from everystep.runs where shard = everystep.shard_of($1) and id = $1;

-- A value from before the last continue_as, overwritten or not, has no position.
-- name: state_to_copy
select s.name, s.value, case when s.history = r.history then s.position end, s.is_overwritten
from everystep.runs r, everystep.state s
where r.shard = everystep.shard_of($1) and r.id = $1 and s.shard = r.shard and s.origin = r.origin
  and (s.history = r.history and s.position >= $2) is not true;

-- name: fence_off
select everystep.fence_off($1, $2);

-- name: rewind
select everystep.rewind($1, $2, $3, $4);

-- name: insert_copy
select everystep.insert_copy($1, $2, $3, $4);
