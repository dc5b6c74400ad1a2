"""Time zones other than the standard library's: pytz's, dateutil's, and a program's own."""

import importlib
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from types import NoneType
from typing import Any

from everystep.codec.classes import find_class, reference_to
from everystep.codec.loaded import derives_from
from everystep.codec.records import member_names

_PLAIN = frozenset({str, int, float, bool, NoneType, timedelta, date})


def describe_zone(value: datetime | time) -> list[Any]:
    """The zone's name at that moment, and then how to make the zone again, if that can be told."""
    name = None
    with suppress(NotImplementedError):
        name = value.tzname()
    recipe = _recipe(value.tzinfo)
    if not recipe and value.utcoffset() is None:
        raise ValueError("its zone gives no offset, and holds more than plain data")
    return [name, *recipe]


def _recipe(zone: Any) -> list[Any]:
    cls = type(zone)
    if derives_from(cls, "pytz.tzinfo", "BaseTzInfo"):
        # A name, with the offsets that pick one of its periods; or minutes; or nothing, for UTC.
        return ["pytz", *zone.__reduce__()[1]]
    if derives_from(cls, "dateutil.tz", "tzutc"):
        return ["dateutil"]
    if derives_from(cls, "dateutil.tz", "tzfile"):
        key = getattr(zone, "key", None) or vars(zone)["_filename"].rpartition("zoneinfo/")[2]
        return ["dateutil", key] if _is_zone_key(key) else []
    state = {name: getattr(zone, name) for name in member_names(cls) if hasattr(zone, name)}
    state |= getattr(zone, "__dict__", {})
    is_python = all(base in (tzinfo, object) or "__module__" in vars(base) for base in cls.__mro__)
    is_plain = is_python and _PLAIN.issuperset(map(type, state.values()))
    return ["class", reference_to(cls), state] if is_plain else []


def _is_zone_key(key: str) -> bool:
    """As "Europe/Paris" is, and not the path of some file."""
    return not (key.startswith(("/", ":")) or "." in key or " " in key)


def with_zone(value: Any, name: str | None, *recipe: Any) -> Any:
    """Give a value with a fixed offset its zone, if this process has one that agrees on the offset.

    Otherwise it keeps the offset, and so is still the same moment.
    """
    offset = value.utcoffset()
    with suppress(Exception):
        zoned = value.replace(tzinfo=_zone(*recipe))
        if zoned.utcoffset() == offset:
            return zoned
    if offset is None:
        raise LookupError("its time zone is not loaded; import the module that defines it")
    return value.replace(tzinfo=timezone(offset, name)) if name else value


def _zone(kind: str, *parts: Any) -> Any:
    if kind == "pytz":
        pytz: Any = importlib.import_module("pytz")
        if not parts:
            return pytz.utc
        return pytz.tzinfo.unpickler(*parts) if type(parts[0]) is str else pytz.FixedOffset(*parts)
    if kind == "dateutil":
        tz: Any = importlib.import_module("dateutil.tz")
        return tz.gettz(*filter(_is_zone_key, parts)) if parts else tz.UTC
    reference, state = parts
    cls: Any = find_class(reference, lambda cls: issubclass(cls, tzinfo))
    zone = tzinfo.__new__(cls)
    for name, item in state.items():
        object.__setattr__(zone, name, item)
    return zone
