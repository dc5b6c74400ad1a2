"""What a worker starts, and what it hears, while it drains."""

import asyncio
import math
import threading
from contextlib import asynccontextmanager, suppress

import pytest
from support.proxy import Proxy
from support.runs import reaches
from support.workers import until

from everystep import Engine, Limit, RunCancelled, context, once, saga, step, workflow
from everystep.store.claims import Claims
from everystep.store.keys import new_key
from everystep.worker import poller, threads, transaction

PATIENCE = 60


@pytest.fixture
def released():
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def worker(database_url, schema, released):
    """Gives an open engine, and a function that begins its drain. The block's end awaits that."""

    @asynccontextmanager
    async def worker(*workflows, url=database_url, **options):
        options = {"schema": schema, "drain_timeout": 3600, "lease": 60, **options}
        engine = Engine(url, workflows=workflows, **options)
        opened, stop = asyncio.Event(), asyncio.Event()

        async def serve():
            async with engine:
                opened.set()
                await stop.wait()

        async def drain():
            stop.set()
            await until(lambda: not engine.healthy)

        serving = asyncio.create_task(serve())
        await opened.wait()
        try:
            yield engine, drain
        finally:
            stop.set()
            released.set()
            await serving

    return worker


def count_calls(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)

    async def counted(*args, **kwargs):
        calls.append(args)
        return await method(*args, **kwargs)

    monkeypatch.setattr(owner, name, counted)
    return calls


@pytest.fixture
def holder(released):
    """A workflow that keeps a thread, and so a drain, until it is released."""

    @workflow
    async def holder():
        await step("hold", released.wait)

    return holder


@pytest.fixture
def thread_waits(monkeypatch):
    """Leaves a worker one thread, and lists the requests for it."""
    monkeypatch.setattr(threads, "MAX_THREADS", 1)
    return count_calls(monkeypatch, threads.Threads, "take_place")


@pytest.mark.parametrize(
    "options",
    [{}, {"once": True}, {"once": True, "interruptible": True}, {"once": True, "limit": Limit(1)}],
)
async def test_a_step_that_waits_for_a_thread_is_handed_on(
    worker, serve, client, holder, thread_waits, options
):
    attempts = []

    @step(**options)
    def wire():
        attempts.append(context.current().attempt)

    @workflow
    async def flow():
        await wire()

    async with worker(holder, flow) as (engine, drain):
        await engine.start(holder())
        await until(lambda: thread_waits)
        await engine.start(flow(), id="run")
        await until(lambda: len(thread_waits) == 2)
        await drain()
        await reaches(client.handle("run"), "queued")
    assert attempts == []
    engine = await serve(flow)
    await engine.handle("run").result(timeout=PATIENCE)
    await engine.run(flow(), timeout=PATIENCE)  # the permit has come back
    assert attempts == [1, 1]
    [entry] = (await engine.handle("run").timeline()).entries
    assert [attempt.status for attempt in entry.attempts] == ["done"]


async def test_a_mark_that_commits_during_the_drain_is_withdrawn(
    worker, serve, client, holder, thread_waits, database_url
):
    calls, is_draining = [], asyncio.Event()

    @step(once=True)
    def wire():
        calls.append("wire")

    @workflow
    async def flow():
        await step("wire-money", wire)

    async with Proxy(database_url) as proxy, worker(holder, flow, url=proxy.url) as (engine, drain):
        await engine.start(holder())
        await until(lambda: thread_waits)
        marking = proxy.hold(b"wire-money", until=is_draining)
        await client.start(flow(), id="run")
        await marking.wait()
        await drain()
        is_draining.set()
        await reaches(client.handle("run"), "queued")
    assert calls == []
    await (await serve(flow)).handle("run").result(timeout=PATIENCE)
    assert calls == ["wire"]


