-- The journal's commit.

create function everystep.records_in(entries text) returns table (
    n integer, history uuid, seq integer, at timestamptz, digest bigint, attempt integer,
    seconds float8, key text, kind text, name text, value text, token text, child text,
    excerpt text)
language sql stable as $$
    select (e -> 0)::integer, (e ->> 1)::uuid, (e -> 2)::integer, everystep.now(), (e -> 6)::bigint,
           (e -> 7)::integer, (e -> 8)::bigint / 1e6::float8, e ->> 3, e ->> 4, e ->> 5, e ->> 9,
           e ->> 10, e ->> 11, e ->> 12
    from (select jsonb_array_elements(entries::jsonb)) given (e)
$$;

-- The fence: whether this lease may write to the `n`-th of these runs, with these fencing tokens.
-- The caller holds the lease's row FOR KEY SHARE. Ending a lease deletes that row, so it waits for
-- the caller or the caller finds the row gone; a stronger lock would hold up the renewal.
create function everystep.fence(here integer, lease uuid, ids text[], fencing_tokens bigint[])
returns table (n bigint, holds boolean, cancel text) language sql stable as $$
    select g.n, r.cancel_requested is not null, everystep.why_cancel(r.cancel_requested, r.deadline)
    from unnest(ids, fencing_tokens) with ordinality g (id, fencing_token, n) left join lateral (
        select r.cancel_requested, r.deadline from everystep.runs r
        where r.shard = here and r.id = g.id and r.owner = lease
          and r.fencing_token = g.fencing_token and r.ended_at is null
        limit 1) r on true
$$;

create function everystep.not_lost(items jsonb, lost integer[]) returns jsonb
language sql immutable as $$
    select coalesce(jsonb_agg(i), '[]') from jsonb_array_elements(items) i
    where coalesce((i -> 'n')::integer, 0) <> all (lost)
$$;

-- Files requests for permits, but only those whose records are new. Otherwise a late repeat of a
-- commit could file a request again after its release.
create function everystep.commit_requests(here integer, ids text[], requests jsonb)
returns void language plpgsql as $$
declare
    new record;
begin
    select array_agg(ids[g.n]) as runs, array_agg(g.token) as tokens, array_agg(g.permits) as needs
    into new from jsonb_to_recordset(requests)
        g (n integer, history uuid, seq integer, token text, permits jsonb)
    where (select 1 from everystep.records h
           where h.shard = here and h.history = g.history and h.seq = g.seq) is null;
    update everystep.runs r set limited = true from unnest(new.runs) g (id)
    where everystep.has_key(r.shard, r.id, g.id, here) and not r.limited;
    perform everystep.request_permits(new.runs, new.tokens, new.needs);
end $$;

create function everystep.cancel_children(cancels jsonb) returns void
language plpgsql as $$
declare
    there integer;
begin
    for there in
        select distinct everystep.shard_of(c ->> 'child') from jsonb_array_elements(cancels) c
    loop
        perform everystep.await_commits(there);
        insert into everystep.wakeups (shard, run, kind)
        select there, g.child, 'cancel' from jsonb_to_recordset(cancels) g (child text, token text)
        -- If the child was purged, its id may be another run's by now.
        where (select everystep.hex(c.origin) = g.token or (
                   select true from everystep.waiters w
                   where w.shard = there and w.origin = c.origin and w.token = g.token)
               from everystep.runs c where everystep.has_key(c.shard, c.id, g.child, there));
    end loop;
end $$;

-- The commands that most commits lack. Returns whether `poll` now has something to do.
create function everystep.commit_rare(here integer, ids text[], commands jsonb) returns boolean
language plpgsql as $$
declare
    unknown jsonb := commands
        - '{state,refusals,consumed,used,releases,cancels,progress,cleared,leaves,successors}'::text[]
        - '{attempts,attempt_ends,withdrawals}'::text[];
    made_work boolean := commands ?| '{used,releases,withdrawals,cancels,successors}';
