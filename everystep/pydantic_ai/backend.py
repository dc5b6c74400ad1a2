"""pydantic-ai's durable operations, each bound to a named step."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import AbstractToolset, FunctionToolset, RunContext, Tool
from pydantic_ai.durable_exec import (
    BoundDurableOperation,
    CapabilityOperationParams,
    DurableOperation,
    DurableOperationBackend,
    ModelRequestId,
    ParameterTransports,
    ToolsetCallToolId,
)

from everystep.pydantic_ai import effects, names, results
from everystep.pydantic_ai.options import Options, call_as_tool
from everystep.pydantic_ai.steps import run_step
from everystep.replay import context
from everystep.replay.calls import caller, refuse

Operation = DurableOperation[Any, Any, Any]


class _AsItIs:
    """A transport that passes an operation's parameters on unchanged."""

    def dump(self, params: Any) -> Any:
        return params

    def load(self, payload: Any, *, runtime: object) -> Any:
        return payload


class _Transports(ParameterTransports):
    """Makes each step enter and leave a dynamic toolset by itself.

    With the library's own transport, a step would enter the toolset and the body would leave it,
    and those two are on different event loops.
    """

    def dynamic_get_tools(self, toolset: Any) -> Any:
        return _AsItIs()


@dataclass
class Backend(DurableOperationBackend[Any]):
    agent: str
    options: Options
    toolset_of: Callable[[str], AbstractToolset[Any]]

    parameter_transports = _Transports()

    def bind(self, operation: Operation) -> BoundDurableOperation[Any, Any, Any]:
        return _Bound(self, operation)

    def config_for_tool(self, operation: Operation, *, tool: object | None, tool_name: str) -> Any:
        return {}

    def registrations(self) -> Sequence[Callable[..., object]]:
        return ()

    def execution_attempt(self) -> int:
        return context.current().attempt


class _Bound(BoundDurableOperation[Any, Any, Any]):
    """One of the library's operations. Each call of it runs as a step."""

    def __init__(self, backend: Backend, operation: Operation) -> None:
        self._backend = backend
        self._operation = operation

    @property
    def operation(self) -> Operation:
        return self._operation

    async def __call__(self, params: Any, *, config: object | None = None) -> Any:
        operation, id = self._operation, self._operation.operation_id
        tool = operation.invocation_label(params) if operation.invocation_label else ""
        name = names.of_operation(self._backend.agent, id, tool)
        if isinstance(id, ToolsetCallToolId):
            payload = await self._call_tool(name, id, params)
        elif isinstance(id, ModelRequestId):
            payload = await self._ask_model(name, params)
        else:
            payload = await self._do_other_work(name, params)
        try:
            return operation.result_codec.load(payload)
        except ValidationError as error:
            refuse(caller(), f"the outcome of {name!r} cannot be read by this code: {error}")

    async def _perform(self, params: Any) -> object:
        return self._operation.result_codec.dump(await self._operation.handler(params))

    async def _ask_model(self, name: str, params: Any) -> object:
        ctx = params.run_context
        # The prompt and the turn identify this request. Without them, an agent run that a deploy
        # has added in front would be given the replies of the run that follows it.
        identity = _text_of(ctx.prompt), ctx.run_step
        options = self._backend.options.model

        async def perform() -> object:
            return results.shortened(await self._perform(params))

        return await run_step(name, options, perform, identity, lambda by: by(ctx))

    async def _call_tool(self, name: str, id: ToolsetCallToolId, params: Any) -> object:
        ctx, toolset = params.ctx, self._backend.toolset_of(id.toolset_id)
        tool: Tool[Any] | None = None
        if isinstance(toolset, FunctionToolset):
            tool = toolset.tools.get(getattr(params.tool, "original_name", None) or params.name)
        options = self._backend.options.of_tool(tool.name if tool else params.name, tool)
        before = copy.deepcopy(ctx.usage)

        async def perform() -> object:
            own = _with_own_usage(ctx, before)
            payload = await effects.guarded(
                options, lambda: self._perform(replace(params, ctx=own))
            )
            return results.stored(payload, own.usage - before)

        # The arguments as the model sent them identify this call. The validated ones may hold
        # something that differs each time, such as a new id.
        sent = ctx._tool_call.args_as_json_str() if ctx._tool_call else ""
        value = await run_step(
            name,
            options,
            perform,
            (sent,),
            lambda by: call_as_tool(by, tool, ctx, params.tool_args),
        )
        return results.restored(value, ctx.usage)

    async def _do_other_work(self, name: str, params: Any) -> object:
        options = self._backend.options

        def perform() -> Any:
            if isinstance(params, CapabilityOperationParams):  # its result says what it has used
                own = _with_own_usage(params.run_context, params.run_context.usage)
                return self._perform(replace(params, run_context=own))
            return self._perform(params)

        match self._operation.config_role:
            case "model":
                return await run_step(
                    name, options.model, perform, limit_key=lambda by: by(params.run_context)
                )
            case "tool":
                return await run_step(name, options.toolset, perform)
        return await run_step(name, options.plain, perform)


def _with_own_usage(ctx: RunContext[Any], usage: Any) -> RunContext[Any]:
    """A context with its own copy of the usage.

    If a step added to the run's usage directly, a replay would miss that.
    """
    return replace(ctx, usage=copy.deepcopy(usage))


def _text_of(prompt: str | Sequence[object] | None) -> str:
    if isinstance(prompt, str):
        return prompt
    return "\n".join(each for each in prompt or () if isinstance(each, str))
