"""From a stored error back to an exception, or to plain facts about it. Nothing here raises."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from everystep.codec.classes import bare_name, find_class, native_base
from everystep.codec.decoding import preview_parsed
from everystep.codec.error_libraries import is_validation_error, rebuild_http, rebuild_validation
from everystep.codec.error_parts import ORIGIN, Origin, show, stand_in


class StoredTraceback(Exception):
    """The cause of a rebuilt error: prints where it was first raised."""


class _Stored(msgspec.Struct):
    type: str = "Exception"
    message: str = ""
    attrs: dict[str, Any] = {}
    traceback: str = ""
    doubt: bool = False
    bug: bool = False
    classes: list[str] = []
    args: list[dict[str, Any]] | None = None
    notes: list[str] = []
    group: str = ""
    members: list["_Stored"] = []
    inner: dict[str, "_Stored"] = {}
    httpx: dict[str, str] = {}
    validation: dict[str, Any] = {}


_read = msgspec.json.Decoder(_Stored).decode


def decode_error(text: str) -> Exception:
    """Rebuild the error as its own class, or else as the nearest base that is loaded."""
    stored = _parse(text)
    error = _rebuild(stored, stored.traceback)
    if stored.traceback:
        cause = StoredTraceback(f"first raised as follows\n{stored.traceback.rstrip()}")
        object.__setattr__(error, "__cause__", cause)
    return error


def describe_error(text: str) -> dict[str, Any]:
    stored = _parse(text)
    return {"type": stored.type, "message": stored.message, "attrs": preview_parsed(stored.attrs)}


def error_traceback(text: str) -> str:
    return _parse(text).traceback


def is_doubtful(text: str) -> bool:
    return _parse(text).doubt


def is_bug(text: str) -> bool:
    return _parse(text).bug


def _parse(text: str) -> _Stored:
    try:
        return _read(text)
    except Exception:
        return _Stored(message=show(text))


def _rebuild(stored: _Stored, traceback: str) -> Exception:
    error = Exception(stored.message)
    with suppress(Exception):
        error = _Rebuilder(stored, traceback).error()
    vars(error)[ORIGIN] = Origin(stored.type, stored.classes, traceback, stored.doubt, stored.bug)
    if stored.notes:
        vars(error)["__notes__"] = stored.notes
    return error


class _Rebuilder:
    def __init__(self, stored: _Stored, traceback: str) -> None:
        self._stored = stored
        self._members = [_rebuild(member, traceback) for member in stored.members]
        self._args = (
            (stored.message,) if stored.args is None else tuple(map(_argument, stored.args))
        )
        self._attrs = preview_parsed(stored.attrs)
        self._attrs |= {name: _rebuild(inner, traceback) for name, inner in stored.inner.items()}
        with suppress(Exception):
            rebuild_http(self._attrs, stored.httpx)

    def error(self) -> Exception:
        for cls in _loaded(self._stored.classes):
            with suppress(Exception):
                return self._with_same_message(cls)
        return Exception(self._stored.message)

    def _with_same_message(self, cls: type[Exception]) -> Exception:
        message = self._stored.message
        if is_validation_error(cls):
            error: Exception = rebuild_validation(cls, self._stored.validation, _argument)
            return error
        for args in (self._args, (message,)):
            error = self._instance(cls, args)
            if show(error) == message:
                return error
        # Its `__str__` needs something that was not stored, and only a subclass can replace it.
        with suppress(Exception):
            names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
            subclass = type(cls.__name__, (cls,), {**names, "__str__": lambda _: message})
            return self._instance(subclass, self._args)
        return self._instance(cls, self._args)

    def _instance(self, cls: type[Exception], args: tuple[Any, ...]) -> Exception:
        """Make an instance without the class's constructor, whose arguments are unknown."""
        error: Exception
        if issubclass(cls, BaseExceptionGroup):
            error = BaseExceptionGroup.__new__(cls, self._stored.group, self._members)
            args = (self._stored.group, self._members)
        else:
            base: Any = native_base(cls)
            error = base.__new__(cls)
        vars(BaseException)["args"].__set__(error, args)
        for name, value in self._attrs.items():
            with suppress(Exception):
                object.__setattr__(error, name, value)
        return error


def _argument(stored: dict[str, Any]) -> Any:
    return preview_parsed(stored["value"]) if "value" in stored else stand_in(*stored["unstorable"])


def _loaded(references: list[str]) -> Iterator[type[Exception]]:
    for index, reference in enumerate(references):
        # Libraries reuse each other's error names, so a namesake must also have the same bases.
        bases = {bare_name(base) for base in references[index:]}

        def plausible(cls: type, bases: set[str] = bases) -> bool:
            return bases <= {base.__qualname__ for base in cls.__mro__}

        with suppress(LookupError):
            cls = find_class(reference, plausible)
            if issubclass(cls, Exception):
                yield cls


def restore_error(text: str) -> BaseException:
    """Rebuild the error for a body."""
    return decode_error(text)
