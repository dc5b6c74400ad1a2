"""The rows of a run's history, and what may be committed along with one."""

from typing import Final, Literal

from msgspec import Struct

from everystep.errors import RunCancelled

# A key collects records until one of these three ends its operation.
DONE: Final = "done"
FAILED: Final = "failed"
CANCELLED: Final = "cancelled"
OUTCOMES: Final = DONE, FAILED, CANCELLED

STARTED: Final = "started"  # an attempt is about to begin; lets replay tell that it was cut off
RETRYING: Final = "retrying"  # an attempt failed, and another will follow
DOUBTED: Final = "doubted"  # a `once` attempt timed out
WAITING: Final = "waiting"  # a wait began; the value is an `Awaited`
READY: Final = "ready"  # a back-off ended, a slot was granted, or an operator said to try again

# These belong to the run as a whole, and have no key.
CANCEL: Final = "cancel"  # the place in the history where a cancel arrived
RENAMED: Final = "renamed"  # later records were written under these `renamed=` entries
VOID: Final = "void"  # set aside by `resume`

# Records of built-in operations carry this prefix where a step's has its function's name.
BUILTIN: Final = "everystep:"
CHILD: Final = BUILTIN + "child "
PATCHED: Final = BUILTIN + "patched"


class Quota(Struct, frozen=True):
    """One `Limit`, applied to one call's arguments."""

    bucket: str
    size: int
    period: float | None


class NewRun(Struct, omit_defaults=True):
    """A run to insert. `origin` is random, so a repeated insert recognises its own row."""

    id: str
    origin: str
    workflow: str
    input: str
    fingerprint: str | None = None
    priority: int = 0
    delay: float | None = None
    timeout: float | None = None
    quotas: list[Quota] | None = None
    held: list[str] | None = None  # buckets in which an ancestor has a slot
    by_name: bool = False  # started without its definition, so limits are yet to be applied
    trace: str | None = None
    parent: str | None = None
    token: str | None = None  # names the event that tells the parent of the end
    conflict: str | None = None  # the failure to record if the id has another input
    local: bool = False  # claimed by the worker that inserts it
    n: int = 0  # with the next two, the record in the same batch that starts it
    history: str | None = None
    seq: int = 0


class Ticket(Struct):
    """Queue for slots. They are granted by an event that carries the token."""

    token: str
    quotas: list[Quota]


class Release(Struct):
    """Give back a ticket's slots, or its place in the queue."""

    token: str


class Consume(Struct):
    """Delete the event that a record was made from."""

    name: str
    seq: int


Effect = NewRun | Ticket | Release | Consume


class Record(Struct, gc=False):
    """One history row. `effect` commits with it; `next` is the same key's following record."""

    seq: int
    key: str
    kind: str
    name: str
    digest: int
    value: str
    attempt: int = 0
    seconds: float = 0.0
    effect: Effect | None = None
    next: "Record | None" = None


class Awaited(Struct, omit_defaults=True):
    """What a wait is for, fixed when it begins. Times are the database's, in epoch seconds."""

    until: float | None = None
    event: str | None = None
    token: str | None = None
    child: str | None = None


class Block(Struct):
    """Why a run cannot go on. `keys` are the ones that `resolve` or `resume` may answer."""

    reason: Literal["code", "arguments", "doubt", "undo", "crashes", "storage"]
    message: str
    keys: list[str] = []


class Retrial(Struct):
    """How `resume` retries a failed run: records to set aside, and children to resume."""

    seqs: list[int]
    children: list[Awaited]


def cancellation(run_id: str, how: str) -> RunCancelled:
    """The error for a cancelled run, whose stored result says how that came about."""
    ending = {'"timeout"': "timed out and was cancelled", '"force"': "was cancelled by force"}
    return RunCancelled(f"the run {run_id!r} {ending.get(how, 'was cancelled')}")
