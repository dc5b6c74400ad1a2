"""Standing in for steps and workflows."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from everystep.core import workflows
from everystep.core.requests import StepSpec
from everystep.core.workflows import WorkflowSpec
from everystep.ops.steps import is_async
from everystep.worker.catalog import Catalog
from everystep.worker.observer import Observer


def _as_async(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> Any:
        result = stand_in(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return stand_in if inspect.iscoroutinefunction(stand_in) else call


class Stubs(Observer):
    def __init__(self) -> None:
        self._by_function: dict[Any, Callable[..., Any]] = {}

    def add(self, target: Any, stand_in: Any) -> None:
        if not callable(target):
            raise TypeError(f"a stub's key is the step or workflow itself, not {target!r}")
        function = getattr(getattr(target, "__everystep__", None), "function", target)
        self._by_function[function] = stand_in if callable(stand_in) else lambda *_, **__: stand_in

    def _find(self, function: Any) -> Callable[..., Any] | None:
        return next((stub for each, stub in self._by_function.items() if each == function), None)

    def substitute(self, spec: StepSpec) -> StepSpec:
        if (stand_in := self._find(spec.function)) is None:
            return spec
        function = _as_async(stand_in) if spec.is_async else stand_in
        return msgspec.structs.replace(spec, function=function, is_async=is_async(function))

    def for_workflow(self, spec: WorkflowSpec) -> WorkflowSpec:
        stand_in = self._find(spec.function)
        return spec if stand_in is None else _stub_workflow(stand_in, spec.name)


@functools.lru_cache(maxsize=256)
def _stub_workflow(stand_in: Callable[..., Any], name: str) -> WorkflowSpec:
    return WorkflowSpec(_as_async(stand_in), name, None, None, None)


class SandboxCatalog(Catalog):
    """Serves each workflow as a test starts it, so that other tests' names cannot clash."""

    def __init__(self, listed: Iterable[Any] | None, stubs: Stubs) -> None:
        super().__init__(None)
        self._stubs = stubs
        self._first = list(listed or ())

    def open(self) -> None:
        self.deploy(self._first)

    def deploy(self, functions: Iterable[Any]) -> None:
        for function in functions:
            self.meet(workflows.spec_of(function))

    def refresh(self) -> None:
        pass

    def meet(self, spec: WorkflowSpec) -> None:
        spec = self._stubs.for_workflow(spec)
        spec.version  # noqa: B018 - checks the definition
        self.specs[spec.name] = spec
