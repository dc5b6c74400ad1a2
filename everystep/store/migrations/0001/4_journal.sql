-- The journal.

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
    select case when run.cancel then 'cancel'
                when run.deadline <= everystep.now() then 'timeout' end
$$;

create function everystep.is_undisturbed(run everystep.runs) returns boolean
language sql stable as $$
    select run.ended_at is null and not run.cancel and (run.deadline <= everystep.now()) is not true
$$;

create function everystep.records_in(entries text) returns table (
    n integer, history uuid, at timestamptz, seq integer, key text, kind text, name text,
    digest integer, attempt integer, seconds float8, value text)
language sql stable as $$
    select (e -> 0)::integer, (e ->> 1)::uuid, everystep.now(), (e -> 2)::integer, e ->> 3, e ->> 4,
           e ->> 5, (e -> 6)::integer, (e -> 7)::integer, (e -> 8)::bigint / 1e6::float8, e ->> 9
    from (select jsonb_array_elements(entries::jsonb)) given (e)
$$;

-- One batch. `ids` lists its runs and `claims` their claim numbers, as JSON. `entries` holds
-- records and `more` all that is rarer; each item names its run by `n`, its place in `ids`. JSON
-- costs Python a tenth of what arrays do. Returns null if there is nothing to tell.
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
            select r.claim, everystep.is_undisturbed(r) from everystep.runs r
            where r.id = any (ids) and r.ended_at is null
              and r.owner = (select w.id from everystep.workers w where w.id = me for key share)
            order by r.id for no key update) r (claim, is_well);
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
        if lost <> '{}' then
            select jsonb_object_agg(key, case when jsonb_typeof(value) = 'array'
                then everystep.not_lost(value, lost) else value end)
            into extra from jsonb_each(extra);
        end if;
    end if;

    if extra ? 'tickets' then
        -- Only along with a new record: a late duplicate must not file a released ticket again.
        with new as (
            select ids[t.n] as run, t.token, t.quotas
            from jsonb_to_recordset(extra -> 'tickets')
                t (n integer, history uuid, seq integer, token text, quotas jsonb)
            where (select 1 from everystep.records r
                   where r.history = t.history and r.seq = t.seq) is null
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
        insert into everystep.records
        select history, at, seq, digest, attempt, seconds, key, kind, name, value
        from everystep.records_in(entries) where lost = '{}' or n <> all (lost)
        on conflict do nothing;
    end if;

    if extra ? 'starts' then
        verdicts := everystep.start_runs(
            case when leased is not false then me end, extra -> 'starts');
        if verdicts is not null then
            update everystep.records r set kind = 'failed', value = s.conflict
            from jsonb_to_recordset(extra -> 'starts')
                s (history uuid, seq integer, origin text, conflict text)
            where verdicts ->> s.origin = 'conflict'
              and r.history = any (array[s.history]) and r.seq = any (array[s.seq]);
            stirred := true;
        end if;
    end if;
    if extra ?| '{consumed,releases,cancels,progress,leaves,successors,idle_timeout}' then
        if extra ? 'consumed' then
            delete from everystep.events e
            using jsonb_to_recordset(extra -> 'consumed') c (n integer, name text, seq bigint)
            where e.run = any (ids[c.n : c.n])
              and e.name = any (array[c.name]) and e.seq = any (array[c.seq]);
        end if;
        if extra ? 'releases' then
            perform everystep.release_slots(array_agg(ids[g.n]), array_agg(g.token))
            from jsonb_to_recordset(extra -> 'releases') g (n integer, token text);
            stirred := true;
        end if;
        if extra ? 'cancels' then
            insert into everystep.nudges (run, kind)
            select g.child, 'cancel'
            from jsonb_to_recordset(extra -> 'cancels') g (n integer, child text, token text)
            -- If the child was purged, its id may be another run's by now.
            where (select g.token || ids[g.n] = any (c.waiters)
                   from everystep.runs c where c.id = g.child);
            stirred := true;
        end if;
        if extra ? 'progress' then
            insert into everystep.progress (run, history, seq, heard, step_id, attempt, value)
            select ids[g.n], g.history, g.seq, g.heard, g.step_id, g.attempt, g.value
            from jsonb_to_recordset(extra -> 'progress') g (
                n integer, history uuid, seq bigint, heard integer, step_id text, attempt integer,
                value text)
            on conflict do nothing;
        end if;
        if extra ? 'leaves' then
            stirred := everystep.leave_runs(extra -> 'leaves') or stirred;
        end if;
        if extra ? 'successors' then
            perform everystep.continue_runs(extra -> 'successors');
            stirred := true;
        end if;
        if extra ? 'idle_timeout' then
            -- In a step's own transaction. If its worker stalls now, reaping must not wait for it.
            perform set_config(
                'idle_in_transaction_session_timeout', extra ->> 'idle_timeout', true);
        end if;
    end if;
    if extra ? 'endings' then
        stirred := everystep.end_runs(extra -> 'endings', lost) or stirred;
    end if;

    if leased is not false and lost = '{}' and coalesce(cancels, verdicts) is null
        and stirred is not true then
        return null;
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'leased', leased, 'lost', lost, 'cancels', cancels, 'verdicts', verdicts,
        'stirred', stirred));
end $$;

create function everystep.not_lost(items jsonb, lost integer[]) returns jsonb
language sql immutable as $$
    select coalesce(jsonb_agg(i), '[]') from jsonb_array_elements(items) i
    where coalesce((i -> 'n')::integer, 0) <> all (lost)
$$;
