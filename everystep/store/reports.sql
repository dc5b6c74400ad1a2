-- What operators read. None of it needs the application's code, and none of it writes.

-- name: info
select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
       case when r.status = 'failed' then r.result end as error, r.block::text, r.wake_at,
       r.deadline, r.cancel, r.waiting_on, r.input, case when r.status = 'done' then r.result end as result,
       r.ended_at is not null or exists (
           select from everystep.workers w
           where r.workflow = any (w.workflows) and w.expires_at > clock_timestamp()) as served,
       (select p.value from everystep.progress p where p.run = r.id order by p.seq desc limit 1)
           as progress,
       c.keys as child_keys, c.ids as child_ids, c.ended as child_ended
from everystep.runs r cross join lateral (
    select array_agg(h.key order by h.seq) as keys, array_agg(k.id order by h.seq) as ids,
           array_agg((select o.ended_at is not null from everystep.runs o where o.id = k.id)
                     order by h.seq) as ended
    from everystep.records h, lateral (select h.value::json ->> 'child' collate "C") k (id)
    where h.history = r.history and h.kind = 'waiting' and h.name like 'everystep:child %'
      and k.id is not null
) c
where r.id = $1;

-- name: outcomes
select h.seq, h.key, h.kind, h.name, h.digest, h.value
from everystep.runs r left join lateral (
    select * from everystep.records h where h.history = r.history and h.kind in ('done', 'failed')
    order by h.seq) h on true
where r.id = $1 order by h.seq;

-- Newest first. One index serves every filter: its (status, workflow) pairs are walked one by one.
-- A prefix with few matches goes by the primary key instead.
-- name: list
with recursive pairs as (
    (select status, workflow from everystep.runs order by status, workflow limit 1)
    union all
    select n.* from pairs p cross join lateral (
        select status, workflow from everystep.runs
        where (status, workflow) > (p.status, p.workflow) order by status, workflow limit 1) n
), prefixed as (
    select id, created_at, status, workflow from everystep.runs
    where $3::text <> '' and id >= $3 and id < $3 || chr(1114111) order by id limit 5000
), bounds as (
    select coalesce(everystep.now() - make_interval(secs => $4), '-infinity') as oldest,
           least($6, everystep.now() - make_interval(secs => $5), 'infinity') as newest,
           $3 <> '' and (select count(*) < 5000 from prefixed) as few
), found as (
    select r.id, r.created_at from prefixed r, bounds b
    where b.few and ($1::text[] is null or r.status = any ($1)) and ($2::text is null or r.workflow = $2)
      and r.created_at >= b.oldest and (r.created_at, r.id) < (b.newest, $7::text)
    union all
    select r.* from pairs p, bounds b, lateral (
        select r.id, r.created_at from everystep.runs r
        where r.status = p.status and r.workflow = p.workflow and r.created_at >= b.oldest
          and (r.created_at, r.id) < (b.newest, $7) and starts_with(r.id || '', $3)
        order by r.created_at desc, r.id desc limit $8) r
    where not b.few and ($1 is null or p.status = any ($1)) and ($2 is null or p.workflow = $2)
    order by created_at desc, id desc limit $8
)
select r.* from found f cross join lateral (
    select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
           case when r.status = 'failed' then r.result end as error, r.block::text
    from everystep.runs r where r.id = f.id limit 1) r
order by r.created_at desc, r.id desc;

-- Workflows that have queued runs and no live worker. Counting stops at 10,000.
-- name: unserved
with recursive queued as (
    (select workflow from everystep.runs where status = 'queued' order by workflow limit 1)
    union all
    select n.* from queued q cross join lateral (
        select workflow from everystep.runs
        where status = 'queued' and workflow > q.workflow order by workflow limit 1) n
)
select q.workflow, (select count(*) from (
    select from everystep.runs r where r.status = 'queued' and r.workflow = q.workflow limit 10000) r)
from queued q where not exists (
    select from everystep.workers w
    where q.workflow = any (w.workflows) and w.expires_at > clock_timestamp());
