SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA frozen_schema;

CREATE FUNCTION frozen_schema.add_key_r2_6bfb8db4(held text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    has_clear_values boolean := true;
begin
    lock table "frozen_schema".workers in share row exclusive mode;  -- no lease is taken meanwhile
    if exists (select from "frozen_schema".encryption_keys k where k.id <> 'clear' and k.id <> all (held))
    then
        return;
    elsif not exists (select from "frozen_schema".encryption_keys) then
        perform "frozen_schema".end_leases_r2_6bfb8db4(w.id, '{}') from "frozen_schema".workers w;
        begin
            lock table "frozen_schema".encryption_keys in access exclusive mode nowait;
            has_clear_values := exists (select 1 from "frozen_schema".runs limit 1)
                or exists (select 1 from "frozen_schema".leftovers limit 1)
                or exists (select 1 from "frozen_schema".events limit 1);
            has_clear_values := has_clear_values or exists (select from "frozen_schema".schedules)
                or exists (select from "frozen_schema".uniques);
        exception when lock_not_available then
            null;  -- an open transaction may be storing a clear value
        end;
        insert into "frozen_schema".encryption_keys (id, closed_at)
        select 'clear', clock_timestamp() where has_clear_values;
    end if;
    insert into "frozen_schema".encryption_keys (id) values (held[1])
    on conflict (id) do update set closed_at = null;
end $$;

CREATE FUNCTION frozen_schema.after_prefix_r2_6bfb8db4(prefix text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ select prefix || chr(1114111) || chr(1114111) $$;

CREATE FUNCTION frozen_schema.answer_ask_r2_6bfb8db4(target text, its_taking integer, answer record) RETURNS text
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    AS $$
declare
    taken record;
begin
    select t.origin, t.id into taken from "frozen_schema".asks t
    where t.shard = answer.shard and t.status = 'taken'
      and t.origin = (select r.origin from "frozen_schema".runs r
                      where r.shard = answer.shard and r.id = target)
      and t.history = answer.history and t.taken_at = its_taking
    order by t.label, t.seq limit 1;
    update "frozen_schema".asks a set status = answer.kind, value = answer.value
    where a.shard = answer.shard and a.origin = taken.origin and a.id = taken.id;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.append_r2_6bfb8db4(its_shard integer, its_history uuid, its_key text, its_kind text, payload text) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "frozen_schema".records
        (shard, history, seq, key, kind, name, digest, attempt, seconds, value, at)
    with history as not materialized (
        select * from "frozen_schema".records h where h.shard = its_shard and h.history = its_history
    )
    select its_shard, its_history, (select coalesce(max(seq), 0) + 1 from history), its_key,
           its_kind, coalesce(last.name, ''), coalesce(last.digest, 0), 0, 0, payload,
           "frozen_schema".now()
    from (select) one left join (
        select name, digest from history where key = its_key and set_aside_at is null
        order by seq desc limit 1) last on true
$$;

CREATE FUNCTION frozen_schema.apply_bucket_changes_r2_6bfb8db4(earliest timestamp with time zone) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
declare
    seqs bigint[];
    touched text[];
begin
    -- In a statement of its own, so that the next sees all that the locks' last holders did.
    select array_agg(d.seq) into seqs from (
        select d.seq from "frozen_schema".bucket_changes d
        where d.at between earliest and "frozen_schema".now()
          and pg_try_advisory_xact_lock("frozen_schema".lock_of_r2_6bfb8db4(d.bucket))
        order by d.at limit 1000) d;
    with due as (
        delete from "frozen_schema".bucket_changes c where c.seq = any (seqs)
        returning c.bucket, c.freed, c.lane, c.place
    ), counted as (
        update "frozen_schema".buckets b set used = b.used - f.freed
        from (select bucket, sum(freed) as freed from due where freed > 0 group by bucket) f
        where b.name = any (array[f.bucket])
    ), lined_up as (
        insert into "frozen_schema".lanes as l (id, bucket, home, place, turn)
        select lane, min(bucket), min(bucket), min(place), min(place) from due
        where lane is not null group by lane
        on conflict (id) do update set place = excluded.place, turn = excluded.place
        where excluded.place < l.place
    )
    select array_agg(t.bucket order by (
        select min(l.turn) from "frozen_schema".lanes l where l.bucket = t.bucket) nulls last)
    into touched
    from (select distinct coalesce((select l.bucket from "frozen_schema".lanes l where l.id = d.lane),
                                   d.bucket)
          from due d) t (bucket);
    return coalesce(touched, '{}');
end $$;

CREATE FUNCTION frozen_schema.apply_resume_plan_r2_6bfb8db4(root text, act uuid, cause text) RETURNS text
    LANGUAGE plpgsql
    AS $$
declare
    tree text[];
    refusal text;
begin
    select * into tree, refusal from "frozen_schema".resume_tree_r2_6bfb8db4(root, true);
    if refusal is not null then
        return refusal;
    end if;
    perform "frozen_schema".note_action_r2_6bfb8db4(id, act, jsonb_build_object('action', cause), null)
    from unnest(tree[2:]) id;
    perform "frozen_schema".set_plan_aside_r2_6bfb8db4(id, cause) from unnest(tree) id;
    perform "frozen_schema".requeue_r2_6bfb8db4(child, act) from unnest(tree[2:]) child;
    -- A child that shares an ancestor's permit stays down until its parent is claimed again.
    update "frozen_schema".runs r set ready = false, wake_at = null from unnest(tree[2:]) g (id)
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id) and r.held is not null;
    return null;
end $$;

CREATE FUNCTION frozen_schema.apply_wakeups_r2_6bfb8db4(here integer, me uuid, seqs bigint[], OUT mine text[], OUT readied integer, OUT any_cancelled boolean, OUT first_rank timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    shards integer[] := array_fill(here, array[cardinality(seqs)]);
    cancelled text[];
    keyed text[];
    arrivals text[];
begin
    with gone as (
        delete from "frozen_schema".wakeups n using unnest(shards, seqs) g (shard, seq)
        where n.shard = any (array[g.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(n.shard, here) and n.seq = g.seq
        returning n.run, n.kind
    ), sums as (
        select run, count(*) filter (where kind = 'child') as children,
               bool_or(kind not in ('child', 'cancel', 'admit')) as event,
               bool_or(kind = 'cancel') as cancel, bool_or(kind = 'admit') as admit,
               bool_or(kind = 'ask') as ask, bool_or(kind = 'key') as key
        from gone group by run
    ), applied as (
        update "frozen_schema".runs r
        set (ready, status, wake_at, since) = (
                select r.ready or w.wakes, case when w.wakes then 'queued' else r.status end,
                       case when not w.wakes then r.wake_at end,
                       case when w.wakes then moment else r.since end
                from (select r.status = 'parked' and (s.event or s.children >= r.pending_children)
                          or r.status = 'queued' and s.admit) w (wakes)),
            wakeups = r.wakeups + 1, pending_children = r.pending_children - s.children,
            admitted = r.admitted or s.admit and r.ended_at is null, is_asked = r.is_asked or s.ask
        from sums s where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, s.run, here)
        returning r.id, r.owner, r.ready or s.cancel as needs_worker, s.cancel, s.key, r.rank, r.fair
    )
    select array_agg(id) filter (where owner = me), array_agg(id) filter (where cancel),
           count(*) filter (where needs_worker), min(rank) filter (where needs_worker),
           array_agg(id) filter (where key),
           array_agg(id) filter (where needs_worker and fair is not null)
    into mine, cancelled, readied, first_rank, keyed, arrivals from applied;
    if keyed is not null then
        perform "frozen_schema".release_keys_r2_6bfb8db4(keyed);
    end if;
    if arrivals is not null then
        perform "frozen_schema".note_arrivals_r2_6bfb8db4(arrivals);
    end if;
    any_cancelled := cancelled is not null;
    if any_cancelled then
        perform "frozen_schema".request_cancel_r2_6bfb8db4(cancelled);
    end if;
end $$;

CREATE FUNCTION frozen_schema.as_shown_r2_6bfb8db4(target text, act uuid, shown text) RETURNS text
    LANGUAGE sql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
    select case when r.action = act then 'ok'
                when shown <> "frozen_schema".revision_r2_6bfb8db4(r.origin, r.status, r.fencing_token, r.since,
                                                 r.cancel_requested, r.action) then 'changed' end
    from "frozen_schema".runs r
    where shown is not null and r.shard = "frozen_schema".shard_of(target) and r.id = target
    for no key update
$$;

CREATE FUNCTION frozen_schema.as_started_r2_6bfb8db4(target text) RETURNS TABLE(id text, origin uuid, workflow text, fingerprint text, input text)
    LANGUAGE sql STABLE
    AS $$
    select r.id, r.origin, r.workflow, r.fingerprint, r.input from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target limit 1
$$;

CREATE FUNCTION frozen_schema.ask_r2_6bfb8db4(target text, ask text, its_label text, payload text, timeout double precision, me uuid) RETURNS TABLE(run_status text, label text, status text, seq bigint, answer text, woken boolean)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
    moment timestamptz := clock_timestamp();
    expiry timestamptz := coalesce(moment + make_interval(secs => timeout), 'infinity');
begin
    perform "frozen_schema".storable_r2_6bfb8db4(payload);
    select r.shard, r.origin, r.status in ('queued', 'running', 'parked') as is_live into run
    from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for key share;
    if run.is_live then
        insert into "frozen_schema".asks as a (shard, origin, id, label, status, expires_at, value)
        values (run.shard, run.origin, ask, its_label, 'pending', expiry, payload)
        on conflict (shard, origin, id) do update
        set seq = excluded.seq, at = excluded.at, label = its_label, status = 'pending',
            expires_at = expiry, value = payload
        where a.status = 'refused' or a.status = 'pending' and a.expires_at <= moment;
        if found then
            woken := "frozen_schema".wake_r2_6bfb8db4(run.shard, target, 'ask', me);
        end if;
    end if;
    return query select *, woken is true from "frozen_schema".state_of_ask_r2_6bfb8db4(target, ask);
end $$;

CREATE FUNCTION frozen_schema.await_again_r2_6bfb8db4(target text, awaited jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    its_id text := awaited ->> 'child';
    there integer := "frozen_schema".shard_of(its_id);
    its_token text := awaited ->> 'token';
    child record;
    kind text := awaited ->> 'kind';
    ending text := awaited ->> 'value';
begin
    select r.ended_at is null as is_live, "frozen_schema".ending_r2_6bfb8db4(r.result, r.reason) as ending,
           "frozen_schema".status_for_r2_6bfb8db4(r.status, r.is_set_aside, r.parent, target) as status
    into child from "frozen_schema".runs r
    where r.shard = there and r.id = its_id
      and ("frozen_schema".hex_r2_6bfb8db4(r.origin) = its_token or exists (
           select from "frozen_schema".waiters w
           where w.shard = there and w.origin = r.origin and w.token = its_token))
    for no key update;
    if child.is_live then
        -- A copy waits beside the original, under a token of its own.
        if awaited ? 'new_token' then
            perform "frozen_schema".join_run_r2_6bfb8db4(its_id, awaited ->> 'new_token', target);
        end if;
        return;
    elsif found then
        kind := child.status;
        ending := child.ending;
    end if;
    insert into "frozen_schema".events (shard, run, name, token, kind, value)
    values ("frozen_schema".shard_of(target), target, '', coalesce(awaited ->> 'new_token', its_token),
            kind, ending);
end $$;

CREATE FUNCTION frozen_schema.await_commits_r2_6bfb8db4(here integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    patience interval;
begin
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        patience := nullif(current_setting('lock_timeout'), '0');
        perform "frozen_schema".await_prepared_r2_6bfb8db4(s.shard, patience) from "frozen_schema".shards s
        where s.shard = here or here is null;
    end if;
end $$;

CREATE FUNCTION frozen_schema.await_prepared_r2_6bfb8db4(shard integer, patience interval) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    gids text[] := array(
        select gid from pg_prepared_xacts where database = current_database() and gid ^@ 'citus_');
    deadline timestamptz := clock_timestamp() + patience;
begin
    while exists (select from pg_prepared_xacts where gid = any (gids)) loop
        if clock_timestamp() > deadline then
            raise lock_not_available using message = 'a two-phase commit has yet to be completed';
        end if;
        perform pg_sleep(0.001);
    end loop;
end $$;

CREATE FUNCTION frozen_schema.awaiting_r2_6bfb8db4(target text) RETURNS TABLE(id text)
    LANGUAGE sql STABLE
    AS $$
    select w.id from (
        select r.origin, r.parent, r.joined from "frozen_schema".runs r
        where r.shard = "frozen_schema".shard_of(target) and r.id = target and r.ended_at is null
        limit 1) r,
    lateral (
        select r.parent where r.parent is not null
        union all
        (select w.waiter from "frozen_schema".waiters w
         where r.joined and w.shard = "frozen_schema".shard_of(target) and w.origin = r.origin
         limit 100)) w (id)
$$;

CREATE FUNCTION frozen_schema.backfill_r2_6bfb8db4(its_name text, its_cron text, its_tz text, given text) RETURNS text[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    t record;
    runs jsonb[] := '{}';
begin
    perform from "frozen_schema".schedules s where s.name = its_name for update;
    if not found then
        return null;
    end if;
    for t in select * from jsonb_to_recordset(given::jsonb) g (following timestamptz, run jsonb) loop
        if "frozen_schema".use_tick_r2_6bfb8db4(
            its_name, its_cron, its_tz, (t.run ->> 'scheduled_at')::timestamptz, t.following)
        then
            runs := runs || t.run;
        end if;
    end loop;
    perform "frozen_schema".start_scheduled_r2_6bfb8db4(to_jsonb(runs));
    -- By their origins, since this may be the repeat of a call whose reply was lost.
    return array(
        select g.run ->> 'id' from jsonb_to_recordset(given::jsonb) g (run jsonb)
        where "frozen_schema".origin_of_r2_6bfb8db4(g.run ->> 'id') = (g.run ->> 'origin')::uuid);
end $$;

CREATE FUNCTION frozen_schema.begin_resizing_r2_6bfb8db4(its_name text, its_key text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_advisory_xact_lock("frozen_schema".lock_of_r2_6bfb8db4(its_name));
    if its_key <> '' then
        perform "frozen_schema".look_again_r2_6bfb8db4(its_name || '/' || its_key);
    else
        perform "frozen_schema".look_again_r2_6bfb8db4(b.bucket) from (
            select distinct l.bucket from "frozen_schema".lanes l  -- '0' comes after '/'
            where l.bucket >= its_name || '/' and l.bucket < its_name || '0') b;
    end if;
end $$;

CREATE FUNCTION frozen_schema.blob_of(payload text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when octet_length(payload) < 1000 and starts_with(payload, '@')
                then substr(payload, 2, 32) end
$$;

CREATE FUNCTION frozen_schema.blocked_children_r2_6bfb8db4(target text) RETURNS TABLE(id text)
    LANGUAGE sql STABLE
    AS $$
    select id from (
        select id, status from "frozen_schema".runs where parent = target and ended_at is null
        limit 10000) c
    where status = 'blocked'
$$;

CREATE FUNCTION frozen_schema.by_shard_r2_6bfb8db4(given text[]) RETURNS TABLE(here integer, ids text[])
    LANGUAGE sql IMMUTABLE ROWS 1
    AS $$
    select 0, given where not "frozen_schema".is_distributed_r2_6bfb8db4() and given <> '{}'
    union all
    (select "frozen_schema".shard_of(id), array_agg(id order by n)
     from unnest(given) with ordinality g (id, n) where "frozen_schema".is_distributed_r2_6bfb8db4()
     group by 1 order by 1)
$$;

CREATE FUNCTION frozen_schema.bytes_of(payload text) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(('x' || substr("frozen_schema".blob_of(payload), 25))::bit(32)::integer,
                    octet_length(payload))
$$;

CREATE FUNCTION frozen_schema.came_in_time_r2_6bfb8db4(created_at timestamp with time zone, held_until timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select held_until is null or created_at <= held_until
$$;

CREATE FUNCTION frozen_schema.cancel_as_shown_r2_6bfb8db4(target text, act uuid, shown text, forced boolean) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
declare
    verdict text := "frozen_schema".as_shown_r2_6bfb8db4(target, act, shown);
begin
    if verdict is null and shown is not null then
        update "frozen_schema".runs r set action = act
        where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    end if;
    return coalesce(verdict, "frozen_schema".cancel_r2_6bfb8db4(target, forced));
end $$;

CREATE FUNCTION frozen_schema.cancel_children_r2_6bfb8db4(cancels jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    there integer;
begin
    for there in
        select distinct "frozen_schema".shard_of(c ->> 'child') from jsonb_array_elements(cancels) c
    loop
        perform "frozen_schema".await_commits_r2_6bfb8db4(there);
        insert into "frozen_schema".wakeups (shard, run, kind)
        select there, g.child, 'cancel' from jsonb_to_recordset(cancels) g (child text, token text)
        -- If the child was purged, its id may be another run's by now.
        where (select "frozen_schema".hex_r2_6bfb8db4(c.origin) = g.token or (
                   select true from "frozen_schema".waiters w
                   where w.shard = there and w.origin = c.origin and w.token = g.token)
               from "frozen_schema".runs c where "frozen_schema".has_key_r2_6bfb8db4(c.shard, c.id, g.child, there));
    end loop;
end $$;

CREATE FUNCTION frozen_schema.cancel_locked_r2_6bfb8db4(level text[], forced boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    lot record;
begin
    while level <> '{}' loop
        for lot in select * from "frozen_schema".by_shard_r2_6bfb8db4(level) loop
            insert into "frozen_schema".wakeups (shard, run, kind)
            select r.shard, r.id, 'event' from unnest(lot.ids) g (id), "frozen_schema".runs r
            where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, lot.here) and r.owner is not null;
            if forced then
                perform "frozen_schema".end_as_cancelled_r2_6bfb8db4(lot.ids, 'force');
                perform "frozen_schema".forget_attempts_r2_6bfb8db4(lot.ids);
            else
                perform "frozen_schema".request_cancel_r2_6bfb8db4(lot.ids);
            end if;
        end loop;
        exit when not forced;
        perform "frozen_schema".await_commits_r2_6bfb8db4(null);
        select array_agg(c.id) into level from "frozen_schema".runs c
        where c.parent = any (level) and c.ended_at is null;
        perform "frozen_schema".lock_runs_r2_6bfb8db4(level);
        select array_agg(r.id) into level from unnest(level) g (id), "frozen_schema".runs r
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id) and r.ended_at is null;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.cancel_r2_6bfb8db4(target text, forced boolean) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    live text[];
begin
    perform "frozen_schema".pass_settings_on();
    select case when r.ended_at is null then array[r.id] else '{}' end into live
    from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for no key update;
    if not found then
        return case when "frozen_schema".turns_up_r2_6bfb8db4(target) then "frozen_schema".cancel_r2_6bfb8db4(target, forced)
                    else 'missing' end;
    end if;
    perform "frozen_schema".cancel_locked_r2_6bfb8db4(live, forced);
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.cancel_runs_r2_6bfb8db4(ids text[], shown text[], forced boolean) RETURNS jsonb
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    live text[];
    refused jsonb;
begin
    perform "frozen_schema".lock_runs_r2_6bfb8db4(ids);
    select array_agg(id) filter (where verdict is null),
           jsonb_object_agg(id, verdict) filter (where verdict <> 'ok')
    into live, refused from (
        select g.id, case
            when r.id is null then 'missing'
            when r.status = 'cancelled' then 'ok'
            when r.ended_at is not null then r.status
            when r.cancel_requested and not forced then 'ok'
            when g.revision <> "frozen_schema".revision_r2_6bfb8db4(r.origin, r.status, r.fencing_token, r.since,
                                                  r.cancel_requested, r.action) then 'changed' end
        from unnest(ids, shown) g (id, revision)
        left join "frozen_schema".runs r on "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id) offset 0
    ) r (id, verdict);
    perform "frozen_schema".cancel_locked_r2_6bfb8db4(live, forced);
    return refused;
end $$;

CREATE FUNCTION frozen_schema.candidates_r2_6bfb8db4(here integer, statuses text[], its_workflow text, prefix text, its_parent text, created_from timestamp with time zone, created_to timestamp with time zone, ended_from timestamp with time zone, ended_to timestamp with time zone, only_matches boolean, most bigint) RETURNS TABLE(id text, created_at timestamp with time zone, matches boolean)
    LANGUAGE sql STABLE
    AS $$
    select r.id, r.created_at, matches from (
        select * from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.parent = its_parent and r.ended_at is null
        union all
        select * from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.parent = its_parent and r.ended_at is not null
        union all
        (select * from "frozen_schema".runs r
         where its_parent is null and prefix <> '' and r.shard = here
           and r.id >= prefix and r.id < "frozen_schema".after_prefix_r2_6bfb8db4(prefix)
         order by r.id desc)
        union all
        (select * from "frozen_schema".runs r
         where its_parent is null and prefix = '' and coalesce(ended_from, ended_to) is not null
           and "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here)
           and r.ended_at >= coalesce(ended_from, '-infinity')
           and r.ended_at < coalesce(ended_to, 'infinity')
         order by r.ended_at desc)) r,
    lateral (
        select (statuses is null or r.status = any (statuses))
           and (its_workflow is null or r.workflow = its_workflow) and starts_with(r.id, prefix)
           and "frozen_schema".created_in_r2_6bfb8db4(r.created_at, created_from, created_to)
           and "frozen_schema".ended_in_r2_6bfb8db4(r.ended_at, ended_from, ended_to)) m (matches)
    where not only_matches or matches is true limit most
$$;

CREATE FUNCTION frozen_schema.check_key_r2_6bfb8db4(key text, action text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if (select not bool_or(k.id = key and k.id <> 'clear' and k.closed_at is null)
        from "frozen_schema".encryption_keys k) then
        raise using errcode = '22E01', message = format(
            'the schema is encrypted, and this process %s, so it cannot %s. Restart it with the '
            'schema''s keys in EVERYSTEP_ENCRYPTION_KEYS, newest first',
            case when key = 'clear' then 'has no keys' else 'has an old key first' end, action);
    end if;
end $$;

CREATE FUNCTION frozen_schema.children_in_r2_6bfb8db4(its_shard integer, its_history uuid) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return array(select distinct h.child from "frozen_schema".records h
                 where h.shard = its_shard and h.history = its_history and h.child is not null
                   and h.set_aside_at is null);
end $$;

CREATE FUNCTION frozen_schema.children_of_r2_6bfb8db4(its_parent text, ids text[]) RETURNS TABLE(id text, status text, is_own boolean, is_cancelled boolean, is_guarded boolean)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    wanted text;
begin
    foreach wanted in array ids loop
        select r.id, r.status, (r.parent = its_parent) is true,
               r.status = 'cancelled' or r.cancel_requested and r.ended_at is null
        into id, status, is_own, is_cancelled from "frozen_schema".runs r
        where r.shard = "frozen_schema".shard_of(wanted) and r.id = wanted;
        continue when not found;
        is_guarded := is_own and "frozen_schema".has_guarded_r2_6bfb8db4(wanted);
        return next;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.claim_across_r2_6bfb8db4(me uuid, chosen text[]) RETURNS json
    LANGUAGE plpgsql
    AS $$
begin
    perform "frozen_schema".hold_lease_in_r2_6bfb8db4(here, me) from "frozen_schema".by_shard_r2_6bfb8db4(chosen);
    return (select json_agg(c order by array_position(chosen, c ->> 0))
            from "frozen_schema".by_shard_r2_6bfb8db4(chosen), json_array_elements("frozen_schema".claim_r2_6bfb8db4(here, me, ids)) c);
end $$;

CREATE FUNCTION frozen_schema.claim_r2_6bfb8db4(here integer, me uuid, chosen text[]) RETURNS json
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    planned text[];
    with_rates text[];
    claims json;
begin
    select array_agg(r.id) filter (where r.resume_plan is not null),
           array_agg(r.id) filter (where r.permits is not null)
    into planned, with_rates from unnest(chosen) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here);
    if planned is not null then
        perform "frozen_schema".take_up_plan_r2_6bfb8db4(id) from unnest(planned) id;
    end if;
    if with_rates is not null then
        select array_agg(g.id) into with_rates from unnest(with_rates) g (id) where exists (
            select from "frozen_schema".permits h
            where h.run = g.id and h.token = '' and h.period is not null offset 0);
    end if;
    with m as (
        update "frozen_schema".runs r
        set status = 'running', ready = false, owner = me, fencing_token = r.fencing_token + 1,
            format = "frozen_schema".run_format_r2_6bfb8db4(), since = moment, waiting_on = null, reason = null,
            block = null, wake_at = null, resume_plan = null,
            line = case when r.line = 'first' then 'round' else r.line end,
            deadline = coalesce(r.deadline, "frozen_schema".plus_seconds_r2_6bfb8db4(moment, r.timeout))
        from unnest(chosen) with ordinality c (id, n), lateral (
            select b.since from "frozen_schema".runs b
            where "frozen_schema".has_key_r2_6bfb8db4(b.shard, b.id, c.id, here) limit 1) before
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, c.id, here)
        returning r.fair, r.scheduled_at,
                  c.n, before.since as queued_since, r.shard, r.id, r.origin, r.history,
                  r.fencing_token, r.workflow, r.input, r.priority, r.held, r.parent, r.trace,
                  r.deadline, r.created_at, r.wakeups, r.cancel_requested, r.by_name, r.accepted,
                  r.crashes, r.quarantine_crashes, r.crashed_after, r.permits, r.history_bytes,
                  r.tags, r.state_position, r.is_asked, r.unique_key, r.tried, r.action
    )
    -- In the order of the fields of `Claim`.
    select json_agg(json_build_array(
               m.id, m.fencing_token, "frozen_schema".hex_r2_6bfb8db4(m.history), m.workflow,
               case when m.fencing_token = 1 and "frozen_schema".bytes_of(m.input) < 4096 then m.input end,
               m.fair, extract(epoch from m.scheduled_at),
               m.priority, m.held, m.parent, m.trace,
               extract(epoch from m.deadline - moment), extract(epoch from m.created_at),
               m.wakeups, "frozen_schema".why_cancel_r2_6bfb8db4(m.cancel_requested, m.deadline), m.by_name,
               m.accepted, m.crashes, m.quarantine_crashes,
               extract(epoch from moment - m.queued_since), coalesce(p.seq, 0),
               case when p.history = m.history then p.position else -1 end,
               case when p.seq is not null then (
                   select array_agg(distinct t.step_id) from "frozen_schema".progress t
                   where t.shard = here and t.origin = m.origin and t.kind = 'transient'
                     and t.ended_by is null) end,
               m.permits,
               m.history_bytes + "frozen_schema".bytes_of(m.input), coalesce(m.crashed_after, 0),
               (m.id = any (with_rates)) is true,
               m.tags, m.state_position, m.is_asked,
               case when m.fencing_token > 1 then (
                   select array_agg(a.key) from "frozen_schema".attempts a
                   where a.shard = here and a.history = m.history) end,
               m.unique_key is not null, m.tried is not null or m.action is not null) order by m.n)
    into claims
    from m left join lateral (
        select p.seq, p.history, p.position from "frozen_schema".progress p
        where m.fencing_token > 1 and p.shard = here and p.origin = m.origin
        order by p.seq desc limit 1) p on true;
    return claims;
end $$;

CREATE FUNCTION frozen_schema.close_old_keys_r2_6bfb8db4(held text[], lost text[]) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
begin
    lock table "frozen_schema".workers in share row exclusive mode;
    perform "frozen_schema".end_leases_r2_6bfb8db4(w.id, '{}') from "frozen_schema".workers w
    where w.encryption_key is distinct from held[1] and w.expires_at < clock_timestamp();
    if exists (select from "frozen_schema".workers w where w.encryption_key is distinct from held[1])
        or exists (select from "frozen_schema".encryption_keys k
                   where k.id <> 'clear' and k.id <> all (held || lost))
    then
        return null;
    end if;
    perform "frozen_schema".add_key_r2_6bfb8db4(held || lost);
    delete from "frozen_schema".encryption_keys k where k.id = any (lost) and k.id <> 'clear';
    update "frozen_schema".encryption_keys k set closed_at = clock_timestamp()
    where k.id <> held[1] and k.closed_at is null;
    return clock_timestamp();
end $$;

CREATE FUNCTION frozen_schema.commit_as_one() RETURNS void
    LANGUAGE sql
    AS $$$$;

CREATE FUNCTION frozen_schema.commit_messages_r2_6bfb8db4(here integer, ids text[], messages jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
declare
    m record;
    written record;
    verdict text;
    verdicts jsonb := '{}';
begin
    for m in
        select * from jsonb_to_recordset(messages) g (
            n integer, history uuid, seq integer, type text, refusals jsonb,
            ask bigint, taken_at integer, run text, event text, value text, id text)
    loop
        select h.shard, h.history, h.seq, h.kind, h.value, h.token into written
        from "frozen_schema".records h
        where h.shard = here and h.history = m.history and h.seq = m.seq;
        if written.token is not null then
            verdict := written.token;
        elsif m.type = 'TakeAsk' then
            verdict := "frozen_schema".take_ask_r2_6bfb8db4(ids[m.n], m.ask, written);
        elsif m.type = 'AnswerAsk' then
            verdict := "frozen_schema".answer_ask_r2_6bfb8db4(ids[m.n], m.taken_at, written);
        elsif m.type = 'SendEvent' then
            verdict := "frozen_schema".send_r2_6bfb8db4(m.run, m.event, m.value, m.id);
            verdict := case when verdict in ('ok', 'missing') then verdict else 'ended' end;
        elsif m.type = 'CancelRun' then
            perform "frozen_schema".await_commits_r2_6bfb8db4("frozen_schema".shard_of(m.run));  -- such as its start
            insert into "frozen_schema".wakeups (shard, run, kind)
            select r.shard, r.id, 'cancel' from "frozen_schema".runs r
            where r.shard = "frozen_schema".shard_of(m.run) and r.id = m.run;
            verdict := case when found then 'ok' else 'missing' end;
            -- Unlike the others it has no id, and a repeat could cancel the run's successor.
            update "frozen_schema".records h set token = verdict
            where h.shard = written.shard and h.history = m.history and h.seq = m.seq;
        else
            raise invalid_parameter_value using message = format('unknown command: %s', m.type);
        end if;
        if verdict <> 'ok' then
            update "frozen_schema".records h
            set kind = m.refusals -> verdict ->> 0, value = m.refusals -> verdict ->> 1,
                token = verdict
            where h.shard = written.shard and h.history = m.history and h.seq = m.seq;
            verdicts := verdicts
                || jsonb_build_object("frozen_schema".hex_r2_6bfb8db4(m.history) || '/' || m.seq, verdict);
        end if;
    end loop;
    return verdicts;
end $$;

CREATE FUNCTION frozen_schema.commit_on_node_r2_6bfb8db4(on_shard integer, me uuid, ids text, fencing_tokens text, entries text, more text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET lock_timeout TO '100ms'
    AS $$
begin
    perform from "frozen_schema".shard_leases l where l.shard = on_shard and l.id = me for key share;
    if not found then
        return 'coordinator';
    end if;
    return "frozen_schema".commit_r2_6bfb8db4(me, ids::text[], fencing_tokens::bigint[], entries, more, on_shard);
exception when undefined_table or unique_violation then
    return 'coordinator';
end $$;

CREATE FUNCTION frozen_schema.commit_progress_r2_6bfb8db4(here integer, ids text[], items jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    ended record;
begin
    insert into "frozen_schema".progress (
        shard, origin, history, seq, position, step_id, attempt, execution, kind, value)
    select r.shard, r.origin, r.history, g.seq, g.position, g.step_id, g.attempt, g.execution,
           g.kind, g.value
    from jsonb_to_recordset(items) g (
        n integer, seq bigint, position integer, step_id text, attempt integer, execution bigint,
        kind text, value text)
    join "frozen_schema".runs r on "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, ids[g.n], here)
    on conflict do nothing;
    for ended in
        select r.shard, r.origin, g.seq, g.step_id
        from jsonb_to_recordset(items) g (n integer, seq bigint, step_id text, kind text)
        join "frozen_schema".runs r on "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, ids[g.n], here)
        where g.kind = 'end'
    loop
        update "frozen_schema".progress p set ended_by = ended.seq, ended_at = "frozen_schema".now()
        where p.shard = ended.shard and p.origin = ended.origin and p.step_id = ended.step_id
          and p.kind = 'transient' and p.ended_by is null and p.seq < ended.seq;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.commit_r2_6bfb8db4(me uuid, ids text[], fencing_tokens bigint[], entries text, more text, on_shard integer DEFAULT NULL::integer) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '100ms'
    AS $_$
declare
    -- PL/pgSQL prepares each expression anew in each transaction, so the usual path has few of
    -- them.
    commands jsonb := more::jsonb;
    here integer := coalesce(on_shard, "frozen_schema".shard_of_all_r2_6bfb8db4(ids));
    lease uuid;
    lost integer[] := '{}';
    cancels jsonb;
    verdicts jsonb;
    ended record;
    unread jsonb;
    made_work boolean;
begin
    if "frozen_schema".is_distributed_r2_6bfb8db4() and on_shard is null then
        perform "frozen_schema".pass_settings_on();
    end if;
    -- Lock the runs if the commands could conflict with a forced cancel. On a cluster, lock them
    -- for any command: it may need a two-phase commit, and the run must not change owners until
    -- that ends.
    if ids <> '{}' and (commands ?| '{requests,starts,endings,leaves,successors,cleared,state}'
                        or "frozen_schema".is_distributed_r2_6bfb8db4() and commands is not null) then
        perform from unnest(ids) g (id), "frozen_schema".runs r
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and r.owner = me
        order by r.id for no key update;
    end if;
    if on_shard is not null then
        lease := me;
    else
        select w.id into lease from "frozen_schema".workers w where w.id = me for key share;
    end if;
    if ids <> '{}' then
        if "frozen_schema".is_distributed_r2_6bfb8db4() and on_shard is null then
            perform "frozen_schema".hold_lease_in_r2_6bfb8db4(here, lease);
        end if;
        select coalesce(array_agg(f.n) filter (where not f.holds), '{}'),
               jsonb_object_agg(f.n, f.cancel) filter (where f.cancel is not null)
        into lost, cancels from "frozen_schema".fence_r2_6bfb8db4(here, lease, ids, fencing_tokens) f;
        if lost <> '{}' then
            select jsonb_object_agg(key, case when jsonb_typeof(value) = 'array'
                then "frozen_schema".not_lost_r2_6bfb8db4(value, lost) else value end)
            into commands from jsonb_each(commands);
        end if;
    end if;

    if commands ? 'requests' then
        perform "frozen_schema".commit_requests_r2_6bfb8db4(here, ids, commands -> 'requests');
        made_work := true;
    end if;
    if commands ? 'starts' then
        if lease is null then  -- a commit's values are all under one key
            perform "frozen_schema".storable_r2_6bfb8db4(commands #>> '{starts,0,input}');
        end if;
        verdicts := "frozen_schema".start_briefly_r2_6bfb8db4(lease, commands -> 'starts');
        if "frozen_schema".is_distributed_r2_6bfb8db4() then
            perform "frozen_schema".pass_settings_on();
        end if;
    end if;
    if entries is not null and on_shard is not null then
        -- Citus plans the statement below for every shard, and this one for none. A repeat fails.
        insert into "frozen_schema".records (
            shard, history, seq, at, digest, attempt, seconds, key, kind, name, value, token, child,
            excerpt)
        select here, history, seq, at, digest, attempt, seconds, key, kind, name, value, token,
               child, excerpt
        from "frozen_schema".records_in_r2_6bfb8db4(entries) where n <> all (lost);
    elsif entries is not null then
        insert into "frozen_schema".records
        select s.shard, history, seq, at, digest, attempt, seconds, key, kind, name, value, token,
               child, excerpt
        from "frozen_schema".shards s, "frozen_schema".records_in_r2_6bfb8db4(entries)
        where s.shard = here and (lost = '{}' or n <> all (lost))
        on conflict do nothing;
    end if;
    if verdicts is not null then
        -- A start that was refused turns its record into a failure. That record was only just
        -- inserted, so no one has seen it as it was.
        update "frozen_schema".records h
        set kind = 'failed', value = s.conflict, token = null, child = null
        from jsonb_to_recordset(commands -> 'starts')
            s (n integer, history uuid, seq integer, origin text, conflict text)
        where verdicts ->> s.origin = 'conflict' and s.conflict is not null
          and h.shard = any (array["frozen_schema".shard_of(ids[s.n])])
          and "frozen_schema".in_shard_r2_6bfb8db4(h.shard, here) and h.history = s.history and h.seq = s.seq;
        made_work := true;
    end if;
    if commands - '{requests,starts,endings}'::text[] <> '{}' then
        if commands ? 'messages' then
            made_work := made_work or commands @? '$.messages[*].run';
            verdicts := nullif(coalesce(verdicts, '{}')
                || "frozen_schema".commit_messages_r2_6bfb8db4(here, ids, commands -> 'messages'), '{}');
        end if;
        made_work := "frozen_schema".commit_rare_r2_6bfb8db4(
            here, ids, commands - '{requests,starts,endings,messages}'::text[]) or made_work;
    end if;
    if commands ? 'endings' then
        ended := "frozen_schema".end_runs_r2_6bfb8db4(here, commands -> 'endings', lost);
        made_work := ended.made_work or made_work;
        unread := ended.unread;
    end if;

    if lease is not distinct from me and lost = '{}' and coalesce(cancels, verdicts, unread) is null
        and made_work is not true then
        return null;
    end if;
    return jsonb_strip_nulls(jsonb_build_object(
        'leased', lease is not distinct from me, 'lost', lost, 'cancels', cancels,
        'verdicts', verdicts, 'unread', unread, 'made_work', made_work));
end $_$;

CREATE FUNCTION frozen_schema.commit_rare_r2_6bfb8db4(here integer, ids text[], commands jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    unknown jsonb := commands
        - '{state,refusals,consumed,used,releases,cancels,progress,cleared,leaves,successors}'::text[]
        - '{attempts,attempt_ends}'::text[];
    made_work boolean := commands ?| '{used,releases,cancels,successors}';
begin
    if unknown <> '{}' then
        raise invalid_parameter_value using message = format(
            'a commit has unknown commands: %s', array(select jsonb_object_keys(unknown)));
    end if;
    if commands ? 'state' then
        perform "frozen_schema".set_state_r2_6bfb8db4(here, ids, commands -> 'state');
    end if;
    if commands ? 'refusals' then
        perform "frozen_schema".refuse_asks_r2_6bfb8db4(ids[g.n], g.label, g.through)
        from jsonb_to_recordset(commands -> 'refusals') g (n integer, label text, through bigint);
    end if;
    if commands ? 'consumed' then
        delete from "frozen_schema".events e
        using jsonb_to_recordset(commands -> 'consumed') c (n integer, name text, seq bigint)
        where "frozen_schema".has_key_r2_6bfb8db4(e.shard, e.run, ids[c.n], here)
          and e.name = c.name and e.seq = c.seq;
    end if;
    if commands ? 'used' then
        perform "frozen_schema".return_permits_r2_6bfb8db4(array_agg(ids[g.n]), array_agg(g.token), true)
        from jsonb_to_recordset(commands -> 'used') g (n integer, token text);
    end if;
    if commands ? 'releases' then
        perform "frozen_schema".release_permits_r2_6bfb8db4(array_agg(ids[g.n]), array_agg(g.token))
        from jsonb_to_recordset(commands -> 'releases') g (n integer, token text);
    end if;
    if commands ? 'cancels' then
        perform "frozen_schema".cancel_children_r2_6bfb8db4(commands -> 'cancels');
    end if;
    if commands ? 'progress' then
        perform "frozen_schema".commit_progress_r2_6bfb8db4(here, ids, commands -> 'progress');
    end if;
    if commands ? 'attempts' then
        perform "frozen_schema".report_attempts_r2_6bfb8db4(here, commands -> 'attempts');
    end if;
    if commands ? 'attempt_ends' then
        perform "frozen_schema".end_attempts_r2_6bfb8db4(here, ids, commands -> 'attempt_ends');
    end if;
    if commands ? 'cleared' then
        update "frozen_schema".runs r set crashes = 0, quarantine_crashes = 0
        from jsonb_to_recordset(commands -> 'cleared') g (n integer)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, ids[g.n], here);
    end if;
    if commands ? 'leaves' then
        made_work := "frozen_schema".leave_runs_r2_6bfb8db4(here, commands -> 'leaves') or made_work;
    end if;
    if commands ? 'successors' then
        perform "frozen_schema".continue_runs_r2_6bfb8db4(commands -> 'successors');
    end if;
    return made_work;
end $$;

CREATE FUNCTION frozen_schema.commit_requests_r2_6bfb8db4(here integer, ids text[], requests jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    new record;
begin
    select array_agg(ids[g.n]) as runs, array_agg(g.token) as tokens, array_agg(g.permits) as needs
    into new from jsonb_to_recordset(requests)
        g (n integer, history uuid, seq integer, token text, permits jsonb)
    where (select 1 from "frozen_schema".records h
           where h.shard = here and h.history = g.history and h.seq = g.seq) is null;
    update "frozen_schema".runs r set limited = true from unnest(new.runs) g (id)
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and not r.limited;
    perform "frozen_schema".request_permits_r2_6bfb8db4(new.runs, new.tokens, new.needs);
end $$;

CREATE FUNCTION frozen_schema.commit_step_r2_6bfb8db4(me uuid, ids text[], fencing_tokens bigint[], entries text, more text, idle_timeout text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '100ms'
    AS $$
declare
    is_usual boolean := more is null and exists (select from "frozen_schema".workers w where w.id = me);
    here integer := "frozen_schema".shard_of(ids[1]);
begin
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".commit_as_one(), "frozen_schema".pass_settings_on();
    end if;
    perform set_config('idle_in_transaction_session_timeout', idle_timeout, true);
    -- The lock keeps a forced cancel and a takeover off until the step's writes have committed, so
    -- the lease's row needs none. If the worker stalls now, they wait only for `idle_timeout`.
    select is_usual and r.fencing_token = fencing_tokens[1] and r.ended_at is null
           and "frozen_schema".why_cancel_r2_6bfb8db4(r.cancel_requested, r.deadline) is null
    into is_usual from "frozen_schema".runs r
    where r.shard = here and r.id = ids[1] and r.owner = me for share;
    -- The record's token says that a rewind must not repeat the step lightly.
    if is_usual is not true then
        return "frozen_schema".commit_r2_6bfb8db4(
            me, ids, fencing_tokens, jsonb_set(entries::jsonb, '{0,10}', '"transaction"')::text, more);
    end if;
    insert into "frozen_schema".records
    select s.shard, history, seq, at, digest, attempt, seconds, key, kind, name, value,
           'transaction', child, excerpt
    from "frozen_schema".shards s, "frozen_schema".records_in_r2_6bfb8db4(entries) where s.shard = here;
    return null;
end $$;

CREATE FUNCTION frozen_schema.continue_runs_r2_6bfb8db4(successors jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    s record;
    was record;
    kept text;
begin
    for s in
        select * from jsonb_to_recordset(successors) g (id text, cancel_delivered text, run jsonb),
            jsonb_to_record(g.run) n (
                queue text, fair bigint,
                origin uuid, workflow text, input text, timeout float8, permits jsonb, held text[],
                fingerprint text)
    loop
        select r.shard, r.origin, r.history, r.limited,
               r.admitted and r.permits is not distinct from s.permits as keeps_permits
        into was from "frozen_schema".runs r where r.shard = "frozen_schema".shard_of(s.id) and r.id = s.id;
        insert into "frozen_schema".leftovers (shard, history, origin, purged, published)
        select k.shard, was.history, was.origin, false, (
            select max(p.seq) from "frozen_schema".progress p
            where p.shard = was.shard and p.origin = was.origin)
        from "frozen_schema".shards k where k.shard = was.shard;
        delete from "frozen_schema".events e where e.shard = was.shard and e.run = s.id and e.name = '';
        delete from "frozen_schema".state v
        where v.shard = was.shard and v.origin = was.origin and v.is_overwritten;
        if was.limited and not was.keeps_permits then
            -- The run has not ended, so it keeps the permit that holds its schedule's others back.
            delete from "frozen_schema".permits p
            where p.run = s.id and "frozen_schema".is_of_schedule_r2_6bfb8db4(p.bucket)
            returning p.bucket into kept;
            perform "frozen_schema".release_permits_r2_6bfb8db4(array[s.id], '{}');
            insert into "frozen_schema".permits (run, token, bucket)
            select s.id, '', kept where kept is not null;
        end if;
        update "frozen_schema".runs r
        set history = s.origin, workflow = s.workflow, input = s.input, timeout = s.timeout,
            permits = s.permits, held = s.held, admitted = was.keeps_permits, by_name = false,
            fingerprint = coalesce(r.fingerprint, s.fingerprint),
            queue = s.queue, fair = coalesce(s.fair, r.fair),
            line = case when s.fair is null then r.line else 'round' end,
            status = 'queued', owner = null, since = moment, rank = moment,
            ready = s.permits is null or was.keeps_permits,
            wake_at = case when s.permits is not null and not was.keeps_permits then moment end,
            cancel_requested = r.cancel_requested and s.cancel_delivered is distinct from 'cancel',
            deadline = case when r.deadline <= moment and s.cancel_delivered is null
                            then r.deadline end,
            history_bytes = 0, measured_seq = 0, accepted = 0, crashes = 0, quarantine_crashes = 0,
            waiting_on = null, tried = null, state_position = -1
        where r.shard = was.shard and r.id = s.id;
        if s.fair is not null then
            perform "frozen_schema".note_arrivals_r2_6bfb8db4(array[s.id]);
        end if;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.count_ended_r2_6bfb8db4(here integer, statuses text[], ended_from timestamp with time zone, ended_to timestamp with time zone, most bigint) RETURNS TABLE(runs bigint)
    LANGUAGE sql STABLE
    AS $$
    select count(*) from (
        select from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ended_at >= coalesce(ended_from, '-infinity')
          and r.ended_at < coalesce(ended_to, 'infinity')
          and (statuses is null or (r.status = any (statuses)) is true) limit most) r
$$;

CREATE FUNCTION frozen_schema.count_endings_r2_6bfb8db4(period_start timestamp with time zone, period_end timestamp with time zone) RETURNS TABLE(ended bigint, failed bigint, cancelled bigint)
    LANGUAGE sql STABLE
    AS $$
    select count(*), count(*) filter (where r.status = 'failed'),
           count(*) filter (where r.status = 'cancelled')
    from "frozen_schema".runs r where r.ended_at >= period_start and r.ended_at < period_end
$$;

CREATE FUNCTION frozen_schema.count_prefixed_r2_6bfb8db4(here integer, prefix text, most bigint) RETURNS TABLE(runs bigint)
    LANGUAGE sql STABLE
    AS $$
    select count(*) from (
        select from "frozen_schema".runs r
        where prefix <> '' and r.shard = here
          and r.id >= prefix and r.id < "frozen_schema".after_prefix_r2_6bfb8db4(prefix)
        order by r.id limit most) r
$$;

CREATE FUNCTION frozen_schema.count_some_r2_6bfb8db4(its_status text, its_workflow text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select count(*) from (
        select 1 from "frozen_schema".runs r where r.status = its_status and r.workflow = its_workflow
        limit 10000) r
$$;

CREATE FUNCTION frozen_schema.count_walk_r2_6bfb8db4(here integer, statuses text[], workflows text[], prefix text, created_from timestamp with time zone, created_to timestamp with time zone, ended_from timestamp with time zone, ended_to timestamp with time zone, most bigint) RETURNS TABLE(runs bigint)
    LANGUAGE sql STABLE
    AS $$
    select count(*) from (
        select from unnest(statuses, workflows) p (status, workflow), lateral (
            select from "frozen_schema".runs r
            where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here)
              and r.status = p.status and r.workflow = p.workflow
              and "frozen_schema".created_in_r2_6bfb8db4(r.created_at, created_from, created_to)
              and "frozen_schema".ended_in_r2_6bfb8db4(r.ended_at, ended_from, ended_to)
              and "frozen_schema".has_prefix_r2_6bfb8db4(r.id, prefix)
            order by r.created_at offset 0) r
        limit most) r
$$;

CREATE FUNCTION frozen_schema.count_with_status_r2_6bfb8db4(its_status text) RETURNS TABLE(runs bigint)
    LANGUAGE sql STABLE
    AS $$ select count(*) from "frozen_schema".runs r where r.status = its_status $$;

CREATE FUNCTION frozen_schema.created_in_r2_6bfb8db4(created_at timestamp with time zone, created_from timestamp with time zone, created_to timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select created_at >= coalesce(created_from, '-infinity')
       and created_at < coalesce(created_to, 'infinity')
$$;

CREATE FUNCTION frozen_schema.declare_limit_r2_6bfb8db4(its_name text, its_size integer, its_period double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if not exists (select from "frozen_schema".limits d where d.name = its_name
                   and (d.size, d.period) is not distinct from (its_size, its_period)) then
        perform "frozen_schema".begin_resizing_r2_6bfb8db4(its_name, '');
        insert into "frozen_schema".limits (name, size, period) values (its_name, its_size, its_period)
        on conflict (name) do update set size = excluded.size, period = excluded.period;
    end if;
end $$;

CREATE FUNCTION frozen_schema.delete_runs_r2_6bfb8db4(ids text[], shown text[], max_runs integer, max_rows integer, max_bytes bigint, OUT is_done boolean, OUT refused jsonb) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    level text[];
    created timestamptz[];
    leaves text[];
begin
    perform "frozen_schema".lock_runs_r2_6bfb8db4(ids);
    refused := "frozen_schema".why_kept_r2_6bfb8db4(ids);
    select array_agg(id) filter (where why is null),
           array_agg(created_at) filter (where why is null),
           jsonb_object_agg(id, why) filter (where why is not null)
    into level, created, refused from (
        select r.id, r.created_at, case
            when r.ended_at is null then r.status
            when r.format > "frozen_schema".run_format_r2_6bfb8db4() then 'format'
            when g.revision <> "frozen_schema".revision_r2_6bfb8db4(r.origin, r.status, r.fencing_token, r.since,
                                                  r.cancel_requested, r.action) then 'changed'
            else refused ->> r.id end
        from unnest(ids, shown) g (id, revision), "frozen_schema".runs r
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id) offset 0) r (id, created_at, why);
    is_done := level is null;
    while level is not null loop
        leaves := level;
        -- The order keeps this to the index of children.
        select array_agg(id), array_agg(created_at) into level, created from (
            select c.id, c.created_at from "frozen_schema".runs c
            where c.parent = any (level) and c.ended_at is not null
              -- A child that is older than this run belongs to an earlier run with the same id.
              and c.created_at >= created[array_position(level, c.parent)]
            order by c.parent limit max_runs) c;
    end loop;
    perform "frozen_schema".lock_runs_r2_6bfb8db4(leaves);
    perform "frozen_schema".remove_runs_r2_6bfb8db4(lot.here, lot.ids, max_rows, max_bytes)
    from "frozen_schema".by_shard_r2_6bfb8db4(leaves) lot;
end $$;

CREATE FUNCTION frozen_schema.deliver_r2_6bfb8db4(its_value text, given text, event text, payload text, event_id text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    call jsonb := given::jsonb;
    key text[] := array[call ->> 'workflow', its_value];
    u record := "frozen_schema".lock_key_r2_6bfb8db4(key);
    target text;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(payload);
    select d.run into target from "frozen_schema".deliveries d
    where d.workflow = key[1] and d.value = key[2] and d.id = event_id;
    if found then
        perform "frozen_schema".drop_if_free_r2_6bfb8db4(key);
        return target;
    end if;
    target := coalesce(u.holder, "frozen_schema".start_with_key_r2_6bfb8db4(call, key, null));
    perform "frozen_schema".stop_backing_off_r2_6bfb8db4(target, u.idle_turns);
    update "frozen_schema".uniques k
    set holder = target, input = call ->> 'input',
        options = call - '{id,origin,input,trace}'::text[]
    where k.workflow = key[1] and k.value = key[2];
    insert into "frozen_schema".deliveries (workflow, value, id, origin, run)
    values (key[1], key[2], event_id, "frozen_schema".origin_of_r2_6bfb8db4(target), target);
    insert into "frozen_schema".events (shard, run, name, kind, value)
    values ("frozen_schema".shard_of(target), target, event, 'delivered', payload);
    insert into "frozen_schema".wakeups (shard, run, kind)
    values ("frozen_schema".shard_of(target), target, 'event');
    return target;
end $$;

CREATE FUNCTION frozen_schema.drop_if_free_r2_6bfb8db4(key text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "frozen_schema".uniques k
    where k.workflow = key[1] and k.value = key[2]
      and k.holder is null;
end $$;

CREATE FUNCTION frozen_schema.edit_waiting_r2_6bfb8db4(target text, run jsonb, is_behind boolean, debounce double precision, max_wait double precision) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
declare
    was record;
    due timestamptz;
begin
    select r.shard, r.created_at, r.tags is distinct from run -> 'tags' as is_retagged into was
    from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target and r.fencing_token = 0
      and (r.ended_at is null) is true
      and (not r.limited or r.permits is not distinct from run -> 'permits')
    for no key update;
    if not found then
        return null;
    end if;
    due := greatest("frozen_schema".now(), least(
        "frozen_schema".now() + make_interval(secs => debounce),
        was.created_at + make_interval(secs => max_wait)));
    if was.is_retagged then
        perform "frozen_schema".unindex_tags_r2_6bfb8db4(was.shard, array[target]);
    end if;
    update "frozen_schema".runs r
    set input = run ->> 'input', fingerprint = run ->> 'fingerprint', trace = run ->> 'trace',
        priority = coalesce((run -> 'priority')::integer, 0), timeout = (run -> 'timeout')::float8,
        permits = run -> 'permits', by_name = run ? 'by_name', tags = run -> 'tags',
        queue = run ->> 'queue', fair = (run -> 'fair')::bigint,
        line = case when run ? 'fair' then 'round' else 'plain' end,
        -- One that has asked for its permits keeps its place in their queue.
        ready = r.ready and r.limited,
        wake_at = case when r.limited or is_behind then r.wake_at else due end
    where r.shard = was.shard and r.id = target;
    if was.is_retagged then
        perform "frozen_schema".index_tags_r2_6bfb8db4(was.shard, array[target]);
    end if;
    return due;
end $$;

CREATE FUNCTION frozen_schema.end_as_cancelled_r2_6bfb8db4(ids text[], reason text) RETURNS boolean
    LANGUAGE sql
    AS $$
    select ("frozen_schema".end_runs_r2_6bfb8db4(
        "frozen_schema".shard_of(ids[1]),
        jsonb_agg(jsonb_build_object('id', id, 'status', 'cancelled', 'reason', reason)), '{}')
    ).made_work
    from unnest(ids) id having count(*) > 0
$$;

CREATE FUNCTION frozen_schema.end_attempts_r2_6bfb8db4(here integer, ids text[], ends jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with given as (
        select "frozen_schema".shard_of(ids[g.n]) as shard, g.* from jsonb_to_recordset(ends) g (
            n integer, history uuid, key text, fencing_token bigint, serial bigint, is_final boolean)
    ), deleted as (
        delete from "frozen_schema".attempts a using given g
        where g.is_final and a.shard = any (array[g.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(a.shard, here)
          and a.history = g.history and a.key = g.key
          and (a.fencing_token, a.serial) < (g.fencing_token, g.serial)
    )
    update "frozen_schema".attempts a
    set fencing_token = g.fencing_token, serial = g.serial, started_at = null, heartbeat_at = null
    from given g
    where not g.is_final and a.shard = any (array[g.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(a.shard, here)
      and a.history = g.history and a.key = g.key
      and (a.fencing_token, a.serial) < (g.fencing_token, g.serial);
end $$;

CREATE FUNCTION frozen_schema.end_hold_r2_6bfb8db4(target text, event_id text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    hold record;
    its_origin uuid;
begin
    delete from "frozen_schema".holds h
    where h.shard = "frozen_schema".shard_of(target) and h.run = target and h.id = event_id
      and (h.held_until < "frozen_schema".now()) is true
    returning * into hold;
    if not found then
        return;
    end if;
    select r.origin into its_origin from "frozen_schema".runs r
    where r.shard = hold.shard and r.id = target
      and "frozen_schema".came_in_time_r2_6bfb8db4(r.created_at, hold.held_until);
    if found then
        insert into "frozen_schema".event_ids (shard, origin, id)
        values (hold.shard, its_origin, event_id) on conflict do nothing;
    else
        delete from "frozen_schema".events e
        where e.shard = hold.shard and e.run = target and e.name = hold.name and e.seq = hold.seq;
    end if;
end $$;

CREATE FUNCTION frozen_schema.end_leases_r2_6bfb8db4(leaving uuid, down integer[]) RETURNS integer
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET lock_timeout TO '5s'
    AS $$
declare
    ending uuid[] := array[leaving];
    lease record;
    here integer;
    is_done boolean;
    run text;
    requeued integer := 0;
begin
    if leaving is null then
        ending := array(select w.id from "frozen_schema".workers w where w.expires_at < clock_timestamp()
                        for update skip locked);
    end if;
    with gone as (delete from "frozen_schema".workers w where w.id = any (ending) returning w.*)
    insert into "frozen_schema".ended_leases (id, expired_at)
    select id, case when leaving is null then expires_at end from gone;
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".pass_settings_on();
        perform "frozen_schema".note_forgotten_leases_r2_6bfb8db4("frozen_schema".shards_but_r2_6bfb8db4(down));
    end if;

    -- These are separate statements, so that they see any claim that the deletion had to wait for.
    for lease in select * from "frozen_schema".ended_leases order by id for update skip locked loop
        is_done := down = '{}';
        foreach here in array "frozen_schema".shards_but_r2_6bfb8db4(down) loop
            if "frozen_schema".is_distributed_r2_6bfb8db4() and not "frozen_schema".shut_out_r2_6bfb8db4(here, lease.id) then
                is_done := false;
                continue;
            end if;
            for run in
                select r.id from "frozen_schema".runs r
                where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.status = 'running'
                  and r.owner = lease.id
                for no key update skip locked
            loop
                perform "frozen_schema".take_back_r2_6bfb8db4(run, lease.expired_at);
                requeued := requeued + 1;
                if clock_timestamp() > statement_timestamp() + interval '200 ms' then
                    return requeued;
                end if;
            end loop;
            is_done := is_done and not exists (
                select from "frozen_schema".runs r
                where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.status = 'running'
                  and r.owner = lease.id);
        end loop;
        delete from "frozen_schema".ended_leases l where l.id = lease.id and is_done;
    end loop;
    return requeued;
end $$;

CREATE FUNCTION frozen_schema.end_runs_r2_6bfb8db4(here integer, endings jsonb, lost integer[], OUT made_work boolean, OUT unread jsonb) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    awaited text[];
    limited text[];
    joined boolean;
    keyed text[];
    with_events text[];
begin
    with ended as (
        update "frozen_schema".runs r
        set status = e.status, result = e.result, reason = e.reason, resume_plan = e.resume_plan,
            ended_at = moment, since = moment, ready = false, wake_at = null, waiting_on = null,
            block = null, tried = null, admitted = false,
            handed_over = e.parent is not null and e.parent <> all (lost),
            owner = case when e.reason = 'force' then r.owner end
        from jsonb_to_recordset(endings)
            e (id text, status text, result text, reason text, resume_plan jsonb, parent integer)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, e.id, here)
        returning r.id, r.joined or r.parent is not null and not r.handed_over as awaited,
                  r.limited, r.joined, r.unique_key is not null as keyed, exists (
                      select from "frozen_schema".events v
                      where v.shard = here and v.run = r.id and v.name > '' offset 0
                  ) as with_events
    )
    select array_agg(e.id) filter (where e.awaited), array_agg(e.id) filter (where e.limited),
           bool_or(e.joined), array_agg(e.id) filter (where e.keyed),
           array_agg(e.id) filter (where e.with_events)
    into awaited, limited, joined, keyed, with_events from ended e;
    if awaited is not null then
        perform "frozen_schema".tell_waiters_r2_6bfb8db4(here, awaited);
    end if;
    if limited is not null then
        perform "frozen_schema".list_kept_permits_r2_6bfb8db4(here, limited);
        perform "frozen_schema".release_permits_r2_6bfb8db4(limited, '{}');
    end if;
    made_work := joined or limited is not null;
    if coalesce(keyed, with_events) is not null then
        made_work := "frozen_schema".release_keys_r2_6bfb8db4(keyed) or made_work;
        select jsonb_object_agg(g.id, "frozen_schema".unread_events_r2_6bfb8db4(g.id, false)) into unread
        from unnest(with_events) g (id);
    end if;
end $$;

CREATE FUNCTION frozen_schema.ended_in_r2_6bfb8db4(ended_at timestamp with time zone, ended_from timestamp with time zone, ended_to timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select (ended_from is null or (ended_at >= ended_from) is true)
       and (ended_to is null or (ended_at < ended_to) is true)
$$;

CREATE FUNCTION frozen_schema.ending_r2_6bfb8db4(result text, reason text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ select coalesce(result, '"' || reason || '"') $$;

CREATE FUNCTION frozen_schema.ensure_call_r2_6bfb8db4(key text[], call jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "frozen_schema".storable_r2_6bfb8db4(call ->> 'input');
    update "frozen_schema".uniques k set input = call ->> 'input', options = call - 'input'
    where k.workflow = key[1] and k.value = key[2] and k.input is null;
end $$;

CREATE FUNCTION frozen_schema.fence_off_r2_6bfb8db4(target text, seen integer) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
begin
    select r.shard, r.history, r.owner, r.fencing_token into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target
      and (r.status = 'running') is true for no key update;
    if not found then
        return null;
    end if;
    -- A commit of records alone locks only the lease. This waits for those that are under way.
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".pass_settings_on();
        perform "frozen_schema".hold_lease_in_r2_6bfb8db4(run.shard, run.owner);
        perform from "frozen_schema".shard_leases l where l.shard = run.shard and l.id = run.owner
        for update;
    else
        perform from "frozen_schema".workers w where w.id = run.owner for update;
    end if;
    if exists (select from "frozen_schema".records h
               where h.shard = run.shard and h.history = run.history and h.seq > seen
                 and "frozen_schema".is_guarded_r2_6bfb8db4(h.key, h.token)) then
        return null;
    end if;
    update "frozen_schema".runs r set fencing_token = r.fencing_token + 1
    where r.shard = run.shard and r.id = target;
    return run.fencing_token + 1;
end $$;

CREATE FUNCTION frozen_schema.fence_r2_6bfb8db4(here integer, lease uuid, ids text[], fencing_tokens bigint[]) RETURNS TABLE(n bigint, holds boolean, cancel text)
    LANGUAGE sql STABLE
    AS $$
    select g.n, r.cancel_requested is not null, "frozen_schema".why_cancel_r2_6bfb8db4(r.cancel_requested, r.deadline)
    from unnest(ids, fencing_tokens) with ordinality g (id, fencing_token, n) left join lateral (
        select r.cancel_requested, r.deadline from "frozen_schema".runs r
        where r.shard = here and r.id = g.id and r.owner = lease
          and r.fencing_token = g.fencing_token and r.ended_at is null
        limit 1) r on true
$$;

CREATE FUNCTION frozen_schema.fire_timers_r2_6bfb8db4(shards integer[], earliest timestamp with time zone, most integer, OUT fired integer, OUT first_rank timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    here integer;
    asking text[];
    needs jsonb[];
    times timestamptz[];
    arrivals text[];
begin
    foreach here in array shards loop
        with due as (
            update "frozen_schema".runs r
            set status = 'queued', since = r.wake_at, wake_at = null, reason = null, block = null,
                resume_plan = case when r.status <> 'blocked' then r.resume_plan end,
                ready = r.permits is null or r.admitted,
                limited = r.limited or r.permits is not null
            from unnest(array(
                select d.id from "frozen_schema".runs d
                where "frozen_schema".in_shard_r2_6bfb8db4(d.shard, here) and d.wake_at between earliest and moment
                order by d.wake_at limit most for no key update skip locked)) g (id)
            where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here)
            returning r.id, r.ready, r.permits, r.since, r.rank, r.fair
        )
        select coalesce(fired, 0) + count(*), least(first_rank, min(rank) filter (where ready)),
               asking || array_agg(id) filter (where not ready),
               needs || array_agg(permits) filter (where not ready),
               times || array_agg(since) filter (where not ready),
               array_agg(id) filter (where ready and fair is not null)
        into fired, first_rank, asking, needs, times, arrivals from due;
        if arrivals is not null then
            perform "frozen_schema".note_arrivals_r2_6bfb8db4(arrivals);
        end if;
    end loop;
    if asking is not null then
        perform "frozen_schema".request_permits_r2_6bfb8db4(
            array_agg(run order by at), array_agg(''::text), array_agg(need order by at))
        from unnest(asking, needs, times) g (run, need, at);
    end if;
end $$;

CREATE FUNCTION frozen_schema.fits_status(status text, ready boolean, owner uuid, wake_at timestamp with time zone, ended_at timestamp with time zone, reason text) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
    return (ended_at is not null) = (status in ('done', 'failed', 'cancelled'))
       and (reason is not null) = (status in ('blocked', 'cancelled'))
       -- An owner that a forced cancel has overruled stays, since it has yet to hear of that.
       and ((owner is not null) = (status = 'running') or reason is not distinct from 'force')
       and (not ready or status = 'queued')
       and (wake_at is null or not ready and owner is null and ended_at is null);
end $$;

CREATE FUNCTION frozen_schema.forget_attempts_r2_6bfb8db4(ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
    delete from "frozen_schema".attempts a using unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, "frozen_schema".shard_of(ids[1]))
      and a.shard = any (array[r.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(a.shard, "frozen_schema".shard_of(ids[1]))
      and a.history = r.history
$$;

CREATE FUNCTION frozen_schema.free_plain_keys_r2_6bfb8db4(ids text[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(ids[1]);
    held jsonb;
begin
    select jsonb_agg(jsonb_build_object(
        'id', r.id, 'workflow', r.unique_key[1], 'value', r.unique_key[2]))
    into held from unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and (r.ended_at is null) is false;
    select jsonb_agg(to_jsonb(g)) into held
    from jsonb_to_recordset(held) g (id text, workflow text, value text), lateral (
        select from "frozen_schema".uniques k
        where k.workflow = g.workflow and k.value = g.value and k.holder = g.id and k.behind is null
        for update skip locked) k;
    if held is null then
        return ids;
    end if;
    perform "frozen_schema".await_commits_r2_6bfb8db4(here);  -- the last to have a lock may have delivered there
    select jsonb_agg(jsonb_build_object('id', g.id, 'workflow', g.workflow, 'value', g.value))
    into held from jsonb_to_recordset(held) g (id text, workflow text, value text) where not exists (
        select from "frozen_schema".events e
        where e.shard = here and e.run = g.id and e.kind = 'delivered' offset 0);
    delete from "frozen_schema".uniques k using jsonb_to_recordset(held) g (workflow text, value text)
    where k.workflow = any (array[g.workflow]) and k.value = g.value;
    return array(select unnest(ids) except select g ->> 'id' from jsonb_array_elements(held) g);
end $$;

CREATE FUNCTION frozen_schema.go_back_r2_6bfb8db4(target text, act uuid, stays_cancelled boolean, resumed text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(target);
    moment timestamptz := "frozen_schema".now();
    tokens text[] := "frozen_schema".tokens_of_steps_r2_6bfb8db4(target);
    run record;
begin
    perform "frozen_schema".release_permits_r2_6bfb8db4(array_fill(target, array[cardinality(tokens)]), tokens);
    delete from "frozen_schema".events e where e.shard = here and e.run = target and e.name = '';
    update "frozen_schema".runs r
    set cancel_requested = r.cancel_requested and stays_cancelled, action = act,
        deadline = case when r.deadline > moment then r.deadline end,
        state_position = -1, format = "frozen_schema".run_format_r2_6bfb8db4(),
        owner = case when r.status = 'running' then r.owner end,
        -- With a plan, it counts as begun: a cancel lets it clean up.
        resume_plan = '{"seqs": [], "children": []}'
    where r.shard = here and r.id = target returning r.history, r.owner into run;
    delete from "frozen_schema".attempts a
    where a.shard = here and a.history = run.history and a.step_id <> all (resumed);
    if run.owner is null then
        perform "frozen_schema".requeue_r2_6bfb8db4(target, act);
    end if;
end $$;

CREATE FUNCTION frozen_schema.grant_in_lane_r2_6bfb8db4(its_lane uuid, first numeric, before numeric, most integer, needs jsonb, down integer[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    runs text[];
    tokens text[];
begin
    with taken as (
        delete from "frozen_schema".permit_requests q using (
            select w.run, w.token from "frozen_schema".permit_requests w
            where w.lane = its_lane and w.place between first and before
              and "frozen_schema".is_reachable_r2_6bfb8db4(w.run, down)
            order by w.place limit most) g
        where q.run = any (array[g.run]) and q.token = g.token
        returning q.run, q.token, q.place
    ), held as (
        insert into "frozen_schema".permits (run, token, bucket, period)
        select t.run, t.token, p.bucket, p.period
        from taken t, jsonb_to_recordset(needs) p (bucket text, period float8)
        on conflict do nothing
        returning bucket
    ), counted as (
        insert into "frozen_schema".buckets as b (name, used)
        select bucket, count(*) from held group by bucket
        on conflict (name) do update set used = b.used + excluded.used
    )
    select array_agg(run order by place), array_agg(token order by place) into runs, tokens
    from taken;
    if '' <> any (tokens) then
        insert into "frozen_schema".events (shard, run, name, token, kind, value)
        select "frozen_schema".shard_of(run), run, '', token, 'ready', json_build_object('token', token)
        from unnest(runs, tokens) g (run, token) where token <> '';
    end if;
    insert into "frozen_schema".wakeups (shard, run, kind)
    select "frozen_schema".shard_of(run), run, case when token = '' then 'admit' else 'event' end
    from unnest(runs, tokens) g (run, token);
    return coalesce(cardinality(runs), 0);
end $$;

CREATE FUNCTION frozen_schema.grant_permits_r2_6bfb8db4(earliest timestamp with time zone, down integer[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
    touched := "frozen_schema".apply_bucket_changes_r2_6bfb8db4(earliest);
    foreach opened in array touched loop
        if not pg_try_advisory_xact_lock("frozen_schema".lock_of_r2_6bfb8db4(opened)) then
            perform "frozen_schema".look_again_r2_6bfb8db4(opened);
            touched := array_remove(touched, opened);
            continue;
        end if;
        loop
            select l.id, l.home, l.place,
                   lead(l.turn, 1, 'infinity') over (order by l.turn) as next_turn
            into head from "frozen_schema".lanes l where l.bucket = opened order by l.turn limit 1;
            exit when not found;
            if budget <= 0 or not pg_try_advisory_xact_lock("frozen_schema".lock_of_r2_6bfb8db4(head.home)) then
                perform "frozen_schema".look_again_r2_6bfb8db4(opened);
                exit;
            end if;
            budget := budget - 1;
            if head.home <> opened then  -- the lock's last holder may just have moved it forward
                head.place := (select l.place from "frozen_schema".lanes l where l.id = head.id);
            end if;
            if down <> '{}' then
                insert into "frozen_schema".bucket_changes (at, bucket, lane, place)
                select "frozen_schema".now() + interval '1 s', head.home, head.id, q.place
                from "frozen_schema".permit_requests q
                where q.lane = head.id and q.place >= head.place
                  and not "frozen_schema".is_reachable_r2_6bfb8db4(q.run, down)
                order by q.place limit 1;
            end if;

            select q.permits, q.is_fair into needs, takes_turns from "frozen_schema".permit_requests q
            where q.lane = head.id and q.place >= head.place and "frozen_schema".is_reachable_r2_6bfb8db4(q.run, down)
            order by q.place limit 1;
            if found then
                if exists (select from jsonb_to_recordset(needs) p (bucket text)
                           where not pg_try_advisory_xact_lock("frozen_schema".lock_of_r2_6bfb8db4(p.bucket))) then
                    perform "frozen_schema".look_again_r2_6bfb8db4(opened);
                    exit;
                end if;
                select p.bucket, greatest("frozen_schema".size_of_r2_6bfb8db4(p.bucket, p.size) - coalesce((
                           select b.used from "frozen_schema".buckets b
                           where b.name = any (array[p.bucket])), 0), 0) as free
                into tightest from jsonb_to_recordset(needs) p (bucket text, size bigint)
                order by free, p.bucket <> opened limit 1;
                if tightest.free = 0 then
                    exit when tightest.bucket = opened;
                    update "frozen_schema".lanes l set bucket = tightest.bucket where l.id = head.id;
                    continue;
                end if;
                taken := "frozen_schema".grant_in_lane_r2_6bfb8db4(
                    head.id, head.place,
                    case when takes_turns then 'infinity' else head.next_turn end,
                    case when takes_turns and head.next_turn < 'infinity' then 1
                         else least(tightest.free, budget + 1)::integer end, needs, down);
                granted := granted + taken;
                budget := budget - greatest(taken - 1, 0);
            end if;

            select q.place into rest from "frozen_schema".permit_requests q
            where q.lane = head.id and q.place >= head.place and "frozen_schema".is_reachable_r2_6bfb8db4(q.run, down)
            order by q.place limit 1;
            if found then
                -- A fair value has had its turn, and goes behind all others of its priority.
                update "frozen_schema".lanes l set place = rest, turn = case when takes_turns
                    then floor(rest / 1e19) * 1e19 + nextval('"frozen_schema".permit_places') else rest end
                where l.id = head.id;
            else
                delete from "frozen_schema".lanes l where l.id = head.id;
            end if;
        end loop;
    end loop;
    delete from "frozen_schema".buckets b using unnest(touched) g (name)
    where b.name = any (array[g.name]) and b.used = 0;
    return granted > 0;
end $$;

CREATE FUNCTION frozen_schema.has_guarded_r2_6bfb8db4(root text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
declare
    run record;
begin
    select r.shard, r.history into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(root) and r.id = root;
    if exists (select from "frozen_schema".records h
               where h.shard = run.shard and h.history = run.history and h.set_aside_at is null
                 and "frozen_schema".is_guarded_r2_6bfb8db4(h.key, h.token)) then
        return true;
    end if;
    return exists (select from unnest("frozen_schema".children_in_r2_6bfb8db4(run.shard, run.history)) g (id)
                   where "frozen_schema".is_child_of_r2_6bfb8db4(g.id, root) and "frozen_schema".has_guarded_r2_6bfb8db4(g.id));
end $$;

CREATE FUNCTION frozen_schema.has_had_action_r2_6bfb8db4(its_shard integer, its_history uuid, act uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return exists (
        select from "frozen_schema".records h where h.shard = its_shard and h.history = its_history
        and h.key = '' and h.token = "frozen_schema".hex_r2_6bfb8db4(act));
end $$;

CREATE FUNCTION frozen_schema.has_key_r2_6bfb8db4(shard integer, id text, wanted text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select shard = any (array["frozen_schema".shard_of(wanted)]) and id = wanted
$$;

CREATE FUNCTION frozen_schema.has_key_r2_6bfb8db4(shard integer, id text, wanted text, here integer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select "frozen_schema".has_key_r2_6bfb8db4(shard, id, wanted) and "frozen_schema".in_shard_r2_6bfb8db4(shard, here)
$$;

CREATE FUNCTION frozen_schema.has_prefix_r2_6bfb8db4(id text, prefix text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select prefix = '' or (id >= prefix and id < "frozen_schema".after_prefix_r2_6bfb8db4(prefix)) is true
$$;

CREATE FUNCTION frozen_schema.hex_r2_6bfb8db4(id uuid) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ select replace(id::text, '-', '') $$;

CREATE FUNCTION frozen_schema.history_rows_r2_6bfb8db4(ids text[], histories uuid[], after integer, most bigint) RETURNS TABLE(seq integer, key text, kind text, name text, digest bigint, value text)
    LANGUAGE sql STABLE
    AS $$
    select h.* from unnest(ids, histories) with ordinality g (id, history, n)
    cross join lateral (
        select 0, '' collate "C", '', '', 0::bigint, (
            select case when g.n = 1 and after >= 0 then '' else r.input end from "frozen_schema".runs r
            where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, "frozen_schema".shard_of_all_r2_6bfb8db4(ids))
              and r.history = g.history)
        union all
        (select seq, case when set_aside_at is null then key else '' end,
                case when set_aside_at is null then kind else 'void' end,
                case when set_aside_at is null then name else key end, digest,
                case when kind = 'action' then 'null' else value end
         from "frozen_schema".records
         where shard = "frozen_schema".shard_of_all_r2_6bfb8db4(ids) and history = g.history
           and seq > case when g.n = 1 then after else 0 end
           and set_aside_by is distinct from 'rewind'
         order by seq)
    ) h
    limit most
$$;

CREATE FUNCTION frozen_schema.hold_lease_in_r2_6bfb8db4(here integer, lease uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    while lease is not null loop
        perform from "frozen_schema".shard_leases l where l.shard = here and l.id = lease for key share;
        exit when found;
        perform "frozen_schema".need_coordinator_r2_6bfb8db4();
        insert into "frozen_schema".shard_leases values (here, lease) on conflict do nothing;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.in_shard_r2_6bfb8db4(shard integer, here integer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ select not "frozen_schema".is_distributed_r2_6bfb8db4() or shard = here $$;

CREATE FUNCTION frozen_schema.in_shards_r2_6bfb8db4(shard integer, shards integer[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ select not "frozen_schema".is_distributed_r2_6bfb8db4() or shard = any (shards) $$;

CREATE FUNCTION frozen_schema.index_tags_r2_6bfb8db4(here integer, ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    insert into "frozen_schema".tags (shard, name, value, created_at, run)
    select r.shard, t.key, t.value, r.created_at, r.id
    from unnest(ids) g (id), "frozen_schema".runs r, jsonb_each_text(r.tags) t
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here)
    on conflict do nothing;
end $$;

CREATE FUNCTION frozen_schema.insert_copy_r2_6bfb8db4(target text, act uuid, given text, payloads text[]) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    plan jsonb := given::jsonb;
    here integer := "frozen_schema".shard_of(target);
    its_history uuid := plan -> 'run' ->> 'origin';
    original text := plan -> 'action' ->> 'copy_of';
    existing uuid;
    awaited jsonb;
begin
    select r.history into existing from "frozen_schema".runs r where r.shard = here and r.id = target;
    if found then
        return case when existing = its_history or "frozen_schema".has_had_action_r2_6bfb8db4(here, existing, act)
                    then 'ok' else 'exists' end;
    end if;
    perform "frozen_schema".storable_r2_6bfb8db4(plan #>> '{run,input}');
    -- Until the copy refers to them, only the original keeps its blobs from being deleted.
    perform from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(original) and r.id = original
      and (r.history = (plan ->> 'history')::uuid) is true for key share;
    if not found then
        return 'missing';
    elsif "frozen_schema".start_runs_r2_6bfb8db4(null, jsonb_build_array(plan -> 'run')) is not null then
        raise serialization_failure using message = 'the id was taken meanwhile; try again';
    end if;
    insert into "frozen_schema".records (
        shard, history, seq, at, digest, attempt, seconds, key, kind, name, token, child, excerpt,
        value)
    select s.shard, its_history, g.* from "frozen_schema".shards s, rows from (
        jsonb_to_recordset(plan -> 'records') as (
            seq integer, at timestamptz, digest bigint, attempt integer, seconds real, key text,
            kind text, name text, token text, child text, excerpt text),
        unnest(payloads)) g
    where s.shard = here;
    perform "frozen_schema".note_action_r2_6bfb8db4(target, act, plan -> 'action', null);
    insert into "frozen_schema".state (shard, origin, history, position, is_overwritten, name, value)
    select here, its_history, case when s.position is not null then its_history end, s.position,
           s.is_overwritten, s.name, s.value
    from jsonb_to_recordset(plan -> 'state') s (
        position integer, is_overwritten boolean, name text, value text);
    perform "frozen_schema".restore_overwritten_state_r2_6bfb8db4(here, its_history);
    perform "frozen_schema".read_again_r2_6bfb8db4(target, plan);
    for awaited in select jsonb_array_elements(plan -> 'awaited') loop
        perform "frozen_schema".await_again_r2_6bfb8db4(target, awaited);
    end loop;
    -- With a fencing token and a plan, it counts as begun: its history is loaded, and a cancel lets
    -- it clean up.
    update "frozen_schema".runs r
    set fencing_token = 1, resume_plan = '{"seqs": [], "children": []}', action = act,
        accepted = (plan -> 'accepted')::integer,
        (measured_seq, history_bytes) = (
            select coalesce(max(h.seq), 0),
                   coalesce(sum("frozen_schema".record_bytes_r2_6bfb8db4(h.key, h.name, h.value)), 0)
            from "frozen_schema".records h where h.shard = here and h.history = its_history)
    where r.shard = here and r.id = target;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.insert_runs_r2_6bfb8db4(here integer, me uuid, given jsonb, ranks jsonb) RETURNS integer
    LANGUAGE plpgsql
    AS $_$
declare
    moment timestamptz := "frozen_schema".now();
    inserted integer;
begin
    insert into "frozen_schema".runs (
        shard, format, id, origin, history, workflow, input, fingerprint, priority, timeout,
        permits, held, by_name, trace, tags, parent, parent_history, created_at, since, rank,
        status, ready, owner, fencing_token, deadline, wake_at,
        schedule, scheduled_at, queue, fair, line)
    select s.shard, "frozen_schema".run_format_r2_6bfb8db4(), g.id, g.origin, g.origin, g.workflow,
           g.input, g.fingerprint, coalesce(g.priority, 0), g.timeout, g.permits, g.held,
           coalesce(g.by_name, false), g.trace, g.tags, g.parent,
           case when g.parent is not null then g.history end,
           k.created_at, moment, coalesce((ranks ->> g.parent)::timestamptz, moment),
           case when k.mine then 'running' else 'queued' end, not (k.mine or k.later),
           case when k.mine then me end, k.mine::integer,
           case when k.mine then moment + make_interval(secs => g.timeout) end,
           case when k.later then k.created_at + make_interval(secs => coalesce(g.delay, 0)) end,
           g.schedule, g.scheduled_at,
           g.queue, g.fair, case when g.fair is null then 'plain' else 'round' end
    from "frozen_schema".shards s, rows from (jsonb_to_recordset(given) as (
             place integer, schedule text, scheduled_at timestamptz, queue text, fair bigint,
             id text, origin uuid, workflow text, input text, fingerprint text,
             priority integer, delay float8, timeout float8, permits jsonb, held text[],
             by_name boolean, trace text, tags jsonb, parent text, history uuid, local boolean))
         with ordinality g (place, schedule, scheduled_at, queue, fair,
                            id, origin, workflow, input, fingerprint, priority, delay, timeout,
                            permits, held, by_name, trace, tags, parent, history, local, n),
         lateral (select g.local is true and me is not null,
                         g.delay is not null or g.permits is not null,
                         moment + (coalesce(g.place, g.n) - 1) * interval '1 microsecond'
         ) k (mine, later, created_at)
    where s.shard = here
    order by g.id collate "C", g.n  -- the lock order
    on conflict (shard, id) do nothing;
    get diagnostics inserted = row_count;
    if given @? '$[*].tags' then
        perform "frozen_schema".index_tags_r2_6bfb8db4(here, array(
            select g ->> 'id' from jsonb_array_elements(given) g where g ? 'tags'));
    end if;
    if given @? '$[*].fair' then
        perform "frozen_schema".line_up_r2_6bfb8db4(here, given);
    end if;
    return inserted;
end $_$;

CREATE FUNCTION frozen_schema.is_child_of_r2_6bfb8db4(child text, its_parent text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return exists (select from "frozen_schema".runs r
                   where r.shard = "frozen_schema".shard_of(child) and r.id = child
                     and (r.parent = its_parent) is true);
end $$;

CREATE FUNCTION frozen_schema.is_distributed_r2_6bfb8db4() RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$select cardinality("frozen_schema".shards()) > 1$$;

CREATE FUNCTION frozen_schema.is_guarded_r2_6bfb8db4(key text, token text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select key like '%.undo' or (token in ('once', 'transaction', 'unknown')) is true
$$;

CREATE FUNCTION frozen_schema.is_holder_r2_6bfb8db4(target text, key text[]) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select exists (
        select from "frozen_schema".uniques u
        where u.workflow = key[1] and u.value = key[2]
          and u.holder = target)
$$;

CREATE FUNCTION frozen_schema.is_live_with_r2_6bfb8db4(target text, key text[]) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select coalesce((select r.ended_at is null and r.unique_key = key from "frozen_schema".runs r
                     where r.shard = "frozen_schema".shard_of(target) and r.id = target), false)
$$;

CREATE FUNCTION frozen_schema.is_of_schedule_r2_6bfb8db4(bucket text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ select starts_with(bucket, 'schedule ') $$;

CREATE FUNCTION frozen_schema.is_reachable_r2_6bfb8db4(id text, down integer[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ select down = '{}' or "frozen_schema".shard_of(id) <> all (down) $$;

CREATE FUNCTION frozen_schema.join_run_r2_6bfb8db4(awaited text, its_token text, joiner text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    run record;
begin
    -- Either the run's end sees the new waiter, or this sees the end.
    select r.shard, r.origin, r.status, r.joined, r.ended_at is not null as ended,
           "frozen_schema".ending_r2_6bfb8db4(r.result, r.reason) as ending
    into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(awaited) and r.id = awaited for no key update;
    if not run.joined then
        update "frozen_schema".runs r set joined = true where r.shard = run.shard and r.id = awaited;
    end if;
    insert into "frozen_schema".waiters (shard, origin, token, waiter)
    values (run.shard, run.origin, its_token, joiner) on conflict do nothing;
    if found and run.ended then
        insert into "frozen_schema".events (shard, run, name, token, kind, value)
        values ("frozen_schema".shard_of(joiner), joiner, '', its_token, run.status, run.ending);
        insert into "frozen_schema".wakeups (shard, run, kind)
        values ("frozen_schema".shard_of(joiner), joiner, 'child');
    end if;
end $$;

CREATE FUNCTION frozen_schema.joins_shard_r2_6bfb8db4(shard integer, other integer, here integer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select shard = any (array[other]) and "frozen_schema".in_shard_r2_6bfb8db4(shard, here)
$$;

CREATE FUNCTION frozen_schema.key_of_r2_6bfb8db4(payload text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(substring(substr(payload, 1, 42) from '^(?:@.{32})?~(.{8})'), 'clear')
$$;

CREATE FUNCTION frozen_schema.leave_runs_r2_6bfb8db4(here integer, leaves jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    made_work boolean;
    ids text[];
    histories uuid[];
begin
    with gone as (
        update "frozen_schema".runs r
        set status = case when r.wakeups = l.wakeups then l.status else 'queued' end,
            ready = l.status = 'queued' or r.wakeups <> l.wakeups,
            -- The wake-up guard: a wake-up that the owner has not seen leaves the run queued.
            (wake_at, reason, block, resume_plan) = (
                select least(to_timestamp(l.until),
                             case when not l.cancel_delivered then r.deadline end),
                       l.reason, l.block, l.resume_plan
                where l.status <> 'queued' and r.wakeups = l.wakeups),
            (measured_seq, history_bytes) = (
                select coalesce(max(h.seq), r.measured_seq),
                       r.history_bytes
                       + coalesce(sum("frozen_schema".record_bytes_r2_6bfb8db4(h.key, h.name, h.value)), 0)
                from "frozen_schema".records h
                where h.shard = here and h.history = r.history and h.seq > r.measured_seq),
            owner = null, since = moment, crashes = 0, quarantine_crashes = 0,
            trace = coalesce(r.trace, l.trace), pending_children = l.pending_children,
            waiting_on = l.waiting_on,
            tried = case when l.version is not null then r.tried || l.version end
        from jsonb_to_recordset(leaves) l (
            id text, status text, wakeups bigint, until float8, cancel_delivered boolean,
            pending_children integer, waiting_on text[], reason text, block text,
            resume_plan jsonb, version text, trace text)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, l.id, here)
        returning r.id, r.history, r.ready, r.limited and r.status = 'blocked' as withdraws
    )
    select bool_or(ready or withdraws), array_agg(id) filter (where withdraws),
           array_agg(history) filter (where withdraws)
    into made_work, ids, histories from gone;
    if ids is not null then
        perform "frozen_schema".withdraw_requests_r2_6bfb8db4(g.id, g.history)
        from unnest(ids, histories) g (id, history);
    end if;
    return made_work;
end $$;

CREATE FUNCTION frozen_schema.levels_in_r2_6bfb8db4(here integer, served text[], above bigint) RETURNS TABLE(workflow text, priority integer, is_fair boolean)
    LANGUAGE sql STABLE
    AS $$
    select w.name, p.* from unnest(served) w (name) cross join lateral (
        (select r.priority, true from "frozen_schema".runs r
         where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = w.name
           and r.fair is not null and r.priority < above
         order by r.priority desc, r.fair limit 1)
        union all
        (select r.priority, false from "frozen_schema".runs r
         where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = w.name
           and r.line = 'plain' and r.priority < above
         order by r.priority desc limit 1)) p
$$;

CREATE FUNCTION frozen_schema.limit_of_r2_6bfb8db4(bucket text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ select split_part(bucket, '/', 1) $$;

CREATE FUNCTION frozen_schema.line_up_r2_6bfb8db4(here integer, given jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    arrivals text[];
    asking text[];
    needs jsonb[];
begin
    select array_agg(r.id) filter (where r.ready),
           array_agg(r.id order by r.created_at) filter (where not r.ready),
           array_agg(r.permits order by r.created_at) filter (where not r.ready)
    into arrivals, asking, needs
    from jsonb_to_recordset(given) g (id text, origin uuid, fair bigint, delay float8, local boolean),
    lateral (
        select * from "frozen_schema".runs r where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) limit 1) r
    where g.fair is not null and g.delay is null and g.local is not true and r.origin = g.origin
      and r.since = moment and (r.ready or r.permits is not null and r.wake_at is not null);
    if arrivals is not null then
        perform "frozen_schema".note_arrivals_r2_6bfb8db4(arrivals);
    end if;
    if asking is not null then
        update "frozen_schema".runs r set wake_at = null, limited = true from unnest(asking) g (id)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here);
        perform "frozen_schema".request_permits_r2_6bfb8db4(
            asking, array_fill(''::text, array[cardinality(asking)]), needs);
    end if;
end $$;

CREATE FUNCTION frozen_schema.list_kept_permits_r2_6bfb8db4(here integer, ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    kept jsonb;
begin
    select jsonb_object_agg(p.run, jsonb_build_array(
        jsonb_build_object('bucket', p.bucket, 'size', 1, 'period', null)))
    into kept from unnest(ids) g (id), "frozen_schema".permits p
    where p.run = any (array[g.id]) and p.token = '' and "frozen_schema".is_of_schedule_r2_6bfb8db4(p.bucket);
    if kept is not null then
        update "frozen_schema".runs r set permits = coalesce(r.permits, '[]') || g.permit
        from jsonb_each(kept) g (id, permit)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and (r.permits @> g.permit) is not true;
    end if;
end $$;

CREATE FUNCTION frozen_schema.live_runs_after_r2_6bfb8db4(its_status text, after_workflow text, after_at timestamp with time zone, after_id text, most bigint) RETURNS TABLE(workflow text, created_at timestamp with time zone, id text, history text, accepted integer, by_name boolean, scheduled_at double precision)
    LANGUAGE sql STABLE
    AS $$
    select r.workflow, r.created_at, r.id, "frozen_schema".hex_r2_6bfb8db4(r.history), r.accepted, r.by_name,
           extract(epoch from r.scheduled_at)::float8
    from "frozen_schema".runs r
    where r.status = its_status
      and (r.workflow, r.created_at, r.id) > (after_workflow, after_at, after_id)
      and r.format <= "frozen_schema".run_format_r2_6bfb8db4()
    order by r.workflow, r.created_at, r.id limit most
$$;

CREATE FUNCTION frozen_schema.lock_candidates_r2_6bfb8db4(shards integer[], served text[], versions text[], room integer, largest bigint, lowest_rank timestamp with time zone, INOUT turns jsonb, OUT ids text[], OUT sizes bigint[], OUT first_rank timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    here integer;
begin
    -- Are any fair runs ready? The ORDER BY makes this use their index, which is otherwise empty.
    if shards <> '{}' and (
        select true from "frozen_schema".runs r
        where "frozen_schema".in_shards_r2_6bfb8db4(r.shard, shards) and r.ready and r.fair is not null
        order by r.workflow, r.priority desc, r.fair limit 1)
    then
        select * into turns, ids from "frozen_schema".lock_in_turn_r2_6bfb8db4(shards, served, room, largest, turns);
        select array_agg(r.size order by array_position(ids, r.id)), lowest_rank
        into sizes, first_rank
        from "frozen_schema".by_shard_r2_6bfb8db4(ids) lot (shard, runs), "frozen_schema".sizes_in_r2_6bfb8db4(lot.shard, lot.runs) r;
    else
        select coalesce(array_agg(c.id), '{}'), array_agg(c.size), min(c.rank)
        into ids, sizes, first_rank from (
            select c.* from unnest(shards) shard,
                            "frozen_schema".lock_oldest_r2_6bfb8db4(shard, served, room, largest, lowest_rank) c
            order by c.priority desc, c.rank, c.created_at limit room) c;
    end if;
    if versions is not null then
        foreach here in array shards loop
            select ids || array_agg(c.id), sizes || array_agg(c.size) into ids, sizes from (
                select c.* from unnest(served, versions) w (name, version) cross join lateral (
                    select r.id, r.history_bytes + "frozen_schema".bytes_of(r.input) as size
                    from "frozen_schema".runs r
                    where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.status = 'blocked'
                      and r.workflow = w.name and w.version <> all (r.tried)
                      and r.format <= "frozen_schema".run_format_r2_6bfb8db4()
                    limit room - cardinality(ids) for no key update skip locked) c
                limit room - cardinality(ids)) c;
        end loop;
    end if;
end $$;

CREATE FUNCTION frozen_schema.lock_in_turn_r2_6bfb8db4(shards integer[], served text[], room integer, largest bigint, INOUT turns jsonb, OUT ids text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    afters jsonb := case when length(turns ->> 'after') < 2000 then turns -> 'after' else '{}' end;
    gate timestamptz := turns ->> 'gate';
    next_gate timestamptz;
    plain_first boolean := coalesce(turns ->> 'plain_first', 'true');
    above bigint := 2 ^ 31;
    top record;
    after bigint;
    newcomer bigint;
    firsts text[];
    plain text[];
    round text[];
begin
    ids := '{}';
    while room > 0 loop
        top := "frozen_schema".next_level_r2_6bfb8db4(shards, served, above);
        exit when top.level is null;
        above := top.level;
        after := afters ->> top.level::text;

        if cardinality(top.fair_shards) > 1 then
            perform "frozen_schema".thin_out_firsts_r2_6bfb8db4(
                top.fair_shards, top.fair_flows, top.level, room, largest);
        end if;
        select * into firsts, newcomer from "frozen_schema".lock_line_r2_6bfb8db4(
            top.fair_shards, top.fair_flows, 'first', top.level, coalesce(gate, 'infinity'), room,
            largest);
        if newcomer is not null and (after is null or newcomer = (
            "frozen_schema".values_between_r2_6bfb8db4(
                top.fair_shards, top.fair_flows, top.level, after, (2 ^ 62)::bigint, 1)
            || "frozen_schema".values_between_r2_6bfb8db4(
                top.fair_shards, top.fair_flows, top.level, 0, after, 1))[1])
        then
            after := newcomer;  -- otherwise that value would have two turns in a row
        end if;
        ids := ids || firsts;
        room := room - cardinality(firsts);

        if room = 0 then
            next_gate := coalesce(gate, "frozen_schema".now());
        else
            plain := ("frozen_schema".lock_line_r2_6bfb8db4(
                top.plain_shards, top.plain_flows, 'plain', top.level, 'infinity', room,
                largest)).ids;
            select * into after, round from "frozen_schema".lock_round_r2_6bfb8db4(
                top.fair_shards, top.fair_flows, top.level,
                room - least(cardinality(plain), (room + plain_first::integer) / 2), largest, firsts,
                coalesce(after, (random() * 2 ^ 61.99)::bigint));
            plain := plain[:room - cardinality(round)];
            ids := ids || array(
                select id from unnest(plain, round) with ordinality p (a, b, n),
                               unnest(array[a, b]) id
                where id is not null order by n);
            room := room - cardinality(plain) - cardinality(round);
            if cardinality(plain) <> cardinality(round) then
                plain_first := cardinality(plain) < cardinality(round);
            end if;
        end if;
        afters := afters || jsonb_build_object(top.level, after);
    end loop;
    turns := jsonb_build_object('after', afters, 'gate', next_gate, 'plain_first', plain_first);
end $$;

CREATE FUNCTION frozen_schema.lock_key_r2_6bfb8db4(key text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
begin
    insert into "frozen_schema".uniques as k (workflow, value) values (key[1], key[2])
    on conflict (workflow, value) do update set holder = k.holder where false;
    return "frozen_schema".pass_on_r2_6bfb8db4(key);
end $$;

CREATE FUNCTION frozen_schema.lock_line_in_r2_6bfb8db4(here integer, flows text[], its_line text, level integer, gate timestamp with time zone, room integer, largest bigint) RETURNS TABLE(id text, fair bigint, rank timestamp with time zone, created_at timestamp with time zone)
    LANGUAGE plpgsql STRICT
    AS $$
begin
    return query select c.* from unnest(flows) w (name) cross join lateral (
        select r.id, r.fair, r.rank, r.created_at from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = w.name
          and r.line = its_line and r.priority = level and r.since <= gate
          and r.format <= "frozen_schema".run_format_r2_6bfb8db4()
          and r.history_bytes + "frozen_schema".bytes_of(r.input) <= largest
        order by r.rank, r.created_at limit room for no key update skip locked) c;
end $$;

CREATE FUNCTION frozen_schema.lock_line_r2_6bfb8db4(shards integer[], flows text[], its_line text, level integer, gate timestamp with time zone, room integer, largest bigint, OUT ids text[], OUT last_value bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
begin
    select coalesce(array_agg(c.id), '{}'), (array_agg(c.fair))[count(*)] into ids, last_value from (
        select c.* from unnest(shards) here,
                        "frozen_schema".lock_line_in_r2_6bfb8db4(here, flows, its_line, level, gate, room, largest) c
        order by c.rank, c.created_at limit room) c;
end $$;

CREATE FUNCTION frozen_schema.lock_of_r2_6bfb8db4(bucket text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select hashtextextended("frozen_schema".limit_of_r2_6bfb8db4(bucket), '"frozen_schema".buckets'::regclass::oid::bigint)
$$;

CREATE FUNCTION frozen_schema.lock_oldest_r2_6bfb8db4(here integer, served text[], room integer, largest bigint, lowest_rank timestamp with time zone) RETURNS TABLE(id text, priority integer, rank timestamp with time zone, created_at timestamp with time zone, size bigint)
    LANGUAGE plpgsql
    AS $$
begin
    return query select c.* from unnest(served) w (name) cross join lateral (
        select r.id, r.priority, r.rank, r.created_at, r.history_bytes + "frozen_schema".bytes_of(r.input)
        from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = w.name
          and r.line = 'plain' and r.rank >= lowest_rank and r.format <= "frozen_schema".run_format_r2_6bfb8db4()
          and r.history_bytes + "frozen_schema".bytes_of(r.input) <= largest
        order by r.priority desc, r.rank, r.created_at
        limit room for no key update skip locked) c;
end $$;

CREATE FUNCTION frozen_schema.lock_round_r2_6bfb8db4(shards integer[], flows text[], level integer, room integer, largest bigint, taken text[], INOUT after bigint, OUT ids text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    highest constant bigint := 2 ^ 62;
    began constant bigint := after;
    walked bigint := after;
    walk_ends bigint := highest;  -- null once it has been all the way round
    with_more bigint[] := '{}';
    batch bigint[];
    apiece integer := 1;
    locked text[];
    gave_all bigint[];
    last_value bigint;
begin
    ids := '{}';
    while room > 0 and (walk_ends is not null or with_more <> '{}') loop
        if walk_ends is null then
            batch := with_more[:room];
            with_more := with_more[room + 1:];
            apiece := room / greatest(cardinality(batch), 1);
        else
            batch := "frozen_schema".values_between_r2_6bfb8db4(shards, flows, level, walked, walk_ends, room);
            walked := batch[cardinality(batch)];
            if cardinality(batch) < room then
                walk_ends := case when walk_ends = highest then began end;
                walked := 0;
            end if;
        end if;
        continue when batch = '{}';
        select array_agg(c.id order by c.n, c.place),
               array_agg(batch[c.place] order by c.place) filter (where c.n = apiece),
               (array_agg(batch[c.place] order by c.n desc, c.place desc))[1]
        into locked, gave_all, last_value from (
            select c.id, c.place,
                   row_number() over (partition by c.place order by c.rank, c.created_at) as n
            from unnest(shards) here,
                 "frozen_schema".lock_values_in_r2_6bfb8db4(here, flows, level, batch, apiece, largest, taken) c) c
        where c.n <= apiece;
        ids := ids || locked;
        taken := taken || locked;
        with_more := with_more || gave_all;
        room := room - coalesce(cardinality(locked), 0);
        after := coalesce(last_value, after);
    end loop;
end $$;

CREATE FUNCTION frozen_schema.lock_runs_r2_6bfb8db4(ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    lot record;
begin
    perform "frozen_schema".pass_settings_on();
    for lot in select * from "frozen_schema".by_shard_r2_6bfb8db4(ids) loop
        perform from unnest(lot.ids) g (id), "frozen_schema".runs r
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, lot.here) order by r.id for no key update of r;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.lock_values_in_r2_6bfb8db4(here integer, flows text[], level integer, batch bigint[], apiece integer, largest bigint, taken text[]) RETURNS TABLE(place bigint, id text, rank timestamp with time zone, created_at timestamp with time zone)
    LANGUAGE plpgsql
    AS $$
begin
    return query select v.n, c.*
    from unnest(batch) with ordinality v (fair, n), unnest(flows) w (name), lateral (
        select r.id, r.rank, r.created_at from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = w.name
          and r.priority = level and r.fair = v.fair and r.id <> all (taken)
          and r.format <= "frozen_schema".run_format_r2_6bfb8db4()
          and r.history_bytes + "frozen_schema".bytes_of(r.input) <= largest
        order by r.rank, r.created_at limit apiece for no key update skip locked) c;
end $$;

CREATE FUNCTION frozen_schema.lock_wakeups_r2_6bfb8db4(here integer, me uuid, leases uuid[], lowest_seq bigint, most integer) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
begin
    return (select array_agg(t.seq) from (
        select n.seq from "frozen_schema".wakeups n cross join lateral (
            select from "frozen_schema".runs r
            where r.shard = n.shard and "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.id = n.run
              and (r.owner is null or r.owner = me
                   or r.status <> 'running' and r.owner <> all (leases))
            for no key update skip locked) r
        where n.shard = here and n.seq >= lowest_seq
        order by n.seq limit most) t);
end $$;

CREATE FUNCTION frozen_schema.look_again_r2_6bfb8db4(bucket text) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "frozen_schema".bucket_changes (at, bucket) values ("frozen_schema".now(), bucket)
$$;

CREATE FUNCTION frozen_schema.mark_overwritten_state_r2_6bfb8db4(here integer, ids text[], changes jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "frozen_schema".state s set is_overwritten = true from (
        select r.shard, r.origin, r.history, k.name
        from jsonb_to_recordset(changes) g (n integer, state jsonb), "frozen_schema".runs r,
             jsonb_object_keys(g.state) k (name)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, ids[g.n], here) offset 0) g
    where s.shard = any (array[g.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(s.shard, here)
      and s.origin = g.origin and not s.is_overwritten and s.name = g.name
      and s.history is distinct from g.history;
end $$;

CREATE FUNCTION frozen_schema.need_coordinator_r2_6bfb8db4() RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if not citus_is_coordinator() then
        raise undefined_table;
    end if;
end $$;

CREATE FUNCTION frozen_schema.newest_r2_6bfb8db4(its_status text, its_workflow text, most integer) RETURNS TABLE(id text, queue text)
    LANGUAGE sql STABLE
    AS $$
    select r.id, r.queue from "frozen_schema".runs r
    where r.status = its_status and r.workflow = its_workflow order by r.created_at desc limit most
$$;

CREATE FUNCTION frozen_schema.news_of_r2_6bfb8db4(here integer, ended text[]) RETURNS TABLE(waiter text, token text, status text, value text)
    LANGUAGE sql STABLE
    AS $$
    select w.waiter, w.token, "frozen_schema".status_for_r2_6bfb8db4(r.status, r.is_set_aside, r.parent, w.waiter),
           "frozen_schema".ending_r2_6bfb8db4(r.result, r.reason)
    from unnest(ended) g (id) join "frozen_schema".runs r on "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here)
    cross join lateral (
        select r.parent, "frozen_schema".hex_r2_6bfb8db4(r.origin) where r.parent is not null and not r.handed_over
        union all
        (select w.waiter, w.token from "frozen_schema".waiters w
         where r.joined and w.shard = here and w.origin = r.origin offset 0)
    ) w (waiter, token)
$$;

CREATE FUNCTION frozen_schema.next_level_r2_6bfb8db4(shards integer[], served text[], above bigint, OUT level integer, OUT fair_flows text[], OUT plain_flows text[], OUT fair_shards integer[], OUT plain_shards integer[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
begin
    select p.priority, array_agg(distinct p.workflow) filter (where p.is_fair),
           array_agg(distinct p.workflow) filter (where not p.is_fair),
           array_agg(distinct here) filter (where p.is_fair),
           array_agg(distinct here) filter (where not p.is_fair)
    into level, fair_flows, plain_flows, fair_shards, plain_shards
    from unnest(shards) here, "frozen_schema".levels_in_r2_6bfb8db4(here, served, above) p
    group by p.priority order by p.priority desc limit 1;
end $$;

CREATE FUNCTION frozen_schema.not_lost_r2_6bfb8db4(items jsonb, lost integer[]) RETURNS jsonb
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(jsonb_agg(i), '[]') from jsonb_array_elements(items) i
    where coalesce((i -> 'n')::integer, 0) <> all (lost)
$$;

CREATE FUNCTION frozen_schema.note_action_r2_6bfb8db4(target text, act uuid, action jsonb, at_seq integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    run record;
begin
    select r.shard, r.history, r.status, r.reason, coalesce(r.result, r.block, 'null') as ending
    into run from "frozen_schema".runs r where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    if at_seq is null then
        select coalesce(max(h.seq), 0) + 1 into at_seq from "frozen_schema".records h
        where h.shard = run.shard and h.history = run.history;
    end if;
    action := jsonb_build_object('status', run.status, 'reason', run.reason) || action;
    insert into "frozen_schema".records
        (shard, history, seq, at, key, kind, name, digest, attempt, seconds, value, token)
    values (run.shard, run.history, at_seq, "frozen_schema".now(), '', 'action', action::text, 0, 0, 0,
            run.ending, "frozen_schema".hex_r2_6bfb8db4(act))
    on conflict do nothing;
    return found;
end $$;

CREATE FUNCTION frozen_schema.note_arrivals_r2_6bfb8db4(ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(ids[1]);
begin
    update "frozen_schema".runs r set line = 'first' from (
        select a.workflow, a.priority, a.fair, count(*) as runs,
               (array_agg(a.id order by a.rank, a.created_at))[1] as oldest
        from unnest(ids) g (id), lateral (
            select * from "frozen_schema".runs a where "frozen_schema".has_key_r2_6bfb8db4(a.shard, a.id, g.id, here)
            limit 1) a
        where a.ready and a.fair is not null group by a.workflow, a.priority, a.fair) g
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.oldest, here) and (
        select true from "frozen_schema".runs o
        where "frozen_schema".in_shard_r2_6bfb8db4(o.shard, here) and o.ready and o.workflow = g.workflow
          and o.priority = g.priority and o.fair = g.fair
        order by o.rank desc, o.created_at desc offset g.runs limit 1) is null;
end $$;

CREATE FUNCTION frozen_schema.note_forgotten_leases_r2_6bfb8db4(reachable integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    leases uuid[];
begin
    select array_agg(distinct l.id) into leases from "frozen_schema".shard_leases l
    where l.shard = any (reachable);
    insert into "frozen_schema".ended_leases (id)
    select id from unnest(leases) g (id)
    where not exists (select from "frozen_schema".workers w where w.id = g.id)
      and not exists (select from "frozen_schema".ended_leases l where l.id = g.id)
    on conflict do nothing;
end $$;

CREATE FUNCTION frozen_schema.now() RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$select statement_timestamp()$$;

CREATE FUNCTION frozen_schema.oldest_asks_r2_6bfb8db4(target text) RETURNS TABLE(label text, seq bigint, value text, newest bigint, at timestamp with time zone, is_rewound boolean)
    LANGUAGE plpgsql STABLE STRICT ROWS 1
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
    previous text := '';
begin
    select r.shard, r.origin into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    loop
        select a.label, a.seq, a.value, a.at, a.taken_at is not null, (
            select n.seq from "frozen_schema".asks n
            where n.shard = run.shard and n.origin = a.origin and n.status = 'pending'
              and n.label <= a.label
            order by n.label desc, n.seq desc limit 1)
        into label, seq, value, at, is_rewound, newest from "frozen_schema".asks a
        where a.shard = run.shard and a.origin = run.origin and a.status = 'pending'
          and a.label > previous
        order by a.label, a.seq limit 1;
        exit when not found;
        return next;
        previous := label;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.only_shard_r2_6bfb8db4(ids text[]) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE
    AS $$
declare
    here integer := "frozen_schema".shard_of(ids[1]);
begin
    if exists (select from unnest(ids) id where id <> '' and "frozen_schema".shard_of(id) <> here) then
        raise sqlstate '40E01' using message = 'the schema has been distributed';
    end if;
    return here;
end $$;

CREATE FUNCTION frozen_schema.origin_of_r2_6bfb8db4(target text) RETURNS uuid
    LANGUAGE sql STABLE
    AS $$
    select r.origin from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target
$$;

CREATE FUNCTION frozen_schema.override_limit_r2_6bfb8db4(its_name text, its_key text, its_size integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "frozen_schema".begin_resizing_r2_6bfb8db4(its_name, its_key);
    delete from "frozen_schema".limit_overrides o
    where o.name = its_name and o.key = its_key;
    insert into "frozen_schema".limit_overrides (name, key, size)
    select its_name, its_key, its_size where its_size is not null;
end $$;

CREATE FUNCTION frozen_schema.pairs_by_shard_r2_6bfb8db4(wanted text[], its_workflow text) RETURNS TABLE(here integer, statuses text[], workflows text[])
    LANGUAGE sql STABLE
    AS $$
    select here, array_agg(p.status), array_agg(p.workflow)
    from unnest("frozen_schema".shards()) here, lateral (
        select distinct s.status, p.workflow from "frozen_schema".pairs_in_r2_6bfb8db4(here, wanted, its_workflow) p,
        unnest(p.status || case when "frozen_schema".is_distributed_r2_6bfb8db4() then coalesce(
            wanted, '{queued,running,parked,blocked,done,failed,cancelled}') end) s (status)) p
    group by here
$$;

CREATE FUNCTION frozen_schema.pairs_in_r2_6bfb8db4(here integer, statuses text[], its_workflow text) RETURNS TABLE(status text, workflow text)
    LANGUAGE sql STABLE
    AS $$
    with recursive every as (
        (select r.status, r.workflow from "frozen_schema".runs r where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here)
         order by r.status, r.workflow limit 1)
        union all
        select n.* from every p cross join lateral (
            select r.status, r.workflow from "frozen_schema".runs r
            where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here)
              and (r.status, r.workflow) > (p.status, p.workflow)
            order by r.status, r.workflow limit 1) n
    )
    select * from every p
    where (statuses is null or p.status = any (statuses))
      and (its_workflow is null or p.workflow = its_workflow)
$$;

CREATE FUNCTION frozen_schema.pairs_r2_6bfb8db4(statuses text[], its_workflow text) RETURNS TABLE(status text, workflow text)
    LANGUAGE sql STABLE
    AS $$
    select distinct p.* from unnest("frozen_schema".shards()) here,
                             "frozen_schema".pairs_in_r2_6bfb8db4(here, statuses, its_workflow) p
$$;

CREATE FUNCTION frozen_schema.pass_on_r2_6bfb8db4(key text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    u record;
    moment timestamptz := "frozen_schema".now();
    ended text;
    unread bigint[];
    fresh text := "frozen_schema".hex_r2_6bfb8db4(gen_random_uuid());
begin
    select k.holder, k.behind, k.behind_at, k.passed, k.idle_turns, k.options
    into u from "frozen_schema".uniques k
    where k.workflow = key[1] and k.value = key[2];
    if "frozen_schema".is_distributed_r2_6bfb8db4() then  -- the last to have the lock may still be committing there
        perform "frozen_schema".await_commits_r2_6bfb8db4(here) from "frozen_schema".by_shard_r2_6bfb8db4(
            array_remove(array[u.holder, u.behind], null));
    end if;
    if u.behind is not null and not "frozen_schema".is_live_with_r2_6bfb8db4(u.behind, key) then
        u.behind := null;
    end if;
    if u.holder is null or "frozen_schema".is_live_with_r2_6bfb8db4(u.holder, key) then
        return u;
    end if;

    ended := u.holder;
    select array[count(*), max(e.seq)] into unread from "frozen_schema".events e
    where e.shard = "frozen_schema".shard_of(ended) and e.run = ended and e.kind = 'delivered';
    u.holder := u.behind;
    u.behind := null;
    if u.holder is not null then
        u.idle_turns := 0;
        update "frozen_schema".runs r set wake_at = greatest(u.behind_at, moment)
        where r.shard = "frozen_schema".shard_of(u.holder) and r.id = u.holder
          and (r.ended_at is null) is true;
    elsif unread[1] > 0 and not (unread = u.passed and u.idle_turns > 0 and exists (
        select from "frozen_schema".runs r where r.shard = "frozen_schema".shard_of(ended) and r.id = ended
        and r.reason = 'force' and r.fencing_token = 0))
    then
        u.idle_turns := case when unread = u.passed then least(u.idle_turns + 1, 17) else 0 end;
        u.holder := "frozen_schema".start_with_key_r2_6bfb8db4(
            u.options || jsonb_build_object('id', fresh, 'origin', fresh, 'input', (
                select k.input from "frozen_schema".uniques k
                where k.workflow = key[1] and k.value = key[2])),
            key, case when u.idle_turns > 0 then 2 ^ (u.idle_turns - 1) end);
    else
        u.idle_turns := 0;
    end if;
    if u.holder is not null then
        with moved as (
            delete from "frozen_schema".events e
            where e.shard = "frozen_schema".shard_of(ended) and e.run = ended and e.kind = 'delivered'
            returning e.seq, e.at, e.name, e.kind, e.value
        )
        insert into "frozen_schema".events (shard, run, seq, at, name, kind, value)
        overriding system value
        select "frozen_schema".shard_of(u.holder), u.holder, seq, at, name, kind, value from moved;
    end if;
    update "frozen_schema".uniques k
    set holder = u.holder, behind = null, passed = unread, idle_turns = u.idle_turns
    where k.workflow = key[1] and k.value = key[2];
    return u;
end $$;

CREATE FUNCTION frozen_schema.pass_settings_on() RETURNS void
    LANGUAGE sql
    AS $$$$;

CREATE FUNCTION frozen_schema.plus_seconds_r2_6bfb8db4(moment timestamp with time zone, seconds double precision) RETURNS timestamp with time zone
    LANGUAGE plpgsql IMMUTABLE STRICT
    AS $$
begin
    return moment + make_interval(secs => seconds);
end $$;

CREATE FUNCTION frozen_schema.poll_r2_6bfb8db4(me uuid, served text[], versions text[], room integer, budget bigint, at_least_one boolean, bookmark jsonb, turns jsonb, down integer[]) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '1s'
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    recently timestamptz := moment - interval '250 ms';  -- for commits that are under way
    batch constant integer := 1000;
    earliest timestamptz := coalesce(bookmark ->> 'time', '-infinity');
    lowest_rank timestamptz := coalesce(bookmark ->> 'rank', '-infinity');
    lowest_seq bigint := coalesce(bookmark ->> 'wakeup', '0');
    reachable integer[] := "frozen_schema".shards_but_r2_6bfb8db4(down);
    with_timers integer[] := '{}';
    with_wakeups integer[] := reachable;
    with_runs integer[] := reachable;
    here integer;
    done record;
    leases uuid[];
    has_peers boolean;
    first_rank timestamptz;
    first_seq bigint;
    granted boolean := false;
    taken bigint[];
    woken text[] := '{}';
    readied integer := 0;
    any_cancelled boolean := false;
    more boolean := false;
    candidates text[];
    sizes bigint[];
    chosen text[] := '{}';
    short_of_bytes boolean := false;
    claimed json;
    next_at timestamptz;
begin
    perform from "frozen_schema".workers w where w.id = me for key share;
    if not found then
        return json_build_object('leased', false);
    end if;
    select array_agg(w.id),
           bool_or(w.id <> me and w.workflows && served and w.expires_at > statement_timestamp())
    into leases, has_peers from "frozen_schema".workers w;
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".pass_settings_on();
        select * into with_timers, with_wakeups, with_runs, next_at
        from "frozen_schema".survey_r2_6bfb8db4(reachable, served, versions is not null, moment);
    elsif exists (select from "frozen_schema".runs r where r.wake_at between earliest and moment) then
        with_timers := reachable;
    end if;

    if with_timers <> '{}' then
        select * into readied, first_rank from "frozen_schema".fire_timers_r2_6bfb8db4(with_timers, earliest, batch);
        lowest_rank := least(lowest_rank, first_rank);
        more := readied >= batch;
        with_runs := array(select distinct unnest(with_runs || with_timers));
    end if;
    if exists (select from "frozen_schema".bucket_changes c where c.at between earliest and moment) then
        granted := "frozen_schema".grant_permits_r2_6bfb8db4(earliest, down);
        if granted and "frozen_schema".is_distributed_r2_6bfb8db4() then
            with_wakeups := ("frozen_schema".survey_r2_6bfb8db4(reachable, '{}', false, moment)).with_wakeups;
        end if;
    end if;
    foreach here in array with_wakeups loop
        taken := "frozen_schema".lock_wakeups_r2_6bfb8db4(here, me, leases, lowest_seq, batch);
        continue when taken is null;
        done := "frozen_schema".apply_wakeups_r2_6bfb8db4(here, me, taken);
        lowest_rank := least(lowest_rank, done.first_rank);
        first_seq := least(first_seq, taken[1]);
        woken := woken || done.mine;
        readied := readied + done.readied;
        any_cancelled := any_cancelled or done.any_cancelled;
        more := more or cardinality(taken) = batch;
        if done.readied > 0 then
            with_runs := array_remove(with_runs, here) || here;
        end if;
    end loop;

    if room > 0 then
        select * into turns, candidates, sizes, first_rank from "frozen_schema".lock_candidates_r2_6bfb8db4(
            with_runs, served, versions, room,
            case when at_least_one then 2 ^ 62 else budget end::bigint, lowest_rank, turns);
        if not at_least_one and cardinality(candidates) < room then
            short_of_bytes := exists (
                select 1 from "frozen_schema".runs r
                where "frozen_schema".in_shards_r2_6bfb8db4(r.shard, with_runs) and r.ready
                  and r.workflow = any (served) and r.rank >= lowest_rank
                  and r.history_bytes + "frozen_schema".bytes_of(r.input) > budget);
        end if;
        for n in 1 .. cardinality(candidates) loop
            if sizes[n] <= budget or n = 1 and at_least_one then
                chosen := chosen || candidates[n];
                budget := budget - sizes[n];
            else
                short_of_bytes := true;
            end if;
        end loop;
        if not short_of_bytes then
            lowest_rank := least(first_rank, recently);
        end if;
    end if;
    if chosen <> '{}' then
        claimed := case when "frozen_schema".is_distributed_r2_6bfb8db4() then "frozen_schema".claim_across_r2_6bfb8db4(me, chosen)
                        else "frozen_schema".claim_r2_6bfb8db4(0, me, chosen) end;
    end if;

    if with_timers <> '{}' or not "frozen_schema".is_distributed_r2_6bfb8db4() then  -- else the survey's will do
        select min(r.wake_at) into next_at from "frozen_schema".runs r
        where "frozen_schema".in_shards_r2_6bfb8db4(r.shard, reachable) and r.wake_at >= earliest;
    end if;
    next_at := least(
        next_at, (select min(c.at) from "frozen_schema".bucket_changes c where c.at >= earliest));
    return json_build_object(
        'claimed', coalesce(claimed, '[]'), 'woken', woken, 'more', more or any_cancelled,
        -- It has locked up to `room` runs in each shard, which others may have skipped meanwhile.
        'for_others', granted or any_cancelled or readied > cardinality(chosen)
                      or cardinality(with_runs) > 1 and cardinality(chosen) >= greatest(room, 1),
        'short_of_bytes', short_of_bytes, 'turns', turns, 'has_peers', has_peers,
        'shards', "frozen_schema".shards(),
        'now', extract(epoch from moment), 'next_in', extract(epoch from next_at - moment),
        'bookmark', json_build_object(
            'time', least(next_at, recently), 'rank', lowest_rank,
            'wakeup', coalesce(first_seq, lowest_seq)));
end $$;

CREATE FUNCTION frozen_schema.priorities_in_r2_6bfb8db4(here integer, ids text[]) RETURNS TABLE(id text, priority integer, fair bigint)
    LANGUAGE sql STABLE
    AS $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.priority, r.fair from "frozen_schema".runs r
        where r.shard = here and r.id = g.id limit 1) r
$$;

CREATE FUNCTION frozen_schema.purge_r2_6bfb8db4(age double precision, start timestamp with time zone, max_runs integer, max_rows integer, max_bytes bigint, OUT deleted integer, OUT reached timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    latest timestamptz := "frozen_schema".now() - make_interval(secs => age);
    passed text[] := '{}';  -- that must stay, and may have ended just at `start`
    ids text[];
    last timestamptz;
    kept jsonb;
    lot record;
    locked text[];
    first timestamptz;
begin
    deleted := 0;
    start := coalesce(start, '-infinity');
    while reached is null loop
        select array_agg(id), max(ended_at) into ids, last from (
            select o.id, o.ended_at from "frozen_schema".runs o
            where o.ended_at between start and latest and o.id <> all (passed)
              and o.format <= "frozen_schema".run_format_r2_6bfb8db4()
            order by o.ended_at limit max_runs) o;
        exit when ids is null;
        kept := "frozen_schema".why_kept_r2_6bfb8db4(ids);
        for lot in select * from "frozen_schema".by_shard_r2_6bfb8db4(
            array(select id from unnest(ids) id where not kept ? id))
        loop
            select array_agg(id), min(ended_at) into locked, first from (
                select r.id, r.ended_at from unnest(lot.ids) g (id), "frozen_schema".runs r
                where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, lot.here)
                  and (r.ended_at <= latest) is true
                for update of r skip locked) r;
            deleted := deleted + "frozen_schema".remove_runs_r2_6bfb8db4(lot.here, locked, max_rows, max_bytes);
            reached := least(reached, first);
        end loop;
        passed := case when last = start then passed || ids else ids end;
        start := last;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.read_again_r2_6bfb8db4(target text, plan jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    run record;
    item record;
begin
    select r.shard, r.origin, r.history into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    -- They are inserted last first, with falling negative seqs, so they come ahead of all unread
    -- events.
    for item in
        select g.* from jsonb_array_elements(plan -> 'events') with ordinality e (event, n),
            jsonb_to_record(e.event) g (name text, value text, at timestamptz, is_delivery boolean)
        order by e.n desc
    loop
        perform "frozen_schema".storable_r2_6bfb8db4(item.value);
        insert into "frozen_schema".events (shard, seq, run, name, kind, at, value)
        overriding system value
        values (run.shard, -nextval(pg_get_serial_sequence('"frozen_schema".events', 'seq')), target,
                item.name, case when item.is_delivery then 'delivered' else 'done' end, item.at,
                item.value);
    end loop;
    for item in
        select * from jsonb_to_recordset(plan -> 'asks')
            g (id text, name text, value text, at timestamptz)
    loop
        perform "frozen_schema".storable_r2_6bfb8db4(item.value);
        insert into "frozen_schema".asks (shard, origin, id, label, status, at, expires_at, value, taken_at)
        values (run.shard, run.origin, item.id, item.name, 'pending', item.at, 'infinity',
                item.value, 0)
        on conflict (shard, origin, id) do update
        set status = 'pending', at = item.at, expires_at = 'infinity', value = item.value,
            history = null, taken_at = 0;
        update "frozen_schema".runs r set is_asked = true
        where r.shard = run.shard and r.id = target and not r.is_asked;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.ready_since_r2_6bfb8db4(its_workflow text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select min(since) from (
        select r.since from "frozen_schema".runs r
        where r.ready and r.workflow = its_workflow limit 100) r
$$;

CREATE FUNCTION frozen_schema.record_bytes_r2_6bfb8db4(key text, name text, value text) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select octet_length(key) + octet_length(name) + "frozen_schema".bytes_of(value) + 64
$$;

CREATE FUNCTION frozen_schema.records_in_r2_6bfb8db4(entries text) RETURNS TABLE(n integer, history uuid, seq integer, at timestamp with time zone, digest bigint, attempt integer, seconds double precision, key text, kind text, name text, value text, token text, child text, excerpt text)
    LANGUAGE sql STABLE
    AS $$
    select (e -> 0)::integer, (e ->> 1)::uuid, (e -> 2)::integer, "frozen_schema".now(), (e -> 6)::bigint,
           (e -> 7)::integer, (e -> 8)::bigint / 1e6::float8, e ->> 3, e ->> 4, e ->> 5, e ->> 9,
           e ->> 10, e ->> 11, e ->> 12
    from (select jsonb_array_elements(entries::jsonb)) given (e)
$$;

CREATE FUNCTION frozen_schema.refuse_asks_r2_6bfb8db4(target text, its_label text, through bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "frozen_schema".asks a set status = 'refused', value = null
    where a.shard = "frozen_schema".shard_of(target) and a.status = 'pending' and a.label = its_label
      and (a.seq <= through) is true
      and a.origin = (select r.origin from "frozen_schema".runs r
                      where r.shard = "frozen_schema".shard_of(target) and r.id = target);
end $$;

CREATE FUNCTION frozen_schema.release_keys_r2_6bfb8db4(ids text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    run record;
    u record;
    made_work boolean := false;
begin
    ids := "frozen_schema".free_plain_keys_r2_6bfb8db4(ids);
    if ids = '{}' then
        return false;
    end if;
    for run in
        select r.shard, r.id, r.unique_key as key from unnest(ids) g (id), "frozen_schema".runs r
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, "frozen_schema".shard_of(ids[1]))
    loop
        perform from "frozen_schema".uniques k
        where k.workflow = run.key[1] and k.value = run.key[2] for update skip locked;
        if found then
            u := "frozen_schema".pass_on_r2_6bfb8db4(run.key);
            made_work := made_work or u.holder is not null;
            perform "frozen_schema".drop_if_free_r2_6bfb8db4(run.key);
        elsif not "frozen_schema".is_live_with_r2_6bfb8db4(run.id, run.key) then
            perform from "frozen_schema".uniques k where k.workflow = run.key[1] and k.value = run.key[2];
            if found then
                insert into "frozen_schema".wakeups (shard, run, kind) values (run.shard, run.id, 'key');
            end if;
            made_work := true;
        end if;
    end loop;
    return made_work;
end $$;

CREATE FUNCTION frozen_schema.release_permits_r2_6bfb8db4(runs text[], tokens text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "frozen_schema".permit_requests q using unnest(runs, tokens) g (run, token)
    where q.run = any (array[g.run])
      and q.token between coalesce(g.token, '') and coalesce(g.token, 'z');
    perform "frozen_schema".return_permits_r2_6bfb8db4(runs, tokens, false);
end $$;

CREATE FUNCTION frozen_schema.remove_runs_r2_6bfb8db4(here integer, ids text[], max_rows integer, max_bytes bigint) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    unfinished text[];
begin
    select array_agg(id) into ids from (
        select *, sum(size) over (rows unbounded preceding) - size as before
        from unnest(ids) g (id), lateral (
            select octet_length(r.input) + coalesce(octet_length(r.result), 0)
            from "frozen_schema".runs r where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here)
              and (r.ended_at is null) is false limit 1) r (size)) r
    where before < max_bytes;

    -- Unread events are filed under the id, so they must be gone before that is free again.
    delete from "frozen_schema".events e using (
        select *, sum(size) over (rows unbounded preceding) - size as before from (
            select e.run, e.name, e.seq, octet_length(e.value) as size
            from unnest(ids) g (id), "frozen_schema".events e
            where "frozen_schema".has_key_r2_6bfb8db4(e.shard, e.run, g.id, here) limit max_rows) e) g
    where g.before < max_bytes and "frozen_schema".has_key_r2_6bfb8db4(e.shard, e.run, g.run, here)
      and e.name = g.name and e.seq = g.seq;
    select array_agg(g.id) into unfinished from unnest(ids) g (id) where exists (
        select from "frozen_schema".events e
        where "frozen_schema".has_key_r2_6bfb8db4(e.shard, e.run, g.id, here) offset 0);
    update "frozen_schema".runs r set resume_plan = null  -- it cannot go on without all of its events
    from unnest(unfinished) g (id) where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here);
    ids := array(select unnest(ids) except select unnest(unfinished));

    perform "frozen_schema".unindex_tags_r2_6bfb8db4(here, ids);
    delete from "frozen_schema".holds h using unnest(ids) g (id)  -- a new run may have the same events
    where "frozen_schema".has_key_r2_6bfb8db4(h.shard, h.run, g.id, here);
    insert into "frozen_schema".leftovers (shard, history, origin, purged)
    select r.shard, r.history, r.origin, true from unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here);
    delete from "frozen_schema".runs r using unnest(ids) g (id)
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here);
    delete from "frozen_schema".wakeups n where "frozen_schema".in_shard_r2_6bfb8db4(n.shard, here) and n.run = any (ids);
    return cardinality(ids);
end $$;

CREATE FUNCTION frozen_schema.report_attempts_r2_6bfb8db4(here integer, reports jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    insert into "frozen_schema".attempts as a (
        shard, history, key, fencing_token, serial, step_id, name, digest, number, idempotency_key,
        started_at, heartbeat_at, checkpoint)
    select s.shard, g.history, g.key, g.fencing_token, g.serial, g.step_id,
           g.name, g.digest, g.number, g.idempotency_key, to_timestamp(g.started_at),
           to_timestamp(g.heartbeat_at), g.checkpoint
    from "frozen_schema".shards s, jsonb_to_recordset(reports) g (
        n integer, history uuid, key text, fencing_token bigint, serial bigint, seq integer,
        step_id text, name text, digest bigint, number integer, idempotency_key uuid,
        started_at float8, heartbeat_at float8, checkpoint text)
    where s.shard = here and (
        select true from "frozen_schema".records h
        where h.shard = here and h.history = g.history and h.seq > g.seq
          and h.key = g.step_id and h.kind in ('done', 'failed', 'cancelled') limit 1) is null
    on conflict (shard, history, key) do update
    set fencing_token = excluded.fencing_token, serial = excluded.serial,
        step_id = excluded.step_id, name = excluded.name, digest = excluded.digest,
        number = excluded.number, idempotency_key = excluded.idempotency_key,
        started_at = excluded.started_at, heartbeat_at = excluded.heartbeat_at,
        checkpoint = coalesce(excluded.checkpoint, a.checkpoint)
    where (a.fencing_token, a.serial) < (excluded.fencing_token, excluded.serial);
end $$;

CREATE FUNCTION frozen_schema.request_cancel_r2_6bfb8db4(ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(ids[1]);
    moment timestamptz := "frozen_schema".now();
    unbegun text[];
begin
    select array_agg(r.id) into unbegun from unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and r.ended_at is null and (
        r.fencing_token = 0
        or r.permits is not null and not r.admitted and r.resume_plan is null
           and not r.cancel_requested
        or r.reason = 'code' and r.measured_seq = 0);
    perform "frozen_schema".end_as_cancelled_r2_6bfb8db4(unbegun, 'cancel');
    update "frozen_schema".runs r
    set cancel_requested = true, wakeups = r.wakeups + 1, ready = r.owner is null, wake_at = null,
        status = case when r.owner is null then 'queued' else r.status end,
        since = case when r.owner is null then moment else r.since end,
        reason = null, block = null, quarantine_crashes = 0,
        resume_plan = case when r.status <> 'blocked' then r.resume_plan end
    from unnest(ids) g (id)
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) and not r.cancel_requested
      and r.ended_at is null;
end $$;

CREATE FUNCTION frozen_schema.request_permits_r2_6bfb8db4(runs text[], tokens text[], needs jsonb[]) RETURNS void
    LANGUAGE plpgsql STRICT
    AS $$
declare
    priorities jsonb;
    fairs jsonb;
begin
    select jsonb_object_agg(r.id, r.priority), jsonb_object_agg(r.id, r.fair) into priorities, fairs
    from "frozen_schema".by_shard_r2_6bfb8db4(runs) lot, "frozen_schema".priorities_in_r2_6bfb8db4(lot.here, lot.ids) r;
    with filed as (
        insert into "frozen_schema".permit_requests (run, token, lane, is_fair, place, permits)
        select g.run, g.token, md5(concat(g.permits, r.fair || '/' || r.priority))::uuid,
               r.fair is not null, nextval('"frozen_schema".permit_places') - 1e19 * r.priority, g.permits
        from unnest(runs, tokens, needs) g (run, token, permits),
             lateral (select (priorities -> g.run)::integer, fairs ->> g.run) r (priority, fair)
        on conflict do nothing
        returning lane, place, permits -> 0 ->> 'bucket' as bucket
    )
    insert into "frozen_schema".bucket_changes (at, bucket, lane, place)
    select "frozen_schema".now(), bucket, lane, min(place) from filed group by bucket, lane;
end $$;

CREATE FUNCTION frozen_schema.requeue_r2_6bfb8db4(target text, act uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
begin
    update "frozen_schema".runs r
    set status = 'queued', since = moment, ready = r.permits is null or r.admitted,
        wake_at = case when r.permits is not null and not r.admitted then moment end,
        deadline = case when r.ended_at is null then r.deadline end, ended_at = null,
        result = null, reason = null, block = null, tried = null, waiting_on = null,
        crashes = 0, quarantine_crashes = 0, action = act
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
end $$;

CREATE FUNCTION frozen_schema.resolve_r2_6bfb8db4(target text, act uuid, key text, kind text, payload text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(payload);
    select r.shard, r.history, r.format, r.status, r.action, r.waiting_on into run
    from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.format > "frozen_schema".run_format_r2_6bfb8db4() then
        return 'format';
    elsif run.status <> 'blocked' then
        return run.status;
    elsif (key = any (run.waiting_on)) is not true then
        return 'key';
    end if;
    perform "frozen_schema".note_action_r2_6bfb8db4(
        target, act, jsonb_build_object('action', 'resolve', 'key', key), null);
    perform "frozen_schema".append_r2_6bfb8db4(run.shard, run.history, key, kind, payload);
    update "frozen_schema".runs r
    set waiting_on = array_remove(r.waiting_on, key), resume_plan = null, action = act
    where r.shard = run.shard and r.id = target;
    if cardinality(run.waiting_on) = 1 then
        perform "frozen_schema".requeue_r2_6bfb8db4(target, act);
    end if;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.restore_overwritten_state_r2_6bfb8db4(here integer, its_origin uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "frozen_schema".state s set is_overwritten = false
    where s.shard = here and s.origin = its_origin and s.is_overwritten
      and not exists (
          select from "frozen_schema".state n
          where n.shard = here and n.origin = its_origin and not n.is_overwritten
            and n.name = s.name offset 0);
end $$;

CREATE FUNCTION frozen_schema.resume_r2_6bfb8db4(target text, act uuid) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
    refusal text;
begin
    select r.shard, r.history, r.status, r.reason, r.action, r.waiting_on,
           r.resume_plan is not null as has_plan, r.ended_at is null and r.measured_seq = 0 as is_new,
           "frozen_schema".why_not_resumable_r2_6bfb8db4(r.format, r.status, r.reason, r.resume_plan is not null,
                                       r.parent is not null or r.joined) as why_not
    into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif run.action = act then
        return 'ok';
    elsif run.why_not is not null then
        return run.why_not;
    elsif not "frozen_schema".retake_key_r2_6bfb8db4(target) then
        return 'unique';
    end if;

    if run.has_plan then
        refusal := "frozen_schema".apply_resume_plan_r2_6bfb8db4(target, act, 'resume');
    end if;
    if refusal is not null then
        -- A run that failed of its child's failure is retried along with that child, or not at all.
        if run.status = 'failed' then
            return refusal;
        end if;
        update "frozen_schema".runs r set resume_plan = null where r.shard = run.shard and r.id = target;
    end if;
    if run.reason = 'undo' then
        perform "frozen_schema".append_r2_6bfb8db4(run.shard, run.history, key, 'ready', 'null')
        from unnest(run.waiting_on) key;
    elsif run.reason = 'arguments' then
        update "frozen_schema".runs r set accepted = r.measured_seq
        where r.shard = run.shard and r.id = target;
    end if;
    -- A run with no records gets no mark. It can then be cancelled without code that fits it.
    if not run.is_new then
        perform "frozen_schema".note_action_r2_6bfb8db4(target, act, '{"action": "resume"}', null);
    end if;
    perform "frozen_schema".requeue_r2_6bfb8db4(target, act);
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.resume_tree_r2_6bfb8db4(root text, locks boolean, OUT tree text[], OUT refusal text) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    tokens text[] := array[null];
    run record;
    done integer := 0;
    there integer;
begin
    tree := array[root];
    while refusal is null and done < cardinality(tree) loop
        done := done + 1;
        there := "frozen_schema".shard_of(tree[done]);
        if locks then
            perform from "frozen_schema".runs r
            where r.shard = there and r.id = tree[done] for no key update;
        end if;
        select r.resume_plan, r.status, "frozen_schema".why_not_resumable_r2_6bfb8db4(
                   r.format, r.status, r.reason, r.resume_plan is not null, false) as why_not,
               -- The parent of a child that has started over awaits it as others do.
               array(select "frozen_schema".hex_r2_6bfb8db4(r.origin) where r.parent is not null and not exists (
                         select from "frozen_schema".waiters w
                         where w.shard = there and w.origin = r.origin and w.waiter = r.parent)
                     union all
                     select w.token from "frozen_schema".waiters w
                     where w.shard = there and w.origin = r.origin limit 2) as awaited_by
        into run from "frozen_schema".runs r
        where r.shard = there and r.id = tree[done];
        if done > 1 then
            -- It may also have been purged, and its id be another run's by now.
            refusal := case
                when (run.status, run.awaited_by) is distinct from ('failed', array[tokens[done]])
                then 'child' else run.why_not end;
        end if;
        select tree || array_agg(c.child), tokens || array_agg(c.token) into tree, tokens
        from jsonb_to_recordset(run.resume_plan -> 'children') c (child text, token text);
    end loop;
end $$;

CREATE FUNCTION frozen_schema.retake_key_r2_6bfb8db4(target text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    key text[];
    u record;
begin
    select r.unique_key into key from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target and (r.ended_at is null) is false;
    if key is null then
        return true;
    end if;
    u := "frozen_schema".lock_key_r2_6bfb8db4(key);
    if u.holder is null then
        perform "frozen_schema".set_holder_r2_6bfb8db4(key, target);
        insert into "frozen_schema".wakeups (shard, run, kind)
        values ("frozen_schema".shard_of(target), target, 'key');
    end if;
    return u.holder is null;
end $$;

CREATE FUNCTION frozen_schema.return_permits_r2_6bfb8db4(runs text[], tokens text[], only_rates boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with freed as (
        delete from "frozen_schema".permits p using unnest(runs, tokens) g (run, token)
        where p.run = any (array[g.run])
          and p.token between coalesce(g.token, '') and coalesce(g.token, 'z')
          and (p.period is not null or not only_rates)
        returning p.bucket, coalesce(p.period, 0) as period
    )
    insert into "frozen_schema".bucket_changes (at, bucket, freed)
    select "frozen_schema".now() + make_interval(secs => period), bucket, count(*)
    from freed group by bucket, period;
end $$;

CREATE FUNCTION frozen_schema.revision_r2_6bfb8db4(origin uuid, status text, fencing_token bigint, since timestamp with time zone, cancel_requested boolean, action uuid) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select left(encode(sha256(convert_to(concat_ws(' ', origin, cancel_requested,
        case when status in ('queued', 'running', 'parked') then action::text
             else concat_ws(' ', status, fencing_token, extract(epoch from since)) end),
        'UTF8')), 'hex'), 16)
$$;

CREATE FUNCTION frozen_schema.rewind_r2_6bfb8db4(target text, act uuid, shown text, given text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    plan jsonb := given::jsonb;
    seen integer := plan -> 'seen';
    run record;
    awaited jsonb;
begin
    select r.shard, r.origin, r.history, r.status, r.fencing_token, r.parent, r.limited,
           r.unique_key,
           r.ended_at is not null as ended,
           "frozen_schema".revision_r2_6bfb8db4(r.origin, r.status, r.fencing_token, r.since, r.cancel_requested,
                              r.action) as revision
    into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for no key update;
    if not found then
        return 'missing';
    elsif "frozen_schema".has_had_action_r2_6bfb8db4(run.shard, run.history, act) then
        return 'ok';
    elsif shown <> run.revision then
        return 'changed';
    elsif ("frozen_schema".hex_r2_6bfb8db4(run.history), run.status, run.fencing_token) is distinct from
          (plan ->> 'history', plan ->> 'status', (plan -> 'fencing_token')::bigint)
       or (plan -> 'count')::bigint <> (select count(*) from "frozen_schema".records h
                                        where h.shard = run.shard and h.history = run.history) then
        return 'stale';
    elsif not "frozen_schema".retake_key_r2_6bfb8db4(target) then
        return 'unique';
    -- A commit that began before the fence would take this seq too, so only one of the two
    -- succeeds.
    elsif not "frozen_schema".note_action_r2_6bfb8db4(target, act, plan -> 'action', seen + 1) then
        return 'stale';
    end if;

    perform "frozen_schema".set_aside_r2_6bfb8db4(run.shard, run.history, array(
        select jsonb_array_elements(plan -> 'seqs')::integer), 'rewind');
    perform "frozen_schema".go_back_r2_6bfb8db4(target, act, (plan -> 'stays_cancelled')::boolean, array(
        select jsonb_array_elements_text(plan -> 'resumed')));
    delete from "frozen_schema".state s
    where s.shard = run.shard and s.origin = run.origin and s.history = run.history
      and s.position >= (plan -> 'state_position')::integer;
    perform "frozen_schema".restore_overwritten_state_r2_6bfb8db4(run.shard, run.origin);
    perform "frozen_schema".read_again_r2_6bfb8db4(target, plan);
    if plan ? 'call' then
        perform "frozen_schema".ensure_call_r2_6bfb8db4(run.unique_key, plan -> 'call');
    end if;
    perform "frozen_schema".set_children_aside_r2_6bfb8db4(target, array(
        select jsonb_array_elements_text(plan -> 'children')));
    for awaited in select jsonb_array_elements(plan -> 'awaited') loop
        perform "frozen_schema".await_again_r2_6bfb8db4(target, awaited);
    end loop;
    if run.ended then
        perform "frozen_schema".take_back_ending_r2_6bfb8db4(target);
    end if;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.run_format_r2_6bfb8db4() RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$select 2$$;

CREATE FUNCTION frozen_schema.send_briefly_r2_6bfb8db4(text, text, text, text, uuid) RETURNS text
    LANGUAGE plpgsql
    SET lock_timeout TO '50ms'
    AS $_$
begin
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".pass_settings_on();
    end if;
    return "frozen_schema".send_r2_6bfb8db4($1, $2, $3, $4, $5);
end $_$;

CREATE FUNCTION frozen_schema.send_or_hold_r2_6bfb8db4(target text, event text, payload text, event_id text, hold double precision) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    its_shard integer;
    expiry timestamptz := "frozen_schema".now() + make_interval(secs => hold);
    its_seq bigint;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(payload), "frozen_schema".pass_settings_on(),
            "frozen_schema".end_hold_r2_6bfb8db4(target, event_id);
    its_shard := "frozen_schema".shard_of(target);  -- only now, in case that waited for `distribute`
    -- The hold is inserted even if the run exists, so that a repeat of this send, which may not see
    -- the run yet, conflicts with it.
    insert into "frozen_schema".holds (shard, run, id, name, held_until)
    values (its_shard, target, event_id, event, expiry) on conflict do nothing;
    if not found then
        return 'ok';
    elsif exists (select from "frozen_schema".runs r where r.shard = its_shard and r.id = target) then
        delete from "frozen_schema".holds h
        where h.shard = its_shard and h.run = target and h.id = event_id;
        return "frozen_schema".send_r2_6bfb8db4(target, event, payload, event_id);
    end if;
    insert into "frozen_schema".events (shard, run, name, kind, value, held_until)
    values (its_shard, target, event, 'done', payload, expiry) returning seq into its_seq;
    update "frozen_schema".holds h set seq = its_seq
    where h.shard = its_shard and h.run = target and h.id = event_id;
    -- The run may be starting just now, and read its inbox before this commits.
    insert into "frozen_schema".wakeups (shard, run, kind) values (its_shard, target, 'event');
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.send_r2_6bfb8db4(target text, event text, payload text, event_id text, me uuid DEFAULT NULL::uuid) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    run record;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(payload);
    select r.shard, r.origin, r.status, r.ended_at is not null as ended, exists (
               select from "frozen_schema".holds h
               where h.shard = "frozen_schema".shard_of(target) and h.run = r.id and h.id = event_id
                 and (h.held_until >= r.created_at) is true) as was_held
    into run
    from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target for key share;
    if not found then
        return case when "frozen_schema".turns_up_r2_6bfb8db4(target)
                    then "frozen_schema".send_r2_6bfb8db4(target, event, payload, event_id, me) else 'missing' end;
    elsif run.was_held then
        return 'ok';
    elsif run.ended then
        perform from "frozen_schema".event_ids e
        where e.shard = run.shard and e.origin = run.origin and e.id = event_id;
        return case when found then 'ok' else run.status end;
    end if;
    insert into "frozen_schema".event_ids (shard, origin, id) values (run.shard, run.origin, event_id)
    on conflict do nothing;
    if found then
        insert into "frozen_schema".events (shard, run, name, kind, value)
        values (run.shard, target, event, 'done', payload);
        if "frozen_schema".wake_r2_6bfb8db4(run.shard, target, 'event', me) then
            return 'woken';
        end if;
    end if;
    return 'ok';
end $$;

CREATE FUNCTION frozen_schema.serving_key_r2_6bfb8db4(held text[]) RETURNS text
    LANGUAGE plpgsql
    AS $$
declare
    lacking text := (select string_agg(k.id, ' and ') from "frozen_schema".encryption_keys k
                     where k.id <> 'clear' and k.id <> all (held));
begin
    perform "frozen_schema".check_key_r2_6bfb8db4(coalesce(held[1], 'clear'), 'serve');
    if lacking is not null then
        raise using errcode = '22E01', message = format(
            'the schema is encrypted, and this process lacks the key %s, so it cannot serve. '
            'Restart it with the schema''s keys in EVERYSTEP_ENCRYPTION_KEYS', lacking);
    end if;
    return held[1];
end $$;

CREATE FUNCTION frozen_schema.set_aside_r2_6bfb8db4(its_shard integer, its_history uuid, seqs integer[], action text) RETURNS void
    LANGUAGE sql
    AS $$
    update "frozen_schema".records h set set_aside_by = action, set_aside_at = "frozen_schema".now()
    where h.shard = its_shard and h.history = its_history and h.set_aside_at is null
      and (h.seq in (select unnest(seqs))) is true  -- hashed, where `any` would walk the array
$$;

CREATE FUNCTION frozen_schema.set_children_aside_r2_6bfb8db4(target text, ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    child text;
    was record;
begin
    foreach child in array array(select unnest(ids) collate "C" order by 1) loop
        select r.shard, r.origin, r.parent into was from "frozen_schema".runs r
        where r.shard = "frozen_schema".shard_of(child) and r.id = child for no key update;
        delete from "frozen_schema".waiters w
        where w.shard = was.shard and w.origin = was.origin and w.waiter = target;
        if was.parent = target then
            update "frozen_schema".runs r set is_set_aside = true
            where r.shard = was.shard and r.id = child;
            perform "frozen_schema".cancel_r2_6bfb8db4(child, false);
        end if;
    end loop;
end $$;

CREATE FUNCTION frozen_schema.set_holder_r2_6bfb8db4(key text[], target text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "frozen_schema".uniques k set holder = target
    where k.workflow = key[1] and k.value = key[2];
end $$;

CREATE FUNCTION frozen_schema.set_plan_aside_r2_6bfb8db4(target text, cause text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    run record;
begin
    select r.shard, r.history, r.resume_plan into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    perform "frozen_schema".set_aside_r2_6bfb8db4(run.shard, run.history, array(
        select jsonb_array_elements(run.resume_plan -> 'seqs')::integer), cause);
end $$;

CREATE FUNCTION frozen_schema.set_state_r2_6bfb8db4(here integer, ids text[], changes jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    retagged text[];
begin
    retagged := array(
        select ids[g.n] from jsonb_to_recordset(changes) g (n integer, tags jsonb)
        where g.tags <> '{}');
    if retagged <> '{}' then
        perform "frozen_schema".unindex_tags_r2_6bfb8db4(here, retagged);
    end if;
    perform "frozen_schema".mark_overwritten_state_r2_6bfb8db4(here, ids, changes);
    with changed as (
        update "frozen_schema".runs r
        set state_position = greatest(r.state_position, g.position),
            tags = case when g.tags = '{}' then r.tags else coalesce(r.tags, '{}') || g.tags end
        from jsonb_to_recordset(changes) g (n integer, position integer, state jsonb, tags jsonb)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, ids[g.n], here)
        returning r.shard, r.origin, r.history, g.position, g.state
    )
    insert into "frozen_schema".state (shard, origin, history, position, name, value)
    select c.shard, c.origin, c.history, c.position, s.key, s.value
    from changed c, jsonb_each_text(c.state) s
    on conflict (shard, origin, is_overwritten, name) do update set value = excluded.value;
    if retagged <> '{}' then
        perform "frozen_schema".index_tags_r2_6bfb8db4(here, retagged);
    end if;
end $$;

CREATE FUNCTION frozen_schema.shard_of(name text) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$select hashtext(name) & 0$$;

CREATE FUNCTION frozen_schema.shard_of_all_r2_6bfb8db4(ids text[]) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when "frozen_schema".is_distributed_r2_6bfb8db4() then "frozen_schema".only_shard_r2_6bfb8db4(ids) else 0 end
$$;

CREATE FUNCTION frozen_schema.shards() RETURNS integer[]
    LANGUAGE sql IMMUTABLE
    AS $$ select '{0}'::integer[] $$;

CREATE FUNCTION frozen_schema.shards_but_r2_6bfb8db4(down integer[]) RETURNS integer[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
    if down = '{}' then
        return "frozen_schema".shards();
    end if;
    return array(select s from unnest("frozen_schema".shards()) s where s <> all (down));
end $$;

CREATE FUNCTION frozen_schema.shut_out_r2_6bfb8db4(here integer, lease uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform from "frozen_schema".shard_leases l where l.shard = here and l.id = lease
    for update skip locked;
    if found then
        delete from "frozen_schema".shard_leases l where l.shard = here and l.id = lease;
        return true;
    end if;
    return not exists (select from "frozen_schema".shard_leases l where l.shard = here and l.id = lease);
end $$;

CREATE FUNCTION frozen_schema.size_of_r2_6bfb8db4(bucket text, asked bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
declare
    its_name text := "frozen_schema".limit_of_r2_6bfb8db4(bucket);
    for_all integer;
begin
    if not starts_with(bucket, 'limit ') then
        return asked;
    end if;
    select o.size into for_all from "frozen_schema".limit_overrides o
    where o.name = its_name and o.key = '';
    return case when for_all = 0 then 0 else coalesce(
        (select o.size from "frozen_schema".limit_overrides o
         where o.name = its_name
           and o.key = substr(bucket, length(its_name) + 2)),
        for_all,
        (select d.size from "frozen_schema".limits d where d.name = its_name),
        asked) end;
end $$;

CREATE FUNCTION frozen_schema.sizes_in_r2_6bfb8db4(here integer, ids text[]) RETURNS TABLE(id text, size bigint)
    LANGUAGE sql STABLE
    AS $$
    select r.id, r.history_bytes + "frozen_schema".bytes_of(r.input)
    from unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here)
$$;

CREATE FUNCTION frozen_schema.start_briefly_r2_6bfb8db4(me uuid, given jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET lock_timeout TO '10ms'
    AS $$
begin
    return "frozen_schema".start_runs_r2_6bfb8db4(me, given);
end $$;

CREATE FUNCTION frozen_schema.start_in_transaction_r2_6bfb8db4(given text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    runs jsonb := given::jsonb;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(runs #>> '{0,input}');
    return "frozen_schema".start_runs_r2_6bfb8db4(null, runs);
end $$;

CREATE FUNCTION frozen_schema.start_over_r2_6bfb8db4(target text, given jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    run record;
    children text[];
    act uuid := given ->> 'origin';
begin
    select r.shard, r.origin, r.history into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target and r.is_set_aside
      and (r.ended_at is null) is false for no key update;
    if not found then
        return;
    end if;
    children := "frozen_schema".children_in_r2_6bfb8db4(run.shard, run.history);
    perform "frozen_schema".note_action_r2_6bfb8db4(target, act, '{"action": "rewind"}', null);
    perform "frozen_schema".set_aside_r2_6bfb8db4(run.shard, run.history, array(
        select h.seq from "frozen_schema".records h
        where h.shard = run.shard and h.history = run.history
          and h.kind not in ('action', 'renamed')), 'rewind');
    delete from "frozen_schema".state s where s.shard = run.shard and s.origin = run.origin;
    update "frozen_schema".runs r
    set is_set_aside = false, parent_history = g.history, workflow = g.workflow, input = g.input,
        fingerprint = g.fingerprint, timeout = g.timeout, permits = g.permits, held = g.held,
        queue = g.queue
    from jsonb_to_recordset(jsonb_build_array(given)) g (
        history uuid, workflow text, input text, fingerprint text, timeout float8, permits jsonb,
        held text[], queue text)
    where r.shard = run.shard and r.id = target;
    perform "frozen_schema".go_back_r2_6bfb8db4(target, act, false, '{}');
    perform "frozen_schema".set_children_aside_r2_6bfb8db4(target, children);
end $$;

CREATE FUNCTION frozen_schema.start_runs_r2_6bfb8db4(me uuid, given jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $_$
declare
    parents text[];
    ranks jsonb;
    lot record;
    inserted integer := 0;
    wanted record;
    existing record;
    origins text[];
    verdicts text[];
    verdict text;
begin
    if given @? '$[*].parent' then
        parents := array(select distinct jsonb_path_query(given, '$[*].parent') #>> '{}');
        select jsonb_object_agg(p.id, p.rank) into ranks
        from unnest(parents) g (id), "frozen_schema".runs p
        where "frozen_schema".has_key_r2_6bfb8db4(p.shard, p.id, g.id, "frozen_schema".shard_of(parents[1]));
    end if;
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".pass_settings_on();
        for lot in
            select "frozen_schema".shard_of(g.run ->> 'id') as here,
                   jsonb_agg(g.run || jsonb_build_object('place', g.n) order by g.n) as runs
            from jsonb_array_elements(given) with ordinality g (run, n) group by 1 order by 1
        loop
            if lot.runs @? '$[*].local' then
                perform "frozen_schema".hold_lease_in_r2_6bfb8db4(lot.here, me);
            end if;
            inserted := inserted + "frozen_schema".insert_runs_r2_6bfb8db4(lot.here, me, lot.runs, ranks);
        end loop;
    else
        inserted := "frozen_schema".insert_runs_r2_6bfb8db4(0, me, given, ranks);
    end if;
    if inserted = jsonb_array_length(given) then
        return null;
    elsif "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".need_coordinator_r2_6bfb8db4();
    end if;

    for wanted in
        select * from jsonb_to_recordset(given) g (
            id text, origin text, workflow text, input text, fingerprint text, parent text,
            compared_with text, is_same boolean)
        order by g.id collate "C"
    loop
        -- The lock keeps retention away. It also writes WAL, so this commit waits for a
        -- synchronous standby even if it only confirms an earlier one.
        select r.origin, r.owner, r.fencing_token, r.status,
               r.is_set_aside and r.parent = wanted.parent as starts_over,
               r.joined and exists (
                   select from "frozen_schema".waiters w where w.shard = "frozen_schema".shard_of(wanted.id)
                   and w.origin = r.origin and w.token = wanted.origin) as has_joined,
               -- Ciphertexts cannot be compared here, so the worker has done that. A run whose id
               -- was made up may have no fingerprint, until it uses continue_as.
               case when wanted.compared_with is not null then wanted.is_same
                    when r.fingerprint is not null then r.fingerprint = wanted.fingerprint
                    else (r.workflow, r.input) = (wanted.workflow, wanted.input) end as is_same
        into existing from "frozen_schema".runs r
        where r.shard = "frozen_schema".shard_of(wanted.id) and r.id = wanted.id for key share;
        if not found then
            raise serialization_failure using message = 'the run was deleted meanwhile; try again';
        elsif existing.origin = wanted.origin::uuid then
            verdict := case when (existing.owner, existing.fencing_token, existing.status)
                                 = (me, 1, 'running') then 'created' else 'attached' end;
        elsif existing.has_joined then  -- this is a repeat
            verdict := 'attached';
        elsif existing.starts_over then
            verdict := 'attached';
            perform "frozen_schema".start_over_r2_6bfb8db4(wanted.id, jsonb_path_query_first(
                given, '$[*] ? (@.origin == $it)', jsonb_build_object('it', wanted.origin)));
            perform "frozen_schema".join_run_r2_6bfb8db4(wanted.id, wanted.origin, wanted.parent);
        elsif wanted.compared_with <> "frozen_schema".hex_r2_6bfb8db4(existing.origin) then
            raise serialization_failure using message = 'the id is taken; compare and try again';
        elsif existing.is_same then
            verdict := 'attached';
            if wanted.parent is not null then
                perform "frozen_schema".join_run_r2_6bfb8db4(wanted.id, wanted.origin, wanted.parent);
            end if;
        else
            verdict := 'conflict';
        end if;
        origins := origins || wanted.origin;
        verdicts := verdicts || verdict;
    end loop;
    return jsonb_object(origins, verdicts);
end $_$;

CREATE FUNCTION frozen_schema.start_scheduled_r2_6bfb8db4(runs jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "frozen_schema".start_runs_r2_6bfb8db4(null, coalesce(jsonb_agg(
        s.options || g.run || jsonb_build_object('workflow', s.workflow, 'input', s.input)
        order by g.n), '[]'))
    from jsonb_array_elements(runs) with ordinality g (run, n), "frozen_schema".schedules s
    where s.name = any (array[g.run ->> 'schedule']);
end $$;

CREATE FUNCTION frozen_schema.start_unique_r2_6bfb8db4(its_value text, given text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    wanted jsonb := given::jsonb;
    run jsonb := wanted -> 'run';
    id text := run ->> 'id';
    key text[] := array[run ->> 'workflow', its_value];
    debounce float8 := wanted -> 'debounce';
    max_wait float8 := wanted -> 'max_wait';
    u record := "frozen_schema".lock_key_r2_6bfb8db4(key);
    due timestamptz;
begin
    perform "frozen_schema".storable_r2_6bfb8db4(run ->> 'input');
    if exists (select from "frozen_schema".runs r
               where r.shard = "frozen_schema".shard_of(run ->> 'id') and r.id = run ->> 'id') then
        perform "frozen_schema".drop_if_free_r2_6bfb8db4(key);
        return case when "frozen_schema".start_runs_r2_6bfb8db4(null, jsonb_build_array(run)) ->> (run ->> 'origin')
                         is distinct from 'conflict' then id end;
    elsif u.holder is null then
        perform "frozen_schema".set_holder_r2_6bfb8db4(
            key, "frozen_schema".start_with_key_r2_6bfb8db4(run, key, least(debounce, max_wait)));
        return id;
    elsif debounce is null then
        perform "frozen_schema".stop_backing_off_r2_6bfb8db4(u.holder, u.idle_turns);
        return u.holder;
    end if;

    id := coalesce(u.behind, u.holder);
    due := "frozen_schema".edit_waiting_r2_6bfb8db4(id, run, u.behind is not null, debounce, max_wait);
    if due is null then
        id := "frozen_schema".start_with_key_r2_6bfb8db4(run, key, 0);
        due := "frozen_schema".now() + make_interval(secs => least(debounce, max_wait));
        update "frozen_schema".runs r set wake_at = null
        where r.shard = "frozen_schema".shard_of(run ->> 'id') and r.id = run ->> 'id';
    end if;
    if id <> u.holder then
        update "frozen_schema".uniques k set behind = id, behind_at = due
        where k.workflow = key[1] and k.value = key[2];
    end if;
    return id;
end $$;

CREATE FUNCTION frozen_schema.start_with_key_r2_6bfb8db4(run jsonb, key text[], delay double precision) RETURNS text
    LANGUAGE plpgsql
    AS $$
begin
    if delay is not null then
        run := run || jsonb_build_object('delay', delay);
    end if;
    if "frozen_schema".start_runs_r2_6bfb8db4(null, jsonb_build_array(run)) is not null then
        raise serialization_failure using message = 'the id was taken meanwhile; try again';
    end if;
    update "frozen_schema".runs r set unique_key = key
    where r.shard = "frozen_schema".shard_of(run ->> 'id') and r.id = run ->> 'id';
    return run ->> 'id';
end $$;

CREATE FUNCTION frozen_schema.state_of_ask_r2_6bfb8db4(target text, ask text) RETURNS TABLE(run_status text, label text, status text, seq bigint, answer text)
    LANGUAGE sql STABLE
    AS $$
    select r.status, a.label, a.status, a.seq,
           case when a.status in ('done', 'failed') then a.value end
    from "frozen_schema".runs r left join lateral (
        select * from "frozen_schema".asks a
        where a.shard = "frozen_schema".shard_of(target) and a.origin = r.origin and a.id = ask
        order by a.id limit 1
    ) a on true
    where r.shard = "frozen_schema".shard_of(target) and r.id = target limit 1
$$;

CREATE FUNCTION frozen_schema.status_for_r2_6bfb8db4(status text, is_set_aside boolean, parent text, waiter text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when is_set_aside and parent = waiter then 'again' else status end
$$;

CREATE FUNCTION frozen_schema.stop_backing_off_r2_6bfb8db4(target text, idle_turns integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if idle_turns > 0 then
        update "frozen_schema".runs r set wake_at = "frozen_schema".now()
        where r.shard = "frozen_schema".shard_of(target) and r.id = target and r.fencing_token = 0
          and (r.wake_at > "frozen_schema".now()) is true;
    end if;
end $$;

CREATE FUNCTION frozen_schema.storable_r2_6bfb8db4(payload text) RETURNS text
    LANGUAGE plpgsql STRICT
    AS $$
begin
    if exists (select from "frozen_schema".encryption_keys) then
        perform "frozen_schema".check_key_r2_6bfb8db4("frozen_schema".key_of_r2_6bfb8db4(payload), 'store values');
    end if;
    return payload;
end $$;

CREATE FUNCTION frozen_schema.stray_wakeups_r2_6bfb8db4(here integer) RETURNS bigint[]
    LANGUAGE sql STABLE
    AS $$
    select array_agg(n.seq)
    from (select * from "frozen_schema".wakeups where shard = here order by seq limit 1000) n
    where (select 1 from "frozen_schema".runs r where r.shard = here and r.id = n.run) is null
$$;

CREATE FUNCTION frozen_schema.summaries_r2_6bfb8db4(here integer, ids text[], revisions boolean) RETURNS TABLE(id text, workflow text, status text, priority integer, parent text, created_at timestamp with time zone, since timestamp with time zone, ended_at timestamp with time zone, error text, reason text, block text, waiting_on text[], tags text, revision text)
    LANGUAGE sql STABLE
    AS $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.workflow, r.status, r.priority, r.parent, r.created_at, r.since, r.ended_at,
               case when r.status = 'failed' and not revisions then r.result end, r.reason,
               case when not revisions then r.block end,
               case when r.status = 'blocked' then r.waiting_on end, r.tags::text,
               case when revisions then "frozen_schema".revision_r2_6bfb8db4(
                   r.origin, r.status, r.fencing_token, r.since, r.cancel_requested, r.action) end
        from "frozen_schema".runs r where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) limit 1) r
$$;

CREATE FUNCTION frozen_schema.survey_r2_6bfb8db4(reachable integer[], served text[], with_blocked boolean, moment timestamp with time zone, OUT with_timers integer[], OUT with_wakeups integer[], OUT with_runs integer[], OUT next_timer timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
begin
    select coalesce(array_agg(shard order by shard) filter (where timer <= moment), '{}'),
           coalesce(array_agg(shard order by shard) filter (where has_wakeups), '{}'),
           coalesce(array_agg(shard order by shard) filter (where has_runs), '{}'), min(timer)
    into with_timers, with_wakeups, with_runs, next_timer from (
        -- Citus leaves a shard out only if every table's own condition does.
        select s.shard,
               (select min(r.wake_at) from "frozen_schema".runs r
                where r.shard = s.shard and r.shard = any (reachable)),
               exists (select from "frozen_schema".wakeups n
                       where n.shard = s.shard and n.shard = any (reachable)),
               exists (select from "frozen_schema".runs r
                       where r.shard = s.shard and r.shard = any (reachable)
                         and r.ready and r.workflow = any (served))
               or with_blocked and exists (
                   select from "frozen_schema".runs r
                   where r.shard = s.shard and r.shard = any (reachable)
                     and r.status = 'blocked' and r.workflow = any (served))
        from "frozen_schema".shards s where s.shard = any (reachable)
    ) s (shard, timer, has_wakeups, has_runs);
end $$;

CREATE FUNCTION frozen_schema.sweep_deliveries_r2_6bfb8db4(given jsonb, max_rows integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
    deleted bigint;
begin
    delete from "frozen_schema".deliveries d using (
        select d.* from jsonb_to_recordset(given) g (origin uuid, kept integer), lateral (
            select d.workflow, d.value, d.id from "frozen_schema".deliveries d
            where d.origin = g.origin and d.seq <= (
                select n.seq from "frozen_schema".deliveries n where n.origin = g.origin
                order by n.seq desc offset g.kept limit 1)
            order by d.seq offset 0) d
        limit max_rows) g
    where d.workflow = any (array[g.workflow]) and d.value = g.value and d.id = g.id;
    get diagnostics deleted = row_count;
    return deleted;
end $$;

CREATE FUNCTION frozen_schema.sweep_holds_r2_6bfb8db4(most integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    here integer;
    hold record;
begin
    foreach here in array "frozen_schema".shards() loop
        for hold in
            select h.run, h.id from "frozen_schema".holds h
            where "frozen_schema".in_shard_r2_6bfb8db4(h.shard, here) and h.held_until < moment
            order by h.held_until limit most for update skip locked
        loop
            perform "frozen_schema".end_hold_r2_6bfb8db4(hold.run, hold.id);
            most := most - 1;
        end loop;
    end loop;
    return most = 0;
end $$;

CREATE FUNCTION frozen_schema.sweep_progress_r2_6bfb8db4(max_rows integer, max_bytes bigint, grace double precision) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    cutoff timestamptz := "frozen_schema".now() - make_interval(secs => grace);
    here integer;
begin
    foreach here in array "frozen_schema".shards() loop
        delete from "frozen_schema".progress p using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select p.shard, p.origin, p.seq, octet_length(p.value) as size
                from "frozen_schema".progress p
                where "frozen_schema".in_shard_r2_6bfb8db4(p.shard, here) and p.ended_at < cutoff
                order by p.ended_at limit max_rows for update skip locked) p) g
        where g.before < max_bytes and p.shard = any (array[g.shard])
          and "frozen_schema".in_shard_r2_6bfb8db4(p.shard, here) and p.origin = g.origin and p.seq = g.seq;
        if found then
            return true;
        end if;
    end loop;
    return false;
end $$;

CREATE FUNCTION frozen_schema.sweep_r2_6bfb8db4(max_rows integer, max_bytes bigint, kept_ids integer, kept_values integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    here integer;
    histories uuid[];
    runs jsonb;
begin
    foreach here in array "frozen_schema".shards() loop
        with taken as materialized (
            select * from "frozen_schema".leftovers l where l.shard = here order by l.history limit 200
            for update skip locked
        )
        select (select array_agg(history) from taken), jsonb_agg(r) into histories, runs from (
            select origin, bool_or(purged) as purged,
                   case when bool_or(purged) then 0 else kept_ids end as kept,
                   max(published) - kept_values as last_value
            from taken group by origin) r;
        continue when histories is null;
        if "frozen_schema".sweep_shard_r2_6bfb8db4(here, histories, runs, max_rows, max_bytes)
           + "frozen_schema".sweep_deliveries_r2_6bfb8db4(runs, max_rows) = 0 then
            delete from "frozen_schema".leftovers l
            using (select here, unnest(histories) offset 0) g (shard, history)
            where "frozen_schema".joins_shard_r2_6bfb8db4(l.shard, g.shard, here) and l.history = g.history;
        end if;
        return true;
    end loop;
    return false;
end $$;

CREATE FUNCTION frozen_schema.sweep_shard_r2_6bfb8db4(here integer, histories uuid[], given jsonb, max_rows integer, max_bytes bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
    deleted bigint;
begin
    with runs as (
        select * from jsonb_to_recordset(given)
            g (origin uuid, purged boolean, kept integer, last_value bigint)
    ), records as (
        delete from "frozen_schema".records h using (
            select shard, history, max(seq) as last from (
                select *, sum(size) over (rows unbounded preceding) - size as before from (
                    select h.* from unnest(histories) g (history), lateral (
                        select h.shard, h.history, h.seq, octet_length(h.value) as size
                        from "frozen_schema".records h
                        where h.shard = here and h.history = g.history
                        order by h.seq offset 0) h
                    limit max_rows) h) h
            where before < max_bytes group by shard, history) g
        where "frozen_schema".joins_shard_r2_6bfb8db4(h.shard, g.shard, here) and h.history = g.history
          and h.seq <= g.last
        returning 1
    ), progress as (
        delete from "frozen_schema".progress p using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select p.* from runs g, lateral (
                    select p.shard, p.origin, p.seq, octet_length(p.value) as size
                    from "frozen_schema".progress p
                    where p.shard = here and p.origin = g.origin
                      and p.seq <= case when g.purged then 1::bigint << 62 else g.last_value end
                    offset 0) p
                limit max_rows) p) g
        where g.before < max_bytes and "frozen_schema".joins_shard_r2_6bfb8db4(p.shard, g.shard, here)
          and p.origin = g.origin and p.seq = g.seq
        returning 1
    ), event_ids as (
        delete from "frozen_schema".event_ids e using (
            select e.* from runs g, lateral (
                select e.shard, e.origin, e.id from "frozen_schema".event_ids e
                where e.shard = here and e.origin = g.origin and e.seq > 0 and e.seq <= (
                    select n.seq from "frozen_schema".event_ids n
                    where n.shard = here and n.origin = g.origin and n.seq > 0
                    order by n.seq desc offset g.kept limit 1)
                order by e.seq offset 0) e
            limit max_rows) g
        where "frozen_schema".joins_shard_r2_6bfb8db4(e.shard, g.shard, here) and e.origin = g.origin
          and e.id = g.id
        returning 1
    ), attempts as (
        delete from "frozen_schema".attempts a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from unnest(histories) g (history), lateral (
                    select a.shard, a.history, a.key,
                           coalesce(octet_length(a.checkpoint), 0) as size
                    from "frozen_schema".attempts a where a.shard = here and a.history = g.history
                    offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and "frozen_schema".joins_shard_r2_6bfb8db4(a.shard, g.shard, here)
          and a.history = g.history and a.key = g.key
        returning 1
    ), waiters as (
        delete from "frozen_schema".waiters w using (
            select w.* from runs g, lateral (
                select w.shard, w.origin, w.token from "frozen_schema".waiters w
                where g.purged and w.shard = here and w.origin = g.origin
                offset 0) w
            limit max_rows) g
        where "frozen_schema".joins_shard_r2_6bfb8db4(w.shard, g.shard, here) and w.origin = g.origin
          and w.token = g.token
        returning 1
    ), state as (
        delete from "frozen_schema".state s using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select s.* from runs g, lateral (
                    select s.shard, s.origin, s.is_overwritten, s.name, octet_length(s.value) as size
                    from "frozen_schema".state s
                    where g.purged and s.shard = here and s.origin = g.origin offset 0) s
                limit max_rows) s) g
        where g.before < max_bytes and "frozen_schema".joins_shard_r2_6bfb8db4(s.shard, g.shard, here)
          and s.origin = g.origin and s.is_overwritten = g.is_overwritten and s.name = g.name
        returning 1
    ), asks as (
        delete from "frozen_schema".asks a using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select a.* from runs g, lateral (
                    select a.shard, a.origin, a.id, coalesce(octet_length(a.value), 0) as size
                    from "frozen_schema".asks a
                    where a.shard = here and a.origin = g.origin and a.seq > 0 and a.seq <= (
                        select n.seq from "frozen_schema".asks n
                        where n.shard = here and n.origin = g.origin and n.seq > 0
                        order by n.seq desc offset g.kept limit 1)
                      and (g.purged or a.status not in ('pending', 'taken'))
                    order by a.seq offset 0) a
                limit max_rows) a) g
        where g.before < max_bytes and "frozen_schema".joins_shard_r2_6bfb8db4(a.shard, g.shard, here)
          and a.origin = g.origin and a.id = g.id
        returning 1
    )
    select count(*) into deleted from (
        table records union all table progress union all table event_ids union all table attempts
        union all table waiters union all table state union all table asks) d;
    return deleted;
end $$;

CREATE FUNCTION frozen_schema.sweep_wakeups_r2_6bfb8db4(here integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    strays bigint[] := "frozen_schema".stray_wakeups_r2_6bfb8db4(here);
    purged text[];
begin
    if strays is not null then
        perform "frozen_schema".await_commits_r2_6bfb8db4(here);
        strays := array(
            select unnest(strays) intersect select unnest("frozen_schema".stray_wakeups_r2_6bfb8db4(here)));
        with gone as (
            delete from "frozen_schema".wakeups w where w.shard = here and w.seq = any (strays)
            returning w.run
        )
        select array_agg(distinct run) into purged from gone;
        delete from "frozen_schema".events e using unnest(purged) g (id)
        where "frozen_schema".has_key_r2_6bfb8db4(e.shard, e.run, g.id, here) and e.name = '' and not exists (
            select from "frozen_schema".runs r where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here));
    end if;
end $$;

CREATE FUNCTION frozen_schema.tagged_r2_6bfb8db4(statuses text[], its_workflow text, prefix text, its_parent text, created_from timestamp with time zone, created_to timestamp with time zone, ended_from timestamp with time zone, ended_to timestamp with time zone, wanted jsonb, after_at timestamp with time zone, after_id text, most bigint) RETURNS TABLE(id text, created_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
declare
    few constant integer := 2000;
    oldest timestamptz := coalesce(created_from, '-infinity');
    rarest record;
    batch text[];
    size bigint := least(most, few);
    is_last boolean;
    matched bigint;
begin
    if after_at is null or created_to <= after_at then
        after_at := coalesce(created_to, 'infinity');
        after_id := '';
    end if;
    select w.key, w.value, s.runs into rarest from jsonb_each_text(wanted) w, lateral (
        select count(*) as runs, min(t.created_at) as reach
        from "frozen_schema".with_tag_r2_6bfb8db4(w.key, w.value, oldest, after_at, after_id, few) t) s
    order by s.runs, s.reach limit 1;

    if rarest.runs = few and (its_parent is not null or prefix <> ''
                              or coalesce(ended_from, ended_to) is not null) then
        batch := array(select c.id from unnest("frozen_schema".shards()) here, "frozen_schema".candidates_r2_6bfb8db4(
            here, null, null, prefix, its_parent, null, null, ended_from, ended_to, false, few) c
            limit few);
    end if;
    if rarest.runs = few and (statuses is not null or its_workflow is not null)
        and coalesce(cardinality(batch), few) = few then
        batch := array(select w.id from "frozen_schema".pairs_by_shard_r2_6bfb8db4(statuses, its_workflow) p,
            "frozen_schema".walk_r2_6bfb8db4(p.here, p.statuses, p.workflows, '', created_from, created_to, null,
                           null, null, null, few) w limit few);
    end if;
    is_last := coalesce(cardinality(batch) < few, false);

    loop
        if not is_last then
            batch := array(select t.run from "frozen_schema".with_tag_r2_6bfb8db4(
                rarest.key, rarest.value, oldest, after_at, after_id, size) t);
            is_last := cardinality(batch) < size;
        end if;
        return query
            select r.id, r.created_at
            from "frozen_schema".by_shard_r2_6bfb8db4(batch) lot, "frozen_schema".tags_of_r2_6bfb8db4(lot.here, lot.ids) r
            where r.tags @> wanted and (statuses is null or r.status = any (statuses))
              and (its_workflow is null or r.workflow = its_workflow) and starts_with(r.id, prefix)
              and (its_parent is null or r.parent = its_parent) and r.created_at >= oldest
              and (r.created_at, r.id collate "C") < (after_at, after_id)
              and "frozen_schema".ended_in_r2_6bfb8db4(r.ended_at, ended_from, ended_to)
            order by r.created_at desc, r.id collate "C" desc limit most;
        get diagnostics matched = row_count;
        most := most - matched;
        exit when is_last or most = 0;
        select r.created_at, r.id into after_at, after_id from "frozen_schema".runs r
        where r.shard = "frozen_schema".shard_of(batch[size]) and r.id = batch[size];
        size := least(2 * size, few);
    end loop;
end $$;

CREATE FUNCTION frozen_schema.tags_of_r2_6bfb8db4(here integer, ids text[]) RETURNS TABLE(id text, tags jsonb, status text, workflow text, parent text, created_at timestamp with time zone, ended_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select r.* from unnest(ids) g (id), lateral (
        select r.id, r.tags, r.status, r.workflow, r.parent, r.created_at, r.ended_at
        from "frozen_schema".runs r where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) limit 1) r
$$;

CREATE FUNCTION frozen_schema.take_ask_r2_6bfb8db4(target text, ask bigint, taking record) RETURNS text
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    AS $$
declare
    moment timestamptz := clock_timestamp();
    its_origin uuid;
    its_id text;
begin
    select r.origin into its_origin from "frozen_schema".runs r
    where r.shard = taking.shard and r.id = target;
    -- Written as a range with an order, so that the planner must use the index by age.
    select a.id into its_id from "frozen_schema".asks a
    where a.shard = taking.shard and a.origin = its_origin and a.seq > 0
      and a.seq between ask and ask
    order by a.seq limit 1;
    update "frozen_schema".asks a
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
    delete from "frozen_schema".asks a
    where a.shard = taking.shard and a.origin = its_origin and a.id = its_id
      and (a.seq = ask and a.status = 'pending') is true;
    return 'withdrawn';
end $$;

CREATE FUNCTION frozen_schema.take_back_ending_r2_6bfb8db4(target text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    run record;
    told record;
begin
    select r.shard, r.origin, r.parent into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    for told in
        select w.waiter, w.token from "frozen_schema".waiters w
        where w.shard = run.shard and w.origin = run.origin
    loop
        perform "frozen_schema".withdraw_ending_r2_6bfb8db4(told.waiter, told.token);
    end loop;
    perform "frozen_schema".withdraw_ending_r2_6bfb8db4(run.parent, "frozen_schema".hex_r2_6bfb8db4(run.origin));
    -- It shares an ancestor's permit only while that one has it.
    if not exists (select from "frozen_schema".runs p
                   where p.shard = "frozen_schema".shard_of(run.parent) and p.id = run.parent
                     and (p.ended_at is null) is true) then
        update "frozen_schema".runs r set held = null where r.shard = run.shard and r.id = target;
    end if;
end $$;

CREATE FUNCTION frozen_schema.take_back_r2_6bfb8db4(target text, expired_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(target);
begin
    update "frozen_schema".runs r
    set status = 'queued', ready = true, owner = null, since = "frozen_schema".now(),
        crashes = case when expired_at is null then 1 else least(r.crashes + 1, 100) end,
        crashed_after = extract(epoch from expired_at - r.since),
        (measured_seq, history_bytes) = (
            select coalesce(max(h.seq), r.measured_seq),
                   r.history_bytes
                   + coalesce(sum("frozen_schema".record_bytes_r2_6bfb8db4(h.key, h.name, h.value)), 0)
            from "frozen_schema".records h
            where h.shard = here and h.history = r.history and h.seq > r.measured_seq)
    where r.shard = here and r.id = target;
end $$;

CREATE FUNCTION frozen_schema.take_up_plan_r2_6bfb8db4(target text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    moment timestamptz := "frozen_schema".now();
    run record;
begin
    select r.status, r.resume_plan into run from "frozen_schema".runs r
    where r.shard = "frozen_schema".shard_of(target) and r.id = target;
    if run.status = 'blocked' then
        perform "frozen_schema".apply_resume_plan_r2_6bfb8db4(target, null, 'deploy');
    end if;
    update "frozen_schema".runs r set wake_at = moment
    from jsonb_to_recordset(run.resume_plan -> 'children') c (child text)
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, c.child) and r.resume_plan is not null
      and (r.status = 'queued') is true and not r.ready;
end $$;

CREATE FUNCTION frozen_schema.tell_waiters_r2_6bfb8db4(here integer, ended text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if "frozen_schema".is_distributed_r2_6bfb8db4() then
        perform "frozen_schema".need_coordinator_r2_6bfb8db4();
    end if;
    with told as (
        insert into "frozen_schema".events (shard, run, name, token, kind, value)
        select "frozen_schema".shard_of(waiter), waiter, '', token, status, value
        from "frozen_schema".news_of_r2_6bfb8db4(here, ended)
        returning shard, run
    )
    insert into "frozen_schema".wakeups (shard, run, kind) select shard, run, 'child' from told;
end $$;

CREATE FUNCTION frozen_schema.thin_out_firsts_r2_6bfb8db4(shards integer[], flows text[], level integer, room integer, largest bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    firsts text[];
    their_values bigint[];
    lot record;
begin
    select array_agg(c.id), array_agg(distinct c.fair) into firsts, their_values
    from unnest(shards) here,
         "frozen_schema".lock_line_in_r2_6bfb8db4(here, flows, 'first', level, 'infinity', room + 100, largest) c;
    if firsts is null then
        return;
    end if;
    for lot in select * from "frozen_schema".by_shard_r2_6bfb8db4(array(
        select unnest(firsts) except (
            select distinct on (c.place) c.id from unnest(shards) here,
                "frozen_schema".lock_values_in_r2_6bfb8db4(here, flows, level, their_values, 1, largest, '{}') c
            order by c.place, c.rank, c.created_at)))
    loop
        update "frozen_schema".runs r set line = 'round' from unnest(lot.ids) g (id)
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, lot.here);
    end loop;
end $$;

CREATE FUNCTION frozen_schema.tick_r2_6bfb8db4(given text) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
declare
    t record;
    moved record;
    is_overlap boolean;
    moment timestamptz;
    runs jsonb[] := '{}';
    advanced jsonb := '{}';
begin
    for t in
        select * from jsonb_to_recordset(given::jsonb)
            g (schedule text, due timestamptz, following timestamptz, run jsonb)
    loop
        perform from "frozen_schema".schedules s
        where s.name = t.schedule and s.next_at = t.due and not s.paused for update skip locked;
        continue when not found;
        update "frozen_schema".schedules s set next_at = t.following where s.name = t.schedule
        returning s.cron, s.tz, s.overlap into moved;
        is_overlap := t.run is not null and moved.overlap = 'skip';
        if is_overlap then
            perform "frozen_schema".await_commits_r2_6bfb8db4(null);
            perform from "frozen_schema".runs r
            where r.schedule = t.schedule and r.ended_at is null limit 1;
            is_overlap := found;
        end if;
        moment := t.run ->> 'scheduled_at';
        -- If the clock has gone back, the tick may have run under other times too.
        if moment is not null and not is_overlap and not exists (
            select from "frozen_schema".used_ticks u
            where u.schedule = t.schedule and u.until > moment and moment between u.first and u.last)
        then
            if "frozen_schema".use_tick_r2_6bfb8db4(t.schedule, moved.cron, moved.tz, moment, t.following) then
                runs := runs || t.run;
            end if;
        end if;
        advanced := advanced || jsonb_build_object(t.schedule, is_overlap);
    end loop;
    perform "frozen_schema".start_scheduled_r2_6bfb8db4(to_jsonb(runs));
    return advanced;
end $$;

CREATE FUNCTION frozen_schema.tokens_of_steps_r2_6bfb8db4(target text) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return array(
        select q.token from "frozen_schema".permit_requests q where q.run = target and q.token > ''
        union
        select p.token from "frozen_schema".permits p where p.run = target and p.token > '');
end $$;

CREATE FUNCTION frozen_schema.turns_up_r2_6bfb8db4(target text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    if not "frozen_schema".is_distributed_r2_6bfb8db4() then
        return false;
    end if;
    perform "frozen_schema".await_commits_r2_6bfb8db4("frozen_schema".shard_of(target));
    return "frozen_schema".origin_of_r2_6bfb8db4(target) is not null;
end $$;

CREATE FUNCTION frozen_schema.unindex_tags_r2_6bfb8db4(here integer, ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "frozen_schema".tags i using (
        select r.shard, t.key, t.value, r.created_at, r.id
        from unnest(ids) g (id), "frozen_schema".runs r, jsonb_each_text(r.tags) t
        where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id, here) offset 0) g
    where i.shard = any (array[g.shard]) and "frozen_schema".in_shard_r2_6bfb8db4(i.shard, here) and i.name = g.key
      and i.value = g.value and i.created_at = g.created_at and i.run = g.id;
end $$;

CREATE FUNCTION frozen_schema.unread_events_r2_6bfb8db4(target text, with_delivered boolean) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    select jsonb_object_agg(e.name, e.count) from (
        select e.name, count(*) from "frozen_schema".events e
        where e.shard = "frozen_schema".shard_of(target) and e.run = target and e.name > ''
          and (with_delivered or e.kind <> 'delivered')
          and "frozen_schema".came_in_time_r2_6bfb8db4(
              (select r.created_at from "frozen_schema".runs r
               where r.shard = "frozen_schema".shard_of(target) and r.id = target), e.held_until)
        group by e.name order by e.name limit 100) e
$$;

CREATE FUNCTION frozen_schema.use_tick_r2_6bfb8db4(name text, its_cron text, its_tz text, tick timestamp with time zone, following timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    if (select u.first <= tick from "frozen_schema".used_ticks u
        where u.schedule = name and u.until > tick and (u.cron, u.tz) = (its_cron, its_tz)
        order by u.until limit 1) then
        return false;
    end if;
    update "frozen_schema".used_ticks u set last = tick, until = following
    where u.schedule = name and u.until = tick and (u.cron, u.tz) = (its_cron, its_tz);
    if not found then
        insert into "frozen_schema".used_ticks (schedule, cron, tz, first, last, until)
        values (name, its_cron, its_tz, tick, tick, following);
    end if;
    return true;
end $$;

CREATE FUNCTION frozen_schema.values_between_r2_6bfb8db4(shards integer[], flows text[], level integer, after bigint, last bigint, most integer) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
begin
    return array(
        select distinct fair
        from unnest(shards) here, "frozen_schema".values_in_r2_6bfb8db4(here, flows, level, after, last, most)
        order by fair limit most);
end $$;

CREATE FUNCTION frozen_schema.values_in_r2_6bfb8db4(here integer, flows text[], level integer, after bigint, last bigint, most integer) RETURNS TABLE(fair bigint)
    LANGUAGE sql STABLE
    AS $$
    with recursive found (workflow, fair, n) as (
        select name, after, 0 from unnest(flows) name
        union all
        select f.workflow, r.fair, f.n + 1 from found f cross join lateral (
            select r.fair from "frozen_schema".runs r
            where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.ready and r.workflow = f.workflow
              and r.priority = level and r.fair > f.fair and r.fair <= last
            order by r.fair limit 1) r
        where f.n < most)
    select fair from found where n > 0
$$;

CREATE FUNCTION frozen_schema.wake_r2_6bfb8db4(its_shard integer, target text, its_kind text, me uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    if me is not null then
        perform from "frozen_schema".runs r
        where r.shard = its_shard and r.id = target and r.owner = me for no key update skip locked;
        if found then
            update "frozen_schema".runs r
            set wakeups = r.wakeups + 1, is_asked = r.is_asked or its_kind = 'ask'
            where r.shard = its_shard and r.id = target;
            return true;
        end if;
    end if;
    insert into "frozen_schema".wakeups (shard, run, kind) values (its_shard, target, its_kind);
    return false;
end $$;

CREATE FUNCTION frozen_schema.walk_r2_6bfb8db4(here integer, statuses text[], workflows text[], prefix text, created_from timestamp with time zone, created_to timestamp with time zone, ended_from timestamp with time zone, ended_to timestamp with time zone, after_at timestamp with time zone, after_id text, most bigint) RETURNS TABLE(id text, created_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select r.* from unnest(statuses, workflows) p (status, workflow), lateral (
        select r.id, r.created_at from "frozen_schema".runs r
        where "frozen_schema".in_shard_r2_6bfb8db4(r.shard, here) and r.status = p.status and r.workflow = p.workflow
          and "frozen_schema".created_in_r2_6bfb8db4(r.created_at, created_from, created_to)
          and "frozen_schema".ended_in_r2_6bfb8db4(r.ended_at, ended_from, ended_to)
          and "frozen_schema".has_prefix_r2_6bfb8db4(r.id, prefix)
          and (after_at is null or (r.created_at < after_at or r.id < after_id) is true)
        order by r.created_at desc, r.id desc limit most) r
    order by r.created_at desc, r.id desc limit most
$$;

CREATE FUNCTION frozen_schema.why_cancel_r2_6bfb8db4(requested boolean, deadline timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case when requested then 'cancel' when deadline <= "frozen_schema".now() then 'timeout' end
$$;

CREATE FUNCTION frozen_schema.why_kept_r2_6bfb8db4(ids text[]) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
declare
    runs jsonb;
    live uuid[];
    kept jsonb;
begin
    select jsonb_agg(jsonb_build_object('id', r.id, 'unique_key', r.unique_key, 'parent', r.parent,
                                        'parent_history', r.parent_history))
    into runs from unnest(ids) g (id), "frozen_schema".runs r
    where "frozen_schema".has_key_r2_6bfb8db4(r.shard, r.id, g.id)
      and (r.parent is not null or r.unique_key is not null) is true;
    ids := array(select distinct parent from jsonb_to_recordset(runs) r (parent text));
    select array_agg(p.history) into live from unnest(ids) g (id), "frozen_schema".runs p
    where "frozen_schema".has_key_r2_6bfb8db4(p.shard, p.id, g.id) and (p.ended_at is null) is true;
    select jsonb_object_agg(
        id, case when parent_history = any (live) then 'parent' else 'unique' end)
    into kept from jsonb_to_recordset(runs) r (id text, unique_key text[], parent_history uuid)
    where parent_history = any (live)
       or unique_key is not null and "frozen_schema".is_holder_r2_6bfb8db4(id, unique_key);
    return coalesce(kept, '{}');
end $$;

CREATE FUNCTION frozen_schema.why_not_resumable_r2_6bfb8db4(format integer, status text, reason text, has_plan boolean, is_awaited boolean) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when format > "frozen_schema".run_format_r2_6bfb8db4() then 'format'
                when status = 'blocked' then case when reason = 'doubt' then 'doubt' end
                when status <> 'failed' then status
                when is_awaited then 'parent'
                when not has_plan then 'cleanup' end
$$;

CREATE FUNCTION frozen_schema.with_tag_r2_6bfb8db4(its_name text, its_value text, oldest timestamp with time zone, after_at timestamp with time zone, after_id text, most bigint) RETURNS TABLE(run text, created_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select t.run, t.created_at from "frozen_schema".shards s, lateral (
        select t.run, t.created_at from "frozen_schema".tags t
        where t.shard = s.shard and t.name = its_name and t.value = its_value
          and t.created_at >= oldest and (t.created_at, t.run) < (after_at, after_id)
        order by t.created_at desc, t.run desc limit most) t
    order by t.created_at desc, t.run desc limit most
$$;

CREATE FUNCTION frozen_schema.withdraw_ask_r2_6bfb8db4(target text, ask text) RETURNS TABLE(run_status text, label text, status text, seq bigint, answer text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
begin
    delete from "frozen_schema".asks a
    where a.shard = "frozen_schema".shard_of(target) and a.id = ask and (a.status = 'pending') is true
      and a.origin = (select r.origin from "frozen_schema".runs r
                      where r.shard = "frozen_schema".shard_of(target) and r.id = target);
    return query select * from "frozen_schema".state_of_ask_r2_6bfb8db4(target, ask);
end $$;

CREATE FUNCTION frozen_schema.withdraw_ending_r2_6bfb8db4(waiter text, its_token text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "frozen_schema".events e
    where e.shard = "frozen_schema".shard_of(waiter) and e.run = waiter and e.name = ''
      and e.token = its_token;
end $$;

CREATE FUNCTION frozen_schema.withdraw_requests_r2_6bfb8db4(target text, its_history uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    here integer := "frozen_schema".shard_of(target);
    tokens text[] := "frozen_schema".tokens_of_steps_r2_6bfb8db4(target);
    seqs integer[];
begin
    perform "frozen_schema".release_permits_r2_6bfb8db4(array_fill(target, array[cardinality(tokens)]), tokens);
    perform "frozen_schema".return_permits_r2_6bfb8db4(array[target], array[''], true);
    delete from "frozen_schema".events e
    where e.shard = here and e.run = target and e.name = '' and e.token = any (tokens);
    select array_agg(h.seq) into seqs from "frozen_schema".records h
    where h.shard = here and h.history = its_history
      and (h.token in (select unnest(tokens))) is true;
    perform "frozen_schema".set_aside_r2_6bfb8db4(here, its_history, seqs, 'block');
end $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE frozen_schema.asks (
    shard integer NOT NULL,
    origin uuid NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone DEFAULT frozen_schema.now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    history uuid,
    taken_at integer,
    id text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    value text
)
WITH (autovacuum_vacuum_scale_factor='0.02');

ALTER TABLE frozen_schema.asks ALTER COLUMN seq ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME frozen_schema.asks_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.attempts (
    shard integer NOT NULL,
    number integer NOT NULL,
    history uuid NOT NULL,
    idempotency_key uuid NOT NULL,
    fencing_token bigint NOT NULL,
    serial bigint NOT NULL,
    digest bigint NOT NULL,
    started_at timestamp with time zone,
    heartbeat_at timestamp with time zone,
    key text NOT NULL COLLATE pg_catalog."C",
    step_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    checkpoint text
)
WITH (fillfactor='50');

CREATE TABLE frozen_schema.blobs (
    id text NOT NULL COLLATE pg_catalog."C",
    parts integer NOT NULL,
    lease uuid,
    transaction xid8,
    held_until timestamp with time zone,
    owner uuid,
    unused_since timestamp with time zone,
    check_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL
);

CREATE TABLE frozen_schema.bucket_changes (
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    bucket text NOT NULL COLLATE pg_catalog."C",
    freed integer DEFAULT 0 NOT NULL,
    lane uuid,
    place numeric
);

ALTER TABLE frozen_schema.bucket_changes ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.bucket_changes_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.buckets (
    name text NOT NULL COLLATE pg_catalog."C",
    used integer NOT NULL
);

CREATE TABLE frozen_schema.deliveries (
    origin uuid NOT NULL,
    seq bigint NOT NULL,
    workflow text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C"
);

ALTER TABLE frozen_schema.deliveries ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.deliveries_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.encryption_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    closed_at timestamp with time zone
);

CREATE TABLE frozen_schema.ended_leases (
    id uuid NOT NULL,
    expired_at timestamp with time zone
);

CREATE TABLE frozen_schema.event_ids (
    shard integer NOT NULL,
    origin uuid NOT NULL,
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C"
);

ALTER TABLE frozen_schema.event_ids ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.event_ids_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.events (
    shard integer NOT NULL,
    seq bigint NOT NULL,
    at timestamp with time zone DEFAULT frozen_schema.now() NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    token text,
    kind text NOT NULL,
    held_until timestamp with time zone,
    value text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');

ALTER TABLE frozen_schema.events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.everystep_version (
    version integer NOT NULL,
    steps_done integer NOT NULL,
    oldest_release integer NOT NULL
);

CREATE TABLE frozen_schema.holds (
    shard integer NOT NULL,
    held_until timestamp with time zone NOT NULL,
    seq bigint,
    run text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.lanes (
    id uuid NOT NULL,
    bucket text NOT NULL COLLATE pg_catalog."C",
    home text NOT NULL COLLATE pg_catalog."C",
    place numeric NOT NULL,
    turn numeric NOT NULL
);

CREATE TABLE frozen_schema.leftovers (
    shard integer NOT NULL,
    history uuid NOT NULL,
    origin uuid NOT NULL,
    purged boolean NOT NULL,
    published bigint
);

CREATE TABLE frozen_schema.limit_overrides (
    name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    size integer NOT NULL
);

CREATE TABLE frozen_schema.limits (
    name text NOT NULL COLLATE pg_catalog."C",
    size integer NOT NULL,
    period double precision
);

CREATE SEQUENCE frozen_schema.permit_places
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE frozen_schema.permit_requests (
    run text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    lane uuid NOT NULL,
    is_fair boolean DEFAULT false NOT NULL,
    place numeric NOT NULL,
    permits jsonb NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');

CREATE TABLE frozen_schema.permits (
    run text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL COLLATE pg_catalog."C",
    bucket text NOT NULL COLLATE pg_catalog."C",
    period double precision
);

CREATE TABLE frozen_schema.progress (
    shard integer NOT NULL,
    origin uuid NOT NULL,
    "position" integer NOT NULL,
    seq bigint NOT NULL,
    history uuid NOT NULL,
    attempt integer NOT NULL,
    step_id text,
    value text NOT NULL,
    execution bigint,
    kind text DEFAULT 'kept'::text NOT NULL,
    ended_by bigint,
    ended_at timestamp with time zone
);

CREATE TABLE frozen_schema.records (
    shard integer NOT NULL,
    history uuid NOT NULL,
    seq integer NOT NULL,
    at timestamp with time zone NOT NULL,
    digest bigint NOT NULL,
    attempt integer NOT NULL,
    seconds real NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    name text NOT NULL,
    value text NOT NULL,
    token text,
    child text COLLATE pg_catalog."C",
    excerpt text,
    set_aside_by text,
    set_aside_at timestamp with time zone
);

CREATE TABLE frozen_schema.runs (
    shard integer NOT NULL,
    format integer NOT NULL,
    origin uuid NOT NULL,
    history uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    by_name boolean DEFAULT false NOT NULL,
    fingerprint text,
    trace text,
    tags jsonb,
    status text NOT NULL COLLATE pg_catalog."C",
    since timestamp with time zone NOT NULL,
    reason text,
    ended_at timestamp with time zone,
    cancel_requested boolean DEFAULT false NOT NULL,
    timeout double precision,
    deadline timestamp with time zone,
    ready boolean NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    rank timestamp with time zone NOT NULL,
    owner uuid,
    fencing_token bigint DEFAULT 0 NOT NULL,
    history_bytes bigint DEFAULT 0 NOT NULL,
    measured_seq integer DEFAULT 0 NOT NULL,
    crashes smallint DEFAULT 0 NOT NULL,
    quarantine_crashes smallint DEFAULT 0 NOT NULL,
    crashed_after real,
    wake_at timestamp with time zone,
    wakeups bigint DEFAULT 0 NOT NULL,
    pending_children integer DEFAULT 1 NOT NULL,
    waiting_on text[],
    unique_key text[],
    state_position integer DEFAULT '-1'::integer NOT NULL,
    is_asked boolean DEFAULT false NOT NULL,
    queue text,
    fair bigint,
    line text DEFAULT 'plain'::text NOT NULL COLLATE pg_catalog."C",
    schedule text COLLATE pg_catalog."C",
    scheduled_at timestamp with time zone,
    permits jsonb,
    admitted boolean DEFAULT false NOT NULL,
    limited boolean DEFAULT false NOT NULL,
    held text[],
    parent text COLLATE pg_catalog."C",
    parent_history uuid,
    handed_over boolean DEFAULT false NOT NULL,
    joined boolean DEFAULT false NOT NULL,
    is_set_aside boolean DEFAULT false NOT NULL,
    resume_plan jsonb,
    tried text[],
    accepted integer DEFAULT 0 NOT NULL,
    action uuid,
    input text NOT NULL,
    result text,
    block text,
    CONSTRAINT fits_status CHECK (frozen_schema.fits_status(status, ready, owner, wake_at, ended_at, reason))
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.02');

CREATE TABLE frozen_schema.schedules (
    name text NOT NULL COLLATE pg_catalog."C",
    format integer NOT NULL,
    cron text NOT NULL,
    tz text NOT NULL,
    next_at timestamp with time zone NOT NULL,
    overlap text DEFAULT 'allow'::text NOT NULL,
    catch_up double precision,
    paused boolean DEFAULT false NOT NULL,
    workflow text NOT NULL,
    options jsonb NOT NULL,
    input text NOT NULL
);

CREATE TABLE frozen_schema.shard_leases (
    shard integer NOT NULL,
    id uuid NOT NULL
);

CREATE TABLE frozen_schema.shards (
    shard integer NOT NULL
);

CREATE TABLE frozen_schema.state (
    shard integer NOT NULL,
    origin uuid NOT NULL,
    history uuid,
    "position" integer,
    is_overwritten boolean DEFAULT false NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
)
WITH (fillfactor='70');

CREATE TABLE frozen_schema.tags (
    shard integer NOT NULL,
    created_at timestamp with time zone NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.uniques (
    idle_turns integer DEFAULT 0 NOT NULL,
    behind_at timestamp with time zone,
    workflow text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C",
    holder text COLLATE pg_catalog."C",
    behind text COLLATE pg_catalog."C",
    passed bigint[],
    options jsonb,
    input text
);

CREATE TABLE frozen_schema.used_ticks (
    schedule text NOT NULL COLLATE pg_catalog."C",
    until timestamp with time zone NOT NULL,
    seq bigint NOT NULL,
    first timestamp with time zone NOT NULL,
    last timestamp with time zone NOT NULL,
    cron text NOT NULL,
    tz text NOT NULL
);

ALTER TABLE frozen_schema.used_ticks ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.used_ticks_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.waiters (
    shard integer NOT NULL,
    origin uuid NOT NULL,
    token text NOT NULL COLLATE pg_catalog."C",
    waiter text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE frozen_schema.wakeups (
    shard integer NOT NULL,
    seq bigint NOT NULL,
    run text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL
);

ALTER TABLE frozen_schema.wakeups ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.wakeups_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.workers (
    id uuid NOT NULL,
    release integer NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    workflows text[] NOT NULL,
    queues text[] DEFAULT '{default}'::text[] NOT NULL,
    routes jsonb DEFAULT '{}'::jsonb NOT NULL,
    encryption_key text,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

INSERT INTO frozen_schema.asks VALUES
	(0, '01a2de39-be9e-8c49-4007-8b389c451d13', 1, '2020-01-01 12:00:00.202327+00', '2526-09-05 01:04:16.201414+00', '01a2de39-be9e-8c49-4007-8b389c451d13', 2, 'large', 'add', 'taken', NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 2, '2020-01-01 12:00:00.228366+00', 'infinity', '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 2, 'clear', 'add', 'done', '1'),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 3, '2020-01-01 12:00:03.464505+00', 'infinity', '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 5, 'declined', 'add', 'failed', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_2/flows.py\", line 120, in add\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}'),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 4, '2020-01-01 12:00:04.352441+00', 'infinity', '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 7, 'encrypted', 'add', 'done', '~ff37233aGfwm1Ju6KW/14U5qTK2r7fi20+NUh33ZCZiKFVbdIDkLL6kx7NmRnYkoRA=='),
	(0, '01a2de39-be9e-244b-57a3-2bec60817712', 5, '2020-01-01 12:00:07.298902+00', '2526-09-05 01:04:23.297968+00', NULL, NULL, 'early', 'add', 'pending', '~3c19903asGy0hzBroF3pq+aedPKrNHDyZSjKSJrRvYfRTXK7/1K7MCGEcy5idekz');

INSERT INTO frozen_schema.attempts VALUES
	(0, 1, '01a2de39-beb0-c6d1-e925-4113e0f87c2d', '63a4385f-ca2f-4354-879f-827346174c4e', 1, 2, 184258219, NULL, NULL, '1', '1', 'frozen.v0_2.steps.export', '{"page":2}'),
	(0, 1, '01a2de39-cf76-eda7-d79e-cd357c15322b', '0f2e2aa7-5551-421e-be7d-4b3821ca9caa', 1, 1, -1, '2020-01-01 12:00:06.690931+00', '2020-01-01 12:00:06.691021+00', '1', '1', 'frozen.v0_2.steps.export', '~ff37233aGfwm1Ju6KW/14U5qumTUtxuaakUmiEkO2neol2aICV+lPMFoCZioyrkQPdBWW0qlX2YE8UN97+ix7qSy');

INSERT INTO frozen_schema.blobs VALUES
	('ce48469e32570e19ac371d790004048e', 1, NULL, NULL, NULL, '01a2de39-bed8-4a92-530e-c34441e63687', NULL, '2027-01-04 01:05:23.380072+00'),
	('c66e25d88a2305dccc9daa4a0004048e', 1, NULL, NULL, NULL, '01a2de39-bedf-38a6-ccf9-5f3f59143a52', NULL, '2027-01-04 01:05:23.380072+00'),
	('cd28c441142aaee9d5c3c58c00040487', 1, NULL, NULL, NULL, '01a2de39-bed8-4a92-530e-c34441e63687', NULL, '2027-01-04 01:05:23.380072+00'),
	('c818f661644682f6a8c9f97000040487', 1, NULL, NULL, NULL, '01a2de39-bedf-38a6-ccf9-5f3f59143a52', NULL, '2027-01-04 01:05:23.380072+00'),
	('cce2ed16c330e3bcc7597eed00040487', 1, NULL, NULL, NULL, '01a2de39-bed8-4a92-530e-c34441e63687', NULL, '2027-01-04 01:05:23.380072+00'),
	('e7bd2c01fc4abd65aaef9a7800040487', 1, NULL, NULL, NULL, '01a2de39-cf7d-ad4b-fcda-4f79ab540837', NULL, '2027-01-04 01:05:23.380072+00'),
	('c40512ffac9d3a84789b50a900040487', 1, NULL, NULL, NULL, NULL, NULL, '2027-01-04 01:05:23.426452+00');

INSERT INTO frozen_schema.buckets VALUES
	('schedule skips/', 1),
	('schedule waiting/', 1),
	('workflow takes_fair_turns/at once/1/', 1);

INSERT INTO frozen_schema.deliveries OVERRIDING SYSTEM VALUE VALUES
	('01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', 1, 'account', 'ana', 'payment 1', 'actor'),
	('01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', 2, 'account', 'ana', 'payment 2', 'actor'),
	('01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', 3, 'account', 'ana', 'payment 4', 'actor'),
	('01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', 4, 'account', 'ana', 'payment 8', 'actor');

INSERT INTO frozen_schema.encryption_keys VALUES
	('clear', '2027-01-04 01:04:20.328203+00'),
	('ff37233a', NULL),
	('3c19903a', NULL);

INSERT INTO frozen_schema.event_ids OVERRIDING SYSTEM VALUE VALUES
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 1, '01a2de39bf358eab014be451ecaee464'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 2, '01a2de39bf35862f13c108cb9543ec32'),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 3, '01a2de39bf35e34e0eadce590a497284'),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 4, '01a2de39bf35386a59428893bcc8c2b2'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 5, '01a2de39bf6dec2660dad4d49a8efd42'),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 6, '01a2de39bf88ab1ed656f905181b29c7'),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 7, '01a2de39bf88a022b7316a4fe8507ce4'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 8, '01a2de39bf88d0801a57c12b3ae08b21'),
	(0, '01a2de39-bed8-4a92-530e-c34441e63687', 9, '01a2de39bfc5cafb1bd957af8e5a5280'),
	(0, '01a2de39-be9f-2400-a3b9-db639baa7278', 12, 'dd30f1e4510d82d1349a9215b9030fc6'),
	(0, '01a2de39-cf7d-b09b-6b02-34af631b62d7', 13, '01a2de39dad9f3150adbabb2a51139da');

INSERT INTO frozen_schema.events OVERRIDING SYSTEM VALUE VALUES
	(0, 12, '2020-01-01 12:00:00.410943+00', 'blobs', 'unread', NULL, 'done', NULL, '@c40512ffac9d3a84789b50a900040487{"pieces":3,"checksum":3529180975}'),
	(0, 13, '2020-01-01 12:00:03.409674+00', 'late', 'go', NULL, 'done', '2020-01-02 12:00:03.409674+00', '"expired"'),
	(0, 16, '2020-01-01 12:00:03.651197+00', 'told', 'news', NULL, 'done', NULL, '"once"'),
	(0, 18, '2020-01-01 12:00:07.01104+00', 'rewound and done', '', '01a2de39cc01ae7d548d352646959df6', 'done', NULL, '~ff37233aGfwm1Ju6KW/14U5qKZNcf1KXIQonFxTh3c/oczke5yIi7fnFRWzMqo/azL0r result 01a2de39beb2d3f02731767823ba7269'),
	(0, 20, '2020-01-01 12:00:07.266841+00', 'late', 'go', NULL, 'done', '2519-09-02 12:00:07.266841+00', '~3c19903asGy0hzBroF3pq+aeMCl8ruwabO0hxcs3xDCrHGmKlwGz5gIPkzV8dugOQq+fwh8='),
	(0, 21, '2020-01-01 12:00:07.302636+00', 'secrets', 'go', NULL, 'done', NULL, '~3c19903asGy0hzBroF3pq+ae+Hu0R7vFzLwdmdXXomnwK/GyNrcAeByux85RuYDPk0RQ9gGiw1KCGTwL7Gp+dr3NEpKayNvASElcQA5tQMNn6G3daJnsPHNEGRonoSJ3HLhQ7isWSmU='),
	(0, 22, '2020-01-01 12:00:07.29526+00', 'actor', 'deposit', NULL, 'delivered', NULL, '~3c19903asGy0hzBroF3pq+aezyw2Or2X/swvl48c4Sn4Grg/HEEEtk1KkfTRcaxY unique 7 account ana'),
	(0, -23, '2020-01-01 12:00:03.504582+00', 'rewound', 'go', NULL, 'done', NULL, '~3c19903asGy0hzBroF3pq+aeshTQiC2l8xYYDE0CDu648V4ylbVbp0vbXspf07LBvR5s/Mg='),
	(0, -24, '2020-01-01 12:00:03.422097+00', 'rewound', 'paid', NULL, 'done', NULL, '~3c19903asGy0hzBroF3pq+ae529knu87p4nDQeeznEYSJMMV6nZ52BuCsyOImb4F'),
	(0, -25, '2020-01-01 12:00:03.504581+00', 'copy', 'go', NULL, 'done', NULL, '~3c19903asGy0hzBroF3pq+aeAwup5FPX0V+oJlYsDcWdUpIhB2uuiuMXTNx2j96KVm8xvhQ=');

INSERT INTO frozen_schema.everystep_version VALUES
	(2, 1, 2);

INSERT INTO frozen_schema.holds VALUES
	(0, '2020-01-02 12:00:03.409674+00', 13, 'late', '01a2de39cbcef8ae95ce9c472b712662', 'go'),
	(0, '2519-09-02 12:00:07.266841+00', 20, 'late', '01a2de39dad641d5515d368e6c572598', 'go');

INSERT INTO frozen_schema.lanes VALUES
	('a0b26b5d-606a-5527-ad43-68ad8c6aec6f', 'schedule waiting/', 'schedule waiting/', 4, 4),
	('81262dfe-89bc-122a-dc81-1efc6dba4224', 'limit api/"eu"', 'limit api/"eu"', 5, 5),
	('e2bf62b2-a3ad-3249-cc67-2761f886d6e0', 'workflow takes_fair_turns/at once/1/', 'workflow takes_fair_turns/at once/1/', 6, 6),
	('8e5399d4-394f-ce05-dfac-93be851367c8', 'workflow takes_fair_turns/at once/1/', 'workflow takes_fair_turns/at once/1/', 9, 9);

INSERT INTO frozen_schema.limit_overrides VALUES
	('limit api', '', 5),
	('limit api', '"eu"', 0);

INSERT INTO frozen_schema.limits VALUES
	('limit api', 2, NULL);

INSERT INTO frozen_schema.permit_requests VALUES
	('waiting@2019-01-01T00:00:00Z', '', 'a0b26b5d-606a-5527-ad43-68ad8c6aec6f', false, 4, '[{"size": 1, "bucket": "schedule waiting/", "period": null}]'),
	('key paused', '01a2de39ca20529dee6f7870196b7268', '81262dfe-89bc-122a-dc81-1efc6dba4224', false, 5, '[{"size": 2, "bucket": "limit api/\"eu\"", "period": null}]'),
	('large 1', '', 'e2bf62b2-a3ad-3249-cc67-2761f886d6e0', true, 6, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]'),
	('run''s key paused', '', '81262dfe-89bc-122a-dc81-1efc6dba4224', false, 7, '[{"size": 2, "bucket": "limit api/\"eu\"", "period": null}]'),
	('large 2', '', 'e2bf62b2-a3ad-3249-cc67-2761f886d6e0', true, 8, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]'),
	('small', '', '8e5399d4-394f-ce05-dfac-93be851367c8', true, 9, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]');

INSERT INTO frozen_schema.permits VALUES
	('skipping', '', 'schedule skips/', NULL),
	('waiting@2018-01-01T00:00:00Z', '', 'schedule waiting/', NULL),
	('fair slot held', '', 'workflow takes_fair_turns/at once/1/', NULL);

INSERT INTO frozen_schema.progress VALUES
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', -1, 1, '01a2de39-beb2-1a14-b56e-8df43a39023a', 1, 'support.model', '{"text":""}', 1, 'kept', NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', -1, 2, '01a2de39-beb2-1a14-b56e-8df43a39023a', 1, 'support.model#2', '{"text":""}', 2, 'kept', NULL, NULL),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 3, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '1', '~ff37233aGfwm1Ju6KW/14U5qb7BprWi5YoGhuUDXJIHbN9RAde9J9/rpj/ceOC5A/ivUB1X+T2zqpRWnPA==', 1, 'kept', NULL, NULL),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 4, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 0, '1', '~ff37233aGfwm1Ju6KW/14U5q0VV9hNp/7Boo0vli3616hgflHD9SEKCvMY2UG3z8MJy+', NULL, 'end', NULL, NULL),
	(0, '01a2de39-cf79-ba26-f670-2006463f455e', -1, 1, '01a2de39-cf79-ba26-f670-2006463f455e', 1, 'support.model', '~ff37233aGfwm1Ju6KW/14U5qC/NoeH69+6N1H2ijyk7fInJfJ9ubzM4oT9k9X7UCkC7yr+ODbbNOqQ==', 1, 'kept', NULL, NULL),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 1, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '1', '~ff37233aGfwm1Ju6KW/14U5q4MsIsmj4ZF0OcMfbIwbt3yUNwcB9uLZecao/SodqibGzW97vnr0=', 1, 'transient', 4, '2020-01-01 12:00:06.713042+00'),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 2, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '1', '~ff37233aGfwm1Ju6KW/14U5qqf83NdMNugiJBksRdVjaie8disYoK/9bC4Q/WmNWNOg8ZMcWq3g=', 1, 'transient', 4, '2020-01-01 12:00:06.713042+00'),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 5, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '2', '~ff37233aGfwm1Ju6KW/14U5q+6oYetqom99sxCRDN/dMEsvItAT83Z8vYST1J9T5YFuFoQrprw==', 5, 'transient', NULL, NULL),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', -1, 6, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '2', '~ff37233aGfwm1Ju6KW/14U5q1nvcOJJckJjI5sycjR8Y81LMNLu9jEVjzjBam+iRKUF/2/739Q==', 5, 'transient', NULL, NULL);

INSERT INTO frozen_schema.records VALUES
	(0, '01a2de39-bea3-feb2-6135-e735d84f41a0', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bea5-081a-4b7b-5cfb8241d218', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, '', 'clock', '', '1577880002.962816', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-478f-af99-5935f0bddf9e', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, '', 'clock', '', '1577880002.962899', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-478f-af99-5935f0bddf9e', 2, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, '', 'clock', '', '1577880002.962990', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-8c49-4007-8b389c451d13', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-244b-57a3-2bec60817712', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb1-e88d-34d7-7de2cd42a6d2', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 1, '2020-01-01 12:00:02.979956+00', 483929806, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.time_out_once', '"once"', 'once', NULL, NULL, NULL, NULL),
	(0, '01a2de39-bf4c-70b3-2c62-061508e5a661', 1, '2020-01-01 12:00:02.979956+00', 833122976, 0, 0, '1', 'waiting', 'frozen.v0_2.steps.call_api', '{"token":"01a2de39ca20529dee6f7870196b7268"}', '01a2de39ca20529dee6f7870196b7268', NULL, NULL, NULL, NULL),
	(0, '01a2de39-bf9c-a390-fb90-19ec5ba179ae', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bfc5-8cc2-045d-2ca654048353', 1, '2020-01-01 12:00:02.979956+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bea3-a64e-8899-1ce4f8baa743', 1, '2020-01-01 12:00:03.095918+00', 613098988, 1, 0.000184, '1', 'done', 'frozen.v0_1.steps.act', '"earlier"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-0782-3bbe-2e098cc92c66', 1, '2020-01-01 12:00:03.095918+00', 1043039999, 1, 6.8e-05, '~task.1.early', 'done', 'frozen.v0_1.steps.act', '"early"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-def3-ee19-5447ccae5565', 1, '2020-01-01 12:00:03.095918+00', 605387427, 1, 6.4e-05, 'work', 'done', 'frozen.v0_1.steps.act', '"work"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-2400-a3b9-db639baa7278', 1, '2020-01-01 12:00:03.095918+00', 853711959, 1, 5.7e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', 1, '2020-01-01 12:00:03.095918+00', 853711959, 1, 5.8e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb0-c6d1-e925-4113e0f87c2d', 1, '2020-01-01 12:00:03.095918+00', 184258219, 1, 9e-05, '1', 'retrying', 'frozen.v0_2.steps.export', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_2/steps.py\", line 24, in export\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}],"pause":3600.0}', NULL, NULL, '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_2/steps.py\", line 24, in export\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}],', NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 1, '2020-01-01 12:00:03.095918+00', 108586566, 1, 7.4e-05, 'reserve', 'done', 'frozen.v0_1.steps.act', '"reserve"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 1, '2020-01-01 12:00:03.095918+00', 108586566, 1, 7.2e-05, 'reserve', 'done', 'frozen.v0_1.steps.act', '"reserve"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 1, '2020-01-01 12:00:03.095918+00', 108586566, 1, 5.2e-05, 'reserve', 'done', 'frozen.v0_1.steps.act', '"reserve"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 1, '2020-01-01 12:00:03.095918+00', 108586566, 1, 4.9e-05, 'reserve', 'done', 'frozen.v0_1.steps.act', '"reserve"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-1ae2-b090-f71f91e427fd', 1, '2020-01-01 12:00:03.095918+00', 605387427, 1, 6.9e-05, 'work', 'done', 'frozen.v0_1.steps.act', '"work"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 1, '2020-01-01 12:00:03.095918+00', 142827314, 1, 0.000343, '1', 'done', 'frozen.v0_2.steps.make_samples', '{"$":"frozen.v0_2.values:Samples","v":{"values":[{"$":"frozen.v0_2.values:Part","v":{"name":"bolt","_count":4}},{"$":"protobuf","v":{"$":"bytes","v":"CgpzaG9wLnByb3RvGgttb25leS5wcm90bw=="},"type":"google.protobuf.FileDescriptorProto"},{"$":"numpy.scalar","v":true,"dtype":"|b1"},{"$":"numpy.scalar","v":-1,"dtype":"|i1"},{"$":"numpy.scalar","v":0.10000000149011612,"dtype":"<f4"},{"$":"numpy.scalar","v":1577836800000000001,"dtype":"<M8[ns]"},{"$":"numpy.array","v":{"$":"bytes","v":"AAAAAD+AAABAAAAAQEAAAECAAABAoAAA"},"dtype":">f4","shape":[2,3]},{"$":"numpy.array","v":{"$":"bytes","v":"AAAAAEBAAAA/gAAAQIAAAEAAAABAoAAA"},"dtype":">f4","shape":[2,3],"order":"F"},{"$":"numpy.array","v":{"$":"bytes","v":"6QAAAAAAAAAAAAAAAAAAAGwAAABvAAAAbgAAAGcAAAA="},"dtype":"<U4","shape":[2]},{"$":"numpy.array","v":[{"a":1}],"dtype":"O","shape":[1]},{"$":"numpy.array","v":{"$":"bytes","v":"AQAAAAAAAPg/"},"dtype":{"names":["id","at"],"formats":["|u1","<f8"],"offsets":[0,1],"titles":[null,null],"itemsize":9,"aligned":false},"shape":[1]},{"$":"pandas.timestamp","v":{"$":"datetime","v":"2020-07-01T14:00:00+02:00","zone":"Europe/Paris"},"nanosecond":7,"unit":"ns"},{"$":"pandas.timedelta","v":{"$":"numpy.scalar","v":-1,"dtype":"<m8[ns]"}},{"$":"pandas.nat","v":null},{"$":"datetime","v":"2020-07-01T12:00:00+02:00","tz":["CEST","pytz","Europe/Paris",7200,3600,"CEST"]},{"$":"datetime","v":"2020-07-01T12:00:00-05:00","tz":["EST","class","dateutil.tz.tz:tzoffset",{"_name":"EST","_offset":{"$":"timedelta","v":[-1,68400,0]}}]},{"$":"datetime","v":"2020-07-01T12:00:00+00:00","tz":["UTC","dateutil"]},{"$":"datetime","v":"2020-07-01T12:00:00+03:00","tz":["ship","class","frozen.v0_2.values:ShipTime",{"hours":3}]}]}}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 1, '2020-01-01 12:00:03.095918+00', 712777824, 1, 0.10955, 'support.model', 'done', 'support.model', '{"parts":[{"tool_name":"look_up","args":"{\"order\": \"7\"}","tool_call_id":"look_up","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"},{"tool_name":"weigh","args":"{\"order\": \"7\"}","tool_call_id":"weigh","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":50,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":8,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"function::respond","timestamp":"2027-01-04T01:04:18.997615Z","request_timestamp":"2027-01-04T01:04:18.985322Z","duration":"PT0.014076S","kind":"response","state":"complete"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', 1, '2020-01-01 12:00:03.111606+00', 142827314, 1, 0.000115, '1', 'done', 'frozen.v0_2.steps.set_stage', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 2, '2020-01-01 12:00:03.111606+00', 844386040, 1, 7.5e-05, '~task.1.enter', 'done', 'frozen.v0_1.steps.act', '"first"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 3, '2020-01-01 12:00:03.111606+00', 0, 0, 0, '', 'clock', '', '1577880003.087153', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 4, '2020-01-01 12:00:03.452154+00', 18254604, 1, 5.1e-05, 'tax', 'done', 'frozen.v0_1.steps.act', '"tax"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 4, '2020-01-01 12:00:03.111606+00', 101329245, 0, 0, '~timeout', 'waiting', 'everystep:timer', '{"until":17345880003.002434}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-478f-af99-5935f0bddf9e', 3, '2020-01-01 12:00:03.111606+00', 0, 0, 0, '', 'clock', '', '1577880003.087188', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-478f-af99-5935f0bddf9e', 4, '2020-01-01 12:00:03.111606+00', 86400000, 0, 0, '~timeout', 'waiting', 'everystep:timer', '{"until":1577966403.002435}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-989a-388f-07a6063a77cf', 1, '2020-01-01 12:00:03.111606+00', 1000, 0, 0, '~timeout', 'waiting', 'everystep:timer', '{"until":1577880004.002435}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 2, '2020-01-01 12:00:03.111606+00', 0, 0, 0, '', 'clock', '', '1577880003.087228', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 3, '2020-01-01 12:00:03.111606+00', 200, 0, 0, '~sleep', 'waiting', 'everystep:timer', '{"until":1577880003.202435}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-0782-3bbe-2e098cc92c66', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, '', 'clock', '', '1577880003.106821', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-0782-3bbe-2e098cc92c66', 3, '2020-01-01 12:00:03.288045+00', 0, 0, 0, '~task.1.never', 'waiting', 'everystep:receive', '{"event":"never"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-2400-a3b9-db639baa7278', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 2, '2020-01-01 12:00:03.288045+00', 511661568414060337, 1, 0.000108, '2', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 2, '2020-01-01 12:00:03.288045+00', 90153948, 1, 0.162003, 'support.tool.look_up', 'done', 'support.tool.look_up', '"7 is broken"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 3, '2020-01-01 12:00:03.288045+00', 90153948, 1, 0.000666, 'support.tool.weigh', 'done', 'support.tool.weigh', '"7 is light"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', 2, '2020-01-01 12:00:03.372256+00', 142827314, 0, 0, 'inherits', 'waiting', 'everystep:child waits', '{"token":"01a2de39cb61b0fa4819b3fb356d07dc","child":"heir"}', '01a2de39cb61b0fa4819b3fb356d07dc', 'heir', NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 5, '2020-01-01 12:00:03.372256+00', 0, 0, 0, '', 'clock', '', '1577880003.285721', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 6, '2020-01-01 12:00:03.372256+00', 993957876, 1, 9.3e-05, '~task.1.leave', 'done', 'frozen.v0_1.steps.act', '"first again"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 2, '2020-01-01 12:00:03.372256+00', 483929806, 1, 0.2, 'wire', 'doubted', 'frozen.v0_1.steps.time_out_once', '{"type":"TimeoutError","message":"the step ''wire'' took over 0.2 s","attrs":{},"traceback":"TimeoutError: the step ''wire'' took over 0.2 s\n","classes":["builtins:TimeoutError","builtins:OSError","builtins:Exception"],"args":[{"value":"the step ''wire'' took over 0.2 s"}],"doubt":true}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bedf-38a6-ccf9-5f3f59143a52', 1, '2020-01-01 12:00:03.372256+00', 605387427, 1, 0.000119, 'work', 'done', 'frozen.v0_1.steps.act', '"work"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 2, '2020-01-01 12:00:03.372256+00', 0, 0, 0, 'add.1.~ask', 'done', 'everystep:ask', '1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-8c49-4007-8b389c451d13', 2, '2020-01-01 12:00:03.372256+00', 0, 0, 0, 'add.1.~ask', 'done', 'everystep:ask', '100', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb0-c6d1-e925-4113e0f87c2d', 2, '2020-01-01 12:00:03.372256+00', 184258219, 0, 0, '1', 'waiting', 'frozen.v0_2.steps.export', '{"until":1577883603.322474}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 4, '2020-01-01 12:00:03.372256+00', 0, 0, 0, '', 'clock', '', '1577880003.322560', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 5, '2020-01-01 12:00:03.372256+00', 200, 0, 0, '~sleep', 'done', 'everystep:timer', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-0782-3bbe-2e098cc92c66', 4, '2020-01-01 12:00:03.410837+00', 0, 0, 0, '', 'clock', '', '1577880003.322507', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-0782-3bbe-2e098cc92c66', 5, '2020-01-01 12:00:03.410837+00', 86400000, 0, 0, '~task.1.~timeout', 'waiting', 'everystep:timer', '{"until":1577966403.322474}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 3, '2020-01-01 12:00:03.410837+00', 717856529466396465, 1, 0.000115, '3', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 4, '2020-01-01 12:00:03.410837+00', 205419534, 1, 0.015975, 'support.model#2', 'done', 'support.model', '{"parts":[{"tool_name":"refund","args":"{\"order\": \"7\"}","tool_call_id":"refund","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":50,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":4,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"function::respond","timestamp":"2027-01-04T01:04:19.391017Z","request_timestamp":"2027-01-04T01:04:19.390231Z","duration":"PT0.012153S","kind":"response","state":"complete"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-8c49-4007-8b389c451d13', 3, '2020-01-01 12:00:03.422097+00', 0, 0, 0, 'add.1.approval', 'waiting', 'everystep:receive', '{"event":"approval"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cb61-b0fa-4819-b3fb356d07dc', 1, '2020-01-01 12:00:03.422097+00', 853711959, 1, 9.2e-05, 'before', 'done', 'frozen.v0_1.steps.act', '"before"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 7, '2020-01-01 12:00:03.422097+00', 0, 0, 0, '', 'clock', '', '1577880003.417324', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 8, '2020-01-01 12:00:03.422097+00', 826691859, 1, 6e-05, '~holder.1.enter', 'done', 'frozen.v0_1.steps.act', '"holder"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 3, '2020-01-01 12:00:03.422097+00', 132909348, 1, 5.4e-05, 'add.1.book', 'done', 'frozen.v0_1.steps.act', '"book 1"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 6, '2020-01-01 12:00:03.422097+00', 0, 0, 0, '', 'clock', '', '1577880003.417472', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 7, '2020-01-01 12:00:03.422097+00', 322587816, 1, 5.1e-05, '1', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 3, '2020-01-01 12:00:03.422097+00', 0, 0, 0, 'paid', 'done', 'everystep:receive', '1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 3, '2020-01-01 12:00:03.422097+00', 0, 0, 0, 'paid', 'done', 'everystep:receive', '1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 3, '2020-01-01 12:00:03.422097+00', 0, 0, 0, 'paid', 'done', 'everystep:receive', '1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-ca21-df9b-2a7d-48479681b9be', 1, '2020-01-01 12:00:03.422097+00', 1011261473, 1, 0.000116, 'broken', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 4, '2020-01-01 12:00:03.438165+00', 172663719972179761, 1, 0.003916, '4', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 5, '2020-01-01 12:00:03.438165+00', 964052649, 1, 0.000257, 'support:ask-deferred_tool_calls', 'done', 'support:ask-deferred_tool_calls', '{"event":"answer-953ab804-93c3-4426-a1e2-1114960ea9c9","answer":null}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 4, '2020-01-01 12:00:03.452154+00', 0, 0, 0, 'add.1.~answer', 'done', 'everystep:answer', '1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 2, '2020-01-01 12:00:03.288045+00', 0, 0, 0, 'paid', 'waiting', 'everystep:receive', '{"event":"paid"}', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 4, '2020-01-01 12:00:03.452154+00', 18254604, 1, 4.9e-05, 'tax', 'done', 'frozen.v0_1.steps.act', '"tax"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cb61-b0fa-4819-b3fb356d07dc', 2, '2020-01-01 12:00:03.452154+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 8, '2020-01-01 12:00:03.452154+00', 0, 0, 0, '', 'clock', '', '1577880003.441576', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-9efb-3920-c75fd34072be', 9, '2020-01-01 12:00:03.452154+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', 6, '2020-01-01 12:00:03.45798+00', 406777805, 0, 0, 'agent.answer', 'waiting', 'everystep:receive', '{"event":"answer-953ab804-93c3-4426-a1e2-1114960ea9c9"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 5, '2020-01-01 12:00:03.45798+00', 385720923145768753, 1, 7.7e-05, '5', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 9, '2020-01-01 12:00:03.45798+00', 0, 0, 0, '', 'clock', '', '1577880003.456149', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-361b-9b2e-22e62b013f4e', 10, '2020-01-01 12:00:03.45798+00', 86400000, 0, 0, '~holder.1.~sleep', 'waiting', 'everystep:timer', '{"until":1577966403.444993}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 5, '2020-01-01 12:00:03.459877+00', 142827314, 0, 0, 'stamp', 'waiting', 'everystep:child stamps', '{"token":"01a2de39cc0101590dab219f8f15081e","child":"01a2de39beb295edf330407ebb251c22"}', '01a2de39cc0101590dab219f8f15081e', '01a2de39beb295edf330407ebb251c22', NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 5, '2020-01-01 12:00:03.459877+00', 142827314, 0, 0, 'stamp', 'waiting', 'everystep:child stamps', '{"token":"01a2de39cc01865cbab9202c409432bb","child":"01a2de39beb22a27a818da523f9718ae"}', '01a2de39cc01865cbab9202c409432bb', '01a2de39beb22a27a818da523f9718ae', NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 6, '2020-01-01 12:00:03.46362+00', 958069018777489201, 1, 7.7e-05, '6', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 7, '2020-01-01 12:00:03.467636+00', 437974792349028145, 1, 7.4e-05, '7', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-2a37-9c95-bf84154e6bc9', 1, '2020-01-01 12:00:03.46947+00', 0, 0, 0, '1', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:03.466224+00:00"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-0159-0dab-219f8f15081e', 1, '2020-01-01 12:00:03.46947+00', 0, 0, 0, '1', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:03.466224+00:00"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-865c-bab9-202c409432bb', 1, '2020-01-01 12:00:03.46947+00', 0, 0, 0, '1', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:03.466224+00:00"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 8, '2020-01-01 12:00:03.472904+00', 562015360191696689, 1, 7.5471e-05, '8', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 9, '2020-01-01 12:00:03.483305+00', 562015360191696689, 1, 0.00012, '9', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 6, '2020-01-01 12:00:03.48783+00', 142827314, 0, 0, 'stamp', 'done', 'everystep:child stamps', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 6, '2020-01-01 12:00:03.48783+00', 142827314, 0, 0, 'stamp', 'done', 'everystep:child stamps', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 10, '2020-01-01 12:00:03.491057+00', 867839886261620529, 1, 0.000106, '10', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 7, '2020-01-01 12:00:03.495378+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 7, '2020-01-01 12:00:03.495378+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 11, '2020-01-01 12:00:03.497191+00', 596524298207366961, 1, 9.9e-05, '11', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 12, '2020-01-01 12:00:03.504581+00', 662517305007804209, 1, 8e-05, '12', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', 8, '2020-01-01 12:00:03.504581+00', 0, 0, 0, 'go', 'done', 'everystep:receive', '"went"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', 8, '2020-01-01 12:00:03.504581+00', 0, 0, 0, 'go', 'done', 'everystep:receive', '"went"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bed8-4a92-530e-c34441e63687', 1, '2020-01-01 12:00:03.507446+00', 2, 1, 0.000191, '1', 'done', 'frozen.v0_2.steps.make_scan', '@cd28c441142aaee9d5c3c58c00040487{"pieces":3,"checksum":3670722953}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 13, '2020-01-01 12:00:03.515115+00', 422030718, 1, 9.7e-05, '13', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc06-d2b1-bf2f-3771f9d24f51', 1, '2020-01-01 12:00:03.5222+00', 0, 0, 0, 'deposit', 'waiting', 'everystep:receive', '{"event":"deposit","expects":"{\"type\":\"integer\"}"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 14, '2020-01-01 12:00:03.5257+00', 265427630, 1, 0.000107, '14', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 5, '2020-01-01 12:00:03.5257+00', 0, 0, 0, 'add.2.~ask', 'done', 'everystep:ask', '-1', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-bed8-4a92-530e-c34441e63687', 2, '2020-01-01 12:00:03.530312+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 6, '2020-01-01 12:00:03.534935+00', 0, 0, 0, 'add.2.~answer', 'failed', 'everystep:answer', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 51","attrs":{"code":51},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_2/flows.py\", line 120, in add\n    raise Declined(code=51)\nfrozen.v0_1.values.Declined: declined with code 51\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 51"}]}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 15, '2020-01-01 12:00:03.534935+00', 789980833, 1, 9.1e-05, '15', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-ae7d-548d-352646959df6', 1, '2020-01-01 12:00:03.46947+00', 0, 0, 0, '1', 'done', 'everystep:now', '{"$":"datetime","v":"2020-01-01T12:00:03.466224+00:00"}', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:06.938317+00'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 5, '2020-01-01 12:00:03.459877+00', 142827314, 0, 0, 'stamp', 'waiting', 'everystep:child stamps', '{"token":"01a2de39cc012a379c95bf84154e6bc9","child":"01a2de39beb278bf77d7bdfcb7ef93ad"}', '01a2de39cc012a379c95bf84154e6bc9', '01a2de39beb278bf77d7bdfcb7ef93ad', NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 6, '2020-01-01 12:00:03.48783+00', 142827314, 0, 0, 'stamp', 'done', 'everystep:child stamps', 'null', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 7, '2020-01-01 12:00:03.495378+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-cc06-d2b1-bf2f-3771f9d24f51', 2, '2020-01-01 12:00:03.537851+00', 0, 0, 0, 'deposit', 'done', 'everystep:receive', '4', 'delivered', NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 16, '2020-01-01 12:00:03.538669+00', 721084213, 1, 8.2385e-05, '16', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc06-d2b1-bf2f-3771f9d24f51', 3, '2020-01-01 12:00:03.541503+00', 0, 0, 0, 'deposit#2', 'waiting', 'everystep:receive', '{"event":"deposit","expects":"{\"type\":\"integer\"}"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 17, '2020-01-01 12:00:03.542974+00', 941189596, 1, 9.043e-05, '17', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 18, '2020-01-01 12:00:03.545786+00', 7908631, 1, 0.000884719, '18', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 19, '2020-01-01 12:00:03.547258+00', 81118956, 1, 8.2194e-05, '19', 'done', 'frozen.v0_1.steps.act', '"digest"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-becb-cb36-1917-ef342d1d0554', 20, '2020-01-01 12:00:03.547809+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb0-7639-f888-44b82c9cb242', 1, '2020-01-01 12:00:03.593141+00', 0, 0, 0, '', 'cancel', '', '"cancel"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb0-7639-f888-44b82c9cb242', 2, '2020-01-01 12:00:03.599305+00', 389694094, 1, 0.613505, '1', 'cancelled', 'frozen.v0_2.steps.export', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb0-7639-f888-44b82c9cb242', 3, '2020-01-01 12:00:03.600041+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 3, '2020-01-01 12:00:03.616494+00', 0, 0, 0, '', 'action', '{"key": "wire", "action": "resolve", "reason": "doubt", "status": "blocked"}', '{"message":"''wire'' runs at most once and timed out, so it may or may not have had its effect. Find out, then resolve it with a result, an error, or a retry"}', '01a2de39cc9c7acbb1e7cbecf2a82bfc', NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 4, '2020-01-01 12:00:03.616494+00', 483929806, 0, 0, 'wire', 'resolved', 'frozen.v0_1.steps.time_out_once', '"by hand"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 5, '2020-01-01 12:00:03.62868+00', 483929806, 0, 0, 'wire', 'done', 'frozen.v0_1.steps.time_out_once', '"by hand"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', 6, '2020-01-01 12:00:03.631053+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-ccba-96e6-8d9f-4c2e2055eec1', 1, '2020-01-01 12:00:03.651197+00', 1053837991, 0, 0, '1', 'done', 'everystep:send', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-ccba-96e6-8d9f-4c2e2055eec1', 2, '2020-01-01 12:00:03.659987+00', 439762275, 0, 0, '2', 'done', 'everystep:cancel', 'null', 'ok', NULL, NULL, NULL, NULL),
	(0, '01a2de39-ccba-96e6-8d9f-4c2e2055eec1', 3, '2020-01-01 12:00:03.662588+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', 3, '2020-01-01 12:00:03.684798+00', 0, 0, 0, '', 'cancel', '', '"cancel"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', 4, '2020-01-01 12:00:03.696458+00', 0, 0, 0, 'go', 'cancelled', 'everystep:receive', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-989a-388f-07a6063a77cf', 2, '2020-01-01 12:00:04.023762+00', 1000, 0, 0, '~timeout', 'done', 'everystep:timer', 'null', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-989a-388f-07a6063a77cf', 3, '2020-01-01 12:00:04.025218+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-989a-388f-07a6063a77cf', 4, '2020-01-01 12:00:04.026151+00', 1032273140, 1, 1.043289, '1', 'cancelled', 'frozen.v0_1.steps.hang', '"task"', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-cff7-a2a1-891418a2b40e', 1, '2020-01-01 12:00:03.095918+00', 1011261473, 1, 8.6e-05, '1', 'failed', 'frozen.v0_1.steps.broken', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}', NULL, NULL, NULL, 'resume', '2020-01-01 12:00:04.388219+00'),
	(0, '01a2de39-beb2-cff7-a2a1-891418a2b40e', 2, '2020-01-01 12:00:04.388219+00', 0, 0, 0, '', 'action', '{"action": "resume", "reason": null, "status": "failed"}', '{"type":"frozen.v0_1.values.Declined","message":"declined with code 91","attrs":{"code":91},"traceback":"Traceback (most recent call last):\n  File \"/app/frozen/v0_1/steps.py\", line 76, in broken\n    raise Declined(code=91)\nfrozen.v0_1.values.Declined: declined with code 91\n","classes":["frozen.v0_1.values:Declined","builtins:Exception"],"args":[{"value":"declined with code 91"}]}', '01a2de39cf7957f76ffc74546b31eb94', NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 9, '2020-01-01 12:00:04.449936+00', 0, 0, 0, '', 'action', '{"key": "tax", "action": "rewind", "reason": null, "status": "done", "standing": ["stamp"]}', '{"$":"tuple","v":[1,"tax",null,"went"]}', '01a2de39cf792f1cfa80eeb6dab45d9b', NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 4, '2020-01-01 12:00:03.452154+00', 18254604, 1, 6.2e-05, 'tax', 'done', 'frozen.v0_1.steps.act', '"tax"', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:04.449936+00'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 5, '2020-01-01 12:00:03.459877+00', 142827314, 0, 0, 'stamp', 'waiting', 'everystep:child stamps', '{"token":"01a2de39cc01ae7d548d352646959df6","child":"01a2de39beb2d3f02731767823ba7269"}', '01a2de39cc01ae7d548d352646959df6', '01a2de39beb2d3f02731767823ba7269', NULL, 'rewind', '2020-01-01 12:00:04.449936+00'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 6, '2020-01-01 12:00:03.48783+00', 142827314, 0, 0, 'stamp', 'done', 'everystep:child stamps', 'null', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:04.449936+00'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 7, '2020-01-01 12:00:03.495378+00', 0, 0, 0, 'go', 'waiting', 'everystep:receive', '{"event":"go"}', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:04.449936+00'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 8, '2020-01-01 12:00:03.504581+00', 0, 0, 0, 'go', 'done', 'everystep:receive', '"went"', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:04.449936+00'),
	(0, '01a2de39-cf7a-a4bc-6fcf-57b40ad4d8e3', 1, '2020-01-01 12:00:06.697359+00', -1, 0, 0, 'wire', 'started', 'frozen.v0_1.steps.time_out_once', '~ff37233aGfwm1Ju6KW/14U5qyAjSYc1FRDOSunTq7noU5IbkobbUa6N4+42UFQB4/pWhsAOjCq6XJHODMhc=', 'once', NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf74-5617-d45d-1651685ee873', 1, '2020-01-01 12:00:06.713042+00', -1, 1, 7.7e-05, '~task.2.1', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qA2zXX4PDFPtsHou9azdbJZB/5kIYMQ7jXCxqjlCGA5BBCR70Rt6jyQE/s4M=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', 1, '2020-01-01 12:00:06.713042+00', -1, 1, 0.000112, '1', 'done', 'frozen.v0_2.steps.stream', '~ff37233aGfwm1Ju6KW/14U5q1+7pdYAIKAVijKxuffazlL6Ad+PFGmfv1/KyeD8sWtMnkR8ONEFjeKs=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 1, '2020-01-01 12:00:06.713042+00', -1, 1, 0.000301, '1', 'done', 'frozen.v0_2.steps.make_samples', '~ff37233aGfwm1Ju6KW/14U5qexf3Uq3ySD5QN2tibalRIYH/rXy9yKETQ3YGrtEIJ5yUdVhex1sjzT6WpQsyuPWnW18XJBTOq0T2+fynwkg0r+brituw1vdwzyint1ll3ABKB1J7Rzu9Vw9EOzJdj0TlVaPpKARoN/qBptI0Txl7dfl0GSLEEVVPzXBn1GGJCQHC54hpvVuHgrcTw5Hbc20icfR+uPMSEfT4COmkZYEAehzSDLWg2GMM0sMaUAbNH7gj5+eCrSV32UB77xLrActgerw024voGxLb7HdgwqpaunvUxntO83PryLVYKaiCLqLEuCtlTLv0rvnpLtFJ5ngdcZuIr9NraZo8RfQ+/AOAHpBAB6KsYwfOgXb0cTNuuM7lnbZr53mz2nbODv6ki8aQMZ4akuFhiDKwiwOsqHbrpUZUrIriLfg1DbHSEjax8oeJGX1ZpQJjDjOyXi5XPa6f9RaWXhzN/ru3lrpxPXHZ10hi6tZV88/l+tsu/bY3uV+iGXtH2YL6op6x4+epOLrEDifLUSPPDLIQzwjdt83bshjryY+/wjdgoVZOFS92XR3xs4EyW8w8DcRf0j0aPAtZayye7HTTZUoZ7RuWXyd2SZUQ6k4XJZpIHFgpzgeZ7qbp2dYt7gC3y/s5QPkuL6060VWzUrWofi/m9boxv1TTy4xOx3fKibsnoSUBIH+zBRsQ3jCitpaUh1FAOSWc/5io9kIIWfnqAFQaJEZEO8GP/yf2PQSUiu//exFByF4kdCPL3kOhs+cMA6/yb++/UVUJ5KjSYSHSQKhC+mDZ3fHcGptiIqWxFq42HvXD8iJqEhrukidtrGhCT5P7tXhPlmKoV6ttWOoYv46ZFgfI3tjLCXPSM+hVTFQ7VrQAQKshNKWjffGr23vSNjSiPnejqiW6iBIEah1H25ytmUNvrN1F5MAL7LyXuZiuz7S08V93fuBkoTCanwMdBdGNnDLTtI8dVcLjzfpt66Z63xdIjorv9vSBUBRChiqv41W4JKzw3E4kodrhdSPxuIlt/Wb6VO/rCgUA+vk4jWpOUJuoTvSntz7mRB7/fuBL7JVev0VRXSnLP60BYG4vZZCgMoAjyAaBqWkyam9+a/qy42q1GjvWg8aExtfZT6iVQXlpY7XYSy65Gtgaa2ZyxstU0q0m+f56nyvhw2L38GSr/6bU0m7WTYrCRcG0AkOqydEimHYXc41yaHfIUFjJXBMWHgfdCaBd9fLTw9cMvG8LoxGxYkw5L+MLdp2k1ElgMWJ9guy0ywYY9594kpKABiX6Do+90gKN6NsMjkqj3MZZuhsfCciCNl/m1/CMrysCPZsaJ/mXDM8Vl5cJJVJt7U33eqOPQXQ8/voujVHFny6YWKJlfixLRxn3M+e3qAlMamr1WYieN/lO+lTdn9e4fjRPuEiBN/A9fp+Xx4kjlaaFwG9LK31ACIuHGa4f4Ueu1w3g9GJyNSTEBa7DOwU3JPXnfroB0g1RgOCVfwAEKtKrR3swMjWHKbczQbH10f3KbTKGdePMdSOne32qQD3JM6cW9w5xpXggja/tS6EuxcTl1p4Ug4ohBJuToqtxfxB7xw9+6q5Uzmddiv2CnxUHeyS3jz7psvsMvfP11wm1mTTngJ+1XEgAaedTXx7g+FJgX3dEHRRD35+OH9UNbaimuUNp9MeUzYCb62pf36DbdPDCKrzCu587a8rhQDGD32cmPJAxILj5dRpqrwXX7X7+F++P1V4Fg+gNbZ/FOsKjZH5Tyk1h5wFlU/c/4SQ+/2ZjAFssD14HHNI49TKHoo2BqvrQJ5saWGOQ1NqsARkUSe9ovlEv+QCuQyfwJCL15o3eFFKdLkIKZul+iiM5tPBP1UxT2OE/VheMzPXm/nAx7RZPdIi/lBOTj+2heDNN57uwFyyohksV070CNVSUWtlvSlLMjBON1ejaPeG/wu6+H6YiSTlNU/WZeKezfZ5+Rz/oKAL+zGMZOdbSpo5rBwGiCPottPmsxduhNCGY/daYX+QOpdwfftlQ/16ZjfbZ5rikKRY1JjuD1fzhEE+AcwpfY9INPDvhwIjpbRJ7ZxScOwn3MyvIbQTHFt6OoibmaVRo9tKJMo3mMknKkDUSwyfz7c+wngpgVXK29WeiZ6Jfz4ICWwgLrK0nFWN1rRLC2gsNn1slpM1M2+7IIXFSGznP4+U3Av1TuN4fd/HNDnCOOjX6dQjqd3aH4VN7f8qdMh0PcD16qjbGrtcT3XdQev95EFPt1U7vz726+6nB8/nT2BuWUGvzv081V84yTQw8uNI3gu1msUV72b7KxxwFJ6jeCHd4k4Gm0BPG/Euv9Rjpnha4Jw6nX+4=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7d-b09b-6b02-34af631b62d7', 1, '2020-01-01 12:00:06.713042+00', -1, 1, 8.9e-05, '1', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qmQZGv7A1EbV0keyNwHqI2ZlrA8OphpJu1LqCS98YeA54OZ4UKzxT54HcICNi/aiud1NvBxXXyA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-cff7-a2a1-891418a2b40e', 3, '2020-01-01 12:00:06.766807+00', -1, 1, 9.7e-05, '1', 'failed', 'frozen.v0_1.steps.broken', '~ff37233aGfwm1Ju6KW/14U5qNON4O76FcI2DXzylB1DjHmarmtX4qrRy92aSEcWTuKLb3NA97uUWWkdujaROxVmK7/efPNe8FZxMuxtj5Ppcn+6jIJR8YDh2xyqCwGMDOCiutd3efvArwBoMWFIyvnwY+a9k9Tnks6R1G4Ql9xOgLml0TSDpjlDPuXVRz8paPRnYiF5AENdEl5PKHG/B11tgO7Xu+68Xtq7BkXepIqs5CEWm2o0BfFNwGszKouXJ37Ot1q3srkj9MTgY0AsBzFWdFyvFbLOoanwD6ZHXdp7YBIKneA31/4UpL4B4n5RBoboghpQK5rP6M/dHMlTQp5jNPoJoxELonYU7jmMHvb3whDm/xP8ALC9jCONYxK7NpCTf/zSlE+rG61L8zIZGfGaZBjJcoP5GtIvmKib7g2OPhJ/XpL89JuFkoeUMfrKi+WFc93teo99EWzyhk7cU2Tuak24H8ECcpECy+zLK/3eam7p7i58Cr4ugDBrYKM94cGh1qLGr7HGztMUjs5H/+cqyLofEcELuaKafoVvcORPY3AzhwY/FvfgD5SOWeCPPlbAsRm9YIYTmCadMrdGeU6oaDXMkiLJQOA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 20, '2020-01-01 12:00:06.984374+00', -1, 0, 0, 'go', 'waiting', 'everystep:receive', '~ff37233aGfwm1Ju6KW/14U5qio3mPPcyAAidQQj6vpYubYA5l5CJdQGd3lfBUOO+c9GXcuqsjS+k5krY0NE=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-ae7d-548d-352646959df6', 3, '2020-01-01 12:00:07.000641+00', -1, 0, 0, '1', 'done', 'everystep:now', '~ff37233aGfwm1Ju6KW/14U5qE0IscWwVAg4oWNwx4ii2pwZxvZZXuncjZwce+S8RB+rjN9dLgiXx6G6ZSFmLgCaill5bCimDnyjxwEQTA3fttAMrVP3UdVgP7AmZnt3+ew0Ii+Y3OQ==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 12, '2020-01-01 12:00:07.027303+00', -1, 0, 0, 'stamp', 'done', 'everystep:child stamps', '~ff37233aGfwm1Ju6KW/14U5qzVVCPoOLbv6eE/u80gsmgbi8uz9FWrrNvN3biUBLmL3rmike14TG5dyj', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 13, '2020-01-01 12:00:07.032459+00', -1, 0, 0, 'go', 'waiting', 'everystep:receive', '~ff37233aGfwm1Ju6KW/14U5qvx8h/jaoU7HoxI8cmtjjGfQfYmI3X/vH9jOr+1wzvijzuUmIoBY8HXpmUuQ=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf79-ba26-f670-2006463f455e', 1, '2020-01-01 12:00:06.766807+00', -1, 1, 0.058585, 'support.model', 'done', 'support.model', '~ff37233aGfwm1Ju6KW/14U5q7e882s8+25i4zVIGoVjZ+XH+wGIxXe9pj3fou4+FEHZln6xW0hoD6ag+Qk47GAq6Jeni6935XPg0ji1Wq5atW/lfsM7ch+bJn2xX37Ah7gCKD5x7s+rde16yimuZL2Wfe4YiFNoRHqqZpzOXHNX8buFMxRR4BTr4mZPYP/4um75S2UeDZ9irlyI50TSW+MZG7gtnqzqslkOMzpF/m/T9zzbwVEX/fHFAUHNPZ8AN0nmw5dQiTZPuTfXhA/7wHQGqSXFfjAplJxxge6FW7fs0GEZ9npnpXd79BdWZ+xnW/bdBNbXpe2t7/4PudPWg0LNJNBeYnZBs+wRVJRxc3j52OV2nn4l6oONSkJcthwCtTIKs/8V4CW+0RMseWO9R52eYt7XxhMxJX4wFEfGk8OYCvxg/zsV3fHs0KAtlvpUZFIq/MXFW3IS5PYxuZ+NUn1KADgaIggaNDygiDPGdHZagZm4VVsD/xcrsrJGU3hmW27eY7PGoAQjyKpVVFzozzbAvlq92G6/vKGJLBytXnZd4c0JhHM687Sgd5NPnXicYxhMG2U/ZX2nhA/f+LknWmU+mNmEoYw9FWRwu6lZ5QCGlXIE9kDT4+XYhGdelydc8I3KMtMM4qgtqkOrSb/0KgzZANXLo6QQrT5QTNGOxv+c9yGrahy4XWh2qweoal4jUpiS55h1xjsIRUZgOYjLNgQHAmY9vfIQG3vdrignw40XzglVm//hbGtlfB1/j0JcgWaDFPUyp805n/RaP7yX2dVXNGRgwBYEviOeccHi4TNJPZPeCYZqJuVB3uyVtCoBvo2o7bXLYpnr4R4uwk0cflD/upYj7HiHlvY0b5Gemq0yM6ivE76JQwopK0KDC7T5gFDtKEXU8HaFUGFaQvjBlOEAuut7dqoJSFb/YqUnF6BCvyh/kA3Jz+rZbk2mR5RWHCT9NXrd/HpZDqzYR00G1DHc/educAjU/Y4+DFz4fH1xvGzx+yY/pt/Fdwlh5qNaz4LzRPtsG0TuOOAqyuCrdWSrJv3vuHlHTICAqOmuGl9Jlk+/aVtoNafvCVx/ZPr3YxFyD90r9mYnHgX1BJ5QP59ZMl8i3WGeLXyWeVtnzWdXJhtcr+9kPJjjZoSa4GuzAf46RUT+gWIJF91hWWBIwkvtluLU9qXuoGhYfxvbPVJtNhsdP/mwn', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7d-b09b-6b02-34af631b62d7', 2, '2020-01-01 12:00:06.766807+00', -1, 0, 0, 'go', 'waiting', 'everystep:receive', '~ff37233aGfwm1Ju6KW/14U5qEzK8F13XhSGH7ZDVS2fJeEZ9xfC1bG2SX8Jmg9oE9v97ADN1GneUl5HREi4=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 2, '2020-01-01 12:00:06.766807+00', -1, 1, 0.000836, '2', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qsgLxTE2jz9hEziL9A9kA29AsJhyHVgB+pSGRuRcr1oBZLTKFyc001+2X2Q5aKofSrH8sLNZLgg==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 10, '2020-01-01 12:00:06.926047+00', -1, 1, 8.2e-05, 'tax', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5q2cDpF8PRsP5vjv49Ve+F9U0l8j2ysaTtrvZqVK0no+aSsJ0TZNxwEWKL', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf79-ba26-f670-2006463f455e', 2, '2020-01-01 12:00:06.928918+00', -1, 1, 0.132043, 'support.tool.look_up', 'done', 'support.tool.look_up', '~ff37233aGfwm1Ju6KW/14U5qrBK1Cw433bXU4cDKzXp8cj37umDKrFI4P2Q2XcgA47MqJKR4YDTgxanwj/bsGL5V6wE=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 3, '2020-01-01 12:00:06.928918+00', -1, 1, 7.2e-05, '3', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qUWinHw7KPfU8QBK1yQUyt2jrmIzI0VCfn4NQkRcuPSwQdzYQqtf5aMbpm5mX9Xxg6rexqm4y7Q==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 7, '2020-01-01 12:00:06.928918+00', -1, 0, 0, 'add.3.~ask', 'done', 'everystep:ask', '~ff37233aGfwm1Ju6KW/14U5quoZCzRGOmCeHiMCM2gFbnXHKf4EG/bH1BuKbeRE7fA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cc01-ae7d-548d-352646959df6', 2, '2020-01-01 12:00:06.938317+00', 0, 0, 0, '', 'action', '{"action": "rewind", "reason": null, "status": "done"}', 'null', '01a2de39d990b649c686d27facf6c758', NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 11, '2020-01-01 12:00:06.938317+00', -1, 0, 0, 'stamp', 'waiting', 'everystep:child stamps', '~ff37233aGfwm1Ju6KW/14U5q0IlLmu/INNbDO+YSiWbFufmP8W2xPPJGJi+AEJFy+X5za889ShquLoFFS3uH0f6f3iXrWA97+uH0HzAGZBCaKYvBRdJkAq3Ij3Klal5u4iiLrYjbFS9wRrtM908OsU4QJ/F0YgzSOf9hiYcAZ3hSD68PYG5dJLGQgqpBlLw=', '01a2de39d990b649c686d27facf6c758', '01a2de39beb2d3f02731767823ba7269', NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 4, '2020-01-01 12:00:06.960242+00', -1, 1, 8e-05, '4', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qLwMQFnR07CZ3mlOzJYGDz90xpYN3Jg8YFo8YyScdkB20BrlvzO6ygRxkWn+G8ymQu5RyQALI/w==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 8, '2020-01-01 12:00:06.960242+00', -1, 1, 5.8e-05, 'add.3.book', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5q8qC8t+1Li7lmXIGUjgbVpiCPArXWLlWf+8vY09P+AEQKG2OA6dSHX8MTPTmevg==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-a4bc-6fcf-57b40ad4d8e3', 2, '2020-01-01 12:00:06.960242+00', -1, 1, 0.2, 'wire', 'doubted', 'frozen.v0_1.steps.time_out_once', '~ff37233aGfwm1Ju6KW/14U5qgSt/QYcrHuJjts7v8SjG7ghO5iIHhDTnDjHhAXee47TbYVNgXcR63AUTTkuTV+s5b1IB2RaLkMz560JTcSzGuk519x6J80ofDW0pKNGrpM6Hl6tqaDi0+tBs/lQlDflFUlKab1Q9W8r+B2nsclhx90MXuo2UVB2EdUxDx71YXyjtjkRtLhXqSWGmvmu5klMAz8NTniZOAZ/V/eheC/OVmKxKLOqoeFKkjAnKuTKJmr10kNRNuyjSsrnc4QepbiErNxK7UwMlBMzRTPzDxhfayijtClkbpjjfG6AOWGsTckeZoz9hQd5SD4kCENj+TA04ntsJvtzWwD0am9w+TPRdK8o3DM2ERyroU9rRS+FSqgpcCylAov0J1YUfA3ATvZhcDa5iMTrr+FD+ZrGJk5vm4CVcjVTIKv0vx315W+MBceI=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7d-ad4b-fcda-4f79ab540837', 1, '2020-01-01 12:00:06.956531+00', -1, 1, 0.000482, '1', 'done', 'frozen.v0_2.steps.make_scan', '@e7bd2c01fc4abd65aaef9a7800040487~ff37233aGfwm1Ju6KW/14U5qgS2uFNrEFag3wfOCQTglGK+Ci0h5vwRgTTld9pHs1eWp0G98pEzR6jzft693/Zsxt61IvwYFRqUfHUXofGCDypb64u7O62ZF4CIw2G2YSvJiTaqa7LrDgd9CQYjMLgY=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 9, '2020-01-01 12:00:06.9661+00', -1, 0, 0, 'add.3.~answer', 'done', 'everystep:answer', '~ff37233aGfwm1Ju6KW/14U5qTK2r7fi20+NUh33ZCZiKFVbdIDkLL6kx7NmRnYkoRA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 5, '2020-01-01 12:00:06.96953+00', -1, 1, 8.2e-05, '5', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qN/VxIoBv6UGnA7AubCH87m0rqaa5H0AtWb3B2U6tWu+C+Y3XPFNu2ZJPpbo+fV8wHbMmBzlaxA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7d-ad4b-fcda-4f79ab540837', 2, '2020-01-01 12:00:06.96953+00', -1, 0, 0, 'go', 'waiting', 'everystep:receive', '~ff37233aGfwm1Ju6KW/14U5qOT1+6Pl2ja2fngg1sT62X94Nl5LCL3X4NPQa8uNUMKrMvGPRso6ASx40eN8=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 6, '2020-01-01 12:00:06.972005+00', -1, 1, 8.7e-05, '6', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qbXf2rWNVaCJ+g1EdrG9RS2zo5k9QG1k0094Kz6HCbEvI8rQI3eys0UDpTK3seyd0OWO7+T+r4g==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 7, '2020-01-01 12:00:06.974331+00', -1, 1, 7.6e-05, '7', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qBOv/f6kW56z1FVVcJQwoTNVtXuXBMTJp4V2WPrXOaG7ER+6V0xtVC0rXdBY42VO7qtTREV3zMw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 8, '2020-01-01 12:00:06.975341+00', -1, 1, 7.4e-05, '8', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qfNnCLEtTz9oA1Xg2Y+dr9IvKkJ26rn1sJ14sDsMN+8ggTiDartx/HokfTlAZtezkVopn+bCjmg==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 9, '2020-01-01 12:00:06.976092+00', -1, 1, 7.3e-05, '9', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qcIQJYN8o2CHFKaQbTsuzPX0HSsXqoMmvEnPz1easO62WLeloaZjsBPTQCrt01AviyEZ3yrhoHg==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 10, '2020-01-01 12:00:06.976838+00', -1, 1, 7.1e-05, '10', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qW6h8Z6FIGUdq1jRyNs+vGXFOzA3lv1Ln00mNDULaQvxIeMJ7oP6mvXDWXmkznoSmrtCsN8CXgA==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 11, '2020-01-01 12:00:06.977531+00', -1, 1, 7.2e-05, '11', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qC4tD0J2xOtZ78xaWwq5O0B5NVCnObHOMiHL4Ht4420DJpj7kj8kqZqqWqapU9rBMEMO9n+Cxvw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 12, '2020-01-01 12:00:06.978326+00', -1, 1, 7.1e-05, '12', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5q8FHiiqKixi9UmCjoO3qpYDw6B0eU/8HZHsbwb7IoFqL9Y4JjReWFF/DVXw1FBLc15uyM/t5OnQ==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 13, '2020-01-01 12:00:06.979125+00', -1, 1, 7.8e-05, '13', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qv4pwcmpfRXccdLWAa59Oxs+zvDijL3LtLrJAs8BEs8aG8j2VI25rCZGYixXrnw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 14, '2020-01-01 12:00:06.979856+00', -1, 1, 7e-05, '14', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qggvtja6rn7O5W/L06JnpUQTyY7RLVEemprYDEjsrCVXEogbGVWDYXy5Glrs9rw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 15, '2020-01-01 12:00:06.980593+00', -1, 1, 7.7e-05, '15', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5q4bGqGvUHIL6auCjt+JvCid16OeQ1EEexvzjlZSaFNqiWOmQFGedw4E37O/qCgw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 16, '2020-01-01 12:00:06.981314+00', -1, 1, 7.2e-05, '16', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qUzp08PBCNj2dwgXlxUfQ7dqD296lbe2LgmIN5w/B2ep0uB2ONjh2OSeNsWwqOQ==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 17, '2020-01-01 12:00:06.981945+00', -1, 1, 7.3e-05, '17', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qtkCFr71oVvLWeSROnIXX52Ak+exPix0m+g0QmoH4khn5sBpGPQvgT0H+cwr3NQ==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 18, '2020-01-01 12:00:06.982539+00', -1, 1, 7e-05, '18', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5qD99iQk6+0pS1TRumLQ0di8uBFdT/R+uKBH6kj9Faa37wGJYrj09meQ3m5Dk=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', 19, '2020-01-01 12:00:06.983813+00', -1, 1, 7.4e-05, '19', 'done', 'frozen.v0_1.steps.act', '~ff37233aGfwm1Ju6KW/14U5q4V4iXa5pLsUzmEIKcwggP3PJ5/VrhfO4U9fKRGn7t8QrnD6/rTZaHnXRyKlf', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', 14, '2020-01-01 12:00:07.038078+00', -1, 0, 0, 'go', 'done', 'everystep:receive', '~ff37233aGfwm1Ju6KW/14U5qr1hzcI+0wUK6g9Y0WqtAkKKeUDuQ/sHbmM76aN5hseiEax7s', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 9, '2020-01-01 12:00:07.331413+00', 0, 0, 0, '', 'action', '{"key": "paid", "action": "rewind", "reason": null, "status": "done", "standing": ["stamp"]}', '{"$":"tuple","v":[1,"tax",null,"went"]}', '01a2de39dad835013c9706adec768832', NULL, NULL, NULL, NULL),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 3, '2020-01-01 12:00:03.422097+00', 0, 0, 0, 'paid', 'done', 'everystep:receive', '1', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 4, '2020-01-01 12:00:03.452154+00', 18254604, 1, 5.4e-05, 'tax', 'done', 'frozen.v0_1.steps.act', '"tax"', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', 8, '2020-01-01 12:00:03.504581+00', 0, 0, 0, 'go', 'done', 'everystep:receive', '"went"', NULL, NULL, NULL, 'rewind', '2020-01-01 12:00:07.331413+00'),
	(0, '01a2de39-db28-820b-5642-29adeda587ec', 1, '2020-01-01 12:00:03.095918+00', -1, 1, 4.9e-05, 'reserve', 'done', 'frozen.v0_1.steps.act', '~3c19903asGy0hzBroF3pq+ae14pSuvksv7yuwfHFuBWPZLYmTeUW+o76oD9LQuuCBbZ3AjT7CYi+bwkjXI5o2uA=', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-db28-820b-5642-29adeda587ec', 2, '2020-01-01 12:00:03.288045+00', -1, 0, 0, 'paid', 'waiting', 'everystep:receive', '~3c19903asGy0hzBroF3pq+aeYz23/RoHl79FWJxu4ky43lDXZEzr+EW9QPkWBph6PI8aM6TGzYNV4z0/9nrUxw==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-db28-820b-5642-29adeda587ec', 3, '2020-01-01 12:00:03.422097+00', -1, 0, 0, 'paid', 'done', 'everystep:receive', '~3c19903asGy0hzBroF3pq+aeqHICL7RtT+33EbhmehHrIU2V2617yFFl6QA/PzruTg==', NULL, NULL, NULL, NULL, NULL),
	(0, '01a2de39-db28-820b-5642-29adeda587ec', 4, '2020-01-01 12:00:07.34746+00', 0, 0, 0, '', 'action', '{"key": "tax", "action": "rewind", "reason": null, "status": "done", "copy_of": "original"}', 'null', '01a2de39dad9c26004aeaced179fb147', NULL, NULL, NULL, NULL);

INSERT INTO frozen_schema.runs VALUES
	(0, 2, '01a2de39-be9e-9efb-3920-c75fd34072be', '01a2de39-be9e-9efb-3920-c75fd34072be', '2020-01-01 12:00:00.141959+00', 'clock', 'tells_time', false, 'tells_time/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.491057+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 797, 9, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-bea3-a64e-8899-1ce4f8baa743', '01a2de39-bea3-a64e-8899-1ce4f8baa743', '2020-01-01 12:00:00.125579+00', 'debounce ahead', 'indexes', false, 'indexes/c59aa375023d475f271f547aed7774be', NULL, NULL, 'done', '2020-01-01 12:00:03.288045+00', NULL, '2020-01-01 12:00:03.288045+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.125579+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, '{indexes,quiet}', -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["earlier"],{}]', '"earlier"', NULL),
	(0, 2, '01a2de39-be9e-def3-ee19-5447ccae5565', '01a2de39-be9e-def3-ee19-5447ccae5565', '2020-01-01 12:00:00.141964+00', 'held events', 'echoes', false, 'echoes/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:03.288045+00', NULL, '2020-01-01 12:00:03.288045+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', 'null', NULL),
	(0, 2, '01a2de39-bea3-feb2-6135-e735d84f41a0', '01a2de39-bea3-feb2-6135-e735d84f41a0', '2020-01-01 12:00:00.137919+00', 'unique', 'indexes', false, 'indexes/d6ea65392533198215351cc11959bacd', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.137919+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 0, 1, '{go}', '{indexes,taken}', -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["slow"],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-244b-57a3-2bec60817712', '01a2de39-be9e-244b-57a3-2bec60817712', '2020-01-01 12:00:00.141962+00', 'ask pending', 'counts', false, 'counts/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 0, 1, '{add.1.~ask,go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-478f-af99-5935f0bddf9e', '01a2de39-be9e-478f-af99-5935f0bddf9e', '2020-01-01 12:00:00.141956+00', 'timeout due', 'times_out', false, 'times_out/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 373, 4, 0, 0, NULL, '2020-01-02 12:00:03.002435+00', 0, 1, '{go,~timeout}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-cbe1-18f9-b8d5-9b88ea78c716', '01a2de39-cbe1-18f9-b8d5-9b88ea78c716', '2020-01-01 12:00:03.42737+00', '01a2de39cbe118f9b8d59b88ea78c716', 'indexes', false, NULL, NULL, NULL, 'queued', '2020-01-01 12:00:03.42737+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.42737+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, '{indexes,busy}', -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["edit"],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', '2020-01-01 12:00:00.141963+00', 'state and tags', 'keeps_state', false, 'keeps_state/5eed25f9aa1c68139fe47d7ea93769c1', NULL, '{"shop": "north", "customer": "ana"}', 'parked', '2020-01-01 12:00:03.452154+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 248, 2, 0, 0, NULL, NULL, 0, 1, '{inherits}', NULL, 1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-0782-3bbe-2e098cc92c66', '01a2de39-be9e-0782-3bbe-2e098cc92c66', '2020-01-01 12:00:00.141957+00', 'anyio', 'pipes', false, 'pipes/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.45798+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 500, 5, 0, 0, NULL, '2020-01-02 12:00:03.322474+00', 0, 1, '{~task.1.never,~task.1.~timeout}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-361b-9b2e-22e62b013f4e', '01a2de39-be9e-361b-9b2e-22e62b013f4e', '2020-01-01 12:00:00.141955+00', 'lock held', 'takes_turns', false, 'takes_turns/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.46362+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 966, 10, 0, 0, NULL, '2020-01-02 12:00:03.444993+00', 0, 1, '{~timeout,~holder.1.~sleep}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9f-2400-a3b9-db639baa7278', '01a2de39-be9f-2400-a3b9-db639baa7278', '2020-01-01 12:00:00.141965+00', 'told', 'waits', false, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.692228+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 2, 196, 2, 0, 0, NULL, NULL, 1, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-989a-388f-07a6063a77cf', '01a2de39-be9e-989a-388f-07a6063a77cf', '2020-01-01 12:00:00.141958+00', 'timeout fired', 'timed_a_step_out', false, 'timed_a_step_out/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:04.04844+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 395, 4, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-cc30-c771-bf86-7afedd95f6ee', '01a2de39-cc30-c771-bf86-7afedd95f6ee', '2020-01-01 12:00:03.505531+00', '01a2de39cc30c771bf867afedd95f6ee', 'indexes', false, NULL, NULL, NULL, 'queued', '2020-01-01 12:00:03.505531+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.505531+00', NULL, 0, 0, 0, 0, 0, NULL, '2020-01-02 12:00:04.388512+00', 0, 1, NULL, '{indexes,quiet}', -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZ57UD+qtVkFnNYMJSY5CzOV1GQqwSNil9lJQa01bsbqSXFPcrfqt+otxpPJ9JJYI= unique 7 indexes quiet', NULL, NULL),
	(0, 2, '01a2de39-beb1-2534-715f-e6b41172197d', '01a2de39-beb1-2534-715f-e6b41172197d', '2020-01-01 12:00:00.14197+00', 'other queue', 'renders', false, 'renders/e639cb2f022197186e5772aab31f4243', NULL, NULL, 'queued', '2020-01-01 12:00:00.141955+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:00.141955+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, 'gpu', 2992799690816781930, 'first', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["large"],{}]', NULL, NULL),
	(0, 2, '01a2de39-bea5-081a-4b7b-5cfb8241d218', '01a2de39-bea5-081a-4b7b-5cfb8241d218', '2020-01-01 12:00:00.140585+00', 'debounce behind', 'indexes', false, 'indexes/d6ea65392533198215351cc11959bacd', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.140585+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 0, 1, '{go}', '{indexes,busy}', -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["slow"],{}]', NULL, NULL),
	(0, 2, '01a2de39-bfc5-d14a-137b-bdcede73ce7b', '01a2de39-bfc5-d14a-137b-bdcede73ce7b', '2020-01-01 12:00:00.339854+00', 'waiting@2019-01-01T00:00:00Z', 'ticks', false, 'ticks/49960d78bcca7babfaf3a3657318c261', NULL, NULL, 'queued', '2020-01-01 12:00:00.339854+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.339853+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', 'waiting', '2019-01-01 00:00:00+00', '[{"size": 1, "bucket": "schedule waiting/", "period": null}]', false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[true],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb1-e88d-34d7-7de2cd42a6d2', '01a2de39-beb1-e88d-34d7-7de2cd42a6d2', '2020-01-01 12:00:00.141969+00', 'fair slot held', 'takes_fair_turns', false, 'takes_fair_turns/abda4e706b36d0f1f0b12d280d22b242', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 1, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]', true, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[null],{}]', NULL, NULL),
	(0, 2, '01a2de39-ccb6-a634-bae6-0e9de627019f', '01a2de39-ccb6-a634-bae6-0e9de627019f', '2020-01-01 12:00:03.640416+00', 'large 2', 'takes_fair_turns', false, 'takes_fair_turns/e639cb2f022197186e5772aab31f4243', NULL, NULL, 'queued', '2020-01-01 12:00:03.640416+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.640416+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, 2992799690816781930, 'round', NULL, NULL, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]', false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["large"],{}]', NULL, NULL),
	(0, 2, '01a2de39-cbed-7ca8-6e2c-902865f3816a', '01a2de39-cbed-7ca8-6e2c-902865f3816a', '2020-01-01 12:00:03.439461+00', 'large 1', 'takes_fair_turns', false, 'takes_fair_turns/e639cb2f022197186e5772aab31f4243', NULL, NULL, 'queued', '2020-01-01 12:00:03.439461+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.439461+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, 2992799690816781930, 'round', NULL, NULL, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]', false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["large"],{}]', NULL, NULL),
	(0, 2, '01a2de39-ccba-96e6-8d9f-4c2e2055eec1', '01a2de39-ccba-96e6-8d9f-4c2e2055eec1', '2020-01-01 12:00:03.64351+00', 'tells others', 'tells_others', false, 'tells_others/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.699478+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.64351+00', NULL, 1, 265, 3, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-cbee-283e-7820-3e0b0eb4fc5b', '01a2de39-cbee-283e-7820-3e0b0eb4fc5b', '2020-01-01 12:00:03.439462+00', 'run''s key paused', 'is_limited', false, 'is_limited/00288f5e3b5883a8a88a9399565aeede', NULL, NULL, 'queued', '2020-01-01 12:00:03.439462+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.439461+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, '[{"size": 2, "bucket": "limit api/\"eu\"", "period": null}]', false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["eu"],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-8c49-4007-8b389c451d13', '01a2de39-be9e-8c49-4007-8b389c451d13', '2020-01-01 12:00:00.141961+00', 'ask taken', 'counts', false, 'counts/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.47761+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 302, 3, 0, 0, NULL, NULL, 1, 1, '{go,add.1.approval}', NULL, -1, true, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-ccfb-5e17-4877-4dddddb94368', '01a2de39-ccfb-5e17-4877-4dddddb94368', '2020-01-01 12:00:03.708903+00', 'small', 'takes_fair_turns', false, 'takes_fair_turns/84590ccb29cecd2e8edafd5af3716711', NULL, NULL, 'queued', '2020-01-01 12:00:03.708903+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.708903+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, 3592925572882066509, 'round', NULL, NULL, '[{"size": 1, "bucket": "workflow takes_fair_turns/at once/1/", "period": null}]', false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["small"],{}]', NULL, NULL),
	(0, 2, '01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', '01a2de39-cc06-d2b1-bf2f-3771f9d24f51', '2020-01-01 12:00:00.129398+00', 'actor', 'account', false, 'account/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.569196+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:03.46362+00', NULL, 2, 375, 3, 0, 0, NULL, NULL, 1, 1, '{deposit#2}', '{account,ana}', 4, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[3],{}]', NULL, NULL),
	(0, 2, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', '01a2de39-be9e-6ee7-ba4c-410c2642ee27', '2020-01-01 12:00:00.14196+00', 'asks answered', 'counts', false, 'counts/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:07.028451+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 3, 1464, 9, 0, 0, NULL, NULL, 3, 1, '{go,add.4.~ask}', NULL, 16, true, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb3-1ae2-b090-f71f91e427fd', '01a2de39-beb3-1ae2-b090-f71f91e427fd', '2020-01-01 12:00:00.141979+00', 'deleted another', 'echoes', false, 'echoes/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:03.288045+00', NULL, '2020-01-01 12:00:03.288045+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', 'null', NULL),
	(0, 2, '01a2de39-bf4c-70b3-2c62-061508e5a661', '01a2de39-bf4c-70b3-2c62-061508e5a661', '2020-01-01 12:00:00.215425+00', 'key paused', 'calls', false, 'calls/00288f5e3b5883a8a88a9399565aeede', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.215425+00', NULL, 1, 135, 1, 0, 0, NULL, NULL, 0, 1, '{1}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[["eu"],{}]', NULL, NULL),
	(0, 2, '01a2de39-bf9c-a390-fb90-19ec5ba179ae', '01a2de39-bf9c-a390-fb90-19ec5ba179ae', '2020-01-01 12:00:00.316217+00', 'skipping', 'ticks', false, 'ticks/49960d78bcca7babfaf3a3657318c261', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.316217+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 1, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', 'skips', '2020-01-01 12:00:00.276931+00', '[{"size": 1, "bucket": "schedule skips/", "period": null}]', true, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[true],{}]', NULL, NULL),
	(0, 2, '01a2de39-bfc5-8cc2-045d-2ca654048353', '01a2de39-bfc5-8cc2-045d-2ca654048353', '2020-01-01 12:00:00.339853+00', 'waiting@2018-01-01T00:00:00Z', 'ticks', false, 'ticks/49960d78bcca7babfaf3a3657318c261', NULL, NULL, 'parked', '2020-01-01 12:00:03.372256+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.339853+00', NULL, 1, 97, 1, 0, 0, NULL, NULL, 1, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', 'waiting', '2018-01-01 00:00:00+00', '[{"size": 1, "bucket": "schedule waiting/", "period": null}]', true, true, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[true],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb0-c6d1-e925-4113e0f87c2d', '01a2de39-beb0-c6d1-e925-4113e0f87c2d', '2020-01-01 12:00:00.141967+00', 'checkpoint in a back-off', 'exports', false, 'exports/49960d78bcca7babfaf3a3657318c261', NULL, NULL, 'parked', '2020-01-01 12:00:03.422097+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 620, 2, 0, 0, NULL, '2020-01-01 13:00:03.322474+00', 0, 1, '{1}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[true],{}]', NULL, NULL),
	(0, 2, '01a2de39-bed8-4a92-530e-c34441e63687', '01a2de39-bed8-4a92-530e-c34441e63687', '2020-01-01 12:00:00.27305+00', 'blobs', 'keeps_scans', false, 'keeps_scans/3a32b9456a77f0bc72395c7d1280b498', NULL, NULL, 'parked', '2020-01-01 12:00:03.560284+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.27305+00', NULL, 1, 263492, 2, 0, 0, NULL, NULL, 1, 1, '{go}', NULL, 0, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '@ce48469e32570e19ac371d790004048e{"pieces":3,"checksum":1103286947}', NULL, NULL),
	(0, 2, '01a2de39-bedf-38a6-ccf9-5f3f59143a52', '01a2de39-bedf-38a6-ccf9-5f3f59143a52', '2020-01-01 12:00:00.312942+00', 'blob returned', 'echoes', false, 'echoes/fd2e81a841f4a6ea2c975b99fba259bc', NULL, NULL, 'done', '2020-01-01 12:00:03.478543+00', NULL, '2020-01-01 12:00:03.478543+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.312942+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '@c66e25d88a2305dccc9daa4a0004048e{"pieces":3,"checksum":1795705034}', '@c818f661644682f6a8c9f97000040487{"pieces":3,"checksum":3920522845}', NULL),
	(0, 2, '01a2de39-beb2-1a14-b56e-8df43a39023a', '01a2de39-beb2-1a14-b56e-8df43a39023a', '2020-01-01 12:00:00.141971+00', 'agent awaits approval', 'supports', false, 'supports/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.491057+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 2256, 6, 0, 0, NULL, NULL, 0, 1, '{agent.answer}', NULL, 9, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb0-7639-f888-44b82c9cb242', '01a2de39-beb0-7639-f888-44b82c9cb242', '2020-01-01 12:00:00.141968+00', 'interrupted', 'cleans_up', false, 'cleans_up/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.623884+00', NULL, NULL, true, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 262, 3, 0, 0, NULL, NULL, 2, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb3-cd70-163b-ce24ff03d0b2', '01a2de39-beb3-cd70-163b-ce24ff03d0b2', '2020-01-01 12:00:00.141978+00', 'resolved', 'wires', false, 'wires/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'parked', '2020-01-01 12:00:03.655647+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 2, 1096, 6, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, '01a2de39-cc9c-7acb-b1e7-cbecf2a82bfc', '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb2-9daa-758f-1f3e73f2a949', '01a2de39-beb2-9daa-758f-1f3e73f2a949', '2020-01-01 12:00:00.141972+00', 'rewound and done', 'invoices', false, 'invoices/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:07.039528+00', NULL, '2020-01-01 12:00:07.039528+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 3, 1487, 11, 0, 0, NULL, NULL, 2, -1, NULL, NULL, 6, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, '01a2de39-cf79-2f1c-fa80-eeb6dab45d9b', '[[],{}]', '~ff37233aGfwm1Ju6KW/14U5q5sTNgDP5CSVUcHABkA04MBpMy7rCc8JdS9kn3q9WRDe5LJFejZqBZKGV+A38zebODbu3AMAEuUCb5fXn3jQSWlNtZvM= result rewound and done', NULL),
	(0, 2, '01a2de39-beb2-cff7-a2a1-891418a2b40e', '01a2de39-beb2-cff7-a2a1-891418a2b40e', '2020-01-01 12:00:00.141977+00', 'resumed', 'fails', false, 'fails/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'failed', '2020-01-01 12:00:06.928918+00', NULL, '2020-01-01 12:00:06.928918+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 2, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, '{"seqs": [3], "children": []}', NULL, 0, '01a2de39-cf79-57f7-6ffc-74546b31eb94', '[[],{}]', '~ff37233aGfwm1Ju6KW/14U5qf1zPWOkpg6BeQZEh4zZOWR6Op4OEaJv1cZQVsBSf6S6bMoKeoVEV3E6JOcNaEme8XTHyg+2hsH5bORB7IlU/Yr7P7LDhszIr3P7yw55/rU9h05/Nxv4SLp5+/He+i9OB04ZE3o4ERk89dC47JqLKvH9sz4+5OgZ0fY6T711v+TDWMcyKpWh2W/CTSFB7gw9KfTkRqzR1oRGkxO/rYkyEfKjtWz40NkB7pTgDpTfbUimVijmwTkGAxImDHDWY8JdhtQHmKfhe3YlPKYrGCVZaXmLo8ixAFpiD9diXplojodNVef+pc8L9HUxs9Ca127iH83ANVyt6XQmN5CJTuKNjdKFamLIqlEYj3B6CkRM3enU/e5iGFKvheaCYpQNF7w3+UvBqV6YOWum/wqxU5RCIiwBgP4ZZUy6mnRvd+0yD4LAJLl8tCUxRX/6X1hW3j8g89DDnRCTPsAksBtjVBtswpPqSdTF3HpO1ipfebhnH4qh5ttCtspcqg8eTuZ+eNJftRk4Ws0H4j8MHGkTRNh/XlvuhdE++IPvtjkEWEdQLtPSXXaSHL6lRF2aSjJ03 result resumed', NULL),
	(0, 2, '01a2de39-bfe4-3d00-c319-3320008bfead', '01a2de39-bfe4-3d00-c319-3320008bfead', '2020-01-01 12:00:00.36423+00', 'paused@2019-01-01T00:00:00Z', 'ticks', false, 'ticks/fa49171b25502e3de7cd76637f0c6f2f', NULL, NULL, 'done', '2020-01-01 12:00:02.979956+00', NULL, '2020-01-01 12:00:02.979956+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.364229+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', 'paused', '2019-01-01 00:00:00+00', NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[false],{}]', '{"$":"datetime","v":"2019-01-01T00:00:00+00:00"}', NULL),
	(0, 2, '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', '01a2de39-be9f-490d-04f9-7ddaf61b1bd8', '2020-01-01 12:00:00.141966+00', 'dismissed', 'waits', false, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'cancelled', '2020-01-01 12:00:03.70024+00', 'cancel', '2020-01-01 12:00:03.70024+00', true, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 2, 196, 2, 0, 0, NULL, NULL, 2, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb2-9361-97a8-3c557f10d1d3', '01a2de39-ca21-df9b-2a7d-48479681b9be', '2020-01-01 12:00:00.141976+00', 'state overwritten', 'overwrites_state', false, 'overwrites_state/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:03.452154+00', NULL, '2020-01-01 12:00:03.452154+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:02.979956+00', NULL, 2, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, 2, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[true],{}]', 'null', NULL),
	(0, 2, '01a2de39-cc01-0159-0dab-219f8f15081e', '01a2de39-cc01-0159-0dab-219f8f15081e', '2020-01-01 12:00:03.459879+00', '01a2de39beb295edf330407ebb251c22', 'stamps', false, NULL, NULL, NULL, 'done', '2020-01-01 12:00:03.47761+00', NULL, '2020-01-01 12:00:03.47761+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, 'to be rewound', '01a2de39-beb2-e414-14b8-ae1378553416', true, false, false, NULL, NULL, 0, NULL, '[[],{}]', 'null', NULL),
	(0, 2, '01a2de39-cc01-865c-bab9-202c409432bb', '01a2de39-cc01-865c-bab9-202c409432bb', '2020-01-01 12:00:03.45988+00', '01a2de39beb22a27a818da523f9718ae', 'stamps', false, NULL, NULL, NULL, 'done', '2020-01-01 12:00:03.47761+00', NULL, '2020-01-01 12:00:03.47761+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, 'original', '01a2de39-beb2-2109-2afc-d0a203104caf', true, false, false, NULL, NULL, 0, NULL, '[[],{}]', 'null', NULL),
	(0, 2, '01a2de39-cb61-b0fa-4819-b3fb356d07dc', '01a2de39-cb61-b0fa-4819-b3fb356d07dc', '2020-01-01 12:00:03.372256+00', 'heir', 'waits', false, 'waits/5eed25f9aa1c68139fe47d7ea93769c1', NULL, '{"shop": "north", "customer": "ana"}', 'parked', '2020-01-01 12:00:03.491057+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 196, 2, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, 'state and tags', '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', false, false, false, NULL, NULL, 0, NULL, '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-beb2-e414-14b8-ae1378553416', '01a2de39-beb2-e414-14b8-ae1378553416', '2020-01-01 12:00:00.141974+00', 'to be rewound', 'invoices', false, 'invoices/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:03.515115+00', NULL, '2020-01-01 12:00:03.515115+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 1, 1, NULL, NULL, 6, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', '{"$":"tuple","v":[1,"tax",null,"went"]}', NULL),
	(0, 2, '01a2de39-beb2-2109-2afc-d0a203104caf', '01a2de39-beb2-2109-2afc-d0a203104caf', '2020-01-01 12:00:00.141975+00', 'original', 'invoices', false, 'invoices/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'done', '2020-01-01 12:00:03.515115+00', NULL, '2020-01-01 12:00:03.515115+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 1, 1, NULL, NULL, 6, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[],{}]', '{"$":"tuple","v":[1,"tax",null,"went"]}', NULL),
	(0, 2, '01a2de39-cc01-2a37-9c95-bf84154e6bc9', '01a2de39-cc01-2a37-9c95-bf84154e6bc9', '2020-01-01 12:00:03.459878+00', '01a2de39beb278bf77d7bdfcb7ef93ad', 'stamps', false, NULL, NULL, NULL, 'done', '2020-01-01 12:00:03.47761+00', NULL, '2020-01-01 12:00:03.47761+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, 'rewound', '01a2de39-beb2-9678-2c0f-bc2b7c955c55', true, false, true, NULL, NULL, 0, NULL, '[[],{}]', 'null', NULL),
	(0, 2, '01a2de39-cf7d-b09b-6b02-34af631b62d7', '01a2de39-cf7d-b09b-6b02-34af631b62d7', '2020-01-01 12:00:04.390925+00', 'secrets', 'keeps_secrets', false, '~ff37233ax8+QLhx33kU1joxZjWqK74qdmPaKl7wB+Px4hHNNmGIHED14FberDKz7i1YssIpEKLjZy7I4Bgtb33vlMJL/dhInBJf3hJSh8JtQITjycFJ4LmYRjKAATRY=', NULL, NULL, 'parked', '2020-01-01 12:00:06.960242+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', NULL, 1, 355, 2, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZ8W95DuM7y/l5xr1gf009hF2TyAkx9Rr/eKShmJJgwNh8efjIna/Oh0oC+QJe9KqFJh9oNID+1PZjlWy7imsB0pW2H3bvU0xloqK8JItvVdHiOepah3vIudxq8FxI4g==', NULL, NULL),
	(0, 2, '01a2de39-cc01-ae7d-548d-352646959df6', '01a2de39-cc01-ae7d-548d-352646959df6', '2020-01-01 12:00:03.459877+00', '01a2de39beb2d3f02731767823ba7269', 'stamps', false, NULL, NULL, NULL, 'done', '2020-01-01 12:00:07.01104+00', NULL, '2020-01-01 12:00:07.01104+00', false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 2, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, 'rewound and done', '01a2de39-beb2-9daa-758f-1f3e73f2a949', false, true, false, NULL, NULL, 0, '01a2de39-d990-b649-c686-d27facf6c758', '~ff37233aGfwm1Ju6KW/14U5qI7R3X/d2li56O951+1+aQo6Aj5gZpbTM/pOAjdCcyKpnmJ9+', '~ff37233aGfwm1Ju6KW/14U5qKZNcf1KXIQonFxTh3c/oczke5yIi7fnFRWzMqo/azL0r result 01a2de39beb2d3f02731767823ba7269', NULL),
	(0, 2, '01a2de39-beb2-9678-2c0f-bc2b7c955c55', '01a2de39-beb2-9678-2c0f-bc2b7c955c55', '2020-01-01 12:00:00.141973+00', 'rewound', 'invoices', false, 'invoices/5eed25f9aa1c68139fe47d7ea93769c1', NULL, NULL, 'queued', '2020-01-01 12:00:07.331413+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 0, 0, 0, 0, NULL, NULL, 1, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, '{"seqs": [], "children": []}', NULL, 0, '01a2de39-dad8-3501-3c97-06adec768832', '[[],{}]', NULL, NULL),
	(0, 2, '01a2de39-db28-820b-5642-29adeda587ec', '01a2de39-db28-820b-5642-29adeda587ec', '2020-01-01 12:00:07.34746+00', 'copy', 'invoices', false, NULL, NULL, NULL, 'queued', '2020-01-01 12:00:07.34746+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:07.34746+00', NULL, 1, 668, 4, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, '{"seqs": [], "children": []}', NULL, 0, '01a2de39-dad9-c260-04ae-aced179fb147', '~3c19903asGy0hzBroF3pq+aevXT8C247Gr0meYI4EoC6ocU7+S8oN02W5tyBzU1WXtCl+BqY', NULL, NULL),
	(0, 2, '01a2de39-becb-cb36-1917-ef342d1d0554', '01a2de39-becb-cb36-1917-ef342d1d0554', '2020-01-01 12:00:00.14198+00', 'types', 'keeps_samples', false, 'keeps_samples/44ac61b86a1da811fab3d199c8ae19d0', NULL, NULL, 'parked', '2020-01-01 12:00:03.57458+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:00.141955+00', NULL, 1, 3598, 20, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '[[{"$":"frozen.v0_2.values:Samples","v":{"values":[{"$":"frozen.v0_2.values:Part","v":{"name":"bolt","_count":4}},{"$":"protobuf","v":{"$":"bytes","v":"CgpzaG9wLnByb3RvGgttb25leS5wcm90bw=="},"type":"google.protobuf.FileDescriptorProto"},{"$":"numpy.scalar","v":true,"dtype":"|b1"},{"$":"numpy.scalar","v":-1,"dtype":"|i1"},{"$":"numpy.scalar","v":0.10000000149011612,"dtype":"<f4"},{"$":"numpy.scalar","v":1577836800000000001,"dtype":"<M8[ns]"},{"$":"numpy.array","v":{"$":"bytes","v":"AAAAAD+AAABAAAAAQEAAAECAAABAoAAA"},"dtype":">f4","shape":[2,3]},{"$":"numpy.array","v":{"$":"bytes","v":"AAAAAEBAAAA/gAAAQIAAAEAAAABAoAAA"},"dtype":">f4","shape":[2,3],"order":"F"},{"$":"numpy.array","v":{"$":"bytes","v":"6QAAAAAAAAAAAAAAAAAAAGwAAABvAAAAbgAAAGcAAAA="},"dtype":"<U4","shape":[2]},{"$":"numpy.array","v":[{"a":1}],"dtype":"O","shape":[1]},{"$":"numpy.array","v":{"$":"bytes","v":"AQAAAAAAAPg/"},"dtype":{"names":["id","at"],"formats":["|u1","<f8"],"offsets":[0,1],"titles":[null,null],"itemsize":9,"aligned":false},"shape":[1]},{"$":"pandas.timestamp","v":{"$":"datetime","v":"2020-07-01T14:00:00+02:00","zone":"Europe/Paris"},"nanosecond":7,"unit":"ns"},{"$":"pandas.timedelta","v":{"$":"numpy.scalar","v":-1,"dtype":"<m8[ns]"}},{"$":"pandas.nat","v":null},{"$":"datetime","v":"2020-07-01T12:00:00+02:00","tz":["CEST","pytz","Europe/Paris",7200,3600,"CEST"]},{"$":"datetime","v":"2020-07-01T12:00:00-05:00","tz":["EST","class","dateutil.tz.tz:tzoffset",{"_name":"EST","_offset":{"$":"timedelta","v":[-1,68400,0]}}]},{"$":"datetime","v":"2020-07-01T12:00:00+00:00","tz":["UTC","dateutil"]},{"$":"datetime","v":"2020-07-01T12:00:00+03:00","tz":["ship","class","frozen.v0_2.values:ShipTime",{"hours":3}]}]}}],{}]', NULL, NULL),
	(0, 2, '01a2de39-cf74-5617-d45d-1651685ee873', '01a2de39-cf74-5617-d45d-1651685ee873', '2020-01-01 12:00:04.390919+00', 'tasks cut off', 'gathers', false, '~ff37233ax8+QLhx33kU1joxZUGiEU60wvR9TaRJTF9xIa/ss42LLQzsQTCJj6c3CPZfmFszRajwszHky4t/pb/0P5hR+8/75p4IBaAyXXTjeCA4lW4UY7kk=', NULL, NULL, 'running', '2020-01-01 12:00:06.654763+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', '01a2de39-d84e-c0fa-1a07-6448cf47774a', 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZVF17M5eJWmM+uIKh4LYAImzHL0yHewRMUarmYrdFHwwCKlZZ', NULL, NULL),
	(0, 2, '01a2de39-cf76-eda7-d79e-cd357c15322b', '01a2de39-cf76-eda7-d79e-cd357c15322b', '2020-01-01 12:00:04.39092+00', 'checkpoint', 'exports', false, '~ff37233ax8+QLhx33kU1joxZQT9+FqwbdIrXFtaJc6ZHCvhOVNq95vp/O/CTKQbNAdlof17/Qhnm70MZVLnBGK4nyR1VyPMPfSa+fVLD6phf0vuxVJARp1A=', NULL, NULL, 'running', '2020-01-01 12:00:06.654763+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', '01a2de39-d84e-c0fa-1a07-6448cf47774a', 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZOuKtwybcD5z3KmMDBZN7H3hKxB7WRT569eEZsc8tj1ZFHufQ', NULL, NULL),
	(0, 2, '01a2de39-cf76-c9ea-2024-14507eb2ec3a', '01a2de39-cf76-c9ea-2024-14507eb2ec3a', '2020-01-01 12:00:04.390921+00', 'stream', 'streams', false, '~ff37233ax8+QLhx33kU1joxZADhmPH49eTYUixM/qOlwc6thRbJOI4KlI1wphmCKfcaPHLDfSXH8RLlJsHniF0oTv5RCZfbOExlb16w6vFJchJX3vu5Doqk=', NULL, NULL, 'running', '2020-01-01 12:00:06.654763+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', '01a2de39-d84e-c0fa-1a07-6448cf47774a', 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZdo7mz1R0mCHIVb62amGGn/JT4etrrU1SD87EpYdipFEbdSwo', NULL, NULL),
	(0, 2, '01a2de39-cf79-ba26-f670-2006463f455e', '01a2de39-cf79-ba26-f670-2006463f455e', '2020-01-01 12:00:04.390922+00', 'agent in a turn', 'supports', false, '~ff37233ax8+QLhx33kU1joxZHq5utwht63Aiz9QoKXDfrsjwBf0poEvl9S/e/4b+8iLhUQ4JznvS7q0rJ1+ZsHU15mzVE8795N6Znyl6A9obOqalG9+MRD1K', NULL, NULL, 'running', '2020-01-01 12:00:06.654763+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', '01a2de39-d84e-c0fa-1a07-6448cf47774a', 1, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZ4NmJgGo2mW70GYlE4U47330y1JshyqwDS7fwDP6RE0kNZb4L', NULL, NULL),
	(0, 2, '01a2de39-cf7a-a4bc-6fcf-57b40ad4d8e3', '01a2de39-cf7a-a4bc-6fcf-57b40ad4d8e3', '2020-01-01 12:00:04.390923+00', 'blocked', 'wires', false, '~ff37233ax8+QLhx33kU1joxZAcssn5YEOtuSKKiiJzeGfHHFYtEW1Jz0vN2QNDOuHBTkfa9eowTH9EuiTC00RPpNHHf/U8XzeHERaZnXce7ZfUR+49fG', NULL, NULL, 'blocked', '2020-01-01 12:00:06.9661+00', 'doubt', NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', NULL, 1, 736, 2, 0, 0, NULL, NULL, 0, 1, '{wire}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZYsSOlqKsQWyqQTaJCrkXJ18Qc+aF1oN+/lizJbGFiryYKE1s', NULL, '~ff37233aGfwm1Ju6KW/14U5qixisXifPznJuqVy07Ey+GXMlYjifKKNvwsim8XkprrvLqO5dU93DlEqlurs9GLMGQhQ8TGouzOwsarVScYvqapCRTofgYk4O/4XW/TgR6FI+NdcOnXg3DjbPuRIu6dOKDJ6WRcuCf7xx/NZUDM+acagCWRvyxkWsL4zYDOKUzcQ94/wMSGcwDxdf8lfAX62+UiBe5Beo0DI0Aaq0fse95gyDPRiijHsoO5k8gV7iIEHhCiMMpnZqwWWF'),
	(0, 2, '01a2de39-cf7d-ad4b-fcda-4f79ab540837', '01a2de39-cf7d-ad4b-fcda-4f79ab540837', '2020-01-01 12:00:04.390926+00', 'blob encrypted', 'keeps_scans', false, '~ff37233ax8+QLhx33kU1joxZXfdzmNg5iCFHOUodPV7NlDpbXdpjdcT+y7zYdpT4RGixFZCWghOopNpAd0oS5RcwksE5ny+DR9edIWnOb4vctKZ0k7bq9uNQQxVb', NULL, NULL, 'parked', '2020-01-01 12:00:07.006068+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', NULL, 1, 263563, 2, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, 0, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZdYcfdztu0QwuZFYKcvataCDKShWD/vJ4op1eiIVrdSlOYz50056Y2w==', NULL, NULL),
	(0, 2, '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', '01a2de39-cf7a-ebd4-c8b6-631b5ffe7904', '2020-01-01 12:00:04.390924+00', 'types encrypted', 'keeps_samples', false, '~ff37233ax8+QLhx33kU1joxZfpZCAP34c7WsI9sSHS3iXkGCX9wOp9icHEGKKtXc40npN8pcUXRLIdOzUgHnT7QO1CBahzR+etxDVOrBMGowOr3Z9i0xHn/l43pSGEg=', NULL, NULL, 'parked', '2020-01-01 12:00:07.019087+00', NULL, NULL, false, NULL, NULL, false, 0, '2020-01-01 12:00:04.390919+00', NULL, 1, 5896, 20, 0, 0, NULL, NULL, 0, 1, '{go}', NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZPhoWKq/PtJhkbaMbkhy5LHrRt6kuRQvrUy3AQheeWGmzel0+EERgQATGU75EI61LhsIhjqHrRGhexEfnFf0lQFMdUxnkWY9OuwdMxhXRc4mnRIiaXuo68KeRoPidtxX5ihuk6/biaYJJ3zNmwbjkijIyExzNsDNkK919Gvb2LfI9byM5jiECroQgI23nrH/sCppfTPSq7jG563BrBywFfiC4/77B5zqZN+qIa0DRu6ZbXL8wX2r2SPG/tT3NtIWCCgB5X2jwNbrcp29ppSTgTCOYdrGJt1gsWP1OPXRqF+KDs/6QEtBQwLIfuIn+/blZvx3PYzSUzPQttQ4ncvqXVFO2eJOyE+FscVbcHG26SY9QxuODi9l/1dynyrupGJHvAw7BkPWjwq7MMLBaI16zpujPLiJDQBSE29x4n2WuWpGcobcL01GtyrPgkbyiz9napFJrA7URa1t51M9oBNukCv4zANl1sO9tOXNSD90Q0brHxDqfjEqhnmmW/wcEUChTn1imTafFk50sSLwxcdQR/A6jonW3YnYLvHWzk3zDZQWEWFWy1II+HWAT3On0l0559/scz6QMh6Qgctk6LJJbM3CucARlucJX+ahH0exMk7yZKoUoz3S7U7hpYkQbd9FsXzB0Udr45dDIqOGEQNhcP3pLIIauGwijLo3XBJfMDmUr6Gt6opO1qcx28+E5MqjbbFHj+nRD3Zy05TNty1zPyY0nkh3n/ktkkvNB+aDYze9n47z1PbLBbM9Vk6trbUV58/cdEBCsz4Cbs9rmwB/q9oeKRqvttsEs2Ku0y0XXW9dR1MT3D/uQAprrBr+BwiIQ/LzkG63eFaDmaKXgP0YG6fL3al4CsfSusCwPPGg6jMLS3k9gGL/DOyq6TsOS9h+Aa72lGus7yduIZ7CGSQuHuyxMbhxhGyEmtrdn8tWCdTf6V/9OHB/aK/VsRDUm3WpqoZgJF63UiBlxonB43H6m5K3bmgoMg+FNgPoluFc/v78mNnYJ8ovaW4zlHJEaFUL0AcWLmw3LbzYLaUKjXkGar2p9Ja11TQYnbpSX5X3NmEJmbdwO5+7bxt+RMku5FlpH9IRhGdEkRDR4E4Q0XoEJxw8OJNFRr0R4mfuRCswadErPyjYrjSO7xrhWlZpkRR8tJ5/JGQ6uTfApYS5LnIl5k3mqyLUb+r8YgjhTUKMffyMj5SI4B6qAV0Oa5vlCun0ZUBLaexilrCEFDLswWDYBvL2YguCQkHbwYiEiwgjxgNPwqgNBMtag4bvDVfl3Wgj0WKfUmzt9+fxlAC8Lxd6LSt8SOtucSqQLQjdK1E6DvNmIRVm/xRdL/w830HpgPKJ78Xhrf+Nklk3W4JgVVAQmByx2sQ9mBu1FbHVZlrpoR2FV79d+8iJ4FmI2UwGxhHWPl183T5wNC1aesKcsvHo8XVT9lrILd/FUiDn4LTJCAa+v5q1Jy5EU6i8hcVdYO+9NZaPcCA0BnXi2XTDqFknR2vBYjpuasCyn81r0et2jxPv0c2jpWOzvDKr4pzGscesR9lSxcVeYGnLNJalF9fvuHWd64EhL3O8hHYC1IVQ48CvcMWlEnnupYls2iPc89oXTdB08SCcJYx6/Jk3Nvraz3YJvdYC2+kjHlw/kXFaoMo5QB+34Xq+5hY2DkaPDcV8uhivwcOEwDNFjyHXJ/1wj4Oq0iQX5YW8ZByXbXNQ5FLRuVvTDDzJOKN7PqvlcHlysjGccOBRRPA57crVXeNBUes4tQ1Pqy02VYSD2lnZ+QhuhcUIkucB9iDcBnHa7r+vdp+ldupqeCPeVcI4GXkmurFiagzBbF2d6wUPT2E6vTQm8VRDNK9i4eAzI+61BvBA5b6JZwoHuaQ61COZ77GjuvAPONFlDpJJlG321nD3SnBy5H2cdNJiNycE13LAzVmggkMgRVXBy9FtR/l7QvdfOFnn/+Lzw3JXHx3xsfBLYO50Sq0ZLL3jzXxvIR6kD0OdCwYyiJ2sI9VGElZYjNjBwLmHGZe6TwZcINFuoEktZqmOKsMQV6kQzydMOu+A5gGNt8GMTTUnrTS81ch7uX0MOnf4RYTOS0BE5hhfzP1DaCDC5HMmEU98PwlddJavxuSyWWwNzSnwYaGAL3RBiQBWPtO/w0MMEUBD2k4GVcOumGrnlhmw89Y/KD7eAIR0RUCfciDX51BlrUtEegTtuiy00ERIBm4EEnhxz4PoB1tfMONzp+LrOpcvrLeGZDzUa13Gj7+J5l2HHwMYNgr1eDnFATheML8HlcvXuXnbdS/02sEUkqwG4UFfNHTyqxL2hDY3LbtBPKdpwi8IL0J/2', NULL, NULL),
	(0, 2, '01a2de39-dad7-c234-6e12-ef0bedefe9b0', '01a2de39-dad7-c234-6e12-ef0bedefe9b0', '2020-01-01 12:00:07.291583+00', 'key not paused', 'calls', false, '~3c19903asGy0hzBroF3pq+aevgfDuptLDWlytaDjDs8Q8Y4vW3fe14/Jq93NvVmYL3S3iRWS3+gmxdWgN7k/lzrV5r8nRhuStGOEyreDheU3UVor27TM', NULL, NULL, 'queued', '2020-01-01 12:00:07.291583+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:07.291583+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~3c19903asGy0hzBroF3pq+ae9vw68ItZ1lSJvTNVgkEvUEu4nNAGKkB4iwwMlXDRs4AoJOZXlKRl5A==', NULL, NULL),
	(0, 2, '01a2de39-dad9-445a-03f0-3af3110268f6', '01a2de39-dad9-445a-03f0-3af3110268f6', '2020-01-01 12:00:07.291584+00', 'newest key', 'echoes', false, '~3c19903asGy0hzBroF3pq+aeEYjp7HEHrOrdy5OlV4KfAC+STSF7SNjIM+WTiNlSqRYIJvpejmjHJ1/NgzHQUbDBbKj0EA7lU91iYMlTVTxmz6GWOfTmaQ==', NULL, NULL, 'queued', '2020-01-01 12:00:07.291583+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:07.291583+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', NULL, NULL, NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~3c19903asGy0hzBroF3pq+aeval9qUCnUHFvTNkTt+O2R29EpM2dVnGvx7SjZcU2cR8/oRjyZqOeG5U=', NULL, NULL),
	(0, 2, '01a2de39-db04-bd64-7d6f-1f74f91ee56e', '01a2de39-db04-bd64-7d6f-1f74f91ee56e', '2020-01-01 12:00:07.312489+00', 'triggered', 'ticks', false, NULL, NULL, NULL, 'queued', '2020-01-01 12:00:07.312489+00', NULL, NULL, false, NULL, NULL, true, 0, '2020-01-01 12:00:07.312489+00', NULL, 0, 0, 0, 0, 0, NULL, NULL, 0, 1, NULL, NULL, -1, false, NULL, NULL, 'plain', 'caught up', '2020-01-01 12:00:07.297517+00', NULL, false, false, NULL, NULL, NULL, false, false, false, NULL, NULL, 0, NULL, '~ff37233ax8+QLhx33kU1joxZ4HBQ43U7NjSkynMJUPMoYKc741wSCJ2F86df7fzpHGNEkCR2LHrsspU= schedule caught up', NULL, NULL);

INSERT INTO frozen_schema.schedules VALUES
	('waiting', 2, '@yearly', 'UTC', '2021-01-01 00:00:00+00', 'wait', NULL, false, 'ticks', '{"permits": [{"size": 1, "bucket": "schedule waiting/", "period": null}], "fingerprint": "ticks/49960d78bcca7babfaf3a3657318c261"}', '[[true],{}]'),
	('skips', 2, '@yearly', 'UTC', '2021-01-01 00:00:00+00', 'skip', NULL, false, 'ticks', '{"permits": [{"size": 1, "bucket": "schedule skips/", "period": null}], "fingerprint": "ticks/49960d78bcca7babfaf3a3657318c261"}', '[[true],{}]'),
	('paused', 2, '@yearly', 'UTC', '2021-01-01 00:00:00+00', 'allow', NULL, true, 'ticks', '{"fingerprint": "ticks/fa49171b25502e3de7cd76637f0c6f2f"}', '[[false],{}]'),
	('caught up', 2, '@yearly', 'UTC', '2021-01-01 00:00:00+00', 'allow', 15768000000, false, 'ticks', '{}', '~ff37233ax8+QLhx33kU1joxZ4HBQ43U7NjSkynMJUPMoYKc741wSCJ2F86df7fzpHGNEkCR2LHrsspU= schedule caught up');

INSERT INTO frozen_schema.shards VALUES
	(0);

INSERT INTO frozen_schema.state VALUES
	(0, '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', '01a2de39-be9e-5f01-c2cc-7a4e93176e3a', 0, false, 'stage', '"set by a step"'),
	(0, '01a2de39-beb2-1a14-b56e-8df43a39023a', '01a2de39-beb2-1a14-b56e-8df43a39023a', 9, false, 'token', '"answer-953ab804-93c3-4426-a1e2-1114960ea9c9@agent awaits approval"'),
	(0, '01a2de39-beb2-9361-97a8-3c557f10d1d3', '01a2de39-beb2-9361-97a8-3c557f10d1d3', 0, true, 'stage', '"continued"'),
	(0, '01a2de39-beb2-e414-14b8-ae1378553416', '01a2de39-beb2-e414-14b8-ae1378553416', 6, false, 'paid', '1'),
	(0, '01a2de39-beb2-2109-2afc-d0a203104caf', '01a2de39-beb2-2109-2afc-d0a203104caf', 6, false, 'paid', '1'),
	(0, '01a2de39-beb2-9361-97a8-3c557f10d1d3', '01a2de39-ca21-df9b-2a7d-48479681b9be', 2, false, 'stage', '"declined"'),
	(0, '01a2de39-bed8-4a92-530e-c34441e63687', '01a2de39-bed8-4a92-530e-c34441e63687', 0, false, 'scan', '@cce2ed16c330e3bcc7597eed00040487{"pieces":3,"checksum":3279460963}'),
	(0, '01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', '01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', 4, true, 'balance', '3'),
	(0, '01a2de39-bea8-9d61-1a38-ac19f9c1d4c5', '01a2de39-cc06-d2b1-bf2f-3771f9d24f51', 4, false, 'balance', '7'),
	(0, '01a2de39-cf7d-ad4b-fcda-4f79ab540837', '01a2de39-cf7d-ad4b-fcda-4f79ab540837', 0, false, 'scan', '~ff37233aGfwm1Ju6KW/14U5qMbEmpHKZgj6HxZgCCYH7e+ncaXlNBdhsn6tiA4Zvo0Qy'),
	(0, '01a2de39-be9e-6ee7-ba4c-410c2642ee27', '01a2de39-be9e-6ee7-ba4c-410c2642ee27', 6, false, 'total', '~ff37233aGfwm1Ju6KW/14U5qb53REREgkxKhrsEvQcqzCnW7C7pZ6tFzYbsEFHPq'),
	(0, '01a2de39-beb2-9daa-758f-1f3e73f2a949', '01a2de39-beb2-9daa-758f-1f3e73f2a949', 6, false, 'paid', '~ff37233aGfwm1Ju6KW/14U5q5Fd92h7aHjThaO2/QyYUjKf9XPaSzXHk44HT9Err'),
	(0, '01a2de39-db28-820b-5642-29adeda587ec', '01a2de39-db28-820b-5642-29adeda587ec', 6, false, 'paid', '~3c19903asGy0hzBroF3pq+aeUYNHvPzwL4FkElWQDD6aNB8y4O2oJKsanq2dggSr');

INSERT INTO frozen_schema.tags VALUES
	(0, '2020-01-01 12:00:00.141963+00', 'shop', 'north', 'state and tags'),
	(0, '2020-01-01 12:00:00.141963+00', 'customer', 'ana', 'state and tags'),
	(0, '2020-01-01 12:00:03.372256+00', 'shop', 'north', 'heir'),
	(0, '2020-01-01 12:00:03.372256+00', 'customer', 'ana', 'heir');

INSERT INTO frozen_schema.uniques VALUES
	(0, NULL, 'indexes', 'taken', 'unique', NULL, NULL, NULL, NULL),
	(0, '2020-01-01 12:00:04.42737+00', 'indexes', 'busy', 'debounce behind', '01a2de39cbe118f9b8d59b88ea78c716', NULL, NULL, NULL),
	(0, NULL, 'indexes', 'quiet', '01a2de39cc30c771bf867afedd95f6ee', NULL, NULL, NULL, NULL),
	(0, NULL, 'account', 'ana', 'actor', NULL, NULL, '{"workflow": "account"}', '~3c19903asGy0hzBroF3pq+ae5gxIZZAWC8c8t7745wE+pvlEjFHsyPjPVFhef7KMLb3iWu82 unique 7 account ana');

INSERT INTO frozen_schema.used_ticks OVERRIDING SYSTEM VALUE VALUES
	('waiting', '2020-01-01 00:00:00+00', 1, '2018-01-01 00:00:00+00', '2019-01-01 00:00:00+00', '@yearly', 'UTC'),
	('paused', '2020-01-01 00:00:00+00', 2, '2018-01-01 00:00:00+00', '2019-01-01 00:00:00+00', '@yearly', 'UTC');

INSERT INTO frozen_schema.waiters VALUES
	(0, '01a2de39-cc01-ae7d-548d-352646959df6', '01a2de39d990b649c686d27facf6c758', 'rewound and done');

INSERT INTO frozen_schema.wakeups OVERRIDING SYSTEM VALUE VALUES
	(0, 18, 'late', 'event'),
	(0, 28, 'late', 'event'),
	(0, 29, 'ask pending', 'ask'),
	(0, 30, 'actor', 'event'),
	(0, 31, 'secrets', 'event');

INSERT INTO frozen_schema.workers VALUES
	('01a2de39-d84e-c0fa-1a07-6448cf47774a', 2, 'worker', 1, '{echoes,waits,takes_turns,times_out,timed_a_step_out,tells_time,gathers,pipes,counts,keeps_state,tells_others,account,indexes,exports,cleans_up,streams,calls,is_limited,takes_fair_turns,ticks,stamps,invoices,overwrites_state,fails,wires,keeps_samples,keeps_scans,keeps_secrets,supports}', '{default}', '{"renders": "gpu"}', 'ff37233a', '2020-01-01 12:00:00+00', '2020-01-01 12:10:00+00');

SELECT pg_catalog.setval('frozen_schema.asks_seq_seq', 5, true);

SELECT pg_catalog.setval('frozen_schema.bucket_changes_seq_seq', 9, true);

SELECT pg_catalog.setval('frozen_schema.deliveries_seq_seq', 4, true);

SELECT pg_catalog.setval('frozen_schema.event_ids_seq_seq', 13, true);

SELECT pg_catalog.setval('frozen_schema.events_seq_seq', 25, true);

SELECT pg_catalog.setval('frozen_schema.permit_places', 9, true);

SELECT pg_catalog.setval('frozen_schema.used_ticks_seq_seq', 2, true);

SELECT pg_catalog.setval('frozen_schema.wakeups_seq_seq', 31, true);

ALTER TABLE ONLY frozen_schema.asks
    ADD CONSTRAINT asks_pkey PRIMARY KEY (shard, origin, id);

ALTER TABLE ONLY frozen_schema.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (shard, history, key);

ALTER TABLE ONLY frozen_schema.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.bucket_changes
    ADD CONSTRAINT bucket_changes_pkey PRIMARY KEY (seq);

ALTER TABLE ONLY frozen_schema.buckets
    ADD CONSTRAINT buckets_pkey PRIMARY KEY (name);

ALTER TABLE ONLY frozen_schema.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (workflow, value, id);

ALTER TABLE ONLY frozen_schema.encryption_keys
    ADD CONSTRAINT encryption_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.ended_leases
    ADD CONSTRAINT ended_leases_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.event_ids
    ADD CONSTRAINT event_ids_pkey PRIMARY KEY (shard, origin, id);

ALTER TABLE ONLY frozen_schema.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (shard, run, name, seq);

ALTER TABLE ONLY frozen_schema.everystep_version
    ADD CONSTRAINT everystep_version_pkey PRIMARY KEY (version);

ALTER TABLE ONLY frozen_schema.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (shard, run, id);

ALTER TABLE ONLY frozen_schema.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.leftovers
    ADD CONSTRAINT leftovers_pkey PRIMARY KEY (shard, history);

ALTER TABLE ONLY frozen_schema.limit_overrides
    ADD CONSTRAINT limit_overrides_pkey PRIMARY KEY (name, key);

ALTER TABLE ONLY frozen_schema.limits
    ADD CONSTRAINT limits_pkey PRIMARY KEY (name);

ALTER TABLE ONLY frozen_schema.permit_requests
    ADD CONSTRAINT permit_requests_pkey PRIMARY KEY (run, token);

ALTER TABLE ONLY frozen_schema.permits
    ADD CONSTRAINT permits_pkey PRIMARY KEY (run, token, bucket);

ALTER TABLE ONLY frozen_schema.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (shard, origin, seq);

ALTER TABLE ONLY frozen_schema.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (shard, history, seq);

ALTER TABLE ONLY frozen_schema.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (shard, id);

ALTER TABLE ONLY frozen_schema.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (name);

ALTER TABLE ONLY frozen_schema.shard_leases
    ADD CONSTRAINT shard_leases_pkey PRIMARY KEY (shard, id);

ALTER TABLE ONLY frozen_schema.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (shard);

ALTER TABLE ONLY frozen_schema.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (shard, origin, is_overwritten, name);

ALTER TABLE ONLY frozen_schema.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (shard, name, value, created_at, run);

ALTER TABLE ONLY frozen_schema.uniques
    ADD CONSTRAINT uniques_pkey PRIMARY KEY (workflow, value);

ALTER TABLE ONLY frozen_schema.used_ticks
    ADD CONSTRAINT used_ticks_pkey PRIMARY KEY (schedule, until, seq);

ALTER TABLE ONLY frozen_schema.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (shard, origin, token);

ALTER TABLE ONLY frozen_schema.wakeups
    ADD CONSTRAINT wakeups_pkey PRIMARY KEY (shard, seq);

ALTER TABLE ONLY frozen_schema.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);

CREATE INDEX asks_by_age ON frozen_schema.asks USING btree (shard, origin, seq) WHERE (seq > 0);

CREATE INDEX asks_open ON frozen_schema.asks USING btree (shard, origin, status, label, seq) WHERE (status = ANY (ARRAY['pending'::text, 'taken'::text]));

CREATE INDEX asks_value_blob ON frozen_schema.asks USING btree (frozen_schema.blob_of(value)) WHERE (frozen_schema.blob_of(value) IS NOT NULL);

CREATE INDEX attempts_checkpoint_blob ON frozen_schema.attempts USING btree (frozen_schema.blob_of(checkpoint)) WHERE (frozen_schema.blob_of(checkpoint) IS NOT NULL);

CREATE INDEX blobs_by_owner ON frozen_schema.blobs USING btree (owner);

CREATE INDEX blobs_due ON frozen_schema.blobs USING btree (check_at);

CREATE INDEX bucket_changes_due ON frozen_schema.bucket_changes USING btree (at);

CREATE INDEX deliveries_by_age ON frozen_schema.deliveries USING btree (origin, seq);

CREATE INDEX event_ids_by_age ON frozen_schema.event_ids USING btree (shard, origin, seq) WHERE (seq > 0);

CREATE INDEX events_value_blob ON frozen_schema.events USING btree (frozen_schema.blob_of(value)) WHERE (frozen_schema.blob_of(value) IS NOT NULL);

CREATE INDEX holds_due ON frozen_schema.holds USING btree (held_until);

CREATE INDEX lanes_in_order ON frozen_schema.lanes USING btree (bucket, turn);

CREATE INDEX permit_requests_in_order ON frozen_schema.permit_requests USING btree (lane, place);

CREATE INDEX progress_ended ON frozen_schema.progress USING btree (ended_at) WHERE (ended_at IS NOT NULL);

CREATE INDEX progress_streaming ON frozen_schema.progress USING btree (shard, origin, step_id) WHERE ((kind = 'transient'::text) AND (ended_by IS NULL));

CREATE INDEX progress_value_blob ON frozen_schema.progress USING btree (frozen_schema.blob_of(value)) WHERE (frozen_schema.blob_of(value) IS NOT NULL);

CREATE INDEX records_value_blob ON frozen_schema.records USING btree (frozen_schema.blob_of(value)) WHERE (frozen_schema.blob_of(value) IS NOT NULL);

CREATE INDEX runs_browse ON frozen_schema.runs USING btree (status, workflow, created_at) INCLUDE (id, ended_at);

CREATE INDEX runs_children ON frozen_schema.runs USING btree (parent) WHERE ((parent IS NOT NULL) AND (ended_at IS NULL));

CREATE INDEX runs_ended ON frozen_schema.runs USING btree (ended_at) INCLUDE (status) WHERE (ended_at IS NOT NULL);

CREATE INDEX runs_ended_children ON frozen_schema.runs USING btree (parent) WHERE ((parent IS NOT NULL) AND (ended_at IS NOT NULL));

CREATE INDEX runs_input_blob ON frozen_schema.runs USING btree (frozen_schema.blob_of(input)) WHERE (frozen_schema.blob_of(input) IS NOT NULL);

CREATE INDEX runs_ready ON frozen_schema.runs USING btree (workflow, line, priority DESC, rank, created_at) WHERE ready;

CREATE INDEX runs_result_blob ON frozen_schema.runs USING btree (frozen_schema.blob_of(result)) WHERE (frozen_schema.blob_of(result) IS NOT NULL);

CREATE INDEX runs_round ON frozen_schema.runs USING btree (workflow, priority DESC, fair, rank, created_at) WHERE (ready AND (fair IS NOT NULL));

CREATE INDEX runs_scheduled ON frozen_schema.runs USING btree (schedule) WHERE ((schedule IS NOT NULL) AND (ended_at IS NULL));

CREATE INDEX runs_timers ON frozen_schema.runs USING btree (wake_at) WHERE (wake_at IS NOT NULL);

CREATE INDEX schedules_input_blob ON frozen_schema.schedules USING btree (frozen_schema.blob_of(input)) WHERE (frozen_schema.blob_of(input) IS NOT NULL);

CREATE INDEX state_value_blob ON frozen_schema.state USING btree (frozen_schema.blob_of(value)) WHERE (frozen_schema.blob_of(value) IS NOT NULL);

CREATE INDEX uniques_input_blob ON frozen_schema.uniques USING btree (frozen_schema.blob_of(input)) WHERE (frozen_schema.blob_of(input) IS NOT NULL);
