"""The capability that makes an agent durable."""

import asyncio
import uuid
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, ClassVar

from pydantic_ai import AbstractToolset, AgentRunResult, RunContext
from pydantic_ai._utils import disable_threads
from pydantic_ai.agent import AbstractAgent, EventStreamHandler
from pydantic_ai.capabilities import WrapRunHandler
from pydantic_ai.durable_exec import (
    JSON_CODEC,
    BaseDurabilityCapability,
    DurabilityEngineSpec,
    conversation_id_from_run_id,
    replay_scope,
)
from pydantic_ai.models import Model
from pydantic_ai.tools import AgentDepsT

from everystep.errors import UnstorableValue
from everystep.model import ids
from everystep.model.records import PATCHED
from everystep.ops.patches import takes_patch
from everystep.pydantic_ai import names
from everystep.pydantic_ai.backend import Backend
from everystep.pydantic_ai.external_events import Waiter
from everystep.pydantic_ai.options import Options, StepOptions
from everystep.pydantic_ai.steps import SITE, run_step
from everystep.pydantic_ai.streaming import publish_text
from everystep.replay import context
from everystep.replay.branch import Branch, current
from everystep.replay.calls import body_branch, refuse
from everystep.replay.halting import Halt
from everystep.source import NameSource, Pattern

# The time at which the body's `loop.time()` was 0, once an agent run has had a timeout.
_epoch: ContextVar[datetime | None] = ContextVar("everystep.epoch", default=None)
# The answers that `_patched` has given in this agent run, by patch id.
_patches: ContextVar[dict[str, bool] | None] = ContextVar("everystep.patches", default=None)


def _unstorable(error: Exception) -> BaseException:
    return UnstorableValue(f"an agent's step must give what pydantic can write as JSON: {error}")


class EverystepDurability(BaseDurabilityCapability[AgentDepsT]):
    """In a workflow's body, makes each of the agent's model requests and tool calls a step.

    `model_options` are `@step`'s, for model requests. `tool_options` has such options by a tool's
    name, and under `"*"` for any other tool. A tool that is a `@step` has its own. With
    `stream`, the model's text is published as it comes. `name`, `models` and
    `event_stream_handler` are those of pydantic-ai's other durability capabilities.
    """

    engine_spec: ClassVar[DurabilityEngineSpec] = DurabilityEngineSpec(
        engine_name="everystep",
        durable_unit_noun="step",
        durable_container_noun="workflow",
        codec=JSON_CODEC,
        serialization_failure=_unstorable,
        toolset_lifecycles={
            "function": "enter-always",
            "mcp": "enter-outside-durable",  # in a run, each step connects for itself
            "dynamic": "enter-never",
        },
        unsupported_runtime_toolset_kinds=frozenset({"function", "mcp", "dynamic"}),
        control_flow_error_types=(Halt,),
        nondeterminism_error_types=(Halt,),
        accepts_cancellation_token=True,
        thread_wakeable_loop=False,
        _records_unit_failures=True,
    )
    _records_wrapper_toolset_leaves = True
    _delivers_failed_unit_side_effects = True

    # This covers an agent that is created inside a workflow. Any string in that workflow may be the
    # agent's name.
    __everystep_names__ = NameSource(
        lambda strings: (each for name in strings for each in names.patterns(name, None))
    )

    def __init__(
        self,
        *,
        model_options: StepOptions | None = None,
        tool_options: Mapping[str, StepOptions] | None = None,
        stream: bool = False,
        name: str | None = None,
        models: Mapping[str, Model] | None = None,
        event_stream_handler: EventStreamHandler[AgentDepsT] | None = None,
    ) -> None:
        super().__init__(models=models, event_stream_handler=event_stream_handler, name=name)
        self._options = Options(model_options or {}, tool_options or {})
        self._streams = stream

    @property
    def in_durable_context(self) -> bool:
        return type(current.get()) is Branch

    @property
    def in_durable_unit(self) -> bool:
        return isinstance(current.get(), context.StepContext)

    def get_durable_operation_backend(self) -> Backend:
        return Backend(self.name, self._options, lambda id: self._toolsets_by_id[id].wrapped)

    def external_event_waiter(self) -> Waiter:
        return Waiter(self.name, self._options.toolset)

    @property
    def has_wrap_run_event_stream(self) -> bool:
        """A run streams its requests when something listens."""
        return self._streams or super().has_wrap_run_event_stream

    def _model_stream_event_handler(self) -> EventStreamHandler[AgentDepsT] | None:
        handler = super()._model_stream_event_handler()
        return partial(publish_text, handler) if self._streams else handler

    def _bind_to_agent(self, agent: AbstractAgent[AgentDepsT, Any]) -> None:
        super()._bind_to_agent(agent)
        vars(agent)["__everystep_names__"] = NameSource(self._name_patterns)

    def _name_patterns(self, strings: object) -> Iterator[Pattern]:
        return names.patterns(self.name, self._leaf_toolsets())

    def _leaf_toolsets(self) -> list[AbstractToolset[Any]]:
        return [each.wrapped for each in self._toolsets_by_id.values()]

    async def wrap_run(
        self, ctx: RunContext[AgentDepsT], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        if not self.in_durable_context:
            return await handler()
        # This cannot be checked earlier, since `@agent.tool` adds tools after the agent is made.
        for tool in self._options.unknown_tools(self._leaf_toolsets()):
            refuse(SITE, f"tool_options names {tool!r}, but {self.name!r} has no such tool")
        here, patches = context.current(), _patches.set({})
        try:
            # A body has no threads, so plain functions such as instructions are called in place.
            with disable_threads(), replay_scope(is_replaying=lambda: here.replaying):
                return await super().wrap_run(ctx, handler=handler)
        finally:
            _patches.reset(patches)

    # What must be the same on every pass ----------------------------------------------------------

    def get_default_run_id(self) -> str | None:
        if not isinstance(branch := current.get(), Branch):
            return None
        key = branch.scope.next_timer_key(f"agent {self.name}", SITE)  # counted apart from steps
        return ids.idempotency_key(branch.replay.facts.history, key)

    def get_default_conversation_id(self, run_id: str) -> str | None:
        return conversation_id_from_run_id(run_id) if self.in_durable_context else None

    def get_run_clock(self) -> Any:
        return self._now if self.in_durable_context else None

    def _now(self) -> datetime:
        if (epoch := _epoch.get()) is None or not self.in_durable_context:
            return datetime.now(UTC)
        return epoch + _loop_time()

    async def get_run_start_time(self, run_id: str) -> datetime | None:
        if not self.in_durable_context:
            return None
        start: datetime = await self._record("start-time", datetime.now(UTC))
        _epoch.set(start - _loop_time())
        return start

    async def _replay_stable_token(self, ctx: RunContext[AgentDepsT]) -> str | None:
        return str(await self._record("token", uuid.uuid4().hex))

    async def _record(self, what: str, value: object) -> Any:
        """Record a value as a step's result, so that a replay gets the first pass's value."""

        async def give() -> object:
            return value

        return await run_step(names.of_own(self.name, what), self._options.plain, give)

    async def _patched(self, patch_id: str) -> bool:
        """`patched` for the library, which asks before it runs other steps than it used to."""
        if (known := _patches.get()) is None:
            known = {}
        if patch_id not in known:
            branch = body_branch(SITE, "patched")
            known[patch_id] = await takes_patch(branch, branch.enter(patch_id, PATCHED, 0, SITE))
        return known[patch_id]


def _loop_time() -> timedelta:
    return timedelta(seconds=asyncio.get_running_loop().time())
