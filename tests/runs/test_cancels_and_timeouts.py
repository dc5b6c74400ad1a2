"""Where asyncio's own cancels meet a cancel of the run, a saga's undos, or cleanup."""

import asyncio
from contextlib import suppress

import pytest
from support.runs import DAY, settled

from everystep import Cancelled, child, parallel, receive, saga, sleep, workflow
from everystep.testing import Sandbox


@workflow
async def slow_refund():
    await sleep("bank", 100)


async def test_a_task_group_that_fails_as_it_times_out_skips_no_undo(sandbox, note, fail, done):
    async def ship():
        try:
            await receive("picked")
        finally:
            await fail()

    @workflow
    async def flow():
        async with asyncio.timeout(60), saga() as legs:
            await legs.run("charge", note("charge"), undo=note("refund"))
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(ship())

    handle = await settled(sandbox, flow())
    await sandbox.advance(61)
    assert ((await handle.info()).status, done) == ("failed", ["charge", "refund"])


async def test_a_timeout_during_the_undos_does_not_lose_a_cancel(sandbox, note, done):
    @workflow
    async def flow():
        for _ in range(2):
            with suppress(TimeoutError):
                async with asyncio.timeout(60), saga() as legs:
                    await legs.run("charge", note("charge"), undo=slow_refund())
                    await receive("paid")

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.advance(DAY)
    assert ((await handle.info()).status, done) == ("cancelled", ["charge"])


@pytest.mark.parametrize("slow", ["another task", "its own cleanup"])
async def test_a_timeout_during_cleanup_does_not_lose_a_cancel(sandbox, note, done, slow):
    async def wait_and_tidy():
        try:
            await receive("never")
        finally:
            await sleep("tidy", 100)

    @workflow
    async def flow():
        beside = slow == "another task" and asyncio.create_task(wait_and_tidy())
        with suppress(TimeoutError):
            async with asyncio.timeout(60):
                await (receive("command") if beside else wait_and_tidy())
        await note("went on")

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.advance(DAY)
    assert ((await handle.info()).status, done) == ("cancelled", [])


@pytest.mark.parametrize("seconds", [0, 60])
async def test_a_timeout_within_cleanup_works_as_usual(sandbox, note, done, seconds):
    @workflow
    async def flow():
        try:
            await receive("paid")
        except Cancelled:
            try:
                async with asyncio.timeout(seconds):
                    await receive("stopped")
            except TimeoutError:
                await note("gave up")
            raise

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.advance(DAY)
    assert ((await handle.info()).status, done) == ("cancelled", ["gave up"])


async def test_a_timeout_works_as_usual_in_the_cleanup_of_a_cancelled_task(sandbox, note, done):
    @workflow
    async def flow():
        async with asyncio.timeout(60):
            try:
                await receive("paid")
            finally:
                with suppress(TimeoutError):
                    async with asyncio.timeout(60):
                        await receive("stopped")
                await note("gave up")

    handle = await settled(sandbox, flow())
    await sandbox.advance(DAY)
    with pytest.raises(TimeoutError):
        await handle.result()
    assert done == ["gave up"]


async def test_two_timeouts_that_expire_during_the_undos_both_count(sandbox, note, fail, done):
    @workflow
    async def flow():
        async with asyncio.timeout(80):
            for _ in range(2):
                with suppress(TimeoutError):
                    async with asyncio.timeout(60), saga() as legs:
                        await legs.run("charge", note("charge"), undo=slow_refund())
                        await fail()

    handle = await settled(sandbox, flow())
    await sandbox.advance(DAY)
    with pytest.raises(TimeoutError):
        await handle.result()
    assert done == ["charge"]


async def test_a_task_that_outlives_the_cleanup_that_made_it_is_cancelled(sandbox, note):
    async def remind():
        while True:
            await sleep("pause", DAY)

    @workflow
    async def flow():
        try:
            await note("prepare")
        finally:
            reminder = asyncio.create_task(remind())
        await receive("done")
        reminder.cancel()

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.settle()
    assert (await handle.info()).status == "cancelled"


async def test_a_timer_from_before_the_first_reading_does_not_move_the_clock(sandbox):
    @workflow
    async def flow():
        nudge = asyncio.create_task(asyncio.sleep(3 * DAY))
        await receive("open")
        began = asyncio.get_running_loop().time()
        await nudge
        return asyncio.get_running_loop().time() - began

    handle = await settled(sandbox, flow())
    await sandbox.advance(2 * DAY)
    await handle.send("open")
    await sandbox.advance(2 * DAY)
    assert await handle.result() == pytest.approx(DAY, abs=600)


def test_an_exception_that_is_handled_around_the_event_loop_is_not_the_bodys(
    database_url, note, done
):
    @workflow
    async def times_out():
        async with asyncio.timeout(60), saga() as legs:
            await legs.run("charge", note("charge"), undo=note("refund"))
            await receive("paid")

    @workflow
    async def forks():
        await note("begun")
        await parallel(child("refund", slow_refund()), sleep("beside", 100))

    async def main():
        async with Sandbox(url=database_url, workflows=[times_out, forks, slow_refund]) as sandbox:
            forked = await settled(sandbox, forks(), "forked")
            await forked.cancel()
            await sandbox.settle()
            timed_out = await settled(sandbox, times_out())
            await sandbox.advance(61)
            return [(await each.info()).status for each in (forked, timed_out)]

    try:
        raise ImportError("as in `except ImportError: asyncio.run(main())`")
    except ImportError:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            assert runner.run(main()) == ["cancelled", "failed"]
    assert done == ["begun", "charge", "refund"]
