"""What the benchmarks of everystep alone share."""

import asyncio
import logging
import multiprocessing
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import Any

import structlog

from everystep import Engine
from everystep.store.embedded import SCHEME, embedded_postgres


def quiet() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))


def run(main: Callable[[str], Awaitable[None]]) -> None:
    quiet()
    with embedded_postgres(SCHEME) as url:
        asyncio.run(main(url))


def _serve(url: str, schema: str, names: list[tuple[str, str]], pipe: Any) -> None:
    async def serve() -> None:
        flows = [getattr(import_module(module), name) for module, name in names]
        async with Engine(url, schema=schema, workflows=flows):
            pipe.send("ready")
            await asyncio.to_thread(pipe.recv)

    quiet()
    asyncio.run(serve())


@asynccontextmanager
async def worker_process(engine: Engine, workflows: Iterable[Any]) -> AsyncIterator[int]:
    """Another process that serves these workflows on the engine's schema. Gives its pid."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    names = [(each.__module__, each.__name__) for each in workflows]
    process = context.Process(target=_serve, args=(engine.url, engine.schema, names, theirs))
    process.start()
    theirs.close()
    try:
        await asyncio.to_thread(ours.recv)
        yield process.pid
    finally:
        ours.send("stop")
        await asyncio.to_thread(process.join)


async def timed(work: Awaitable[Any]) -> float:
    began = perf_counter()
    await work
    return perf_counter() - began


async def median_seconds(call: Callable[[], Awaitable[Any]], seconds: float = 0.6) -> float:
    """Of one call after another, once they have had a fifth of that time to warm up."""
    await runs_per_second(call, 1, seconds / 5)
    deadline, timings = perf_counter() + seconds, []
    while perf_counter() < deadline:
        timings.append(await timed(call()))
    return median(timings)


async def start_all(engine: Engine, calls: Iterable[Any], **options: Any) -> None:
    """Start many runs, a thousand at a time."""
    calls = iter(calls)

    async def starter() -> None:
        for call in calls:
            await engine.start(call, **options)

    await asyncio.gather(*(starter() for _ in range(1000)))


async def until_none(engine: Engine, *statuses: Any, **filters: Any) -> None:
    while await engine.list(status=statuses, limit=1, **filters):
        await asyncio.sleep(0.02)


async def runs_per_second(
    call: Callable[[], Awaitable[Any]], callers: int, seconds: float
) -> float:
    began, count = perf_counter(), 0

    async def caller() -> None:
        nonlocal count
        while perf_counter() < began + seconds:
            await call()
            count += 1

    await asyncio.gather(*(caller() for _ in range(callers)))
    return count / (perf_counter() - began)
