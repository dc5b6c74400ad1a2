-- Workers.

-- Fires timers, grants slots, applies nudges and claims runs. `versions`, if given, goes with
-- `served`, and asks also for blocked runs that this code has not tried.
create function everystep.poll(me uuid, served text[], versions text[], room integer) returns text
language plpgsql
set enable_seqscan = off set enable_hashjoin = off set enable_mergejoin = off set jit = off
set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set lock_timeout = '1s'
as $$
declare
    moment timestamptz := everystep.now();
    batch constant integer := 1000;
    fired integer := 0;
    woken integer := 0;
    granted boolean := false;
    taken bigint[];
    cancelled text[];
    nudged text[];
    chosen text[] := '{}';
    claimed json;
    filed record;
begin
    perform from everystep.workers w where w.id = me for key share;
    if not found then
        return json_build_object('leased', false);
    end if;

    if exists (select from everystep.runs r where r.wake_at <= moment) then
        with due as (
            update everystep.runs r
            set status = 'queued', since = r.wake_at, wake_at = null,
                ready = r.quotas is null or r.admitted, limited = r.limited or r.quotas is not null
            where r.id = any (array(
                select d.id from everystep.runs d where d.wake_at <= moment
                order by d.wake_at limit batch for no key update skip locked))
            returning r.id, r.ready, r.quotas, r.since
        )
        select count(*) as fired,
               array_agg(id order by since) filter (where not ready) as runs,
               array_agg(''::text) filter (where not ready) as tokens,
               array_agg(quotas order by since) filter (where not ready) as quotas
        into filed from due;
        fired := filed.fired;
        if filed.runs is not null then
            perform everystep.file_tickets(filed.runs, filed.tokens, filed.quotas);
        end if;
    end if;

    if exists (select from everystep.stirs s where s.at <= moment) then
        granted := everystep.admit(moment);
    end if;

    -- A running run's nudges are left for its owner, which alone can act on them.
    select array_agg(t.seq) into taken from (
        select n.seq from everystep.nudges n
        cross join lateral (
            select from everystep.runs r
            where r.id = n.run and (r.owner is null or r.owner = me or (r.status <> 'running'
                and not exists (select from everystep.workers w where w.id = r.owner)))
            for no key update skip locked) r
        order by n.seq limit batch
    ) t;
    if taken is not null then
        with gone as (
            delete from everystep.nudges n where n.seq = any (taken) returning n.run, n.kind
        ), sums as (
            select run, count(*) filter (where kind = 'child') as children,
                   bool_or(kind = 'event') as event, bool_or(kind = 'cancel') as cancel,
                   bool_or(kind = 'admit') as admit
            from gone group by run
        ), applied as (
            update everystep.runs r
            set (ready, status, wake_at, since) = (
                    select r.ready or w.wakes, case when w.wakes then 'queued' else r.status end,
                           case when not w.wakes then r.wake_at end,
                           case when w.wakes then moment else r.since end
                    from (select r.status = 'parked' and (s.event or s.children >= r.patience)
                              or r.status = 'queued' and s.admit) w (wakes)),
                signals = r.signals + 1, patience = r.patience - s.children,
                admitted = r.admitted or s.admit and r.ended_at is null
            from sums s where r.id = any (array[s.run])
            returning r.id, r.owner, r.ready, s.cancel
        )
        select array_agg(id) filter (where owner = me), array_agg(id) filter (where cancel),
               count(*) filter (where ready or cancel)
        into nudged, cancelled, woken from applied;
        if cancelled is not null then
            perform everystep.ask_to_cancel(cancelled);
        end if;
    end if;

    if room > 0 then
        chosen := array(
            select c.id from unnest(served) w (name) cross join lateral (
                select r.id, r.priority, r.rank, r.created_at from everystep.runs r
                where r.ready and r.workflow = w.name
                order by r.priority desc, r.rank, r.created_at
                limit room for no key update skip locked) c
            order by c.priority desc, c.rank, c.created_at limit room);
        if versions is not null then
            chosen := chosen || array(
                select c.id from unnest(served, versions) w (name, version) cross join lateral (
                    select r.id from everystep.runs r
                    where r.status = 'blocked' and r.workflow = w.name
                      and w.version <> all (r.tried)
                    limit room - cardinality(chosen) for no key update skip locked) c
                limit room - cardinality(chosen));
        end if;
    end if;
    if chosen <> '{}' then
        -- The children that `resume` kept down.
        update everystep.runs r set wake_at = moment
        where r.id = any (array(
                select c ->> 'child'
                from everystep.runs p, jsonb_array_elements(p.retrial -> 'children') c
                where p.id = any (chosen) and p.retrial is not null))
          and r.retrial is not null and r.ended_at is null and not r.ready;
        with mine as (
            update everystep.runs r
            set status = 'running', ready = false, owner = me, claim = r.claim + 1, since = moment,
                waiting_on = null, block = null, wake_at = null, retrial = null,
                deadline = coalesce(r.deadline, moment + make_interval(secs => r.timeout))
            from unnest(chosen) with ordinality c (id, n),
                 lateral (select b.since from everystep.runs b where b.id = c.id limit 1) before
            where r.id = any (array[c.id])
            returning c.n, r as m, before.since
        )
        select json_agg(json_build_array(
            (m).id, (m).claim, replace((m).history::text, '-', ''), (m).workflow,
            case when (m).claim = 1 and octet_length((m).input) < 4096 then (m).input end,
            (m).priority, (m).held, (m).parent, (m).trace,
            extract(epoch from (m).deadline - moment), extract(epoch from (m).created_at),
            (m).signals, everystep.why_cancel(m), (m).by_name, (m).accepted,
            (m).crashes, (m).strikes, extract(epoch from moment - since),
            coalesce(p.seq, 0), case when p.history = (m).history then p.heard else -1 end,
            (m).quotas) order by n)
        into claimed
        from mine left join lateral (
            select p.seq, p.history, p.heard from everystep.progress p
            where (m).claim > 1 and p.run = (m).id order by p.seq desc limit 1) p on true;
    end if;

    return json_build_object(
        'claimed', coalesce(claimed, '[]'), 'nudged', coalesce(nudged, '{}'),
        'more', fired = batch or cardinality(taken) is not distinct from batch
                or cancelled is not null,
        'for_others', granted or cancelled is not null or fired + woken > cardinality(chosen),
        'next_in', extract(epoch from least(
            (select min(r.wake_at) from everystep.runs r where r.wake_at is not null),
            (select min(s.at) from everystep.stirs s)) - moment));
