"""A branch: one task of a body, and what an operation may ask of it."""

import asyncio
import sys
from collections.abc import Awaitable, Generator, Iterator
from contextlib import suppress
from contextvars import Context, ContextVar
from enum import Enum
from types import FrameType, coroutine
from typing import Any, NoReturn, TypeVar

from everystep import codec
from everystep.errors import UndecodableValue
from everystep.model.cancelled import Cancelled
from everystep.model.keys import MAX_KEY_BYTES
from everystep.model.records import BUILTIN, CHILD, DONE, FAILED, OUTCOMES, SAGA, Record
from everystep.model.sites import Site, where
from everystep.replay import frames
from everystep.replay.cleanup import Cleanup, cleanup_in
from everystep.replay.replay import Replay
from everystep.replay.requests import INTERRUPTED, Procedure, Request
from everystep.replay.scopes import NameRefused, Scope

T = TypeVar("T")

# The `Branch` in a body, the step's context in a step, else None.
current: ContextVar[object] = ContextVar("everystep", default=None)

_SURELY_SHORT = MAX_KEY_BYTES // 4  # in characters, each of which takes at most 4 bytes
_NO_CLEANUP = Cleanup.NONE  # looking up an enum's member is slow before Python 3.12
_ANYIO_CANCEL = "Cancelled via cancel scope"
# These versions count the cancels from before a timeout too, and so raise no `TimeoutError` in
# cleanup. In a body they are made to act as later ones do, or a history would not suit both.
_TIMEOUTS_COUNT_FROM_ZERO = sys.version_info < (3, 11, 3)


class Cancel(Enum):
    """How far a cancel of the run, or the loss of a race, has got with one branch."""

    NONE = "none"
    PENDING = "pending"  # `Cancelled` is to be raised at its next operation or wait
    HELD = "held"  # it is ready to be raised, once the branch's own tasks have unwound
    DELIVERED = "delivered"  # it has been raised, which happens only once


NONE, PENDING, HELD, DELIVERED = Cancel


class Tree:
    """What the branches of one pass share."""

    __slots__ = (
        "count", "failed", "last_ended", "last_failure", "open", "settling", "to_cancel", "trigger",
    )  # fmt: skip

    def __init__(self) -> None:
        self.open: dict[Branch, None] = {}  # oldest first
        self.count = 0
        self.to_cancel: dict[Branch, None] = {}  # may be ready for `Cancelled` at a plain wait
        self.settling: list[asyncio.Future[None]] = []  # wait for interrupted requests to stop
        self.failed: list[asyncio.Task[Any]] = []
        # The request whose record woke the loop, and the last failure of a task. Each is stored
        # with the count of delivered records, since it is valid only until the next delivery.
        self.trigger: tuple[int, Request | None] = 0, None
        self.last_failure: tuple[int, BaseException | None] = 0, None
        # The last task to end below a cancelled branch. A task that has ended has no `branch`.
        self.last_ended: tuple[BodyTask, Branch] | None = None

    def clear(self) -> None:
        self.to_cancel, self.settling, self.failed = {}, [], []
        self.trigger = self.last_failure = 0, None
        self.last_ended = None


