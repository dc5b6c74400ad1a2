import asyncio
from datetime import timedelta

import pytest

from everystep import (
    Cancelled,
    Engine,
    Retry,
    RunCancelled,
    child,
    continue_as,
    parallel,
    receive,
    saga,
    sleep,
    spawn,
    step,
    workflow,
)


async def cancelled(handle):
    with pytest.raises(RunCancelled):
        await handle.result()
    return (await handle.info()).status == "cancelled"


async def test_a_started_step_delivers_and_the_next_is_cancelled(sandbox, note, done, gate):
    @workflow
    async def flow():
        await step("hold", gate.pass_through)
        try:
            await note("next")
        finally:
            await note("cleanup")

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    gate.opened.set()
    assert await cancelled(handle)
    assert done == ["cleanup"]
    assert (await handle.outcomes())["hold"]["status"] == "done"


async def test_each_branch_is_cancelled_once_and_the_fork_raises_once(sandbox, note, done):
    async def branch(name):
        try:
            await receive("never")
        except Cancelled:
            await sleep("cool down", 60)
            await note(name)

    @workflow
    async def flow():
        try:
            await parallel(branch("a"), parallel(branch("b"), branch("c")))
        except Cancelled:
            await parallel(note("outer"))
            return "survived"

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.cancel()
    await sandbox.settle()
    await handle.cancel()
    await sandbox.advance(61)
    assert await handle.result() == "survived"
    assert (sorted(done[:3]), done[3:]) == (["a", "b", "c"], ["outer"])


async def test_a_cancel_ends_a_long_back_off(sandbox, note, done):
    @step(retry=Retry(5, delay=timedelta(days=1)))
    async def flaky():
        raise ConnectionError

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("first", note("first"), undo=note("undo first"))
            await legs.run("flaky", flaky(), undo=note("undo flaky"))

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.cancel()
    assert await cancelled(handle)
    assert done == ["first", "undo first"]


async def test_a_cancel_during_an_undo_lets_every_undo_finish(sandbox, note, fail, done, gate):
    @workflow
    async def slow_undo():
        await step("hold", gate.pass_through)
        await note("undo b")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("a", note("a"), undo=note("undo a"))
            await legs.run("b", note("b"), undo=slow_undo())
            await fail()

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    await asyncio.sleep(0.05)
    gate.opened.set()
    with pytest.raises(ValueError, match="no"):
        await handle.result()
    assert done == ["a", "b", "undo b", "undo a"]


@pytest.mark.parametrize("crash", [False, True])
async def test_a_cancel_during_the_last_leg_undoes_it(sandbox, note, done, gate, crash):
    @step
    async def book():
        await gate.pass_through()
        return "booking"

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("book", book(), undo=note)

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    if crash:
        await sandbox.restart()
    gate.opened.set()
    assert await cancelled(handle)
    assert done == ["booking"]


@pytest.mark.parametrize("pause", [0, 0.002, 0.005, 0.01, 0.02, 0.1])
async def test_a_cancel_reaches_a_tree_that_is_still_growing(sandbox, note, done, pause):
    @workflow
    async def tree(path):
        async with saga() as legs:
            await legs.run("leg", note(path), undo=note(f"undo {path}"))
            if len(path) == 4:
                await receive("never")
            await parallel(*(child("sub", tree(path + side)) for side in "lr"))

    handle = await sandbox.start(tree("t"))
    await asyncio.sleep(pause)
    await handle.cancel()
    assert await cancelled(handle)
    assert {each.status for each in await sandbox.list()} == {"cancelled"}
    legs = [each for each in done if not each.startswith("undo")]
    assert sorted(done) == sorted([*legs, *(f"undo {leg}" for leg in legs)])


async def test_a_spawned_run_is_not_cancelled_with_its_starter(sandbox):
    @workflow
    async def other():
        return await receive("go")

    @workflow
    async def flow():
        await spawn(other(), id="other")
        await receive("never")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.cancel(force=True)
    await sandbox.handle("other").send("go", 1)
    assert await sandbox.handle("other").result() == 1


async def test_force_interrupts_steps_through_the_tree_and_skips_cleanup(sandbox, note, done, gate):
    interrupted = asyncio.Event()

    @step
    async def hangs():
        try:
            await gate.pass_through()
        finally:
            interrupted.set()

    @workflow
    async def kid():
        try:
            await hangs()
        finally:
            await note("cleanup")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", note("leg"), undo=note("undo"))
            await child("kid", kid())

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel(force=True)
    assert await cancelled(handle)
    await interrupted.wait()
    await sandbox.settle()
    assert [each.status for each in await sandbox.list()] == 2 * ["cancelled"]
    assert done == ["leg"]


async def test_a_workflow_timeout_cancels_and_cleanup_may_take_longer(sandbox, note, done):
    @workflow(timeout=timedelta(hours=1))
    async def flow():
        try:
            await receive("never")
        finally:
            await sleep("grace", timedelta(hours=5))
            await note("cleanup")

    handle = await sandbox.start(flow())
    await sandbox.advance(timedelta(hours=2))
    assert (await handle.info()).waiting_on == ["grace"]
    await sandbox.advance(timedelta(hours=5))
    with pytest.raises(RunCancelled, match="timed out"):
        await handle.result()
    assert done == ["cleanup"]


async def test_a_timeout_reaches_a_wait_beside_a_running_step(sandbox, gate):
    async def waits():
        try:
            await receive("never")
        except Cancelled:
            gate.opened.set()
            raise

    @workflow(timeout=0.2)
    async def flow():
        await parallel(step("hold", gate.pass_through), waits())

    assert await cancelled(await sandbox.start(flow()))


async def test_a_pending_cancel_carries_over_continue_as(sandbox, gate):
    @workflow
    async def flow(first):
        if first:
            await step("hold", gate.pass_through)
            await continue_as(flow(False))
        await receive("never")

    handle = await sandbox.start(flow(True))
    await gate.entered.wait()
    await handle.cancel()
    gate.opened.set()
    assert await cancelled(handle)


async def test_a_run_that_never_began_is_cancelled_without_a_worker(database_url, schema):
    @workflow
    async def unknown(): ...

    async with Engine(database_url, schema=schema, workflows=[]) as client:
        handle = await client.start(unknown())
        assert not (await handle.info()).served
        await handle.cancel()
        assert await cancelled(handle)
