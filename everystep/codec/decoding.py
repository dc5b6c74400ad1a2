"""From tagged JSON text back to a value."""

from collections.abc import Sequence
from typing import Any

import msgspec

from everystep.codec.buffers import BUFFER, MAX_COPIED, VIEW, parts_of
from everystep.codec.classes import find_class
from everystep.codec.codec import PAYLOAD, TAG, TAG_MARK, Codec
from everystep.codec.libraries import LIBRARY_BY_TAG
from everystep.codec.registry import codec_for
from everystep.codec.standard import STANDARD_BY_TAG
from everystep.errors import UndecodableValue

_HIDDEN = "**********"

_read = msgspec.json.Decoder().decode


def decode(text: str, shares: bool = True) -> Any:
    """Return the stored value, or raise `UndecodableValue`.

    With `shares`, the arrays of a very large value are read-only views of its buffers.
    """
    try:
        # Shortcut: searching for one character is much quicker than for three, and usually fails.
        if TAG in text and TAG_MARK in text:
            json, buffers = parts_of(text)
            return _Decoder(buffers, shares=shares and len(text) > MAX_COPIED).walk(_read(json))
        return _read(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UndecodableValue(f"the stored text is not valid JSON: {error}") from error


def decode_parsed(node: Any) -> Any:
    """`decode` for JSON that is already parsed. It reuses the lists and dicts of `node`."""
    return _Decoder().walk(node)


def preview(text: str) -> Any:
    """Like `decode`, but what cannot be rebuilt comes back as plain data. Never raises."""
    try:
        json, buffers = parts_of(text)
        return (
            _Decoder(buffers, lenient=True).walk(_read(json)) if TAG_MARK in text else _read(json)
        )
    except Exception:
        return text


def preview_parsed(node: Any) -> Any:
    """`preview` for JSON that is already parsed. It reuses the lists and dicts of `node`."""
    return _Decoder(lenient=True).walk(node)


class _Decoder:
    def __init__(
        self, buffers: Sequence[bytes] = (), *, lenient: bool = False, shares: bool = False
    ) -> None:
        self._buffers = buffers
        self._shares = shares
        self._lenient = lenient
        self._codecs: dict[str, Codec | str] = {}

    def walk(self, node: Any) -> Any:
        if type(node) is list:
            for index, item in enumerate(node):
                if type(item) is dict or type(item) is list:
                    node[index] = self.walk(item)
        elif type(node) is dict:
            for key, item in node.items():
                if type(item) is dict or type(item) is list:
                    node[key] = self.walk(item)
            if TAG in node:
                return self._rebuild(str(node.pop(TAG)), node.pop(PAYLOAD, None), node)
        return node

    def _rebuild(self, tag: str, payload: Any, extras: dict[str, Any]) -> Any:
        codec = STANDARD_BY_TAG.get(tag) or self._codecs.get(tag)
        if codec is None:
            if self._buffers and tag in (BUFFER, VIEW):
                buffer = self._buffers[payload]
                return memoryview(buffer) if self._shares and tag == VIEW else buffer
            codec = self._codecs[tag] = _codec_or_reason(tag)
        cause = None
        if isinstance(codec, str):
            reason = codec
        else:
            try:
                return codec.load(payload, **extras) if extras else codec.load(payload)
            except Exception as error:
                cause, reason = error, f"{type(error).__name__}: {error}"
        if self._lenient:
            return _plain(payload, extras)
        name = tag.partition("#")[0].replace(":", ".")
        raise UndecodableValue(f"cannot rebuild a stored {name}: {reason}") from cause


def _codec_or_reason(tag: str) -> Codec | str:
    if ":" not in tag:
        return LIBRARY_BY_TAG.get(tag) or "this version of everystep does not know the type"
    try:
        codec = codec_for(find_class(tag, codec_for))
    except Exception as error:
        return str(error)
    return codec or "the class is no longer a storable type, or is not registered in this process"


def _plain(payload: Any, extras: dict[str, Any]) -> Any:
    if extras.get("secret"):
        return _HIDDEN
    if isinstance(payload, dict) and isinstance(extras.get("extra"), dict):
        return payload | extras["extra"]
    return payload
