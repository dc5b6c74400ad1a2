"""From `send` to the result of a parked run. Each gives the seconds for one."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from benchmarks import harness
from everystep import Engine, Handle, receive, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import item

WAKE_UPS = 12


@workflow
async def sleeper(count: int) -> int:
    total = 0
    for i in range(count):
        total += (await item(i))["n"]
    await receive("wake")
    return total


async def _park(client: Engine, steps: int) -> list[str]:
    """Leave parked runs behind, by an engine that is closed again."""
    async with Engine(client.url, schema=client.schema, workflows=[sleeper]) as engine:
        handles = await asyncio.gather(*(engine.start(sleeper(steps)) for _ in range(WAKE_UPS)))
        await harness.until_none(engine, "queued", "running")
    return [handle.id for handle in handles]


async def _wake(handle: Handle[int], steps: int) -> None:
    await handle.send("wake")
    workloads.expect("result", await handle.result(), workloads.total(steps))


async def _wake_each(url: str, schema: str, ids: list[str], steps: int) -> list[float]:
    async with Engine(url, schema=schema, workflows=[sleeper]) as engine:
        await asyncio.sleep(0.2)
        timings = []
        for id in ids:
            timings.append(await harness.timed(_wake(engine.handle(id), steps)))
            await asyncio.sleep(0.01)
        return timings


def _in_a_new_process(url: str, schema: str, ids: list[str], steps: int) -> list[float]:
    harness.quiet()
    return asyncio.run(_wake_each(url, schema, ids, steps))


async def long_history(url: str) -> float:
    async with scratch_engine(url, []) as client:
        ids = await _park(client, workloads.REPLAY_STEPS)
        return median(await _wake_each(url, client.schema, ids, workloads.REPLAY_STEPS))


async def first_and_later(steps: int, url: str) -> tuple[float, float]:
    """In a new process, a fifth of a second after its engine has opened."""
    async with scratch_engine(url, []) as client:
        ids = await _park(client, steps)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            waking = pool.submit(_in_a_new_process, url, client.schema, ids, steps)
            first, *later = await asyncio.wrap_future(waking)
    return first, median(later)
