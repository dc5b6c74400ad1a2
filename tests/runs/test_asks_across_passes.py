"""Asks across crashes, resumes and deploys, and from other kinds of caller."""

import asyncio

import psycopg
import pytest
from asks_kit import counter, worker_for

from everystep import (
    Client,
    InvalidPayload,
    NotAnswering,
    RunBlocked,
    answering,
    once,
    receive,
    sleep,
    step,
    workflow,
)
from everystep.check import check_live


async def test_a_crash_at_any_commit_repeats_no_ask_and_changes_no_answer(sandbox, note):
    @workflow
    async def flow():
        total = 0

        async def add(amount: int):
            nonlocal total
            total += await note(amount)
            return total

        await sleep("first", 60)
        async with answering("add", add):
            await sleep("open", 60)
        return total

    asks = [("add", 1), ("add", "x"), ("add", 2)]
    report = await sandbox.crash_everywhere(flow, asks=asks)
    assert report.result == 3
    assert [report.answers[0], type(report.answers[1]), report.answers[2]] == [1, InvalidPayload, 3]


async def test_a_failed_run_that_is_resumed_answers_again(sandbox):
    failures = [ValueError("once")]

    async def flaky():
        if failures:
            raise failures.pop()

    @workflow
    async def flow():
        async with answering("it", lambda value: value):
            await step("flaky", flaky)
            await receive("end")

    handle = await sandbox.start(flow())
    with pytest.raises(ValueError, match="once"):
        await handle.result()
    await handle.resume()
    await sandbox.settle()
    assert await handle.ask("it", 1) == 1


async def test_a_deploy_may_add_a_block_or_a_step_to_a_handler(sandbox, note):
    @workflow("flow")
    async def first():
        await receive("go")
        await receive("end")

    @workflow("flow")
    async def second():
        async with answering("it", lambda value: value):
            await receive("go")
        await receive("end")

    @workflow("flow")
    async def third():
        seen = []

        async def handle(value):
            seen.append(await step("audit", note, value))

        async with answering("it", handle):
            await receive("go")
        await receive("end")
        return seen

    async def verdicts(flow):
        return [group.verdict for group in await check_live(sandbox, [flow])]

    handle = await sandbox.start(first())
    await sandbox.settle()
    await sandbox.restart([second])
    assert [await handle.ask("it", value) for value in "ab"] == ["a", "b"]
    await sandbox.settle()
    assert await verdicts(second) == ["goes_on"]
    await handle.send("go")
    await sandbox.settle()
    assert (await verdicts(first), await verdicts(third)) == (["blocks"], ["goes_on"])
    await sandbox.restart([third])
    await handle.send("end")
    assert await handle.result() == ["a", "b"]


async def test_a_handler_that_takes_no_value_blocks_the_run_and_no_asker_hangs(sandbox):
    @workflow("flow")
    async def wrong():
        async def status():
            return "fine"

        async with answering("status", status):
            await receive("end")

    @workflow("flow")
    async def right():
        async with answering("status", lambda _: "fine"):
            await receive("end")

    handle = await sandbox.start(wrong())
    with pytest.raises(NotAnswering, match="is blocked"):
        await handle.ask("status")
    with pytest.raises(RunBlocked, match=r"a handler takes one value.*Write `status\(value\)`"):
        await handle.result()
    await sandbox.restart([right])
    await sandbox.settle()
    assert await handle.ask("status") == "fine"


async def test_a_label_that_has_been_asked_is_renamed_like_a_fork(sandbox, note, done):
    @workflow("flow")
    async def old():
        async with answering("old", note):
            await receive("end")

    @workflow("flow", renamed={"old": "new"})
    async def new():
        async with answering("new", note):
            await receive("end")

    handle = await sandbox.start(old())
    await handle.ask("old", 1)
    await sandbox.settle()
    await sandbox.restart([new])
    assert await handle.ask("new", 2) == 2
    assert done == [1, 2]


async def test_a_run_that_is_never_at_rest_still_answers_and_refuses(client):
    @workflow
    async def restless():
        is_asked = False

        def stop(_):
            nonlocal is_asked
            is_asked = True

        async def churn():
            while not is_asked:
                await once("turn", asyncio.sleep, 0)

        async with answering("stop", stop):
            await asyncio.gather(*(churn() for _ in range(8)))

    async with worker_for(client, restless):
        handle = await client.start(restless())
        with pytest.raises(NotAnswering):
            await handle.ask("other")
        await handle.ask("stop")
        await handle.result()


async def test_a_synchronous_client_delivers_in_a_transaction_and_asks(client):
    def talk():
        with Client(client.url, schema=client.schema) as sync, psycopg.connect(client.url) as tx:
            handle = sync.deliver(counter(), "more", 5, unique="key", tags={"a": "b"}, tx=tx)
            assert sync.start(counter(), unique="key", tx=tx).id == handle.id
            sync.handle("later").send("more", hold=60, tx=tx)
            assert sync.count(tags={"a": "b"}) == 0
            tx.commit()
            return handle.ask("add", 1), handle.get("unset", 0)

    async with worker_for(client, counter):
        assert await asyncio.to_thread(talk) == (6, 0)
