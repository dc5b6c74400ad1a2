"""Runs that end in every way leave nothing behind.

EVERYSTEP_TEST_RUNS=100000 gives the full size.
"""

import asyncio
import os
from contextlib import suppress

import pytest
import structlog
from support.workers import until

from everystep import (
    EverystepError,
    Limit,
    Retry,
    child,
    context,
    continue_as,
    once,
    parallel,
    race,
    receive,
    saga,
    sleep,
    step,
    workflow,
)
from faults.probes import connections_fall_to, live_objects, named

RUNS = int(os.environ.get("EVERYSTEP_TEST_RUNS", 2_400))
AT_ONCE = 300
POOL = 2


@step
async def fine() -> None:
    context.current().publish("working")


@step(retry=Retry(2, delay=0.001))
def broken() -> None:
    raise LookupError


@step(timeout=0.001)
async def endless() -> None:
    await asyncio.Event().wait()


@step(transaction=True, limit=Limit(100))
async def booked() -> None:
    await context.current().db.execute("select")


@workflow
async def ends(way: str) -> object:
    match way:
        case "done":
            await parallel(fine(), booked())
        case "failed":
            await broken()
        case "undone":
            async with saga() as legs:
                await legs.run("leg", fine(), undo=fine())
                await endless()
        case "blocked":
            await once("doubt", endless)
        case "unstorable":
            return object()
        case "child":
            await child("kid", ends("failed"))
        case "continued":
            await continue_as(ends("done"))
        case "raced":
            await race("race", sleep("timer", 0.01), receive("never"))
        case _:
            await receive("word")
    return None


@workflow(timeout=0.05)
async def overdue() -> None:
    await receive("never")


ENDINGS = {
    "done": "done",
    "failed": "failed",
    "undone": "failed",
    "blocked": "blocked",
    "unstorable": "failed",
    "child": "failed",
    "continued": "done",
    "raced": "done",
    "answered": "done",
    "cancelled": "cancelled",
    "forced": "cancelled",
    "overdue": "cancelled",
}


async def see_off(engine, way: str) -> None:
    handle = await engine.start(overdue() if way == "overdue" else ends(way))
    abandoned = [asyncio.ensure_future(each) for each in (handle.result(), anext(handle.watch()))]
    with suppress(Exception):
        await handle.result(timeout=0.001)
    for waiter in abandoned:
        waiter.cancel()
    await asyncio.gather(*abandoned, return_exceptions=True)
    if way == "answered":
        await handle.send("word")
    elif way in ("cancelled", "forced"):
        await handle.cancel(force=way == "forced")
    with suppress(EverystepError, LookupError, TimeoutError):
        await handle.result(timeout=60)
    assert (await handle.info()).status == ENDINGS[way], way


@pytest.fixture
def no_logs():
    """pytest keeps what is printed, which would be the only thing to grow."""
    before = structlog.get_config()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory(), processors=[lambda *_: ""])
    yield
    structlog.configure(**before)


@pytest.mark.timeout(1800)
@pytest.mark.usefixtures("no_logs")
@pytest.mark.slow
async def test_objects_tasks_and_connections_stay_flat_however_runs_end(
    database_url, schema, engine_at
):
    ways = [*ENDINGS] * (AT_ONCE // len(ENDINGS))
    url = named(database_url, schema)
    async with engine_at(url, workflows=[ends, overdue], pool_size=POOL) as engine:

        async def wave() -> None:
            await asyncio.gather(*(see_off(engine, way) for way in ways))

        await wave()
        await wave()
        objects, tasks = live_objects(), len(asyncio.all_tasks())
        for _ in range(RUNS // AT_ONCE - 2):
            await wave()

        await until(lambda: len(asyncio.all_tasks()) <= tasks + 2, timeout=10)
        # One object kept for each run, or a dozen for each run of one kind, would be over 1,800.
        await until(lambda: live_objects() - objects < 1_000, timeout=10)
        # Two pools, the journal, the lease and the listener.
        await connections_fall_to(database_url, schema, 2 * POOL + 3)
