-- A run is a row in `runs` and its history in `records`. One worker at a time owns a running run,
-- and only the owner writes its records. Each write is fenced twice: by the worker's lease, and by
-- the run's claim number. Each can be repeated, because its reply may be lost.
--
-- Nothing waits for a lock on another worker's run. To reach one (an event, a child's end, a
-- cancel, a granted slot) a writer leaves a row in `nudges`, and `poll` applies it with
-- SKIP LOCKED. A child's end needs none if the same worker has its parent in memory.
--
-- Values are `text` that holds JSON: `jsonb` would reorder keys and refuse NUL. Functions allow
-- only index scans, or a plan cached while a table was tiny would stay as it grew.
-- They join by `= any (array[x])`, since for a plain `=` the planner may walk a whole index.
-- A lookup by id avoids testing `status`, which would tempt the planner to another index.
-- The schema's name stands for whichever one the engine was given.

-- The one clock for timers, limits and schedules. The test kit replaces it. Leases use real time.
create function everystep.now() returns timestamptz
language sql stable as 'select statement_timestamp()';

create table everystep.workers (
    id uuid primary key,
    host text not null,
    pid integer not null,
    workflows text[] not null,
    started_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null
);

create table everystep.runs (
    origin uuid not null,                   -- chosen by whoever inserted the row
    history uuid not null,                  -- changes with continue_as
    created_at timestamptz not null,
    since timestamptz not null,             -- when the status last changed
    rank timestamptz not null,              -- the place in the queue; a child has its parent's
    priority integer not null,
    claim integer not null,
    signals integer not null default 0,     -- nudges applied; parking checks that it saw them all
    patience integer not null default 1,    -- children that must end before a parked run wakes
    accepted integer not null default 0,    -- other arguments are accepted up to this record
    crashes smallint not null default 0,    -- owners that died in a row, with no progress between
    strikes smallint not null default 0,    -- those that died while this run alone was on trial
    ready boolean not null,                 -- may be claimed
    cancel boolean not null default false,
    by_name boolean not null,
    admitted boolean not null default false,
    limited boolean not null default false, -- has ever had a ticket
    handed boolean not null default false,  -- its end went to its parent in memory, with no event
    id text collate "C" primary key,
    workflow text collate "C" not null,
    status text collate "C" not null,
    owner uuid,
    wake_at timestamptz,
    deadline timestamptz,
    ended_at timestamptz,
    timeout float8,
    crash_seq integer,
    action uuid,                            -- the last operator action, so that a repeat is known
    parent text collate "C",
    waiters text[],                         -- each is a 32-character token and then a run's id
    waiting_on text[],
    tried text[],                           -- versions of the code that blocked this run
    held text[],                            -- buckets in which an ancestor has a slot
    quotas jsonb,
    block jsonb,
    retrial jsonb,
    trace text,
    fingerprint text,
    input text not null,
    result text                             -- the value, the error, or why it was cancelled
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);

create index runs_ready on everystep.runs (workflow, priority desc, rank, created_at) where ready;
create index runs_timers on everystep.runs (wake_at) where wake_at is not null;
create index runs_browse on everystep.runs (status, workflow, created_at) include (id);
create index runs_children on everystep.runs (parent)
    where parent is not null and ended_at is null;
create index runs_ended on everystep.runs (ended_at) include (status) where ended_at is not null;

create table everystep.records (
    history uuid not null,
    at timestamptz not null,
    seq integer not null,
    digest integer not null,
    attempt integer not null,
    seconds real not null,
    key text collate "C" not null,
    kind text not null,
    name text not null,
    value text not null,
    primary key (history, seq)
);

-- Unread events. Those that the engine sends have no name, and a token instead.
create table everystep.events (
    seq bigint generated always as identity,
    at timestamptz not null default everystep.now(),
    run text collate "C" not null,
    name text collate "C" not null,
    token text,
    kind text not null,
    value text not null,
    primary key (run, name, seq)
) with (autovacuum_vacuum_scale_factor = 0.02);

create table everystep.event_ids (
    run text collate "C",
    id text collate "C",
    primary key (run, id)
);

create table everystep.nudges (
    seq bigint generated always as identity primary key,
    run text collate "C" not null,
    kind text not null                      -- event, child, cancel or admit
);

create table everystep.progress (
    history uuid not null,
    seq bigint not null,
    heard integer not null,                 -- how far the body's own publishing has got
    attempt integer not null,
    run text collate "C" not null,
    step_id text,
    value text not null,
    primary key (run, seq)
);

-- A ticket waits for a slot in each of its buckets, in the queue of one that is full.
create table everystep.tickets (
    seq bigint generated always as identity,
    priority integer not null,
    run text collate "C" not null,
    token text collate "C" not null,        -- empty for the run's own limits
    queue text collate "C" not null,
    quotas jsonb not null,
    primary key (run, token)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index tickets_queue on everystep.tickets (queue, priority desc, seq);

-- A slot is held until it is released or, for a rate, until it expires.
create table everystep.slots (
    expires_at timestamptz not null,
    bucket text collate "C" not null,
    run text collate "C" not null,
    token text collate "C" not null
);
create index slots_bucket on everystep.slots (bucket, expires_at);
create index slots_held on everystep.slots (run, token);
create index slots_expiry on everystep.slots (expires_at) where expires_at < 'infinity';

-- A bucket whose queue may be able to move at this time.
create table everystep.stirs (
    at timestamptz not null,
    bucket text collate "C" not null
);
create index stirs_due on everystep.stirs (at);

create table everystep.schedules (
    name text collate "C" primary key,
    cron text not null,
    tz text not null,
    run jsonb not null,
    next_at timestamptz not null
);
