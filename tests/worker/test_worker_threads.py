"""Threads that hang."""

import asyncio
import threading

import pytest
from support.workers import until

from everystep import step, workflow
from everystep.worker import threads


@pytest.fixture
def released():
    yield (event := threading.Event())
    event.set()


@workflow
async def quick() -> int:
    return await step("one", int, "1")


async def test_def_steps_go_on_beside_256_threads_that_have_timed_out(serve, released):
    @step(timeout=0.05)
    def hang():
        released.wait()

    @workflow
    async def flow():
        await hang()

    engine = await serve(flow, quick)
    ends = await asyncio.gather(*(engine.run(flow()) for _ in range(256)), return_exceptions=True)
    assert {type(end) for end in ends} == {TimeoutError}
    assert await engine.run(quick(), timeout=20) == 1
    assert engine.healthy


@pytest.mark.parametrize("timeout", [None, 0.01])
async def test_a_worker_with_no_thread_to_give_is_unhealthy_and_says_why(
    serve, released, logged, monkeypatch, timeout
):
    for name, value in ("MAX_THREADS", 2), ("MAX_OVERDUE", 2), ("STUCK_AFTER", 0.1):
        monkeypatch.setattr(threads, name, value)
    began = []

    @step(timeout=timeout)
    def hang():
        began.append(1)
        released.wait()

    @workflow
    async def flow():
        await hang()

    engine = await serve(flow, quick)
    for _ in range(6):
        await engine.start(flow())
    waiting = await engine.start(quick())
    await until(lambda: not engine.healthy)
    assert len(logged("worker.threads_stuck")) == 1
    assert len(began) == (4 if timeout else 2)

    released.set()
    assert await waiting.result(timeout=20) == 1
    assert engine.healthy
