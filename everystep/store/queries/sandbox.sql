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

-- When a worker of the workflows in $1 next has work, and the time now. It is one snapshot, since a
-- timer may fire by itself at any moment, and its run then has none until it parks again.
-- name: sandbox_next_time
with timers as materialized (select min(wake_at) as at from everystep.runs),
busy as materialized (
    select 1 from everystep.runs r
    where status = 'running' or ready and workflow = any ($1)
       or exists (select from everystep.wakeups n where n.shard = r.shard and n.run = r.id)
    limit 1
)
select least(
    case when exists (select 1 from busy) then everystep.now() end,
    (select at from timers), (select min(at) from everystep.bucket_changes),
    (select min(next_at) from everystep.schedules where $2 and not paused)), everystep.now();
