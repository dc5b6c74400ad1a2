-- What a run tells of itself: its state and its tags.

create function everystep.set_state(here integer, ids text[], changes jsonb) returns void
language plpgsql as $$
declare
    retagged text[];
begin
    retagged := array(
        select ids[g.n] from jsonb_to_recordset(changes) g (n integer, tags jsonb)
        where g.tags <> '{}');
    if retagged <> '{}' then
        perform everystep.unindex_tags(here, retagged);
    end if;
    with changed as (
        update everystep.runs r
        set state_position = greatest(r.state_position, g.position),
            tags = case when g.tags = '{}' then r.tags else coalesce(r.tags, '{}') || g.tags end
        from jsonb_to_recordset(changes) g (n integer, position integer, state jsonb, tags jsonb)
        where everystep.has_key(r.shard, r.id, ids[g.n], here)
        returning r.shard, r.origin, r.history, g.position, g.state
    )
    insert into everystep.state (shard, origin, history, position, name, value)
    select c.shard, c.origin, c.history, c.position, s.key, s.value
    from changed c, jsonb_each_text(c.state) s
    on conflict (shard, origin, name) do update set value = excluded.value;
    if retagged <> '{}' then
        perform everystep.index_tags(here, retagged);
    end if;
end $$;

-- `tags` is an index of `runs.tags`, so these two go around each change of that column.
create function everystep.index_tags(here integer, ids text[]) returns void
language plpgsql as $$
begin
    insert into everystep.tags (shard, name, value, created_at, run)
    select r.shard, t.key, t.value, r.created_at, r.id
    from unnest(ids) g (id), everystep.runs r, jsonb_each_text(r.tags) t
    where everystep.has_key(r.shard, r.id, g.id, here)
    on conflict do nothing;
end $$;

create function everystep.unindex_tags(here integer, ids text[]) returns void
language plpgsql as $$
begin
    delete from everystep.tags i using (
        select r.shard, t.key, t.value, r.created_at, r.id
        from unnest(ids) g (id), everystep.runs r, jsonb_each_text(r.tags) t
        where everystep.has_key(r.shard, r.id, g.id, here) offset 0) g
    where i.shard = any (array[g.shard]) and everystep.in_shard(i.shard, here) and i.name = g.key
      and i.value = g.value and i.created_at = g.created_at and i.run = g.id;
end $$;
