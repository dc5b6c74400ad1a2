-- Starting the runs of schedules. A schedule's row is locked by whoever starts its ticks.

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
