"""Chores that any worker may do at any time."""

from collections.abc import Awaitable, Callable
from functools import partial

from everystep.logs import log
from everystep.store.blob_sweep import sweep_blobs
from everystep.store.store import Store
from everystep.worker.cron import Scheduler


class Upkeep:
    def __init__(self, store: Store, retention: float | None, on_work: Callable[[], None]) -> None:
        self._store = store
        self._retention = retention
        self._scheduler = Scheduler(store.schedules, on_work)

    async def tick_schedules(self) -> None:
        await self._scheduler.start_due_runs()

    async def clear_out(self) -> None:
        await self._with_every_shard(self._clear_out)

    async def _clear_out(self) -> None:
        await self._store.retention.sweep()
        if self._retention is not None:
            await self._store.retention.purge(self._retention, for_worker=True)

    async def sweep_blobs(self) -> None:
        await self._with_every_shard(partial(sweep_blobs, self._store.database))

    async def report_unserved(self) -> None:
        await self._with_every_shard(self._report_unserved)

    async def _with_every_shard(self, chore: Callable[[], Awaitable[object]]) -> None:
        """Do a chore only if every shard is up. Failing it would mark the worker as unhealthy."""
        shards = self._store.database.shards

        async def attempt() -> None:
            if not shards.down:
                await chore()

        await shards.around(attempt)

    async def _report_unserved(self) -> None:
        for workflow, runs in (await self._store.reports.unserved()).items():
            log.warning("workflow.unserved", workflow=workflow, runs=runs)
        for queue in await self._store.reports.queues():
            if queue.unserved:
                log.warning("queue.unserved", queue=queue.name, runs=queue.queued)
