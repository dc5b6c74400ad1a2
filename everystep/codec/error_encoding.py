"""From an exception to JSON text of bounded size, without credentials."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from everystep.codec.adapters.parts import MAX_BODY, adapt
from everystep.codec.adapters.rpc import method_answers
from everystep.codec.adapters.validation import (
    is_validation_error,
    secret_inputs,
    summarize_validation,
)
from everystep.codec.chains import chain
from everystep.codec.doubt import leaves_doubt
from everystep.codec.encoding import encode_for_masking
from everystep.codec.error_classes import lineage
from everystep.codec.error_parts import MAX_MESSAGE, StoredTraceback, clip, origin_of, show
from everystep.codec.frozen import displaced
from everystep.codec.names import type_name
from everystep.codec.records import member_names
from everystep.codec.redaction import Redactor
from everystep.errors import StepAborted

_OWN_MODULES = __name__.partition(".")[0] + "."
_MAX_TRACEBACK = 32_000
_MAX_VALUE = 64_000
_MAX_ADAPTED = 2 * MAX_BODY
_MAX_DETAILS = 256_000
_MIN_TEXT = 100
_MAX_ITEMS = 100
_MAX_ERRORS = 200
_MAX_NESTING = 16
_MAX_PASSES = 3
# A text is cut this much longer before it is masked, so that no cut hides where a secret begins.
_MARGIN = 10_000


def encode_error(
    exc: BaseException, *, doubt: bool = False, bug: bool = False, pause: float | None = None
) -> str:
    """Return the error as JSON text. Whatever cannot be stored is left out; it never raises."""
    with suppress(Exception):
        exc = displaced(exc)
    redactor = Redactor()
    # The parts that came before a secret was found may repeat it, or print an input that does.
    for _ in range(_MAX_PASSES):
        remembered = redactor.remembered
        node = _ErrorEncoder(redactor).whole(exc)
        if redactor.remembered == remembered:
            break
    if doubt:
        node["doubt"] = True
    if pause is not None:
        node["pause"] = pause
    if bug or ((origin := origin_of(exc)) and origin.bug):
        node["bug"] = True
    return msgspec.json.encode(node).decode()


def _traceback(error: BaseException) -> str:
    origin = origin_of(error)
    if origin is not None and origin.traceback:
        return origin.traceback
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith(_OWN_MODULES):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    # A rebuilt error behind this one has no frames of its own to show where it began.
    first = next(filter(None, map(origin_of, chain(error))), None)
    if first is not None and first.traceback.rstrip() not in text:
        return f"{first.traceback}\nThe workflow then raised:\n\n{text}"
    return text


class _ErrorEncoder:
    """Shares one allowance of bytes, and one of errors, among an error and all those inside it."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._room = _MAX_DETAILS
        self._errors = _MAX_ERRORS
        # The errors that are being encoded, outermost first. They may refer to each other.
        self._open: list[int] = []

    def whole(self, error: BaseException) -> dict[str, Any]:
        node: dict[str, Any] = {
            "type": clip(type_name(type(error)), 1000),
            "message": "",
            "attrs": {},
            "traceback": "",
        }
        with suppress(Exception):
            node["traceback"] = self._masked(error, _traceback, _MAX_TRACEBACK)
        try:
            return node | self._raised(error, _MAX_NESTING)
        except Exception:
            return node | {"message": self._masked(error, str, MAX_MESSAGE)}

    def _raised(self, error: BaseException, depth: int) -> dict[str, Any]:
        """Encode the error, or a member of its group, and note whether it leaves doubt."""
        node = self._error(error, depth)
        with suppress(Exception):
            if leaves_doubt(error):
                node["doubt"] = True
        return node

    def _error(self, raised: BaseException, depth: int) -> dict[str, Any]:
        self._errors -= 1
        error = _as_exception(raised)
        origin = origin_of(error)
        # A group's members are all stored as `Exception`s, so it becomes a group of those.
        cls = type(error) if isinstance(error, Exception) else ExceptionGroup
        node: dict[str, Any] = {
            "type": origin.type if origin else clip(type_name(cls), 1000),
            "message": self._text(error),
            "classes": origin.classes if origin else lineage(cls),
            "attrs": {},
        }
        if origin and origin.left_out:
            node["left_out"] = list(origin.left_out)
        self._open.append(id(raised))
        # A part that a strange class spoils must not cost the error its class.
        for add in (self._add_attributes, self._add_contents, self._add_notes, self._add_cause):
            with suppress(Exception):
                add(node, error, depth)
        self._open.pop()
        # An error that is raised `from None` may still quote the one that it replaces.
        for each in (error, error.__context__):
            if is_validation_error(type(each)):
                with suppress(Exception):
                    self._redactor.inputs.update(secret_inputs(each, self._is_redacted))
        return node

    def _is_redacted(self, value: Any, name: object = None) -> bool:
        data = encode_for_masking(value, _MAX_VALUE)
        node = show(value, repr) if data is None else msgspec.json.decode(data)
        return bool(self._redactor.data(node, name) != node)

    def _add_contents(self, node: dict[str, Any], error: BaseException, depth: int) -> None:
        if isinstance(error, BaseExceptionGroup):
            node["group"] = self._text(error.message)
            node["members"] = self._members(error, depth)
        elif is_validation_error(type(error)):
            node["validation"] = summarize_validation(error, self._argument)
        else:
            args = error.args[:_MAX_ITEMS]
            node["args"] = [self._argument(arg, depth=depth) for arg in args if self._has_room()]

    def _add_notes(self, node: dict[str, Any], error: BaseException, depth: int) -> None:
        if notes := getattr(error, "__notes__", None):
            node["notes"] = [self._text(note) for note in notes[:_MAX_ITEMS] if self._room > 0]

    def _add_cause(self, node: dict[str, Any], error: BaseException, depth: int) -> None:
        name, linked = "cause", error.__cause__
        if linked is None and not error.__suppress_context__:
            name, linked = "context", error.__context__
            # A cancel that was being handled is no part of the failure.
            if not isinstance(linked, Exception) or isinstance(linked, StoredTraceback):
                return
        if linked is None or id(linked) in self._open:
            return
        if stored := self._nested(linked, depth - 1):
            node[name] = stored

    def _members(self, group: BaseExceptionGroup[Any], depth: int) -> list[dict[str, Any]]:
        if depth <= 0:
            return []
        members = group.exceptions
        # If some must go, one of each class stays, so that the same `except*` clauses match.
        firsts = {type(member): index for index, member in reversed(list(enumerate(members)))}
        nodes: dict[int, dict[str, Any]] = {}
        for index in (*sorted(firsts.values()), *range(min(len(members), _MAX_ERRORS))):
            if index not in nodes and (self._errors > 0 or not nodes):
                nodes[index] = self._raised(members[index], depth - 1)
        return [nodes[index] for index in sorted(nodes)]

    def _add_attributes(self, node: dict[str, Any], error: BaseException, depth: int) -> None:
        answers = method_answers(error)
        if answers:
            node["methods"] = list(answers)
        for name, value in (_attributes(error) | answers).items():
            if not self._has_room():
                return
            self._room -= len(name)
            if isinstance(value, BaseException):
                if inner := self._nested(value, min(depth - 1, 1)):
                    node.setdefault("inner", {})[name] = inner
                    continue
            elif stored := self._value(value, name):
                node["attrs"][name] = stored["value"]
                if "adapted" in stored:
                    node.setdefault("adapted", {})[name] = stored["adapted"]
                continue
            node.setdefault("left_out", []).append(name)

    def _has_room(self) -> bool:
        """Is there room for more? The outermost error always has room for its small parts."""
        return self._room > 0 or len(self._open) == 1

    def _nested(self, error: BaseException, depth: int) -> dict[str, Any] | None:
        return self._error(error, depth) if depth >= 0 and self._errors > 0 else None

    def _argument(self, value: Any, name: object = None, depth: int = 0) -> dict[str, Any]:
        if isinstance(value, BaseException) and (inner := self._nested(value, min(depth - 1, 1))):
            return {"error": inner}
        if stored := self._value(value, name):
            return stored
        if isinstance(value, str):
            return {"value": self._text(value)}
        kind = clip(type(value).__name__, 200)
        return {"unstorable": [kind, self._text(value), self._text(value, repr)]}

    def _value(self, value: Any, name: object) -> dict[str, Any] | None:
        try:
            kind, value = adapt(value, self._redactor) or (None, value)
        except Exception:
            return None
        limit = min(_MAX_ADAPTED if kind else _MAX_VALUE, max(self._room, _MIN_TEXT))
        data = encode_for_masking(value, limit)
        if data is None:
            return None
        self._room -= len(data) + len('{"value":},')
        stored = {"value": self._redactor.data(msgspec.json.decode(data), name)}
        return stored | {"adapted": kind} if kind else stored

    def _text(self, value: object, how: Callable[[Any], str] = str) -> str:
        text = self._masked(value, how, min(MAX_MESSAGE, max(self._room, _MIN_TEXT)))
        self._room -= len(msgspec.json.encode(text))
        return text

    def _masked(self, value: object, how: Callable[[Any], str], limit: int) -> str:
        return clip(self._redactor.text(show(value, how, limit + _MARGIN)), limit)


def _as_exception(error: BaseException) -> BaseException:
    """Turn a `SystemExit` or a cancel into `StepAborted`, since raising it again is unsafe."""
    if isinstance(error, Exception | BaseExceptionGroup):
        return error
    name, message = type_name(type(error)), show(error)
    aborted = StepAborted(f"{name}: {message}" if message else name)
    if notes := vars(error).get("__notes__"):
        aborted.__notes__ = notes
    return aborted


def _attributes(error: BaseException) -> dict[str, Any]:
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
    names = [
        name
        for name in found
        if type(name) is str and name.isidentifier() and len(name) < 200 and name[:2] != "__"
    ]
    return {name: found[name] for name in names[:_MAX_ITEMS]}


def _builtin_bases(error: BaseException) -> list[type]:
    return [base for base in type(error).__mro__ if base.__module__ == "builtins"]
