"""A run, as its new owner finds it."""

import time
from collections.abc import Sequence

from msgspec import Struct

from everystep.model.commands import NewRun, Permit
from everystep.model.policies import DEFAULT_QUEUE


class Claim(Struct, array_like=True):
    id: str
    fencing_token: int  # grows with each claim. A write that carries an older one is refused
    history: str
    workflow: str
    input: str | None  # None if it, or any records, are still to be loaded
    fair: int | None
    scheduled_at: float | None
    priority: int
    held: list[str] | None
    parent: str | None
    trace: str | None
    time_left: float | None
    created_at: float
    wakeups: int = 0
    cancel: str | None = None  # why the run is to be cancelled
    by_name: bool = False
    accepted: int = 0
    crashes: int = 0  # owners that died in a row, with no progress between
    quarantine_crashes: int = 0  # those that died while this run was in quarantine
    queued_for: float = 0.0
    progress_seq: int = 0  # of the newest `Publish`
    progress_position: int = -1  # and its position, if it was made in this history
    streaming: list[str] | None = None  # the steps whose transient values have had no end
    permits: list[Permit] | None = None
    size: int = 0  # of the input and the history, in bytes
    crashed_after: float = 0.0  # seconds from the last claim to the end of its owner's lease
    has_unused_rate: bool = False  # a permit whose period is to start when the body begins
    tags: dict[str, str] | None = None
    state_position: int = -1  # of the newest `SetState` in this history
    is_asked: bool = False  # it has had an ask, so some may be pending
    attempt_rows: list[str] | None = None  # the keys of those that earlier passes have left

    def shared_buckets(self) -> list[str] | None:
        """Those in which a child need not wait, since this run or an ancestor has a permit."""
        if not self.permits:
            return self.held
        return [*(self.held or ()), *(each.bucket for each in self.permits if each.period is None)]

    @classmethod
    def of_new(cls, run: NewRun) -> "Claim":
        return cls(
            run.id, 1, run.origin, run.workflow, run.input, run.fair, None,
            run.priority, run.held, run.parent,
            run.trace, run.timeout, time.time(), size=len(run.input), tags=run.tags,
        )  # fmt: skip


class Offer(Struct):
    """What a worker takes."""

    workflows: list[str]
    queues: Sequence[str] = (DEFAULT_QUEUE,)
    routes: dict[str, str] = {}  # the queues of the workflows that it knows, if not the default
