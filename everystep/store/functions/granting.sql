-- Granting permits. Each limit has a lock, which guards its buckets. A poll only tries it, and
-- leaves a limit that is taken to its holder, so different limits never wait for each other.

create function everystep.limit_of(bucket text) returns text
language sql immutable as $$ select split_part(bucket, '/', 1) $$;

create function everystep.lock_of(bucket text) returns bigint
language sql stable as $$
    select hashtextextended(everystep.limit_of(bucket), 'everystep.buckets'::regclass::oid::bigint)
$$;

create function everystep.look_again(bucket text) returns void
language sql as $$
    insert into everystep.bucket_changes (at, bucket) values (everystep.now(), bucket)
$$;

-- Prepares for a limit's size to change, for one key or, if that is empty, for all. It waits for
-- any grant that is under way, so that every later grant sees the new size.
create function everystep.begin_resizing(its_name text, its_key text) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(everystep.lock_of(its_name));
    if its_key <> '' then
        perform everystep.look_again(its_name || '/' || its_key);
    else
        perform everystep.look_again(b.bucket) from (
            select distinct l.bucket from everystep.lanes l  -- '0' comes after '/'
            where l.bucket >= its_name || '/' and l.bucket < its_name || '0') b;
    end if;
end $$;

create function everystep.declare_limit(its_name text, its_size integer, its_period float8)
returns void language plpgsql as $$
begin
    if not exists (select from everystep.limits d where d.name = its_name
                   and (d.size, d.period) is not distinct from (its_size, its_period)) then
        perform everystep.begin_resizing(its_name, '');
        insert into everystep.limits (name, size, period) values (its_name, its_size, its_period)
        on conflict (name) do update set size = excluded.size, period = excluded.period;
    end if;
end $$;

create function everystep.override_limit(its_name text, its_key text, its_size integer)
returns void language plpgsql as $$
begin
    perform everystep.begin_resizing(its_name, its_key);
    delete from everystep.limit_overrides o
    where o.name = its_name and o.key = its_key;
    insert into everystep.limit_overrides (name, key, size)
    select its_name, its_key, its_size where its_size is not null;
end $$;

-- A bucket's size now: an override, else the declared size, else `asked`, which the request gave.
create function everystep.size_of(bucket text, asked bigint) returns bigint
language plpgsql stable as $$
declare
    its_name text := everystep.limit_of(bucket);
    for_all integer;
begin
    if not starts_with(bucket, 'limit ') then
        return asked;
    end if;
    select o.size into for_all from everystep.limit_overrides o
    where o.name = its_name and o.key = '';
    return case when for_all = 0 then 0 else coalesce(
        (select o.size from everystep.limit_overrides o
         where o.name = its_name
           and o.key = substr(bucket, length(its_name) + 2)),
        for_all,
        (select d.size from everystep.limits d where d.name = its_name),
        asked) end;
end $$;

-- Applies the due changes of the limits that it can lock. Gives the buckets whose lanes may now be
-- able to move.
create function everystep.apply_bucket_changes(earliest timestamptz) returns text[]
language plpgsql as $$
declare
    seqs bigint[];
    touched text[];
begin
    -- In a statement of its own, so that the next sees all that the locks' last holders did.
    select array_agg(d.seq) into seqs from (
        select d.seq from everystep.bucket_changes d
        where d.at between earliest and everystep.now()
          and pg_try_advisory_xact_lock(everystep.lock_of(d.bucket))
        order by d.at limit 1000) d;
    with due as (
        delete from everystep.bucket_changes c where c.seq = any (seqs)
        returning c.bucket, c.freed, c.lane, c.place
    ), counted as (
        update everystep.buckets b set used = b.used - f.freed
        from (select bucket, sum(freed) as freed from due where freed > 0 group by bucket) f
        where b.name = any (array[f.bucket])
    ), lined_up as (
        insert into everystep.lanes as l (id, bucket, home, place, turn)
        select lane, min(bucket), min(bucket), min(place), min(place) from due
        where lane is not null group by lane
        on conflict (id) do update set place = excluded.place, turn = excluded.place
        where excluded.place < l.place
    )
    select array_agg(t.bucket order by (
        select min(l.turn) from everystep.lanes l where l.bucket = t.bucket) nulls last)
    into touched
    from (select distinct coalesce((select l.bucket from everystep.lanes l where l.id = d.lane),
                                   d.bucket)
          from due d) t (bucket);
    return coalesce(touched, '{}');
end $$;

-- Grants a lane's first requests, up to `most` of them and up to the place `before`, each with all
-- of its permits at once. Gives their number.
create function everystep.grant_in_lane(
    its_lane uuid, first numeric, before numeric, most integer, needs jsonb, down integer[]
) returns integer language plpgsql as $$
declare
    runs text[];
    tokens text[];
