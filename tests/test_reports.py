import asyncio
from datetime import timedelta

import pytest
from support.sql import execute

from everystep import (
    Engine,
    Retry,
    RunNotFound,
    child,
    context,
    once,
    parallel,
    receive,
    saga,
    sleep,
    spawn,
    step,
    workflow,
)
from everystep.views import Omitted


@step
async def echo(value):
    return value


@step(retry=Retry(3, delay=60))
async def shaky():
    if context.current().attempt < 3:
        raise ConnectionError(f"attempt {context.current().attempt}")
    return "through"


@step
async def ask_resources():
    if context.current().resources != "up":
        raise ConnectionError("down")


@step(timeout=0.01)
async def hang():
    await asyncio.Event().wait()


@workflow
async def report_echo(value):
    context.current().publish(value)
    return await echo(value, everystep_id="echo")


@workflow
async def report_listener():
    return await receive("go", timeout=timedelta(days=1))


@workflow
async def report_retries():
    await shaky(everystep_id="call")


@workflow
async def report_outage():
    await ask_resources(everystep_id="ask")


@workflow
async def report_doubt():
    await once("pay", hang)


@workflow
async def report_family():
    await spawn(report_echo(1), id="spawned")
    await parallel(
        child("left", report_listener(), id="left"),
        child("right", report_listener(), id="right"),
        everystep_id="both",
    )


@workflow
async def report_saga():
    async with saga() as legs:
        await legs.run("book", echo("seat"), undo=echo("freed"))
        await sleep("hold", timedelta(days=1))


@workflow
async def report_loop(turns):
    for turn in range(turns):
        await echo(turn, everystep_id="turn")
    await receive("stop")


async def settled(sandbox, call, id=None):
    handle = await sandbox.start(call, id=id)
    await sandbox.settle()
    return handle


async def entries(handle, **options):
    return {entry.key: entry for entry in (await handle.timeline(**options)).entries}


async def test_an_entry_has_each_attempt_and_back_off(sandbox):
    handle = await settled(sandbox, report_retries())
    entry = (await entries(handle))["call"]
    assert (entry.status, entry.ended_at, entry.error["message"]) == ("retrying", None, "attempt 1")

    await sandbox.advance(3600)
    entry = (await entries(handle))["call"]
    assert (entry.status, entry.value, entry.error) == ("done", "through", None)
    assert (entry.operation, entry.name) == ("step", "test_reports.shaky")
    tries = [(each.number, each.status) for each in entry.attempts]
    assert tries == [(1, "failed"), (2, "failed"), (3, "done")]
    assert "in shaky" in entry.attempts[1].error["traceback"]
    assert [wait.kind for wait in entry.waits] == ["backoff", "backoff"]
    assert entry.duration == entry.ended_at - entry.started_at > timedelta(seconds=60)


async def test_a_wait_says_what_it_is_for(sandbox):
    entry = (await entries(await settled(sandbox, report_listener())))["go"]
    [wait] = entry.waits
    assert (entry.status, entry.operation) == ("waiting", "receive")
    assert (wait.kind, wait.target, wait.ended_at) == ("event", "go", None)
    assert wait.until - wait.started_at > timedelta(hours=23)


async def test_entries_name_their_branches_and_children(sandbox):
    found = await entries(await settled(sandbox, report_family()))
    assert [(each.branch, each.operation, each.name, each.child) for each in found.values()] == [
        ("", "spawn", "report_echo", "spawned"),
        ("both.0", "child", "report_listener", "left"),
        ("both.1", "child", "report_listener", "right"),
    ]


async def test_a_parked_run_no_longer_waits_on_a_child_that_has_ended(sandbox):
    handle = await settled(sandbox, report_family())
    await sandbox.handle("left").send("go")
    await sandbox.settle()
    info = await handle.info()
    assert info.waiting_on == ["both.1.right"]
    assert info.children == {"both.0.left": "left", "both.1.right": "right"}
    brief = await handle.info(children=False)
    assert (brief.waiting_on, brief.children) == (["both.1.right"], {})


async def test_a_cancel_is_a_mark_and_its_undos_are_entries(sandbox):
    handle = await settled(sandbox, report_saga())
    await handle.cancel()
    await sandbox.settle()
    timeline = await handle.timeline()
    assert [(each.key, each.status, each.undo) for each in timeline.entries] == [
        ("book", "done", False),
        ("hold", "cancelled", False),
        ("book.undo", "done", True),
    ]
    assert (timeline.total, [mark.kind for mark in timeline.marks]) == (3, ["cancel"])
    assert [each.status for each in timeline.entries[0].attempts] == ["done"]


async def test_a_key_left_open_by_a_forced_cancel_is_abandoned(sandbox):
    handle = await settled(sandbox, report_listener())
    await handle.cancel(force=True)
    assert (await entries(handle))["go"].status == "abandoned"


async def test_a_resolved_key_keeps_the_attempt_that_was_in_doubt(sandbox):
    handle = await settled(sandbox, report_doubt())
    assert (await entries(handle))["pay"].status == "blocked"
    await handle.resolve("pay", result="paid")
    entry = (await entries(handle))["pay"]
    assert (entry.status, entry.value) == ("done", "paid")
    assert [each.status for each in entry.attempts] == ["in doubt"]


