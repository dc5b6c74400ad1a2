-- Copies the rows of release 0.1 into the tables of 0002.sql. This is the last time that SQL looks
-- inside a value, which 0.1 always stored in clear.

set local enable_seqscan = on;
set local work_mem = '64MB';

-- A lease of 0.1 runs out as usual, so its steps get the usual time to stop. It cannot be renewed.
insert into everystep.workers (id, release, host, pid, workflows, started_at, expires_at)
select id, 1, host, pid, workflows, started_at, expires_at from everystep.workers_0_1;
alter table everystep.workers add constraint release_is_supported check (release > 1) not valid;

-- 0.1 set a record aside by writing "void" over its kind, and moving its key to its name.
insert into everystep.records (
    shard, history, seq, at, digest, attempt, seconds, key, kind, name, value, token, child,
    excerpt, set_aside_by, set_aside_at)
select 0, history, seq, at, digest, attempt, seconds,
       case when is_void then name else key end,
       case when is_void and is_error then 'failed' else kind end,
       case when is_void then '' else name end, value,
       case when kind in ('waiting', 'ready') then value::json ->> 'token'
            when kind in ('started', 'done') and name not like 'everystep:%' then 'unknown' end,
       case when kind = 'waiting' then value::json ->> 'child' end,
       case when is_error and length(value) > 400 then left(value, 400) end,
       case when is_void then 'resume' end, case when is_void then at end
from everystep.records_0_1, lateral (
    select kind = 'void', kind in ('failed', 'retrying', 'doubted')
                          or kind = 'void' and starts_with(value, '{"type":')
) k (is_void, is_error);

-- Each waiter was a 32-character token and then a run's id. A parent came first.
create temporary table awaiting on commit drop as
select r.origin, left(w, 32) as token, substr(w, 33) as waiter,
       n = 1 and r.parent is not null as is_parent, h.history
from everystep.runs_0_1 r cross join unnest(r.waiters) with ordinality u (w, n)
left join (select token, history from everystep.records where child is not null) h
    on h.token = left(w, 32);

insert into everystep.waiters (shard, origin, token, waiter)
select 0, origin, token, waiter from awaiting where not is_parent;

insert into everystep.runs (
    shard, format, origin, history, created_at, id, workflow, by_name, fingerprint, trace,
    status, since, reason, ended_at, cancel_requested, timeout, deadline,
    ready, priority, rank, owner, fencing_token, history_bytes, measured_seq, crashes,
    quarantine_crashes, wake_at, wakeups, pending_children, waiting_on,
    permits, admitted, limited, held, parent, parent_history, handed_over, joined,
    resume_plan, tried, accepted, action, input, result, block)
select 0, 1, r.origin, r.history, created_at, id, workflow, by_name, fingerprint, trace,
       status, since,
       case status when 'blocked' then block ->> 'reason'
                   when 'cancelled' then result::json #>> '{}' end,
       ended_at, cancel, timeout, deadline,
       ready, priority, rank, owner, claim, coalesce(h.bytes, 0), coalesce(h.seq, 0), crashes,
       strikes, wake_at, signals, patience, waiting_on,
       quotas, admitted, limited, held, parent, a.history, handed,
       coalesce(cardinality(waiters), 0) > (parent is not null)::integer,
       retrial, tried, accepted, action, input, case when status <> 'cancelled' then result end,
       case when status = 'blocked' then json_build_object('message', block ->> 'message') end
from everystep.runs_0_1 r
left join awaiting a on a.origin = r.origin and a.is_parent
left join (
    select history, max(seq) as seq,
           sum(octet_length(key) + octet_length(name) + octet_length(value) + 64) as bytes
    from everystep.records group by history) h on h.history = r.history;

insert into everystep.events (shard, seq, at, run, name, token, kind, value)
overriding system value
select 0, seq, at, run, name, token, kind, value from everystep.events_0_1;
select setval('everystep.events_seq_seq', last_value) from everystep.events_0_1_seq;

