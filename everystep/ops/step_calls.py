"""The call of a step: recorded in a body, and a plain call anywhere else."""

import inspect
import sys
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any

from everystep import codec
from everystep.errors import DefinitionError, UndecodableValue
from everystep.model.policies import Retry
from everystep.model.records import DONE
from everystep.offload import call_in_thread
from everystep.ops.attempts import Attempts
from everystep.ops.operation import check_label
from everystep.replay.branch import Branch, current
from everystep.replay.calls import Call
from everystep.replay.context import StepContext
from everystep.replay.definitions import StepSpec
from everystep.replay.digests import combined, digest_of
from everystep.replay.requests import Attempt
from everystep.replay.scopes import NameRefused

_digest, _decode, _isolate = codec.fine_digest, codec.decode, codec.isolate
_current, _handling = current.get, sys.exception

# In a sandbox: gives a step with its stub, if any, for the calls that a running step makes.
stand_in: ContextVar[Callable[[StepSpec], StepSpec] | None] = ContextVar(
    "everystep.stand_in", default=None
)


class StepCall(Call):
    spec: StepSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    own: str | None
    labelled: bool = False
    digest: int | None = None  # set only if it differs from the digest of `args` and `kwargs`

    def describe(self) -> str:
        return f"the step {self.spec.name}"

    def __await__(self) -> Generator[Any, Any, Any]:
        branch = _current()
        if type(branch) is not Branch or self.state is not None:
            self.spend()
            if type(branch) is not Branch:
                return (yield from self._plain_call().__await__())
        self.state = True
        replay, scope, spec = branch.replay, branch.scope, self.spec
        replay.unused.pop(self, None)
        try:
            key = scope.next_key(self.own, self.site)
        except NameRefused as refusal:
            replay.halt(str(refusal))
        keep = self.kept(branch) if spec.takes_self else replay.kept
        # Shortcut: this is `identity` and `digest_of`, written out to save their calls.
        if self.digest is not None:
            digest = self.digest
        elif (digest := _digest(self.args, self.kwargs, keep)) < 0:
            digest = combined(codec.digest(self.args, self.kwargs), digest)
        record = replay.unreached.pop(key, None)
        # Shortcut for the commonest case in a replay: the call is unchanged, its only record is a
        # result, and that record is the next one due. The block below has the same effect as
        # `branch.at`, `branch.perform` and `branch.outcome` would then have, at half the cost.
        if (
            record is not None
            and record.seq < replay.loop.horizon
            and record.digest == digest
            and record.name == spec.name
            and record.kind == DONE
            and record.next is None
            and not scope.edited
            and _handling() is None
        ):
            branch.busy_at = place = replay.delivered
            replay.delivered = record.place = place + 1
            replay.seen[key] = replay.last = record
            try:
                return _decode(record.value)
            except UndecodableValue as error:
                branch.cannot_read(record, error)
        if record is not None:
            replay.unreached[key] = record
        if self.labelled:
            check_label(branch, self.own, self.site)
        request = branch.at(key, self.own, spec.name, digest, self.site)
        if record is None and not (spec.retry or spec.once or spec.transaction or spec.limits):
            # Shortcut: all that `Attempts` would ask for a new step without options.
            args, kwargs = _isolate(self.args, self.kwargs, keep)
            request.action = Attempt(spec, args, kwargs, 1, None)
            record = yield from branch.perform(request, None)
        else:
            request.once = spec.once
            record = yield from branch.perform(request, self.attempts(branch, key).next_action)
        if record.kind == DONE:
            return branch.result(record)
        return (yield from branch.outcome(request, record))

    def kept(self, branch: Branch) -> tuple[Any, ...]:
        """The objects that the step gets uncopied: the engine's resources, and its `self`."""
        kept = branch.replay.kept
        return (*self.args[:1], *kept) if self.spec.takes_self else kept

    def identity(self, branch: Branch) -> tuple[str, int]:
        """The name and the digest of its records."""
        if self.digest is not None:
            return self.spec.name, self.digest
        return self.spec.name, digest_of(self.args, self.kwargs, self.kept(branch))

    def attempts(
        self, branch: Branch, key: str, *, marks: bool = False, retry: Retry | None = None
    ) -> Attempts:
        """The step's `Attempts`. Arguments are copied now, as other tasks may change them later."""
        args, kwargs, keep = self.args, self.kwargs, self.kept(branch)
        last = branch.replay.unreached.get(key)
        while last and last.next:
            last = last.next
        if last is None or last.kind != DONE:
            args, kwargs = codec.isolate(args, kwargs, keep)
        return Attempts(self.spec, args, kwargs, keep, marks=marks, retry=retry)

    def run_here(self) -> Any:
        """Call the function on this thread, with nothing recorded, retried or timed."""
        around = _current()
        if self.spec.once and isinstance(around, StepContext) and not around.once:
            raise DefinitionError(
                f"{self.describe()} runs at most once, but the step {around.step_id!r} around it "
                "may run again. Await it in the body, or make that step run at most once too"
            )
        spec = stubbed(self.spec) if (stubbed := stand_in.get()) else self.spec
        return spec.function(*self.args, **self.kwargs)

    async def _plain_call(self) -> Any:
        if self.spec.is_async:
            return await self.run_here()
        result = await call_in_thread(self.run_here)
        return await result if inspect.isawaitable(result) else result
