"""A hash that tells whether two stored values are the same."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec

from everystep.codec.buffers import BUFFER, VIEW, parts_of
from everystep.codec.classes import bare_name
from everystep.codec.codec import PAYLOAD, TAG, TAG_MARK

_UNORDERED = ("set", "frozenset", "dict")

_write_sorted = msgspec.json.Encoder(order="sorted").encode


def fingerprint(text: str) -> str:
    """Hash encoded text, ignoring the order of dicts and sets, and the modules of classes."""
    json, buffers = parts_of(text)
    node = msgspec.json.decode(json)
    if TAG_MARK in text:
        _normalize(node, buffers)
    return hashlib.sha256(_write_sorted(node)).hexdigest()[:32]


def _normalize(node: Any, buffers: Sequence[bytes]) -> None:
    if type(node) is list:
        for item in node:
            _normalize(item, buffers)
    elif type(node) is dict:
        for item in node.values():
            _normalize(item, buffers)
        tag = node.get(TAG, "")
        if tag in _UNORDERED:
            node[PAYLOAD].sort(key=_write_sorted)
        elif tag in (BUFFER, VIEW):
            node[PAYLOAD] = hashlib.sha256(buffers[node[PAYLOAD]]).hexdigest()
        elif tag in ("datetime", "time"):
            # Release 0.1 stored another library's zone as its offset alone.
            node.pop("tz", None)
        elif ":" in tag:
            node[TAG] = f":{bare_name(tag)}"
            # A default that was spelled out is the same input as one that was left out.
            node.pop("unset", None)
