-- name: declare_limit
select everystep.declare_limit($1, $2, $3);

-- name: override_limit
select everystep.override_limit($1, $2, $3);

-- Counting the requests stops at 10,000 for each limit.
-- name: all_limits
with used as (
    select everystep.limit_of(name) as name, sum(used) as in_use from everystep.buckets group by 1
), awaited as (
    select everystep.limit_of(bucket) as name, array_agg(id) as lanes from everystep.lanes
    group by 1
), overridden as (
    select name, json_object_agg(key, size order by key)::text as overrides
    from everystep.limit_overrides group by name
)
select name, d.size as declared, d.period, o.overrides, coalesce(u.in_use, 0) as in_use,
       (select count(*) from (
            select from unnest(a.lanes) l (id), everystep.permit_requests q where q.lane = l.id
            limit 10000) q) as waiting
from everystep.limits d full join overridden o using (name) full join used u using (name)
full join awaited a using (name) where name not like 'schedule %';
