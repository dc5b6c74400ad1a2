-- Deleting runs. Most of their rows are left to sweeping.sql. No call takes more than about
-- `max_rows` rows or `max_bytes` bytes from one table in a shard.

-- Maps the id of each of these ended runs that must not be deleted to the reason: 'parent' if a
-- live parent's history refers to it, or 'unique' if it holds a unique value, and so may have
-- unread deliveries to pass on.
create function everystep.why_kept(ids text[]) returns jsonb
language plpgsql as $$
declare
    runs jsonb;
    live uuid[];
    kept jsonb;
begin
    select jsonb_agg(jsonb_build_object('id', r.id, 'unique_key', r.unique_key, 'parent', r.parent,
                                        'parent_history', r.parent_history))
    into runs from unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id)
      and (r.parent is not null or r.unique_key is not null) is true;
    ids := array(select distinct parent from jsonb_to_recordset(runs) r (parent text));
    select array_agg(p.history) into live from unnest(ids) g (id), everystep.runs p
    where everystep.has_key(p.shard, p.id, g.id) and (p.ended_at is null) is true;
    select jsonb_object_agg(
        id, case when parent_history = any (live) then 'parent' else 'unique' end)
    into kept from jsonb_to_recordset(runs) r (id text, unique_key text[], parent_history uuid)
    where parent_history = any (live)
       or unique_key is not null and everystep.is_holder(id, unique_key);
    return coalesce(kept, '{}');
end $$;

-- Deletes the first few of these locked runs, and gives their number. That may be 0, while a run
-- has more unread events than one call deletes.
create function everystep.remove_runs(here integer, ids text[], max_rows integer, max_bytes bigint)
returns integer language plpgsql as $$
declare
    unfinished text[];
begin
    select array_agg(id) into ids from (
        select *, sum(size) over (rows unbounded preceding) - size as before
        from unnest(ids) g (id), lateral (
            select octet_length(r.input) + coalesce(octet_length(r.result), 0)
            from everystep.runs r where everystep.has_key(r.shard, r.id, g.id, here)
              and (r.ended_at is null) is false limit 1) r (size)) r
    where before < max_bytes;

    -- Unread events are filed under the id, so they must be gone before that is free again.
    delete from everystep.events e using (
        select *, sum(size) over (rows unbounded preceding) - size as before from (
            select e.run, e.name, e.seq, octet_length(e.value) as size
            from unnest(ids) g (id), everystep.events e
            where everystep.has_key(e.shard, e.run, g.id, here) limit max_rows) e) g
    where g.before < max_bytes and everystep.has_key(e.shard, e.run, g.run, here)
      and e.name = g.name and e.seq = g.seq;
    select array_agg(g.id) into unfinished from unnest(ids) g (id) where exists (
        select from everystep.events e
        where everystep.has_key(e.shard, e.run, g.id, here) offset 0);
    update everystep.runs r set resume_plan = null  -- it cannot go on without all of its events
    from unnest(unfinished) g (id) where everystep.has_key(r.shard, r.id, g.id, here);
    ids := array(select unnest(ids) except select unnest(unfinished));

    perform everystep.unindex_tags(here, ids);
    delete from everystep.holds h using unnest(ids) g (id)  -- a new run may have the same events
    where everystep.has_key(h.shard, h.run, g.id, here);
    insert into everystep.leftovers (shard, history, origin, purged)
    select r.shard, r.history, r.origin, true from unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, here);
    delete from everystep.runs r using unnest(ids) g (id)
    where everystep.has_key(r.shard, r.id, g.id, here);
    delete from everystep.wakeups n where everystep.in_shard(n.shard, here) and n.run = any (ids);
    return cardinality(ids);
end $$;

-- Deletes up to `max_runs` runs that ended over `age` seconds ago. `reached` is where the next call
-- can begin, so as not to pass those that are kept again. It is null if there is no more to delete.
create function everystep.purge(
    age float8, start timestamptz, max_runs integer, max_rows integer, max_bytes bigint,
    out deleted integer, out reached timestamptz)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    latest timestamptz := everystep.now() - make_interval(secs => age);
    passed text[] := '{}';  -- that must stay, and may have ended just at `start`
    ids text[];
    last timestamptz;
    kept jsonb;
    lot record;
    locked text[];
    first timestamptz;
begin
    deleted := 0;
    start := coalesce(start, '-infinity');
    while reached is null loop
        select array_agg(id), max(ended_at) into ids, last from (
            select o.id, o.ended_at from everystep.runs o
            where o.ended_at between start and latest and o.id <> all (passed)
              and o.format <= everystep.run_format()
            order by o.ended_at limit max_runs) o;
        exit when ids is null;
        kept := everystep.why_kept(ids);
        for lot in select * from everystep.by_shard(
            array(select id from unnest(ids) id where not kept ? id))
        loop
            select array_agg(id), min(ended_at) into locked, first from (
                select r.id, r.ended_at from unnest(lot.ids) g (id), everystep.runs r
                where everystep.has_key(r.shard, r.id, g.id, lot.here)
                  and (r.ended_at <= latest) is true
                for update of r skip locked) r;
            deleted := deleted + everystep.remove_runs(lot.here, locked, max_rows, max_bytes);
            reached := least(reached, first);
        end loop;
        passed := case when last = start then passed || ids else ids end;
        start := last;
    end loop;
end $$;

-- Does one portion of deleting ended runs, with their ended children. Call it until `is_done`. Each
-- run must still be in the revision that was `shown`. `refused` gives the reason by id: the run's
-- status, 'changed', 'format', or that of `why_kept`.
--
-- Children go before their parents, so a deletion that is cut short can be found and repeated.
create function everystep.delete_runs(
    ids text[], shown text[], max_runs integer, max_rows integer, max_bytes bigint,
    out is_done boolean, out refused jsonb)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    level text[];
    created timestamptz[];
    leaves text[];
begin
    perform everystep.lock_runs(ids);
    refused := everystep.why_kept(ids);
    select array_agg(id) filter (where why is null),
           array_agg(created_at) filter (where why is null),
           jsonb_object_agg(id, why) filter (where why is not null)
    into level, created, refused from (
        select r.id, r.created_at, case
            when r.ended_at is null then r.status
            when r.format > everystep.run_format() then 'format'
            when g.revision <> everystep.revision(r.origin, r.status, r.fencing_token, r.since,
                                                  r.cancel_requested, r.action) then 'changed'
            else refused ->> r.id end
        from unnest(ids, shown) g (id, revision), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id) offset 0) r (id, created_at, why);
    is_done := level is null;
    while level is not null loop
        leaves := level;
        -- The order keeps this to the index of children.
        select array_agg(id), array_agg(created_at) into level, created from (
            select c.id, c.created_at from everystep.runs c
            where c.parent = any (level) and c.ended_at is not null
              -- A child that is older than this run belongs to an earlier run with the same id.
              and c.created_at >= created[array_position(level, c.parent)]
            order by c.parent limit max_runs) c;
    end loop;
    perform everystep.lock_runs(leaves);
    perform everystep.remove_runs(lot.here, lot.ids, max_rows, max_bytes)
    from everystep.by_shard(leaves) lot;
end $$;
