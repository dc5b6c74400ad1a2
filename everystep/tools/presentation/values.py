"""Stored values as JSON, and JSON as people type it."""

import dataclasses
import json
import math
import re
from collections import deque
from collections.abc import Mapping
from enum import Enum
from typing import Any

import msgspec

from everystep.codec.fields import is_attrs, is_model
from everystep.codec.libraries import library_codec, to_plain

# No value that the database holds is larger. One in a blob is then shown by its size alone.
MAX_PRINTED = 32 * 2**20
# Python refuses to write a much larger integer in decimal.
_MAX_DECIMAL_BITS = 14_000


def plain(value: Any) -> Any:
    """Any stored value as strict JSON can hold it."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif is_attrs(type(value)):
        value = {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    elif is_model(type(value)):
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        value = fields | (value.model_extra or {})
    elif library_codec(type(value)):
        value = to_plain(value)
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, int) and value.bit_length() > _MAX_DECIMAL_BITS:
        return hex(value)
    return msgspec.to_builtins(value, enc_hook=str)


def _key(key: Any) -> str:
    return text if isinstance(text := plain(key), str) else json.dumps(text)


def spelled(value: Any) -> str:
    """A value on one line, for people."""
    return json.dumps(plain(value), ensure_ascii=False)


def _finite(text: str) -> float:
    number = float(text)
    is_zero = not re.search("[1-9]", text.lower().partition("e")[0])
    if not math.isfinite(number) or (number == 0 and not is_zero):
        raise ValueError(f"{text:.60} is not a number that a float can hold")
    return number


def parse_json(text: str | bytes) -> Any:
    """Parse strict JSON. By itself, Python would take NaN, and read 12e345 as infinity."""
    return json.loads(text, parse_float=_finite, parse_constant=_finite)
