"""Steps that are defined inside a body. The variables they capture count as arguments."""

import functools
import inspect
from types import CellType, FunctionType
from typing import Any

from everystep import source
from everystep.model.sites import Site

_SCALARS = str, bytes, int


def is_made_at(site: Site, function: Any) -> bool:
    """Is the function defined directly inside the code that contains `site`?"""
    return inspect.isfunction(function) and function.__code__ in site[0].co_consts


def captured_at(site: Site, function: Any) -> dict[str, Any]:
    """The caller's variables that the function captures, except `self`, which is never copied."""
    own = set(site[0].co_cellvars) - {"self", "cls"}
    return {name: value for name, value in source.closure(function).items() if name in own}


def scalars_of(function: Any, captured: dict[str, Any]) -> list[Any]:
    """The captured and default scalars, which tell apart the functions that a loop defines."""
    values = *captured.values(), *(function.__defaults__ or ())
    return [each for each in values if type(each) in _SCALARS]


def taking_variables(function: Any) -> Any:
    """Wrap the function so that it takes its captured variables as a first argument, a dict."""

    @functools.wraps(function)
    def call(variables: dict[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        code = function.__code__
        pairs = zip(code.co_freevars, function.__closure__, strict=True)
        closure = tuple(CellType(variables[n]) if n in variables else cell for n, cell in pairs)
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin(*args, **kwargs)

    return call
