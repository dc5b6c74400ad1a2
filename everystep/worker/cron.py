"""Schedules: which times a cron expression means, and starting the runs that are due."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from cronsim import CronSim, CronSimError

from everystep.core import ids
from everystep.store.database import Database

MAX_NAME_BYTES = 200  # leaves room for the tick's time in a run's id
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _ticks(cron: str, tz: str, start: datetime, reverse: bool = False) -> CronSim:
    try:
        zone = ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{tz!r} is not a time zone. Use a name such as Europe/Paris") from None
    try:
        return CronSim(_NICKNAMES.get(cron.strip().lower(), cron), start.astimezone(zone), reverse)
    except CronSimError as error:
        raise ValueError(f"{cron!r} is not a cron expression: {error}") from None


def tick_after(cron: str, tz: str, moment: datetime) -> datetime:
    # In an hour that a clock change repeats, the first candidate may already have passed.
    for tick in _ticks(cron, tz, moment):
        if tick.astimezone(UTC) > moment:
            return tick.astimezone(UTC)
    raise ValueError(f"the cron expression {cron!r} never comes due")


def _latest_tick(cron: str, tz: str, due: datetime, now: datetime) -> datetime:
    for tick in _ticks(cron, tz, now + timedelta(seconds=1), reverse=True):
        if tick.astimezone(UTC) <= now:
            return max(tick.astimezone(UTC), due)
    return due


async def start_due_runs(database: Database) -> bool:
    """There is no leader. Of ticks that were missed, only the latest runs."""
    rows = await database.insist("due_schedules")
    for name, cron, tz, due, now in rows:
        tick = _latest_tick(cron, tz, due, now)
        run = {"id": f"{name}@{tick:%Y-%m-%dT%H:%M:%SZ}", "origin": ids.new_id()}
        following = tick_after(cron, tz, now)
        await database.insist("tick", name, due, following, msgspec.json.encode(run).decode())
    return bool(rows)
