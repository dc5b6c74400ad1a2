"""One run that is wide, deep, long or heavy. Each gives the seconds for one item."""

import asyncio
import os
from statistics import median
from typing import Any

from benchmarks import harness
from everystep import context, parallel, receive, step, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import item


@workflow
async def wide(count: int) -> int:
    return sum(each["n"] for each in await parallel(*map(item, range(count))))


async def _level(i: int, depth: int) -> int:
    if i == depth:
        return 0
    own, below = await parallel(item(i), _level(i + 1, depth))
    return own["n"] + below


@workflow
async def deep(depth: int) -> int:
    return await _level(0, depth)


async def _each(url: str, flow: Any, size: int) -> float:
    async with scratch_engine(url, [flow]) as engine:

        async def run() -> None:
            workloads.expect("result", await engine.run(flow(size)), workloads.total(size))

        await engine.run(flow(2))
        return 1 / (size * await harness.runs_per_second(run, 1, 0.5))


async def fork(url: str, size: int) -> float:
    return await _each(url, wide, size)


async def nesting(url: str, size: int) -> float:
    return await _each(url, deep, size)


@step
async def acknowledge() -> None:
    context.current().resources.put_nowait(None)


@workflow
async def listener(count: int) -> None:
    for _ in range(count):
        await receive("ping")
        await acknowledge()


async def waits(url: str, size: int, parks: bool = False) -> float:
    """Send an event, and await the step after it. With `parks`, only once the run is rows."""
    acknowledged: asyncio.Queue[None] = asyncio.Queue()
    async with scratch_engine(url, [listener], resources=acknowledged) as engine:
        worker = engine._worker
        engine._settings.lingers = not parks
        handle = await engine.start(listener(size))

        async def ping() -> None:
            for _ in range(size):
                while parks and worker.runs.passes:
                    await asyncio.sleep(0)
                await handle.send("ping")
                await acknowledged.get()

        return await harness.timed(ping()) / size


@step
async def blob() -> str:
    return context.current().resources


@workflow
async def heavy() -> int:
    return len(await blob())


async def value(url: str, size: int) -> float:
    """The item is a byte of a step's result, which is random text."""
    async with scratch_engine(url, [heavy], resources=os.urandom(size // 2).hex()) as engine:
        workloads.expect("result", await engine.run(heavy()), size)
        return median([await harness.timed(engine.run(heavy())) for _ in range(7)]) / size
