-- Claiming runs.

-- Locks up to `room` runs that a worker can take, and gives them in order. `sizes` are their
-- inputs' and histories'. `versions` goes with `served`, and asks also for blocked runs that this
-- code has not tried.
create function everystep.lock_candidates(
    served text[], versions text[], room integer, largest bigint, lowest_rank timestamptz,
    inout turns jsonb, out ids text[], out sizes bigint[], out first_rank timestamptz
) language plpgsql as $$
begin
    -- The order keeps this to the index of fair runs, which is empty if they are not used.
    if (select true from everystep.runs r where r.ready and r.fair is not null
        order by r.workflow, r.priority desc, r.fair limit 1) then
        select * into turns, ids from everystep.lock_in_turn(served, room, largest, turns);
        select array_agg((select r.history_bytes + octet_length(r.input) from everystep.runs r
                          where everystep.has_key(r.shard, r.id, g.id))), lowest_rank
        into sizes, first_rank from unnest(ids) g (id);
    else
        select coalesce(array_agg(c.id), '{}'), array_agg(c.size), min(c.rank)
        into ids, sizes, first_rank from (
            select c.* from unnest(served) w (name) cross join lateral (
                select r.id, r.priority, r.rank, r.created_at,
                       r.history_bytes + octet_length(r.input) as size
                from everystep.runs r
                where r.ready and r.workflow = w.name and r.line = 'plain' and r.rank >= lowest_rank
                  and r.format <= everystep.run_format()
                  and r.history_bytes + octet_length(r.input) <= largest
                order by r.priority desc, r.rank, r.created_at
                limit room for no key update skip locked) c
            order by c.priority desc, c.rank, c.created_at limit room) c;
    end if;
    if versions is not null then
        select ids || array_agg(c.id), sizes || array_agg(c.size) into ids, sizes from (
            select c.* from unnest(served, versions) w (name, version) cross join lateral (
                select r.id, r.history_bytes + octet_length(r.input) as size from everystep.runs r
                where r.status = 'blocked' and r.workflow = w.name and w.version <> all (r.tried)
                  and r.format <= everystep.run_format()
                limit room - cardinality(ids) for no key update skip locked) c
            limit room - cardinality(ids)) c;
    end if;
end $$;

-- Makes `me` the owner of runs that the caller has locked, and describes them.
create function everystep.claim(me uuid, chosen text[]) returns json
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    claims json;
begin
    perform everystep.take_up_plan(r.id) from unnest(chosen) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id) and r.resume_plan is not null;
    with m as (
        update everystep.runs r
        set status = 'running', ready = false, owner = me, fencing_token = r.fencing_token + 1,
            format = everystep.run_format(), since = moment, waiting_on = null, reason = null,
            block = null, wake_at = null, resume_plan = null,
            line = case r.line when 'first' then 'round' else r.line end,
            deadline = coalesce(r.deadline, moment + make_interval(secs => r.timeout))
        from unnest(chosen) with ordinality c (id, n), lateral (
            select b.since from everystep.runs b
            where b.shard = everystep.shard_of(c.id) and b.id = c.id limit 1) before
        where everystep.has_key(r.shard, r.id, c.id)
        returning r.fair, r.scheduled_at,
                  c.n, before.since as queued_since, r.shard, r.id, r.origin, r.history,
                  r.fencing_token, r.workflow, r.input, r.priority, r.held, r.parent, r.trace,
                  r.deadline, r.created_at, r.wakeups, r.cancel_requested, r.by_name, r.accepted,
                  r.crashes, r.quarantine_crashes, r.crashed_after, r.permits, r.history_bytes,
                  r.tags, r.state_position, r.is_asked
    )
    -- In the order of the fields of `Claim`.
    select json_agg(json_build_array(
               m.id, m.fencing_token, everystep.hex(m.history), m.workflow,
               case when m.fencing_token = 1 and octet_length(m.input) < 4096 then m.input end,
               m.fair, extract(epoch from m.scheduled_at),
               m.priority, m.held, m.parent, m.trace,
               extract(epoch from m.deadline - moment), extract(epoch from m.created_at),
               m.wakeups, everystep.why_cancel(m.cancel_requested, m.deadline), m.by_name,
               m.accepted, m.crashes, m.quarantine_crashes,
               extract(epoch from moment - m.queued_since), coalesce(p.seq, 0),
               case when p.history = m.history then p.position else -1 end,
               case when p.seq is not null then everystep.streaming(m.shard, m.origin) end,
               m.permits,
               m.history_bytes + octet_length(m.input), coalesce(m.crashed_after, 0),
               m.permits is not null and exists (
                   select from everystep.permits h where h.shard = m.shard and h.run = m.id
                   and h.token = '' and h.period is not null offset 0),
               m.tags, m.state_position, m.is_asked,
               case when m.fencing_token > 1 then (
                   select array_agg(a.key) from everystep.attempts a
                   where a.shard = m.shard and a.history = m.history) end) order by m.n)
    into claims
    from m left join lateral (
        select p.seq, p.history, p.position from everystep.progress p
        where m.fencing_token > 1 and p.shard = m.shard and p.origin = m.origin
        order by p.seq desc limit 1) p on true;
    return claims;
