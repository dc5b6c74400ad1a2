"""One run's writes on their way to the journal, and back in the order of their `seq`."""

from collections import deque
from typing import TYPE_CHECKING

from everystep.core.records import FAILED, NewRun, Record
from everystep.core.requests import Request
from everystep.store.batch import Exit, Extra, Parcel, Published, Reply
from everystep.store.journal import MAX_BYTES, MAX_ROWS

if TYPE_CHECKING:
    from everystep.worker.runner import Runner

Answered = tuple[Request | None, Record]


class Outbox:
    __slots__ = (
        "_busy", "_direct", "_exit", "_extras", "_journal", "_records", "_runner", "durable",
        "lease", "published", "seq", "undelivered",
    )  # fmt: skip
    wanted = True

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner
        self._journal = runner.worker.journal
        self.lease = runner.term.id
        self.seq = 0  # of the newest record
        self.durable = 0  # of the newest record that the journal has committed
        self.undelivered: deque[Answered] = deque()
        self.published = 0  # rows of progress not yet committed
        self._records: list[Record] = []
        self._extras: list[Extra] = []
        self._exit: Exit | None = None
        self._direct: dict[int, bool] = {}  # records in steps' own transactions: committed yet?
        self._busy = False

    def add(self, request: Request | None, record: Record) -> None:
        self.undelivered.append((request, record))
        self._records.append(record)
        if not self._busy:  # `_send`, spelled out because every step comes this way
            self._busy = True
            self._journal.enqueue(self)

    def add_extra(self, extra: Extra) -> None:
        self.published += isinstance(extra, Published)
        self._extras.append(extra)
        self._send()

    def add_exit(self, exit: Exit) -> None:
        self._exit = exit
        self._send()

    def add_direct(self, request: Request, record: Record) -> None:
        """Keep the place of a record that a step's own transaction is about to commit."""
        self.undelivered.append((request, record))
        self._direct[record.seq] = False

    def end_direct(self, record: Record, committed: bool) -> None:
        if committed:
            self._direct[record.seq] = True
        else:
            del self._direct[record.seq]
            self.undelivered = deque(each for each in self.undelivered if each[1] is not record)

    def discard_unsent(self) -> None:
        self._records, self._extras, self._exit = [], [], None

    def detach(self) -> None:
        """After the last write. Breaks the cycle that would leave the run to the collector."""
        del self._runner

    def _send(self) -> None:
        if not self._busy:
            self._busy = True
            self._journal.enqueue(self)

    def pack(self) -> tuple[Parcel, int]:
        """Progress goes before the records that followed it, and the exit after everything."""
        size = count = 0
        extras: list[Extra] = []
        if self._extras:
            for extra in self._extras:
                if count == MAX_ROWS or size > MAX_BYTES:
                    break
                count += 1
                size += len(extra.value) if isinstance(extra, Published) else 0
            extras, self._extras, count = self._extras[:count], self._extras[count:], 0
        records = [] if self._extras else self._records
        for record in records:
            if count == MAX_ROWS or size > MAX_BYTES:
                break
            count += 1
            size += len(record.value)
            if type(record.effect) is NewRun:
                size += len(record.effect.input)
                self._runner.worker.reserve(record.effect)
        records, self._records = records[:count], self._records[count:]
        if self._exit and not (self._records or self._extras):
            size += len(getattr(self._exit, "result", ""))
            extras.append(self._exit)
            self._exit = None
        claim = self._runner.claim
        return Parcel(self, claim.id, claim.number, claim.history, records, extras), size

    def delivered(self, parcel: Parcel, reply: Reply) -> None:
        lost = parcel.n in reply.lost
        for record in parcel.records:
            self.durable = record.seq
            if (new := record.effect) is not None:
                record.effect = None
                if type(new) is NewRun:
                    verdict = "lost" if lost else reply.verdict(new)
                    if verdict == "conflict" and new.conflict:  # as the database has it
                        record.kind, record.value = FAILED, new.conflict
                    self._runner.worker.started(new, verdict, self.lease)
        exit = None
        if parcel.extras:
            exit = parcel.extras[-1] if isinstance(parcel.extras[-1], Exit) else None
            if published := sum(isinstance(each, Published) for each in parcel.extras):
                self.published -= published
                self._runner.worker.published(parcel.id)
        self._busy = False
        if lost:
            self.discard_unsent()
        elif self._records or self._extras or self._exit:
            self._send()
        self._runner.on_reply(lost, reply.cancels.get(parcel.n), exit)

    def refused(self, parcel: Parcel, error: BaseException) -> None:
        for record in parcel.records:
            if type(record.effect) is NewRun:
                self._runner.worker.started(record.effect, "lost", self.lease)
        self._busy = False
        self._runner.on_fault(error)

    def take_committed(self) -> list[Answered]:
        """Replay delivers by `seq`, so a live record waits for every one before it."""
        waiting, direct = self.undelivered, self._direct
        ready = []
        while waiting:
            seq = waiting[0][1].seq
            if not direct.get(seq, seq <= self.durable):
                break
            direct.pop(seq, None)
            ready.append(waiting.popleft())
        return ready
