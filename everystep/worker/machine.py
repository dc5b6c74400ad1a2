"""One run's state machine, for one pass. Events are its `on_` methods, and commands go to its host.

A request of the body's is performed, its record is committed, and the body gets a turn with that
record. Each event changes the state and then calls `advance`, which decides what comes next.

What a cancel does depends on the state that it meets:

- WORKING: the next receipt or inbox read brings it. Its mark is written, and the run is CANCELLING
  until the body has had that mark. Then `on_turn` takes back what the cancel covers.
- WAITING: it is a wake-up, so the run does not park. It reads its inbox, and goes on as above.
- LEAVING, which is how a run parks: nothing here. The exit says how many wake-ups this pass has
  seen. If the cancel committed first, the database has counted more, and queues the run instead of
  parking it. If the exit committed first, the cancel finds a parked run, and queues it. Either way
  the next pass has the cancel in its claim, and begins by writing the mark.
"""

from collections import deque
from collections.abc import Iterable
from enum import Enum, auto
from typing import Final

from everystep import codec
from everystep.errors import DefinitionError, UnreadableValue
from everystep.model.claims import Claim
from everystep.model.commands import CancelChild, NewRun, RecordCommand
from everystep.model.exits import Ending, Exit, Leave
from everystep.model.records import CANCEL, CLOCK, DONE, STARTED, Block, Record
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.endings import Continuation
from everystep.replay.interpreter import Interpreter
from everystep.replay.requests import Answer, Attempt, Clock, Note, Request, Wait
from everystep.store.batch import Receipt
from everystep.store.inbox import Inbox
from everystep.worker import exits
from everystep.worker.host import Host
from everystep.worker.inbox import Answered, RunInbox
from everystep.worker.outbox import Outbox

NEAR_TIMER = 0.5  # a timer this near is always waited out in memory


class State(Enum):
    LOADING = auto()  # claimed, and the body has yet to have a turn
    WORKING = auto()  # something is queued, running, or being committed or read
    CANCELLING = auto()  # a cancel's mark is being committed, and nothing new starts
    WAITING = auto()  # only waits are open. It lingers in memory, in case they are short
    STOPPING = auto()  # the pass is dropped, and its steps are being stopped
    LEAVING = auto()  # its exit is being committed: it ends, parks, blocks or is queued
    GONE = auto()


LOADING, WORKING, CANCELLING, WAITING, STOPPING, LEAVING, GONE = State
TRANSITIONS: Final = {
    LOADING: (WORKING, STOPPING),
    WORKING: (CANCELLING, WAITING, LEAVING, STOPPING),
    CANCELLING: (WORKING, STOPPING),
    WAITING: (WORKING, LEAVING, STOPPING),
    STOPPING: (LEAVING, GONE),
    LEAVING: (GONE, STOPPING),
}


