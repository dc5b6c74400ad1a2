"""`child`, `spawn` and `continue_as`: operations that start runs."""

from collections.abc import Generator
from types import coroutine
from typing import Any, NoReturn, TypeVar

from everystep import codec
from everystep.errors import RunConflict
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.records import (
    BUILTIN,
    CANCELLED,
    CHILD,
    DONE,
    FAILED,
    WAITING,
    Awaited,
    Record,
    cancellation,
)
from everystep.model.sites import Site
from everystep.ops.operation import Operation, Pending, awaited_in, enter_label, operation, waiting
from everystep.replay.branch import Branch
from everystep.replay.calls import built, caller, refuse
from everystep.replay.requests import Answer, Note, Request, Wait
from everystep.replay.workflows import Run, WorkflowCall, workflow_call

R = TypeVar("R")


def _accept(what: str, site: Site, call: object) -> WorkflowCall:
    try:
        return workflow_call(call, what)
    except TypeError as error:
        refuse(site, str(error))


def _new_run(
    request: Request, call: WorkflowCall, id: str | None, held: list[str] | None, turn: int = 1
) -> NewRun:
    run = request.branch.run
    new = call.new_run(id, held)
    new.priority = run.facts.priority
    if id is None:
        history, key = run.facts.history, run.history.renaming.original(request.key)
        # Led by the history's time, so that siblings lie together in the index.
        new.id = history[:12] + ids.derived_id(history, f"{key}\0{turn}")[:20]
    else:
        conflict = RunConflict(f"the run {id!r} exists already, with another workflow or input")
        new.conflict = codec.encode_error(conflict)
    return new


@coroutine
def run_child(
    request: Request, call: WorkflowCall, id: str | None = None, turn: int = 1, join: object = None
) -> Generator[Request, Record, Record]:
    """Start a child, unless that is recorded, and wait for the record of its end."""
    branch = request.branch
    if is_fresh := request.key not in branch.run.unreached:
        request.action = _start(request, call, id, turn)
        record = yield request
    else:
        record = branch.take(request) or (yield request)
    if record.kind != WAITING:
        return record
    if request.key in branch.run.unreached:
        return branch.take(request) or (yield request)
    request.action = _ChildWait(awaited_in(record), join, record.seq if is_fresh else 0)
    return (yield request)


def _start(request: Request, call: WorkflowCall, id: str | None, turn: int) -> Note:
    facts = request.branch.run.facts
    try:
        new = _new_run(request, call, id, facts.held, turn)
    except Exception as error:
        return Note(FAILED, codec.encode_error(error))
    new.parent, new.token = facts.id, new.origin
    return Note(*waiting(Awaited(token=new.token, child=new.id)), new, call.spec)


class _ChildWait(Wait):
    def answer(self, request: Request, status: str, value: str) -> Answer:
        if status != CANCELLED:
            return status, value
        gently = value == '"cancel"'
        if gently and request.branch.run.is_cancelled(request):
            return CANCELLED, "null"
        error = cancellation(str(self.awaited.child), value)
        return FAILED, codec.encode_error(error, doubt=not gently)


class _Child(Operation):
    label: str
    flow: WorkflowCall
    id: str | None

    def __await__(self) -> Generator[Any, Any, Any]:
        branch, flow = self.begin(), self.flow
        digest = codec.digest(flow.args, flow.kwargs)
        request = enter_label(branch, self.label, CHILD + flow.spec.name, digest, self.site)
        fork = branch.outer
        alone = fork and not (fork.limit or fork.stop_on) and fork.parts[branch.index] is self
        record = yield from run_child(request, flow, self.id, 1, alone and fork)
        return branch.outcome(request, record)


def child(label: str, call: Run[R], /, id: str | None = None) -> Pending[R]:
    """Start a child run and park until it ends: its result, its exception, or `RunCancelled`."""
    site = caller()
    flow = _accept("child", site, call)
    return built(_Child(site, None, "child", label, flow, id))


def spawn(call: Run[Any], /, id: str | None = None) -> Pending[str]:
    """Start an independent run, exactly once, and give its id."""
    site = caller()
    flow = _accept("spawn", site, call)

    async def perform(branch: Branch) -> Any:
        digest = codec.digest(flow.args, flow.kwargs)
        request = branch.enter(None, f"{BUILTIN}spawn {flow.spec.name}", digest, site)
        if (record := branch.take(request)) is None:
            try:
                new = _new_run(request, flow, id, None)
                start = Note(DONE, codec.encode(new.id), new, flow.spec)
            except Exception as error:
                start = Note(FAILED, codec.encode_error(error))
            record = await branch.ask(request, start)
        return branch.outcome(request, record)

    return operation("spawn", site, perform)  # type: ignore[no-any-return]


@coroutine
def _hand_over(call: WorkflowCall) -> Generator[Any, Any, None]:
    yield call


def continue_as(call: Run[Any], /) -> Pending[NoReturn]:
    """Go on as this call, under the same run id and with an empty history. It never returns."""
    site = caller()
    flow = _accept("continue_as", site, call)

    async def perform(branch: Branch) -> None:
        if branch.outer or branch.sagas:
            refuse(site, "continue_as cannot be used inside a saga or a branch. Move it after them")
        if branch.run.closed:
            branch.run.refuse_closed()
        await _hand_over(flow)

    return operation("continue_as", site, perform)  # type: ignore[no-any-return]
