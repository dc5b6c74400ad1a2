"""One pass over one run: request, perform, journal, record, interpreter, and round again.

It is driven by callbacks, and has no task of its own. Its only tasks are its steps'.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

from everystep import codec
from everystep.errors import DefinitionError
from everystep.logs import log, shown
from everystep.model.claims import Claim
from everystep.model.commands import CancelChild, NewRun, RecordCommand, ReleasePermits
from everystep.model.exits import Exit, Leave
from everystep.model.records import (
    CANCEL,
    CANCELLED,
    DONE,
    READY,
    RENAMED,
    STARTED,
    WAITING,
    Block,
    Record,
)
from everystep.replay.interpreter import Facts, Interpreter
from everystep.replay.requests import Answer, Attempt, Clock, Note, Request, Wait
from everystep.replay.workflows import WorkflowSpec
from everystep.store.batch import Receipt
from everystep.worker import exits
from everystep.worker.execution import Execution
from everystep.worker.lease import Term
from everystep.worker.outbox import Answered, Outbox
from everystep.worker.progress import Publisher
from everystep.worker.waiting import Waiting

if TYPE_CHECKING:
    from everystep.worker.worker import Worker


def _put_in_doubt(requests: list[Request]) -> None:
    for request in requests:
        if isinstance(request.action, Attempt):
            request.action.doubt = True


class Runner:
    __slots__ = (
        "_blocks", "_cancel", "_deadline", "_exit", "_holding", "_is_new", "_queue", "_seat",
        "_waiting", "claim", "executions", "on_progress", "outbox", "over", "run", "signals",
        "spec", "stragglers", "term", "worker",
    )  # fmt: skip

    def __init__(
        self, worker: "Worker", term: Term, claim: Claim, spec: WorkflowSpec, has_seat: bool
    ) -> None:
        self.worker = worker
        self.term = term
        self.claim = claim
        self.spec = spec
        self.signals = claim.wakeups  # nudges seen; parking is refused if there have been more
        self.outbox = Outbox(self)
        self.run: Interpreter = None  # type: ignore[assignment]  # until `begin`
        self.executions: set[Execution] = set()
        self.stragglers: set[Execution] = set()  # timed out, but still running
        self.over = False  # nothing more is started or recorded
        self.on_progress: Callable[[], None] | None = None  # set during a trial
        self._queue: deque[Request] = deque()
        self._blocks: list[Request] = []  # those that only an operator can answer
        self._waiting: Waiting | None = None
        self._seat: bool | None = has_seat  # None while queued for one
        self._cancel = claim.cancel
        self._holding = 0  # nothing new starts until the record with this `seq` is delivered
        self._deadline: asyncio.TimerHandle | None = None
        self._exit: Exit | None = None
        self._is_new = True  # its first turn is still to come

    def begin(self, input: str, records: list[Record]) -> None:
        if self.over:
            return
        claim, worker = self.claim, self.worker
        try:
            for observer in worker.observers:
                observer.claimed(claim)
            facts = Facts(
                claim.id, claim.history, self.spec, input, claim.accepted, claim.by_name,
                claim.shared_buckets(), claim.priority, worker.settings.resources, Publisher(self),
            )  # fmt: skip
            self.run = run = Interpreter(facts, records)
            self.outbox.seq = self.outbox.durable = run.history.last_seq
            if run.history.cancel:
                self._cancel = codec.decode(run.history.cancel.value)
            run.cancel_coming = bool(self._cancel) and not run.history.cancel
            if claim.time_left is not None and not self._cancel:
                self._deadline = worker.loop.call_later(claim.time_left + 0.005, self.nudge)
        except Exception as error:
            self.on_fault(error)
        else:
            worker.turns.give(self)

    def _after_replay(self, requests: list[Request]) -> None:
        run = self.run
        if self.claim.crashes and self.claim.parent:  # to its parent, it may be a cut-off leg
            _put_in_doubt(requests)
        declared = run.renames.entries
        if declared != run.history.renaming.declared and not (run.block or run.ended):
            self.write(None, RENAMED, codec.encode(declared))
        if self._waiting:  # nudged while its history was loading
            self._waiting.refresh()

    # Requests ------------------------------------------------------------------------------------

    def collect(self) -> list[Answered]:
        """The records that the body may have now."""
        answers = self.outbox.take_committed()
        if self.worker.observers or self.on_progress:
            self._report(answers)
        if self._holding and answers and answers[-1][1].seq >= self._holding:
            self._holding = 0
        return answers

    def _report(self, answers: list[Answered]) -> None:
        for _, record in answers:
            for observer in self.worker.observers:
                observer.committed(self.claim, record)
            if self.on_progress and record.kind != STARTED:
                self.on_progress()
            if self._crashes("after", record):
                return

    def act(self) -> None:
        """The body has gone as far as it can."""
        requests = self.run.take_requests()
        if self._is_new:
            self._is_new = False
            self._after_replay(requests)
        self._take(requests)

    def _take(self, requests: Iterable[Request]) -> None:
        run = self.run
        if run.cancel_coming and not (run.cancel_record or self._holding or run.ended or run.block):
            self.write(None, CANCEL, codec.encode(self._cancel))
            self._holding = self.outbox.seq
        for request in requests:
            if request.marked:  # held back now, it would look cut off to the next pass
                assert isinstance(request.action, Attempt)
                Execution.start(self, request, request.action)
            else:
                self._queue.append(request)
        if run.notes and not run.block:
            for request, value in run.notes:
                self.write(request, DONE, value, awaited=False)
            run.notes.clear()
        if run.owed:
            owed, run.owed = run.owed, []
            if self._waiting:
                self._queue += self._waiting.recall(filter(run.is_cancelled, owed))
        self.proceed()

    def proceed(self) -> None:
        """Start what may start, and let go of the run if there is nothing more to do here."""
        queue, run, waiting = self._queue, self.run, self._waiting
        if waiting:
            waiting.poke()
        held = run.block or self._holding or self.worker.draining or (waiting and waiting.barrier)
        while queue and not (held or self._blocks or self.over or run.block):
            if not self._perform(queue[0]):
                break
            queue.popleft()
        if not (self.executions or self.outbox.undelivered or self.over):
            self._rest()

    def _perform(self, request: Request) -> bool:
        """False if the request must wait, and with it all that are behind it."""
        action = request.action
        owed = request.branch.owed and not request.firm
        if owed and self.run.is_cancelled(request) and not self._cancel_child(request):
            self.write(request, CANCELLED, "null")
            return True
        if type(action) is Attempt:
            if not (self._seat or self._get_seat()):
                return False
            Execution.start(self, request, action)
        elif type(action) is Note:
            if request.undo and self.stragglers:  # its leg may yet have its effect
                return False
            if action.kind == STARTED and not (self._seat or self._get_seat()):
                return False
            if action.workflow and not self._prepare(action.workflow, action.effect):
                return False
            self.write(request, action.kind, action.value, action.effect)
        elif isinstance(action, (Wait, Clock)):
            self.waiting.add(request)
        else:
            self._blocks.append(request)
        return True

    def _cancel_child(self, request: Request) -> bool:
        """A wait for a child outlasts a cancel, which is passed on to the child."""
        if isinstance(wait := request.action, Wait) and wait.awaited.child:
            self.outbox.add_extra(CancelChild(wait.awaited.child, str(wait.awaited.token)))
            return True
        return False

    def _prepare(self, spec: WorkflowSpec, new: RecordCommand | None) -> bool:
        assert isinstance(new, NewRun)
        try:
            self.worker.prepare(spec, new, self.claim)
        except DefinitionError as error:
            self.run.block = Block("code", str(error))
        return not self.run.block

    @property
    def waiting(self) -> Waiting:
        if self._waiting is None:
            self._waiting = Waiting(self)
        return self._waiting

    def _get_seat(self) -> bool:
        if self._seat is False:
            self._seat = self.worker.capacity.take() or None
            if self._seat is None:
                self.worker.capacity.wait(self._on_seat)
        return bool(self._seat)

    def _on_seat(self) -> None:
        self._seat = True
        if self.over:
            self._give_seat_back()
        else:
            self.guarded(self.proceed)

    def _give_seat_back(self) -> None:
        if self._seat:
            self._seat = False
            self.worker.capacity.give_back()

    # Records -------------------------------------------------------------------------------------

    def write(
        self,
        request: Request | None,
        kind: str,
        value: str,
        effect: RecordCommand | None = None,
        by: Execution | None = None,
        awaited: bool = True,
        direct: bool = False,
    ) -> Record:
        """Number a record, and send it to the journal. A `direct` one is left to its step."""
        outbox = self.outbox
        outbox.seq = seq = outbox.seq + 1
        if request is None:
            record = Record(seq, "", kind, "", 0, value)
        else:
            if request.ticket and effect is None and kind not in (WAITING, READY, STARTED):
                effect = ReleasePermits(request.ticket)
            number, took = (0, 0.0) if by is None else (by.attempt.number, by.seconds)
            record = Record(
                seq, request.key, kind, request.name, request.digest, value, number, took, effect
            )
        if not (self.over or (self.worker.observers and self._crashes("before", record))):
            if direct:
                outbox.add_direct(request, record)
            else:
                outbox.add(request if awaited else None, record)
        return record

    def on_attempt_ended(self, execution: Execution, answer: Answer | None) -> None:
        if self.over:
            return
        if answer is None or execution in self.stragglers:
            self.executions.discard(execution)
            self.stragglers.discard(execution)
            self.guarded(self.proceed)
            return
        self.executions.remove(execution)
        self.write(execution.request, answer[0], answer[1], None, execution)

    def on_straggler(self, execution: Execution, answer: Answer) -> None:
        self.on_attempt_ended(execution, answer)
        self.stragglers.add(execution)

    def begin_direct(self, execution: Execution, value: str) -> Record | None:
        """Number a record that a step's own transaction commits. None if the pass is over."""
        record = self.write(execution.request, DONE, value, by=execution, direct=True)
        return None if self.over else record

    def end_direct(self, record: Record, committed: bool, receipt: Receipt) -> None:
        self.outbox.end_direct(record, committed)
        self.on_reply(receipt.lost, receipt.cancel, None)

    def on_reply(self, lost: bool, cancel: str | None, exit: Exit | None) -> None:
        try:
            if lost:
                self.lose()
            elif exit is not None:
                self._leave(exit)
            elif not self.over:
                if cancel:
                    self.heed(cancel)
                self.worker.turns.give(self)
        except Exception as error:
            self.on_fault(error)

    def heed(self, cancel: str) -> None:
        if not self._cancel:
            self._cancel = cancel
            self.run.cancel_coming = True

    def nudge(self) -> None:
        """Something has happened to the run in the database."""
        if not self.over:
            self.waiting.refresh()

    def carry_on(self) -> None:
        self._take(())

    def guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self.on_fault(error)

    # Letting go ----------------------------------------------------------------------------------

    def _rest(self) -> None:
        run, claim, waiting = self.run, self.claim, self._waiting
        if run.ended and not run.block:
            # A parent might undo this run, or the successor repeat a step, beside a straggler.
            if not (self.stragglers and (claim.parent or run.successor)):
                self.exit(exits.ending(claim, run, self._cancel))
            return
        stuck = run.block or self._blocks
        # The seat is kept while mail is read, or runs could be claimed faster than they park.
        if stuck or not (self._queue or (waiting and waiting.is_busy)):
            self._give_seat_back()
        if self.stragglers:
            return
        if stuck:
            for request in filter(run.is_cancelled, self._queue):
                self._cancel_child(request)
            block = run.block or exits.operator_block([*self._blocks, *self._queue])
            self.exit(self.blocked(block, by_code=bool(run.block)))
        elif self.worker.draining and (self._queue or not waiting or waiting.is_busy):
            self.exit(Leave(claim.id, "queued", self.signals))
        elif waiting and not self._queue:
            waiting.rest()

    @property
    def is_idle(self) -> bool:
        busy = self.executions or self.stragglers or self.outbox.undelivered or self._queue
        return not (busy or self.over)

    def blocked(self, block: Block, *, by_code: bool) -> Leave:
        leave = Leave(self.claim.id, "blocked", self.signals, cancel_delivered=self.is_cancelled)
        leave.block, leave.waiting_on = exits.storable(block), block.keys
        leave.version = self.spec.version if by_code else None
        return leave

    @property
    def is_cancelled(self) -> bool:
        return bool(self._cancel)

    def exit(self, how: Exit) -> None:
        if not (self.worker.observers and self._crashes("before", how)):
            self._stop()
            if isinstance(how, Leave):
                how.trace = self.claim.trace
            self._exit = how
            self.outbox.add_exit(how)

    def _stop(self) -> None:
        self.over = True
        self._give_seat_back()
        if self._deadline:
            self._deadline.cancel()
        if self._waiting:
            self._waiting.stop()
            self._waiting = None
        if self.run is not None and not self.run.closed:
            self.run.close()

    def _interrupt(self) -> list[asyncio.Task[None]]:
        self._stop()
        self.outbox.discard_unsent()
        running = [*self.executions, *self.stragglers]
        for execution in running:
            execution.interrupt()
        return [execution.task for execution in running]

    def _leave(self, how: Exit | None) -> None:
        if self.on_progress:
            self.on_progress()
        self.worker.left(self, how)
        if how is not None:
            self.outbox.detach()

    def lose(self) -> None:
        """The run is no longer ours, or we cannot stay. Nothing of this pass is an outcome."""
        self._interrupt()
        self._leave(None)

    def abandon(self, how: Leave) -> None:
        """Drop the pass while we still own the run, and let go once no step of it can commit."""
        self._exit = how
        if tasks := self._interrupt():
            stopped = asyncio.gather(*tasks, return_exceptions=True)
            stopped.add_done_callback(lambda _: self.outbox.add_exit(how))
        else:
            self.outbox.add_exit(how)

    def requeue(self) -> None:
        """Drop the pass as a crash would, but without the wait for a lease to run out."""
        self.abandon(Leave(self.claim.id, "queued", self.signals))

    def on_fault(self, error: BaseException) -> None:
        """Our own bug, or a row that Postgres refuses. It must cost no more than this run."""
        log.error("run.faulted", run_id=shown(self.claim.id), exc_info=error)
        if isinstance(self._exit, Leave) and self._exit.block:  # even blocking it has failed
            self.lose()
        else:
            block = Block("storage", f"everystep could not carry this run on: {error!r}")
            self.abandon(self.blocked(block, by_code=True))

    def _crashes(self, when: Literal["before", "after"], write: Record | Exit) -> bool:
        if not any(each.crashes(self.claim, when, write) for each in self.worker.observers):
            return False
        self.requeue()
        return True
