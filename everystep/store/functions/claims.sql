-- Claiming runs.

-- Locks the oldest `room` ready runs of each workflow. `size` is the bytes of input and history.
create function everystep.lock_oldest(
    here integer, served text[], room integer, largest bigint, lowest_rank timestamptz
) returns table (id text, priority integer, rank timestamptz, created_at timestamptz, size bigint)
language plpgsql as $$
begin
    return query select c.* from unnest(served) w (name) cross join lateral (
        select r.id, r.priority, r.rank, r.created_at, r.history_bytes + everystep.bytes_of(r.input)
        from everystep.runs r
        where everystep.in_shard(r.shard, here) and r.ready and r.workflow = w.name
          and r.line = 'plain' and r.rank >= lowest_rank and r.format <= everystep.run_format()
          and r.history_bytes + everystep.bytes_of(r.input) <= largest
        order by r.priority desc, r.rank, r.created_at
        limit room for no key update skip locked) c;
end $$;

create function everystep.sizes_in(here integer, ids text[]) returns table (id text, size bigint)
language sql stable as $$
    select r.id, r.history_bytes + everystep.bytes_of(r.input)
    from unnest(ids) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, here)
$$;

-- Locks up to `room` runs that a worker can take, and gives them in order, with their sizes.
-- `versions` goes with `served`, and asks also for blocked runs that this code has not tried.
create function everystep.lock_candidates(
    shards integer[], served text[], versions text[], room integer, largest bigint,
    lowest_rank timestamptz, inout turns jsonb,
    out ids text[], out sizes bigint[], out first_rank timestamptz
) language plpgsql as $$
declare
    here integer;
begin
    -- Are any fair runs ready? The ORDER BY makes this use their index, which is otherwise empty.
    if shards <> '{}' and (
        select true from everystep.runs r
        where everystep.in_shards(r.shard, shards) and r.ready and r.fair is not null
        order by r.workflow, r.priority desc, r.fair limit 1)
    then
        select * into turns, ids from everystep.lock_in_turn(shards, served, room, largest, turns);
        select array_agg(r.size order by array_position(ids, r.id)), lowest_rank
        into sizes, first_rank
        from everystep.by_shard(ids) lot (shard, runs), everystep.sizes_in(lot.shard, lot.runs) r;
    else
        select coalesce(array_agg(c.id), '{}'), array_agg(c.size), min(c.rank)
        into ids, sizes, first_rank from (
            select c.* from unnest(shards) shard,
                            everystep.lock_oldest(shard, served, room, largest, lowest_rank) c
            order by c.priority desc, c.rank, c.created_at limit room) c;
    end if;
    if versions is not null then
        foreach here in array shards loop
            select ids || array_agg(c.id), sizes || array_agg(c.size) into ids, sizes from (
                select c.* from unnest(served, versions) w (name, version) cross join lateral (
                    select r.id, r.history_bytes + everystep.bytes_of(r.input) as size
                    from everystep.runs r
                    where everystep.in_shard(r.shard, here) and r.status = 'blocked'
                      and r.workflow = w.name and w.version <> all (r.tried)
                      and r.format <= everystep.run_format()
                    limit room - cardinality(ids) for no key update skip locked) c
                limit room - cardinality(ids)) c;
        end loop;
    end if;
end $$;

-- Makes `me` the owner of runs of one shard that the caller has locked, and describes them.
create function everystep.claim(here integer, me uuid, chosen text[]) returns json
language plpgsql as $$
declare
    moment timestamptz := everystep.now();
    planned text[];
    with_rates text[];
    claims json;
begin
    select array_agg(r.id) filter (where r.resume_plan is not null),
           array_agg(r.id) filter (where r.permits is not null)
    into planned, with_rates from unnest(chosen) g (id), everystep.runs r
    where everystep.has_key(r.shard, r.id, g.id, here);
    if planned is not null then
        perform everystep.take_up_plan(id) from unnest(planned) id;
    end if;
    if with_rates is not null then
        select array_agg(g.id) into with_rates from unnest(with_rates) g (id) where exists (
            select from everystep.permits h
            where h.run = g.id and h.token = '' and h.period is not null offset 0);
    end if;
    with m as (
        update everystep.runs r
        set status = 'running', ready = false, owner = me, fencing_token = r.fencing_token + 1,
            format = everystep.run_format(), since = moment, waiting_on = null, reason = null,
            block = null, wake_at = null, resume_plan = null,
            line = case when r.line = 'first' then 'round' else r.line end,
            deadline = coalesce(r.deadline, everystep.plus_seconds(moment, r.timeout))
        from unnest(chosen) with ordinality c (id, n), lateral (
            select b.since from everystep.runs b
            where everystep.has_key(b.shard, b.id, c.id, here) limit 1) before
        where everystep.has_key(r.shard, r.id, c.id, here)
        returning r.fair, r.scheduled_at,
                  c.n, before.since as queued_since, r.shard, r.id, r.origin, r.history,
                  r.fencing_token, r.workflow, r.input, r.priority, r.held, r.parent, r.trace,
                  r.deadline, r.created_at, r.wakeups, r.cancel_requested, r.by_name, r.accepted,
                  r.crashes, r.quarantine_crashes, r.crashed_after, r.permits, r.history_bytes,
                  r.tags, r.state_position, r.is_asked, r.unique_key, r.tried, r.action
    )
    -- In the order of the fields of `Claim`.
    select json_agg(json_build_array(
               m.id, m.fencing_token, everystep.hex(m.history), m.workflow,
               case when m.fencing_token = 1 and everystep.bytes_of(m.input) < 4096 then m.input end,
               m.fair, extract(epoch from m.scheduled_at),
               m.priority, m.held, m.parent, m.trace,
               extract(epoch from m.deadline - moment), extract(epoch from m.created_at),
               m.wakeups, everystep.why_cancel(m.cancel_requested, m.deadline), m.by_name,
               m.accepted, m.crashes, m.quarantine_crashes,
               extract(epoch from moment - m.queued_since), coalesce(p.seq, 0),
               case when p.history = m.history then p.position else -1 end,
               case when p.seq is not null then (
                   select array_agg(distinct t.step_id) from everystep.progress t
                   where t.shard = here and t.origin = m.origin and t.kind = 'transient'
                     and t.ended_by is null) end,
               m.permits,
               m.history_bytes + everystep.bytes_of(m.input), coalesce(m.crashed_after, 0),
               (m.id = any (with_rates)) is true,
               m.tags, m.state_position, m.is_asked,
               case when m.fencing_token > 1 then (
                   select array_agg(a.key) from everystep.attempts a
                   where a.shard = here and a.history = m.history) end,
               m.unique_key is not null, m.tried is not null or m.action is not null) order by m.n)
    into claims
    from m left join lateral (
        select p.seq, p.history, p.position from everystep.progress p
        where m.fencing_token > 1 and p.shard = here and p.origin = m.origin
        order by p.seq desc limit 1) p on true;
    return claims;
end $$;

-- `claim` for runs of any shards, in the order given.
create function everystep.claim_across(me uuid, chosen text[]) returns json
language plpgsql as $$
begin
    perform everystep.hold_lease_in(here, me) from everystep.by_shard(chosen);
    return (select json_agg(c order by array_position(chosen, c ->> 0))
            from everystep.by_shard(chosen), json_array_elements(everystep.claim(here, me, ids)) c);
end $$;
