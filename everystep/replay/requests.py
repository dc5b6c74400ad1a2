"""What a body asks of its worker: to do something or to wait, at one key."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct

from everystep import codec
from everystep.model.commands import RecordCommand
from everystep.model.keys import GENERATED, Key
from everystep.model.policies import Retry
from everystep.model.records import (
    CANCELLED,
    DONE,
    DOUBTED,
    READY,
    TIMER,
    WAITING,
    Awaited,
    Block,
    Record,
)
from everystep.model.sites import Site
from everystep.replay.definitions import StepSpec, WorkflowSpec
from everystep.replay.loop import BodyLoop
from everystep.replay.scopes import Scope

Answer = tuple[str, str]  # a record's kind and value
INTERRUPTED = '"task"'  # the value of a "cancelled" record, if a task was cancelled and not the run


class Attempt(Struct):
    """Run a step's code. If `retry` covers a failure, another attempt will follow."""

    spec: StepSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    number: int
    retry: Retry | None
    after_stragglers: bool = False  # first wait for timed-out attempts whose code still runs
    doubt: bool = False  # an earlier attempt may have had its effect; a failure must say so
    keep: tuple[Any, ...] | None = None  # objects not to copy. None: the arguments need no copy

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """What to call the step with. Whatever it does to them, the next call gets the same."""
        if self.keep is None:
            return self.args, self.kwargs
        return codec.isolate(self.args, self.kwargs, self.keep)


class Note(Struct):
    """Commit a record that is already known."""

    kind: str
    value: str = "null"
    command: RecordCommand | None = None
    workflow: WorkflowSpec | None = None  # of the run that the command starts


class Clock(Struct):
    """Commit a record that depends on the database's time."""

    answer: Callable[[float], Answer]


class Wait(Struct):
    """Commit a record once an event or a deadline comes."""

    awaited: Awaited
    join: object = None  # the fork, if it has nothing to do until all of its waits have ended
    started: int = 0  # the `seq` at which this pass has just started the child, if it has

    def answer(self, request: "Request", kind: str, value: str) -> Answer:
        """The record for an event."""
        return kind, value

    def time_out(self) -> Answer:
        return READY, "null"


class Sleep(Wait):
    def time_out(self) -> Answer:
        return DONE, "null"


def waiting(awaited: Awaited) -> Answer:
    return WAITING, _encode(awaited).decode()


_encode = msgspec.json.Encoder().encode
Action: TypeAlias = Attempt | Note | Clock | Wait | Block
Procedure: TypeAlias = Callable[["Request"], Action]


class Request(Struct, eq=False):
    """One operation at one key. It goes to the worker once for each record that it lacks."""

    scope: Scope
    key: str
    own: str | None  # the name as written, without scope or turn; None if keyed by position
    name: str  # of the function or the built-in operation
    digest: int
    site: Site
    records: list[Record]  # those delivered so far
    began_at: int  # how many records of all keys had been delivered when it began
    _loop: BodyLoop
    handling: BaseException | None = None  # what its task was handling as it began
    branch: Any = None  # the `Branch` that waits for it. A timer has none
    procedure: Procedure | None = None  # says, from the records, what the worker is to do next
    action: Action | None = None
    wake: Callable[[Any], object] | None = None  # called, with a future, once it has an outcome
    context: Context = None  # type: ignore[assignment]  # of its task, once it has to wait
    shielded: bool = False  # already under way, so a cancel lets it deliver its real outcome
    marked: bool = False  # its started mark is committed, so nothing may hold it back
    once: bool = False
    undo: bool = False
    interrupted: bool = False  # its task was cancelled and has gone on, so it is to stop
    awaits_cancel: bool = False  # only a cancel of the run ends it, even one raised elsewhere
    permit: str | None = None  # to release when the attempt ends
    _asyncio_future_blocking: bool = True

    # Shortcut: a task awaits the request itself, at half the cost of a future. The two methods
    # below, `_loop` and `_asyncio_future_blocking` are what asyncio needs for that.

    def add_done_callback(self, wake: Callable[[Any], object], *, context: Context) -> None:
        self.wake, self.context, self._asyncio_future_blocking = wake, context, True

    def cancel(self, msg: Any = None) -> bool:
        wake, self.wake = self.wake, None
        if wake is not None:
            cancelled: asyncio.Future[None] = asyncio.Future(loop=self._loop)
            cancelled.cancel(msg)
            self._loop.call_soon(wake, cancelled, context=self.context)
        return wake is not None

    @property
    def contested(self) -> bool:
        """Could a record that is still on its way cancel this wait?

        An event must not be consumed for a wait that is gone, and any task may cancel another.
        """
        action = self.action
        return self.scope.is_contested or (isinstance(action, Wait) and bool(action.awaited.event))

    @property
    def can_move(self) -> bool:
        """May its attempt be stopped with no record, to run again on another worker?"""
        return type(self.action) is Attempt and self.action.spec.interruptible and not self.once

    @property
    def is_timeout(self) -> bool:
        """Is it one of asyncio's timers, other than a sleep?"""
        return self.name == TIMER and Key(self.key).bare.endswith(GENERATED + "timeout")

    @property
    def is_fired_timeout(self) -> bool:
        return self.is_timeout and not self.interrupted

    def cancellation(self) -> Answer:
        """The record that takes the place of its action, once that is cancelled."""
        if self.once and type(self.action) is Attempt:
            error = TimeoutError(f"the step {self.key!r} was interrupted")
            return DOUBTED, codec.encode_error(error)
        return CANCELLED, INTERRUPTED if self.interrupted else "null"
