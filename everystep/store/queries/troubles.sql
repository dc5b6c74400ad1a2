-- Why runs are not moving.

-- For each workflow, the unfinished runs that no worker is seeing to. Each count stops at 10,000.
-- `seconds` is how long that has lasted while a worker could have done something about it.
-- name: stalled
with late as materialized (
    select workflow, wake_at from everystep.runs where wake_at < everystep.now()
    order by wake_at limit 10000
), running as materialized (
    select workflow, owner, count(*) as runs, min(since) as since from everystep.runs
    where status = 'running' group by workflow, owner
), flows as (
    select p.workflow collate "C", w.*
    from (select distinct workflow from everystep.pairs('{queued,running,parked}', null)) p,
    lateral (
        select min(started_at) filter (where expires_at > clock_timestamp()) as served_since,
               max(expires_at) as lease_end
        from everystep.workers where p.workflow = any (workflows)) w
), overdue as (
    select workflow, count(*) as runs, everystep.now() - min(wake_at) as age from late
    group by workflow
), stranded as (
    select r.workflow, sum(r.runs)::bigint as runs,
           max(coalesce(clock_timestamp() - w.expires_at, everystep.now() - r.since)) as age
    from running r left join everystep.workers w on w.id = r.owner
    where (w.expires_at > clock_timestamp()) is not true
    group by r.workflow
)
select f.workflow, f.served_since is not null as served, coalesce(s.runs, 0) as stranded,
       coalesce(o.runs, 0) as overdue, u.queued, u.parked,
       extract(epoch from least(
           clock_timestamp() - pg_postmaster_start_time(), clock_timestamp() - f.served_since,
           case when f.served_since is null and f.lease_end is not null
                then clock_timestamp() - f.lease_end
                else greatest(o.age, s.age, u.age, '0') end))::float8 as seconds
from flows f left join overdue o using (workflow) left join stranded s using (workflow),
lateral (
    select case when is_unserved then everystep.count_some('queued', f.workflow) else 0 end,
           case when is_unserved then everystep.count_some('parked', f.workflow) else 0 end,
           case when is_unserved then everystep.now() - everystep.ready_since(f.workflow) end
    from (select f.served_since is null) v (is_unserved) offset 0
) u (queued, parked, age)
where f.served_since is null or o.runs > 0 or s.runs > 0
order by f.workflow;

-- The blocked runs that $1 awaits, at any depth. It looks up from the newest blocked runs, and down
-- at its own children, since either may be too many to look at them all.
-- name: blocked_below
with recursive above as (
    (select r.id as blocked, r.id, 0 as depth
     from everystep.pairs('{blocked}', null) p, everystep.newest(p.status, p.workflow, 200) r
     limit 2000)
    union
    select a.blocked, w.id, a.depth + 1 from above a, everystep.awaiting(a.id) w where a.depth < 20
)
select blocked collate "C" from above where id = $1 and depth > 0
union
select id from everystep.blocked_children($1)
order by 1 limit 100;
