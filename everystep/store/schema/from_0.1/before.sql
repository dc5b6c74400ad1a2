-- Clears the way for 0002.sql in a schema of release 0.1, whose rows after.sql then copies.
-- With its functions gone, a 0.1 process that is still running can write nothing.

lock table everystep.workers, everystep.runs, everystep.records, everystep.events,
    everystep.event_ids, everystep.nudges, everystep.progress, everystep.tickets, everystep.slots,
    everystep.stirs, everystep.schedules;

create temporary table earlier on commit drop as select oid as id from pg_class;

alter table everystep.events alter at drop default;
drop function everystep.now, everystep.file_tickets, everystep.release_slots,
    everystep.withdraw_tickets, everystep.admit, everystep.start_runs,
    everystep.start_in_transaction, everystep.await_run, everystep.tell_waiters, everystep.end_runs,
    everystep.end_as_cancelled, everystep.ask_to_cancel, everystep.leave_runs,
    everystep.continue_runs, everystep.why_cancel, everystep.is_undisturbed, everystep.records_in,
    everystep.commit, everystep.not_lost, everystep.poll, everystep.end_leases, everystep.tick,
    everystep.purge, everystep.send, everystep.send_briefly, everystep.cancel, everystep.append,
    everystep.requeue, everystep.resolve, everystep.resume;
drop index everystep.runs_ready, everystep.runs_timers, everystep.runs_browse,
    everystep.runs_children, everystep.runs_ended;

do $$
declare
    name text;
begin
    foreach name in array '{workers, runs, records, events, event_ids, progress, schedules}'::text[]
    loop
        execute format('alter table everystep.%I rename to %I', name, name || '_0_1');
        execute format(
            'alter index everystep.%I rename to %I', name || '_pkey', name || '_0_1_pkey');
    end loop;
end $$;
alter sequence everystep.events_seq_seq rename to events_0_1_seq;

alter table everystep.everystep_version
    add steps_done integer not null default 1, add oldest_release integer not null default 1;
