"""SIGTERM. The leases here outlast the tests, so a run goes on only if it is handed on."""

import asyncio

import pytest
from support.runs import reaches
from support.workers import until

from faults import flows
from faults.probes import ask


async def terminate(worker) -> None:
    worker.terminate()
    await until(lambda: worker.logged("process.draining"))


@pytest.mark.slow
async def test_sigterm_during_a_step_records_it_and_another_worker_goes_on(client, workers, scene):
    leaving = await workers.start()
    handle = await client.start(flows.gated())
    await scene.reached("held")
    heir = workers.spawn()
    await terminate(leaving)
    scene.open("all")

    assert await handle.result(timeout=60) == [leaving.pid, leaving.pid, heir.pid]
    assert scene.counts() == {"first": 1, "held": 1, "last": 1}
    assert await leaving.exited() == 0


async def test_sigterm_during_a_wait_leaves_the_run_for_another_worker(client, workers, scene):
    leaving = await workers.start()
    parked = await client.start(flows.listener())
    await reaches(parked, "parked")
    # So near a timer is waited out in memory, and its run still has an owner.
    napping = await client.start(flows.napper(0.45))
    await until(lambda: ask(client, "select true from everystep.records where key = 'nap'"))
    leaving.terminate()
    assert await leaving.exited() == 0

    workers.spawn()
    for word in "ab":
        await parked.send("word", word)
    assert await parked.result(timeout=60) == ["a", "b"]
    await napping.result(timeout=60)
    assert scene.counts() == {"first": 1}


@pytest.mark.slow
async def test_sigterm_during_a_childs_start_makes_one_child(client, workers, scene, proxy):
    leaving = await workers.start(url=proxy.url)
    handle = await client.start(flows.parent())
    await scene.reached("held")
    starting = proxy.hold(b'"starts"', until=(draining := asyncio.Event()))
    scene.open("all")
    await starting.wait()
    await terminate(leaving)
    draining.set()
    assert await leaving.exited() == 0

    heir = workers.spawn()
    assert await handle.result(timeout=60) == heir.pid
    assert scene.counts() == {"held": 1, "only": 1}
    assert len(await client.list()) == 2
