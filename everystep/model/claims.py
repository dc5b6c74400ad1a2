"""What a worker offers to run, and what it is told of each run that it claims."""

import time
from collections.abc import Sequence

from msgspec import Struct

from everystep.model.commands import NewRun, Permit
from everystep.model.policies import DEFAULT_QUEUE


class Claim(Struct, array_like=True):
    """A run, as its new owner finds it. The fields are in the order of the SQL's columns."""

    id: str
    fencing_token: int  # grows with each claim. A write that carries an older one is refused
    history: str
    workflow: str
    input: str | None  # None if the input or any records have yet to be loaded
    fair: int | None  # a hash of the run's `fair=` value
    scheduled_at: float | None
    priority: int
    held: list[str] | None  # buckets in which an ancestor has a permit
    parent: str | None
    trace: str | None
    time_left: float | None
    created_at: float
    wakeups: int = 0  # how many wake-ups have been applied to the run
    cancel: str | None = None  # why the run is to be cancelled
    by_name: bool = False  # see `NewRun`
    accepted: int = 0  # up to this `seq`, an operator has accepted changed arguments
    crashes: int = 0  # owners that died in a row, with no progress between
    quarantine_crashes: int = 0  # those that died while this run was in quarantine
    queued_for: float = 0.0
    progress_seq: int = 0  # of the newest `Publish`
    progress_position: int = -1  # the `position` of that `Publish`, if it is in this history
    streaming: list[str] | None = None  # steps whose transient values have not been ended
    permits: list[Permit] | None = None
    size: int = 0  # of the input and the history, in bytes
    crashed_after: float = 0.0  # seconds from the last claim to the end of its owner's lease
    has_unused_rate: bool = False  # it has a rate permit, whose period starts with the body
    tags: dict[str, str] | None = None
    state_position: int = -1  # of the newest `SetState` in this history
    is_asked: bool = False  # it has had an ask, so some may be pending
    attempt_rows: list[str] | None = None  # keys of the `attempts` rows left by earlier passes
    is_unique: bool = False  # it has a `unique=` value
    was_stopped: bool = False  # it has been blocked or resumed, and so its code may have been fixed

    def shared_buckets(self) -> list[str] | None:
        """The buckets in which this run or an ancestor has a permit, which a child may share."""
        if not self.permits:
            return self.held
        own = (each.bucket for each in self.permits if each.period is None)
        return list(dict.fromkeys([*(self.held or ()), *own]))

    @classmethod
    def of_new(cls, run: NewRun) -> "Claim":
        """The claim of a run that a worker has inserted as already its own."""
        return cls(
            run.id, 1, run.origin, run.workflow, run.input, run.fair, None,
            run.priority, run.held, run.parent,
            run.trace, run.timeout, time.time(), size=len(run.input), tags=run.tags,
        )  # fmt: skip


class Offer(Struct):
    """The workflows and queues whose runs a worker will claim."""

    workflows: list[str]
    queues: Sequence[str] = (DEFAULT_QUEUE,)
    routes: dict[str, str] = {}  # each known workflow's queue, where that is not the default
