"""What `undo=` takes, and the blocks in which an unwinding saga asks for an operator."""

import functools
import inspect
import traceback
from types import FunctionType
from typing import Any

from everystep import codec
from everystep.model.records import Record
from everystep.model.sites import Site
from everystep.ops.legs import accept
from everystep.ops.step_calls import StepCall
from everystep.replay import frames
from everystep.replay.calls import refuse
from everystep.replay.remedies import raised
from everystep.replay.workflows import WorkflowCall


class Undo:
    """What `undo=` was given. Its shape is checked before the leg runs."""

    def __init__(self, site: Site, given: Any) -> None:
        self._site = site
        self._given = given
        self.needs_result = False
        if not callable(given):
            self._given = accept(site, given, "an undo")
        elif inspect.iscoroutinefunction(given) and not _is_definition(given):
            refuse(site, f"the undo {codec.qualified_name(given)} must be a @step or a @workflow")
        elif (required := _required_arguments(given)) > 1:
            refuse(site, "an undo function takes nothing, or the leg's result alone")
        else:
            self.needs_result = required == 1

    def call(self, result: Any) -> StepCall | WorkflowCall:
        """The undo's call, made from the leg's result if the function takes that."""
        if isinstance(self._given, StepCall | WorkflowCall):
            return self._given
        try:
            made = self._given(result) if self.needs_result else self._given()
        except Exception as error:
            refuse(self._site, f"the undo function raised {error!r}")
        return accept(self._site, made, "what an undo function returns")


def _is_definition(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    return hasattr(function, "__everystep__")


def _required_arguments(function: Any) -> int:
    """How many arguments a call needs. Only whether that is 0, 1 or more matters."""
    plain = getattr(getattr(function, "__everystep__", None), "function", function)
    if type(function) is FunctionType is type(plain) and not hasattr(plain, "__wrapped__"):
        # Shortcut for `inspect.signature`, which costs more than the rest of a leg's replay. A
        # required keyword-only parameter counts as two, since the result is passed by position.
        code = plain.__code__
        keywords = code.co_kwonlyargcount - len(plain.__kwdefaults__ or ())
        return code.co_argcount - len(plain.__defaults__ or ()) + 2 * keywords
    parameters = codec.signature(function).parameters.values()
    variadic = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return sum(each.default is each.empty and each.kind not in variadic for each in parameters)


def needs_result(record: Record) -> str:
    return (
        f"the leg {record.key!r} may have had its effect, and its undo needs its result. Resolve "
        "it with that result, with an error if it did not happen, or with a retry"
    )


def undo_failed(record: Record) -> str:
    error = codec.describe_error(record.value)
    return (
        f"the undo {record.key!r} failed with {error['type']}: {error['message']}. Resume the run "
        "to try it again, or undo it by hand and resolve it with a result"
    )


def bug_stops_undo(bug: BaseException) -> str:
    place = frames.blame(frame for frame, _ in traceback.walk_tb(bug.__traceback__))[0]
    return (
        f"{place}: the code {raised(bug)}, which looks like a bug, so its saga has undone nothing. "
        "Deploy a fix or roll back, and the run goes on. To undo its legs, cancel it"
    )
