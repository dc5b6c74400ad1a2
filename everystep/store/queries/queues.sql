-- A workflow's queue is as the newest live worker that knows it says, or else its newest queued run.
-- Counting stops at 10,000 queued runs for each workflow.
-- name: all_queues
with live as (
    select * from everystep.workers where expires_at > clock_timestamp()
), running as materialized (
    select workflow, count(*) as runs from everystep.runs where status = 'running' group by workflow
), known as (
    select distinct on (k.workflow) k.workflow collate "C",
           coalesce(w.routes ->> k.workflow, 'default') as queue
    from live w, unnest(w.workflows || array(select jsonb_object_keys(w.routes))) k (workflow)
    order by k.workflow, w.started_at desc
), counted as (
    select coalesce(k.queue, (select queue from everystep.newest('queued', f.workflow, 1)),
                    'default') as name,
           f.workflow, everystep.count_some('queued', f.workflow) as queued, r.runs as running
    from (select workflow from known union select workflow from everystep.pairs('{queued}', null)) f
    left join known k using (workflow) left join running r using (workflow)
)
select name, array_remove(array_agg(c.workflow order by c.workflow), null),
       coalesce(min(s.workers), 0), coalesce(sum(c.queued), 0)::bigint,
       coalesce(sum(c.running), 0)::bigint
from counted c full join (
    select name, count(*) as workers from live, unnest(queues) name group by name) s using (name)
group by name order by name;
