"""The options of `@step`, as they apply to an agent's model requests and tool calls."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypedDict

import msgspec
from pydantic_ai import FunctionToolset, Tool
from pydantic_ai.durable_exec import is_non_retryable

from everystep import codec
from everystep.errors import DefinitionError, UnstorableValue
from everystep.model.policies import Duration, Limits, Retry
from everystep.ops.steps import step
from everystep.replay.definitions import StepSpec

_ANY_TOOL = "*"


class StepOptions(TypedDict, total=False):
    """What `@step(...)` takes."""

    retry: Retry | None
    timeout: Duration | None
    once: bool
    transaction: bool
    limit: Limits
    heartbeat: Duration | None
    interruptible: bool


class Options:
    """An agent's step options, each set held as a `StepSpec`, so that `@step` validates it."""

    def __init__(self, model: StepOptions, tools: Mapping[str, StepOptions]) -> None:
        self.plain = _spec("", {})
        self.model = _spec("model_options", model)
        self._tools = {name: _spec(f"tool_options[{name!r}]", tools[name]) for name in tools}
        self._any_tool = self._tools.pop(_ANY_TOOL, self.plain)
        # Listing tools or checking arguments reaches the same server, but has no effect.
        self.toolset = msgspec.structs.replace(
            self.plain, retry=self._any_tool.retry, timeout=self._any_tool.timeout
        )

    def of_tool(self, name: str, tool: Tool[Any] | None) -> StepSpec:
        """A tool's options: those given for its name, else its own as a `@step`, else "*"."""
        own = getattr(tool.function, "__everystep__", None) if tool else None
        default = own if isinstance(own, StepSpec) and own.has_options else self._any_tool
        return self._tools.get(name, default)

    def unknown_tools(self, toolsets: list[Any]) -> list[str]:
        """The names that certainly match no tool, and so would leave one without its options."""
        if not all(isinstance(each, FunctionToolset) for each in toolsets):
            return []
        return [name for name in self._tools if not any(name in each.tools for each in toolsets)]


def _spec(label: str, options: StepOptions) -> StepSpec:
    if not isinstance(options, Mapping):
        raise DefinitionError(f"{label} takes a dict of @step's options, not {options!r}")
    if unknown := options.keys() - StepOptions.__annotations__.keys():
        known = ", ".join(StepOptions.__annotations__)
        raise DefinitionError(f"{label} has no option {min(unknown)!r}. It takes {known}")

    async def stand_in(*args: Any) -> None: ...

    stand_in.__qualname__ = label
    spec: StepSpec = vars(step(**options)(stand_in))["__everystep__"]
    return spec


def applied(
    options: StepSpec, name: str, function: Callable[..., Any], limit_by: Callable[..., object]
) -> StepSpec:
    """A step with these options. `limit_by` gets a limit's `by`, then the step's arguments."""
    retry = options.retry
    if retry:
        retry = dataclasses.replace(retry, on=partial(_is_worth_retrying, retry))
    limits = tuple(
        dataclasses.replace(each, by=partial(limit_by, each.by)) if each.by else each
        for each in options.limits
    )
    return msgspec.structs.replace(
        options,
        function=function,
        name=name,
        is_async=True,
        retry=retry,
        limits=limits,
        takes_self=True,
        entry=None,
    )


def _is_worth_retrying(retry: Retry, error: Exception) -> bool:
    is_final = isinstance(error, UnstorableValue) or is_non_retryable(error)
    return not is_final and retry.covers(error)


def call_as_tool(by: Callable[..., object], tool: Tool[Any] | None, ctx: Any, args: Any) -> object:
    """Give a limit's `by` what the tool's own function gets, as for any step."""
    if tool is None:
        return by(**args)
    bound = codec.signature(tool.function).bind(*([ctx] if tool.takes_ctx else []), **args)
    bound.apply_defaults()
    return by(*bound.args, **bound.kwargs)
