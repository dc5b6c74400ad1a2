"""A step that the body has just defined: what it captured counts among its arguments."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any

from everystep.model.sites import Site

_SCALARS = str, bytes, int


def cells(function: Any) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is empty
            yield name, cell.cell_contents


def is_made_at(site: Site, function: Any) -> bool:
    return inspect.isfunction(function) and function.__code__ in site[0].co_consts


def captured_at(site: Site, function: Any) -> dict[str, Any]:
    """The caller's own variables that the function uses, but for `self`, which is never copied."""
    own = set(site[0].co_cellvars) - {"self", "cls"}
    return {name: value for name, value in cells(function) if name in own}


def scalars_of(function: Any, captured: dict[str, Any]) -> list[Any]:
    """What tells one such function from the next, in a loop."""
    values = *captured.values(), *(function.__defaults__ or ())
    return [each for each in values if type(each) in _SCALARS]


def taking_variables(function: Any) -> Any:
    """The function, with a first argument that stands in for the variables that it captured."""

    @functools.wraps(function)
    def call(variables: dict[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        code = function.__code__
        pairs = zip(code.co_freevars, function.__closure__, strict=True)
        closure = tuple(CellType(variables[n]) if n in variables else cell for n, cell in pairs)
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin(*args, **kwargs)

    return call
