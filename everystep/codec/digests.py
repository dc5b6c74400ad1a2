"""A cheap checksum of a step's plain arguments.

Checksums are stored with live runs, so any change to what is summed here would block them.
"""

import functools
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from pathlib import PurePath
from typing import Any
from uuid import UUID
from zlib import crc32

import msgspec

from everystep.codec.fields import NO_DEFAULT, Field, fields_of

_MAX_ITEMS = 32
_MAX_TEXT = 256
_SAMPLE = 64
_PRINTABLE = (UUID, Decimal, date, time, timedelta, PurePath)
_OPAQUE = ("object",)

_pack = msgspec.msgpack.Encoder().encode


def digest(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    """Return 30 bits of a CRC of the scalars in the arguments, and of those just inside."""
    # A lone id or index is the commonest argument, and needs no summing.
    if len(args) == 1 and type(lone := args[0]) is int and not (kwargs or lone >> 30):
        return lone
    for arg in args:
        # These are their own summary.
        if type(arg) is int:
            if arg <= 0x3FFFFFFF and arg >= -0x3FFFFFFF:
                continue
        elif type(arg) is str and len(arg) <= _MAX_TEXT and arg.isascii():
            continue
        break
    else:
        if not kwargs and len(args) <= _MAX_ITEMS:
            return crc32(_pack(args)) >> 2
    return crc32(_pack(_summarize(args, kwargs))) >> 2


def _summarize(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    summary = [_argument(arg) for arg in args[:_MAX_ITEMS]]
    if len(args) > _MAX_ITEMS:
        summary.append(len(args))
    for name in sorted(kwargs)[:_MAX_ITEMS]:
        summary.append(("keyword", _scalar(name), _argument(kwargs[name])))
    return summary


def _argument(value: Any) -> Any:
    cls: Any = type(value)
    try:
        if cls is list or cls is tuple:
            return ("list", *map(_scalar, value)) if len(value) <= _MAX_ITEMS else _OPAQUE
        if cls is set or cls is frozenset:
            return _unordered("set", map(_scalar, value)) if len(value) <= _MAX_ITEMS else _OPAQUE
        if cls is dict:
            pairs = ((_scalar(key), _scalar(item)) for key, item in value.items())
            return _unordered("dict", pairs) if len(value) <= _MAX_ITEMS else _OPAQUE
        summary = _scalar(value)
        if summary is _OPAQUE and (fields := _summed_fields(cls)) is not None:
            return _record(value, fields)
        return summary
    except Exception:
        return _OPAQUE


def _unordered(kind: str, items: Iterable[Any]) -> Any:
    return (kind, *sorted(map(_pack, items)))


@functools.lru_cache(maxsize=1024)
def _summed_fields(cls: type) -> list[Field] | None:
    fields = fields_of(cls)
    if fields is None:
        return None
    # What a factory made cannot be told from what was passed, and may differ on each replay.
    fixed = [field for field in fields if field.fill is None or field.default is not NO_DEFAULT]
    return sorted((field for field in fixed if field.significant), key=lambda field: field.name)


def _record(value: Any, fields: list[Field]) -> Any:
    """A field that holds its default is left out, so that adding one changes nothing."""
    given = getattr(value, "__pydantic_fields_set__", None)
    summary: list[Any] = ["record"]
    for field in fields:
        if given is not None and field.name not in given:
            continue
        item = _scalar(getattr(value, field.name, NO_DEFAULT))
        if item is not _OPAQUE and (field.fill is None or item != _scalar(field.default)):
            summary.append((field.name, item))
    return summary


def _scalar(value: Any) -> Any:
    cls = type(value)
    if cls is str:
        if len(value) <= _MAX_TEXT and value.isascii():
            return value
        return ("str", len(value), _sample(value).encode(errors="surrogatepass"))
    if cls is int:
        bits = value.bit_length()
        return value if bits < 64 else ("int", bits, value < 0, hex(value & ((1 << 256) - 1)))
    if value is None or cls is bool:
        return value
    if cls is float:
        # NaN has many bit patterns.
        return value if value == value else ("nan",)
    if cls is bytes or cls is bytearray:
        return ("bytes", len(value), _sample(value))
    if issubclass(cls, Enum):
        return ("enum", _scalar(value._value_ if issubclass(cls, Flag) else value._name_))
    if issubclass(cls, _PRINTABLE):
        return ("text", _scalar(str(value)))
    return _OPAQUE


def _sample(data: Any) -> Any:
    if len(data) <= _MAX_TEXT:
        return data
    return data[:_SAMPLE] + data[:: len(data) // _SAMPLE] + data[-_SAMPLE:]
