"""Children, parked runs and wake-ups: `python -m benchmarks.parking`."""

import asyncio
import time
from statistics import median

import psutil

from benchmarks import floor, harness
from everystep import receive, step, workflow
from everystep.tools.bench import standard, workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import leaf, parent

PARKED = 100_000


@step
async def clock() -> float:
    return time.monotonic()  # one clock for every process of the machine


@workflow
async def woken() -> float:
    await receive("wake")
    return await clock()


async def children(url: str) -> None:
    rounds = [(await standard.fanout(url), await floor.many(url)) for _ in range(5)]
    small, bare = map(median, zip(*rounds, strict=True))
    print(f"200 children: {small:,.0f}/s, {small / bare:.3f} of the floor's many (goal 0.08)")
    async with scratch_engine(url, [parent, leaf]) as engine:

        async def large(workers: str) -> None:
            began = time.perf_counter()
            workloads.expect("result", await engine.run(parent(20_000)), workloads.total(20_000))
            rate = 20_000 / (time.perf_counter() - began)
            print(f"20,000 children, {workers}: {rate:,.0f}/s, cost x{small / rate:.2f} (goal 2)")

        await large("one worker")
        async with harness.worker_process(engine, [parent, leaf]):
            await large("two workers")


async def parked(url: str) -> None:
    async with scratch_engine(url, []) as client, harness.worker_process(client, [woken]) as pid:
        worker = psutil.Process(pid)

        async def park(count: int) -> int:
            await harness.start_all(client, (woken() for _ in range(count)))
            await harness.until_none(client, "queued", "running")
            return worker.memory_info().rss

        before = await park(1)
        grown = await park(PARKED) - before
        print(f"{PARKED:,} parked runs: the worker grew by {grown / 1e6:.1f} MB (goal 20)")
        await asyncio.sleep(1)
        print(f"idle: {await asyncio.to_thread(worker.cpu_percent, 10):.1f}% of a core (goal 2)")

        delays = []
        for run in await client.list(status="parked", limit=200):
            handle, sent = client.handle(run.id), time.monotonic()
            await handle.send("wake")
            delays.append(await handle.result() - sent)
            await asyncio.sleep(0.01)
        print(f"send to the next step in another process: {median(delays) * 1e3:.1f} ms (goal 10)")


async def main(url: str) -> None:
    await children(url)
    await parked(url)


if __name__ == "__main__":
    harness.run(main)
