"""Running one leg of a saga, or one undo, until it has an outcome."""

from collections.abc import Callable, Generator
from types import coroutine
from typing import Any

from everystep import codec
from everystep.model.policies import Retry
from everystep.model.records import (
    CHILD,
    DONE,
    DOUBTED,
    FAILED,
    OUTCOMES,
    READY,
    RESOLVED,
    RETRYING,
    WAITING,
    Record,
    awaited_in,
)
from everystep.model.sites import Site
from everystep.ops.attempts import ask_operator, back_off
from everystep.ops.children import child_action
from everystep.ops.step_calls import StepCall
from everystep.replay.branch import Branch
from everystep.replay.calls import Call, discard, refuse
from everystep.replay.digests import digest_of
from everystep.replay.requests import Action, Request, Wait
from everystep.replay.workflows import WorkflowCall

UNDO_RETRY = Retry(8, delay=1, factor=2)


def accept(site: Site, call: object, what: str) -> StepCall | WorkflowCall:
    if not isinstance(call, StepCall | WorkflowCall):
        discard([call])
        given = call.describe() if isinstance(call, Call) else repr(call)
        refuse(site, f"{what} is the call of a step or of a workflow, not {given}")
    call.spend()
    return call


def identify(branch: Branch, call: StepCall | WorkflowCall) -> tuple[str, int]:
    if isinstance(call, StepCall):
        return call.identity(branch)
    return CHILD + call.spec.name, digest_of(call.args, call.kwargs)


class Leg:
    """A leg or an undo: a step or a child, which can be tried again under the same key."""

    def __init__(self, branch: Branch, request: Request, call: StepCall | WorkflowCall) -> None:
        self.request = request
        self._call = call
        self._has_run_before = request.key in branch.replay.history.standing  # a rewind
        self._attempts = None
        if isinstance(call, StepCall):
            undo, request.once = request.undo, call.spec.once
            marks, retry = not (undo or call.spec.transaction), UNDO_RETRY if undo else None
            self._attempts = call.attempts(branch, request.key, marks=marks, retry=retry)

    def next_action(self, request: Request) -> Action:
        if self._attempts:
            return self._attempts.next_action(request)
        assert isinstance(self._call, WorkflowCall)
        last = request.records[-1] if request.records else None
        if last and last.kind == FAILED:
            return back_off(UNDO_RETRY, self._failures())
        if last and last.kind == WAITING and not (awaited := awaited_in(last)).child:
            return Wait(awaited)
        turn = 1 + sum(each.kind == READY for each in request.records)
        return child_action(request, self._call, None, turn)

    def _failures(self) -> int:
        """Of its children, since an operator last asked for another try."""
        count, before = 0, None
        for record in self.request.records:
            is_operators = record.kind == READY and before != WAITING
            count = 0 if is_operators else count + (record.kind == FAILED and before == WAITING)
            before = record.kind
        return count

    @coroutine
    def finish(self, branch: Branch) -> Generator[Any, Any, Record]:
        while True:
            record = yield from branch.perform(self.request, self.next_action)
            is_retried = self.request.undo and not self._attempts and record.kind == FAILED
            if not is_retried or self._failures() >= UNDO_RETRY.attempts:
                return record

    @coroutine
    def finish_with_help(
        self, branch: Branch, reason: str, explain: Callable[[Record], str]
    ) -> Generator[Any, Any, Record]:
        """Block until an operator gives an outcome, or has it tried again with success."""
        request = self.request
        # An undo's result is never read, so whatever the operator gives for it will do.
        function = self._call.spec.function if reason == "doubt" else None

        def next_action(request: Request) -> Action:
            if any(each.kind == READY for each in request.records[asked_at:]):
                return self.next_action(request)
            request.marked, request.permit = False, None
            return ask_operator(request, reason, explain(request.records[asked_at - 1]), function)

        while request.records[-1].kind != DONE:
            asked_at = len(request.records)
            record = yield from branch.perform(request, next_action)
            if all(each.kind in (RESOLVED, *OUTCOMES) for each in request.records[asked_at:]):
                return record
            is_child_undo = request.undo and not self._attempts and record.kind == FAILED
            if is_child_undo and self._failures() < UNDO_RETRY.attempts:
                yield from self.finish(branch)
        return request.records[-1]

    def is_in_doubt(self, also_if: Callable[[BaseException], bool] | None) -> bool:
        if self._has_run_before:
            return True
        records = self.request.records
        errors = [each.value for each in records if each.kind in (RETRYING, DOUBTED, FAILED)]
        if also_if and any(also_if(codec.restore_error(each)) for each in errors):
            return True
        if isinstance(self._call, StepCall) and self._call.spec.transaction:
            return False  # it has no outcome, so it was rolled back
        cut_off = self._attempts is not None and self._attempts.was_cut_off(self.request)
        return cut_off or any(map(codec.is_doubtful, errors))
