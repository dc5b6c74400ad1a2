"""Chores that any worker may do at any time."""

from collections.abc import Callable

from everystep.logs import log
from everystep.store.store import Store
from everystep.worker import cron


class Upkeep:
    def __init__(self, store: Store, retention: float | None, on_work: Callable[[], None]) -> None:
        self._store = store
        self._retention = retention
        self._on_work = on_work
        self._unreadable: set[tuple[str, str]] = set()

    async def tick_schedules(self) -> None:
        if await cron.start_due_runs(self._store.database, self._unreadable):
            self._on_work()

    async def clear_out(self) -> None:
        await self._store.retention.sweep()
        if self._retention is not None:
            await self._store.retention.purge(self._retention)

    async def report_unserved(self) -> None:
        for workflow, runs in (await self._store.reports.unserved()).items():
            log.warning("workflow.unserved", workflow=workflow, runs=runs)
