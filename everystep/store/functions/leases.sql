-- Ending leases, and taking their runs back.
--
-- On a cluster, a lock on the coordinator may be gone while its transaction is still open on a
-- node. So there a writer also holds its lease's row in the shard, and no run of that shard is
-- taken back until that row has been deleted.

-- Locks the lease's row in this shard, adding it if need be. Only the coordinator may add it, and
-- the caller must then hold the lease's row in `workers`. Does nothing if `lease` is null.
create function everystep.hold_lease_in(here integer, lease uuid) returns void
language plpgsql as $$
begin
    while lease is not null loop
        perform from everystep.shard_leases l where l.shard = here and l.id = lease for key share;
        exit when found;
        perform everystep.need_coordinator();
        insert into everystep.shard_leases values (here, lease) on conflict do nothing;
    end loop;
end $$;

-- Deletes an ended lease's row in this shard, so that it can write no more there. Returns false if
-- an open transaction still holds the row.
create function everystep.shut_out(here integer, lease uuid) returns boolean
language plpgsql as $$
begin
    perform from everystep.shard_leases l where l.shard = here and l.id = lease
    for update skip locked;
    if found then
        delete from everystep.shard_leases l where l.shard = here and l.id = lease;
        return true;
    end if;
    return not exists (select from everystep.shard_leases l where l.shard = here and l.id = lease);
end $$;

-- Puts an ended lease back in `ended_leases` if it still has a row in a shard. Its first write to
-- that shard may have become visible only after the lease had been cleared away.
create function everystep.note_forgotten_leases(reachable integer[]) returns void
language plpgsql as $$
declare
    leases uuid[];
begin
    select array_agg(distinct l.id) into leases from everystep.shard_leases l
    where l.shard = any (reachable);
    insert into everystep.ended_leases (id)
    select id from unnest(leases) g (id)
    where not exists (select from everystep.workers w where w.id = g.id)
      and not exists (select from everystep.ended_leases l where l.id = g.id)
    on conflict do nothing;
end $$;

-- Puts a run back in the queue, if the caller has locked it and its owner has gone.
create function everystep.take_back(target text, expired_at timestamptz) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
begin
    update everystep.runs r
    set status = 'queued', ready = true, owner = null, since = everystep.now(),
        crashes = case when expired_at is null then 1 else least(r.crashes + 1, 100) end,
        crashed_after = extract(epoch from expired_at - r.since),
        (measured_seq, history_bytes) = (
            select coalesce(max(h.seq), r.measured_seq),
                   r.history_bytes
                   + coalesce(sum(everystep.record_bytes(h.key, h.name, h.value)), 0)
            from everystep.records h
            where h.shard = here and h.history = r.history and h.seq > r.measured_seq)
    where r.shard = here and r.id = target;
end $$;

-- Ends one lease, or with null all that have expired. Then it requeues the runs of ended leases,
-- for a bounded time, and gives their number. A run that someone has locked is left for later, and
-- so is a shard that is `down`.
create function everystep.end_leases(leaving uuid, down integer[]) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set lock_timeout = '5s' as $$
declare
    ending uuid[] := array[leaving];
    lease record;
    here integer;
    is_done boolean;
    run text;
    requeued integer := 0;
begin
    if leaving is null then
        ending := array(select w.id from everystep.workers w where w.expires_at < clock_timestamp()
                        for update skip locked);
    end if;
    with gone as (delete from everystep.workers w where w.id = any (ending) returning w.*)
    insert into everystep.ended_leases (id, expired_at)
    select id, case when leaving is null then expires_at end from gone;
    if everystep.is_distributed() then
        perform everystep.pass_settings_on();
        perform everystep.note_forgotten_leases(everystep.shards_but(down));
    end if;

    -- These are separate statements, so that they see any claim that the deletion had to wait for.
    for lease in select * from everystep.ended_leases order by id for update skip locked loop
        is_done := down = '{}';
        foreach here in array everystep.shards_but(down) loop
            if everystep.is_distributed() and not everystep.shut_out(here, lease.id) then
                is_done := false;
                continue;
            end if;
            for run in
                select r.id from everystep.runs r
                where everystep.in_shard(r.shard, here) and r.status = 'running'
                  and r.owner = lease.id
                for no key update skip locked
            loop
                perform everystep.take_back(run, lease.expired_at);
                requeued := requeued + 1;
                if clock_timestamp() > statement_timestamp() + interval '200 ms' then
                    return requeued;
                end if;
            end loop;
            is_done := is_done and not exists (
                select from everystep.runs r
                where everystep.in_shard(r.shard, here) and r.status = 'running'
                  and r.owner = lease.id);
        end loop;
        delete from everystep.ended_leases l where l.id = lease.id and is_done;
    end loop;
    return requeued;
end $$;
