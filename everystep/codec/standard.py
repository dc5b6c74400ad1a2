"""Codecs for the types of the standard library."""

import base64
import ipaddress
import re
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec

from everystep.codec.codec import Codec
from everystep.codec.zones import describe_zone, with_zone

# Python may be set to refuse longer integers in decimal, but never in hexadecimal.
_MAX_DECIMAL_BITS = 2000
FACTORIES = {cls.__name__: cls for cls in (list, dict, set, tuple, int, float, str, bool, Counter)}


def _dump_int(value: int) -> str:
    return str(value) if value.bit_length() <= _MAX_DECIMAL_BITS else hex(value)


def _dump_bytes(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _load_bytes(data: str | bytes) -> bytes:
    """Decode base64. A large value's buffer is bytes already."""
    return data if isinstance(data, bytes) else base64.b64decode(data, validate=True)


def _clock_extras(value: datetime | time) -> dict[str, Any]:
    """What ISO 8601 leaves out."""
    extras: dict[str, Any] = {"fold": 1} if value.fold else {}
    zone = value.tzinfo
    if isinstance(zone, ZoneInfo):
        extras["zone"] = _zone_key(zone)
    elif isinstance(zone, timezone):
        if zone.tzname(None) != timezone(zone.utcoffset(None)).tzname(None):
            extras["name"] = zone.tzname(None)
    elif zone is not None:
        extras["tz"] = describe_zone(value)
    return extras


def _zone_key(zone: ZoneInfo) -> str:
    if zone.key is None:
        raise ValueError("its zone was read from a file, and has no key")
    return ZoneInfo(zone.key).key


def _clock_codec(cls: type[datetime] | type[time]) -> Codec:
    def load(
        text: str, zone: str | None = None, name: str | None = None, fold: int = 0, tz: Any = None
    ) -> Any:
        value: Any = cls.fromisoformat(text)
        if tz is not None:
            return with_zone(value.replace(fold=fold), *tz)
        if zone is not None:
            value = value.replace(tzinfo=ZoneInfo(zone))
        elif name is not None:
            value = value.replace(tzinfo=timezone(value.utcoffset(), name))
        return value.replace(fold=fold) if fold else value

    return Codec(cls.__name__, cls.isoformat, load, _clock_extras)


def _factory_extras(value: defaultdict[Any, Any]) -> dict[str, Any] | None:
    if value.default_factory is None:
        return None
    if value.default_factory not in FACTORIES.values():
        raise ValueError("its default_factory is not a built-in type; pass it through dict()")
    return {"factory": value.default_factory.__name__}


def _load_defaultdict(items: dict[Any, Any], factory: str | None = None) -> Any:
    return defaultdict(FACTORIES[factory] if factory else None, items)


def _as_text(*classes: type) -> dict[type, Codec]:
    return {cls: Codec(cls.__name__.lower(), str, cls) for cls in classes}


STANDARD: dict[type, Codec] = {
    # These four are tagged only where JSON, or Postgres, could not hold them as they are.
    int: Codec("int", _dump_int, lambda text: int(text, 0)),
    float: Codec("float", repr, float),
    str: Codec(
        "str",
        lambda value: value.encode("unicode_escape").decode(),
        lambda text: text.encode().decode("unicode_escape"),
    ),
    dict: Codec("dict", dict.items, dict),
    tuple: Codec("tuple", list, tuple),
    set: Codec("set", list, set),
    frozenset: Codec("frozenset", list, frozenset),
    bytes: Codec("bytes", _dump_bytes, _load_bytes),
    bytearray: Codec("bytearray", _dump_bytes, lambda text: bytearray(_load_bytes(text))),
    range: Codec("range", lambda r: [r.start, r.stop, r.step], lambda parts: range(*parts)),
    deque: Codec(
        "deque", list, deque, lambda d: None if d.maxlen is None else {"maxlen": d.maxlen}
    ),
    OrderedDict: Codec("ordereddict", dict, OrderedDict),
    Counter: Codec("counter", dict, Counter),
    defaultdict: Codec("defaultdict", dict, _load_defaultdict, _factory_extras),
    datetime: _clock_codec(datetime),
    time: _clock_codec(time),
    date: Codec("date", date.isoformat, date.fromisoformat),
    timedelta: Codec(
        "timedelta", lambda t: [t.days, t.seconds, t.microseconds], lambda parts: timedelta(*parts)
    ),
    ZoneInfo: Codec("zoneinfo", _zone_key, ZoneInfo),
    type(Path()): Codec("path", str, Path),
    re.Pattern: Codec("pattern", lambda p: [p.pattern, p.flags], lambda parts: re.compile(*parts)),
    type(msgspec.UNSET): Codec("unset", lambda _: None, lambda _: msgspec.UNSET),
    **_as_text(UUID, Decimal, Fraction, complex, PurePosixPath, PureWindowsPath),
    **_as_text(ipaddress.IPv4Address, ipaddress.IPv4Network, ipaddress.IPv4Interface),
    **_as_text(ipaddress.IPv6Address, ipaddress.IPv6Network, ipaddress.IPv6Interface),
}
STANDARD_BY_TAG = {codec.tag: codec for codec in STANDARD.values()}
