-- name: encryption_keys
select id, closed_at is null from everystep.encryption_keys order by id;

-- name: add_key
select everystep.add_key($1);

-- name: shared_owners
select schedule, unique_key from everystep.runs where shard = everystep.shard_of($1) and id = $1;

-- $1 is a JSON array of ids. It may run in a user's transaction.
-- name: started_as
select cast(json_agg(
           json_build_array(r.id, everystep.hex(r.origin), r.workflow, r.fingerprint, r.input)
       ) as text)
from json_array_elements_text(cast(cast($1 as text) as json)) g (id), everystep.as_started(g.id) r;

-- name: check_key
select everystep.check_key($1, 'store values');

-- name: close_old_keys
select everystep.close_old_keys($1, $2);

-- A key that was opened and closed again since $1 may have new values.
-- name: forget_keys
delete from everystep.encryption_keys where closed_at <= $1;

-- name: workers_with_other_keys
select id, host || ':' || pid, expires_at from everystep.workers
where encryption_key is distinct from $1;

-- name: forget_clear_fingerprints
update everystep.schedules set options = options - 'fingerprint' where options ? 'fingerprint';

-- Those that write to the schema $1, or have checked a key in order to.
-- name: writing_transactions
select distinct l.virtualtransaction, 'process ' || l.pid
from pg_locks l join pg_class c on c.oid = l.relation join pg_namespace n on n.oid = c.relnamespace
where n.nspname = $1 and l.pid is distinct from pg_backend_pid()
  and l.database = (select oid from pg_database where datname = current_database())
  and (l.mode = 'RowExclusiveLock' and c.relkind = 'r' and l.granted
       or l.mode = 'AccessShareLock' and c.relname = 'encryption_keys');

-- name: runs_after
select id, history, origin from everystep.runs where shard = $1 and id > $2 order by id limit $3;
