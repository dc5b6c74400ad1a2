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
from json_array_elements_text(cast(cast($1 as text) as json)) g (id) cross join lateral (
    select * from everystep.runs r where r.shard = everystep.shard_of(g.id) and r.id = g.id limit 1
) r;
