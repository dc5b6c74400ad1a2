-- Rewinding. The client works out what to set aside, since that takes reading payloads.

-- Marks the history of a locked run with an action, which keeps how the run had ended or why it was
-- blocked. False if another record has taken the place `at_seq`.
create function everystep.note_action(target text, act uuid, action jsonb, at_seq integer)
returns boolean language plpgsql as $$
declare
    run record;
begin
    select r.shard, r.history, r.status, r.reason, coalesce(r.result, r.block, 'null') as ending
    into run from everystep.runs r where r.shard = everystep.shard_of(target) and r.id = target;
    if at_seq is null then
        select coalesce(max(h.seq), 0) + 1 into at_seq from everystep.records h
        where h.shard = run.shard and h.history = run.history;
    end if;
    action := jsonb_build_object('status', run.status, 'reason', run.reason) || action;
    insert into everystep.records
        (shard, history, seq, at, key, kind, name, digest, attempt, seconds, value, token)
    values (run.shard, run.history, at_seq, everystep.now(), '', 'action', action::text, 0, 0, 0,
            run.ending, everystep.hex(act))
    on conflict do nothing;
    return found;
end $$;

create function everystep.has_had_action(its_shard integer, its_history uuid, act uuid)
returns boolean language plpgsql stable as $$
begin
    return exists (
        select from everystep.records h where h.shard = its_shard and h.history = its_history
        and h.key = '' and h.token = everystep.hex(act));
end $$;

-- Is the record of a step or an undo that must not run again unless an operator says so?
create function everystep.is_guarded(key text, token text) returns boolean
language sql immutable as $$
    select key like '%.undo' or (token in ('once', 'transaction', 'unknown')) is true
$$;

-- Does this run, or any of its descendants, have a guarded record?
create function everystep.has_guarded(root text) returns boolean
language plpgsql stable as $$
declare
    run record;
begin
    select r.shard, r.history into run from everystep.runs r
    where r.shard = everystep.shard_of(root) and r.id = root;
    if exists (select from everystep.records h
               where h.shard = run.shard and h.history = run.history and h.set_aside_at is null
                 and everystep.is_guarded(h.key, h.token)) then
        return true;
    end if;
    return exists (select from unnest(everystep.children_in(run.shard, run.history)) g (id)
                   where everystep.is_child_of(g.id, root) and everystep.has_guarded(g.id));
end $$;

create function everystep.children_in(its_shard integer, its_history uuid) returns text[]
language plpgsql stable as $$
begin
    return array(select distinct h.child from everystep.records h
                 where h.shard = its_shard and h.history = its_history and h.child is not null
                   and h.set_aside_at is null);
end $$;

create function everystep.is_child_of(child text, its_parent text) returns boolean
language plpgsql stable as $$
begin
    return exists (select from everystep.runs r
                   where r.shard = everystep.shard_of(child) and r.id = child
                     and (r.parent = its_parent) is true);
end $$;

-- Those of `ids` that exist. The run may have started them itself, or only joined them.
create function everystep.children_of(its_parent text, ids text[])
returns table (id text, status text, is_own boolean, is_cancelled boolean, is_guarded boolean)
language plpgsql stable set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    wanted text;
begin
    foreach wanted in array ids loop
        select r.id, r.status, (r.parent = its_parent) is true,
               r.status = 'cancelled' or r.cancel_requested and r.ended_at is null
        into id, status, is_own, is_cancelled from everystep.runs r
        where r.shard = everystep.shard_of(wanted) and r.id = wanted;
        continue when not found;
        is_guarded := is_own and everystep.has_guarded(wanted);
        return next;
    end loop;
end $$;

-- Keeps a running run's worker from writing to it, and gives the new fencing token. The run stays
-- with that worker, which lets it go once it has stopped its steps.
--
-- Null if the run is not running, or has a guarded record after the `seen` that its caller knows.
create function everystep.fence_off(target text, seen integer) returns bigint
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run record;
begin
    select r.shard, r.history, r.owner, r.fencing_token into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target
      and (r.status = 'running') is true for no key update;
    if not found then
        return null;
    end if;
    -- A commit of records alone locks only the lease. This waits for those that are under way.
    if everystep.is_distributed() then
        perform everystep.pass_settings_on();
        perform everystep.hold_lease_in(run.shard, run.owner);
        perform from everystep.shard_leases l where l.shard = run.shard and l.id = run.owner
        for update;
    else
        perform from everystep.workers w where w.id = run.owner for update;
    end if;
    if exists (select from everystep.records h
               where h.shard = run.shard and h.history = run.history and h.seq > seen
                 and everystep.is_guarded(h.key, h.token)) then
        return null;
    end if;
    update everystep.runs r set fencing_token = r.fencing_token + 1
    where r.shard = run.shard and r.id = target;
    return run.fencing_token + 1;
