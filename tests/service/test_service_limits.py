"""`Limit`, `priority` and `delay`."""

import asyncio
from collections import defaultdict

import pytest
from service_kit import PATIENCE, Gauge, results, statuses
from support.runs import reaches
from support.workers import until

from everystep import (
    Limit,
    Retry,
    child,
    context,
    continue_as,
    parallel,
    race,
    receive,
    sleep,
    step,
    workflow,
)


@pytest.fixture(params=["workflow", "step"])
def limited(request):
    """Makes a workflow of one step that calls `function`, with the limit on one or the other."""

    def limited(function, limit):
        on = {request.param: limit}
        work = step(limit=on.get("step"))(function)

        @workflow(limit=on.get("workflow"))
        async def flow(key):
            return await work(key)

        return flow

    return limited


@workflow(limit=Limit(1))
async def hold():
    await receive("go")


def noting(began):
    async def note(key):
        began.append(key)

    return note


async def test_four_workers_never_share_one_slot(limited, open_engine):
    gauge = Gauge()

    async def work(key):
        with gauge:
            await asyncio.sleep(0.005)

    flow = limited(work, Limit(1))
    engines = [await open_engine(flow, pool_size=2) for _ in range(4)]
    await results(await asyncio.gather(*(engines[n % 4].start(flow(n)) for n in range(24))))
    assert gauge.peak == 1


async def test_several_limits_all_hold_and_are_used_in_full(limited, sandbox):
    total, by_key, gate = Gauge(), defaultdict(Gauge), asyncio.Event()

    async def work(key):
        with total, by_key[key]:
            await gate.wait()

    flow = limited(work, [Limit(3), Limit(2, by=lambda key: key)])
    handles = [await sandbox.start(flow(key)) for key in "aaaabbbbcc"]
    await until(lambda: total.inside == 3)
    gate.set()
    await results(handles)
    assert (total.peak, max(each.peak for each in by_key.values())) == (3, 2)


async def test_a_busy_key_holds_up_no_other(limited, sandbox):
    gate = asyncio.Event()

    async def work(key):
        if key == "busy":
            await gate.wait()
        return key

    flow = limited(work, [Limit(2), Limit(1, by=lambda key: key)])
    busy = await asyncio.gather(*(sandbox.start(flow("busy"), priority=9) for _ in range(20)))
    assert await sandbox.run(flow("idle"), timeout=PATIENCE) == "idle"
    gate.set()
    await results(busy)


async def test_a_rate_holds_in_every_window(limited, sandbox):
    began = []
    flow = limited(noting(began), Limit(2, per=3600))
    await sandbox.run(flow(0))
    await sandbox.advance(1800)
    for n in range(1, 5):
        await sandbox.start(flow(n))
        await sandbox.settle()
    for seconds, count in (1500, 2), (600, 3), (1200, 3), (600, 4), (1800, 5):
        await sandbox.advance(seconds)
        assert began == list(range(count))


async def test_each_key_has_its_own_rate(limited, sandbox):
    began = []
    flow = limited(noting(began), Limit(1, per=3600, by=lambda key: {"tenant": key}))
    for key in "aabb":
        await sandbox.start(flow(key))
    await sandbox.settle()
    assert sorted(began) == ["a", "b"]
    await sandbox.advance(3601)
    assert sorted(began) == ["a", "a", "b", "b"]


async def test_priority_goes_first_in_a_limits_queue(limited, sandbox):
    began = []
    flow = limited(noting(began), Limit(1, per=3600))
    for key, priority in ("first", 0), ("low", -1), ("plain", 0), ("high", 1):
        await sandbox.start(flow(key), priority=priority)
        await sandbox.settle()
    await sandbox.advance(4 * 3600)
    assert began == ["first", "high", "plain", "low"]


@pytest.mark.parametrize("force", [False, True])
async def test_a_run_cancelled_in_the_queue_uses_no_allowance(limited, sandbox, force):
    began, handles = [], []
    flow = limited(noting(began), Limit(1, per=3600))
    for n in range(3):
        handles.append(await sandbox.start(flow(n)))
        await sandbox.settle()
    await handles[1].cancel(force)
    await sandbox.advance(3700)
    assert (began, await statuses(handles)) == ([0, 2], ["done", "cancelled", "done"])


