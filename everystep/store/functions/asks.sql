-- Asks. One is pending, then taken, then done or failed. A pending one may instead be refused, or
-- be withdrawn, which deletes it. Whichever of taking and withdrawing commits first wins.

-- How an ask stands. There is no row if the run does not exist, and no `status` if the ask does
-- not.
create function everystep.state_of_ask(target text, ask text)
returns table (run_status text, label text, status text, seq bigint, answer text)
language sql stable as $$
    select r.status, a.label, a.status, a.seq,
           case when a.status in ('done', 'failed') then a.value end
    from everystep.runs r left join lateral (
        select * from everystep.asks a
        where a.shard = everystep.shard_of(target) and a.origin = r.origin and a.id = ask
        order by a.id limit 1
    ) a on true
    where r.shard = everystep.shard_of(target) and r.id = target limit 1
$$;

-- Files an ask, and gives its state. It expires with its asker's timeout, so that it cannot take
-- effect long after the asker has died.
create function everystep.ask(
    target text, ask text, its_label text, payload text, timeout float8, me uuid
) returns table (run_status text, label text, status text, seq bigint, answer text, woken boolean)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
declare
    run record;
    moment timestamptz := clock_timestamp();
    expiry timestamptz := coalesce(moment + make_interval(secs => timeout), 'infinity');
begin
    perform everystep.storable(payload);
    select r.shard, r.origin, r.status in ('queued', 'running', 'parked') as is_live into run
    from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target for key share;
    if run.is_live then
        insert into everystep.asks as a (shard, origin, id, label, status, expires_at, value)
        values (run.shard, run.origin, ask, its_label, 'pending', expiry, payload)
        on conflict (shard, origin, id) do update
        set seq = excluded.seq, at = excluded.at, label = its_label, status = 'pending',
            expires_at = expiry, value = payload
        where a.status = 'refused' or a.status = 'pending' and a.expires_at <= moment;
        if found then
            woken := everystep.wake(run.shard, target, 'ask', me);
        end if;
    end if;
    return query select *, woken is true from everystep.state_of_ask(target, ask);
end $$;

create function everystep.withdraw_ask(target text, ask text)
returns table (run_status text, label text, status text, seq bigint, answer text)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off as $$
begin
    delete from everystep.asks a
    where a.shard = everystep.shard_of(target) and a.id = ask and (a.status = 'pending') is true
      and a.origin = (select r.origin from everystep.runs r
                      where r.shard = everystep.shard_of(target) and r.id = target);
    return query select * from everystep.state_of_ask(target, ask);
end $$;

-- Of each label, the oldest pending ask, and the seq of the newest.
create function everystep.oldest_asks(target text)
returns table (label text, seq bigint, value text, newest bigint, at timestamptz,
               is_rewound boolean)
language plpgsql stable strict rows 1
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set jit = off as $$
declare
    run record;
    previous text := '';
begin
    select r.shard, r.origin into run from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target;
    loop
        select a.label, a.seq, a.value, a.at, a.taken_at is not null, (
            select n.seq from everystep.asks n
            where n.shard = run.shard and n.origin = a.origin and n.status = 'pending'
              and n.label <= a.label
            order by n.label desc, n.seq desc limit 1)
        into label, seq, value, at, is_rewound, newest from everystep.asks a
        where a.shard = run.shard and a.origin = run.origin and a.status = 'pending'
          and a.label > previous
        order by a.label, a.seq limit 1;
        exit when not found;
        return next;
        previous := label;
    end loop;
end $$;

-- Marks an ask as taken by the record `taking`, and returns 'ok' or 'withdrawn'. If that record is
-- a failure, the ask's value did not fit, and the failure is its answer.
create function everystep.take_ask(target text, ask bigint, taking record) returns text
language plpgsql set enable_sort = off as $$
declare
    moment timestamptz := clock_timestamp();
    its_origin uuid;
    its_id text;
begin
    select r.origin into its_origin from everystep.runs r
    where r.shard = taking.shard and r.id = target;
    -- Written as a range with an order, so that the planner must use the index by age.
    select a.id into its_id from everystep.asks a
    where a.shard = taking.shard and a.origin = its_origin and a.seq > 0
      and a.seq between ask and ask
    order by a.seq limit 1;
    update everystep.asks a
    set status = case when a.status <> 'pending' then a.status
                      when taking.kind = 'failed' then 'failed' else 'taken' end,
        value = case when a.status <> 'pending' then a.value
                     when taking.kind = 'failed' then taking.value end,
        history = taking.history, taken_at = taking.seq
    where a.shard = taking.shard and a.origin = its_origin and a.id = its_id
      and (a.seq = ask) is true
      and (a.status = 'pending' and a.expires_at > moment
           or (a.history, a.taken_at) = (taking.history, taking.seq));
    if found then
        return 'ok';
    end if;
    delete from everystep.asks a
    where a.shard = taking.shard and a.origin = its_origin and a.id = its_id
      and (a.seq = ask and a.status = 'pending') is true;
    return 'withdrawn';
end $$;

create function everystep.answer_ask(target text, its_taking integer, answer record)
returns text language plpgsql set enable_sort = off as $$
declare
    taken record;
begin
    select t.origin, t.id into taken from everystep.asks t
    where t.shard = answer.shard and t.status = 'taken'
      and t.origin = (select r.origin from everystep.runs r
                      where r.shard = answer.shard and r.id = target)
      and t.history = answer.history and t.taken_at = its_taking
    order by t.label, t.seq limit 1;
    update everystep.asks a set status = answer.kind, value = answer.value
    where a.shard = answer.shard and a.origin = taken.origin and a.id = taken.id;
    return 'ok';
end $$;

create function everystep.refuse_asks(target text, its_label text, through bigint) returns void
language plpgsql as $$
begin
    update everystep.asks a set status = 'refused', value = null
    where a.shard = everystep.shard_of(target) and a.status = 'pending' and a.label = its_label
      and (a.seq <= through) is true
      and a.origin = (select r.origin from everystep.runs r
                      where r.shard = everystep.shard_of(target) and r.id = target);
end $$;
