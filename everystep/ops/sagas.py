"""`saga()`: legs that are undone, newest first, if the block does not end normally."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar

from everystep.errors import Cancelled
from everystep.model.policies import ErrorClasses, error_classes
from everystep.model.records import BUILTIN, DONE, Record
from everystep.model.sites import Site
from everystep.ops.legs import Effort, accept, identify
from everystep.ops.operation import Pending, checking, enter_label, operation
from everystep.ops.steps import Work
from everystep.ops.undos import Undo, needs_result, undo_failed
from everystep.replay.branch import Branch
from everystep.replay.calls import Call, body_branch, caller, refuse
from everystep.replay.requests import Note, Request
from everystep.replay.workflows import Run

R = TypeVar("R")
Action = Work[Any] | Run[Any]


class Saga:
    """The legs of one `async with saga()` block."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._branch: Branch | None = None
        self._legs: list[tuple[Effort, Record, Undo]] = []
        self._last: Request | None = None

    async def __aenter__(self) -> Self:
        if self._branch or self._last:
            refuse(self._site, "a saga is entered once. Call saga() again")
        self._branch = body_branch(self._site, "saga")
        self._branch.sagas += 1
        return self

    def run(
        self,
        label: str,
        call: Work[R] | Run[R],
        /,
        undo: Action | Callable[[], Action] | Callable[[R], Action] | None = None,
        *,
        in_doubt: ErrorClasses = (),
    ) -> Pending[R]:
        """Run a leg: a step or a child workflow.

        `undo` is a call, or a function that makes one from nothing or from the leg's result. A leg
        that raised is not undone, unless it is in doubt: cut off by a crash, timed out, or failed
        with one of the classes `in_doubt`.
        """
        site = caller()
        leg = accept(site, call, "a leg")
        if isinstance(undo, Call):
            undo.hand_on()
        undoer = None if undo is None else Undo(site, undo)
        doubtful: tuple[type[BaseException], ...] = ()
        if in_doubt != ():
            with checking(site):
                doubtful = error_classes(in_doubt, "in_doubt")

        async def perform(branch: Branch) -> Any:
            if self._branch is None or self._branch not in branch.lineage():
                refuse(site, "a leg must be awaited inside its `async with saga()` block")
            effort = Effort(enter_label(branch, label, *identify(leg), site), leg)
            record = await effort.finish()
            self._last = effort.request
            if undoer and (record.kind == DONE or effort.is_in_doubt(doubtful)):
                self._legs.append((effort, record, undoer))
            return branch.outcome(effort.request, record)

        return operation("saga.run", site, perform)  # type: ignore[no-any-return]

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        branch, self._branch = self._branch, None
        assert branch is not None
        branch.sagas -= 1
        if branch.run.closed or branch.run.block:  # the pass is ending, not the run: undo nothing
            return
        try:
            if error is None:
                await self._heed_cancel(branch)
        except Cancelled:
            await self._unwind(branch)
            raise
        if error is not None:
            await self._unwind(branch)

    async def _heed_cancel(self, branch: Branch) -> None:
        """A cancel that came during the last leg must not find the saga complete."""
        run, last = branch.run, self._last
        if last is None:
            return
        key = f"{last.key}.end"
        coming = run.cancel_coming and not any(each.cancelled for each in branch.lineage())
        if key in run.unreached or run.owes_now(branch) or (coming and not run.is_behind()):
            request = branch.at(key, last.own, BUILTIN + "saga", 0, self._site)
            branch.outcome(request, await branch.ask(request, Note(DONE)))

    async def _unwind(self, branch: Branch) -> None:
        while self._legs:
            leg, record, undoer = self._legs.pop()
            branch.run.failures.undone = True
            result = None
            if undoer.needs_result:
                # The leg's own branch may have ended, so this one carries on under its key.
                leg.request.branch, leg.request.undo = branch, True
                record = await leg.finish_with_help(record, needs_result)
                if record.kind != DONE:
                    continue
                result = branch.outcome(leg.request, record)
            call = undoer.call(result)
            key = f"{leg.request.key}.undo"
            request = branch.at(key, leg.request.own, *identify(call), leg.request.site)
            request.undo = True
            undo = Effort(request, call)
            record = await undo.finish()
            while record.kind != DONE:
                record = await undo.finish_with_help(record, undo_failed)


def saga() -> Saga:
    """Open a saga: `async with saga() as s: await s.run("label", call, undo=...)`.

    Leaving the block normally completes it. An exception or a cancel undoes the finished legs,
    newest first, and then goes on outward.
    """
    return Saga(caller())