async def test_a_withdrawn_mark_is_read_under_encryption(worker, serve, holder, thread_waits):
    keys = [new_key()]

    @workflow
    async def flow():
        return await once("wire", int, "1")

    client = await serve(encryption_keys=keys)
    async with worker(holder, flow, encryption_keys=keys) as (engine, drain):
        await engine.start(holder())
        await until(lambda: thread_waits)
        await engine.start(flow(), id="run")
        await until(lambda: len(thread_waits) == 2)
        await drain()
        await reaches(client.handle("run"), "queued")
    engine = await serve(flow, encryption_keys=keys)
    assert await engine.handle("run").result(timeout=PATIENCE) == 1


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_leg_that_never_began_is_not_undone(
    worker, serve, client, holder, thread_waits, is_cancelled
):
    calls = []

    @step
    def book():
        calls.append("book")
        raise LookupError

    @step
    async def unbook():
        calls.append("unbook")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("book", book(), undo=unbook())

    async with worker(holder, flow) as (engine, drain):
        await engine.start(holder())
        await until(lambda: thread_waits)
        await engine.start(flow(), id="run")
        await until(lambda: len(thread_waits) == 2)
        await drain()
        await reaches(client.handle("run"), "queued")
    if is_cancelled:
        await client.handle("run").cancel()
    with pytest.raises(RunCancelled if is_cancelled else LookupError):
        await (await serve(flow)).handle("run").result(timeout=PATIENCE)
    assert calls == ([] if is_cancelled else ["book"])


async def test_a_step_that_waits_for_a_connection_is_handed_on(
    worker, serve, client, released, monkeypatch
):
    calls, waits = [], count_calls(monkeypatch, transaction._Asyncpg, "connect")

    @step(transaction=True)
    async def write(name):
        calls.append(name)
        await asyncio.to_thread(released.wait)

    @workflow
    async def flow(name):
        await write(name)

    async with worker(flow, pool_size=1) as (engine, drain):
        await engine.start(flow("first"))
        await until(lambda: calls)
        await engine.start(flow("second"), id="run")
        await until(lambda: len(waits) == 2)
        await drain()
        await reaches(client.handle("run"), "queued")
    assert calls == ["first"]
    await (await serve(flow)).handle("run").result(timeout=PATIENCE)
    assert calls == ["first", "second"]


@pytest.mark.parametrize("action", ["force", "rewind", "cancel"])
async def test_an_operator_stops_a_step_during_the_drain(
    worker, client, released, monkeypatch, action
):
    # The receipt for the report of a long step would bring the news too.
    monkeypatch.setattr("everystep.worker.attempts.LONG", math.inf)
    seen = []

    @step(once=action == "cancel", interruptible=action == "cancel")
    async def long():
        seen.append("began")
        with suppress(asyncio.CancelledError):
            await asyncio.to_thread(released.wait)
        seen.append("stopped")

    @workflow
    async def flow():
        await step("first", int)
        await long()

    async with worker(flow) as (engine, drain):
        await engine.start(flow(), id="run")
        await until(lambda: seen)
        await drain()
        handle = client.handle("run")
        if action == "rewind":
            await handle.rewind("first")
        else:
            await handle.cancel(force=action == "force")
        await until(lambda: "stopped" in seen)
    assert seen == ["began", "stopped"]


async def test_the_polls_of_a_drain_claim_nothing(
    worker, client, holder, thread_waits, monkeypatch
):
    monkeypatch.setattr(poller, "REVIEW_EVERY", 0)
    async with worker(holder) as (engine, drain):
        await engine.start(holder())
        await until(lambda: thread_waits)
        await drain()
        polls = count_calls(monkeypatch, Claims, "poll")
        await until(lambda: polls)  # so any poll from before the drain has ended
        handle = await client.start(holder())
        polls.clear()
        await until(lambda: len(polls) >= 2)
        assert (await handle.info()).status == "queued"
        assert {room for _, _, _, _, room, _ in polls} == {0}
