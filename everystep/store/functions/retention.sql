-- Deleting. No call takes more than about `max_rows` rows or `max_bytes` bytes from one table.

-- Deletes rows of histories that have ended. Returns whether to call it again.
--
-- A run that has used continue_as keeps its newest `kept_ids` event ids and `kept_values` values.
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
        select l.shard, l.origin, bool_or(l.purged) as purged, max(l.published) as published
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
                    order by n.seq desc
                    offset case when g.purged then 0 else kept_ids end limit 1)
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
    )
    select (select count(*) from records) + (select count(*) from progress)
         + (select count(*) from attempts)
         + (select count(*) from event_ids) + (select count(*) from waiters) into deleted;
    deleted := deleted + everystep.sweep_talk(shards, histories, max_rows, kept_ids);
    if deleted = 0 then
        delete from everystep.leftovers l using unnest(shards, histories) g (shard, history)
        where l.shard = any (array[g.shard]) and l.history = g.history;
    end if;
    return true;
end $$;

-- Deletes up to `max_runs` ended runs, and leaves most of their rows to `sweep`. The children in a
-- live history stay. `reached` is where the next call can begin, so as not to
-- pass them again. It is null if there is nothing more to delete.
create function everystep.purge(
    age float8, start timestamptz, max_runs integer, max_rows integer, max_bytes bigint,
    out deleted integer, out reached timestamptz)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    ids text[];
    unfinished text[];
begin
    select array_agg(id), min(ended_at) into ids, reached from (
        select *, sum(size) over (rows unbounded preceding) - size as before from (
            select o.id, o.ended_at, octet_length(o.input) + coalesce(octet_length(o.result), 0)
            from everystep.runs o
            where o.ended_at between coalesce(start, '-infinity')
                                 and everystep.now() - make_interval(secs => age)
              -- Its unread deliveries may be waiting to be passed on.
              and (o.unique_key is null or not everystep.is_holder(o.id, o.unique_key))
              and (o.parent is null or (
                  select p.ended_at is null and p.history = o.parent_history from everystep.runs p
                  where p.shard = everystep.shard_of(o.parent) and p.id = o.parent) is not true)
            order by o.ended_at limit max_runs for update skip locked) o (id, ended_at, size)) o
    where before < max_bytes;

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

    perform everystep.unindex_tags(ids);
    with gone as (
        delete from everystep.runs r using unnest(ids) g (id)
        where everystep.has_key(r.shard, r.id, g.id)
        returning r.shard, r.history, r.origin
    )
    insert into everystep.leftovers (shard, history, origin, purged)
    select shard, history, origin, true from gone;
    get diagnostics deleted = row_count;
    delete from everystep.wakeups n where n.run = any (ids);
end $$;
