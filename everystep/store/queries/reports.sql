-- What operators read. None of it needs the application's code, and none of it writes.

-- The asked-for runs that a waiter can stop waiting for. A missing one has no status. Values come
-- only until they add up to $2 bytes, and the runs beyond are marked as left for later.
-- name: settled
select id, status, reason, case when before < $2::bigint then value end as value,
       before >= $2 as is_left
from (
    select *, sum(size) over (rows unbounded preceding) - size as before
    from unnest((select $1::text[])) g (id) left join lateral (
        select r.status, r.reason, r.ended_at, coalesce(r.result, r.block) as value
        from everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of_all($1)) limit 1
    ) r on true, coalesce(octet_length(r.value), 0) size
    where r.status is null or r.ended_at is not null or r.status = 'blocked') r;

-- The subqueries hide the arrays' lengths, for which Postgres would plan each call anew.
-- name: progress_after
select c.place, r.ended_at is not null as ended, p.seq, p.value, p.step_id, p.attempt, p.has_more,
       p.execution, p.kind = 'end' as is_end, p.ended_by, r.newest
from unnest((select $1::text[]), (select $2::text[]::bigint[])) with ordinality c (id, after, place)
cross join lateral (
    select r.shard, r.origin, r.ended_at, (
        select p.seq from everystep.progress p
        where p.shard = everystep.shard_of_all($1) and p.origin = r.origin
        order by p.seq desc limit 1) as newest
    from everystep.runs r
    where everystep.has_key(r.shard, r.id, c.id, everystep.shard_of_all($1)) limit 1) r
left join lateral (
    select * from (
        select p.*, lead(true, 1, false) over page as has_more, row_number() over page as number,
               sum(octet_length(p.value)) over page - octet_length(p.value) as bytes_before
        from (
            select * from everystep.progress p
            where p.shard = everystep.shard_of_all($1) and p.origin = r.origin and p.seq > c.after
            order by p.seq limit (select $3::integer + 1)
        ) p window page as (order by p.seq)
    ) p where p.number <= $3 and p.bytes_before < $4::integer
) p on true
order by c.place, p.seq;

-- `bytes_of` reads only a value's header, so one that is too large is never fetched.
-- name: info
with events as not materialized (
    select * from everystep.events where shard = everystep.shard_of($1) and run = $1
), run as materialized (
    select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
           case when r.status = 'failed' then r.result end as error, r.reason, r.block,
           r.waiting_on, r.wake_at, r.deadline, r.cancel_requested, r.tags::text,
           (select json_object_agg(s.name, json_build_array(
                       case when everystep.bytes_of(s.value) <= $2::bigint then s.value end,
                       everystep.bytes_of(s.value)) order by s.name)::text
            from (select * from everystep.state s
                  where s.shard = everystep.shard_of($1) and s.origin = r.origin
                    and not s.is_overwritten
                  order by s.name limit 1000) s) as state,
           case when everystep.bytes_of(r.input) <= $2::bigint then r.input end as input,
           everystep.bytes_of(r.input) as input_size,
           case when r.status = 'done' and everystep.bytes_of(r.result) <= $2
                then r.result end as result,
           case when r.status = 'done' then everystep.bytes_of(r.result) end as result_size,
           case when everystep.bytes_of(p.value) <= $2 then p.value end as progress,
           everystep.bytes_of(p.value) as progress_size,
           everystep.why_not_resumable(r.format, r.status, r.reason, r.resume_plan is not null,
                                       r.parent is not null or r.joined) as refusal,
           everystep.revision(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested,
                              r.action) as revision,
           r.unique_key[2] as unique,
           (select json_object_agg(h.key, h.child order by h.seq)::text from everystep.records h
            where $3 and h.shard = everystep.shard_of($1) and h.history = r.history
              and h.child is not null and h.set_aside_at is null) as children,
           -- The keys of children that have ended, though the parked run has yet to hear of it.
           case when r.status = 'parked' and exists (select from events where name = '') then array(
               select h.key from everystep.records h
               where h.shard = everystep.shard_of($1) and h.history = r.history
                 and h.child is not null
                 and (h.token in (select token from events where name = '')) is true
           ) end as answered
    from everystep.runs r
    left join lateral (
        select p.value from everystep.progress p
        where p.shard = everystep.shard_of($1) and p.origin = r.origin
          and p.kind <> 'end' and p.ended_by is null
        order by p.seq desc limit 1) p on true
    where r.shard = everystep.shard_of($1) and r.id = $1
)
select r.*, everystep.unread_events(r.id, true)::text as unread,
       r.ended_at is not null or exists (
           select from everystep.workers w
           where r.workflow = any (w.workflows) and w.expires_at > clock_timestamp()) as served,
       coalesce(r.refusal, (select 'child' from everystep.resume_tree(r.id, false) t
                            where r.status = 'failed' and t.refusal is not null))
           as why_not_resumable
from run r;

