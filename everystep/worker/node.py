"""The moving parts of one open engine, wired together."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Self

import anyio

from everystep.errors import EverystepError
from everystep.logs import log
from everystep.store.batch import Parcel, Reply
from everystep.store.database import Database
from everystep.store.hints import Hint, Hints
from everystep.store.journal import Journal
from everystep.worker.catalog import Catalog
from everystep.worker.loops import every, wait_until
from everystep.worker.settings import Settings
from everystep.worker.starts import Start
from everystep.worker.waiters import Waiters
from everystep.worker.worker import Worker


def _closed() -> EverystepError:
    return EverystepError("the engine has been closed. The run itself is not affected")


class Node:
    def __init__(self, database: Database, catalog: Catalog, settings: Settings) -> None:
        self.loop = asyncio.get_running_loop()
        self.pid = os.getpid()
        self.database = database
        self.journal = Journal(database, self._on_reply)
        self.hints = Hints(database, self._on_hint)
        self.waiters = Waiters(database, self._is_here)
        self.starts: dict[Start, None] = {}  # oldest first
        self.worker: Worker | None = None
        if not catalog.is_client:
            self.worker = Worker(
                settings, catalog, database, self.journal, self.hints, self.waiters
            )

    def _is_here(self, id: str) -> bool:
        return self.worker is not None and id in self.worker.runners

    def _on_reply(self, parcels: list[Parcel], reply: Reply) -> None:
        with self.worker.turns if self.worker else nullcontext():
            for parcel in parcels:
                parcel.sender.delivered(parcel, reply)
        if self.worker:
            self.worker.on_reply(reply)

    def _on_hint(self, hint: Hint | None) -> None:
        if self.worker and (hint is None or hint.work):
            self.worker.poller.poke()
        self.waiters.hinted(None if hint is None else hint.tags)

    def is_healthy(self) -> bool:
        worker = self.worker
        if worker and (worker.draining or time.monotonic() > worker.lease.term.good_until):
            return False
        return self.database.away_since is None

    def poll_interval(self) -> float:
        return 1.0 if self.hints.listening else 0.1

    def stir(self, changed: str | None = None) -> None:
        """A caller has made work, and may have ended the run `changed`."""
        if self.worker:
            self.worker.stir()
        else:
            self.hints.work()
        if changed is not None:
            self.hints.changed(changed, urgent=True)
            self.waiters.recheck(changed)

    async def _expire_starts(self) -> None:
        while True:
            oldest = next(iter(self.starts), None)
            age = time.monotonic() - oldest.began if oldest else 0
            if oldest and age >= self.database.outage_timeout:
                oldest.expire()
            else:
                await asyncio.sleep(self.database.outage_timeout - age)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        worker = self.worker
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.journal.run, tasks)
                tasks.start_soon(self._expire_starts)
                tasks.start_soon(self.hints.send)
                tasks.start_soon(self.hints.listen)
                tasks.start_soon(self.waiters.run, self.poll_interval)
                if worker:
                    await worker.start(tasks)
                    log.info("worker.started", worker=worker.lease.term.id)
                else:  # so that `healthy` follows the database without any traffic
                    tasks.start_soon(every, 5, lambda: self.database.insist("now"))
                yield self
                if worker:
                    await worker.drain()
                    log.info("worker.stopped", worker=worker.lease.term.id)
                await wait_until(lambda: not self.starts, self.database.timeout)
                tasks.cancel_scope.cancel()
            with anyio.move_on_after(1):
                await self.hints.flush()
        finally:
            if worker:
                worker.halt()
            for start in list(self.starts):
                start.end(_closed())
            self.waiters.fail_all(_closed)
