-- Statements by name. The schema's name stands for whichever one the engine was given.

-- name: now
select everystep.now();

-- name: notify
select pg_notify($1, payload) from unnest($2::text[]) payload;

-- name: commit
select everystep.commit($1, $2::text::text[], $3::text::bigint[], $4, $5);

-- name: commit_step
select everystep.commit_step($1, $2::text::text[], $3::text::bigint[], $4, $5, $6);

-- What `commit` comes to for the usual case: new records alone, with nothing to tell. It writes
-- all of them or none. Fencing tokens only grow, so if their sum is right, each of them is. It is
-- for a direct connection, whose settings keep its plan to the index.
-- name: commit_records
insert into everystep.records
select (select everystep.shard_of(($2::text::text[])[1])), history, seq, at, digest, attempt, seconds, key, kind,
       name, value, token, child, excerpt
from everystep.records_in($3)
where (select true from everystep.workers w where w.id = $1 for key share) and (
    select count(*) = $4 and sum(f.fencing_token) = $5::bigint
    from (select unnest($2::text::text[])) g (id), everystep.fence($1, g.id) f
    where f.cancel is null);

-- name: kind_of_record
select kind from everystep.records
where shard = any (everystep.shards()) and history = $1 and seq = $2;
