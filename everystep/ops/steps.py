"""`@step`, `step("name", fn)` and `once`."""

import asyncio
import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine
from types import FrameType
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeAlias, TypeVar, overload

import msgspec

from everystep import codec, source
from everystep.errors import DefinitionError
from everystep.model.policies import Duration, Limits, Retry, is_async, positive_seconds
from everystep.model.sites import Site
from everystep.offload import in_plain_call
from everystep.ops import closures
from everystep.ops.step_calls import StepCall
from everystep.replay.branch import Branch, current
from everystep.replay.calls import built, caller, refuse
from everystep.replay.context import StepContext
from everystep.replay.definitions import StepSpec, WorkflowSpec, dress
from everystep.replay.digests import combined
from everystep.replay.limits import as_limits

_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_GENERATOR
_frame, _current = sys._getframe, current.get

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class OfStep:
    """Marks a call as a step's, for type checkers."""


Work: TypeAlias = Coroutine[OfStep, Any, R]


class Step(Protocol[P, R_co]):
    """A function decorated with `@step`."""

    __name__: str

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Work[R_co]: ...
    @overload
    def __call__(self, *args: Any, everystep_id: str, **kwargs: Any) -> Work[R_co]: ...

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(
        self: "Step[Concatenate[Any, Q], R]", instance: object, owner: type, /
    ) -> "Step[Q, R]": ...


def _named_call(site: Site, own: str, function: Any, args: Any, kwargs: Any) -> StepCall:
    """The call for `step("name", fn, ...)` or `once`, looking through partials and methods."""
    if not callable(function):
        refuse(site, f"pass the function and then its arguments, uncalled, not {function!r}")
    inner: Any = function
    bound: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    while type(inner) is functools.partial:
        inner, bound, keywords = inner.func, (*inner.args, *bound), inner.keywords | keywords
    spec = _spec_of(site, inner)
    if spec.takes_self and inspect.ismethod(inner) and spec.function is not inner:
        if inner is function:
            args = inner.__self__, *args
        else:
            bound = inner.__self__, *bound
    call = built(StepCall(site, None, spec, (*bound, *args), keywords | kwargs, own))
    if type(branch := current.get()) is not Branch:
        return call
    is_local = spec.function is inner and closures.is_made_at(site, inner)
    captured = closures.captured_at(site, inner) if is_local else {}
    scalars = closures.scalars_of(inner, captured) if is_local else []
    if bound or keywords or captured or scalars:
        # Values from a partial or a closure count only in the deep part of the digest. See
        # replay/digests.py.
        deep = codec.fine_digest((*call.args, *scalars), call.kwargs, call.kept(branch))
        call.digest = combined(codec.digest(args, kwargs), deep)
    if captured:  # pass them as an argument, so that each attempt gets a copy
        spec.function, call.args = closures.taking_variables(inner), (captured, *call.args)
    return call


def _spec_of(site: Site, function: Any) -> StepSpec:
    """The spec to run `function` with. A `@step` keeps its options, even bound or wrapped."""
    spec = getattr(function, "__everystep__", None)
    if isinstance(spec, WorkflowSpec):
        refuse(site, f'{spec.name!r} is a workflow, not a step: use child("label", ...)')
    if not isinstance(spec, StepSpec):
        _refuse_hidden_options(site, function)
        return StepSpec(function, codec.qualified_name(function), is_async(function))
    if function is spec.entry:
        return spec
    if inspect.ismethod(function) and function.__func__ is spec.entry:
        return spec if spec.takes_self else msgspec.structs.replace(spec, takes_self=True)
    return msgspec.structs.replace(spec, function=function, is_async=is_async(function))


def _refuse_hidden_options(site: Site, function: Any) -> None:
    """Refuse a lambda that uses a `@step` with options, since those would be ignored."""
    if getattr(function, "__name__", "") != "<lambda>":
        return
    names = function.__code__.co_names
    seen = [
        *map(function.__globals__.get, names),
        *source.closure(function).values(),
    ]
    members = [inspect.getattr_static(each, name, None) for each in seen for name in names]
    for each in *seen, *members:
        spec = getattr(each, "__everystep__", None) if inspect.isfunction(each) else None
        if isinstance(spec, StepSpec) and spec.has_options:
            problem = f"inside a lambda, the step {spec.name} would lose its options"
            refuse(site, f"{problem}. Pass the step itself, and then its arguments")


