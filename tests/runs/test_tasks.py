"""A body is ordinary asyncio."""

import asyncio
import gc
import inspect
import threading
from datetime import timedelta

import anyio
import pytest
import structlog

from everystep import (
    Cancelled,
    RunBlocked,
    RunCancelled,
    child,
    context,
    once,
    parallel,
    receive,
    saga,
    step,
    workflow,
)

DAY = timedelta(days=1).total_seconds()


async def keys_of(handle):
    return {entry.key: entry.status for entry in (await handle.timeline()).entries}


async def test_tasks_have_scopes_by_name_or_order_and_move_no_step(sandbox, note):
    async def pack(item):
        return await note(item, everystep_id="pack")

    @workflow
    async def flow():
        await note("first")
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(pack("a"))
            tasks.create_task(pack("b"), name="boxes")
            tasks.create_task(note("c"))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(pack, "d")
            tasks.start_soon(note, "e", name="boxes")
        await asyncio.wait_for(note("second"), 60)
        return await asyncio.gather(note("f"), pack("g"))

    report = await sandbox.crash_everywhere(flow)
    assert report.result == ["f", "g"]
    handle = await sandbox.start(flow())
    await handle.result()
    assert {key: each["result"] for key, each in (await handle.outcomes()).items()} == {
        "1": "first",
        "~task.1.pack": "a",
        "~boxes.1.pack": "b",
        "~task.2.1": "c",
        "~task.3.pack": "d",
        "~boxes.2.1": "e",
        "2": "second",
        "~task.4.1": "f",
        "~task.5.pack": "g",
    }


async def test_steps_and_workflows_of_an_async_def_look_like_one(note):
    @workflow
    async def flow(): ...

    assert inspect.iscoroutinefunction(note)
    assert inspect.iscoroutinefunction(flow)
    assert not inspect.iscoroutinefunction(step(len))


async def test_a_long_sleep_parks_and_the_loops_time_follows(sandbox):
    @workflow
    async def flow():
        loop = asyncio.get_running_loop()
        began = loop.time()
        await asyncio.sleep(0)
        await asyncio.sleep(2 * DAY)
        await receive("go")
        return round((loop.time() - began) / DAY)

    handle = await sandbox.start(flow())
    await sandbox.advance(DAY)
    info = await handle.info()
    assert (info.status, info.waiting_on) == ("parked", ["~sleep"])
    await sandbox.advance(2 * DAY)
    await handle.send("go")
    assert await handle.result() == 3


async def test_one_deadline_holds_across_many_waits(sandbox):
    @workflow
    async def flow():
        deadline, bids = asyncio.get_running_loop().time() + 3 * DAY, []
        while True:
            try:
                async with asyncio.timeout_at(deadline):
                    bids.append(await receive("bid"))
            except TimeoutError:
                return bids

    handle = await sandbox.start(flow())
    await sandbox.advance(2 * DAY)
    await handle.send("bid", 1)
    await sandbox.advance(DAY + 60)
    assert await handle.result(timeout=0) == [1]


async def test_a_receive_that_times_out_consumes_nothing(sandbox):
    @workflow
    async def flow():
        with anyio.move_on_after(60) as scope:
            await receive("early", event="reply")
        return scope.cancelled_caught, await receive("late", event="reply")

    handle = await sandbox.start(flow())
    await sandbox.advance(61)
    await handle.send("reply", "kept")
    assert await handle.result() == (True, "kept")


async def test_a_timeout_raises_at_once_and_the_undo_waits_for_the_step(sandbox, note, done):
    stop = threading.Event()

    @step
    def book():
        stop.wait(10)
        done.append("stopped")

    @workflow
    async def flow():
        async with saga() as legs:
            try:
                async with asyncio.timeout(0.05):
                    await legs.run("book", book(), undo=note("undo"))
            finally:
                await note("raised")
                await step("let-it-stop", stop.set)

    with pytest.raises(TimeoutError):
        await sandbox.run(flow())
    assert done == ["raised", "stopped", "undo"]


async def test_an_interrupted_leg_is_in_doubt_and_no_scope_cuts_its_undo(sandbox, note, done):
    @workflow
    async def flow():
        with anyio.move_on_after(0.05):
            async with saga() as legs:
                await legs.run("a", note("a"), undo=note("undo a"))
                await legs.run("b", step(asyncio.sleep)(60), undo=note("undo b"))
        return "moved on"

    assert await sandbox.run(flow()) == "moved on"
    assert done == ["a", "undo b", "undo a"]


async def test_an_interrupted_once_step_blocks_before_anything_else_starts(sandbox, note, done):
    @workflow
    async def flow():
        try:
            await asyncio.wait_for(once("wire", asyncio.sleep, 60), 0.05)
        except TimeoutError:
            await note("wire again")

    handle = await sandbox.start(flow())
    with pytest.raises(RunBlocked, match="at most once"):
        await handle.result()
    assert done == []
    await handle.resolve("wire", error="it did not happen")
    await handle.result()
    assert done == ["wire again"]


async def test_cancelling_a_task_cancels_its_child(sandbox, note, done):
    @workflow
    async def kid():
        try:
            await receive("never")
        finally:
            await note("child's cleanup")

    @workflow
    async def flow():
        with anyio.move_on_after(60):
            await child("kid", kid())

    handle = await sandbox.start(flow())
    await sandbox.advance(61)
    await handle.result()
    assert done == ["child's cleanup"]


async def in_a_task_group(*parts):
    async with asyncio.TaskGroup() as tasks:
        for part in parts:
            tasks.create_task(part)


async def in_anyios(*parts):
    async with anyio.create_task_group() as tasks:
        for part in parts:
            tasks.start_soon(lambda part=part: part)


