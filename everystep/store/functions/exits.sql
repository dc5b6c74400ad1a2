-- Letting go of runs. They are all of one shard, and the caller holds their rows' locks.

-- What each run that awaits one of these is to be told.
create function everystep.news_of(here integer, ended text[])
returns table (waiter text, token text, status text, value text) language sql stable as $$
    select w.waiter, w.token, everystep.status_for(r.status, r.is_set_aside, r.parent, w.waiter),
           everystep.ending(r.result, r.reason)
    from unnest(ended) g (id) join everystep.runs r on everystep.has_key(r.shard, r.id, g.id, here)
    cross join lateral (
        select r.parent, everystep.hex(r.origin) where r.parent is not null and not r.handed_over
        union all
        (select w.waiter, w.token from everystep.waiters w
         where r.joined and w.shard = here and w.origin = r.origin offset 0)
    ) w (waiter, token)
$$;

create function everystep.tell_waiters(here integer, ended text[]) returns void
language plpgsql as $$
begin
    if everystep.is_distributed() then
        perform everystep.need_coordinator();
    end if;
    with told as (
        insert into everystep.events (shard, run, name, token, kind, value)
        select everystep.shard_of(waiter), waiter, '', token, status, value
        from everystep.news_of(here, ended)
        returning shard, run
    )
    insert into everystep.wakeups (shard, run, kind) select shard, run, 'child' from told;
end $$;

-- A continue_as replaces a run's `permits`, while the run keeps the permit of its schedule. This
-- lists that one again as these runs end, so that they ask for it if they are resumed or rewound.
create function everystep.list_kept_permits(here integer, ids text[]) returns void
language plpgsql as $$
declare
    kept jsonb;
begin
    select jsonb_object_agg(p.run, jsonb_build_array(
        jsonb_build_object('bucket', p.bucket, 'size', 1, 'period', null)))
    into kept from unnest(ids) g (id), everystep.permits p
    where p.run = any (array[g.id]) and p.token = '' and everystep.is_of_schedule(p.bucket);
    if kept is not null then
        update everystep.runs r set permits = coalesce(r.permits, '[]') || g.permit
        from jsonb_each(kept) g (id, permit)
        where everystep.has_key(r.shard, r.id, g.id, here) and (r.permits @> g.permit) is not true;
    end if;
end $$;

-- Ends runs. `made_work` says whether `poll` now has something to do, apart from waking a run's own
-- parent, which the worker may have in memory. `unread` has, by run, the events left unread. An
-- ending may have a `parent`: the place in this commit of a locked run. Unless that run is `lost`,
-- it is told in memory and gets no event. If its pass is cut short, the next one reads the child's
-- row, and the lock keeps that pass from beginning before this commit.
create function everystep.end_runs(
    here integer, endings jsonb, lost integer[], out made_work boolean, out unread jsonb
) language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    awaited text[];
    limited text[];
    joined boolean;
    keyed text[];
    with_events text[];
begin
    with ended as (
        update everystep.runs r
        set status = e.status, result = e.result, reason = e.reason, resume_plan = e.resume_plan,
            ended_at = moment, since = moment, ready = false, wake_at = null, waiting_on = null,
            block = null, tried = null, admitted = false,
            handed_over = e.parent is not null and e.parent <> all (lost),
            owner = case when e.reason = 'force' then r.owner end
        from jsonb_to_recordset(endings)
            e (id text, status text, result text, reason text, resume_plan jsonb, parent integer)
        where everystep.has_key(r.shard, r.id, e.id, here)
        returning r.id, r.joined or r.parent is not null and not r.handed_over as awaited,
                  r.limited, r.joined, r.unique_key is not null as keyed, exists (
                      select from everystep.events v
                      where v.shard = here and v.run = r.id and v.name > '' offset 0
                  ) as with_events
    )
    select array_agg(e.id) filter (where e.awaited), array_agg(e.id) filter (where e.limited),
           bool_or(e.joined), array_agg(e.id) filter (where e.keyed),
           array_agg(e.id) filter (where e.with_events)
    into awaited, limited, joined, keyed, with_events from ended e;
    if awaited is not null then
        perform everystep.tell_waiters(here, awaited);
    end if;
    if limited is not null then
        perform everystep.list_kept_permits(here, limited);
        perform everystep.release_permits(limited, '{}');
    end if;
    made_work := joined or limited is not null;
    if coalesce(keyed, with_events) is not null then
        made_work := everystep.release_keys(keyed) or made_work;
        select jsonb_object_agg(g.id, everystep.unread_events(g.id, false)) into unread
        from unnest(with_events) g (id);
    end if;
end $$;

-- Parks, blocks or requeues runs. Returns whether `poll` now has something to do.
create function everystep.leave_runs(here integer, leaves jsonb) returns boolean
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    made_work boolean;
    ids text[];
    histories uuid[];
