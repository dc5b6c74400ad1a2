-- Unique runs, debouncing and `deliver`.
--
-- A key is a workflow and a value. Its row in `uniques` names the run that holds it, and is the
-- lock for everything here. A user's transaction may keep that lock for long, so a run's end never
-- waits for it. It leaves a wake-up to try again, and whoever has the lock next may do it first.

create function everystep.is_live_with(target text, key text[]) returns boolean
language sql stable as $$
    select coalesce((select r.ended_at is null and r.unique_key = key from everystep.runs r
                     where r.shard = everystep.shard_of(target) and r.id = target), false)
$$;

create function everystep.is_holder(target text, key text[]) returns boolean
language sql stable as $$
    select exists (
        select from everystep.uniques u
        where u.workflow = key[1] and u.value = key[2]
          and u.holder = target)
$$;

create function everystep.start_with_key(run jsonb, key text[], delay float8) returns text
language plpgsql as $$
begin
    if delay is not null then
        run := run || jsonb_build_object('delay', delay);
    end if;
    if everystep.start_runs(null, jsonb_build_array(run)) is not null then
        raise serialization_failure using message = 'the id was taken meanwhile; try again';
    end if;
    update everystep.runs r set unique_key = key
    where r.shard = everystep.shard_of(run ->> 'id') and r.id = run ->> 'id';
    return run ->> 'id';
end $$;

-- If the holder of a locked key has ended, the key and its unread deliveries go to the run that
-- waits behind it, or else to a new one if there are any. Gives the key's row as it then is.
--
-- Runs that leave the very same deliveries unread would follow each other for ever, so each of them
-- waits twice as long as the last. A forced cancel of one that is waiting drops the deliveries.
create function everystep.pass_on(key text[]) returns record
language plpgsql as $$
declare
    u record;
    moment timestamptz := everystep.now();
    ended text;
    unread bigint[];
    fresh text := everystep.hex(gen_random_uuid());
begin
    select k.holder, k.behind, k.behind_at, k.passed, k.idle_turns, k.options
    into u from everystep.uniques k
    where k.workflow = key[1] and k.value = key[2];
    if everystep.is_distributed() then  -- the last to have the lock may still be committing there
        perform everystep.await_commits(here) from everystep.by_shard(
            array_remove(array[u.holder, u.behind], null));
    end if;
    if u.behind is not null and not everystep.is_live_with(u.behind, key) then
        u.behind := null;
    end if;
    if u.holder is null or everystep.is_live_with(u.holder, key) then
        return u;
    end if;

    ended := u.holder;
    select array[count(*), max(e.seq)] into unread from everystep.events e
    where e.shard = everystep.shard_of(ended) and e.run = ended and e.kind = 'delivered';
    u.holder := u.behind;
    u.behind := null;
    if u.holder is not null then
        u.idle_turns := 0;
        update everystep.runs r set wake_at = greatest(u.behind_at, moment)
        where r.shard = everystep.shard_of(u.holder) and r.id = u.holder
          and (r.ended_at is null) is true;
    elsif unread[1] > 0 and not (unread = u.passed and u.idle_turns > 0 and exists (
        select from everystep.runs r where r.shard = everystep.shard_of(ended) and r.id = ended
        and r.reason = 'force' and r.fencing_token = 0))
    then
        u.idle_turns := case when unread = u.passed then least(u.idle_turns + 1, 17) else 0 end;
        u.holder := everystep.start_with_key(
            u.options || jsonb_build_object('id', fresh, 'origin', fresh, 'input', (
                select k.input from everystep.uniques k
                where k.workflow = key[1] and k.value = key[2])),
            key, case when u.idle_turns > 0 then 2 ^ (u.idle_turns - 1) end);
    else
        u.idle_turns := 0;
    end if;
    if u.holder is not null then
        with moved as (
            delete from everystep.events e
            where e.shard = everystep.shard_of(ended) and e.run = ended and e.kind = 'delivered'
            returning e.seq, e.at, e.name, e.kind, e.value
        )
        insert into everystep.events (shard, run, seq, at, name, kind, value)
        overriding system value
        select everystep.shard_of(u.holder), u.holder, seq, at, name, kind, value from moved;
    end if;
    update everystep.uniques k
    set holder = u.holder, behind = null, passed = unread, idle_turns = u.idle_turns
    where k.workflow = key[1] and k.value = key[2];
    return u;
end $$;

-- Locks a key, and gives its row. The caller then gives it a holder, or calls `drop_if_free`.
create function everystep.lock_key(key text[]) returns record
language plpgsql as $$
begin
    insert into everystep.uniques as k (workflow, value) values (key[1], key[2])
    on conflict (workflow, value) do update set holder = k.holder where false;
    return everystep.pass_on(key);
end $$;

