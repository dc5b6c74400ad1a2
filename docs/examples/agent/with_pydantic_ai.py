"""pydantic-ai: the capability makes the steps, publishes the text and parks for an approval."""

from datetime import timedelta

from pydantic_ai import Agent, DeferredToolRequests, RunContext, Tool
from pydantic_ai.capabilities import HandleDeferredToolCalls

from agent import script
from agent.shop import look_up, refund
from everystep import Retry, context, workflow
from everystep.pydantic_ai import EverystepDurability


async def ask_person(ctx: RunContext, requests: DeferredToolRequests, token: str) -> None:
    """It runs as a step. A real one might post the token to a chat."""
    calls = {call.tool_call_id: f"{call.tool_name} {call.args}" for call in requests.approvals}
    context.current().publish({"token": token, "calls": calls})


approvals = HandleDeferredToolCalls(ask_person, timeout=timedelta(days=2))
agent = Agent(
    script.for_pydantic_ai(),
    name="support",
    tools=[look_up, Tool(refund, requires_approval=True)],
    capabilities=[
        approvals,
        EverystepDurability(model_options={"retry": Retry(5), "timeout": 120}, stream=True),
    ],
)


@workflow
async def support(orders: str) -> str:
    return (await agent.run(orders)).output
