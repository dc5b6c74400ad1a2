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

-- A shortcut for `commit` in the usual case: new records alone, and nothing to report. It writes
-- all of them or none. It needs a direct connection to a schema that is not distributed, with
-- settings that keep its plan to the index.
-- name: commit_records
insert into everystep.records
select 0, history, seq, at, digest, attempt, seconds, key, kind, name, value, token, child, excerpt
from everystep.records_in($4)
where not everystep.is_distributed()
  and (select true from everystep.workers w where w.id = $1 for key share)
  and (select bool_and(f.holds and f.cancel is null)
       from everystep.fence(0, $1, $2::text::text[], $3::text::bigint[]) f);

-- name: kind_of_record
select kind from everystep.records
where shard = everystep.shard_of($1) and history = $2 and seq = $3;
