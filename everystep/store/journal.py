"""The engine's one writer: whatever is waiting goes out in one statement and one commit."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Hashable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Protocol

import anyio
from anyio.abc import TaskGroup

from everystep.errors import DatabaseError, UnreadableValue
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.exits import Ending
from everystep.model.records import DONE, VOID, Record
from everystep.store.attaching import careful_commit
from everystep.store.backoff import Backoff
from everystep.store.batch import MAX_WEIGHT, ROW, Batch, Receipt
from everystep.store.blobs import BlobGivenUp, Blobs
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS, is_bad_data, is_contention
from everystep.store.offloading import has_large_value, with_references
from everystep.store.shards import Shards
from everystep.store.wire import Commit
from everystep.store.writer import Writer

BULKY_BYTES = 2**16
_PYTHON_PER_BATCH = 25e-6
_PAUSE_FOR_PROBE = 0.1  # after which it is usually known whether a shard is down
_WRITERS = 4  # on a cluster, where a commit is for one shard. Each connects when it is first needed


class Sender(Protocol):
    """Has at most one batch queued or under way, which keeps its writes in order."""

    @property
    def lease(self) -> str | None: ...

    @property
    def wanted(self) -> bool:
        """False once nobody waits for the batch any more."""

    def pack(self) -> Batch:
        """Called at the last moment, so that the batch takes all that has gathered."""

    def committed(self, batch: Batch, receipt: Receipt) -> None: ...

    def refused(self, batch: Batch, error: BaseException) -> None:
        """Postgres will never take this batch."""


class Listener(Protocol):
    def delivering(self) -> AbstractContextManager[object]:
        """Entered around the `committed` calls for one commit."""

    def work_added(self) -> None:
        """A commit has made work, for this worker or another."""


class _StandIn:
    """The sender of a batch's copy, which only keeps the answer."""

    wanted = True
    answer: Receipt | BaseException

    def committed(self, batch: Batch, receipt: Receipt) -> None:
        self.answer = receipt

    def refused(self, batch: Batch, error: BaseException) -> None:
        self.answer = error


class _Group:
    """Batches that are committed together, under one lease."""

    def __init__(self, lease: str | None) -> None:
        self.lease = lease
        self.senders: list[Sender | _StandIn] = []
        self.batches: list[Batch] = []

    def add(self, sender: Sender | _StandIn, batch: Batch) -> None:
        self.senders.append(sender)
        self.batches.append(batch)

    def by_shard(self, shards: Shards) -> list["_Group"]:
        parts = []
        for lot in shards.lots(zip(self.senders, self.batches, strict=True), lambda e: e[1].id):
            parts.append(part := _Group(self.lease))
            for sender, batch in lot:
                if batch.parent and shards.of(batch.parent[0]) != shards.of(batch.id):
                    batch.parent = None  # an end is handed over only within a shard
                part.add(sender, batch)
        return parts

    def split(self) -> list["_Group"]:
        """Split off the batches that may wait on a user's transaction, or else split in half."""
        sides = [_names_a_run(batch) for batch in self.batches]
        if len(set(sides)) == 1:
            sides = [2 * at >= len(sides) for at in range(len(sides))]
        parts = _Group(self.lease), _Group(self.lease)
        for side, sender, batch in zip(sides, self.senders, self.batches, strict=True):
            parts[side].add(sender, batch)
        return list(parts)


def _names_a_run(batch: Batch) -> bool:
    """Whether it starts a run under a chosen id, which an open transaction may hold."""
    if any(type(each) is NewRun and each.id != each.origin for each in batch.commands):
        return True
    return any(type(each.command) is NewRun and each.command.conflict for each in batch.records)


def _is_bulky(batch: Batch) -> bool:
    return batch.weight - ROW * (len(batch.records) + len(batch.commands)) > BULKY_BYTES


