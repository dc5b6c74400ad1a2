"""What `@step` and `@workflow` know of a function, and the function that they give in its place."""

import functools
import gc
import inspect
import sys
import weakref
from collections.abc import Callable, Coroutine, Iterator, KeysView, Mapping
from typing import Any

from msgspec import Struct

from everystep import codec, source
from everystep.errors import DefinitionError, InvalidPayload
from everystep.model import ids
from everystep.model.policies import DEFAULT_QUEUE, Duration, Limit, Limits, Retry, positive_seconds
from everystep.replay.limits import as_limits, check_fair
from everystep.replay.renames import Renames


class StepSpec(Struct, eq=False):
    """A function and the options that it runs under."""

    function: Callable[..., Any]
    name: str
    is_async: bool
    retry: Retry | None = None
    timeout: float | None = None
    once: bool = False
    transaction: bool = False
    limits: tuple[Limit, ...] = ()
    heartbeat: float | None = None
    interruptible: bool = False
    takes_self: bool = False
    entry: object = None  # what `@step` returned
    kind: str = "step"
    is_simple: bool = False  # an attempt is only a call, with no timer or permit

    def __post_init__(self) -> None:
        self.is_simple = not (self.timeout or self.heartbeat or self.limits)

    @property
    def has_options(self) -> bool:
        stops = self.timeout or self.heartbeat or self.interruptible
        return bool(self.retry or stops or self.once or self.transaction or self.limits)


class WorkflowSpec:
    kind = "workflow"

    def __init__(
        self,
        function: Callable[..., Coroutine[Any, Any, Any]],
        name: str | None,
        timeout: Duration | None,
        limit: Limits,
        renamed: Mapping[str, str | None] | None,
        *,
        queue: str = DEFAULT_QUEUE,
        fair: Callable[..., object] | None = None,
    ) -> None:
        self.function = function
        self.name = ids.check_id(function.__name__ if name is None else name, "a workflow's name")
        self.timeout = positive_seconds(timeout, "a workflow's timeout")
        self.limits = as_limits(limit, function)
        check_fair(fair, function)
        self.fair = fair
        self.queue = ids.check_id(queue, "a queue's name")
        for old, new in (renamed or {}).items():
            if not (
                isinstance(old, str) and old and (new is None or (isinstance(new, str) and new))
            ):
                raise DefinitionError(
                    f"{self.place}: renamed= maps a name to a name or None, not {old!r} to {new!r}"
                )
        self.renames = Renames(renamed or {})
        self.signature = codec.signature(function)
        parameters = self.signature.parameters.values()
        self.positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._arity = len(parameters) if len(self.positional) == len(parameters) else -1
        # a weak reference to what `@workflow` returned
        self.entry: Callable[[], object] = lambda: None

    @property
    def place(self) -> str:
        return place_of(self.function)

    @functools.cached_property
    def outline(self) -> source.Outline:
        return source.outline(self.function)

    @functools.cached_property
    def version(self) -> str:
        """A hash of the code and `renamed=`. A blocked run is retried once by each version."""
        return codec.fingerprint(codec.encode([self.outline.version, self.renames.entries]))

    def conflicts_with(self, other: "WorkflowSpec", started: bool) -> bool:
        """Did one factory function make both workflows, with different captured values?

        A reloaded module is no conflict, since its code is new. Nor is a workflow that nothing
        refers to any more, such as one from an earlier test, unless it has been `started`.
        """
        mine, theirs = inspect.unwrap(self.function), inspect.unwrap(other.function)
        if other is self or mine.__code__ is not theirs.__code__:
            return False
        if all(a is b for a, b in zip(_captured(mine), _captured(theirs), strict=False)):
            return False
        if not started and other.entry() is not None:
            gc.collect()
        return started or other.entry() is not None

    def bind(self, args: Any, kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Normalise the arguments: by position wherever possible, so equal inputs look equal."""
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
                    annotation = codec.annotation(self.function, name)
                    bound.arguments[name] = codec.convert(value, annotation)
                except InvalidPayload as error:
                    raise InvalidPayload(f"{name} is {error}") from None
        return bound.args, bound.kwargs


def _captured(function: Any) -> Iterator[object]:
    """A function's defaults and captured variables."""
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for value in source.closure(function).values():
        # A workflow that calls itself captures its own entry, which must not count as a difference.
        spec = getattr(value, "__everystep__", None) if inspect.isfunction(value) else None
        yield function.__code__ if spec and spec.function is function else value


def place_of(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)


def dress(entry: Any, spec: StepSpec | WorkflowSpec) -> Any:
    """Make `entry`, the function that builds calls, look like the one that the user wrote."""
    functools.update_wrapper(entry, spec.function)
    entry.__everystep__ = spec
    if isinstance(spec, StepSpec):
        spec.entry = entry
    else:
        spec.entry = weakref.ref(entry)
    if isinstance(spec, WorkflowSpec) or not spec.is_async:
        entry.__dict__ = _Unwrappable(entry.__dict__)
    if isinstance(spec, WorkflowSpec) or spec.is_async:
        if sys.version_info >= (3, 12):
            inspect.markcoroutinefunction(entry)
        else:  # `inspect` reads this flag, and calling does not
            flags = entry.__code__.co_flags | inspect.CO_COROUTINE
            entry.__code__ = entry.__code__.replace(co_flags=flags)
    return entry


class _Unwrappable(dict[str, Any]):
    """A function's attributes, which notice when `functools.wraps` copies them.

    A decorator above `@workflow`, or a plain one above a `def` step, would wrap only the building
    of the call, and silently do nothing for the work itself.
    """

    def __iter__(self) -> Iterator[str]:  # without this, `dict.update` would not call `keys`
        return super().__iter__()

    def keys(self) -> KeysView[str]:  # type: ignore[override]
        caller, spec = sys._getframe(1), self["__everystep__"]
        if caller.f_code is functools.update_wrapper.__code__:
            awaits = inspect.iscoroutinefunction(caller.f_locals["wrapper"])
            if isinstance(spec, WorkflowSpec) or not awaits:
                raise DefinitionError(
                    f"{place_of(spec.function)}: a decorator above @{spec.kind} would wrap only "
                    f"the building of a call, and not the work. Put it below @{spec.kind}"
                )
        return super().keys()
