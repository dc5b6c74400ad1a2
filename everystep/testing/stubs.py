"""Standing in for steps and workflows."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import msgspec

from everystep.model.claims import Claim
from everystep.model.exits import Exit, Successor
from everystep.model.policies import is_async
from everystep.ops import step_calls
from everystep.replay import workflows
from everystep.replay.definitions import StepSpec, WorkflowSpec
from everystep.worker.catalog import Catalog
from everystep.worker.observer import Observer

# The functions whose stubs are running. A stub that calls its own step gets the real one.
_replaced: ContextVar[tuple[Any, ...]] = ContextVar("everystep.replaced", default=())


def _as_function(stand_in: Any) -> Any:
    """A stub as a function: one that returns the given value, or raises the given error."""
    is_class = isinstance(stand_in, type) and issubclass(stand_in, Exception)
    fails = is_class or isinstance(stand_in, Exception)

    def answer(*args: Any, **kwargs: Any) -> Any:
        if fails:
            raise stand_in
        return stand_in

    return stand_in if callable(stand_in) and not fails else answer


def _as_async(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> Any:
        result = stand_in(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return stand_in if inspect.iscoroutinefunction(stand_in) else call


@contextmanager
def _replacing(function: Any) -> Iterator[None]:
    token = _replaced.set((*_replaced.get(), function))
    try:
        yield
    finally:
        _replaced.reset(token)


def _in_place_of(function: Any, stand_in: Callable[..., Any]) -> Callable[..., Any]:
    async def finish(result: Awaitable[Any]) -> Any:
        with _replacing(function):
            return await result

    def call(*args: Any, **kwargs: Any) -> Any:
        with _replacing(function):
            result = stand_in(*args, **kwargs)
        return finish(result) if inspect.isawaitable(result) else result

    return call


class Stubs(Observer):
    def __init__(self) -> None:
        self._by_function: dict[Any, Callable[..., Any]] = {}

    def add(self, target: Any, stand_in: Any) -> None:
        if not callable(target):
            raise TypeError(f"a stub's key is the step or workflow itself, not {target!r}")
        function = getattr(getattr(target, "__everystep__", None), "function", target)
        self._by_function[function] = _as_function(stand_in)

    def _find(self, function: Any) -> Callable[..., Any] | None:
        return next((stub for each, stub in self._by_function.items() if each == function), None)

    def substitute(self, spec: StepSpec) -> StepSpec:
        step_calls.stand_in.set(self._stubbed)  # this runs in the attempt's own task
        return self._stubbed(spec)

    def _stubbed(self, spec: StepSpec) -> StepSpec:
        if (stand_in := self._find(spec.function)) is None or spec.function in _replaced.get():
            return spec
        function = _in_place_of(spec.function, stand_in)
        if spec.is_async or is_async(stand_in):
            return msgspec.structs.replace(spec, function=_as_async(function), is_async=True)
        return msgspec.structs.replace(spec, function=function)

    def for_workflow(self, spec: WorkflowSpec) -> WorkflowSpec:
        stand_in = self._find(spec.function)
        return spec if stand_in is None else _stub_workflow(stand_in, spec.name, spec.queue)


@functools.lru_cache(maxsize=256)
def _stub_workflow(stand_in: Callable[..., Any], name: str, queue: str) -> WorkflowSpec:
    return WorkflowSpec(_as_async(stand_in), name, None, None, None, queue=queue)


class SandboxCatalog(Catalog, Observer):
    """Serves each workflow as a test starts it, so that other tests' names cannot clash."""

    def __init__(self, listed: Iterable[Any] | None, stubs: Stubs) -> None:
        super().__init__(None)
        self._stubs = stubs
        self._first = [workflows.spec_of(function) for function in listed or ()]
        self._real: dict[str, WorkflowSpec] = {}
        self._deployed: dict[str, WorkflowSpec] = {}

    def open(self) -> None:
        for spec in self._first:
            self._offer(spec)

    def refresh(self) -> None:
        for spec in list(self._real.values()):
            self._serve(spec)

    def deploy(self, functions: Iterable[Any]) -> None:
        """Serve these workflows from now on, even if older code starts a run of the same name."""
        for spec in map(workflows.spec_of, functions):
            self._serve(spec)
            self._deployed[spec.name] = spec

    def meet(self, spec: WorkflowSpec) -> None:
        self._offer(spec)
        self._started[spec.name] = spec

    def _offer(self, spec: WorkflowSpec) -> None:
        if spec.name not in self._deployed:
            self.refuse_twin(spec, self._real.get(spec.name))
            self._serve(spec)

    def meet_name(self, name: str, near: str | None = None) -> None:
        """Serve the newest workflow of this name, preferring the module of the workflow `near`."""
        named = [spec for spec in reversed(workflows.defined()) if spec.name == name]
        if named and name not in self.specs:
            home = self._real[near].function.__module__ if near else None
            near_by = (each for each in named if each.function.__module__ == home)
            self._offer(next(near_by, named[0]))

    def _serve(self, real: WorkflowSpec) -> None:
        spec = self._stubs.for_workflow(real)
        spec.version  # noqa: B018 - checks the definition
        self._real[spec.name], self.specs[spec.name] = real, spec

    def left(self, run: Claim, how: Exit | None) -> None:
        if isinstance(how, Successor):
            self.meet_name(how.run.workflow, near=run.workflow)