def _is_called_by_plain_code(frame: FrameType) -> bool:
    """Is the caller synchronous code, outside a body, that expects the step's result at once?

    A lambda or a comprehension on an event loop is not: it only passes the call on.
    """
    if not (isinstance(current.get(), StepContext) or in_plain_call.get()):
        return False
    if asyncio._get_running_loop() is None:
        return True
    return not (frame.f_code.co_flags & _SUSPENDS or frame.f_code.co_name.startswith("<"))


def _define(
    function: Any,
    /,
    *,
    retry: Retry | None = None,
    timeout: Duration | None = None,
    once: bool = False,
    transaction: bool = False,
    limit: Limits = None,
    heartbeat: Duration | None = None,
    interruptible: bool = False,
) -> Any:
    name = codec.qualified_name(function)
    if inner := getattr(function, "__everystep__", None):
        raise DefinitionError(
            f"{name}: it is a @{inner.kind} already. Give one @step all the options"
        )
    if retry is not None and not isinstance(retry, Retry):
        raise DefinitionError(f"{name}: retry= takes Retry(attempts, ...), not {retry!r}")
    if once and retry:
        raise DefinitionError(f"{name}: a once step runs at most once, so it cannot have retry=")
    if once and transaction:
        raise DefinitionError(f"{name}: a transaction step is exactly once already: drop once=")
    if transaction and not is_async(function):
        raise DefinitionError(f"{name}: a transaction step awaits its db, so make it `async def`")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise DefinitionError(f"{name}: a step returns one value, so it cannot `yield`")
    if not isinstance(interruptible, bool):
        raise DefinitionError(f"{name}: interruptible= takes True or False, not {interruptible!r}")
    deadline = positive_seconds(timeout, "a step's timeout")
    spec = StepSpec(
        function,
        name,
        is_async(function),
        retry,
        deadline,
        once,
        transaction,
        as_limits(limit, function),
        heartbeat=positive_seconds(heartbeat, "a step's heartbeat"),
        interruptible=interruptible,
    )

    spec.takes_self = getattr(function, "__code__", None) is not None and (
        function.__code__.co_varnames[: min(function.__code__.co_argcount, 1)]
        in (("self",), ("cls",))
    )

    def entry(*args: Any, everystep_id: str | None = None, **kwargs: Any) -> Any:
        # Shortcut: this is `built(StepCall(caller(), ...))`, written out to save two calls for each
        # step in a body.
        frame = _frame(1)
        call = StepCall((frame.f_code, frame.f_lasti), None, spec, args, kwargs, everystep_id)
        branch = _current()
        if type(branch) is Branch:
            branch.replay.unused[call] = False
            return call
        if not spec.is_async and _is_called_by_plain_code(frame):
            return call.run_here()
        return built(call)

    return dress(entry, spec)


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Awaitable[R]], /) -> Step[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(function: Callable[P, Awaitable[R]], /) -> Step[P, R]: ...
@overload
def step(function: Callable[P, R], /) -> Step[P, R]: ...
@overload
def step(
    *,
    retry: Retry | None = None,
    timeout: Duration | None = None,
    once: bool = False,
    transaction: bool = False,
    limit: Limits = None,
    heartbeat: Duration | None = None,
    interruptible: bool = False,
) -> _Decorator: ...
@overload
def step(
    name: str, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
) -> Work[R]: ...
@overload
def step(name: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Work[R]: ...
def step(*args: Any, **kwargs: Any) -> Any:
    """Make a function a step, whose outcome is committed before its workflow goes on.

    As a decorator, it takes `retry`, `timeout` (for each attempt), `once`, `transaction`,
    `limit`, `heartbeat` (the longest silence) and `interruptible`. In a body,
    `await step("name", fn, *args)` runs any function as a named step. A plain `def` runs in a
    thread. A step runs at least once, unless its options say otherwise.
    """
    if len(args) > 1:
        return _named_call(caller(), args[0], args[1], args[2:], kwargs)
    if not args:
        return functools.partial(_define, **kwargs)
    if not callable(args[0]):
        refuse(caller(), 'a step is named where it is called: `await step("name", fn, *args)`')
    return _define(args[0], **kwargs)


@overload
def once(
    label: str, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
) -> Work[R]: ...
@overload
def once(label: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Work[R]: ...
def once(label: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Run a function at most once. If a crash or timeout hides its outcome, the run blocks."""
    call = _named_call(caller(), label, function, args, kwargs)
    if call.spec.retry:
        call.spend()
        refuse(call.site, f"{call.describe()} has retry=, so it cannot run at most once")
    call.spec = msgspec.structs.replace(call.spec, once=not call.spec.transaction)
    call.labelled = True
    return call
