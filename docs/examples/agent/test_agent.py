"""Each framework's agent on a `Sandbox`, with its scripted stand-in for a model."""

from datetime import timedelta
from typing import Any

import pytest
from pydantic_ai import DeferredToolResults

from agent import shop, with_langgraph, with_openai_agents, with_pydantic_ai
from everystep import Handle
from everystep.pydantic_ai import resolve_external_event
from everystep.testing import Sandbox

ORDERS = "order-7 order-8"
REPORT = "order-7 arrived broken; order-8 arrived broken; refunded order-7"
EXAMPLES = [with_pydantic_ai, with_langgraph, with_openai_agents]
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: each.__name__)


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


async def approve(sandbox: Sandbox, handle: Handle[str], example: Any) -> None:
    if example is with_pydantic_ai:
        asked = (await handle.info()).progress
        results = DeferredToolResults(approvals=dict.fromkeys(asked["calls"], True))
        await resolve_external_event(sandbox, asked["token"], results)
    else:
        await handle.send("refund-order-7", True)


@each_example
async def test_a_refund_waits_for_approval(sandbox: Sandbox, example: Any) -> None:
    refunded: list[str] = []

    def pay(order: str) -> str:
        refunded.append(order)
        return "paid"

    sandbox.stub(shop.refund, pay)
    handle = await sandbox.start(example.support(ORDERS))
    await sandbox.advance(timedelta(days=1))
    assert ((await handle.info()).status, refunded) == ("parked", [])
    await approve(sandbox, handle, example)
    assert (await handle.result()).endswith("; paid") and refunded == ["order-7"]


@each_example
async def test_a_cancel_reaches_the_agent(sandbox: Sandbox, example: Any) -> None:
    handle = await sandbox.start(example.support(ORDERS))
    await sandbox.settle()
    await handle.cancel()
    await sandbox.settle()
    assert (await handle.info()).status == "cancelled"


@pytest.mark.parametrize("example", EXAMPLES[1:], ids=lambda each: each.__name__)
async def test_no_crash_refunds_twice(sandbox: Sandbox, example: Any) -> None:
    events = {"refund-order-7": True}
    report = await sandbox.crash_everywhere(lambda: example.support(ORDERS), events=events)
    assert (report.result, report.blocked) == (REPORT, {"refund"})
    assert report.repeated == {"model", "model#2", "model#3", "look-up", "look-up#2"}


async def test_no_crash_refunds_twice_with_pydantic_ai(
    sandbox: Sandbox, monkeypatch: pytest.MonkeyPatch
) -> None:
    def approve_at_once(ctx: object, requests: Any, token: str) -> Any:
        return requests.build_results(approve_all=True)

    monkeypatch.setattr(with_pydantic_ai.approvals, "handler", approve_at_once)
    report = await sandbox.crash_everywhere(lambda: with_pydantic_ai.support(ORDERS))
    assert (report.result, report.blocked) == (REPORT, {"support.tool.refund"})
    assert "support.tool.refund" not in report.repeated