class Branch:
    __slots__ = (
        "born_in", "busy_at", "cancel", "cancel_cause", "cancel_error", "children", "context",
        "deferred", "has_lost_work", "is_joining", "number", "parent", "part", "replay",
        "request", "scope", "shields", "spared", "task", "tree", "wake",
    )  # fmt: skip

    def __init__(self, replay: Replay, tree: Tree, scope: Scope, parent: "Branch | None") -> None:
        self.replay = replay
        self.tree = tree
        self.scope = scope
        self.parent = parent  # its creator or, once that has ended, the nearest that has not
        self.children: dict[Branch, None] | None = None
        self.task: BodyTask = None  # type: ignore[assignment]  # None unless it is open
        self.context: Context
        self.part: Any = None  # what its task awaits, to be closed if the task never begins
        self.number = tree.count = tree.count + 1
        self.request: Request | None = None  # the one that it waits for
        self.busy_at = 0  # how many records had been delivered when its last operation began
        self.is_joining = False  # it waits for the branches of a fork

        self.cancel = NONE
        self.born_in = _NO_CLEANUP  # the kind of cleanup, if any, in which it was created
        self.spared = _NO_CLEANUP  # how far a pending cancel spares it, given its creators' cleanup
        self.cancel_cause: BaseException | None = None  # the failure for which it was cancelled
        self.cancel_error: Cancelled | None = None  # while held
        self.wake: Any = None  # while held: the callback that resumes its task
        self.has_lost_work = False  # the cancel has ended this task, or a task below it
        self.shields = 0  # while above 0, `task.cancel()` is put off
        self.deferred: tuple[Any, ...] = ()  # the messages of the task's cancels that met a shield

        tree.open[self] = None
        if parent is not None:
            parent.children = parent.children or {}
            parent.children[self] = None

    def lineage(self) -> Iterator["Branch"]:
        """This branch, then its parent, and so on up to the root."""
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.parent

    def frames(self) -> list[FrameType]:
        body: Any = self.task.get_coro()
        return frames.running() if body.cr_running else frames.suspended(body)

    # Operations -----------------------------------------------------------------------------------

    def enter(self, own: str | None, name: str, digest: int, site: Site) -> Request:
        """Begin an operation, at the next key of this scope."""
        try:
            key = self.scope.next_key(own, site)
        except NameRefused as refusal:
            self.replay.halt(str(refusal))
        return self.at(key, own, name, digest, site)

    def at(self, key: str, own: str | None, name: str, digest: int, site: Site) -> Request:
        """Begin an operation at a given key."""
        replay, scope = self.replay, self.scope
        # The call behind a name may be edited freely, but not inside a loop. A second turn shows
        # that it is in one, so the edit to the first turn has to be judged after all. A leg's undo
        # has the leg's name too, but is no turn.
        if scope.edited and own in scope.edited and scope.turns[own][0] > 1:
            first_turn = scope.edited.pop(own)
            if block := replay.drift.compare(*first_turn):
                replay.halt(block)
        if len(key) > _SURELY_SHORT and len(key.encode()) > MAX_KEY_BYTES:
            replay.halt(f"{where(site)}: the key {key[:60]!r}... is over {MAX_KEY_BYTES:,} bytes")
        if (error := replay.loop.handled_error()) is not None:
            replay.failures.note_cleanup(error)
        self.busy_at = now = replay.delivered
        return Request(scope, key, own, name, digest, site, [], now, replay.loop, error)

    @coroutine
    def perform(self, request: Request, procedure: Procedure | None) -> Generator[Any, Any, Record]:
        """The key's next outcome: from the history, or once the worker has done what it takes.

        With no procedure, the request's `action` is all that it takes.
        """
        replay, request.branch = self.replay, self
        if replay.loop.horizon:
            while (record := replay.take(request)) is not None:
                if record.kind in OUTCOMES:
                    return record
        # A closed pass submits nothing, so that no `finally` step runs when the run parks.
        if not replay.closed:
            request.procedure, self.request = procedure, request
            replay.submit(request)
        try:
            yield request
            return request.records[-1]
        except asyncio.CancelledError as error:
            replay.interrupt(request)
            replay.failures.note_interrupt(error, request, self._trigger())
            raise
        finally:
            self.request = None
            if self.cancel is PENDING:
                self.tree.to_cancel[self] = None

    def result(self, record: Record) -> Any:
        try:
            return codec.decode(record.value)
        except UndecodableValue as error:
            self.cannot_read(record, error)

    @coroutine
    def outcome(self, request: Request, record: Record) -> Generator[Any, Any, Any]:
        """Return or raise what the record says."""
        if record.kind == DONE:
            return self.result(record)
        if record.kind == FAILED:
            try:
                failure = codec.restore_error(record.value)
            except UndecodableValue as error:
                self.cannot_read(record, error)
            self.replay.failures.note_origin(failure, request)
            raise failure
        if record.value == INTERRUPTED:
            self.replay.halt(self.replay.drift.explain_not_cancelled(request))
        cancelled = Cancelled(f"cancelled at {record.key!r}")
        self.replay.failures.note_origin(cancelled, request)
        yield from self.raise_cancelled(cancelled)

    def cannot_read(self, record: Record, error: UndecodableValue) -> NoReturn:
        self.replay.halt(f"the outcome of {record.key!r} cannot be read by this code: {error}")

    @coroutine
    def settle(self) -> Generator[Any, Any, None]:
        """Wait until every step and child whose task was cancelled has really stopped."""
        while self.replay.interrupted:
            self.tree.settling.append(stopped := self.replay.loop.create_future())
            yield from stopped

    # A cancel of the run --------------------------------------------------------------------------

    @coroutine
    def raise_cancelled(self, error: Cancelled) -> Generator[Any, Any, None]:
        """Raise `Cancelled` in this branch, once the tasks that it created have unwound.

        If it were raised before that, a task group would cut their cleanup short.
        """
        if not self.children:
            self.cancel = DELIVERED
            raise error
        self.cancel, self.cancel_error = HELD, error
        with suppress(asyncio.CancelledError):  # from `cancels.deliver`, or sooner from a timeout
            yield from self.replay.loop.create_future()
        self.cancel, self.cancel_error = DELIVERED, None
        raise error

    def cleanup(self, *, exits: bool = True) -> Cleanup:
        """The kind of cleanup that the branch is doing, or was created to do."""
        return max(self.spared, cleanup_in(self.frames(), exits=exits))

    def is_cancel_due(self) -> bool:
        """Is a cancel pending, with no recorded work still ahead in the scopes that it covers?"""
        if self.cancel is not PENDING:
            return False
        if not self.replay.unreached:
            return True
        cancelled = (each.scope for each in self.lineage() if each.cancel in (PENDING, HELD))
        return not self.replay.drift.has_passed(dict.fromkeys(cancelled))

    def is_cancel_due_unrecorded(self) -> bool:
        """Like `is_cancel_due`, for a wait that leaves no record, such as one on a queue.

        Later records do not show whether the run got past such a wait. So the cancel is put off
        only if this pass has skipped an earlier record, which only edited code does.
        """
        replay = self.replay
        is_in_step = self.cancel is PENDING and replay.history.has_reached_all_before(
            replay.last.seq
        )
        return is_in_step or self.is_cancel_due()

    def gives_way(self, request: Request) -> bool:
        """Does a pending cancel take the place of the request that this branch waits for?"""
        if request.awaits_cancel:
            return self.replay.cancel_arrived
        return not request.shielded and self.is_reached_by_cancel(request)

    def is_reached_by_cancel(self, request: Request) -> bool:
        """Is a cancel due that does not spare this request as an undo or as cleanup?"""
        if request.undo or not self.is_cancel_due():
            return False
        cleanup = self.cleanup(exits=request.name != SAGA)  # a saga's own exit is no cleanup
        is_work = request.name.startswith(CHILD) or not request.name.startswith(BUILTIN)
        return cleanup is Cleanup.NONE or (cleanup is Cleanup.HANDLER and not is_work)

    # A cancel of the task -------------------------------------------------------------------------

    def _trigger(self) -> Request | None:
        """The request whose record the loop is now reacting to, if any."""
        at, request = self.tree.trigger
        return request if at == self.replay.delivered else None

    def takes_cancel(self, message: Any, *, is_timeout: bool) -> bool:
        """Decide whether `task.cancel()` acts now, and if so, note the failure that caused it."""
        if self.shields:
            if not (_is_from_anyio(message) and message in self.deferred):  # anyio repeats itself
                self.deferred += (message,)
            return False
        # When one task raises `Cancelled`, its task group cancels the rest. That is ignored, since
        # each of those gets a `Cancelled` of its own, which lets started steps finish and cleanup
        # run. A cancel that comes from a timeout, or from the cleanup itself, is not ignored.
        is_timeout = is_timeout or bool((by := self._trigger()) and by.is_fired_timeout)
        if not is_timeout and self._is_unwinding(message) and not self._is_cancelled_by_cleanup():
            return False
        at, failure = self.tree.last_failure
        cause = self.replay.loop.handled_error()
        cause = cause or (failure if at == self.replay.delivered else None)
        if isinstance(cause, asyncio.CancelledError) and self.parent:
            cause = self.parent.cancel_cause
        self.cancel_cause = cause
        return True

    def _is_unwinding(self, message: Any) -> bool:
        """Is the branch about to get the run's cancel, or cleaning up after it?"""
        if self.cancel is HELD:
            return True
        if self.request:
            return self.cancel is PENDING or isinstance(self.request.handling, Cancelled)
        if self.cancel is NONE or not _is_from_anyio(message):
            return False
        return self.cleanup(exits=self.cancel is PENDING) is not Cleanup.NONE

    def _is_cancelled_by_cleanup(self) -> bool:
        """Does this `task.cancel()` come from a task that the branch's own cleanup has created?

        Those are the only tasks below a cancelled branch that the run's cancel does not reach.
        """
        if self.cancel not in (PENDING, DELIVERED) or (source := self._acting_branch()) is None:
            return False
        return source.cancel is NONE and self in source.lineage()

    def _acting_branch(self) -> "Branch | None":
        """The branch that is running, or whose end a callback, such as a task group's, acts on."""
        loop, ended = self.replay.loop, self.tree.last_ended
        if isinstance(task := asyncio.current_task(loop), BodyTask):
            return task.branch
        if ended and loop.running and any(each is ended[0] for each in loop.running.args):
            return ended[1]
        return None

    @coroutine
    def shielded(self, work: Awaitable[T]) -> Generator[Any, Any, T]:
        """Await `work`. Any cancel of the task is put off meanwhile, and raised afterwards."""
        task: Any = self.task
        self.shields += 1
        # From Python 3.13, a task group that fails while it is cancelled leaves a cancel pending.
        if was_pending := task._must_cancel:
            with suppress(asyncio.CancelledError):
                yield
        try:
            return (yield from work.__await__())
        finally:
            self.shields -= 1
            if was_pending and not self.replay.closed:
                task.uncancel()
                asyncio.Task.cancel(task)
            if self.deferred and not (self.shields or self.replay.closed):
                messages, self.deferred = self.deferred, ()
                if sum(map(task.cancel, messages)):
                    yield


