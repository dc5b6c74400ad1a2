"""The rows of a run's history, and what its values say of waits and blocks."""

from typing import Final

import msgspec
from msgspec import Struct

from everystep.errors import RunCancelled
from everystep.model.commands import RecordCommand

# A key collects records until one of these three ends its operation.
DONE: Final = "done"
FAILED: Final = "failed"
CANCELLED: Final = "cancelled"
OUTCOMES: Final = DONE, FAILED, CANCELLED

STARTED: Final = "started"  # an attempt is about to begin; lets replay tell that it was cut off
RETRYING: Final = "retrying"  # an attempt failed, and another will follow
DOUBTED: Final = "doubted"  # a `once` attempt timed out
WAITING: Final = "waiting"  # a wait began; the value is an `Awaited`
READY: Final = "ready"  # a back-off ended, a permit was granted, or an operator said to try again
RESOLVED: Final = "resolved"  # an operator gave a result, which has yet to be converted
KEEP_PERMITS: Final = WAITING, READY, STARTED  # any other record of a step releases its permits
# The value of a "ready" record that withdraws the started mark before it: no code was called.
NOT_BEGUN: Final = '{"begun":false}'

# These belong to the run as a whole, and have no key.
CANCEL: Final = "cancel"  # the place in the history where a cancel arrived
RENAMED: Final = "renamed"  # later records were written under these `renamed=` entries
CLOCK: Final = "clock"  # the time, for a body that reads `loop.time()`
ACTION: Final = "action"  # of an operator. Its name is an `actions.Action`
VOID: Final = "void"  # set aside by `resume`

# Records of built-in operations carry this prefix where a step's has its function's name.
BUILTIN: Final = "everystep:"
ANSWER: Final = BUILTIN + "answer"
ASK: Final = BUILTIN + "ask"
CHILD: Final = BUILTIN + "child "
PATCHED: Final = BUILTIN + "patched"
RECEIVE: Final = BUILTIN + "receive"
SAGA: Final = BUILTIN + "saga"
TIMER: Final = BUILTIN + "timer"


class Record(Struct, gc=False):
    """One history row. `command` commits with it; `next` is the same key's following record."""

    seq: int
    key: str
    kind: str
    name: str
    digest: int
    value: str
    attempt: int = 0
    seconds: float = 0.0
    command: RecordCommand | None = None
    next: "Record | None" = None
    place: int = 0  # its number in the order in which this pass has delivered records


class Awaited(Struct, omit_defaults=True):
    """What a wait is for, fixed when it begins. Times are the database's, in epoch seconds."""

    until: float | None = None
    event: str | None = None
    token: str | None = None
    child: str | None = None
    ask: str | None = None  # the label of an `answering` block. Such a wait has no record
    expects: str | None = None  # the shape of a typed event, for those who send it by hand


def awaited_in(record: Record) -> Awaited:
    return _decode_awaited(record.value)


_decode_awaited = msgspec.json.Decoder(Awaited).decode


class ResumePlan(Struct):
    """How `resume` retries a run: records to set aside, and children to resume."""

    seqs: list[int]
    children: list[Awaited]


class Block(Struct):
    """Why a run cannot go on. `keys` are the ones that `resolve` or `resume` may answer."""

    reason: str  # "code", "arguments", "bug", "doubt", "undo", "crashes", "storage", or a newer one
    message: str
    keys: list[str] = []
    expects: dict[str, str] = {}  # by key, the shape of the result that `resolve` accepts
    resume_plan: ResumePlan | None = None  # applied by `resume`, or when new code retries the run

    @property
    def heals(self) -> bool:
        """Might other code get the run past this?"""
        return self.reason in ("code", "arguments", "bug", "storage")


def cancellation(run_id: str, how: str) -> RunCancelled:
    """The error for a cancelled run, whose stored result says how that came about."""
    ending = {'"timeout"': "timed out and was cancelled", '"force"': "was cancelled by force"}
    return RunCancelled(f"the run {run_id!r} {ending.get(how, 'was cancelled')}")
