"""Long histories that wake at once, and large results: `python -m benchmarks.memory [RUNS]`."""

import asyncio
import sys
import time
from collections.abc import Awaitable
from statistics import median

import psutil

from benchmarks import harness
from everystep import receive, step, workflow
from everystep.tools.bench.scratch import scratch_engine

RUNS = int(sys.argv[1]) if sys.argv[1:] else 1000
CAP = 1e9  # twice the goal, so that a miss is reported as a figure


@step
async def page(size: int) -> str:
    return "x" * size


@workflow
async def report() -> int:
    pages = [await page(1_000_000) for _ in range(10)]
    await receive("go")
    return sum(map(len, pages))


@workflow
async def export() -> int:
    return len(await page(5_000_000))


@workflow
async def small() -> int:
    return len(await page(1))


async def watched(what: str, pid: int, work: Awaitable[object]) -> None:
    """Play the out-of-memory killer until the work is done."""
    worker, peak, began = psutil.Process(pid), 0, time.perf_counter()
    task = asyncio.ensure_future(work)
    while not task.done():
        peak = max(peak, worker.memory_info().rss)
        if peak > CAP:
            raise SystemExit(f"{what}: the worker went over {CAP / 1e6:.0f} MB")
        await asyncio.sleep(0.005)
    await task
    print(f"{what}: {time.perf_counter() - began:.1f} s, peak {peak / 1e6:.0f} MB (goal 500)")


async def waking(url: str) -> None:
    async with scratch_engine(url, []) as client:
        handles = [await client.start(report()) for _ in range(RUNS)]
        async with harness.worker_process(client, [report]) as pid:
            parked = harness.until_none(client, "queued", "running")
            await watched(f"{RUNS:,} runs grow to 10 MB each", pid, parked)
        for handle in handles:
            await handle.send("go")
        async with harness.worker_process(client, [report]) as pid:
            ended = harness.until_none(client, "queued", "running", "parked")
            await watched("they wake at once", pid, ended)
        assert {await handle.result() for handle in handles} == {10_000_000}


async def large_results(url: str) -> None:
    flows, delays = [export, small], []
    async with scratch_engine(url, []) as client, harness.worker_process(client, flows) as pid:

        async def load() -> None:
            await harness.start_all(client, (export() for _ in range(200)))
            while await client.list(status=("queued", "running"), workflow="export", limit=1):
                delays.append(await harness.timed(client.run(small())))

        await client.run(small())
        await watched("200 runs return 5 MB each", pid, load())
    middle, worst = median(delays) * 1e3, max(delays) * 1e3
    print(f"a small run beside them: median {middle:.0f} ms, at worst {worst:.0f} ms (goal 100)")


async def main(url: str) -> None:
    await large_results(url)
    await waking(url)


if __name__ == "__main__":
    harness.run(main)
