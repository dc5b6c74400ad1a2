"""OpenAI Agents: the runner runs in the body, and the model and the tools await steps."""

from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from agents import Agent, Model, ModelResponse, RunConfig, Runner, function_tool

from agent import script, shop
from everystep import Retry, receive, step, workflow


class DurableModel(Model):
    def __init__(self, model: Model) -> None:
        self.model = model

    @step(retry=Retry(5), timeout=120)
    async def ask(self, request: dict[str, Any]) -> ModelResponse:
        return await self.model.get_response(**request)

    async def get_response(self, *args: Any, **request: Any) -> ModelResponse:
        return await self.ask(request, everystep_id="model")

    def stream_response(self, *args: Any, **request: Any) -> AsyncIterator[Any]:
        raise NotImplementedError("a step gives one result: use Runner.run, and publish in `ask`")


@function_tool
async def look_up(order: str) -> str:
    """Find out what happened to an order."""
    return await shop.look_up(order, everystep_id="look-up")


@function_tool
async def refund(order: str) -> str:
    """Pay an order back, if a person agrees."""
    if not await receive("approval", bool, event=f"refund-{order}", timeout=timedelta(days=2)):
        return "refused"
    return await shop.refund(order, everystep_id="refund")


agent = Agent("support", model=DurableModel(script.for_openai_agents()), tools=[look_up, refund])


@workflow(name="support-openai-agents")
async def support(orders: str) -> str:
    # Its tracing would report a run again on each replay.
    result = await Runner.run(agent, orders, run_config=RunConfig(tracing_disabled=True))
    return str(result.final_output)
