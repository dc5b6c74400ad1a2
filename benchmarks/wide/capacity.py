"""Named limits, fairness, queues and schedules. Each gives the seconds for one item."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Any

from benchmarks import harness
from benchmarks.wide.faces import facing
from everystep import Engine, Limit, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import item, leaf

_BESIDE = 1_000


@workflow(limit=Limit(1, by=lambda key: key, name="keyed"))
async def keyed(key: int) -> None:
    await item(key)


@workflow(fair=lambda tenant: tenant)
async def fair(tenant: int) -> None:
    await item(tenant)


@workflow(queue="gpu")
async def on_a_gpu(n: int) -> None: ...


async def _drain(client: Engine, flow: Any) -> float:
    async with Engine(client.url, schema=client.schema, workflows=[flow, on_a_gpu]) as engine:
        name = flow.__name__ if flow is not leaf else "everystep.bench.leaf"
        return await harness.timed(harness.until_none(engine, "queued", "running", workflow=name))


async def tenants(url: str, size: int) -> float:
    """Draining three runs for each of this many fair values."""
    async with scratch_engine(url, []) as client:
        await harness.start_all(client, (fair(n // 3) for n in range(3 * size)))
        return await _drain(client, fair) / (3 * size)


async def other_queue(url: str, size: int) -> float:
    """Draining 1,000 runs, behind this many in a queue that the worker does not serve."""
    async with scratch_engine(url, []) as client:
        await harness.start_all(client, map(on_a_gpu, range(size)))
        await harness.start_all(client, map(leaf, range(_BESIDE)))
        return await _drain(client, leaf) / _BESIDE


async def list_queues(face: str, url: str, size: int) -> float:
    """The item is a run that waits, since the report counts them."""
    async with facing(face, url, [leaf, on_a_gpu]) as via:
        await harness.start_all(via.engine, map(on_a_gpu, range(size)))
        return await via.typical(lambda each, _: each.queues(), "queues") / size


async def _paused(engine: Engine, size: int) -> None:
    await engine.set_limit("keyed", 0)
    await harness.start_all(engine, map(keyed, range(size)))
    while sum(limit.waiting for limit in await engine.limits()) < size:
        await asyncio.sleep(0.05)


async def set_limit(face: str, url: str, size: int) -> float:
    """For one key, while runs wait under this many."""
    async with facing(face, url, [keyed]) as via:
        await _paused(via.engine, size)
        return await via.typical(
            lambda each, n: each.set_limit("keyed", 2, key=n), "set-limit keyed 2 --key {}"
        )


async def list_limits(face: str, url: str, size: int) -> float:
    """The item is a run that waits, since the report counts them."""
    async with facing(face, url, [keyed]) as via:
        await _paused(via.engine, size)
        return await via.typical(lambda each, _: each.limits(), "limits") / size


async def unpause(face: str, url: str, size: int) -> float:
    """From the reset of a paused limit until the runs of all its keys have ended."""
    async with facing(face, url, [keyed]) as via:
        await _paused(via.engine, size)
        reset = await via.once(
            lambda each: each.set_limit("keyed", None), "set-limit keyed --reset"
        )
        ended = await harness.timed(harness.until_none(via.engine, "queued", "running"))
        workloads.expect("runs done", await via.engine.count(status="done"), size)
        return (reset + ended) / size


async def backfill(face: str, url: str, size: int) -> float:
    first = datetime(2020, 1, 1, tzinfo=UTC)
    last = first + timedelta(minutes=size - 1)
    async with facing(face, url, []) as via:
        await via.engine.schedule("often", leaf(0), cron="* * * * *")
        seconds = await via.once(
            lambda each: each.backfill("often", first, last),
            f"backfill often '{first}' '{last}'",
        )
        workloads.expect("runs", await via.engine.count(), size)
        return seconds / size
