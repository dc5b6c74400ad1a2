import asyncio
import threading
from contextlib import suppress

import pytest
from support.sql import connect, fetch
from support.workers import until

from everystep import Limit, RunConflict, receive, sleep, step, workflow


@workflow
async def index(text):
    await sleep("work", 100)
    return text


@workflow
async def once_only(name=None):
    """Reads one event and ends."""
    return await receive("item")


async def results(engine, flow):
    runs = reversed(await engine.list(workflow=flow, status="done"))
    return [await engine.handle(run.id).result() for run in runs]


async def test_starts_attach_to_the_unfinished_run_and_the_value_is_then_free(sandbox):
    handles = await asyncio.gather(*(sandbox.start(index("a"), unique="doc") for _ in range(20)))
    [first] = {each.id for each in handles}
    assert (await sandbox.start(index("other input"), unique="doc", id="mine")).id == first
    assert (await sandbox.start(index("b"), unique="other")).id != first
    assert (await sandbox.start(once_only(), unique="doc")).id != first
    assert (await handles[0].info()).unique == "doc"
    await sandbox.advance(101)
    assert (await sandbox.start(index("c"), unique="doc", id="mine")).id == "mine"
    await sandbox.advance(101)
    assert (await sandbox.start(index("c"), unique="doc", id="mine")).id == "mine"
    with pytest.raises(RunConflict):
        await sandbox.start(index("d"), unique="doc", id="mine")
    assert await results(sandbox, index) == ["a", "b", "c"]
    rows = await fetch(sandbox.url, f"select workflow from {sandbox.schema}.uniques")
    assert [row[0] for row in rows] == ["once_only"]


async def test_a_failed_run_is_resumed_only_while_its_value_is_free(sandbox):
    @workflow
    async def flaky():
        await step("check", check)
        await receive("end")

    async def check():
        assert failures.pop() is None

    failures = [None, None, "no"]
    first = await sandbox.start(flaky(), unique="doc")
    await sandbox.settle()
    second = await sandbox.start(flaky(), unique="doc")
    with pytest.raises(RunConflict, match="another unfinished run has its unique value"):
        await first.resume()
    await second.send("end")
    await second.result()
    await first.resume()
    await sandbox.settle()
    assert (await sandbox.start(flaky(), unique="doc")).id == first.id


async def test_a_debounce_runs_once_things_are_quiet_with_the_newest_input(sandbox):
    for text in "abc":
        handle = await sandbox.start(index(text), unique="doc", debounce=30, tags={"text": text})
        await sandbox.advance(20)
        assert (await handle.info()).status == "queued"
    assert [await sandbox.count(tags={"text": text}) for text in "abc"] == [0, 0, 1]
    await sandbox.advance(111)
    assert await results(sandbox, index) == ["c"]


async def test_max_wait_ends_a_debounce_that_is_never_quiet(sandbox):
    for text in "abcd":
        await sandbox.start(index(text), unique="doc", debounce=30, max_wait=50)
        await sandbox.advance(20)
    await sandbox.advance(300)
    assert await results(sandbox, index) == ["c", "d"]


@pytest.mark.parametrize("ending", ["done", "cancel", "force"])
async def test_edits_during_the_run_queue_one_more_behind_it(sandbox, ending):
    first = await sandbox.start(index("a"), unique="doc", debounce=1)
    await sandbox.advance(2)
    behind = [await sandbox.start(index(text), unique="doc", debounce=1) for text in "bc"]
    assert behind[0].id == behind[1].id != first.id
    await sandbox.advance(50)
    assert (await behind[0].info()).status == "queued"
    if ending != "done":
        await first.cancel(force=ending == "force")
    await sandbox.advance(200)
    assert await behind[0].result(0) == "c"


async def test_cancelling_the_run_behind_loses_no_later_edit(sandbox):
    await sandbox.start(index("a"), unique="doc", debounce=0)
    await sandbox.settle()
    await (await sandbox.start(index("b"), unique="doc", debounce=0)).cancel()
    await sandbox.start(index("c"), unique="doc", debounce=0)
    await sandbox.advance(300)
    assert await results(sandbox, index) == ["a", "c"]


