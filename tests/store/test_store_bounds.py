"""No statement's work grows with what is stored, and nothing is lost at a page's edge."""

import json

import pytest
from store_kit import new_run, record
from support.sql import connect, execute

from everystep.model.claims import Offer
from everystep.model.commands import Publish
from everystep.model.exits import Ending, Leave, Successor
from everystep.model.records import DONE
from everystep.store import claims, pages, retention, sql
from everystep.store.batch import Batch
from everystep.store.inbox import InboxQuery
from everystep.store.wire import Commit

ROWS, BYTES, LARGE = 20, 10_000, json.dumps("x" * 3_000)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(pages, "ROWS", ROWS)
    monkeypatch.setattr(pages, "BYTES", BYTES)


def assert_bounded(answers, column, spare_rows=0):
    assert len(answers) > 3
    for rows in answers:
        assert len(rows) <= ROWS + spare_rows
        assert sum(len(row[column] or "") for row in rows) <= BYTES + len(LARGE)


async def test_histories_come_whole_from_pages_that_are_bounded(bench):
    values = [[], ["1"] * 19, ["2"] * 75, [LARGE] * 11, [], ["3"] * 18, ["4"]]
    runs = await bench.own(*(new_run(f"run{n}", LARGE + str(n)) for n in range(len(values))))
    for run, own in zip(runs, values, strict=True):
        await bench.write(run, *(record(2 * n + 1, value) for n, value in enumerate(own)))
    await bench.write(runs[5], exit=Successor("run5", new_run(""), None))
    answers = bench.spy("load")
    loaded = [
        stored and (stored.input, [each.value for each in stored.records])
        async for _, stored in bench.store.histories.load(runs)
    ]
    assert loaded == [None if n == 5 else (LARGE + str(n), own) for n, own in enumerate(values)]
    assert_bounded(answers, "value")


async def test_inboxes_come_whole_from_pages_that_are_bounded(bench):
    parent, _ = await bench.own(new_run("a"), new_run("b"))
    children = await bench.own(*(new_run(f"child{n}", parent="a") for n in range(25)))
    for child in children:
        ending = Ending(child.id, DONE, LARGE)
        await bench.commit(Batch(child.id, 1, child.history, exit=ending, parent=(parent.id, 1)))
    sent = {("a", "large"): [LARGE] * 9, ("b", "small"): [str(n) for n in range(50)]}
    for (run, name), values in sent.items():
        for n, value in enumerate(values):
            await bench.store.steering.send(run, name, value, str(n), None)
    queries = [
        InboxQuery("a", [("large", 100)], [], [child.id for child in children]),
        InboxQuery("absent", [("small", 1)], [], []),
        InboxQuery("b", [("none", 1), ("small", 45)], [], []),
    ]
    answers = bench.spy("inbox")
    read = {id: inbox async for id, inbox in bench.store.inboxes.read(queries)}
    assert [event.value for event in read["a"].events] == sent["a", "large"]
    assert [end.token for end in read["a"].child_endings] == [each.history for each in children]
    assert [event.value for event in read["b"].events] == sent["b", "small"][:45]
    assert read["absent"] is None
    assert_bounded(answers, "value", spare_rows=len(queries))


async def test_many_large_results_are_read_in_pages(bench):
    runs = await bench.own(*(new_run(f"run{n}") for n in range(18)))
    for run in runs:
        await bench.write(run, exit=Ending(run.id, DONE, LARGE))
    answers = bench.spy("settled")
    settled = await bench.store.reports.settled([run.id for run in runs])
    assert [(each.id, each.value) for each in settled] == [(run.id, LARGE) for run in runs]
    assert_bounded(answers, "value")


@pytest.mark.parametrize(("count", "value"), [(80, "1"), (15, LARGE)])
async def test_outcomes_come_whole_from_pages_that_are_bounded(bench, count, value):
    [run] = await bench.own(new_run("a"))
    await bench.write(run, *(record(n + 1, value) for n in range(count)))
    answers = bench.spy("outcomes")
    assert [each.seq for each in await bench.store.reports.outcomes("a")] == [*range(1, count + 1)]
    assert_bounded(answers, "value")


