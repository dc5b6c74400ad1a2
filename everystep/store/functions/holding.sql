-- Events for runs that do not exist yet. One is filed under the run's id like any other, so a start
-- has nothing to do. It counts only for a run that was created by its `held_until`.

create function everystep.came_in_time(created_at timestamptz, held_until timestamptz)
returns boolean language sql immutable as $$
    select held_until is null or created_at <= held_until
$$;

create function everystep.send_or_hold(
    target text, event text, payload text, event_id text, hold float8
) returns text language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    its_shard integer;
    expiry timestamptz := everystep.now() + make_interval(secs => hold);
    its_seq bigint;
begin
    perform everystep.storable(payload), everystep.pass_settings_on(),
            everystep.end_hold(target, event_id);
    its_shard := everystep.shard_of(target);  -- only now, in case that waited for `distribute`
    -- The hold is inserted even if the run exists, so that a repeat of this send, which may not see
    -- the run yet, conflicts with it.
    insert into everystep.holds (shard, run, id, name, held_until)
    values (its_shard, target, event_id, event, expiry) on conflict do nothing;
    if not found then
        return 'ok';
    elsif exists (select from everystep.runs r where r.shard = its_shard and r.id = target) then
        delete from everystep.holds h
        where h.shard = its_shard and h.run = target and h.id = event_id;
        return everystep.send(target, event, payload, event_id);
    end if;
    insert into everystep.events (shard, run, name, kind, value, held_until)
    values (its_shard, target, event, 'done', payload, expiry) returning seq into its_seq;
    update everystep.holds h set seq = its_seq
    where h.shard = its_shard and h.run = target and h.id = event_id;
    -- The run may be starting just now, and read its inbox before this commits.
    insert into everystep.wakeups (shard, run, kind) values (its_shard, target, 'event');
    return 'ok';
end $$;

-- Ends a hold that has run out. If its run was created in time, the event's id is noted as one that
-- the run has had. Otherwise the event is deleted.
create function everystep.end_hold(target text, event_id text) returns void
language plpgsql as $$
declare
    hold record;
    its_origin uuid;
begin
    delete from everystep.holds h
    where h.shard = everystep.shard_of(target) and h.run = target and h.id = event_id
      and (h.held_until < everystep.now()) is true
    returning * into hold;
    if not found then
        return;
    end if;
    select r.origin into its_origin from everystep.runs r
    where r.shard = hold.shard and r.id = target
      and everystep.came_in_time(r.created_at, hold.held_until);
    if found then
        insert into everystep.event_ids (shard, origin, id)
        values (hold.shard, its_origin, event_id) on conflict do nothing;
    else
        delete from everystep.events e
        where e.shard = hold.shard and e.run = target and e.name = hold.name and e.seq = hold.seq;
    end if;
end $$;

-- Ends up to `most` holds that have run out. Returns whether to call it again.
create function everystep.sweep_holds(most integer) returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    moment timestamptz := everystep.now();
    here integer;
    hold record;
begin
    foreach here in array everystep.shards() loop
        for hold in
            select h.run, h.id from everystep.holds h
            where everystep.in_shard(h.shard, here) and h.held_until < moment
            order by h.held_until limit most for update skip locked
        loop
            perform everystep.end_hold(hold.run, hold.id);
            most := most - 1;
        end loop;
    end loop;
    return most = 0;
end $$;

-- How many events of each name a run was sent and has not read, for up to 100 names.
create function everystep.unread_events(target text, with_delivered boolean) returns jsonb
language sql stable as $$
    select jsonb_object_agg(e.name, e.count) from (
        select e.name, count(*) from everystep.events e
        where e.shard = everystep.shard_of(target) and e.run = target and e.name > ''
          and (with_delivered or e.kind <> 'delivered')
          and everystep.came_in_time(
              (select r.created_at from everystep.runs r
               where r.shard = everystep.shard_of(target) and r.id = target), e.held_until)
        group by e.name order by e.name limit 100) e
$$;
