"""One run's writes on their way to the journal, and back in the order of their `seq`."""

from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING

from everystep.model.commands import Command, NewRun, Publish
from everystep.model.exits import Ending, Exit
from everystep.model.records import FAILED, Record
from everystep.replay.requests import Request
from everystep.store.batch import MAX_WEIGHT, ROW, Batch, Receipt

if TYPE_CHECKING:
    from everystep.worker.runner import Runner
    from everystep.worker.waiting import Waiting

Answered = tuple[Request | None, Record]
_MOST_STARTS = 100  # in one parcel, so that Python begins them while Postgres inserts the next
_seq = attrgetter("seq")


class Outbox:
    __slots__ = (
        "_busy", "_direct", "_exit", "_extras", "_is_part", "_journal", "_parent", "_records",
        "_runner", "durable", "handed_over", "lease", "published", "seq", "undelivered",
    )  # fmt: skip
    wanted = True

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner
        self._journal = runner.worker.journal
        self.lease = runner.term.id
        self.seq = 0  # of the newest record
        self.durable = 0  # of the newest record that the journal has committed
        self.undelivered: list[Answered] = []
        self.published = 0  # rows of progress not yet committed
        self._records: list[Record] = []
        self._extras: list[Command] = []
        self._exit: Exit | None = None
        self._direct: dict[int, bool] = {}  # records in steps' own transactions: committed yet?
        self._parent: Waiting | None = None  # expects the ending that is under way
        self._busy = False
        self._is_part = False  # more records were ready than the batch under way could take
        self.handed_over = False  # the parent was told of the end in memory

    def add(self, request: Request | None, record: Record) -> None:
        self.undelivered.append((request, record))
        self._records.append(record)
        if not self._busy:  # `_send`, spelled out because every step comes this way
            self._busy = True
            self._journal.enqueue(self)

    def add_extra(self, extra: Command) -> None:
        self.published += isinstance(extra, Publish)
        self._extras.append(extra)
        self._send()

    def add_exit(self, exit: Exit) -> None:
        self._exit = exit
        self._send()

    def add_direct(self, request: Request | None, record: Record) -> None:
        """Keep the place of a record that a step's own transaction is about to commit."""
        self.undelivered.append((request, record))
        self._direct[record.seq] = False

    def end_direct(self, record: Record, committed: bool) -> None:
        if committed:
            self._direct[record.seq] = True
        else:
            del self._direct[record.seq]
            self.undelivered = [each for each in self.undelivered if each[1] is not record]

    def discard_unsent(self) -> None:
        self._records, self._extras, self._exit = [], [], None

    def detach(self) -> None:
        """After the last write. Breaks the cycle that would leave the run to the collector."""
        del self._runner

    def _send(self) -> None:
        if not self._busy:
            self._busy = True
            self._journal.enqueue(self)

    def pack(self) -> Batch:
        """Progress goes before the records that followed it, and the exit after everything."""
        claim, records = self._runner.claim, self._records
        weight = starts = 0
        extras: list[Command] | tuple[()] = ()
        if self._extras:
            extras = []
            for extra in self._extras:
                extras.append(extra)
                weight += ROW + (len(extra.value) if type(extra) is Publish else 0)
                if weight >= MAX_WEIGHT:
                    break
            del self._extras[: len(extras)]
            if self._extras:
                return Batch(claim.id, claim.fencing_token, claim.history, (), extras, None, weight)
        self._records = []
        for record in records:
            weight += ROW + len(record.value)
            if record.command is not None and type(new := record.command) is NewRun:
                starts += 1
                weight += len(new.input)
                self._runner.worker.reserve(new)
            if weight >= MAX_WEIGHT or starts == _MOST_STARTS:
                count = bisect_right(records, record.seq, key=_seq)
                records, self._records = records[:count], records
                del self._records[:count]
                break
        parcel = Batch(claim.id, claim.fencing_token, claim.history, records, extras, None, weight)
        if self._records:
            self._is_part = True
        elif (exit := self._exit) is not None:
            parcel.exit = exit
            self._exit = None
            parcel.weight += ROW
            if type(exit) is Ending:
                parcel.weight += len(exit.result)
                if claim.parent:
                    self._alert_parent(claim.parent, parcel)
        return parcel

    def _alert_parent(self, id: str, parcel: Batch) -> None:
        parent = self._runner.worker.runners.get(id)
        # A first history's id is also the token that the parent waits for.
        if parent and not parent.over and parent.waiting.expect(parcel.history):
            self._parent = parent.waiting
            parcel.parent = id, parent.claim.fencing_token

    def committed(self, parcel: Batch, reply: Receipt, is_followed: bool = False) -> None:
        lost = reply.lost
        if not is_followed and self._is_part and not lost:
            self._is_part = False
            self._journal.enqueue(self)  # let Postgres start on the next part first
            self._runner.worker.loop.call_soon(self._part_delivered, parcel, reply)
            return
        for record in parcel.records:
            self.durable = record.seq
            if (new := record.command) is not None:
                record.command = None
                if type(new) is NewRun:
                    verdict = reply.verdict(new)
                    if verdict == "conflict" and new.conflict:  # as the database has it
                        record.kind, record.value = FAILED, new.conflict
                    self._runner.worker.started(new, verdict, self.lease)
        if parcel.commands or parcel.exit:
            self._extras_delivered(parcel, reply)
        self._busy = is_followed
        if lost:
            self.discard_unsent()
        elif self._records or self._extras or self._exit:
            self._send()
        self._runner.on_reply(lost, reply.cancel, parcel.exit)

    def _part_delivered(self, parcel: Batch, reply: Receipt) -> None:
        with self._runner.worker.turns:
            self.committed(parcel, reply, is_followed=True)

    def _extras_delivered(self, parcel: Batch, reply: Receipt) -> None:
        if self.published and (count := sum(type(each) is Publish for each in parcel.commands)):
            self.published -= count
            self._runner.worker.published(parcel.id)
        if type(ending := parcel.exit) is Ending:
            self.handed_over = reply.handed_over
            self._tell_parent(parcel, ending if reply.handed_over else None)

    def _tell_parent(self, parcel: Batch, ending: Ending | None) -> None:
        if (parent := self._parent) is not None:
            self._parent = None
            parent.hear(parcel.history, ending)

    def refused(self, parcel: Batch, error: BaseException) -> None:
        for record in parcel.records:
            if type(record.command) is NewRun:
                self._runner.worker.started(record.command, "lost", self.lease)
        self._tell_parent(parcel, None)
        self._busy = self._is_part = False
        self._runner.on_fault(error)

    def take_committed(self) -> list[Answered]:
        """Replay delivers by `seq`, so a live record waits for every one before it."""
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