async def test_a_poll_claims_runs_up_to_a_budget_of_bytes(bench):
    counts = {"huge": 30, "large": 3, "too much": 3, "small": 0}
    for id, count in counts.items():
        [run] = await bench.own(new_run(id))
        records = [record(n + 1, LARGE) for n in range(count)]
        await bench.write(run, *records, exit=Leave(id, "queued", 0))
    polled = await bench.store.claims.poll(
        bench.lease, ["flow"], None, 10, 10_000, at_least_one=False
    )
    assert [claim.id for claim in polled.claimed] == ["large", "small"]
    assert polled.short_of_bytes
    assert [claim.size // 1000 for claim in polled.claimed] == [9, 0]
    [first] = await bench.claim(size=10_000)
    assert (first.id, first.size // 1000) == ("huge", 92)

    await bench.write(first, record(31, LARGE))
    await bench.store.leases.end(bench.lease)
    await bench.store.leases.take(bench.lease, Offer(["flow"]), 600)
    assert (await bench.claim())[0].size // 1000 == 95


async def deletions(bench, action):
    """The most rows, and the most bytes, that one statement of `action` deletes from one table."""
    tables = {"runs": "result", "records": "value", "events": "value", "progress": "value"}
    await execute(
        bench.url,
        f"""create table {bench.schema}.deleted (rows bigint, bytes bigint);
        create function {bench.schema}.note() returns trigger language plpgsql as $$ begin
            insert into {bench.schema}.deleted
            select count(*), sum(length(to_jsonb(gone) ->> tg_argv[0])) from gone;
            return null;
        end $$;"""
        + "".join(
            f"""create trigger note after delete on {bench.schema}.{table} referencing old table
            gone execute function {bench.schema}.note({column});"""
            for table, column in (tables | {"event_ids": "id"}).items()
        ),
    )
    await action()
    return await bench.ask("select array[max(rows), max(bytes)] from everystep.deleted")


async def fill(bench, run, count, value):
    records = [record(n + 1, value) for n in range(count)]
    published = [Publish(n + 1, 0, None, 0, value) for n in range(count)]
    await bench.write(run, *records, commands=published)
    for n in range(count):
        await bench.store.steering.send(run.id, "unread", value, str(n), None)


async def count(bench, table):
    return await bench.ask(f"select count(*) from everystep.{table}")


@pytest.mark.one_server("it counts deleted rows with triggers")
@pytest.mark.parametrize("by_id", [False, True])
async def test_a_purge_or_a_delete_removes_everything_in_bounded_statements(bench, by_id):
    runs = await bench.own(new_run("root"))
    runs += await bench.own(*(new_run(f"run{n}", parent="root") for n in range(9)))
    await fill(bench, runs[0], 70, "1")
    await fill(bench, runs[1], 15, LARGE)
    for run in runs:
        await bench.write(run, exit=Ending(run.id, DONE, LARGE))

    async def purge():
        if by_id:
            shown = {"root": await bench.store.listing.revision("root")}
            assert await bench.store.retention.delete(shown) == {}
        else:
            assert await bench.store.retention.purge(0) == 10

    rows, size = await deletions(bench, purge)
    assert rows <= ROWS and size <= BYTES + len(LARGE)
    for table in "runs", "records", "events", "event_ids", "progress", "wakeups", "leftovers":
        assert await count(bench, table) == 0, table


@pytest.mark.one_server("it counts deleted rows with triggers")
async def test_an_endless_run_keeps_only_its_newest_event_ids_and_progress(bench, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_EVENT_IDS", 10)
    monkeypatch.setattr(retention, "KEPT_PROGRESS", 5)
    [run] = await bench.own(new_run("a"))
    await fill(bench, run, 70, "1")

    async def go_on():
        await bench.write(run, exit=Successor("a", new_run(""), None))
        [successor] = await bench.claim()
        published = [Publish(n, 0, None, 0, "2") for n in range(71, 81)]
        await bench.write(successor, record(1), commands=published)
        await bench.store.retention.sweep()

    assert (await deletions(bench, go_on))[0] <= ROWS
    assert (await count(bench, "records"), await count(bench, "event_ids")) == (1, 10)
    [page] = (await bench.store.reports.progress([("a", 0)])).values()
    assert [each.seq for each in page.values] == list(range(66, 81))
    await bench.store.steering.send("a", "unread", "1", "60", None)
    assert await count(bench, "events") == 70


async def test_joining_a_run_costs_the_same_however_many_have_joined_it(bench):
    [parent] = await bench.own(new_run("parent"))
    [shared] = await bench.own(new_run("shared", fingerprint="same"))

    def joining(count):
        joins = [new_run("shared", fingerprint="same", parent="parent") for _ in range(count)]
        return Commit(bench.lease, [Batch("parent", 1, parent.history, commands=joins)]).arguments

    costs = [(await bench.rows_read("commit", *joining(1000)))[0] for _ in range(5)]
    assert costs[-1] <= costs[0] < 10_000
    assert await bench.ask("select pg_total_relation_size('everystep.runs')") < 200_000
    await bench.write(shared, exit=Ending("shared", DONE, "1"))
    assert await count(bench, "events") == 5000


CHURN = """
insert into everystep.runs (
    shard, format, origin, history, created_at, since, rank, id, workflow, status, ready, wake_at,
    input)
select 0, 2, u, u, past, past, past, n, 'flow', 'queued', n % 2 = 0,
       case when n % 2 = 1 then past end, ''
from generate_series(1, 4000) n, gen_random_uuid() u,
     lateral (select now() - interval '1 h') p (past);
insert into everystep.wakeups (shard, run, kind) select 0, id, 'event' from everystep.runs;
insert into everystep.bucket_changes (at, bucket) select since, id from everystep.runs;
delete from everystep.runs; delete from everystep.wakeups; delete from everystep.bucket_changes
"""


async def test_an_old_transaction_is_named_and_its_dead_rows_are_not_read_by_most_polls(
    bench, monkeypatch, caplog
):
    monkeypatch.setattr(claims, "OLD_TRANSACTION", (0, 0.0))
    async with connect(bench.url, server_settings={"application_name": "psql"}) as idle:
        await idle.execute("begin isolation level repeatable read; select")
        await execute(bench.url, CHURN.replace("everystep.", f"{bench.schema}."))
        await bench.queue(new_run("first"))
        await bench.store.steering.send("first", "event", "1", "id", None)
        whole, polled = await bench.rows_read_by_poll()
        await bench.queue(new_run("second"))
        brief, polled = await bench.rows_read_by_poll(json.dumps(json.loads(polled)["bookmark"]))
        assert whole > 8000 and brief < 50
        assert [claim[0] for claim in json.loads(polled)["claimed"]] == ["second"]

        # One that lies before the bookmark is found by the whole poll that follows.
        await bench.claim()
        assert f"process {idle.get_server_pid()} (psql" in caplog.text
        await bench.queue(new_run("third"))
        await bench.ask("update everystep.runs set rank = rank - interval '1 day'")
        while not (polled := await bench.store.claims.poll(bench.lease, ["flow"], None, 1)).claimed:
            assert polled.next_in is not None


ENDED = """
insert into everystep.runs (
    shard, format, origin, history, created_at, since, rank, ended_at, id, workflow, status, ready,
    input, parent, parent_history)
select everystep.shard_of(id), 2, u, u, at, at, at, at, id, 'flow', 'done', false, '', $3, $4::uuid
from generate_series(1, $2::integer) n, concat($1::text, n) id, cast(md5(id) as uuid) u,
     lateral (select now() - interval '1 h') p (at)
"""


async def test_a_purge_gets_past_any_number_of_kept_runs_that_ended_at_once(bench, monkeypatch):
    monkeypatch.setattr(retention, "PURGE_BATCH", 3)
    [parent] = await bench.own(new_run("parent"))
    for prefix, its in ("kept", ("parent", parent.history)), ("old", (None, None)):
        for part in "ab":
            await bench.ask(ENDED, prefix + part, 5, *its)
    assert await bench.store.retention.purge(0) == 10
    assert await count(bench, "runs") == 11


@pytest.mark.one_server("it counts the rows that this server reads")
async def test_deleting_a_run_reads_few_rows_however_many_there_are(bench):
    await bench.ask(ENDED, "other", 5000, "elsewhere", None)
    shown = ["other1"], [await bench.store.listing.revision("other1")]
    rows, _ = await bench.rows_read("delete_runs", *shown, 200, ROWS, BYTES)
    assert rows < 50 and await count(bench, "runs") == 4999


async def test_the_end_that_a_deleted_run_awaited_is_swept(bench, client):
    [awaited] = await bench.own(new_run("awaited"))
    await bench.queue(new_run("waiter"))
    await bench.ask(f"select everystep.join_run{sql.function_suffix()}('awaited', 't', 'waiter')")
    await client.handle("waiter").cancel(force=True)
    await client.handle("waiter").delete()
    await bench.write(awaited, exit=Ending("awaited", "done", "1"))
    assert await bench.ask("select count(*) from everystep.events") == 1
    await bench.store.retention.sweep()
    assert await bench.ask("select count(*) from everystep.events") == 0
