"""A tool that waits for a person."""

from datetime import timedelta

import pytest
from pydantic_ai import DeferredToolResults, Tool
from pydantic_ai.capabilities import HandleDeferredToolCalls
from scripted import durable, keys, scripted

from everystep import workflow
from everystep.pydantic_ai import fail_external_event, resolve_external_event


class Desk:
    """An agent that asks for two refunds, one after the other, and where it sends its tokens."""

    def __init__(self, at_once=False, **options):
        self.asked, self.refunded = [], []

        async def refund(order: int) -> str:
            self.refunded.append(order)
            return f"refunded-{order}"

        def ask(ctx, requests, token):
            self.asked.append((token, requests.build_results(approve_all=True)))
            return self.asked[-1][1] if at_once else None

        agent = durable(
            scripted([("refund", {"order": 1})], [("refund", {"order": 2})]),
            Tool(refund, requires_approval=True),
            capabilities=[HandleDeferredToolCalls(ask, **options)],
        )

        @workflow
        async def support():
            return (await agent.run("go")).output

        self.support = support


@pytest.mark.parametrize("options", [{}, {"id": "desk", "name": "refunds"}])
async def test_a_run_parks_for_days_and_each_approval_allows_one_call(sandbox, options):
    desk = Desk(**options)
    handle = await sandbox.start(desk.support(), id="a@b")
    await sandbox.advance(timedelta(days=9))
    assert ((await handle.info()).status, len(desk.asked), desk.refunded) == ("parked", 1, [])
    for _ in range(2):
        await resolve_external_event(sandbox, *desk.asked[0])
    await sandbox.advance(timedelta(days=9))
    assert (len(desk.asked), desk.refunded) == (2, [1])
    token, approval = desk.asked[1]
    denial = DeferredToolResults(approvals=dict.fromkeys(approval.approvals, False))
    await resolve_external_event(sandbox, token, denial)
    assert await handle.result() == "Done: refunded-1 The tool call was denied."


async def test_an_answer_on_the_spot_is_recorded_and_nothing_waits(sandbox):
    desk = Desk(at_once=True)
    handle = await sandbox.start(desk.support())
    assert await handle.result() == "Done: refunded-1 refunded-2"
    assert len(desk.asked) == 2 and "agent.answer" not in await keys(handle)


async def test_silence_and_a_failure_deny_the_call_and_a_malformed_event_does_nothing(sandbox):
    desk = Desk(timeout=timedelta(days=2))
    handle = await sandbox.start(desk.support())
    await sandbox.advance(timedelta(days=1))
    await handle.send(desk.asked[0][0].partition("@")[0], True)
    await sandbox.advance(timedelta(hours=23))
    assert len(desk.asked) == 1
    await sandbox.advance(timedelta(hours=2))
    await fail_external_event(sandbox, desk.asked[1][0], "nobody is in")
    result = await handle.result()
    assert "No answer came within 2 days" in result and "nobody is in" in result
    assert desk.refunded == []


async def test_a_token_from_elsewhere_is_refused(sandbox):
    with pytest.raises(ValueError, match="'abc' is not a token"):
        await resolve_external_event(sandbox, "abc", True)
