import asyncio

import pytest
from structlog.testing import capture_logs
from support.sql import connect, fetch

from everystep import (
    RunBlocked,
    RunCancelled,
    RunFinished,
    RunNotFound,
    UnstorableValue,
    cancel,
    receive,
    send,
    sleep,
    spawn,
    workflow,
)


@workflow
async def collector():
    got = []
    try:
        while True:
            got.append(await receive("item", timeout=3600))
    except TimeoutError:
        return got


@workflow
async def nothing(): ...


async def test_a_send_reaches_the_other_run_once_wherever_its_sender_crashes(sandbox):
    @workflow
    async def sender():
        other = await spawn(collector())
        for number in range(3):
            await send(other, "item", number)
        await send(other, "item", "named", everystep_id="last")

    await sandbox.crash_everywhere(sender)
    await sandbox.advance(3600)
    runs = await sandbox.list(workflow=collector)
    assert [await sandbox.handle(run.id).result() for run in runs] == [[0, 1, 2, "named"]] * 3


async def test_a_refusal_is_recorded_and_can_be_caught(sandbox):
    @workflow
    async def sender():
        with pytest.raises(RunNotFound, match="'later'"):
            await send("later", "item")
        with pytest.raises(RunNotFound):
            await cancel("later")
        with pytest.raises(RunFinished, match="'item' was not sent"):
            await send("ended", "item")
        with pytest.raises(UnstorableValue):
            await send("ended", "item", print)
        await cancel("ended")
        await receive("go")

    await sandbox.run(nothing(), id="ended")
    handle = await sandbox.start(sender())
    await sandbox.settle()
    later = await sandbox.start(collector(), id="later")
    await handle.send("go")
    await handle.result()
    await sandbox.advance(3600)
    assert await later.result() == []


async def test_a_run_cancels_another_which_cleans_up(sandbox, note, done):
    @workflow
    async def reminder():
        try:
            await sleep("long", 9999)
        finally:
            await note("cleaned")

    @workflow
    async def canceller():
        await cancel("reminder")

    other = await sandbox.start(reminder(), id="reminder")
    await sandbox.settle()
    await sandbox.run(canceller())
    with pytest.raises(RunCancelled):
        await other.result()
    assert done == ["cleaned"]


async def test_an_id_that_is_not_text_blocks_the_sender(sandbox):
    @workflow
    async def sender():
        await send(7, "item")

    with pytest.raises(RunBlocked, match="a run's id must be a str"):
        await sandbox.run(sender())


async def test_an_early_event_is_held_for_its_run_and_its_id_is_had_once(sandbox):
    early = sandbox.handle("order")
    with pytest.raises(RunNotFound):
        await early.send("item", "not held")
    await asyncio.gather(*(early.send("item", "a", id="a", hold=60) for _ in range(3)))
    await early.send("item", "b", hold=60)
    await sandbox.advance(59)
    await sandbox.start(collector(), id="order")
    await early.send("item", "again", id="a")
    await early.send("item", "c", id="c", hold=60)
    await sandbox.advance(120)
    for id in "ac":
        await early.send("item", "and again", id=id, hold=60)
    await sandbox.advance(3600)
    assert await early.result() == ["a", "b", "c"]
    with pytest.raises(RunFinished):
        await early.send("item", hold=60)


async def test_an_event_whose_hold_has_run_out_is_never_read_and_is_deleted(sandbox, database_url):
    await sandbox.handle("late").send("item", "stale", id="a", hold=0)
    await sandbox.handle("never").send("item", hold=60)
    late = await sandbox.start(collector(), id="late")
    assert (await late.info()).unread == {}
    await sandbox.settle()
    await late.send("item", "fresh", id="a", hold=60)
    await sandbox.advance(3600)
    assert await late.result() == ["fresh"]
    for table in "events", "holds", "wakeups":
        assert await fetch(database_url, f"select from {sandbox.schema}.{table}") == []


async def test_a_deleted_runs_held_event_can_be_sent_to_a_new_run_with_its_id(sandbox):
    for _ in range(2):
        await sandbox.handle("order").send("item", "paid", id="webhook", hold=86400)
        handle = await sandbox.start(collector(), id="order")
        await sandbox.advance(3601)
        assert await handle.result() == ["paid"]
        await handle.delete()


async def test_an_event_that_is_held_as_its_run_starts_wakes_it(sandbox, database_url):
    async with connect(database_url) as tx, tx.transaction():
        await sandbox.handle("order").send("item", "raced", hold=60, tx=tx)
        handle = await sandbox.start(collector(), id="order")
        await sandbox.settle()
    await sandbox.settle()
    assert (await handle.outcomes())["item"]["result"] == "raced"


async def test_a_run_that_ends_with_unread_events_warns(sandbox):
    @workflow
    async def picky():
        await receive("wanted")

    with capture_logs() as logs:
        for id, events in {"tidy": [], "untidy": ["typo", "typo"]}.items():
            handle = await sandbox.start(picky(), id=id)
            for event in [*events, "wanted"]:
                await handle.send(event, "private")
            await handle.result()
    [warning] = [each for each in logs if each["event"] == "run.events_unread"]
    assert (warning["run_id"], warning["events"]) == ("untidy", {"typo": 2})
