"""A child's end that goes to its parent in memory leaves no event, and yet is never lost."""

import asyncio
import os
from collections import Counter
from contextlib import suppress

import pytest
from support.workers import until

from everystep import RunCancelled, child, parallel, step, workflow
from everystep.model.records import CHILD, DONE
from everystep.worker import passes
from everystep.worker.machine import RunMachine
from everystep.worker.observer import Observer
from faults import flows
from faults.probes import ask

PID = os.getpid()
HANDED = "select count(*) from everystep.runs where handed_over"


@workflow
async def held() -> int:
    await flows.hold(everystep_id="held")
    return await flows.mark(everystep_id="last")


@workflow
async def guardian(children: int) -> tuple[int, ...]:
    return await parallel(*(child("kid", held()) for _ in range(children)))


@workflow
async def sharer() -> int:
    return await child("kid", held(), id="shared")


@step
async def fail_at_first() -> int:
    flows.scene().note()
    if (tries := len(flows.scene().ran("flaky"))) < 3:
        raise LookupError(tries)
    return PID


@workflow
async def fussy() -> int:
    await flows.hold(everystep_id="held")
    return await fail_at_first(everystep_id="flaky")


@workflow
async def patient() -> int:
    return await child("kid", fussy())


class Crash(Observer):
    """Drops the parent's pass as it is about to record a child's end."""

    def __init__(self, times: int) -> None:
        self.times = times

    def crashes(self, run, when, write):
        ends = getattr(write, "kind", "") == DONE and write.name.startswith(CHILD)
        self.times -= (hit := ends and when == "before" and self.times > 0)
        return hit


@pytest.fixture
def worker_at(engine_at, monkeypatch):
    monkeypatch.setattr(passes, "LINGER", 10)
    served = [guardian, sharer, held, fussy, patient]
    return lambda url, **options: engine_at(url, workflows=served, **options)


async def test_children_that_end_beside_their_parent_write_no_event(worker_at, database_url, scene):
    async with worker_at(database_url) as engine:
        handle = await engine.start(guardian(250))
        await scene.reached("held", 250)
        scene.open("all")
        assert await handle.result(timeout=60) == (PID,) * 250
        assert await ask(engine, HANDED) == 250
        assert not await ask(engine, "select is_called from everystep.events_seq_seq")


async def test_a_parent_that_crashes_before_recording_the_end_finds_it_again(
    worker_at, database_url, scene
):
    async with worker_at(database_url, observers=[crash := Crash(times=1)]) as engine:
        handle = await engine.start(guardian(3))
        await scene.reached("held", 3)
        scene.open("all")
        assert await handle.result(timeout=20) == (PID,) * 3
        assert crash.times == 0
        assert await ask(engine, HANDED) > 0
    assert scene.counts() == {"held": 3, "last": 3}


async def test_an_end_whose_reply_is_lost_still_reaches_the_parent(worker_at, proxy, scene):
    async with worker_at(proxy.url) as engine:
        handle = await engine.start(guardian(1))
        await scene.reached("held")
        lost = proxy.lose_reply(b'"endings"')
        scene.open("all")
        assert await handle.result(timeout=20) == (PID,)
        assert lost.is_set()
        assert await ask(engine, HANDED) == 1


async def test_a_parent_does_not_park_while_the_end_is_on_its_way(
    worker_at, proxy, scene, monkeypatch
):
    monkeypatch.setattr(passes, "LINGER", 1)
    lingered, original = asyncio.Event(), RunMachine.on_lingered
    monkeypatch.setattr(RunMachine, "on_lingered", lambda self: (original(self), lingered.set()))
    async with worker_at(proxy.url) as engine:
        proxy.hold(b'"endings"', until=lingered)
        scene.open("all")
        assert await engine.run(guardian(1), timeout=20) == (PID,)
        assert await ask(engine, HANDED) == 1


async def test_a_parent_that_was_taken_away_meanwhile_gets_an_event(
    worker_at, client, proxy, scene
):
    async with worker_at(proxy.url) as engine:
        handle = await engine.start(guardian(1))
        await scene.reached("held")
        arrived = proxy.hold(b'"endings"', until=(taken := asyncio.Event()))
        scene.open("all")
        await arrived.wait()
        # As if a later pass had looked for the child's end, found none, and parked.
        elsewhere = "update everystep.runs set fencing_token = 2, owner = null, status = 'parked'"
        await ask(client, f"{elsewhere} where id = $1", handle.id)
        taken.set()
        assert await handle.result(timeout=20) == (PID,)
        assert await ask(client, HANDED) == 0


async def test_a_second_waiter_for_the_same_child_is_told_too(worker_at, database_url, scene):
    async with worker_at(database_url) as engine:
        first = await engine.start(sharer())
        await scene.reached("held")
        second = await engine.start(sharer())
        waiters = "select count(*) = 1 from everystep.waiters"
        await until(lambda: ask(engine, waiters))
        scene.open("all")
        assert [await each.result(timeout=20) for each in (first, second)] == [PID, PID]
        assert await ask(engine, HANDED) == 1
        assert await ask(engine, "select count(*) from everystep.events") == 0


async def test_a_cancel_reaches_children_whose_parent_is_in_memory(worker_at, database_url, scene):
    async with worker_at(database_url) as engine:
        handle = await engine.start(guardian(2))
        await scene.reached("held", 2)
        await handle.cancel()
        await until(lambda: ask(engine, "select bool_and(cancel_requested) from everystep.runs"))
        scene.open("all")
        with pytest.raises(RunCancelled):
            await handle.result(timeout=20)
    assert scene.counts() == {"held": 2}


async def test_purge_keeps_an_end_that_its_parent_has_yet_to_record(worker_at, database_url, scene):
    async with worker_at(database_url, observers=[crash := Crash(times=10**9)]) as engine:
        handle = await engine.start(guardian(3))
        await scene.reached("held", 3)
        scene.open("all")
        await until(lambda: ask(engine, "select count(ended_at) = 3 from everystep.runs"))
        assert await ask(engine, HANDED) > 0
        assert await engine.purge(older_than=0) == 0
        crash.times = 0
        assert await handle.result(timeout=20) == (PID,) * 3


async def test_a_handed_failure_is_not_found_again_after_resume(worker_at, database_url, scene):
    scene.open("all")
    async with worker_at(database_url) as engine:
        handle = await engine.start(patient())
        for attempt in "12":
            with pytest.raises(LookupError, match=attempt):
                await handle.result(timeout=20)
            await handle.resume()
        assert await handle.result(timeout=20) == PID
    assert scene.counts() == {"held": 1, "flaky": 3}


@pytest.mark.parametrize("fault", ["lost reply", "close", "cancel", "force"])
async def test_a_fan_out_that_starts_in_parts_repeats_nothing_and_strands_no_child(
    worker_at, proxy, client, scene, fault
):
    scene.open("all")
    async with worker_at(proxy.url, drain_timeout=30) as engine:
        handle = client.handle((await engine.start(guardian(450))).id)
        if fault == "lost reply":
            await proxy.lose_reply(b'"starts"').wait()
        await scene.reached("held")
        if fault in ("cancel", "force"):
            await handle.cancel(force=fault == "force")
    async with worker_at(proxy.url):
        with suppress(*[RunCancelled] if fault in ("cancel", "force") else []):
            assert await handle.result(timeout=60) == (PID,) * 450
        await until(lambda: ask(client, "select count(ended_at) = count(*) from everystep.runs"))
    assert set(Counter((each.run, each.key) for each in scene.ran()).values()) == {1}
