"""Runs that kill or freeze their workers."""

import pytest
from support.workers import Workers, until

from everystep import RunBlocked
from faults import hostile
from faults.probes import reap


@pytest.fixture
def workers(database_url, schema, tmp_path):
    options = {"url": database_url, "schema": schema, "lease": 600}
    with Workers("faults.hostile:WORKFLOWS", tmp_path, **options) as processes:
        yield processes


async def deaths_until_settled(client, workers, handle, most=8):
    """Replace each worker that dies, until the run is blocked or done."""

    async def is_over():
        has_died = workers.all[-1].exit_code is not None
        return has_died or (await handle.info()).status in ("blocked", "done")

    for deaths in range(most):
        worker = workers.spawn()
        await until(is_over)
        if worker.exit_code is None:
            return deaths
        assert worker.exit_code == 9, worker.output()
        await reap(client, worker)
    return most


@pytest.mark.slow
async def test_one_killer_among_300_is_found_in_five_deaths_and_the_rest_run_at_full_width(
    client, workers, scene
):
    handles = [await client.start(hostile.job(number == 53)) for number in range(301)]
    killer = handles.pop(53)

    assert await deaths_until_settled(client, workers, killer) <= 5
    with pytest.raises(RunBlocked, match="kills the process"):
        await killer.result(timeout=10)
    # No healthy step ever ends, so all of them are running at once.
    survivor = workers.all[-1].pid
    await until(lambda: sum(each.pid == survivor for each in scene.ran()) == 300, timeout=10)
    assert [run.id for run in await client.list(status="blocked")] == [killer.id]


@pytest.mark.slow
async def test_a_killer_is_blocked_though_its_sibling_keeps_recording(client, workers):
    handle = await client.start(hostile.killer_with_a_heartbeat())

    assert await deaths_until_settled(client, workers, handle) <= 5
    assert (await handle.info()).status == "blocked"


@pytest.mark.slow
async def test_a_run_that_gets_further_with_each_death_is_not_blocked(client, workers):
    handle = await client.start(hostile.unlucky(6))

    assert await deaths_until_settled(client, workers, handle) == 6
    assert await handle.result(timeout=10) == "through"


@pytest.mark.slow
async def test_a_body_that_cannot_be_stopped_costs_one_worker_and_no_more(client, workers, scene):
    frozen = await workers.start(lease=0.6, prepare="faults.hostile:lose_patience_sooner")
    await client.start(hostile.job(False))
    await scene.reached("work")
    with pytest.raises(RunBlocked, match=r"hostile.py:\d+: .*without awaiting"):
        await client.run(hostile.frozen(), timeout=30)

    heir = await workers.start(lease=0.6)
    await scene.reached("work", 2)
    assert await client.run(hostile.leaf(0), timeout=30) == heir.pid
    assert frozen.logged("worker.frozen") == 1