begin
    with gone as (
        update everystep.runs r
        set status = case when r.wakeups = l.wakeups then l.status else 'queued' end,
            ready = l.status = 'queued' or r.wakeups <> l.wakeups,
            -- The wake-up guard: a wake-up that the owner has not seen leaves the run queued.
            (wake_at, reason, block, resume_plan) = (
                select least(to_timestamp(l.until),
                             case when not l.cancel_delivered then r.deadline end),
                       l.reason, l.block, l.resume_plan
                where l.status <> 'queued' and r.wakeups = l.wakeups),
            (measured_seq, history_bytes) = (
                select coalesce(max(h.seq), r.measured_seq),
                       r.history_bytes
                       + coalesce(sum(everystep.record_bytes(h.key, h.name, h.value)), 0)
                from everystep.records h
                where h.shard = here and h.history = r.history and h.seq > r.measured_seq),
            owner = null, since = moment, crashes = 0, quarantine_crashes = 0,
            trace = coalesce(r.trace, l.trace), pending_children = l.pending_children,
            waiting_on = l.waiting_on,
            tried = case when l.version is not null then r.tried || l.version end
        from jsonb_to_recordset(leaves) l (
            id text, status text, wakeups bigint, until float8, cancel_delivered boolean,
            pending_children integer, waiting_on text[], reason text, block text,
            resume_plan jsonb, version text, trace text)
        where everystep.has_key(r.shard, r.id, l.id, here)
        returning r.id, r.history, r.ready, r.limited and r.status = 'blocked' as withdraws
    )
    select bool_or(ready or withdraws), array_agg(id) filter (where withdraws),
           array_agg(history) filter (where withdraws)
    into made_work, ids, histories from gone;
    if ids is not null then
        perform everystep.withdraw_requests(g.id, g.history)
        from unnest(ids, histories) g (id, history);
    end if;
    return made_work;
end $$;

create function everystep.continue_runs(successors jsonb) returns void
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    s record;
    was record;
    kept text;
begin
    for s in
        select * from jsonb_to_recordset(successors) g (id text, cancel_delivered text, run jsonb),
            jsonb_to_record(g.run) n (
                queue text, fair bigint,
                origin uuid, workflow text, input text, timeout float8, permits jsonb, held text[],
                fingerprint text)
    loop
        select r.shard, r.origin, r.history, r.limited,
               r.admitted and r.permits is not distinct from s.permits as keeps_permits
        into was from everystep.runs r where r.shard = everystep.shard_of(s.id) and r.id = s.id;
        insert into everystep.leftovers (shard, history, origin, purged, published)
        select k.shard, was.history, was.origin, false, (
            select max(p.seq) from everystep.progress p
            where p.shard = was.shard and p.origin = was.origin)
        from everystep.shards k where k.shard = was.shard;
        delete from everystep.events e where e.shard = was.shard and e.run = s.id and e.name = '';
        delete from everystep.state v
        where v.shard = was.shard and v.origin = was.origin and v.is_overwritten;
        if was.limited and not was.keeps_permits then
            -- The run has not ended, so it keeps the permit that holds its schedule's others back.
            delete from everystep.permits p
            where p.run = s.id and everystep.is_of_schedule(p.bucket)
            returning p.bucket into kept;
            perform everystep.release_permits(array[s.id], '{}');
            insert into everystep.permits (run, token, bucket)
            select s.id, '', kept where kept is not null;
        end if;
        update everystep.runs r
        set history = s.origin, workflow = s.workflow, input = s.input, timeout = s.timeout,
            permits = s.permits, held = s.held, admitted = was.keeps_permits, by_name = false,
            fingerprint = coalesce(r.fingerprint, s.fingerprint),
            queue = s.queue, fair = coalesce(s.fair, r.fair),
            line = case when s.fair is null then r.line else 'round' end,
            status = 'queued', owner = null, since = moment, rank = moment,
            ready = s.permits is null or was.keeps_permits,
            wake_at = case when s.permits is not null and not was.keeps_permits then moment end,
            cancel_requested = r.cancel_requested and s.cancel_delivered is distinct from 'cancel',
            deadline = case when r.deadline <= moment and s.cancel_delivered is null
                            then r.deadline end,
            history_bytes = 0, measured_seq = 0, accepted = 0, crashes = 0, quarantine_crashes = 0,
            waiting_on = null, tried = null, state_position = -1
        where r.shard = was.shard and r.id = s.id;
        if s.fair is not null then
            perform everystep.note_arrivals(array[s.id]);
        end if;
    end loop;
end $$;

create function everystep.end_as_cancelled(ids text[], reason text) returns boolean
language sql as $$
    select (everystep.end_runs(
        everystep.shard_of(ids[1]),
        jsonb_agg(jsonb_build_object('id', id, 'status', 'cancelled', 'reason', reason)), '{}')
    ).made_work
    from unnest(ids) id having count(*) > 0
$$;

-- Asks these runs to cancel. One that has yet to begin has nothing to clean up, and just ends.
create function everystep.request_cancel(ids text[]) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(ids[1]);
    moment timestamptz := everystep.now();
    unbegun text[];
begin
    select array_agg(r.id) into unbegun from unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, here) and r.ended_at is null and (
        r.fencing_token = 0
        or r.permits is not null and not r.admitted and r.resume_plan is null
           and not r.cancel_requested
        or r.reason = 'code' and r.measured_seq = 0);
    perform everystep.end_as_cancelled(unbegun, 'cancel');
    update everystep.runs r
    set cancel_requested = true, wakeups = r.wakeups + 1, ready = r.owner is null, wake_at = null,
        status = case when r.owner is null then 'queued' else r.status end,
        since = case when r.owner is null then moment else r.since end,
        reason = null, block = null, quarantine_crashes = 0,
        resume_plan = case when r.status <> 'blocked' then r.resume_plan end
    from unnest(ids) g (id)
    where everystep.has_key(r.shard, r.id, g.id, here) and not r.cancel_requested
      and r.ended_at is null;
end $$;
