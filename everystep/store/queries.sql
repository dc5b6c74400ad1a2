-- Statements by name. The schema's name stands for whichever one the engine was given.

-- name: now
select everystep.now();

-- name: commit
select everystep.commit($1, $2::text::text[], $3, $4, $5, $6);

-- What `commit` comes to for the usual batch: new records alone, with nothing to tell. It writes
-- all of them or none. It is for a direct connection, whose settings keep its plan to the index.
-- name: commit_records
insert into everystep.records
select history, at, seq, digest, attempt, seconds, key, kind, name, value
from everystep.records_in($5) where (
    select count(*) = json_array_length($3::text::json) and sum(r.claim) = $4 from everystep.runs r
    where r.id = any ($2::text::text[]) and everystep.is_undisturbed(r)
      and r.owner = (select w.id from everystep.workers w where w.id = $1 for key share));

-- name: kind_of_record
select kind from everystep.records where history = $1 and seq = $2;

-- name: poll
select everystep.poll($1, $2, $3, $4);

-- Each history is led by a row with seq 0, whose value is the run's input. One statement, so that
-- the two agree even for a run that this reader does not own.
-- name: load
select h.* from unnest($1::text[], $2::uuid[]) g (id, history)
cross join lateral (
    select 0, '' collate "C", '', '', 0,
           (select r.input from everystep.runs r where r.id = g.id and r.history = g.history)
    union all
    (select seq, key, kind, name, digest, value from everystep.records
     where history = g.history order by seq)
) h;

-- For each run a row without a name, and then its events: at most as many of each name as are
-- awaited, and all that the engine sent. One snapshot, so the events match the count of signals.
-- Last, with seq 0, those of the children in $6 whose end was handed over without an event.
-- Testing `ended_at` there would tempt the planner to its index.
-- name: mail
select r.id, null, r.signals::bigint, everystep.why_cancel(r), r.status, null,
       extract(epoch from everystep.now())::float8
from everystep.runs r where r.id = any ($1::text[])
union all
select g.run, e.* from unnest($2::text[], $3::text[], $4::integer[]) g (run, name, count)
cross join lateral (
    select e.name, e.seq, e.kind, e.value, e.token, extract(epoch from e.at)::float8
    from everystep.events e
    where e.run = g.run and e.name = g.name and e.seq not in (select unnest($5::bigint[]))
    order by e.seq limit g.count
) e
union all
select c.parent, '', 0, c.status, c.result, left(c.waiters[1], 32), 0 from everystep.runs c
where c.id = any ($6::text::text[]) and c.handed and c.result is not null;

-- name: owned
select id, claim, signals, everystep.why_cancel(r) from everystep.runs r
where status = 'running' and owner = $1;

-- name: release_if_still_owned
update everystep.runs r set status = 'queued', ready = true, owner = null
from unnest($2::text[], $3::integer[]) g (id, claim)
where r.id = any (array[g.id]) and r.claim = g.claim and r.owner = $1 and r.ended_at is null;

-- name: set_strikes_if_still_owned
update everystep.runs set strikes = $4 where id = $2 and claim = $3 and owner = $1;

-- name: take_lease
insert into everystep.workers (id, host, pid, workflows, expires_at)
values ($1, $2, $3, $4, clock_timestamp() + make_interval(secs => $5))
on conflict (id) do update set expires_at = excluded.expires_at;

-- name: renew_lease_if_not_reaped
update everystep.workers
set workflows = $2, expires_at = clock_timestamp() + make_interval(secs => $3)
where id = $1 returning true;

-- name: end_leases
select everystep.end_leases($1);

-- name: notify
select pg_notify($1, payload) from unnest($2::text[]) payload;

-- The asked-for runs that a waiter can stop waiting for. A missing one has no status.
-- name: settled
select g.id, r.status, coalesce(r.result, r.block ->> 'message')
from unnest($1::text[]) g (id)
left join lateral (select * from everystep.runs r where r.id = g.id limit 1) r on true
where r.status is null or r.ended_at is not null or r.status = 'blocked';

