-- Starting and ending.

-- Returns null if it inserted every run, and else a verdict on each, by origin.
create function everystep.start_runs(me uuid, given jsonb) returns jsonb
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    inserted integer;
    wanted record;
    existing record;
    verdicts jsonb;
    verdict text;
begin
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

create function everystep.start_in_transaction(given text) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    return everystep.start_runs(null, given::jsonb);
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
        where r.id = any (ended) and w = coalesce(just, w) and not (r.handed and w = r.waiters[1])
        returning run
    )
    insert into everystep.nudges (run, kind) select run, 'child' from told;
end $$;

-- The caller holds the rows' locks. Returns whether `poll` now has something to do, apart from
-- waking a run's own parent, which the worker may have in memory.
--
-- An ending with a `parent`, the place in the batch of a run that is locked and not `lost`, is
-- handed to that run in memory, and leaves it no event. Should the pass be cut short, the next one
-- reads the child's row: it cannot begin before this commit, because of that lock.
create function everystep.end_runs(endings jsonb, lost integer[]) returns boolean
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    awaited text[];
    limited text[];
    shared boolean;
begin
    with ended as (
        update everystep.runs r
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
        perform everystep.tell_waiters(awaited, null);
    end if;
    if limited is not null then
        perform everystep.release_slots(limited, '{}');
    end if;
    return shared or limited is not null;
end $$;

create function everystep.end_as_cancelled(ids text[], how text) returns boolean
language sql as $$
    select everystep.end_runs(jsonb_agg(jsonb_build_object(
        'id', id, 'status', 'cancelled', 'result', to_json(how)::text)), '{}')
    from unnest(ids) id
$$;

-- The caller holds the rows' locks. A run that has yet to begin has nothing to clean up, and
-- just ends.
create function everystep.ask_to_cancel(ids text[]) returns void
language plpgsql as $$
begin
    perform everystep.end_as_cancelled(array(
        select r.id from everystep.runs r
        where r.id = any (ids) and r.ended_at is null and (
            r.claim = 0
            or r.quotas is not null and not r.admitted and r.retrial is null and not r.cancel
            or r.block ->> 'reason' = 'code' and (
                select 1 from everystep.records h where h.history = r.history limit 1) is null)),
        'cancel');
    update everystep.runs r
    set cancel = true, signals = r.signals + 1, ready = r.status <> 'running', wake_at = null,
        status = case r.status when 'running' then 'running' else 'queued' end, strikes = 0,
        since = case r.status when 'running' then r.since else everystep.now() end
    where r.id = any (ids) and not r.cancel and r.ended_at is null;
end $$;
