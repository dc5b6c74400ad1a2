-- Ending leases, and taking their runs back.

-- Puts a run back in the queue, if the caller has locked it and its owner has gone.
create function everystep.take_back(target text, expired_at timestamptz) returns void
language plpgsql as $$
begin
    update everystep.runs r
    set status = 'queued', ready = true, owner = null, since = everystep.now(),
        crashes = case when expired_at is null then 1 else least(r.crashes + 1, 100) end,
        crashed_after = extract(epoch from expired_at - r.since),
        (measured_seq, history_bytes) = (
            select m.seq, r.history_bytes + m.bytes
            from everystep.measure(r.shard, r.history, r.measured_seq) m)
    where r.shard = everystep.shard_of(target) and r.id = target;
end $$;

-- Ends one lease, or with null all that have expired. Then it requeues the runs of ended leases,
-- for a bounded time, and gives their number. A run that someone has locked is left for later.
create function everystep.end_leases(leaving uuid) returns integer
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set lock_timeout = '5s' as $$
declare
    ending uuid[] := array[leaving];
    lease record;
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

    -- In statements of their own, which see a claim that the deletion had to wait for.
    for lease in select * from everystep.ended_leases order by id for update skip locked loop
        for run in
            select r.id from everystep.runs r where r.status = 'running' and r.owner = lease.id
            for no key update skip locked
        loop
            perform everystep.take_back(run, lease.expired_at);
            requeued := requeued + 1;
            if clock_timestamp() > statement_timestamp() + interval '200 ms' then
                return requeued;
            end if;
        end loop;
        delete from everystep.ended_leases l where l.id = lease.id and not exists (
            select from everystep.runs r where r.status = 'running' and r.owner = lease.id);
    end loop;
    return requeued;
end $$;
