"""The quick ways through the store keep the fence and the wake-up guard."""

import asyncio

import pytest
from store_kit import new_run, record
from support.sql import connect

from everystep import Engine, workflow
from everystep.model import ids
from everystep.model.actions import ONCE_MARK
from everystep.model.commands import NewRun
from everystep.model.exits import Ending, Leave
from everystep.model.records import Record
from everystep.store.batch import Batch
from everystep.store.inbox import InboxQuery
from everystep.store.steering import WOKEN
from everystep.store.wire import Commit

UNAPPLIED = "select count(*) from everystep.wakeups"
# A run's row without its names, and with only whether each time is set.
ROW = """
select jsonb_object_agg(key, case when key ~ '_at$|^since|^rank' then to_jsonb(value = 'null')
                                  else value end)::text
from everystep.runs r, jsonb_each(to_jsonb(r) - '{id,origin,history}'::text[]) where r.id = $1
"""
RECORD = """
select (to_jsonb(h) - '{history,at}'::text[])::text from everystep.records h
where h.history = $1::text::uuid
"""
# The ways in which a worker loses a run.
LOSSES = [
    "delete from everystep.workers",
    "update everystep.runs set fencing_token = 2",
    "update everystep.runs set owner = origin",
    "update everystep.runs set status = 'cancelled', reason = 'force', ended_at = now()",
]
plain = pytest.mark.one_server("a cluster takes none of these shortcuts")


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


def start_of(**fields):
    id = ids.new_id()
    return Batch(id, 0, "", commands=[NewRun(id, id, "flow", "[[],{}]", **fields)])


def result_of(id):
    return Batch(id, 1, id, exit=Ending(id, "done", "42"))


async def take_shortcut(bench, lease, batch):
    """Whether it wrote anything."""
    name, args = Commit(lease, [batch]).shortcut
    async with connect(bench.url) as connection:
        return (await connection.execute(bench.store.database.sql[name], *args))[-2:] != " 0"


@plain
@pytest.mark.parametrize("local", [False, True])
async def test_a_shortcut_leaves_a_run_as_the_commit_function_does(bench, local):
    short, long = (start_of(local=local, trace="parent") for _ in range(2))
    assert await take_shortcut(bench, bench.lease, short)
    await bench.commit(long)
    assert await bench.ask(ROW, short.id) == await bench.ask(ROW, long.id)

    await bench.claim()
    assert await take_shortcut(bench, bench.lease, result_of(short.id))
    await bench.commit(result_of(long.id))
    assert await bench.ask(ROW, short.id) == await bench.ask(ROW, long.id)
    assert await bench.status(short.id) == "done"


@pytest.mark.parametrize("option", [{"priority": 1}, {"delay": 1}, {"tags": {"a": "b"}}])
def test_a_start_with_an_option_has_no_shortcut(option):
    assert Commit(None, [start_of(**option)]).shortcut is None


@plain
async def test_a_start_takes_no_shortcut_past_an_ended_lease_or_encryption(bench):
    assert not await take_shortcut(bench, ids.new_id(), start_of(local=True))
    assert await take_shortcut(bench, None, start_of())
    await bench.ask("insert into everystep.encryption_keys (id) values ('abcdefgh')")
    assert not await take_shortcut(bench, None, start_of())


@plain
@pytest.mark.parametrize(
    "change",
    [
        *LOSSES,
        "update everystep.runs set parent = 'another'",
        "update everystep.runs set joined = true",
        "update everystep.runs set limited = true",
        "update everystep.runs set unique_key = '{flow,value}'",
        "insert into everystep.events (shard, run, name, kind, value)"
        " select 0, id, 'unread', 'done', '1' from everystep.runs",
    ],
)
async def test_a_result_takes_no_shortcut_if_the_run_is_lost_or_there_is_more_to_do(bench, change):
    await bench.commit(start := start_of(local=True))
    await bench.ask(change)
    assert not await take_shortcut(bench, bench.lease, result_of(start.id))


def records_of(id, count):
    """With one record, the batch is as a lone run's outbox packs it."""
    records = [record(seq) for seq in range(1, count + 1)]
    return Batch(id, 1, id, records, is_lone_record=count == 1)


@plain
async def test_a_shortcut_stores_a_record_as_the_commit_function_does(bench):
    short, long = start_of(local=True), start_of(local=True)
    await bench.commit(short, long)
    stored = Record(1, "key", "done", "name", 2**59, '"é"', attempt=3, seconds=0.25)
    batches = [Batch(each.id, 1, each.id, [stored], is_lone_record=True) for each in (short, long)]
    assert Commit(bench.lease, batches[:1]).shortcut[0] == "commit_record"
    assert await take_shortcut(bench, bench.lease, batches[0])
    await bench.commit(batches[1])
    assert await bench.ask(RECORD, short.id) == await bench.ask(RECORD, long.id) is not None


@plain
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "change",
    [
        *LOSSES,
        "update everystep.runs set cancel_requested = true",
        "update everystep.runs set deadline = now()",
    ],
)
async def test_records_take_no_shortcut_if_the_run_is_lost_or_cancelled(bench, change, count):
    await bench.commit(start := start_of(local=True))
    await bench.ask(change)
    assert not await take_shortcut(bench, bench.lease, records_of(start.id, count))


def test_a_once_mark_has_no_shortcut():
    mark = Batch("a", 1, ids.new_id(), [record(1, ONCE_MARK, "started")], is_lone_record=True)
    assert Commit("lease", [mark]).shortcut is None


@plain
@pytest.mark.parametrize("count", [1, 2])
async def test_no_shortcut_gets_past_a_rewind_that_is_fencing_the_run_off(bench, count):
    await bench.commit(start := start_of(local=True))
    records = records_of(start.id, count)
    async with connect(bench.url) as rewind, rewind.transaction():
        assert await rewind.fetchval(bench.store.database.sql["fence_off"], start.id, 0) == 2
        async with asyncio.timeout(30):
            assert not await take_shortcut(bench, bench.lease, records)
