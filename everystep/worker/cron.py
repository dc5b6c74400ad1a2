"""Starting the runs that schedules have come due for."""

import msgspec

from everystep.logs import log
from everystep.model import ids
from everystep.model.cron import MAX_NAME_BYTES as MAX_NAME_BYTES
from everystep.model.cron import tick_after as tick_after
from everystep.model.cron import ticks_around
from everystep.store.database import Database


async def start_due_runs(database: Database, unreadable: set[tuple[str, str]]) -> bool:
    """There is no leader. Of ticks that were missed, only the latest runs."""
    started = False
    for name, cron, tz, due, now in await database.insist("due_schedules"):
        if (cron, tz) in unreadable:
            continue
        try:
            tick, following = ticks_around(cron, tz, due, now)
        except ValueError as error:  # a worker with newer zones, say, may still manage
            unreadable.add((cron, tz))
            log.error("schedule.unreadable", schedule=name, error=str(error))
            continue
        run = {"id": f"{name}@{tick:%Y-%m-%dT%H:%M:%SZ}", "origin": ids.new_id()}
        await database.insist("tick", name, due, following, msgspec.json.encode(run).decode())
        started = True
    return started
