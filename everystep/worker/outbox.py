"""One run's outbox: its writes on their way to the journal, and back in the order of `seq`."""

from collections import deque
from collections.abc import Callable
from typing import Literal

from everystep.model.claims import Claim
from everystep.model.commands import (
    AnswerAsk,
    Command,
    Message,
    NewRun,
    Publish,
    RecordCommand,
    RefuseAsks,
    ReleasePermits,
    ReportAttempt,
    SendEvent,
    SetState,
    TakeAsk,
)
from everystep.model.exits import Ending, Exit, Leave
from everystep.model.records import DONE, FAILED, KEEP_PERMITS, OUTCOMES, Record
from everystep.replay.requests import Request
from everystep.store.batch import MAX_WEIGHT, ROW, Batch, Receipt
from everystep.worker.attempt_rows import AttemptRows

Delivery = tuple[Request | None, Record]
# Child starts in one batch. Python then begins those while Postgres inserts the next batch.
_MOST_STARTS = 100


def size_of(exit: Exit) -> int:
    if isinstance(exit, Ending):
        return len(exit.result)
    if isinstance(exit, Leave):
        return len(exit.block.message) if exit.block else 0
    return len(exit.run.input)


class Outbox:
    __slots__ = (
        "_claim", "_commands", "_direct", "_exit", "_records", "_state", "_streaming",
        "attempt_rows", "durable", "has_news", "has_unsent", "is_open", "on_write",
        "progress_position", "progress_seq", "publishing", "seq", "undelivered",
    )  # fmt: skip

    def __init__(self, claim: Claim, on_write: Callable[[Record | Exit | None], None]) -> None:
        """`on_write` is told of each write, with None for a command."""
        self.on_write = on_write
        self.is_open = True  # once closed, it takes nothing but an exit
        self.has_unsent = False
        self.seq = 0  # of the newest record
        self.durable = 0  # of the newest record that the journal has committed
        self.undelivered: list[Delivery] = []
        self.progress_seq, self.progress_position = claim.progress_seq, claim.progress_position
        # The steps that have published transient values, and have yet to have an outcome.
        self._streaming = dict.fromkeys(claim.streaming) if claim.streaming else None
        self.publishing = 0  # values of progress and changes of state that are not yet committed
        self.has_news = False  # for watchers or askers, in what has been committed
        self._state: SetState | None = None  # the `SetState` that is waiting in `_commands`
        self.attempt_rows: AttemptRows | None = None  # few runs have any
        self._claim = claim
        self._records: list[Record] = []
        self._commands: deque[Command] | None = None
        self._exit: Exit | None = None
        self._direct: dict[int, bool] = {}  # records in steps' own transactions: committed yet?

    def add(
        self,
        request: Request | None,
        kind: str,
        value: str,
        command: RecordCommand | None = None,
        attempt: int = 0,
        seconds: float = 0,
        awaited: bool = True,
        direct: bool = False,
    ) -> Record | None:
        """Number a record. A `direct` one only has its place kept, for its step to commit it."""
        if not self.is_open:
            return None
        self.seq = seq = self.seq + 1
        if request is None:
            record = Record(seq, "", kind, "", 0, value)
        else:
            if request.permit and command is None and kind not in KEEP_PERMITS:
                command = ReleasePermits(request.permit)
            key, name, digest = request.key, request.name, request.digest
            record = Record(seq, key, kind, name, digest, value, attempt, seconds, command)
        self.undelivered.append((request if awaited else None, record))
        if direct:
            self._direct[seq] = False
        else:
            self._records.append(record)
            self.has_unsent = True
        self.on_write(record)
        if self._streaming and kind in OUTCOMES and record.key in self._streaming:
            self._end_stream(record.key)
        return record if self.is_open else None

    def add_command(self, command: Command) -> None:
        if self.is_open:
            self.publishing += isinstance(command, Publish | SetState)
            self._commands = self._commands or deque()
            self._commands.append(command)
            self.has_unsent = True
            self.on_write(None)

    def publish(
        self, step_id: str | None, attempt: int, value: str, execution: int | None, keep: bool
    ) -> None:
        if step_id is not None and not keep:
            self._streaming = self._streaming or {}
            self._streaming[step_id] = None
        self.progress_seq += 1
        place = self.progress_seq, self.progress_position
        kind: Literal["kept", "transient"] = "kept" if keep else "transient"
        self.add_command(Publish(*place, step_id, attempt, value, execution, kind))

    def _end_stream(self, step_id: str) -> None:
        assert self._streaming
        del self._streaming[step_id]
        self.progress_seq += 1
        place = self.progress_seq, self.progress_position
        self.add_command(Publish(*place, step_id, 0, "null", kind="end"))

    def add_state(self, change: SetState) -> None:
        """Changes gather in one command, so those of one turn commit together."""
        if (unsent := self._state) is None:
            self._state = change
            self.add_command(change)
        elif self.is_open:
            unsent.position = max(unsent.position, change.position)
            unsent.state |= change.state
            unsent.tags |= change.tags

    def add_exit(self, exit: Exit) -> None:
        if self._streaming and type(exit) is not Leave:
            for step_id in list(self._streaming):  # published late, by an attempt that timed out
                self._end_stream(step_id)
        self._exit, self.has_unsent = exit, True
        self.on_write(exit)

    def discard_unsent(self) -> None:
        self._records, self._commands, self._exit = [], None, None
        self.has_unsent = False

    def pack_lone_record(self) -> Batch | None:
        """A shortcut for `pack`, when one record without a command is waiting. Else None."""
        records, claim = self._records, self._claim
        if len(records) != 1 or self._commands or self._exit or self.attempt_rows:
            return None
        if records[0].command is not None:
            return None
        self._records, self.has_unsent, weight = [], False, ROW + len(records[0].value)
        return Batch(claim.id, claim.fencing_token, claim.history, records, (), None, weight, True)

    def pack(self, on_start: Callable[[NewRun], None]) -> Batch:
        """Take the next batch: commands first, then records, and the exit after everything."""
        claim = self._claim
        batch = Batch(claim.id, claim.fencing_token, claim.history)
        if self._commands:
            self._pack_commands(batch, self._commands)
            if self._commands:
                return batch
        records, weight = self._records, batch.weight
        count = starts = 0
        for record in records:
            count += 1
            weight += ROW + len(record.value)
            if record.command is not None and type(new := record.command) is NewRun:
                starts += 1
                weight += len(new.input)
                on_start(new)
            elif type(record.command) is SendEvent:
                weight += len(record.command.value)
            if weight >= MAX_WEIGHT or starts == _MOST_STARTS:
                break
        batch.records = records[:count]
        del records[:count]
        if not records and (exit := self._exit) is not None:
            batch.exit, self._exit = exit, None
            weight += ROW + size_of(exit)
        batch.weight, self.has_unsent = weight, bool(records)
        return batch

    def _pack_commands(self, batch: Batch, waiting: deque[Command]) -> None:
        batch.commands = commands = []
        while waiting and batch.weight < MAX_WEIGHT:
            commands.append(command := waiting.popleft())
            batch.weight += ROW + (len(command.value) if type(command) is Publish else 0)
            if command is self._state:
                batch.weight += sum(map(len, self._state.state.values()))
                self._state = None
            if type(command) is ReportAttempt:
                batch.weight += len(command.checkpoint or "")

    def confirm(self, batch: Batch, receipt: Receipt) -> list[NewRun]:
        """Note that a batch is committed, and give the runs that it was to start."""
        starts = []
        for record in batch.records:
            self.durable = record.seq
            if (new := record.command) is not None:
                record.command = None
                if type(new) is NewRun:
                    starts.append(new)
                    if new.conflict and receipt.verdict(new) == "conflict":
                        record.kind, record.value = FAILED, new.conflict  # as the database has it
                elif isinstance(new, Message):
                    if refusal := receipt.refusal(batch.history, record):
                        record.kind, record.value = new.refusals[refusal]
                    is_refused_ask = type(new) is TakeAsk and record.kind != DONE
                    self.has_news |= is_refused_ask or type(new) is AnswerAsk
        for command in batch.commands:
            self.publishing -= isinstance(command, Publish | SetState)
            self.has_news |= isinstance(command, Publish | RefuseAsks)
        return starts

    def confirm_direct(self, record: Record, committed: bool) -> None:
        """Note whether a step's own transaction committed its record. If not, the record goes."""
        if committed:
            self._direct[record.seq] = True
        else:
            del self._direct[record.seq]
            self.undelivered = [each for each in self.undelivered if each[1] is not record]

    def take_committed(self) -> list[Delivery]:
        """Take the records that the body may have now: committed, as are all before them.

        A replay delivers in the order of `seq`, so a live pass must do the same.
        """
        waiting, direct = self.undelivered, self._direct
        if self.durable == self.seq and not direct:
            self.undelivered = []
            return waiting
        count = 0
        for _, record in waiting:
            if not direct.get(record.seq, record.seq <= self.durable):
                break
            direct.pop(record.seq, None)
            count += 1
        ready = waiting[:count]
        del waiting[:count]
        return ready

    def has_delivered(self, seq: int) -> bool:
        return not self.undelivered or self.undelivered[0][1].seq > seq
