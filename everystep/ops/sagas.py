"""`saga()`: legs that are undone, newest first, if the block does not end normally."""

import asyncio
from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar

from everystep import codec
from everystep.model.cancelled import Cancelled
from everystep.model.keys import SAGA_END, UNDO
from everystep.model.policies import ErrorClasses, check_not_async, error_classes
from everystep.model.records import DONE, SAGA, Block
from everystep.model.sites import Site
from everystep.ops.legs import Leg, accept, identify
from everystep.ops.operation import Pending, checking, enter_label, operation
from everystep.ops.steps import Work
from everystep.ops.undos import Undo, bug_stops_undo, needs_result, undo_failed
from everystep.replay.branch import DELIVERED, Branch
from everystep.replay.calls import Call, body_branch, caller, refuse
from everystep.replay.endings import resume_plan
from everystep.replay.requests import Note, Request
from everystep.replay.workflows import Run

R = TypeVar("R")
Action = Work[Any] | Run[Any]
Doubt = Callable[[BaseException], bool]


class Saga:
    """The legs of one `async with saga()` block."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._branch: Branch | None = None
        self._is_open = False
        self._has_failed = False
        self._legs: list[tuple[Leg, Undo, Doubt | None]] = []  # in the order that they ended
        self._last: Request | None = None
        self._running = 0  # legs that have yet to end, which other tasks may be awaiting
        self._idle: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        if self._branch:
            refuse(self._site, "a saga is entered once. Call saga() again")
        self._branch, self._is_open = body_branch(self._site, "saga"), True
        self._branch.replay.sagas += not self._branch.scope.group
        return self

    def run(
        self,
        label: str,
        call: Work[R] | Run[R],
        /,
        undo: Action | Callable[[], Action] | Callable[[R], Action] | None = None,
        *,
        in_doubt: ErrorClasses | Callable[[Any], bool] = (),
    ) -> Pending[R]:
        """Run a leg: a step or a child workflow.

        `undo` is a call, or a function that makes one from nothing or from the leg's result. A leg
        that raised is not undone, unless it is in doubt: cut off by a crash, timed out, left
        without an answer, or failed with an error of `in_doubt`, which is classes or a predicate.
        """
        site = caller()
        call = accept(site, call, "a leg")
        if isinstance(undo, Call):
            undo.hand_on()
        undoer = None if undo is None else Undo(site, undo)
        doubt = None if in_doubt == () else _as_predicate(site, in_doubt)

        async def perform(branch: Branch, call: Any = call) -> Any:
            if self._has_failed:  # in a task that has outlived the block, as `gather` leaves them
                raise asyncio.CancelledError("the saga has failed")
            if not self._is_open:
                refuse(site, "a leg must be awaited inside its `async with saga()` block")
            leg = Leg(branch, enter_label(branch, label, *identify(branch, call), site), call)
            self._running += 1
            try:
                record = await leg.finish(branch)
            finally:  # if its task is cancelled, its outcome is still to come
                self._running -= 1
                self._last = leg.request
                if undoer:
                    self._legs.append((leg, undoer, doubt))
                if self._idle and not (self._running or self._idle.done()):
                    self._idle.set_result(None)
            return await branch.outcome(leg.request, record)

        return operation("saga.run", site, perform)  # type: ignore[no-any-return]

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        branch, self._is_open = self._branch, False
        assert branch is not None
        branch.replay.sagas -= not branch.scope.group
        if branch.replay.closed or branch.replay.block:  # the pass is ending, not the run
            return
        if error is not None:
            await self._fail(branch, error)
            return
        try:
            await self._take_late_cancel(branch)
        except asyncio.CancelledError as cancel:
            await self._fail(branch, cancel)
            raise

    def _end_request(self, branch: Branch) -> Request:
        """A request at the key that marks the saga's end: the last leg's key plus ".end"."""
        assert self._last is not None
        return branch.at(self._last.key + SAGA_END, self._last.own, SAGA, 0, self._site)

    async def _take_late_cancel(self, branch: Branch) -> None:
        """Raise a cancel that came during the last leg, so that the saga is undone."""
        replay = branch.replay
        if self._last is None:
            return
        is_coming = replay.cancel_reason and not replay.cancel_arrived
        is_coming = is_coming and not any(each.cancel is DELIVERED for each in branch.lineage())
        is_recorded = self._last.key + SAGA_END in replay.unreached
        if (
            is_recorded
            or branch.is_cancel_due_unrecorded()
            or (is_coming and not replay.is_replaying)
        ):
            request = self._end_request(branch)
            await branch.outcome(request, await branch.perform(request, lambda _: Note(DONE)))

    async def _fail(self, branch: Branch, error: BaseException) -> None:
        """Undo the legs, newest first. No timeout or cancelled scope may cut this short."""
        self._has_failed = True
        if await branch.shielded(self._undo_all(branch, error)):
            await branch.raise_cancelled(
                Cancelled("cancelled while a bug kept its saga from undoing")
            )

    async def _undo_all(self, branch: Branch, error: BaseException) -> bool:
        """True if a bug held the undos up until the run was cancelled."""
        replay, position = branch.replay, branch.replay.position
        if is_bug := _cause_and_bug(branch, error)[1] is not None:
            replay.mistakes.append(position)
        if self._running:
            self._idle = replay.loop.create_future()
            await self._idle
        await branch.settle()
        legs = [(leg, undo) for leg, undo, doubt in self._legs if self._has_happened(leg, doubt)]
        was_held_up = bool(legs) and await self._stop_for_a_bug(branch, error)
        if is_bug:  # the run goes on as it is, and no fix will come in here
            replay.mistakes.remove(position)
        for leg, undo in reversed(legs):
            await self._undo(branch, leg, undo)
        return was_held_up

    def _has_happened(self, leg: Leg, doubt: Doubt | None) -> bool:
        """Did the leg succeed, or might it have had its effect? Then it has to be undone."""
        try:
            return leg.request.records[-1].kind == DONE or leg.is_in_doubt(doubt)
        except Exception as problem:
            key = leg.request.key
            refuse(leg.request.site, f"in_doubt= cannot tell whether {key!r} happened: {problem!r}")

    async def _stop_for_a_bug(self, branch: Branch, error: BaseException) -> bool:
        """Block rather than undo for a mistake in the code. True if the run was then cancelled."""
        replay = branch.replay
        cause, bug = _cause_and_bug(branch, error)
        if cause is None or bug is None or self._last is None:
            return False
        has_begun = any(leg.request.key + UNDO in replay.unreached for leg, _, _ in self._legs)
        if has_begun and self._last.key + SAGA_END not in replay.unreached:
            return False  # an earlier pass began to undo, and that has to be finished
        replay.failures.note_siblings(cause, [error])
        block = Block(
            "bug", bug_stops_undo(bug), [], {}, resume_plan(replay, cause, keep_doubt=True)
        )
        request = self._end_request(branch)
        request.awaits_cancel = True
        await branch.perform(request, lambda _: block)
        return True

    async def _undo(self, branch: Branch, leg: Leg, undo: Undo) -> None:
        branch.replay.failures.undone = True
        result = None
        if undo.needs_result:
            # The leg's own branch may have ended, so this one carries on under its key.
            leg.request.undo, leg.request.interrupted = True, False
            record = await leg.finish_with_help(branch, "doubt", needs_result)
            if record.kind != DONE:
                return
            result = branch.result(record)
        call, done = undo.call(result), leg.request
        request = branch.at(done.key + UNDO, done.own, *identify(branch, call), done.site)
        request.undo = True
        undoing = Leg(branch, request, call)
        await branch.settle()
        record = await undoing.finish(branch)
        while record.kind != DONE:
            record = await undoing.finish_with_help(branch, "undo", undo_failed)


def _cause_and_bug(
    branch: Branch, error: BaseException
) -> tuple[BaseException | None, BaseException | None]:
    """The failure for which a saga is left, and the mistake in the code, if any, that it shows."""
    cause = branch.cancel_cause if isinstance(error, asyncio.CancelledError) else error
    return cause, branch.replay.failures.bug_in(codec.displaced(cause) if cause else None)


def _as_predicate(site: Site, in_doubt: Any) -> Doubt:
    with checking(site):
        if callable(in_doubt) and not isinstance(in_doubt, type):
            check_not_async(in_doubt, "in_doubt")
            return in_doubt  # type: ignore[no-any-return]
        classes = error_classes(in_doubt, "in_doubt")
    return lambda error: isinstance(error, classes)


def saga() -> Saga:
    """Open a saga: `async with saga() as s: await s.run("label", call, undo=...)`.

    Leaving the block normally completes it. An exception or a cancel undoes the finished legs,
    newest first, and then goes on outward. An exception that is a bug blocks the run instead.
    """
    return Saga(caller())
