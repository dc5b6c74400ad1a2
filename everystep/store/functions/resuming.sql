-- Going on after a block or a failure.

-- Why `resume` would refuse the run, or null if it would not. Its children are not considered.
create function everystep.why_not_resumable(
    format integer, status text, reason text, has_plan boolean, is_awaited boolean
) returns text language sql immutable as $$
    select case when format > everystep.run_format() then 'format'
                when status = 'blocked' then case when reason = 'doubt' then 'doubt' end
                when status <> 'failed' then status
                when is_awaited then 'parent'
                when not has_plan then 'cleanup' end
$$;

-- A run and every descendant that resuming it would resume, or why one of those cannot be.
create function everystep.resume_tree(root text, locks boolean, out tree text[], out refusal text)
language plpgsql as $$
declare
    tokens text[] := array[null];
    run record;
    done integer := 0;
    there integer;
begin
    tree := array[root];
    while refusal is null and done < cardinality(tree) loop
        done := done + 1;
        there := everystep.shard_of(tree[done]);
        if locks then
            perform from everystep.runs r
            where r.shard = there and r.id = tree[done] for no key update;
        end if;
        select r.resume_plan, r.status, everystep.why_not_resumable(
                   r.format, r.status, r.reason, r.resume_plan is not null, false) as why_not,
               -- The parent of a child that has started over awaits it as others do.
               array(select everystep.hex(r.origin) where r.parent is not null and not exists (
                         select from everystep.waiters w
                         where w.shard = there and w.origin = r.origin and w.waiter = r.parent)
                     union all
                     select w.token from everystep.waiters w
                     where w.shard = there and w.origin = r.origin limit 2) as awaited_by
        into run from everystep.runs r
        where r.shard = there and r.id = tree[done];
        if done > 1 then
            -- It may also have been purged, and its id be another run's by now.
            refusal := case
                when (run.status, run.awaited_by) is distinct from ('failed', array[tokens[done]])
                then 'child' else run.why_not end;
        end if;
        select tree || array_agg(c.child), tokens || array_agg(c.token) into tree, tokens
        from jsonb_to_recordset(run.resume_plan -> 'children') c (child text, token text);
    end loop;
end $$;

create function everystep.set_plan_aside(target text, cause text) returns void
language plpgsql as $$
declare
    run record;
begin
    select r.shard, r.history, r.resume_plan into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target;
    perform everystep.set_aside(run.shard, run.history, array(
        select jsonb_array_elements(run.resume_plan -> 'seqs')::integer), cause);
end $$;

-- Sets aside the records in a locked run's resume plan, and resumes the children in it: all of
-- that or nothing. Returns null, or why a child cannot be resumed.
create function everystep.apply_resume_plan(root text, act uuid, cause text) returns text
language plpgsql as $$
declare
    tree text[];
    refusal text;
begin
    select * into tree, refusal from everystep.resume_tree(root, true);
    if refusal is not null then
        return refusal;
    end if;
    perform everystep.note_action(id, act, jsonb_build_object('action', cause), null)
    from unnest(tree[2:]) id;
    perform everystep.set_plan_aside(id, cause) from unnest(tree) id;
    perform everystep.requeue(child, act) from unnest(tree[2:]) child;
    -- A child may have been rewound on its own, and failed again. Parents come first in `tree`.
    perform everystep.take_back_ending(child), everystep.share_with_parent(child, true)
    from unnest(tree[2:]) child;
    -- A child that shares an ancestor's permit stays down until its parent is claimed again.
    update everystep.runs r set ready = false, wake_at = null from unnest(tree[2:]) g (id)
    where everystep.has_key(r.shard, r.id, g.id) and r.held is not null;
    return null;
end $$;

-- Called as a locked run with a resume plan is claimed. If the run is still blocked, new code is
-- claiming it, and the plan is applied now. Then the children that waited for this claim go on.
create function everystep.take_up_plan(target text) returns void
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    run record;
begin
    select r.status, r.resume_plan into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target;
    if run.status = 'blocked' then
        perform everystep.apply_resume_plan(target, null, 'deploy');
    end if;
    update everystep.runs r set wake_at = moment
    from jsonb_to_recordset(run.resume_plan -> 'children') c (child text)
    where everystep.has_key(r.shard, r.id, c.child) and r.resume_plan is not null
      and (r.status = 'queued') is true and not r.ready;
end $$;

create function everystep.resume(target text, act uuid) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run record;
    refusal text;
begin
    select r.shard, r.history, r.status, r.reason, r.action, r.waiting_on,
           r.resume_plan is not null as has_plan, r.ended_at is null and r.measured_seq = 0 as is_new,
           everystep.why_not_resumable(r.format, r.status, r.reason, r.resume_plan is not null,
                                       r.parent is not null or r.joined) as why_not
    into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.why_not is not null then
        return run.why_not;
    elsif not everystep.retake_key(target) then
        return 'unique';
    end if;

    if run.has_plan then
        refusal := everystep.apply_resume_plan(target, act, 'resume');
    end if;
    if refusal is not null then
        -- A run that failed of its child's failure is retried along with that child, or not at all.
        if run.status = 'failed' then
            return refusal;
        end if;
        update everystep.runs r set resume_plan = null where r.shard = run.shard and r.id = target;
    end if;
    if run.reason = 'undo' then
        perform everystep.append(run.shard, run.history, key, 'ready', 'null')
        from unnest(run.waiting_on) key;
    elsif run.reason = 'arguments' then
        update everystep.runs r set accepted = r.measured_seq
        where r.shard = run.shard and r.id = target;
    end if;
    -- A run with no records gets no mark. It can then be cancelled without code that fits it.
    if not run.is_new then
        perform everystep.note_action(target, act, '{"action": "resume"}', null);
    end if;
    perform everystep.requeue(target, act);
    return 'ok';
end $$;
