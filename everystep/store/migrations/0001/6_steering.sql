-- Callers and operators.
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
        insert into everystep.events (run, name, kind, value)
        values (target, event, 'done', payload);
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
        -- In one step, the order would tempt the planner to walk the whole primary key.
        level := array(
            select r.id from everystep.runs r where r.ended_at is null and r.id = any (array(
                select c.id from everystep.runs c
                where c.parent = any (level) and c.ended_at is null))
            order by r.id for no key update);
    end loop;
    return 'ok';
end $$;

create function everystep.append(run everystep.runs, key text, kind text, value text) returns void
language sql as $$
    insert into everystep.records
        (history, seq, key, kind, name, digest, attempt, seconds, value, at)
    select run.history,
           (select max(h.seq) + 1 from everystep.records h where h.history = run.history),
           append.key, append.kind, coalesce(last.name, ''), coalesce(last.digest, 0), 0, 0,
           append.value, everystep.now()
    from (select) one left join (
        select h.name, h.digest from everystep.records h
        where h.history = run.history and h.key = append.key
        order by h.seq desc limit 1) last on true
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
    update everystep.records h set kind = 'void', name = h.key, key = ''
    from everystep.runs r, jsonb_array_elements_text(r.retrial -> 'seqs') s
    where r.id = any (tree) and h.history = any (array[r.history])
      and h.seq = any (array[s::integer]);
    perform everystep.requeue(t, act) from unnest(tree) t;
    -- A child that shares an ancestor's slot stays down until its parent is claimed again.
    update everystep.runs r set ready = false, wake_at = null
    where r.id = any (tree[2:]) and r.held is not null;
    return 'ok';
end $$;
