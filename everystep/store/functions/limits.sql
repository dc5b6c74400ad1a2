-- Limits. A run that asks for permits or gives them back notes that in `bucket_changes`, and so
-- waits for no other run. `grant_permits` applies the changes, in one worker at a time.

create function everystep.request_permits(runs text[], tokens text[], needs jsonb[]) returns void
language plpgsql as $$
begin
    with filed as (
        insert into everystep.permit_requests (shard, run, token, lane, place, permits)
        select everystep.shard_of(g.run), g.run, g.token, md5(g.permits::text)::uuid,
               nextval('everystep.permit_places') - 1e19 * (
                   select r.priority from everystep.runs r
                   where everystep.has_key(r.shard, r.id, g.run)),
               g.permits
        from unnest(runs, tokens, needs) g (run, token, permits)
        on conflict do nothing
        returning lane, place, permits -> 0 ->> 'bucket' as bucket
    )
    insert into everystep.bucket_changes (shard, at, bucket, lane, place)
    select everystep.shard_of(bucket), everystep.now(), bucket, lane, min(place)
    from filed group by bucket, lane;
end $$;

-- A rate's permit comes back one period after this, and any other at once. A null token means all
-- of the run's.
create function everystep.return_permits(runs text[], tokens text[], only_rates boolean)
returns void language plpgsql as $$
begin
    with freed as (
        delete from everystep.permits p using unnest(runs, tokens) g (run, token)
        where everystep.has_key(p.shard, p.run, g.run)
          and p.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and (p.period is not null or not only_rates)
        returning p.bucket, coalesce(p.period, 0) as period
    )
    insert into everystep.bucket_changes (shard, at, bucket, freed)
    select everystep.shard_of(bucket), everystep.now() + make_interval(secs => period), bucket,
           count(*)
    from freed group by bucket, period;
end $$;

-- The request goes first: that waits out a grant in progress, whose permits are then seen.
create function everystep.release_permits(runs text[], tokens text[]) returns void
language plpgsql as $$
begin
    delete from everystep.permit_requests q using unnest(runs, tokens) g (run, token)
    where everystep.has_key(q.shard, q.run, g.run)
      and q.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    perform everystep.return_permits(runs, tokens, false);
end $$;

-- A blocked run must not keep a step's permits from others. The records of its requests are set
-- aside, so that it queues afresh when it goes on.
create function everystep.withdraw_requests(target text, its_history uuid) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
    tokens text[] := array(
        select q.token from everystep.permit_requests q
        where q.shard = here and q.run = target and q.token > ''
        union
        select p.token from everystep.permits p
        where p.shard = here and p.run = target and p.token > '');
begin
    perform everystep.release_permits(array_fill(target, array[cardinality(tokens)]), tokens);
    perform everystep.return_permits(array[target], array[''], true);
    delete from everystep.events e
    where e.shard = here and e.run = target and e.name = '' and e.token = any (tokens);
    perform everystep.set_aside(here, its_history, array(
        select h.seq from everystep.records h
        where h.shard = here and h.history = its_history
          and (h.token in (select unnest(tokens))) is true), 'block');
end $$;

-- Applies the changes that are due, and gives the buckets whose lanes may now be able to move.
create function everystep.apply_bucket_changes(earliest timestamptz) returns text[]
language plpgsql as $$
declare
    touched text[];
begin
    with due as (
        delete from everystep.bucket_changes c using (
            select d.shard, d.seq from everystep.bucket_changes d
            where d.at between earliest and everystep.now() order by d.at limit 1000) d
        where c.shard = any (array[d.shard]) and c.seq = d.seq
        returning c.bucket, c.freed, c.lane, c.place
    ), counted as (
        update everystep.buckets b set used = b.used - f.freed
        from (select bucket, sum(freed) as freed from due where freed > 0 group by bucket) f
        where everystep.has_key(b.shard, b.name, f.bucket)
    ), lined_up as (
        insert into everystep.lanes as l (id, bucket, place)
        select lane, min(bucket), min(place) from due where lane is not null group by lane
        on conflict (id) do update set place = least(l.place, excluded.place)
        returning l.bucket
    )
    select array_agg(t.bucket order by (
        select min(l.place) from everystep.lanes l where l.bucket = t.bucket) nulls last)
    into touched
    from (select bucket from due where lane is null union select bucket from lined_up) t;
    return coalesce(touched, '{}');
