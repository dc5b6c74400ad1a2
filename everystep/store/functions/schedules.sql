-- Starting the runs of schedules. A schedule's row is locked by whoever starts its ticks.

-- Declaring the same times again keeps the next tick, so a restart neither skips nor repeats one.
create function everystep.declare_schedule(
    its_name text, its_cron text, its_tz text, first timestamptz, its_overlap text,
    its_catch_up float8, its_workflow text, its_options text, its_input text
) returns void language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    was text;
    permit jsonb := (select p from jsonb_array_elements(its_options::jsonb -> 'permits') p
                     where everystep.is_of_schedule(p ->> 'bucket'));
begin
    perform everystep.storable(its_input);
    select s.overlap into was from everystep.schedules s where s.name = its_name for update;
    insert into everystep.schedules as s (
        name, format, cron, tz, next_at, overlap, catch_up, workflow, options, input)
    values (its_name, everystep.run_format(), its_cron, its_tz, first, its_overlap, its_catch_up,
            its_workflow, its_options::jsonb, its_input)
    on conflict (name) do update
    set format = excluded.format, cron = excluded.cron, tz = excluded.tz,
        workflow = excluded.workflow, overlap = excluded.overlap, catch_up = excluded.catch_up,
        options = excluded.options, input = excluded.input,
        next_at = case when (s.cron, s.tz) = (excluded.cron, excluded.tz) then s.next_at
                       else excluded.next_at end;
    if permit is not null and coalesce(was, 'allow') = 'allow' then
        perform everystep.permit_unfinished_runs(its_name, permit);
    end if;
end $$;

-- Gives a schedule's permit to each of its unfinished runs that was started without the need for
-- one. They go on side by side, and later runs wait until all of them have ended.
create function everystep.permit_unfinished_runs(its_name text, permit jsonb) returns void
language plpgsql as $$
declare
    its_bucket text := permit ->> 'bucket';
    needs jsonb := jsonb_build_array(permit);
    here integer;
    ids text[];
    holders text[];
begin
    perform everystep.pass_settings_on(), everystep.await_commits(null);
    foreach here in array everystep.shards() loop
        select array_agg(r.id) into ids from (
            select r.id from everystep.runs r
            where everystep.in_shard(r.shard, here) and r.schedule = its_name
              and r.ended_at is null and (r.permits @> needs) is not true
            order by r.id for no key update) r;
        continue when ids is null;
        update everystep.runs r set limited = true from unnest(ids) g (id)
        where everystep.has_key(r.shard, r.id, g.id, here);
        holders := holders || ids;
    end loop;
    perform pg_advisory_xact_lock(everystep.lock_of(its_bucket));
    with held as (
        insert into everystep.permits (run, token, bucket)
        select run, '', its_bucket from unnest(holders) run on conflict do nothing
        returning bucket
    )
    insert into everystep.buckets as b (name, used)
    select bucket, count(*) from held group by bucket
    on conflict (name) do update set used = b.used + excluded.used;
end $$;

-- `runs` have a schedule, a scheduled_at, an id and an origin. The rest comes from the schedule.
create function everystep.start_scheduled(runs jsonb) returns void
language plpgsql as $$
begin
    perform everystep.start_runs(null, coalesce(jsonb_agg(
        s.options || g.run || jsonb_build_object('workflow', s.workflow, 'input', s.input)
        order by g.n), '[]'))
    from jsonb_array_elements(runs) with ordinality g (run, n), everystep.schedules s
    where s.name = any (array[g.run ->> 'schedule']);
end $$;

-- Notes that a tick runs, and returns true, unless it has run before.
create function everystep.use_tick(
    name text, its_cron text, its_tz text, tick timestamptz, following timestamptz
) returns boolean language plpgsql as $$
begin
    if (select u.first <= tick from everystep.used_ticks u
        where u.schedule = name and u.until > tick and (u.cron, u.tz) = (its_cron, its_tz)
        order by u.until limit 1) then
        return false;
    end if;
    update everystep.used_ticks u set last = tick, until = following
    where u.schedule = name and u.until = tick and (u.cron, u.tz) = (its_cron, its_tz);
    if not found then
        insert into everystep.used_ticks (schedule, cron, tz, first, last, until)
        values (name, its_cron, its_tz, tick, tick, following);
    end if;
    return true;
end $$;

-- Moves schedules from `due` to `following`, and starts the `run` of each that has one. Gives those
-- that no other worker had just moved, each with whether its tick was skipped for an overlap.
create function everystep.tick(given text) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    t record;
    moved record;
    is_overlap boolean;
    moment timestamptz;
    runs jsonb[] := '{}';
    advanced jsonb := '{}';
begin
    for t in
        select * from jsonb_to_recordset(given::jsonb)
            g (schedule text, due timestamptz, following timestamptz, run jsonb)
    loop
        perform from everystep.schedules s
        where s.name = t.schedule and s.next_at = t.due and not s.paused for update skip locked;
        continue when not found;
        update everystep.schedules s set next_at = t.following where s.name = t.schedule
        returning s.cron, s.tz, s.overlap into moved;
        is_overlap := t.run is not null and moved.overlap = 'skip';
        if is_overlap then
            perform everystep.await_commits(null);
            perform from everystep.runs r
            where r.schedule = t.schedule and r.ended_at is null limit 1;
            is_overlap := found;
        end if;
        moment := t.run ->> 'scheduled_at';
        -- If the clock has gone back, the tick may have run under other times too.
        if moment is not null and not is_overlap and not exists (
            select from everystep.used_ticks u
            where u.schedule = t.schedule and u.until > moment and moment between u.first and u.last)
        then
            if everystep.use_tick(t.schedule, moved.cron, moved.tz, moment, t.following) then
                runs := runs || t.run;
            end if;
        end if;
        advanced := advanced || jsonb_build_object(t.schedule, is_overlap);
    end loop;
    perform everystep.start_scheduled(to_jsonb(runs));
    return advanced;
end $$;

-- Gives the ids of the runs that this call has started, or null if there is no such schedule.
create function everystep.backfill(its_name text, its_cron text, its_tz text, given text)
returns text[] language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    t record;
    runs jsonb[] := '{}';
begin
    perform from everystep.schedules s where s.name = its_name for update;
    if not found then
        return null;
    end if;
    for t in select * from jsonb_to_recordset(given::jsonb) g (following timestamptz, run jsonb) loop
        if everystep.use_tick(
            its_name, its_cron, its_tz, (t.run ->> 'scheduled_at')::timestamptz, t.following)
        then
            runs := runs || t.run;
        end if;
    end loop;
    perform everystep.start_scheduled(to_jsonb(runs));
    -- By their origins, since this may be the repeat of a call whose reply was lost.
    return array(
        select g.run ->> 'id' from jsonb_to_recordset(given::jsonb) g (run jsonb)
        where everystep.origin_of(g.run ->> 'id') = (g.run ->> 'origin')::uuid);
end $$;
