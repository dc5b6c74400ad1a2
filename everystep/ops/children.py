"""`child`, `spawn` and `continue_as`: operations that start runs."""

from collections.abc import Generator
from typing import Any, NoReturn, TypeVar

from everystep import codec
from everystep.errors import RunConflict
from everystep.model import ids
from everystep.model.actions import START_AGAIN
from everystep.model.commands import NewRun
from everystep.model.keys import Key
from everystep.model.records import (
    BUILTIN,
    CANCELLED,
    CHILD,
    DONE,
    FAILED,
    READY,
    WAITING,
    Awaited,
    awaited_in,
    cancellation,
)
from everystep.model.sites import Site
from everystep.ops.operation import Operation, Pending, enter_label, not_performed, operation
from everystep.replay.branch import Branch
from everystep.replay.calls import built, caller, refuse
from everystep.replay.digests import digest_of
from everystep.replay.endings import Continue
from everystep.replay.requests import Action, Answer, Note, Request, Wait, waiting
from everystep.replay.workflows import Run, WorkflowCall, fingerprint, workflow_call

R = TypeVar("R")

_BRANCHES_PER_SLOT = 32


def _accept(what: str, site: Site, call: object) -> WorkflowCall:
    try:
        return workflow_call(call, what)
    except TypeError as error:
        refuse(site, str(error))


def _new_run(
    request: Request,
    call: WorkflowCall,
    id: str | None,
    held: list[str] | None,
    turn: int = 1,
    is_child: bool = True,
) -> NewRun:
    """The row for a child or a spawned run. Without `id`, one is derived from the key."""
    replay = request.branch.replay
    history = replay.facts.history
    new = call.new_run(id, held, replay.facts.allowed)
    new.priority, new.tags = replay.facts.priority, replay.facts.tags or None
    new.fair = new.fair or replay.facts.fair
    if id is None:
        key = replay.history.renaming.original(request.key)
        slot = _slot_near(history, Key(key)) if is_child and ids.is_placed(history) else None
        new.id = _derived_id(history, f"{key}\0{turn}", slot)
        while new.id in replay.history.abandoned:
            new.id = _derived_id(history, f"\0{new.id}", slot)
    else:
        conflict = RunConflict(f"the run {id!r} exists already, with another workflow or input")
        new.conflict = codec.encode_error(conflict)
    if ids.is_placed(history):
        new.origin = ids.in_slot(new.origin, ids.slot_of(new.id))
    return new


def _derived_id(history: str, seed: str, slot: int | None) -> str:
    # The history's id starts with a time. Reusing that keeps siblings together in the index.
    id = history[:12] + ids.derived_id(history, seed)[:20]
    return id if slot is None else ids.in_slot(id, slot)


def _slot_near(history: str, key: Key) -> int:
    """The slot for a child: its parent's, so that one commit can write both.

    The branches of a wide fork spread over the slots that follow.
    """
    return ids.slot_of(history) + sum(index // _BRANCHES_PER_SLOT for _, index in key.forks())


def child_action(
    request: Request, call: WorkflowCall, id: str | None = None, turn: int = 1, join: object = None
) -> Action:
    """Start a child, unless that is recorded, and then wait for its end."""
    last = request.records[-1] if request.records else None
    if last is None or last.kind != WAITING:
        return _start(request, call, id, turn)
    is_fresh = last.seq > request.branch.replay.history.last_seq
    return _ChildWait(awaited_in(last), join, last.seq if is_fresh else 0)


def _start(request: Request, call: WorkflowCall, id: str | None, turn: int) -> Note:
    facts = request.branch.replay.facts
    try:
        new = _new_run(request, call, id, facts.held, turn)
    except Exception as error:
        return not_performed(request, error)
    new.parent, new.token = facts.id, new.origin
    return Note(*waiting(Awaited(token=new.token, child=new.id)), new, call.spec)


class _ChildWait(Wait):
    """Waits for a child, and turns its end into the parent's record."""

    def answer(self, request: Request, status: str, value: str) -> Answer:
        if status == START_AGAIN:
            return READY, "null"
        if status != CANCELLED:
            return status, value
        gently = value == '"cancel"'
        if gently and (request.interrupted or request.branch.gives_way(request)):
            return request.cancellation()
        error = cancellation(str(self.awaited.child), value)
        return FAILED, codec.encode_error(error, doubt=not gently)


class _Child(Operation):
    label: str
    flow: WorkflowCall
    id: str | None

    def __await__(self) -> Generator[Any, Any, Any]:
        branch, flow = self.begin(), self.flow
        digest = digest_of(flow.args, flow.kwargs)
        request = enter_label(branch, self.label, CHILD + flow.spec.name, digest, self.site)
        record = yield from branch.perform(request, self._next_action)
        return (yield from branch.outcome(request, record))

    def _next_action(self, request: Request) -> Action:
        fork = request.scope.group
        is_alone = fork and fork.ends_together and fork.parts[request.scope.index] is self
        return child_action(request, self.flow, self.id, 1, is_alone and fork)


def child(label: str, call: Run[R], /, id: str | None = None) -> Pending[R]:
    """Start a child run and park until it ends: its result, its exception, or `RunCancelled`."""
    site = caller()
    flow = _accept("child", site, call)
    return built(_Child(site, None, "child", label, flow, id))


def spawn(call: Run[Any], /, id: str | None = None) -> Pending[str]:
    """Start an independent run, exactly once, and give its id."""
    site = caller()
    flow = _accept("spawn", site, call)

    def start(request: Request) -> Note:
        try:
            new = _new_run(request, flow, id, None, is_child=False)
        except Exception as error:
            return not_performed(request, error)
        new.fingerprint = fingerprint(new.workflow, new.input)  # so that `child` can join it
        return Note(DONE, codec.encode(new.id), new, flow.spec)

    async def perform(branch: Branch) -> Any:
        digest = digest_of(flow.args, flow.kwargs)
        request = branch.enter(None, f"{BUILTIN}spawn {flow.spec.name}", digest, site)
        return await branch.outcome(request, await branch.perform(request, start))

    return operation("spawn", site, perform)  # type: ignore[no-any-return]


def continue_as(call: Run[Any], /) -> Pending[NoReturn]:
    """Go on as this call, under the same run id and with an empty history.

    It never returns: it unwinds the body, whose `finally` steps run, as a `BaseException` does.
    """
    site = caller()
    flow = _accept("continue_as", site, call)

    async def perform(branch: Branch) -> None:
        if branch.scope.group or branch.replay.sagas:
            refuse(site, "continue_as cannot be used inside a saga or a branch. Move it after them")
        branch.replay.continued_at = site
        raise Continue(flow)

    return operation("continue_as", site, perform)  # type: ignore[no-any-return]
