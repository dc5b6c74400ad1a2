"""What a worker holds in memory is bounded, and so is what it spends on replays."""

import asyncio
import gc
import time
import tracemalloc
from collections import Counter

import pytest
from support.workers import until

from everystep import parallel, receive, sleep, step, workflow
from everystep.worker import machine
from everystep.worker.observer import Observer

MB = 2**20


class Residents(Observer):
    """The runs that are in memory, and how many records of each have been committed."""

    def __init__(self):
        self.records = Counter()
        self.passes = Counter()
        self.now = set()
        self.most_runs = self.most_records = 0

    def claimed(self, run):
        self.passes[run.id] += 1
        self.now.add(run.id)
        self.most_runs = max(self.most_runs, len(self.now))

    def committed(self, run, record):
        self.records[run.id] += 1
        self.most_records = max(self.most_records, sum(self.records[id] for id in self.now))

    def left(self, run, how):
        self.now.discard(run.id)


@step
async def page(size: int) -> str:
    return "x" * size


@workflow
async def report(pages: int, size: int, waits: bool = False) -> int:
    for _ in range(pages):
        await page(size)
    if waits:
        await receive("go")
        await step("work", asyncio.sleep, 0.02)
    return pages


@workflow
async def small() -> int:
    return await step("one", int, "1")


async def all_parked(engine):
    async def none_is_left():
        return not await engine.list(status=["queued", "running"], limit=1)

    await until(none_is_left)


async def test_runs_that_wake_together_are_loaded_a_budget_at_a_time(
    serve, database_url, schema, logged
):
    client, filler = await serve(), await serve(report)
    handles = [await client.start(report(2, MB // 2, True)) for _ in range(30)]
    await all_parked(client)
    await filler.__aexit__()
    for handle in handles:
        await handle.send("go")

    await serve(report, history_bytes=4 * MB, observers=[residents := Residents()])
    assert [await handle.result(timeout=60) for handle in handles] == [2] * 30
    assert 2 <= residents.most_runs <= 5
    assert set(residents.passes.values()) == {1}
    assert len(logged("worker.memory_full")) == 1


async def test_runs_that_grow_together_take_turns_and_a_small_run_passes_them(serve):
    engine = await serve(report, small, history_bytes=2 * MB, observers=[residents := Residents()])
    handles = await asyncio.gather(*(engine.start(report(8, MB // 8)) for _ in range(24)))
    assert await engine.run(small(), timeout=60) == 1
    assert len(await engine.list(status="done")) < 12

    assert [await handle.result(timeout=60) for handle in handles] == [8] * 24
    assert residents.most_records * MB // 8 <= 8 * MB  # of 24 MB
    assert max(residents.passes.values()) <= 4  # it doubles before each


async def test_large_results_are_made_no_faster_than_they_are_committed(serve):
    made, ahead = [], []

    @step
    async def export():
        made.append(1)
        ahead.append(len(made) - sum(residents.records.values()))
        return "x" * 2 * MB

    @workflow
    async def flow():
        await export()

    engine = await serve(flow, history_bytes=16 * MB, observers=[residents := Residents()])
    await asyncio.gather(*(engine.run(flow(), timeout=60) for _ in range(30)))
    assert len(made) == 30
    assert max(ahead) <= 4


async def test_a_small_result_of_the_same_step_does_not_wait_for_all_the_large_ones(serve):
    engine = await serve(report, history_bytes=4 * MB, observers=[residents := Residents()])
    await asyncio.gather(*(engine.start(report(1, MB)) for _ in range(40)))
    await engine.run(report(1, 1), timeout=60)
    assert len(residents.records) < 30


async def test_slow_steps_with_large_results_still_run_side_by_side(serve):
    everyone = asyncio.Barrier(4)

    @step
    async def download(waits):
        if waits:
            await everyone.wait()
        return "x" * MB

    @workflow
    async def flow(waits):
        await download(waits)

    engine = await serve(flow, history_bytes=9 * MB)
    await engine.run(flow(False))
    await asyncio.gather(*(engine.run(flow(True), timeout=20) for _ in range(4)))


@workflow
async def leaver(how: str, size: int = MB) -> None:
    kept = [await page(size) for _ in range(2)]
    if how == "receive":
        await receive("alone")
    elif how == "parallel":
        await parallel(receive("branch"), sleep("nap", 3600))
    elif how == "gather":
        await asyncio.gather(receive("gathered"), asyncio.sleep(3600))
    elif how == "task group":
        async with asyncio.timeout(3600), asyncio.TaskGroup() as tasks:
            tasks.create_task(receive("task"))
    assert kept


@pytest.mark.parametrize("how", ["end", "receive", "parallel", "gather", "task group"])
async def test_a_run_that_leaves_frees_its_history_without_the_collector(serve, how):
    engine = await serve(leaver)
    await engine.run(leaver("end"))
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(4):
            await engine.start(leaver(how))
        await all_parked(engine)
        await engine.run(leaver("end", 1))  # a connection may keep its last batch
        await until(lambda: tracemalloc.get_traced_memory()[0] < 3 * MB, timeout=5)  # of 16 MB
    finally:
        tracemalloc.stop()
        gc.enable()


async def test_a_long_history_is_not_replayed_for_each_short_sleep(serve, monkeypatch):
    monkeypatch.setattr(machine, "NEAR_TIMER", 0.01)

    @step
    async def item(number):
        return number

    @workflow
    async def flow():
        await parallel(*(item(number) for number in range(1000)))
        for _ in range(5):
            await sleep("pause", 0.1)
        await sleep("long", 3600)

    engine = await serve(flow, observers=[residents := Residents()])
    handle = await engine.start(flow())
    await all_parked(engine)
    assert (await handle.info()).waiting_on == ["long"]
    assert residents.passes[handle.id] == 1


async def test_a_short_history_that_is_slow_to_replay_is_not_replayed_for_each_sleep(
    serve, monkeypatch
):
    monkeypatch.setattr(machine, "NEAR_TIMER", 0.01)

    @workflow
    async def flow():
        time.sleep(0.02)
        for _ in range(5):
            await sleep("pause", 0.1)

    engine = await serve(flow, observers=[residents := Residents()])
    await engine.run(flow(), id="slow", timeout=60)
    assert residents.passes["slow"] <= 2


@pytest.mark.parametrize("is_on", [True, False])
async def test_the_cycle_collector_is_left_as_the_application_has_it(serve, is_on):
    engine = await serve(small)
    try:
        gc.enable() if is_on else gc.disable()
        await engine.run(small(), timeout=20)
        assert gc.isenabled() is is_on
    finally:
        gc.enable()


async def test_a_body_that_takes_long_has_its_garbage_collected(serve, monkeypatch):
    monkeypatch.setattr("everystep.worker.watchdog.COLLECT_AFTER", 0.1)

    @workflow
    async def flow():
        await step("one", int, "1")
        while not gc.isenabled():
            time.sleep(0.01)

    await (await serve(flow)).run(flow(), timeout=20)
