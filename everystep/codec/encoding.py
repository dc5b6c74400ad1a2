"""From a value to tagged JSON text.

msgspec alone would change types silently (NaN to null, a tuple to a list), so the value is first
walked by exact type. A list or dict that needs no tag is passed on as it is, without a copy.
"""

import reprlib
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple

import msgspec

from everystep.codec.buffers import (
    BUFFER,
    MAX_INLINE,
    MAX_LARGE,
    MIN_BUFFER,
    VIEW,
    Binary,
    LargeValue,
)
from everystep.codec.codec import PAYLOAD, TAG
from everystep.codec.refusals import (
    MAX_BYTES,
    MAX_DEPTH,
    SECRET,
    TOO_DEEP,
    TOO_LARGE,
    TOO_LARGE_FOR_BLOBS,
    Refusal,
    why_unstorable,
)
from everystep.codec.registry import codec_for
from everystep.errors import UnstorableValue

# These have their size checked first, since their codecs copy them.
_COPIED = frozenset({bytes, bytearray, tuple, set, frozenset})
# An argument lies in a list or a dict, inside a list.
_ARGUMENT_DEPTH = MAX_DEPTH - 2
# So that an array of just 1 GiB fits, with the JSON around it.
_FRAMING = 512

_write = msgspec.json.Encoder().encode


class Allowed(msgspec.Struct, frozen=True):
    """What an engine can store beyond the usual."""

    large: bool = False  # it has blob storage. A value that belongs there becomes a `LargeValue`
    secrets: bool = False  # it encrypts


USUAL = Allowed()


class _Walk(msgspec.Struct, gc=False):
    room: int
    # Only for text that is masked or encrypted before it is stored.
    takes_secrets: bool = False
    # Gathers the binary parts that are to travel beside the JSON, if any may.
    parts: list[Binary] | None = None
    is_for_masking: bool = False


class _Split(NamedTuple):
    json: bytes
    parts: list[Binary]
    size: int


def encode(value: Any, allowed: Allowed = USUAL) -> str:
    """Return JSON text that decodes to an equal value, or raise `UnstorableValue`."""
    if _is_small_and_flat(value) if type(value) is dict else _is_small_scalar(value):
        return _write(value).decode()
    try:
        return _encode_whole(value, allowed)
    except Refusal as refusal:
        raise refusal.error("value") from refusal.__cause__


def _is_small_scalar(value: Any) -> bool:
    """A shortcut test for `_walk`: is this value plain JSON already, and far below any limit?

    Most inputs and results are made of such, and walking them would treble their cost.
    """
    if type(value) is str:
        return len(value) <= 1000 and value.isascii()
    return value.bit_length() <= 63 if type(value) is int else value is None


def _is_small_and_flat(value: dict[Any, Any]) -> bool:
    """The same for a dict, with the test of its items written out."""
    for key, item in value.items():
        if type(key) is not str or not key.isascii() or len(key) > 100:
            return False
        if type(item) is str:
            if len(item) > 1000 or not item.isascii():
                return False
        elif type(item) is not int or item.bit_length() > 63:
            return False
    return len(value) <= 32 and TAG not in value


def encode_if_small(value: Any, allowed: Allowed = USUAL) -> str | None:
    """`encode`, which gives up at once on a value that may be large, and so slow to encode."""
    try:
        return _encode(value, MAX_DEPTH, allowed.secrets, MAX_INLINE).decode()
    except Refusal:
        return None


def encode_input(
    args: Sequence[Any], kwargs: Mapping[str, Any], names: Sequence[str], allowed: Allowed = USUAL
) -> str:
    """`encode([list(args), dict(kwargs)])`, with errors that name the parameter.

    `names` are those of the positional parameters, as far as they are known.
    """
    input = [list(args), dict(kwargs)]
    if not kwargs and len(args) <= 32 and all(map(_is_small_scalar, args)):
        return _write(input).decode()
    try:
        return _encode_whole(input, allowed)
    except Refusal:
        pass
    places = [*names, *(f"args[{index}]" for index in range(len(names), len(args)))]
    sizes = []
    for name, value in (*zip(places, args, strict=False), *kwargs.items()):
        try:
            size = (
                _split(value, _ARGUMENT_DEPTH, allowed.secrets).size
                if allowed.large
                else len(_encode(value, _ARGUMENT_DEPTH, allowed.secrets))
            )
        except Refusal as refusal:
            raise refusal.argument_error(name) from refusal.__cause__
        sizes.append((size, name))
    size, name = max(sizes)
    raise UnstorableValue(
        f"cannot store the arguments: together they pass the limit of "
        f"{'1 GiB' if allowed.large else '16 MiB'}. The largest is {name}, at {size:,} bytes; "
        "store it elsewhere, and pass a reference"
    )