-- The records of one page of keys, and those of the run itself. Three things bound the answer: a
-- key gives its first record and its last $8, a result comes only up to a size, and errors come
-- whole only until they add up to 4 MB, each key's latest first. Only records of the kinds
-- in $7 count.
-- name: timeline
with run as (
    select r.history, r.status, r.ended_at, r.waiting_on, r.fencing_token
    from everystep.runs r where r.shard = everystep.shard_of($1) and r.id = $1
), running as materialized (
    -- Each attempt that is running stands as one more record, after all the real ones.
    select a.step_id, a.name, a.number, a.started_at, a.heartbeat_at, a.idempotency_key,
           (1 << 30) + (row_number() over (order by a.started_at, a.key))::integer as seq
    from everystep.attempts a
    where a.shard = everystep.shard_of($1) and a.history = (select history from run)
      and a.fencing_token = (select fencing_token from run where status = 'running')
      and a.started_at is not null
), keyed as not materialized (
    select h.seq, h.key, h.kind, h.name, h.at, h.attempt, h.seconds, h.value, h.excerpt,
           h.set_aside_by, h.set_aside_at, (h.set_aside_by = 'rewind') is true as is_rewound,
           null::timestamptz as heartbeat_at, null::uuid as idempotency_key
    from everystep.records h
    where h.shard = everystep.shard_of($1) and h.history = (select history from run)
      and (h.kind = any ($7::text[])) is true
    union all
    select seq, step_id, 'running', name, started_at, number, 0, '', null, null, null, false,
           heartbeat_at, idempotency_key
    from running
), keys as materialized (
    -- A key that has run again since a rewind has its place from then.
    select key, min(seq) as first, max(seq) as last,
           coalesce(case when bool_or(is_rewound) then min(seq) filter (where set_aside_at is null)
                    end, min(seq)) as place
    from keyed
    where $4::text[] is null or key = '' or key = any ($4) group by key
    having key = '' or not $5 or max(seq) filter (where not is_rewound) is distinct from
           max(seq) filter (where kind = 'done' and set_aside_at is null)
), size as (
    select total, skipped, skipped > total / 2 as backward, greatest(total - skipped, 0) as rest
    from (select count(*) from keys where key <> '') k (total),
    lateral (select case when $2::integer < 0 then greatest(total + $2, 0) else $2 end) s (skipped)
), page as materialized (
    -- Counted from the nearer end, so that the sort keeps few rows.
    (select * from keys where key <> ''
     order by case when (select backward from size) then -place else place end
     offset (select case when backward then greatest(rest - $3::bigint, 0) else skipped end
             from size)
     limit (select least(rest, $3) from size))
    union all
    select * from keys where key = ''
), found as (
    select h.*, h.kind in ('failed', 'retrying', 'doubted') as is_error,
           row_number() over (partition by key order by seq desc) as age,
           min(seq) over (partition by key) as first,
           case when bool_or(is_rewound) over (partition by key)
                then min(seq) filter (where set_aside_at is null) over (partition by key)
           end as place
    from keyed h
    where h.seq between (select min(first) from page) and (select max(last) from page)
      -- `is true` keeps this a hashed lookup, whatever the planner believes of the sizes.
      and (h.key in (select key from page)) is true
), kept as (
    select *, sum(octet_length(value)) filter (where is_error) over (order by age, seq) as spent
    from found where age <= $8::bigint or seq in (first, place)
)
select r.status, r.ended_at, everystep.now() as now, s.total, s.skipped,
       everystep.hex(r.history) as history,
       r.status = 'blocked' and (h.key = any (r.waiting_on)) is true as blocked,
       h.set_aside_by, h.set_aside_at, h.heartbeat_at, h.idempotency_key::text,
       h.key, h.kind, h.name, h.at, h.attempt, h.seconds, everystep.bytes_of(h.value) as size,
       case when h.is_error and h.spent > 4000000 then coalesce(h.excerpt, h.value)
            when h.kind = 'action' then case when h.name::jsonb ->> 'status' <> 'done'
                                               or everystep.bytes_of(h.value) <= $6::bigint
                                             then h.value end
            when h.kind not in ('done', 'resolved') or h.name like 'everystep:spawn %'
                 or everystep.bytes_of(h.value) <= $6::bigint then h.value end as value
from run r cross join size s left join kept h on true
order by coalesce(h.place, h.first), h.seq;

-- A page of up to $4 rows and about $5 bytes. It begins after $3 if the history is still $2.
-- name: outcomes
select h.seq, h.key, h.kind, h.name, h.digest, h.value, r.history,
       h.number = $4::integer or h.bytes >= $5::bigint as has_more
from everystep.runs r left join lateral (
    select *, row_number() over page as number, sum(octet_length(value)) over page as bytes from (
        select * from everystep.records h
        where h.shard = everystep.shard_of($1) and h.history = r.history
          and h.kind in ('done', 'failed')
          and h.seq > case when r.history = $2 then $3::integer else 0 end
          and h.set_aside_at is null
        order by h.seq limit $4) h
    window page as (order by seq rows unbounded preceding)
) h on h.bytes - octet_length(h.value) < $5
where r.shard = everystep.shard_of($1) and r.id = $1 order by h.seq;

-- Workflows that have queued runs and no live worker. Counting stops at 10,000.
-- name: unserved
select q.workflow, everystep.count_some('queued', q.workflow)
from everystep.pairs('{queued}', null) q where not exists (
    select from everystep.workers w
    where q.workflow = any (w.workflows) and w.expires_at > clock_timestamp());

-- Each period is one range of an index, which is cheaper than grouping all that ended.
-- name: endings
select everystep.now() as now, p.start, c.ended - c.failed - c.cancelled, c.failed, c.cancelled
from generate_series(-59, 0) n,
lateral (select date_bin($1, everystep.now(), 'epoch') + n * make_interval(
    secs => extract(epoch from $1::interval))) p (start),
everystep.count_endings(p.start, p.start + $1) c
order by n;

-- name: live_counts
select s, c.runs
from unnest(array['queued', 'running', 'parked', 'blocked']) s, everystep.count_with_status(s) c;

-- name: live_workers
with owned as materialized (
    select owner, count(*) as runs from everystep.runs where status = 'running' group by owner
)
select everystep.hex(w.id), w.host, w.pid, array(select unnest(w.workflows) order by 1),
       coalesce(o.runs, 0), w.started_at, w.expires_at, w.queues
from everystep.workers w left join owned o on o.owner = w.id
where w.expires_at > clock_timestamp() order by w.started_at, w.id;
