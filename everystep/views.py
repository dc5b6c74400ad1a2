"""What callers and operators read about runs. Values of unknown classes come as plain data."""

from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from msgspec import Struct

Status = Literal["queued", "running", "parked", "blocked", "done", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
Overlap = Literal["allow", "skip", "wait"]
EntryStatus = Literal[
    "running", "waiting", "retrying", "blocked", "done", "failed", "cancelled", "abandoned",
    "set aside",
]  # fmt: skip


class Omitted(Struct, frozen=True, repr_omit_defaults=True):
    """Stands in for a value that is larger than the `max_value` asked for, or cannot be read."""

    size: int
    """Of the stored text, in bytes."""
    unreadable: str | None = None
    """Why it cannot be read, as when this process lacks its encryption key."""


class RunSummary(Struct, frozen=True):
    """A run, as `engine.list` gives it."""

    id: str
    workflow: str
    status: Status
    priority: int
    parent: str | None
    created_at: datetime
    updated_at: datetime
    """When the status last changed."""
    ended_at: datetime | None
    error: dict[str, Any] | None
    """Why it failed or is blocked: "type", "message", "attrs" and "traceback"."""
    tags: dict[str, str] = {}


class RunInfo(RunSummary, frozen=True, kw_only=True):
    """A run, as `handle.info` gives it."""

    args: list[Any]
    kwargs: dict[str, Any]
    result: Any
    waiting_on: list[str]
    """The keys that a parked or blocked run waits at."""
    children: dict[str, str]
    """The ids of awaited children, by key."""
    progress: Any
    """The latest published value."""
    wake_at: datetime | None
    deadline: datetime | None
    cancelling: bool
    served: bool
    """False if the run has not ended and no live worker knows its workflow."""
    resumable: bool
    """Whether `resume` would take it."""
    why_not_resumable: str | None
    reason: str | None
    """Why it is blocked, or why it was cancelled: "cancel", "force" or "timeout"."""
    expects: dict[str, str]
    """By blocked key, the JSON Schema of the result that `resolve` takes, where that is known."""
    revision: str
    """For `if_revision`. It changes when the run blocks, ends, goes on again or is steered."""
    unread: dict[str, int]
    """How many events of each name were sent and not yet received, for up to 100 names."""
    state: dict[str, Any]
    """What the run has `set`, for up to 1,000 names."""
    unique: str | None
    """The value that it was started under."""


class Progress(Struct, frozen=True):
    """One published value. `seq` is the cursor for `handle.watch(after=...)`."""

    seq: int
    value: Any
    step_id: str | None
    attempt: int
    execution: int | None = None
    """Differs each time the step's code is started, after a crash too. None for a body's value."""


class SetAside(Struct, frozen=True):
    """What took records out of a run's replay, and when."""

    action: Literal["resume", "rewind", "deploy"]
    """It is "deploy" if new code took up a run that a bug had blocked."""
    at: datetime


class Attempt(Struct, frozen=True):
    """One try of a step. The outcome that an operator gave with `resolve` is not one."""

    number: int
    status: Literal["running", "done", "failed", "cancelled", "in doubt"]
    """It is "in doubt" if it was cut off, or if it runs at most once and timed out."""
    started_at: datetime
    ended_at: datetime | None
    error: dict[str, Any] | None
    """As in `RunSummary`."""
    heartbeat_at: datetime | None = None
    """While it is running: its last heartbeat, to within a second or so."""
    set_aside: SetAside | None = None


class Wait(Struct, frozen=True):
    """A stretch in which a key waited."""

    kind: Literal["timer", "event", "child", "backoff", "slot"]
    target: str | None
    """The event's name, or the child's id."""
    until: datetime | None
    """When the timer is due, the back-off ends, or the wait for the event times out."""
    started_at: datetime
    ended_at: datetime | None
    expects: str | None = None
    """The JSON Schema of the event's value, if `receive` was given a type."""


class Entry(Struct, frozen=True):
    """All that is recorded under one key.

    A step has none in its first second or so, unless it is a leg or runs at most once.
    """

    key: str
    branch: str
    """The branch that the key is in, such as "fanout.1", or "" outside any fork."""
    operation: str
    """Either "step", or "child", "spawn", "sleep", "receive", "race", "now", "patched", "saga",
    "ask", "answer", "send", "cancel".
    """
    name: str
    """The step's function, the workflow of a `child` or `spawn`, or else the operation."""
    status: EntryStatus
    """It is "abandoned" if it has no outcome and the run has ended, and "set aside" if it has not
    run since a rewind.
    """
    undo: bool
    started_at: datetime
    ended_at: datetime | None
    duration: timedelta
    """From its start to its end, or until now, with all waits."""
    attempts: list[Attempt]
    """Oldest first, with those from before a `resume`. Of very many, the latest."""
    waits: list[Wait]
    child: str | None
    """The id of the run that it started."""
    value: Any
    """The result, or `Omitted`."""
    error: dict[str, Any] | None
    """The latest error, unless it is done."""
    idempotency_key: str | None = None
    """What a step was given. It is unknown once a run's `renamed=` has changed twice, and
    for what a copy has from its original.
    """
    earlier: list["Entry"] = []
    """The key as it was before each action that set its records aside, oldest first."""
    set_aside: SetAside | None = None
    """Of an entry in `earlier`, and of one whose status is "set aside"."""


class Mark(Struct, frozen=True):
    """A moment in the run as a whole: a cancel arrived, it met new `renamed=` entries, or an
    operator acted on it.
    """

    kind: Literal["cancel", "renamed", "resume", "resolve", "rewind", "deploy"]
    at: datetime
    value: Any
    """For an action, a dict: its "key", the run's "status", "reason", "result" and "error" before
    it, and for a copy "copy_of".
    """
    set_aside: SetAside | None = None
    """Of a cancel that a rewind has taken back."""


class Timeline(Struct, frozen=True):
    """One page of a run's keys, in the order of their first commits."""

    entries: list[Entry]
    offset: int
    """How many keys come before these."""
    total: int
    """How many keys match, on all pages."""
    marks: list[Mark]
    now: datetime
    """The database's time."""


class Period(Struct, frozen=True):
    """How many runs ended each way, in one stretch of time."""

    start: datetime
    done: int
    failed: int
    cancelled: int


class Stalled(Struct, frozen=True):
    """The unfinished runs of a workflow that no worker is seeing to. Counts stop at 10,000."""

    workflow: str
    served: bool
    """If a live worker knows it, `queued` and `parked` are not counted."""
    stranded: int
    """Running, under a lease that has run out."""
    overdue: int
    """With a timer that is due."""
    queued: int
    parked: int
    duration: timedelta
    """Since its last worker fell silent, or else since the first of these runs needed one."""


class Overview(Struct, frozen=True):
    """All runs at a glance, as `engine.overview` gives it."""

    counts: dict[Status, int]
    """Runs in each status. Of those that have ended, only the ones within the window."""
    periods: list[Period]
    """The window in 60 equal parts, oldest first. The last is still going on."""
    period: timedelta
    unserved: dict[str, int]
    """Workflows that no live worker knows, with their queued runs, counted up to 10,000."""
    stalled: list[Stalled]
    now: datetime
    """The database's time."""


class WorkerInfo(Struct, frozen=True):
    """A worker that holds a lease."""

    id: str
    host: str
    pid: int
    workflows: list[str]
    running: int
    """How many runs it owns."""
    started_at: datetime
    expires_at: datetime
    """When its lease ends, unless it is renewed."""
    queues: list[str]


class QueueInfo(Struct, frozen=True):
    """A queue, as `engine.queues` gives it."""

    name: str
    workflows: list[str]
    workers: int
    """The live workers that list it."""
    queued: int
    """Counted up to 10,000 for each workflow."""
    running: int

    @property
    def unserved(self) -> bool:
        """Whether it has queued runs, and no worker."""
        return self.queued > 0 and not self.workers


class LimitInfo(Struct, frozen=True):
    """A limit, as `engine.limits` gives it."""

    name: str
    """Without one, it is that of its definition, as in "step shop.charge" or "workflow crawl"."""
    named: bool
    n: int | None
    """What is in force: `override`, or else `declared`. At 0 it is paused."""
    per: timedelta | None
    declared: int | None
    """By the code. None for a limit without a name, or if no worker has yet had this one."""
    override: int | None
    key_overrides: dict[str, int]
    """By the key's JSON, or its digest if it is long or a collection."""
    in_use: int
    """The permits that are held, or that a rate still counts, over all keys."""
    waiting: int
    """The runs and steps that it holds back, counted up to 10,000."""


class ScheduleInfo(Struct, frozen=True):
    """A schedule, as `engine.schedules` gives it."""

    name: str
    workflow: str
    cron: str
    tz: str
    next_at: datetime
    """While it is paused, this may have passed."""
    overlap: Overlap
    catch_up: timedelta | None
    paused: bool
    unfinished: int
    """How many of its runs have not ended."""
