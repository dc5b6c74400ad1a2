import asyncio
import gc
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from everystep import (
    Engine,
    InvalidPayload,
    RunBlocked,
    RunFinished,
    continue_as,
    now,
    parallel,
    receive,
    sleep,
    workflow,
)
from everystep.replay.interpreter import Interpreter
from everystep.worker.passes import Pass


async def test_a_parked_run_is_only_rows_and_says_what_it_waits_on(sandbox):
    @workflow
    async def flow():
        began = await now()
        await parallel(sleep("week", timedelta(days=7)), receive("ok"), everystep_id="both")
        return (await now() - began).days

    handle = await sandbox.start(flow())
    await sandbox.settle()
    info = await handle.info()
    assert (info.status, sorted(info.waiting_on)) == ("parked", ["both.0.week", "both.1.ok"])
    gc.collect()
    passes = [each for each in gc.get_objects() if type(each) is Interpreter]
    assert handle.id not in [each.facts.id for each in passes]
    await handle.send("ok")
    await sandbox.advance(timedelta(days=6))
    assert (await handle.info()).waiting_on == ["both.0.week"]
    await sandbox.advance(timedelta(days=1))
    assert await handle.result() == 7


async def test_sleep_takes_a_datetime_only_with_a_zone(sandbox):
    @workflow
    async def flow(until):
        await sleep("until", until)
        return await now()

    until = datetime.now(UTC) + timedelta(days=2)
    handle = await sandbox.start(flow(until))
    await sandbox.advance(timedelta(days=3))
    assert timedelta(0) <= await handle.result() - until < timedelta(minutes=1)
    with pytest.raises(RunBlocked, match="time zone"):
        await sandbox.run(flow(datetime(2030, 1, 1)))


async def test_events_are_read_oldest_first_and_a_repeated_id_is_dropped(sandbox):
    @workflow
    async def flow(order):
        await receive("go")
        return [await receive("item", event=f"item {order}") for _ in range(3)]

    handle = await sandbox.start(flow(7))
    for value, id in ("a", "1"), ("again", "1"), ("b", None), ("c", "2"):
        await handle.send("item 7", value, id=id)
    assert (await handle.info()).unread == {"item 7": 3}
    await handle.send("go")
    assert await handle.result() == ["a", "b", "c"]
    await handle.send("item 7", "a retried webhook", id="2")
    with pytest.raises(RunFinished):
        await handle.send("item 7")


@dataclass
class Approval:
    by: str
    at: datetime


async def test_plain_data_converts_and_a_misfit_is_a_catchable_failure(sandbox):
    @workflow
    async def flow():
        problems = []
        while True:
            try:
                return await receive("approval", Approval), problems
            except InvalidPayload as error:
                problems.append(str(error))

    handle = await sandbox.start(flow())
    await handle.send("approval", {"by": 1})
    await handle.send("approval", {"by": "ops", "at": "2027-01-01T00:00:00Z"})
    approval, [problem] = await handle.result()
    assert approval == Approval("ops", datetime(2027, 1, 1, tzinfo=UTC))
    assert "'approval'" in problem


async def test_each_timeout_is_recorded_and_no_deadline_restarts(sandbox):
    @workflow
    async def flow():
        began = await now()
        for _ in range(3):
            try:
                await receive("reply", timeout=3600)
            except TimeoutError:
                continue
        return round((await now() - began).total_seconds() / 60)

    handle = await sandbox.start(flow())
    for _ in range(6):
        await sandbox.advance(1800)
        await sandbox.restart()
        await handle.send("something else") if (await handle.info()).ended_at is None else None
    await sandbox.advance(60)
    assert await handle.result() == 180
    errors = [each["error"] for key, each in (await handle.outcomes()).items() if "reply" in key]
    assert [error["type"] for error in errors] == 3 * ["TimeoutError"]


async def test_with_no_worker_up_the_time_of_sending_decides_a_timeout(database_url, schema):
    @workflow
    async def flow(timeout):
        try:
            return await receive("reply", timeout=timeout)
        except TimeoutError:
            return "timed out"

    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        for id in "early", "late":
            await engine.start(flow(2), id=id)
        while len(await engine.list(status="parked")) < 2:
            await asyncio.sleep(0.01)
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        await client.handle("early").send("reply", "in time")
        wake_at = (await client.handle("late").info()).wake_at
        await asyncio.sleep((wake_at - datetime.now(UTC)).total_seconds() + 0.05)
        await client.handle("late").send("reply", "too late")
    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        assert await engine.handle("early").result() == "in time"
        assert await engine.handle("late").result() == "timed out"


