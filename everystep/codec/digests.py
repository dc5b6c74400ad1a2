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

from everystep.codec.fields import NO_DEFAULT, Field, fields_of, is_attrs

MAX_ITEMS = 32
MAX_TEXT = 256
_SAMPLE = 64
PRINTABLE = (UUID, Decimal, date, time, timedelta, PurePath)
OPAQUE = ("object",)

pack = msgspec.msgpack.Encoder().encode


def digest(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    """Return 30 bits of a CRC of the scalars in the arguments, and of those just inside."""
    # A lone id or index is the commonest argument, and needs no summing.
    if len(args) == 1 and type(lone := args[0]) is int and not (kwargs or lone >> 30):
        return lone
    for arg in args:
        # Shortcut: small ints and short ASCII strings are their own samples.
        if type(arg) is int:
            if arg <= 0x3FFFFFFF and arg >= -0x3FFFFFFF:
                continue
        elif type(arg) is str and len(arg) <= MAX_TEXT and arg.isascii():
            continue
        break
    else:
        if not kwargs and len(args) <= MAX_ITEMS:
            return crc32(pack(args)) >> 2
    return crc32(pack(sample_arguments(args, kwargs))) >> 2


def sample_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    summary = [sample_argument(arg) for arg in args[:MAX_ITEMS]]
    if len(args) > MAX_ITEMS:
        summary.append(len(args))
    for name in sorted(kwargs)[:MAX_ITEMS]:
        summary.append(("keyword", sample_scalar(name), sample_argument(kwargs[name])))
    return summary


def sample_argument(value: Any) -> Any:
    cls: Any = type(value)
    try:
        if cls is list or cls is tuple:
            return ("list", *map(sample_scalar, value)) if len(value) <= MAX_ITEMS else OPAQUE
        if cls is set or cls is frozenset:
            return (
                unordered("set", map(sample_scalar, value)) if len(value) <= MAX_ITEMS else OPAQUE
            )
        if cls is dict:
            pairs = ((sample_scalar(key), sample_scalar(item)) for key, item in value.items())
            return unordered("dict", pairs) if len(value) <= MAX_ITEMS else OPAQUE
        summary = sample_scalar(value)
        if summary is OPAQUE and (fields := _summed_fields(cls)) is not None:
            return _record(value, fields)
        return summary
    except Exception:
        return OPAQUE


def unordered(kind: str, items: Iterable[Any]) -> Any:
    return (kind, *sorted(map(pack, items)))


@functools.lru_cache(maxsize=1024)
def _summed_fields(cls: type) -> list[Field] | None:
    fields = fields_of(cls)
    # Runs of release 0.1 have checksums that leave attrs classes out.
    if fields is None or is_attrs(cls):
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
        item = sample_scalar(getattr(value, field.name, NO_DEFAULT))
        if item is not OPAQUE and (field.fill is None or item != sample_scalar(field.default)):
            summary.append((field.name, item))
    return summary


def sample_scalar(value: Any) -> Any:
    cls = type(value)
    if cls is str:
        if len(value) <= MAX_TEXT and value.isascii():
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
        return ("enum", sample_scalar(value._value_ if issubclass(cls, Flag) else value._name_))
    if issubclass(cls, PRINTABLE):
        return ("text", sample_scalar(str(value)))
    return OPAQUE


def _sample(data: Any) -> Any:
    if len(data) <= MAX_TEXT:
        return data
    return data[:_SAMPLE] + data[:: len(data) // _SAMPLE] + data[-_SAMPLE:]
