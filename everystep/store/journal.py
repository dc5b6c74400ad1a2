"""The engine's one writer: whatever is waiting goes out in one statement and one commit."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Protocol

from anyio.abc import TaskGroup

from everystep.store.batch import MAX_WEIGHT, Batch, Receipt
from everystep.store.database import DRIVER_ERRORS, Database, is_bad_data, is_contention
from everystep.store.wire import Commit
from everystep.store.writer import Writer

_PYTHON_PER_BATCH = 25e-6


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


class _Group:
    """Batches that are committed together."""

    def __init__(self, lease: str | None, senders: list[Sender], batches: list[Batch]) -> None:
        self.lease = lease
        self.senders = senders
        self.batches = batches
        self.commit = Commit(lease, batches)

    def halves(self) -> list["_Group"]:
        middle = len(self.batches) // 2
        parts = slice(middle), slice(middle, None)
        return [_Group(self.lease, self.senders[part], self.batches[part]) for part in parts]


def _is_someones_fault(error: BaseException) -> bool:
    return is_bad_data(error) or is_contention(error)


class Journal:
    def __init__(self, database: Database, listener: Listener) -> None:
        self._database = database
        self._listener = listener
        self._writer = Writer(database)
        self._queue: deque[Sender] = deque()
        self._wake: asyncio.Future[None] | None = None
        self._round_trip = 1e-3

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
        loop, database, writer = asyncio.get_running_loop(), self._database, self._writer
        answered = 0
        group: _Group | None
        try:
            while True:
                while not self._queue:
                    answered, group = 0, None
                    self._wake = loop.create_future()
                    await self._wake
                lease, senders, batches = self._gather(answered)
                began = time.perf_counter()
                group = _Group(lease, senders, batches)
                del senders, batches
                try:
                    try:
                        text = await writer.commit(group.commit.arguments, database.timeout)
                    except DRIVER_ERRORS as error:
                        if _is_someones_fault(error):
                            raise
                        text = await self._repeat(group, writer.commit)
                except DRIVER_ERRORS as error:
                    tasks.start_soon(self._isolate, tasks, group, error)
                    continue
                self._round_trip = min(self._round_trip * 1.01, time.perf_counter() - began)
                # One run's many records, as from a fork, make as much work as many runs do.
                answered = max(len(group.batches), len(group.batches[0].records))
                if self._queue:  # let Postgres start on the next commit first
                    loop.call_soon(self._deliver, group, text)
                else:
                    self._deliver(group, text)
                    if not self._queue:
                        answered = 0
                        await asyncio.sleep(0)  # quick steps end in this turn of the loop
        finally:
            writer.drop()

    def _gather(self, answered: int) -> tuple[str | None, list[Sender], list[Batch]]:
        queue = self._queue
        # With everything in one commit, Python and Postgres take turns to sit idle. Two halves keep
        # both busy, which pays once Python's share outweighs a second round trip.
        active = len(queue) + answered
        most = (active + 1) // 2 if active * _PYTHON_PER_BATCH > self._round_trip else active
        senders: list[Sender] = []
        batches: list[Batch] = []
        lease = None
        weight = 0
        for _ in range(min(most, len(queue))):
            sender = queue.popleft()
            if (its_lease := sender.lease) != lease and its_lease is not None:
                if lease is not None:
                    queue.appendleft(sender)
                    break
                lease = its_lease
            senders.append(sender)
            batches.append(batch := sender.pack())
            if (weight := weight + batch.weight) >= MAX_WEIGHT:
                break
        return lease, senders, batches

    async def _repeat(
        self, group: _Group, commit: Callable[[tuple[Any, ...], float], Awaitable[Any]]
    ) -> Any:
        again = partial(commit, group.commit.arguments)
        return await self._database.persist(again, unless=_is_someones_fault)

    async def _commit_on_pool(self, args: tuple[Any, ...], timeout: float) -> Any:
        return (await self._database.attempt("commit", *args, timeout=timeout))[0][0]

    async def _isolate(self, tasks: TaskGroup, group: _Group, error: BaseException) -> None:
        """Find the batch at fault by halving, off the writer, so that it holds up no other."""
        if len(group.batches) > 1:
            for half in group.halves():
                tasks.start_soon(self._commit_aside, tasks, half)
        elif is_contention(error) and group.senders[0].wanted:
            await asyncio.sleep(0.2)
            tasks.start_soon(self._commit_aside, tasks, group)
        else:
            group.senders[0].refused(group.batches[0], error)

    async def _commit_aside(self, tasks: TaskGroup, group: _Group) -> None:
        try:
            text = await self._repeat(group, self._commit_on_pool)
        except DRIVER_ERRORS as error:
            await self._isolate(tasks, group, error)
        else:
            self._deliver(group, text)

    def _deliver(self, group: _Group, text: str | None) -> None:
        receipts, made_work = group.commit.read(text)
        with self._listener.delivering():
            for sender, batch, receipt in zip(group.senders, group.batches, receipts, strict=True):
                sender.committed(batch, receipt)
        if made_work:
            self._listener.work_added()
