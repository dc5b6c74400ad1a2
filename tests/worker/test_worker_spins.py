"""Bodies that do not give the event loop back."""

import asyncio
import inspect
import sys
import time
from contextlib import suppress

import pytest

from everystep import RunBlocked, receive, step, workflow
from everystep.worker import watchdog


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "SPIN_LIMIT", 0.2)
    monkeypatch.setattr(watchdog, "TICK", 0.02)


def spin():
    while True:
        pass


def poll():
    while True:
        time.sleep(0.01)


def swallow():
    while True:
        try:  # noqa: SIM105
            spin()
        except BaseException:
            pass


def swallow_quietly():
    while True:
        with suppress(BaseException):
            spin()


@workflow
async def small() -> int:
    return await step("one", int, "1")


@pytest.mark.parametrize("loop", [spin, poll, swallow, swallow_quietly])
async def test_a_body_that_loops_without_awaiting_blocks_and_its_worker_goes_on(serve, loop):
    @workflow
    async def flow():
        await step("check", str, "pending")
        loop()

    engine, tracer = await serve(flow, small), sys.gettrace()
    with pytest.raises(RunBlocked, match=r"test_worker_spins.py:(\d+): .*without awaiting") as info:
        await engine.run(flow())
    lines, first = inspect.getsourcelines(poll if loop is poll else spin)
    assert any(f"spins.py:{first + at}:" in str(info.value) for at in range(len(lines)))
    assert await engine.run(small(), timeout=20) == 1
    assert sys.gettrace() is tracer


async def test_a_body_that_only_ever_yields_to_its_own_loop_blocks(serve):
    @workflow
    async def flow():
        while True:
            await asyncio.sleep(0)

    engine = await serve(flow, small)
    with pytest.raises(RunBlocked):
        await engine.run(flow())
    assert await engine.run(small(), timeout=20) == 1


async def test_a_finally_that_loops_as_its_run_parks_does_not_freeze_the_worker(sandbox):
    @workflow
    async def flow():
        try:
            await receive("never")
        finally:
            spin()

    await sandbox.start(flow())
    await sandbox.settle()
    assert await sandbox.run(small(), timeout=20) == 1


async def test_a_long_replay_is_not_taken_for_a_loop(sandbox):
    slow = []

    @workflow
    async def flow():
        for number in range(100):
            await step("next", int, number)
            time.sleep(0.006 if slow else 0)
        return await receive("word")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    slow.append(True)
    await handle.send("word", "replayed")
    assert await handle.result(timeout=20) == "replayed"


async def test_a_step_that_holds_the_loop_is_left_alone(sandbox):
    async def hog():
        time.sleep(0.5)
        return "finished"

    @workflow
    async def flow():
        return await step("hog", hog)

    assert await sandbox.run(flow(), timeout=20) == "finished"
