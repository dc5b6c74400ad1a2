SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA frozen_schema;

CREATE FUNCTION frozen_schema.admit(moment timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    stirred text;
    ticket record;
    used bigint;
    refuser text;
    budget integer := 1000;
    granted_runs text[] := '{}';
    granted_tokens text[] := '{}';
begin
    if not pg_try_advisory_xact_lock('"frozen_schema".tickets'::regclass::oid::integer, 0) then
        return false;
    end if;
    for stirred in
        with due as (
            delete from "frozen_schema".stirs where ctid = any (array(
                select ctid from "frozen_schema".stirs where at <= moment order by at limit 500))
            returning bucket
        )
        select distinct bucket from due
    loop
        select count(*) into used from "frozen_schema".slots s
        where s.bucket = stirred and s.expires_at > moment;
        for ticket in
            select t.run, t.token, t.quotas from "frozen_schema".tickets t where t.queue = stirred
            order by t.priority desc, t.seq
        loop
            if budget = 0 then
                insert into "frozen_schema".stirs values (moment, stirred);
                exit;
            end if;
            budget := budget - 1;
            select q.bucket into refuser
            from jsonb_to_recordset(ticket.quotas) q (bucket text, size integer)
            where q.size <= case when q.bucket = stirred then used else (
                select count(*) from "frozen_schema".slots s
                where s.bucket = q.bucket and s.expires_at > moment) end
            order by q.bucket <> stirred limit 1;

            if refuser is null then
                delete from "frozen_schema".tickets t where t.run = ticket.run and t.token = ticket.token;
                continue when not found;
                insert into "frozen_schema".slots (bucket, run, token, expires_at)
                select q.bucket, ticket.run, ticket.token,
                       coalesce(moment + make_interval(secs => q.period), 'infinity')
                from jsonb_to_recordset(ticket.quotas) q (bucket text, period float8);
                used := used + 1;
                granted_runs := granted_runs || ticket.run::text;
                granted_tokens := granted_tokens || ticket.token::text;
            else
                insert into "frozen_schema".stirs
                select s.expires_at, refuser from "frozen_schema".slots s
                where s.bucket = refuser and s.expires_at > moment and isfinite(s.expires_at)
                order by s.expires_at limit 1;
                exit when refuser = stirred;
                update "frozen_schema".tickets t set queue = refuser
                where t.run = ticket.run and t.token = ticket.token;
            end if;
        end loop;
    end loop;

    insert into "frozen_schema".events (run, name, token, kind, value)
    select g.run, '', g.token, 'ready', json_build_object('token', g.token)
    from unnest(granted_runs, granted_tokens) g (run, token) where g.token <> '';
    insert into "frozen_schema".nudges (run, kind)
    select g.run, case g.token when '' then 'admit' else 'event' end
    from unnest(granted_runs, granted_tokens) g (run, token);
    return cardinality(granted_runs) > 0;
end $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE frozen_schema.runs (
    origin uuid NOT NULL,
    history uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    rank timestamp with time zone NOT NULL,
    priority integer NOT NULL,
    claim integer NOT NULL,
    signals integer DEFAULT 0 NOT NULL,
    patience integer DEFAULT 1 NOT NULL,
    accepted integer DEFAULT 0 NOT NULL,
    crashes smallint DEFAULT 0 NOT NULL,
    strikes smallint DEFAULT 0 NOT NULL,
    ready boolean NOT NULL,
    cancel boolean DEFAULT false NOT NULL,
    by_name boolean NOT NULL,
    admitted boolean DEFAULT false NOT NULL,
    limited boolean DEFAULT false NOT NULL,
    handed boolean DEFAULT false NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    owner uuid,
    wake_at timestamp with time zone,
    deadline timestamp with time zone,
    ended_at timestamp with time zone,
    timeout double precision,
    crash_seq integer,
    action uuid,
    parent text COLLATE pg_catalog."C",
    waiters text[],
    waiting_on text[],
    tried text[],
    held text[],
    quotas jsonb,
    block jsonb,
    retrial jsonb,
    trace text,
    fingerprint text,
    input text NOT NULL,
    result text
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.02');

CREATE FUNCTION frozen_schema.append(run frozen_schema.runs, key text, kind text, value text) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "frozen_schema".records
        (history, seq, key, kind, name, digest, attempt, seconds, value, at)
    select run.history,
           (select max(h.seq) + 1 from "frozen_schema".records h where h.history = run.history),
           append.key, append.kind, coalesce(last.name, ''), coalesce(last.digest, 0), 0, 0,
           append.value, "frozen_schema".now()
    from (select) one left join (
        select h.name, h.digest from "frozen_schema".records h
        where h.history = run.history and h.key = append.key
        order by h.seq desc limit 1) last on true
$$;

CREATE FUNCTION frozen_schema.ask_to_cancel(ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "frozen_schema".end_as_cancelled(array(
        select r.id from "frozen_schema".runs r
        where r.id = any (ids) and r.ended_at is null and (
            r.claim = 0
            or r.quotas is not null and not r.admitted and r.retrial is null and not r.cancel
            or r.block ->> 'reason' = 'code' and (
                select 1 from "frozen_schema".records h where h.history = r.history limit 1) is null)),
        'cancel');
    update "frozen_schema".runs r
    set cancel = true, signals = r.signals + 1, ready = r.status <> 'running', wake_at = null,
        status = case r.status when 'running' then 'running' else 'queued' end, strikes = 0,
        since = case r.status when 'running' then r.since else "frozen_schema".now() end
    where r.id = any (ids) and not r.cancel and r.ended_at is null;
end $$;

CREATE FUNCTION frozen_schema.await_run(awaited text, waiter text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    ended boolean;
begin
    update "frozen_schema".runs r set waiters = r.waiters || waiter
    where r.id = awaited and array_position(r.waiters, waiter) is null
    returning r.ended_at is not null into ended;
    if ended then
        perform "frozen_schema".tell_waiters(array[awaited], waiter);
    end if;
end $$;

CREATE FUNCTION frozen_schema.cancel(target text, forced boolean) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    level text[];
begin
    perform from "frozen_schema".runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    end if;
    level := array(select r.id from "frozen_schema".runs r where r.id = target and r.ended_at is null);
    while level <> '{}' loop
        insert into "frozen_schema".nudges (run, kind)
        select r.id, 'event' from "frozen_schema".runs r where r.id = any (level) and r.owner is not null;
        if not forced then
            perform "frozen_schema".ask_to_cancel(level);
            exit;
        end if;
        perform "frozen_schema".end_as_cancelled(level, 'force');
        -- In one step, the order would tempt the planner to walk the whole primary key.
        level := array(
            select r.id from "frozen_schema".runs r where r.ended_at is null and r.id = any (array(
                select c.id from "frozen_schema".runs c
                where c.parent = any (level) and c.ended_at is null))
            order by r.id for no key update);
    end loop;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.commit(me uuid, ids text[], claims text, claims_sum bigint, entries text, more text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '100ms'
    AS $$
declare
    -- Each expression is set up anew in each transaction, so the usual batch meets few of them.
    extra jsonb := more::jsonb;
    lost integer[] := '{}';
    cancels jsonb;
    verdicts jsonb;
    stirred boolean;
    leased boolean;
    all_well boolean;
    part jsonb;
begin
    -- The fence. Reaping deletes the lease's row, so it waits for us or we find the row gone; a
    -- stronger lock would hold up the renewal. Claim numbers only grow, so if their sum is right,
    -- each of them is. Otherwise, or with nothing to lock, the runs are checked one by one.
    if extra ? 'lock' then
        -- Ending, leaving and starting children must not cross with a forced cancel.
        select count(*) = cardinality(ids) and sum(r.claim) = claims_sum and bool_and(r.is_well)
        into all_well from (
            select r.claim, "frozen_schema".is_undisturbed(r) from "frozen_schema".runs r
            where r.id = any (ids) and r.ended_at is null
              and r.owner = (select w.id from "frozen_schema".workers w where w.id = me for key share)
            order by r.id for no key update) r (claim, is_well);
    end if;
    if me is not null and all_well is not true then
        perform from "frozen_schema".workers w where w.id = me for key share;
        leased := found;
        if claims_sum > 0 then
            select coalesce(array_agg(g.n) filter (where r.why is null), '{}'),
                   jsonb_object_agg(g.n, r.why) filter (where r.why <> '')
            into lost, cancels
            from rows from (unnest(ids), jsonb_array_elements(claims::jsonb))
                with ordinality g (id, claim, n)
            left join lateral (
                select coalesce("frozen_schema".why_cancel(r), '') from "frozen_schema".runs r
                where r.id = g.id and leased and r.owner = me and r.ended_at is null
                  and r.claim = g.claim::integer
                limit 1
            ) r (why) on true;
        end if;
        if lost <> '{}' then
            select jsonb_object_agg(key, case when jsonb_typeof(value) = 'array'
                then "frozen_schema".not_lost(value, lost) else value end)
            into extra from jsonb_each(extra);
        end if;
    end if;

    if extra ? 'tickets' then
        -- Only along with a new record: a late duplicate must not file a released ticket again.
        with new as (
            select ids[t.n] as run, t.token, t.quotas
            from jsonb_to_recordset(extra -> 'tickets')
                t (n integer, history uuid, seq integer, token text, quotas jsonb)
            where (select 1 from "frozen_schema".records r
                   where r.history = t.history and r.seq = t.seq) is null
        ), marked as (
            update "frozen_schema".runs r set limited = true
            where r.id = any (array(select run from new)) and not r.limited
        )
        select jsonb_agg(new) into part from new;
        perform "frozen_schema".file_tickets(array_agg(t.run), array_agg(t.token), array_agg(t.quotas))
        from jsonb_to_recordset(part) t (run text, token text, quotas jsonb);
        stirred := true;
    end if;

    if entries is not null then
        insert into "frozen_schema".records
        select history, at, seq, digest, attempt, seconds, key, kind, name, value
        from "frozen_schema".records_in(entries) where lost = '{}' or n <> all (lost)
        on conflict do nothing;
    end if;

    if extra ? 'starts' then
        verdicts := "frozen_schema".start_runs(
            case when leased is not false then me end, extra -> 'starts');
        if verdicts is not null then
            update "frozen_schema".records r set kind = 'failed', value = s.conflict
            from jsonb_to_recordset(extra -> 'starts')
                s (history uuid, seq integer, origin text, conflict text)
            where verdicts ->> s.origin = 'conflict'
              and r.history = any (array[s.history]) and r.seq = any (array[s.seq]);
            stirred := true;
        end if;
    end if;
    if extra ?| '{consumed,releases,cancels,progress,leaves,successors,idle_timeout}' then
        if extra ? 'consumed' then
            delete from "frozen_schema".events e
            using jsonb_to_recordset(extra -> 'consumed') c (n integer, name text, seq bigint)
            where e.run = any (ids[c.n : c.n])
              and e.name = any (array[c.name]) and e.seq = any (array[c.seq]);
        end if;
        if extra ? 'releases' then
            perform "frozen_schema".release_slots(array_agg(ids[g.n]), array_agg(g.token))
            from jsonb_to_recordset(extra -> 'releases') g (n integer, token text);
            stirred := true;
        end if;
        if extra ? 'cancels' then
            insert into "frozen_schema".nudges (run, kind)
            select g.child, 'cancel'
            from jsonb_to_recordset(extra -> 'cancels') g (n integer, child text, token text)
            -- If the child was purged, its id may be another run's by now.
            where (select g.token || ids[g.n] = any (c.waiters)
                   from "frozen_schema".runs c where c.id = g.child);
            stirred := true;
        end if;
        if extra ? 'progress' then
            insert into "frozen_schema".progress (run, history, seq, heard, step_id, attempt, value)
            select ids[g.n], g.history, g.seq, g.heard, g.step_id, g.attempt, g.value
            from jsonb_to_recordset(extra -> 'progress') g (
                n integer, history uuid, seq bigint, heard integer, step_id text, attempt integer,
                value text)
            on conflict do nothing;
        end if;
        if extra ? 'leaves' then
            stirred := "frozen_schema".leave_runs(extra -> 'leaves') or stirred;
        end if;
        if extra ? 'successors' then
            perform "frozen_schema".continue_runs(extra -> 'successors');
            stirred := true;
        end if;
        if extra ? 'idle_timeout' then
            -- In a step's own transaction. If its worker stalls now, reaping must not wait for it.
            perform set_config(
                'idle_in_transaction_session_timeout', extra ->> 'idle_timeout', true);
        end if;
    end if;
    if extra ? 'endings' then
        stirred := "frozen_schema".end_runs(extra -> 'endings', lost) or stirred;
    end if;

    if leased is not false and lost = '{}' and coalesce(cancels, verdicts) is null
        and stirred is not true then
        return null;
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'leased', leased, 'lost', lost, 'cancels', cancels, 'verdicts', verdicts,
        'stirred', stirred));
end $$;

CREATE FUNCTION frozen_schema.continue_runs(successors jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    s record;
    was "frozen_schema".runs;
    keeps_slots boolean;
begin
    for s in
        select * from jsonb_to_recordset(successors) g (id text, heeded text, run jsonb),
            jsonb_to_record(g.run) n (
                origin uuid, workflow text, input text, timeout float8, quotas jsonb, held text[])
    loop
        select * into was from "frozen_schema".runs r where r.id = s.id;
        delete from "frozen_schema".records where history = was.history;
        delete from "frozen_schema".events e where e.run = s.id and e.name = '';
        keeps_slots := was.admitted and was.quotas is not distinct from s.quotas;
        if was.limited and not keeps_slots then
            perform "frozen_schema".release_slots(array[s.id], '{}');
        end if;
        update "frozen_schema".runs r
        set history = s.origin, workflow = s.workflow, input = s.input, timeout = s.timeout,
            quotas = s.quotas, held = s.held, admitted = keeps_slots, by_name = false,
            status = 'queued', owner = null, since = moment, rank = moment,
            ready = s.quotas is null or keeps_slots,
            wake_at = case when s.quotas is not null and not keeps_slots then moment end,
            cancel = r.cancel and s.heeded is distinct from 'cancel',
            deadline = case when r.deadline <= moment and s.heeded is null then r.deadline end,
            accepted = 0, crashes = 0, strikes = 0, crash_seq = null, waiting_on = null,
            block = null, tried = null
        where r.id = s.id;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.end_as_cancelled(ids text[], how text) RETURNS boolean
    LANGUAGE sql
    AS $$
    select "frozen_schema".end_runs(jsonb_agg(jsonb_build_object(
        'id', id, 'status', 'cancelled', 'result', to_json(how)::text)), '{}')
    from unnest(ids) id
$$;

CREATE FUNCTION frozen_schema.end_leases(leaving uuid) RETURNS integer
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '5s'
    AS $$
declare
    dead uuid[];
    requeued integer;
begin
    if leaving is null then
        dead := array(select w.id from "frozen_schema".workers w where w.expires_at < clock_timestamp()
                      for update skip locked);
    else
        dead := array[leaving];
    end if;
    if dead = '{}' then
        return 0;
    end if;
    delete from "frozen_schema".workers w where w.id = any (dead);
    update "frozen_schema".runs r
    set status = 'queued', ready = true, owner = null, since = "frozen_schema".now(),
        (crash_seq, crashes) = (
            select last.seq, case when last.seq = r.crash_seq and leaving is null
                                  then least(r.crashes + 1, 100) else 1 end
            from (select coalesce(max(h.seq), 0) from "frozen_schema".records h
                  where h.history = r.history and h.kind <> 'started') last (seq))
    where r.status = 'running' and r.owner = any (dead);
    get diagnostics requeued = row_count;
    return requeued;
end $$;

CREATE FUNCTION frozen_schema.end_runs(endings jsonb, lost integer[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    awaited text[];
    limited text[];
    shared boolean;
begin
    with ended as (
        update "frozen_schema".runs r
        set status = e.status, result = e.result, retrial = e.retrial, ended_at = moment,
            since = moment, ready = false, wake_at = null, waiting_on = null, block = null,
            tried = null, admitted = false,
            handed = e.parent is not null and e.parent <> all (lost),
            -- An owner that was overruled still has to hear of it.
            owner = case when e.result = '"force"' and e.status = 'cancelled' then r.owner end
        from jsonb_to_recordset(endings)
            e (id text, status text, result text, retrial jsonb, parent integer)
        where r.id = any (array[e.id])
        returning r.id, cardinality(r.waiters) > r.handed::integer as awaited, r.limited,
                  cardinality(r.waiters) > (r.parent is not null)::integer as shared
    )
    select array_agg(e.id) filter (where e.awaited), array_agg(e.id) filter (where e.limited),
           bool_or(e.shared)
    into awaited, limited, shared from ended e;
    if awaited is not null then
        perform "frozen_schema".tell_waiters(awaited, null);
    end if;
    if limited is not null then
        perform "frozen_schema".release_slots(limited, '{}');
    end if;
    return shared or limited is not null;
end $$;

CREATE FUNCTION frozen_schema.file_tickets(runs text[], tokens text[], quotas jsonb[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with filed as (
        insert into "frozen_schema".tickets (run, token, priority, queue, quotas)
        select t.run, t.token, (select r.priority from "frozen_schema".runs r where r.id = t.run),
               t.quotas -> 0 ->> 'bucket', t.quotas
        from unnest(runs, tokens, quotas) t (run, token, quotas)
        on conflict do nothing
        returning queue
    )
    insert into "frozen_schema".stirs select distinct "frozen_schema".now(), queue from filed;
end $$;

CREATE FUNCTION frozen_schema.is_undisturbed(run frozen_schema.runs) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select run.ended_at is null and not run.cancel and (run.deadline <= "frozen_schema".now()) is not true
$$;

CREATE FUNCTION frozen_schema.leave_runs(leaves jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    stirred boolean;
    ids text[];
    histories uuid[];
begin
    with gone as (
        update "frozen_schema".runs r
        -- The wake-up guard: a nudge that the owner has not acted on keeps the run from parking.
        set ready = l.status = 'queued' or r.signals <> l.signals,
            status = case when r.signals <> l.signals then 'queued' else l.status end,
            wake_at = case when l.status <> 'queued' and r.signals = l.signals then least(
                to_timestamp(l.until), case when l.heeded is not true then r.deadline end) end,
            owner = null, since = moment, crashes = 0, strikes = 0,
            trace = coalesce(r.trace, l.trace),
            patience = coalesce(l.patience, 1), waiting_on = l.waiting_on, block = l.block,
            tried = case when l.version is not null then r.tried || l.version end
        from jsonb_to_recordset(leaves) l (
            id text, status text, signals integer, until float8, heeded boolean, patience integer,
            waiting_on text[], block jsonb, version text, trace text)
        where r.id = any (array[l.id])
        returning r.id, r.history, r.ready, r.limited and r.status = 'blocked' as withdraws
    )
    select bool_or(ready or withdraws), array_agg(id) filter (where withdraws),
           array_agg(history) filter (where withdraws)
    into stirred, ids, histories from gone;
    perform "frozen_schema".withdraw_tickets(g.id, g.history) from unnest(ids, histories) g (id, history);
    return stirred;
end $$;

CREATE FUNCTION frozen_schema.not_lost(items jsonb, lost integer[]) RETURNS jsonb
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(jsonb_agg(i), '[]') from jsonb_array_elements(items) i
    where coalesce((i -> 'n')::integer, 0) <> all (lost)
$$;

CREATE FUNCTION frozen_schema.now() RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$select statement_timestamp()$$;

CREATE FUNCTION frozen_schema.poll(me uuid, served text[], versions text[], room integer) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '1s'
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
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
    perform from "frozen_schema".workers w where w.id = me for key share;
    if not found then
        return json_build_object('leased', false);
    end if;

    if exists (select from "frozen_schema".runs r where r.wake_at <= moment) then
        with due as (
            update "frozen_schema".runs r
            set status = 'queued', since = r.wake_at, wake_at = null,
                ready = r.quotas is null or r.admitted, limited = r.limited or r.quotas is not null
            where r.id = any (array(
                select d.id from "frozen_schema".runs d where d.wake_at <= moment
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
            perform "frozen_schema".file_tickets(filed.runs, filed.tokens, filed.quotas);
        end if;
    end if;

    if exists (select from "frozen_schema".stirs s where s.at <= moment) then
        granted := "frozen_schema".admit(moment);
    end if;

    -- A running run's nudges are left for its owner, which alone can act on them.
    select array_agg(t.seq) into taken from (
        select n.seq from "frozen_schema".nudges n
        cross join lateral (
            select from "frozen_schema".runs r
            where r.id = n.run and (r.owner is null or r.owner = me or (r.status <> 'running'
                and not exists (select from "frozen_schema".workers w where w.id = r.owner)))
            for no key update skip locked) r
        order by n.seq limit batch
    ) t;
    if taken is not null then
        with gone as (
            delete from "frozen_schema".nudges n where n.seq = any (taken) returning n.run, n.kind
        ), sums as (
            select run, count(*) filter (where kind = 'child') as children,
                   bool_or(kind = 'event') as event, bool_or(kind = 'cancel') as cancel,
                   bool_or(kind = 'admit') as admit
            from gone group by run
        ), applied as (
            update "frozen_schema".runs r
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
            perform "frozen_schema".ask_to_cancel(cancelled);
        end if;
    end if;

    if room > 0 then
        chosen := array(
            select c.id from unnest(served) w (name) cross join lateral (
                select r.id, r.priority, r.rank, r.created_at from "frozen_schema".runs r
                where r.ready and r.workflow = w.name
                order by r.priority desc, r.rank, r.created_at
                limit room for no key update skip locked) c
            order by c.priority desc, c.rank, c.created_at limit room);
        if versions is not null then
            chosen := chosen || array(
                select c.id from unnest(served, versions) w (name, version) cross join lateral (
                    select r.id from "frozen_schema".runs r
                    where r.status = 'blocked' and r.workflow = w.name
                      and w.version <> all (r.tried)
                    limit room - cardinality(chosen) for no key update skip locked) c
                limit room - cardinality(chosen));
        end if;
    end if;
    if chosen <> '{}' then
        -- The children that `resume` kept down.
        update "frozen_schema".runs r set wake_at = moment
        where r.id = any (array(
                select c ->> 'child'
                from "frozen_schema".runs p, jsonb_array_elements(p.retrial -> 'children') c
                where p.id = any (chosen) and p.retrial is not null))
          and r.retrial is not null and r.ended_at is null and not r.ready;
        with mine as (
            update "frozen_schema".runs r
            set status = 'running', ready = false, owner = me, claim = r.claim + 1, since = moment,
                waiting_on = null, block = null, wake_at = null, retrial = null,
                deadline = coalesce(r.deadline, moment + make_interval(secs => r.timeout))
            from unnest(chosen) with ordinality c (id, n),
                 lateral (select b.since from "frozen_schema".runs b where b.id = c.id limit 1) before
            where r.id = any (array[c.id])
            returning c.n, r as m, before.since
        )
        select json_agg(json_build_array(
            (m).id, (m).claim, replace((m).history::text, '-', ''), (m).workflow,
            case when (m).claim = 1 and octet_length((m).input) < 4096 then (m).input end,
            (m).priority, (m).held, (m).parent, (m).trace,
            extract(epoch from (m).deadline - moment), extract(epoch from (m).created_at),
            (m).signals, "frozen_schema".why_cancel(m), (m).by_name, (m).accepted,
            (m).crashes, (m).strikes, extract(epoch from moment - since),
            coalesce(p.seq, 0), case when p.history = (m).history then p.heard else -1 end,
            (m).quotas) order by n)
        into claimed
        from mine left join lateral (
            select p.seq, p.history, p.heard from "frozen_schema".progress p
            where (m).claim > 1 and p.run = (m).id order by p.seq desc limit 1) p on true;
    end if;

    return json_build_object(
        'claimed', coalesce(claimed, '[]'), 'nudged', coalesce(nudged, '{}'),
        'more', fired = batch or cardinality(taken) is not distinct from batch
                or cancelled is not null,
        'for_others', granted or cancelled is not null or fired + woken > cardinality(chosen),
        'next_in', extract(epoch from least(
            (select min(r.wake_at) from "frozen_schema".runs r where r.wake_at is not null),
            (select min(s.at) from "frozen_schema".stirs s)) - moment));
end $$;

CREATE FUNCTION frozen_schema.purge(age double precision, batch integer, start timestamp with time zone, OUT deleted integer, OUT reached timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    ids text[];
    histories uuid[];
begin
    with gone as (
        delete from "frozen_schema".runs r where r.id = any (array(
            select o.id from "frozen_schema".runs o
            where o.ended_at between coalesce(start, '-infinity')
                                 and "frozen_schema".now() - make_interval(secs => age)
              and (o.parent is null or (select p.ended_at is null and p.rank = o.rank
                                        from "frozen_schema".runs p where p.id = o.parent) is not true)
            order by o.ended_at limit batch for update skip locked))
        returning r.id, r.history, r.ended_at
    )
    select array_agg(id), array_agg(history), count(*), max(ended_at)
    into ids, histories, deleted, reached from gone;
    delete from "frozen_schema".records where history = any (histories);
    delete from "frozen_schema".events where run = any (ids);
    delete from "frozen_schema".event_ids where run = any (ids);
    delete from "frozen_schema".progress where run = any (ids);
    delete from "frozen_schema".nudges where run = any (ids);
end $$;

CREATE FUNCTION frozen_schema.records_in(entries text) RETURNS TABLE(n integer, history uuid, at timestamp with time zone, seq integer, key text, kind text, name text, digest integer, attempt integer, seconds double precision, value text)
    LANGUAGE sql STABLE
    AS $$
    select (e -> 0)::integer, (e ->> 1)::uuid, "frozen_schema".now(), (e -> 2)::integer, e ->> 3, e ->> 4,
           e ->> 5, (e -> 6)::integer, (e -> 7)::integer, (e -> 8)::bigint / 1e6::float8, e ->> 9
    from (select jsonb_array_elements(entries::jsonb)) given (e)
$$;

CREATE FUNCTION frozen_schema.release_slots(runs text[], tokens text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "frozen_schema".tickets t using unnest(runs, tokens) g (run, token)
    where t.run = any (array[g.run])
      and t.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    with freed as (
        delete from "frozen_schema".slots s using unnest(runs, tokens) g (run, token)
        where s.run = any (array[g.run])
          and s.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and not isfinite(s.expires_at)
        returning bucket
    )
    insert into "frozen_schema".stirs select distinct "frozen_schema".now(), bucket from freed;
end $$;

CREATE FUNCTION frozen_schema.requeue(target text, act uuid) RETURNS void
    LANGUAGE sql
    AS $$
    update "frozen_schema".runs r
    set status = 'queued', since = "frozen_schema".now(), ready = r.quotas is null or r.admitted,
        wake_at = case when r.quotas is not null and not r.admitted then "frozen_schema".now() end,
        deadline = case when r.ended_at is null then r.deadline end, ended_at = null,
        result = null, block = null, tried = null, waiting_on = null,
        crashes = 0, strikes = 0, action = act
    where r.id = target
$$;

CREATE FUNCTION frozen_schema.resolve(target text, act uuid, key text, kind text, value text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run "frozen_schema".runs;
begin
    select * into run from "frozen_schema".runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.status <> 'blocked' then
        return run.status;
    elsif not run.block -> 'keys' ? key then
        return 'key';
    end if;
    perform "frozen_schema".append(run, key, kind, value);
    if jsonb_array_length(run.block -> 'keys') = 1 then
        perform "frozen_schema".requeue(target, act);
    else
        update "frozen_schema".runs r
        set block = jsonb_set(r.block, '{keys}', (r.block -> 'keys') - key), action = act,
            waiting_on = array_remove(r.waiting_on, key)
        where r.id = target;
    end if;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.resume(target text, act uuid) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run "frozen_schema".runs;
    tree text[] := array[target];
    waiters text[] := array[null];
    done integer := 0;
begin
    select * into run from "frozen_schema".runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.status = 'blocked' then
        case run.block ->> 'reason'
        when 'doubt' then
            return 'doubt';
        when 'undo' then
            perform "frozen_schema".append(run, k, 'ready', 'null')
            from jsonb_array_elements_text(run.block -> 'keys') k;
        when 'arguments' then
            update "frozen_schema".runs r
            set accepted = (select max(h.seq) from "frozen_schema".records h where h.history = r.history)
            where r.id = target;
        else
            null;
        end case;
        perform "frozen_schema".requeue(target, act);
        return 'ok';
    elsif run.status <> 'failed' then
        return run.status;
    end if;

    -- A run that failed of its child's failure is retried along with that child, or not at all.
    while done < cardinality(tree) loop
        done := done + 1;
        select * into run from "frozen_schema".runs r where r.id = tree[done] for no key update;
        if done = 1 and run.waiters is not null then
            return 'parent';
        elsif done > 1
              and (run.status, run.waiters) is distinct from ('failed', array[waiters[done]]) then
            return 'child';  -- or it was purged, and its id may be another run's by now
        elsif run.retrial is null then
            return 'cleanup';
        end if;
        select tree || array_agg(c.child), waiters || array_agg(c.token || run.id)
        into tree, waiters
        from jsonb_to_recordset(run.retrial -> 'children') c (child text, token text);
    end loop;
    update "frozen_schema".records h set kind = 'void', name = h.key, key = ''
    from "frozen_schema".runs r, jsonb_array_elements_text(r.retrial -> 'seqs') s
    where r.id = any (tree) and h.history = any (array[r.history])
      and h.seq = any (array[s::integer]);
    perform "frozen_schema".requeue(t, act) from unnest(tree) t;
    -- A child that shares an ancestor's slot stays down until its parent is claimed again.
    update "frozen_schema".runs r set ready = false, wake_at = null
    where r.id = any (tree[2:]) and r.held is not null;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.send(target text, event text, payload text, event_id text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    state text;
    ended boolean;
begin
    select r.status, r.ended_at is not null into state, ended
    from "frozen_schema".runs r where r.id = target for key share;
    if not found then
        return 'missing';
    elsif ended then
        perform from "frozen_schema".event_ids e where e.run = target and e.id = event_id;
        return case when found then 'ok' else state end;
    end if;
    insert into "frozen_schema".event_ids values (target, event_id) on conflict do nothing;
    if found then
        insert into "frozen_schema".events (run, name, kind, value)
        values (target, event, 'done', payload);
        insert into "frozen_schema".nudges (run, kind) values (target, 'event');
    end if;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.send_briefly(text, text, text, text) RETURNS text
    LANGUAGE sql
    SET lock_timeout TO '50ms'
    AS $_$select "frozen_schema".send($1, $2, $3, $4)$_$;

CREATE FUNCTION frozen_schema.start_in_transaction(given text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    return "frozen_schema".start_runs(null, given::jsonb);
end $$;

CREATE FUNCTION frozen_schema.start_runs(me uuid, given jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    inserted integer;
    wanted record;
    existing record;
    verdicts jsonb;
    verdict text;
begin
    insert into "frozen_schema".runs (
        id, origin, history, workflow, input, fingerprint, priority, timeout, quotas, held,
        by_name, trace, parent, waiters, created_at, since, rank,
        status, ready, owner, claim, deadline, wake_at)
    select g.id, g.origin, g.origin, g.workflow, g.input, g.fingerprint,
           coalesce(g.priority, 0), g.timeout, g.quotas, g.held, coalesce(g.by_name, false),
           g.trace, g.parent, case when g.token is not null then array[g.token || g.parent] end,
           moment + (g.n - 1) * interval '1 microsecond', moment,
           case when g.parent is null then moment
                else (select p.rank from "frozen_schema".runs p where p.id = g.parent) end,
           case when k.mine then 'running' else 'queued' end, not (k.mine or k.later),
           case when k.mine then me end, k.mine::integer,
           case when k.mine then moment + make_interval(secs => g.timeout) end,
           case when k.later then moment + make_interval(secs => coalesce(g.delay, 0))
                                  + (g.n - 1) * interval '1 microsecond' end
    from rows from (jsonb_to_recordset(given) as (
             id text, origin uuid, workflow text, input text, fingerprint text,
             priority integer, delay float8, timeout float8, quotas jsonb, held text[],
             by_name boolean, trace text, parent text, token text, local boolean))
         with ordinality g (id, origin, workflow, input, fingerprint, priority, delay, timeout,
                            quotas, held, by_name, trace, parent, token, local, n),
         lateral (select g.local is true and me is not null,
                         g.delay is not null or g.quotas is not null) k (mine, later)
    order by g.id collate "C", g.n  -- the lock order
    on conflict (id) do nothing;
    get diagnostics inserted = row_count;
    if inserted = jsonb_array_length(given) then
        return null;
    end if;

    verdicts := '{}';
    for wanted in
        select * from jsonb_to_recordset(given)
            g (id text, origin text, fingerprint text, parent text, token text)
    loop
        -- The lock keeps retention away. It also writes WAL, so this commit waits for a
        -- synchronous standby even if it only confirms an earlier one.
        select r.origin, r.fingerprint, r.owner, r.claim, r.status into existing
        from "frozen_schema".runs r where r.id = wanted.id for key share;
        if not found then
            raise serialization_failure using message = 'the run was deleted meanwhile; try again';
        elsif existing.origin = wanted.origin::uuid then
            verdict := case when (existing.owner, existing.claim, existing.status)
                                 = (me, 1, 'running') then 'created' else 'attached' end;
        elsif existing.fingerprint = wanted.fingerprint then
            verdict := 'attached';
            if wanted.token is not null then
                perform "frozen_schema".await_run(wanted.id, wanted.token || wanted.parent);
            end if;
        else
            verdict := 'conflict';
        end if;
        verdicts := verdicts || jsonb_build_object(wanted.origin, verdict);
    end loop;
    return verdicts;
end $$;

CREATE FUNCTION frozen_schema.tell_waiters(ended text[], just text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with told as (
        insert into "frozen_schema".events (run, name, token, kind, value)
        select substr(w, 33), '', left(w, 32), r.status, r.result
        from "frozen_schema".runs r, unnest(r.waiters) w
        where r.id = any (ended) and w = coalesce(just, w) and not (r.handed and w = r.waiters[1])
        returning run
    )
    insert into "frozen_schema".nudges (run, kind) select run, 'child' from told;
end $$;

CREATE FUNCTION frozen_schema.tick(schedule text, due timestamp with time zone, following timestamp with time zone, run text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    template jsonb;
begin
    update "frozen_schema".schedules s set next_at = following
    where s.name = schedule and s.next_at = due returning s.run into template;
    if found then
        perform "frozen_schema".start_runs(null, jsonb_build_array(template || tick.run::jsonb));
    end if;
end $$;

CREATE FUNCTION frozen_schema.why_cancel(run frozen_schema.runs) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case when run.cancel then 'cancel'
                when run.deadline <= "frozen_schema".now() then 'timeout' end
$$;

CREATE FUNCTION frozen_schema.withdraw_tickets(target text, its_history uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    tokens text[] := array(
        select t.token from "frozen_schema".tickets t where t.run = target and t.token > ''
        union
        select s.token from "frozen_schema".slots s
        where s.run = target and s.token > '' and not isfinite(s.expires_at));
begin
    perform "frozen_schema".release_slots(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from "frozen_schema".events e where e.run = target and e.name = '' and e.token = any (tokens);
    update "frozen_schema".records h set kind = 'void', name = h.key, key = ''
    where h.history = its_history and case when h.kind in ('waiting', 'ready')
        then h.value::json ->> 'token' in (select unnest(tokens)) end;
end $$;

CREATE TABLE frozen_schema.event_ids (
    run text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.events (
    seq bigint NOT NULL,
    at timestamp with time zone DEFAULT frozen_schema.now() NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    token text,
    kind text NOT NULL,
    value text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');

ALTER TABLE frozen_schema.events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.everystep_version (
    version integer NOT NULL
);

CREATE TABLE frozen_schema.nudges (
    seq bigint NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL
);

ALTER TABLE frozen_schema.nudges ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.nudges_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.progress (
    history uuid NOT NULL,
    seq bigint NOT NULL,
    heard integer NOT NULL,
    attempt integer NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    step_id text,
    value text NOT NULL
);

CREATE TABLE frozen_schema.records (
    history uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    seq integer NOT NULL,
    digest integer NOT NULL,
    attempt integer NOT NULL,
    seconds real NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    name text NOT NULL,
    value text NOT NULL
);

CREATE TABLE frozen_schema.schedules (
    name text NOT NULL COLLATE pg_catalog."C",
    cron text NOT NULL,
    tz text NOT NULL,
    run jsonb NOT NULL,
    next_at timestamp with time zone NOT NULL
);

CREATE TABLE frozen_schema.slots (
    expires_at timestamp with time zone NOT NULL,
    bucket text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.stirs (
    at timestamp with time zone NOT NULL,
    bucket text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.tickets (
    seq bigint NOT NULL,
    priority integer NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    quotas jsonb NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');

ALTER TABLE frozen_schema.tickets ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.tickets_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.workers (
    id uuid NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    workflows text[] NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

INSERT INTO frozen_schema.event_ids VALUES
	('continued', 'one'),
	('unread', 'one'),
	('fan-out', '01a2d71f7739703f9d7dc63a8eae3d0d'),
	('values', '01a2d71f773aaac7886b126264f269a6'),
	('secrets', '01a2d71f773bc93126ef02ad28474add'),
	('unread', '01a2d71f77919903efbaf203f1c4fbc1'),
	('fan-out', '01a2d71f77a545605ef26048fdc8d5c5'),
	('values', '01a2d71f77ab8b36bef72d22e7cb57a4'),
	('unread', '01a2d71f77ad45be0b8e1cca2c0eba3f'),
	('renamed', '01a2d71f7b462358789a7d268b3d2ebd'),
	('code', '01a2d71f7b471960a98bba81f48cdad0'),
	('arguments accepted', '01a2d71f7b47cb9902675788a5119f12'),
	('arguments', '01a2d71f7b4766bd246470095d0a7dec'),
	('event sent', '01a2d71f8591bfefcf837c6fb0a038cc');

INSERT INTO frozen_schema.events OVERRIDING SYSTEM VALUE VALUES
	(2, '2020-01-01 12:00:13.091411+00', 'unread', 'news', NULL, 'done', '1'),
	(5, '2020-01-01 12:00:13.12809+00', 'secrets', 'secret', NULL, 'done', '{"$":"pydantic.types:SecretStr","v":"sent","secret":true}'),
	(6, '2020-01-01 12:00:13.128153+00', 'unread', 'news', NULL, 'done', '{"$":"frozen.v0_1.values:Order","v":{"id":2,"due":{"$":"date","v":"2020-01-02"}}}'),
	(9, '2020-01-01 12:00:13.131109+00', 'fan-out', 'go 4', NULL, 'done', '4'),
	(10, '2020-01-01 12:00:13.13356+00', 'values', 'unread', NULL, 'done', '[null,true,-1,{"$":"int","v":"18446744073709551616"},{"$":"int","v":"0x200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"},1.5,-0.0,1e300,{"$":"float","v":"nan"},{"$":"float","v":"-inf"},"","it''s \\ \"é😀\"\n","nul \u0000",{"$":"str","v":"lone \\ud800"},{"$":"bytes","v":"AP8="},{"$":"bytearray","v":"YWI="},[1,[2]],{"$":"tuple","v":[1,{"$":"tuple","v":[2]}]},{"$":"set","v":[1,2]},{"$":"frozenset","v":[3]},{"$":"range","v":[1,9,2]},{"b":1,"a":2},{"$":"dict","v":[[1,"int"],[{"$":"tuple","v":[2,3]},"tuple"],[null,"none"]]},{"$":"dict","v":[["$","tuple"],["$t",1]]},{"$":"deque","v":[1],"maxlen":2},{"$":"ordereddict","v":{"b":1,"a":2}},{"$":"counter","v":{"a":2,"b":1}},{"$":"defaultdict","v":{"a":[1]},"factory":"list"},{"$":"datetime","v":"2020-01-02T03:04:05.000006"},{"$":"datetime","v":"2020-01-02T00:00:00+00:00"},{"$":"datetime","v":"2020-10-25T02:30:00+01:00","fold":1,"zone":"Europe/Paris"},{"$":"datetime","v":"2020-01-02T00:00:00-05:00","name":"EST"},{"$":"time","v":"01:02:00+00:00"},{"$":"date","v":"2020-01-02"},{"$":"timedelta","v":[-1,2,3]},{"$":"zoneinfo","v":"Europe/Paris"},{"$":"uuid","v":"00000000-0000-0000-0000-000000000005"},{"$":"decimal","v":"1.50"},{"$":"fraction","v":"1/3"},{"$":"complex","v":"(1+2j)"},{"$":"pattern","v":["a+",34]},{"$":"path","v":"a/b"},{"$":"pureposixpath","v":"/a"},{"$":"purewindowspath","v":"C:\\a"},{"$":"ipv4address","v":"192.0.2.1"},{"$":"ipv6address","v":"2001:db8::1"},{"$":"ipv4network","v":"192.0.2.0/24"},{"$":"ipv6network","v":"2001:db8::/32"},{"$":"ipv4interface","v":"192.0.2.1/24"},{"$":"ipv6interface","v":"2001:db8::1/32"},{"$":"frozen.v0_1.values:Colour","v":"RED"},{"$":"frozen.v0_1.values:Access","v":["READ","WRITE"]},{"$":"frozen.v0_1.values:Size","v":"LARGE"},{"$":"frozen.v0_1.values:Point","v":{"x":1,"y":2}},{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},{"$":"frozen.v0_1.values:Parcel","v":{"order":{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},"note":{"$":"unset","v":null}}},{"$":"frozen.v0_1.values:Customer","v":{"name":"Ana","since":{"$":"date","v":"2019-01-01"}},"extra":{"tier":2}},{"$":"frozen.v0_1.values:Money","v":500},{"$":"frozen.v0_1.values:Page[int]#1","v":{"items":[1]},"private":{"_cursor":9}},{"$":"frozen.v0_1.values:Tags","v":{"root":["a"]}},{"$":"frozen.v0_1.values:_local_class.<locals>.Local#2","v":{"number":1}},{"$":"pydantic.types:ByteSize","v":1024},{"$":"pydantic.networks:HttpUrl","v":"https://example.com/a?b=1"},{"$":"pydantic.networks:PostgresDsn","v":"postgresql://db1,db2/shop"},{"$":"pydantic.networks:NameEmail","v":["Ana","ana@example.com"]}]'),
	(11, '2020-01-01 12:00:13.136799+00', 'unread', 'other', NULL, 'done', 'null'),
	(17, '2020-01-01 12:00:14.058155+00', 'code', 'go', NULL, 'done', '"went"'),
	(18, '2020-01-01 12:00:14.058615+00', 'arguments accepted', 'go', NULL, 'done', '"went"'),
	(19, '2020-01-01 12:00:14.059+00', 'arguments', 'go', NULL, 'done', '"went"'),
	(21, '2020-01-01 12:00:16.694772+00', 'event sent', 'go', NULL, 'done', '"went"'),
	(22, '2020-01-01 12:00:16.696686+00', 'child ended unseen', '', '01a2d71f7751ca33e11fc755f3c758dd', 'cancelled', '"force"');

INSERT INTO frozen_schema.everystep_version VALUES
	(1);

INSERT INTO frozen_schema.nudges OVERRIDING SYSTEM VALUE VALUES
	(28, 'cancel of a dead worker''s run', 'event'),
	(29, 'event sent', 'event'),
	(30, 'child ended unseen', 'child');

INSERT INTO frozen_schema.progress VALUES
	('01a2d71f-771b-d1d2-1fc7-a23ea4c8fd2b', 1, 0, 1, 'continued', NULL, '"turn 1"'),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', 1, 0, 1, 'progress', NULL, '"begun"'),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', 2, 0, 1, 'progress', '1', '"first is half done"'),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', 3, 1, 1, 'progress', NULL, '{"at":"the wait"}'),
	('01a2d71f-77d6-10ae-dcdc-8703d41fd9cd', 2, 0, 1, 'continued', NULL, '"turn 2"');

INSERT INTO frozen_schema.records VALUES
	('01a2d71f-4469-52c5-4ba0-b940afba502a', '2020-01-01 12:00:00.49603+00', 1, 853711959, 1, 0.000273, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-4c2d-df3d-f1f9-9bb0f54c046e', '2020-01-01 12:00:02.022832+00', 1, 896337584, 1, 0.000185, '1', 'done', 'frozen.v0_1.steps.act', '"tick"'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771a-82bc-f2fb-98b31d5d2fd1', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771b-8a40-da34-fb7e5f4cacd1', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771b-864c-f2c5-e8d165d523da', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771b-7c77-de9f-f118c085b2d8', '2020-01-01 12:00:13.07538+00', 1, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771b-a06d-6ebd-267089baa8d2', '2020-01-01 12:00:13.07538+00', 1, 142827314, 0, 0, 'child', 'waiting', 'everystep:child waits', '{"token":"01a2d71f7751d0caf9fb0e3e9f6563b6","child":"shared child"}'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.07538+00', 1, 738521666, 0, 0, '1', 'done', 'everystep:spawn plain', '"01a2d71f771c29cd5d470d579ae3b353"'),
	('01a2d71f-771d-696c-5f89-745202dba0a8', '2020-01-01 12:00:13.07538+00', 1, 888519358, 0, 0, 'child', 'waiting', 'everystep:child sleeps', '{"token":"01a2d71f77517e0a5bf7a84ce1403b0a","child":"cancelled child"}'),
	('01a2d71f-771d-85c8-2b82-f5d9c371c081', '2020-01-01 12:00:13.07538+00', 1, 142827314, 0, 0, 'child', 'waiting', 'everystep:child waits', '{"token":"01a2d71f7751ca33e11fc755f3c758dd","child":"forced child"}'),
	('01a2d71f-771d-9fdf-d75e-ab2d9b0a882a', '2020-01-01 12:00:13.07538+00', 1, 142827314, 0, 0, 'child', 'waiting', 'everystep:child fails', '{"token":"01a2d71f7751282e2a1c26565e4bd292","child":"01a2d71f771df7c00933f43ed4a1e9e3"}'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.07538+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-baa1-4c93-94e3a52c2392', '2020-01-01 12:00:13.07538+00', 1, 142827314, 0, 0, 'child', 'waiting', 'everystep:child fails', '{"token":"01a2d71f77524d7baa81d29e524c1835","child":"01a2d71f771d1243ab554da908be5a5a"}'),
	('01a2d71f-771d-57cb-330a-0e77f712572a', '2020-01-01 12:00:13.07538+00', 1, 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-771d-6669-adaa-7382917fe27d', '2020-01-01 12:00:13.07538+00', 1, 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-771d-b18e-707d-8f5257ed1ed2', '2020-01-01 12:00:13.07538+00', 1, 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-771d-5a09-2905-ccb2fa080fa8', '2020-01-01 12:00:13.07538+00', 1, 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-771d-d696-4ca2-9a427c918cc2', '2020-01-01 12:00:13.07538+00', 1, 483929806, 0, 0, '1', 'started', 'frozen.v0_1.steps.time_out_once', 'null'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.07538+00', 1, 880390847, 0, 0, 'flight', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.07538+00', 1, 880390847, 0, 0, 'flight', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.07538+00', 1, 880390847, 0, 0, 'flight', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.07538+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.07538+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.07538+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '2020-01-01 12:00:13.07538+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.07538+00', 1, 0, 0, 0, '1.0.never', 'waiting', 'everystep:receive', '{"event":"never"}'),
	('01a2d71f-7720-9d0c-8b19-26e1d72d0c08', '2020-01-01 12:00:13.07538+00', 1, 0, 0, 0, 'bidding.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7720-cf18-86a1-02c3b20f150f', '2020-01-01 12:00:13.07538+00', 1, 0, 0, 0, 'bidding.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.07538+00', 1, 0, 0, 0, 'first.0.never', 'waiting', 'everystep:receive', '{"event":"never"}'),
	('01a2d71f-7720-0524-a29a-0d0226f87e88', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.07538+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7721-5e3b-78b2-7d0edaf4d610', '2020-01-01 12:00:13.07538+00', 1, 933808455, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_a_day', '{"token":"01a2d71f7752aa8d2d645c0971c20104"}'),
	('01a2d71f-7721-775b-5b52-fcb01cfc713e', '2020-01-01 12:00:13.07538+00', 1, 888351544, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_ever', '{"token":"01a2d71f7752494a294a4f562f59676b"}'),
	('01a2d71f-771a-1ba1-ec23-9f1cca0cdcd7', '2020-01-01 12:00:13.095713+00', 1, 605387427, 1, 0.000187, '1', 'done', 'frozen.v0_1.steps.act', '"work"'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.095713+00', 1, 671138206, 1, 2.4e-05, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.095713+00', 1, 671138206, 1, 2.2e-05, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-771b-14a5-2431-cc909128b5e7', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 0.000184, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771b-2ca2-dd68-508ddb9ae14a', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 3.3e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771b-bbdc-8d4b-5f70e8d9fa2e', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 2.3e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771b-e547-4b10-68736528c9df', '2020-01-01 12:00:13.095713+00', 1, 405112302, 1, 4.4e-05, '1', 'retrying', 'frozen.v0_1.steps.flaky', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 84, in flaky\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771b-69bb-ace0-e6922418a3f0', '2020-01-01 12:00:13.095713+00', 1, 405112302, 1, 6.2e-05, '1', 'retrying', 'frozen.v0_1.steps.hopeless', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 1","attrs":{"code":1},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 91, in hopeless\n    raise Declined(code=context.current().attempt)\nfrozen.v0_1.values.Declined: declined with code 1\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 1"}]}'),
	('01a2d71f-771d-7e98-7281-ce615c92d2ef', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 2.2e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-c482-7e75-3137a04f5daf', '2020-01-01 12:00:13.095713+00', 1, 527218087, 1, 2e-05, '1.0.fine', 'done', 'frozen.v0_1.steps.act', '"fine"'),
	('01a2d71f-771d-c482-7e75-3137a04f5daf', '2020-01-01 12:00:13.095713+00', 2, 1011261473, 1, 8.5e-05, '1.1.1', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-172c-3fde-2454c8607cdb', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 3.8e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-b124-2a3c-bb4b450eb85a', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 2e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-7efe-60ed-f48945f4742d', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 1.8e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.095713+00', 1, 282452900, 1, 1.9e-05, '1.0.1', 'done', 'frozen.v0_1.steps.act', '"begin 0"'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.095713+00', 2, 219426689, 1, 1.8e-05, '1.1.1', 'done', 'frozen.v0_1.steps.act', '"begin 1"'),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.095713+00', 1, 131191615, 1, 2.1e-05, 'first.1.1', 'done', 'frozen.v0_1.steps.act', '"winner"'),
	('01a2d71f-7720-3c64-87f8-bf8392b5e9f4', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 1.8e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-7721-154f-5d4b-4dcef25c77de', '2020-01-01 12:00:13.095713+00', 1, 605387427, 1, 1.7e-05, 'work', 'done', 'frozen.v0_1.steps.act', '"work"'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:13.095713+00', 1, 297181745, 1, 1.7e-05, 'charge', 'done', 'frozen.v0_1.steps.act', '"charge"'),
	('01a2d71f-7721-092a-5cee-09d6f8054d8b', '2020-01-01 12:00:13.095713+00', 1, 297181745, 1, 1.7e-05, 'charge', 'done', 'frozen.v0_1.steps.act', '"charge"'),
	('01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":17345880013.139977}'),
	('01a2d71f-7721-c12c-5342-8843fcb01cd8', '2020-01-01 12:00:13.095713+00', 1, 487927070, 1, 2.1e-05, 'pay', 'retrying', 'frozen.v0_1.steps.flaky', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 84, in flaky\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-7722-bedc-5f23-ceb4dfc27e72', '2020-01-01 12:00:13.095713+00', 1, 853711959, 1, 3.4e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-7722-c9ea-5c75-a5fef6837d6c', '2020-01-01 12:00:13.095713+00', 1, 1032164145, 1, 2.1e-05, '1', 'done', 'frozen.v0_1.steps.act', '"price"'),
	('01a2d71f-7722-6b1f-7cc0-35b928fdddcd', '2020-01-01 12:00:13.095713+00', 1, 1032164145, 1, 1.9e-05, '1', 'done', 'frozen.v0_1.steps.act', '"price"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.095713+00', 1, 142827314, 1, 0.004166, '1', 'done', 'frozen.v0_1.steps.make_values', '[null,true,-1,{"$":"int","v":"18446744073709551616"},{"$":"int","v":"0x200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"},1.5,-0.0,1e300,{"$":"float","v":"nan"},{"$":"float","v":"-inf"},"","it''s \\ \"é😀\"\n","nul \u0000",{"$":"str","v":"lone \\ud800"},{"$":"bytes","v":"AP8="},{"$":"bytearray","v":"YWI="},[1,[2]],{"$":"tuple","v":[1,{"$":"tuple","v":[2]}]},{"$":"set","v":[1,2]},{"$":"frozenset","v":[3]},{"$":"range","v":[1,9,2]},{"b":1,"a":2},{"$":"dict","v":[[1,"int"],[{"$":"tuple","v":[2,3]},"tuple"],[null,"none"]]},{"$":"dict","v":[["$","tuple"],["$t",1]]},{"$":"deque","v":[1],"maxlen":2},{"$":"ordereddict","v":{"b":1,"a":2}},{"$":"counter","v":{"a":2,"b":1}},{"$":"defaultdict","v":{"a":[1]},"factory":"list"},{"$":"datetime","v":"2020-01-02T03:04:05.000006"},{"$":"datetime","v":"2020-01-02T00:00:00+00:00"},{"$":"datetime","v":"2020-10-25T02:30:00+01:00","fold":1,"zone":"Europe/Paris"},{"$":"datetime","v":"2020-01-02T00:00:00-05:00","name":"EST"},{"$":"time","v":"01:02:00+00:00"},{"$":"date","v":"2020-01-02"},{"$":"timedelta","v":[-1,2,3]},{"$":"zoneinfo","v":"Europe/Paris"},{"$":"uuid","v":"00000000-0000-0000-0000-000000000005"},{"$":"decimal","v":"1.50"},{"$":"fraction","v":"1/3"},{"$":"complex","v":"(1+2j)"},{"$":"pattern","v":["a+",34]},{"$":"path","v":"a/b"},{"$":"pureposixpath","v":"/a"},{"$":"purewindowspath","v":"C:\\a"},{"$":"ipv4address","v":"192.0.2.1"},{"$":"ipv6address","v":"2001:db8::1"},{"$":"ipv4network","v":"192.0.2.0/24"},{"$":"ipv6network","v":"2001:db8::/32"},{"$":"ipv4interface","v":"192.0.2.1/24"},{"$":"ipv6interface","v":"2001:db8::1/32"},{"$":"frozen.v0_1.values:Colour","v":"RED"},{"$":"frozen.v0_1.values:Access","v":["READ","WRITE"]},{"$":"frozen.v0_1.values:Size","v":"LARGE"},{"$":"frozen.v0_1.values:Point","v":{"x":1,"y":2}},{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},{"$":"frozen.v0_1.values:Parcel","v":{"order":{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},"note":{"$":"unset","v":null}}},{"$":"frozen.v0_1.values:Customer","v":{"name":"Ana","since":{"$":"date","v":"2019-01-01"}},"extra":{"tier":2}},{"$":"frozen.v0_1.values:Money","v":500},{"$":"frozen.v0_1.values:Page[int]#1","v":{"items":[1]},"private":{"_cursor":9}},{"$":"frozen.v0_1.values:Tags","v":{"root":["a"]}},{"$":"frozen.v0_1.values:_local_class.<locals>.Local#2","v":{"number":1}},{"$":"pydantic.types:ByteSize","v":1024},{"$":"pydantic.networks:HttpUrl","v":"https://example.com/a?b=1"},{"$":"pydantic.networks:PostgresDsn","v":"postgresql://db1,db2/shop"},{"$":"pydantic.networks:NameEmail","v":["Ana","ana@example.com"]}]'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.095713+00', 1, 0, 1, 0.000185, '1', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-7724-2adb-2d05-1345cab08bc4', '2020-01-01 12:00:13.095713+00', 1, 142827314, 1, 0.000142, '1', 'done', 'frozen.v0_1.steps.make_login', '{"$":"frozen.v0_1.values:Login","v":{"user":"ana","password":{"$":"pydantic.types:SecretStr","v":"from a step","secret":true}}}'),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', '2020-01-01 12:00:13.102909+00', 1, 844386040, 1, 6.4e-05, '1', 'done', 'frozen.v0_1.steps.report', '"first"'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.102909+00', 2, 82070829, 0, 0, 'early', 'waiting', 'everystep:child plain', '{"token":"01a2d71f778992ba2cca7b8ab9737aa8","child":"01a2d71f771cf4225aa121724441ced2"}'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 0.00026, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-771a-82bc-f2fb-98b31d5d2fd1', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 5.2e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-771b-8a40-da34-fb7e5f4cacd1', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 6.9e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-771b-864c-f2c5-e8d165d523da', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 2e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.102909+00', 1, 671138206, 1, 6.1e-05, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-7751-5a03-670c-c891b27d0f6c', '2020-01-01 12:00:13.102909+00', 1, 738521666, 1, 1.8e-05, '1', 'done', 'frozen.v0_1.steps.act', '"spawned before"'),
	('01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '2020-01-01 12:00:13.102909+00', 1, 853711959, 1, 1.7e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.102909+00', 1, 671138206, 1, 1.7e-05, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-7751-282e-2a1c-26565e4bd292', '2020-01-01 12:00:13.102909+00', 1, 853711959, 1, 2.9e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.102909+00', 2, 844386040, 1, 1.7e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7752-4d7b-aa81-d29e524c1835', '2020-01-01 12:00:13.102909+00', 1, 853711959, 1, 1.7e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.102909+00', 2, 880390847, 1, 1.9e-05, 'flight', 'done', 'frozen.v0_1.steps.act', '"flight"'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.102909+00', 2, 880390847, 1, 1.8e-05, 'flight', 'done', 'frozen.v0_1.steps.act', '"flight"'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.102909+00', 2, 880390847, 1, 1.7e-05, 'flight', 'done', 'frozen.v0_1.steps.act', '"flight"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.102909+00', 2, 844386040, 1, 1.6e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.102909+00', 2, 844386040, 1, 1.6e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.102909+00', 2, 844386040, 1, 1.7e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '2020-01-01 12:00:13.102909+00', 2, 844386040, 1, 1.6e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7720-0524-a29a-0d0226f87e88', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 1.6e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.102909+00', 2, 1066528026, 1, 1.6e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-771b-2ca2-dd68-508ddb9ae14a', '2020-01-01 12:00:13.114861+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":1609459200.0}'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.114861+00', 3, 756941486, 0, 0, '1.0.go', 'waiting', 'everystep:receive', '{"event":"go 0"}'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.114861+00', 4, 819973771, 0, 0, '1.1.go', 'waiting', 'everystep:receive', '{"event":"go 1"}'),
	('01a2d71f-7720-3c64-87f8-bf8392b5e9f4', '2020-01-01 12:00:13.114861+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7722-bedc-5f23-ceb4dfc27e72', '2020-01-01 12:00:13.114861+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7722-c9ea-5c75-a5fef6837d6c', '2020-01-01 12:00:13.114861+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7722-6b1f-7cc0-35b928fdddcd', '2020-01-01 12:00:13.114861+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-7e98-7281-ce615c92d2ef', '2020-01-01 12:00:13.114861+00', 2, 1011261473, 1, 0.000239, '1', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.145378+00', 5, 819973771, 0, 0, '1.1.go', 'done', 'everystep:receive', '1'),
	('01a2d71f-771d-172c-3fde-2454c8607cdb', '2020-01-01 12:00:13.114861+00', 2, 1011261473, 1, 0.0001, '', 'void', '1', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:13.114861+00', 2, 117315275, 1, 3.6e-05, 'fax', 'done', 'frozen.v0_1.steps.act', '"fax"'),
	('01a2d71f-7721-092a-5cee-09d6f8054d8b', '2020-01-01 12:00:13.114861+00', 2, 117315275, 1, 2.1e-05, 'fax', 'done', 'frozen.v0_1.steps.act', '"fax"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.114861+00', 2, 667429015, 1, 1.8e-05, '2', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.114861+00', 2, 1, 1, 3.4e-05, '2', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"KeyError","message":"''sku''","attrs":{},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nKeyError: ''sku''\n","classes":["builtins:KeyError","builtins:LookupError","builtins:Exception"],"args":[{"value":"sku"}]}'),
	('01a2d71f-7724-2adb-2d05-1345cab08bc4', '2020-01-01 12:00:13.114861+00', 2, 103014067, 1, 2.8e-05, '2', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.137275+00', 2, 1051515302, 1, 0.011703, '2', 'done', 'frozen.v0_1.steps.in_thread', '"in a thread"'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.137275+00', 2, 1051515302, 1, 0.009671, '2', 'done', 'frozen.v0_1.steps.in_thread', '"in a thread"'),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', '2020-01-01 12:00:13.137275+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771a-82bc-f2fb-98b31d5d2fd1', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771b-8a40-da34-fb7e5f4cacd1', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771b-864c-f2c5-e8d165d523da', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.137275+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.137275+00', 3, 370991835, 0, 0, 'hotel', 'waiting', 'everystep:child plain', '{"token":"01a2d71f77a0f938c3d643c6fd2d75c6","child":"01a2d71f771d14ccb7adcc4640a5a976"}'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.137275+00', 3, 370991835, 0, 0, 'hotel', 'waiting', 'everystep:child plain', '{"token":"01a2d71f77a003693b770a46e3f6b2e1","child":"01a2d71f771de8e1928e1c06fdcbb92e"}'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.137275+00', 3, 370991835, 0, 0, 'hotel', 'waiting', 'everystep:child plain', '{"token":"01a2d71f77a0721a1a414fe7db2cce1a","child":"01a2d71f771d67da29b786bb59e6b141"}'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.137275+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.137275+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.137275+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '2020-01-01 12:00:13.137275+00', 3, 1069729154, 0, 0, 'leg', 'started', 'frozen.v0_1.steps.lose_connection', 'null'),
	('01a2d71f-7720-0524-a29a-0d0226f87e88', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.137275+00', 3, 0, 0, 0, '1.0.never', 'waiting', 'everystep:receive', '{"event":"never"}'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.137275+00', 4, 142827314, 0, 0, '1.1.child', 'waiting', 'everystep:child in_time', '{"token":"01a2d71f77a0e4580d21624c473eab10","child":"01a2d71f772029f5f4c14cfa54347f86"}'),
	('01a2d71f-7789-92ba-2cca-7b8ab9737aa8', '2020-01-01 12:00:13.142402+00', 1, 82070829, 1, 0.000229, '1', 'done', 'frozen.v0_1.steps.act', '"early child"'),
	('01a2d71f-7751-282e-2a1c-26565e4bd292', '2020-01-01 12:00:13.142402+00', 2, 1011261473, 1, 0.000375, '1', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.142402+00', 2, 1051515302, 1, 0.011469, '2', 'done', 'frozen.v0_1.steps.in_thread', '"in a thread"'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.142402+00', 2, 1051515302, 1, 0.005682, '2', 'done', 'frozen.v0_1.steps.in_thread', '"in a thread"'),
	('01a2d71f-7724-2adb-2d05-1345cab08bc4', '2020-01-01 12:00:13.142402+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:13.142402+00', 3, 671138206, 1, 0.000129, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-7721-092a-5cee-09d6f8054d8b', '2020-01-01 12:00:13.142402+00', 3, 671138206, 1, 2.7e-05, '1', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.142402+00', 3, 25853177, 1, 1.9e-05, '3', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.142402+00', 3, 2, 1, 4.2e-05, '3', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"FileNotFoundError","message":"[Errno 2] No such file: ''orders.csv''","attrs":{"errno":2,"strerror":"No such file","filename":"orders.csv"},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nFileNotFoundError: [Errno 2] No such file: ''orders.csv''\n","classes":["builtins:FileNotFoundError","builtins:OSError","builtins:Exception"],"args":[{"value":2},{"value":"No such file"}]}'),
	('01a2d71f-771b-6f8b-2b33-e970b3362d61', '2020-01-01 12:00:13.142402+00', 1, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"until":17345880013.134354,"event":"go"}'),
	('01a2d71f-771b-1bb3-61e2-eaf88c3f4289', '2020-01-01 12:00:13.142402+00', 1, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"until":1577966413.134354,"event":"go"}'),
	('01a2d71f-7720-9d0c-8b19-26e1d72d0c08', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'bidding.1.closing', 'waiting', 'everystep:sleep', '{"until":17345880013.134354}'),
	('01a2d71f-7720-cf18-86a1-02c3b20f150f', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'bidding.1.closing', 'waiting', 'everystep:sleep', '{"until":1577966413.134354}'),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'first.0.slow', 'waiting', 'everystep:sleep', '{"until":17345880013.134354}'),
	('01a2d71f-7721-5e3b-78b2-7d0edaf4d610', '2020-01-01 12:00:13.142402+00', 2, 933808455, 0, 0, '1', 'ready', 'frozen.v0_1.steps.one_a_day', '{"token" : "01a2d71f7752aa8d2d645c0971c20104"}'),
	('01a2d71f-7721-775b-5b52-fcb01cfc713e', '2020-01-01 12:00:13.142402+00', 2, 888351544, 0, 0, '1', 'ready', 'frozen.v0_1.steps.one_ever', '{"token" : "01a2d71f7752494a294a4f562f59676b"}'),
	('01a2d71f-771b-14a5-2431-cc909128b5e7', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":1577966413.139977}'),
	('01a2d71f-771b-bbdc-8d4b-5f70e8d9fa2e', '2020-01-01 12:00:13.142402+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":17345880013.139977}'),
	('01a2d71f-771b-e547-4b10-68736528c9df', '2020-01-01 12:00:13.142402+00', 2, 405112302, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.flaky', '{"until":1577882928.8629334}'),
	('01a2d71f-771b-69bb-ace0-e6922418a3f0', '2020-01-01 12:00:13.142402+00', 2, 405112302, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.hopeless', '{"until":1577883442.3594422}'),
	('01a2d71f-7721-c12c-5342-8843fcb01cd8', '2020-01-01 12:00:13.142402+00', 2, 487927070, 0, 0, 'pay', 'waiting', 'frozen.v0_1.steps.flaky', '{"until":1577883476.7917755}'),
	('01a2d71f-7752-4d7b-aa81-d29e524c1835', '2020-01-01 12:00:13.142402+00', 2, 1011261473, 1, 0.000107, '', 'void', '1', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.145378+00', 5, 0, 0, 0, '1.2.pause', 'waiting', 'everystep:sleep', '{"until":17345880013.139977}'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.145378+00', 1, 1066528026, 0, 0, 'seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.145378+00', 4, 694914918, 1, 0.000206, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-77a0-f938-c3d6-43c6fd2d75c6', '2020-01-01 12:00:13.145378+00', 1, 370991835, 1, 6.4e-05, '1', 'done', 'frozen.v0_1.steps.act', '"hotel"'),
	('01a2d71f-77a0-0369-3b77-0a46e3f6b2e1', '2020-01-01 12:00:13.145378+00', 1, 370991835, 1, 3.6e-05, '1', 'done', 'frozen.v0_1.steps.act', '"hotel"'),
	('01a2d71f-77a0-721a-1a41-4fe7db2cce1a', '2020-01-01 12:00:13.145378+00', 1, 370991835, 1, 2.7e-05, '1', 'done', 'frozen.v0_1.steps.act', '"hotel"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.145378+00', 4, 694914918, 1, 2.5e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.145378+00', 4, 694914918, 1, 2.6e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.145378+00', 4, 694914918, 1, 2.4e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '2020-01-01 12:00:13.145378+00', 4, 1069729154, 1, 3.4e-05, 'leg', 'failed', 'frozen.v0_1.steps.lose_connection', '{"type":"ConnectionResetError","message":"reset by peer","attrs":{},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 70, in lose_connection\n    raise ConnectionResetError(\"reset by peer\")\nConnectionResetError: reset by peer\n","classes":["builtins:ConnectionResetError","builtins:ConnectionError","builtins:OSError","builtins:Exception"],"args":[{"value":"reset by peer"}]}'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:13.148544+00', 4, 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}'),
	('01a2d71f-7721-092a-5cee-09d6f8054d8b', '2020-01-01 12:00:13.148544+00', 4, 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}'),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.148544+00', 3, 0, 0, 0, 'first.0.slow', 'cancelled', 'everystep:sleep', 'null'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.148544+00', 4, 173122520, 1, 0.000119, '4', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.148544+00', 4, 3, 1, 7e-05, '4', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"UnicodeDecodeError","message":"''utf-8'' codec can''t decode byte 0xff in position 0: invalid start byte","attrs":{"encoding":"utf-8","object":{"$":"bytes","v":"/w=="},"start":0,"end":1,"reason":"invalid start byte"},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nUnicodeDecodeError: ''utf-8'' codec can''t decode byte 0xff in position 0: invalid start byte\n","classes":["builtins:UnicodeDecodeError","builtins:UnicodeError","builtins:ValueError","builtins:Exception"],"args":[{"value":"utf-8"},{"value":{"$":"bytes","v":"/w=="}},{"value":0},{"value":1},{"value":"invalid start byte"}]}'),
	('01a2d71f-7721-5e3b-78b2-7d0edaf4d610', '2020-01-01 12:00:13.148544+00', 3, 933808455, 1, 6.9e-05, '1', 'done', 'frozen.v0_1.steps.one_a_day', '"limited"'),
	('01a2d71f-7721-775b-5b52-fcb01cfc713e', '2020-01-01 12:00:13.148544+00', 3, 888351544, 1, 3.6e-05, '1', 'done', 'frozen.v0_1.steps.one_ever', '"limited"'),
	('01a2d71f-776f-a6b7-48cb-c611e5bddbb2', '2020-01-01 12:00:13.153679+00', 1, 853711959, 1, 9.5e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.153679+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.153679+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.153679+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.153679+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.153679+00', 6, 657147760, 1, 4.9e-05, '1.1.end 1', 'done', 'frozen.v0_1.steps.act', '"end 1"'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.153679+00', 2, 1066528026, 1, 3.1e-05, 'seat', 'done', 'frozen.v0_1.steps.act', '"seat"'),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.157723+00', 4, 0, 0, 0, 'first', 'done', 'everystep:race', '1'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.157723+00', 5, 1015719761, 1, 5.1e-05, '5', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.157723+00', 5, 4, 1, 4e-05, '5', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"ExceptionGroup","message":"several (2 sub-exceptions)","attrs":{},"traceback":"  + Exception Group Traceback (most recent call last):\n  |   File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n  |     raise every_error()[number]\n  | ExceptionGroup: several (2 sub-exceptions)\n  +-+---------------- 1 ----------------\n    | ValueError: one\n    +---------------- 2 ----------------\n    | frozen.v0_1.values.Declined: declined with code 5\n    +------------------------------------\n","classes":["builtins:ExceptionGroup","builtins:Exception"],"group":"several","members":[{"type":"ValueError","message":"one","classes":["builtins:ValueError","builtins:Exception"],"attrs":{},"args":[{"value":"one"}]},{"type":"frozen.v0_1.values.Declined","message":"declined with code 5","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"attrs":{"code":5},"args":[{"value":"declined with code 5"}]}]}'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.160416+00', 4, 370991835, 0, 0, 'hotel', 'done', 'everystep:child plain', '"hotel"'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.160416+00', 4, 370991835, 0, 0, 'hotel', 'done', 'everystep:child plain', '"hotel"'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.160416+00', 4, 370991835, 0, 0, 'hotel', 'done', 'everystep:child plain', '"hotel"'),
	('01a2d71f-776f-a6b7-48cb-c611e5bddbb2', '2020-01-01 12:00:13.160416+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.160416+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.160416+00', 6, 532987252, 1, 0.000152, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.160416+00', 6, 532987252, 1, 2.7e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.160416+00', 6, 532987252, 1, 2e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.160416+00', 6, 532987252, 1, 1.9e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.160416+00', 7, 727088111, 1, 1.8e-05, '1.2.1', 'done', 'frozen.v0_1.steps.act', '"begin 2"'),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.163943+00', 5, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.163943+00', 6, 540820335, 1, 0.000124, '6', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.163943+00', 6, 5, 1, 4.5e-05, '6', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"RuntimeError","message":"the outer one","attrs":{},"traceback":"TimeoutError: the inner one\n\nThe above exception was the direct cause of the following exception:\n\nTraceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nRuntimeError: the outer one\n","classes":["builtins:RuntimeError","builtins:Exception"],"doubt":true,"args":[{"value":"the outer one"}]}'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.166334+00', 5, 5311457, 0, 0, '1.0.seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.166334+00', 5, 5311457, 0, 0, '1.0.seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.166334+00', 5, 5311457, 0, 0, '1.0.seat', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.166334+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.decline', 'null'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.166334+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.decline', 'null'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.166334+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.decline', 'null'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.166334+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.decline', 'null'),
	('01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.166334+00', 8, 379427557, 0, 0, '1.2.go', 'waiting', 'everystep:receive', '{"event":"go 2"}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.169421+00', 7, 169506983, 1, 0.001619, '7', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.169421+00', 7, 6, 1, 0.000187, '7', 'failed', 'frozen.v0_1.steps.make_error', '{"type":"everystep.errors.StepAborted","message":"SystemExit: 3","attrs":{},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 135, in make_error\n    raise every_error()[number]\nSystemExit: 3\n","classes":["everystep.errors:StepAborted","everystep.errors:EverystepError","builtins:Exception"],"args":[{"value":"SystemExit: 3"}]}'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.172273+00', 6, 5311457, 1, 0.00013, '1.0.seat', 'done', 'frozen.v0_1.steps.act', '"seat a"'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.172273+00', 6, 5311457, 1, 2.8e-05, '1.0.seat', 'done', 'frozen.v0_1.steps.act', '"seat a"'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.172273+00', 6, 5311457, 1, 1.9e-05, '1.0.seat', 'done', 'frozen.v0_1.steps.act', '"seat a"'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.172273+00', 8, 419728928, 1, 2.5e-05, 'fourth', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.172273+00', 8, 419728928, 1, 5.5e-05, 'fourth', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.172273+00', 8, 419728928, 1, 3.8e-05, 'fourth', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.172273+00', 8, 419728928, 1, 3.5e-05, 'fourth', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.174527+00', 8, 470520970, 1, 6.1e-05, '8', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.174527+00', 8, 142827314, 1, 0.000398, '8', 'failed', 'frozen.v0_1.steps.make_http_error', '{"type":"httpx.HTTPStatusError","message":"too many","attrs":{"_request":{"method":"GET","url":"https://example.com/orders"},"response":{"status_code":429,"headers":[["retry-after","7"],["content-type","text/plain; charset=utf-8"]],"content":{"$":"bytes","v":"c2xvdw=="}}},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 141, in make_http_error\n    raise http_error()\nhttpx.HTTPStatusError: too many\n","classes":["httpx:HTTPStatusError","httpx:HTTPError","builtins:Exception"],"args":[{"value":"too many"}],"httpx":{"_request":"Request","response":"Response"}}'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.174527+00', 3, 0, 0, 0, '3', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:13.170174+00:00"}'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.174527+00', 3, 0, 0, 0, '3', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:13.170174+00:00"}'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.174527+00', 3, 0, 0, 0, '3', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:13.170174+00:00"}'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.174527+00', 3, 0, 0, 0, '3', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:13.170174+00:00"}'),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.176069+00', 7, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.176069+00', 7, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.176069+00', 7, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.176069+00', 9, 903344014, 1, 8.8e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.176069+00', 9, 903344014, 1, 2.5e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.176069+00', 9, 903344014, 1, 1.9e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.176069+00', 9, 903344014, 1, 1.7e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.178799+00', 9, 658818021, 1, 5.7e-05, '9', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.178799+00', 9, 142827314, 1, 5.7e-05, '9', 'failed', 'frozen.v0_1.steps.make_validation_error', '{"type":"pydantic_core._pydantic_core.ValidationError","message":"2 validation errors for Customer\nname\n  Field required [type=missing, input_value={''since'': ''never''}, input_type=dict]\n    For further information visit https://errors.pydantic.dev/2.14/v/missing\nsince\n  Input should be a valid date or datetime, input is too short [type=date_from_datetime_parsing, input_value=''never'', input_type=str]\n    For further information visit https://errors.pydantic.dev/2.14/v/date_from_datetime_parsing","attrs":{},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 147, in make_validation_error\n    Customer(since=\"never\")\n  File \"/app/lib/python3.11/site-packages/pydantic/main.py\", line 280, in __init__\n    validated_self = self.__pydantic_validator__.validate_python(data, self_instance=self)\n                     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\npydantic_core._pydantic_core.ValidationError: 2 validation errors for Customer\nname\n  Field required [type=missing, input_value={''since'': ''never''}, input_type=dict]\n    For further information visit https://errors.pydantic.dev/2.14/v/missing\nsince\n  Input should be a valid date or datetime, input is too short [type=date_from_datetime_parsing, input_value=''never'', input_type=str]\n    For further information visit https://errors.pydantic.dev/2.14/v/date_from_datetime_parsing\n","classes":["pydantic_core._pydantic_core:ValidationError","builtins:ValueError","builtins:Exception"],"validation":{"title":{"value":"Customer"},"hidden":false,"lines":[{"type":{"value":"missing"},"loc":{"value":{"$":"tuple","v":["name"]}},"msg":{"value":"Field required"},"input":{"value":{"since":"never"}},"ctx":[],"known":true},{"type":{"value":"date_from_datetime_parsing"},"loc":{"value":{"$":"tuple","v":["since"]}},"msg":{"value":"Input should be a valid date or datetime, input is too short"},"input":{"value":"never"},"ctx":[[{"value":"error"},{"value":"input is too short"}]],"known":true}]}}'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.178799+00', 4, 217320898, 1, 0.000102, 'turn', 'done', 'frozen.v0_1.steps.act', '"turn 0"'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.178799+00', 4, 217320898, 1, 2.8e-05, 'turn', 'done', 'frozen.v0_1.steps.act', '"turn 0"'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.178799+00', 4, 217320898, 1, 1.8e-05, 'turn', 'done', 'frozen.v0_1.steps.act', '"turn 0"'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.178799+00', 4, 217320898, 1, 2e-05, 'turn', 'done', 'frozen.v0_1.steps.act', '"turn 0"'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.178799+00', 3, 82070829, 0, 0, 'early', 'done', 'everystep:child plain', '"early child"'),
	('01a2d71f-771d-9fdf-d75e-ab2d9b0a882a', '2020-01-01 12:00:13.178799+00', 2, 142827314, 0, 0, 'child', 'failed', 'everystep:child fails', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.180095+00', 10, 333777745, 1, 4.7e-05, 'second.undo', 'done', 'frozen.v0_1.steps.act', '"undo second"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.180095+00', 10, 333777745, 1, 2.9e-05, 'second.undo', 'retrying', 'frozen.v0_1.steps.flaky', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 84, in flaky\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.180095+00', 10, 333777745, 1, 0.000111, 'second.undo', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.180095+00', 10, 333777745, 1, 6.2e-05, 'second.undo', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.181967+00', 4, 86400, 0, 0, 'all.0.late', 'waiting', 'everystep:child sleeps', '{"token":"01a2d71f77dab5ca3afc07d43814d74d","child":"01a2d71f771c8482f7c47c7a7cb87941"}'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.181967+00', 5, 86401, 0, 0, 'all.1.late', 'waiting', 'everystep:child sleeps', '{"token":"01a2d71f77da00371a6da268cbecb8a3","child":"01a2d71f771c32ca3e4f32ba405948c9"}'),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:13.181967+00', 6, 86402, 0, 0, 'all.2.late', 'waiting', 'everystep:child sleeps', '{"token":"01a2d71f77da012ca3dc22e596f91196","child":"01a2d71f771c0ffd195d56cb79ca775f"}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.181967+00', 10, 987072829, 1, 6.5e-05, '10', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.181967+00', 10, 142827314, 1, 2.5e-05, '10', 'failed', 'frozen.v0_1.steps.make_unstorable', '{"type":"everystep.errors.UnstorableValue","message":"the step ''10'' (frozen.v0_1.steps.make_unstorable) returned a value that cannot be stored: cannot store value: this object is not a storable type; convert it to plain data, or add it with everystep.register","attrs":{},"traceback":"everystep.errors.UnstorableValue: the step ''10'' (frozen.v0_1.steps.make_unstorable) returned a value that cannot be stored: cannot store value: this object is not a storable type; convert it to plain data, or add it with everystep.register\n","classes":["everystep.errors:UnstorableValue","everystep.errors:EverystepError","builtins:Exception"],"doubt":true,"args":[{"value":"the step ''10'' (frozen.v0_1.steps.make_unstorable) returned a value that cannot be stored: cannot store value: this object is not a storable type; convert it to plain data, or add it with everystep.register"}]}'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.181967+00', 5, 288735719, 1, 3e-05, 'turn#2', 'done', 'frozen.v0_1.steps.act', '"turn 1"'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.181967+00', 5, 288735719, 1, 1.9e-05, 'turn#2', 'done', 'frozen.v0_1.steps.act', '"turn 1"'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.181967+00', 5, 288735719, 1, 1.7e-05, 'turn#2', 'done', 'frozen.v0_1.steps.act', '"turn 1"'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.181967+00', 5, 288735719, 1, 1.6e-05, 'turn#2', 'done', 'frozen.v0_1.steps.act', '"turn 1"'),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:13.183907+00', 11, 407313410, 1, 6.3e-05, 'first.undo', 'done', 'frozen.v0_1.steps.act', '"undo first"'),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.185142+00', 11, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:13.185142+00', 6, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:13.185142+00', 6, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.185142+00', 6, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.185142+00', 6, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-77da-b5ca-3afc-07d43814d74d', '2020-01-01 12:00:13.185142+00', 1, 853711959, 1, 6.5e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-77da-0037-1a6d-a268cbecb8a3', '2020-01-01 12:00:13.185142+00', 1, 853711959, 1, 2.4e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-77da-012c-a3dc-22e596f91196', '2020-01-01 12:00:13.185142+00', 1, 853711959, 1, 1.9e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.185142+00', 11, 407386867, 1, 1.8e-05, '11', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.185821+00', 11, 333777745, 0, 0, 'second.undo', 'waiting', 'frozen.v0_1.steps.flaky', '{"until":1577883206.9940717}'),
	('01a2d71f-77d6-10ae-dcdc-8703d41fd9cd', '2020-01-01 12:00:13.185821+00', 1, 930583945, 1, 4.8e-05, '1', 'done', 'frozen.v0_1.steps.act', '"turn 2"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.186624+00', 12, 883208385, 1, 5e-05, '12', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-77d6-10ae-dcdc-8703d41fd9cd', '2020-01-01 12:00:13.187287+00', 2, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.187794+00', 13, 644317768, 1, 6.1e-05, '13', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-77da-b5ca-3afc-07d43814d74d', '2020-01-01 12:00:13.188223+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":1577966413.187636}'),
	('01a2d71f-77da-0037-1a6d-a268cbecb8a3', '2020-01-01 12:00:13.188223+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":1577966414.187636}'),
	('01a2d71f-77da-012c-a3dc-22e596f91196', '2020-01-01 12:00:13.188223+00', 2, 0, 0, 0, 'pause', 'waiting', 'everystep:sleep', '{"until":1577966415.187636}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.18871+00', 14, 664348064, 1, 5.6e-05, '14', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.189956+00', 15, 394030586, 1, 5.7e-05, '15', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.190785+00', 16, 46744863, 1, 7.2e-05, '16', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.191347+00', 17, 1046440024, 1, 4.4e-05, '17', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.192035+00', 18, 689817370, 1, 3.9e-05, '18', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.192559+00', 19, 689817370, 1, 3.5e-05, '19', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.193091+00', 20, 984953080, 1, 3.6e-05, '20', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.193864+00', 21, 878672908, 1, 4.1e-05, '21', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.195382+00', 22, 243928881, 1, 4.3e-05, '22', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.196471+00', 23, 207850317, 1, 5.3e-05, '23', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.197035+00', 24, 661155664, 1, 4e-05, '24', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.197577+00', 25, 474360870, 1, 3.7e-05, '25', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.198227+00', 26, 243928881, 1, 5e-05, '26', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.198783+00', 27, 243928881, 1, 3.8e-05, '27', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.199965+00', 28, 243928881, 1, 3.9e-05, '28', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.200591+00', 29, 243928881, 1, 3.9e-05, '29', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.201224+00', 30, 415378939, 1, 3.8e-05, '30', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.202002+00', 31, 304699360, 1, 3.8e-05, '31', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.202561+00', 32, 616156672, 1, 4.3e-05, '32', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.203065+00', 33, 709399339, 1, 3.5e-05, '33', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.204207+00', 34, 908713634, 1, 4.5e-05, '34', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.204665+00', 35, 658749153, 1, 3.7e-05, '35', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.20524+00', 36, 607447246, 1, 3.4e-05, '36', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.205897+00', 37, 243928881, 1, 3.9e-05, '37', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.206669+00', 38, 865966300, 1, 3.5e-05, '38', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.207179+00', 39, 1006256949, 1, 3.4e-05, '39', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.207702+00', 40, 243928881, 1, 3.3e-05, '40', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.208213+00', 41, 243928881, 1, 3.3e-05, '41', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.208707+00', 42, 243928881, 1, 3.2e-05, '42', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.209187+00', 43, 193092370, 1, 3.2e-05, '43', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.210768+00', 44, 320206788, 1, 4.3e-05, '44', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.211471+00', 45, 661190584, 1, 3.9e-05, '45', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.211991+00', 46, 243928881, 1, 3.4e-05, '46', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.212507+00', 47, 243928881, 1, 3.4e-05, '47', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.213011+00', 48, 243928881, 1, 3.3e-05, '48', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.213609+00', 49, 243928881, 1, 4.1e-05, '49', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.21415+00', 50, 243928881, 1, 3.5e-05, '50', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.214651+00', 51, 243928881, 1, 3.7e-05, '51', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.215129+00', 52, 160492684, 1, 3.3e-05, '52', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.2156+00', 53, 521411176, 1, 3.2e-05, '53', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.216073+00', 54, 558449606, 1, 3.1e-05, '54', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.216594+00', 55, 323922680, 1, 3.4e-05, '55', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.217227+00', 56, 904232050, 1, 3.7e-05, '56', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.217801+00', 57, 40649262, 1, 3.8e-05, '57', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.218362+00', 58, 899913655, 1, 3.5e-05, '58', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.218873+00', 59, 243928881, 1, 3.3e-05, '59', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.219403+00', 60, 40649262, 1, 3.2e-05, '60', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.222021+00', 61, 40649262, 1, 6.9e-05, '61', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.222768+00', 62, 1069624744, 1, 6.3e-05, '62', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.223418+00', 63, 243928881, 1, 5.2e-05, '63', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.224022+00', 64, 243928881, 1, 5.1e-05, '64', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.224664+00', 65, 243928881, 1, 5.6e-05, '65', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.225364+00', 66, 243928881, 1, 4.6e-05, '66', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.226502+00', 67, 458679992, 1, 8e-05, '67', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.227079+00', 68, 243928881, 1, 4.7e-05, '68', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.228201+00', 69, 243928881, 1, 0.000104, '69', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.230758+00', 70, 243928881, 1, 8.8e-05, '70', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.231653+00', 71, 243928881, 1, 0.000113, '71', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.234243+00', 72, 325122797, 1, 8.7e-05, '72', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7720-ef80-9e67-a20d4ecd0355', '2020-01-01 12:00:13.235883+00', 1, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7720-1469-f245-5d385829837e', '2020-01-01 12:00:13.235883+00', 1, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.2365+00', 73, 48449044, 1, 7.6e-05, '73', 'done', 'frozen.v0_1.steps.act', '"digest"'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.237047+00', 74, 0, 0, 0, 'read', 'waiting', 'everystep:receive', '{"event":"read"}'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.238425+00', 75, 0, 0, 0, 'read', 'done', 'everystep:receive', '[null,true,-1,{"$":"int","v":"18446744073709551616"},{"$":"int","v":"0x200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"},1.5,-0.0,1e300,{"$":"float","v":"nan"},{"$":"float","v":"-inf"},"","it''s \\ \"é😀\"\n","nul \u0000",{"$":"str","v":"lone \\ud800"},{"$":"bytes","v":"AP8="},{"$":"bytearray","v":"YWI="},[1,[2]],{"$":"tuple","v":[1,{"$":"tuple","v":[2]}]},{"$":"set","v":[1,2]},{"$":"frozenset","v":[3]},{"$":"range","v":[1,9,2]},{"b":1,"a":2},{"$":"dict","v":[[1,"int"],[{"$":"tuple","v":[2,3]},"tuple"],[null,"none"]]},{"$":"dict","v":[["$","tuple"],["$t",1]]},{"$":"deque","v":[1],"maxlen":2},{"$":"ordereddict","v":{"b":1,"a":2}},{"$":"counter","v":{"a":2,"b":1}},{"$":"defaultdict","v":{"a":[1]},"factory":"list"},{"$":"datetime","v":"2020-01-02T03:04:05.000006"},{"$":"datetime","v":"2020-01-02T00:00:00+00:00"},{"$":"datetime","v":"2020-10-25T02:30:00+01:00","fold":1,"zone":"Europe/Paris"},{"$":"datetime","v":"2020-01-02T00:00:00-05:00","name":"EST"},{"$":"time","v":"01:02:00+00:00"},{"$":"date","v":"2020-01-02"},{"$":"timedelta","v":[-1,2,3]},{"$":"zoneinfo","v":"Europe/Paris"},{"$":"uuid","v":"00000000-0000-0000-0000-000000000005"},{"$":"decimal","v":"1.50"},{"$":"fraction","v":"1/3"},{"$":"complex","v":"(1+2j)"},{"$":"pattern","v":["a+",34]},{"$":"path","v":"a/b"},{"$":"pureposixpath","v":"/a"},{"$":"purewindowspath","v":"C:\\a"},{"$":"ipv4address","v":"192.0.2.1"},{"$":"ipv6address","v":"2001:db8::1"},{"$":"ipv4network","v":"192.0.2.0/24"},{"$":"ipv6network","v":"2001:db8::/32"},{"$":"ipv4interface","v":"192.0.2.1/24"},{"$":"ipv6interface","v":"2001:db8::1/32"},{"$":"frozen.v0_1.values:Colour","v":"RED"},{"$":"frozen.v0_1.values:Access","v":["READ","WRITE"]},{"$":"frozen.v0_1.values:Size","v":"LARGE"},{"$":"frozen.v0_1.values:Point","v":{"x":1,"y":2}},{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},{"$":"frozen.v0_1.values:Parcel","v":{"order":{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},"note":{"$":"unset","v":null}}},{"$":"frozen.v0_1.values:Customer","v":{"name":"Ana","since":{"$":"date","v":"2019-01-01"}},"extra":{"tier":2}},{"$":"frozen.v0_1.values:Money","v":500},{"$":"frozen.v0_1.values:Page[int]#1","v":{"items":[1]},"private":{"_cursor":9}},{"$":"frozen.v0_1.values:Tags","v":{"root":["a"]}},{"$":"frozen.v0_1.values:_local_class.<locals>.Local#2","v":{"number":1}},{"$":"pydantic.types:ByteSize","v":1024},{"$":"pydantic.networks:HttpUrl","v":"https://example.com/a?b=1"},{"$":"pydantic.networks:PostgresDsn","v":"postgresql://db1,db2/shop"},{"$":"pydantic.networks:NameEmail","v":["Ana","ana@example.com"]}]'),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.240064+00', 76, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7823-cdd9-8953-0d3fd70ba6e2', '2020-01-01 12:00:13.258283+00', 1, 142827314, 0, 0, 'child', 'waiting', 'everystep:child waits', '{"token":"01a2d71f7827b8a96622d1cc6cd2e870","child":"shared child"}'),
	('01a2d71f-7824-0c7c-b833-46fe89162438', '2020-01-01 12:00:13.258283+00', 1, 888351544, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_ever', '{"token":"01a2d71f7828f649aae0ec20eb9c0d75"}'),
	('01a2d71f-782d-9a96-c5c7-e8bdf969213b', '2020-01-01 12:00:13.265593+00', 1, 933808455, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_a_day', '{"token":"01a2d71f782fd57a92ea24dded4c469f"}'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.284467+00', 1, 719245547, 1, 0.203609, 'outer.0.2.1.1', 'done', 'frozen.v0_1.steps.hang', '"ay"'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.284467+00', 2, 800931962, 1, 0.203545, '1.1.1', 'done', 'frozen.v0_1.steps.hang', '"wait"'),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.284467+00', 2, 131191615, 1, 0.203502, 'first.1.1', 'done', 'frozen.v0_1.steps.hang', '"winner"'),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.285128+00', 3, 0, 0, 0, 'first.0.never', 'cancelled', 'everystep:receive', 'null'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.286602+00', 2, 108102883, 1, 0.00021, 'outer.0.2.1.2', 'done', 'frozen.v0_1.steps.act', '"ay goes on"'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.286602+00', 3, 1044406618, 1, 0.000193, '1.1.2', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.287348+00', 4, 191108820, 1, 0.000101, 'first.0.begin cleanup', 'done', 'frozen.v0_1.steps.act', '"begin cleanup"'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.288052+00', 4, 0, 0, 0, '1.0.never', 'cancelled', 'everystep:receive', 'null'),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.288975+00', 5, 0, 0, 0, 'first.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.290132+00', 5, 191108820, 1, 0.000134, '1.0.begin cleanup', 'done', 'frozen.v0_1.steps.act', '"begin cleanup"'),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.292409+00', 6, 0, 0, 0, '1.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-b124-2a3c-bb4b450eb85a', '2020-01-01 12:00:13.114861+00', 2, 1011261473, 1, 8.7e-05, '', 'void', '1', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-d696-4ca2-9a427c918cc2', '2020-01-01 12:00:13.301338+00', 2, 483929806, 1, 0.2, '1', 'doubted', 'frozen.v0_1.steps.time_out_once', '{"type":"TimeoutError","message":"the step ''1'' took over 0.2 s","attrs":{},"traceback":"TimeoutError: the step ''1'' took over 0.2 s\n","classes":["builtins:TimeoutError","builtins:OSError","builtins:Exception"],"doubt":true,"args":[{"value":"the step ''1'' took over 0.2 s"}]}'),
	('01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '2020-01-01 12:00:13.303548+00', 3, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '2020-01-01 12:00:13.306062+00', 4, 0, 0, 0, 'pause', 'cancelled', 'everystep:sleep', 'null'),
	('01a2d71f-771d-7efe-60ed-f48945f4742d', '2020-01-01 12:00:13.114861+00', 2, 1011261473, 1, 5.3e-05, '', 'void', '1', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-b124-2a3c-bb4b450eb85a', '2020-01-01 12:00:13.309869+00', 3, 1011261473, 1, 0.000243, '1', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.320108+00', 4, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-771d-7efe-60ed-f48945f4742d', '2020-01-01 12:00:13.321422+00', 3, 1011261473, 1, 0.000257, '1', 'done', 'frozen.v0_1.steps.broken', '"broken"'),
	('01a2d71f-771d-696c-5f89-745202dba0a8', '2020-01-01 12:00:13.321422+00', 2, 888519358, 0, 0, 'child', 'failed', 'everystep:child sleeps', '{"type":"everystep.errors.RunCancelled","message":"the run ''cancelled child'' was cancelled","attrs":{},"traceback":"everystep.errors.RunCancelled: the run ''cancelled child'' was cancelled\n","classes":["everystep.errors:RunCancelled","everystep.errors:EverystepError","builtins:Exception"],"args":[{"value":"the run ''cancelled child'' was cancelled"}]}'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.322617+00', 5, 0, 0, 0, 'go', 'cancelled', 'everystep:receive', 'null'),
	('01a2d71f-771d-696c-5f89-745202dba0a8', '2020-01-01 12:00:13.323225+00', 3, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-7efe-60ed-f48945f4742d', '2020-01-01 12:00:13.323225+00', 4, 882452221, 1, 0.000139, 'after', 'done', 'frozen.v0_1.steps.act', '"after"'),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:13.327621+00', 6, 10561117, 1, 8.9e-05, 'seat.undo', 'done', 'frozen.v0_1.steps.act', '"undo seat"'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.333002+00', 6, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.334092+00', 7, 0, 0, 0, '1.0.never', 'cancelled', 'everystep:receive', 'null'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.334092+00', 8, 0, 0, 0, '1.2.pause', 'cancelled', 'everystep:sleep', 'null'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.335928+00', 9, 191108820, 1, 0.000204, '1.0.begin cleanup', 'done', 'frozen.v0_1.steps.act', '"begin cleanup"'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.336598+00', 10, 0, 0, 0, '1.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.344064+00', 4, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.345259+00', 5, 0, 0, 0, 'go', 'cancelled', 'everystep:receive', 'null'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.346149+00', 6, 10561117, 1, 0.000168, 'seat.undo', 'done', 'frozen.v0_1.steps.act', '"undo seat"'),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.34753+00', 11, 142827314, 0, 0, '1.1.child', 'cancelled', 'everystep:child in_time', 'null'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.485822+00', 3, 1037322302, 1, 0.404853, 'outer.1.2.0.1', 'done', 'frozen.v0_1.steps.hang', '"bx"'),
	('01a2d71f-7720-ef80-9e67-a20d4ecd0355', '2020-01-01 12:00:13.485822+00', 2, 30510149, 1, 0.40472, '1', 'done', 'frozen.v0_1.steps.hang', '"train"'),
	('01a2d71f-7720-1469-f245-5d385829837e', '2020-01-01 12:00:13.485822+00', 2, 30510149, 1, 0.4047, '1', 'done', 'frozen.v0_1.steps.hang', '"train"'),
	('01a2d71f-7720-ef80-9e67-a20d4ecd0355', '2020-01-01 12:00:13.487303+00', 3, 512976174, 0, 0, 'stop', 'cancelled', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7720-1469-f245-5d385829837e', '2020-01-01 12:00:13.487303+00', 3, 2296404, 0, 0, 'apologise', 'cancelled', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.487929+00', 4, 775021441, 1, 0.000147, 'outer.1.2.0.2', 'done', 'frozen.v0_1.steps.act', '"bx goes on"'),
	('01a2d71f-7720-ef80-9e67-a20d4ecd0355', '2020-01-01 12:00:13.488615+00', 4, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7720-1469-f245-5d385829837e', '2020-01-01 12:00:13.488615+00', 4, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.489173+00', 5, 74229886, 1, 5.4e-05, 'outer.1.2.1.1', 'done', 'frozen.v0_1.steps.act', '"by goes on"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.490119+00', 6, 836873916, 1, 9.3e-05, 'outer.1.3', 'done', 'frozen.v0_1.steps.act', '"b joins"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.490653+00', 7, 0, 0, 0, 'outer.1.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.687805+00', 8, 403565991, 1, 0.606932, 'outer.2.2', 'done', 'frozen.v0_1.steps.hang', '"c"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.68926+00', 9, 776586917, 1, 0.000163, 'outer.2.3', 'done', 'frozen.v0_1.steps.act', '"c goes on"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.889876+00', 10, 924785870, 1, 0.809049, 'outer.0.2.0.1', 'done', 'frozen.v0_1.steps.hang', '"ax"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.891153+00', 11, 760412847, 1, 0.000166, 'outer.0.2.0.2', 'done', 'frozen.v0_1.steps.act', '"ax goes on"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.891798+00', 12, 350531122, 1, 6.7e-05, 'outer.0.3', 'done', 'frozen.v0_1.steps.act', '"a joins"'),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.892391+00', 13, 0, 0, 0, 'outer.0.go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7b45-93c6-86ec-632334b7f295', '2020-01-01 12:00:14.553388+00', 1, 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-7b46-96ee-d96a-f34972f32caa', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-8867-3935-1bf65ce26b31', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:14.553388+00', 1, 844386040, 0, 0, 'first', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-745c-6587-4230eb72ed02', '2020-01-01 12:00:14.553388+00', 1, 933808455, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_at_a_time', '{"token":"01a2d71f7d30773920399e516bb68433"}'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.553388+00', 1, 0, 0, 0, '', 'renamed', '', '{"charge":"charge card","fax":null,"1":"named"}'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.553388+00', 2, 0, 0, 0, 'fraud', 'done', 'everystep:patched', 'true'),
	('01a2d71f-7b44-fe8b-e546-8bb79199142e', '2020-01-01 12:00:14.553388+00', 1, 853711959, 1, 0.000175, 'before', 'done', 'frozen.v0_1.steps.act', '"before"'),
	('01a2d71f-7b46-96ee-d96a-f34972f32caa', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 4.2e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 2.2e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 2.9e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 2e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-8867-3935-1bf65ce26b31', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 1.8e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 1.6e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:14.563625+00', 2, 844386040, 1, 1.6e-05, 'first', 'done', 'frozen.v0_1.steps.act', '"first"'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.563625+00', 3, 556378489, 1, 5.1e-05, 'check fraud', 'done', 'frozen.v0_1.steps.act', '"check fraud"'),
	('01a2d71f-7b44-0b49-b962-3a9e0fa8c98f', '2020-01-01 12:00:14.56641+00', 1, 426497563, 1, 0.001206, '1', 'done', 'frozen.v0_1.steps.transact', '"committed"'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:14.57485+00', 5, 0, 0, 0, '', 'renamed', '', '{"charge":"charge card","fax":null,"1":"named"}'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:14.57485+00', 6, 0, 0, 0, 'fraud', 'done', 'everystep:patched', 'false'),
	('01a2d71f-7b46-9901-40a7-d828064e2558', '2020-01-01 12:00:14.574236+00', 1, 596538860, 1, 2.5e-05, '1.0.1', 'done', 'frozen.v0_1.steps.act', '"a"'),
	('01a2d71f-7b46-9901-40a7-d828064e2558', '2020-01-01 12:00:14.574236+00', 2, 1066715343, 1, 2.8e-05, '1.1.1', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-7b46-96ee-d96a-f34972f32caa', '2020-01-01 12:00:14.944841+00', 3, 1069729154, 0, 0, 'leg', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.944841+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.944841+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.944841+00', 3, 694914918, 0, 0, 'second', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-8867-3935-1bf65ce26b31', '2020-01-01 12:00:14.944841+00', 3, 1069729154, 0, 0, 'leg', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '2020-01-01 12:00:14.944841+00', 3, 1069729154, 0, 0, 'leg', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:14.944841+00', 3, 577768171, 0, 0, 'last', 'started', 'frozen.v0_1.steps.hang', 'null'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.944841+00', 4, 297181745, 1, 0.000158, 'charge card', 'done', 'frozen.v0_1.steps.act', '"charge"'),
	('01a2d71f-7b46-9901-40a7-d828064e2558', '2020-01-01 12:00:14.947555+00', 3, 0, 0, 0, '1.2.pause', 'waiting', 'everystep:sleep', '{"until":1577966414.576772}'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.949363+00', 4, 694914918, 1, 3e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.949363+00', 4, 694914918, 1, 2.1e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.949363+00', 4, 694914918, 1, 1.8e-05, 'second', 'done', 'frozen.v0_1.steps.act', '"second"'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.949363+00', 5, 671138206, 1, 4.2e-05, 'named', 'done', 'frozen.v0_1.steps.act', '"unnamed"'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.950059+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.950059+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.950059+00', 5, 532987252, 0, 0, 'third', 'started', 'frozen.v0_1.steps.act', 'null'),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.950059+00', 6, 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}'),
	('01a2d71f-7b46-745c-6587-4230eb72ed02', '2020-01-01 12:00:14.950675+00', 2, 933808455, 0, 0, '1', 'ready', 'frozen.v0_1.steps.one_at_a_time', '{"token" : "01a2d71f7d30773920399e516bb68433"}'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:14.950675+00', 7, 0, 0, 0, 'paid', 'done', 'everystep:receive', 'null'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.951743+00', 6, 532987252, 1, 6.9e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.951743+00', 6, 532987252, 1, 2.3e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.951743+00', 6, 532987252, 1, 1.7e-05, 'third', 'done', 'frozen.v0_1.steps.act', '"third"'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:14.952091+00', 8, 355563275, 1, 5.4e-05, 'pack', 'done', 'frozen.v0_1.steps.act', '"pack"'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.952388+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.decline', 'null'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.952388+00', 7, 419728928, 0, 0, 'fourth', 'started', 'frozen.v0_1.steps.lose_connection', 'null'),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.952388+00', 7, 903344014, 1, 3.4e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:14.95266+00', 9, 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.95373+00', 8, 419728928, 1, 4.9e-05, 'fourth', 'failed', 'frozen.v0_1.steps.decline', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.95373+00', 8, 419728928, 1, 5.5e-05, 'fourth', 'failed', 'frozen.v0_1.steps.lose_connection', '{"type":"ConnectionResetError","message":"reset by peer","attrs":{},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 70, in lose_connection\n    raise ConnectionResetError(\"reset by peer\")\nConnectionResetError: reset by peer\n","classes":["builtins:ConnectionResetError","builtins:ConnectionError","builtins:OSError","builtins:Exception"],"args":[{"value":"reset by peer"}]}'),
	('01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.954425+00', 9, 903344014, 1, 5.1e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.954425+00', 9, 903344014, 1, 2.2e-05, 'third.undo', 'done', 'frozen.v0_1.steps.act', '"undo third"'),
	('01a2d71f-7f36-6750-21b7-73907a9c2d88', '2020-01-01 12:00:15.068664+00', 1, 933808455, 0, 0, '1', 'waiting', 'frozen.v0_1.steps.one_at_a_time', '{"token":"01a2d71f7f3a424f3fa85f92132d1b2a"}'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:15.077585+00', 4, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '2020-01-01 12:00:15.077585+00', 4, 0, 0, 0, '', 'cancel', '', '"cancel"'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:15.351817+00', 5, 577768171, 1, 0.402738, 'last', 'done', 'frozen.v0_1.steps.hang', '"last"'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:15.352781+00', 6, 0, 0, 0, 'last.end', 'cancelled', 'everystep:saga', 'null'),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:15.353457+00', 7, 490783148, 1, 0.000153, 'last.undo', 'done', 'frozen.v0_1.steps.act', '"undo last"'),
	('01a2d71f-771d-baa1-4c93-94e3a52c2392', '2020-01-01 12:00:13.178799+00', 2, 142827314, 0, 0, '', 'void', 'child', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-5a09-2905-ccb2fa080fa8', '2020-01-01 12:00:16.698886+00', 2, 483929806, 0, 0, 'wire', 'done', 'frozen.v0_1.steps.hang', '"by hand"');

INSERT INTO frozen_schema.runs VALUES
	('01a2d71f-4c2d-df3d-f1f9-9bb0f54c046e', '01a2d71f-4c2d-df3d-f1f9-9bb0f54c046e', '2020-01-01 12:00:01.999728+00', '2020-01-01 12:00:02.029322+00', '2020-01-01 12:00:01.999728+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'yearly@2020-01-01T00:00:00Z', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:02.029322+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'plain/82ceab41d54aff97343897c383662d47', '[["tick"],{}]', '"tick"'),
	('01a2d71f-4469-52c5-4ba0-b940afba502a', '01a2d71f-4469-52c5-4ba0-b940afba502a', '2020-01-01 12:00:00.015622+00', '2020-01-01 12:00:12.93381+00', '2020-01-01 12:00:00.015622+00', 0, 6, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'crashes', 'kills', 'blocked', NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, '{}', NULL, NULL, NULL, '{"keys": [], "reason": "crashes", "message": "its worker died 3 times just after taking it up, so its next step probably kills the process or exhausts its memory. Fix that, then resume the run"}', NULL, NULL, 'kills/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771a-9046-7c6d-21f8eb57a7d0', '01a2d71f-771a-9046-7c6d-21f8eb57a7d0', '2020-01-01 12:00:12.998855+00', '2020-01-01 12:00:12.998852+00', '2020-01-01 12:00:12.998852+00', 0, 0, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'delayed', 'plain', 'queued', NULL, '2020-01-02 12:00:12.998855+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'plain/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771a-cb54-dd2f-a837e53df105', '01a2d71f-771a-cb54-dd2f-a837e53df105', '2020-01-01 12:00:12.998856+00', '2020-01-01 12:00:12.998852+00', '2020-01-01 12:00:12.998852+00', 0, 0, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'delayed for ages', 'plain', 'queued', NULL, '2519-09-02 12:00:12.998856+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'plain/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771a-1ba1-ec23-9f1cca0cdcd7', '01a2d71f-771a-1ba1-ec23-9f1cca0cdcd7', '2020-01-01 12:00:12.998852+00', '2020-01-01 12:00:13.114861+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'done', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.114861+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'plain/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '"work"'),
	('01a2d71f-771d-c482-7e75-3137a04f5daf', '01a2d71f-771d-c482-7e75-3137a04f5daf', '2020-01-01 12:00:12.998878+00', '2020-01-01 12:00:13.114861+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'failed in a fork', 'fails_in_fork', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.114861+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": []}', NULL, 'fails_in_fork/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771b-8a40-da34-fb7e5f4cacd1', '01a2d71f-771b-8a40-da34-fb7e5f4cacd1', '2020-01-01 12:00:12.998867+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'deadline passed', 'overdue', 'parked', NULL, '2020-01-02 12:00:13.026181+00', '2020-01-02 12:00:13.026181+00', NULL, 86400, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'overdue/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-85c8-2b82-f5d9c371c081', '01a2d71f-771d-85c8-2b82-f5d9c371c081', '2020-01-01 12:00:12.998876+00', '2020-01-01 12:00:13.137275+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'child ended unseen', 'parent', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{child}', NULL, NULL, NULL, NULL, NULL, NULL, 'parent/95cb55944d5d08068bc850c8b58f91d4', '[["waits","forced child"],{}]', NULL),
	('01a2d71f-771d-7e98-7281-ce615c92d2ef', '01a2d71f-771d-7e98-7281-ce615c92d2ef', '2020-01-01 12:00:12.998877+00', '2020-01-01 12:00:13.142402+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'failed', 'fails', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.142402+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": []}', NULL, 'fails/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771b-e547-4b10-68736528c9df', '01a2d71f-771b-e547-4b10-68736528c9df', '2020-01-01 12:00:12.998869+00', '2020-01-01 12:00:13.174527+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'back-off', 'retries', 'parked', NULL, '2020-01-01 12:48:48.862933+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, NULL, NULL, NULL, 'retries/fa49171b25502e3de7cd76637f0c6f2f', '[[false],{}]', NULL),
	('01a2d71f-771d-17ba-b196-387ec8483acd', '01a2d71f-771d-17ba-b196-387ec8483acd', '2020-01-01 12:00:12.99888+00', '2020-01-01 12:00:13.185821+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'failed and undone', 'unwinds', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.185821+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'unwinds/84f82c50a51888016a03c67d73e707db', '[["act"],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 64, in decline\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	('01a2d71f-771b-1bb3-61e2-eaf88c3f4289', '01a2d71f-771b-1bb3-61e2-eaf88c3f4289', '2020-01-01 12:00:12.998863+00', '2020-01-01 12:00:13.194445+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'event timed out', 'expires', 'parked', NULL, '2020-01-02 12:00:13.134354+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'expires/d9890ce66e4732cedb6076549bde2cb8', '[[86400],{}]', NULL),
	('01a2d71f-771b-864c-f2c5-e8d165d523da', '01a2d71f-771b-864c-f2c5-e8d165d523da', '2020-01-01 12:00:12.998868+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'deadline ahead', 'in_time', 'parked', NULL, '2519-09-02 12:00:13.026181+00', '2519-09-02 12:00:13.026181+00', NULL, 15768000000, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'in_time/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-1074-9365-c7cb0c386db5', '01a2d71f-776f-a6b7-48cb-c611e5bddbb2', '2020-01-01 12:00:12.998858+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:13.07538+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'by name, begun', 'typed', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'typed/e39f0e5887a5fd17ec2005569e57f7d1', '[[{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}}],{}]', NULL),
	('01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '01a2d71f-771b-6cf3-1fa4-c480ba34b47e', '2020-01-01 12:00:12.99886+00', '2020-01-01 12:00:13.209796+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'event', 'waits', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-9000-8f4e-8f86be332a48', '01a2d71f-771b-9000-8f4e-8f86be332a48', '2020-01-01 12:00:12.998861+00', '2020-01-01 12:00:13.209796+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'event sent', 'waits', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-d1d2-1fc7-a23ea4c8fd2b', '01a2d71f-77d6-10ae-dcdc-8703d41fd9cd', '2020-01-01 12:00:12.998859+00', '2020-01-01 12:00:13.209796+00', '2020-01-01 12:00:13.178799+00', 0, 2, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'continued', 'counts', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'counts/18d4b18a897983446f4dd24567dbd252', '[[2,[1]],{}]', NULL),
	('01a2d71f-771a-181c-dd8e-585e8657210a', '01a2d71f-771a-181c-dd8e-585e8657210a', '2020-01-01 12:00:12.998853+00', '2020-01-01 12:00:13.329481+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 1, 0, 0, 0, false, true, false, false, false, false, 'cancelled', 'in_time', 'cancelled', NULL, NULL, '2519-09-02 12:00:13.026181+00', '2020-01-01 12:00:13.329481+00', 15768000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'in_time/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '"cancel"'),
	('01a2d71f-771d-696c-5f89-745202dba0a8', '01a2d71f-771d-696c-5f89-745202dba0a8', '2020-01-01 12:00:12.998875+00', '2020-01-01 12:00:13.348015+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'child cancelled', 'outlives', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'outlives/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-166f-6900-494cd309ab1b', '01a2d71f-771b-166f-6900-494cd309ab1b', '2020-01-01 12:00:12.998857+00', '2020-01-01 12:00:12.998852+00', '2020-01-01 12:00:12.998852+00', 0, 0, 0, 1, 0, 0, 0, true, false, false, false, false, false, 'unserved', 'unserved', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'unserved/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-5a4a-ba70-5d2b6073da58', '01a2d71f-771b-5a4a-ba70-5d2b6073da58', '2020-01-01 12:00:12.998872+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'progress', 'publishes', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'publishes/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771b-a06d-6ebd-267089baa8d2', '01a2d71f-771b-a06d-6ebd-267089baa8d2', '2020-01-01 12:00:12.998873+00', '2020-01-01 12:00:13.137275+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'parent', 'parent', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{child}', NULL, NULL, NULL, NULL, NULL, NULL, 'parent/10acd7ed454447e7c40a6d1b92627e2b', '[["waits","shared child"],{}]', NULL),
	('01a2d71f-771b-2ca2-dd68-508ddb9ae14a', '01a2d71f-771b-2ca2-dd68-508ddb9ae14a', '2020-01-01 12:00:12.998865+00', '2020-01-01 12:00:13.145378+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'timer at a date', 'sleeps', 'parked', NULL, '2021-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, 'sleeps/d221f324addb1de041de438ce2b0646b', '[[{"$":"datetime","v":"2021-01-01T00:00:00+00:00"}],{}]', NULL),
	('01a2d71f-771b-14a5-2431-cc909128b5e7', '01a2d71f-771b-14a5-2431-cc909128b5e7', '2020-01-01 12:00:12.998864+00', '2020-01-01 12:00:13.174527+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'timer', 'sleeps', 'parked', NULL, '2020-01-02 12:00:13.139977+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, 'sleeps/d9890ce66e4732cedb6076549bde2cb8', '[[86400],{}]', NULL),
	('01a2d71f-771b-bbdc-8d4b-5f70e8d9fa2e', '01a2d71f-771b-bbdc-8d4b-5f70e8d9fa2e', '2020-01-01 12:00:12.998866+00', '2020-01-01 12:00:13.174527+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'long timer', 'sleeps', 'parked', NULL, '2519-09-02 12:00:13.139976+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, 'sleeps/158cba807927618c9e2d69a403288622', '[[15768000000],{}]', NULL),
	('01a2d71f-771b-69bb-ace0-e6922418a3f0', '01a2d71f-771b-69bb-ace0-e6922418a3f0', '2020-01-01 12:00:12.99887+00', '2020-01-01 12:00:13.174527+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'last back-off', 'retries', 'parked', NULL, '2020-01-01 12:57:22.359442+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, NULL, NULL, NULL, 'retries/49960d78bcca7babfaf3a3657318c261', '[[true],{}]', NULL),
	('01a2d71f-771d-9fdf-d75e-ab2d9b0a882a', '01a2d71f-771d-9fdf-d75e-ab2d9b0a882a', '2020-01-01 12:00:12.998879+00', '2020-01-01 12:00:13.181967+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 0, 0, 0, 0, false, false, false, false, false, false, 'failed of a child', 'parent', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.181967+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": [{"child": "01a2d71f771df7c00933f43ed4a1e9e3", "token": "01a2d71f7751282e2a1c26565e4bd292"}]}', NULL, 'parent/4fd85c28d6fa442211dc22b74a7d3649', '[["fails"],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771b-6f8b-2b33-e970b3362d61', '01a2d71f-771b-6f8b-2b33-e970b3362d61', '2020-01-01 12:00:12.998862+00', '2020-01-01 12:00:13.194445+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'typed event', 'expires', 'parked', NULL, '2519-09-02 12:00:13.134354+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'expires/158cba807927618c9e2d69a403288622', '[[15768000000],{}]', NULL),
	('01a2d71f-771b-7c77-de9f-f118c085b2d8', '01a2d71f-771b-7c77-de9f-f118c085b2d8', '2020-01-01 12:00:12.998871+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:12.998852+00', 0, 1, 2, 1, 0, 0, 0, false, false, false, false, false, false, 'unread', 'listens', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'listens/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771c-224e-b002-3294e8c1e00d', '01a2d71f-771c-224e-b002-3294e8c1e00d', '2020-01-01 12:00:12.998874+00', '2020-01-01 12:00:13.205897+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 3, 0, 0, 0, false, false, false, false, false, false, 'family', 'family', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{all.0.late,all.1.late,all.2.late}', NULL, NULL, NULL, NULL, NULL, NULL, 'family/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b44-fe8b-e546-8bb79199142e', '01a2d71f-7b44-fe8b-e546-8bb79199142e', '2020-01-01 12:00:14.057738+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'cut off', 'works', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'works/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7823-cdd9-8953-0d3fd70ba6e2', '01a2d71f-7823-cdd9-8953-0d3fd70ba6e2', '2020-01-01 12:00:13.253707+00', '2020-01-01 12:00:13.282293+00', '2020-01-01 12:00:13.253707+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'second parent', 'parent', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{child}', NULL, NULL, NULL, NULL, NULL, NULL, 'parent/10acd7ed454447e7c40a6d1b92627e2b', '[["waits","shared child"],{}]', NULL),
	('01a2d71f-7824-0c7c-b833-46fe89162438', '01a2d71f-7824-0c7c-b833-46fe89162438', '2020-01-01 12:00:13.255046+00', '2020-01-01 12:00:13.283509+00', '2020-01-01 12:00:13.255046+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, true, false, 'long rate awaited', 'limited', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, NULL, NULL, NULL, 'limited/4586d5b343e27f78a9019d9626855a3d', '[["one_ever","a"],{}]', NULL),
	('01a2d71f-782d-9a96-c5c7-e8bdf969213b', '01a2d71f-782d-9a96-c5c7-e8bdf969213b', '2020-01-01 12:00:13.263081+00', '2020-01-01 12:00:13.288975+00', '2020-01-01 12:00:13.263081+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, true, false, 'step''s rate awaited', 'limited', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, NULL, NULL, NULL, 'limited/8a9d0a806687715b899edeacb144ad19', '[["one_a_day"],{}]', NULL),
	('01a2d71f-7849-0281-c75b-8001b85b94e6', '01a2d71f-7849-0281-c75b-8001b85b94e6', '2020-01-01 12:00:13.291942+00', '2020-01-01 12:00:13.291942+00', '2020-01-01 12:00:13.291942+00', 0, 0, 0, 1, 0, 0, 0, false, false, false, false, true, false, 'rate awaited', 'daily', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[{"size": 1, "bucket": "workflow daily/86400.0/1/", "period": 86400.0}]', NULL, NULL, NULL, 'daily/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7849-5897-8907-ba5594f83358', '01a2d71f-7849-5897-8907-ba5594f83358', '2020-01-01 12:00:13.291943+00', '2020-01-01 12:00:13.291943+00', '2020-01-01 12:00:13.291942+00', 0, 0, 0, 1, 0, 0, 0, false, false, false, false, true, false, 'slot awaited', 'exclusive', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[{"size": 1, "bucket": "workflow exclusive/at once by key/1/\"a\"", "period": null}]', NULL, NULL, NULL, 'exclusive/ca1ab0b9c83ad0fd6b83db789f05103e', '[["a"],{}]', NULL),
	('01a2d71f-771a-82bc-f2fb-98b31d5d2fd1', '01a2d71f-771a-82bc-f2fb-98b31d5d2fd1', '2020-01-01 12:00:12.998854+00', '2020-01-01 12:00:13.312062+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'forced', 'in_time', 'cancelled', NULL, NULL, '2519-09-02 12:00:13.026181+00', '2020-01-01 12:00:13.312062+00', 15768000000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'in_time/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '"force"'),
	('01a2d71f-7b45-93c6-86ec-632334b7f295', '01a2d71f-7b45-93c6-86ec-632334b7f295', '2020-01-01 12:00:14.05774+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'doubt, unnoticed', 'wires', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-96ee-d96a-f34972f32caa', '01a2d71f-7b46-96ee-d96a-f34972f32caa', '2020-01-01 12:00:14.057742+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'leg cut off', 'leg_cut_off', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'leg_cut_off/49960d78bcca7babfaf3a3657318c261', '[[true],{}]', NULL),
	('01a2d71f-7b46-9901-40a7-d828064e2558', '01a2d71f-7b46-9901-40a7-d828064e2558', '2020-01-01 12:00:14.057746+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'fork cut off', 'fork_cut_off', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'fork_cut_off/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-8867-3935-1bf65ce26b31', '01a2d71f-7b46-8867-3935-1bf65ce26b31', '2020-01-01 12:00:14.057747+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 1, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel of a dead worker''s run', 'leg_cut_off', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'leg_cut_off/fa49171b25502e3de7cd76637f0c6f2f', '[[false],{}]', NULL),
	('01a2d71f-771d-172c-3fde-2454c8607cdb', '01a2d71f-771d-172c-3fde-2454c8607cdb', '2020-01-01 12:00:12.998881+00', '2020-01-01 12:00:16.697775+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, true, false, false, false, false, false, 'resumed', 'fails', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, '01a2d71f-8591-daba-069e-297ee63847f3', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": []}', NULL, 'fails/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7721-154f-5d4b-4dcef25c77de', '01a2d71f-7721-154f-5d4b-4dcef25c77de', '2020-01-01 12:00:13.012602+00', '2020-01-01 12:00:13.114861+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, false, true, false, 'rate used', 'daily', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.114861+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[{"size": 1, "bucket": "workflow daily/86400.0/1/", "period": 86400.0}]', NULL, NULL, NULL, 'daily/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '"work"'),
	('01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '01a2d71f-771d-bd4d-f4d4-d8fa38d6e864', '2020-01-01 12:00:13.012589+00', '2020-01-01 12:00:13.153679+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo needs a result', 'leg_in_doubt', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{leg}', NULL, NULL, NULL, '{"keys": ["leg"], "reason": "doubt", "message": "the leg ''leg'' may have had its effect, and its undo needs its result. Resolve it with that result, with an error if it did not happen, or with a retry"}', NULL, NULL, 'leg_in_doubt/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-3c64-87f8-bf8392b5e9f4', '01a2d71f-7720-3c64-87f8-bf8392b5e9f4', '2020-01-01 12:00:13.012601+00', '2020-01-01 12:00:13.166334+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, true, true, false, 'slot held', 'exclusive', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, '[{"size": 1, "bucket": "workflow exclusive/at once by key/1/\"a\"", "period": null}]', NULL, NULL, NULL, 'exclusive/ca1ab0b9c83ad0fd6b83db789f05103e', '[["a"],{}]', NULL),
	('01a2d71f-7721-c12c-5342-8843fcb01cd8', '01a2d71f-7721-c12c-5342-8843fcb01cd8', '2020-01-01 12:00:13.012607+00', '2020-01-01 12:00:13.174527+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'renamed in a back-off', 'payment', 'parked', NULL, '2020-01-01 12:57:56.791776+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{pay}', NULL, NULL, NULL, NULL, NULL, NULL, 'payment/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '01a2d71f-771d-ffdf-3b30-6dc74e7393d5', '2020-01-01 12:00:13.012586+00', '2020-01-01 12:00:13.189131+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo backs off', 'unwinds', 'parked', NULL, '2020-01-01 12:53:26.994072+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{second.undo}', NULL, NULL, NULL, NULL, NULL, NULL, 'unwinds/f139a349361e4e804908c52ccf9ef0b5', '[["flaky"],{}]', NULL),
	('01a2d71f-7720-9d0c-8b19-26e1d72d0c08', '01a2d71f-7720-9d0c-8b19-26e1d72d0c08', '2020-01-01 12:00:13.012593+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'race for an event', 'races', 'parked', NULL, '2519-09-02 12:00:13.134354+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{bidding.0.go,bidding.1.closing}', NULL, NULL, NULL, NULL, NULL, NULL, 'races/158cba807927618c9e2d69a403288622', '[[15768000000],{}]', NULL),
	('01a2d71f-7720-cf18-86a1-02c3b20f150f', '01a2d71f-7720-cf18-86a1-02c3b20f150f', '2020-01-01 12:00:13.012594+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'race for a timer', 'races', 'parked', NULL, '2020-01-02 12:00:13.134354+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{bidding.0.go,bidding.1.closing}', NULL, NULL, NULL, NULL, NULL, NULL, 'races/d9890ce66e4732cedb6076549bde2cb8', '[[86400],{}]', NULL),
	('01a2d71f-7720-619a-06bb-028c68ec919b', '01a2d71f-7720-619a-06bb-028c68ec919b', '2020-01-01 12:00:13.012595+00', '2020-01-01 12:00:13.199303+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'race won', 'race_won', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'race_won/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '01a2d71f-771d-7e3d-2af4-fa6c7da7deae', '2020-01-01 12:00:13.012583+00', '2020-01-01 12:00:13.203551+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'saga completes', 'trip', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'trip/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-ad8e-5487-05c7e635d689', '01a2d71f-771d-ad8e-5487-05c7e635d689', '2020-01-01 12:00:13.012584+00', '2020-01-01 12:00:13.203551+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'saga fails', 'trip', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'trip/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-9af3-5e68-a55fe597b856', '01a2d71f-771d-9af3-5e68-a55fe597b856', '2020-01-01 12:00:13.012585+00', '2020-01-01 12:00:13.203551+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'saga is cancelled', 'trip', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'trip/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '01a2d71f-7720-b9b1-b4f1-0f276ae920ce', '2020-01-01 12:00:13.012596+00', '2020-01-01 12:00:13.315079+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'loser cleaning up', 'race_with_cleanup', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{first.0.go}', NULL, NULL, NULL, NULL, NULL, NULL, 'race_with_cleanup/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-b128-e44b-76a62c6c64f4', '01a2d71f-7720-b128-e44b-76a62c6c64f4', '2020-01-01 12:00:13.012592+00', '2020-01-01 12:00:13.316886+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'failing fast', 'fails_fast', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1.0.go}', NULL, NULL, NULL, NULL, NULL, NULL, 'fails_fast/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-74a3-1bd8-07504a98edcc', '01a2d71f-771d-74a3-1bd8-07504a98edcc', '2020-01-01 12:00:13.01259+00', '2020-01-01 12:00:13.917511+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'interleaved', 'interleaves', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{outer.1.go,outer.0.go}', NULL, NULL, NULL, NULL, NULL, NULL, 'interleaves/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-d696-4ca2-9a427c918cc2', '01a2d71f-771d-d696-4ca2-9a427c918cc2', '2020-01-01 12:00:13.012582+00', '2020-01-01 12:00:13.304102+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'doubt, timed out', 'wires_slowly', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, '{"keys": ["1"], "reason": "doubt", "message": "''1'' runs at most once and timed out, so it may or may not have had its effect. Find out, then resolve it with a result, an error, or a retry"}', NULL, NULL, 'wires_slowly/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-ef80-9e67-a20d4ecd0355', '01a2d71f-7720-ef80-9e67-a20d4ecd0355', '2020-01-01 12:00:13.012599+00', '2020-01-01 12:00:13.51178+00', '2020-01-01 12:00:13.01258+00', 0, 1, 2, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel in a finally', 'cancelled_in_finally', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled_in_finally/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-1469-f245-5d385829837e', '01a2d71f-7720-1469-f245-5d385829837e', '2020-01-01 12:00:13.0126+00', '2020-01-01 12:00:13.51178+00', '2020-01-01 12:00:13.01258+00', 0, 1, 2, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel in an except', 'cancelled_in_except', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled_in_except/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7722-bedc-5f23-ceb4dfc27e72', '01a2d71f-7722-bedc-5f23-ceb4dfc27e72', '2020-01-01 12:00:13.012608+00', '2020-01-01 12:00:14.57485+00', '2020-01-01 12:00:13.01258+00', 0, 2, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'code', 'misfit', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{}', '{c684c2f7df3bc4158ac19bb0ec7f0fcd}', NULL, NULL, '{"keys": [], "reason": "code", "message": "the run recorded ''before'' (frozen.v0_1.steps.act), but the name ''before'' is no longer in the code, which now asks for ''renamed without a word'' (frozen.v0_1.steps.act, at /app/frozen/v0_1/steps.py:29). If it was renamed, declare renamed={\"before\": \"renamed without a word\"}. If it was removed, declare renamed={\"before\": None}."}', NULL, NULL, 'misfit/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-57cb-330a-0e77f712572a', '01a2d71f-771d-57cb-330a-0e77f712572a', '2020-01-01 12:00:12.998885+00', '2020-01-01 12:00:16.633086+00', '2020-01-01 12:00:12.998852+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'doubt, happened', 'wires', 'blocked', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, '{wire}', NULL, NULL, NULL, '{"keys": ["wire"], "reason": "doubt", "message": "''wire'' runs at most once and was cut off, so it may or may not have had its effect. Find out, then resolve it with a result, an error, or a retry"}', NULL, NULL, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-6669-adaa-7382917fe27d', '01a2d71f-771d-6669-adaa-7382917fe27d', '2020-01-01 12:00:12.998886+00', '2020-01-01 12:00:16.633086+00', '2020-01-01 12:00:12.998852+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'doubt, did not happen', 'wires', 'blocked', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, '{wire}', NULL, NULL, NULL, '{"keys": ["wire"], "reason": "doubt", "message": "''wire'' runs at most once and was cut off, so it may or may not have had its effect. Find out, then resolve it with a result, an error, or a retry"}', NULL, NULL, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-baa1-4c93-94e3a52c2392', '01a2d71f-771d-baa1-4c93-94e3a52c2392', '2020-01-01 12:00:12.998882+00', '2020-01-01 12:00:16.695549+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 0, 0, 0, 0, true, false, false, false, false, false, 'resumed with a child', 'parent', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, '01a2d71f-8591-32a4-ebac-689f49b8f3aa', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": [{"child": "01a2d71f771d1243ab554da908be5a5a", "token": "01a2d71f77524d7baa81d29e524c1835"}]}', NULL, 'parent/4fd85c28d6fa442211dc22b74a7d3649', '[["fails"],{}]', NULL),
	('01a2d71f-7724-20bf-5631-fc8fb77fd397', '01a2d71f-7724-20bf-5631-fc8fb77fd397', '2020-01-01 12:00:13.012612+00', '2020-01-01 12:00:13.07538+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'values returned', 'returns_values', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.07538+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'returns_values/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '[null,true,-1,{"$":"int","v":"18446744073709551616"},{"$":"int","v":"0x200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"},1.5,-0.0,1e300,{"$":"float","v":"nan"},{"$":"float","v":"-inf"},"","it''s \\ \"é😀\"\n","nul \u0000",{"$":"str","v":"lone \\ud800"},{"$":"bytes","v":"AP8="},{"$":"bytearray","v":"YWI="},[1,[2]],{"$":"tuple","v":[1,{"$":"tuple","v":[2]}]},{"$":"set","v":[1,2]},{"$":"frozenset","v":[3]},{"$":"range","v":[1,9,2]},{"b":1,"a":2},{"$":"dict","v":[[1,"int"],[{"$":"tuple","v":[2,3]},"tuple"],[null,"none"]]},{"$":"dict","v":[["$","tuple"],["$t",1]]},{"$":"deque","v":[1],"maxlen":2},{"$":"ordereddict","v":{"b":1,"a":2}},{"$":"counter","v":{"a":2,"b":1}},{"$":"defaultdict","v":{"a":[1]},"factory":"list"},{"$":"datetime","v":"2020-01-02T03:04:05.000006"},{"$":"datetime","v":"2020-01-02T00:00:00+00:00"},{"$":"datetime","v":"2020-10-25T02:30:00+01:00","fold":1,"zone":"Europe/Paris"},{"$":"datetime","v":"2020-01-02T00:00:00-05:00","name":"EST"},{"$":"time","v":"01:02:00+00:00"},{"$":"date","v":"2020-01-02"},{"$":"timedelta","v":[-1,2,3]},{"$":"zoneinfo","v":"Europe/Paris"},{"$":"uuid","v":"00000000-0000-0000-0000-000000000005"},{"$":"decimal","v":"1.50"},{"$":"fraction","v":"1/3"},{"$":"complex","v":"(1+2j)"},{"$":"pattern","v":["a+",34]},{"$":"path","v":"a/b"},{"$":"pureposixpath","v":"/a"},{"$":"purewindowspath","v":"C:\\a"},{"$":"ipv4address","v":"192.0.2.1"},{"$":"ipv6address","v":"2001:db8::1"},{"$":"ipv4network","v":"192.0.2.0/24"},{"$":"ipv6network","v":"2001:db8::/32"},{"$":"ipv4interface","v":"192.0.2.1/24"},{"$":"ipv6interface","v":"2001:db8::1/32"},{"$":"frozen.v0_1.values:Colour","v":"RED"},{"$":"frozen.v0_1.values:Access","v":["READ","WRITE"]},{"$":"frozen.v0_1.values:Size","v":"LARGE"},{"$":"frozen.v0_1.values:Point","v":{"x":1,"y":2}},{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},{"$":"frozen.v0_1.values:Parcel","v":{"order":{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},"note":{"$":"unset","v":null}}},{"$":"frozen.v0_1.values:Customer","v":{"name":"Ana","since":{"$":"date","v":"2019-01-01"}},"extra":{"tier":2}},{"$":"frozen.v0_1.values:Money","v":500},{"$":"frozen.v0_1.values:Page[int]#1","v":{"items":[1]},"private":{"_cursor":9}},{"$":"frozen.v0_1.values:Tags","v":{"root":["a"]}},{"$":"frozen.v0_1.values:_local_class.<locals>.Local#2","v":{"number":1}},{"$":"pydantic.types:ByteSize","v":1024},{"$":"pydantic.networks:HttpUrl","v":"https://example.com/a?b=1"},{"$":"pydantic.networks:PostgresDsn","v":"postgresql://db1,db2/shop"},{"$":"pydantic.networks:NameEmail","v":["Ana","ana@example.com"]}]'),
	('01a2d71f-7751-5a03-670c-c891b27d0f6c', '01a2d71f-7751-5a03-670c-c891b27d0f6c', '2020-01-01 12:00:13.075381+00', '2020-01-01 12:00:13.137275+00', '2020-01-01 12:00:13.07538+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771c29cd5d470d579ae3b353', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.137275+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[["spawned before"],{}]', '"spawned before"'),
	('01a2d71f-7789-92ba-2cca-7b8ab9737aa8', '01a2d71f-7789-92ba-2cca-7b8ab9737aa8', '2020-01-01 12:00:13.102909+00', '2020-01-01 12:00:13.148544+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771cf4225aa121724441ced2', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.148544+00', NULL, NULL, NULL, 'family', '{01a2d71f778992ba2cca7b8ab9737aa8family}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[["early child"],{}]', '"early child"'),
	('01a2d71f-77a0-f938-c3d6-43c6fd2d75c6', '01a2d71f-77a0-f938-c3d6-43c6fd2d75c6', '2020-01-01 12:00:13.137275+00', '2020-01-01 12:00:13.153679+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, true, '01a2d71f771d14ccb7adcc4640a5a976', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.153679+00', NULL, NULL, NULL, 'saga completes', '{"01a2d71f77a0f938c3d643c6fd2d75c6saga completes"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[["hotel"],{}]', '"hotel"'),
	('01a2d71f-77a0-0369-3b77-0a46e3f6b2e1', '01a2d71f-77a0-0369-3b77-0a46e3f6b2e1', '2020-01-01 12:00:13.137276+00', '2020-01-01 12:00:13.153679+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, true, '01a2d71f771de8e1928e1c06fdcbb92e', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.153679+00', NULL, NULL, NULL, 'saga fails', '{"01a2d71f77a003693b770a46e3f6b2e1saga fails"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[["hotel"],{}]', '"hotel"'),
	('01a2d71f-77a0-721a-1a41-4fe7db2cce1a', '01a2d71f-77a0-721a-1a41-4fe7db2cce1a', '2020-01-01 12:00:13.137277+00', '2020-01-01 12:00:13.153679+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, true, '01a2d71f771d67da29b786bb59e6b141', 'plain', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.153679+00', NULL, NULL, NULL, 'saga is cancelled', '{"01a2d71f77a0721a1a414fe7db2cce1asaga is cancelled"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[["hotel"],{}]', '"hotel"'),
	('01a2d71f-7721-5e3b-78b2-7d0edaf4d610', '01a2d71f-7721-5e3b-78b2-7d0edaf4d610', '2020-01-01 12:00:13.012603+00', '2020-01-01 12:00:13.157723+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, false, true, false, 'step''s rate used', 'limited', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.157723+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'limited/8a9d0a806687715b899edeacb144ad19', '[["one_a_day"],{}]', '"limited"'),
	('01a2d71f-7724-2adb-2d05-1345cab08bc4', '01a2d71f-7724-2adb-2d05-1345cab08bc4', '2020-01-01 12:00:13.012614+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'secrets', 'keeps_secrets', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'keeps_secrets/bcfcc5c3ac31b6c2623352e4be15cdde', '[[{"$":"pydantic.types:SecretStr","v":"given","secret":true}],{}]', NULL),
	('01a2d71f-7724-8320-a0c8-eb2c09964b87', '01a2d71f-7724-8320-a0c8-eb2c09964b87', '2020-01-01 12:00:13.012613+00', '2020-01-01 12:00:13.210768+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'errors', 'keeps_errors', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'keeps_errors/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '01a2d71f-7751-d0ca-f9fb-0e3e9f6563b6', '2020-01-01 12:00:13.07538+00', '2020-01-01 12:00:13.209796+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'shared child', 'waits', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'parent', '{01a2d71f7751d0caf9fb0e3e9f6563b6parent,"01a2d71f7827b8a96622d1cc6cd2e870second parent"}', '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '01a2d71f-7751-7e0a-5bf7-a84ce1403b0a', '2020-01-01 12:00:13.075382+00', '2020-01-01 12:00:13.312245+00', '2020-01-01 12:00:12.998852+00', 0, 2, 1, 1, 0, 0, 0, false, true, false, false, false, false, 'cancelled child', 'sleeps', 'cancelled', NULL, NULL, NULL, '2020-01-01 12:00:13.312245+00', NULL, NULL, NULL, 'child cancelled', '{"01a2d71f77517e0a5bf7a84ce1403b0achild cancelled"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'sleeps/158cba807927618c9e2d69a403288622', '[[15768000000],{}]', '"cancel"'),
	('01a2d71f-771d-b124-2a3c-bb4b450eb85a', '01a2d71f-771d-b124-2a3c-bb4b450eb85a', '2020-01-01 12:00:12.998883+00', '2020-01-01 12:00:13.315079+00', '2020-01-01 12:00:12.998852+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'resumed, and failed again', 'fails', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.315079+00', NULL, NULL, '01a2d71f-7851-3c9c-62de-28e019f122df', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"seqs": [3], "children": []}', NULL, 'fails/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-771d-7efe-60ed-f48945f4742d', '01a2d71f-771d-7efe-60ed-f48945f4742d', '2020-01-01 12:00:12.998884+00', '2020-01-01 12:00:13.328538+00', '2020-01-01 12:00:12.998852+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'resumed and done', 'fails', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.328538+00', NULL, NULL, '01a2d71f-7859-074d-d4e2-1ed737aff317', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'fails/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '{"$":"tuple","v":["before","broken","after"]}'),
	('01a2d71f-77a0-e458-0d21-624c473eab10', '01a2d71f-77a0-e458-0d21-624c473eab10', '2020-01-01 12:00:13.137278+00', '2020-01-01 12:00:13.346839+00', '2020-01-01 12:00:13.01258+00', 0, 2, 2, 1, 0, 0, 0, false, true, false, false, false, true, '01a2d71f772029f5f4c14cfa54347f86', 'in_time', 'cancelled', NULL, NULL, '2519-09-02 12:00:13.137275+00', '2020-01-01 12:00:13.346839+00', 15768000000, NULL, NULL, 'cancel in a fork', '{"01a2d71f77a0e4580d21624c473eab10cancel in a fork"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[[],{}]', '"cancel"'),
	('01a2d71f-7751-ca33-e11f-c755f3c758dd', '01a2d71f-7751-ca33-e11f-c755f3c758dd', '2020-01-01 12:00:13.075383+00', '2020-01-01 12:00:16.696686+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'forced child', 'waits', 'cancelled', NULL, NULL, NULL, '2020-01-01 12:00:16.696686+00', NULL, NULL, NULL, 'child ended unseen', '{"01a2d71f7751ca33e11fc755f3c758ddchild ended unseen"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', '"force"'),
	('01a2d71f-7f36-6750-21b7-73907a9c2d88', '01a2d71f-7f36-6750-21b7-73907a9c2d88', '2020-01-01 12:00:15.064403+00', '2020-01-01 12:00:15.094818+00', '2020-01-01 12:00:15.064403+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, true, false, 'step''s slot awaited', 'limited', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1}', NULL, NULL, NULL, NULL, NULL, NULL, 'limited/7359c1a0dac96557ee1f154de27120ad', '[["one_at_a_time"],{}]', NULL),
	('01a2d71f-8591-f489-58bd-fff66d5d18e5', '01a2d71f-8591-f489-58bd-fff66d5d18e5', '2020-01-01 12:00:16.696059+00', '2020-01-01 12:00:16.696058+00', '2020-01-01 12:00:16.696058+00', 0, 0, 0, 1, 0, 0, 0, true, false, true, false, false, false, 'by name, queued', 'typed', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'typed/e39f0e5887a5fd17ec2005569e57f7d1', '[[{"id":7,"due":"2020-02-29"}],{}]', NULL),
	('01a2d71f-8593-2798-894f-bf53328623b4', '01a2d71f-8593-2798-894f-bf53328623b4', '2020-01-01 12:00:16.696061+00', '2020-01-01 12:00:16.696058+00', '2020-01-01 12:00:16.696058+00', 0, 0, 0, 1, 0, 0, 0, true, false, false, false, false, false, 'long rate asked for', 'limited', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'limited/4586d5b343e27f78a9019d9626855a3d', '[["one_ever","a"],{}]', NULL),
	('01a2d71f-8590-1ecb-fd85-095a44f54f6a', '01a2d71f-8590-1ecb-fd85-095a44f54f6a', '2020-01-01 12:00:16.696058+00', '2020-01-01 12:00:16.696058+00', '2020-01-01 12:00:16.696058+00', 5, 0, 0, 1, 0, 0, 0, true, false, false, false, false, false, 'queued', 'plain', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'plain/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-8593-88ab-db35-a97d9ae4716a', '01a2d71f-8593-88ab-db35-a97d9ae4716a', '2020-01-01 12:00:16.69606+00', '2020-01-01 12:00:16.696058+00', '2020-01-01 12:00:16.696058+00', 0, 0, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'slot asked for', 'exclusive', 'queued', NULL, '2020-01-01 12:00:16.69606+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[{"size": 1, "bucket": "workflow exclusive/at once by key/1/\"a\"", "period": null}]', NULL, NULL, NULL, 'exclusive/ca1ab0b9c83ad0fd6b83db789f05103e', '[["a"],{}]', NULL),
	('01a2d71f-771d-a350-7eac-470016c60064', '01a2d71f-771d-a350-7eac-470016c60064', '2020-01-01 12:00:13.012591+00', '2020-01-01 12:00:13.201224+00', '2020-01-01 12:00:13.01258+00', 0, 1, 2, 1, 0, 0, 0, false, false, false, false, false, false, 'fan-out', 'fans_out', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1.0.go,1.2.go}', NULL, NULL, NULL, NULL, NULL, NULL, 'fans_out/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7722-9bff-5908-1d851fe009f7', '01a2d71f-7722-9bff-5908-1d851fe009f7', '2020-01-01 12:00:13.012611+00', '2020-01-01 12:00:13.277785+00', '2020-01-01 12:00:13.01258+00', 0, 1, 2, 1, 0, 0, 0, false, false, false, false, false, false, 'values', 'keeps_values', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'keeps_values/e77d40a0354185fd0d3b7b3244e42481', '[[[null,true,-1,{"$":"int","v":"18446744073709551616"},{"$":"int","v":"0x200000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"},1.5,-0.0,1e300,{"$":"float","v":"nan"},{"$":"float","v":"-inf"},"","it''s \\ \"é😀\"\n","nul \u0000",{"$":"str","v":"lone \\ud800"},{"$":"bytes","v":"AP8="},{"$":"bytearray","v":"YWI="},[1,[2]],{"$":"tuple","v":[1,{"$":"tuple","v":[2]}]},{"$":"set","v":[1,2]},{"$":"frozenset","v":[3]},{"$":"range","v":[1,9,2]},{"b":1,"a":2},{"$":"dict","v":[[1,"int"],[{"$":"tuple","v":[2,3]},"tuple"],[null,"none"]]},{"$":"dict","v":[["$","tuple"],["$t",1]]},{"$":"deque","v":[1],"maxlen":2},{"$":"ordereddict","v":{"b":1,"a":2}},{"$":"counter","v":{"a":2,"b":1}},{"$":"defaultdict","v":{"a":[1]},"factory":"list"},{"$":"datetime","v":"2020-01-02T03:04:05.000006"},{"$":"datetime","v":"2020-01-02T00:00:00+00:00"},{"$":"datetime","v":"2020-10-25T02:30:00+01:00","fold":1,"zone":"Europe/Paris"},{"$":"datetime","v":"2020-01-02T00:00:00-05:00","name":"EST"},{"$":"time","v":"01:02:00+00:00"},{"$":"date","v":"2020-01-02"},{"$":"timedelta","v":[-1,2,3]},{"$":"zoneinfo","v":"Europe/Paris"},{"$":"uuid","v":"00000000-0000-0000-0000-000000000005"},{"$":"decimal","v":"1.50"},{"$":"fraction","v":"1/3"},{"$":"complex","v":"(1+2j)"},{"$":"pattern","v":["a+",34]},{"$":"path","v":"a/b"},{"$":"pureposixpath","v":"/a"},{"$":"purewindowspath","v":"C:\\a"},{"$":"ipv4address","v":"192.0.2.1"},{"$":"ipv6address","v":"2001:db8::1"},{"$":"ipv4network","v":"192.0.2.0/24"},{"$":"ipv6network","v":"2001:db8::/32"},{"$":"ipv4interface","v":"192.0.2.1/24"},{"$":"ipv6interface","v":"2001:db8::1/32"},{"$":"frozen.v0_1.values:Colour","v":"RED"},{"$":"frozen.v0_1.values:Access","v":["READ","WRITE"]},{"$":"frozen.v0_1.values:Size","v":"LARGE"},{"$":"frozen.v0_1.values:Point","v":{"x":1,"y":2}},{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},{"$":"frozen.v0_1.values:Parcel","v":{"order":{"$":"frozen.v0_1.values:Order","v":{"id":7,"due":{"$":"date","v":"2020-02-29"}}},"note":{"$":"unset","v":null}}},{"$":"frozen.v0_1.values:Customer","v":{"name":"Ana","since":{"$":"date","v":"2019-01-01"}},"extra":{"tier":2}},{"$":"frozen.v0_1.values:Money","v":500},{"$":"frozen.v0_1.values:Page[int]#1","v":{"items":[1]},"private":{"_cursor":9}},{"$":"frozen.v0_1.values:Tags","v":{"root":["a"]}},{"$":"frozen.v0_1.values:_local_class.<locals>.Local#2","v":{"number":1}},{"$":"pydantic.types:ByteSize","v":1024},{"$":"pydantic.networks:HttpUrl","v":"https://example.com/a?b=1"},{"$":"pydantic.networks:PostgresDsn","v":"postgresql://db1,db2/shop"},{"$":"pydantic.networks:NameEmail","v":["Ana","ana@example.com"]}]],{}]', NULL),
	('01a2d71f-7751-282e-2a1c-26565e4bd292', '01a2d71f-7751-282e-2a1c-26565e4bd292', '2020-01-01 12:00:13.075384+00', '2020-01-01 12:00:13.148544+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771df7c00933f43ed4a1e9e3', 'fails', 'failed', NULL, NULL, NULL, '2020-01-01 12:00:13.148544+00', NULL, NULL, NULL, 'failed of a child', '{"01a2d71f7751282e2a1c26565e4bd292failed of a child"}', NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": []}', NULL, NULL, '[[],{}]', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}'),
	('01a2d71f-7721-775b-5b52-fcb01cfc713e', '01a2d71f-7721-775b-5b52-fcb01cfc713e', '2020-01-01 12:00:13.012604+00', '2020-01-01 12:00:13.157723+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, false, true, false, 'long rate used', 'limited', 'done', NULL, NULL, NULL, '2020-01-01 12:00:13.157723+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'limited/4586d5b343e27f78a9019d9626855a3d', '[["one_ever","a"],{}]', '"limited"'),
	('01a2d71f-771d-dcb5-25e5-33a09d5d861f', '01a2d71f-771d-dcb5-25e5-33a09d5d861f', '2020-01-01 12:00:13.012587+00', '2020-01-01 12:00:13.183907+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo failed', 'unwinds', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{second.undo}', NULL, NULL, NULL, '{"keys": ["second.undo"], "reason": "undo", "message": "the undo ''second.undo'' failed with frozen.v0_1.values.Declined: declined with code 91. Resume the run to try it again, or undo it by hand and resolve it with a result"}', NULL, NULL, 'unwinds/dbcf4abdf58b1ea1193e7e0c415ca4af', '[["broken"],{}]', NULL),
	('01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '01a2d71f-771d-99ca-fdf5-ccd5e1f4f196', '2020-01-01 12:00:13.012588+00', '2020-01-01 12:00:13.183907+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo done by hand', 'unwinds', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{second.undo}', NULL, NULL, NULL, '{"keys": ["second.undo"], "reason": "undo", "message": "the undo ''second.undo'' failed with frozen.v0_1.values.Declined: declined with code 91. Resume the run to try it again, or undo it by hand and resolve it with a result"}', NULL, NULL, 'unwinds/dbcf4abdf58b1ea1193e7e0c415ca4af', '[["broken"],{}]', NULL),
	('01a2d71f-77da-b5ca-3afc-07d43814d74d', '01a2d71f-77da-b5ca-3afc-07d43814d74d', '2020-01-01 12:00:13.181967+00', '2020-01-01 12:00:13.189956+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771c8482f7c47c7a7cb87941', 'sleeps', 'parked', NULL, '2020-01-02 12:00:13.187636+00', NULL, NULL, NULL, NULL, NULL, 'family', '{01a2d71f77dab5ca3afc07d43814d74dfamily}', '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[[86400],{}]', NULL),
	('01a2d71f-77da-0037-1a6d-a268cbecb8a3', '01a2d71f-77da-0037-1a6d-a268cbecb8a3', '2020-01-01 12:00:13.181968+00', '2020-01-01 12:00:13.189956+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771c32ca3e4f32ba405948c9', 'sleeps', 'parked', NULL, '2020-01-02 12:00:14.187636+00', NULL, NULL, NULL, NULL, NULL, 'family', '{01a2d71f77da00371a6da268cbecb8a3family}', '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[[86401],{}]', NULL),
	('01a2d71f-77da-012c-a3dc-22e596f91196', '01a2d71f-77da-012c-a3dc-22e596f91196', '2020-01-01 12:00:13.181969+00', '2020-01-01 12:00:13.189956+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, '01a2d71f771c0ffd195d56cb79ca775f', 'sleeps', 'parked', NULL, '2020-01-02 12:00:15.187636+00', NULL, NULL, NULL, NULL, NULL, 'family', '{01a2d71f77da012ca3dc22e596f91196family}', '{pause}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[[86402],{}]', NULL),
	('01a2d71f-7721-092a-5cee-09d6f8054d8b', '01a2d71f-7721-092a-5cee-09d6f8054d8b', '2020-01-01 12:00:13.012606+00', '2020-01-01 12:00:13.195382+00', '2020-01-01 12:00:13.01258+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'not yet renamed', 'order', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{paid}', NULL, NULL, NULL, NULL, NULL, NULL, 'order/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '01a2d71f-7720-6ba9-9f27-2e5c5edc040c', '2020-01-01 12:00:13.012598+00', '2020-01-01 12:00:13.384348+00', '2020-01-01 12:00:13.01258+00', 0, 2, 1, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel in a fork', 'cancelled_in_fork', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{1.0.go}', NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled_in_fork/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b44-0b49-b962-3a9e0fa8c98f', '01a2d71f-7b44-0b49-b962-3a9e0fa8c98f', '2020-01-01 12:00:14.057739+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'transaction cut off', 'transacts', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'transacts/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-0f66-801a-be3263139927', '01a2d71f-7b46-0f66-801a-be3263139927', '2020-01-01 12:00:14.057743+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo cut off', 'unwinds', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'unwinds/ad2c9f9c98cdcc82a3b1a2e3c168b955', '[["hang"],{}]', NULL),
	('01a2d71f-7b46-605a-d19f-0e419d46907a', '01a2d71f-7b46-605a-d19f-0e419d46907a', '2020-01-01 12:00:14.057744+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo for a bug', 'unwinds', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'unwinds/f08833511e0be38a01f8bbee7f35a272', '[["hang","bug"],{}]', NULL),
	('01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '01a2d71f-7b46-a3d3-79f0-ec13fc4a3a9d', '2020-01-01 12:00:14.057745+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'undo after a reset', 'unwinds', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'unwinds/69aa8976a4acd0a78713a170a36f90a3', '[["hang","lose_connection"],{}]', NULL),
	('01a2d71f-7b46-bbc9-171c-3e1a4a5b1772', '01a2d71f-7b46-bbc9-171c-3e1a4a5b1772', '2020-01-01 12:00:14.057741+00', '2020-01-01 12:00:14.947555+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'storage', 'refused', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{}', '{f2437a47ad4bd8550986e497adbe7b51}', NULL, NULL, '{"keys": [], "reason": "storage", "message": "everystep could not carry this run on: CheckViolationError(''new row for relation \"records\" violates check constraint \"no\"'')"}', NULL, NULL, 'refused/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7721-51d5-3141-99ad11856337', '01a2d71f-7721-51d5-3141-99ad11856337', '2020-01-01 12:00:13.012605+00', '2020-01-01 12:00:14.982829+00', '2020-01-01 12:00:13.01258+00', 0, 2, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'renamed', 'order', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'order/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7720-0524-a29a-0d0226f87e88', '01a2d71f-7720-0524-a29a-0d0226f87e88', '2020-01-01 12:00:13.012597+00', '2020-01-01 12:00:16.69431+00', '2020-01-01 12:00:13.01258+00', 0, 1, 1, 1, 0, 0, 0, true, true, false, false, false, false, 'cancel unseen', 'in_time', 'queued', NULL, NULL, '2519-09-02 12:00:13.026181+00', NULL, 15768000000, NULL, NULL, NULL, NULL, '{go}', NULL, NULL, NULL, NULL, NULL, NULL, 'in_time/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7752-4d7b-aa81-d29e524c1835', '01a2d71f-7752-4d7b-aa81-d29e524c1835', '2020-01-01 12:00:13.075385+00', '2020-01-01 12:00:16.695549+00', '2020-01-01 12:00:12.998852+00', 0, 1, 0, 1, 0, 0, 0, true, false, false, false, false, false, '01a2d71f771d1243ab554da908be5a5a', 'fails', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, '01a2d71f-8591-32a4-ebac-689f49b8f3aa', 'resumed with a child', '{"01a2d71f77524d7baa81d29e524c1835resumed with a child"}', NULL, NULL, NULL, NULL, NULL, '{"seqs": [2], "children": []}', NULL, NULL, '[[],{}]', NULL),
	('01a2d71f-7722-c9ea-5c75-a5fef6837d6c', '01a2d71f-7722-c9ea-5c75-a5fef6837d6c', '2020-01-01 12:00:13.012609+00', '2020-01-01 12:00:14.57485+00', '2020-01-01 12:00:13.01258+00', 0, 2, 1, 1, 0, 0, 0, false, false, false, false, false, false, 'arguments', 'quote', 'blocked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{}', '{0f84c7fbf046c577018e0beb0fd54e71}', NULL, NULL, '{"keys": [], "reason": "arguments", "message": "the run recorded ''1'' (frozen.v0_1.steps.act) with other arguments than the code now gives at /app/frozen/v0_1/deploys.py:54. This key depends on position, so the result may be another call''s. If it is still the right one, resume the run to accept it. If the recorded call was removed, declare renamed={\"1\": None}. If the call was added before it, declare renamed={\"1\": \"2\"}. If it replaces the recorded call, declare renamed={\"1\": None}. A step that is added with a name moves nothing."}', NULL, NULL, 'quote/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-745c-6587-4230eb72ed02', '01a2d71f-7b46-745c-6587-4230eb72ed02', '2020-01-01 12:00:14.05775+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 1, 1, 0, 0, 0, false, false, false, false, true, false, 'step''s slot held', 'limited', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'limited/7359c1a0dac96557ee1f154de27120ad', '[["one_at_a_time"],{}]', NULL),
	('01a2d71f-7b47-365e-afe2-1711bb39226a', '01a2d71f-7b47-365e-afe2-1711bb39226a', '2020-01-01 12:00:14.057751+00', '2020-01-01 12:00:14.974634+00', '2020-01-01 12:00:14.057738+00', 0, 1, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'patched', 'order', 'parked', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{paid}', NULL, NULL, NULL, NULL, NULL, NULL, 'order/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-f691-2042-71b998a75c7d', '01a2d71f-7b46-f691-2042-71b998a75c7d', '2020-01-01 12:00:14.057749+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 2, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel after the last leg', 'last_leg', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'last_leg/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '01a2d71f-7b46-91b5-f31f-91d2d7fb05c6', '2020-01-01 12:00:14.057748+00', '2020-01-01 12:00:14.538575+00', '2020-01-01 12:00:14.057738+00', 0, 1, 2, 1, 0, 0, 0, false, true, false, false, false, false, 'cancel during a leg', 'leg_cut_off', 'running', '01a2d71f-7d14-dde8-9d00-e50e65dc26ae', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'leg_cut_off/fa49171b25502e3de7cd76637f0c6f2f', '[[false],{}]', NULL),
	('01a2d71f-771d-b18e-707d-8f5257ed1ed2', '01a2d71f-771d-b18e-707d-8f5257ed1ed2', '2020-01-01 12:00:13.01258+00', '2020-01-01 12:00:16.633086+00', '2020-01-01 12:00:13.01258+00', 0, 2, 0, 1, 0, 0, 0, false, false, false, false, false, false, 'doubt, retried', 'wires', 'blocked', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, '{wire}', NULL, NULL, NULL, '{"keys": ["wire"], "reason": "doubt", "message": "''wire'' runs at most once and was cut off, so it may or may not have had its effect. Find out, then resolve it with a result, an error, or a retry"}', NULL, NULL, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-7722-6b1f-7cc0-35b928fdddcd', '01a2d71f-7722-6b1f-7cc0-35b928fdddcd', '2020-01-01 12:00:13.01261+00', '2020-01-01 12:00:16.697822+00', '2020-01-01 12:00:13.01258+00', 0, 2, 1, 1, 2, 0, 0, true, false, false, false, false, false, 'arguments accepted', 'quote', 'queued', NULL, NULL, NULL, NULL, NULL, NULL, '01a2d71f-8593-8ae7-bb0b-6fbb23908a02', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'quote/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL),
	('01a2d71f-771d-5a09-2905-ccb2fa080fa8', '01a2d71f-771d-5a09-2905-ccb2fa080fa8', '2020-01-01 12:00:13.012581+00', '2020-01-01 12:00:16.698886+00', '2020-01-01 12:00:13.01258+00', 0, 2, 0, 1, 0, 0, 0, true, false, false, false, false, false, 'doubt, resolved', 'wires', 'queued', NULL, NULL, NULL, NULL, NULL, 0, '01a2d71f-8591-1b1a-b525-6b89b300b1a2', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', '[[],{}]', NULL);

INSERT INTO frozen_schema.schedules VALUES
	('yearly', '@yearly', 'UTC', '{"id": "yearly", "input": "[[\"tick\"],{}]", "origin": "01a2d71f445f3d346b62ff1c493ad616", "workflow": "plain", "fingerprint": "plain/82ceab41d54aff97343897c383662d47"}', '2021-01-01 00:00:00+00');

INSERT INTO frozen_schema.slots VALUES
	('2020-01-02 12:00:13.026181+00', 'workflow daily/86400.0/1/', 'rate used', ''),
	('infinity', 'workflow exclusive/at once by key/1/"a"', 'slot held', ''),
	('2519-09-02 12:00:13.12342+00', 'step frozen.v0_1.steps.one_ever/15768000000.0 by key/1/"a"', 'long rate used', '01a2d71f7752494a294a4f562f59676b'),
	('2020-01-02 12:00:13.12342+00', 'step frozen.v0_1.steps.one_a_day/86400.0/1/', 'step''s rate used', '01a2d71f7752aa8d2d645c0971c20104'),
	('infinity', 'step frozen.v0_1.steps.one_at_a_time/at once/1/', 'step''s slot held', '01a2d71f7d30773920399e516bb68433');

INSERT INTO frozen_schema.stirs VALUES
	('2519-09-02 12:00:13.12342+00', 'step frozen.v0_1.steps.one_ever/15768000000.0 by key/1/"a"'),
	('2020-01-02 12:00:13.12342+00', 'step frozen.v0_1.steps.one_a_day/86400.0/1/'),
	('2020-01-02 12:00:13.026181+00', 'workflow daily/86400.0/1/');

INSERT INTO frozen_schema.tickets OVERRIDING SYSTEM VALUE VALUES
	(5, 0, 'long rate awaited', '01a2d71f7828f649aae0ec20eb9c0d75', 'step frozen.v0_1.steps.one_ever/15768000000.0 by key/1/"a"', '[{"size": 1, "bucket": "step frozen.v0_1.steps.one_ever/15768000000.0 by key/1/\"a\"", "period": 15768000000.0}]'),
	(6, 0, 'step''s rate awaited', '01a2d71f782fd57a92ea24dded4c469f', 'step frozen.v0_1.steps.one_a_day/86400.0/1/', '[{"size": 1, "bucket": "step frozen.v0_1.steps.one_a_day/86400.0/1/", "period": 86400.0}]'),
	(7, 0, 'rate awaited', '', 'workflow daily/86400.0/1/', '[{"size": 1, "bucket": "workflow daily/86400.0/1/", "period": 86400.0}]'),
	(8, 0, 'slot awaited', '', 'workflow exclusive/at once by key/1/"a"', '[{"size": 1, "bucket": "workflow exclusive/at once by key/1/\"a\"", "period": null}]'),
	(10, 0, 'step''s slot awaited', '01a2d71f7f3a424f3fa85f92132d1b2a', 'step frozen.v0_1.steps.one_at_a_time/at once/1/', '[{"size": 1, "bucket": "step frozen.v0_1.steps.one_at_a_time/at once/1/", "period": null}]');

INSERT INTO frozen_schema.workers VALUES
	('01a2d71f-7d14-dde8-9d00-e50e65dc26ae', 'worker', 1, '{plain,typed,waits,sleeps,expires,overdue,in_time,works,transacts,retries,fails,fails_in_fork,kills,wires,wires_slowly,parent,family,outlives,trip,unwinds,leg_cut_off,leg_in_doubt,last_leg,interleaves,fans_out,fork_cut_off,fails_fast,races,race_with_cleanup,race_won,cancelled_in_fork,cancelled_in_finally,cancelled_in_except,exclusive,shares_slot,daily,limited,counts,listens,publishes,keeps_values,returns_values,keeps_errors,keeps_secrets,order,payment,misfit,quote,refused}', '2020-01-01 12:00:00+00', '2020-01-01 12:10:00+00');

SELECT pg_catalog.setval('frozen_schema.events_seq_seq', 22, true);

SELECT pg_catalog.setval('frozen_schema.nudges_seq_seq', 30, true);

SELECT pg_catalog.setval('frozen_schema.tickets_seq_seq', 10, true);

ALTER TABLE ONLY frozen_schema.event_ids
    ADD CONSTRAINT event_ids_pkey PRIMARY KEY (run, id);

ALTER TABLE ONLY frozen_schema.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (run, name, seq);

ALTER TABLE ONLY frozen_schema.everystep_version
    ADD CONSTRAINT everystep_version_pkey PRIMARY KEY (version);

ALTER TABLE ONLY frozen_schema.nudges
    ADD CONSTRAINT nudges_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY frozen_schema.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (run, seq);

ALTER TABLE ONLY frozen_schema.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (history, seq);

ALTER TABLE ONLY frozen_schema.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (name);

ALTER TABLE ONLY frozen_schema.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (run, token);

ALTER TABLE ONLY frozen_schema.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);

CREATE INDEX runs_browse ON frozen_schema.runs USING btree (status, workflow, created_at) INCLUDE (id);

CREATE INDEX runs_children ON frozen_schema.runs USING btree (parent) WHERE ((parent IS NOT NULL) AND (ended_at IS NULL));

CREATE INDEX runs_ended ON frozen_schema.runs USING btree (ended_at) INCLUDE (status) WHERE (ended_at IS NOT NULL);

CREATE INDEX runs_ready ON frozen_schema.runs USING btree (workflow, priority DESC, rank, created_at) WHERE ready;

CREATE INDEX runs_timers ON frozen_schema.runs USING btree (wake_at) WHERE (wake_at IS NOT NULL);

CREATE INDEX slots_bucket ON frozen_schema.slots USING btree (bucket, expires_at);

CREATE INDEX slots_expiry ON frozen_schema.slots USING btree (expires_at) WHERE (expires_at < 'infinity'::timestamp with time zone);

CREATE INDEX slots_held ON frozen_schema.slots USING btree (run, token);

CREATE INDEX stirs_due ON frozen_schema.stirs USING btree (at);

CREATE INDEX tickets_queue ON frozen_schema.tickets USING btree (queue, priority DESC, seq);
