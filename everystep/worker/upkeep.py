"""Chores that any worker may do at any time."""

from collections.abc import Callable

from everystep.logs import log
from everystep.store.database import Database
from everystep.worker import cron

PURGE_BATCH = 200


async def purge(database: Database, age: float) -> int:
    """Delete runs that ended over `age` seconds ago, a small batch in each transaction."""
    total, reached = 0, None
    while True:
        [(deleted, reached)] = await database.fetch("purge", age, PURGE_BATCH, reached)
        if not deleted:
            return total
        total += deleted


class Upkeep:
    def __init__(
        self, database: Database, retention: float | None, on_work: Callable[[], None]
    ) -> None:
        self._database = database
        self._retention = retention
        self._on_work = on_work
        self._unreadable: set[tuple[str, str]] = set()

    async def tick_schedules(self) -> None:
        if await cron.start_due_runs(self._database, self._unreadable):
            self._on_work()

    async def clear_out(self) -> None:
        await self._database.insist("sweep_leftovers")
        if self._retention is not None:
            await purge(self._database, self._retention)

    async def report_unserved(self) -> None:
        for workflow, runs in await self._database.insist("unserved"):
            log.warning("workflow.unserved", workflow=workflow, runs=runs)
