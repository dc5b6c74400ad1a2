-- Taking turns. Within one priority, ready runs wait in three lines:
--
--   plain   runs with no fair value, oldest first
--   round   runs with one. Each worker goes round the values, and takes the oldest run of each
--   first   a run whose value had nothing waiting. It need not wait for the round to get to it
--
-- The round is a walk along an index, so workers share no row, and the cost of a claim depends
-- neither on how many runs wait nor on how many values there are. A run in `first` is in the round
-- too. Each worker keeps its own `turns`, and passes them to its next poll:
--
--   after        by priority, the value that had the last turn
--   gate         since when `first` has taken all the room. Later arrivals let the others go once
--   plain_first  whether `plain` or the round gets the odd one

-- Given runs that have just become ready: for each fair value that has no other run waiting in the
-- shard, moves the oldest of them to the line `first`.
create function everystep.note_arrivals(ids text[]) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(ids[1]);
begin
    update everystep.runs r set line = 'first' from (
        select a.workflow, a.priority, a.fair, count(*) as runs,
               (array_agg(a.id order by a.rank, a.created_at))[1] as oldest
        from unnest(ids) g (id), lateral (
            select * from everystep.runs a where everystep.has_key(a.shard, a.id, g.id, here)
            limit 1) a
        where a.ready and a.fair is not null group by a.workflow, a.priority, a.fair) g
    where everystep.has_key(r.shard, r.id, g.oldest, here) and (
        select true from everystep.runs o
        where everystep.in_shard(o.shard, here) and o.ready and o.workflow = g.workflow
          and o.priority = g.priority and o.fair = g.fair
        order by o.rank desc, o.created_at desc offset g.runs limit 1) is null;
end $$;

-- Queues newly inserted runs that have a fair value. A run with a limit asks for its permits at
-- once, since the timer that usually does so would fire only after those of all earlier runs.
create function everystep.line_up(here integer, given jsonb) returns void
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    arrivals text[];
    asking text[];
    needs jsonb[];
begin
    select array_agg(r.id) filter (where r.ready),
           array_agg(r.id order by r.created_at) filter (where not r.ready),
           array_agg(r.needed order by r.created_at) filter (where not r.ready)
    into arrivals, asking, needs
    from jsonb_to_recordset(given) g (id text, origin uuid, fair bigint, delay float8, local boolean),
    lateral (
        select *, everystep.unshared(r.permits, r.held) as needed from everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id, here) limit 1) r
    where g.fair is not null and g.delay is null and g.local is not true and r.origin = g.origin
      and r.since = moment and (r.ready or r.needed is not null and r.wake_at is not null);
    if arrivals is not null then
        perform everystep.note_arrivals(arrivals);
    end if;
    if asking is not null then
        update everystep.runs r set wake_at = null, limited = true from unnest(asking) g (id)
        where everystep.has_key(r.shard, r.id, g.id, here);
        perform everystep.request_permits(
            asking, array_fill(''::text, array[cardinality(asking)]), needs);
    end if;
end $$;

-- For each workflow, up to `most` values with ready runs in a shard, above `after` and up to
-- `last`.
create function everystep.values_in(
    here integer, flows text[], level integer, after bigint, last bigint, most integer
) returns table (fair bigint) language sql stable as $$
    with recursive found (workflow, fair, n) as (
        select name, after, 0 from unnest(flows) name
        union all
        select f.workflow, r.fair, f.n + 1 from found f cross join lateral (
            select r.fair from everystep.runs r
            where everystep.in_shard(r.shard, here) and r.ready and r.workflow = f.workflow
              and r.priority = level and r.fair > f.fair and r.fair <= last
            order by r.fair limit 1) r
        where f.n < most)
    select fair from found where n > 0
$$;

-- The first `most` of those in all shards, in order.
create function everystep.values_between(
    shards integer[], flows text[], level integer, after bigint, last bigint, most integer
) returns bigint[] language plpgsql as $$
begin
    return array(
        select distinct fair
        from unnest(shards) here, everystep.values_in(here, flows, level, after, last, most)
        order by fair limit most);
end $$;

create function everystep.lock_line_in(
    here integer, flows text[], its_line text, level integer, gate timestamptz, room integer,
    largest bigint
) returns table (id text, fair bigint, rank timestamptz, created_at timestamptz)
language plpgsql strict as $$
begin
    return query select c.* from unnest(flows) w (name) cross join lateral (
        select r.id, r.fair, r.rank, r.created_at from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.ready and r.workflow = w.name
          and r.line = its_line and r.priority = level and r.since <= gate
          and r.format <= everystep.run_format()
          and r.history_bytes + everystep.bytes_of(r.input) <= largest
        order by r.rank, r.created_at limit room for no key update skip locked) c;
