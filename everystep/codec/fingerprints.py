"""A hash that tells whether two stored values are the same."""

import hashlib
from typing import Any

import msgspec

from everystep.codec.classes import bare_name
from everystep.codec.codec import PAYLOAD, TAG, TAG_MARK

_UNORDERED = ("set", "frozenset", "dict")

_write_sorted = msgspec.json.Encoder(order="sorted").encode


def fingerprint(text: str) -> str:
    """Hash encoded text, ignoring the order of dicts and sets, and the modules of classes."""
    node = msgspec.json.decode(text)
    if TAG_MARK in text:
        _normalize(node)
    return hashlib.sha256(_write_sorted(node)).hexdigest()[:32]


def _normalize(node: Any) -> None:
    if type(node) is list:
        for item in node:
            _normalize(item)
    elif type(node) is dict:
        for item in node.values():
            _normalize(item)
        tag = node.get(TAG, "")
        if tag in _UNORDERED:
            node[PAYLOAD].sort(key=_write_sorted)
        elif ":" in tag:
            node[TAG] = f":{bare_name(tag)}"
            # A default that was spelled out is the same input as one that was left out.
            node.pop("unset", None)
