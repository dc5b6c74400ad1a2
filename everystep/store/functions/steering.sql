-- What callers and operators do. Each action returns 'ok', or a word for why not.

-- Leaves a wake-up. If the caller's own lease `me` has the run, it is applied at once, which saves
-- a poll: the result is then true, and the caller must wake the run in memory.
create function everystep.wake(its_shard integer, target text, its_kind text, me uuid)
returns boolean language plpgsql as $$
begin
    if me is not null then
        perform from everystep.runs r
        where r.shard = its_shard and r.id = target and r.owner = me for no key update skip locked;
        if found then
            update everystep.runs r
            set wakeups = r.wakeups + 1, is_asked = r.is_asked or its_kind = 'ask'
            where r.shard = its_shard and r.id = target;
            return true;
        end if;
    end if;
    insert into everystep.wakeups (shard, run, kind) values (its_shard, target, its_kind);
    return false;
end $$;

-- May run in a user's transaction, so without `me` it takes no lock that a worker would wait for.
-- Returns 'woken' in place of 'ok' if `wake` says so.
create function everystep.send(
    target text, event text, payload text, event_id text, me uuid default null
) returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run record;
begin
    perform everystep.storable(payload);
    select r.shard, r.origin, r.status, r.ended_at is not null as ended, exists (
               select from everystep.holds h
               where h.shard = everystep.shard_of(target) and h.run = r.id and h.id = event_id
                 and (h.held_until >= r.created_at) is true) as was_held
    into run
    from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for key share;
    if not found then
        return case when everystep.turns_up(target)
                    then everystep.send(target, event, payload, event_id, me) else 'missing' end;
    elsif run.was_held then
        return 'ok';
    elsif run.ended then
        perform from everystep.event_ids e
        where e.shard = run.shard and e.origin = run.origin and e.id = event_id;
        return case when found then 'ok' else run.status end;
    end if;
    insert into everystep.event_ids (shard, origin, id) values (run.shard, run.origin, event_id)
    on conflict do nothing;
    if found then
        insert into everystep.events (shard, run, name, kind, value)
        values (run.shard, target, event, 'done', payload);
        if everystep.wake(run.shard, target, 'event', me) then
            return 'woken';
        end if;
    end if;
    return 'ok';
end $$;

-- `send` for the engine's own connections. It gives up on a lock, so that repeating an id which an
-- open transaction holds does not tie a connection up.
create function everystep.send_briefly(text, text, text, text, uuid) returns text
language plpgsql set lock_timeout = '50ms' as $$
begin
    if everystep.is_distributed() then
        perform everystep.pass_settings_on();
    end if;
    return everystep.send($1, $2, $3, $4, $5);
end $$;

-- Locks runs in the same order as a commit does, so that the two cannot deadlock.
create function everystep.lock_runs(ids text[]) returns void
language plpgsql as $$
declare
    lot record;
begin
    perform everystep.pass_settings_on();
    for lot in select * from everystep.by_shard(ids) loop
        perform from unnest(lot.ids) g (id), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id, lot.here) order by r.id for no key update of r;
    end loop;
end $$;

create function everystep.cancel(target text, forced boolean) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    live text[];
begin
    perform everystep.pass_settings_on();
    select case when r.ended_at is null then array[r.id] else '{}' end into live
    from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for no key update;
    if not found then
        return case when everystep.turns_up(target) then everystep.cancel(target, forced)
                    else 'missing' end;
    end if;
    perform everystep.cancel_locked(live, forced);
    return 'ok';
end $$;

-- Cancels runs, each in the revision that was shown. Gives those that it refuses, by id: 'missing',
-- 'changed', or how they have ended. One that has been cancelled meanwhile is not refused.
create function everystep.cancel_runs(ids text[], shown text[], forced boolean) returns jsonb
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    live text[];
    refused jsonb;