@pytest.mark.parametrize("together", [in_a_task_group, in_anyios, asyncio.gather, parallel])
async def test_a_cancel_reaches_every_task_before_its_creator(sandbox, note, done, gate, together):
    async def part(name, wait):
        try:
            await wait()
            await note("never")
        except Cancelled:
            await note(name)
            raise

    @workflow
    async def flow():
        try:
            await together(
                part("event", lambda: receive("never")),
                part("timer", lambda: asyncio.sleep(DAY)),
                part("queue", asyncio.Queue().get),
                part("step", lambda: step("hold", gate.pass_through)),
            )
        except Cancelled:
            await note("creator")
            raise

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.cancel()
    while len(done) < 3:
        await asyncio.sleep(0.01)
    gate.opened.set()
    with pytest.raises(RunCancelled):
        await handle.result()
    assert (sorted(done[:3]), done[3:]) == (["event", "queue", "timer"], ["step", "creator"])
    outcomes = await handle.outcomes()
    assert [each["status"] for key, each in outcomes.items() if key.endswith("hold")] == ["done"]


async def test_tasks_that_outlive_the_body_unwind_first_and_parking_runs_no_cleanup(
    sandbox, note, done
):
    async def background():
        try:
            async with anyio.create_task_group(), asyncio.TaskGroup(), asyncio.timeout(9 * DAY):
                await anyio.sleep_forever()
        finally:
            await note("unwound")

    @workflow
    async def flow():
        task = asyncio.create_task(background())
        await receive("go")
        return task.done()

    handle = await sandbox.start(flow())
    await sandbox.settle()
    gc.collect()
    assert ((await handle.info()).status, done) == ("parked", [])
    await handle.send("go")
    assert await handle.result() is False
    assert done == ["unwound"]


async def test_tasks_that_nothing_can_wake_block_the_run_with_their_lines(sandbox):
    @workflow
    async def flow():
        await asyncio.Event().wait()

    line = flow.__wrapped__.__code__.co_firstlineno + 2
    handle = await sandbox.start(flow())
    with pytest.raises(RunBlocked, match=rf"every task .*test_tasks\.py:{line}\b"):
        await handle.result()
    await handle.cancel()
    await sandbox.settle()
    assert (await handle.info()).status == "cancelled"


async def test_as_completed_starts_a_list_in_order_and_refuses_an_iterator(sandbox, note):
    async def one(number):
        return await note(number)

    @workflow
    async def flow(as_list):
        parts = map(one, range(8))
        return [await each for each in asyncio.as_completed(list(parts) if as_list else parts)]

    handle = await sandbox.start(flow(True))
    assert sorted(await handle.result()) == list(range(8))
    assert [(await handle.outcomes())[f"~task.{n + 1}.1"]["result"] for n in range(8)] == [
        *range(8)
    ]
    with pytest.warns(RuntimeWarning, match="never awaited"):
        with pytest.raises(RunBlocked, match="Give it a list"):
            await sandbox.run(flow(False))
        gc.collect()


async def test_a_task_sees_its_creators_outcomes_its_own_and_those_of_ended_tasks(sandbox, note):
    async def look(name):
        await note(name, everystep_id="own")
        await receive("look", event=name)
        return sorted(key for key in context.current().outcomes if "look" not in key)

    @workflow
    async def flow():
        await note("before", everystep_id="before")
        early, late = asyncio.create_task(look("early")), asyncio.create_task(look("late"))
        await note("after", everystep_id="after")
        return await early, await late

    handle = await sandbox.start(flow())
    for name in "early", "late":
        await sandbox.settle()
        await handle.send(name)
    assert await handle.result() == (
        ["before", "~task.1.own"],
        ["before", "~task.1.own", "~task.2.own"],
    )


async def test_the_contexts_log_is_silent_while_replaying(sandbox, note):
    passes = []

    @workflow
    async def flow():
        here = context.current()
        for place in "one", "two":
            here.log.warning(place)
            passes.append(here.replaying)
            await asyncio.sleep(60)
        here.log.warning("end")

    with structlog.testing.capture_logs() as logged:
        handle = await sandbox.start(flow())
        await sandbox.advance(121)
        await handle.result()
    structlog.reset_defaults()
    assert [e["event"] for e in logged if e.get("run_id") == handle.id] == ["one", "two", "end"]
    assert passes == [False, True, False, True, True]


async def test_polling_a_task_by_yielding_lets_its_step_finish(sandbox, note):
    @workflow
    async def flow():
        task = asyncio.create_task(note("polled"))
        while not task.done():
            await asyncio.sleep(0)
        return task.result()

    assert (await sandbox.crash_everywhere(flow)).result == "polled"


async def test_a_lock_that_runs_share_blocks_them_and_fails_none(sandbox):
    shared = asyncio.Lock()

    async def hold():
        async with shared:
            await receive("go")

    @workflow
    async def flow():
        await asyncio.gather(hold(), hold())

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("go")
    with pytest.raises(RunBlocked, match="lives outside the run"):
        await handle.result()


async def test_a_run_that_failed_in_a_task_group_is_resumed_with_the_cancelled_siblings(sandbox):
    broken = [True]

    async def flaky():
        if broken:
            raise ConnectionError

    async def slow():
        await asyncio.sleep(60 * len(broken))

    @workflow
    async def flow():
        await in_a_task_group(step("slow", slow), step("flaky", flaky))
        return "mended"

    handle = await sandbox.start(flow())
    with pytest.raises(ExceptionGroup):
        await handle.result()
    broken.clear()
    await handle.resume()
    assert await handle.result() == "mended"
