"""Errors that refuse assignment, such as frozen dataclasses.

Python stores the traceback, cause and notes on an error, and `contextlib` and `add_note` write them
by ordinary assignment. If that is refused, the refusal is raised in the error's place.
"""

import traceback
from contextlib import suppress
from types import FunctionType
from typing import Any
from weakref import WeakSet

_KEPT_BY_PYTHON = {"__traceback__", "__cause__", "__context__", "__suppress_context__", "__notes__"}

_thawed: WeakSet[type] = WeakSet()


def add_note(error: BaseException, text: str) -> None:
    """`error.add_note(text)`, for any error."""
    state = vars(error)
    state["__notes__"] = [*state.get("__notes__", ()), text]


def thaw(error: BaseException) -> None:
    """Let Python set the traceback, cause and notes on this class. Other fields stay frozen."""
    cls: Any = type(error)
    assign = cls.__setattr__
    if cls in _thawed or not isinstance(assign, FunctionType):
        return

    def __setattr__(self: BaseException, name: str, value: Any) -> None:
        if name in _KEPT_BY_PYTHON:
            object.__setattr__(self, name, value)
        else:
            assign(self, name, value)

    with suppress(AttributeError, TypeError):
        cls.__setattr__ = __setattr__
    _thawed.add(cls)


def displaced(error: BaseException) -> BaseException:
    """The original error, if this one only says that it was frozen. Else this error itself."""
    original = error.__context__
    if original is None or not isinstance(refuse := type(original).__setattr__, FunctionType):
        return error
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-2:]
    is_refusal = (
        len(frames) == 2
        and frames[0].f_globals.get("__name__") == "contextlib"
        and frames[1].f_code is refuse.__code__
    )
    return original if is_refusal else error
