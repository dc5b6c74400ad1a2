"""What operators see of steps that are running."""

import asyncio

import pytest
from support.sql import execute, fetchval
from support.workers import until

from everystep import Retry, context, parallel, receive, saga, step, workflow
from everystep.worker import attempt_rows, attempts


@pytest.fixture
def soon(monkeypatch):
    monkeypatch.setattr(attempts, "LONG", 0)
    monkeypatch.setattr(attempt_rows, "_BETWEEN_HEARTBEATS", 0)


async def running(handle, condition=lambda entry: True, count=1):
    async def found():
        entries = (await handle.timeline()).entries
        entries = [each for each in entries if each.attempts and not each.attempts[-1].ended_at]
        assert all(each.status == each.attempts[-1].status == "running" for each in entries)
        return sum(map(bool, map(condition, entries))) == count and entries

    return await until(found)


async def test_a_step_shows_with_its_attempt_start_key_and_heartbeat(sandbox, gate, note):
    seen = {}

    @step(retry=Retry(2, delay=0))
    async def export():
        here = context.current()
        if here.attempt == 1:
            raise ConnectionError
        seen.update(key=here.idempotency_key, at=await sandbox.now())
        here.heartbeat()
        await gate.pass_through()

    @workflow
    async def flow():
        await note("first")
        await step("export", export)

    handle = await sandbox.start(flow())
    [entry] = await running(handle)
    failed, attempt = entry.attempts
    assert (entry.key, entry.idempotency_key) == ("export", seen["key"])
    assert (attempt.number, attempt.status, attempt.ended_at) == (2, "running", None)
    assert attempt.started_at <= attempt.heartbeat_at < await sandbox.now()
    assert abs(attempt.started_at - seen["at"]).total_seconds() < 0.9
    assert failed.heartbeat_at is None
    gate.opened.set()
    await handle.result()
    assert [each.status for each in (await handle.timeline()).entries] == ["done", "done"]


async def test_running_steps_are_counted_paged_and_filtered_like_any_key(sandbox, gate, note, soon):
    @workflow
    async def flow():
        await note("first")
        await parallel(*(step("wait", gate.pass_through) for _ in range(3)), everystep_id="all")

    handle = await sandbox.start(flow())
    await running(handle, count=3)
    keys = ["1", "all.0.wait", "all.1.wait", "all.2.wait"]
    pages = [await handle.timeline(offset=offset, limit=1) for offset in range(4)]
    assert [(page.total, page.entries[0].key) for page in pages] == [(4, key) for key in keys]
    assert [each.key for each in (await handle.timeline(unsettled=True)).entries] == keys[1:]
    [entry] = (await handle.timeline(keys=keys[2])).entries
    assert (entry.branch, entry.attempts[0].heartbeat_at) == ("all.1", None)


async def test_a_running_leg_is_one_attempt_whose_heartbeat_moves(sandbox, soon):
    @step
    async def export():
        while True:
            context.current().heartbeat()
            await asyncio.sleep(0.01)

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("export", export())

    handle = await sandbox.start(flow())
    [entry] = await running(handle, lambda entry: entry.attempts[-1].heartbeat_at)
    [attempt] = entry.attempts
    await running(handle, lambda entry: entry.attempts[-1].heartbeat_at > attempt.heartbeat_at)


async def test_an_attempt_that_failed_or_lost_its_worker_is_not_running(sandbox, gate, soon):
    @step(retry=Retry(2, delay=3600))
    async def export():
        await gate.pass_through()
        raise ConnectionError

    @workflow
    async def flow():
        await parallel(export(), step("hang", asyncio.Event().wait))

    handle = await sandbox.start(flow())
    await running(handle, count=2)
    gate.opened.set()
    [entry] = await running(handle)
    assert entry.key.endswith("hang")
    await execute(
        sandbox.url, f"update {sandbox.schema}.runs set fencing_token = fencing_token + 1"
    )
    assert [each.status for each in (await handle.timeline()).entries] == ["retrying"]


async def test_a_transactional_step_shows_and_leaves_no_row(sandbox, gate, soon):
    @step(transaction=True)
    async def load():
        await gate.pass_through()

    @workflow
    async def flow():
        await load()
        await receive("never")

    handle = await sandbox.start(flow())
    await running(handle)
    gate.opened.set()
    await sandbox.settle()
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.attempts") == 0


async def test_quick_steps_write_nothing_of_the_kind(sandbox, monkeypatch):
    monkeypatch.setattr(attempts, "LONG", 60)

    @step
    async def quick():
        context.current().heartbeat()
        await asyncio.sleep(attempt_rows.INTERVAL / 2)

    @workflow
    async def flow():
        for _ in range(4):
            await quick()

    await execute(sandbox.url, f"alter table {sandbox.schema}.attempts add check (false)")
    await sandbox.run(flow())
