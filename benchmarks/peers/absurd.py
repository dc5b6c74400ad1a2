"""Absurd: async workers in this process, each on its own connection, taking 16 tasks at a time.

Idle polls compete with the work, so each workload has the quickest set-up of those tried: "many"
has 8 workers that poll every 20 ms, "fanout" one for each queue at 5 ms, and a lone run one at
1 ms. The client's own wait backs off from 50 ms, so here a caller is told in memory when the body
ends, and only then polls for the committed result. Replay is timed from before the claim of a
retried task to its last outcome.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from absurd_sdk import AsyncAbsurd, AsyncTaskContext
from absurdctl import BUNDLED_SCHEMA_SQL

from benchmarks.database import connect, scratch_schema
from everystep.tools.bench import workloads

_CONCURRENCY = 16
_POLL_SECONDS = 0.001

Body = Callable[[int, AsyncTaskContext], Awaitable[int]]


async def many(url: str) -> float:
    async with _installed(url), _serving(url, "runs", _steps, workers=8, poll=0.02) as queue:
        return await workloads.many(queue.run)


async def chain(url: str) -> float:
    async with _installed(url), _serving(url, "runs", _steps) as queue:
        return await workloads.chain(queue.run)


async def request(url: str) -> float:
    async with _installed(url), _serving(url, "runs", _steps) as queue:
        return await workloads.request(queue.run)


async def fanout(url: str) -> float:
    async def child(i: int, context: AsyncTaskContext) -> int:
        return (await context.step("item", partial(workloads.item, i)))["n"]

    async def parent(count: int, context: AsyncTaskContext) -> int:
        ids = [await context.step("spawn", partial(children.spawn, i)) for i in range(count)]
        return sum([(await context.await_task_result(id, "children")).result for id in ids])

    # Absurd refuses to wait for a task in the waiter's own queue.
    async with (
        _installed(url),
        _serving(url, "children", child, poll=0.005) as children,
        _serving(url, "runs", parent, poll=0.005) as parents,
    ):
        return await workloads.fanout(parents.run)


async def replay(url: str) -> float:
    ends: list[tuple[int, float]] = []

    async def interrupted(steps: int, context: AsyncTaskContext) -> int:
        ends.append((await _steps(steps, context), perf_counter()))
        raise InterruptedError

    async with _installed(url), _serving(url, "runs", interrupted, workers=0) as queue:
        await queue.client.spawn("task", workloads.REPLAY_STEPS, max_attempts=100_000)
        await queue.client.work_batch()
        ends.clear()

        async def again() -> tuple[int, float]:
            start = perf_counter()
            await queue.client.work_batch()
            total, end = ends.pop()
            return total, end - start

        return await workloads.replay(again)


async def wake(url: str) -> float:
    """Median seconds from an event to the result of the task that it wakes, with no poll."""
    size, timings = workloads.REPLAY_STEPS, []

    async def sleeper(steps: int, context: AsyncTaskContext) -> int:
        total = await _steps(steps, context)
        await context.await_event(f"wake {context.task_id}")
        return total

    async with _installed(url), _serving(url, "runs", sleeper, workers=0) as queue:
        for _ in range(3):
            id = await queue.spawn(size)
            await queue.client.work_batch()
            start = perf_counter()
            await queue.client.emit_event(f"wake {id}")
            await queue.client.work_batch()
            found = await queue.client.fetch_task_result(id)
            timings.append(perf_counter() - start)
            workloads.expect("result", found.result, workloads.total(size))
    return median(timings)


async def _steps(steps: int, context: AsyncTaskContext) -> int:
    total = 0
    for i in range(steps):
        total += (await context.step("item", partial(workloads.item, i)))["n"]
    return total


class _Queue:
    def __init__(self, body: Body) -> None:
        self.client: AsyncAbsurd
        self._body = body
        self._ended: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def perform(self, size: int, context: AsyncTaskContext) -> int:
        try:
            return await self._body(size, context)
        finally:
            self._ended[str(context.task_id)].set()

    async def spawn(self, size: int) -> str:
        return str((await self.client.spawn("task", size, max_attempts=1))["task_id"])

    async def run(self, size: int) -> Any:
        id = await self.spawn(size)
        await self._ended[id].wait()
        while (found := await self.client.fetch_task_result(id)).state == "running":
            await asyncio.sleep(_POLL_SECONDS)
        return found.result if found.state == "completed" else found


@asynccontextmanager
async def _installed(url: str) -> AsyncIterator[None]:
    async with scratch_schema(url, "absurd"), connect(url) as connection:
        await connection.execute(BUNDLED_SCHEMA_SQL)
        yield


@asynccontextmanager
async def _serving(
    url: str, name: str, body: Body, *, workers: int = 1, poll: float = _POLL_SECONDS
) -> AsyncIterator[_Queue]:
    queue = _Queue(body)
    async with AsyncExitStack() as stack:
        apps = [AsyncAbsurd(url, queue_name=name) for _ in range(workers + 1)]
        for app in apps:
            stack.push_async_callback(app.close)
            app.register_task("task")(queue.perform)
        queue.client = apps.pop()
        await queue.client.create_queue()
        async with asyncio.TaskGroup() as tasks:
            for app in apps:
                tasks.create_task(app.start_worker(concurrency=_CONCURRENCY, poll_interval=poll))
            yield queue
            for app in apps:
                app.stop_worker()