create function everystep.set_holder(key text[], target text) returns void
language plpgsql as $$
begin
    update everystep.uniques k set holder = target
    where k.workflow = key[1] and k.value = key[2];
end $$;

create function everystep.drop_if_free(key text[]) returns void
language plpgsql as $$
begin
    delete from everystep.uniques k
    where k.workflow = key[1] and k.value = key[2]
      and k.holder is null;
end $$;

-- Frees the keys of those ended runs of one shard that have no run behind them and no unread
-- deliveries. That is the usual case, and needs no `pass_on` for each. Gives the other runs.
create function everystep.free_plain_keys(ids text[]) returns text[]
language plpgsql as $$
declare
    here integer := everystep.shard_of(ids[1]);
    held jsonb;
begin
    select jsonb_agg(jsonb_build_object(
        'id', r.id, 'workflow', r.unique_key[1], 'value', r.unique_key[2]))
    into held from unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, here) and (r.ended_at is null) is false;
    select jsonb_agg(to_jsonb(g)) into held
    from jsonb_to_recordset(held) g (id text, workflow text, value text), lateral (
        select from everystep.uniques k
        where k.workflow = g.workflow and k.value = g.value and k.holder = g.id and k.behind is null
        for update skip locked) k;
    if held is null then
        return ids;
    end if;
    perform everystep.await_commits(here);  -- the last to have a lock may have delivered there
    select jsonb_agg(jsonb_build_object('id', g.id, 'workflow', g.workflow, 'value', g.value))
    into held from jsonb_to_recordset(held) g (id text, workflow text, value text) where not exists (
        select from everystep.events e
        where e.shard = here and e.run = g.id and e.kind = 'delivered' offset 0);
    delete from everystep.uniques k using jsonb_to_recordset(held) g (workflow text, value text)
    where k.workflow = any (array[g.workflow]) and k.value = g.value;
    return array(select unnest(ids) except select g ->> 'id' from jsonb_array_elements(held) g);
end $$;

-- Frees or passes on the keys of ended runs of one shard. Returns whether `poll` now has work.
create function everystep.release_keys(ids text[]) returns boolean
language plpgsql as $$
declare
    run record;
    u record;
    made_work boolean := false;
begin
    ids := everystep.free_plain_keys(ids);
    if ids = '{}' then
        return false;
    end if;
    for run in
        select r.shard, r.id, r.unique_key as key from unnest(ids) g (id), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id, everystep.shard_of(ids[1]))
    loop
        perform from everystep.uniques k
        where k.workflow = run.key[1] and k.value = run.key[2] for update skip locked;
        if found then
            u := everystep.pass_on(run.key);
            made_work := made_work or u.holder is not null;
            perform everystep.drop_if_free(run.key);
        elsif not everystep.is_live_with(run.id, run.key) then
            perform from everystep.uniques k where k.workflow = run.key[1] and k.value = run.key[2];
            if found then
                insert into everystep.wakeups (shard, run, kind) values (run.shard, run.id, 'key');
            end if;
            made_work := true;
        end if;
    end loop;
    return made_work;
end $$;

-- Takes its key back for an ended run that is about to go on. False if another run has it by now.
-- Should the run stay ended after all, the wake-up frees the key again.
create function everystep.retake_key(target text) returns boolean
language plpgsql as $$
declare
    key text[];
    u record;
begin
    select r.unique_key into key from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target and (r.ended_at is null) is false;
    if key is null then
        return true;
    end if;
    u := everystep.lock_key(key);
    if u.holder is null then
        perform everystep.set_holder(key, target);
        insert into everystep.wakeups (shard, run, kind)
        values (everystep.shard_of(target), target, 'key');
    end if;
    return u.holder is null;
end $$;

-- Gives a held key a call with which to pass deliveries on, unless it has one. A key that has been
-- free has lost that of the newest `deliver`.
create function everystep.ensure_call(key text[], call jsonb) returns void
language plpgsql as $$
begin
    perform everystep.storable(call ->> 'input');
    update everystep.uniques k set input = call ->> 'input', options = call - 'input'
    where k.workflow = key[1] and k.value = key[2] and k.input is null;
end $$;

-- Gives the newest input to a run, unless it has begun or waits for other permits. Gives the time
-- at which it is then due, or else null.
create function everystep.edit_waiting(
    target text, run jsonb, is_behind boolean, debounce float8, max_wait float8
) returns timestamptz language plpgsql as $$
declare
    its_priority integer := coalesce((run -> 'priority')::integer, 0);
    its_fair bigint := run -> 'fair';
    was record;
    due timestamptz;
