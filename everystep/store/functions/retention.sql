-- Deleting. No call takes more than about `max_rows` rows or `max_bytes` bytes from one table.

-- Deletes rows of histories that have ended. Returns whether to call it again.
--
-- A run that has used continue_as keeps its newest `kept_values` published values, and its newest
-- `kept_ids` event ids, asks and delivery ids.
create function everystep.sweep(
    max_rows integer, max_bytes bigint, kept_ids integer, kept_values integer
) returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    shards integer[];
    histories uuid[];
    deleted bigint;
begin
    select array_agg(l.shard), array_agg(l.history) into shards, histories from (
        select * from everystep.leftovers order by shard, history limit 200
        for update skip locked) l;
    if histories is null then
        return false;
    end if;

    with runs as (
        select l.shard, l.origin, bool_or(l.purged) as purged, max(l.published) as published,
               case when bool_or(l.purged) then 0 else kept_ids end as kept
        from unnest(shards, histories) g (shard, history), everystep.leftovers l
        where l.shard = any (array[g.shard]) and l.history = g.history group by l.shard, l.origin
    ), records as (
        delete from everystep.records h using (
            select shard, history, max(seq) as last from (
                select *, sum(size) over (rows unbounded preceding) - size as before from (
                    select h.* from unnest(shards, histories) g (shard, history), lateral (
                        select h.shard, h.history, h.seq, octet_length(h.value) as size
                        from everystep.records h
                        where h.shard = g.shard and h.history = g.history
                        order by h.seq offset 0) h
                    limit max_rows) h) h
            where before < max_bytes group by shard, history) g
        where h.shard = any (array[g.shard]) and h.history = g.history
          and h.seq <= g.last
        returning 1
    ), progress as (
        delete from everystep.progress p using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select p.* from runs g, lateral (
                    select p.shard, p.origin, p.seq, octet_length(p.value) as size
                    from everystep.progress p
                    where p.shard = g.shard and p.origin = g.origin
                      and p.seq <= case when g.purged then 1::bigint << 62
                                        else g.published - kept_values end
                    offset 0) p
                limit max_rows) p) g
        where g.before < max_bytes and p.shard = any (array[g.shard])
          and p.origin = g.origin and p.seq = g.seq
        returning 1
    ), event_ids as (
        delete from everystep.event_ids e using (
            select e.* from runs g, lateral (
                select e.shard, e.origin, e.id from everystep.event_ids e
                where e.shard = g.shard and e.origin = g.origin and e.seq > 0 and e.seq <= (
                    select n.seq from everystep.event_ids n
                    where n.shard = g.shard and n.origin = g.origin and n.seq > 0
                    order by n.seq desc offset g.kept limit 1)
                order by e.seq offset 0) e
            limit max_rows) g
        where e.shard = any (array[g.shard]) and e.origin = g.origin
          and e.id = g.id
        returning 1
    ), attempts as (
        delete from everystep.attempts a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from unnest(shards, histories) g (shard, history), lateral (
                    select a.shard, a.history, a.key, coalesce(octet_length(a.checkpoint), 0) as size
                    from everystep.attempts a where a.shard = g.shard and a.history = g.history
                    offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and a.shard = any (array[g.shard])
          and a.history = g.history and a.key = g.key
        returning 1
    ), waiters as (
        delete from everystep.waiters w using (
            select w.* from runs g, lateral (
                select w.shard, w.origin, w.token from everystep.waiters w
                where g.purged and w.shard = g.shard and w.origin = g.origin
                offset 0) w
            limit max_rows) g
        where w.shard = any (array[g.shard]) and w.origin = g.origin
          and w.token = g.token
        returning 1
    ), state as (
        delete from everystep.state s using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select s.* from runs g, lateral (
                    select s.shard, s.origin, s.name, octet_length(s.value) as size
                    from everystep.state s
                    where g.purged and s.shard = g.shard and s.origin = g.origin offset 0) s
                limit max_rows) s) g
        where g.before < max_bytes and s.shard = any (array[g.shard])
          and s.origin = g.origin and s.name = g.name
        returning 1
    ), asks as (
        delete from everystep.asks a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from runs g, lateral (
                    select a.shard, a.origin, a.id, coalesce(octet_length(a.value), 0) as size
                    from everystep.asks a
                    where a.shard = g.shard and a.origin = g.origin and a.seq > 0 and a.seq <= (
                        select n.seq from everystep.asks n
                        where n.shard = g.shard and n.origin = g.origin and n.seq > 0
                        order by n.seq desc offset g.kept limit 1)
                      and (g.purged or a.status not in ('pending', 'taken'))
                    order by a.seq offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and a.shard = any (array[g.shard])
          and a.origin = g.origin and a.id = g.id
        returning 1
    ), deliveries as (
        delete from everystep.deliveries d using (
            select d.* from runs g, lateral (
                select d.workflow, d.value, d.id from everystep.deliveries d
                where d.origin = g.origin and d.seq <= (
                    select n.seq from everystep.deliveries n where n.origin = g.origin
                    order by n.seq desc offset g.kept limit 1)
                order by d.seq offset 0) d
            limit max_rows) g
        where d.workflow = any (array[g.workflow]) and d.value = g.value and d.id = g.id
        returning 1
    )
    select count(*) into deleted from (
        table records union all table progress union all table event_ids union all table attempts
        union all table waiters union all table state union all table asks
        union all table deliveries) d;
    if deleted = 0 then
        delete from everystep.leftovers l using unnest(shards, histories) g (shard, history)
        where l.shard = any (array[g.shard]) and l.history = g.history;
    end if;
    return true;
end $$;

-- Null if an ended run may be deleted. A live parent needs the children in its history, and the
-- holder of a unique value may have unread deliveries to pass on.
create function everystep.why_kept(
    id text, unique_key text[], its_parent text, its_parents_history uuid
) returns text language sql stable as $$
    select case
        when unique_key is not null and everystep.is_holder(id, unique_key) then 'unique'
        when its_parent is not null and (
            select p.ended_at is null and p.history = its_parents_history from everystep.runs p
            where p.shard = everystep.shard_of(its_parent) and p.id = its_parent) then 'parent' end
$$;

-- Deletes the first few of these locked runs, leaves most of their rows to `sweep`, and gives their
-- number. That may be 0, while a run has more unread events than one call deletes.
create function everystep.remove_runs(ids text[], max_rows integer, max_bytes bigint)
returns integer language plpgsql as $$
declare
    unfinished text[];
    deleted integer;
begin
    ids := array(
        select id from (
            select *, sum(size) over (rows unbounded preceding) - size as before
            from unnest(ids) g (id), lateral (
                select octet_length(r.input) + coalesce(octet_length(r.result), 0)
                from everystep.runs r where everystep.has_key(r.shard, r.id, g.id) limit 1) r (size)
        ) r where before < max_bytes);

    -- Unread events are filed under the id, so they must be gone before that is free again.
    delete from everystep.events e using (
        select *, sum(size) over (rows unbounded preceding) - size as before from (
            select e.run, e.name, e.seq, octet_length(e.value) as size
            from unnest(ids) g (id), everystep.events e
            where everystep.has_key(e.shard, e.run, g.id) limit max_rows) e) g
    where g.before < max_bytes and everystep.has_key(e.shard, e.run, g.run)
      and e.name = g.name and e.seq = g.seq;
    unfinished := array(select g.id from unnest(ids) g (id) where exists (
        select from everystep.events e where everystep.has_key(e.shard, e.run, g.id) offset 0));
    update everystep.runs r set resume_plan = null  -- it cannot go on without all of its events
    from unnest(unfinished) g (id) where everystep.has_key(r.shard, r.id, g.id);
    ids := array(select unnest(ids) except select unnest(unfinished));

    perform everystep.unindex_tags(lot.here, lot.ids) from everystep.by_shard(ids) lot;
    with gone as (
        delete from everystep.runs r using unnest(ids) g (id)
        where everystep.has_key(r.shard, r.id, g.id)
        returning r.shard, r.history, r.origin
    )
    insert into everystep.leftovers (shard, history, origin, purged)
    select shard, history, origin, true from gone;
    get diagnostics deleted = row_count;
    delete from everystep.wakeups n where n.run = any (ids);
    return deleted;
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
    ids text[];
begin
    select array_agg(id), min(ended_at) into ids, reached from (
        select o.id, o.ended_at from everystep.runs o
        where o.ended_at between coalesce(start, '-infinity')
                             and everystep.now() - make_interval(secs => age)
          and everystep.why_kept(o.id, o.unique_key, o.parent, o.parent_history) is null
        order by o.ended_at limit max_runs for update skip locked) o;
    deleted := everystep.remove_runs(ids, max_rows, max_bytes);
end $$;

-- A part of deleting ended runs, each in the revision that was shown, with their ended children.
-- `refused` has, by id, a run's status, 'changed', 'format', or `why_kept`. Call it until `is_done`.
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
    below text[];
begin
    perform everystep.lock_runs(ids);
    select array_agg(id) filter (where why is null),
           jsonb_object_agg(id, why) filter (where why is not null)
    into level, refused from (
        select r.id, case
            when r.ended_at is null then r.status
            when r.format > everystep.run_format() then 'format'
            when g.revision <> everystep.revision(r.origin, r.status, r.fencing_token, r.since,
                                                  r.cancel_requested, r.action) then 'changed'
            else everystep.why_kept(r.id, r.unique_key, r.parent, r.parent_history) end
        from unnest(ids, shown) g (id, revision), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id) offset 0) r (id, why);
    is_done := level is null;
    while level is not null loop
        select array_agg(id) into below from (
            select c.id from unnest(level) g (id), everystep.runs p, lateral (
                select c.id from everystep.runs c
                -- An older one is the child of an earlier run with that id.
                where c.parent = p.id and c.ended_at is not null
                  and (c.created_at >= p.created_at) is true offset 0) c
            where everystep.has_key(p.shard, p.id, g.id) limit max_runs) c;
        if below is null then
            perform everystep.lock_runs(level);
            perform everystep.remove_runs(array(
                select r.id from unnest(level) g (id), everystep.runs r
                where everystep.has_key(r.shard, r.id, g.id) and (r.ended_at is null) is false),
                max_rows, max_bytes);
        end if;
        level := below;
    end loop;
end $$;
