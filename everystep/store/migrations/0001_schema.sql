-- A run is a row in `runs` and its history in `records`. One worker at a time owns a running run,
-- and only the owner writes its records. Each write is fenced twice: by the worker's lease, and by
-- the run's claim number. Each can be repeated, because its reply may be lost.
--
-- Nothing waits for a lock on another worker's run. To reach one (an event, a child's end, a
-- cancel, a granted slot) a writer leaves a row in `nudges`, and `poll` applies it with SKIP LOCKED.
--
-- Values are `text` that holds JSON: `jsonb` would reorder keys and refuse NUL. Functions allow
-- only index scans, or a plan cached while a table was tiny would stay as it grew.
-- They join by `= any (array[x])`, since for a plain `=` the planner may walk a whole index.
-- A lookup by id avoids testing `status`, which would tempt the planner to another index.
-- The schema's name stands for whichever one the engine was given.

-- The one clock for timers, limits and schedules. The test kit replaces it. Leases use the real one.
create function everystep.now() returns timestamptz
language sql stable as 'select statement_timestamp()';

create table everystep.workers (
    id uuid primary key,
    host text not null,
    pid integer not null,
    workflows text[] not null,
    started_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null
);

create table everystep.runs (
    origin uuid not null,                   -- chosen by whoever inserted the row
    history uuid not null,                  -- changes with continue_as
    created_at timestamptz not null,
    since timestamptz not null,             -- when the status last changed
    rank timestamptz not null,              -- the place in the queue; a child has its parent's
    priority integer not null,
    claim integer not null,
    signals integer not null default 0,     -- nudges applied; parking checks that it saw them all
    patience integer not null default 1,    -- children that must end before a parked run wakes
    accepted integer not null default 0,    -- other arguments are accepted up to this record
    crashes smallint not null default 0,    -- owners that died in a row, with no progress between
    strikes smallint not null default 0,    -- those that died while this run alone was on trial
    ready boolean not null,                 -- may be claimed
    cancel boolean not null default false,
    by_name boolean not null,
    admitted boolean not null default false,
    limited boolean not null default false, -- has ever had a ticket
    id text collate "C" primary key,
    workflow text collate "C" not null,
    status text collate "C" not null,
    owner uuid,
    wake_at timestamptz,
    deadline timestamptz,
    ended_at timestamptz,
    timeout float8,
    crash_seq integer,
    action uuid,                            -- the last operator action, so that a repeat is known
    parent text collate "C",
    waiters text[],                         -- each is a 32-character token and then a run's id
    waiting_on text[],
    tried text[],                           -- versions of the code that blocked this run
    held text[],                            -- buckets in which an ancestor has a slot
    quotas jsonb,
    block jsonb,
    retrial jsonb,
    trace text,
    fingerprint text,
    input text not null,
    result text                             -- the value, the error, or why it was cancelled
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);

create index runs_ready on everystep.runs (workflow, priority desc, rank, created_at) where ready;
create index runs_timers on everystep.runs (wake_at) where wake_at is not null;
create index runs_browse on everystep.runs (status, workflow, created_at) include (id);
create index runs_children on everystep.runs (parent) where parent is not null;
create index runs_ended on everystep.runs (ended_at) include (status) where ended_at is not null;

create table everystep.records (
    history uuid not null,
    at timestamptz not null,
    seq integer not null,
    digest integer not null,
    attempt integer not null,
    seconds real not null,
    key text collate "C" not null,
    kind text not null,
    name text not null,
    value text not null,
    primary key (history, seq)
);

-- Unread events. Those that the engine sends have no name, and a token instead.
create table everystep.events (
    seq bigint generated always as identity,
    at timestamptz not null default everystep.now(),
    run text collate "C" not null,
    name text collate "C" not null,
    token text,
    kind text not null,
    value text not null,
    primary key (run, name, seq)
) with (autovacuum_vacuum_scale_factor = 0.02);

