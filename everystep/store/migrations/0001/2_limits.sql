-- Limits.

create function everystep.file_tickets(runs text[], tokens text[], quotas jsonb[]) returns void
language plpgsql as $$
begin
    with filed as (
        insert into everystep.tickets (run, token, priority, queue, quotas)
        select t.run, t.token, (select r.priority from everystep.runs r where r.id = t.run),
               t.quotas -> 0 ->> 'bucket', t.quotas
        from unnest(runs, tokens, quotas) t (run, token, quotas)
        on conflict do nothing
        returning queue
    )
    insert into everystep.stirs select distinct everystep.now(), queue from filed;
end $$;

-- A null token means all of the run's. The ticket goes first: that waits out a grant in progress,
-- whose slots the second statement then sees.
create function everystep.release_slots(runs text[], tokens text[]) returns void
language plpgsql as $$
begin
    delete from everystep.tickets t using unnest(runs, tokens) g (run, token)
    where t.run = any (array[g.run])
      and t.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    with freed as (
        delete from everystep.slots s using unnest(runs, tokens) g (run, token)
        where s.run = any (array[g.run])
          and s.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and not isfinite(s.expires_at)
        returning bucket
    )
    insert into everystep.stirs select distinct everystep.now(), bucket from freed;
end $$;

-- A blocked run must not keep a step's slot from others. The records of its tickets are set aside,
-- so that it queues afresh when it goes on.
create function everystep.withdraw_tickets(target text, its_history uuid) returns void
language plpgsql as $$
declare
    tokens text[] := array(
        select t.token from everystep.tickets t where t.run = target and t.token > ''
        union
        select s.token from everystep.slots s
        where s.run = target and s.token > '' and not isfinite(s.expires_at));
begin
    perform everystep.release_slots(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from everystep.events e where e.run = target and e.name = '' and e.token = any (tokens);
    update everystep.records h set kind = 'void', name = h.key, key = ''
    where h.history = its_history and case when h.kind in ('waiting', 'ready')
        then h.value::json ->> 'token' in (select unnest(tokens)) end;
end $$;

-- Grants tickets, all of a ticket's slots at once. One worker at a time, so the counts hold.
create function everystep.admit(moment timestamptz) returns boolean
language plpgsql as $$
declare
    stirred text;
    ticket record;
    used bigint;
    refuser text;
    budget integer := 1000;
    granted_runs text[] := '{}';
    granted_tokens text[] := '{}';
begin
    if not pg_try_advisory_xact_lock('everystep.tickets'::regclass::oid::integer, 0) then
        return false;
    end if;
    for stirred in
        with due as (
            delete from everystep.stirs where ctid = any (array(
                select ctid from everystep.stirs where at <= moment order by at limit 500))
            returning bucket
        )
        select distinct bucket from due
    loop
        select count(*) into used from everystep.slots s
        where s.bucket = stirred and s.expires_at > moment;
        for ticket in
            select t.run, t.token, t.quotas from everystep.tickets t where t.queue = stirred
            order by t.priority desc, t.seq
        loop
            if budget = 0 then
                insert into everystep.stirs values (moment, stirred);
                exit;
            end if;
            budget := budget - 1;
            select q.bucket into refuser
            from jsonb_to_recordset(ticket.quotas) q (bucket text, size integer)
            where q.size <= case when q.bucket = stirred then used else (
                select count(*) from everystep.slots s
                where s.bucket = q.bucket and s.expires_at > moment) end
            order by q.bucket <> stirred limit 1;

            if refuser is null then
                delete from everystep.tickets t where t.run = ticket.run and t.token = ticket.token;
                continue when not found;
                insert into everystep.slots (bucket, run, token, expires_at)
                select q.bucket, ticket.run, ticket.token,
                       coalesce(moment + make_interval(secs => q.period), 'infinity')
                from jsonb_to_recordset(ticket.quotas) q (bucket text, period float8);
                used := used + 1;
                granted_runs := granted_runs || ticket.run::text;
                granted_tokens := granted_tokens || ticket.token::text;
            else
                insert into everystep.stirs
                select s.expires_at, refuser from everystep.slots s
                where s.bucket = refuser and s.expires_at > moment and isfinite(s.expires_at)
                order by s.expires_at limit 1;
                exit when refuser = stirred;
                update everystep.tickets t set queue = refuser
                where t.run = ticket.run and t.token = ticket.token;
            end if;
        end loop;
    end loop;

    insert into everystep.events (run, name, token, kind, value)
    select g.run, '', g.token, 'ready', json_build_object('token', g.token)
    from unnest(granted_runs, granted_tokens) g (run, token) where g.token <> '';
    insert into everystep.nudges (run, kind)
    select g.run, case g.token when '' then 'admit' else 'event' end
    from unnest(granted_runs, granted_tokens) g (run, token);
    return cardinality(granted_runs) > 0;
end $$;
