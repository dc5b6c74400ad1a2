"""A checksum of all the data in a step's arguments, where `digest` takes only a sample.

Checksums are stored with live runs, so any change to what is summed here would block them.
"""

from collections import OrderedDict, deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, SimpleNamespace
from typing import Any
from uuid import UUID
from zlib import crc32

from everystep.codec import arrays
from everystep.codec.caches import per_class
from everystep.codec.clients import is_client, is_client_class
from everystep.codec.digests import (
    MAX_ITEMS,
    MAX_TEXT,
    OPAQUE,
    PRINTABLE,
    pack,
    sample_argument,
    sample_arguments,
    sample_scalar,
    unordered,
)
from everystep.codec.fields import NO_DEFAULT, Field, fields_of
from everystep.codec.registry import codec_for, registered

# An argument with more values than this, or deeper, counts only as its sample. So does a cycle.
_MAX_VALUES = 1_000_000
_MAX_DEPTH = 101
# This much of a text counts as one value.
_CHARACTERS = 64
_SIGN = -(1 << 31)
_SHORT = frozenset({float, bool, NoneType, UUID, date, datetime, timedelta})
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)


def fine_digest(args: tuple[Any, ...], kwargs: dict[str, Any], keep: tuple[Any, ...] = ()) -> int:
    """Return `digest` where that misses nothing, and else 30 bits with the sign bit set.

    Steps may change the objects in `keep`, so no more of those is summed than `digest` takes.
    """
    # Shortcut: this repeats the start of `digest`, for arguments that it covers whole. Calling it
    # would add a tenth to the cost of a replayed step.
    if len(args) == 1 and type(lone := args[0]) is int and not (kwargs or lone >> 30):
        return lone
    for arg in args:
        if type(arg) is int:
            if arg <= 0x3FFFFFFF and arg >= -0x3FFFFFFF:
                continue
        elif type(arg) is str and len(arg) <= MAX_TEXT and arg.isascii():
            continue
        break
    else:
        if not kwargs and len(args) <= MAX_ITEMS:
            return crc32(pack(args)) >> 2
    values = (*args, *kwargs.values()) if kwargs else args
    if _sample_is_whole(values, 1):
        return crc32(pack(sample_arguments(args, kwargs))) >> 2
    summary = (
        [_summarize(arg, keep) for arg in args],
        [(_text(name), _summarize(kwargs[name], keep)) for name in sorted(kwargs)],
    )
    return _SIGN | crc32(pack(summary)) >> 2


def _sample_is_whole(values: Any, levels: int) -> bool:
    """Whether `digest` takes all the data in these values, looking into this many containers."""
    if len(values) > MAX_ITEMS:
        return False
    for value in values:
        cls: Any = type(value)
        if cls in _SHORT:
            continue
        if cls is str or cls is bytes or cls is bytearray:
            is_whole = len(value) <= MAX_TEXT
        elif cls is int:
            is_whole = value.bit_length() <= 256
        elif cls is dict and levels:
            is_whole = _sample_is_whole(value, 0) and _sample_is_whole(value.values(), 0)
        elif levels and (cls is list or cls is tuple or cls is set or cls is frozenset):
            is_whole = _sample_is_whole(value, 0)
        elif cls is Decimal or issubclass(cls, PurePath):
            is_whole = len(str(value)) <= MAX_TEXT
        else:
            is_whole = _has_no_more_data(cls) and registered(cls) is None
        if not is_whole:
            return False
    return True


@per_class
def _has_no_more_data(cls: Any) -> bool:
    """Whether the sample of any instance is whole: it has a name or a short text, or is no data."""
    if issubclass(cls, Enum | UUID | date | time | timedelta):
        return True
    kinds = (*_CONTAINERS, *PRINTABLE, SimpleNamespace, str, int, float, bytes)
    return _fields(cls) is None and codec_for(cls) is None and not issubclass(cls, kinds)


def _summarize(value: Any, keep: tuple[Any, ...]) -> Any:
    try:
        return _Summary(keep).of(value, _MAX_DEPTH)
    except Exception:
        return sample_argument(value)


