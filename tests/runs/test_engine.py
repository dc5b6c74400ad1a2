import asyncio
from dataclasses import dataclass, make_dataclass

import pytest

from everystep import (
    DatabaseError,
    DefinitionError,
    Engine,
    EverystepError,
    RunConflict,
    RunNotFound,
    StillRunning,
    once,
    receive,
    step,
    workflow,
)


@workflow
async def add(a, b=0):
    return await step("add", lambda: a + b)


@workflow
async def waits():
    return await receive("go")


async def test_one_id_attaches_for_the_same_input_however_it_is_spelled(sandbox):
    @workflow
    async def size(table):
        return len(table)

    assert await sandbox.run(add(1, 2), id="sum") == await sandbox.run(add(b=2, a=1), id="sum") == 3
    await sandbox.run(size({"a": 1, "b": 2}), id="size")
    await sandbox.run(size({"b": 2, "a": 1}), id="size")
    for other in add(1, 3), waits():
        with pytest.raises(RunConflict, match="'sum'"):
            await sandbox.start(other, id="sum")
    assert len(await sandbox.list()) == 2


async def test_one_id_still_attaches_after_its_input_gains_a_default_field(sandbox, monkeypatch):
    @workflow
    async def ship(parcel):
        return parcel.weight

    for fields in ["weight"], ["weight", ("fragile", bool, False)]:
        parcel = make_dataclass("Crate", fields)
        parcel.__module__ = __name__
        monkeypatch.setitem(globals(), "Crate", parcel)
        assert await sandbox.run(ship(parcel(3)), id="parcel") == 3


async def test_bad_starts_are_refused_by_name(sandbox, note):
    with pytest.raises(ValueError, match="256 bytes long; the limit is 255"):
        await sandbox.start(add(1), id="é" * 128)
    with pytest.raises(TypeError, match="missing a required argument: 'a'"):
        await sandbox.start(add())
    with pytest.raises(TypeError, match=r"write add\(\.\.\.\)"):
        await sandbox.start(add)
    with pytest.raises(TypeError, match="@workflow function, not the step"):
        await sandbox.run(note(1))
    assert await sandbox.list() == []


async def test_an_unknown_id_raises_on_use(sandbox):
    handle = sandbox.handle("nobody")
    for use in handle.result, handle.info, handle.outcomes, handle.cancel, handle.resume:
        with pytest.raises(RunNotFound, match="'nobody'"):
            await use()
    with pytest.raises(RunNotFound):
        await handle.send("event")


async def test_a_waiters_timeout_or_disconnect_never_touches_the_run(sandbox):
    leaves, stays = (asyncio.create_task(sandbox.run(waits(), id="one")) for _ in range(2))
    with pytest.raises(StillRunning):
        await sandbox.run(waits(), id="one", timeout=0.01)
    leaves.cancel()
    await sandbox.handle("one").send("go", "result")
    assert await stays == await sandbox.handle("one").result(timeout=0) == "result"


async def test_list_filters_and_pages_newest_first(sandbox):
    for i in range(5):
        await sandbox.run(add(i), id=f"sum-{i}")
    await sandbox.start(waits(), id="waiting")
    await sandbox.settle()
    first = await sandbox.list(workflow=add, limit=3)
    rest = await sandbox.list(status="done", after=first[-1])
    assert [each.id for each in first + rest] == [f"sum-{i}" for i in reversed(range(5))]
    assert [each.id for each in await sandbox.list(status=["parked", "failed"])] == ["waiting"]
    assert [each.id for each in await sandbox.list(id_prefix="wait")] == ["waiting"]
    with pytest.raises(ValueError, match="not a status"):
        await sandbox.list(status="finished")


@dataclass
class Order:
    items: tuple[str, ...]


async def test_a_start_by_name_converts_plain_data(sandbox):
    @workflow
    async def ship(order: "Order", *, express: bool = False):
        return order, express

    handle = await sandbox.start_by_name("ship", [{"items": ["a"]}], {"express": True})
    assert await handle.result() == (Order(("a",)), True)


async def test_a_pure_client_executes_nothing_and_another_engine_does(database_url, schema):
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        handle = await client.start(add(1, 1))
        with pytest.raises(StillRunning):
            await handle.result(timeout=0.1)
        assert (await handle.info()).status == "queued"
        async with Engine(database_url, schema=schema, workflows=[add]):
            assert await handle.result() == await client.run(add(2)) == 2


async def test_closing_lets_a_step_finish_and_hands_the_run_on(
    database_url, schema, note, done, gate
):
    @workflow
    async def flow():
        try:
            await once("hold", gate.pass_through)
            await note("after")
        finally:
            await note("finally")

    engine = Engine(database_url, schema=schema, workflows=[flow])
    await asyncio.create_task(engine.__aenter__())
    handle = await engine.start(flow())
    await gate.entered.wait()
    closing = asyncio.create_task(engine.__aexit__())
    while engine.healthy:
        await asyncio.sleep(0)
    gate.opened.set()
    await closing
    assert done == []
    with pytest.raises(EverystepError, match="not open"):
        await handle.info()
    async with engine:
        await handle.result()
    assert done == ["after", "finally"]


async def test_a_step_that_outlasts_the_drain_is_interrupted_and_not_recorded(
    database_url, schema, gate
):
    @workflow
    async def flow():
        await step("hold", gate.pass_through)
        return "ended"

    async with Engine(database_url, schema=schema, workflows=[flow], drain_timeout=0.05) as engine:
        waiter = asyncio.create_task(engine.run(flow(), id="held"))
        await gate.entered.wait()
    with pytest.raises(EverystepError, match="engine has been closed"):
        await waiter
    gate.opened.set()
    async with engine:
        assert await engine.handle("held").result() == "ended"


async def test_concurrency_counts_working_runs_only(database_url, schema):
    running, peak = set(), []

    @step
    async def work(i):
        running.add(i)
        peak.append(len(running))
        await asyncio.sleep(0.005)
        running.remove(i)

    @workflow
    async def flow(i):
        await work(i)
        await receive("go")
        await work(i)

    async with Engine(database_url, schema=schema, workflows=[flow], concurrency=3) as engine:
        handles = [await engine.start(flow(i)) for i in range(20)]
        while len(peak) < 20:
            await asyncio.sleep(0.01)
        await asyncio.gather(*(handle.send("go") for handle in handles))
        await asyncio.gather(*(handle.result() for handle in handles))
    assert max(peak) <= 3


async def test_two_workflows_of_one_name_are_an_error_only_in_one_engine(database_url, schema):
    @workflow(name="add")
    async def other(): ...

    with pytest.raises(DefinitionError, match=r"'add' is also used at .*test_engine\.py"):
        await Engine(database_url, schema=schema, workflows=[add, other]).__aenter__()


async def test_the_url_comes_from_the_environment_or_is_an_error(monkeypatch):
    monkeypatch.delenv("EVERYSTEP_URL", raising=False)
    with pytest.raises(DatabaseError, match="EVERYSTEP_URL"):
        Engine()
    monkeypatch.setenv("EVERYSTEP_URL", "embedded:")
    async with Engine(workflows=[add]) as engine, Engine(engine.url, workflows=[]) as client:
        assert await client.run(add(3)) == 3
