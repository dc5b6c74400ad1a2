-- The files in this folder are edited in place. Each function is installed under a name that ends
-- in a hash of them all, beside those of other releases, and every call is rewritten to match.
--
-- Functions allow only index scans, or a plan cached while a table was tiny would stay as it grew.
-- They join a key's shard by `= any (array[x])`, since for a plain `=` the planner may walk a whole
-- index. They never test its later columns with `any`, which the planner may leave to a filter.
-- A lookup by id avoids testing `status`, which would tempt the planner to another index.

-- What this release writes, and the newest that it reads. It goes up when an older release would
-- misread a run. Claiming a run raises its format.
create function everystep.run_format() returns integer
language sql immutable as 'select 2';

-- The condition for a join on a key that begins with a shard and a run's id.
create function everystep.has_key(shard integer, id text, wanted text) returns boolean
language sql immutable as $$
    select shard = any (array[everystep.shard_of(wanted)]) and id = wanted
$$;

create function everystep.origin_of(target text) returns uuid
language sql stable as $$
    select r.origin from everystep.runs r
    where r.shard = everystep.shard_of(target) and r.id = target
$$;

-- What a parent is told of a run's end.
create function everystep.ending(result text, reason text) returns text
language sql immutable as $$ select coalesce(result, '"' || reason || '"') $$;

create function everystep.hex(id uuid) returns text
language sql immutable as $$ select replace(id::text, '-', '') $$;

-- Is it the bucket, of one permit, that keeps a schedule's runs from overlapping?
create function everystep.is_of_schedule(bucket text) returns boolean
language sql immutable as $$ select starts_with(bucket, 'schedule ') $$;

create function everystep.why_cancel(requested boolean, deadline timestamptz) returns text
language sql stable as $$
    select case when requested then 'cancel' when deadline <= everystep.now() then 'timeout' end
$$;

create function everystep.record_bytes(key text, name text, value text) returns integer
language sql immutable as $$
    select octet_length(key) + octet_length(name) + everystep.bytes_of(value) + 64
$$;

create function everystep.set_aside(
    its_shard integer, its_history uuid, seqs integer[], action text
) returns void language sql as $$
    update everystep.records h set set_aside_by = action, set_aside_at = everystep.now()
    where h.shard = its_shard and h.history = its_history and h.set_aside_at is null
      and (h.seq in (select unnest(seqs))) is true  -- hashed, where `any` would walk the array
$$;
