"""`resume` of runs that failed among tasks and timers."""

import asyncio
from collections import Counter

import anyio
import pytest

from everystep import RunConflict, child, receive, step, workflow


class World:
    """Broken until it is mended."""

    def __init__(self):
        self.is_broken = True
        self.began = Counter()
        self.hanging = asyncio.Event()


@pytest.fixture
def world():
    global WORLD
    WORLD = World()
    return WORLD


@step
async def work(what):
    WORLD.began[what] += 1
    if WORLD.is_broken and what.startswith("hangs"):
        WORLD.hanging.set()
        await asyncio.Event().wait()
    if WORLD.is_broken and what.startswith("fails"):
        await WORLD.hanging.wait()
        raise ValueError(what)
    return what


async def in_turn(*whats):
    return [await work(each) for each in whats]


async def in_a_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(in_turn("ok", "hangs"))
        group.create_task(work("fails"))


async def in_a_groups_own_block():
    async with asyncio.TaskGroup() as group:
        group.create_task(in_turn("ok", "hangs"))
        await work("fails")


async def beside_a_groups_own_block():
    async with asyncio.TaskGroup() as group:
        group.create_task(work("fails"))
        await in_turn("ok", "hangs")


async def in_an_anyio_group():
    async with anyio.create_task_group() as group:
        group.start_soon(in_turn, "ok", "hangs")
        group.start_soon(work, "fails")


async def in_gather():
    await asyncio.gather(in_turn("ok", "hangs"), work("fails"))


async def in_nested_groups():
    async with asyncio.TaskGroup() as group:
        group.create_task(in_a_group())
        group.create_task(asyncio.sleep(3600))


async def in_a_timeout_that_held():
    async with asyncio.timeout(86400):
        await in_gather()


SHAPES = {
    each.__name__: each
    for each in (
        in_a_group,
        in_a_groups_own_block,
        beside_a_groups_own_block,
        in_an_anyio_group,
        in_gather,
        in_nested_groups,
        in_a_timeout_that_held,
    )
}


@workflow
async def shaped(name):
    await SHAPES[name]()
    return await work("last")


async def fail_and_resume(sandbox, world, call):
    run = await sandbox.start(call)
    await sandbox.advance(60)
    assert (await run.info()).status == "failed"
    world.is_broken = False
    await run.resume()
    await sandbox.settle()
    return run


@pytest.mark.parametrize("shape", SHAPES)
async def test_resume_repeats_the_failed_step_and_those_that_it_interrupted(sandbox, world, shape):
    run = await fail_and_resume(sandbox, world, shaped(shape))
    await sandbox.advance(3600)
    assert await run.result(timeout=0) == "last"
    assert world.began == {"ok": 1, "fails": 2, "hangs": 2, "last": 1}


async def by_timeout(waiting):
    async with asyncio.timeout(30):
        return await waiting


async def by_anyio(waiting):
    with anyio.fail_after(30):
        return await waiting


async def by_timeout_around_a_group(waiting):
    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        task = group.create_task(waiting)
    return task.result()


LIMITS = {
    "timeout": by_timeout,
    "wait_for": lambda waiting: asyncio.wait_for(waiting, 30),
    "fail_after": by_anyio,
    "around a group": by_timeout_around_a_group,
}


async def approval():
    await work("ok")
    await asyncio.sleep(1)
    return await receive("approved")


@workflow
async def limited(name):
    return await LIMITS[name](approval())


@pytest.mark.parametrize("limit", LIMITS)
async def test_resume_after_a_timeout_waits_again_for_its_whole_time(sandbox, world, limit):
    run = await fail_and_resume(sandbox, world, limited(limit))
    await sandbox.advance(20)
    await run.send("approved", "yes")
    assert await run.result() == "yes"
    assert world.began == {"ok": 1}


async def test_resume_is_refused_once_a_failure_has_cancelled_a_child(sandbox, world):
    @workflow
    async def napper():
        WORLD.hanging.set()
        await asyncio.sleep(3600)
        return await work("woke")

    @workflow
    async def parent():
        async with asyncio.TaskGroup() as group:
            task = group.create_task(child("nap", napper()))
            group.create_task(work("fails"))
        return task.result()

    with pytest.raises(RunConflict, match="child"):
        await fail_and_resume(sandbox, world, parent())


async def test_resume_is_refused_once_an_interrupted_task_has_cleaned_up(sandbox, world):
    async def tidy():
        try:
            await work("hangs")
        finally:
            await work("released")

    @workflow
    async def cleaned():
        async with asyncio.TaskGroup() as group:
            group.create_task(tidy())
            group.create_task(work("fails"))

    with pytest.raises(RunConflict):
        await fail_and_resume(sandbox, world, cleaned())
