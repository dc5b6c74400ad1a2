"""LangGraph: the graph runs in the body, with no checkpointer, and its nodes await steps.

Every node and every edge is `async`, since LangGraph would run a plain function in a thread.
"""

from datetime import timedelta
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from agent import script, shop
from everystep import Retry, receive, step, workflow

model = script.for_langgraph()


@step(retry=Retry(5), timeout=120)
async def ask_model(messages: list[AnyMessage]) -> AIMessage:
    reply: AIMessage = await model.ainvoke(messages)
    return reply


async def think(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await ask_model(state["messages"], everystep_id="model")]}


@tool
async def look_up(order: str) -> str:
    """Find out what happened to an order."""
    return await shop.look_up(order, everystep_id="look-up")


@tool
async def refund(order: str) -> str:
    """Pay an order back, if a person agrees."""
    if not await receive("approval", bool, event=f"refund-{order}", timeout=timedelta(days=2)):
        return "refused"
    return await shop.refund(order, everystep_id="refund")


async def after_thinking(state: MessagesState) -> str:
    return "tools" if getattr(state["messages"][-1], "tool_calls", None) else END


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode([look_up, refund]))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", after_thinking)
builder.add_edge("tools", "think")
graph = builder.compile()


@workflow(name="support-langgraph")
async def support(orders: str) -> str:
    state = await graph.ainvoke({"messages": [("user", orders)]})
    return str(state["messages"][-1].content)