end $$;

-- Ends one lease, or with null all that have expired, and requeues their runs. It takes two
-- statements: the second must see a claim that the first had to wait for.
create function everystep.end_leases(leaving uuid) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set lock_timeout = '5s' as $$
declare
    dead uuid[];
    requeued integer;
begin
    if leaving is null then
        dead := array(select w.id from everystep.workers w where w.expires_at < clock_timestamp()
                      for update skip locked);
    else
        dead := array[leaving];
    end if;
    if dead = '{}' then
        return 0;
    end if;
    delete from everystep.workers w where w.id = any (dead);
    update everystep.runs r
    set status = 'queued', ready = true, owner = null, since = everystep.now(),
        (crash_seq, crashes) = (
            select last.seq, case when last.seq = r.crash_seq and leaving is null
                                  then least(r.crashes + 1, 100) else 1 end
            from (select coalesce(max(h.seq), 0) from everystep.records h
                  where h.history = r.history and h.kind <> 'started') last (seq))
    where r.status = 'running' and r.owner = any (dead);
    get diagnostics requeued = row_count;
    return requeued;
end $$;

-- Moves a schedule on and starts the tick's run, unless another worker just did.
create function everystep.tick(schedule text, due timestamptz, following timestamptz, run text)
returns void language plpgsql as $$
declare
    template jsonb;
begin
    update everystep.schedules s set next_at = following
    where s.name = schedule and s.next_at = due returning s.run into template;
    if found then
        perform everystep.start_runs(null, jsonb_build_array(template || tick.run::jsonb));
    end if;
end $$;

-- Deletes up to `batch` ended runs, each whole. The children in a live run's history stay;
-- they have its rank. `reached` is where the next batch can begin, so as not to pass them again.
create function everystep.purge(
    age float8, batch integer, start timestamptz, out deleted integer, out reached timestamptz)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set jit = off as $$
declare
    ids text[];
    histories uuid[];
begin
    with gone as (
        delete from everystep.runs r where r.id = any (array(
            select o.id from everystep.runs o
            where o.ended_at between coalesce(start, '-infinity')
                                 and everystep.now() - make_interval(secs => age)
              and (o.parent is null or (select p.ended_at is null and p.rank = o.rank
                                        from everystep.runs p where p.id = o.parent) is not true)
            order by o.ended_at limit batch for update skip locked))
        returning r.id, r.history, r.ended_at
    )
    select array_agg(id), array_agg(history), count(*), max(ended_at)
    into ids, histories, deleted, reached from gone;
    delete from everystep.records where history = any (histories);
    delete from everystep.events where run = any (ids);
    delete from everystep.event_ids where run = any (ids);
    delete from everystep.progress where run = any (ids);
    delete from everystep.nudges where run = any (ids);
end $$;
