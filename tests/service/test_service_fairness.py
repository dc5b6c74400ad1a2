"""`@workflow(fair=...)`, through real engines."""

import asyncio
from collections import Counter

import pytest
from service_kit import results
from support.workers import until

from everystep import (
    DefinitionError,
    Limit,
    child,
    context,
    continue_as,
    parallel,
    spawn,
    step,
    workflow,
)


class Floor:
    """Notes whose steps start, and lets them end one at a time."""

    def __init__(self):
        self.order = ""
        self.may_end = asyncio.Semaphore(0)

    async def next(self, count):
        """The next starts, each after one end."""
        began = len(self.order)
        for done in range(count):
            self.may_end.release()
            await until(lambda done=done: len(self.order) > began + done)
        return self.order[began:]


async def work(tenant):
    floor = context.current().resources
    floor.order += tenant
    await floor.may_end.acquire()


@workflow(fair=lambda tenant="a": tenant)
async def job(tenant="a"):
    await step("work", work, tenant)


@workflow
async def part(tenant):
    await step("work", work, tenant)


@workflow
async def detour(tenant):
    await continue_as(part(tenant))


@workflow(fair=lambda tenant, how: tenant)
async def family(tenant, how):
    calls = [detour(tenant) if how == "continue_as" else part(tenant) for _ in range(20)]
    await parallel(*(spawn(call) if how == "spawn" else child("part", call) for call in calls))


async def test_a_tenant_that_starts_runs_in_place_does_not_overtake_those_that_wait(open_engine):
    floor = Floor()
    engine, client = await open_engine(job, resources=floor, concurrency=1), await open_engine()
    for _ in range(5):
        await engine.start(job())
    await until(lambda: floor.order)
    for _ in range(3):
        await client.start(job("b"))
    for _ in range(8):
        await asyncio.gather(floor.next(1), engine.start(job("a")))
    assert floor.order[1:].startswith(("ababab", "bababa"))


async def test_several_workers_share_themselves_out_and_stay_busy(open_engine):
    floor, client = Floor(), await open_engine()
    for tenant, count in ("a", 200), ("b", 20), ("c", 2):
        await asyncio.gather(*(client.start(job(tenant)) for _ in range(count)))
    for _ in range(3):
        await open_engine(job, resources=floor, concurrency=2)
    await until(lambda: len(floor.order) == 6)
    await floor.next(26)
    counts = Counter(floor.order)
    assert counts["c"] == 2
    assert abs(counts["a"] - counts["b"]) <= 6


@pytest.mark.parametrize("how", ["child", "spawn", "continue_as"])
async def test_the_runs_that_a_run_starts_inherit_its_value(open_engine, how):
    floor = Floor()
    parents = await open_engine(family, detour)
    for tenant in "ab":
        await parents.start(family(tenant, how))

    async def all_queued():
        return await parents.count(workflow="part") == 40

    await until(all_queued)
    await open_engine(part, resources=floor, concurrency=1)
    await until(lambda: floor.order)
    await floor.next(9)
    assert Counter(floor.order) == {"a": 5, "b": 5}


async def test_steps_take_turns_for_a_limit(sandbox):
    order = []

    @step(limit=Limit(1, name="turnstile"))
    async def call(tenant):
        order.append(tenant)

    @workflow(fair=lambda tenant, calls: tenant)
    async def batch(tenant, calls):
        await parallel(*(call(tenant) for _ in range(calls)))

    await sandbox.set_limit("turnstile", 0)
    handles = []
    for tenant, calls in ("a", 5), ("a", 3), ("b", 3):
        handles.append(await sandbox.start(batch(tenant, calls)))
        await sandbox.settle()
    await sandbox.set_limit("turnstile", None)
    await results(handles)
    assert "".join(order) == "abababaaaaa"


async def test_a_mistaken_function_is_refused(sandbox):
    async def flow(order): ...

    for fair in "tenant", lambda: 1, flow:
        with pytest.raises(DefinitionError, match="fair="):
            workflow(fair=fair)(flow)
    with pytest.raises(KeyError):
        await sandbox.start(workflow(fair=lambda order: order["tenant"])(flow)({}))
    assert await sandbox.list() == []
