"""A pass: one run's state machine, wired to the journal, the inbox reader, timers and slots."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Protocol

from everystep.errors import UnreadableValue
from everystep.logs import log
from everystep.model.claims import Claim
from everystep.model.commands import NewRun, UsePermits, WithdrawPermits
from everystep.model.exits import Ending, Exit
from everystep.model.records import Record
from everystep.replay import guard
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.interpreter import Interpreter
from everystep.replay.replay import Facts
from everystep.replay.requests import Request
from everystep.store.batch import ALL_WELL, Batch, Receipt, Verdict
from everystep.store.inbox import Inbox, InboxQuery
from everystep.store.payloads import MissingKey
from everystep.worker.attempts import Attempts
from everystep.worker.execution import Execution
from everystep.worker.facilities import Facilities
from everystep.worker.lease import Lease
from everystep.worker.machine import LOADING, RunMachine
from everystep.worker.memory import PER_RECORD, SMALL
from everystep.worker.observer import Observers
from everystep.worker.outbox import Delivery, Outbox, size_of
from everystep.worker.progress import Publisher
from everystep.worker.recovery import Recovery
from everystep.worker.state import StateWriter

# Waking costs a replay, so a run that is slow to replay lingers for longer. That bounds the share
# of its time that goes on replays, however often and for whatever it waits.
LINGER = 0.02
LINGER_PER_RECORD = 0.0002
LINGER_PER_REPLAY = 20
MAX_LINGER = 60.0


class Owner(Protocol):
    """What a pass needs of the worker's other runs."""

    def find(self, id: str) -> "Pass | None": ...

    def prepare(self, spec: WorkflowSpec, run: NewRun, parent: Claim) -> None: ...

    def reserve(self, run: NewRun) -> None: ...

    def started(self, run: NewRun, verdict: Verdict, lease: str | None) -> None: ...

    def published(self, id: str) -> None: ...

    def slot_released(self, run: "Pass") -> None:
        """The pass has given its slot back."""

    def left(self, run: "Pass", exit: Exit | None) -> None: ...