create table everystep.event_ids (
    run text collate "C",
    id text collate "C",
    primary key (run, id)
);

create table everystep.nudges (
    seq bigint generated always as identity primary key,
    run text collate "C" not null,
    kind text not null                      -- event, child, cancel or admit
);

create table everystep.progress (
    history uuid not null,
    seq bigint not null,
    heard integer not null,                 -- how far the body's own publishing has got
    attempt integer not null,
    run text collate "C" not null,
    step_id text,
    value text not null,
    primary key (run, seq)
);

-- A ticket waits for a slot in each of its buckets, in the queue of one that is full.
create table everystep.tickets (
    seq bigint generated always as identity,
    priority integer not null,
    run text collate "C" not null,
    token text collate "C" not null,        -- empty for the run's own limits
    queue text collate "C" not null,
    quotas jsonb not null,
    primary key (run, token)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index tickets_queue on everystep.tickets (queue, priority desc, seq);

-- A slot is held until it is released or, for a rate, until it expires.
create table everystep.slots (
    expires_at timestamptz not null,
    bucket text collate "C" not null,
    run text collate "C" not null,
    token text collate "C" not null
);
create index slots_bucket on everystep.slots (bucket, expires_at);
create index slots_held on everystep.slots (run, token);
create index slots_expiry on everystep.slots (expires_at) where expires_at < 'infinity';

-- A bucket whose queue may be able to move at this time.
create table everystep.stirs (
    at timestamptz not null,
    bucket text collate "C" not null
);
create index stirs_due on everystep.stirs (at);

create table everystep.schedules (
    name text collate "C" primary key,
    cron text not null,
    tz text not null,
    run jsonb not null,
    next_at timestamptz not null
);


-- Limits ------------------------------------------------------------------------------------------

create function everystep.file_tickets(runs text[], tokens text[], quotas jsonb[]) returns void
language plpgsql as $$
begin
    with filed as (
        insert into everystep.tickets (run, token, priority, queue, quotas)
        select t.run, t.token, (select r.priority from everystep.runs r where r.id = t.run),
               t.quotas -> 0 ->> 'bucket', t.quotas
        from unnest(runs, tokens, quotas) t (run, token, quotas)
        on conflict do nothing
        returning queue
    )
    insert into everystep.stirs select distinct everystep.now(), queue from filed;
end $$;

-- A null token means all of the run's. The ticket goes first: that waits out a grant in progress,
-- whose slots the second statement then sees.
create function everystep.release_slots(runs text[], tokens text[]) returns void
language plpgsql as $$
begin
    delete from everystep.tickets t using unnest(runs, tokens) g (run, token)
    where t.run = any (array[g.run]) and t.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    with freed as (
        delete from everystep.slots s using unnest(runs, tokens) g (run, token)
        where s.run = any (array[g.run]) and s.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and not isfinite(s.expires_at)
        returning bucket
    )
    insert into everystep.stirs select distinct everystep.now(), bucket from freed;
end $$;

-- A blocked run must not keep a step's slot from others. The records of its tickets are set aside,
-- so that it queues afresh when it goes on.
create function everystep.withdraw_tickets(target text, its_history uuid) returns void
language plpgsql as $$
declare
    tokens text[] := array(
        select t.token from everystep.tickets t where t.run = target and t.token > ''
        union
        select s.token from everystep.slots s
        where s.run = target and s.token > '' and not isfinite(s.expires_at));
begin
    perform everystep.release_slots(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from everystep.events e where e.run = target and e.name = '' and e.token = any (tokens);
    update everystep.records h set kind = 'void', name = h.key, key = ''
    where h.history = its_history and case when h.kind in ('waiting', 'ready')
        then h.value::json ->> 'token' in (select unnest(tokens)) end;
end $$;

-- Grants tickets, all of a ticket's slots at once. One worker does so at a time, so the counts hold.
create function everystep.admit(moment timestamptz) returns boolean
language plpgsql as $$
declare
    stirred text;
    ticket record;
    used bigint;
    refuser text;
    budget integer := 1000;
    granted_runs text[] := '{}';
    granted_tokens text[] := '{}';
begin
    if not pg_try_advisory_xact_lock('everystep.tickets'::regclass::oid::integer, 0) then
        return false;
    end if;
    for stirred in
        with due as (
            delete from everystep.stirs where ctid = any (array(
                select ctid from everystep.stirs where at <= moment order by at limit 500))
            returning bucket
        )
        select distinct bucket from due
    loop
        select count(*) into used from everystep.slots s
        where s.bucket = stirred and s.expires_at > moment;
        for ticket in
            select t.run, t.token, t.quotas from everystep.tickets t where t.queue = stirred
            order by t.priority desc, t.seq
        loop
            if budget = 0 then
                insert into everystep.stirs values (moment, stirred);
                exit;
            end if;
            budget := budget - 1;
            select q.bucket into refuser
            from jsonb_to_recordset(ticket.quotas) q (bucket text, size integer)
            where q.size <= case when q.bucket = stirred then used else (
                select count(*) from everystep.slots s
                where s.bucket = q.bucket and s.expires_at > moment) end
            order by q.bucket <> stirred limit 1;

            if refuser is null then
                delete from everystep.tickets t where t.run = ticket.run and t.token = ticket.token;
                continue when not found;
                insert into everystep.slots (bucket, run, token, expires_at)
                select q.bucket, ticket.run, ticket.token,
                       coalesce(moment + make_interval(secs => q.period), 'infinity')
                from jsonb_to_recordset(ticket.quotas) q (bucket text, period float8);
                used := used + 1;
                granted_runs := granted_runs || ticket.run::text;
                granted_tokens := granted_tokens || ticket.token::text;
            else
                insert into everystep.stirs
                select s.expires_at, refuser from everystep.slots s
                where s.bucket = refuser and s.expires_at > moment and isfinite(s.expires_at)
                order by s.expires_at limit 1;
                exit when refuser = stirred;
                update everystep.tickets t set queue = refuser
                where t.run = ticket.run and t.token = ticket.token;
            end if;
        end loop;
    end loop;

    insert into everystep.events (run, name, token, kind, value)
    select g.run, '', g.token, 'ready', json_build_object('token', g.token)
    from unnest(granted_runs, granted_tokens) g (run, token) where g.token <> '';
    insert into everystep.nudges (run, kind)
    select g.run, case g.token when '' then 'admit' else 'event' end
    from unnest(granted_runs, granted_tokens) g (run, token);
    return cardinality(granted_runs) > 0;
end $$;


-- Starting and ending -----------------------------------------------------------------------------

-- Returns, by origin, a verdict on each run that this call did not insert.
create function everystep.start_runs(me uuid, given jsonb) returns jsonb
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off
set plan_cache_mode = force_generic_plan as $$
declare
    moment timestamptz := everystep.now();
    inserted uuid[];
    wanted record;
    existing record;
    verdicts jsonb := '{}';
    verdict text;
begin
    with added as (
        insert into everystep.runs (
            id, origin, history, workflow, input, fingerprint, priority, timeout, quotas, held,
            by_name, trace, parent, waiters, created_at, since, rank,
            status, ready, owner, claim, deadline, wake_at)
        select g.id, g.origin, g.origin, g.workflow, g.input, g.fingerprint,
               coalesce(g.priority, 0), g.timeout, g.quotas, g.held, coalesce(g.by_name, false),
               g.trace, g.parent, case when g.token is not null then array[g.token || g.parent] end,
               moment + (g.n - 1) * interval '1 microsecond', moment,
               case when g.parent is null then moment
                    else (select p.rank from everystep.runs p where p.id = g.parent) end,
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
        on conflict (id) do nothing
        returning origin
    )
    select array_agg(origin) into inserted from added;
    if cardinality(inserted) = jsonb_array_length(given) then
        return null;
    end if;

    for wanted in
        select * from jsonb_to_recordset(given)
            g (id text, origin text, fingerprint text, parent text, token text)
        where g.origin::uuid not in (select unnest(inserted))
    loop
        -- The lock keeps retention away. It also writes WAL, so this commit waits for a
        -- synchronous standby even if it only confirms an earlier one.
        select r.origin, r.fingerprint, r.owner, r.claim, r.status into existing
        from everystep.runs r where r.id = wanted.id for key share;
        if not found then
            raise serialization_failure using message = 'the run was deleted meanwhile; try again';
        elsif existing.origin = wanted.origin::uuid then
            verdict := case when (existing.owner, existing.claim, existing.status)
                                 = (me, 1, 'running') then 'created' else 'attached' end;
        elsif existing.fingerprint = wanted.fingerprint then
            verdict := 'attached';
            if wanted.token is not null then
                perform everystep.await_run(wanted.id, wanted.token || wanted.parent);
            end if;
        else
            verdict := 'conflict';
        end if;
        verdicts := verdicts || jsonb_build_object(wanted.origin, verdict);
    end loop;
    return verdicts;
end $$;

create function everystep.await_run(awaited text, waiter text) returns void
language plpgsql as $$
declare
    ended boolean;
begin
    update everystep.runs r set waiters = r.waiters || waiter
    where r.id = awaited and array_position(r.waiters, waiter) is null
    returning r.ended_at is not null into ended;
    if ended then
        perform everystep.tell_waiters(array[awaited], waiter);
    end if;
end $$;

create function everystep.tell_waiters(ended text[], just text) returns void
language plpgsql as $$
begin
    with told as (
        insert into everystep.events (run, name, token, kind, value)
        select substr(w, 33), '', left(w, 32), r.status, r.result
        from everystep.runs r, unnest(r.waiters) w
        where r.id = any (ended) and w = coalesce(just, w)
        returning run
    )
    insert into everystep.nudges (run, kind) select run, 'child' from told;
end $$;

-- The caller holds the rows' locks. Returns whether `poll` now has something to do.
create function everystep.end_runs(endings jsonb) returns boolean
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    awaited text[];
    limited text[];
begin
    with ended as (
        update everystep.runs r
        set status = e.status, result = e.result, retrial = e.retrial, ended_at = moment,
            since = moment, ready = false, wake_at = null, waiting_on = null, block = null,
            tried = null, admitted = false,
            -- An owner that was overruled still has to hear of it.
            owner = case when e.result = '"force"' and e.status = 'cancelled' then r.owner end
        from jsonb_to_recordset(endings) e (id text, status text, result text, retrial jsonb)
        where r.id = any (array[e.id])
        returning r.id, r.waiters is not null as awaited, r.limited
    )
    select array_agg(e.id) filter (where e.awaited), array_agg(e.id) filter (where e.limited)
    into awaited, limited from ended e;
    if awaited is not null then
        perform everystep.tell_waiters(awaited, null);
    end if;
    if limited is not null then
        perform everystep.release_slots(limited, '{}');
    end if;
    return awaited is not null or limited is not null;
end $$;

create function everystep.end_as_cancelled(ids text[], how text) returns boolean
language sql as $$
    select everystep.end_runs(jsonb_agg(jsonb_build_object(
        'id', id, 'status', 'cancelled', 'result', to_json(how)::text)))
    from unnest(ids) id
$$;

-- The caller holds the rows' locks. A run that has yet to begin has nothing to clean up, and just ends.
create function everystep.ask_to_cancel(ids text[]) returns void
language plpgsql as $$
begin
    perform everystep.end_as_cancelled(array(
        select r.id from everystep.runs r
        where r.id = any (ids) and r.ended_at is null and (r.claim = 0 or
            r.quotas is not null and not r.admitted and r.retrial is null and not r.cancel)), 'cancel');
    update everystep.runs r
    set cancel = true, signals = r.signals + 1, ready = r.status <> 'running', wake_at = null,
        status = case r.status when 'running' then 'running' else 'queued' end, strikes = 0,
        since = case r.status when 'running' then r.since else everystep.now() end
    where r.id = any (ids) and not r.cancel and r.ended_at is null;
end $$;


-- The journal -------------------------------------------------------------------------------------

-- Parks, blocks or requeues runs that the caller owns and has locked.
create function everystep.leave_runs(leaves jsonb) returns boolean
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    stirred boolean;
    ids text[];
    histories uuid[];
begin
    with gone as (
        update everystep.runs r
        -- The wake-up guard: a nudge that the owner has not acted on keeps the run from parking.
        set ready = l.status = 'queued' or r.signals <> l.signals,
            status = case when r.signals <> l.signals then 'queued' else l.status end,
            wake_at = case when l.status <> 'queued' and r.signals = l.signals then least(
                to_timestamp(l.until), case when l.heeded is not true then r.deadline end) end,
            owner = null, since = moment, crashes = 0, strikes = 0, trace = coalesce(r.trace, l.trace),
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
    perform everystep.withdraw_tickets(g.id, g.history) from unnest(ids, histories) g (id, history);
    return stirred;
end $$;

create function everystep.continue_runs(successors jsonb) returns void
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    s record;
    was everystep.runs;
    keeps_slots boolean;
begin
    for s in
        select * from jsonb_to_recordset(successors) g (id text, heeded text, run jsonb),
            jsonb_to_record(g.run) n (
                origin uuid, workflow text, input text, timeout float8, quotas jsonb, held text[])
    loop
        select * into was from everystep.runs r where r.id = s.id;
        delete from everystep.records where history = was.history;
        delete from everystep.events e where e.run = s.id and e.name = '';
        keeps_slots := was.admitted and was.quotas is not distinct from s.quotas;
        if was.limited and not keeps_slots then
            perform everystep.release_slots(array[s.id], '{}');
        end if;
        update everystep.runs r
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

create function everystep.why_cancel(run everystep.runs) returns text
language sql stable as $$
    select case when run.cancel then 'cancel' when run.deadline <= everystep.now() then 'timeout' end
$$;

-- One batch. `ids` lists its runs and `claims` their claim numbers, as JSON. `entries` holds records
-- and `more` all that is rarer; each item names its run by `n`, its place in `ids`. JSON costs
-- Python a tenth of what arrays do. Returns null if there is nothing to tell.
create function everystep.commit(
    me uuid, ids text[], claims text, claims_sum bigint, entries text, more text
) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off set plan_cache_mode = force_generic_plan
-- Only an id that a user's open transaction has inserted is held for long. The writer gives up,
-- and retries that start on the side.
set lock_timeout = '100ms'
as $$
declare
    moment timestamptz := everystep.now();
    extra jsonb := more::jsonb;
    lost integer[] := '{}';
    cancels jsonb;
    verdicts jsonb;
    stirred boolean := false;
    leased boolean := true;
    all_well boolean;
    part jsonb;
begin
    -- The fence. Reaping deletes the lease's row, so it waits for us or we find the row gone; a
    -- stronger lock would hold up the renewal. Claim numbers only grow, so if their sum is right,
    -- each of them is.
    if claims_sum > 0 and (extra ? 'lock') is not true then
        select count(*) = cardinality(ids) and sum(r.claim) = claims_sum into all_well
        from everystep.runs r
        where r.id = any (ids) and r.ended_at is null and not r.cancel
          and (r.deadline <= moment) is not true
          and r.owner = (select w.id from everystep.workers w where w.id = me for key share);
    elsif claims_sum > 0 then
        -- Ending, leaving and starting children must not cross with a forced cancel.
        select count(*) = cardinality(ids) and sum(r.claim) = claims_sum into all_well from (
            select r.claim, r.cancel, r.deadline from everystep.runs r
            where r.id = any (ids) and r.ended_at is null
              and r.owner = (select w.id from everystep.workers w where w.id = me for key share)
            order by r.id for no key update) r
        where not r.cancel and (r.deadline <= moment) is not true;
    end if;
    if me is not null and all_well is not true then
        perform from everystep.workers w where w.id = me for key share;
        leased := found;
        if claims_sum > 0 then
            select coalesce(array_agg(g.n) filter (where r.why is null), '{}'),
                   jsonb_object_agg(g.n, r.why) filter (where r.why <> '')
            into lost, cancels
            from rows from (unnest(ids), jsonb_array_elements(claims::jsonb))
                with ordinality g (id, claim, n)
            left join lateral (
                select coalesce(everystep.why_cancel(r), '') from everystep.runs r
                where r.id = g.id and leased and r.owner = me and r.ended_at is null
                  and r.claim = g.claim::integer
                limit 1
            ) r (why) on true;
        end if;
    end if;

    if extra ? 'tickets' then
        -- Only along with a new record: a late duplicate must not file a released ticket again.
        with new as (
            select ids[t.n] as run, t.token, t.quotas
            from jsonb_to_recordset(extra -> 'tickets')
                t (n integer, history uuid, seq integer, token text, quotas jsonb)
            where t.n <> all (lost) and (
                select 1 from everystep.records r where r.history = t.history and r.seq = t.seq) is null
        ), marked as (
            update everystep.runs r set limited = true
            where r.id = any (array(select run from new)) and not r.limited
        )
        select jsonb_agg(new) into part from new;
        perform everystep.file_tickets(array_agg(t.run), array_agg(t.token), array_agg(t.quotas))
        from jsonb_to_recordset(part) t (run text, token text, quotas jsonb);
        stirred := true;
    end if;

    if entries is not null then
        insert into everystep.records (history, seq, key, kind, name, digest, attempt, seconds, value, at)
        select (e ->> 1)::uuid, (e -> 2)::integer, e ->> 3, e ->> 4, e ->> 5, (e -> 6)::integer,
               (e -> 7)::integer, (e -> 8)::bigint / 1e6::float8, e ->> 9, moment
        from (select jsonb_array_elements(entries::jsonb)) given (e)
        where lost = '{}' or (e -> 0)::integer <> all (lost)
        on conflict do nothing;
    end if;

    if extra is not null then
        if extra ? 'starts' then
            part := everystep.unfenced(extra -> 'starts', lost);
            verdicts := everystep.start_runs(case when leased then me end, part);
            if verdicts is not null then
                update everystep.records r set kind = 'failed', value = s.conflict
                from jsonb_to_recordset(part) s (history uuid, seq integer, origin text, conflict text)
                where verdicts ->> s.origin = 'conflict'
                  and r.history = any (array[s.history]) and r.seq = any (array[s.seq]);
                stirred := true;
            end if;
        end if;
        if extra ? 'consumed' then
            delete from everystep.events e
            using jsonb_to_recordset(extra -> 'consumed') c (n integer, name text, seq bigint)
            where c.n <> all (lost) and e.run = any (ids[c.n : c.n])
              and e.name = any (array[c.name]) and e.seq = any (array[c.seq]);
        end if;
        if extra ? 'releases' then
            perform everystep.release_slots(array_agg(ids[g.n]), array_agg(g.token))
            from jsonb_to_recordset(extra -> 'releases') g (n integer, token text)
            where g.n <> all (lost);
            stirred := true;
        end if;
        if extra ? 'cancels' then
            insert into everystep.nudges (run, kind)
            select g.child, 'cancel'
            from jsonb_to_recordset(extra -> 'cancels') g (n integer, child text, token text)
            -- If the child was purged, its id may be another run's by now.
            where g.n <> all (lost) and (
                select g.token || ids[g.n] = any (c.waiters) from everystep.runs c where c.id = g.child);
            stirred := true;
        end if;
        if extra ? 'progress' then
            insert into everystep.progress (run, history, seq, heard, step_id, attempt, value)
            select ids[g.n], g.history, g.seq, g.heard, g.step_id, g.attempt, g.value
            from jsonb_to_recordset(extra -> 'progress') g (
                n integer, history uuid, seq bigint, heard integer, step_id text, attempt integer,
                value text)
            where g.n <> all (lost)
            on conflict do nothing;
        end if;
        if extra ? 'endings' then
            stirred := everystep.end_runs(everystep.unfenced(extra -> 'endings', lost)) or stirred;
        end if;
        if extra ? 'leaves' then
            stirred := everystep.leave_runs(everystep.unfenced(extra -> 'leaves', lost)) or stirred;
        end if;
        if extra ? 'successors' then
            perform everystep.continue_runs(everystep.unfenced(extra -> 'successors', lost));
            stirred := true;
        end if;
        if extra ? 'idle_timeout' then
            -- In a step's own transaction. If its worker stalls now, reaping must not wait for it.
            perform set_config('idle_in_transaction_session_timeout', extra ->> 'idle_timeout', true);
        end if;
    end if;

    if leased and lost = '{}' and cancels is null and verdicts is null and stirred is not true then
        return null;
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'leased', leased, 'lost', lost, 'cancels', cancels, 'verdicts', verdicts, 'stirred', stirred));
end $$;

create function everystep.unfenced(items jsonb, lost integer[]) returns jsonb
language plpgsql immutable as $$
begin
    if lost = '{}' then
        return items;
    end if;
    return (select coalesce(jsonb_agg(i), '[]') from jsonb_array_elements(items) i
            where coalesce((i -> 'n')::integer, 0) <> all (lost));
end $$;


-- Workers -----------------------------------------------------------------------------------------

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
                    where r.status = 'blocked' and r.workflow = w.name and w.version <> all (r.tried)
                    limit room - cardinality(chosen) for no key update skip locked) c
                limit room - cardinality(chosen));
        end if;
    end if;
    if chosen <> '{}' then
        -- The children that `resume` kept down.
        update everystep.runs r set wake_at = moment
        where r.id = any (array(
                select c ->> 'child' from everystep.runs p, jsonb_array_elements(p.retrial -> 'children') c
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
        'more', fired = batch or cardinality(taken) is not distinct from batch or cancelled is not null,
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


-- Callers and operators ---------------------------------------------------------------------------
-- Each returns 'ok', or a word for why not.

-- May run in a user's transaction, so it takes no lock that a worker would wait for.
create function everystep.send(target text, event text, payload text, event_id text) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    state text;
    ended boolean;
begin
    select r.status, r.ended_at is not null into state, ended
    from everystep.runs r where r.id = target for key share;
    if not found then
        return 'missing';
    elsif ended then
        perform from everystep.event_ids e where e.run = target and e.id = event_id;
        return case when found then 'ok' else state end;
    end if;
    insert into everystep.event_ids values (target, event_id) on conflict do nothing;
    if found then
        insert into everystep.events (run, name, kind, value) values (target, event, 'done', payload);
        insert into everystep.nudges (run, kind) values (target, 'event');
    end if;
    return 'ok';
end $$;

-- On our own connections: a repeat of an id that an open transaction holds must not tie one up.
create function everystep.send_briefly(text, text, text, text) returns text
language sql set lock_timeout = '50ms' as 'select everystep.send($1, $2, $3, $4)';

create function everystep.cancel(target text, forced boolean) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    level text[];
begin
    perform from everystep.runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    end if;
    level := array(select r.id from everystep.runs r where r.id = target and r.ended_at is null);
    while level <> '{}' loop
        insert into everystep.nudges (run, kind)
        select r.id, 'event' from everystep.runs r where r.id = any (level) and r.owner is not null;
        if not forced then
            perform everystep.ask_to_cancel(level);
            exit;
        end if;
        perform everystep.end_as_cancelled(level, 'force');
        level := array(
            select r.id from everystep.runs r where r.parent = any (level) and r.ended_at is null
            order by r.id for no key update);
    end loop;
    return 'ok';
end $$;

create function everystep.append(run everystep.runs, key text, kind text, value text) returns void
language sql as $$
    insert into everystep.records (history, seq, key, kind, name, digest, attempt, seconds, value, at)
    select run.history, (select max(h.seq) + 1 from everystep.records h where h.history = run.history),
           append.key, append.kind, coalesce(last.name, ''), coalesce(last.digest, 0), 0, 0,
           append.value, everystep.now()
    from (select) one left join (
        select h.name, h.digest from everystep.records h
        where h.history = run.history and h.key = append.key order by h.seq desc limit 1) last on true
$$;

create function everystep.requeue(target text, act uuid) returns void
language sql as $$
    update everystep.runs r
    set status = 'queued', since = everystep.now(), ready = r.quotas is null or r.admitted,
        wake_at = case when r.quotas is not null and not r.admitted then everystep.now() end,
        deadline = case when r.ended_at is null then r.deadline end, ended_at = null,
        result = null, block = null, tried = null, waiting_on = null,
        crashes = 0, strikes = 0, action = act
    where r.id = target
$$;

create function everystep.resolve(target text, act uuid, key text, kind text, value text)
returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run everystep.runs;
begin
    select * into run from everystep.runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.status <> 'blocked' then
        return run.status;
    elsif not run.block -> 'keys' ? key then
        return 'key';
    end if;
    perform everystep.append(run, key, kind, value);
    if jsonb_array_length(run.block -> 'keys') = 1 then
        perform everystep.requeue(target, act);
    else
        update everystep.runs r
        set block = jsonb_set(r.block, '{keys}', (r.block -> 'keys') - key), action = act,
            waiting_on = array_remove(r.waiting_on, key)
        where r.id = target;
    end if;
    return 'ok';
end $$;

create function everystep.resume(target text, act uuid) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run everystep.runs;
    tree text[] := array[target];
    waiters text[] := array[null];
    done integer := 0;
begin
    select * into run from everystep.runs r where r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.status = 'blocked' then
        case run.block ->> 'reason'
        when 'doubt' then
            return 'doubt';
        when 'undo' then
            perform everystep.append(run, k, 'ready', 'null')
            from jsonb_array_elements_text(run.block -> 'keys') k;
        when 'arguments' then
            update everystep.runs r
            set accepted = (select max(h.seq) from everystep.records h where h.history = r.history)
            where r.id = target;
        else
            null;
        end case;
        perform everystep.requeue(target, act);
        return 'ok';
    elsif run.status <> 'failed' then
        return run.status;
    end if;

    -- A run that failed of its child's failure is retried along with that child, or not at all.
    while done < cardinality(tree) loop
        done := done + 1;
        select * into run from everystep.runs r where r.id = tree[done] for no key update;
        if done = 1 and run.waiters is not null then
            return 'parent';
        elsif done > 1 and (run.status, run.waiters) is distinct from ('failed', array[waiters[done]]) then
            return 'child';  -- or it was purged, and its id may be another run's by now
        elsif run.retrial is null then
            return 'cleanup';
        end if;
        select tree || array_agg(c.child), waiters || array_agg(c.token || run.id) into tree, waiters
        from jsonb_to_recordset(run.retrial -> 'children') c (child text, token text);
    end loop;
    update everystep.records h set kind = 'void', name = h.key, key = ''
    from everystep.runs r, jsonb_array_elements_text(r.retrial -> 'seqs') s
    where r.id = any (tree) and h.history = any (array[r.history]) and h.seq = any (array[s::integer]);
    perform everystep.requeue(t, act) from unnest(tree) t;
    -- A child that shares an ancestor's slot stays down until its parent is claimed again.
    update everystep.runs r set ready = false, wake_at = null
    where r.id = any (tree[2:]) and r.held is not null;
    return 'ok';
end $$;
