-- name: checkpoint
select a.name, a.digest, a.checkpoint from everystep.attempts a
where a.shard = everystep.shard_of($1) and a.history = $2 and a.key = $3
  and a.checkpoint is not null;