end $$;

-- Grants a lane's first requests, up to `most` of them and up to the place `before`, each with all
-- of its permits at once. Gives their number.
create function everystep.grant_in_lane(
    its_lane uuid, first numeric, before numeric, most integer, needs jsonb
) returns integer language plpgsql as $$
declare
    granted integer;
begin
    with taken as (
        delete from everystep.permit_requests q using (
            select w.run, w.token from everystep.permit_requests w
            where w.lane = its_lane and w.place between first and before
            order by w.place limit most) g
        where everystep.has_key(q.shard, q.run, g.run) and q.token = g.token
        returning q.shard, q.run, q.token, q.place
    ), held as (
        insert into everystep.permits (shard, run, token, bucket, period)
        select t.shard, t.run, t.token, p.bucket, p.period
        from taken t, jsonb_to_recordset(needs) p (bucket text, period float8)
        on conflict do nothing
        returning bucket
    ), counted as (
        insert into everystep.buckets as b (shard, name, used)
        select everystep.shard_of(bucket), bucket, count(*) from held group by bucket
        on conflict (shard, name) do update set used = b.used + excluded.used
    ), told as (
        insert into everystep.events (shard, run, name, token, kind, value)
        select shard, run, '', token, 'ready', json_build_object('token', token)
        from taken where token <> '' order by place
    )
    insert into everystep.wakeups (shard, run, kind)
    select shard, run, case token when '' then 'admit' else 'event' end from taken order by place;
    get diagnostics granted = row_count;
    return granted;
end $$;

-- Returns whether it granted any. The work is in proportion to the changes and the grants, however
-- many permits are out and however many requests wait.
create function everystep.grant_permits(earliest timestamptz) returns boolean
language plpgsql as $$
declare
    budget integer := 1000;
    granted integer := 0;
    touched text[];
    opened text;
    head record;
    needs jsonb;
    tightest record;
    taken integer;
    rest numeric;
begin
    if not pg_try_advisory_xact_lock('everystep.buckets'::regclass::oid::integer, 0) then
        return false;
    end if;
    touched := everystep.apply_bucket_changes(earliest);
    foreach opened in array touched loop
        loop
            select l.id, l.place, lead(l.place, 1, 'infinity') over (order by l.place) as next_place
            into head from everystep.lanes l where l.bucket = opened order by l.place limit 1;
            exit when not found;
            if budget <= 0 then
                insert into everystep.bucket_changes (shard, at, bucket)
                values (everystep.shard_of(opened), everystep.now(), opened);
                exit;
            end if;
            budget := budget - 1;

            select q.permits into needs from everystep.permit_requests q
            where q.lane = head.id and q.place >= head.place order by q.place limit 1;
            if found then
                select p.bucket, greatest(p.size - coalesce((
                           select b.used from everystep.buckets b
                           where everystep.has_key(b.shard, b.name, p.bucket)), 0), 0) as free
                into tightest from jsonb_to_recordset(needs) p (bucket text, size bigint)
                order by free, p.bucket <> opened limit 1;
                if tightest.free = 0 then
                    exit when tightest.bucket = opened;
                    update everystep.lanes l set bucket = tightest.bucket where l.id = head.id;
                    continue;
                end if;
                taken := everystep.grant_in_lane(head.id, head.place, head.next_place,
                                                 least(tightest.free, budget + 1)::integer, needs);
                granted := granted + taken;
                budget := budget - greatest(taken - 1, 0);
            end if;

            select q.place into rest from everystep.permit_requests q
            where q.lane = head.id and q.place >= head.place order by q.place limit 1;
            if found then
                update everystep.lanes l set place = rest where l.id = head.id;
            else
                delete from everystep.lanes l where l.id = head.id;
            end if;
        end loop;
    end loop;
    delete from everystep.buckets b using unnest(touched) g (name)
    where everystep.has_key(b.shard, b.name, g.name) and b.used = 0;
    return granted > 0;
end $$;