class Journal:
    """Commits small batches on its own connections.

    Batches that are large, locked or refused go through the pool, so that they hold nothing up.
    """

    def __init__(self, database: Database, listener: Listener) -> None:
        self._database = database
        self._listener = listener
        self._shards = database.shards
        self._writers = [Writer(database) for _ in range(_WRITERS)]
        self._queue: deque[Sender] = deque()
        self._bulky: deque[tuple[str | None, Sender, Batch]] = deque()
        self._has_bulky = asyncio.Event()
        self._wake: asyncio.Future[None] | None = None
        self._round_trip = 1e-3
        # Commits that may wait for a lock take turns, so as to leave connections for the worker.
        self._turns: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def warm_up(self) -> None:
        """Connect, and have Postgres plan a commit, before any run waits for that.

        It ends a run that does not exist, and so writes nothing. Call it before any `enqueue`.
        """
        id = ids.new_id()
        batch = Batch(id, 1, id, [Record(1, "", VOID, "", 0, "null")], (), Ending(id, DONE, "null"))
        if not self._shards.is_distributed:  # where it might wait for a node that is down
            with suppress(*DRIVER_ERRORS):
                await self._writers[0].commit(Commit(id, [batch], None), self._database.timeout)

    def enqueue(self, sender: Sender) -> None:
        self._queue.append(sender)
        if (wake := self._wake) is not None:
            self._wake = None
            if not wake.done():
                wake.set_result(None)

    def withdraw(self, sender: Sender) -> None:
        """Drop a sender that has given up, so that a long outage does not pile them up."""
        with suppress(ValueError):
            self._queue.remove(sender)

    async def run(self, tasks: TaskGroup) -> None:
        tasks.start_soon(self._run_bulky, tasks)
        tasks.start_soon(self._shards.watch)
        answered = 0
        try:
            while True:
                while not self._queue:
                    answered = 0
                    self._wake = asyncio.get_running_loop().create_future()
                    await self._wake
                if self._shards.is_distributed:
                    await self._write_by_shard(tasks, self._gather(len(self._queue)))
                else:
                    answered = await self._write(tasks, self._gather(answered), self._writers[0])
        finally:
            for writer in self._writers:
                writer.drop()

    async def _write_by_shard(self, tasks: TaskGroup, group: _Group) -> None:
        parts = deque(group.by_shard(self._shards))

        async def write(writer: Writer) -> None:
            while parts:
                if self._shards.is_down((part := parts.popleft()).batches[0].id):
                    tasks.start_soon(self._try_part, tasks, part)
                else:
                    await self._write(tasks, part, writer)

        if len(parts) <= 1:
            return await write(self._writers[0])
        async with anyio.create_task_group() as writing:
            for writer in self._writers[: len(parts)]:
                writing.start_soon(write, writer)

    def _gather(self, answered: int) -> _Group:
        queue = self._queue
        # With everything in one commit, Python and Postgres take turns to sit idle. Two halves keep
        # both busy, which pays once Python's share outweighs a second round trip.
        active = len(queue) + answered
        most = (active + 1) // 2 if active * _PYTHON_PER_BATCH > self._round_trip else active
        group, weight = _Group(lease := queue[0].lease), 0
        senders, batches = group.senders, group.batches
        for _ in range(min(most, len(queue))):
            if queue[0].lease != lease or weight >= MAX_WEIGHT:
                break
            sender = queue.popleft()
            batch = sender.pack()
            if batch.weight > BULKY_BYTES and _is_bulky(batch):
                self._bulky.append((lease, sender, batch))
                self._has_bulky.set()
            else:
                senders.append(sender)
                batches.append(batch)
                weight += batch.weight
        return group

    async def _write(self, tasks: TaskGroup, group: _Group, writer: Writer) -> int:
        """Commit a group. Returns how many of its receipts the event loop has yet to act on."""
        if not group.batches:
            return 0
        database = self._database
        if not database.payloads.keyring.can_store:
            tasks.start_soon(self._try_part, tasks, group)
            return 0
        began = time.perf_counter()
        try:
            commit = Commit(group.lease, group.batches, database.payloads.sealer())
            try:
                text = await writer.commit(commit, database.timeout)
            except DRIVER_ERRORS as error:
                self._shards.doubt(error)
                if self._may_be_partial(error):
                    raise
                text = await database.persist(partial(writer.commit, commit), self._may_be_partial)
        except DRIVER_ERRORS as error:
            tasks.start_soon(self._isolate, tasks, group, error)
            return 0
        self._round_trip = min(self._round_trip * 1.01, time.perf_counter() - began)
        # One run's many records, as from a fork, make as much work as many runs do.
        answered = max(len(group.batches), len(group.batches[0].records))
        if self._queue:  # let Postgres start on the next commit first
            asyncio.get_running_loop().call_soon(self._deliver, group, commit, text)
            return answered
        self._deliver(group, commit, text)
        if self._queue:
            return answered
        await asyncio.sleep(0)  # quick steps end in this turn of the loop
        return 0

    def _may_be_partial(self, error: BaseException) -> bool:
        """Might the error come from only some batches, so that the others could commit?"""
        return is_bad_data(error) or self._will_pass(error)

    def _will_pass(self, error: BaseException) -> bool:
        return is_contention(error) or self._shards.may_be_down(error)

    async def _run_bulky(self, tasks: TaskGroup) -> None:
        while True:
            await self._has_bulky.wait()
            self._has_bulky.clear()
            while self._bulky:
                await self._write_bulky(tasks)

    async def _write_bulky(self, tasks: TaskGroup) -> None:
        group, weight = _Group(lease := self._bulky[0][0]), 0
        while self._bulky and self._bulky[0][0] == lease and weight < MAX_WEIGHT:
            _, sender, batch = self._bulky.popleft()
            if not sender.wanted:
                sender.refused(batch, TimeoutError())
            elif self._database.objects and has_large_value(batch):
                tasks.start_soon(self._write_large, tasks, lease, sender, batch)
            else:
                group.add(sender, batch)
                weight += batch.weight
        for part in group.by_shard(self._shards):
            if self._shards.is_down(part.batches[0].id):
                tasks.start_soon(self._try_part, tasks, part)
            elif error := await self._write_aside(part):
                tasks.start_soon(self._isolate, tasks, part, error)

    async def _write_large(
        self, tasks: TaskGroup, lease: str | None, sender: Sender, batch: Batch
    ) -> None:
        """Its blobs first. It is alone, since the storage may be slow or down."""
        group, stand_in = _Group(lease), _StandIn()
        try:
            async with Blobs(self._database).writing(lease=lease) as writing:
                group.add(stand_in, await with_references(batch, writing))
                await self._try_part(tasks, group)
        except BlobGivenUp:
            stand_in.answer = Receipt(lost=True)
        except Exception as error:
            stand_in.answer = error
        if isinstance(stand_in.answer, Receipt):
            with self._listener.delivering():
                sender.committed(batch, stand_in.answer)
        else:
            sender.refused(batch, stand_in.answer)

    async def _write_aside(self, group: _Group) -> BaseException | None:
        """Commit on a pooled connection, or give the error that some batch is to blame for."""

        async def attempt(timeout: float) -> Any:
            return await self._database.attempt("commit", *commit.arguments, timeout=timeout)

        try:
            commit = await careful_commit(self._database, group.lease, group.batches)
            rows = await self._database.persist(attempt, unless=self._may_be_partial)
        except (*DRIVER_ERRORS, DatabaseError, UnreadableValue) as error:
            return error
        self._deliver(group, commit, rows[0][0])
        return None

    async def _isolate(self, tasks: TaskGroup, group: _Group, error: BaseException) -> None:
        """Find the batch at fault by halving. If it only met a lock, keep trying."""
        if len(group.batches) > 1:
            if self._shards.may_be_down(error):
                await asyncio.sleep(_PAUSE_FOR_PROBE)
            parts = group.by_shard(self._shards)
            for part in parts if len(parts) > 1 else group.split():
                tasks.start_soon(self._try_part, tasks, part)
            return
        [sender], [batch], backoff = group.senders, group.batches, Backoff()
        while self._will_pass(error) and sender.wanted:
            await backoff.wait()
            await self._shards.until_up(batch.id)
            [group] = group.by_shard(self._shards)
            async with self._turns["again", _names_a_run(batch)]:
                if (again := await self._write_aside(group)) is None:
                    return
            error = again
        sender.refused(batch, error)

    async def _try_part(self, tasks: TaskGroup, part: _Group) -> None:
        """Commit part of a group through the pool, and narrow it down further if that fails."""
        await self._shards.until_up(part.batches[0].id)
        async with self._turns["first", _names_a_run(part.batches[0])]:
            error = await self._write_aside(part)
        if error:
            await self._isolate(tasks, part, error)

    def _deliver(self, group: _Group, commit: Commit, text: str | None) -> None:
        receipts, made_work = commit.read(text)
        with self._listener.delivering():
            for sender, batch, receipt in zip(group.senders, group.batches, receipts, strict=True):
                sender.committed(batch, receipt)
        if made_work:
            self._listener.work_added()