begin
    with taken as (
        delete from everystep.permit_requests q using (
            select w.run, w.token from everystep.permit_requests w
            where w.lane = its_lane and w.place between first and before
              and everystep.is_reachable(w.run, down)
            order by w.place limit most) g
        where q.run = any (array[g.run]) and q.token = g.token
        returning q.run, q.token, q.place
    ), held as (
        insert into everystep.permits (run, token, bucket, period)
        select t.run, t.token, p.bucket, p.period
        from taken t, jsonb_to_recordset(needs) p (bucket text, period float8)
        on conflict do nothing
        returning bucket
    ), counted as (
        insert into everystep.buckets as b (name, used)
        select bucket, count(*) from held group by bucket
        on conflict (name) do update set used = b.used + excluded.used
    )
    select array_agg(run order by place), array_agg(token order by place) into runs, tokens
    from taken;
    if '' <> any (tokens) then
        insert into everystep.events (shard, run, name, token, kind, value)
        select everystep.shard_of(run), run, '', token, 'ready', json_build_object('token', token)
        from unnest(runs, tokens) g (run, token) where token <> '';
    end if;
    insert into everystep.wakeups (shard, run, kind)
    select everystep.shard_of(run), run, case when token = '' then 'admit' else 'event' end
    from unnest(runs, tokens) g (run, token);
    return coalesce(cardinality(runs), 0);
end $$;

-- Grants whatever permits are free, and returns whether it granted any. The work is in proportion
-- to the changes and the grants, however many permits are out and however many requests wait. Runs
-- in a shard that is `down` are passed over, and keep their places.
create function everystep.grant_permits(earliest timestamptz, down integer[]) returns boolean
language plpgsql as $$
declare
    budget integer := 1000;
    granted integer := 0;
    touched text[];
    opened text;
    head record;
    needs jsonb;
    takes_turns boolean;
    tightest record;
    taken integer;
    rest numeric;
begin
    touched := everystep.apply_bucket_changes(earliest);
    foreach opened in array touched loop
        if not pg_try_advisory_xact_lock(everystep.lock_of(opened)) then
            perform everystep.look_again(opened);
            touched := array_remove(touched, opened);
            continue;
        end if;
        loop
            select l.id, l.home, l.place,
                   lead(l.turn, 1, 'infinity') over (order by l.turn) as next_turn
            into head from everystep.lanes l where l.bucket = opened order by l.turn limit 1;
            exit when not found;
            if budget <= 0 or not pg_try_advisory_xact_lock(everystep.lock_of(head.home)) then
                perform everystep.look_again(opened);
                exit;
            end if;
            budget := budget - 1;
            if head.home <> opened then  -- the lock's last holder may just have moved it forward
                head.place := (select l.place from everystep.lanes l where l.id = head.id);
            end if;
            if down <> '{}' then
                insert into everystep.bucket_changes (at, bucket, lane, place)
                select everystep.now() + interval '1 s', head.home, head.id, q.place
                from everystep.permit_requests q
                where q.lane = head.id and q.place >= head.place
                  and not everystep.is_reachable(q.run, down)
                order by q.place limit 1;
            end if;

            select q.permits, q.is_fair into needs, takes_turns from everystep.permit_requests q
            where q.lane = head.id and q.place >= head.place and everystep.is_reachable(q.run, down)
            order by q.place limit 1;
            if found then
                if exists (select from jsonb_to_recordset(needs) p (bucket text)
                           where not pg_try_advisory_xact_lock(everystep.lock_of(p.bucket))) then
                    perform everystep.look_again(opened);
                    exit;
                end if;
                select p.bucket, greatest(everystep.size_of(p.bucket, p.size) - coalesce((
                           select b.used from everystep.buckets b
                           where b.name = any (array[p.bucket])), 0), 0) as free
                into tightest from jsonb_to_recordset(needs) p (bucket text, size bigint)
                order by free, p.bucket <> opened limit 1;
                if tightest.free = 0 then
                    exit when tightest.bucket = opened;
                    update everystep.lanes l set bucket = tightest.bucket where l.id = head.id;
                    continue;
                end if;
                taken := everystep.grant_in_lane(
                    head.id, head.place,
                    case when takes_turns then 'infinity' else head.next_turn end,
                    case when takes_turns and head.next_turn < 'infinity' then 1
                         else least(tightest.free, budget + 1)::integer end, needs, down);
                granted := granted + taken;
                budget := budget - greatest(taken - 1, 0);
            end if;

            select q.place into rest from everystep.permit_requests q
            where q.lane = head.id and q.place >= head.place and everystep.is_reachable(q.run, down)
            order by q.place limit 1;
            if found then
                -- A fair value has had its turn, and goes behind all others of its priority.
                update everystep.lanes l set place = rest, turn = case when takes_turns
                    then floor(rest / 1e19) * 1e19 + nextval('everystep.permit_places') else rest end
                where l.id = head.id;
            else
                delete from everystep.lanes l where l.id = head.id;
            end if;
        end loop;
    end loop;
    delete from everystep.buckets b using unnest(touched) g (name)
    where b.name = any (array[g.name]) and b.used = 0;
    return granted > 0;
end $$;
