"""Deleting the blobs that no row refers to.

SQL copies references from run to run, so a blob has no one owner: it lives while any row has it.
Only blobs that this schema has listed are ever deleted, so the storage may hold anything else.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from everystep.errors import DatabaseUnavailable
from everystep.store.blob_format import part_name
from everystep.store.blobs import together
from everystep.store.database import Database
from everystep.store.object_store import REQUESTS, ObjectStore

# A blob is deleted only if two looks, this many seconds apart, both find it unused. That lets a
# caller who is reading it finish.
GRACE = 10.0
_PAGE = 200
# Seconds until a blob that is in use is checked again: the first if its row may be replaced, and
# the second if the row lasts as long as its history. The end of a history makes its blobs due at
# once, so the second only covers a lost race.
_RECHECK = 60.0, 3600.0

Run = Callable[..., Awaitable[list[Any]]]


async def sweep_blobs(database: Database, *, at_once: bool = False) -> None:
    """Delete unused blobs. `at_once` skips the grace, for a caller who has just deleted runs."""
    if (objects := database.objects) is None:
        return
    with suppress(DatabaseUnavailable):  # it has been logged, and a later round will go on
        if at_once:
            for _ in range(2):
                await database.fetch("hurry_blobs")
                await _look(database.fetch, objects, 0)
        else:
            await _look(database.retry, objects, GRACE)


async def _look(run: Run, objects: ObjectStore, grace: float) -> None:
    """Check each blob that is due, and delete those that were already unused the last time.

    Holds are read before references, since a writer commits its row before it ends its hold.
    """
    [(began,)] = await run("real_time")
    while due := await run("due_blobs", began, _PAGE, grace):
        ids = [blob["id"] for blob in due]
        # In the order in which references are copied, so that none is missed on its way.
        found = await run("blobs_of_future_runs", ids)
        await run("await_commits")
        found += await run("users_of_blobs", ids)
        users = {row["id"]: row for row in found}
        if users:
            owners = [row["owner"] for row in users.values()]
            delays = [str(_RECHECK[row["is_lasting"]]) for row in users.values()]
            await run("note_used_blobs", list(users), owners, delays)
        if unused := [blob for blob in due if blob["id"] not in users]:
            await run("note_unused_blobs", [blob["id"] for blob in unused], GRACE)
        if doomed := [blob for blob in unused if blob["was_unused"]]:
            names = (part_name(blob["id"], n) for blob in doomed for n in range(blob["parts"]))
            while some := list(islice(names, REQUESTS)):  # so that runs' requests get turns too
                await together(objects.delete(name, 0) for name in some)
            await run("forget_blobs", [blob["id"] for blob in doomed])
