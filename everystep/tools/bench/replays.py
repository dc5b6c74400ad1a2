"""Replay throughput, for histories of several sizes and shapes, and recovery after a crash."""

import asyncio
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

from everystep import context
from everystep.engine import Engine
from everystep.ops.forks import parallel
from everystep.ops.steps import step
from everystep.replay.workflows import workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import item, replayer, steps

SIZES = 100, 2_000, 100_000
BRANCHES = 10
INTERRUPTED_RUNS = 10_000


@dataclass
class Item:
    n: int
    ref: str


@step
async def typed_item(i: int) -> Item:
    return Item(**await workloads.item(i))


@workflow("everystep.bench.named")
async def named(count: int) -> int:
    total = 0
    for i in range(count):
        total += (await item(i, everystep_id="item"))["n"]
    return total


@workflow("everystep.bench.typed")
async def typed(count: int) -> int:
    total = 0
    for i in range(count):
        total += (await typed_item(i)).n
    return total


async def _branch(numbers: range) -> int:
    total = 0
    for i in numbers:
        total += (await item(i))["n"]
    return total


@workflow("everystep.bench.branching")
async def branching(count: int) -> int:
    return sum(await parallel(*(_branch(range(i, count, BRANCHES)) for i in range(BRANCHES))))


SHAPES = {"unnamed": steps, "named": named, "branching": branching, "typed": typed}


async def replay(url: str, shape: str, size: int) -> float:
    """Steps/s to load and replay one history."""
    async with scratch_engine(url, [SHAPES[shape]]) as engine:
        again = await replayer(engine, SHAPES[shape], size)
        timings = []
        for _ in range(max(3, 100_000 // size)):
            total, seconds = await again()
            workloads.expect("result", total, workloads.total(size))
            timings.append(seconds)
        return size / median(timings)


@step
async def pause() -> None:
    held: asyncio.Queue[None] | None = context.current().resources
    if held is not None:
        held.put_nowait(None)
        await asyncio.Event().wait()


@workflow("everystep.bench.interrupted")
async def interrupted() -> int:
    total = await _branch(range(workloads.MANY_STEPS))
    await pause()
    return total


async def recovery(url: str, runs: int = INTERRUPTED_RUNS) -> float:
    """Runs/s when a fresh engine claims, replays and ends runs cut off in their eleventh step."""
    held: asyncio.Queue[None] = asyncio.Queue()
    async with scratch_engine(url, []) as client:
        options: dict[str, Any] = {"schema": client.schema, "workflows": [interrupted]}
        async with Engine(url, resources=held, concurrency=runs, drain_timeout=0, **options) as old:
            await asyncio.gather(*(old.start(interrupted()) for _ in range(runs)))
            for _ in range(runs):
                await held.get()
        async with Engine(url, **options):
            began = perf_counter()
            while await client.list(status=["queued", "running"], limit=1):
                await asyncio.sleep(0.02)
            seconds = perf_counter() - began
        workloads.expect("runs done", len(await client.list(status="done", limit=runs)), runs)
        return runs / seconds