end $$;

-- Returns 'ok', 'unique', 'changed' if the run is not as it was `shown`, or 'stale' if it is not as
-- the plan found it.
create function everystep.rewind(target text, act uuid, shown text, given text) returns text
language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    plan jsonb := given::jsonb;
    seen integer := plan -> 'seen';
    run record;
    awaited jsonb;
begin
    select r.shard, r.origin, r.history, r.status, r.fencing_token, r.parent, r.limited,
           r.unique_key,
           r.ended_at is not null as ended,
           everystep.revision(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested,
                              r.action) as revision
    into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif everystep.has_had_action(run.shard, run.history, act) then
        return 'ok';
    elsif shown <> run.revision then
        return 'changed';
    elsif (everystep.hex(run.history), run.status, run.fencing_token) is distinct from
          (plan ->> 'history', plan ->> 'status', (plan -> 'fencing_token')::bigint)
       or (plan -> 'count')::bigint <> (select count(*) from everystep.records h
                                        where h.shard = run.shard and h.history = run.history) then
        return 'stale';
    elsif not everystep.retake_key(target) then
        return 'unique';
    -- A commit that began before the fence would take this seq too, so only one of the two
    -- succeeds.
    elsif not everystep.note_action(target, act, plan -> 'action', seen + 1) then
        return 'stale';
    end if;

    perform everystep.set_aside(run.shard, run.history, array(
        select jsonb_array_elements(plan -> 'seqs')::integer), 'rewind');
    perform everystep.go_back(target, act, (plan -> 'stays_cancelled')::boolean, array(
        select jsonb_array_elements_text(plan -> 'resumed')));
    delete from everystep.state s
    where s.shard = run.shard and s.origin = run.origin and s.history = run.history
      and s.position >= (plan -> 'state_position')::integer;
    perform everystep.restore_overwritten_state(run.shard, run.origin);
    perform everystep.read_again(target, plan);
    if plan ? 'call' then
        perform everystep.ensure_call(run.unique_key, plan -> 'call');
    end if;
    perform everystep.set_children_aside(target, array(
        select jsonb_array_elements_text(plan -> 'children')));
    if run.ended then  -- first, since the children that it awaits share what it has
        perform everystep.take_back_ending(target), everystep.share_with_parent(target, false);
    end if;
    for awaited in select jsonb_array_elements(plan -> 'awaited') loop
        perform everystep.await_again(target, awaited);
    end loop;
    return 'ok';
end $$;

-- Clears what a locked run had under way, and queues it. One that is running has been fenced off.
create function everystep.go_back(target text, act uuid, stays_cancelled boolean, resumed text[])
returns void language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
    moment timestamptz := everystep.now();
    tokens text[] := everystep.tokens_of_steps(target);
    run record;
