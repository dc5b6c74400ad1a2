"""What a rewind does to events, asks, state and the timeline."""

import asyncio

import pytest
from rewinding_kit import DAY, ended

from everystep import (
    Client,
    InvalidPayload,
    RunConflict,
    answering,
    context,
    once,
    receive,
    sleep,
    step,
    workflow,
)

# Events, asks and state ---------------------------------------------------------------------------


@pytest.mark.parametrize("into", [None, "copy"])
async def test_events_are_read_again_in_their_order_ahead_of_unread_ones(sandbox, into):
    @workflow
    async def flow():
        got = [await receive("item", int, event="n", timeout=DAY) for _ in range(3)]
        await receive("more")
        return [*got, await receive("last", event="n")]

    handle = await ended(sandbox, flow())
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

    handle = await ended(sandbox, flow())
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

    handle = await ended(sandbox, flow())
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

    handle = await ended(sandbox, flow())
    await handle.send("go")
    await handle.result()
    code["price"] = 2
    again = await handle.rewind("first", into=into)
    await sandbox.settle()
    assert (await again.info()).state == {"status": "new", "by step": 1}


async def test_what_the_rerun_publishes_follows_what_the_first_did(sandbox, price, code):
    @workflow
    async def flow():
        context.current().publish("begun")
        context.current().publish(await step("price", price))

    handle = await ended(sandbox, flow())
    code["price"] = 2
    await (await handle.rewind("price")).result()
    assert [each.value async for each in handle.watch()] == ["begun", 1, 2]


# Repeats, and the timeline ------------------------------------------------------------------------


async def test_a_rewind_whose_reply_is_lost_happens_once(sandbox, order, done, monkeypatch):
    handle = await ended(sandbox, order())
    database = sandbox.store.database
    fetchval = database.fetchval

    async def twice(name, *args):
        if name in ("rewind", "insert_copy"):
            await fetchval(name, *args)
            await sandbox.settle()
        return await fetchval(name, *args)

    monkeypatch.setattr(database, "fetchval", twice)
    await handle.rewind("charge")
    await handle.rewind("charge", into="copy")
    await sandbox.settle()
    assert done.count("charge 1") == 3


async def test_a_rewind_of_one_revision_happens_once(sandbox, order, done):
    handle = await ended(sandbox, order())
    revision = (await handle.info()).revision
    for into in "copy", "copy", None, None:
        await (await handle.rewind("charge", into=into, if_revision=revision)).result()
    assert done.count("charge 1") == 3
    with pytest.raises(RunConflict, match="has changed"):
        await handle.rewind("price", if_revision=revision)


async def test_the_timeline_keeps_what_was_set_aside(sandbox, price, note, code):
    @workflow
    async def flow():
        if await step("price", price) == 1:
            await step("refund", note, "refund")
        return await step("total", price)

    handle = await ended(sandbox, flow())
    code["price"] = 2
    await (await handle.rewind("price")).result()
    timeline = await handle.timeline()
    [mark] = timeline.marks
    assert (mark.kind, mark.value["status"], mark.value["result"]) == ("rewind", "done", 1)
    assert [
        (e.key, e.status, e.value, [old.value for old in e.earlier]) for e in timeline.entries
    ] == [
        ("refund", "set aside", None, ["refund"]),
        ("price", "done", 2, [1]),
        ("total", "done", 2, [1]),
    ]
    old = timeline.entries[1].earlier[0]
    assert (old.status, old.set_aside.action, old.set_aside.at) == ("done", "rewind", mark.at)
    assert len(timeline.entries[1].attempts) == 1
    assert (await handle.timeline(unsettled=True)).entries == []
    assert [e.key for e in (await handle.timeline(offset=-1)).entries] == ["total"]
    with pytest.raises(RunConflict, match="has set 'refund' aside"):
        await handle.rewind("refund")


async def test_resume_and_resolve_erase_neither_an_error_nor_a_block(sandbox, gate):
    @workflow
    async def flow():
        await receive("go", timeout=DAY)
        await once("pay", gate.pass_through)

    handle = await ended(sandbox, flow())
    await sandbox.advance(DAY)
    await handle.resume()
    await handle.send("go")
    await gate.entered.wait()
    await sandbox.restart()
    await sandbox.settle()
    await handle.resolve("pay", result=None)
    await handle.result()
    timeline = await handle.timeline()
    resumed, resolved = timeline.marks
    assert (resumed.kind, resumed.value["error"]["type"]) == ("resume", "TimeoutError")
    assert (resolved.kind, resolved.value["key"]) == ("resolve", "pay")
    assert "runs at most once" in resolved.value["error"]["message"]
    [old] = timeline.entries[0].earlier
    assert (old.status, old.error["type"]) == ("failed", "TimeoutError")
    assert (old.set_aside.action, old.set_aside.at) == ("resume", resumed.at)


async def test_the_synchronous_client_rewinds(sandbox, order, code):
    await ended(sandbox, order())
    code["price"] = 2

    def operate():
        with Client(sandbox.url, schema=sandbox.schema) as client:
            handle = client.handle("r")
            return handle.rewind("charge", dry_run=True), handle.rewind("price").result(30)

    assert await asyncio.to_thread(operate) == (["charge"], "charge 2")