begin
    if unknown <> '{}' then
        raise invalid_parameter_value using message = format(
            'a commit has unknown commands: %s', array(select jsonb_object_keys(unknown)));
    end if;
    if commands ? 'state' then
        perform everystep.set_state(here, ids, commands -> 'state');
    end if;
    if commands ? 'refusals' then
        perform everystep.refuse_asks(ids[g.n], g.label, g.through)
        from jsonb_to_recordset(commands -> 'refusals') g (n integer, label text, through bigint);
    end if;
    if commands ? 'consumed' then
        delete from everystep.events e
        using jsonb_to_recordset(commands -> 'consumed') c (n integer, name text, seq bigint)
        where everystep.has_key(e.shard, e.run, ids[c.n], here)
          and e.name = c.name and e.seq = c.seq;
    end if;
    if commands ? 'used' then
        perform everystep.return_permits(array_agg(ids[g.n]), array_agg(g.token), true)
        from jsonb_to_recordset(commands -> 'used') g (n integer, token text);
    end if;
    if commands ? 'releases' then
        perform everystep.release_permits(array_agg(ids[g.n]), array_agg(g.token))
        from jsonb_to_recordset(commands -> 'releases') g (n integer, token text);
    end if;
    if commands ? 'withdrawals' then
        perform everystep.withdraw_tokens(ids[g.n], g.history, array_agg(g.token))
        from jsonb_to_recordset(commands -> 'withdrawals') g (n integer, history uuid, token text)
        group by g.n, g.history;
    end if;
    if commands ? 'cancels' then
        perform everystep.cancel_children(commands -> 'cancels');
    end if;
    if commands ? 'progress' then
        perform everystep.commit_progress(here, ids, commands -> 'progress');
    end if;
    if commands ? 'attempts' then
        perform everystep.report_attempts(here, commands -> 'attempts');
    end if;
    if commands ? 'attempt_ends' then
        perform everystep.end_attempts(here, ids, commands -> 'attempt_ends');
    end if;
    if commands ? 'cleared' then
        update everystep.runs r set crashes = 0, quarantine_crashes = 0
        from jsonb_to_recordset(commands -> 'cleared') g (n integer)
        where everystep.has_key(r.shard, r.id, ids[g.n], here);
    end if;
    if commands ? 'leaves' then
        made_work := everystep.leave_runs(here, commands -> 'leaves') or made_work;
    end if;
    if commands ? 'successors' then
        perform everystep.continue_runs(commands -> 'successors');
    end if;
    return made_work;
end $$;

-- The batches of the runs in `ids`, which are all of one shard. `entries` holds their records and
-- `more` their commands, by kind; each item names its run by `n`, its place in `ids`. JSON costs
-- Python a tenth of what arrays do. Returns null if there is nothing to tell.
create function everystep.commit(
    me uuid, ids text[], fencing_tokens bigint[], entries text, more text,
    on_shard integer default null
) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off set plan_cache_mode = force_generic_plan
set lock_timeout = '100ms'  -- the journal tries such a batch again on the side
as $$
declare
    -- PL/pgSQL prepares each expression anew in each transaction, so the usual path has few of
    -- them.
    commands jsonb := more::jsonb;
    here integer := coalesce(on_shard, everystep.shard_of_all(ids));
    lease uuid;
    lost integer[] := '{}';
    cancels jsonb;
    verdicts jsonb;
    ended record;
    unread jsonb;
    made_work boolean;
