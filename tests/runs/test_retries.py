import asyncio
import threading
from datetime import timedelta

import pytest

from everystep import (
    Retry,
    RunBlocked,
    RunConflict,
    child,
    context,
    once,
    parallel,
    saga,
    step,
    workflow,
)


async def test_a_long_back_off_parks_and_attempts_survive_a_crash(sandbox, done):
    @step(retry=Retry(3, on=ConnectionError, delay=timedelta(hours=1), factor=4))
    async def flaky():
        done.append(context.current().attempt)
        raise ConnectionError("down")

    @workflow
    async def flow():
        await flaky(everystep_id="call")

    handle = await sandbox.start(flow())
    await sandbox.advance(timedelta(minutes=44))
    info = await handle.info()
    assert (info.status, info.waiting_on, done) == ("parked", ["call"], [1])
    await sandbox.restart()
    await sandbox.advance(timedelta(hours=2))
    assert done == [1, 2]
    await sandbox.advance(timedelta(hours=3))
    with pytest.raises(ConnectionError, match="down"):
        await handle.result()
    assert done == [1, 2, 3]


@pytest.mark.parametrize(
    ("retry", "attempts"),
    [
        (None, 1),
        (Retry(3, on=KeyError, delay=0), 1),
        (Retry(3, on=(KeyError, ValueError), delay=0), 3),
        (Retry(3, on=lambda error: error.args[0] < 2, delay=0), 2),
        (Retry(3, on=lambda error: 1 / 0, delay=0), 1),
    ],
)
async def test_only_what_is_asked_for_is_retried(sandbox, done, retry, attempts):
    @step(retry=retry)
    async def fails():
        done.append("attempt")
        raise ValueError(len(done))

    @workflow
    async def flow():
        await fails()

    with pytest.raises(ValueError, match=str(attempts)):
        await sandbox.run(flow())
    assert len(done) == attempts


def test_the_pause_grows_to_its_cap_with_jitter():
    retry = Retry(10**6, delay=2, factor=3, max_delay=60)
    for failures, longest in (1, 2), (3, 18), (4, 54), (5, 60), (10**6, 60):
        assert 0.749 * longest <= retry.pause(failures) <= 1.001 * longest
    assert len({retry.pause(1) for _ in range(10)}) > 1


async def test_a_timeout_interrupts_once_and_the_retry_waits_for_the_cleanup(sandbox, done):
    @step(retry=Retry(2, delay=0), timeout=0.05)
    async def slow():
        done.append("began")
        try:
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.1)
            done.append("cleaned")

    @workflow
    async def flow():
        await slow(everystep_id="slow")

    with pytest.raises(TimeoutError, match="'slow' took over"):
        await sandbox.run(flow())
    assert done[:3] == ["began", "cleaned", "began"]


async def test_no_undo_starts_while_a_timed_out_thread_runs(sandbox, note, done):
    release = threading.Event()

    @step(timeout=0.05)
    def stuck():
        release.wait(60)
        done.append("thread ended")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("leg", stuck(), undo=note("undo"))

    handle = await sandbox.start(flow())
    while "leg" not in await handle.outcomes():
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.1)
    release.set()
    with pytest.raises(TimeoutError):
        await handle.result()
    assert done == ["thread ended", "undo"]


@pytest.fixture
async def in_doubt(sandbox, gate, done):
    """A run whose once step was cut off by a crash."""

    async def pay():
        done.append("paid")
        await gate.pass_through()
        return "real"

    @workflow
    async def flow():
        return await once("pay", pay)

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await sandbox.restart()
    gate.opened.set()
    with pytest.raises(RunBlocked, match="'pay' runs at most once"):
        await handle.result()
    return handle


async def test_a_cut_off_once_step_blocks_until_it_is_resolved(in_doubt, done):
    assert (await in_doubt.info()).waiting_on == ["pay"]
    with pytest.raises(RunConflict, match="Use resolve"):
        await in_doubt.resume()
    with pytest.raises(RunConflict, match=r"waits at \['pay'\]"):
        await in_doubt.resolve("other", result=1)
    await in_doubt.resolve("pay", result=None)
    assert (await in_doubt.result(), done) == (None, ["paid"])
    with pytest.raises(RunConflict, match="is done"):
        await in_doubt.resolve("pay", result=2)


async def test_resolving_with_an_error_raises_it_in_the_body(in_doubt):
    await in_doubt.resolve("pay", error=LookupError("never arrived"))
    with pytest.raises(LookupError, match="never arrived"):
        await in_doubt.result()


async def test_resolving_with_a_retry_runs_it_again(in_doubt, done):
    await in_doubt.resolve("pay", retry=True)
    assert (await in_doubt.result(), done) == ("real", ["paid", "paid"])


async def test_once_steps_that_time_out_block_until_each_is_resolved(sandbox):
    @step(once=True, timeout=0.02)
    async def hangs():
        await asyncio.sleep(60)

    @workflow
    async def flow():
        return await parallel(hangs(), hangs())

    handle = await sandbox.start(flow())
    await sandbox.settle()
    for value, key in enumerate(["1.1.1", "1.0.1"]):
        await handle.resolve(key, result=value)
    assert await handle.result() == (1, 0)


@pytest.fixture
def broken(done):
    """A step that fails until the test clears `done`'s first item."""
    done.append("broken")

    @step
    async def broken():
        if done[0] == "broken":
            raise ConnectionError
        return "mended"

    return broken


async def test_resume_retries_a_failed_tree_from_its_failed_steps(sandbox, note, done, broken):
    @workflow
    async def kid():
        await note("kid")
        return await broken()

    @workflow
    async def flow():
        await note("before")
        return await parallel(broken(), note("beside"), child("kid", kid()))

    handle = await sandbox.start(flow())
    with pytest.raises(ConnectionError):
        await handle.result()
    with pytest.raises(RunConflict, match="parent has seen"):
        await sandbox.handle((await handle.info()).children["2.2.kid"]).resume()
    done[0] = "fixed"
    await handle.resume()
    assert await handle.result() == ("mended", "beside", "mended")
    assert sorted(done) == ["before", "beside", "fixed", "kid"]
    with pytest.raises(RunConflict, match="it is done"):
        await handle.resume()


@pytest.mark.parametrize("shape", ["finally", "later", "undo"])
async def test_resume_refuses_once_the_body_has_cleaned_up(sandbox, note, broken, shape):
    @workflow
    async def flow():
        if shape == "undo":
            async with saga() as legs:
                await legs.run("leg", note("leg"), undo=note("undo"))
                await broken()
        try:
            await broken()
        except ConnectionError as error:
            failure = error
        finally:
            if shape == "finally":
                await note("cleanup")
        if shape == "later":
            await note("cleanup")
        raise failure

    handle = await sandbox.start(flow())
    await sandbox.settle()
    with pytest.raises(RunConflict, match="undo or a cleanup"):
        await handle.resume()
