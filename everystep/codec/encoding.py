"""From a value to tagged JSON text.

msgspec alone would change types silently (NaN to null, a tuple to a list), so the value is first
walked by exact type. A list or dict that needs no tag is passed on as it is, without a copy.
"""

import reprlib
from itertools import islice, takewhile
from typing import Any

import msgspec

from everystep.codec.codec import PAYLOAD, TAG
from everystep.codec.names import type_name
from everystep.codec.registry import codec_for
from everystep.errors import UnstorableValue

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100

_TOO_LARGE = "takes the whole past the limit of 16 MiB; store it elsewhere, and pass a reference"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"
_UNKNOWN = "is not a storable type; convert it to plain data, or add it with everystep.register"
_SHOWN_STEPS = 12
# Measured before their codecs copy them.
_COPIED = frozenset({bytes, bytearray, tuple, set, frozenset})

_write = msgspec.json.Encoder().encode


class _Refusal(Exception):
    """Gathers the path to a value on the way out, so that a walk that succeeds pays nothing."""

    def __init__(self, value: object, reason: str) -> None:
        self.value = value
        self.reason = reason
        self.trail: list[tuple[object, str]] = []

    def explain(self) -> str:
        value, reason, seen = self.value, self.reason, set[int]()
        steps: list[str] = []
        for container, step in reversed(self.trail):
            if id(container) in seen:
                value, reason = container, "contains itself"
                break
            seen.add(id(container))
            steps.append(step)
        if len(steps) > _SHOWN_STEPS:
            steps[_SHOWN_STEPS // 2 : -_SHOWN_STEPS // 2] = ["..."]
        return f"cannot store value{''.join(steps)}: this {type_name(type(value))} {reason}"


def encode(value: Any) -> str:
    """Return JSON text that decodes to an equal value, or raise `UnstorableValue`."""
    try:
        walk = _walk_dict if type(value) is dict else _walk
        data = _write(walk(value, MAX_DEPTH, [MAX_BYTES]))
        if len(data) > MAX_BYTES:
            raise _Refusal(value, _TOO_LARGE)
    except _Refusal as refusal:
        raise UnstorableValue(refusal.explain()) from refusal.__cause__
    except (RuntimeError, TypeError, ValueError) as error:
        # Another thread changed the value during the walk, or the stack was nearly used up.
        raise UnstorableValue(_Refusal(value, f"could not be read: {error}").explain()) from error
    return data.decode()


def encode_within(value: object, limit: int) -> bytes | None:
    """The value's JSON, or None if it is unstorable or takes more than `limit` bytes."""
    try:
        data = _write(_walk(value, MAX_DEPTH, [limit]))
    except Exception:
        return None
    return data if len(data) <= limit else None


def _walk(value: Any, depth: int, room: list[int]) -> Any:
    """Return the value as JSON types.

    `room[0]` falls by no more than the bytes that will be written. It stops the walk of a huge
    value early, also of one that is small in memory because its parts are shared.
    """
    cls = type(value)
    if cls is dict:
        return _walk_dict(value, depth, room) if value or not depth else value
    if cls is str:
        if len(value) > room[0]:
            raise _Refusal(value, _TOO_LARGE)
        if value.isascii() or _is_utf8(value):
            room[0] -= len(value)
            return value
    elif cls is int:
        if -0x8000000000000000 <= value <= 0x7FFFFFFFFFFFFFFF:
            return value
    elif value is None or cls is bool:
        return value
    elif cls is list:
        return _walk_list(value, depth, room)
    elif cls is float and value - value == 0.0:
        return value
    return _walk_tagged(value, depth, room)


def _walk_list(value: list[Any], depth: int, room: list[int]) -> list[Any]:
    room[0] -= 2 * len(value) + 1
    if room[0] < 0 or not depth:
        raise _Refusal(value, _TOO_LARGE if depth else _TOO_DEEP)
    result = value
    for index, item in enumerate(value):
        if type(item) is int and -0x3FFFFFFF <= item <= 0x3FFFFFFF:
            continue
        try:
            walked = _walk(item, depth - 1, room)
        except _Refusal as refusal:
            refusal.trail.append((value, f"[{index}]"))
            raise
        if walked is not item:
            if result is value:
                result = value.copy()
            result[index] = walked
    return result


def _walk_dict(value: dict[Any, Any], depth: int, room: list[int], owner: object = None) -> Any:
    """Walk a dict, which holds the fields of `owner` if that is given."""
    room[0] -= 5 * len(value)
    if room[0] < 0 or not depth:
        raise _Refusal(value if owner is None else owner, _TOO_LARGE if depth else _TOO_DEEP)
    result, size = value, 0
    for key, item in value.items():
        if not (type(key) is str and key.isascii() and key != TAG) and not _is_json_key(key):
            room[0] -= size
            return _walk_pairs(value, depth, room, result)
        cls = type(item)
        size += len(key)
        # The commonest items are settled here, because a call would double their cost.
        if cls is str and item.isascii() and (length := len(item)) < 1000:
            size += length
        elif not (cls is int and -0x3FFFFFFF <= item <= 0x3FFFFFFF):
            try:
                walked = _walk(item, depth - 1, room)
            except _Refusal as refusal:
                refusal.trail.append((value, _index(key)) if owner is None else (owner, f".{key}"))
                raise
            if walked is not item:
                if result is value:
                    result = value.copy()
                result[key] = walked
    room[0] -= size
    if room[0] < 0:
        raise _Refusal(value if owner is None else owner, _TOO_LARGE)
    return result


def _walk_pairs(value: dict[Any, Any], depth: int, room: list[int], begun: Any) -> Any:
    """Walk a dict with a key that JSON cannot hold. The items before it are done, in `begun`."""
    pairs = list(takewhile(lambda pair: _is_json_key(pair[0]), begun.items()))
    for key, item in islice(value.items(), len(pairs), None):
        is_key = True
        try:
            walked_key = _walk(key, depth - 1, room)
            is_key = False
            pairs.append((walked_key, _walk(item, depth - 1, room)))
        except _Refusal as refusal:
            refusal.trail.append((value, ".keys()" if is_key else _index(key)))
            raise
    return {TAG: "dict", PAYLOAD: pairs}


def _walk_tagged(value: Any, depth: int, room: list[int]) -> dict[str, Any]:
    cls: Any = type(value)
    try:
        codec = codec_for(cls)
        if codec is None:
            raise _Refusal(value, _UNKNOWN)
        room[0] -= len(codec.tag) + 12
        if room[0] < 0 or (cls in _COPIED and len(value) > room[0]):
            raise _Refusal(value, _TOO_LARGE)
        payload = codec.dump(value)
        extras = codec.extras(value) if codec.extras else None
    except _Refusal:
        raise
    except Exception as error:
        raise _Refusal(value, f"could not be encoded: {error}") from error
    if codec.has_fields:
        tagged = {TAG: codec.tag, PAYLOAD: _walk_dict(payload, depth, room, value)}
    else:
        tagged = {TAG: codec.tag, PAYLOAD: _walk(payload, depth, room)}
    if extras:
        for name, extra in extras.items():
            is_state = type(extra) is dict
            tagged[name] = (
                _walk_dict(extra, depth, room, value) if is_state else _walk(extra, depth, room)
            )
    return tagged


def _index(key: object) -> str:
    try:
        return f"[{reprlib.repr(key)}]"
    except ValueError:
        return "[...]"


def _is_json_key(key: object) -> bool:
    return type(key) is str and key != TAG and _is_utf8(key)


def _is_utf8(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
