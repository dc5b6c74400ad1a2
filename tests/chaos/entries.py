"""The lines of the ledger. Every process is on one machine, so their times compare."""

from msgspec import Struct


class Plan(Struct, frozen=True):
    """One transfer, and the way that it is meant to go."""

    id: str
    source: int
    target: int
    amount: int
    ending: str  # done, failed or cancelled
    approvals: int
    nap: float
    slow: str | None  # the action that dwells on either side of its effect
    extras: tuple[str, ...] = ()  # which of the optional parts it has

    @property
    def tenant(self) -> str | None:
        """Its fair value, and one of its tags."""
        return f"tenant-{self.source % 5}" if "tenant" in self.extras else None

    @property
    def about(self) -> tuple[str, str | None]:
        """All that most steps need. Text is cheaper to hand them than the whole plan."""
        return self.id, self.slow


class _Entry(Struct, array_like=True, tag=True, gc=False):
    pass


class Started(_Entry):
    """The engine acknowledged a start."""

    plan: Plan


class Sent(_Entry):
    """The engine acknowledged an event."""

    saga: str
    value: int


class Told(_Entry):
    """How a waiting caller heard that the run ended."""

    saga: str
    status: str
    result: str | None


class Began(_Entry):
    """The first line of a step's code ran. `token` names this execution, and is its outcome."""

    saga: str
    action: str
    worker: int
    token: str
    after: str | None  # the outcome of an earlier step, as the body saw it
    read: list[int] | None  # the events that the body had read
    at: float
    checkpoint: list[str] = []  # the executions that had each passed it on to the next


class Effect(_Entry):
    """An execution reached the outside bank, which applies each idempotency key once."""

    saga: str
    action: str
    worker: int
    token: str
    key: str
    account: int
    change: int
    at: float


class Fault(_Entry):
    kind: str
    worker: int | None  # None if it hit them all
    began: float
    ended: float


Entry = Started | Sent | Told | Began | Effect | Fault
