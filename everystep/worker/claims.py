"""What `poll` returns."""

import time

import msgspec
from msgspec import Struct

from everystep.model.records import NewRun, Quota


class Claim(Struct, array_like=True):
    """A run, as its new owner finds it."""

    id: str
    number: int
    history: str
    workflow: str
    input: str | None  # None if it, or any records, are still to be loaded
    priority: int
    held: list[str] | None
    parent: str | None
    trace: str | None
    time_left: float | None
    created_at: float
    signals: int = 0
    cancel: str | None = None  # why the run is to be cancelled
    by_name: bool = False
    accepted: int = 0
    crashes: int = 0
    strikes: int = 0
    queued_for: float = 0.0
    progress: int = 0
    heard: int = -1
    quotas: list[Quota] | None = None

    def shared_slots(self) -> list[str] | None:
        """The buckets in which a child need not wait, since this run or an ancestor has a slot."""
        if not self.quotas:
            return self.held
        return [*(self.held or ()), *(each.bucket for each in self.quotas if each.period is None)]

    @classmethod
    def of_new(cls, run: NewRun) -> "Claim":
        return cls(
            run.id, 1, run.origin, run.workflow, run.input, run.priority, run.held, run.parent,
            run.trace, run.timeout, time.time(),
        )  # fmt: skip


class Polled(Struct):
    leased: bool = True
    claimed: list[Claim] = []
    nudged: list[str] = []
    more: bool = False
    for_others: bool = False
    next_in: float | None = None


polled_from = msgspec.json.Decoder(Polled).decode
