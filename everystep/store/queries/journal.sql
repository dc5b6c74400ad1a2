-- Statements by name. The schema's name stands for whichever one the engine was given.
--
-- Arrays travel as text[] or oid[]. The driver knows these two, and looks any other up on each new
-- connection. That takes longer than connecting, and on a cluster can outlast every timeout.

-- name: now
select everystep.now();

-- name: shards
select everystep.shards()::oid[];

-- name: shards_by_node
select array_agg(s) from unnest(everystep.shards()) s
join pg_dist_placement p on p.shardid = get_shard_id_for_distribution_column('everystep.shards', s)
group by p.groupid;

-- name: await_commits
select everystep.await_commits(null);

-- name: turns_up
select everystep.turns_up($1);

-- name: reach_shard
select from everystep.shards where shard = $1;

-- name: notify
select pg_notify($1, payload) from unnest($2::text[]) payload;

-- name: commit
select everystep.commit($1, $2::text::text[], $3::text::bigint[], $4, $5);

-- name: commit_on_node
select everystep.commit_on_node($1, $2, $3, $4, $5, $6);

-- name: commit_step
select everystep.commit_step($1, $2::text::text[], $3::text::bigint[], $4, $5, $6);

-- The next four are shortcuts for `commit`, each for a usual case in which it would have nothing
-- to report. In any other case they write nothing. They need a direct connection to a schema that
-- is not distributed, with settings that keep their plans to the indexes. None waits for the
-- lease's row: by then its snapshot would be too old to show what the lock's holder did.

-- New records alone.
-- name: commit_records
insert into everystep.records
select 0, history, seq, at, digest, attempt, seconds, key, kind, name, value, token, child, excerpt
from everystep.records_in($4)
where not everystep.is_distributed()
  and (select true from everystep.workers w where w.id = $1 for key share skip locked)
  and (select bool_and(f.holds and f.cancel is null)
       from everystep.fence(0, $1, $2::text::text[], $3::text::bigint[]) f);

-- One result, as after each step of a run that is alone. It costs a quarter less than the above.
-- name: commit_record
insert into everystep.records
select 0, $4::text::uuid, $5, everystep.now(), $6, $7, $8, $9, 'done', $10, $11
where not everystep.is_distributed()
  and (select true from everystep.workers w where w.id = $1 for key share skip locked)
  and (select f.holds and f.cancel is null
       from everystep.fence(0, $1, array[$2::text], array[$3::bigint]) f);

-- One new run with no options, in clear. With $2 it is the lease's own.
-- name: commit_start
insert into everystep.runs (
    shard, format, id, origin, history, workflow, input, trace, created_at, since, rank,
    status, ready, owner, fencing_token)
select 0, everystep.run_format(), $3::text, $3::text::uuid, $3::text::uuid, $4, $5, $6,
       everystep.now(), everystep.now(), everystep.now(),
       case when $2 then 'running' else 'queued' end, not $2, case when $2 then $1::uuid end,
       $2::integer
where not everystep.is_distributed()
  and case when $1 is null then not exists (select from everystep.encryption_keys)
           else (select true from everystep.workers w where w.id = $1 for key share skip locked)
           end;

-- The result of one run that no other run awaits, and that leaves nothing to release or pass on.
-- name: commit_result
update everystep.runs r
set status = 'done', result = $4, ended_at = everystep.now(), since = everystep.now(),
    owner = null, tried = null, resume_plan = null
where not everystep.is_distributed()
  and (select true from everystep.workers w where w.id = $1 for key share skip locked)
  and r.shard = 0 and r.id = $2 and r.owner = $1 and r.fencing_token = $3
  and coalesce(r.parent, r.reason) is null and r.unique_key is null and not (r.joined or r.limited)
  and not exists (select from everystep.events v where v.shard = 0 and v.run = $2 and v.name > '');

-- name: kind_of_record
select kind from everystep.records
where shard = everystep.shard_of($1) and history = $2 and seq = $3;
