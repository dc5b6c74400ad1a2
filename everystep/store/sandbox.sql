-- Used only by the test kit, on its throwaway schema.

-- name: sandbox_clock
create table everystep.clock as select interval '0' as shift;

-- name: sandbox_now
create or replace function everystep.now() returns timestamptz
language sql stable as 'select statement_timestamp() + (select shift from everystep.clock)';

-- name: sandbox_jump
update everystep.clock set shift = greatest(shift, $1::timestamptz - statement_timestamp());

-- name: sandbox_next_time
select least(
    (select min(wake_at) from everystep.runs), (select min(at) from everystep.stirs),
    (select min(next_at) from everystep.schedules where $1));

-- name: sandbox_can_move
select exists (select from everystep.runs where status = 'running' or wake_at <= everystep.now()
               or ready and workflow = any ($1))
    or exists (select from everystep.nudges n join everystep.runs r on r.id = n.run)
    or exists (select from everystep.stirs where at <= everystep.now());
