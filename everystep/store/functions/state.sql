-- What a run tells of itself: its state and its tags.

create function everystep.set_state(ids text[], changes jsonb) returns void
language plpgsql as $$
declare
    retagged text[];
begin
    retagged := array(
        select ids[g.n] from jsonb_to_recordset(changes) g (n integer, tags jsonb)
        where g.tags <> '{}');
    if retagged <> '{}' then
        perform everystep.unindex_tags(retagged);
    end if;
    with changed as (
        update everystep.runs r
        set state_position = greatest(r.state_position, g.position),
            tags = case when g.tags = '{}' then r.tags else coalesce(r.tags, '{}') || g.tags end
        from jsonb_to_recordset(changes) g (n integer, position integer, state jsonb, tags jsonb)
        where everystep.has_key(r.shard, r.id, ids[g.n])
        returning r.shard, r.origin, g.state
    )
    insert into everystep.state (shard, origin, name, value)
    select c.shard, c.origin, s.key, s.value from changed c, jsonb_each_text(c.state) s
    on conflict (shard, origin, name) do update set value = excluded.value;
    if retagged <> '{}' then
        perform everystep.index_tags(retagged);
    end if;
end $$;

-- `tags` is an index of `runs.tags`, so these two go around each change of that column.
create function everystep.index_tags(ids text[]) returns void
language plpgsql as $$
begin
    insert into everystep.tags (shard, name, value, created_at, run)
    select r.shard, t.key, t.value, r.created_at, r.id
    from unnest(ids) g (id), everystep.runs r, jsonb_each_text(r.tags) t
    where everystep.has_key(r.shard, r.id, g.id)
    on conflict do nothing;
end $$;

create function everystep.unindex_tags(ids text[]) returns void
language plpgsql as $$
begin
    delete from everystep.tags i using (
        select r.shard, t.key, t.value, r.created_at, r.id
        from unnest(ids) g (id), everystep.runs r, jsonb_each_text(r.tags) t
        where everystep.has_key(r.shard, r.id, g.id) offset 0) g
    where i.shard = any (array[g.shard]) and i.name = g.key and i.value = g.value
      and i.created_at = g.created_at and i.run = g.id;
end $$;

-- Deletes what `sweep`'s histories have left under their runs' origins, and gives the number.
create function everystep.sweep_talk(
    shards integer[], histories uuid[], max_rows integer, kept_ids integer
) returns bigint language plpgsql as $$
declare
    deleted bigint;
begin
    with runs as (
        select l.shard, l.origin, bool_or(l.purged) as purged,
               case when bool_or(l.purged) then 0 else kept_ids end as kept
        from unnest(shards, histories) g (shard, history), everystep.leftovers l
        where l.shard = any (array[g.shard]) and l.history = g.history group by l.shard, l.origin
    ), state as (
        delete from everystep.state s using (
            select s.* from runs g, lateral (
                select s.shard, s.origin, s.name from everystep.state s
                where g.purged and s.shard = g.shard and s.origin = g.origin offset 0) s
            limit max_rows) g
        where s.shard = any (array[g.shard]) and s.origin = g.origin and s.name = g.name
        returning 1
    ), asks as (
        delete from everystep.asks a using (
            select a.* from runs g, lateral (
                select a.shard, a.origin, a.id from everystep.asks a
                where a.shard = g.shard and a.origin = g.origin and a.seq > 0 and a.seq <= (
                    select n.seq from everystep.asks n
                    where n.shard = g.shard and n.origin = g.origin and n.seq > 0
                    order by n.seq desc offset g.kept limit 1)
                  and (g.purged or a.status not in ('pending', 'taken'))
                order by a.seq offset 0) a
            limit max_rows) g
        where a.shard = any (array[g.shard]) and a.origin = g.origin and a.id = g.id
        returning 1
    ), deliveries as (
        delete from everystep.deliveries d using (
            select d.* from runs g, lateral (
                select d.shard, d.workflow, d.value, d.id from everystep.deliveries d
                where d.origin = g.origin and d.seq <= (
                    select n.seq from everystep.deliveries n where n.origin = g.origin
                    order by n.seq desc offset g.kept limit 1)
                order by d.seq offset 0) d
            limit max_rows) g
        where d.shard = any (array[g.shard]) and d.workflow = g.workflow and d.value = g.value
          and d.id = g.id
        returning 1
    )
    select (select count(*) from state) + (select count(*) from asks)
         + (select count(*) from deliveries) into deleted;
    return deleted;
end $$;
