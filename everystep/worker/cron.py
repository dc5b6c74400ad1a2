"""Schedules: which times a cron expression means, and starting the runs that are due.

A time of day that a clock change skips comes once, right after the change. One that it repeats
comes the first time only. An expression whose hour or minute starts with `*` follows real time.
"""

import heapq
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from cronsim import CronSim, CronSimError

from everystep.logs import log
from everystep.model import ids
from everystep.store.database import Database

MAX_NAME_BYTES = 200  # leaves room for the tick's time in a run's id
_HORIZON_YEARS = 50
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
    """In UTC. Around a clock change, the first few may lie on the wrong side of `start`.

    A tick may be given twice.
    """
    if not (isinstance(cron, str) and isinstance(tz, str)):
        raise TypeError(f"cron and tz take text, such as '30 2 * * *' and 'UTC', not {cron, tz}")
    try:
        zone = ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{tz!r} is not a time zone. Use a name such as Europe/Paris") from None
    expression = _NICKNAMES.get(cron.strip().lower(), cron)
    # cronsim is given only wall times: by itself it loses ticks around some clock changes.
    wall = start.astimezone(zone).replace(tzinfo=None)

    def walls(beyond: datetime) -> Iterator[datetime]:
        try:
            found = CronSim(expression, beyond, reverse)
        except CronSimError as error:
            raise ValueError(f"{cron!r} is not a cron expression: {error}") from None
        return takewhile(lambda each: abs(each.year - wall.year) <= _HORIZON_YEARS, found)

    if not any(field.startswith("*") for field in expression.split()[-5:-3]):
        return (_first_at(each, zone) for each in walls(wall))
    # If `start` shows a repeated time, all of that stretch may still be to come.
    repeated = wall.replace(tzinfo=zone, fold=1).timestamp() - wall.replace(tzinfo=zone).timestamp()
    beyond = wall + timedelta(seconds=repeated if reverse else -repeated)
    rounds = (map(partial(_moment, zone=zone, fold=fold), walls(beyond)) for fold in (0, 1))
    return heapq.merge(*(filter(None, each) for each in rounds), reverse=reverse)


def _moment(wall: datetime, zone: ZoneInfo, fold: int) -> datetime | None:
    """When the zone's clocks show this time, first or last. None if they skip it."""
    moment = wall.replace(tzinfo=zone, fold=fold).astimezone(UTC)
    return moment if moment.astimezone(zone).replace(tzinfo=None) == wall else None


def _first_at(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clocks show this time, or a later one."""
    while (moment := _moment(wall, zone, 0)) is None:
        wall = wall.replace(second=0) + timedelta(minutes=1)
    return moment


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