-- name: progress_after
select c.place, r.ended_at is not null as ended, p.seq, p.value, p.step_id, p.attempt, p.has_more
from unnest($1::text[], $2::bigint[]) with ordinality c (id, after, place)
cross join lateral (select r.ended_at from everystep.runs r where r.id = c.id limit 1) r
left join lateral (
    select * from (
        select p.*, lead(true, 1, false) over page as has_more, row_number() over page as number,
               sum(octet_length(p.value)) over page - octet_length(p.value) as bytes_before
        from (
            select * from everystep.progress p where p.run = c.id and p.seq > c.after
            order by p.seq limit $3::integer + 1
        ) p window page as (order by p.seq)
    ) p where p.number <= $3 and p.bytes_before < $4::integer
) p on true
order by c.place, p.seq;

-- name: start_in_transaction
select everystep.start_in_transaction(cast($1 as text)),
       pg_notify(cast($2 as text), cast($3 as text))::text;

-- name: input_of
select workflow, input from everystep.runs where id = $1;

-- name: send
select everystep.send_briefly($1, $2, $3, $4);

-- name: send_in_transaction
select everystep.send(cast($1 as text), cast($2 as text), cast($3 as text), cast($4 as text)),
       pg_notify(cast($5 as text), cast($6 as text))::text;

-- name: cancel
select everystep.cancel($1, $2);

-- name: resume
select everystep.resume($1, $2);

-- name: resolve
select everystep.resolve($1, $2, $3, $4, $5);

-- Declaring the same times again keeps the next tick, so a restart neither skips nor repeats one.
-- name: schedule
insert into everystep.schedules as s (name, cron, tz, run, next_at)
values ($1, $2, $3, $4::text::jsonb, $5)
on conflict (name) do update
set cron = excluded.cron, tz = excluded.tz, run = excluded.run,
    next_at = case when (s.cron, s.tz) = (excluded.cron, excluded.tz) then s.next_at
                   else excluded.next_at end;

-- name: unschedule
delete from everystep.schedules where name = $1 returning true;

-- name: due_schedules
select name, cron, tz, next_at, everystep.now() from everystep.schedules
where next_at <= everystep.now() and name <> all ($2::text[]) order by next_at, name limit $1;

-- name: tick
with locked as (
    select s.name, t.following, t.run
    from unnest($1::text[], $2::timestamptz[], $3::timestamptz[], $4::text[])
        t (name, due, following, run)
    join everystep.schedules s on s.name = t.name and s.next_at = t.due
    for update of s skip locked
), advanced as (
    update everystep.schedules s set next_at = l.following from locked l where s.name = l.name
    returning s.name, s.run || l.run::jsonb as run
)
select name, everystep.start_runs(null, jsonb_build_array(run)) is null from advanced;

-- name: purge
select * from everystep.purge($1, $2, $3);

-- name: sweep_leftovers
with slots as (
    delete from everystep.slots where ctid = any (array(
        select ctid from everystep.slots
        where expires_at < 'infinity' and expires_at <= everystep.now()
        limit 50000 for update skip locked))
)
delete from everystep.nudges where seq = any (array(
    select n.seq from (select * from everystep.nudges order by seq limit 1000) n
    where not exists (select from everystep.runs r where r.id = n.run)));

-- One order across all four statuses, so a run that changes status during the walk is seen once.
-- name: live_runs
select r.* from unnest(array['queued', 'running', 'parked', 'blocked']) s (status)
cross join lateral (
    select r.workflow, r.created_at, r.id, replace(r.history::text, '-', ''), r.accepted, r.by_name
    from everystep.runs r
    where r.status = s.status and (r.workflow, r.created_at, r.id) > ($1::text, $2, $3::text)
    order by r.workflow, r.created_at, r.id limit $4) r
order by r.workflow, r.created_at, r.id limit $4;

-- name: count_live_runs
select count(*) from everystep.runs where status in ('queued', 'running', 'parked', 'blocked');
