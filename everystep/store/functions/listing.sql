-- The parts that listing and counting runs share. Postgres inlines them all.
--
-- There are two ways to the matches. The walk goes back in time through each (status, workflow)
-- pair of one index, and reads no rows. The other reads the row of every candidate that a narrower
-- index gives, which is better if they are few.

create function everystep.pairs(statuses text[], its_workflow text)
returns table (status text, workflow text) language sql stable as $$
    with recursive every as (
        (select r.status, r.workflow from everystep.runs r order by r.status, r.workflow limit 1)
        union all
        select n.* from every p cross join lateral (
            select r.status, r.workflow from everystep.runs r
            where (r.status, r.workflow) > (p.status, p.workflow)
            order by r.status, r.workflow limit 1) n
    )
    select * from every p
    where (statuses is null or p.status = any (statuses))
      and (its_workflow is null or p.workflow = its_workflow)
$$;

create function everystep.after_prefix(prefix text) returns text
language sql immutable as $$ select prefix || chr(1114111) || chr(1114111) $$;

-- `is true` keeps the planner from the index of ends, which it would read once for each pair.
create function everystep.ended_in(
    ended_at timestamptz, ended_from timestamptz, ended_to timestamptz
) returns boolean language sql immutable as $$
    select (ended_from is null or (ended_at >= ended_from) is true)
       and (ended_to is null or (ended_at < ended_to) is true)
$$;

create function everystep.walk(
    its_status text, its_workflow text, prefix text, created_from timestamptz,
    created_to timestamptz, ended_from timestamptz, ended_to timestamptz
) returns table (id text, created_at timestamptz) language sql stable as $$
    select r.id, r.created_at from everystep.runs r
    where r.status = its_status and r.workflow = its_workflow
      and r.created_at >= coalesce(created_from, '-infinity')
      and r.created_at < coalesce(created_to, 'infinity')
      and everystep.ended_in(r.ended_at, ended_from, ended_to)
      -- Written as a plain range the prefix would look rare, and the planner would sort all its
      -- matches from the primary key, once for each pair.
      and (prefix = '' or (r.id >= prefix and r.id < everystep.after_prefix(prefix)) is true)
$$;

-- Those that are likely to be newest come first. There are none if the filter names no parent,
-- prefix or span of ends.
create function everystep.candidates(
    statuses text[], its_workflow text, prefix text, its_parent text, created_from timestamptz,
    created_to timestamptz, ended_from timestamptz, ended_to timestamptz
) returns table (id text, created_at timestamptz, matches boolean) language sql stable as $$
    select r.id, r.created_at,
           (statuses is null or r.status = any (statuses))
           and (its_workflow is null or r.workflow = its_workflow) and starts_with(r.id, prefix)
           and r.created_at >= coalesce(created_from, '-infinity')
           and r.created_at < coalesce(created_to, 'infinity')
           and everystep.ended_in(r.ended_at, ended_from, ended_to)
    from (
        select * from everystep.runs r where r.parent = its_parent and r.ended_at is null
        union all
        select * from everystep.runs r where r.parent = its_parent and r.ended_at is not null
        union all
        (select * from everystep.runs r
         where its_parent is null and prefix <> '' and r.shard = any (everystep.shards())
           and r.id >= prefix and r.id < everystep.after_prefix(prefix)
         order by r.shard desc, r.id desc)
        union all
        (select * from everystep.runs r
         where its_parent is null and prefix = '' and coalesce(ended_from, ended_to) is not null
           and r.ended_at >= coalesce(ended_from, '-infinity')
           and r.ended_at < coalesce(ended_to, 'infinity')
         order by r.ended_at desc)) r
$$;

-- How many runs have ids that start so, counted up to `most`.
create function everystep.count_prefixed(prefix text, most bigint) returns table (runs bigint)
language sql stable as $$
    select count(*) from (
        select from everystep.runs r
        where prefix <> '' and r.shard = any (everystep.shards())
          and r.id >= prefix and r.id < everystep.after_prefix(prefix)
        order by r.shard, r.id limit most) r
$$;