async def test_a_debounced_run_that_waits_for_its_limit_takes_the_newest_input(sandbox):
    @workflow(limit=Limit(1))
    async def limited(text):
        await sleep("work", 100)
        return text

    await sandbox.start(limited("ahead"))
    for text in "ab":
        await sandbox.start(limited(text), unique="doc", debounce=1)
        await sandbox.advance(5)
    await sandbox.advance(300)
    assert await results(sandbox, limited) == ["ahead", "b"]


@pytest.fixture
def scarce(note):
    @workflow(limit=Limit(1, name="scarce"), fair=lambda text, tenant: tenant)
    async def scarce(text, tenant=None):
        await note(text)

    return scarce


@pytest.mark.parametrize(
    ("edit", "expected"),
    [({}, "axb"), ({"priority": 1}, "xab"), ({"priority": -1}, "abx")],
)
async def test_an_edit_waits_for_its_limit_with_the_newest_priority(
    sandbox, scarce, done, edit, expected
):
    await sandbox.set_limit("scarce", 0)
    for text, options in ("a", {}), ("old", {"unique": "doc", "debounce": 1}), ("b", {}):
        await sandbox.start(scarce(text), **options)
        await sandbox.advance(5)
    await sandbox.start(scarce("x"), unique="doc", debounce=3600, **edit)
    await sandbox.settle()
    await sandbox.set_limit("scarce", None)
    await sandbox.settle()
    assert "".join(done) == expected


async def test_an_edit_waits_for_its_limit_with_the_newest_fair_value(sandbox, scarce, done):
    await sandbox.set_limit("scarce", 0)
    for text, options in ("a", {}), ("b", {}), ("old", {"unique": "doc", "debounce": 1}):
        await sandbox.start(scarce(text, "large"), **options)
        await sandbox.advance(5)
    await sandbox.start(scarce("x", "small"), unique="doc", debounce=1)
    await sandbox.settle()
    await sandbox.set_limit("scarce", None)
    await sandbox.settle()
    assert "".join(done) == "axb"


async def test_an_uncommitted_edit_does_not_hold_up_its_limit(sandbox, scarce, done):
    await sandbox.set_limit("scarce", 0)
    edited = await sandbox.start(scarce("old"), unique="doc", debounce=1)
    await sandbox.advance(5)
    other = await sandbox.start(scarce("a"))
    await sandbox.settle()
    async with connect(sandbox.url) as db, db.transaction():
        await sandbox.start(scarce("x"), unique="doc", debounce=1, priority=1, tx=db)
        await sandbox.set_limit("scarce", 2)
        await other.result(60)
    await edited.result(60)
    assert done == ["a", "x"]


async def test_an_edit_takes_its_turn_under_its_own_fair_value(sandbox):
    @workflow(fair=lambda tenant: tenant)
    async def shared(tenant):
        return tenant

    await sandbox.start(shared("b"), id="other", delay=99)
    await sandbox.start(shared("a"), unique="doc", debounce=30)
    edited = await sandbox.start(shared("b"), unique="doc", debounce=30)
    assert len(await fetch(sandbox.url, f"select distinct fair from {sandbox.schema}.runs")) == 1
    await sandbox.advance(31)
    assert await edited.result(0) == "b"


