"""`retention=` and `engine.purge`."""

import asyncio
from datetime import timedelta

import pytest
from service_kit import results
from support.sql import connect, fetchval
from support.workers import until

from everystep import RunNotFound, child, context, parallel, receive, sleep, step, workflow
from everystep.store import retention
from everystep.testing import Sandbox

DAY = timedelta(days=1)
TABLES = "runs", "records", "events", "event_ids", "progress"


@step
async def key():
    context.current().publish("working")
    return context.current().idempotency_key


@workflow
async def brief():
    return await key()


@workflow
async def wordy():
    await receive("go")
    await key()


@pytest.fixture
async def forgetful(database_url):
    async with Sandbox(url=database_url, retention=DAY) as sandbox:
        yield sandbox


async def sizes(engine):
    counts = ", ".join(f"(select count(*) from {engine.schema}.{table})" for table in TABLES)
    return dict(zip(TABLES, await fetchval(engine.url, f"select array[{counts}]"), strict=True))


async def finish_wordy_runs(engine, count):
    handles = [await engine.start(wordy()) for _ in range(count)]
    for handle in handles:
        await handle.send("unread")
        await handle.send("go")
    await results(handles)


async def test_runs_are_kept_by_default(sandbox):
    await sandbox.run(brief())
    await sandbox.advance(3650 * DAY)
    assert len(await sandbox.list()) == 1


async def test_an_ended_run_goes_whole_once_it_is_old_enough(forgetful):
    await finish_wordy_runs(forgetful, 1)
    await forgetful.advance(0.9 * DAY)
    assert all((await sizes(forgetful)).values())
    await forgetful.advance(0.2 * DAY)
    assert not any((await sizes(forgetful)).values())


async def test_a_deleted_runs_id_starts_a_fresh_run(forgetful):
    first = await forgetful.run(brief(), id="again")
    await forgetful.advance(2 * DAY)
    with pytest.raises(RunNotFound):
        await forgetful.handle("again").result()
    assert await forgetful.run(brief(), id="again") != first


async def test_a_parent_that_sleeps_past_retention_loses_nothing(forgetful):
    @workflow
    async def parent():
        made, _ = await parallel(child("brief", brief(), id="child"), sleep("week", 7 * DAY))
        return made, await receive("early")

    handle = await forgetful.start(parent())
    await handle.send("early", "kept")
    await forgetful.advance(6 * DAY)
    made = await forgetful.handle("child").result()
    await forgetful.advance(1.1 * DAY)
    assert await handle.result() == (made, "kept")
    await forgetful.advance(DAY)
    assert await forgetful.list() == []


async def test_a_purge_killed_midway_leaves_no_run_half_deleted(sandbox, monkeypatch):
    monkeypatch.setattr(retention, "PURGE_BATCH", 2)
    await finish_wordy_runs(sandbox, 5)
    await sandbox.settle()
    async with connect(sandbox.url) as holder, holder.transaction():
        await holder.execute(f"lock {sandbox.schema}.event_ids")
        purge = asyncio.create_task(sandbox.purge(0))
        kill = (
            "select pg_terminate_backend(pid, 30000) from pg_locks "
            f"where not granted and relation = '{sandbox.schema}.event_ids'::regclass"
        )
        await until(lambda: fetchval(sandbox.url, kill))
        # The rows of the two that have gone are left for a sweep, and no run can see them.
        left = await sandbox.list()
        assert len(left) == 3
        for run in left:
            assert len(await sandbox.handle(run.id).outcomes()) == 2
            assert (await sandbox.handle(run.id).info()).unread == {"unread": 1}
    assert await purge == 5
    assert not any((await sizes(sandbox)).values())
