-- Used only by the test kit, on its throwaway schema.

-- name: sandbox_clock
create table everystep.clock (shift interval primary key);

-- name: sandbox_start
insert into everystep.clock values ('0');

-- name: sandbox_now
create or replace function everystep.now() returns timestamptz
language sql stable as 'select statement_timestamp() + (select shift from everystep.clock)';

-- name: sandbox_jump
update everystep.clock set shift = greatest(shift, $1::timestamptz - statement_timestamp());

-- name: sandbox_next_time
with timers as materialized (select min(wake_at) as at from everystep.runs)
select least(
    (select at from timers), (select min(at) from everystep.bucket_changes),
    (select min(next_at) from everystep.schedules where $1 and not paused));

-- name: sandbox_can_move
with busy as materialized (
    select 1 from everystep.runs r
    where status = 'running' or wake_at <= everystep.now() or ready and workflow = any ($1)
       or exists (select from everystep.wakeups n where n.shard = r.shard and n.run = r.id)
    limit 1
)
select exists (select 1 from busy)
    or exists (select 1 from everystep.bucket_changes where at <= everystep.now());