async def test_a_resumed_key_keeps_its_earlier_failure(sandbox):
    handle = await settled(sandbox, report_outage())
    sandbox.resources = "up"
    await handle.resume()
    await sandbox.settle()
    [entry] = (await handle.timeline()).entries
    assert (entry.key, entry.name, entry.status) == ("ask", "test_reports.ask_resources", "done")
    assert [(each.number, each.status) for each in entry.attempts] == [(1, "failed"), (2, "done")]


async def test_the_timeline_is_paged_from_either_end_and_filtered(sandbox):
    handle = await settled(sandbox, report_loop(9))
    assert list(await entries(handle, offset=1, limit=2)) == ["turn#2", "turn#3"]
    assert list(await entries(handle, offset=6, limit=2)) == ["turn#7", "turn#8"]
    assert list(await entries(handle, keys=["turn#5", "absent"])) == ["turn#5"]
    assert list(await entries(handle, unsettled=True)) == ["stop"]
    tail, beyond = await handle.timeline(offset=-2), await handle.timeline(offset=50)
    assert (tail.offset, tail.total, [e.key for e in tail.entries]) == (8, 10, ["turn#9", "stop"])
    assert (beyond.entries, beyond.total) == ([], 10)


async def test_large_values_are_omitted_unless_asked_for(sandbox):
    large = "x" * 100_000
    handle = await settled(sandbox, report_echo(large))
    assert (await entries(handle))["echo"].value == Omitted(100_002)
    assert (await entries(handle, max_value=None))["echo"].value == large
    brief, whole = await handle.info(max_value=100), await handle.info()
    assert {type(each) for each in (*brief.args, brief.result, brief.progress)} == {Omitted}
    assert (whole.args, whole.result, whole.progress) == ([large], large, large)


async def test_endless_retries_with_long_errors_give_a_bounded_entry(sandbox, database_url):
    handle = await settled(sandbox, report_outage())
    await execute(
        database_url,
        f"""insert into {sandbox.schema}.records
        select shard, history, n, at, digest, n, seconds, key, kind, name, long, null, null,
               left(long, 400)
        from {sandbox.schema}.records, generate_series(2, 150) n,
             replace(value, '"message":"', '"message":"' || repeat('x', 100000)) long""",
    )
    attempts = (await entries(handle))["ask"].attempts
    assert (len(attempts), attempts[-1].number) == (101, 150)
    assert attempts[-1].error["traceback"]
    assert attempts[1].error["type"] == "ConnectionError"
    assert attempts[1].error["message"].endswith("xx [...]")


async def test_a_run_that_has_not_begun_has_an_empty_timeline(sandbox):
    timeline = await (await sandbox.start(report_echo(1), delay=3600)).timeline()
    assert (timeline.entries, timeline.total) == ([], 0)
    with pytest.raises(RunNotFound):
        await sandbox.handle("absent").timeline()


@pytest.mark.parametrize("options", [{"limit": 0}, {"offset": 2**40}, {"max_value": -1}])
async def test_a_timeline_refuses_bad_bounds_by_name(sandbox, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        await sandbox.handle("any").timeline(**options)


async def test_the_overview_counts_live_runs_and_those_that_ended_in_the_window(sandbox):
    await settled(sandbox, report_echo("old"))
    await sandbox.advance(7200)
    for call in report_echo(1), report_outage(), report_listener(), report_doubt():
        await settled(sandbox, call)
    await sandbox.start_by_name("nobody_knows_this")
    overview = await sandbox.overview()
    assert overview.counts == {
        **dict.fromkeys(("queued", "parked", "blocked", "done", "failed"), 1),
        **dict.fromkeys(("running", "cancelled"), 0),
    }
    assert overview.unserved == {"nobody_knows_this": 1}
    assert (len(overview.periods), overview.period) == (60, timedelta(minutes=1))
    assert (await sandbox.overview(timedelta(days=1))).counts["done"] == 2


@pytest.mark.parametrize("prefix", ["", "a", "a1", "a12", "b"])
async def test_pages_of_a_prefix_hold_each_match_once_however_many_match(sandbox, prefix):
    await sandbox.start(report_echo(1), id="seed", delay=3600)
    await execute(
        sandbox.url,
        f"""insert into {sandbox.schema}.runs (shard, format, origin, history, created_at, since,
            rank, ready, id, workflow, status, input)
        select {sandbox.schema}.shard_of('a' || n), format, origin, history,
               created_at - n % 97 * interval '1 s', since, rank,
               false, 'a' || n, 'flow' || n % 3, 'parked', input
        from {sandbox.schema}.runs, generate_series(1, 4000) n""",
    )
    every = sorted(((-(n % 97), f"a{n}") for n in range(1, 4001)), reverse=True)
    found = []
    while page := await sandbox.list(
        status="parked", id_prefix=prefix, after=found[-1] if found else None, limit=700
    ):
        found += page
    assert [run.id for run in found] == [id for _, id in every if id.startswith(prefix)]


async def test_a_client_without_code_sees_workers_and_schedules(database_url, schema):
    async with (
        Engine(database_url, schema=schema, workflows=[report_echo]) as engine,
        Engine(database_url, schema=schema, workflows=[], migrate=False) as client,
    ):
        await engine.schedule("nightly", report_echo(1), cron="0 3 * * *", tz="Europe/Oslo")
        [worker], [schedule] = await client.workers(), await client.schedules()
    assert "report_echo" in worker.workflows
    assert worker.running == 0
    assert (schedule.name, schedule.workflow) == ("nightly", "report_echo")
    assert (schedule.cron, schedule.tz) == ("0 3 * * *", "Europe/Oslo")
