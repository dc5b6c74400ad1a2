"""One run's attempts, each in a task of its own, and what their ends mean to its state machine."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol

from everystep import codec, logs
from everystep.errors import UndecodableValue, UnreadableValue
from everystep.model.cancelled import Cancelled
from everystep.model.commands import UsePermits
from everystep.model.records import CANCELLED, DONE, NOT_BEGUN, READY
from everystep.replay.branch import current
from everystep.replay.context import StepContext
from everystep.replay.requests import Answer, Attempt, Request
from everystep.worker.attempt_rows import LONG, AttemptRows
from everystep.worker.execution import BadResult, Execution
from everystep.worker.facilities import Facilities
from everystep.worker.lease import Lease
from everystep.worker.machine import RunMachine
from everystep.worker.memory import SMALL
from everystep.worker.transaction import TransactionalStep


class _BadCheckpoint(Exception):
    """A checkpoint cannot be decoded. That blocks the run, as an unreadable outcome does."""


class Driver(Protocol):
    """What the attempts need of their pass."""

    def give_turn(self) -> None: ...

    def fail(self, error: BaseException) -> None: ...


def _is_due_to_the_stop(execution: Execution, error: BaseException) -> bool:
    """Is this error only the result of the step's being interrupted, and so not a failure?

    In an interruptible step any error is, since libraries turn cancels into errors of their own.
    """
    if execution.spec.interruptible:
        return not isinstance(error, BadResult)
    return isinstance(error, asyncio.CancelledError | Cancelled)


class Attempts:
    __slots__ = ("_driver", "_lease", "_machine", "_seconds", "_shared", "running", "stragglers")

    def __init__(
        self, shared: Facilities, lease: Lease, machine: RunMachine, driver: Driver
    ) -> None:
        self.running: dict[Request, Execution] = {}
        self.stragglers: set[Execution] = set()  # recorded as timed out, but still running
        self._shared = shared
        self._lease = lease
        self._machine = machine
        self._driver = driver
        self._seconds = 0.0

    def start(self, request: Request) -> None:
        shared = self._shared
        attempt: Attempt = request.action  # type: ignore[assignment]
        self.running[request] = execution = Execution(
            shared, self._lease, self._machine.claim, request, attempt, attempt.spec,
            StepContext(request, attempt), self,
        )  # fmt: skip
        context = request.context.copy()
        execution.task = shared.supervisor.start_step(self._run(execution), context, self)

    def abandon(self) -> bool:
        """Stop every attempt, with no outcome. Returns whether there were any."""
        executions = [*self.running.values(), *self.stragglers]
        for execution in executions:
            execution.abandon()
        return bool(executions)

    def seconds(self) -> float:
        """How long its steps have taken so far. Of those that are running, the oldest counts."""
        oldest = next(iter(self.running.values()), None)
        return self._seconds + (time.monotonic() - oldest.began if oldest and oldest.began else 0)

    def rows(self) -> AttemptRows:
        machine, outbox = self._machine, self._machine.outbox
        if outbox.attempt_rows is None:
            outbox.attempt_rows = AttemptRows(machine.claim, machine.interpreter.original_key)
        return outbox.attempt_rows

    def report_long_ones(self) -> None:
        long_ago = time.monotonic() - LONG
        for execution in list(self.running.values()):
            if 0 < execution.began <= long_ago or execution.context.saved:
                self._report(execution)

    def _report(self, execution: Execution) -> None:
        outbox, offset = self._machine.outbox, self._shared.clock.now() - time.monotonic()
        request, context, began = execution.request, execution.context, execution.began
        if command := self.rows().report(request, context, began, outbox.seq, offset):
            outbox.add_command(command)

    async def _pass_checkpoint_on(self, rows: AttemptRows, execution: Execution) -> None:
        request = execution.request
        if key := rows.unread(request):
            try:
                stored = await self._shared.store.checkpoints.read(execution.claim, key)
            except UnreadableValue as error:
                self._driver.fail(error)  # the pass ends, so this is no outcome of the step's
                raise
            rows.note_read(request, stored)
        try:
            execution.context.inherited = codec.decode(rows.checkpoint(request) or "null")
        except UndecodableValue as error:
            problem = f"the checkpoint of {request.key!r} cannot be read by this code: {error}"
            raise _BadCheckpoint(problem) from None

    async def _prepare(self, execution: Execution) -> Callable[[], None] | None:
        """The rarer preparations: wait for stragglers, load a checkpoint, reserve memory.

        Returns the function that releases the reservation, if it made one.
        """
        shared, outgoing = self._shared, self._shared.memory.outgoing
        if self.stragglers and execution.attempt.after_stragglers and not execution.interrupted:
            await asyncio.wait([each.task for each in self.stragglers])
        if (rows := self._machine.outbox.attempt_rows) and not execution.interrupted:
            await self._pass_checkpoint_on(rows, execution)
        if shared.observers:
            execution.spec = shared.observers.substitute(execution.spec)
        size = outgoing.expected.get((execution.claim.workflow, execution.request.name))
        return await outgoing.reserve(size) if size and not execution.interrupted else None

    async def _run(self, execution: Execution) -> None:
        """The whole of an attempt's task."""
        shared, machine = self._shared, self._machine
        current.set(execution.context)
        logs.bind(machine.claim.id, execution.request.key)
        value = error = release = None
        try:
            outgoing, rows = shared.memory.outgoing, machine.outbox.attempt_rows
            if self.stragglers or rows or outgoing.expected or shared.observers:
                release = await self._prepare(execution)
            if execution.spec.transaction:
                await TransactionalStep(execution, machine, self._driver.give_turn).perform()
            else:
                value = await execution.call()
                if release or len(value) > SMALL:
                    outgoing.note_result(machine.claim.workflow, execution.request.name, len(value))
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = raised
        try:
            if error is None or not shared.supervisor.is_being_torn_down():
                self._on_ended(execution, value, error)
        finally:
            del error  # its traceback holds this frame
            if release:
                release()
        shared.supervisor.step_ended(execution.task)

    def _on_ended(
        self, execution: Execution, value: str | None, error: BaseException | None
    ) -> None:
        """Tell the machine how an attempt ended: with `value`, with `error`, or with neither.

        Neither means that it was transactional, and has committed its own record.
        """
        machine, request = self._machine, execution.request
        if not machine.is_live or self.running.get(request) is not execution:
            self._remove(execution)
            if machine.is_live:
                machine.on_straggler(-1)
            return
        del self.running[request]
        self._seconds += execution.seconds
        number = execution.attempt.number
        answer: Answer | None = None
        if value is not None and not execution.timed_out:
            return machine.on_attempt_ended(request, (DONE, value), number, execution.seconds)
        if execution.context.saved and (error is not None or execution.timed_out):
            self._report(execution)
        if execution.timed_out and (value is not None or error is not None):
            answer = execution.overdue()
        elif error is None:
            if (rows := machine.outbox.attempt_rows) and (end := rows.settle(request.key)):
                machine.outbox.add_command(end)  # its own transaction has committed its outcome
        elif execution.interrupted and _is_due_to_the_stop(execution, error):
            if not machine.interpreter.interrupts(request):
                if request.marked and not execution.began:  # or it would look cut off
                    return machine.on_attempt_ended(request, (READY, NOT_BEGUN))
                return machine.on_attempt_moved(request)
            # The record has an attempt's number only if the code began, and so may have had its
            # effect.
            answer, number = request.cancellation(), number if execution.began else 0
            if not (execution.began or request.interrupted):
                answer = CANCELLED, "null"  # there is no doubt, even about a `once` step
        elif isinstance(error, _BadCheckpoint):
            machine.interpreter.stop(str(error))
        elif isinstance(error, BadResult) and isinstance(error.error, codec.SecretValue):
            machine.interpreter.stop(str(error.error))
        else:
            answer = execution.failure(error)
        machine.on_attempt_ended(request, answer, number, execution.seconds)

    def _remove(self, execution: Execution) -> None:
        """Forget an attempt whose end is not recorded: a straggler, or one of a dropped pass."""
        if self.running.get(execution.request) is execution:
            del self.running[execution.request]
        self.stragglers.discard(execution)
        if not (self._machine.is_live or self.running or self.stragglers):
            self._machine.on_attempts_abandoned()

    def on_timeout(self, execution: Execution) -> None:
        """Record the timeout at once. The attempt's code may run on, as a straggler."""
        machine, request = self._machine, execution.request
        # A permit or a transaction is held until the code really stops.
        if not machine.is_live or request.permit or execution.spec.transaction:
            return
        self.stragglers.add(self.running.pop(request))
        try:
            if execution.context.saved:
                self._report(execution)
            answer, number = execution.overdue(), execution.attempt.number
            machine.on_attempt_ended(request, answer, number, execution.seconds)
            machine.on_straggler(1)
        except Exception as error:
            self._driver.fail(error)

    def use_permits(self, execution: Execution) -> None:
        """A rate counts from the real start, however long ago its permit was granted."""
        if any(limit.per for limit in execution.spec.limits):
            self._machine.outbox.add_command(UsePermits(str(execution.request.permit)))

    def on_lost(self, task: asyncio.Task[None]) -> None:
        """Someone has cancelled the task before it ran, or the code around its step has failed."""
        error = None if task.cancelled() else task.exception()
        if self._shared.supervisor.is_being_torn_down():
            return
        for execution in (*self.running.values(), *self.stragglers):
            if execution.task is task:
                self._remove(execution)
        if isinstance(error, Exception):
            self._driver.fail(error)
        elif self._machine.is_live:
            self._machine.drop(self._machine.queued())
