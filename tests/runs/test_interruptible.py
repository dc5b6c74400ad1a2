"""`@step(interruptible=True)`."""

import asyncio
import threading
import time
from contextlib import suppress

import pytest
from support.sql import execute, fetchval
from support.workers import until

from everystep import (
    Cancelled,
    Engine,
    Limit,
    RunBlocked,
    RunCancelled,
    context,
    once,
    race,
    receive,
    saga,
    step,
    workflow,
)


@pytest.fixture(params=["async", "thread", "converting"])
def endless(request, done):
    """A step that ends only if it is stopped, or has a checkpoint. It saves one as it stops."""

    async def on_the_loop():
        if checkpoint := (here := context.current()).checkpoint:
            return checkpoint, here.attempt
        try:
            done.append("began")
            await asyncio.Event().wait()
        finally:
            here.heartbeat("last")
            await asyncio.sleep(0.01)
            done.append("stopped")

    def in_a_thread():
        if checkpoint := (here := context.current()).checkpoint:
            return checkpoint, here.attempt
        try:
            done.append("began")
            while True:
                here.heartbeat("last")
                time.sleep(0.005)
        except Cancelled:
            time.sleep(0.01)
            done.append("stopped")
            raise

    async def converting():
        try:
            return await on_the_loop()
        except asyncio.CancelledError:
            raise RuntimeError("the transfer was aborted") from None

    functions = {"async": on_the_loop, "thread": in_a_thread, "converting": converting}
    return step(interruptible=True)(functions[request.param])


async def cancel_once_begun(handle, done):
    await until(lambda: "began" in done)
    await handle.cancel()
    with pytest.raises(RunCancelled):
        await handle.result()


async def test_a_cancel_stops_a_leg_and_then_its_undo_and_cleanup_run(sandbox, endless, note, done):
    @workflow
    async def flow():
        try:
            async with saga() as legs:
                await legs.run("export", endless(), undo=note("undone"))
        finally:
            await note("cleaned")

    handle = await sandbox.start(flow())
    await cancel_once_begun(handle, done)
    assert done == ["began", "stopped", "undone", "cleaned"]
    [entry] = (await handle.timeline(keys="export")).entries
    assert [each.status for each in entry.attempts] == ["cancelled"]


async def test_a_lost_race_stops_it_and_replays_alike(sandbox, endless, done):
    @workflow
    async def flow():
        index, _ = await race("first", endless(), receive("stop"))
        await receive("go")
        return index

    handle = await sandbox.start(flow())
    await until(lambda: done)
    await handle.send("stop")
    await sandbox.settle()
    await handle.send("go")
    assert (await handle.result(), done) == (1, ["began", "stopped"])


async def test_the_workflows_timeout_stops_it_and_frees_its_limit(sandbox):
    @step(interruptible=True, limit=Limit(1))
    async def export(hangs):
        await asyncio.sleep(3600 * hangs)

    @workflow(timeout=0.5)
    async def flow():
        await export(True)

    @workflow
    async def later():
        await export(False)

    with pytest.raises(RunCancelled, match="timed out"):
        await sandbox.run(flow())
    await sandbox.run(later())


@pytest.mark.parametrize("place", ["finally", "undo"])
async def test_a_cancel_spares_it_as_cleanup(sandbox, gate, done, fail, place):
    @step(interruptible=True)
    async def tidy():
        await gate.pass_through()
        done.append("tidied")

    @workflow
    async def flow():
        if place == "undo":
            async with saga() as legs:
                await legs.run("leg", step("work", int), undo=tidy())
                await fail()
        try:
            await step("other", int)
        finally:
            await tidy()

    async def has_arrived():
        return (await handle.timeline()).marks

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    await until(has_arrived)
    gate.opened.set()
    await sandbox.settle()
    assert done == ["tidied"]


async def test_a_result_that_it_still_returns_counts(sandbox, done):
    finish = threading.Event()

    @step(interruptible=True)
    def export():
        done.append("began")
        with suppress(Cancelled):
            while not finish.wait(0.005):
                context.current().heartbeat()
        return "whole"

    @workflow
    async def flow():
        await export()
        await receive("never")

    handle = await sandbox.start(flow())
    await cancel_once_begun(handle, done)
    assert (await handle.outcomes())["1"]["result"] == "whole"


async def test_a_cancelled_once_step_blocks_in_doubt(sandbox, endless, done):
    @workflow
    async def flow():
        await once("wire", endless)

    handle = await sandbox.start(flow())
    await until(lambda: done)
    await handle.cancel()
    with pytest.raises(RunBlocked, match="may or may not"):
        await handle.result()
    assert done == ["began", "stopped"]


async def test_a_cancelled_transactional_step_is_rolled_back_and_not_undone(sandbox, note, done):
    @step(interruptible=True, transaction=True)
    async def load():
        await context.current().db.execute(f"insert into {sandbox.schema}.numbers values (1)")
        done.append("began")
        await context.current().db.execute("select pg_sleep(50)")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("load", load(), undo=note("undone"))

    await execute(sandbox.url, f"create table {sandbox.schema}.numbers (n int)")
    await cancel_once_begun(await sandbox.start(flow()), done)
    assert done == ["began"]
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.numbers") == 0


@pytest.mark.parametrize("is_leg", [False, True])
async def test_a_drain_moves_it_to_another_worker_with_its_checkpoint(
    database_url, schema, endless, note, done, is_leg
):
    @workflow
    async def flow():
        async with saga() as legs:
            return await (legs.run("leg", endless(), undo=note("undone")) if is_leg else endless())

    async with Engine(database_url, schema=schema, workflows=[flow], drain_timeout=3600) as engine:
        await engine.start(flow(), id="run")
        await until(lambda: done)
    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        assert await engine.handle("run").result() == ("last", 1)
    assert done == ["began", "stopped"]


async def test_a_drain_lets_a_once_step_finish(database_url, schema, gate):
    @step(interruptible=True, once=True)
    async def wire():
        await gate.pass_through()
        return "wired"

    @workflow
    async def flow():
        return await wire()

    async def open_once_draining():
        await until(lambda: not engine.healthy)
        gate.opened.set()

    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        await engine.start(flow(), id="run")
        await gate.entered.wait()
        opening = asyncio.create_task(open_once_draining())
    await opening
    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        assert await engine.handle("run").result() == "wired"
