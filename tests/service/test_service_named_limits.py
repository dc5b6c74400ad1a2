"""`Limit(name=...)` and `set_limit`."""

import asyncio
from contextlib import ExitStack
from datetime import timedelta
from itertools import accumulate, permutations

import pytest
from service_capacity import WIDE
from service_kit import Gauge, results, statuses
from support.ledger import Ledger
from support.workers import Workers, until

from everystep import DefinitionError, Limit, receive, step, workflow


def holder(limit):
    @workflow(limit=limit)
    async def hold(key="a"):
        await receive("go")

    return hold


async def working(sandbox, handles):
    await sandbox.settle()
    return (await statuses(handles)).count("parked")


async def test_steps_and_workflows_of_one_name_share_a_rate(sandbox):
    started = []

    @step(limit=Limit(3, per=60, name="api/v1"))
    async def read():
        started.append("read")

    @workflow(limit=Limit(3, per=60, name="api/v1"))
    async def writer():
        await step("write", lambda: started.append("write"))

    @workflow
    async def reader():
        await read()

    for _ in range(4):
        await sandbox.start(reader())
        await sandbox.start(writer())
    counts = []
    for seconds in 0, 61, 61:
        await sandbox.advance(seconds)
        counts.append(len(started))
        if not seconds:
            [limit] = [each for each in await sandbox.limits() if each.name == "api/v1"]
    assert counts == [3, 6, 8]
    assert (limit.n, limit.per, limit.in_use, limit.waiting) == (3, timedelta(seconds=60), 3, 5)


async def test_a_step_shares_the_permit_that_its_own_run_holds(sandbox):
    only = Limit(1, name="only")

    @step(limit=only)
    async def work():
        return "done"

    @workflow(limit=only)
    async def flow():
        return await work()

    assert await results([await sandbox.start(flow()) for _ in range(2)]) == ["done", "done"]


async def test_an_override_pauses_raises_and_resets_for_what_is_queued_too(sandbox):
    hold = holder(Limit(2, name="gate"))
    await sandbox.set_limit("gate", 0)
    handles = [await sandbox.start(hold()) for _ in range(8)]
    assert await working(sandbox, handles) == 0
    await sandbox.restart()
    assert await working(sandbox, handles) == 0
    await sandbox.set_limit("gate", None)
    assert await working(sandbox, handles) == 2
    await sandbox.set_limit("gate", 4)
    assert await working(sandbox, handles) == 4
    await sandbox.set_limit("gate", 1)
    for handle, left in zip(handles, [3, 2, 1, 1], strict=False):
        await handle.send("go")
        assert await working(sandbox, handles) == left


async def test_one_key_can_be_overridden_and_a_pause_holds_it_too(sandbox):
    hold = holder(Limit(1, by=lambda key: key, name="tenant"))
    big, small = [[await sandbox.start(hold(key)) for _ in range(5)] for key in ("a/b", 7)]

    async def both():
        return await working(sandbox, big), await working(sandbox, small)

    await sandbox.set_limit("tenant", 3, key="a/b")
    assert await both() == (3, 1)
    await sandbox.set_limit("tenant", 2)
    assert await both() == (3, 2)
    await sandbox.set_limit("tenant", 0)
    await sandbox.set_limit("tenant", 5, key=7)
    assert await both() == (3, 2)
    await sandbox.set_limit("tenant", None)
    assert await both() == (3, 5)
    [limit] = [each for each in await sandbox.limits() if each.name == "tenant"]
    assert (limit.n, limit.override, limit.key_overrides) == (1, None, {'"a/b"': 3, "7": 5})


async def test_a_deploy_that_raises_a_limit_frees_what_is_queued(sandbox):
    old, new = holder(Limit(1, name="deployed")), holder(Limit(3, name="deployed"))
    handles = [await sandbox.start(old()) for _ in range(5)]
    assert await working(sandbox, handles) == 1
    await sandbox.restart([new])
    assert await working(sandbox, handles) == 3


async def test_mistakes_are_refused(sandbox):
    with pytest.raises(ValueError, match="name must not be empty"):
        Limit(1, name="")
    with pytest.raises(DefinitionError, match="Give each its own name"):
        holder([Limit(1, name="twice"), Limit(5, per=1, name="twice")])
    for n in -1, 1.5, True, 2**31:
        with pytest.raises(ValueError, match="a whole number from 0 up"):
            await sandbox.set_limit("gate", n)


@pytest.mark.slow
async def test_a_named_limit_holds_across_workers_a_kill_and_a_deploy_that_lowers_it(
    database_url, schema, tmp_path, open_engine
):
    def peak(entries):
        return max(accumulate(1 if kind == "start" else -1 for kind, *_ in entries))

    client, ledger, hold = await open_engine(), Ledger(tmp_path), tmp_path / "hold"
    hold.touch()
    options = {"url": database_url, "schema": schema, "lease": 2}
    with Workers("service.service_capacity:WIDE", tmp_path, **options) as workers:
        old = [workers.spawn() for _ in range(2)]
        for worker in old:
            await worker.ready()
        handles = [await client.start(flow(n)) for n in range(20) for flow in WIDE]

        async def all_others_wait():
            return [(each.in_use, each.waiting) for each in await client.limits()] == [(4, 36)]

        await until(all_others_wait)
        await until(lambda: len(ledger.read()) >= 4)
        for worker in [workers.spawn(workflows="service.service_capacity:NARROW") for _ in "ab"]:
            await worker.ready()
        assert peak(ledger.read()) == 4
        for worker in old:
            worker.kill()
        killed_at = ledger.size()
        # The four keep their permits, and start again. No other does until only one is left.
        await until(lambda: len(ledger.read(killed_at)) >= 4)
        hold.unlink()
        await results(handles)
    entries = ledger.read(killed_at)
    inside = list(accumulate(1 if kind == "start" else -1 for kind, *_ in entries))
    after_starts = [n for n, entry in zip(inside, entries, strict=True) if entry[0] == "start"]
    assert len(after_starts) == 40
    assert max(after_starts[4:]) == 2


async def test_work_that_needs_several_names_in_any_order_keeps_each_and_all_ends(open_engine):
    sizes = {"red": 2, "green": 3, "blue": 4}
    gauges = {name: Gauge() for name in sizes}

    def needing(names):
        async def work():
            with ExitStack() as inside:
                for name in names:
                    inside.enter_context(gauges[name])
                await asyncio.sleep(0.002)

        @workflow("+".join(names), limit=[Limit(sizes[name], name=name) for name in names])
        async def flow():
            await step("work", work)

        return flow

    flows = [needing(names) for count in (1, 2) for names in permutations(sizes, count)]
    engines = [await open_engine(*flows) for _ in range(3)]
    starts = [engine.start(flow()) for engine in engines * 5 for flow in flows]
    await results(await asyncio.gather(*starts))
    assert all(gauges[name].peak <= size for name, size in sizes.items())
    assert gauges["red"].peak == 2
