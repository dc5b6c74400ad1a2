-- Declaring the same times again keeps the next tick, so a restart neither skips nor repeats one.
-- name: schedule
insert into everystep.schedules as s (name, format, cron, tz, next_at, workflow, options, input)
values ($1, everystep.run_format(), $2, $3, $4, $5, $6::text::jsonb, $7)
on conflict (name) do update
set format = excluded.format, cron = excluded.cron, tz = excluded.tz, workflow = excluded.workflow,
    options = excluded.options, input = excluded.input,
    next_at = case when (s.cron, s.tz) = (excluded.cron, excluded.tz) then s.next_at
                   else excluded.next_at end;

-- name: unschedule
delete from everystep.schedules where name = $1 returning true;

-- name: all_schedules
select name, workflow, cron, tz, next_at from everystep.schedules order by name;

-- name: due_schedules
select name, cron, tz, next_at, everystep.now() from everystep.schedules
where next_at <= everystep.now() and name <> all ($2::text[]) and format <= everystep.run_format()
order by next_at, name limit $1;

-- name: tick
select everystep.tick($1);
