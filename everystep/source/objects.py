"""Recognises loaded objects without running any of their code.

Even `isinstance` and `getattr` can make a lazy proxy load, so neither is used on users' objects.
"""

import inspect
import sys
import types
from collections.abc import Iterator
from functools import cache
from types import FunctionType, ModuleType
from typing import Any, TypeGuard, TypeVar

from everystep.source.files import nested, read

T = TypeVar("T")

LABELLED = frozenset({"answering", "child", "once", "sleep", "receive", "race", "patched", "s.run"})
OPERATIONS = LABELLED | {
    "send",
    "cancel",
    "step",
    "parallel",
    "sequence",
    "spawn",
    "saga",
    "now",
    "continue_as",
}


def is_a(value: object, kind: type[T]) -> TypeGuard[T]:
    """Like `isinstance`, but it never reads the value's `__class__`."""
    return issubclass(type(value), kind)


def attribute(value: object, name: str) -> Any:
    """Like `getattr` with a default of None, but it runs no property or `__getattr__`."""
    found = inspect.getattr_static(value, name, None)
    if is_a(found, types.MemberDescriptorType) and not is_a(value, type):
        try:
            return found.__get__(value)  # a slot, which is read without running any code
        except (AttributeError, TypeError):
            return None
    return found


def mark(value: object) -> Any:
    """The spec that `@step` or `@workflow` attached to this function, or None."""
    return vars(value).get("__everystep__") if is_a(value, FunctionType) else None


def operation(value: object) -> str | None:
    """The name of the everystep operation that this value is, such as "sleep", or None."""
    if is_a(value, FunctionType) and not mark(value):
        ours = (value.__module__ or "").startswith("everystep.")
        return value.__qualname__ if ours and value.__qualname__ in OPERATIONS else None
    return None


def dotted(value: object) -> str:
    """A callable's package and name, such as "asyncio.sleep" or "datetime.datetime.now"."""
    owner: Any = value
    if is_a(value, types.BuiltinFunctionType):
        if value.__module__ is None:
            owner = value.__self__ if is_a(value.__self__, type) else type(value.__self__)
    elif is_a(value, types.MethodDescriptorType) or is_a(value, types.ClassMethodDescriptorType):
        owner = value.__objclass__
    elif not (is_a(value, FunctionType) or is_a(value, type)):
        return ""
    return f"{str(owner.__module__).partition('.')[0].lstrip('_')}.{value.__qualname__}"


def package(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def standard(function: FunctionType) -> bool:
    """Is this function part of the standard library?"""
    # The name alone is not enough: an application may have its own `code` or `mailbox`.
    folder = inspect.__file__.removesuffix("inspect.py")
    file = function.__code__.co_filename
    return package(function) in sys.stdlib_module_names and file.startswith((folder, "<"))


def is_helper(value: object, home: str) -> TypeGuard[FunctionType]:
    """Is this a plain function that the analysis should read as part of a workflow?

    It is if it belongs to the workflow's package `home`, to the application, or to a library that
    uses everystep. Steps and workflows are not helpers.
    """
    if not is_a(value, FunctionType) or mark(value) or standard(value):
        return False
    if package(value) == "everystep":
        return False
    file = value.__code__.co_filename
    if package(value) == home or not installed(file) or _uses_everystep(file):
        return True
    return any(operation(each) or mark(each) for each in mentioned(value))


@cache
def _uses_everystep(file: str) -> bool:
    return "everystep" in read(file)


def unwrap(value: object, home: str | None = None) -> object:
    """The function under libraries' decorators, or under all decorators if `home` is None."""
    for _ in range(20):
        inner = attribute(value, "__wrapped__")
        if inner is None or mark(value) or (home is not None and is_helper(value, home)):
            break
        if not is_a(inner, FunctionType):
            break
        value = inner
    return value


def closure(function: FunctionType) -> dict[str, object]:
    """The free variables that have a value so far."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    values = {}
    for name, cell in cells:
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue
    return values


def mentioned(function: FunctionType) -> Iterator[object]:
    """The objects that a function's bytecode refers to. This works even without source."""
    names = [name for code in nested(function.__code__) for name in code.co_names]
    values = [*closure(function).values(), *map(function.__globals__.get, names)]
    yield from values
    for value in values:
        if is_a(value, ModuleType):
            yield from (attribute(value, name) for name in names)
