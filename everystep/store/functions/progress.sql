-- Published values.
--
-- A transient value is not deleted with its step's outcome, but only marked as ended, since a
-- watcher may be a little behind. The row of the end stays, so that no `seq` is used twice.

create function everystep.commit_progress(here integer, ids text[], items jsonb) returns void
language plpgsql as $$
declare
    ended record;
begin
    insert into everystep.progress (
        shard, origin, history, seq, position, step_id, attempt, execution, kind, value)
    select r.shard, r.origin, r.history, g.seq, g.position, g.step_id, g.attempt, g.execution,
           g.kind, g.value
    from jsonb_to_recordset(items) g (
        n integer, seq bigint, position integer, step_id text, attempt integer, execution bigint,
        kind text, value text)
    join everystep.runs r on everystep.has_key(r.shard, r.id, ids[g.n], here)
    on conflict do nothing;
    for ended in
        select r.shard, r.origin, g.seq, g.step_id
        from jsonb_to_recordset(items) g (n integer, seq bigint, step_id text, kind text)
        join everystep.runs r on everystep.has_key(r.shard, r.id, ids[g.n], here)
        where g.kind = 'end'
    loop
        update everystep.progress p set ended_by = ended.seq, ended_at = everystep.now()
        where p.shard = ended.shard and p.origin = ended.origin and p.step_id = ended.step_id
          and p.kind = 'transient' and p.ended_by is null and p.seq < ended.seq;
    end loop;
end $$;

-- Deletes transient values that ended over `grace` seconds ago. Returns whether to call it again.
create function everystep.sweep_progress(max_rows integer, max_bytes bigint, grace float8)
returns boolean
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    cutoff timestamptz := everystep.now() - make_interval(secs => grace);
    here integer;
begin
    foreach here in array everystep.shards() loop
        delete from everystep.progress p using (
            select *, sum(size) over (rows unbounded preceding) - size as before from (
                select p.shard, p.origin, p.seq, octet_length(p.value) as size
                from everystep.progress p
                where everystep.in_shard(p.shard, here) and p.ended_at < cutoff
                order by p.ended_at limit max_rows for update skip locked) p) g
        where g.before < max_bytes and p.shard = any (array[g.shard])
          and everystep.in_shard(p.shard, here) and p.origin = g.origin and p.seq = g.seq;
        if found then
            return true;
        end if;
    end loop;
    return false;
end $$;
