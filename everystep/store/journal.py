"""The engine's one writer: whatever is waiting goes out in one statement and one commit."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from anyio.abc import TaskGroup

from everystep.store import batch
from everystep.store.batch import MAX_WEIGHT, Parcel, Reply
from everystep.store.database import DRIVER_ERRORS, Database, is_bad_data, is_contention
from everystep.store.writer import Writer

_PYTHON_PER_PARCEL = 25e-6


class Sender(Protocol):
    """Has at most one parcel queued or under way, which keeps its writes in order."""

    @property
    def lease(self) -> str | None: ...

    @property
    def wanted(self) -> bool:
        """False once nobody waits for the parcel any more."""

    def pack(self) -> Parcel: ...

    def delivered(self, parcel: Parcel, reply: Reply) -> None: ...

    def refused(self, parcel: Parcel, error: BaseException) -> None:
        """Postgres will never take this parcel."""


def _is_someones_fault(error: BaseException) -> bool:
    return is_bad_data(error) or is_contention(error)


class Journal:
    def __init__(self, database: Database, on_reply: Callable[[list[Parcel], Reply], None]) -> None:
        """`on_reply` is to call `delivered` on each parcel's sender."""
        self._database = database
        self._on_reply = on_reply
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
        parcels: list[Parcel]
        try:
            while True:
                while not self._queue:
                    answered, parcels = 0, []
                    self._wake = loop.create_future()
                    await self._wake
                lease, parcels = self._gather(answered)
                began = time.perf_counter()
                try:
                    try:
                        text = await writer.commit(
                            batch.arguments(lease, parcels), database.timeout
                        )
                    except DRIVER_ERRORS as error:
                        if _is_someones_fault(error):
                            raise
                        text = await self._repeat(lease, parcels, writer.commit)
                except DRIVER_ERRORS as error:
                    tasks.start_soon(self._isolate, tasks, lease, parcels, error)
                    continue
                self._round_trip = min(self._round_trip * 1.01, time.perf_counter() - began)
                # One run's many records, as from a fork, make as much work as many runs do.
                answered = max(len(parcels), len(parcels[0].records))
                if self._queue:  # let Postgres start on the next batch first
                    loop.call_soon(self._deliver, parcels, text)
                else:
                    self._deliver(parcels, text)
                    if not self._queue:
                        answered = 0
                        await asyncio.sleep(0)  # quick steps end in this turn of the loop
        finally:
            writer.drop()

    def _gather(self, answered: int) -> tuple[str | None, list[Parcel]]:
        queue = self._queue
        # With everything in one batch, Python and Postgres take turns to sit idle. Two halves keep
        # both busy, which pays once Python's share outweighs a second round trip.
        active = len(queue) + answered
        most = (active + 1) // 2 if active * _PYTHON_PER_PARCEL > self._round_trip else active
        parcels: list[Parcel] = []
        lease = None
        weight = 0
        for _ in range(min(most, len(queue))):
            sender = queue.popleft()
            if (its_lease := sender.lease) != lease and its_lease is not None:
                if lease is not None:
                    queue.appendleft(sender)
                    break
                lease = its_lease
            parcels.append(parcel := sender.pack())
            if (weight := weight + parcel.weight) >= MAX_WEIGHT:
                break
        return lease, parcels

    async def _repeat(
        self,
        lease: str | None,
        parcels: list[Parcel],
        commit: Callable[[tuple[Any, ...], float], Awaitable[Any]],
    ) -> Any:
        args = batch.arguments(lease, parcels)
        return await self._database.persist(partial(commit, args), unless=_is_someones_fault)

    async def _commit_on_pool(self, args: tuple[Any, ...], timeout: float) -> Any:
        return (await self._database.attempt("commit", *args, timeout=timeout))[0][0]

    async def _isolate(
        self, tasks: TaskGroup, lease: str | None, parcels: list[Parcel], error: BaseException
    ) -> None:
        """Find the parcel at fault by halving, off the writer, so that it holds up no other."""
        if len(parcels) > 1:
            middle = len(parcels) // 2
            tasks.start_soon(self._commit_aside, tasks, lease, parcels[:middle])
            tasks.start_soon(self._commit_aside, tasks, lease, parcels[middle:])
        elif is_contention(error) and parcels[0].sender.wanted:
            await asyncio.sleep(0.2)
            tasks.start_soon(self._commit_aside, tasks, lease, parcels)
        else:
            parcels[0].sender.refused(parcels[0], error)

    async def _commit_aside(
        self, tasks: TaskGroup, lease: str | None, parcels: list[Parcel]
    ) -> None:
        try:
            text = await self._repeat(lease, parcels, self._commit_on_pool)
        except DRIVER_ERRORS as error:
            await self._isolate(tasks, lease, parcels, error)
        else:
            self._deliver(parcels, text)

    def _deliver(self, parcels: list[Parcel], text: str | None) -> None:
        self._on_reply(parcels, batch.reply_from(text))
