-- Starting runs, and joining those that exist.

-- Inserts those of these runs, which are all of one shard, whose ids are free. Gives their number.
-- `ranks` are their parents', by id.
create function everystep.insert_runs(here integer, me uuid, given jsonb, ranks jsonb)
returns integer language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    inserted integer;
begin
    insert into everystep.runs (
        shard, format, id, origin, history, workflow, input, fingerprint, priority, timeout,
        permits, held, by_name, trace, tags, parent, parent_history, created_at, since, rank,
        status, ready, owner, fencing_token, deadline, wake_at,
        schedule, scheduled_at, queue, fair, line)
    select s.shard, everystep.run_format(), g.id, g.origin, g.origin, g.workflow,
           g.input, g.fingerprint, coalesce(g.priority, 0), g.timeout, g.permits, g.held,
           coalesce(g.by_name, false), g.trace, g.tags, g.parent,
           case when g.parent is not null then g.history end,
           k.created_at, moment, coalesce((ranks ->> g.parent)::timestamptz, moment),
           case when k.mine then 'running' else 'queued' end, not (k.mine or k.later),
           case when k.mine then me end, k.mine::integer,
           case when k.mine then moment + make_interval(secs => g.timeout) end,
           case when k.later then k.created_at + make_interval(secs => coalesce(g.delay, 0)) end,
           g.schedule, g.scheduled_at,
           g.queue, g.fair, case when g.fair is null then 'plain' else 'round' end
    from everystep.shards s, rows from (jsonb_to_recordset(given) as (
             place integer, schedule text, scheduled_at timestamptz, queue text, fair bigint,
             id text, origin uuid, workflow text, input text, fingerprint text,
             priority integer, delay float8, timeout float8, permits jsonb, held text[],
             by_name boolean, trace text, tags jsonb, parent text, history uuid, local boolean))
         with ordinality g (place, schedule, scheduled_at, queue, fair,
                            id, origin, workflow, input, fingerprint, priority, delay, timeout,
                            permits, held, by_name, trace, tags, parent, history, local, n),
         lateral (select g.local is true and me is not null,
                         g.delay is not null or g.permits is not null,
                         moment + (coalesce(g.place, g.n) - 1) * interval '1 microsecond'
         ) k (mine, later, created_at)
    where s.shard = here
    order by g.id collate "C", g.n  -- the lock order
    on conflict (shard, id) do nothing;
    get diagnostics inserted = row_count;
    if given @? '$[*].tags' then
        perform everystep.index_tags(here, array(
            select g ->> 'id' from jsonb_array_elements(given) g where g ? 'tags'));
    end if;
    if given @? '$[*].fair' then
        perform everystep.line_up(here, given);
    end if;
    return inserted;
end $$;

-- Starts runs whose parents are all of one shard. Returns null if it inserted them all, and
-- otherwise a verdict on each, by origin.
create function everystep.start_runs(me uuid, given jsonb) returns jsonb
language plpgsql as $$
declare
    parents text[];
    ranks jsonb;
    lot record;
    inserted integer := 0;
    wanted record;
    existing record;
    origins text[];
    verdicts text[];
    verdict text;
