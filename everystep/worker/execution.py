"""One attempt of one step, in a native task of its own.

anyio's cancellation repeats at every await, which would break a step's `finally` and lose asyncpg's
ROLLBACK. So a step is interrupted with `task.cancel()`, once.
"""

import asyncio
import functools
import inspect
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from everystep import codec, logs
from everystep.errors import UnstorableValue
from everystep.logs import log, shown
from everystep.model.records import DONE, DOUBTED, FAILED, RETRYING
from everystep.replay.calls import current
from everystep.replay.context import Context
from everystep.replay.requests import Answer, Attempt, Request, StepSpec
from everystep.worker import transaction

if TYPE_CHECKING:
    from everystep.worker.runner import Runner


class _BadResult(UnstorableValue):
    """The step had its effect, so it is never retried."""


class Execution(Struct, eq=False):
    runner: "Runner"
    request: Request
    attempt: Attempt
    spec: StepSpec
    context: Context
    task: asyncio.Task[None] = None  # type: ignore[assignment]  # until `start`
    seconds: float = 0.0
    timed_out: bool = False
    committing: bool = False  # in its own transaction, and past the point of interrupting
    _in_thread: bool = False

    @staticmethod
    def start(runner: "Runner", request: Request, attempt: Attempt) -> None:
        branch = request.branch
        context = Context(branch, request.key, attempt.number)
        self = Execution(runner, request, attempt, attempt.spec, context)
        # Not through the loop's task factory: an eager one would run the step right here.
        self.task = asyncio.Task(
            self._run(), loop=runner.worker.loop, name="step", context=branch.context.copy()
        )
        runner.executions.add(self)

    def interrupt(self) -> None:
        if not self.committing:
            self.task.cancel()

    async def _run(self) -> None:
        runner, worker = self.runner, self.runner.worker
        current.set(self.context)
        logs.bind(runner.claim.id, self.request.key)
        answer: Answer | None
        try:
            if self.attempt.after_stragglers and runner.stragglers:
                await asyncio.wait([each.task for each in runner.stragglers])
            if worker.observers:
                for observer in worker.observers:
                    self.spec = observer.substitute(self.spec)
            if self.spec.transaction:
                await transaction.perform(self)
                answer = None
            elif self.spec.is_async:
                answer = DONE, await self.call()
            else:
                async with worker.threads.room:  # so that waiting for a thread is not timed
                    answer = DONE, await self.call()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if runner.over or worker.is_being_torn_down():
                return
            answer = None if self.timed_out else self._failure(error)
        if self.timed_out and self not in runner.stragglers:
            answer = self._overdue()
        runner.on_attempt_ended(self, answer)

    async def call(self) -> str:
        """Run the step's own code, and give its result as it will be stored."""
        runner, spec, attempt = self.runner, self.spec, self.attempt
        # A worker that was paused or cut off may have been replaced, and must not start anything.
        while (began := time.monotonic()) > runner.term.good_until:
            await asyncio.sleep(0.05)
        timer = spec.timeout and runner.worker.loop.call_later(spec.timeout, self._time_out)
        try:
            if spec.is_async and not runner.worker.observers:
                result = await spec.function(*attempt.args, **attempt.kwargs)
            else:
                result = await self._call_slowly()
        finally:
            self.seconds = time.monotonic() - began
            if timer:
                timer.cancel()
        try:
            return codec.encode(result)
        except UnstorableValue as error:
            step = f"the step {self.request.key!r} ({spec.name})"
            raise _BadResult(f"{step} returned a value that cannot be stored: {error}") from None

    async def _call_slowly(self) -> Any:
        spec, attempt, request = self.spec, self.attempt, self.request
        call = functools.partial(spec.function, *attempt.args, **attempt.kwargs)
        with ExitStack() as stack:
            for observer in self.runner.worker.observers:
                around = observer.attempting(
                    self.runner.claim, request.key, request.name, attempt.number
                )
                stack.enter_context(around)
            if spec.is_async:
                return await call()
            self._in_thread = True
            result = await self.runner.worker.threads.run(call)
            self._in_thread = False
            if self.timed_out and inspect.iscoroutine(result):
                result.close()
            return await result if inspect.isawaitable(result) and not self.timed_out else result

    def _time_out(self) -> None:
        self.timed_out = True
        self.seconds = self.spec.timeout or 0
        if not self._in_thread:
            self.task.cancel()
        # A slot or a transaction is held until the code really stops.
        if not (self.request.ticket or self.spec.transaction):
            self.runner.on_straggler(self, self._overdue())

    def _overdue(self) -> Answer:
        step = f"the step {self.request.key!r}"
        return self._failure(TimeoutError(f"{step} took over {self.spec.timeout:g} s"))

    def _failure(self, error: BaseException) -> Answer:
        retry, kind = self.attempt.retry, FAILED
        if isinstance(error, _BadResult):
            error = UnstorableValue(*error.args)
        elif retry and isinstance(error, Exception):
            try:
                kind = RETRYING if retry.covers(error) else FAILED
            except Exception as problem:
                error.add_note(f"Not retried, because Retry's on= raised {problem!r}")
        stored = codec.encode_error(error)
        if self.spec.once and not isinstance(error, UnstorableValue) and codec.is_doubtful(stored):
            kind = DOUBTED
        elif self.attempt.doubt and not self.spec.transaction:
            stored = codec.encode_error(error, doubt=True)
        log.warning(
            "step.retrying" if kind == RETRYING else "step.failed",
            run_id=shown(self.runner.claim.id),
            step_id=shown(self.request.key),
            attempt=self.attempt.number,
            error=type(error).__name__,
        )
        return kind, stored
