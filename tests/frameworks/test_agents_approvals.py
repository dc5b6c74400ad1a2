"""A tool that waits for a person."""

from datetime import timedelta

import pytest
from agents_kit import asks, double, finish
from pydantic_ai import DeferredToolResults, Tool
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks
from pydantic_ai.external_events import wait_for_external_event
from scripted import durable, keys, scripted

from everystep import InvalidPayload, Retry, workflow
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
    await resolve_external_event(sandbox, token, denial_of(approval))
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


def denial_of(approval):
    return DeferredToolResults(approvals=dict.fromkeys(approval.approvals, False))


@pytest.mark.parametrize("key", ["bot.model", "bot:ask-deferred_tool_calls"])
async def test_after_each_rewind_only_the_new_token_answers(sandbox, key):
    desk = Desk()
    handle = await sandbox.start(desk.support())
    for _ in range(2):
        await sandbox.settle()
        await resolve_external_event(sandbox, *desk.asked[-1])
        await sandbox.settle()
        desk.refunded.clear()
        await handle.rewind(key)
        await sandbox.settle()
        assert ((await handle.info()).status, desk.refunded) == ("parked", [])
    token, approval = desk.asked[-1]
    await resolve_external_event(sandbox, token, denial_of(approval))
    await sandbox.settle()
    await resolve_external_event(sandbox, *desk.asked[-1])
    assert await handle.result() == "Done: The tool call was denied. refunded-2"


async def test_a_handler_that_runs_again_hands_out_the_same_token(sandbox):
    tokens = []

    def ask(ctx, requests, token):
        tokens.append(token)
        if len(tokens) == 1:
            raise ConnectionError

    agent = durable(
        scripted([("double", {"n": 1})]),
        Tool(double, requires_approval=True),
        capabilities=[HandleDeferredToolCalls(ask)],
        tool_options={"*": {"retry": Retry(2, delay=600)}},
    )
    await sandbox.start(asks(agent)())
    await sandbox.advance(600)
    assert tokens == [tokens[0]] * 2


def mistakes(approval):
    [call] = approval.approvals
    return [
        (True, "must be DeferredToolResults"),
        ({"approvals": {call: "perhaps"}}, "must be DeferredToolResults"),
        ({call: True}, "answers no call"),
        ({"approvals": {"other": True}}, "approvals names 'other'"),
        ({"calls": {call: "done"}}, "calls names"),
        ({"approvals": {call: True}, "metadata": {"other": {}}}, "metadata names 'other'"),
    ]


@pytest.mark.parametrize("options", [{}, {"id": "desk"}])
async def test_a_mistaken_answer_is_refused_and_can_be_corrected(sandbox, options):
    desk = Desk(**options)
    await sandbox.start(desk.support())
    await sandbox.settle()
    token, approval = desk.asked[0]
    for mistake, problem in mistakes(approval):
        with pytest.raises(InvalidPayload, match=problem):
            await resolve_external_event(sandbox, token, mistake)
    await resolve_external_event(sandbox, token, approval)
    await sandbox.settle()
    assert desk.refunded == [1]


async def test_a_mistake_that_comes_before_the_handler_ends_is_passed_over(sandbox):
    async def ask(ctx, requests, token):
        approval = requests.build_results(approve_all=True)
        for mistake, _ in mistakes(approval):
            await resolve_external_event(sandbox, token, mistake)
        await resolve_external_event(sandbox, token, approval)

    agent = durable(
        scripted([("double", {"n": 1})]),
        Tool(double, requires_approval=True),
        capabilities=[HandleDeferredToolCalls(ask)],
    )
    assert (await finish(sandbox, asks(agent)()))[1] == "Done: 2"


async def test_a_wait_that_is_not_for_approval_takes_any_answer(sandbox):
    tokens, answers = [], []

    async def before_run(ctx):
        answers.append(await wait_for_external_event("go-ahead", ask=tokens.append))

    handle = await sandbox.start(
        asks(durable(scripted(), capabilities=[Hooks(before_run=before_run)]))()
    )
    await sandbox.settle()
    await resolve_external_event(sandbox, tokens[0], True)
    await sandbox.advance(60)
    assert (await handle.result(), answers[0]) == ("Done:", True)