def encode_for_masking(value: object, limit: int) -> bytes | None:
    """The value's JSON, secrets and all, or None if it is unstorable or over `limit` bytes."""
    try:
        data = _write(_walk(value, MAX_DEPTH, _Walk(limit, True, is_for_masking=True)))
    except Exception:
        return None
    return data if len(data) <= limit else None


def _encode_whole(value: Any, allowed: Allowed) -> str:
    depth, secrets = MAX_DEPTH, allowed.secrets
    if not allowed.large:
        return _encode(value, depth, secrets).decode()
    try:
        return _encode(value, depth, secrets, MAX_INLINE).decode()
    except Refusal as refusal:
        if refusal.reason != TOO_LARGE:
            raise
    json, parts, size = _split(value, depth, secrets)
    if size <= MAX_INLINE:  # only base64 had made it larger
        return _encode(value, depth, secrets).decode()
    return LargeValue(json, [part.read() for part in parts])


def _split(value: Any, depth: int, secrets: bool) -> _Split:
    parts: list[Binary] = []
    try:
        json = _encode(value, depth, secrets, MAX_LARGE + _FRAMING, parts)
        if (size := len(json) + sum(part.size for part in parts)) > MAX_LARGE + _FRAMING:
            raise Refusal(value, TOO_LARGE)
    except Refusal as refusal:
        if refusal.reason == TOO_LARGE:
            refusal.reason = TOO_LARGE_FOR_BLOBS
        raise
    return _Split(json, parts, size)


def _encode(
    value: Any, depth: int, secrets: bool, limit: int = MAX_BYTES, parts: list[Binary] | None = None
) -> bytes:
    try:
        walk = _walk_dict if type(value) is dict else _walk
        data = _write(walk(value, depth, _Walk(limit, secrets, parts)))
    except (RuntimeError, TypeError, ValueError) as error:
        # Another thread changed the value during the walk, or the stack was nearly used up.
        raise Refusal(value, f"could not be read: {error}") from error
    if len(data) > limit:
        raise Refusal(value, TOO_LARGE)
    return data


def _walk(value: Any, depth: int, walk: _Walk) -> Any:
    """Return the value as JSON types.

    `walk.room` falls by no more than the bytes that will be written. It stops the walk of a huge
    value early, also of one that is small in memory because its parts are shared.
    """
    cls = type(value)
    if cls is dict:
        return _walk_dict(value, depth, walk) if value or not depth else value
    if cls is str:
        if len(value) > walk.room:
            raise Refusal(value, TOO_LARGE)
        if value.isascii() or _is_utf8(value):
            walk.room -= len(value)
            return value
    elif cls is int:
        if -0x8000000000000000 <= value <= 0x7FFFFFFFFFFFFFFF:
            return value
    elif value is None or cls is bool:
        return value
    elif cls is list:
        return _walk_list(value, depth, walk)
    elif cls is float and value - value == 0.0:
        return value
    return _walk_tagged(value, depth, walk)


def _walk_list(value: list[Any], depth: int, walk: _Walk) -> list[Any]:
    walk.room -= 2 * len(value) + 1
    if walk.room < 0 or not depth:
        raise Refusal(value, TOO_LARGE if depth else TOO_DEEP)
    result = value
    for index, item in enumerate(value):
        if type(item) is int and -0x3FFFFFFF <= item <= 0x3FFFFFFF:
            continue
        try:
            walked = _walk(item, depth - 1, walk)
        except Refusal as refusal:
            refusal.trail.append((value, f"[{index}]"))
            raise
        if walked is not item:
            if result is value:
                result = value.copy()
            result[index] = walked
    return result


