-- Deleting the rows of histories that have ended. No call takes more than about `max_rows` rows or
-- `max_bytes` bytes from one table.

-- Deletes some rows in the first shard that has any to delete. Returns whether there may be more.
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
    here integer;
    histories uuid[];
    runs jsonb;
begin
    foreach here in array everystep.shards() loop
        with taken as materialized (
            select * from everystep.leftovers l where l.shard = here order by l.history limit 200
            for update skip locked
        )
        select (select array_agg(history) from taken), jsonb_agg(r) into histories, runs from (
            select origin, bool_or(purged) as purged,
                   case when bool_or(purged) then 0 else kept_ids end as kept,
                   max(published) - kept_values as last_value
            from taken group by origin) r;
        continue when histories is null;
        if everystep.sweep_shard(here, histories, runs, max_rows, max_bytes)
           + everystep.sweep_deliveries(runs, max_rows) = 0 then
            delete from everystep.leftovers l
            using (select here, unnest(histories) offset 0) g (shard, history)
            where everystep.joins_shard(l.shard, g.shard, here) and l.history = g.history;
        end if;
        return true;
    end loop;
    return false;
end $$;

-- The condition for a join on the shard, which is `here`. See common.sql for the `any`.
create function everystep.joins_shard(shard integer, other integer, here integer) returns boolean
language sql immutable as $$
    select shard = any (array[other]) and everystep.in_shard(shard, here)
$$;

-- Deletes rows of these histories, whose runs `given` describes. Returns the number deleted.
create function everystep.sweep_shard(
    here integer, histories uuid[], given jsonb, max_rows integer, max_bytes bigint
) returns bigint language plpgsql as $$
declare
    deleted bigint;
begin
    with runs as (
        select * from jsonb_to_recordset(given)
            g (origin uuid, purged boolean, kept integer, last_value bigint)
    ), records as (
        delete from everystep.records h using (
            select shard, history, max(seq) as last from (
                select *, sum(size) over (rows unbounded preceding) - size as before from (
                    select h.* from unnest(histories) g (history), lateral (
                        select h.shard, h.history, h.seq, octet_length(h.value) as size
                        from everystep.records h
                        where h.shard = here and h.history = g.history
                        order by h.seq offset 0) h
                    limit max_rows) h) h
            where before < max_bytes group by shard, history) g
        where everystep.joins_shard(h.shard, g.shard, here) and h.history = g.history
          and h.seq <= g.last
        returning 1
    ), progress as (
        delete from everystep.progress p using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select p.* from runs g, lateral (
                    select p.shard, p.origin, p.seq, octet_length(p.value) as size
                    from everystep.progress p
                    where p.shard = here and p.origin = g.origin
                      and p.seq <= case when g.purged then 1::bigint << 62 else g.last_value end
                    offset 0) p
                limit max_rows) p) g
        where g.before < max_bytes and everystep.joins_shard(p.shard, g.shard, here)
          and p.origin = g.origin and p.seq = g.seq
        returning 1
    ), event_ids as (
        delete from everystep.event_ids e using (
            select e.* from runs g, lateral (
                select e.shard, e.origin, e.id from everystep.event_ids e
                where e.shard = here and e.origin = g.origin and e.seq > 0 and e.seq <= (
                    select n.seq from everystep.event_ids n
                    where n.shard = here and n.origin = g.origin and n.seq > 0
                    order by n.seq desc offset g.kept limit 1)
                order by e.seq offset 0) e
            limit max_rows) g
        where everystep.joins_shard(e.shard, g.shard, here) and e.origin = g.origin
          and e.id = g.id
        returning 1
    ), attempts as (
        delete from everystep.attempts a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from unnest(histories) g (history), lateral (
                    select a.shard, a.history, a.key,
                           coalesce(octet_length(a.checkpoint), 0) as size
                    from everystep.attempts a where a.shard = here and a.history = g.history
                    offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and everystep.joins_shard(a.shard, g.shard, here)
          and a.history = g.history and a.key = g.key
        returning 1
    ), waiters as (
        delete from everystep.waiters w using (
            select w.* from runs g, lateral (
                select w.shard, w.origin, w.token from everystep.waiters w
                where g.purged and w.shard = here and w.origin = g.origin
                offset 0) w
            limit max_rows) g
        where everystep.joins_shard(w.shard, g.shard, here) and w.origin = g.origin
          and w.token = g.token
        returning 1
    ), state as (
        delete from everystep.state s using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select s.* from runs g, lateral (
                    select s.shard, s.origin, s.is_overwritten, s.name, octet_length(s.value) as size
                    from everystep.state s
                    where g.purged and s.shard = here and s.origin = g.origin offset 0) s
                limit max_rows) s) g
        where g.before < max_bytes and everystep.joins_shard(s.shard, g.shard, here)
          and s.origin = g.origin and s.is_overwritten = g.is_overwritten and s.name = g.name
        returning 1
    ), asks as (
        delete from everystep.asks a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from runs g, lateral (
                    select a.shard, a.origin, a.id, coalesce(octet_length(a.value), 0) as size
                    from everystep.asks a
                    where a.shard = here and a.origin = g.origin and a.seq > 0 and a.seq <= (
                        select n.seq from everystep.asks n
                        where n.shard = here and n.origin = g.origin and n.seq > 0
                        order by n.seq desc offset g.kept limit 1)
                      and (g.purged or a.status not in ('pending', 'taken'))
                    order by a.seq offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and everystep.joins_shard(a.shard, g.shard, here)
          and a.origin = g.origin and a.id = g.id
        returning 1
    )
    select count(*) into deleted from (
        table records union all table progress union all table event_ids union all table attempts
        union all table waiters union all table state union all table asks) d;
    return deleted;
end $$;

-- The same for `deliveries`, a table that is not sharded.
create function everystep.sweep_deliveries(given jsonb, max_rows integer) returns bigint
language plpgsql as $$
declare
    deleted bigint;
begin
    delete from everystep.deliveries d using (
        select d.* from jsonb_to_recordset(given) g (origin uuid, kept integer), lateral (
            select d.workflow, d.value, d.id from everystep.deliveries d
            where d.origin = g.origin and d.seq <= (
                select n.seq from everystep.deliveries n where n.origin = g.origin
                order by n.seq desc offset g.kept limit 1)
            order by d.seq offset 0) d
        limit max_rows) g
    where d.workflow = any (array[g.workflow]) and d.value = g.value and d.id = g.id;
    get diagnostics deleted = row_count;
    return deleted;
end $$;
