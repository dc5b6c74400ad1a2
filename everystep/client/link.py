"""An open client's moving parts: its store, its journal, its hints and its waiters."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from typing import Protocol

import anyio
from anyio.abc import TaskGroup

from everystep.client.waiters import Waiters
from everystep.errors import DatabaseError, EverystepError
from everystep.model.commands import NewRun
from everystep.store.batch import Verdict
from everystep.store.hints import Hint, Hints
from everystep.store.journal import Journal
from everystep.store.store import Store


class LocalWorker(Protocol):
    """All that a client knows of a worker in its own engine."""

    @property
    def lease_id(self) -> str: ...

    def owns(self, id: str) -> bool:
        """Whether it has the run in memory, and so will tell the waiters of its end."""

    def wake(self, id: str) -> None:
        """A wake-up has been applied to a run that was its own."""

    def reserve(self, run: NewRun) -> None:
        """The run is about to be inserted. Setting its `local` claims it."""

    def started(self, run: NewRun, verdict: Verdict, lease: str | None) -> None:
        """Called after every `reserve`. `lease` is the one that the run was inserted under."""

    def poll_soon(self) -> None: ...

    def delivering(self) -> AbstractContextManager[object]:
        """Entered while the receipts of one commit are handed out."""


class PendingStart(Protocol):
    began: float

    def expire(self) -> None: ...

    def end(self, error: Exception | None) -> None: ...


def _closed() -> EverystepError:
    return EverystepError("the engine has been closed. The run itself is not affected")


class Link:
    def __init__(self, store: Store) -> None:
        self.loop = asyncio.get_running_loop()
        self.pid = os.getpid()
        self.store = store
        self.journal = Journal(store.database, self)
        self.hints = Hints(store.database, self._on_hint)
        self.waiters = Waiters(store, self._is_here)
        self.starts: dict[PendingStart, None] = {}  # oldest first
        self.worker: LocalWorker | None = None

    def _is_here(self, id: str) -> bool:
        return self.worker is not None and self.worker.owns(id)

    def _on_hint(self, hint: Hint | None) -> None:
        if self.worker and (hint is None or hint.work):
            self.worker.poll_soon()
        self.waiters.hinted(None if hint is None else hint.tags)

    def poll_interval(self) -> float:
        return 1.0 if self.hints.listening else 0.1

    def delivering(self) -> AbstractContextManager[object]:
        return self.worker.delivering() if self.worker else nullcontext()

    def work_added(self) -> None:
        """There is work, for this engine's worker or another."""
        if self.worker:
            self.worker.poll_soon()
        self.hints.work()

    def lease_over(self, id: str) -> str | None:
        """The lease of this engine's worker, if that has the run in memory."""
        return self.worker.lease_id if self.worker and self.worker.owns(id) else None

    def wake(self, id: str) -> None:
        if self.worker:
            self.worker.wake(id)

    def run_changed(self, id: str) -> None:
        """The run may have ended or blocked. Those who wait for it should look."""
        self.hints.changed(id, urgent=True)
        self.waiters.recheck(id)

    async def _expire_starts(self) -> None:
        timeout = self.store.database.outage_timeout
        while True:
            oldest = next(iter(self.starts), None)
            age = time.monotonic() - oldest.began if oldest else 0
            if oldest and age >= timeout:
                oldest.expire()
            else:
                await asyncio.sleep(timeout - age)

    async def _keep_in_touch(self) -> None:
        """Ping the database, so that `healthy` stays right even without any traffic."""
        while True:
            await asyncio.sleep(5)
            if not self.worker:
                await self.store.ping()
            keyring = self.store.database.payloads.keyring
            if keyring.held and keyring.accepts_clear:  # until `reencrypt` has left no clear values
                with suppress(DatabaseError):
                    await keyring.refresh()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[TaskGroup]:
        """Gives the group of its tasks, which are cancelled at the end."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.journal.run, tasks)
                tasks.start_soon(self._expire_starts)
                tasks.start_soon(self._keep_in_touch)
                tasks.start_soon(self.hints.send)
                tasks.start_soon(self.hints.listen)
                tasks.start_soon(self.waiters.run, self.poll_interval)
                yield tasks
                with anyio.move_on_after(self.store.database.timeout):
                    while self.starts:
                        await asyncio.sleep(0.005)
                tasks.cancel_scope.cancel()
            with anyio.move_on_after(1):
                await self.hints.flush()
        finally:
            for start in list(self.starts):
                start.end(_closed())
            self.waiters.fail_all(_closed)
