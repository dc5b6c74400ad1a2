-- The parts that listing and counting runs share. With one shard, Postgres inlines them all. With
-- more, each call is a statement of its own, and so takes the `most` rows that its caller needs.
--
-- There are two ways to the matches. The walk goes back in time through each (status, workflow)
-- pair of one index, and reads no rows. The other reads the row of every candidate that a narrower
-- index gives, which is better if they are few.

create function everystep.pairs_in(here integer, statuses text[], its_workflow text)
returns table (status text, workflow text) language sql stable as $$
    with recursive every as (
        (select r.status, r.workflow from everystep.runs r where everystep.in_shard(r.shard, here)
         order by r.status, r.workflow limit 1)
        union all
        select n.* from every p cross join lateral (
            select r.status, r.workflow from everystep.runs r
            where everystep.in_shard(r.shard, here)
              and (r.status, r.workflow) > (p.status, p.workflow)
            order by r.status, r.workflow limit 1) n
    )
    select * from every p
    where (statuses is null or p.status = any (statuses))
      and (its_workflow is null or p.workflow = its_workflow)
$$;

create function everystep.pairs(statuses text[], its_workflow text)
returns table (status text, workflow text) language sql stable as $$
    select distinct p.* from unnest(everystep.shards()) here,
                             everystep.pairs_in(here, statuses, its_workflow) p
$$;

-- Each shard's pairs, as two arrays of one length. On a cluster the walk sees a later moment, and
-- must find a run whose status has changed meanwhile.
create function everystep.pairs_by_shard(wanted text[], its_workflow text)
returns table (here integer, statuses text[], workflows text[]) language sql stable as $$
    select here, array_agg(p.status), array_agg(p.workflow)
    from unnest(everystep.shards()) here, lateral (
        select distinct s.status, p.workflow from everystep.pairs_in(here, wanted, its_workflow) p,
        unnest(p.status || case when everystep.is_distributed() then coalesce(
            wanted, '{queued,running,parked,blocked,done,failed,cancelled}') end) s (status)) p
    group by here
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

create function everystep.created_in(
    created_at timestamptz, created_from timestamptz, created_to timestamptz
) returns boolean language sql immutable as $$
    select created_at >= coalesce(created_from, '-infinity')
       and created_at < coalesce(created_to, 'infinity')
$$;

-- Written as a plain range the prefix would look rare, and the planner would sort all its matches
-- from the primary key, once for each pair.
create function everystep.has_prefix(id text, prefix text) returns boolean
language sql immutable as $$
    select prefix = '' or (id >= prefix and id < everystep.after_prefix(prefix)) is true
$$;

-- The newest matches. Of those created at `after_at`, only ids before `after_id` count.
create function everystep.walk(
    here integer, statuses text[], workflows text[], prefix text, created_from timestamptz,
    created_to timestamptz, ended_from timestamptz, ended_to timestamptz, after_at timestamptz,
    after_id text, most bigint
) returns table (id text, created_at timestamptz) language sql stable as $$
    select r.* from unnest(statuses, workflows) p (status, workflow), lateral (
        select r.id, r.created_at from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.status = p.status and r.workflow = p.workflow
          and everystep.created_in(r.created_at, created_from, created_to)
          and everystep.ended_in(r.ended_at, ended_from, ended_to)
          and everystep.has_prefix(r.id, prefix)
          and (after_at is null or (r.created_at < after_at or r.id < after_id) is true)
        order by r.created_at desc, r.id desc limit most) r
    order by r.created_at desc, r.id desc limit most
$$;

create function everystep.count_walk(
    here integer, statuses text[], workflows text[], prefix text, created_from timestamptz,
    created_to timestamptz, ended_from timestamptz, ended_to timestamptz, most bigint
) returns table (runs bigint) language sql stable as $$
    select count(*) from (
        select from unnest(statuses, workflows) p (status, workflow), lateral (
            select from everystep.runs r
            where everystep.in_shard(r.shard, here)
              and r.status = p.status and r.workflow = p.workflow
              and everystep.created_in(r.created_at, created_from, created_to)
              and everystep.ended_in(r.ended_at, ended_from, ended_to)
              and everystep.has_prefix(r.id, prefix)
            order by r.created_at offset 0) r
        limit most) r
$$;

-- Those that are likely to be newest come first. There are none if the filter names no parent,
-- prefix or span of ends. With `only_matches` the others are left out, and not counted in `most`.
create function everystep.candidates(
    here integer, statuses text[], its_workflow text, prefix text, its_parent text,
    created_from timestamptz, created_to timestamptz, ended_from timestamptz, ended_to timestamptz,
    only_matches boolean, most bigint
) returns table (id text, created_at timestamptz, matches boolean) language sql stable as $$
    select r.id, r.created_at, matches from (
        select * from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.parent = its_parent and r.ended_at is null
        union all
        select * from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.parent = its_parent and r.ended_at is not null
        union all
        (select * from everystep.runs r
         where its_parent is null and prefix <> '' and r.shard = here
           and r.id >= prefix and r.id < everystep.after_prefix(prefix)
         order by r.id desc)
        union all
        (select * from everystep.runs r
         where its_parent is null and prefix = '' and coalesce(ended_from, ended_to) is not null
           and everystep.in_shard(r.shard, here)
           and r.ended_at >= coalesce(ended_from, '-infinity')
           and r.ended_at < coalesce(ended_to, 'infinity')
         order by r.ended_at desc)) r,
    lateral (
        select (statuses is null or r.status = any (statuses))
           and (its_workflow is null or r.workflow = its_workflow) and starts_with(r.id, prefix)
           and everystep.created_in(r.created_at, created_from, created_to)
           and everystep.ended_in(r.ended_at, ended_from, ended_to)) m (matches)
    where not only_matches or matches is true limit most
$$;

-- How many runs have ids that start so.
create function everystep.count_prefixed(here integer, prefix text, most bigint)
returns table (runs bigint) language sql stable as $$
    select count(*) from (
        select from everystep.runs r
        where prefix <> '' and r.shard = here
          and r.id >= prefix and r.id < everystep.after_prefix(prefix)
        order by r.id limit most) r
$$;

create function everystep.count_ended(
    here integer, statuses text[], ended_from timestamptz, ended_to timestamptz, most bigint
) returns table (runs bigint) language sql stable as $$
    select count(*) from (
        select from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.ended_at >= coalesce(ended_from, '-infinity')
          and r.ended_at < coalesce(ended_to, 'infinity')
          and (statuses is null or (r.status = any (statuses)) is true) limit most) r
$$;

-- With `revisions`, a run's revision comes in place of its payloads.
create function everystep.summaries(here integer, ids text[], revisions boolean) returns table (
    id text, workflow text, status text, priority integer, parent text, created_at timestamptz,
    since timestamptz, ended_at timestamptz, error text, reason text, block text,
    waiting_on text[], tags text, revision text
) language sql stable as $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
               case when r.status = 'failed' and not revisions then r.result end, r.reason,
               case when not revisions then r.block end,
               case when r.status = 'blocked' then r.waiting_on end, r.tags::text,
               case when revisions then everystep.revision(
                   r.origin, r.status, r.fencing_token, r.since, r.cancel_requested, r.action) end
        from everystep.runs r where everystep.has_key(r.shard, r.id, g.id, here) limit 1) r
$$;
