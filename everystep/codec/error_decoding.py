"""From a stored error back to an exception, or to plain facts about it."""

from contextlib import suppress
from typing import Any

import msgspec

from everystep.codec.adapters.parts import import_library, rebuild
from everystep.codec.adapters.validation import is_validation_error, rebuild_validation
from everystep.codec.chains import chain
from everystep.codec.classes import Reference
from everystep.codec.decoding import decode_parsed, preview_parsed
from everystep.codec.error_classes import nearest_class, same_class
from everystep.codec.error_gaps import with_gaps, with_message
from everystep.codec.error_parts import ORIGIN, Origin, StoredTraceback, show, stand_in
from everystep.codec.frozen import thaw
from everystep.codec.loaded import native_base
from everystep.errors import UndecodableValue


class _Stored(msgspec.Struct):
    type: str = "Exception"
    message: str = ""
    traceback: str = ""
    doubt: bool = False
    bug: bool = False
    pause: float | None = None
    classes: list[str] = []
    args: list[dict[str, Any]] | None = None
    notes: list[str] = []
    attrs: dict[str, Any] = {}
    # The kind of each of `attrs` that stands for a client's object.
    adapted: dict[str, str] = {}
    # Version 0.1 had those of httpx alone.
    httpx: dict[str, str] = {}
    # Those of `attrs` that are what a method returned.
    methods: list[str] = []
    # Attributes that are errors themselves.
    inner: dict[str, "_Stored"] = {}
    left_out: list[str] = []
    cause: "_Stored | None" = None
    context: "_Stored | None" = None
    group: str = ""
    members: list["_Stored"] = []
    validation: dict[str, Any] = {}


_read = msgspec.json.Decoder(_Stored).decode


def restore_error(text: str) -> BaseException:
    """Rebuild the error for a body, which must handle it the same way on every pass.

    Raises `UndecodableValue` if it is not sure that the same `except` clauses match.
    """
    stored = _parse(text)
    return _Rebuilder(stored.traceback, for_body=True).error(stored, is_raised=True)


def decode_error(text: str) -> Exception:
    """Rebuild the error as its own class, or else as the nearest base that is loaded."""
    stored = _parse(text)
    error = _Rebuilder(stored.traceback, for_body=False).error(stored, is_raised=True)
    if stored.traceback:
        *_, oldest = chain(error, lambda each: filter(None, [each.__cause__ or each.__context__]))
        object.__setattr__(oldest, "__context__", StoredTraceback(stored.traceback))
    return error


def describe_error(text: str) -> dict[str, Any]:
    stored = _parse(text)
    return {"type": stored.type, "message": stored.message, "attrs": preview_parsed(stored.attrs)}


def error_traceback(text: str) -> str:
    return _parse(text).traceback


def is_doubtful(text: str) -> bool:
    return _parse(text).doubt


def pause_after(text: str) -> float | None:
    """How long the step's own `Retry(delay=function)` asked to wait after this error."""
    return _parse(text).pause


def is_bug(text: str) -> bool:
    return _parse(text).bug


def _parse(text: str) -> _Stored:
    try:
        return _read(text)
    except Exception:
        return _Stored(message=show(text))


class _Rebuilder:
    def __init__(self, traceback: str, *, for_body: bool) -> None:
        self._traceback = traceback
        self._for_body = for_body

    def error(self, stored: _Stored, *, is_raised: bool = False) -> Exception:
        """Rebuild one error. `is_raised` is set for those that `except` clauses will see.

        Those are the outermost error and the members of its group, but not their causes.
        """
        if self._for_body:
            # The step may have imported its client itself, and this process has not run it.
            modules = [Reference.parse(reference).module for reference in stored.classes]
            for name in (*modules, *stored.adapted.values()):
                import_library(name)
        cls = self._class(stored, is_raised)
        members = [self.error(member, is_raised=is_raised) for member in stored.members]
        attrs, left_out = self._attributes(stored)
        error = Exception(stored.message)
        for base in cls.__mro__[: cls.__mro__.index(Exception) + 1]:
            with suppress(Exception):
                if issubclass(base, Exception):
                    error = self._with_same_message(
                        with_gaps(base, [*left_out]), stored, attrs, members
                    )
                    break
        thaw(error)
        vars(error)[ORIGIN] = Origin(
            stored.type, stored.classes, self._traceback, stored.doubt, stored.bug, left_out
        )
        if stored.notes:
            vars(error)["__notes__"] = stored.notes
        for name, linked in (("__cause__", stored.cause), ("__context__", stored.context)):
            if linked is not None:
                object.__setattr__(error, name, self.error(linked))
        return error

    def _class(self, stored: _Stored, is_raised: bool) -> type[Exception]:
        try:
            if self._for_body:
                return same_class(stored.classes, self._traceback)
        except UndecodableValue:
            if is_raised:
                raise
        return nearest_class(stored.classes)

    def _attributes(self, stored: _Stored) -> tuple[dict[str, Any], dict[str, str | None]]:
        attrs: dict[str, Any] = {name: self.error(inner) for name, inner in stored.inner.items()}
        left_out: dict[str, str | None] = dict.fromkeys(stored.left_out)
        kinds = stored.adapted | {name: f"httpx.{kind}" for name, kind in stored.httpx.items()}
        for name, node in stored.attrs.items():
            try:
                value = decode_parsed(node) if self._for_body else preview_parsed(node)
            except UndecodableValue as problem:
                left_out[name] = str(problem)
                continue
            value = _rebuilt(kinds.get(name), value)
            attrs[name] = (lambda value=value: value) if name in stored.methods else value
        # Version 0.1 kept a response's request only beside it.
        with suppress(AttributeError, KeyError):
            parts = {kind: attrs[name] for name, kind in stored.httpx.items()}
            parts["Response"].request = parts["Request"]
        return attrs, left_out

    def _argument(self, stored: dict[str, Any]) -> Any:
        if "error" in stored:
            return self.error(msgspec.convert(stored["error"], _Stored))
        if "value" in stored:
            return _rebuilt(stored.get("adapted"), preview_parsed(stored["value"]))
        return stand_in(*stored["unstorable"])

    def _with_same_message(
        self, cls: type[Exception], stored: _Stored, attrs: dict[str, Any], members: list[Exception]
    ) -> Exception:
        """An instance of `cls` that prints as the original did, by a subclass if need be."""
        if is_validation_error(cls):
            error: Exception = rebuild_validation(cls, stored.validation, self._argument)
            return error
        args: tuple[Any, ...] = (stored.message,)
        if issubclass(cls, BaseExceptionGroup):
            args = (stored.group, members)
        elif stored.args is not None:
            args = tuple(map(self._argument, stored.args))
        for each in (args, (stored.message,)):
            with suppress(TypeError):
                error = _instance(cls, each, attrs)
                if show(error) == stored.message:
                    return error
        return _instance(with_message(cls, stored.message), args, attrs)


def _rebuilt(kind: str | None, data: Any) -> Any:
    """A client's object, or its plain data where the library is not loaded."""
    with suppress(Exception):
        return rebuild(kind, data) if kind else data
    return data


def _instance(cls: type[Exception], args: tuple[Any, ...], attrs: dict[str, Any]) -> Exception:
    """Make an instance without the class's constructor, whose arguments are unknown."""
    base: Any = native_base(cls)
    is_group = issubclass(cls, BaseExceptionGroup)
    error: Exception = base.__new__(cls, *args) if is_group else base.__new__(cls)
    vars(BaseException)["args"].__set__(error, args)
    for name, value in attrs.items():
        with suppress(Exception):
            object.__setattr__(error, name, value)
    return error
