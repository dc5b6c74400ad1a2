"""A huge value through a step and a replay: `python -m benchmarks.blobs [MEGABYTES [BLOBS]]`.

BLOBS is a URL, by default that of a temporary folder. That shares the database's disk, so a bare
commit is timed beside the small runs.
"""

import asyncio
import base64
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from benchmarks import harness
from benchmarks.database import connect
from everystep import Engine, UnstorableValue, receive, step, workflow
from everystep.tools.bench.scratch import scratch_engine

SIZE = int(sys.argv[1] if sys.argv[1:] else 500) * 10**6


@step
def make(kind: str, size: int) -> Any:
    return np.ones(size // 8) if kind == "array" else os.urandom(size)


@step
def last(value: Any) -> float:
    return float(value[-1])


@workflow
async def crunch(kind: str, size: int) -> bool:
    value = await make(kind, size)
    before = await last(value)
    await receive("go")
    return await last(value) == before


@workflow
async def small() -> int:
    return await step("add", sum, [1, 2])


@workflow
async def too_large() -> None:
    await step("make", np.zeros, 2**30 + 2**20, "u1")


async def through_a_replay(client: Engine, kind: str) -> tuple[float, float]:
    began = time.perf_counter()
    handle = await client.start(crunch(kind, SIZE))
    await harness.until_none(client, "queued", "running", workflow="crunch")
    parked = time.perf_counter()
    await handle.send("go")
    assert await handle.result()
    return parked - began, time.perf_counter() - parked


async def measure(url: str, blobs: str, kind: str, keys: str) -> None:
    os.environ.update(EVERYSTEP_BLOBS=blobs, EVERYSTEP_ENCRYPTION_KEYS=keys)
    flows, delays, commits = [crunch, small, too_large], [], []
    async with (
        scratch_engine(url, [], blobs=blobs) as client,
        harness.worker_process(client, flows) as pid,
        connect(url) as bare,
    ):
        await client.run(small())
        await bare.execute(f"create table {client.schema}.bare (n integer)")
        worker = psutil.Process(pid)
        idle = peak = worker.memory_info().rss
        work = asyncio.create_task(through_a_replay(client, kind))

        async def repeat(call: Callable[[], Awaitable[Any]], timings: list[float]) -> None:
            while not work.done():
                timings.append(await harness.timed(call()))
                await asyncio.sleep(0.005)

        beside = asyncio.gather(
            repeat(lambda: client.run(small()), delays),
            repeat(lambda: bare.execute(f"insert into {client.schema}.bare values (1)"), commits),
        )
        while not beside.done():
            peak = max(peak, worker.memory_info().rss)
            await asyncio.sleep(0.002)
        there, back = await work
        began = time.perf_counter()
        try:
            await client.run(too_large())
        except UnstorableValue:
            refused = f"{(time.perf_counter() - began) * 1e3:.0f} ms"
        await client.purge(0)
    print(
        f"{kind}, {'encrypted' if keys else 'in clear'}: stored in {there:.1f} s, replayed in "
        f"{back:.1f} s, peak {peak / SIZE:.2f} times its size with the idle {idle / 1e6:.0f} MB "
        f"(goal 3); {len(delays)} small runs, median {median(delays) * 1e3:.0f} ms, at worst "
        f"{max(delays) * 1e3:.0f} ms (goal 100); a bare commit, at worst "
        f"{max(commits) * 1e3:.0f} ms; past 1 GiB refused in {refused}"
    )


async def main(url: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        blobs = sys.argv[2] if sys.argv[2:] else Path(folder).as_uri()
        for kind in "array", "bytes":
            for keys in "", base64.b64encode(os.urandom(32)).decode():
                await measure(url, blobs, kind, keys)


if __name__ == "__main__":
    harness.run(main)
