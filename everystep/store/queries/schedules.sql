-- name: schedule
select everystep.declare_schedule($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: unschedule
delete from everystep.schedules where name = $1 returning true;

-- name: pause_schedule
update everystep.schedules set paused = true where name = $1 returning true;

-- name: resume_schedule_if_same_times
update everystep.schedules
set paused = false, next_at = case when paused then greatest(next_at, $4) else next_at end
where name = $1 and cron = $2 and tz = $3 returning true;

-- name: all_schedules
with unfinished as materialized (
    select schedule as name, count(*) as runs from everystep.runs
    where schedule is not null and ended_at is null group by schedule
)
select name, workflow, cron, tz, next_at, overlap, make_interval(secs => catch_up), paused,
       coalesce(u.runs, 0)
from everystep.schedules left join unfinished u using (name) order by name;

-- name: schedule_times
select cron, tz, everystep.now() from everystep.schedules
where name = $1 and format <= everystep.run_format();

-- name: due_schedules
select name, cron, tz, next_at, everystep.now(), catch_up from everystep.schedules
where next_at <= everystep.now() and not paused and name <> all ($2::text[])
  and format <= everystep.run_format()
order by next_at, name limit $1;

-- name: ticks_used_under_other_times
select cron, tz, first, last from everystep.used_ticks
where schedule = $1 and (cron, tz) <> ($2, $3) and until > $4 and first <= $5;

-- name: tick
select everystep.tick($1);

-- name: backfill
select everystep.backfill($1, $2, $3, $4);

-- name: trigger
select everystep.start_scheduled(jsonb_build_array($2::text::jsonb))
from everystep.schedules where name = $1 for key share;