begin
    if given @? '$[*].parent' then
        parents := array(select distinct jsonb_path_query(given, '$[*].parent') #>> '{}');
        select jsonb_object_agg(p.id, p.rank) into ranks
        from unnest(parents) g (id), everystep.runs p
        where everystep.has_key(p.shard, p.id, g.id, everystep.shard_of(parents[1]));
    end if;
    if everystep.is_distributed() then
        perform everystep.pass_settings_on();
        for lot in
            select everystep.shard_of(g.run ->> 'id') as here,
                   jsonb_agg(g.run || jsonb_build_object('place', g.n) order by g.n) as runs
            from jsonb_array_elements(given) with ordinality g (run, n) group by 1 order by 1
        loop
            if lot.runs @? '$[*].local' then
                perform everystep.hold_lease_in(lot.here, me);
            end if;
            inserted := inserted + everystep.insert_runs(lot.here, me, lot.runs, ranks);
        end loop;
    else
        inserted := everystep.insert_runs(0, me, given, ranks);
    end if;
    if inserted = jsonb_array_length(given) then
        return null;
    elsif everystep.is_distributed() then
        perform everystep.need_coordinator();
    end if;

    for wanted in
        select * from jsonb_to_recordset(given) g (
            id text, origin text, workflow text, input text, fingerprint text, parent text,
            compared_with text, is_same boolean)
        order by g.id collate "C"
    loop
        -- The lock keeps retention away. It also writes WAL, so this commit waits for a
        -- synchronous standby even if it only confirms an earlier one.
        select r.origin, r.owner, r.fencing_token, r.status,
               r.is_set_aside and r.parent = wanted.parent as starts_over,
               r.joined and exists (
                   select from everystep.waiters w where w.shard = everystep.shard_of(wanted.id)
                   and w.origin = r.origin and w.token = wanted.origin) as has_joined,
               -- Ciphertexts cannot be compared here, so the worker has done that. A run whose id
               -- was made up may have no fingerprint, until it uses continue_as.
               case when wanted.compared_with is not null then wanted.is_same
                    when r.fingerprint is not null then r.fingerprint = wanted.fingerprint
                    else (r.workflow, r.input) = (wanted.workflow, wanted.input) end as is_same
        into existing from everystep.runs r
        where r.shard = everystep.shard_of(wanted.id) and r.id = wanted.id for key share;
        if not found then
            raise serialization_failure using message = 'the run was deleted meanwhile; try again';
        elsif existing.origin = wanted.origin::uuid then
            verdict := case when (existing.owner, existing.fencing_token, existing.status)
                                 = (me, 1, 'running') then 'created' else 'attached' end;
        elsif existing.has_joined then  -- this is a repeat
            verdict := 'attached';
        elsif existing.starts_over then
            verdict := 'attached';
            perform everystep.start_over(wanted.id, jsonb_path_query_first(
                given, '$[*] ? (@.origin == $it)', jsonb_build_object('it', wanted.origin)));
            perform everystep.join_run(wanted.id, wanted.origin, wanted.parent);
        elsif wanted.compared_with <> everystep.hex(existing.origin) then
            raise serialization_failure using message = 'the id is taken; compare and try again';
        elsif existing.is_same then
            verdict := 'attached';
            if wanted.parent is not null then
                perform everystep.join_run(wanted.id, wanted.origin, wanted.parent);
            end if;
        else
            verdict := 'conflict';
        end if;
        origins := origins || wanted.origin;
        verdicts := verdicts || verdict;
    end loop;
    return jsonb_object(origins, verdicts);
end $$;

-- For the journal. An id that a user's open transaction has inserted may be held for hours, so
-- this gives up at once, and the start is tried again on the side.
create function everystep.start_briefly(me uuid, given jsonb) returns jsonb
language plpgsql set lock_timeout = '10ms' as $$
begin
    return everystep.start_runs(me, given);
end $$;

create function everystep.start_in_transaction(given text) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    runs jsonb := given::jsonb;
begin
    perform everystep.storable(runs #>> '{0,input}');
    return everystep.start_runs(null, runs);
end $$;

create function everystep.as_started(target text)
returns table (id text, origin uuid, workflow text, fingerprint text, input text)
language sql stable as $$
    select r.id, r.origin, r.workflow, r.fingerprint, r.input from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target limit 1
$$;

create function everystep.join_run(awaited text, its_token text, joiner text) returns void
language plpgsql as $$
declare
    run record;
begin
    -- Either the run's end sees the new waiter, or this sees the end.
    select r.shard, r.origin, r.status, r.joined, r.ended_at is not null as ended,
           everystep.ending(r.result, r.reason) as ending
    into run from everystep.runs r
    where r.shard = everystep.shard_of(awaited) and r.id = awaited for no key update;
    if not run.joined then
        update everystep.runs r set joined = true where r.shard = run.shard and r.id = awaited;
    end if;
    insert into everystep.waiters (shard, origin, token, waiter)
    values (run.shard, run.origin, its_token, joiner) on conflict do nothing;
    if found and run.ended then
        insert into everystep.events (shard, run, name, token, kind, value)
        values (everystep.shard_of(joiner), joiner, '', its_token, run.status, run.ending);
        insert into everystep.wakeups (shard, run, kind)
        values (everystep.shard_of(joiner), joiner, 'child');
    end if;
end $$;
