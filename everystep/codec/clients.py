"""Telling a client from data, where both may be a dataclass, a model or a container."""

import inspect
from collections.abc import Iterable
from types import FunctionType

from everystep.codec.caches import per_class
from everystep.codec.standard import STANDARD

# An object with one of these has a lifetime, can be called, or is tracked by an ORM's session. So
# it must keep its identity, and is never copied.
_MARKS = frozenset({"__enter__", "__aenter__", "__del__", "__call__", "__mapper__", "_sa_adapter"})
# Methods inherited from these packages say nothing about whether a class is a client.
_BASE_PACKAGES = ("builtins", "collections", "pydantic", "msgspec", "typing")


def is_client(cls: type, held: Iterable[object]) -> bool:
    """Whether an instance that holds these attributes does work, and does not just carry data."""
    return is_client_class(cls) or (
        _has_methods(cls) and any(_is_connection(type(each)) for each in held)
    )


@per_class
def is_client_class(cls: type) -> bool:
    return cls not in STANDARD and any(
        name in _MARKS or _is_async(member)
        for base in cls.__mro__
        for name, member in vars(base).items()
    )


@per_class
def _is_connection(cls: type) -> bool:
    """Is this the class of something like a client or a lock? Functions and classes are not."""
    is_code = issubclass(cls, type) or hasattr(cls, "__code__")
    return not is_code and (is_client_class(cls) or callable(getattr(cls, "close", None)))


@per_class
def _has_methods(cls: type) -> bool:
    return any(
        isinstance(member, FunctionType) and not name.startswith(("_", "model_post_init"))
        for base in cls.__mro__
        if base.__module__.partition(".")[0] not in _BASE_PACKAGES
        for name, member in vars(base).items()
    )


def _is_async(member: object) -> bool:
    if not isinstance(member, FunctionType):
        return False
    function = inspect.unwrap(member)
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