def _walk_dict(value: dict[Any, Any], depth: int, walk: _Walk, owner: object = None) -> Any:
    """Walk a dict, which holds the fields of `owner` if that is given."""
    walk.room -= 5 * len(value)
    if walk.room < 0 or not depth:
        raise Refusal(value if owner is None else owner, TOO_LARGE if depth else TOO_DEEP)
    result, size = value, 0
    for key, item in value.items():
        if not (type(key) is str and key.isascii() and key != TAG) and not _is_json_key(key):
            walk.room -= size
            return _walk_pairs(value, depth, walk, result)
        cls = type(item)
        size += len(key)
        # Shortcut: short strings and small ints are handled here, since calling `_walk` would
        # double their cost.
        if cls is str and item.isascii() and (length := len(item)) < 1000:
            size += length
        elif not (cls is int and -0x3FFFFFFF <= item <= 0x3FFFFFFF):
            try:
                walked = _walk(item, depth - 1, walk)
            except Refusal as refusal:
                refusal.trail.append((value, _index(key)) if owner is None else (owner, f".{key}"))
                raise
            if walked is not item:
                if result is value:
                    result = value.copy()
                result[key] = walked
    walk.room -= size
    if walk.room < 0:
        raise Refusal(value if owner is None else owner, TOO_LARGE)
    return result


def _walk_pairs(value: dict[Any, Any], depth: int, walk: _Walk, begun: Any) -> Any:
    """Walk a dict with a key that JSON cannot hold. The items before it are done, in `begun`."""
    pairs = list(takewhile(lambda pair: _is_json_key(pair[0]), begun.items()))
    for key, item in islice(value.items(), len(pairs), None):
        is_key = True
        try:
            walked_key = _walk(key, depth - 1, walk)
            is_key = False
            pairs.append((walked_key, _walk(item, depth - 1, walk)))
        except Refusal as refusal:
            refusal.trail.append((value, ".keys()" if is_key else _index(key)))
            raise
    return {TAG: "dict", PAYLOAD: pairs}


def _walk_tagged(value: Any, depth: int, walk: _Walk) -> dict[str, Any]:
    cls: Any = type(value)
    if cls is Binary:
        return _walk_binary(value, VIEW, walk)
    if walk.parts is not None and (cls is bytes or cls is bytearray) and len(value) >= MIN_BUFFER:
        node = _walk_binary(Binary(len(value), partial(bytes, value)), BUFFER, walk, value)
        return node if cls is bytes else {TAG: "bytearray", PAYLOAD: node}
    try:
        codec = codec_for(cls)
        if codec is None:
            raise Refusal(value, why_unstorable(value))
        if codec.secret and not walk.takes_secrets:
            raise Refusal(value, SECRET)
        walk.room -= len(codec.tag) + 12
        if walk.room < 0 or (cls in _COPIED and len(value) > walk.room):
            raise Refusal(value, TOO_LARGE)
        payload = ((walk.is_for_masking and codec.dump_for_masking) or codec.dump)(value)
        extras = codec.extras(value) if codec.extras else None
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(value, f"could not be encoded: {error}") from error
    if codec.has_fields:
        tagged = {TAG: codec.tag, PAYLOAD: _walk_dict(payload, depth, walk, value)}
    else:
        try:
            tagged = {TAG: codec.tag, PAYLOAD: _walk(payload, depth, walk)}
        except Refusal as refusal:
            # The caller knows the value, and not the text or the list that stands for it.
            if refusal.value is payload and not refusal.trail and refusal.reason == TOO_LARGE:
                refusal.value = value
            raise
    if extras:
        for name, extra in extras.items():
            is_state = type(extra) is dict
            tagged[name] = (
                _walk_dict(extra, depth, walk, value) if is_state else _walk(extra, depth, walk)
            )
    return tagged


def _walk_binary(data: Binary, tag: str, walk: _Walk, owner: object = None) -> dict[str, Any]:
    if data.size > walk.room:
        raise Refusal(data if owner is None else owner, TOO_LARGE)
    if walk.parts is None or data.size < MIN_BUFFER:
        try:
            return _walk_tagged(data.read(), 1, walk)
        except Refusal:
            raise Refusal(data, TOO_LARGE) from None
    walk.room -= data.size
    walk.parts.append(data)
    return {TAG: tag, PAYLOAD: len(walk.parts) - 1}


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
