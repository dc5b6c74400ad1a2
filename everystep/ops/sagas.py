"""`saga()`: legs that are undone, newest first, if the block does not end normally."""

import inspect
from collections.abc import Callable
from types import FunctionType, TracebackType
from typing import Any, Self, TypeVar

from everystep import values
from everystep.core.branch import Branch
from everystep.core.calls import Call, body_branch, caller, discard, hand_on, refuse
from everystep.core.policies import ErrorClasses, Retry, error_classes
from everystep.core.records import BUILTIN, CHILD, DONE, FAILED, READY, Block, Record
from everystep.core.requests import Note, Request
from everystep.core.sites import Site
from everystep.core.workflows import Run, WorkflowCall
from everystep.errors import Cancelled
from everystep.ops.attempts import Attempts, sit_out
from everystep.ops.children import run_child
from everystep.ops.operation import Pending, checking, enter_label, operation
from everystep.ops.steps import StepCall, Work

R = TypeVar("R")
Action = Work[Any] | Run[Any]

UNDO_RETRY = Retry(8, delay=1, factor=2)


def _accept(site: Site, call: object, what: str) -> StepCall | WorkflowCall:
    if not isinstance(call, StepCall | WorkflowCall):
        discard([call])
        given = call.describe() if isinstance(call, Call) else repr(call)
        refuse(site, f"{what} is the call of a step or of a workflow, not {given}")
    call.spend()
    return call


def _identify(call: StepCall | WorkflowCall) -> tuple[str, int]:
    name = call.spec.name if isinstance(call, StepCall) else CHILD + call.spec.name
    return name, values.digest(call.args, call.kwargs)


class _Task:
    """A leg or an undo: a step or a child, which can be tried again under the same key."""

    def __init__(self, request: Request, call: StepCall | WorkflowCall) -> None:
        self.request = request
        self._call = call
        self._turn = 0
        self._errors: list[str] = []
        self._attempts = None
        if isinstance(call, StepCall):
            spec, undo = call.spec, request.undo
            self._attempts = Attempts(
                request,
                spec,
                call.args,
                call.kwargs,
                marks=not (undo or spec.transaction),
                retry=UNDO_RETRY if undo else None,
            )
            self._errors = self._attempts.errors

    async def finish(self) -> Record:
        if self._attempts:
            return await self._attempts.finish()
        assert isinstance(self._call, WorkflowCall)
        failures = 0
        while True:
            self._turn += 1
            record = await run_child(self.request, self._call, None, self._turn)
            if record.kind != FAILED:
                return record
            self._errors.append(record.value)
            failures += 1
            if not self.request.undo or failures == UNDO_RETRY.attempts:
                return record
            await sit_out(self.request, UNDO_RETRY, failures)

    async def finish_with_help(self, record: Record, block: Callable[[Record], Block]) -> Record:
        """Block until an operator gives an outcome, or has it tried again with success."""
        while record.kind != DONE:
            record = await self.request.branch.ask(self.request, block(record))
            if record.kind != READY:
                return record
            record = await self.finish()
        return record

    def is_in_doubt(self, classes: tuple[type[BaseException], ...]) -> bool:
        if classes and any(isinstance(values.decode_error(e), classes) for e in self._errors):
            return True
        if isinstance(self._call, StepCall) and self._call.spec.transaction:
            return False  # it has no outcome, so it was rolled back
        cut_off = self._attempts is not None and self._attempts.cut_off
        return cut_off or any(map(values.is_doubtful, self._errors))


class _Undo:
    """What `undo=` was given. Its shape is checked before the leg runs."""

    def __init__(self, site: Site, given: Any) -> None:
        self._site = site
        self._given = given
        self.needs_result = False
        if not callable(given):
            self._given = _accept(site, given, "an undo")
        elif inspect.iscoroutinefunction(given):
            refuse(site, f"the undo {values.qualified_name(given)} must be a @step or a @workflow")
        elif (required := _required_arguments(given)) > 1:
            refuse(site, "an undo function takes nothing, or the leg's result alone")
        else:
            self.needs_result = required == 1

    def call(self, result: Any) -> StepCall | WorkflowCall:
        if isinstance(self._given, StepCall | WorkflowCall):
            return self._given
        try:
            made = self._given(result) if self.needs_result else self._given()
        except Exception as error:
            refuse(self._site, f"the undo function raised {error!r}")
        return _accept(self._site, made, "what an undo function returns")


def _required_arguments(function: Any) -> int:
    plain = getattr(getattr(function, "__everystep__", None), "function", function)
    if type(function) is FunctionType is type(plain) and not hasattr(plain, "__wrapped__"):
        # `inspect.signature` costs more than the rest of a leg's replay.
        code = plain.__code__
        keywords = code.co_kwonlyargcount - len(plain.__kwdefaults__ or ())
        return code.co_argcount - len(plain.__defaults__ or ()) + 2 * keywords
    parameters = inspect.signature(function).parameters.values()
    variadic = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return sum(each.default is each.empty and each.kind not in variadic for each in parameters)


class Saga:
    """The legs of one `async with saga()` block."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._branch: Branch | None = None
        self._legs: list[tuple[_Task, Record, _Undo]] = []
        self._last: Request | None = None

    async def __aenter__(self) -> Self:
        if self._branch or self._last:
            refuse(self._site, "a saga is entered once. Call saga() again")
        self._branch = body_branch(self._site, "saga()")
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
        leg = _accept(site, call, "a leg")
        hand_on(undo)
        undoer = None if undo is None else _Undo(site, undo)
        doubtful: tuple[type[BaseException], ...] = ()
        if in_doubt != ():
            with checking(site):
                doubtful = error_classes(in_doubt, "in_doubt")

        async def perform(branch: Branch) -> Any:
            if self._branch is None or self._branch not in branch.lineage():
                refuse(site, "a leg must be awaited inside its `async with saga()` block")
            task = _Task(enter_label(branch, label, *_identify(leg), site), leg)
            record = await task.finish()
            self._last = task.request
            if undoer and (record.kind == DONE or task.is_in_doubt(doubtful)):
                self._legs.append((task, record, undoer))
            return branch.outcome(task.request, record)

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
        if branch.run.closed or branch.run.block:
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
                record = await leg.finish_with_help(record, _needs_result)
                if record.kind != DONE:
                    continue
                result = branch.outcome(leg.request, record)
            call = undoer.call(result)
            key = f"{leg.request.key}.undo"
            request = branch.at(key, leg.request.own, *_identify(call), leg.request.site)
            request.undo = True
            undo = _Task(request, call)
            record = await undo.finish()
            while record.kind != DONE:
                record = await undo.finish_with_help(record, _undo_failed)


def _needs_result(record: Record) -> Block:
    message = (
        f"the leg {record.key!r} may have had its effect, and its undo needs its result. Resolve "
        "it with that result, with an error if it did not happen, or with a retry"
    )
    return Block("doubt", message, [record.key])


def _undo_failed(record: Record) -> Block:
    error = values.describe_error(record.value)
    message = (
        f"the undo {record.key!r} failed with {error['type']}: {error['message']}. Resume the run "
        "to try it again, or undo it by hand and resolve it with a result"
    )
    return Block("undo", message, [record.key])


def saga() -> Saga:
    """Open a saga: `async with saga() as s: await s.run("label", call, undo=...)`.

    Leaving the block normally completes it. An exception or a cancel undoes the finished legs,
    newest first, and then goes on outward.
    """
    return Saga(caller())
