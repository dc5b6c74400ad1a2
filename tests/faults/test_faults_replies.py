"""A write is committed and its reply is lost. The retry must recognise its own write."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import pytest
from support.proxy import Proxy
from support.runs import reaches

from everystep import Engine, RunBlocked, RunCancelled, context, once, step, workflow
from faults import flows
from faults.probes import ask

PID = os.getpid()


@step
async def fail_at_first() -> str:
    scene = flows.scene()
    scene.note()
    if len(scene.ran()) < 3:
        raise LookupError(len(scene.ran()))
    return "mended"


@workflow
async def failing() -> str:
    return await fail_at_first(everystep_id="flaky")


async def time_out() -> None:
    flows.scene().note()
    raise TimeoutError


@workflow
async def doubtful() -> object:
    return await once("charge", time_out)


@workflow
async def careful() -> int:
    return await once("charge", flows.mark)


@step(transaction=True)
async def pay(table: str) -> None:
    flows.scene().note()
    await context.current().db.execute(f"insert into {table} default values")


@workflow
async def payer(table: str) -> None:
    await pay(table, everystep_id="pay")


@pytest.fixture
async def engine(engine_at, proxy) -> AsyncIterator[Engine]:
    served = [*flows.WORKFLOWS, failing, doubtful, careful, payer]
    async with engine_at(proxy.url, workflows=served) as opened:
        yield opened


@pytest.fixture
async def caller(engine_at, proxy) -> AsyncIterator[Engine]:
    """A pure client, so that the only requests that name a run are the test's."""
    async with engine_at(proxy.url, workflows=[]) as opened:
        yield opened


@contextmanager
def losing_reply(proxy: Proxy, request: bytes) -> Iterator[None]:
    lost = proxy.lose_reply(request)
    yield
    assert lost.is_set(), f"no request had {request!r}"


@pytest.mark.parametrize(
    "write", [b'"starts"', b"held", f"[{PID},".encode()], ids=["start", "record", "end"]
)
async def test_a_run_whose_reply_is_lost_runs_each_step_once(engine, proxy, scene, write):
    scene.open("all")
    with losing_reply(proxy, write):
        assert await engine.run(flows.gated(), timeout=60) == [PID] * 3
    assert scene.counts() == {"first": 1, "held": 1, "last": 1}
    assert await ask(engine, "select count(*) from everystep.records") == 3


@pytest.mark.parametrize("earlier", [0, 1], ids=["first", "by the shortcut"])
async def test_a_clients_start_whose_reply_is_lost_makes_one_run(caller, proxy, earlier):
    for _ in range(earlier):
        await caller.start(flows.gated())
    with losing_reply(proxy, b"quick"):
        handle = await caller.start(flows.quick())
    assert [run.id for run in await caller.list(workflow="quick")] == [handle.id]


async def test_a_childs_start_whose_reply_is_lost_makes_one_child(engine, proxy, scene):
    handle = await engine.start(flows.parent())
    with losing_reply(proxy, b'"starts"'):
        scene.open("all")
        assert await handle.result(timeout=60) == PID
    assert scene.counts() == {"held": 1, "only": 1}
    assert len(await engine.list()) == 2


@pytest.mark.parametrize(
    "write", [b'"leaves"', b'"consumed"', b"message-a"], ids=["park", "read", "send"]
)
async def test_a_waiting_run_whose_reply_is_lost_reads_each_event_once(engine, proxy, scene, write):
    with losing_reply(proxy, write):
        handle = await engine.start(flows.listener())
        await reaches(handle, "parked")
        for word in "message-a", "message-b":
            await handle.send("word", word)
        assert await handle.result(timeout=60) == ["message-a", "message-b"]
    assert scene.counts() == {"first": 1}
    assert await ask(engine, "select count(*) from everystep.events") == 0


async def test_a_continue_as_whose_reply_is_lost_continues_once(engine, proxy, scene):
    with losing_reply(proxy, b'"successors"'):
        assert await engine.run(flows.looper(3), timeout=60) == "looped"
    assert scene.counts() == {"turn": 3}


async def test_a_claim_whose_reply_is_lost_strands_no_run(client, engine_at, proxy, scene):
    handle = await client.start(flows.quick())
    # A worker's first poll is its first request to carry the versions of its workflows.
    with losing_reply(proxy, flows.quick.__everystep__.version.encode()):
        async with engine_at(proxy.url):
            assert await handle.result(timeout=60) == PID
    assert scene.counts() == {"only": 1}
    assert await ask(client, "select fencing_token from everystep.runs") == 2


async def test_a_once_mark_whose_reply_is_lost_does_not_block(engine, proxy, scene):
    with losing_reply(proxy, b"charge"):
        assert await engine.run(careful(), timeout=60) == PID
    assert scene.counts() == {"charge": 1}


async def test_a_transactional_step_whose_reply_is_lost_commits_once(engine, proxy, scene):
    await ask(engine, "create table everystep.payments ()")
    with losing_reply(proxy, b"COMMIT"):
        await engine.run(payer(f"{engine.schema}.payments"), timeout=60)
    assert scene.counts() == {"pay": 1}
    assert await ask(engine, "select count(*) from everystep.payments") == 1


@pytest.mark.parametrize("force", [False, True])
async def test_a_cancel_whose_reply_is_lost_cancels(engine_at, database_url, caller, proxy, force):
    async with engine_at(database_url) as worker:
        handle = await worker.start(flows.listener(), id="the-run")
        await reaches(handle, "parked")
        with losing_reply(proxy, b"the-run"):
            await caller.handle("the-run").cancel(force)
        with pytest.raises(RunCancelled):
            await handle.result(timeout=60)


async def repeat_late(proxy: Proxy, action, meanwhile) -> None:
    """Lose the action's reply, and keep its retry back until `meanwhile` is done."""
    lost, may_retry = proxy.lose_reply(b"the-run"), asyncio.Event()
    first_try = proxy.find(b"the-run")
    acting = asyncio.create_task(action)
    await first_try
    proxy.hold(b"the-run", until=may_retry)
    await lost.wait()
    await meanwhile()
    may_retry.set()
    await acting


async def test_a_resume_whose_reply_is_lost_retries_once(
    engine_at, database_url, caller, proxy, scene
):
    async with engine_at(database_url, workflows=[failing]) as worker:
        handle = await worker.start(failing(), id="the-run")
        await reaches(handle, "failed")
        await repeat_late(
            proxy, caller.handle("the-run").resume(), lambda: reaches(handle, "failed")
        )
        with pytest.raises(LookupError, match="2"):
            await handle.result(timeout=60)
    assert scene.counts() == {"flaky": 2}


async def test_a_resolve_whose_reply_is_lost_allows_one_more_try(
    engine_at, database_url, caller, proxy, scene
):
    async with engine_at(database_url, workflows=[doubtful]) as worker:
        handle = await worker.start(doubtful(), id="the-run")
        await reaches(handle, "blocked")
        resolving = caller.handle("the-run").resolve("charge", retry=True)
        await repeat_late(proxy, resolving, lambda: reaches(handle, "blocked"))
        with pytest.raises(RunBlocked):
            await handle.result(timeout=60)
    assert scene.counts() == {"charge": 2}