async def test_bad_options_start_nothing(sandbox):
    for options, message in [
        ({"debounce": 30}, "debounce= needs unique="),
        ({"unique": "doc", "max_wait": 30}, "give debounce= too"),
        ({"unique": "doc", "debounce": 1, "id": "a"}, "leave id= out"),
        ({"unique": "doc", "debounce": 1, "delay": 1}, "leave delay= out"),
        ({"unique": "doc", "debounce": "soon"}, "debounce"),
        ({"unique": ""}, "must not be empty"),
        ({"unique": 7}, "must be a str"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            await sandbox.start(index("a"), **options)
    assert await sandbox.list() == []


async def test_deliveries_that_a_run_leaves_unread_go_to_new_ones_in_order(sandbox):
    for number in range(30):
        await sandbox.deliver(once_only(), "item", number, unique="key")
    await sandbox.settle()
    assert await results(sandbox, once_only) == list(range(30))
    assert await sandbox.count() == 30


async def test_a_delivery_has_its_id_once_across_runs(sandbox):
    first = await sandbox.deliver(once_only(), "item", "a", unique="key", id="a")
    await first.result()
    assert (await sandbox.deliver(once_only(), "item", "a", unique="key", id="a")).id == first.id
    assert await sandbox.count() == 1
    assert await sandbox.purge(0) == 1
    for table in "uniques", "deliveries":
        assert await fetch(sandbox.url, f"select from {sandbox.schema}.{table}") == []


@pytest.mark.parametrize("force", [False, True])
async def test_a_cancel_loses_no_delivery_and_the_new_run_has_the_newest_call(sandbox, force):
    @workflow
    async def slow(name):
        await sleep("first", 100)
        return name, await receive("item"), await receive("again", event="item")

    await sandbox.deliver(slow("old"), "item", 1, unique="key")
    handle = await sandbox.deliver(slow("new"), "item", 2, unique="key")
    await handle.cancel(force)
    await sandbox.advance(101)
    assert await results(sandbox, slow) == [("new", 1, 2)]


@pytest.mark.parametrize("commits", [True, False])
async def test_a_run_ends_while_a_transaction_is_delivering_to_it(sandbox, database_url, commits):
    handle = await sandbox.start(once_only(), unique="key")
    async with connect(database_url) as tx:
        await (transaction := tx.transaction()).start()
        await sandbox.deliver(once_only(), "item", "late", unique="key", tx=tx)
        await handle.send("item", "first")
        await handle.result()
        assert await sandbox.purge(0) == 0
        await (transaction.commit() if commits else transaction.rollback())
    await sandbox.settle()
    assert await results(sandbox, once_only) == ["first", "late"][: 1 + commits]
    assert await fetch(database_url, f"select from {sandbox.schema}.uniques") == []


async def test_a_rolled_back_start_leaves_the_value_free(sandbox, database_url):
    async with connect(database_url) as tx:
        await (transaction := tx.transaction()).start()
        gone = await sandbox.start(index("a"), unique="doc", debounce=5, tx=tx)
        await transaction.rollback()
    assert (await sandbox.start(index("b"), unique="doc")).id != gone.id


async def test_runs_that_never_read_a_delivery_back_off_until_it_is_dropped(sandbox):
    @workflow
    async def deaf():
        with suppress(TimeoutError):
            return await receive("item", timeout=0)

    await sandbox.deliver(deaf(), "typo", unique="key")
    await sandbox.advance(100)
    assert 5 < await sandbox.count() < 12
    woken = await sandbox.deliver(deaf(), "item", "heard", unique="key")
    await sandbox.settle()
    assert await woken.result(0) == "heard"
    [waiting] = await sandbox.list(status="queued")
    assert (await sandbox.handle(waiting.id).info()).unread == {"typo": 1}
    await sandbox.handle(waiting.id).cancel(force=True)
    assert await sandbox.list(status="queued") == []


async def test_the_next_run_waits_for_a_step_that_has_timed_out_and_runs_on(sandbox):
    written, began, may_end = [], threading.Event(), threading.Event()

    @step(timeout=0.05)
    def write(text):
        if text == "old":
            began.set()
            may_end.wait(60)
        written.append(text)

    @workflow
    async def reindex(text):
        with suppress(TimeoutError):
            await write(text)

    await sandbox.start(reindex("old"), unique="doc", debounce=0.01)
    await until(began.is_set)
    last = await sandbox.start(reindex("new"), unique="doc", debounce=0.01)
    await asyncio.sleep(1)
    may_end.set()
    await last.result()
    await until(lambda: len(written) == 2)
    assert written == ["old", "new"]