end $$;

create function everystep.lock_line(
    shards integer[], flows text[], its_line text, level integer, gate timestamptz, room integer,
    largest bigint, out ids text[], out last_value bigint
) language plpgsql as $$
begin
    select coalesce(array_agg(c.id), '{}'), (array_agg(c.fair))[count(*)] into ids, last_value from (
        select c.* from unnest(shards) here,
                        everystep.lock_line_in(here, flows, its_line, level, gate, room, largest) c
        order by c.rank, c.created_at limit room) c;
end $$;

-- Locks up to `apiece` runs of each value and workflow in a shard. `place` is the value's
-- position in `batch`.
create function everystep.lock_values_in(
    here integer, flows text[], level integer, batch bigint[], apiece integer, largest bigint,
    taken text[]
) returns table (place bigint, id text, rank timestamptz, created_at timestamptz)
language plpgsql as $$
begin
    return query select v.n, c.*
    from unnest(batch) with ordinality v (fair, n), unnest(flows) w (name), lateral (
        select r.id, r.rank, r.created_at from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.ready and r.workflow = w.name
          and r.priority = level and r.fair = v.fair and r.id <> all (taken)
          and r.format <= everystep.run_format()
          and r.history_bytes + everystep.bytes_of(r.input) <= largest
        order by r.rank, r.created_at limit apiece for no key update skip locked) c;
end $$;

-- On a cluster a value may have a run in `first` in each shard. Only its oldest run of all
-- may stay there.
create function everystep.thin_out_firsts(
    shards integer[], flows text[], level integer, room integer, largest bigint
) returns void language plpgsql as $$
declare
    firsts text[];
    their_values bigint[];
    lot record;
begin
    select array_agg(c.id), array_agg(distinct c.fair) into firsts, their_values
    from unnest(shards) here,
         everystep.lock_line_in(here, flows, 'first', level, 'infinity', room + 100, largest) c;
    if firsts is null then
        return;
    end if;
    for lot in select * from everystep.by_shard(array(
        select unnest(firsts) except (
            select distinct on (c.place) c.id from unnest(shards) here,
                everystep.lock_values_in(here, flows, level, their_values, 1, largest, '{}') c
            order by c.place, c.rank, c.created_at)))
    loop
        update everystep.runs r set line = 'round' from unnest(lot.ids) g (id)
        where everystep.has_key(r.shard, r.id, g.id, lot.here);
    end loop;
end $$;

-- Goes once round the values, from `after`, and then on among those that have more. It passes over
-- the runs in `taken`. `after` becomes the value that had the last turn.
create function everystep.lock_round(
    shards integer[], flows text[], level integer, room integer, largest bigint, taken text[],
    inout after bigint, out ids text[]
) language plpgsql as $$
declare
    highest constant bigint := 2 ^ 62;
    began constant bigint := after;
    walked bigint := after;
    walk_ends bigint := highest;  -- null once it has been all the way round
    with_more bigint[] := '{}';
    batch bigint[];
    apiece integer := 1;
    locked text[];
    gave_all bigint[];
    last_value bigint;
begin
    ids := '{}';
    while room > 0 and (walk_ends is not null or with_more <> '{}') loop
        if walk_ends is null then
            batch := with_more[:room];
            with_more := with_more[room + 1:];
            apiece := room / greatest(cardinality(batch), 1);
        else
            batch := everystep.values_between(shards, flows, level, walked, walk_ends, room);
            walked := batch[cardinality(batch)];
            if cardinality(batch) < room then
                walk_ends := case when walk_ends = highest then began end;
                walked := 0;
            end if;
        end if;
        continue when batch = '{}';
        select array_agg(c.id order by c.n, c.place),
               array_agg(batch[c.place] order by c.place) filter (where c.n = apiece),
               (array_agg(batch[c.place] order by c.n desc, c.place desc))[1]
        into locked, gave_all, last_value from (
            select c.id, c.place,
                   row_number() over (partition by c.place order by c.rank, c.created_at) as n
            from unnest(shards) here,
                 everystep.lock_values_in(here, flows, level, batch, apiece, largest, taken) c) c
        where c.n <= apiece;
        ids := ids || locked;
        taken := taken || locked;
        with_more := with_more || gave_all;
        room := room - coalesce(cardinality(locked), 0);
        after := coalesce(last_value, after);
    end loop;
