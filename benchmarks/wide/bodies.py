"""What a body and its steps can do, many times in one run. Each gives the seconds for one item."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from benchmarks import harness
from everystep import Limit, context, parallel, receive, send, spawn, step, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import item


@workflow
async def task_group(count: int) -> int:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(item(i)) for i in range(count)]
    return len(tasks)


@workflow
async def as_completed(count: int) -> int:
    tasks = [asyncio.create_task(item(i)) for i in range(count)]
    return len([await each for each in asyncio.as_completed(tasks)])


@workflow
async def semaphore(count: int) -> int:
    gate = asyncio.Semaphore(20)

    async def gated(i: int) -> None:
        async with gate:
            await item(i)

    return len(await asyncio.gather(*map(gated, range(count))))


@workflow
async def task_queue(count: int) -> int:
    queue: asyncio.Queue[int] = asyncio.Queue()
    for i in range(count):
        queue.put_nowait(i)

    async def consume() -> int:
        done = 0
        while not queue.empty():
            await item(queue.get_nowait())
            done += 1
        return done

    return sum(await asyncio.gather(*(consume() for _ in range(20))))


@workflow
async def timeouts(count: int) -> int:
    async def timed(i: int) -> None:
        async with asyncio.timeout(3600):
            await item(i)

    return len(await asyncio.gather(*map(timed, range(count))))


@workflow
async def sleeping_tasks(count: int) -> int:
    return len(await asyncio.gather(*(asyncio.sleep(0.001) for _ in range(count))))


@workflow
async def expiring(count: int) -> int:
    async def timed() -> None:
        async with asyncio.timeout(0.001):
            await asyncio.sleep(3600)

    return len(await asyncio.gather(*(timed() for _ in range(count)), return_exceptions=True))


@workflow
async def left_open(count: int) -> int:
    async def tidy(i: int) -> None:
        try:
            await asyncio.sleep(3600)
        finally:
            await item(i)

    tasks = [asyncio.create_task(tidy(i)) for i in range(count)]
    await item(0)
    return len(tasks)


@workflow
async def failing_group(count: int) -> int:
    with suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(receive("never"))
            await item(0)
            raise InterruptedError
    return count


@workflow
async def state_names(count: int) -> int:
    for i in range(count):
        context.current().set(f"name-{i}", i)
        await item(i)
    return count


@workflow
async def tag_changes(count: int) -> int:
    for i in range(count):
        context.current().tag(stage=str(i))
        await item(i)
    return count


@workflow
async def recipient(count: int) -> None:
    for _ in range(count):
        await receive("note")


@workflow
async def sends(count: int) -> int:
    id = await spawn(recipient(count))
    for i in range(count):
        await send(id, "note", i)
    return count


@step(heartbeat=60)
async def checkpointing(i: int) -> None:
    """It ends once the checkpoints of all its siblings are likely to have been written."""
    context.current().heartbeat({"row": i})
    await asyncio.sleep(1.2)


@workflow
async def checkpoints(count: int) -> int:
    return len(await parallel(*map(checkpointing, range(count))))


@step(heartbeat=60)
async def beating(count: int) -> int:
    for i in range(count):
        context.current().heartbeat({"row": i})
        await asyncio.sleep(0)
    return count


@workflow
async def heartbeats(count: int) -> int:
    return await beating(count)


@step
async def streaming(count: int) -> int:
    for i in range(count):
        context.current().publish(f"token {i}", keep=False)
        await asyncio.sleep(0)
    return count


@workflow
async def tokens(count: int) -> int:
    return await streaming(count)


named_limit = step(limit=Limit(20, name="shared"))(workloads.item)


@workflow
async def limited_steps(count: int) -> int:
    return len(await parallel(*map(named_limit, range(count))))


async def _each(flow: Any, url: str, size: int) -> float:
    async with scratch_engine(url, [flow, recipient]) as engine:

        async def run(count: int) -> None:
            workloads.expect("result", await engine.run(flow(count)), count)

        await run(2)
        return await harness.timed(run(size)) / size


# The item, how to measure it, and the smaller size.
BODIES: dict[str, tuple[str, Callable[[str, int], Awaitable[float]], int]] = {
    "TaskGroup": ("tasks", partial(_each, task_group), 1_700),
    "as_completed": ("tasks", partial(_each, as_completed), 1_700),
    "tasks behind a semaphore": ("tasks", partial(_each, semaphore), 1_700),
    "tasks on a queue": ("steps", partial(_each, task_queue), 1_700),
    "tasks with timeouts": ("tasks", partial(_each, timeouts), 1_700),
    "sleeping tasks": ("tasks", partial(_each, sleeping_tasks), 1_700),
    "timeouts that expire": ("tasks", partial(_each, expiring), 1_700),
    "tasks left open": ("tasks", partial(_each, left_open), 1_700),
    "a TaskGroup that fails": ("tasks", partial(_each, failing_group), 1_700),
    "setting state": ("names", partial(_each, state_names), 300),
    "changing a tag": ("changes", partial(_each, tag_changes), 300),
    "sends between runs": ("events", partial(_each, sends), 300),
    "steps with checkpoints": ("steps", partial(_each, checkpoints), 1_700),
    "heartbeats": ("beats", partial(_each, heartbeats), 17_000),
    "streamed tokens": ("tokens", partial(_each, tokens), 3_000),
    "steps under a named limit": ("steps", partial(_each, limited_steps), 300),
}
