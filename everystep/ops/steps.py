"""`@step`, `step("name", fn)` and `once`."""

import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeAlias, TypeVar, overload

import anyio.to_thread
import msgspec

from everystep import codec
from everystep.errors import DefinitionError, UndecodableValue
from everystep.model.policies import Duration, Limits, Retry, positive_seconds
from everystep.model.records import DONE
from everystep.model.sites import Site
from everystep.ops.attempts import Attempts
from everystep.ops.operation import check_label
from everystep.replay.branch import Branch
from everystep.replay.calls import Call, built, caller, current, refuse
from everystep.replay.limits import as_limits
from everystep.replay.requests import Attempt, StepSpec
from everystep.replay.workflows import WorkflowSpec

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


class StepCall(Call):
    spec: StepSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    own: str | None
    labelled: bool = False

    def describe(self) -> str:
        return f"the step {self.spec.name}"

    def __await__(self) -> Generator[Any, Any, Any]:
        branch = _current()
        if type(branch) is not Branch or self.state is not None:
            return (yield from self._plain_call())
        self.state = True
        run = branch.run
        run.unused.pop(self, None)
        key = branch.next_key(self.own, self.site)
        digest = _digest(self.args, self.kwargs)
        record = run.unreached.pop(key, None)
        # Most of a replay is this case: a lone result, next in order, of an unchanged call. It is
        # what `at`, `take` and `outcome` come to then, at half their cost.
        if (
            record is not None
            and record.seq < run.horizon
            and record.digest == digest
            and record.name == self.spec.name
            and record.kind == DONE
            and record.next is None
            and _handling() is None
        ):
            run.seen[key] = record
            run.delivered += 1
            branch.last = key
            try:
                return _decode(record.value)
            except UndecodableValue as error:
                branch.cannot_read(record, error)
        spec = self.spec
        if record is not None:
            run.unreached[key] = record
        if self.labelled:
            check_label(branch, self.own, self.site)
        request = branch.at(key, self.own, spec.name, digest, self.site)
        if record is not None:
            record = branch.take(request)
        if record is None and not (spec.once or spec.limits):
            retry = spec.retry if spec.retry and spec.retry.attempts > 1 else None
            request.action = Attempt(spec, self.args, self.kwargs, 1, retry)
            record = yield request
        if record is None or record.kind != DONE:
            attempts = Attempts(request, spec, self.args, self.kwargs)
            record = yield from attempts.finish(record).__await__()
        return branch.outcome(request, record)

    def _plain_call(self) -> Generator[Any, Any, Any]:
        self.spend()
        return self._call().__await__()

    async def _call(self) -> Any:
        call = functools.partial(self.spec.function, *self.args, **self.kwargs)
        result = call() if self.spec.is_async else await anyio.to_thread.run_sync(call)
        return await result if inspect.isawaitable(result) else result


_digest, _decode, _current = codec.digest, codec.decode, current.get
_frame, _handling = sys._getframe, sys.exception


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def _named_call(site: Site, own: str, function: Any, args: Any, kwargs: Any) -> StepCall:
    spec = getattr(function, "__everystep__", None)
    if isinstance(spec, WorkflowSpec):
        refuse(site, f'{spec.name!r} is a workflow, not a step: use child("label", ...)')
    if not callable(function):
        refuse(site, f"pass the function and then its arguments, uncalled, not {function!r}")
    if spec and inspect.ismethod(function) and function.__func__ is spec.entry:
        args = (function.__self__, *args)
    elif not spec or function is not spec.entry:  # `functools.wraps` copies the attribute
        spec = StepSpec(function, codec.qualified_name(function), is_async(function))
    return built(StepCall(site, None, spec, args, kwargs, own))


def _define(
    function: Any,
    /,
    *,
    retry: Retry | None = None,
    timeout: Duration | None = None,
    once: bool = False,
    transaction: bool = False,
    limit: Limits = None,
) -> Any:
    name = codec.qualified_name(function)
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
    )

    @functools.wraps(function)
    def entry(*args: Any, everystep_id: str | None = None, **kwargs: Any) -> StepCall:
        # `caller` and `built`, spelled out for the speed of replay.
        frame = _frame(1)
        call = StepCall((frame.f_code, frame.f_lasti), None, spec, args, kwargs, everystep_id)
        branch = _current()
        if type(branch) is Branch:
            branch.run.unused[call] = None
        return call

    spec.entry = entry
    entry.__everystep__ = spec  # type: ignore[attr-defined]
    return entry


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
) -> _Decorator: ...
@overload
def step(
    name: str, function: Callable[P, Awaitable[R]], /, *args: P.args, **kwargs: P.kwargs
) -> Work[R]: ...
@overload
def step(name: str, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Work[R]: ...
def step(*args: Any, **kwargs: Any) -> Any:
    """Make a function a step, whose outcome is committed before its workflow goes on.

    As a decorator, it takes `retry`, `timeout` (for each attempt), `once`, `transaction` and
    `limit`. In a body, `await step("name", fn, *args)` runs any function as a named step. A plain
    `def` runs in a thread. A step runs at least once, unless its options say otherwise.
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
        refuse(call.site, f"{call.describe()} has retry=, so it cannot run at most once")
    call.spec = msgspec.structs.replace(call.spec, once=not call.spec.transaction)
    call.labelled = True
    return call