begin
    perform everystep.lock_runs(ids);
    select array_agg(id) filter (where verdict is null),
           jsonb_object_agg(id, verdict) filter (where verdict <> 'ok')
    into live, refused from (
        select g.id, case
            when r.id is null then 'missing'
            when r.status = 'cancelled' then 'ok'
            when r.ended_at is not null then r.status
            when r.cancel_requested and not forced then 'ok'
            when g.revision <> everystep.revision(r.origin, r.status, r.fencing_token, r.since,
                                                  r.cancel_requested, r.action) then 'changed' end
        from unnest(ids, shown) g (id, revision)
        left join everystep.runs r on everystep.has_key(r.shard, r.id, g.id) offset 0
    ) r (id, verdict);
    perform everystep.cancel_locked(live, forced);
    return refused;
end $$;

create function everystep.cancel_locked(level text[], forced boolean) returns void
language plpgsql as $$
declare
    lot record;
begin
    while level <> '{}' loop
        for lot in select * from everystep.by_shard(level) loop
            insert into everystep.wakeups (shard, run, kind)
            select r.shard, r.id, 'event' from unnest(lot.ids) g (id), everystep.runs r
            where everystep.has_key(r.shard, r.id, g.id, lot.here) and r.owner is not null;
            if forced then
                perform everystep.end_as_cancelled(lot.ids, 'force');
                perform everystep.forget_attempts(lot.ids);
            else
                perform everystep.request_cancel(lot.ids);
            end if;
        end loop;
        exit when not forced;
        perform everystep.await_commits(null);
        select array_agg(c.id) into level from everystep.runs c
        where c.parent = any (level) and c.ended_at is null;
        perform everystep.lock_runs(level);
        select array_agg(r.id) into level from unnest(level) g (id), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id) and r.ended_at is null;
    end loop;
end $$;

-- Adds a record to a run that has no owner, under the name and digest of its key's last one.
create function everystep.append(
    its_shard integer, its_history uuid, its_key text, its_kind text, payload text
) returns void language sql as $$
    insert into everystep.records
        (shard, history, seq, key, kind, name, digest, attempt, seconds, value, at)
    with history as not materialized (
        select * from everystep.records h where h.shard = its_shard and h.history = its_history
    )
    select its_shard, its_history, (select coalesce(max(seq), 0) + 1 from history), its_key,
           its_kind, coalesce(last.name, ''), coalesce(last.digest, 0), 0, 0, payload,
           everystep.now()
    from (select) one left join (
        select name, digest from history where key = its_key and set_aside_at is null
        order by seq desc limit 1) last on true
$$;

create function everystep.requeue(target text, act uuid) returns void
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
begin
    update everystep.runs r
    set status = 'queued', since = moment, ready = r.permits is null or r.admitted,
        wake_at = case when r.permits is not null and not r.admitted then moment end,
        deadline = case when r.ended_at is null then r.deadline end, ended_at = null,
        result = null, reason = null, block = null, tried = null, waiting_on = null,
        crashes = 0, quarantine_crashes = 0, action = act
    where r.shard = everystep.shard_of(target) and r.id = target;
end $$;

create function everystep.resolve(target text, act uuid, key text, kind text, payload text)
returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run record;
begin
    perform everystep.storable(payload);
    select r.shard, r.history, r.format, r.status, r.action, r.waiting_on into run
    from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.format > everystep.run_format() then
        return 'format';
    elsif run.status <> 'blocked' then
        return run.status;
    elsif (key = any (run.waiting_on)) is not true then
        return 'key';
    end if;
    perform everystep.note_action(
        target, act, jsonb_build_object('action', 'resolve', 'key', key), null);
    perform everystep.append(run.shard, run.history, key, kind, payload);
    update everystep.runs r
    set waiting_on = array_remove(r.waiting_on, key), resume_plan = null, action = act
    where r.shard = run.shard and r.id = target;
    if cardinality(run.waiting_on) = 1 then
        perform everystep.requeue(target, act);
    end if;
    return 'ok';
end $$;
