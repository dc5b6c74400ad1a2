"""Work that takes time is shared among workers, and other work is not sent on a detour."""

import asyncio
from collections import Counter

import pytest
from support.workers import Workers

from everystep import context, step, workflow
from faults import hostile


@pytest.mark.slow
async def test_no_worker_gets_over_twice_its_share_of_work_that_takes_time(
    client, database_url, schema, tmp_path
):
    with Workers("faults.hostile:WORKFLOWS", tmp_path, url=database_url, schema=schema) as workers:
        await asyncio.gather(*(workers.start(lease=600) for _ in range(4)))

        pids = await client.run(hostile.fan(900, 0.2), timeout=90)
        assert max(Counter(pids).values()) <= 2 * 900 / 4

        pids = await asyncio.gather(*(client.run(hostile.leaf(0.2)) for _ in range(200)))
        assert max(Counter(pids).values()) <= 2 * 200 / 4


@step
async def where(seconds: float) -> str:
    if seconds:
        await asyncio.sleep(seconds)
    return context.current().resources


@workflow
async def located(seconds: float) -> str:
    return await where(seconds)


async def test_a_lone_request_starts_in_place_though_there_are_peers(engine_at, database_url):
    async with (
        engine_at(database_url, workflows=[located], resources="there"),
        engine_at(database_url, workflows=[located], resources="here") as engine,
    ):
        assert {await engine.run(located(0.02)) for _ in range(10)} == {"here"}


async def test_a_burst_of_quick_runs_starts_in_place_though_there_are_peers(
    engine_at, database_url
):
    async with (
        engine_at(database_url, workflows=[located], resources="there"),
        engine_at(database_url, workflows=[located], resources="here") as engine,
    ):
        for _ in range(30):
            await engine.run(located(0))
        assert set(await asyncio.gather(*(engine.run(located(0)) for _ in range(200)))) == {"here"}


async def test_a_burst_of_slow_runs_that_is_started_on_a_worker_is_shared(engine_at, database_url):
    async with (
        engine_at(database_url, workflows=[located], resources="a"),
        engine_at(database_url, workflows=[located], resources="b"),
        engine_at(database_url, workflows=[located], resources="here") as engine,
    ):
        handles = await asyncio.gather(*(engine.start(located(0.5)) for _ in range(150)))
        places = Counter([await handle.result(timeout=60) for handle in handles])
    assert max(places.values()) <= 2 * 150 / 3
