"""`@workflow`, the calls that it makes, and the list of those defined in this process."""

import functools
import inspect
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from typing import Any, ParamSpec, Protocol, TypeAlias, TypeVar, overload

from everystep import codec, source
from everystep.errors import DefinitionError
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.policies import DEFAULT_QUEUE, Duration, Limits
from everystep.replay.calls import Call, built, caller, discard, refuse
from everystep.replay.definitions import WorkflowSpec, dress, place_of
from everystep.replay.limits import fair_hash, permits_for, with_defaults

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)


class OfWorkflow:
    """Marks a call as a workflow's, for type checkers."""


# Type checkers flag a forgotten `await` only on `Coroutine` itself, so calls are typed as one, and
# told apart by what they would yield.
Run: TypeAlias = Coroutine[OfWorkflow, Any, R]


class Workflow(Protocol[P, R_co]):
    """A function decorated with `@workflow`."""

    __name__: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Run[R_co]: ...


def new_run(
    workflow: str,
    args: Any,
    kwargs: Mapping[str, Any],
    id: str | None,
    names: Sequence[str] = (),
    allowed: codec.Allowed = codec.USUAL,
) -> NewRun:
    """The row for a new run. `names` are the positional parameters' names, used in errors."""
    origin = ids.new_id()
    text = codec.encode_input(args, kwargs, names, allowed)
    if id is None:
        return NewRun(origin, origin, workflow, text)
    return NewRun(
        ids.check_id(id, "a run's id"), origin, workflow, text, fingerprint(workflow, text)
    )


def fingerprint(workflow: str, input: str) -> str:
    """What another start must match to attach to a run, even once that has used `continue_as`."""
    return f"{workflow}/{codec.fingerprint(input)}"


class WorkflowCall(Call):
    spec: WorkflowSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def describe(self) -> str:
        return f"the workflow {self.spec.name!r}"

    def __await__(self) -> Generator[Any, Any, Any]:
        self.close()
        refuse(
            self.site,
            f"{self.describe()} cannot be awaited directly. Write `await engine.run(...)` around "
            'the call or, in another workflow, `await child("label", ...)`',
        )
        yield

    def new_run(
        self, id: str | None, held: list[str] | None = None, allowed: codec.Allowed = codec.USUAL
    ) -> NewRun:
        """The row for this call. It shares an ancestor's permits in the buckets in `held`.

        Its `permits` list those too, since it may go on without that ancestor after a rewind.
        """
        spec = self.spec
        args, kwargs = spec.bind(self.args, self.kwargs)
        run = new_run(spec.name, args, kwargs, id, spec.positional, allowed)
        run.timeout, run.held = spec.timeout, held
        if spec.queue != DEFAULT_QUEUE:
            run.queue = spec.queue
        if spec.fair:
            every, named = with_defaults(spec.function, args, kwargs)
            run.fair = fair_hash(spec.fair(*every, **named))
        if spec.limits:
            owner = f"workflow {spec.name}"
            run.permits = permits_for(owner, spec.limits, spec.function, args, kwargs)
        return run


def workflow_call(call: object, what: str) -> WorkflowCall:
    """Take a workflow's call from an argument that should be one."""
    if isinstance(call, WorkflowCall):
        call.spend()
        return call
    discard([call])
    if isinstance(spec := getattr(call, "__everystep__", None), WorkflowSpec):
        raise TypeError(f"{what} takes a call, so write {spec.function.__name__}(...)")
    given = call.describe() if isinstance(call, Call) else repr(call)
    raise TypeError(f"{what} takes the call of a @workflow function, not {given}")


# By the function's full name, so that a reloaded module or a notebook cell replaces its own.
_defined: dict[tuple[str, str], WorkflowSpec] = {}


def defined() -> list[WorkflowSpec]:
    return list(_defined.values())


def spec_of(function: object) -> WorkflowSpec:
    if not isinstance(spec := getattr(function, "__everystep__", None), WorkflowSpec):
        raise TypeError(f"{function!r} is not a @workflow function")
    return spec


class _Decorator(Protocol):
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Workflow[P, R]: ...


@overload
def workflow(function: Callable[P, Coroutine[Any, Any, R]], /) -> Workflow[P, R]: ...
@overload
def workflow(
    name: str | None = None,
    *,
    timeout: Duration | None = None,
    limit: Limits = None,
    fair: Callable[..., object] | None = None,
    queue: str = DEFAULT_QUEUE,
    renamed: Mapping[str, str | None] | None = None,
) -> _Decorator: ...
def workflow(
    name: Any = None,
    *,
    timeout: Duration | None = None,
    limit: Limits = None,
    fair: Callable[..., object] | None = None,
    queue: str = DEFAULT_QUEUE,
    renamed: Mapping[str, str | None] | None = None,
) -> Any:
    """Make an `async def` a workflow. Calling it then gives a call for `engine.run` or `child`.

    `name` is what runs are stored under, by default the function's own. After `timeout` the run is
    cancelled. `renamed` maps keys that live runs may have recorded to today's, or to None. Only
    engines that list its `queue` take its runs. `fair` gets the arguments, and the values that it
    returns take turns while runs wait.
    """

    def decorate(function: Any, name: str | None) -> Any:
        if inner := getattr(function, "__everystep__", None):
            raise DefinitionError(f"{place_of(function)}: it is a @{inner.kind} already")
        if not inspect.iscoroutinefunction(function):
            own = getattr(function, "__name__", "flow")
            raise DefinitionError(
                f"{place_of(function)}: a workflow's body is a coroutine. Change `def {own}(...)` "
                f"to `async def {own}(...)`, and each `a_step(...)` in it to `await a_step(...)`"
            )
        source.check_body(function)
        spec = WorkflowSpec(function, name, timeout, limit, renamed, queue=queue, fair=fair)
        _defined[codec.qualified_name(function), spec.name] = spec

        def entry(*args: Any, **kwargs: Any) -> WorkflowCall:
            return built(WorkflowCall(caller(), None, spec, args, kwargs))

        return dress(entry, spec)

    if callable(name):
        return decorate(name, None)
    return functools.partial(decorate, name=name)
