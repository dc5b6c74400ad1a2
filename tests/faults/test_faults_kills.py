"""Workers that die."""

import asyncio
import random

import pytest
from support.workers import until

from everystep import Engine, RunBlocked
from faults import flows
from faults.probes import ask, reap, results


@pytest.mark.slow
async def test_random_kills_among_a_thousand_forking_runs_repeat_no_committed_step(
    client, workers, scene
):
    dice, options = random.Random(2), {"lease": 1.5, "concurrency": 150}
    starts = (client.start(flows.tree(n), id=str(n)) for n in range(1000))
    handles = await asyncio.gather(*starts)
    for _ in range(2):
        workers.spawn(**options)
    killed = set()

    def busy(since: int) -> list[int]:
        return sorted({each.pid for each in scene.ran()[since:]} - killed)

    for since in sorted(dice.sample(range(100, 4000), 5)):
        victim = dice.choice(await until(lambda since=since: busy(since)))
        next(each for each in workers.all if each.pid == victim).kill()
        killed.add(victim)
        workers.spawn(**options)

    flows.assert_nothing_repeated(dict(enumerate(await results(handles))), scene)
    assert len(scene.ran()) > 7000, "no kill cut a step off"


async def test_another_worker_takes_over_a_killed_workers_run(client, workers, scene):
    doomed = await workers.start(lease=1)
    handle = await client.start(flows.gated())
    await scene.reached("held")
    doomed.kill()
    scene.open("all")
    heir = workers.spawn(lease=1)

    assert await handle.result(timeout=60) == [doomed.pid, heir.pid, heir.pid]
    assert scene.counts()["first"] == 1


async def test_the_default_lease_leaves_time_to_take_over_within_ten_seconds(database_url, schema):
    async with Engine(database_url, schema=schema, workflows=[flows.quick]) as engine:
        left = "select extract(epoch from expires_at - clock_timestamp()) from everystep.workers"
        assert await ask(engine, left) < 8


@pytest.mark.slow
async def test_a_run_that_kills_every_worker_blocks_and_those_beside_it_finish(
    client, workers, scene
):
    healthy = [await client.start(flows.gated()) for _ in range(25)]
    killer = await client.start(flows.killer())
    healthy += [await client.start(flows.gated()) for _ in range(25)]

    for deaths in range(12):
        if deaths == 2:  # by now all fifty have died beside it twice, and are suspects too
            scene.open("all")
        worker = workers.spawn()
        await until(lambda it=worker: it.exit_code is not None or it.logged("run.blocked"))
        if worker.exit_code is None:
            break
        assert worker.exit_code == 9, worker.output()
        await reap(client, worker)

    with pytest.raises(RunBlocked, match="kills the process"):
        await killer.result(timeout=10)
    assert len(await results(healthy)) == 50