insert into everystep.event_ids (shard, origin, id)
select 0, r.origin, e.id from everystep.event_ids_0_1 e join everystep.runs_0_1 r on r.id = e.run;

insert into everystep.wakeups (shard, run, kind)
select 0, run, kind from everystep.nudges order by seq;

insert into everystep.progress (shard, origin, position, seq, history, attempt, step_id, value)
select 0, r.origin, p.heard, p.seq, p.history, p.attempt, p.step_id, p.value
from everystep.progress_0_1 p join everystep.runs_0_1 r on r.id = p.run;

insert into everystep.permit_requests (run, token, lane, place, permits)
select run, token, md5(quotas::text)::uuid, seq - priority * 1e19, quotas from everystep.tickets;
select setval('everystep.permit_places', last_value) from everystep.tickets_seq_seq;

insert into everystep.permits (run, token, bucket)
select distinct run, token, bucket from everystep.slots where not isfinite(expires_at);

insert into everystep.bucket_changes (at, bucket, freed, lane, place)
select everystep.now(), min(permits -> 0 ->> 'bucket'), 0, lane, min(place)
from everystep.permit_requests group by lane
union all
select expires_at, bucket, count(*), null, null from everystep.slots
where isfinite(expires_at) group by bucket, expires_at;

insert into everystep.buckets (name, used)
select bucket, sum(used) from (
    select bucket, 1 from everystep.permits
    union all select bucket, freed from everystep.bucket_changes where freed > 0
) u (bucket, used) group by bucket;

insert into everystep.schedules (name, format, cron, tz, next_at, workflow, options, input)
select name, 1, cron, tz, next_at, run ->> 'workflow',
       jsonb_strip_nulls(
           run - '{id,origin,workflow,input,quotas}'::text[]
           || jsonb_build_object('permits', run -> 'quotas')),
       run ->> 'input'
from everystep.schedules_0_1;

-- 0.1 noted a tick only in its run's id. An interval takes any digits, where a cast might fail.
with ticked as (
    update everystep.runs r
    set schedule = s.name, scheduled_at = (
        select (timestamp '2000-01-01' + make_interval(
            p[1] - 2000, p[2] - 1, 0, p[3] - 1, p[4], p[5], p[6])) at time zone 'UTC'
        from (select regexp_split_to_array(left(right(r.id, 20), 19), '[-T:]')::integer[]) t (p))
    from everystep.schedules s
    where s.name = left(r.id, -21)
      and r.id ~ '@2[0-9]{3}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$'
    returning s.name, s.cron, s.tz, r.scheduled_at
)
insert into everystep.used_ticks (schedule, cron, tz, first, last, until)
select name, cron, tz, scheduled_at, scheduled_at, scheduled_at + interval '1 microsecond'
from ticked;

-- Whoever could use the old tables can use the new ones.
do $$
declare
    given record;
begin
    for given in
        select new.oid::regclass as name,
               case new.relkind when 'S' then 'usage' else a.privilege_type end as privilege,
               case a.grantee when 0 then 'public' else a.grantee::regrole::text end as grantee
        from pg_class old, aclexplode(coalesce(old.relacl, acldefault('r', old.relowner))) a,
             pg_class new
        where old.oid = 'everystep.runs_0_1'::regclass and new.relnamespace = old.relnamespace
          and new.oid not in (select id from earlier) and a.grantee <> new.relowner
          and (new.relkind = 'r' or new.relkind = 'S' and a.privilege_type = 'INSERT')
    loop
        execute format('grant %s on %s to %s', given.privilege, given.name, given.grantee);
    end loop;
end $$;

drop table everystep.workers_0_1, everystep.runs_0_1, everystep.records_0_1, everystep.events_0_1,
    everystep.event_ids_0_1, everystep.progress_0_1, everystep.schedules_0_1, everystep.nudges,
    everystep.tickets, everystep.slots, everystep.stirs;
analyze everystep.runs, everystep.records;
