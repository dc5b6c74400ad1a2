-- What the reports read for one workflow, status or run at a time. Each is a function, since Citus
-- runs no subquery that goes to other shards for each row of the query around it.

-- How many runs of a workflow have a status, counted up to 10,000.
create function everystep.count_some(its_status text, its_workflow text) returns bigint
language sql stable as $$
    select count(*) from (
        select 1 from everystep.runs r where r.status = its_status and r.workflow = its_workflow
        limit 10000) r
$$;

create function everystep.count_with_status(its_status text) returns table (runs bigint)
language sql stable as $$ select count(*) from everystep.runs r where r.status = its_status $$;

create function everystep.count_endings(period_start timestamptz, period_end timestamptz)
returns table (ended bigint, failed bigint, cancelled bigint) language sql stable as $$
    select count(*), count(*) filter (where r.status = 'failed'),
           count(*) filter (where r.status = 'cancelled')
    from everystep.runs r where r.ended_at >= period_start and r.ended_at < period_end
$$;

-- Since when a workflow has had ready runs, judged by a sample of them.
create function everystep.ready_since(its_workflow text) returns timestamptz
language sql stable as $$
    select min(since) from (
        select r.since from everystep.runs r
        where r.ready and r.workflow = its_workflow limit 100) r
$$;

-- The newest runs of a status and a workflow.
create function everystep.newest(its_status text, its_workflow text, most integer)
returns table (id text, queue text) language sql stable as $$
    select r.id, r.queue from everystep.runs r
    where r.status = its_status and r.workflow = its_workflow order by r.created_at desc limit most
$$;

-- The runs that await this one: its parent, and up to 100 that have joined it. None if it has
-- ended.
create function everystep.awaiting(target text) returns table (id text) language sql stable as $$
    select w.id from (
        select r.origin, r.parent, r.joined from everystep.runs r
        where r.shard = everystep.shard_of(target) and r.id = target and r.ended_at is null
        limit 1) r,
    lateral (
        select r.parent where r.parent is not null
        union all
        (select w.waiter from everystep.waiters w
         where r.joined and w.shard = everystep.shard_of(target) and w.origin = r.origin
         limit 100)) w (id)
$$;

-- A run's blocked children, among its first 10,000 live ones.
create function everystep.blocked_children(target text) returns table (id text)
language sql stable as $$
    select id from (
        select id, status from everystep.runs where parent = target and ended_at is null
        limit 10000) c
    where status = 'blocked'
$$;

create function everystep.live_runs_after(
    its_status text, after_workflow text, after_at timestamptz, after_id text, most bigint
) returns table (
    workflow text, created_at timestamptz, id text, history text, accepted integer,
    by_name boolean, scheduled_at float8
) language sql stable as $$
    select r.workflow, r.created_at, r.id, everystep.hex(r.history), r.accepted, r.by_name,
           extract(epoch from r.scheduled_at)::float8
    from everystep.runs r
    where r.status = its_status
      and (r.workflow, r.created_at, r.id) > (after_workflow, after_at, after_id)
      and r.format <= everystep.run_format()
    order by r.workflow, r.created_at, r.id limit most
$$;
