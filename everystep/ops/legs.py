"""Running one leg of a saga, or one undo, until it has an outcome."""

from collections.abc import Callable

from everystep import codec
from everystep.model.policies import Retry
from everystep.model.records import CHILD, DONE, FAILED, READY, Block, Record
from everystep.model.sites import Site
from everystep.ops.attempts import Attempts, sit_out
from everystep.ops.children import run_child
from everystep.ops.steps import StepCall
from everystep.replay.calls import Call, discard, refuse
from everystep.replay.requests import Request
from everystep.replay.workflows import WorkflowCall

UNDO_RETRY = Retry(8, delay=1, factor=2)


def accept(site: Site, call: object, what: str) -> StepCall | WorkflowCall:
    if not isinstance(call, StepCall | WorkflowCall):
        discard([call])
        given = call.describe() if isinstance(call, Call) else repr(call)
        refuse(site, f"{what} is the call of a step or of a workflow, not {given}")
    call.spend()
    return call


def identify(call: StepCall | WorkflowCall) -> tuple[str, int]:
    name = call.spec.name if isinstance(call, StepCall) else CHILD + call.spec.name
    return name, codec.digest(call.args, call.kwargs)


class Effort:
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
        if classes and any(isinstance(codec.decode_error(e), classes) for e in self._errors):
            return True
        if isinstance(self._call, StepCall) and self._call.spec.transaction:
            return False  # it has no outcome, so it was rolled back
        cut_off = self._attempts is not None and self._attempts.cut_off
        return cut_off or any(map(codec.is_doubtful, self._errors))
