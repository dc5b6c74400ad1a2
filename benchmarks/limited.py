"""Draining a limited queue, beside DBOS with the same limits: `python -m benchmarks.limited`.

Each run has one step that does nothing. The steps wait until the whole backlog is queued, and the
figure is how many then start in a second. DBOS fills its slots when it polls, so it is measured at
its default interval of a second, and at shorter ones.
"""

import asyncio
import logging
import multiprocessing
from collections.abc import Callable, Coroutine
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter
from typing import Any

from dbos import DBOS

from benchmarks import harness
from benchmarks.database import scratch_schema
from benchmarks.peers.dbos import launched
from everystep import Limit, step, workflow
from everystep.store.embedded import SCHEME, embedded_postgres
from everystep.tools.bench.scratch import scratch_engine

AT_ONCE = 10, 100
PER_SECOND = 10_000
POLLING = 1, 0.01, 0.001
SECONDS = 3


class Backlog:
    def __init__(self) -> None:
        self.is_open = False
        self.starts: list[float] = []
        self.inside = 0

    async def rate(self, runs: int, at_once: int) -> float:
        """Opens it. The runs that were let in before are not counted."""
        while self.inside < at_once:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        assert self.inside == at_once, "the limit was not kept"
        self.is_open, began = True, perf_counter()
        while len(self.starts) < runs and perf_counter() < began + SECONDS:
            await asyncio.sleep(0.005)
        return (len(self.starts) - at_once) / (perf_counter() - began)


_backlog = Backlog()


async def work() -> None:
    _backlog.starts.append(perf_counter())
    _backlog.inside += 1
    while not _backlog.is_open:
        await asyncio.sleep(0.01)
    _backlog.inside -= 1


_dbos_work = DBOS.step()(work)


@DBOS.workflow()
async def _dbos_job() -> None:
    await _dbos_work()


async def ours(url: str, at_once: int, runs: int = 6000) -> float:

    @workflow(limit=[Limit(at_once, name="jobs"), Limit(PER_SECOND, per=1)])
    async def job() -> None:
        await step("work", work)

    async with scratch_engine(url, [job], drain_timeout=0) as engine:
        await harness.start_all(engine, (job() for _ in range(runs)))
        return await _backlog.rate(runs, at_once)


async def theirs(url: str, at_once: int, polling: float, runs: int = 600) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        queue = await DBOS.register_queue_async(
            "jobs",
            global_concurrency=at_once,
            limiter={"limit": PER_SECOND, "period": 1},
            polling_interval_sec=polling,
        )
        for _ in range(runs):
            await queue.enqueue_async(_dbos_job)
        return await _backlog.rate(runs, at_once)


def _run(contender: Callable[..., Coroutine[Any, Any, float]], *args: object) -> float:
    harness.quiet()
    logging.disable()  # DBOS reports each run that its shutdown cuts off
    return asyncio.run(contender(*args))


def measure(*call: Any) -> float:
    """In a process of its own, since DBOS takes over the event loop's threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, *call).result()


if __name__ == "__main__":
    with embedded_postgres(SCHEME) as url:
        for at_once in AT_ONCE:
            figure = measure(ours, url, at_once)
            print(f"{at_once} at once, {PER_SECOND:,} a second: everystep {figure:,.0f} runs/s")
            for polling in POLLING:
                other = measure(theirs, url, at_once, polling)
                print(f"  DBOS polling every {polling} s: {other:,.0f}, {figure / other:.1f}x")
