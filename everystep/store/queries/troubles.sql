-- Why runs are not moving.

-- For each workflow, the unfinished runs that no worker is seeing to. Each count stops at 10,000.
-- `seconds` is how long that has lasted while a worker could have done something about it.
-- name: stalled
with flows as (
    select p.workflow, w.*
    from (select distinct workflow from everystep.pairs('{queued,running,parked}', null)) p,
    lateral (
        select min(started_at) filter (where expires_at > clock_timestamp()) as served_since,
               max(expires_at) as lease_end
        from everystep.workers where p.workflow = any (workflows)) w
), overdue as (
    select workflow, count(*) as runs, everystep.now() - min(wake_at) as age from (
        select workflow, wake_at from everystep.runs where wake_at < everystep.now()
        order by wake_at limit 10000) r
    group by workflow
), stranded as (
    select r.workflow, count(*) as runs,
           max(coalesce(clock_timestamp() - w.expires_at, everystep.now() - r.since)) as age
    from everystep.runs r left join everystep.workers w on w.id = r.owner
    where r.status = 'running' and (w.expires_at > clock_timestamp()) is not true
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
    select (select count(*) from (
                select from everystep.runs r where f.served_since is null
                and r.status = 'queued' and r.workflow = f.workflow limit 10000) r) as queued,
           (select count(*) from (
                select from everystep.runs r where f.served_since is null
                and r.status = 'parked' and r.workflow = f.workflow limit 10000) r) as parked,
           (select everystep.now() - min(since) from (
                select since from everystep.runs r where f.served_since is null
                and r.ready and r.workflow = f.workflow limit 100) r) as age) u
where f.served_since is null or o.runs > 0 or s.runs > 0
order by f.workflow;

-- The blocked runs that $1 awaits, at any depth. It looks up from the newest blocked runs, and down
-- at its own children, since either may be too many to look at them all.
-- name: blocked_below
with recursive above as (
    (select r.id as blocked, r.id, 0 as depth from everystep.pairs('{blocked}', null) p, lateral (
        select r.id from everystep.runs r where r.status = p.status and r.workflow = p.workflow
        order by r.created_at desc limit 200) r limit 2000)
    union
    select a.blocked, w.id, a.depth + 1 from above a, lateral (
        select r.shard, r.origin, r.parent, r.joined from everystep.runs r
        where r.shard = everystep.shard_of(a.id) and r.id = a.id and r.ended_at is null limit 1) r,
    lateral (
        select r.parent where r.parent is not null
        union all
        (select w.waiter from everystep.waiters w
         where r.joined and w.shard = r.shard and w.origin = r.origin limit 100)) w (id)
    where a.depth < 20
)
select blocked from above where id = $1 and depth > 0
union
select id from (
    select id, status from everystep.runs where parent = $1 and ended_at is null limit 10000) c
where status = 'blocked'
order by 1 limit 100;
