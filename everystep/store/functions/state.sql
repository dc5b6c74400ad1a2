-- What a run tells of itself: its state and its tags.
--
-- No replay sets a value again that is from before the run's last continue_as. So when such a value
-- is overwritten, its row stays beside the new one, for a rewind to bring back.

-- Marks the values from an earlier history that these changes overwrite. A rewound copy may have
-- some, even though it has never used continue_as itself.
create function everystep.mark_overwritten_state(here integer, ids text[], changes jsonb)
returns void language plpgsql as $$
begin
    update everystep.state s set is_overwritten = true from (
        select r.shard, r.origin, r.history, k.name
        from jsonb_to_recordset(changes) g (n integer, state jsonb), everystep.runs r,
             jsonb_object_keys(g.state) k (name)
        where everystep.has_key(r.shard, r.id, ids[g.n], here) offset 0) g
    where s.shard = any (array[g.shard]) and everystep.in_shard(s.shard, here)
      and s.origin = g.origin and not s.is_overwritten and s.name = g.name
      and s.history is distinct from g.history;
end $$;

-- Brings back each overwritten value of a run whose name has no other.
create function everystep.restore_overwritten_state(here integer, its_origin uuid) returns void
language plpgsql as $$
begin
    update everystep.state s set is_overwritten = false
    where s.shard = here and s.origin = its_origin and s.is_overwritten
      and not exists (
          select from everystep.state n
          where n.shard = here and n.origin = its_origin and not n.is_overwritten
            and n.name = s.name offset 0);
end $$;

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
    perform everystep.mark_overwritten_state(here, ids, changes);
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
    on conflict (shard, origin, is_overwritten, name) do update set value = excluded.value;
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
