-- oldest release: 2
--
-- A run is a row in `runs` and its history in `records`. One worker at a time owns a running run,
-- and only the owner writes its records. Each write is fenced twice: by the worker's lease, and by
-- the run's fencing token. Each can be repeated, because its reply may be lost.
--
-- To reach a run that another worker may own (with an event, a child's end, a cancel or a permit)
-- a writer leaves a row in `wakeups`, and `poll` applies it with SKIP LOCKED.
--
-- A column marked "payload" holds users' data. SQL copies it and measures it, and reads only the
-- ids of its blob and its key. It is `text` that holds JSON (`jsonb` would reorder keys and refuse
-- NUL), or ciphertext.
--
-- A run has three names. Its `id` is the user's, and is free again once the run is purged. Its
-- `origin` is never reused. Its `history` changes with each continue_as. Rows that may be very
-- many are filed under the last two, so that they can be deleted later, a few at a time.
--
-- The schema's name stands for whichever one the engine was given.

-- The one clock for timers, limits and schedules. The test kit replaces it. Leases use real time.
create function everystep.now() returns timestamptz
language sql stable as 'select statement_timestamp()';

-- A run's rows are in the shard of its id. A table without a `shard` is shared by all runs. There is
-- one shard, until cluster/spread.sql replaces these four functions.
create function everystep.shard_of(name text) returns integer
language sql immutable as 'select hashtext(name) & 0';

create function everystep.shards() returns integer[]
language sql immutable as $$ select '{0}'::integer[] $$;

-- Makes a transaction's writes to the coordinator and to nodes commit together.
create function everystep.commit_as_one() returns void language sql as '';

-- Gives the nodes this transaction's `lock_timeout`.
create function everystep.pass_settings_on() returns void language sql as '';

-- A row for each shard. A statement that joins it is carried out on the shard's node.
create table everystep.shards (shard integer primary key);
insert into everystep.shards values (0);

-- A function, since Postgres parses a constraint anew for each statement.
create function everystep.fits_status(
    status text, ready boolean, owner uuid, wake_at timestamptz, ended_at timestamptz, reason text
) returns boolean language plpgsql immutable as $$
begin
    return (ended_at is not null) = (status in ('done', 'failed', 'cancelled'))
       and (reason is not null) = (status in ('blocked', 'cancelled'))
       -- An owner that a forced cancel has overruled stays, since it has yet to hear of that.
       and ((owner is not null) = (status = 'running') or reason is not distinct from 'force')
       and (not ready or status = 'queued')
       and (wake_at is null or not ready and owner is null and ended_at is null);
end $$;

-- A large value's payload is a reference: "@" and the id of its blob, and then what SQL cannot read.
create function everystep.blob_of(payload text) returns text language sql immutable as $$
    select case when octet_length(payload) < 1000 and starts_with(payload, '@')
                then substr(payload, 2, 32) end
$$;

-- The bytes of a value. A blob's id ends in those.
create function everystep.bytes_of(payload text) returns integer language sql immutable as $$
    select coalesce(('x' || substr(everystep.blob_of(payload), 25))::bit(32)::integer,
                    octet_length(payload))
$$;

-- Leases.
create table everystep.workers (
    id uuid primary key,
    release integer not null,
    host text not null,
    pid integer not null,
    workflows text[] not null,              -- that it serves
    queues text[] not null default '{default}',
    routes jsonb not null default '{}',     -- the queue of each that it knows, if not the default
    encryption_key text,                    -- the id of the one that it writes with
    started_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null
);

-- On a cluster, a lease also has a row in each shard where it has had a run. See leases.sql.
create table everystep.shard_leases (
    shard integer not null,
    id uuid not null,
    primary key (shard, id)
);

-- Leases that have ended, until all of their runs are back in the queue.
create table everystep.ended_leases (
    id uuid primary key,
    expired_at timestamptz                  -- null if its worker ended it
);

-- The keys that values may be under, by id. It is empty unless the schema is encrypted, and has
-- 'clear' for as long as values from before that may remain.
create table everystep.encryption_keys (
    id text collate "C" primary key,
    closed_at timestamptz                   -- since when nothing new may be stored under it
);

create table everystep.runs (
    -- What it is.
    shard integer not null,
    format integer not null,                -- a release claims only formats that it can read
    origin uuid not null,                   -- chosen by whoever inserted the row
    history uuid not null,
    created_at timestamptz not null,
    id text collate "C" not null,
    workflow text collate "C" not null,
    by_name boolean not null default false, -- started without its definition
    fingerprint text,                       -- payload: a hash of its first workflow and input
    trace text,
    tags jsonb,

    -- Where it stands.
    status text collate "C" not null,
    since timestamptz not null,             -- when the status last changed
    reason text,                            -- why it is blocked or was cancelled
    ended_at timestamptz,
    cancel_requested boolean not null default false,
    timeout float8,
    deadline timestamptz,

    -- Claiming.
    ready boolean not null,                 -- may be claimed
    priority integer not null default 0,
    rank timestamptz not null,              -- the place in the queue; a child has its parent's
    owner uuid,
    fencing_token bigint not null default 0,
    history_bytes bigint not null default 0,    -- of the records up to `measured_seq`
    measured_seq integer not null default 0,
    crashes smallint not null default 0,    -- owners that died in a row
    quarantine_crashes smallint not null default 0,
    crashed_after real,                     -- seconds from `since` to the last one's lease's end

    -- Waiting.
    wake_at timestamptz,
    wakeups bigint not null default 0,      -- applied so far; parking checks that it saw them all
    pending_children integer not null default 1,    -- that must end before a parked run wakes
    waiting_on text[],                      -- keys

    -- Talking.
    unique_key text[],                      -- its first workflow, and its unique value
    state_position integer not null default -1, -- a replay sets nothing from before it
    is_asked boolean not null default false,    -- it has had an ask

    -- Sharing capacity.
    queue text,                             -- only for reports: workers go by their own code
    fair bigint,                            -- a hash of its fair value, from 1 to under 2^62
    line text collate "C" not null default 'plain', -- where it waits when ready: see fairness.sql
    schedule text collate "C",              -- that started it
    scheduled_at timestamptz,

    -- Limits.
    permits jsonb,                          -- that the run itself needs
    admitted boolean not null default false,    -- it has them
    limited boolean not null default false, -- it, or a step of it, has ever asked for any
    held text[],                            -- buckets in which an ancestor has a permit

    -- Who awaits it. Its parent does, with the run's origin as the token.
    parent text collate "C",
    parent_history uuid,
    handed_over boolean not null default false, -- the parent was told in memory, with no event
    joined boolean not null default false,  -- it has rows in `waiters`
    is_set_aside boolean not null default false,    -- by its parent's rewind, and may start over

    -- Going on after a block or a failure.
    resume_plan jsonb,                      -- stays until the resumed run is claimed
    tried text[],                           -- versions of the code that blocked it
    accepted integer not null default 0,    -- other arguments are accepted up to this record
    action uuid,                            -- the last operator action, so that a repeat is known

    input text not null,                    -- payload
    result text,                            -- payload: the value or the error
    block text,                             -- payload: the message, and what `resolve` expects

    primary key (shard, id),
    constraint fits_status
        check (everystep.fits_status(status, ready, owner, wake_at, ended_at, reason))
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);

create index runs_ready on everystep.runs (workflow, line, priority desc, rank, created_at)
    where ready;
create index runs_round on everystep.runs (workflow, priority desc, fair, rank, created_at)
    where ready and fair is not null;
create index runs_scheduled on everystep.runs (schedule)
    where schedule is not null and ended_at is null;
create index runs_timers on everystep.runs (wake_at) where wake_at is not null;
create index runs_browse on everystep.runs (status, workflow, created_at) include (id, ended_at);
create index runs_children on everystep.runs (parent)
    where parent is not null and ended_at is null;
create index runs_ended_children on everystep.runs (parent)
    where parent is not null and ended_at is not null;
create index runs_ended on everystep.runs (ended_at) include (status) where ended_at is not null;

-- A record is never changed. One that replay must no longer see is marked as set aside.
create table everystep.records (
    shard integer not null,
    history uuid not null,
    seq integer not null,
    at timestamptz not null,
    digest bigint not null,
    attempt integer not null,
    seconds real not null,
    key text collate "C" not null,
    kind text not null,
    name text not null,
    value text not null,                    -- payload
    token text,                             -- of its child, permits or action, or how its step ran
    child text collate "C",
    excerpt text,                           -- payload: how a long error begins
    set_aside_by text,                      -- the action
    set_aside_at timestamptz,
    primary key (shard, history, seq)
);

-- Steps that have no outcome yet, and have run for a while or saved a checkpoint. The attempt is
-- running if it has `started_at`, and its run is running under this fencing token.
create table everystep.attempts (
    shard integer not null,
    number integer not null,
    history uuid not null,
    idempotency_key uuid not null,
    fencing_token bigint not null,
    serial bigint not null,
    digest bigint not null,
    started_at timestamptz,
    heartbeat_at timestamptz,
    key text collate "C" not null,          -- as it was before any rename
    step_id text collate "C" not null,      -- as it is now
    name text not null,
    checkpoint text,                        -- payload
    primary key (shard, history, key)
) with (fillfactor = 50);                   -- so that a heartbeat leaves the index alone

-- Runs that await a run which they did not start.
create table everystep.waiters (
    shard integer not null,
    origin uuid not null,                   -- of the awaited run
    token text collate "C" not null,
    waiter text collate "C" not null,
    primary key (shard, origin, token)
);

-- Unread events. Those that the engine sends have no name, and a token instead.
create table everystep.events (
    shard integer not null,
    seq bigint generated always as identity,
    at timestamptz not null default everystep.now(),
    run text collate "C" not null,
    name text collate "C" not null,
    token text,
    kind text not null,                     -- a child's status, or else done or delivered
    held_until timestamptz,                 -- it is only for a run that was created by then
    value text not null,                    -- payload
    primary key (shard, run, name, seq)
) with (autovacuum_vacuum_scale_factor = 0.02);

create table everystep.event_ids (
    shard integer not null,
    origin uuid not null,
    seq bigint generated always as identity,
    id text collate "C" not null,
    primary key (shard, origin, id)
);
-- Every seq is positive. The condition keeps this index for queries that name it: a lookup by id
-- that was planned on a small table would take it too, and read all of the run's rows.
create index event_ids_by_age on everystep.event_ids (shard, origin, seq) where seq > 0;

-- Events that were sent before their run existed, until their hold runs out.
create table everystep.holds (
    shard integer not null,
    held_until timestamptz not null,
    seq bigint,                             -- with `name`, of the event
    run text collate "C" not null,
    id text collate "C" not null,
    name text collate "C" not null,
    primary key (shard, run, id)
);
create index holds_due on everystep.holds (held_until);

-- Unique values that are in use.
create table everystep.uniques (
    idle_turns integer not null default 0,  -- runs in a row that read none of what they were passed
    behind_at timestamptz,                  -- when `behind` is due
    workflow text collate "C" not null,
    value text collate "C" not null,
    holder text collate "C",
    behind text collate "C",                -- a debounced run that waits for the holder's end
    passed bigint[],                        -- the number and the last seq of the events passed on
    options jsonb,                          -- of the newest `deliver`, for the next run
    input text,                             -- payload: likewise
    primary key (workflow, value)
);

-- The ids of delivered events, for as long as the run that first got each is kept.
create table everystep.deliveries (
    origin uuid not null,
    seq bigint generated always as identity,
    workflow text collate "C" not null,
    value text collate "C" not null,
    id text collate "C" not null,
    run text collate "C" not null,
    primary key (workflow, value, id)
);
create index deliveries_by_age on everystep.deliveries (origin, seq);

-- An index of `runs.tags`, in the order of a listing.
create table everystep.tags (
    shard integer not null,
    created_at timestamptz not null,
    name text collate "C" not null,
    value text collate "C" not null,
    run text collate "C" not null,
    primary key (shard, name, value, created_at, run)
);

create table everystep.state (
    shard integer not null,
    origin uuid not null,
    history uuid,                           -- with `position`, where the name was first set
    position integer,
    is_overwritten boolean not null default false,  -- kept only for a rewind to bring back
    name text collate "C" not null,
    value text not null,                    -- payload
    primary key (shard, origin, is_overwritten, name)
) with (fillfactor = 70);

create table everystep.asks (
    shard integer not null,
    origin uuid not null,
    seq bigint generated by default as identity,
    at timestamptz not null default everystep.now(),
    expires_at timestamptz not null,        -- in real time, as its asker's timeout is
    history uuid,
    taken_at integer,                       -- the seq of the record that took it
    id text collate "C" not null,
    label text collate "C" not null,
    status text collate "C" not null,       -- pending, taken, done, failed or refused
    value text,                             -- payload: what is asked, and later the answer
    primary key (shard, origin, id)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index asks_by_age on everystep.asks (shard, origin, seq) where seq > 0;  -- as for event ids
create index asks_open on everystep.asks (shard, origin, status, label, seq)
    where status in ('pending', 'taken');

create table everystep.wakeups (
    shard integer not null,
    seq bigint generated always as identity,
    run text collate "C" not null,
    kind text not null,                     -- event, ask, child, cancel, admit, place or key
    primary key (shard, seq)
);

create table everystep.progress (
    shard integer not null,
    origin uuid not null,
    position integer not null,              -- how many records the body had had when it published
    seq bigint not null,
    history uuid not null,
    attempt integer not null,
    step_id text,
    value text not null,                    -- payload
    execution bigint,                       -- the seq of the first value from this start of the step
    kind text not null default 'kept',      -- kept, transient, or the end of a step's transient ones
    ended_by bigint,                        -- the seq of that end
    ended_at timestamptz,
    primary key (shard, origin, seq)
);
create index progress_streaming on everystep.progress (shard, origin, step_id)
    where kind = 'transient' and ended_by is null;
create index progress_ended on everystep.progress (ended_at) where ended_at is not null;

-- Histories that a purge or a continue_as has ended, until their rows have been deleted.
create table everystep.leftovers (
    shard integer not null,
    history uuid not null,
    origin uuid not null,
    purged boolean not null,
    published bigint,                       -- the seq of the run's last value by then
    primary key (shard, history)
);

-- Limits. Runs write the next three tables. The two after them need their limit's lock.
create table everystep.permit_requests (
    run text collate "C" not null,
    token text collate "C" not null,        -- empty for the run's own limits
    lane uuid not null,                     -- a hash of `permits`, and of a fair value if any
    is_fair boolean not null default false,
    place numeric not null,                 -- lower is sooner
    permits jsonb not null,
    primary key (run, token)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index permit_requests_in_order on everystep.permit_requests (lane, place);
create sequence everystep.permit_places;

-- Granted, and not yet released or, for a rate, not yet used.
create table everystep.permits (
    run text collate "C" not null,
    token text collate "C" not null,
    bucket text collate "C" not null,
    period float8,
    primary key (run, token, bucket)
);

-- At this time, permits come back to a bucket, or a lane has a new request at `place`.
create table everystep.bucket_changes (
    seq bigint generated always as identity,
    at timestamptz not null,
    bucket text collate "C" not null,
    freed integer not null default 0,
    lane uuid,
    place numeric,
    primary key (seq)
);
create index bucket_changes_due on everystep.bucket_changes (at);

create table everystep.buckets (
    name text collate "C" not null,
    used integer not null,
    primary key (name)
);

-- The requests for one set of permits. They wait together, for one bucket that is full.
create table everystep.lanes (
    id uuid primary key,
    bucket text collate "C" not null,
    home text collate "C" not null,         -- its first bucket, whose limit's lock guards this row
    place numeric not null,                 -- none of its requests has a lower one
    turn numeric not null                   -- its place; or if it is fair, when it last had one
);
create index lanes_in_order on everystep.lanes (bucket, turn);

-- Named limits: as the newest worker's code has them, and as operators have set them.
create table everystep.limits (
    name text collate "C" not null,
    size integer not null,
    period float8,
    primary key (name)
);

create table everystep.limit_overrides (
    name text collate "C" not null,
    key text collate "C" not null,          -- empty for all
    size integer not null,
    primary key (name, key)
);

-- Every tick of these times from `first` to `last` has had its run. This outlives the
-- runs and the schedule, and a schedule that misses no tick needs one row.
create table everystep.used_ticks (
    schedule text collate "C" not null,
    until timestamptz not null,             -- the tick that would extend it
    seq bigint generated always as identity,
    first timestamptz not null,
    last timestamptz not null,
    cron text not null,
    tz text not null,
    primary key (schedule, until, seq)
);

create table everystep.schedules (
    name text collate "C" primary key,
    format integer not null,
    cron text not null,
    tz text not null,
    next_at timestamptz not null,
    overlap text not null default 'allow',
    catch_up float8,
    paused boolean not null default false,
    workflow text not null,
    options jsonb not null,                 -- the rest of each run's row
    input text not null                     -- payload
);

-- Every blob that may exist, from before its first byte is written until its last is deleted.
create table everystep.blobs (
    id text collate "C" primary key,
    parts integer not null,
    -- Its writer holds it by one of these, until a row refers to it.
    lease uuid,
    transaction xid8,
    held_until timestamptz,
    -- What the sweep found when it last looked, and when it is to look again. These are real times.
    owner uuid,                             -- the history or origin of a row that refers to it
    unused_since timestamptz,
    check_at timestamptz not null default statement_timestamp()
);
create index blobs_due on everystep.blobs (check_at);
create index blobs_by_owner on everystep.blobs (owner);

create index runs_input_blob on everystep.runs (everystep.blob_of(input))
    where everystep.blob_of(input) is not null;
create index runs_result_blob on everystep.runs (everystep.blob_of(result))
    where everystep.blob_of(result) is not null;
create index records_value_blob on everystep.records (everystep.blob_of(value))
    where everystep.blob_of(value) is not null;
create index attempts_checkpoint_blob on everystep.attempts (everystep.blob_of(checkpoint))
    where everystep.blob_of(checkpoint) is not null;
create index events_value_blob on everystep.events (everystep.blob_of(value))
    where everystep.blob_of(value) is not null;
create index state_value_blob on everystep.state (everystep.blob_of(value))
    where everystep.blob_of(value) is not null;
create index asks_value_blob on everystep.asks (everystep.blob_of(value))
    where everystep.blob_of(value) is not null;
create index progress_value_blob on everystep.progress (everystep.blob_of(value))
    where everystep.blob_of(value) is not null;
create index uniques_input_blob on everystep.uniques (everystep.blob_of(input))
    where everystep.blob_of(input) is not null;
create index schedules_input_blob on everystep.schedules (everystep.blob_of(input))
    where everystep.blob_of(input) is not null;

do $$
begin
    alter table everystep.runs alter input set compression lz4, alter result set compression lz4;
    alter table everystep.records alter value set compression lz4;
    alter table everystep.events alter value set compression lz4;
    alter table everystep.progress alter value set compression lz4;
    alter table everystep.attempts alter checkpoint set compression lz4;
exception when feature_not_supported then
    null;  -- the server was built without it
end $$;
