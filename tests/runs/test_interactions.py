"""Features that are each right alone, and could be wrong together."""

import asyncio
import threading
from contextlib import suppress

import pytest
from support.sql import connect

from everystep import (
    Cancelled,
    Limit,
    RunCancelled,
    RunConflict,
    child,
    context,
    continue_as,
    parallel,
    receive,
    saga,
    sleep,
    step,
    workflow,
)


@step(once=True, timeout=0.01)
async def in_doubt():
    await asyncio.sleep(60)


@workflow
async def waits():
    return await receive("go")


async def status(handle):
    return (await handle.info()).status


async def test_a_child_undo_waits_for_the_timed_out_thread(sandbox, note, done):
    release = threading.Event()

    @step(timeout=0.02)
    def charge():
        release.wait(60)
        done.append("charge")

    @workflow
    async def refund():
        await note("refund")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", charge(), undo=refund())

    handle = await sandbox.start(flow())
    while "leg" not in await handle.outcomes():
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    release.set()
    await sandbox.settle()
    assert done == ["charge", "refund"]


async def test_a_lock_on_the_engines_tables_is_not_a_transactional_steps_failure(sandbox, gate):
    @step(transaction=True)
    async def write():
        await gate.pass_through()
        return await context.current().db.fetchval("select 1")

    @workflow
    async def flow():
        return await write()

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    async with connect(sandbox.url) as other, other.transaction():
        await other.execute(f"lock table {sandbox.schema}.records in share mode")
        gate.opened.set()
        await asyncio.sleep(0.4)
    assert await handle.result() == 1


async def test_a_blocked_run_gives_up_its_place_in_a_steps_queue(sandbox, gate, done):
    @step(limit=Limit(1))
    async def limited(who):
        await gate.pass_through()
        done.append(who)

    @workflow
    async def plain(who):
        await limited(who)

    @workflow
    async def blocks():
        await parallel(in_doubt(), limited("blocked"))

    await sandbox.start(plain("holder"))
    await gate.entered.wait()
    blocked = await sandbox.start(blocks())
    while await status(blocked) != "blocked":
        await asyncio.sleep(0.01)
    gate.opened.set()
    await sandbox.run(plain("other"), timeout=30)
    await blocked.resolve("1.0.1", result=None)
    await blocked.result(timeout=30)
    assert done == ["holder", "other", "blocked"]


@pytest.mark.parametrize("how", ["cancel", "timeout"])
async def test_a_blocked_runs_cancel_or_timeout_reaches_its_children(sandbox, gate, how):
    @step(once=True)
    async def cut_off():
        await gate.pass_through()

    async def later():
        await sleep("first", 0)
        await child("kid", waits(), id="kid")

    @workflow(timeout=3600)
    async def flow():
        await parallel(cut_off(), later())

    handle = await sandbox.start(flow())
    while not await sandbox.list(workflow=waits):
        await asyncio.sleep(0.01)
    await sandbox.restart()
    await sandbox.settle()
    await (handle.cancel() if how == "cancel" else sandbox.advance(3601))
    await sandbox.settle()
    assert (await status(handle), await status(sandbox.handle("kid"))) == ("blocked", "cancelled")


async def test_a_timeout_stays_a_timeout_across_continue_as(sandbox):
    @workflow(timeout=0.05)
    async def flow():
        await step("slow", lambda: asyncio.sleep(0.1))
        await continue_as(flow())

    with pytest.raises(RunCancelled, match="timed out"):
        await sandbox.run(flow())


async def test_a_cancel_after_a_heeded_timeout_carries_over(sandbox):
    @workflow(timeout=60)
    async def flow():
        with suppress(Cancelled):
            await receive("never")
        await receive("cleaned")
        await continue_as(waits())

    handle = await sandbox.start(flow())
    await sandbox.advance(61)
    await handle.cancel()
    await handle.send("cleaned")
    await sandbox.settle()
    assert await status(handle) == "cancelled"


async def test_a_resumed_child_waits_for_its_parents_slot(sandbox, done):
    @step
    async def flaky():
        done.append("attempt")
        if len(done) == 1:
            raise ConnectionError

    @workflow
    async def kid():
        await flaky()

    @workflow(limit=Limit(1))
    async def flow(holds):
        await (receive("go") if holds else child("kid", kid()))

    failed = await sandbox.start(flow(False))
    await sandbox.settle()
    holder = await sandbox.start(flow(True))
    await sandbox.settle()
    await failed.resume()
    await sandbox.settle()
    assert done == ["attempt"]
    await holder.send("go")
    await failed.result(timeout=30)


async def test_cancelling_a_run_that_waits_for_its_slot_runs_none_of_it(sandbox, note, done):
    @workflow(limit=Limit(1))
    async def one_at_a_time():
        try:
            await receive("go")
        finally:
            await note("cleanup")

    await sandbox.start(one_at_a_time())
    await sandbox.settle()
    waiting = await sandbox.start_by_name("one_at_a_time")
    await sandbox.settle()
    await waiting.cancel()
    await sandbox.settle()
    assert (await status(waiting), done) == ("cancelled", [])


async def test_resume_leaves_alone_a_run_that_reused_the_childs_id(sandbox, fail):
    @workflow
    async def kid():
        await fail()

    @workflow
    async def flow():
        await parallel(child("kid", kid(), id="kid"), sleep("later", 3600))

    handle = await sandbox.start(flow())
    await sandbox.advance(3601)
    assert await sandbox.purge(1800) == 1
    await sandbox.start(kid(), id="kid")
    await sandbox.settle()
    with pytest.raises(RunConflict, match="child"):
        await handle.resume()


async def test_cancel_leaves_alone_a_run_that_reused_the_childs_id(sandbox):
    @workflow
    async def flow():
        await parallel(child("shared", waits(), id="shared"), child("slow", waits()))

    shared = await sandbox.start(waits(), id="shared")
    handle = await sandbox.start(flow())
    await sandbox.settle()
    await shared.send("go")
    await sandbox.settle()
    assert await sandbox.purge(0) == 1
    await sandbox.start(waits(), id="shared")
    await handle.cancel()
    await sandbox.settle()
    assert (await status(handle), await status(shared)) == ("cancelled", "parked")


async def test_only_the_children_of_a_live_history_are_kept_from_retention(sandbox):
    @workflow
    async def kid(): ...

    @workflow
    async def loop(turns):
        await child("kid", kid())
        await (continue_as(loop(turns - 1)) if turns else receive("never"))

    await sandbox.start(loop(3))
    await sandbox.settle()
    assert await sandbox.purge(0) == 3