end $$;

-- For each workflow, the highest priority under `above` of a fair run in a shard, and of a
-- plain one.
create function everystep.levels_in(here integer, served text[], above bigint)
returns table (workflow text, priority integer, is_fair boolean) language sql stable as $$
    select w.name, p.* from unnest(served) w (name) cross join lateral (
        (select r.priority, true from everystep.runs r
         where everystep.in_shard(r.shard, here) and r.ready and r.workflow = w.name
           and r.fair is not null and r.priority < above
         order by r.priority desc, r.fair limit 1)
        union all
        (select r.priority, false from everystep.runs r
         where everystep.in_shard(r.shard, here) and r.ready and r.workflow = w.name
           and r.line = 'plain' and r.priority < above
         order by r.priority desc limit 1)) p
$$;

-- The highest priority of a ready run under `above`, and the workflows and shards with such runs.
create function everystep.next_level(
    shards integer[], served text[], above bigint, out level integer, out fair_flows text[],
    out plain_flows text[], out fair_shards integer[], out plain_shards integer[]
) language plpgsql as $$
begin
    select p.priority, array_agg(distinct p.workflow) filter (where p.is_fair),
           array_agg(distinct p.workflow) filter (where not p.is_fair),
           array_agg(distinct here) filter (where p.is_fair),
           array_agg(distinct here) filter (where not p.is_fair)
    into level, fair_flows, plain_flows, fair_shards, plain_shards
    from unnest(shards) here, everystep.levels_in(here, served, above) p
    group by p.priority order by p.priority desc limit 1;
end $$;

-- Locks up to `room` runs, and gives them in order. `plain` and the round get half each.
create function everystep.lock_in_turn(
    shards integer[], served text[], room integer, largest bigint, inout turns jsonb, out ids text[]
) language plpgsql as $$
declare
    afters jsonb := case when length(turns ->> 'after') < 2000 then turns -> 'after' else '{}' end;
    gate timestamptz := turns ->> 'gate';
    next_gate timestamptz;
    plain_first boolean := coalesce(turns ->> 'plain_first', 'true');
    above bigint := 2 ^ 31;
    top record;
    after bigint;
    newcomer bigint;
    firsts text[];
    plain text[];
    round text[];
begin
    ids := '{}';
    while room > 0 loop
        top := everystep.next_level(shards, served, above);
        exit when top.level is null;
        above := top.level;
        after := afters ->> top.level::text;

        if cardinality(top.fair_shards) > 1 then
            perform everystep.thin_out_firsts(
                top.fair_shards, top.fair_flows, top.level, room, largest);
        end if;
        select * into firsts, newcomer from everystep.lock_line(
            top.fair_shards, top.fair_flows, 'first', top.level, coalesce(gate, 'infinity'), room,
            largest);
        if newcomer is not null and (after is null or newcomer = (
            everystep.values_between(
                top.fair_shards, top.fair_flows, top.level, after, (2 ^ 62)::bigint, 1)
            || everystep.values_between(
                top.fair_shards, top.fair_flows, top.level, 0, after, 1))[1])
        then
            after := newcomer;  -- otherwise that value would have two turns in a row
        end if;
        ids := ids || firsts;
        room := room - cardinality(firsts);

        if room = 0 then
            next_gate := coalesce(gate, everystep.now());
        else
            plain := (everystep.lock_line(
                top.plain_shards, top.plain_flows, 'plain', top.level, 'infinity', room,
                largest)).ids;
            select * into after, round from everystep.lock_round(
                top.fair_shards, top.fair_flows, top.level,
                room - least(cardinality(plain), (room + plain_first::integer) / 2), largest, firsts,
                coalesce(after, (random() * 2 ^ 61.99)::bigint));
            plain := plain[:room - cardinality(round)];
            ids := ids || array(
                select id from unnest(plain, round) with ordinality p (a, b, n),
                               unnest(array[a, b]) id
                where id is not null order by n);
            room := room - cardinality(plain) - cardinality(round);
            if cardinality(plain) <> cardinality(round) then
                plain_first := cardinality(plain) < cardinality(round);
            end if;
        end if;
        afters := afters || jsonb_build_object(top.level, after);
    end loop;
    turns := jsonb_build_object('after', afters, 'gate', next_gate, 'plain_first', plain_first);
end $$;
