"""Repeated rewinds, and what the timeline keeps."""

import asyncio

import pytest
from support.runs import DAY, settled

from everystep import (
    Client,
    RunConflict,
    once,
    receive,
    step,
    workflow,
)


async def test_a_rewind_whose_reply_is_lost_happens_once(sandbox, order, done, monkeypatch):
    handle = await settled(sandbox, order())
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
    handle = await settled(sandbox, order())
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

    handle = await settled(sandbox, flow())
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

    handle = await settled(sandbox, flow())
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
    await settled(sandbox, order())
    code["price"] = 2

    def operate():
        with Client(sandbox.url, schema=sandbox.schema) as client:
            handle = client.handle("r")
            return handle.rewind("charge", dry_run=True), handle.rewind("price").result(30)

    assert await asyncio.to_thread(operate) == (["charge"], "charge 2")
