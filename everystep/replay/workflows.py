"""`@workflow`, the calls that it makes, and the list of those defined in this process."""

import functools
import inspect
import typing
from collections.abc import Callable, Coroutine, Generator, Mapping
from typing import Any, ParamSpec, Protocol, TypeAlias, TypeVar, overload

from everystep import codec, source
from everystep.errors import DefinitionError, InvalidPayload
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.policies import Duration, Limits, positive_seconds
from everystep.replay.calls import Call, built, caller, refuse
from everystep.replay.limits import as_limits, quotas
from everystep.replay.renames import Renames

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


class WorkflowSpec:
    kind = "workflow"

    def __init__(
        self,
        function: Callable[..., Coroutine[Any, Any, Any]],
        name: str | None,
        timeout: Duration | None,
        limit: Limits,
        renamed: Mapping[str, str | None] | None,
    ) -> None:
        self.function = function
        self.name = ids.check_id(function.__name__ if name is None else name, "a workflow's name")
        self.timeout = positive_seconds(timeout, "a workflow's timeout")
        self.limits = as_limits(limit, function)
        for old, new in (renamed or {}).items():
            if not (
                isinstance(old, str) and old and (new is None or (isinstance(new, str) and new))
            ):
                raise DefinitionError(
                    f"{self.place}: renamed= maps a name to a name or None, not {old!r} to {new!r}"
                )
        self.renames = Renames(renamed or {})
        self.signature = inspect.signature(function)
        kinds = [parameter.kind for parameter in self.signature.parameters.values()]
        plain = all(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
        self._arity = len(kinds) if plain else -1

    @property
    def place(self) -> str:
        return _place(self.function)

    @functools.cached_property
    def outline(self) -> source.Outline:
        return source.outline(self.function)

    @functools.cached_property
    def version(self) -> str:
        """Tells whether this code has already tried a blocked run."""
        return codec.fingerprint(codec.encode([self.outline.version, self.renames.entries]))

    def bind(self, args: Any, kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """One spelling for one input: by position wherever that is possible."""
        if not kwargs and len(args) == self._arity:
            return tuple(args), kwargs
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}{self.signature}: {error}") from None
        return bound.args, bound.kwargs

    def decode_input(self, text: str, by_name: bool) -> tuple[Any, dict[str, Any]]:
        args, kwargs = codec.decode(text)
        if not by_name:
            return args, kwargs
        # Whoever started it had no definition, and so could only give plain data.
        bound = self.signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            parameter = self.signature.parameters[name]
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                try:
                    bound.arguments[name] = codec.convert(value, self._annotation(parameter))
                except InvalidPayload as error:
                    raise InvalidPayload(f"{name} is {error}") from None
        return bound.args, bound.kwargs

    def _annotation(self, parameter: inspect.Parameter) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        holder = type("Holder", (), {"__annotations__": {"value": parameter.annotation}})
        namespace = inspect.unwrap(self.function).__globals__
        return typing.get_type_hints(holder, namespace, {}, include_extras=True)["value"]


def new_run(workflow: str, args: Any, kwargs: Mapping[str, Any], id: str | None) -> NewRun:
    origin = ids.new_id()
    text = codec.encode([list(args), dict(kwargs)])
    if id is None:
        return NewRun(origin, origin, workflow, text)
    fingerprint = f"{workflow}/{codec.fingerprint(text)}"
    return NewRun(ids.check_id(id, "a run's id"), origin, workflow, text, fingerprint)


class WorkflowCall(Call):
    spec: WorkflowSpec
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def describe(self) -> str:
        return f"the workflow {self.spec.name!r}"

    def __await__(self) -> Generator[Any, Any, Any]:
        refuse(
            self.site,
            f"{self.describe()} cannot be awaited directly. Write `await engine.run(...)` around "
            'the call or, in another workflow, `await child("label", ...)`',
        )
        yield

    def new_run(self, id: str | None, held: list[str] | None = None) -> NewRun:
        """The row for this call. Slots in `held` are an ancestor's, and are shared."""
        spec = self.spec
        args, kwargs = spec.bind(self.args, self.kwargs)
        run = new_run(spec.name, args, kwargs, id)
        run.timeout, run.held = spec.timeout, held
        if spec.limits:
            needed = quotas(f"workflow {spec.name}", spec.limits, spec.function, args, kwargs)
            run.permits = [each for each in needed if each.bucket not in (held or ())] or None
        return run


def workflow_call(call: object, what: str) -> WorkflowCall:
    """Take a workflow's call from an argument that should be one."""
    if isinstance(call, WorkflowCall):
        call.spend()
        return call
    if inspect.iscoroutine(call):
        call.close()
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


def _place(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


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
    renamed: Mapping[str, str | None] | None = None,
) -> _Decorator: ...
def workflow(
    name: Any = None,
    *,
    timeout: Duration | None = None,
    limit: Limits = None,
    renamed: Mapping[str, str | None] | None = None,
) -> Any:
    """Make an `async def` a workflow. Calling it then gives a call for `engine.run` or `child`.

    `name` is what runs are stored under, by default the function's own. After `timeout` the run is
    cancelled. `renamed` maps keys that live runs may have recorded to today's, or to None.
    """

    def decorate(function: Any, name: str | None) -> Any:
        if not inspect.iscoroutinefunction(function):
            own = getattr(function, "__name__", "flow")
            raise DefinitionError(
                f"{_place(function)}: a workflow's body is a coroutine. Change `def {own}(...)` to "
                f"`async def {own}(...)`, and each `a_step(...)` in it to `await a_step(...)`"
            )
        source.check_body(function)
        spec = WorkflowSpec(function, name, timeout, limit, renamed)
        _defined[codec.qualified_name(function), spec.name] = spec

        @functools.wraps(function)
        def entry(*args: Any, **kwargs: Any) -> WorkflowCall:
            return built(WorkflowCall(caller(), None, spec, args, kwargs))

        entry.__everystep__ = spec  # type: ignore[attr-defined]
        return entry

    if callable(name):
        return decorate(name, None)
    return functools.partial(decorate, name=name)