class Pass:
    __slots__ = (
        "_abandoned", "_alarm", "_attempts", "_deadline", "_deliveries", "_fault", "_has_slot",
        "_is_dropped", "_is_part", "_is_sending", "_linger", "_outbox", "_outgoing",
        "_outgoing_through", "_owner", "_parent", "_replay_seconds", "_shared", "_size", "_spec",
        "claim", "handed_over", "has_begun", "held_under", "lease", "machine", "recovery",
        "start_attempt",
    )  # fmt: skip
    wanted = True  # see `journal.Sender`: a pass never gives up on a batch

    def __init__(
        self,
        shared: Facilities,
        owner: Owner,
        lease: Lease,
        claim: Claim,
        spec: WorkflowSpec,
        has_slot: bool,
    ) -> None:
        self.claim = claim
        self.held_under = lease
        self.lease = lease.id
        self.handed_over = False  # its parent was told of its end in memory
        self.has_begun = False
        self._shared = shared
        self._owner = owner
        self._spec = spec
        self._outbox = outbox = Outbox(claim, self._on_write)
        self.machine = RunMachine(claim, spec, outbox, self)
        self.recovery = Recovery(outbox) if claim.crashes else None
        self._attempts = Attempts(shared, lease, self.machine, self)
        self.start_attempt = self._attempts.start
        self._has_slot: bool | None = has_slot  # None while it is in line for one
        self._is_sending = False  # the journal has it in its queue, or has a batch under way
        self._is_part = False  # more was ready than that batch could take
        self._is_dropped = False
        self._abandoned: Sequence[Execution] = ()  # steps that were committing when it was dropped
        self._parent: Pass | None = None  # expects the ending that is under way
        self._deliveries: Sequence[Delivery] = ()  # of the turn that is under way
        self._fault: Exception | None = None
        self._replay_seconds = 0.0
        self._size = claim.size
        # bytes in large writes, and the last one's `seq`
        self._outgoing = self._outgoing_through = 0
        self._deadline: asyncio.TimerHandle | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._linger: asyncio.TimerHandle | None = None
        shared.memory.used += claim.size

    def begin(self, input: str, records: list[Record]) -> None:
        if not self.machine.is_live:
            return
        # A rate counts the run from its beginning, so it must be able to work from then on.
        if self.claim.has_unused_rate and not self._has_slot:
            self._has_slot = self._shared.slots.take() or None
            if not self._has_slot:
                return self._shared.slots.wait(partial(self._begin_in_slot, input, records))
        self.tell(self._load, input, records)
        self.give_turn()

    def _begin_in_slot(self, input: str, records: list[Record]) -> None:
        self._has_slot = True
        if self.machine.is_live:
            self.begin(input, records)
        else:
            self.release_slot()

    def _load(self, input: str, records: list[Record]) -> None:
        shared, claim = self._shared, self.claim
        if shared.observers:
            shared.observers.claimed(claim)
        publisher = Publisher(claim, self._outbox, shared.loop)
        facts = Facts(
            claim.id, claim.history, self._spec, input, claim.accepted, claim.by_name,
            claim.shared_buckets(), claim.priority, shared.settings.resources, publisher,
            crashed=bool(claim.crashes), inherited=claim.held, fair=claim.fair,
            scheduled_at=claim.scheduled_at,
            tags=claim.tags, state_position=claim.state_position, was_stopped=claim.was_stopped,
            set_state=StateWriter(self._outbox, shared.loop), allowed=shared.store.blobs.allowed,
        )  # fmt: skip
        publisher.interpreter = interpreter = Interpreter(facts, records)
        self.has_begun = True
        self.machine.on_loaded(interpreter)
        if claim.has_unused_rate:
            self._outbox.add_command(UsePermits(""))
        for token in interpreter.stray_permits.values():
            self._outbox.add_command(WithdrawPermits(token))
        if claim.attempt_rows:
            self._attempts.rows()
        if claim.time_left is not None and not self.machine.cancel:
            self._deadline = shared.loop.call_later(claim.time_left + 0.005, self.wake)

    def tell(self, event: Callable[..., None], *args: object) -> None:
        """Call one of the machine's events. If that raises, only this run suffers."""
        try:
            event(*args)
        except Exception as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if isinstance(error, MissingKey):  # leave the run to a worker that has the key
            self._shared.store.database.payloads.keyring.shut_out = str(error)
            return self.requeue()
        if not isinstance(error, UnreadableValue):
            log.error("run.faulted", run_id=self.claim.id, exc_info=error)
        self.machine.on_fault(error)

    def wake(self) -> None:
        self.tell(self.machine.on_wakeup)

    def lose(self) -> None:
        """Drop the pass and write nothing: the run is no longer ours, or the worker must stop."""
        self.tell(self.machine.drop, None)

    def requeue(self) -> None:
        """Drop the pass as a crash would, but without the wait for a lease to run out."""
        self.machine.drop(self.machine.queued())

    @property
    def is_committing(self) -> bool:
        """Might a write of this pass still land, although the pass has been dropped?"""
        return self._is_sending or any(each.committing for each in self._abandoned)

    @property
    def running_steps(self) -> list[str]:
        return [request.key for request in self._attempts.running]

    def report_attempts(self) -> None:
        if self.machine.is_live and self._attempts.running:
            self.tell(self._attempts.report_long_ones)

    def step_seconds(self) -> float:
        return self._attempts.seconds()

    # Turns ---------------------------------------------------------------------------------------

    def give_turn(self) -> None:
        if self.machine.is_live:
            self._shared.turns.give(self)

    def take_turn(self) -> None:
        machine = self.machine
        if not machine.is_live:
            return
        self._deliveries = deliveries = self._outbox.take_committed()
        began = time.perf_counter() if machine.state is LOADING and self._outbox.seq else None
        try:
            self._shared.watchdog.watch(machine.interpreter, Interpreter.feed, deliveries)
        except Exception as error:
            self._fault = error
        if began is not None:
            self._replay_seconds = time.perf_counter() - began

    def after_turn(self) -> None:
        machine, deliveries, self._deliveries = self.machine, self._deliveries, ()
        try:
            if self._outgoing and self._outbox.has_delivered(self._outgoing_through):
                self._release_outgoing()
            if self._shared.observers:
                self._report(self._shared.observers, deliveries)
            if self._fault:
                raise self._fault
            if machine.is_live and not machine.on_usual_turn():
                requests = machine.interpreter.take_requests()
                if self.recovery:
                    self.recovery.note_requests(requests)
                machine.on_turn(requests)
        except Exception as error:
            self._fault = None
            self.fail(error)

    def _report(self, observers: Observers, deliveries: Sequence[Delivery]) -> None:
        for _, record in deliveries:
            if self.machine.is_live:
                observers.committed(self.claim, record)
                self._crash_if_told("after", record)

    def _crash_if_told(self, when: Literal["before", "after"], write: Record | Exit) -> None:
        observers = self._shared.observers
        if observers and not self._is_dropped and observers.crashes(self.claim, when, write):
            self.requeue()

    # The machine's commands ----------------------------------------------------------------------

    def now(self) -> float:
        return self._shared.clock.now()

    def take_slot(self) -> bool:
        if self._size > SMALL and self._is_in_the_way():
            self._shared.loop.call_soon(self.tell, self.machine.on_drain)
            return False
        if self._has_slot is False:
            self._has_slot = self._shared.slots.take() or None
            if self._has_slot is None:
                self._shared.slots.wait(self._on_slot)
        return self._has_slot is True

    def _is_in_the_way(self) -> bool:
        """Whether to go back to the queue, because the other runs here fill the memory.

        Its history must have doubled since it was loaded. That keeps the total of all its loads
        under twice its final size.
        """
        memory = self._shared.memory
        is_crowded = memory.used - self._size >= memory.budget
        return is_crowded and self._size > 2 * self.claim.size and not self._attempts.running

    def _on_slot(self) -> None:
        self._has_slot = True
        if self.machine.is_live:
            self.tell(self.machine.advance)
        else:
            self.release_slot()

    def release_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self._owner.slot_released(self)
            self._shared.slots.release()

    def has_called_step(self, request: Request) -> bool:
        return bool(self._attempts.running[request].began)

    def interrupt_attempt(self, request: Request) -> None:
        self._attempts.running[request].interrupt()

    def abandon_attempts(self) -> bool:
        self._is_dropped = True
        self._abandoned = [each for each in self._attempts.running.values() if each.committing]
        return self._attempts.abandon()

    def close_body(self) -> None:
        if not self.has_begun or (interpreter := self.machine.interpreter).closed:
            return
        if interpreter.ending:
            interpreter.close()
        else:  # its `finally` blocks run, and may spin like any other of its code
            watch = partial(self._shared.watchdog.watch, interpreter, lambda body, _: body.close())
            guard.guarded(watch, None)

    def prepare_start(self, spec: WorkflowSpec, run: NewRun) -> None:
        self._owner.prepare(spec, run, self.claim)

    def read_inbox(self, after: float = 0) -> None:
        if not after:
            return self._shared.inboxes.ask(self)
        if self._alarm:
            self._alarm.cancel()
        self._alarm = self._shared.loop.call_later(after, self.wake)

    def linger_time(self) -> float:
        shared = self._shared
        if not shared.settings.lingers or (self._size > SMALL and shared.memory.is_full):
            return 0
        cost = max(LINGER_PER_RECORD * self._outbox.seq, LINGER_PER_REPLAY * self._replay_seconds)
        return min(LINGER + cost, MAX_LINGER)

    def linger(self, seconds: float) -> None:
        if self._linger:
            self._linger.cancel()
        self._linger = self._shared.loop.call_later(seconds, self.tell, self.machine.on_lingered)

    def forget(self, exit: Exit | None) -> None:
        for timer in self._deadline, self._alarm, self._linger:
            if timer:
                timer.cancel()
        if self._outgoing:
            self._release_outgoing()
        if self.recovery:
            self.recovery.ended.set()
        self._shared.memory.release(self._size)
        self._owner.left(self, exit)
        # Without these references to itself, the pass is freed at once and not by the collector.
        self._deadline = self._alarm = self._linger = None
        del self._outbox.on_write, self._attempts, self.start_attempt

    # The inbox reader's recipient ----------------------------------------------------------------

    def query(self) -> InboxQuery | None:
        inbox = self.machine.inbox
        return inbox.query(self.claim.id) if inbox else None

    def receive(self, contents: Inbox | None) -> None:
        if self.machine.is_live:
            self.tell(self.machine.on_inbox, contents)

    # The journal's sender ------------------------------------------------------------------------

    def _on_write(self, write: Record | Exit | None) -> None:
        shared = self._shared
        if not self._is_sending and self._outbox.has_unsent:
            self._is_sending = True
            shared.journal.enqueue(self)
        if type(write) is Record:
            self._size += (size := len(write.value) + PER_RECORD)
            shared.memory.used += size
            if self.recovery:
                self.recovery.note_record(write)
        else:
            size = 0 if write is None else size_of(write)  # type: ignore[arg-type]
        if size > SMALL:
            self._outgoing += size
            self._outgoing_through = self._outbox.seq
            shared.memory.outgoing.change(size)
        if shared.observers and write is not None:
            self._crash_if_told("before", write)

    def _release_outgoing(self) -> None:
        self._shared.memory.outgoing.change(-self._outgoing)
        self._outgoing = 0

    def pack(self) -> Batch:
        outbox = self._outbox
        if batch := outbox.pack_lone_record():
            self._is_part = False
            return batch
        batch = outbox.pack(self._owner.reserve)
        self._is_part = outbox.has_unsent
        if outbox.attempt_rows:
            outbox.attempt_rows.complete(batch)
        if batch.exit and self.claim.parent and type(batch.exit) is Ending:
            parent = self._owner.find(self.claim.parent)
            # A first history's id is also the token that the parent waits for.
            if parent and (inbox := parent.machine.inbox) and inbox.expect_ending(batch.history):
                self._parent = parent
                batch.parent = parent.claim.id, parent.claim.fencing_token
        return batch

    def committed(self, batch: Batch, receipt: Receipt, is_put_off: bool = False) -> None:
        outbox, machine = self._outbox, self.machine
        if batch.is_lone_record and receipt is ALL_WELL and not outbox.has_unsent:
            # Shortcut: after most steps, this is all that the rest of the method would do.
            self._is_sending, outbox.durable = False, batch.records[0].seq
            return self._shared.turns.give(self)
        if not is_put_off:
            self._is_sending = outbox.has_unsent and not receipt.lost
            if self._is_sending:
                self._shared.journal.enqueue(self)
                if self._is_part:  # let Postgres start on the next part first
                    self._shared.loop.call_soon(self._part_committed, batch, receipt)
                    return
        for run in outbox.confirm(batch, receipt):
            self._owner.started(run, receipt.verdict(run), self.lease)
        if outbox.has_news:
            outbox.has_news = False
            self._owner.published(batch.id)
        if self._parent and batch.exit:
            self.handed_over = receipt.handed_over
            self._tell_parent(batch, receipt.handed_over)
        if batch.exit or receipt.lost or receipt.cancel:
            if unread := receipt.unread:
                log.warning(
                    "run.events_unread",
                    run_id=batch.id,
                    workflow=self.claim.workflow,
                    events=unread,
                )
            self.tell(machine.on_receipt, receipt, batch.exit)
        if machine.is_live and machine.state is not LOADING:
            self._shared.turns.give(self)

    def _part_committed(self, batch: Batch, receipt: Receipt) -> None:
        with self._shared.turns:
            self.committed(batch, receipt, is_put_off=True)

    def refused(self, batch: Batch, error: BaseException) -> None:
        for record in batch.records:
            if type(record.command) is NewRun:
                self._owner.started(record.command, "lost", self.lease)
        self._tell_parent(batch, False)
        self._is_sending = self._is_part = False
        self.fail(error)

    def _tell_parent(self, batch: Batch, handed_over: bool) -> None:
        if parent := self._parent:
            self._parent = None
            ending = batch.exit if handed_over else None
            parent.tell(parent.machine.on_child_ended, batch.history, ending)