class RunMachine:
    __slots__ = (
        "_attempts", "_blocks", "_cancel_seq", "_exit", "_host", "_lingered_at", "_lingering_at",
        "_must_leave", "_queue", "_reads_first", "_spec", "_stragglers", "cancel", "claim", "inbox",
        "interpreter", "is_live", "outbox", "state", "wakeups",
    )  # fmt: skip
    interpreter: Interpreter  # from `on_loaded` on

    def __init__(self, claim: Claim, spec: WorkflowSpec, outbox: Outbox, host: Host) -> None:
        self.state = LOADING
        self.is_live = True  # in one of the first four states. After those, nothing is recorded
        self.claim = claim
        self.outbox = outbox
        self.inbox: RunInbox | None = None  # most passes never wait
        self.wakeups = claim.wakeups  # how many this pass has seen
        self.cancel = claim.cancel  # why the run is to be cancelled
        self._spec = spec
        self._host = host
        self._queue: deque[Request] = deque()  # not yet performed, in the body's order
        self._blocks: dict[Request, Block] = {}  # only an operator can answer these
        self._attempts: set[Request] = set()
        self._stragglers = 0
        self._cancel_seq = 0  # of the cancel's mark
        # the newest `seq` when lingering began, and ended
        self._lingering_at = self._lingered_at = -1
        self._must_leave = False
        self._reads_first = claim.is_asked  # read the inbox even if the body waits for nothing
        self._exit: Exit | None = None

    def _enter(self, state: State) -> None:
        if state is not self.state:
            assert state in TRANSITIONS[self.state], (self.state, state)
            self.state = state

    # Events --------------------------------------------------------------------------------------

    def on_loaded(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.outbox.seq = self.outbox.durable = interpreter.last_seq
        self._note_cancel(interpreter.cancel_reason or self.cancel)
        if self._reads_first:
            self._open_inbox().is_stale = True

    def on_usual_turn(self) -> bool:
        """A shortcut for `on_turn`, when the body has only gone on to its next step.

        Returns False, having done nothing, in any other case.
        """
        if self._queue or self.inbox or self.cancel or self._blocks or self._must_leave:
            return False
        if self.state is not WORKING or not (request := self.interpreter.take_lone_attempt()):
            return False
        if not self._start_attempt(request):
            self._queue.append(request)
        return True

    def on_turn(self, requests: list[Request]) -> None:
        """The body has had every record that is committed, and has gone as far as it can."""
        interpreter, outbox = self.interpreter, self.outbox
        has_had_mark = self.state is CANCELLING and outbox.has_delivered(self._cancel_seq)
        if has_had_mark or self.state is LOADING:
            self._enter(WORKING)
        if interpreter.has_notes and not interpreter.block:
            for request, kind, value in interpreter.take_notes(self._host.now()):
                self._write(request, (kind, value), awaited=False)
        for request in requests:
            if not request.marked:
                self._queue.append(request)
            elif request.interrupted:
                self._write(request, request.cancellation())
            elif self.is_live:  # held back now, it would look cut off to the next pass
                self._attempts.add(request)
                self._host.start_attempt(request)
                self._take_back(request)
        for request in interpreter.take_cancelled() if self.is_live else ():
            self._take_back(request)
        self.advance()

    def on_attempt_ended(
        self, request: Request, answer: Answer | None, number: int = 0, seconds: float = 0
    ) -> None:
        """With no answer, there is nothing to record: its own transaction has done that."""
        self._attempts.remove(request)
        if answer is None:
            return self.advance()
        # Shortcut: this is `_write`, written out to save a call for each step.
        if self.interpreter.watches_clock:
            self._stamp()
        self.outbox.add(request, answer[0], answer[1], None, number, seconds)

    def on_attempt_moved(self, request: Request) -> None:
        """A drain has stopped it. It leaves no record, and runs again in the next pass."""
        self._queue.append(request)
        self.on_attempt_ended(request, None)

    def on_straggler(self, change: int) -> None:
        """1 for an attempt that has timed out but runs on, and -1 once it has stopped."""
        self._stragglers += change
        self.advance()

    def on_step_commit(
        self, request: Request, value: str, number: int, seconds: float
    ) -> Record | None:
        """Number the record that a step is about to commit itself. None if it must not."""
        self._stamp()
        return self.outbox.add(request, DONE, value, None, number, seconds, direct=True)

    def on_receipt(self, receipt: Receipt, exit: Exit | None) -> None:
        if receipt.lost:
            self.drop(None)
        elif exit is not None and self.state is LEAVING:
            self._finish(exit)
        elif receipt.cancel and self.is_live:
            self._note_cancel(receipt.cancel)

    def on_wakeup(self) -> None:
        """Something has happened to the run in the database."""
        if self.state is LOADING:
            self._reads_first = True
        elif self.is_live:
            self._open_inbox().is_stale = True
            if self.state is WAITING:
                self._enter(WORKING)
            self._host.read_inbox()

    def on_inbox(self, contents: Inbox | None) -> None:
        if contents is None or contents.status != "running":
            return self.drop(None)
        self.wakeups = contents.wakeups
        self._note_cancel(contents.cancel)
        self._write_all(self._open_inbox().receive(contents))
        self.advance()

    def on_child_ended(self, token: str, ending: Ending | None) -> None:
        """A child's end is handed over in memory. With None, it must be read from its row."""
        if self.is_live:
            self._write_all(self._open_inbox().receive_ending(token, ending))
            self.advance()

    def on_lingered(self) -> None:
        self._lingered_at = self._lingering_at
        self.advance()

    def on_drain(self) -> None:
        """Let started steps finish and be recorded, and then hand the run on."""
        self._must_leave = True
        for request in self._attempts if self.is_live else ():
            self._take_back(request)
        self.advance()

    def on_attempts_abandoned(self) -> None:
        if self.state is STOPPING and self._exit is not None:
            self._enter(LEAVING)
            self.outbox.add_exit(self._exit)

    def on_fault(self, error: BaseException) -> None:
        """Our own bug, or a row that Postgres refuses. It must cost no more than this run."""
        if isinstance(self._exit, Leave) and self._exit.block:  # even blocking it has failed
            self.drop(None)
        elif isinstance(error, UnreadableValue):
            self.drop(self.blocked(Block("storage", str(error))))
        else:
            message = f"everystep could not carry this run on: {error!r}"
            self.drop(self.blocked(Block("storage", message)))

    def _note_cancel(self, why: str | None) -> None:
        if why:
            self.cancel = self.cancel or why
            if not self.interpreter.cancel_reason:
                self.interpreter.request_cancel(why)

    # Performing requests -------------------------------------------------------------------------

    def advance(self) -> None:
        """Start whatever may start. If that leaves nothing under way, wait or leave."""
        if not self.is_live or self.state is LOADING:
            return
        interpreter, queue, inbox = self.interpreter, self._queue, self.inbox
        if self.state is WAITING:
            self._enter(WORKING)
        if self.cancel and self.state is WORKING and interpreter.needs_cancel_mark:
            self._enter(CANCELLING)
            self._cancel_seq = self.outbox.seq + 1
            self._write(None, (CANCEL, codec.encode(self.cancel)))
        if inbox and inbox.has_barrier:
            self._write_all(inbox.resume())
        if inbox and inbox.asks:
            self._serve_asks(inbox)
        if not (self._must_leave or (inbox and (inbox.has_barrier or inbox.is_catching_up))):
            while queue and self.state is WORKING and not (interpreter.block or self._blocks):
                if not self._perform(queue[0]):
                    break
                queue.popleft()
        if self.inbox and self.inbox.asks:
            self._serve_asks(self.inbox)
        if self.inbox and self.is_live and (delay := self.inbox.next_read()) is not None:
            self._host.read_inbox(delay)
        if self.state is WORKING and not (self._attempts or self.outbox.undelivered):
            self._settle()

    def _serve_asks(self, inbox: RunInbox) -> None:
        is_leaving = self._must_leave or self._blocks or self.interpreter.ending
        if self.state is WORKING and not is_leaving:
            self._write_all(inbox.serve_asks(self._queue))

    def _perform(self, request: Request) -> bool:
        """False if the request must wait, and with it all that are behind it."""
        action = request.action
        if self.interpreter.is_cancelled(request) and not self._cancel_child(request):
            self._write(request, request.cancellation())
        elif type(action) is Attempt:
            return self._start_attempt(request)
        elif type(action) is Note:
            return self._perform_note(request, action)
        elif isinstance(action, (Wait, Clock)):
            self._open_inbox().open(request, action)
        else:
            assert isinstance(action, Block)
            self._blocks[request] = action
        return True

    def _start_attempt(self, request: Request) -> bool:
        if not self._host.take_slot():
            return False
        self._attempts.add(request)
        self._host.start_attempt(request)
        return True

    def _perform_note(self, request: Request, note: Note) -> bool:
        """Write a record that is already known. False if it has to wait."""
        if request.undo and self._stragglers:  # its leg may yet have its effect
            return False
        if note.kind == STARTED and not self._host.take_slot():
            return False
        if note.workflow:
            assert isinstance(note.command, NewRun)
            try:
                self._host.prepare_start(note.workflow, note.command)
            except DefinitionError as error:
                self.interpreter.stop(str(error))
                return False
        self._write(request, (note.kind, note.value), note.command)
        return True

    def _take_back(self, request: Request) -> None:
        """Stop or withdraw a request that is under way, if a cancel or a drain has reached it."""
        if request.action is None:  # a transactional step has its outcome before its attempt ends
            return
        if request in self._attempts:
            if self.interpreter.interrupts(request) or self._is_to_move(request):
                self._host.interrupt_attempt(request)
        elif not self.interpreter.is_cancelled(request):
            return
        elif self._blocks.pop(request, None):
            self._queue.append(request)
        elif self.inbox and self.inbox.is_open(request) and not self._cancel_child(request):
            self.inbox.withdraw(request)
            self._queue.append(request)

    def _is_to_move(self, request: Request) -> bool:
        """Is its attempt to run in the next pass instead? One that has yet to begin always may."""
        return self._must_leave and (request.can_move or not self._host.has_called_step(request))

    def _cancel_child(self, request: Request) -> bool:
        """If the request waits for a child, cancel that child and give True. The wait goes on."""
        if isinstance(wait := request.action, Wait) and wait.awaited.child:
            self.outbox.add_command(CancelChild(wait.awaited.child, str(wait.awaited.token)))
            return True
        return False

    def _open_inbox(self) -> RunInbox:
        if self.inbox is None:
            self.inbox = RunInbox(self.outbox, self._host.now, self.interpreter.answering)
        return self.inbox

    def _write(
        self,
        request: Request | None,
        answer: Answer,
        command: RecordCommand | None = None,
        awaited: bool = True,
    ) -> None:
        if request is not None and self.interpreter.watches_clock:
            self._stamp()
        self.outbox.add(request, answer[0], answer[1], command, awaited=awaited)

    def _write_all(self, answers: Iterable[Answered]) -> None:
        # A blocked run takes no event. It stays in the database for the pass that goes on.
        for request, answer, command in () if self.interpreter.block else answers:
            self._write(request, answer, command)

    def _stamp(self) -> None:
        """If the body reads `loop.time()`, record the time ahead of the next record."""
        is_wanted = self.is_live and self.interpreter.watches_clock
        if is_wanted and (text := self.interpreter.stamp(self._host.now())):
            self.outbox.add(None, CLOCK, text)

    # Waiting and leaving -------------------------------------------------------------------------

    def _settle(self) -> None:
        """End, block, wait or hand the run on, now that no attempt or record is under way."""
        interpreter, claim, inbox = self.interpreter, self.claim, self.inbox
        ending = None if interpreter.block else interpreter.ending
        # A run whose end lets another go on must outwait its stragglers. Otherwise its parent might
        # undo it, or its successor or the next of its unique value repeat a step, while one runs.
        must_outwait = claim.parent or claim.is_unique or isinstance(ending, Continuation)
        if ending and not (self._stragglers and must_outwait):
            return self._leave(exits.ended(claim.id, ending))
        is_blocked = interpreter.block or self._blocks
        has_work = self._queue or (inbox and inbox.is_busy)
        # The slot is kept while the inbox is read, or runs could be claimed faster than they park.
        if is_blocked or not has_work:
            self._host.release_slot()
        if self._stragglers:
            return
        if is_blocked:
            for request in filter(interpreter.is_cancelled, self._queue):
                self._cancel_child(request)
            block = interpreter.block or exits.operator_block([*self._blocks, *self._queue])
            self._leave(self.blocked(block))
        elif not has_work:
            self._wait(self._open_inbox())
        elif self._must_leave:
            self._leave(self.queued())

    def _wait(self, inbox: RunInbox) -> None:
        """Park the run, unless a wait is likely to end too soon for parking to be worth it."""
        self._enter(WAITING)
        linger = 0 if self._must_leave else self._host.linger_time()
        until, seq = inbox.waits.next_timer(), self.outbox.seq
        if linger and until is not None and until - self._host.now() < max(linger, NEAR_TIMER):
            return
        if not (linger and inbox.waits.is_for_others) or self._lingered_at == seq:
            self._leave(exits.parked(self.claim, self.wakeups, self.cancel, inbox.waits))
        elif self._lingering_at != seq:
            self._lingering_at = seq
            self._host.linger(linger)

    def queued(self) -> Leave:
        return Leave(self.claim.id, "queued", self.wakeups, trace=self.claim.trace)

    def blocked(self, block: Block) -> Leave:
        return exits.blocked(self.claim, self.wakeups, self.cancel, block, self._spec)

    def _leave(self, exit: Exit) -> None:
        if self.is_live:
            self._enter(LEAVING)
            self._stop(exit)
            self.outbox.add_exit(exit)

    def drop(self, exit: Leave | None) -> None:
        """End the pass as a crash would: nothing that is under way becomes an outcome.

        With no exit, the run is no longer ours. An exit is written once no step can commit.
        """
        if self.state is GONE:
            return
        self._enter(STOPPING)
        self._stop(exit)
        self.outbox.discard_unsent()
        has_attempts = self._host.abandon_attempts()
        if exit is None:
            self._finish(None)
        elif not has_attempts:
            self.on_attempts_abandoned()

    def _stop(self, exit: Exit | None) -> None:
        self.is_live, self._exit, self.inbox = False, exit, None
        self.outbox.is_open = False
        self._host.release_slot()
        self._host.close_body()

    def _finish(self, exit: Exit | None) -> None:
        self._enter(GONE)
        self._host.forget(exit)
        del self._host  # so that the pass is freed at once, and not by the cycle collector
