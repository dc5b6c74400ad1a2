"""How an attempt ends when its task is cancelled, and when a rate counts it."""

import asyncio
import threading
import time

import pytest
from support.workers import until

from everystep import Limit, context, receive, step, workflow
from everystep.worker import threads
from everystep.worker.observer import Observer


class Records(Observer):
    def __init__(self):
        self.by_key = {}

    def committed(self, run, record):
        self.by_key[record.key.rpartition(".")[2]] = record


def cancelling(work):
    """A workflow that cancels `work` once it is sent "stop"."""

    @workflow
    async def flow():
        task = asyncio.create_task(work(everystep_id="work"))
        await receive("stop")
        task.cancel()
        await step("after", int)

    return flow


@pytest.mark.parametrize(("ends", "kind"), [(lambda: 7, "done"), (lambda: 1 / 0, "failed")])
async def test_an_interrupted_thread_is_waited_for_and_its_real_outcome_is_kept(serve, ends, kind):
    began, released = threading.Event(), threading.Event()

    @step
    def work():
        began.set()
        released.wait()
        return ends()

    flow = cancelling(work)
    handle = await (await serve(flow, observers=[records := Records()])).start(flow())
    await until(began.is_set)
    await handle.send("stop")
    await until(lambda: "after" in records.by_key)
    assert "work" not in records.by_key
    assert (await handle.info()).status == "running"

    released.set()
    await handle.result(timeout=20)
    assert records.by_key["work"].kind == kind


@pytest.mark.parametrize("transaction", [False, True])
async def test_an_interrupted_step_is_recorded_only_after_its_cleanup(serve, transaction):
    began, recorded_in_cleanup = asyncio.Event(), []

    @step(transaction=transaction)
    async def work():
        try:
            began.set()
            await asyncio.Event().wait()
        finally:
            await until(lambda: "after" in records.by_key)
            recorded_in_cleanup.append("work" in records.by_key)

    flow = cancelling(work)
    handle = await (await serve(flow, observers=[records := Records()])).start(flow())
    await began.wait()
    await handle.send("stop")
    await handle.result(timeout=20)
    assert recorded_in_cleanup == [False]
    assert (records.by_key["work"].kind, records.by_key["work"].attempt) == ("cancelled", 1)


@pytest.fixture
def hog(monkeypatch):
    """A workflow that holds the only thread, and the event that ends it."""
    monkeypatch.setattr(threads, "MAX_THREADS", 1)
    began, released = threading.Event(), threading.Event()

    @workflow
    async def hog():
        await step("hog", lambda: began.set() or released.wait())

    async def start(engine):
        await engine.start(hog())
        await until(began.is_set)

    yield hog, start, released
    released.set()


async def test_a_step_that_is_interrupted_before_its_code_began_is_not_in_doubt(serve, hog):
    (hogging, start_hog, _), ran = hog, []

    @step
    def work():
        ran.append(1)

    @workflow
    async def flow():
        task = asyncio.create_task(work(everystep_id="work"))
        await receive("stop")
        task.cancel()

    engine = await serve(flow, hogging, observers=[records := Records()])
    await start_hog(engine)
    handle = await engine.start(flow())
    await handle.send("stop")
    await handle.result(timeout=20)
    assert (records.by_key["work"].kind, records.by_key["work"].attempt, ran) == (
        "cancelled",
        0,
        [],
    )


async def test_a_rate_counts_real_starts_after_a_busy_spell(serve, hog):
    (hogging, start_hog, released), starts = hog, []

    @step(limit=Limit(2, per=0.2))
    def call():
        starts.append(time.monotonic())

    @workflow
    async def flow():
        await call()

    engine = await serve(flow, hogging)
    await start_hog(engine)
    handles = [await engine.start(flow()) for _ in range(6)]
    await asyncio.sleep(0.7)  # long enough for all six to be granted, were grants what counted
    released.set()
    for handle in handles:
        await handle.result(timeout=20)
    assert all(third - first > 0.15 for first, third in zip(starts, starts[2:], strict=False))


async def test_a_rate_lets_the_next_step_start_while_a_long_one_still_runs(serve):
    barrier = asyncio.Barrier(3)

    @step(limit=Limit(1, per=0.05))
    async def call():
        await barrier.wait()
        return context.current().attempt

    @workflow
    async def flow():
        return await call()

    engine = await serve(flow)
    assert await asyncio.gather(*(engine.run(flow(), timeout=20) for _ in range(3))) == [1] * 3
