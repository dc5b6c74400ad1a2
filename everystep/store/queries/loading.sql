-- The runs of one statement are all of one shard.
--
-- Each page ends after a number of rows, or with the row that passes a number of bytes.
-- `octet_length` reads only a value's header, so the values beyond are never fetched.

-- name: load
select seq, key, kind, name, digest, value from (
    select *, sum(octet_length(value)) over (rows unbounded preceding) as bytes
    from everystep.history_rows($1, $2::text[]::uuid[], $3, $4)) h
where coalesce(bytes - coalesce(octet_length(value), 0), 0) < $5::bigint;

-- For histories that are known to fit a page's bytes. Summing those is half the cost of `load`.
-- name: load_small
select * from everystep.history_rows($1, $2::text[]::uuid[], $3, $4);

-- Gives a row with n = 0 for each run in $1. Then come the rows for the n-th request in $2, which
-- is for one of three things: up to `count` events of a name, each label's oldest ask, or (with seq
-- 0) the end of a child that was handed over without an event. A child's end is told by its status,
-- since testing `ended_at` would tempt the planner to that index. $3 has the events to leave out,
-- each with its run, since a coordinator that has crashed may give out a seq again. $6 is the id of
-- any one of the runs.
-- name: inbox
select 0::bigint as n, r.id as name, r.wakeups as seq, r.status as kind,
       case when r.is_asked then 'asked' end as value,
       everystep.why_cancel(r.cancel_requested, r.deadline) as token,
       extract(epoch from everystep.now())::float8 as at, 0 as size
from unnest($1::text::text[]) g (id), everystep.runs r
where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of($6))
  and everystep.shard_of_all(array[$6, g.id]) is not null
union all
select n, name, seq, kind, value, token, at, size from (
    select *, sum(size) over (rows unbounded preceding) - size as before from (
        select g.n, e.*, octet_length(e.value) as size
        from rows from (json_to_recordset($2::text::json) as (
            run text, name text, count integer, after bigint, child text, asks boolean
        )) with ordinality g (run, name, count, after, child, asks, n)
        cross join lateral (
            (select e.name, e.seq, e.kind, e.value, e.token, extract(epoch from e.at)::float8 as at
             from everystep.events e
             where g.child is null and e.shard = everystep.shard_of($6) and e.run = g.run
               and e.name = g.name and e.seq > g.after
               and (e.held_until is null or everystep.came_in_time(
                    (select r.created_at from everystep.runs r
                     where r.shard = everystep.shard_of($6) and r.id = g.run), e.held_until))
               and e.seq || ' ' || e.run not in (select unnest($3::text[]))
             order by e.seq limit g.count)
            union all
            (select '', 0, c.status, everystep.ending(c.result, c.reason),
                    everystep.hex(c.origin), 0
             from everystep.runs c
             where c.shard = everystep.shard_of($6) and c.id = g.child and c.parent = g.run
               and c.handed_over and (c.status in ('done', 'failed', 'cancelled')) is true limit 1)
            union all
            (select a.label, a.seq, case when a.is_rewound then 'rewound' else '' end, a.value,
                    a.newest::text, extract(epoch from a.at)::float8
             from everystep.oldest_asks(g.run) a where g.asks and a.seq > g.after
             order by a.seq limit g.count)
        ) e where everystep.shard_of_all(array[$6, g.run]) is not null limit $4) e) e
where before < $5::bigint;

-- One order across all four statuses, so a run that changes status during the walk is seen once.
-- name: live_runs
select r.* from unnest(array['queued', 'running', 'parked', 'blocked']) s (status),
                everystep.live_runs_after(s.status, $1, $2, $3, $4) r
order by r.workflow collate "C", r.created_at, r.id collate "C" limit $4;

-- name: count_live_runs
select count(*) from everystep.runs where status in ('queued', 'running', 'parked', 'blocked');
