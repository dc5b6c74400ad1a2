"""An agent that looks an order up, weighs it, refunds it once that is approved, and reports."""

import json

from pydantic_ai import Agent, DeferredToolResults, Tool
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from everystep import context, workflow
from everystep.pydantic_ai import EverystepDurability, resolve_external_event
from frozen.script import eventually
from frozen.v0_1.steps import note


async def respond(messages, info):
    results = [
        part.content for each in messages for part in each.parts if part.part_kind == "tool-return"
    ]
    note(f"request after {len(results)} results")
    if tools := {0: ["look_up", "weigh"], 2: ["refund"]}.get(len(results)):
        for index, tool in enumerate(tools):
            yield {index: DeltaToolCall(tool, json.dumps({"order": "7"}), tool_call_id=tool)}
    else:
        for result in results:
            yield f"{result}. "


async def look_up(order: str) -> str:
    note("look up")
    return f"{order} is broken"


async def weigh(order: str) -> str:
    await note("weigh").hang("weigh")
    return f"{order} is light"


async def refund(order: str) -> str:
    note("refund")
    return f"{order} is refunded"


async def ask_person(ctx, requests, token):
    note("ask a person")
    context.current().set("token", token)


agent = Agent(
    FunctionModel(stream_function=respond),
    name="support",
    tools=[look_up, weigh, Tool(refund, requires_approval=True)],
    capabilities=[HandleDeferredToolCalls(ask_person), EverystepDurability(stream=True)],
)


@workflow
async def supports():
    return (await agent.run("Where is order 7?")).output


@eventually
async def approve(subject):
    if token := await subject.handle.get("token"):
        results = DeferredToolResults(approvals={"refund": True})
        await resolve_external_event(subject.engine, token, results)
    return token
