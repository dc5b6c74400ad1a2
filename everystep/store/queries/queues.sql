-- A workflow's queue is as the newest live worker that knows it says, or else its newest queued run.
-- Counting stops at 10,000 queued runs for each workflow.
-- name: all_queues
with recursive live as (
    select * from everystep.workers where expires_at > clock_timestamp()
), waiting as (
    (select workflow from everystep.runs where status = 'queued' order by workflow limit 1)
    union all
    select n.* from waiting q cross join lateral (
        select workflow from everystep.runs
        where status = 'queued' and workflow > q.workflow order by workflow limit 1) n
), known as (
    select distinct on (k.workflow) k.workflow collate "C",
           coalesce(w.routes ->> k.workflow, 'default') as queue
    from live w, unnest(w.workflows || array(select jsonb_object_keys(w.routes))) k (workflow)
    order by k.workflow, w.started_at desc
), counted as (
    select coalesce(k.queue, (
               select r.queue from everystep.runs r
               where r.status = 'queued' and r.workflow = f.workflow
               order by r.created_at desc limit 1), 'default') as name, f.workflow,
           (select count(*) from (
                select from everystep.runs r where r.status = 'queued' and r.workflow = f.workflow
                limit 10000) r) as queued,
           (select count(*) from everystep.runs r
            where r.status = 'running' and r.workflow = f.workflow) as running
    from (select workflow from known union select workflow from waiting) f
    left join known k using (workflow)
)
select name, array_remove(array_agg(c.workflow order by c.workflow), null),
       coalesce(min(s.workers), 0), coalesce(sum(c.queued), 0)::bigint,
       coalesce(sum(c.running), 0)::bigint
from counted c full join (
    select name, count(*) as workers from live, unnest(queues) name group by name) s using (name)
group by name order by name;
