"""The agent on a `Sandbox`, with its scripted stand-in for a model."""

from datetime import timedelta

from agent.model import ToolCall
from agent.workflows import Decision, agent, ask_model
from everystep.testing import Sandbox


async def test_a_refund_waits_for_approval(sandbox: Sandbox) -> None:
    handle = await sandbox.start(agent("order-7"))
    await handle.send("decision-1", "yes")  # malformed
    await sandbox.advance(timedelta(days=1))
    assert "refund-order" not in await handle.outcomes()
    await handle.send("decision-1", {"approved": True})
    assert await handle.result() == "The outcome: refunded order-7"


async def test_silence_is_a_refusal(sandbox: Sandbox) -> None:
    handle = await sandbox.start(agent("order-7"))
    await sandbox.advance(timedelta(days=2))
    assert await handle.result() == "The outcome: refused: nobody answered"


async def test_a_doubled_approval_allows_one_refund(sandbox: Sandbox) -> None:
    sandbox.stub(ask_model, ToolCall("refund", "order-7"))
    handle = await sandbox.start(agent("order-7"))
    for _ in range(2):
        await handle.send("decision-0", Decision(True))
    await sandbox.advance(timedelta(days=30))
    assert await handle.result() == "Out of turns."
    assert [key for key in await handle.outcomes() if "refund" in key] == ["refund-order"]


async def test_no_crash_refunds_twice(sandbox: Sandbox) -> None:
    events = {"decision-1": Decision(True)}
    report = await sandbox.crash_everywhere(lambda: agent("order-7"), events=events)
    assert report.repeated == {"ask-model", "ask-model#2", "ask-model#3", "look-up-order"}
    assert list(report.blocked) == ["refund-order"]
