"""What a rewind does to events, asks, state and progress."""

import asyncio

import pytest
from support.runs import DAY, settled
from support.sql import fetchval

from everystep import (
    InvalidPayload,
    answering,
    context,
    continue_as,
    receive,
    sleep,
    step,
    workflow,
)


@pytest.mark.parametrize("into", [None, "copy"])
async def test_events_are_read_again_in_their_order_ahead_of_unread_ones(sandbox, into):
    @workflow
    async def flow():
        got = [await receive("item", int, event="n", timeout=DAY) for _ in range(3)]
        await receive("more")
        return [*got, await receive("last", event="n")]

    handle = await settled(sandbox, flow())
    for n in 1, 2, 3, 4, 5:
        await handle.send("n", n)
    await sandbox.advance(2 * DAY)
    again = await handle.rewind("item#2", into=into)
    await sandbox.settle()
    again = await again.rewind("item#3")
    await again.send("more")
    assert (await again.result(), (await again.info()).unread) == ([1, 2, 3, 4], {"n": 1})


@pytest.mark.parametrize("is_resumed", [False, True])
async def test_an_event_that_did_not_fit_is_read_again_once(sandbox, note, code, is_resumed):
    @workflow
    async def flow():
        await step("first", note, "first")
        try:
            return await receive("n", int if code["price"] == 1 else str)
        except InvalidPayload as error:
            raise ValueError("no") from error

    handle = await settled(sandbox, flow())
    await handle.send("n", "seven")
    await sandbox.settle()
    code["price"] = 2
    if is_resumed:
        await handle.resume()
        await handle.result()
    assert await (await handle.rewind("first")).result() == "seven"
    assert (await handle.info()).unread == {}


@pytest.mark.parametrize("into", [None, "copy"])
async def test_asks_are_taken_again_in_their_place_among_the_events(sandbox, into):
    @workflow
    async def flow():
        seen = []
        await step("first", asyncio.sleep, 0.05)
        await sleep("pause", DAY)
        async with answering("add", seen.append):
            seen.append(await receive("n"))
            await receive("end")
        return seen

    handle = await settled(sandbox, flow())
    await sandbox.advance(DAY)
    await handle.ask("add", 1)
    await handle.send("n", 2)
    await sandbox.settle()
    await handle.ask("add", 3)
    await handle.send("end")
    assert await handle.result() == [1, 2, 3]
    again = await handle.rewind("first", into=into)
    await sandbox.advance(DAY)
    assert await again.result(0) == [1, 2, 3]


@pytest.mark.parametrize("into", [None, "copy"])
async def test_state_goes_back_with_the_run(sandbox, note, code, into):
    @workflow
    async def flow():
        here = context.current()
        here.set("status", "new")
        await step("early", lambda: context.current().set("by step", 1))
        await step("first", note, "first")
        await (receive("go") if code["price"] == 1 else receive("wait"))
        here.set("status", "shipped")
        here.set("tracking", "X1")

    handle = await settled(sandbox, flow())
    await handle.send("go")
    await handle.result()
    code["price"] = 2
    again = await handle.rewind("first", into=into)
    await sandbox.settle()
    assert (await again.info()).state == {"status": "new", "by step": 1}


async def test_a_copy_that_is_rewound_loses_the_state_from_after_that_key(sandbox, note, code):
    @workflow
    async def flow():
        context.current().set("early", 1)
        await step("first", note, "first")
        if code["price"] == 1:
            context.current().set("late", 1)
        await step("second", note, "second")

    copy = await (await settled(sandbox, flow())).rewind("second", into="copy")
    await copy.result()
    code["price"] = 2
    await (await copy.rewind("first")).result()
    assert (await copy.info()).state == {"early": 1}


@pytest.fixture
def overwriter(note, code):
    """Each lap sets "lap". Until the price changes, the last one overwrites it, twice."""

    @workflow
    async def overwriter(lap, last):
        here = context.current()
        if lap < last:
            here.set("lap", lap)
            here.set("other", lap)
            await continue_as(overwriter(lap + 1, last))
        await step("first", note, "first")
        if code["price"] == 1:
            here.set("lap", "after first")
            await step("second", note, "second")
            here.set("lap", "after second")
            await step("third", note, "third")
        await receive("go")

    return overwriter


@pytest.mark.parametrize("last", [1, 3])
@pytest.mark.parametrize("into", [None, "copy"])
async def test_state_from_before_a_continue_as_comes_back(sandbox, overwriter, code, into, last):
    handle = await settled(sandbox, overwriter(0, last))
    assert (await handle.info()).state == {"lap": "after second", "other": last - 1}
    assert await handle.get("lap") == "after second"
    code["price"] = 2
    again = await handle.rewind("first", into=into)
    await sandbox.settle()
    assert (await again.info()).state == {"lap": last - 1, "other": last - 1}


@pytest.mark.parametrize("into", [None, "copy"])
async def test_state_from_before_a_continue_as_outlasts_rewinds(sandbox, overwriter, code, into):
    handle = await (await settled(sandbox, overwriter(0, 1))).rewind("third", into=into)
    for price, expected in (2, 0), (1, "after second"), (2, 0):
        await sandbox.settle()
        code["price"] = price
        await handle.rewind("first")
        await sandbox.settle()
        assert (await handle.info()).state == {"lap": expected, "other": 0}


async def test_a_continue_as_keeps_only_the_newest_state(sandbox):
    @workflow
    async def laps(lap):
        if lap <= 2:
            context.current().set("lap", lap)
            await continue_as(laps(lap + 1))

    assert (await (await settled(sandbox, laps(0))).info()).state == {"lap": 2}
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.state") == 1


async def test_what_the_rerun_publishes_follows_what_the_first_did(sandbox, price, code):
    @workflow
    async def flow():
        context.current().publish("begun")
        context.current().publish(await step("price", price))

    handle = await settled(sandbox, flow())
    code["price"] = 2
    await (await handle.rewind("price")).result()
    assert [each.value async for each in handle.watch()] == ["begun", 1, 2]
