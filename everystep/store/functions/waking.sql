-- Putting waiting runs back in the queue. `poll` calls these. `first_rank` is the lowest rank of a
-- run that they made ready.

-- Fires up to `most` timers in each shard.
create function everystep.fire_timers(
    shards integer[], earliest timestamptz, most integer,
    out fired integer, out first_rank timestamptz
) language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    here integer;
    asking text[];
    needs jsonb[];
    times timestamptz[];
    arrivals text[];
begin
    foreach here in array shards loop
        with due as (
            update everystep.runs r
            set status = 'queued', since = r.wake_at, wake_at = null, reason = null, block = null,
                resume_plan = case when r.status <> 'blocked' then r.resume_plan end,
                ready = r.admitted or everystep.unshared(r.permits, r.held) is null,
                admitted = r.admitted or r.permits is not null
                                         and everystep.unshared(r.permits, r.held) is null,
                limited = r.limited or r.permits is not null
            from unnest(array(
                select d.id from everystep.runs d
                where everystep.in_shard(d.shard, here) and d.wake_at between earliest and moment
                order by d.wake_at limit most for no key update skip locked)) g (id)
            where everystep.has_key(r.shard, r.id, g.id, here)
            returning r.id, r.ready, everystep.unshared(r.permits, r.held) as permits, r.since,
                      r.rank, r.fair
        )
        select coalesce(fired, 0) + count(*), least(first_rank, min(rank) filter (where ready)),
               asking || array_agg(id) filter (where not ready),
               needs || array_agg(permits) filter (where not ready),
               times || array_agg(since) filter (where not ready),
               array_agg(id) filter (where ready and fair is not null)
        into fired, first_rank, asking, needs, times, arrivals from due;
        if arrivals is not null then
            perform everystep.note_arrivals(arrivals);
        end if;
    end loop;
    if asking is not null then
        perform everystep.request_permits(
            array_agg(run order by at), array_agg(''::text), array_agg(need order by at))
        from unnest(asking, needs, times) g (run, need, at);
    end if;
end $$;

-- Locks the runs of up to `most` wake-ups, and gives those wake-ups. A running run's are left for
-- its owner, which alone can act on them.
create function everystep.lock_wakeups(
    here integer, me uuid, leases uuid[], lowest_seq bigint, most integer
) returns bigint[] language plpgsql as $$
begin
    return (select array_agg(t.seq) from (
        select n.seq from everystep.wakeups n cross join lateral (
            select from everystep.runs r
            where r.shard = n.shard and everystep.in_shard(r.shard, here) and r.id = n.run
              and (r.owner is null or r.owner = me
                   or r.status <> 'running' and r.owner <> all (leases))
            for no key update skip locked) r
        where n.shard = here and n.seq >= lowest_seq
        order by n.seq limit most) t);
end $$;

-- `mine` are the runs that `me` owns, and `readied` counts those that now need a worker.
create function everystep.apply_wakeups(
    here integer, me uuid, seqs bigint[],
    out mine text[], out readied integer, out any_cancelled boolean, out first_rank timestamptz
) language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    shards integer[] := array_fill(here, array[cardinality(seqs)]);
    cancelled text[];
    keyed text[];
    moved text[];
    arrivals text[];
begin
    with gone as (
        delete from everystep.wakeups n using unnest(shards, seqs) g (shard, seq)
        where n.shard = any (array[g.shard]) and everystep.in_shard(n.shard, here) and n.seq = g.seq
        returning n.run, n.kind
    ), sums as (
        select run, count(*) filter (where kind = 'child') as children,
               bool_or(kind not in ('child', 'cancel', 'admit', 'place')) as event,
               bool_or(kind = 'cancel') as cancel, bool_or(kind = 'admit') as admit,
               bool_or(kind = 'ask') as ask, bool_or(kind = 'key') as key,
               bool_or(kind = 'place') as place
        from gone group by run
    ), applied as (
        update everystep.runs r
        set (ready, status, wake_at, since) = (
                select r.ready or w.wakes, case when w.wakes then 'queued' else r.status end,
                       case when not w.wakes then r.wake_at end,
                       case when w.wakes then moment else r.since end
                from (select r.status = 'parked' and (s.event or s.children >= r.pending_children)
                          or r.status = 'queued' and s.admit) w (wakes)),
            wakeups = r.wakeups + 1, pending_children = r.pending_children - s.children,
            admitted = r.admitted or s.admit and r.ended_at is null, is_asked = r.is_asked or s.ask
        from sums s where everystep.has_key(r.shard, r.id, s.run, here)
        returning r.id, r.owner, r.ready or s.cancel as needs_worker, s.cancel, s.key, s.place,
                  r.rank, r.fair
    )
    select array_agg(id) filter (where owner = me), array_agg(id) filter (where cancel),
           count(*) filter (where needs_worker), min(rank) filter (where needs_worker),
           array_agg(id) filter (where key), array_agg(id) filter (where place),
           array_agg(id) filter (where needs_worker and fair is not null)
    into mine, cancelled, readied, first_rank, keyed, moved, arrivals from applied;
    if moved is not null then
        perform everystep.refile_requests(moved);
    end if;
    if keyed is not null then
        perform everystep.release_keys(keyed);
    end if;
    if arrivals is not null then
        perform everystep.note_arrivals(arrivals);
    end if;
    any_cancelled := cancelled is not null;
    if any_cancelled then
        perform everystep.request_cancel(cancelled);
    end if;
end $$;

-- Those of the shard's oldest 1,000 wake-ups whose run does not exist.
create function everystep.stray_wakeups(here integer) returns bigint[]
language sql stable as $$
    select array_agg(n.seq)
    from (select * from everystep.wakeups where shard = here order by seq limit 1000) n
    where (select 1 from everystep.runs r where r.shard = here and r.id = n.run) is null
$$;

-- Deletes the wake-ups of purged runs, and the ends of the runs that those still awaited. A run
-- whose two-phase start is half committed also seems not to exist, so this waits for such commits
-- and looks again.
create function everystep.sweep_wakeups(here integer) returns void
language plpgsql as $$
declare
    strays bigint[] := everystep.stray_wakeups(here);
    purged text[];
begin
    if strays is not null then
        perform everystep.await_commits(here);
        strays := array(
            select unnest(strays) intersect select unnest(everystep.stray_wakeups(here)));
        with gone as (
            delete from everystep.wakeups w where w.shard = here and w.seq = any (strays)
            returning w.run
        )
        select array_agg(distinct run) into purged from gone;
        delete from everystep.events e using unnest(purged) g (id)
        where everystep.has_key(e.shard, e.run, g.id, here) and e.name = '' and not exists (
            select from everystep.runs r where everystep.has_key(r.shard, r.id, g.id, here));
    end if;
end $$;
