-- name: transaction_id
select pg_current_xact_id()::text;

-- name: add_blob
insert into everystep.blobs (id, parts, lease, transaction, held_until)
values ($1, $2, $3, $4::text::xid8, statement_timestamp() + make_interval(secs => $5))
on conflict do nothing;

-- name: renew_blob
update everystep.blobs set held_until = statement_timestamp() + make_interval(secs => $2)
where id = $1 and unused_since is null returning true;

-- Holds blobs that exist already, and gives those that no sweep has yet found unused.
-- name: hold_blobs
update everystep.blobs set held_until = statement_timestamp() + make_interval(secs => $2)
where id = any ($1::text[]) and unused_since is null returning id;

-- name: release_blobs
update everystep.blobs set lease = null, held_until = null where id = any ($1::text[]);

-- Gives up an upload, and lists the blob again for deletion. It may have been swept while its
-- writer was paused, and have had more parts written since.
-- name: abandon_blob
insert into everystep.blobs (id, parts, held_until)
values ($1, $2, statement_timestamp() + interval '1 minute')
on conflict (id) do update set lease = null, held_until = excluded.held_until;

-- Deleting a run would not make a blob due that has no owner: a new one, an event's or a schedule's.
-- name: hurry_blobs
update everystep.blobs set check_at = statement_timestamp() where owner is null;

-- Makes those whose ids start with $1 due, which would otherwise wait for their owners' ends.
-- name: disown_blobs
update everystep.blobs set owner = null where starts_with(id, $1) and owner is not null;

-- name: real_time
select statement_timestamp();

-- The blobs to check that nobody holds. A lease that has ended still holds its blobs until its runs
-- are taken back, since a transactional step may yet commit under it.
-- name: due_blobs
select b.id, b.parts,
       b.unused_since <= statement_timestamp() - make_interval(secs => $3) as was_unused
from everystep.blobs b
where b.check_at <= $1
  and (b.held_until > statement_timestamp()) is not true
  and pg_visible_in_snapshot(b.transaction, pg_current_snapshot()) is not false
  and not exists (select from everystep.workers w where w.id = b.lease)
  and not exists (select from everystep.ended_leases e where e.id = b.lease)
order by b.check_at limit $2;

-- Inputs that runs are yet to be started with.
-- name: blobs_of_future_runs
select everystep.blob_of(input) as id, null::uuid as owner, false as is_lasting
from everystep.uniques where everystep.blob_of(input) = any ($1::text[])
union all select everystep.blob_of(input), null, false
from everystep.schedules where everystep.blob_of(input) = any ($1::text[]);

-- One row that refers to each blob, if there is any. One statement, since rows move between tables.
-- name: users_of_blobs
select distinct on (id) id, owner::text, is_lasting from (
    select everystep.blob_of(value) as id, history as owner, true as is_lasting
    from everystep.records where everystep.blob_of(value) = any ($1::text[])
    union all select everystep.blob_of(input), history, ended_at is not null or fencing_token > 0
    from everystep.runs where everystep.blob_of(input) = any ($1::text[])
    union all select everystep.blob_of(result), history, true
    from everystep.runs where everystep.blob_of(result) = any ($1::text[])
    union all select everystep.blob_of(checkpoint), history, false
    from everystep.attempts where everystep.blob_of(checkpoint) = any ($1::text[])
    union all select everystep.blob_of(value), origin, kind = 'kept'
    from everystep.progress where everystep.blob_of(value) = any ($1::text[])
    union all select everystep.blob_of(value), origin, false
    from everystep.state where everystep.blob_of(value) = any ($1::text[])
    union all select everystep.blob_of(value), origin, false
    from everystep.asks where everystep.blob_of(value) = any ($1::text[])
    union all select everystep.blob_of(value), null, false
    from everystep.events where everystep.blob_of(value) = any ($1::text[])
) found order by id, is_lasting desc;

-- An owner may have been deleted since it was found, and this would hide that for its whole delay.
-- So only one that is still noted from the last look gets it.
-- name: note_used_blobs
update everystep.blobs b
set owner = g.owner, unused_since = null, transaction = null,
    check_at = statement_timestamp() + make_interval(
        secs => case when b.owner = g.owner then g.delay else least(g.delay, 60) end)
from unnest($1::text[], $2::text[]::uuid[], $3::text[]::float8[]) g (id, owner, delay)
where b.id = g.id and b.id = any ($1::text[]);

-- name: note_unused_blobs
update everystep.blobs
set owner = null, unused_since = coalesce(unused_since, statement_timestamp()),
    check_at = statement_timestamp() + make_interval(secs => $2)
where id = any ($1::text[]);

-- name: forget_blobs
delete from everystep.blobs where id = any ($1::text[]);

-- name: has_blobs
select true from everystep.blobs limit 1;

-- name: leftover_owners
select l.history::text, l.origin::text from everystep.leftovers l
order by l.shard, l.history limit 2000;

-- name: recheck_blobs
update everystep.blobs set owner = null, check_at = statement_timestamp()
where owner = any ($1::text[]::uuid[]);
