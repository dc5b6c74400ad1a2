"""What a body yields: a request to do something or to wait, at one key."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from everystep.model.commands import RecordCommand
from everystep.model.policies import Limit, Retry
from everystep.model.records import READY, Awaited, Block
from everystep.model.sites import Site

if TYPE_CHECKING:
    from everystep.replay.branch import Branch
    from everystep.replay.workflows import WorkflowSpec

Answer = tuple[str, str]  # a record's kind and value


class StepSpec(Struct, eq=False):
    """A function and the options that it runs under."""

    function: Callable[..., Any]
    name: str
    is_async: bool
    retry: Retry | None = None
    timeout: float | None = None
    once: bool = False
    transaction: bool = False
    limits: tuple[Limit, ...] = ()
    entry: object = None  # what `@step` returned
    kind: str = "step"


class Attempt(Struct):
    """Run a step's code. With `retry`, a failure that it covers is not the last word."""

    spec: StepSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    number: int
    retry: Retry | None
    after_stragglers: bool = False
    doubt: bool = False  # an earlier attempt may have had its effect; a failure must say so


class Note(Struct):
    """Commit a record that is already known."""

    kind: str
    value: str = "null"
    effect: RecordCommand | None = None
    workflow: "WorkflowSpec | None" = None  # of the run that the effect starts


class Clock(Struct):
    """Commit a record that depends on the database's time."""

    answer: Callable[[float], Answer]


class Wait(Struct):
    """Commit a record once an event or a deadline comes."""

    awaited: Awaited
    join: object = None  # a fork that has nothing to do until all such waits of its have ended
    started: int = 0  # the `seq` at which this pass has just started the child, if it has

    def answer(self, request: "Request", kind: str, value: str) -> Answer:
        """The record for an event."""
        return kind, value

    def time_out(self) -> Answer:
        return READY, "null"


class Request(Struct, eq=False):
    """One operation at one key. It is yielded once for each record that the operation needs."""

    branch: "Branch"
    key: str
    own: str | None  # the name as written, without scope or turn; None if keyed by position
    name: str  # of the function or the built-in operation
    digest: int
    site: Site
    action: Attempt | Note | Clock | Wait | Block | None = None
    firm: bool = False  # already under way, so a cancel lets it deliver its real outcome
    marked: bool = False  # its started mark is committed, so nothing may hold it back
    undo: bool = False
    ticket: str | None = None  # to release when the attempt ends
    handling: BaseException | None = None