end $$;

-- Fires timers, grants permits, applies wake-ups, and claims up to `room` runs of up to `budget`
-- bytes in all. With `at_least_one`, the first may be of any size.
--
-- Given the `bookmark` that the last poll returned, it looks at each queue only from there on. That
-- may miss some work, but it steps over no dead rows, however many an old transaction keeps.
create function everystep.poll(
    me uuid, served text[], versions text[], room integer, budget bigint, at_least_one boolean,
    bookmark jsonb, turns jsonb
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
    first_rank timestamptz;
    fired integer := 0;
    granted boolean := false;
    shards integer[];
    taken bigint[];
    woken text[];
    readied integer := 0;
    any_cancelled boolean := false;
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

    if exists (select from everystep.runs r where r.wake_at between earliest and moment) then
        select * into fired, first_rank from everystep.fire_timers(earliest, batch);
        lowest_rank := least(lowest_rank, first_rank);
    end if;
    if exists (select from everystep.bucket_changes c where c.at between earliest and moment) then
        granted := everystep.grant_permits(earliest);
    end if;

    -- A running run's wake-ups are left for its owner, which alone can act on them.
    select array_agg(t.shard), array_agg(t.seq) into shards, taken from (
        select n.shard, n.seq from everystep.wakeups n
        cross join lateral (
            select from everystep.runs r
            where r.shard = n.shard and r.id = n.run and (r.owner is null or r.owner = me or (
                r.status <> 'running'
                and not exists (select from everystep.workers w where w.id = r.owner)))
            for no key update skip locked) r
        where n.shard = any (everystep.shards()) and n.seq >= lowest_seq
        order by n.shard, n.seq limit batch
    ) t;
    if taken is not null then
        select * into woken, readied, any_cancelled, first_rank
        from everystep.apply_wakeups(me, shards, taken);
        lowest_rank := least(lowest_rank, first_rank);
    end if;

    if room > 0 then
        select * into turns, candidates, sizes, first_rank from everystep.lock_candidates(
            served, versions, room, case when at_least_one then 2 ^ 62 else budget end::bigint,
            lowest_rank, turns);
        if not at_least_one and cardinality(candidates) < room then
            short_of_bytes := exists (
                select from everystep.runs r
                where r.ready and r.workflow = any (served) and r.rank >= lowest_rank
                  and r.history_bytes + octet_length(r.input) > budget);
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
        claimed := everystep.claim(me, chosen);
    end if;

    next_at := least(
        (select min(r.wake_at) from everystep.runs r where r.wake_at >= earliest),
        (select min(c.at) from everystep.bucket_changes c where c.at >= earliest));
    return json_build_object(
        'claimed', coalesce(claimed, '[]'), 'woken', coalesce(woken, '{}'),
        'more', fired = batch or cardinality(taken) is not distinct from batch or any_cancelled,
        'for_others', granted or any_cancelled or fired + readied > cardinality(chosen),
        'short_of_bytes', short_of_bytes, 'turns', turns,
        'has_peers', exists (
            select from everystep.workers w
            where w.id <> me and w.workflows && served and w.expires_at > statement_timestamp()),
        'now', extract(epoch from moment), 'next_in', extract(epoch from next_at - moment),
        'bookmark', json_build_object(
            'time', least(next_at, recently), 'rank', lowest_rank,
            'wakeup', coalesce(taken[1], lowest_seq)));
end $$;
