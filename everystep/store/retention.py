"""Deleting what is no longer needed, a bounded amount in each transaction."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec

from everystep.store import pages
from everystep.store.blob_sweep import sweep_blobs
from everystep.store.database import Database

PURGE_BATCH = 200
# What a run keeps of its past at a `continue_as`.
KEPT_EVENT_IDS = 10_000
KEPT_PROGRESS = 1_000
TRANSIENT_GRACE = 10.0  # seconds in which a watcher may still read an ended step's transient values

_Run = Callable[..., Awaitable[list[Any]]]


class Retention:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def purge(self, age: float, *, for_worker: bool = False) -> int:
        """Delete runs that ended over `age` seconds ago, and give their number."""
        run = self._database.retry if for_worker else self._database.fetch
        total, reached = 0, None
        while True:
            bounds = PURGE_BATCH, pages.ROWS, pages.BYTES
            [(deleted, reached)] = await run("purge", age, reached, *bounds)
            total += int(deleted)
            await _sweep(run)
            if reached is None:
                if not for_worker:
                    await sweep_blobs(self._database, at_once=True)
                return total

    async def delete(self, revisions: Mapping[str, str]) -> dict[str, str]:
        """Delete ended runs, given by id, with their ended children. One that is gone is no error.

        Returns the reason for each run that is refused: its status, "changed", "format", "parent"
        or "unique".
        """
        runs = [*revisions], [*revisions.values()]
        while True:
            bounds = PURGE_BATCH, pages.ROWS, pages.BYTES
            [(is_done, refused)] = await self._database.fetch("delete_runs", *runs, *bounds)
            await _sweep(self._database.fetch)
            if is_done:
                await sweep_blobs(self._database, at_once=True)
                return msgspec.json.decode(refused or "{}", type=dict[str, str])

    async def sweep(self) -> None:
        """Delete rows that nothing can read any more. Every worker calls this now and then."""
        await self._database.retry("sweep_wakeups")
        while (await self._database.retry("sweep_holds", PURGE_BATCH))[0][0]:
            pass
        await _sweep(self._database.retry)
        bounds = pages.ROWS, pages.BYTES, TRANSIENT_GRACE
        while (await self._database.retry("sweep_progress", *bounds))[0][0]:
            pass


async def _sweep(run: _Run) -> None:
    has_blobs, has_more = await run("has_blobs"), True
    while has_more:
        owners = [id for row in await run("leftover_owners") for id in row] if has_blobs else []
        [(has_more,)] = await run("sweep", pages.ROWS, pages.BYTES, KEPT_EVENT_IDS, KEPT_PROGRESS)
        if owners:
            await run("recheck_blobs", owners)