class _Summary:
    """Summarises one argument, up to a cap.

    Whether the cap is passed depends only on totals, and so not on the order of a set.
    """

    __slots__ = ("_keep", "_room")

    def __init__(self, keep: tuple[Any, ...]) -> None:
        self._keep = {id(each) for each in keep}
        self._room = _MAX_VALUES

    def of(self, value: Any, depth: int) -> Any:
        cls = type(value)
        if cls is str or cls is bytes or cls is bytearray:
            if len(value) >= _CHARACTERS:
                self._spend(len(value) // _CHARACTERS, depth)
            return _text(value) if cls is str else value
        if cls is int:
            if value.bit_length() < 64:
                return value
            return ("int", self.of(hex(value), depth))
        if cls is float or cls is bool or cls is NoneType:
            return sample_scalar(value)
        if id(value) in self._keep:
            return sample_argument(value)
        if cls is dict or cls is list or cls is tuple:
            return self._container(value, depth)
        if issubclass(cls, PRINTABLE):
            return ("text", self.of(str(value), depth))
        if (member := sample_scalar(value)) is not OPAQUE:  # an enum's member
            return member
        if (fields := _fields(cls)) is not None:
            return self._record(value, fields, depth)
        if issubclass(cls, _CONTAINERS):
            return OPAQUE if is_client_class(cls) else self._container(value, depth)
        return self._other(value, depth)

    def _container(self, value: Any, depth: int) -> Any:
        self._spend(len(value), depth)
        of, depth = self.of, depth - 1
        if isinstance(value, dict):
            pairs = [(of(key, depth), of(item, depth)) for key, item in value.items()]
            return ("list", pairs) if isinstance(value, OrderedDict) else unordered("dict", pairs)
        items = [of(item, depth) for item in value]
        return unordered("set", items) if isinstance(value, set | frozenset) else ("list", items)

    def _record(self, value: Any, fields: list[Field], depth: int) -> Any:
        """A field that holds its default is left out, so that adding one changes nothing."""
        items = [getattr(value, field.name, NO_DEFAULT) for field in fields]
        if is_client(type(value), items):
            return sample_argument(value)
        self._spend(len(fields), depth)
        given = getattr(value, "__pydantic_fields_set__", None)
        summary: list[Any] = ["record"]
        for field, item in zip(fields, items, strict=True):
            default = field.factory() if field.factory in _CONTAINERS else field.default
            if given is None:
                # What a factory made cannot be told from what was passed, and may be random.
                if field.fill is not None and default is NO_DEFAULT:
                    continue
            elif field.name not in given and not isinstance(default, _CONTAINERS):
                continue
            summed = self.of(item, depth - 1)
            if summed is not OPAQUE and (
                default is NO_DEFAULT or pack(summed) != pack(self.of(default, depth - 1))
            ):
                summary.append((field.name, summed))
        if extra := getattr(value, "__pydantic_extra__", None):
            summary.append(self._container(extra, depth))
        return summary

    def _other(self, value: Any, depth: int) -> Any:
        self._spend(1, depth)
        cls: Any = type(value)
        codec = codec_for(cls)
        if codec is arrays.ARRAY and not value.dtype.hasobject:
            self._spend(arrays.summed_bytes(value) // _CHARACTERS, depth)
            return arrays.checksum(value)
        if codec:
            # Thirty bits of a short secret would give it away.
            return OPAQUE if codec.secret else ("value", self.of(codec.dump(value), depth - 1))
        if isinstance(value, SimpleNamespace):
            return self._container(vars(value), depth)
        for base in (str, int, float, bytes):
            if issubclass(cls, base):
                return self.of(base.__getnewargs__(value)[0], depth)
        return OPAQUE

    def _spend(self, values: int, depth: int) -> None:
        self._room -= values
        if self._room < 0 or depth < 0:
            raise OverflowError


@per_class
def _fields(cls: type) -> list[Field] | None:
    fields = fields_of(cls)
    if fields is None:
        return None
    return sorted((field for field in fields if field.significant), key=lambda field: field.name)


def _text(value: str) -> Any:
    return value if value.isascii() else ("str", value.encode(errors="surrogatepass"))