begin
    if everystep.is_distributed() and on_shard is null then
        perform everystep.pass_settings_on();
    end if;
    -- Lock the runs if the commands could conflict with a forced cancel. On a cluster, lock them
    -- for any command: it may need a two-phase commit, and the run must not change owners until
    -- that ends.
    if ids <> '{}' and (commands ?| '{requests,starts,endings,leaves,successors,cleared,state}'
                        or everystep.is_distributed() and commands is not null) then
        perform from unnest(ids) g (id), everystep.runs r
        where everystep.has_key(r.shard, r.id, g.id, here) and r.owner = me
        order by r.id for no key update;
    end if;
    if on_shard is not null then
        lease := me;
    else
        select w.id into lease from everystep.workers w where w.id = me for key share;
    end if;
    if ids <> '{}' then
        if everystep.is_distributed() and on_shard is null then
            perform everystep.hold_lease_in(here, lease);
        end if;
        select coalesce(array_agg(f.n) filter (where not f.holds), '{}'),
               jsonb_object_agg(f.n, f.cancel) filter (where f.cancel is not null)
        into lost, cancels from everystep.fence(here, lease, ids, fencing_tokens) f;
        if lost <> '{}' then
            select jsonb_object_agg(key, case when jsonb_typeof(value) = 'array'
                then everystep.not_lost(value, lost) else value end)
            into commands from jsonb_each(commands);
        end if;
    end if;

    if commands ? 'requests' then
        perform everystep.commit_requests(here, ids, commands -> 'requests');
        made_work := true;
    end if;
    if commands ? 'starts' then
        if lease is null then  -- a commit's values are all under one key
            perform everystep.storable(commands #>> '{starts,0,input}');
        end if;
        verdicts := everystep.start_briefly(lease, commands -> 'starts');
        if everystep.is_distributed() then
            perform everystep.pass_settings_on();
        end if;
    end if;
    if entries is not null and on_shard is not null then
        -- Citus plans the statement below for every shard, and this one for none. A repeat fails.
        insert into everystep.records (
            shard, history, seq, at, digest, attempt, seconds, key, kind, name, value, token, child,
            excerpt)
        select here, history, seq, at, digest, attempt, seconds, key, kind, name, value, token,
               child, excerpt
        from everystep.records_in(entries) where n <> all (lost);
    elsif entries is not null then
        insert into everystep.records
        select s.shard, history, seq, at, digest, attempt, seconds, key, kind, name, value, token,
               child, excerpt
        from everystep.shards s, everystep.records_in(entries)
        where s.shard = here and (lost = '{}' or n <> all (lost))
        on conflict do nothing;
    end if;
    if verdicts is not null then
        -- A start that was refused turns its record into a failure. That record was only just
        -- inserted, so no one has seen it as it was.
        update everystep.records h
        set kind = 'failed', value = s.conflict, token = null, child = null
        from jsonb_to_recordset(commands -> 'starts')
            s (n integer, history uuid, seq integer, origin text, conflict text)
        where verdicts ->> s.origin = 'conflict' and s.conflict is not null
          and h.shard = any (array[everystep.shard_of(ids[s.n])])
          and everystep.in_shard(h.shard, here) and h.history = s.history and h.seq = s.seq;
        made_work := true;
    end if;
    if commands - '{requests,starts,endings}'::text[] <> '{}' then
        if commands ? 'messages' then
            made_work := made_work or commands @? '$.messages[*].run';
            verdicts := nullif(coalesce(verdicts, '{}')
                || everystep.commit_messages(here, ids, commands -> 'messages'), '{}');
        end if;
        made_work := everystep.commit_rare(
            here, ids, commands - '{requests,starts,endings,messages}'::text[]) or made_work;
    end if;
    if commands ? 'endings' then
        ended := everystep.end_runs(here, commands -> 'endings', lost);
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
end $$;

-- `commit`, for Citus to send whole to the shard's node, which spares the coordinator nearly all of
-- the work. A node has none of the shared tables. If the commit turns out to need one, or to be a
-- repeat, it writes nothing and returns 'coordinator'.
create function everystep.commit_on_node(
    on_shard integer, me uuid, ids text, fencing_tokens text, entries text, more text
) returns text language plpgsql set enable_seqscan = off set lock_timeout = '100ms' as $$
begin
    perform from everystep.shard_leases l where l.shard = on_shard and l.id = me for key share;
    if not found then
        return 'coordinator';
    end if;
    return everystep.commit(me, ids::text[], fencing_tokens::bigint[], entries, more, on_shard);
exception when undefined_table or unique_violation then
    return 'coordinator';
end $$;

-- `commit` in a step's own transaction, which goes on afterwards. It returns the same.
create function everystep.commit_step(
    me uuid, ids text[], fencing_tokens bigint[], entries text, more text, idle_timeout text
) returns text
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off set lock_timeout = '100ms' as $$
declare
    is_usual boolean := more is null and exists (select from everystep.workers w where w.id = me);
    here integer := everystep.shard_of(ids[1]);
begin
    if everystep.is_distributed() then
        perform everystep.commit_as_one(), everystep.pass_settings_on();
    end if;
    perform set_config('idle_in_transaction_session_timeout', idle_timeout, true);
    -- The lock keeps a forced cancel and a takeover off until the step's writes have committed, so
    -- the lease's row needs none. If the worker stalls now, they wait only for `idle_timeout`.
    select is_usual and r.fencing_token = fencing_tokens[1] and r.ended_at is null
           and everystep.why_cancel(r.cancel_requested, r.deadline) is null
    into is_usual from everystep.runs r
    where r.shard = here and r.id = ids[1] and r.owner = me for share;
    -- The record's token says that a rewind must not repeat the step lightly.
    if is_usual is not true then
        return everystep.commit(
            me, ids, fencing_tokens, jsonb_set(entries::jsonb, '{0,10}', '"transaction"')::text, more);
    end if;
    insert into everystep.records
    select s.shard, history, seq, at, digest, attempt, seconds, key, kind, name, value,
           'transaction', child, excerpt
    from everystep.shards s, everystep.records_in(entries) where s.shard = here;
    return null;
end $$;