begin
    select r.shard, r.created_at, r.limited, r.priority, r.fair,
           r.tags is distinct from run -> 'tags' as is_retagged
    into was from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target and r.fencing_token = 0
      and (r.ended_at is null) is true
      and (not r.limited or r.permits is not distinct from run -> 'permits')
    for no key update;
    if not found then
        return null;
    end if;
    due := greatest(everystep.now(), least(
        everystep.now() + make_interval(secs => debounce),
        was.created_at + make_interval(secs => max_wait)));
    if was.is_retagged then
        perform everystep.unindex_tags(was.shard, array[target]);
    end if;
    update everystep.runs r
    set input = run ->> 'input', fingerprint = run ->> 'fingerprint', trace = run ->> 'trace',
        priority = its_priority, timeout = (run -> 'timeout')::float8,
        permits = run -> 'permits', by_name = run ? 'by_name', tags = run -> 'tags',
        queue = run ->> 'queue', fair = its_fair,
        line = case when run ? 'fair' then 'round' else 'plain' end,
        -- One that has asked for its permits is not put off again.
        ready = r.ready and r.limited,
        wake_at = case when r.limited or is_behind then r.wake_at else due end
    where r.shard = was.shard and r.id = target;
    if was.is_retagged then
        perform everystep.index_tags(was.shard, array[target]);
    end if;
    -- A poll moves the request. Locked by a user's transaction, it would stall its limit's grants.
    if was.limited and (was.priority, was.fair) is distinct from (its_priority, its_fair) then
        insert into everystep.wakeups (shard, run, kind) values (was.shard, target, 'place');
    end if;
    return due;
end $$;

-- `given` has the `run`, and perhaps `debounce` and `max_wait`. Gives the id of the run that was
-- started, joined or edited, or null if the run's own id has another input.
create function everystep.start_unique(its_value text, given text) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    wanted jsonb := given::jsonb;
    run jsonb := wanted -> 'run';
    id text := run ->> 'id';
    key text[] := array[run ->> 'workflow', its_value];
    debounce float8 := wanted -> 'debounce';
    max_wait float8 := wanted -> 'max_wait';
    u record := everystep.lock_key(key);
    due timestamptz;
begin
    perform everystep.storable(run ->> 'input');
    if exists (select from everystep.runs r
               where r.shard = everystep.shard_of(run ->> 'id') and r.id = run ->> 'id') then
        perform everystep.drop_if_free(key);
        return case when everystep.start_runs(null, jsonb_build_array(run)) ->> (run ->> 'origin')
                         is distinct from 'conflict' then id end;
    elsif u.holder is null then
        perform everystep.set_holder(
            key, everystep.start_with_key(run, key, least(debounce, max_wait)));
        return id;
    elsif debounce is null then
        perform everystep.stop_backing_off(u.holder, u.idle_turns);
        return u.holder;
    end if;

    id := coalesce(u.behind, u.holder);
    due := everystep.edit_waiting(id, run, u.behind is not null, debounce, max_wait);
    if due is null then
        id := everystep.start_with_key(run, key, 0);
        due := everystep.now() + make_interval(secs => least(debounce, max_wait));
        update everystep.runs r set wake_at = null
        where r.shard = everystep.shard_of(run ->> 'id') and r.id = run ->> 'id';
    end if;
    if id <> u.holder then
        update everystep.uniques k set behind = id, behind_at = due
        where k.workflow = key[1] and k.value = key[2];
    end if;
    return id;
end $$;

create function everystep.stop_backing_off(target text, idle_turns integer) returns void
language plpgsql as $$
begin
    if idle_turns > 0 then
        update everystep.runs r set wake_at = everystep.now()
        where r.shard = everystep.shard_of(target) and r.id = target and r.fencing_token = 0
          and (r.wake_at > everystep.now()) is true;
    end if;
end $$;

-- Delivers an event. Gives the id of the run that got it, now or when its id was first used.
create function everystep.deliver(
    its_value text, given text, event text, payload text, event_id text
) returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    call jsonb := given::jsonb;
    key text[] := array[call ->> 'workflow', its_value];
    u record := everystep.lock_key(key);
    target text;
begin
    perform everystep.storable(payload);
    select d.run into target from everystep.deliveries d
    where d.workflow = key[1] and d.value = key[2] and d.id = event_id;
    if found then
        perform everystep.drop_if_free(key);
        return target;
    end if;
    target := coalesce(u.holder, everystep.start_with_key(call, key, null));
    perform everystep.stop_backing_off(target, u.idle_turns);
    update everystep.uniques k
    set holder = target, input = call ->> 'input',
        options = call - '{id,origin,input,trace}'::text[]
    where k.workflow = key[1] and k.value = key[2];
    insert into everystep.deliveries (workflow, value, id, origin, run)
    values (key[1], key[2], event_id, everystep.origin_of(target), target);
    insert into everystep.events (shard, run, name, kind, value)
    values (everystep.shard_of(target), target, event, 'delivered', payload);
    insert into everystep.wakeups (shard, run, kind)
    values (everystep.shard_of(target), target, 'event');
    return target;
end $$;
