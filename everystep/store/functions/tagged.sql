-- Finding runs by their tags. The first nine arguments are the fields of a `RunFilter`.
--
-- Gives up to `most` matches, newest first, from before the run (`after_at`, `after_id`). It goes
-- back through the runs of the rarest tag, unless another filter leaves only a few to look at.
create function everystep.tagged(
    statuses text[], its_workflow text, prefix text, its_parent text, created_from timestamptz,
    created_to timestamptz, ended_from timestamptz, ended_to timestamptz, wanted jsonb,
    after_at timestamptz, after_id text, most bigint
) returns table (id text, created_at timestamptz) language plpgsql stable
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    few constant integer := 2000;
    oldest timestamptz := coalesce(created_from, '-infinity');
    rarest record;
    batch text[];
    size bigint := least(most, few);
    is_last boolean;
    matched bigint;
begin
    if after_at is null or created_to <= after_at then
        after_at := coalesce(created_to, 'infinity');
        after_id := '';
    end if;
    select w.key, w.value, s.runs into rarest from jsonb_each_text(wanted) w, lateral (
        select count(*) as runs, min(t.created_at) as reach
        from everystep.with_tag(w.key, w.value, oldest, after_at, after_id, few) t) s
    order by s.runs, s.reach limit 1;

    if rarest.runs = few and (its_parent is not null or prefix <> ''
                              or coalesce(ended_from, ended_to) is not null) then
        batch := array(select c.id from unnest(everystep.shards()) here, everystep.candidates(
            here, null, null, prefix, its_parent, null, null, ended_from, ended_to, false, few) c
            limit few);
    end if;
    if rarest.runs = few and (statuses is not null or its_workflow is not null)
        and coalesce(cardinality(batch), few) = few then
        batch := array(select w.id from everystep.pairs_by_shard(statuses, its_workflow) p,
            everystep.walk(p.here, p.statuses, p.workflows, '', created_from, created_to, null,
                           null, null, null, few) w limit few);
    end if;
    is_last := coalesce(cardinality(batch) < few, false);

    loop
        if not is_last then
            batch := array(select t.run from everystep.with_tag(
                rarest.key, rarest.value, oldest, after_at, after_id, size) t);
            is_last := cardinality(batch) < size;
        end if;
        return query
            select r.id, r.created_at
            from everystep.by_shard(batch) lot, everystep.tags_of(lot.here, lot.ids) r
            where r.tags @> wanted and (statuses is null or r.status = any (statuses))
              and (its_workflow is null or r.workflow = its_workflow) and starts_with(r.id, prefix)
              and (its_parent is null or r.parent = its_parent) and r.created_at >= oldest
              and (r.created_at, r.id collate "C") < (after_at, after_id)
              and everystep.ended_in(r.ended_at, ended_from, ended_to)
            order by r.created_at desc, r.id collate "C" desc limit most;
        get diagnostics matched = row_count;
        most := most - matched;
        exit when is_last or most = 0;
        select r.created_at, r.id into after_at, after_id from everystep.runs r
        where r.shard = everystep.shard_of(batch[size]) and r.id = batch[size];
        size := least(2 * size, few);
    end loop;
end $$;

create function everystep.tags_of(here integer, ids text[]) returns table (
    id text, tags jsonb, status text, workflow text, parent text, created_at timestamptz,
    ended_at timestamptz
) language sql stable as $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.tags, r.status, r.workflow, r.parent, r.created_at, r.ended_at
        from everystep.runs r where everystep.has_key(r.shard, r.id, g.id, here) limit 1) r
$$;

create function everystep.with_tag(
    its_name text, its_value text, oldest timestamptz, after_at timestamptz, after_id text,
    most bigint
) returns table (run text, created_at timestamptz) language sql stable as $$
    select t.run, t.created_at from everystep.shards s, lateral (
        select t.run, t.created_at from everystep.tags t
        where t.shard = s.shard and t.name = its_name and t.value = its_value
          and t.created_at >= oldest and (t.created_at, t.run) < (after_at, after_id)
        order by t.created_at desc, t.run desc limit most) t
    order by t.created_at desc, t.run desc limit most
$$;
