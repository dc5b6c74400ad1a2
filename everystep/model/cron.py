"""Which times a cron expression means.

If a clock change skips a time of day, its tick comes once, right after the change. If a change
repeats a time, only its first occurrence is a tick. An expression whose hour or minute starts with
`*` follows elapsed time instead, so it also ticks in a repeated hour.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache, partial
from importlib.resources import files
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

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
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"


class _Field(NamedTuple):
    values: range
    names: Sequence[str] = ()
    may_be_unspecified: bool = False  # written `?`


_FIELDS = (
    _Field(range(60)),
    _Field(range(60)),
    _Field(range(24)),
    _Field(range(1, 32), may_be_unspecified=True),
    _Field(range(1, 13), _MONTHS.split()),
    _Field(range(7), _WEEKDAYS.split(), may_be_unspecified=True),
)


@cache
def _zone_names() -> dict[str, str]:
    """Zone names by their lower-case spelling.

    They come from tzdata, since the system's list also has names for "this machine's zone".
    """
    names = files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in names if name != "Factory"}


def zone_name(tz: str) -> str:
    """The usual spelling of a zone that means the same on every machine."""
    if not isinstance(tz, str):
        raise TypeError(f"time zones take text, such as 'Europe/Paris', not {tz!r}")
    if name := _zone_names().get(tz.strip().lower()):
        return name
    is_local = tz.lower() in ("localtime", "local", "posixrules")
    why = ": it would differ from one worker to the next" if is_local else ""
    raise ValueError(f"{tz!r} is not a time zone{why}. Use a name such as Europe/Paris")


def _zone(tz: str) -> ZoneInfo:
    """Load a zone. The system's are tried first, since a stored schedule may name one of those."""
    try:
        return ZoneInfo(tz)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(zone_name(tz))


@lru_cache(maxsize=1024)
def _plain(cron: str) -> str:
    """The expression as cronsim takes it: with no nickname, name, `?` or range that wraps."""
    text = cron.strip().lower()
    parts = re.sub(r",\s+", ",", _NICKNAMES.get(text, text)).split()
    try:
        if len(parts) not in (5, 6):
            raise CronSimError("it needs five fields, or six with seconds first")
        expression = " ".join(map(_plain_field, parts, _FIELDS[-len(parts) :]))
        CronSim(expression, datetime.min)
    except CronSimError as error:
        raise ValueError(f"{cron!r} is not a cron expression: {error}") from None
    return expression


def _plain_field(text: str, field: _Field) -> str:
    if text == "?":
        if not field.may_be_unspecified:
            raise CronSimError("? fits only the day of the month or week, and no field is a year")
        return "*"

    def number(word: re.Match[str]) -> str:
        for value, name in enumerate(field.names, field.values.start):
            for ending in "", "l":  # as in FRIL, the last Friday
                if len(stem := word[0].removesuffix(ending)) >= 3 and name.startswith(stem):
                    return f"{value}{ending}"
        return word[0]

    return ",".join(_unwrapped(each, field) for each in re.sub("[a-z]+", number, text).split(","))


def _unwrapped(term: str, field: _Field) -> str:
    """Rewrite a range that wraps around, such as 6-0 or 22-2/2, as a list of values."""
    found = re.fullmatch(r"([0-9]+)-([0-9]+)(?:/([1-9][0-9]*))?", term)
    if not found:
        return term
    first, last, step = (int(each or 1) for each in found.groups())
    start, stop = field.values.start, field.values.stop
    highest = 7 if stop == 7 else stop - 1  # Sunday is both 0 and 7
    if not start <= last < first <= highest:
        return term
    return ",".join(map(str, [*range(first, stop), *range(start, last + 1)][::step]))


def _ticks(cron: str, tz: str, start: datetime, reverse: bool = False) -> Iterator[datetime]:
    """The ticks after `start`, or before it with `reverse`, in UTC.

    Around a clock change, the first few may lie on the wrong side of `start`, and a tick may be
    given twice.
    """
    zone, expression = _zone(tz), _plain(cron)
    # cronsim is given only wall times: by itself it loses ticks around some clock changes.
    wall = start.astimezone(zone).replace(tzinfo=None)

    def walls(beyond: datetime) -> Iterator[datetime]:
        found = CronSim(expression, beyond, reverse)
        return takewhile(lambda each: abs(each.year - wall.year) <= _HORIZON_YEARS, found)

    if not any(field.startswith("*") for field in expression.split()[-5:-3]):
        return (_first_at(each, zone) for each in walls(wall))
    # If `start` is in a repeated hour, earlier wall times may still be to come, so the search
    # begins that much further back.
    repeated = wall.replace(tzinfo=zone, fold=1).timestamp() - wall.replace(tzinfo=zone).timestamp()
    beyond = wall + timedelta(seconds=repeated if reverse else -repeated)
    rounds = (map(partial(_moment, zone=zone, fold=fold), walls(beyond)) for fold in (0, 1))
    return heapq.merge(*(filter(None, each) for each in rounds), reverse=reverse)


def _moment(wall: datetime, zone: ZoneInfo, fold: int) -> datetime | None:
    """The moment at which the zone's clocks show this time, or None if they skip it.

    If they show it twice, `fold` picks the first (0) or the second (1).
    """
    moment = wall.replace(tzinfo=zone, fold=fold).astimezone(UTC)
    return moment if moment.astimezone(zone).replace(tzinfo=None) == wall else None


def _first_at(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clocks show this time, or a later one."""
    while (moment := _moment(wall, zone, 0)) is None:
        wall = wall.replace(second=0) + timedelta(minutes=1)
    return moment


def tick_after(cron: str, tz: str, moment: datetime) -> datetime:
    if not (isinstance(cron, str) and isinstance(tz, str)):
        raise TypeError(f"cron and tz take text, such as '30 2 * * *' and 'UTC', not {cron, tz}")
    return next(ticks_after(cron, tz, moment))


def ticks_after(cron: str, tz: str, moment: datetime) -> Iterator[datetime]:
    for tick in _ticks(cron, tz, moment):
        if tick > moment:
            yield (moment := tick)
    raise ValueError(f"the cron expression {cron!r} never comes due")


def ticks_from(cron: str, tz: str, moment: datetime) -> Iterator[datetime]:
    """Like `ticks_after`, but it includes `moment` if that is a tick."""
    return ticks_after(cron, tz, moment.astimezone(UTC) - timedelta(microseconds=1))


def tick_text(tick: datetime) -> str:
    return f"{tick.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def ticks_around(cron: str, tz: str, due: datetime, now: datetime) -> tuple[datetime, datetime]:
    """The latest tick that has come, and the next."""
    earlier = (tick for tick in _ticks(cron, tz, now, reverse=True) if tick <= now)
    latest = max(next(earlier, due), due)
    # Looking back from a repeated hour misses the ticks of its first time round.
    while (following := tick_after(cron, tz, latest)) <= now:
        latest = following
    return latest, following