async def test_an_event_sent_just_as_a_run_parks_wakes_it(database_url, schema):
    @workflow
    async def flow():
        return [await receive("ping") for _ in range(3)]

    async def ping(engine, client, offset):
        handle = client.handle((await engine.start(flow())).id)
        for i in range(3):
            await asyncio.sleep(0.015 + offset)  # around the end of its lingering
            await handle.send("ping", i)
        return await handle.result(timeout=60)

    async with (
        Engine(database_url, schema=schema, workflows=[flow]) as engine,
        Engine(database_url, schema=schema, workflows=[flow]),
        Engine(database_url, schema=schema, workflows=[]) as client,
    ):
        results = await asyncio.gather(*(ping(engine, client, i / 2000) for i in range(60)))
    assert results == 60 * [[0, 1, 2]]


async def test_continue_as_keeps_the_id_and_unread_events_and_empties_the_history(sandbox):
    @workflow
    async def total(so_far):
        amount = await receive("add")
        if amount is None:
            return so_far
        await continue_as(total(so_far + amount))

    handle = await sandbox.start(total(0), id="counter")
    for i in range(5):
        await handle.send("add", i, id=f"e{i}")
    await sandbox.settle()
    await handle.send("add", 100, id="e1")
    await sandbox.start(total(0), id="counter")
    await handle.send("add")
    assert await handle.result() == 10
    assert list(await handle.outcomes()) == ["add"]


async def test_continue_as_is_refused_in_a_branch(sandbox):
    @workflow
    async def flow():
        await parallel(continue_as(flow()))

    with pytest.raises(RunBlocked, match="inside a saga or a branch"):
        await sandbox.run(flow())


@pytest.fixture
def fetched(monkeypatch):
    """How many events each read of a run's inbox has brought."""
    counts, read = [], Pass.receive

    def counting(self, inbox):
        counts.append(len(inbox.events))
        read(self, inbox)

    monkeypatch.setattr(Pass, "receive", counting)
    return counts


@pytest.mark.parametrize("names", [1, 40])
@pytest.mark.parametrize("timeout", [None, 60])
async def test_ready_events_for_contested_waits_are_fetched_once(sandbox, fetched, names, timeout):
    events = [f"e{number % names}" for number in range(40)]

    @workflow
    async def flow():
        waits = [receive("e", event=event, timeout=timeout) for event in events]
        return await parallel(*waits, fail_fast=True)

    handle = await sandbox.start(flow(), delay=3600)
    for number, event in enumerate(events):
        await handle.send(event, number)
    await sandbox.advance(3601)
    assert await handle.result() == tuple(range(40))
    assert sum(fetched) <= 2 * len(events)  # a nudge may overlap the first read


async def test_events_fetched_for_waits_that_are_then_cancelled_stay_unread(sandbox):
    @workflow
    async def flow():
        with pytest.raises(InvalidPayload):
            await parallel(*[receive("e", int) for _ in range(6)], fail_fast=True)
        return [await receive("rest", event="e") for _ in range(3)]

    handle = await sandbox.start(flow(), delay=3600)
    for value in 0, 1, "bad", 3, 4, 5:
        await handle.send("e", value)
    await sandbox.advance(3601)
    assert await handle.result(timeout=5) == [3, 4, 5]


async def test_events_that_come_while_contested_waits_are_answered_all_arrive(sandbox):
    @workflow
    async def flow():
        return await parallel(*[receive("e") for _ in range(60)], fail_fast=True)

    handle = await sandbox.start(flow())
    for wave in range(3):
        await asyncio.gather(*[handle.send("e", 20 * wave + number) for number in range(20)])
    assert sorted(await handle.result(timeout=20)) == list(range(60))


async def test_a_nudge_during_a_read_behind_the_barrier_is_not_lost(sandbox, monkeypatch):
    order, read = Pass.query, Pass.receive
    nudges = [True, True]

    def nudged(self):
        ordered = order(self)
        if nudges and nudges.pop():
            self.wake()
        return ordered

    def after_commits(self, mail):
        if self.machine.outbox.undelivered:
            asyncio.get_running_loop().call_later(0.001, after_commits, self, mail)
        else:
            read(self, mail)

    monkeypatch.setattr(Pass, "query", nudged)
    monkeypatch.setattr(Pass, "receive", after_commits)

    @workflow
    async def flow():
        await parallel(*[receive("e") for _ in range(3)], fail_fast=True)

    handle = await sandbox.start(flow(), delay=3600)
    await handle.send("e")
    await handle.send("e")
    await asyncio.wait_for(sandbox.advance(3601), 5)
    assert (await handle.info()).status == "parked"
