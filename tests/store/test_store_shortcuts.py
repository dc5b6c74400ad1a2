"""The quick ways through the store keep the fence and the wake-up guard."""

import pytest
from store_kit import new_run, record
from support.sql import connect

from everystep import Engine, workflow
from everystep.model import ids
from everystep.model.exits import Leave
from everystep.store.inbox import InboxQuery
from everystep.store.steering import WOKEN

UNAPPLIED = "select count(*) from everystep.wakeups"


async def send(bench, lease):
    return await bench.store.steering.send("a", "event", "1", "id", None, lease=lease) == WOKEN


async def ask(bench, lease):
    return (await bench.store.talk.ask("a", "id", "label", "1", None, lease)).woken


@pytest.mark.parametrize("tell", [send, ask])
async def test_news_from_the_runs_own_engine_needs_no_poll_and_keeps_it_from_parking(bench, tell):
    [claim] = await bench.own(new_run("a"))
    assert await tell(bench, bench.lease)
    assert await bench.ask(UNAPPLIED) == 0
    [inbox] = [each async for _, each in bench.store.inboxes.read([InboxQuery("a", [], [], [])])]
    assert (inbox.wakeups, inbox.is_asked) == (1, tell is ask)
    await bench.write(claim, exit=Leave("a", "parked", wakeups=0))
    assert await bench.status("a") == "queued"


@pytest.mark.parametrize("tell", [send, ask])
async def test_news_is_left_for_a_poll_if_the_run_has_another_owner(bench, tell):
    await bench.own(new_run("a"))
    assert not await tell(bench, ids.new_id())
    assert await bench.ask(UNAPPLIED) == 1


@pytest.mark.parametrize("tell", [send, ask])
async def test_news_does_not_wait_for_a_step_that_is_committing(bench, tell):
    [claim] = await bench.own(new_run("a"))
    async with connect(bench.url) as connection, connection.transaction():
        await bench.store.step_commits.write(connection, bench.lease, claim, record(1), 60)
        assert not await tell(bench, bench.lease)
    assert await bench.ask(UNAPPLIED) == 1


async def test_a_takeover_waits_for_a_step_that_is_committing_and_then_finds_its_record(bench):
    [claim] = await bench.own(new_run("a"))
    database = bench.store.database
    async with connect(bench.url) as connection, connection.transaction():
        await bench.store.step_commits.write(connection, bench.lease, claim, record(1), 60)
        assert await database.fetchval("end_leases", bench.lease, []) == 0
    assert await database.fetchval("end_leases", None, []) == 1
    assert len(await bench.history(claim)) == 1


@pytest.mark.parametrize(
    "loss",
    [
        "delete from everystep.workers",
        "update everystep.runs set fencing_token = 2",
        "update everystep.runs set owner = origin",
    ],
)
async def test_a_step_records_nothing_for_a_run_that_it_has_lost(bench, loss):
    [claim] = await bench.own(new_run("a"))
    await bench.ask(loss)
    async with connect(bench.url) as connection, connection.transaction():
        commits = bench.store.step_commits
        receipt, _ = await commits.write(connection, bench.lease, claim, record(1), 60)
    assert receipt.lost
    assert await bench.history(claim) == []


@pytest.mark.one_server("on a cluster, a commit might wait for a node that is down")
async def test_a_worker_opens_with_its_writer_ready_and_has_written_nothing(database_url, schema):
    @workflow
    async def flow(): ...

    engine = Engine(database_url, schema=schema, workflows=[flow])
    async with engine, connect(database_url) as connection:
        commits = "select count(*) from pg_stat_activity where query like $1"
        assert await connection.fetchval(commits, f'%"{schema}".commit%') == 1
        assert await connection.fetchval(f'select count(*) from "{schema}".records') == 0
        assert await engine.count() == 0