begin
    perform everystep.release_permits(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from everystep.events e where e.shard = here and e.run = target and e.name = '';
    update everystep.runs r
    set cancel_requested = r.cancel_requested and stays_cancelled, action = act,
        deadline = case when r.deadline > moment then r.deadline end,
        state_position = -1, format = everystep.run_format(),
        owner = case when r.status = 'running' then r.owner end,
        -- With a plan, it counts as begun: a cancel lets it clean up. The children of a resume that
        -- has yet to be claimed still wait for that claim.
        resume_plan = coalesce(case when r.status = 'queued' then r.resume_plan end,
                               '{"children": []}') || '{"seqs": []}'
    where r.shard = here and r.id = target returning r.history, r.owner into run;
    delete from everystep.attempts a
    where a.shard = here and a.history = run.history and a.step_id <> all (resumed);
    if run.owner is null then
        perform everystep.requeue(target, act);
    end if;
end $$;

-- Puts back the events and the asks that the run had read.
create function everystep.read_again(target text, plan jsonb) returns void
language plpgsql as $$
declare
    run record;
    item record;
begin
    select r.shard, r.origin, r.history into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target;
    -- They are inserted last first, with falling negative seqs, so they come ahead of all unread
    -- events.
    for item in
        select g.* from jsonb_array_elements(plan -> 'events') with ordinality e (event, n),
            jsonb_to_record(e.event) g (name text, value text, at timestamptz, is_delivery boolean)
        order by e.n desc
    loop
        perform everystep.storable(item.value);
        insert into everystep.events (shard, seq, run, name, kind, at, value)
        overriding system value
        values (run.shard, -nextval(pg_get_serial_sequence('everystep.events', 'seq')), target,
                item.name, case when item.is_delivery then 'delivered' else 'done' end, item.at,
                item.value);
    end loop;
    for item in
        select * from jsonb_to_recordset(plan -> 'asks')
            g (id text, name text, value text, at timestamptz)
    loop
        perform everystep.storable(item.value);
        insert into everystep.asks (shard, origin, id, label, status, at, expires_at, value, taken_at)
        values (run.shard, run.origin, item.id, item.name, 'pending', item.at, 'infinity',
                item.value, 0)
        on conflict (shard, origin, id) do update
        set status = 'pending', at = item.at, expires_at = 'infinity', value = item.value,
            history = null, taken_at = 0;
        update everystep.runs r set is_asked = true
        where r.shard = run.shard and r.id = target and not r.is_asked;
    end loop;
end $$;

-- Stops the run awaiting these children. Those that it started itself are cancelled, and start over
-- if it starts them again.
create function everystep.set_children_aside(target text, ids text[]) returns void
language plpgsql as $$
declare
    child text;
    was record;
begin
    foreach child in array array(select unnest(ids) collate "C" order by 1) loop
        select r.shard, r.origin, r.parent into was from everystep.runs r
        where r.shard = everystep.shard_of(child) and r.id = child for no key update;
        delete from everystep.waiters w
        where w.shard = was.shard and w.origin = was.origin and w.waiter = target;
        if was.parent = target then
            update everystep.runs r set is_set_aside = true
            where r.shard = was.shard and r.id = child;
            perform everystep.cancel(child, false);
        end if;
    end loop;
end $$;

-- Makes the run await a child again that was started before the rewind's key, and had not ended by
-- then. If the child has been deleted, `awaited` gives its end.
create function everystep.await_again(target text, awaited jsonb) returns void
language plpgsql as $$
declare
    its_id text := awaited ->> 'child';
    there integer := everystep.shard_of(its_id);
    its_token text := awaited ->> 'token';
    child record;
    kind text := awaited ->> 'kind';
    ending text := awaited ->> 'value';
begin
    select r.ended_at is null as is_live, everystep.ending(r.result, r.reason) as ending,
           everystep.status_for(r.status, r.is_set_aside, r.parent, target) as status
    into child from everystep.runs r
    where r.shard = there and r.id = its_id
      and (everystep.hex(r.origin) = its_token or exists (
           select from everystep.waiters w
           where w.shard = there and w.origin = r.origin and w.token = its_token))
    for no key update;
    if child.is_live then
        -- A copy waits beside the original, under a token of its own.
        if awaited ? 'new_token' then
            perform everystep.join_run(its_id, awaited ->> 'new_token', target);
        else
            perform everystep.wait_for_parent(its_id, target);
        end if;
        return;
    elsif found then
        kind := child.status;
        ending := child.ending;
    end if;
    insert into everystep.events (shard, run, name, token, kind, value)
    values (everystep.shard_of(target), target, '', coalesce(awaited ->> 'new_token', its_token),
            kind, ending);
end $$;

-- A child that was rewound on its own may still be waiting for permits. If its parent got one of
-- those first, neither could go on. So it shares them again, and waits for the parent's claim.
create function everystep.wait_for_parent(target text, its_parent text) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
    entry jsonb := jsonb_build_array(jsonb_build_object('child', target));
begin
    perform from everystep.runs r
    where r.shard = here and r.id = target and r.held is null and r.resume_plan is not null
      and (r.parent = its_parent and r.status = 'queued' and not r.ready) is true;
    if not found then
        return;
    end if;
    delete from everystep.permit_requests q where q.run = target and q.token = '';
    if exists (select from everystep.permits p where p.run = target and p.token = '') then
        return;  -- they have just been granted
    end if;
    perform everystep.share_with_parent(target, false);
    update everystep.runs r set wake_at = null where r.shard = here and r.id = target;
    update everystep.runs r
    set resume_plan = jsonb_set(r.resume_plan, '{children}', (r.resume_plan -> 'children') || entry)
    where r.shard = everystep.shard_of(its_parent) and r.id = its_parent;
end $$;

create function everystep.status_for(status text, is_set_aside boolean, parent text, waiter text)
returns text language sql immutable as $$
    select case when is_set_aside and parent = waiter then 'again' else status end
$$;

-- Takes back the run's end from those who have yet to read it. They wait for its next one.
create function everystep.take_back_ending(target text) returns void
language plpgsql as $$
declare
    run record;
    told record;
begin
    select r.shard, r.origin, r.parent into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target;
    for told in
        select w.waiter, w.token from everystep.waiters w
        where w.shard = run.shard and w.origin = run.origin
    loop
        perform everystep.withdraw_ending(told.waiter, told.token);
    end loop;
    perform everystep.withdraw_ending(run.parent, everystep.hex(run.origin));
end $$;

create function everystep.withdraw_ending(waiter text, its_token text) returns void
language plpgsql as $$
begin
    delete from everystep.events e
    where e.shard = everystep.shard_of(waiter) and e.run = waiter and e.name = ''
      and e.token = its_token;
end $$;

-- A parent has come again to a child that its rewind set aside. The child keeps its history's id,
-- and so its steps keep their idempotency keys. One that is still unwinding tells its parent to
-- come again once it has ended.
create function everystep.start_over(target text, given jsonb) returns void
language plpgsql as $$
declare
    run record;
    children text[];
    act uuid := given ->> 'origin';
begin
    select r.shard, r.origin, r.history into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target and r.is_set_aside
      and (r.ended_at is null) is false for no key update;
    if not found then
        return;
    end if;
    children := everystep.children_in(run.shard, run.history);
    perform everystep.note_action(target, act, '{"action": "rewind"}', null);
    perform everystep.set_aside(run.shard, run.history, array(
        select h.seq from everystep.records h
        where h.shard = run.shard and h.history = run.history
          and h.kind not in ('action', 'renamed')), 'rewind');
    delete from everystep.state s where s.shard = run.shard and s.origin = run.origin;
    update everystep.runs r
    set is_set_aside = false, parent_history = g.history, workflow = g.workflow, input = g.input,
        fingerprint = g.fingerprint, timeout = g.timeout, permits = g.permits, held = g.held,
        queue = g.queue
    from jsonb_to_recordset(jsonb_build_array(given)) g (
        history uuid, workflow text, input text, fingerprint text, timeout float8, permits jsonb,
        held text[], queue text)
    where r.shard = run.shard and r.id = target;
    perform everystep.go_back(target, act, false, '{}');
    perform everystep.set_children_aside(target, children);
end $$;

-- Makes a run that has the kept records of another. Returns 'ok', 'exists' or 'missing'.
-- The records' values come apart, since JSON is slow for many megabytes.
create function everystep.insert_copy(target text, act uuid, given text, payloads text[])
returns text language plpgsql set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    plan jsonb := given::jsonb;
    here integer := everystep.shard_of(target);
    its_history uuid := plan -> 'run' ->> 'origin';
    original text := plan -> 'action' ->> 'copy_of';
    existing uuid;
    awaited jsonb;
begin
    select r.history into existing from everystep.runs r where r.shard = here and r.id = target;
    if found then
        return case when existing = its_history or everystep.has_had_action(here, existing, act)
                    then 'ok' else 'exists' end;
    end if;
    perform everystep.storable(plan #>> '{run,input}');
    -- Until the copy refers to them, only the original keeps its blobs from being deleted.
    perform from everystep.runs r
    where r.shard = everystep.shard_of(original) and r.id = original
      and (r.history = (plan ->> 'history')::uuid) is true for key share;
    if not found then
        return 'missing';
    elsif everystep.start_runs(null, jsonb_build_array(plan -> 'run')) is not null then
        raise serialization_failure using message = 'the id was taken meanwhile; try again';
    end if;
    insert into everystep.records (
        shard, history, seq, at, digest, attempt, seconds, key, kind, name, token, child, excerpt,
        value)
    select s.shard, its_history, g.* from everystep.shards s, rows from (
        jsonb_to_recordset(plan -> 'records') as (
            seq integer, at timestamptz, digest bigint, attempt integer, seconds real, key text,
            kind text, name text, token text, child text, excerpt text),
        unnest(payloads)) g
    where s.shard = here;
    perform everystep.note_action(target, act, plan -> 'action', null);
    insert into everystep.state (shard, origin, history, position, is_overwritten, name, value)
    select here, its_history, case when s.position is not null then its_history end, s.position,
           s.is_overwritten, s.name, s.value
    from jsonb_to_recordset(plan -> 'state') s (
        position integer, is_overwritten boolean, name text, value text);
    perform everystep.restore_overwritten_state(here, its_history);
    perform everystep.read_again(target, plan);
    for awaited in select jsonb_array_elements(plan -> 'awaited') loop
        perform everystep.await_again(target, awaited);
    end loop;
    -- With a fencing token and a plan, it counts as begun: its history is loaded, and a cancel lets
    -- it clean up.
    update everystep.runs r
    set fencing_token = 1, resume_plan = '{"seqs": [], "children": []}', action = act,
        accepted = (plan -> 'accepted')::integer,
        (measured_seq, history_bytes) = (
            select coalesce(max(h.seq), 0),
                   coalesce(sum(everystep.record_bytes(h.key, h.name, h.value)), 0)
            from everystep.records h where h.shard = here and h.history = its_history)
    where r.shard = here and r.id = target;
    return 'ok';
end $$;
