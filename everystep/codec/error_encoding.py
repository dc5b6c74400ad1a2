"""From an exception to JSON text of bounded size."""

import traceback
from contextlib import suppress
from typing import Any

import msgspec

from everystep.codec.classes import reference_to
from everystep.codec.doubt import leaves_doubt
from everystep.codec.encoding import encode_for_masking
from everystep.codec.error_libraries import (
    is_validation_error,
    summarize_http,
    summarize_validation,
)
from everystep.codec.error_parts import MAX_MESSAGE, clip, describe_unstorable, origin_of, show
from everystep.codec.names import type_name
from everystep.codec.records import member_names
from everystep.errors import StepAborted

_MAX_TRACEBACK = 32_000
_PLUMBING = "everystep.replay.", "everystep.worker."  # frames before the user's own
_MAX_VALUE = 64_000
_MAX_DETAILS = 256_000
_MIN_TEXT = 100
_MAX_ITEMS = 100
_MAX_ERRORS = 200
_MAX_NESTING = 16


def encode_error(exc: BaseException, *, doubt: bool = False, bug: bool = False) -> str:
    """Return the error as JSON text. Whatever cannot be stored is left out; it never raises."""
    node: dict[str, Any] = {
        "type": clip(type_name(type(exc)), 1000),
        "message": show(exc),
        "attrs": {},
        "traceback": "",
    }
    with suppress(Exception):
        node["traceback"] = _traceback(exc)
    with suppress(Exception):
        node |= _ErrorEncoder().error(exc, _MAX_NESTING)
    if doubt:
        node["doubt"] = True
    if bug or ((origin := origin_of(exc)) and origin.bug):
        node["bug"] = True
    return msgspec.json.encode(node).decode()


def _traceback(error: BaseException) -> str:
    origin = origin_of(error)
    if origin is not None and origin.traceback:
        return origin.traceback
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(_PLUMBING):
        frames = frames.tb_next
    return clip("".join(traceback.format_exception(type(error), error, frames)), _MAX_TRACEBACK)


class _ErrorEncoder:
    """Shares one allowance of bytes, and one of errors, among an error and all those inside it."""

    def __init__(self) -> None:
        self._room = _MAX_DETAILS
        self._errors = _MAX_ERRORS

    def error(self, error: BaseException, depth: int) -> dict[str, Any]:
        self._errors -= 1
        doubt = leaves_doubt(error)
        error = _as_exception(error)
        origin = origin_of(error)
        # A group's members are all stored as `Exception`s, so it becomes a group of those.
        cls = type(error) if isinstance(error, Exception) else ExceptionGroup
        node: dict[str, Any] = {
            "type": origin.type if origin else clip(type_name(cls), 1000),
            "message": self._text(error),
            "classes": origin.classes if origin else _lineage(cls),
            "attrs": {},
        }
        if doubt:
            node["doubt"] = True
        # A part that a strange class spoils must not cost the error its class.
        with suppress(Exception):
            if isinstance(error, BaseExceptionGroup):
                node["group"] = self._text(error.message)
                node["members"] = self._members(error, depth)
            elif is_validation_error(cls):
                node["validation"] = summarize_validation(error, self._argument)
            else:
                args = error.args[:_MAX_ITEMS]
                node["args"] = [self._argument(arg) for arg in args if self._room > 0]
        with suppress(Exception):
            if notes := getattr(error, "__notes__", None):
                node["notes"] = [self._text(note) for note in notes[:_MAX_ITEMS] if self._room > 0]
        for name, value in _attributes(error):
            with suppress(Exception):
                self._add_attribute(node, name, value, depth)
        return node

    def _members(self, group: BaseExceptionGroup[Any], depth: int) -> list[dict[str, Any]]:
        if depth <= 0:
            return []
        members = group.exceptions
        # If some must go, one of each class stays, so that the same `except*` clauses match.
        firsts = {type(member): index for index, member in reversed(list(enumerate(members)))}
        nodes: dict[int, dict[str, Any]] = {}
        for index in (*sorted(firsts.values()), *range(min(len(members), _MAX_ERRORS))):
            if index not in nodes and (self._errors > 0 or not nodes):
                nodes[index] = self.error(members[index], depth - 1)
        return [nodes[index] for index in sorted(nodes)]

    def _add_attribute(self, node: dict[str, Any], name: str, value: Any, depth: int) -> None:
        if self._room <= 0:
            return
        self._room -= len(name)
        if isinstance(value, BaseException):
            # One level only: errors often refer to each other in a circle.
            if depth > 0 and self._errors > 0:
                node.setdefault("inner", {})[name] = self.error(value, 0)
            return
        kind, value = summarize_http(value) or (None, value)
        if (stored := self._value(value)) is not None:
            node["attrs"][name] = stored
            if kind:
                node.setdefault("httpx", {})[name] = kind

    def _argument(self, value: Any) -> dict[str, Any]:
        if (stored := self._value(value)) is not None:
            return {"value": stored}
        if isinstance(value, str):
            return {"value": self._text(value)}
        parts = describe_unstorable(value, self._text_limit())
        self._room -= sum(len(msgspec.json.encode(part)) for part in parts)
        return {"unstorable": parts}

    def _value(self, value: Any) -> msgspec.Raw | None:
        data = encode_for_masking(value, min(_MAX_VALUE, max(self._room, _MIN_TEXT)))
        if data is None:
            return None
        self._room -= len(data) + len('{"value":},')
        return msgspec.Raw(data)

    def _text(self, value: object) -> str:
        text = show(value, limit=self._text_limit())
        self._room -= len(msgspec.json.encode(text))
        return text

    def _text_limit(self) -> int:
        return min(MAX_MESSAGE, max(self._room, _MIN_TEXT))


def _as_exception(error: BaseException) -> BaseException:
    """Raised again as itself, a `SystemExit` would stop the worker that replays it."""
    if isinstance(error, Exception | BaseExceptionGroup):
        return error
    name, message = type_name(type(error)), show(error)
    aborted = StepAborted(f"{name}: {message}" if message else name)
    if notes := vars(error).get("__notes__"):
        aborted.__notes__ = notes
    return aborted


def _lineage(cls: type[BaseException]) -> list[str]:
    """The class, then its bases from the nearest."""
    bases = [base for base in cls.__mro__ if issubclass(base, Exception)]
    return [clip(reference_to(base), 1000) for base in bases]


def _attributes(error: BaseException) -> list[tuple[str, Any]]:
    found = {}
    for name in member_names(type(error)):
        with suppress(Exception):
            value = getattr(error, name)
            # A built-in error shows an empty member as None, yet prints a None that was assigned.
            if value is not None or not any(name in vars(base) for base in _builtin_bases(error)):
                found[name] = value
    if isinstance(error, BaseExceptionGroup):
        found.pop("message", None)
        found.pop("exceptions", None)
    if isinstance(error, AttributeError):
        # The object that lacked the attribute is any of the application's data, or its secrets.
        found.pop("obj", None)
    found |= vars(error)
    return [
        (name, value)
        for name, value in found.items()
        if type(name) is str and name.isidentifier() and len(name) < 200 and name[:2] != "__"
    ][:_MAX_ITEMS]


def _builtin_bases(error: BaseException) -> list[type]:
    return [base for base in type(error).__mro__ if base.__module__ == "builtins"]
