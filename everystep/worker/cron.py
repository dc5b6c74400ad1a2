"""Schedules: which times a cron expression means, and starting the runs that are due.

A time of day that a clock change skips comes once, right after the change. One that it repeats
comes the first time only. An expression whose hour or minute starts with `*` follows real time.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from cronsim import CronSim, CronSimError

from everystep.core import ids
from everystep.logs import log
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


def _ticks(cron: str, tz: str, start: datetime, reverse: bool = False) -> Iterator[datetime]:
    """In UTC. Around a clock change, the first few may lie on the wrong side of `start`."""
    if not (isinstance(cron, str) and isinstance(tz, str)):
        raise TypeError(f"cron and tz take text, such as '30 2 * * *' and 'UTC', not {cron, tz}")
    try:
        zone = ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{tz!r} is not a time zone. Use a name such as Europe/Paris") from None
    expression = _NICKNAMES.get(cron.strip().lower(), cron)
    local = start.astimezone(zone)
    # cronsim has the same rule, but not for an expression with seconds.
    if not any(field.startswith("*") for field in expression.split()[-5:-3]):
        local = local.replace(tzinfo=None)
    try:
        ticks = CronSim(expression, local, reverse)
    except CronSimError as error:
        raise ValueError(f"{cron!r} is not a cron expression: {error}") from None
    return (tick.astimezone(UTC) if tick.tzinfo else _first_at(tick, zone) for tick in ticks)


def _first_at(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clocks show this time, or a later one."""
    while True:
        moment = wall.replace(tzinfo=zone, fold=0).astimezone(UTC)
        if moment.astimezone(zone).replace(tzinfo=None) == wall:
            return moment
        wall = wall.replace(second=0) + timedelta(minutes=1)


def tick_after(cron: str, tz: str, moment: datetime) -> datetime:
    for tick in _ticks(cron, tz, moment):
        if tick > moment:
            return tick
    raise ValueError(f"the cron expression {cron!r} never comes due")


def _ticks_around(cron: str, tz: str, due: datetime, now: datetime) -> tuple[datetime, datetime]:
    """The latest tick that has come, and the next."""
    earlier = (tick for tick in _ticks(cron, tz, now, reverse=True) if tick <= now)
    latest = max(next(earlier, due), due)
    # Looking back from a repeated hour misses the ticks of its first time round.
    while (following := tick_after(cron, tz, latest)) <= now:
        latest = following
    return latest, following


async def start_due_runs(database: Database, unreadable: set[tuple[str, str]]) -> bool:
    """There is no leader. Of ticks that were missed, only the latest runs."""
    started = False
    for name, cron, tz, due, now in await database.insist("due_schedules"):
        if (cron, tz) in unreadable:
            continue
        try:
            tick, following = _ticks_around(cron, tz, due, now)
        except ValueError as error:  # a worker with newer zones, say, may still manage
            unreadable.add((cron, tz))
            log.error("schedule.unreadable", schedule=name, error=str(error))
            continue
        run = {"id": f"{name}@{tick:%Y-%m-%dT%H:%M:%SZ}", "origin": ids.new_id()}
        await database.insist("tick", name, due, following, msgspec.json.encode(run).decode())
        started = True
    return started