def _is_in_a_timeout(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "asyncio.timeouts"


def _is_from_anyio(message: Any) -> bool:
    return isinstance(message, str) and message.startswith(_ANYIO_CANCEL)


class BodyTask(asyncio.Task[Any]):
    """The asyncio task of a branch. It lets the branch put off or ignore `cancel()`."""

    __slots__ = ("branch",)
    branch: Branch | None

    def cancelling(self) -> int:
        """Count `Cancelled` as a cancel for some callers.

        LangGraph would otherwise take that exception for a node's failure. Task groups and anyio
        must get the true count, or they would send the cancel again.
        """
        count, caller = super().cancelling(), sys._getframe(1)
        if count or not isinstance(sys.exception(), Cancelled) or _is_in_a_timeout(caller):
            return count + self._counts_for(caller)
        return int(frames.is_in_framework(caller))

    def uncancel(self) -> int:
        caller = sys._getframe(1)
        count = super().uncancel() + self._counts_for(caller)
        if _TIMEOUTS_COUNT_FROM_ZERO and _is_in_a_timeout(caller):
            return max(count - getattr(caller.f_locals["self"], "_cancelling", 0), 0)
        return count

    def cancelling_for_timeouts(self) -> int:
        return super().cancelling() + self._has_had_cancelled()

    def _counts_for(self, caller: FrameType) -> bool:
        """A timeout that expires while `Cancelled` unwinds must not make it a `TimeoutError`."""
        return self._has_had_cancelled() and _is_in_a_timeout(caller)

    def _has_had_cancelled(self) -> bool:
        return self.branch is not None and self.branch.cancel is DELIVERED

    def cancel(self, msg: Any = None) -> bool:
        if (branch := self.branch) is None:
            return super().cancel(msg)
        loop, is_anyios = branch.replay.loop, _is_from_anyio(msg)
        if not branch.takes_cancel(msg, is_timeout=_is_in_a_timeout(sys._getframe(1))):
            if is_anyios:
                loop.note_declined_cancel()
            return True
        loop.horizon, start = 0, len(loop.ready)
        cancelled = super().cancel(msg)
        if is_anyios:
            loop.rank_since(start, branch.number)
        return cancelled


if _TIMEOUTS_COUNT_FROM_ZERO:
    _enter_timeout = asyncio.Timeout.__aenter__

    def _enter_timeout_counting(timeout: Any) -> Any:
        if isinstance(task := asyncio.current_task(), BodyTask):
            timeout._cancelling = task.cancelling_for_timeouts()
        return _enter_timeout(timeout)

    asyncio.Timeout.__aenter__ = _enter_timeout_counting  # type: ignore[method-assign, assignment]


def _frames_of_creators() -> Iterator[FrameType]:
    """The frames of the running task's creators, in which the codec looks for local classes."""
    branch = current.get()
    if type(branch) is Branch and branch.parent is not None:
        for creator in branch.parent.lineage():
            yield from reversed(creator.frames())


codec.add_frame_source(_frames_of_creators)
