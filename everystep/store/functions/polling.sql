-- A worker's one call for whatever is due.

-- Which of these shards a poll has to visit for timers, for wake-ups and for runs to claim. Asking
-- them all at once costs a fraction of the visits.
create function everystep.survey(
    reachable integer[], served text[], with_blocked boolean, moment timestamptz,
    out with_timers integer[], out with_wakeups integer[], out with_runs integer[],
    out next_timer timestamptz
) language plpgsql as $$
begin
    select coalesce(array_agg(shard order by shard) filter (where timer <= moment), '{}'),
           coalesce(array_agg(shard order by shard) filter (where has_wakeups), '{}'),
           coalesce(array_agg(shard order by shard) filter (where has_runs), '{}'), min(timer)
    into with_timers, with_wakeups, with_runs, next_timer from (
        -- Citus leaves a shard out only if every table's own condition does.
        select s.shard,
               (select min(r.wake_at) from everystep.runs r
                where r.shard = s.shard and r.shard = any (reachable)),
               exists (select from everystep.wakeups n
                       where n.shard = s.shard and n.shard = any (reachable)),
               exists (select from everystep.runs r
                       where r.shard = s.shard and r.shard = any (reachable)
                         and r.ready and r.workflow = any (served))
               or with_blocked and exists (
                   select from everystep.runs r
                   where r.shard = s.shard and r.shard = any (reachable)
                     and r.status = 'blocked' and r.workflow = any (served))
        from everystep.shards s where s.shard = any (reachable)
    ) s (shard, timer, has_wakeups, has_runs);
end $$;

-- Fires timers, grants permits, applies wake-ups, and claims up to `room` runs of up to `budget`
-- bytes in all. With `at_least_one`, the first may be of any size. It leaves out the shards `down`.
--
-- Given the `bookmark` that the last poll returned, it looks at each queue only from there on. That
-- may miss some work, but it steps over no dead rows, however many an old transaction keeps.
create function everystep.poll(
    me uuid, served text[], versions text[], room integer, budget bigint, at_least_one boolean,
    bookmark jsonb, turns jsonb, down integer[]
) returns text
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set lock_timeout = '1s'
as $$
declare
    moment timestamptz := everystep.now();
    recently timestamptz := moment - interval '250 ms';  -- for commits that are under way
    batch constant integer := 1000;
    earliest timestamptz := coalesce(bookmark ->> 'time', '-infinity');
    lowest_rank timestamptz := coalesce(bookmark ->> 'rank', '-infinity');
    lowest_seq bigint := coalesce(bookmark ->> 'wakeup', '0');
    reachable integer[] := everystep.shards_but(down);
    with_timers integer[] := '{}';
    with_wakeups integer[] := reachable;
    with_runs integer[] := reachable;
    here integer;
    done record;
    leases uuid[];
    has_peers boolean;
    first_rank timestamptz;
    first_seq bigint;
    granted boolean := false;
    taken bigint[];
    woken text[] := '{}';
    readied integer := 0;
    any_cancelled boolean := false;
    more boolean := false;
    candidates text[];
    sizes bigint[];
    chosen text[] := '{}';
    short_of_bytes boolean := false;
    claimed json;
    next_at timestamptz;
begin
    perform from everystep.workers w where w.id = me for key share;
    if not found then
        return json_build_object('leased', false);
    end if;
    select array_agg(w.id),
           bool_or(w.id <> me and w.workflows && served and w.expires_at > statement_timestamp())
    into leases, has_peers from everystep.workers w;
    if everystep.is_distributed() then
        perform everystep.pass_settings_on();
        select * into with_timers, with_wakeups, with_runs, next_at
        from everystep.survey(reachable, served, versions is not null, moment);
    elsif exists (select from everystep.runs r where r.wake_at between earliest and moment) then
        with_timers := reachable;
    end if;

    if with_timers <> '{}' then
        select * into readied, first_rank from everystep.fire_timers(with_timers, earliest, batch);
        lowest_rank := least(lowest_rank, first_rank);
        more := readied >= batch;
        with_runs := array(select distinct unnest(with_runs || with_timers));
    end if;
    if exists (select from everystep.bucket_changes c where c.at between earliest and moment) then
        granted := everystep.grant_permits(earliest, down);
        if granted and everystep.is_distributed() then
            with_wakeups := (everystep.survey(reachable, '{}', false, moment)).with_wakeups;
        end if;
    end if;
    foreach here in array with_wakeups loop
        taken := everystep.lock_wakeups(here, me, leases, lowest_seq, batch);
        continue when taken is null;
        done := everystep.apply_wakeups(here, me, taken);
        lowest_rank := least(lowest_rank, done.first_rank);
        first_seq := least(first_seq, taken[1]);
        woken := woken || done.mine;
        readied := readied + done.readied;
        any_cancelled := any_cancelled or done.any_cancelled;
        more := more or cardinality(taken) = batch;
        if done.readied > 0 then
            with_runs := array_remove(with_runs, here) || here;
        end if;
    end loop;

    if room > 0 then
        select * into turns, candidates, sizes, first_rank from everystep.lock_candidates(
            with_runs, served, versions, room,
            case when at_least_one then 2 ^ 62 else budget end::bigint, lowest_rank, turns);
        if not at_least_one and cardinality(candidates) < room then
            short_of_bytes := exists (
                select 1 from everystep.runs r
                where everystep.in_shards(r.shard, with_runs) and r.ready
                  and r.workflow = any (served) and r.rank >= lowest_rank
                  and r.history_bytes + everystep.bytes_of(r.input) > budget);
        end if;
        for n in 1 .. cardinality(candidates) loop
            if sizes[n] <= budget or n = 1 and at_least_one then
                chosen := chosen || candidates[n];
                budget := budget - sizes[n];
            else
                short_of_bytes := true;
            end if;
        end loop;
        if not short_of_bytes then
            lowest_rank := least(first_rank, recently);
        end if;
    end if;
    if chosen <> '{}' then
        claimed := case when everystep.is_distributed() then everystep.claim_across(me, chosen)
                        else everystep.claim(0, me, chosen) end;
    end if;

    if with_timers <> '{}' or not everystep.is_distributed() then  -- else the survey's will do
        select min(r.wake_at) into next_at from everystep.runs r
        where everystep.in_shards(r.shard, reachable) and r.wake_at >= earliest;
    end if;
    next_at := least(
        next_at, (select min(c.at) from everystep.bucket_changes c where c.at >= earliest));
    return json_build_object(
        'claimed', coalesce(claimed, '[]'), 'woken', woken, 'more', more or any_cancelled,
        -- It has locked up to `room` runs in each shard, which others may have skipped meanwhile.
        'for_others', granted or any_cancelled or readied > cardinality(chosen)
                      or cardinality(with_runs) > 1 and cardinality(chosen) >= greatest(room, 1),
        'short_of_bytes', short_of_bytes, 'turns', turns, 'has_peers', has_peers,
        'shards', everystep.shards(),
        'now', extract(epoch from moment), 'next_in', extract(epoch from next_at - moment),
        'bookmark', json_build_object(
            'time', least(next_at, recently), 'rank', lowest_rank,
            'wakeup', coalesce(first_seq, lowest_seq)));
end $$;
