"""Transient values, and telling one execution of a step from the next."""

import asyncio
import threading

import pytest
from support.sql import fetchval

from everystep import Retry, RunBlocked, context, receive, step, workflow
from everystep.testing import step_context


async def watched(handle, after=0):
    return [each async for each in handle.watch(after)]


async def stored(sandbox):
    query = f"select array_agg(value order by seq) from {sandbox.schema}.progress"
    return await fetchval(sandbox.url, f"{query} where kind <> 'end'") or []


@step
async def speak(count=3):
    for number in range(count):
        context.current().publish(number, keep=False)
    context.current().publish("whole")


@workflow
async def talk(count=3):
    context.current().publish("ready")
    await receive("go")
    await speak(count)


async def test_a_watcher_gets_every_transient_value_though_the_outcome_commits_with_them(sandbox):
    handle = await sandbox.start(talk(250))
    stream = handle.watch()
    assert (await anext(stream)).value == "ready"
    await handle.send("go")
    await handle.result()
    assert [each.value async for each in stream] == [*range(250), "whole"]


async def test_transient_values_are_gone_once_their_step_has_an_outcome(sandbox):
    handle = await sandbox.start(talk(250))
    await handle.send("go")
    await handle.result()
    assert [each.value for each in await watched(handle)] == ["ready", "whole"]
    await sandbox.advance(11)
    assert await stored(sandbox) == ['"ready"', '"whole"']


async def test_a_watcher_that_comes_during_a_step_gets_its_values_from_the_start(sandbox):
    spoken, go_on = asyncio.Event(), asyncio.Event()

    @workflow
    async def flow():
        async def slow():
            context.current().publish("a", keep=False)
            spoken.set()
            await go_on.wait()
            context.current().publish("b", keep=False)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(step("slow", slow))
            await speak()

    handle = await sandbox.start(flow())
    async for each in handle.watch():
        if each.value == "whole":
            break
    while "1" not in await handle.outcomes():
        await asyncio.sleep(0.01)
    late = handle.watch()
    assert {(await anext(late)).value for _ in range(2)} == {"a", "whole"}
    go_on.set()
    assert [each.value async for each in late] == ["b"]
    assert (await handle.info()).progress == "whole"


async def test_each_start_of_a_steps_code_is_another_execution(sandbox):
    starts, hanging = [], asyncio.Event()

    @step(retry=Retry(2, delay=0))
    async def unlucky():
        starts.append(1)
        for letter in "ab":
            context.current().publish(letter, keep=False)
        if len(starts) == 1:
            hanging.set()
            await asyncio.Event().wait()
        if len(starts) == 2:
            raise ConnectionError

    @workflow
    async def flow():
        context.current().publish("ready")
        await unlucky()

    handle = await sandbox.start(flow())
    stream = handle.watch()
    seen = [await anext(stream) for _ in range(3)]
    await sandbox.restart()
    seen += [each async for each in stream]
    assert [each.attempt for each in seen[1:]] == [1, 1, 1, 1, 2, 2]
    ready, *executions = (each.execution for each in seen)
    assert ready is None and executions[::2] == executions[1::2] and len(set(executions)) == 3


async def test_values_from_before_a_crash_end_though_the_step_publishes_no_more(sandbox):
    starts = []

    @step
    def in_a_thread():
        starts.append(released := threading.Event())
        if len(starts) == 1:
            context.current().publish("partial", keep=False)
            released.wait(30)

    @workflow
    async def flow():
        await in_a_thread()
        await receive("go")
        context.current().publish("after")

    handle = await sandbox.start(flow())
    partial = await anext(handle.watch())
    await sandbox.restart()
    starts[0].set()
    await sandbox.advance(11)
    assert await stored(sandbox) == []
    await handle.send("go")
    # Its cursor still holds, though every value up to it has been deleted.
    assert [each.value for each in await watched(handle, partial.seq)] == ["after"]


async def test_a_failure_is_an_outcome_too(sandbox):
    @workflow
    async def flow():
        async def broken():
            context.current().publish("partial", keep=False)
            raise ValueError

        await step("broken", broken)

    handle = await sandbox.start(flow())
    await sandbox.settle()
    assert await watched(handle) == [] and (await handle.info()).progress is None


async def test_a_body_has_no_transient_values(sandbox):
    @workflow
    async def flow():
        context.current().publish("token", keep=False)

    with pytest.raises(RunBlocked, match="lasts as long as a step"):
        await sandbox.run(flow())


async def test_a_step_that_is_tested_alone_may_publish_transient_values():
    with step_context() as here:
        await speak(2)
    assert here.published == [0, 1, "whole"]
