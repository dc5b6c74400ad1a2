-- Limits. A run that asks for permits or gives them back notes that in `bucket_changes`, and so
-- waits for no other run. Those changes are applied in granting.sql.

create function everystep.priorities_in(here integer, ids text[])
returns table (id text, priority integer, fair bigint) language sql stable as $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.priority, r.fair from everystep.runs r
        where r.shard = here and r.id = g.id limit 1) r
$$;

-- Those of a run's permits that it has to ask for, since no ancestor has them. Null if none.
create function everystep.unshared(permits jsonb, held text[]) returns jsonb
language plpgsql immutable as $$
begin
    if permits is null or held is null then
        return permits;
    end if;
    return (select jsonb_agg(p order by n)
            from jsonb_array_elements(permits) with ordinality g (p, n)
            where p ->> 'bucket' <> all (held));
end $$;

-- Has a locked child that is to go on again share what its parent has now. That is nothing if the
-- parent has ended, unless it `is_resumed` along with the child.
create function everystep.share_with_parent(target text, is_resumed boolean) returns void
language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
    its_parent text;
    parent record;
    shared text[];
begin
    select r.parent into its_parent from everystep.runs r where r.shard = here and r.id = target;
    if its_parent is null then
        return;
    end if;
    select r.held, r.permits into parent from everystep.runs r
    where r.shard = everystep.shard_of(its_parent) and r.id = its_parent
      and (r.ended_at is null or is_resumed) is true;
    select parent.held || array_agg(p.bucket) into shared
    from jsonb_to_recordset(everystep.unshared(parent.permits, parent.held))
        p (bucket text, period float8)
    where p.period is null;
    update everystep.runs r set held = shared where r.shard = here and r.id = target;
end $$;

-- Files requests for permits, in the order given.
create function everystep.request_permits(runs text[], tokens text[], needs jsonb[]) returns void
language plpgsql strict as $$
declare
    priorities jsonb;
    fairs jsonb;
begin
    select jsonb_object_agg(r.id, r.priority), jsonb_object_agg(r.id, r.fair) into priorities, fairs
    from everystep.by_shard(runs) lot, everystep.priorities_in(lot.here, lot.ids) r;
    with filed as (
        insert into everystep.permit_requests (run, token, lane, is_fair, place, permits)
        select g.run, g.token, md5(concat(g.permits, r.fair || '/' || r.priority))::uuid,
               r.fair is not null, nextval('everystep.permit_places') - 1e19 * r.priority, g.permits
        from unnest(runs, tokens, needs) g (run, token, permits),
             lateral (select (priorities -> g.run)::integer, fairs ->> g.run) r (priority, fair)
        on conflict do nothing
        returning lane, place, permits -> 0 ->> 'bucket' as bucket
    )
    insert into everystep.bucket_changes (at, bucket, lane, place)
    select everystep.now(), bucket, lane, min(place) from filed group by bucket, lane;
end $$;

-- Files these runs' own requests again, under the priorities and fair values that they have now.
-- One that has been granted meanwhile is left as it is.
create function everystep.refile_requests(ids text[]) returns void
language plpgsql as $$
declare
    runs text[];
    tokens text[];
    needs jsonb[];
begin
    with taken as (
        delete from everystep.permit_requests q where q.run = any (ids) and q.token = ''
        returning q.run, q.token, q.permits
    )
    select array_agg(run), array_agg(token), array_agg(permits) into runs, tokens, needs from taken;
    perform everystep.request_permits(runs, tokens, needs);
end $$;

-- Gives permits back: that of a rate one period from now, and any other at once. A null token means
-- all of the run's permits.
create function everystep.return_permits(runs text[], tokens text[], only_rates boolean)
returns void language plpgsql as $$
begin
    with freed as (
        delete from everystep.permits p using unnest(runs, tokens) g (run, token)
        where p.run = any (array[g.run])
          and p.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and (p.period is not null or not only_rates)
        returning p.bucket, coalesce(p.period, 0) as period
    )
    insert into everystep.bucket_changes (at, bucket, freed)
    select everystep.now() + make_interval(secs => period), bucket, count(*)
    from freed group by bucket, period;
end $$;

-- Withdraws requests, and gives back their permits. The request is deleted first: that waits for
-- any grant in progress, whose permits are then seen.
create function everystep.release_permits(runs text[], tokens text[]) returns void
language plpgsql as $$
begin
    delete from everystep.permit_requests q using unnest(runs, tokens) g (run, token)
    where q.run = any (array[g.run])
      and q.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    perform everystep.return_permits(runs, tokens, false);
end $$;

-- The tokens under which a run's steps hold permits, or wait for them.
create function everystep.tokens_of_steps(target text) returns text[]
language plpgsql stable as $$
begin
    return array(
        select q.token from everystep.permit_requests q where q.run = target and q.token > ''
        union
        select p.token from everystep.permits p where p.run = target and p.token > '');
end $$;

-- Releases steps' permits. The records of their requests are set aside, so that a step queues
-- afresh if the run comes to it again.
create function everystep.withdraw_tokens(target text, its_history uuid, tokens text[])
returns void language plpgsql as $$
declare
    here integer := everystep.shard_of(target);
    seqs integer[];
begin
    perform everystep.release_permits(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from everystep.events e
    where e.shard = here and e.run = target and e.name = '' and e.token = any (tokens);
    select array_agg(h.seq) into seqs from everystep.records h
    where h.shard = here and h.history = its_history
      and (h.token in (select unnest(tokens))) is true;
    perform everystep.set_aside(here, its_history, seqs, 'block');
end $$;

-- A blocked run must not keep a step's permits from others.
create function everystep.withdraw_requests(target text, its_history uuid) returns void
language plpgsql as $$
begin
    perform everystep.withdraw_tokens(target, its_history, everystep.tokens_of_steps(target));
    perform everystep.return_permits(array[target], array[''], true);
end $$;