async def test_a_slot_is_freed_by_a_failure_and_by_a_forced_cancel(limited, sandbox):
    stuck = asyncio.Event()

    async def work(key):
        if key == "stuck":
            stuck.set()
            await asyncio.Event().wait()
        return 1 // key

    flow = limited(work, Limit(1))
    first = await sandbox.start(flow("stuck"))
    await stuck.wait()
    handles = [first, await sandbox.start(flow(0)), await sandbox.start(flow(1))]
    await first.cancel(force=True)
    await sandbox.settle()
    assert await statuses(handles) == ["cancelled", "failed", "done"]


async def test_crashes_leak_no_slot(limited, sandbox):
    flow = limited(noting(began := []), Limit(1))
    await sandbox.crash_everywhere(lambda: flow("crashed"))
    await sandbox.run(flow("after"), timeout=PATIENCE)
    assert began[-1] == "after"


async def test_a_parked_run_keeps_its_slot(sandbox):
    handles = [await sandbox.start(hold()) for _ in range(2)]
    await sandbox.advance(86400)
    assert await statuses(handles) == ["parked", "queued"]
    await handles[0].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["done", "parked"]


async def test_a_run_started_by_name_is_limited_too(sandbox):
    handles = [await sandbox.start(hold()), await sandbox.start_by_name("hold")]
    await sandbox.settle()
    assert sorted(await statuses(handles)) == ["parked", "queued"]


async def test_a_descendant_shares_its_ancestors_slot(sandbox):
    @workflow
    async def between(depth):
        return await child("down", nest(depth))

    @workflow(limit=Limit(1))
    async def nest(depth):
        return depth and 1 + await child("across", between(depth - 1))

    assert await results([await sandbox.start(nest(2)) for _ in range(2)]) == [2, 2]


async def test_continue_as_keeps_the_slot(sandbox):
    @workflow(limit=Limit(1))
    async def lap(n):
        await receive("go")
        if n:
            await continue_as(lap(n - 1))

    handles = [await sandbox.start(lap(1)) for _ in range(2)]
    await handles[0].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["parked", "queued"]


async def test_a_step_gives_up_its_slot_while_it_backs_off(sandbox):
    @step(limit=Limit(1), retry=Retry(2, delay=3600))
    async def work(fails):
        return 1 // (context.current().attempt - fails)

    @workflow
    async def flow(fails):
        await work(fails)

    handles = [await sandbox.start(flow(1))]
    await sandbox.settle()
    handles.append(await sandbox.start(flow(0)))
    await sandbox.settle()
    assert await statuses(handles) == ["parked", "done"]
    await sandbox.advance(3600)
    assert await statuses(handles) == ["done", "done"]


async def test_a_races_loser_leaves_the_queue(sandbox):
    began = []
    work = step(limit=Limit(1, per=3600))(noting(began))

    @workflow
    async def flow():
        await work("first")
        await race("patience", work("loser"), sleep("minute", 60))
        await parallel(work("next"))

    await sandbox.start(flow())
    await sandbox.advance(3700)
    assert began == ["first", "next"]


async def test_queued_runs_begin_by_priority_and_then_in_order(open_engine):
    note = step(noting(began := []))

    @workflow
    async def flow(key):
        await note(key)

    client = await open_engine()
    priorities = {"a": 0, "b": -5, "c": 7, "d": 0, "e": 7}
    handles = [await client.start(flow(key), priority=n) for key, n in priorities.items()]
    await open_engine(flow, concurrency=1)
    await results(handles)
    assert began == ["c", "e", "a", "d", "b"]


async def test_a_delayed_run_takes_no_slot_before_its_time(sandbox):
    late = await sandbox.start(hold(), delay=3600)
    prompt = await sandbox.start(hold())
    await prompt.send("go")
    await reaches(prompt, "done")
    await sandbox.advance(3000)
    assert (await late.info()).status == "queued"
    await sandbox.advance(601)
    assert (await late.info()).status == "parked"
