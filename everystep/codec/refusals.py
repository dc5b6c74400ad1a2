"""Why a value cannot be stored, and where in it the trouble lies."""

import inspect
from collections.abc import Iterator, MappingView
from typing import Any

from everystep.codec.arrays import is_array
from everystep.codec.masking import mask
from everystep.codec.names import type_name
from everystep.errors import UnstorableValue

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100

TOO_LARGE = (
    "takes the whole past the limit of 16 MiB; store it elsewhere, and pass a reference, or give "
    "the engine blob storage with blobs="
)
TOO_LARGE_FOR_BLOBS = "takes the whole past the limit of 1 GiB; split it, or store it elsewhere"
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"
SECRET = (
    "is marked secret, and would be stored in clear; pass the secret's name instead, and read the "
    "secret inside the step that uses it, or give the engine encryption keys"
)
_UNKNOWN = "is not a storable type"
_SHOWN_STEPS = 12


class SecretValue(UnstorableValue):
    """A value is marked secret, and would have been stored in clear."""


class Refusal(Exception):
    """Gathers the path to a value on the way out, so that a walk that succeeds pays nothing."""

    def __init__(self, value: object, reason: str) -> None:
        self.value = value
        self.reason = reason
        self.trail: list[tuple[object, str]] = []

    def error(self, name: str) -> UnstorableValue:
        """The error for a user, who knows the whole value by this name."""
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
        what = type_name(type(value)) + _size(value, reason)
        cls = SecretValue if reason == SECRET else UnstorableValue
        return cls(mask(f"cannot store {name}{''.join(steps)}: this {what} {reason}"))

    def argument_error(self, parameter: str) -> UnstorableValue:
        if parameter in ("self", "cls") and self.reason.startswith(_UNKNOWN):
            return UnstorableValue(
                f"cannot store {parameter}: this workflow is a method, so its object is part of "
                f"the run's input, and {type_name(type(self.value))} {_UNKNOWN}; make the workflow "
                "a function, and give clients to its steps as resources"
            )
        return self.error(f"the argument {parameter}")


def why_unstorable(value: object) -> str:
    cls = type(value)
    if inspect.isawaitable(value):
        return f"{_UNKNOWN}; await it, and pass its result"
    if issubclass(cls, Iterator | MappingView) and not hasattr(cls, "read"):
        return f"{_UNKNOWN}; pass it through list()"
    return f"{_UNKNOWN}; convert it to plain data, or add it with everystep.register"


def _size(value: Any, reason: str) -> str:
    if reason not in (TOO_LARGE, TOO_LARGE_FOR_BLOBS):
        return ""
    if isinstance(value, bytes | bytearray) or is_array(type(value)):
        size = f" of {getattr(value, 'nbytes', None) or len(value):,} bytes"
        return f"{size}, which is a third longer as base64," if reason == TOO_LARGE else size
    if isinstance(value, str):
        return f" of {len(value):,} characters"
    return ""
