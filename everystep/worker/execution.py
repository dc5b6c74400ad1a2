"""One attempt of one step: calling its code, stopping it, and wording its failure."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from time import monotonic
from typing import Any, Protocol

from msgspec import Struct

from everystep import codec
from everystep.errors import UnstorableValue
from everystep.logs import log
from everystep.model.claims import Claim
from everystep.model.records import DOUBTED, FAILED, RETRYING
from everystep.offload import off_loop
from everystep.replay.context import StepContext
from everystep.replay.definitions import StepSpec
from everystep.replay.requests import Answer, Attempt, Request
from everystep.worker.facilities import Facilities
from everystep.worker.lease import Lease
from everystep.worker.threads import Job

_UNOBSERVED = nullcontext()


class BadResult(Exception):
    """A step's result cannot be stored. The step has had its effect, so it is not retried."""

    def __init__(self, error: UnstorableValue) -> None:
        self.error = error


class Owner(Protocol):
    def use_permits(self, execution: "Execution") -> None:
        """The step's code is about to be called."""

    def on_timeout(self, execution: "Execution") -> None: ...


class Execution(Struct, eq=False):
    shared: Facilities
    lease: Lease
    claim: Claim
    request: Request
    attempt: Attempt
    spec: StepSpec
    context: StepContext
    owner: Owner
    task: asyncio.Task[None] = None  # type: ignore[assignment]  # until it is started
    seconds: float = 0.0
    began: float = 0.0  # when its code was called, if it has been
    timed_out: bool = False
    interrupted: bool = False
    committing: bool = False  # in its own transaction, and past the point of stopping
    _job: Job | None = None
    _overdue_by: str = ""
    _silence: asyncio.TimerHandle | None = None

    def interrupt(self) -> None:
        """Stop the attempt as a timeout would. Its task ends once its code has really stopped."""
        if not (self.interrupted or self.timed_out):
            self.interrupted = True
            self._stop_code()

    def abandon(self) -> None:
        """Stop the attempt for good. Its task ends at once, even if its thread runs on."""
        self.interrupted = True
        self.context.stop(is_dropped=True)
        if self._job:
            self.shared.threads.write_off(self._job)
        self._cancel_task()

    def _watch_heartbeats(self, longest: float) -> None:
        """Time out after `longest` without a heartbeat.

        The timer sets itself again each time that it fires, so a heartbeat need not touch it.
        """
        left = max(self.began, self.context.heartbeat_at) + longest - (now := monotonic())
        if left > 0:
            self._silence = self.shared.loop.call_later(left, self._watch_heartbeats, longest)
        else:
            self._time_out(now - self.began, f"gave no heartbeat for {longest:g} s")

    def _time_out(self, seconds: float, how: str = "") -> None:
        if self.timed_out:
            return
        self.seconds, self._overdue_by = seconds, how or f"took over {seconds:g} s"
        if not self.interrupted:  # a second cancel would cut its clean-up short
            self.timed_out = True
            self._stop_code()
            self.owner.on_timeout(self)

    def _stop_code(self) -> None:
        self.context.stop(is_dropped=self.timed_out)
        if self._job:
            self.shared.threads.write_off(self._job)
        else:
            self._cancel_task()

    def _cancel_task(self) -> None:
        # A task that is cancelled before its first run never reports its end. Such a task is left
        # alone, since it checks `interrupted` before it calls the step.
        is_new = inspect.getcoroutinestate(self.task.get_coro()) == inspect.CORO_CREATED  # type: ignore[arg-type]
        if not (self.committing or is_new):
            self.task.cancel()

    @property
    def may_begin(self) -> bool:
        """A worker that was paused or cut off may have been replaced, and must start nothing."""
        return monotonic() <= self.lease.good_until

    async def wait_for_lease(self) -> None:
        while not self.may_begin:
            await asyncio.sleep(0.05)

    async def call(self) -> str:
        """Run the step's own code, and give its result as it will be stored."""
        spec, attempt = self.spec, self.attempt
        # Shortcut: for an `async def` step without options, the first branch below is all that
        # `_call_with_options` would do.
        if (
            spec.is_simple
            and spec.is_async
            and type(attempt.kwargs) is dict
            and not (self.interrupted or self.shared.observers)
            and (began := monotonic()) <= self.lease.good_until
        ):
            args, kwargs = attempt.arguments()
            self.began = began
            try:
                result = await spec.function(*args, **kwargs)
            finally:
                self.seconds = monotonic() - began
        else:
            result = await self._call_with_options()
        try:
            if (blobs := self.shared.store.blobs).offloads:
                return await blobs.encode(result)
            return codec.encode(result, blobs.allowed)
        except UnstorableValue as error:
            step = f"the step {self.request.key!r} ({spec.name})"
            problem = type(error)(f"{step} returned a value that cannot be stored: {error}")
            raise BadResult(problem) from None

    async def _call_with_options(self) -> Any:
        shared, spec, request = self.shared, self.spec, self.request
        if self.interrupted:  # before its task ran, so no cancel would end the waits below
            raise asyncio.CancelledError
        if not spec.is_async:
            await shared.threads.take_place()  # first, so that the wait for it is not timed
        try:
            args, kwargs = self.attempt.arguments()
            if type(kwargs) is codec.Unfinished:
                args, kwargs = await off_loop(codec.finish_copies, args, kwargs)
            if not self.may_begin:
                await self.wait_for_lease()
            if self.interrupted:
                raise asyncio.CancelledError
        except BaseException:
            if not spec.is_async:
                shared.threads.give_place_back()
            raise
        self.began = monotonic()
        if request.permit:
            self.owner.use_permits(self)
        timer = spec.timeout and shared.loop.call_later(spec.timeout, self._time_out, spec.timeout)
        if spec.heartbeat:
            self._watch_heartbeats(spec.heartbeat)
        call, observers = functools.partial(spec.function, *args, **kwargs), shared.observers
        try:
            with (
                observers.attempting(self.claim, request.key, request.name, self.attempt.number)
                if observers
                else _UNOBSERVED
            ):
                return await (call() if spec.is_async else self._call_in_thread(call))
        finally:
            self.seconds = monotonic() - self.began
            if timer:
                timer.cancel()
            if self._silence:
                self._silence.cancel()

    async def _call_in_thread(self, call: Callable[[], Any]) -> Any:
        threads = self.shared.threads
        try:
            self._job = threads.start(call)
        except RuntimeError:  # the system has no thread to give
            threads.give_place_back()
            raise
        result, error = await self._job.ended
        self._job = None
        if error is not None:
            raise error
        if not inspect.isawaitable(result):
            return result
        if not (self.timed_out or self.interrupted):
            return await result
        if inspect.iscoroutine(result):
            result.close()
        raise asyncio.CancelledError

    def overdue(self) -> Answer:
        """The record for an attempt that timed out."""
        return self.failure(TimeoutError(f"the step {self.request.key!r} {self._overdue_by}"))

    def failure(self, error: BaseException) -> Answer:
        """The record for an attempt that raised: it has failed, will be retried, or is in doubt."""
        error = codec.displaced(error)
        retry, kind = self.attempt.retry, FAILED
        if isinstance(error, BadResult):
            error = error.error
        elif retry and isinstance(error, Exception):
            try:
                kind = RETRYING if retry.covers(error) else FAILED
            except Exception as problem:
                codec.add_note(error, f"Not retried, because Retry's on= raised {problem!r}")
        pause = None
        if retry and kind == RETRYING:
            try:
                pause = retry.asked_pause(error, self.attempt.number)
            except Exception as problem:
                codec.add_note(error, f"The usual pause follows: Retry's delay= raised {problem!r}")
        stored = codec.encode_error(error, pause=pause)
        if self.spec.once and not isinstance(error, UnstorableValue) and codec.is_doubtful(stored):
            kind = DOUBTED
        elif self.attempt.doubt and not self.spec.transaction:
            stored = codec.encode_error(error, doubt=True, pause=pause)
        log.warning(
            "step.retrying" if kind == RETRYING else "step.failed",
            run_id=self.claim.id,
            step_id=self.request.key,
            attempt=self.attempt.number,
            error=type(error).__name__,
        )
        return kind, stored
