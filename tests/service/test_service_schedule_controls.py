"""Overlap, catch-up, pause, trigger and backfill. The sandbox lends its clock to other workers."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import chain

import pytest
from frozen.thaw import restore
from frozen.v0_1 import cases
from service_capacity import tick
from service_kit import results, statuses
from structlog.testing import capture_logs
from support.ledger import Ledger
from support.sql import execute, fetchval
from support.workers import Workers, until
from test_service_schedules import PARIS, at, go_to, report, skip_to, ticks

from everystep import Engine, Limit, ScheduleNotFound, context, continue_as, receive, step, workflow
from everystep.tools.check import check_live

HOUR = timedelta(hours=1)


@workflow
async def held():
    when = await step("when", lambda given: given, context.current().scheduled_at)
    await receive("go")
    return when


def hours(*numbers):
    return [f"01-01T{number:02}:00" for number in numbers]


async def test_skip_drops_a_tick_only_while_a_run_is_unfinished(sandbox, open_engine):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("s", held(), cron="@hourly", overlap="skip")
    with capture_logs() as logs:
        await go_to(sandbox, "01-01T02:30")
    assert [log["tick"] for log in logs if "overlap" in log["event"]] == ["2090-01-01T02:00:00Z"]
    assert [each.verdict for each in await check_live(sandbox, [held])] == ["goes_on"]
    await (first := sandbox.handle("s@2090-01-01T01:00:00Z")).send("go")
    assert await first.result() == at("01-01T01:00")
    await go_to(sandbox, "01-01T03:30")
    assert await ticks(sandbox) == hours(1, 3)
    extra = [
        *await sandbox.backfill("s", at("01-01T01:00"), at("01-02")),
        await sandbox.trigger("s"),
    ]
    await sandbox.settle()
    assert await statuses(extra) == ["queued", "queued"]
    assert [(each.overlap, each.unfinished) for each in await sandbox.schedules()] == [("skip", 3)]


@pytest.mark.parametrize("limit", [None, Limit(5)])
async def test_wait_holds_through_continue_as_and_ends_with_a_cancel(sandbox, limit):
    @workflow(limit=limit)
    async def laps(left):
        if left:
            await continue_as(laps(left - 1))
        await receive("go")
        return context.current().scheduled_at

    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("a/b", laps(2), cron="@hourly", overlap="wait")
    await go_to(sandbox, "01-01T03:30")
    handles = [sandbox.handle(f"a/b@2090-{each}:00Z") for each in hours(1, 2, 3)]
    assert await statuses(handles) == ["parked", "queued", "queued"]
    await handles[0].cancel()
    await handles[1].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["cancelled", "done", "parked"]
    assert await handles[1].result() == at("01-01T02:00")


@pytest.mark.parametrize("is_removed_first", [False, True])
@pytest.mark.parametrize("overlap", ["wait", "skip"])
async def test_runs_that_began_under_allow_hold_later_ones_back(sandbox, overlap, is_removed_first):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("s", held(), cron="@hourly")
    await go_to(sandbox, "01-01T01:30")
    await go_to(sandbox, "01-01T02:30")
    if is_removed_first:
        await sandbox.unschedule("s")
    for _ in range(2):
        await sandbox.schedule("s", held(), cron="@hourly", overlap=overlap)
    handles = [sandbox.handle(f"s@2090-{each}:00Z") for each in hours(1, 2)]
    handles.append(await sandbox.trigger("s"))
    await handles[0].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["done", "parked", "queued"]
    await handles[1].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["done", "done", "parked"]


async def test_a_run_that_waits_its_turn_keeps_it_through_changes_of_overlap(sandbox):
    await go_to(sandbox, "01-01T00:30")
    handles = []
    for overlap in "wait", "wait", "allow", "wait":
        await sandbox.schedule("s", held(), cron="@daily", overlap=overlap)
        handles.append(await sandbox.trigger("s"))
        await sandbox.settle()
    await handles[0].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["done", "queued", "parked", "queued"]
    await handles[2].send("go")
    await sandbox.settle()
    assert await statuses(handles) == ["done", "parked", "done", "queued"]


@pytest.mark.parametrize(
    ("catch_up", "expected"), [(0, [7]), (3 * HOUR, [4, 5, 6, 7]), (99 * HOUR, range(1, 8))]
)
async def test_catch_up_is_how_far_back_missed_ticks_run(sandbox, catch_up, expected):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("s", report(), cron="@hourly", catch_up=catch_up)
    await skip_to(sandbox, "01-01T06:30")
    await go_to(sandbox, "01-01T07:30")
    assert await ticks(sandbox) == hours(*expected)
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.used_ticks") == 1


async def test_a_pause_outlasts_declarations_and_its_ticks_are_not_made_up(sandbox):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("s", report(), cron="@daily")
    await sandbox.pause_schedule("s")
    await sandbox.schedule("s", report("new"), cron="@hourly", catch_up=99 * HOUR)
    await go_to(sandbox, "01-01T03:30")
    assert [each.paused for each in await sandbox.schedules()] == [True]
    assert await sandbox.list() == []
    assert await results([await sandbox.trigger("s") for _ in range(2)]) == ["new", "new"]
    for _ in range(2):
        await sandbox.resume_schedule("s")
    await go_to(sandbox, "01-01T04:30")
    assert await ticks(sandbox) == ["01-01T03:30", "01-01T03:30", "01-01T04:00"]


async def test_no_tick_runs_again_after_a_purge_new_times_or_a_clock_that_goes_back(sandbox):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("s", report(), cron="0 */2 * * *")
    await go_to(sandbox, "01-01T04:30")
    assert await sandbox.purge(0) == 2
    assert await sandbox.backfill("s", at("01-01T01:00"), at("01-02")) == []

    await sandbox.unschedule("s")
    await sandbox.schedule("s", report(), cron="@hourly")
    rivals = [sandbox.backfill("s", at("01-01T01:00"), at("01-02")) for _ in range(3)]
    assert len(await results(chain(*await asyncio.gather(*rivals)))) == 2
    assert await ticks(sandbox) == hours(1, 3)

    await skip_to(sandbox, "01-01T00:30")
    await sandbox.unschedule("s")
    await sandbox.schedule("s", report(), cron="0 * * * *")
    await execute(sandbox.url, f"delete from {sandbox.schema}.runs")
    await go_to(sandbox, "01-01T05:30")
    assert await ticks(sandbox) == hours(5)


async def test_mistakes_are_refused(sandbox):
    day = at("01-01"), at("01-02")
    for action in sandbox.pause_schedule, sandbox.resume_schedule, sandbox.trigger:
        with pytest.raises(ScheduleNotFound, match="no schedule named 's'"):
            await action("s")
    with pytest.raises(ScheduleNotFound):
        await sandbox.backfill("s", *day)
    with pytest.raises(ValueError, match="overlap is"):
        await sandbox.schedule("s", report(), cron="@daily", overlap="queue")
    await go_to(sandbox, "02-01")
    await sandbox.schedule("s", report(), cron="* * * * * *")
    await sandbox.pause_schedule("s")
    for start, end, words in [
        (*day, "over 10,000 ticks"),
        (*day[::-1], "before its start"),
        (day[0].replace(tzinfo=None), day[1], "with a time zone"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            await sandbox.backfill("s", start, end)


@pytest.mark.slow
async def test_every_rule_holds_on_several_workers_through_a_crash_and_a_clock_change(
    sandbox, tmp_path
):
    """In Paris, 02:30 comes twice on the 29th, at 00:30 and at 01:30 UTC."""
    ledger, hold = Ledger(tmp_path), tmp_path / "hold"
    hold.touch()
    options = {"url": sandbox.url, "schema": sandbox.schema, "lease": 2}
    rules = {name: {"overlap": name} for name in ("allow", "skip", "wait")}
    rules |= {"paused": {}, "made-up": {"catch_up": 2 * HOUR}}

    async def ran(name):
        return sorted(run.id[-12:-4] for run in await client.list(id_prefix=f"{name}@"))

    async def reach(moment):
        async def all_ticked():
            return all(
                each.paused or each.next_at > at(moment) for each in await client.schedules()
            )

        await skip_to(sandbox, moment)
        await until(all_ticked)

    async def all_ended():
        return not any(each.unfinished for each in await client.schedules())

    await go_to(sandbox, "10-28T23:00")
    async with Engine(sandbox.url, schema=sandbox.schema, workflows=[]) as client:
        for name, rule in rules.items():
            await client.schedule(name, tick(), cron="30 * * * *", tz=PARIS, **rule)
        await client.schedule("nightly", tick(), cron="30 2 * * *", tz=PARIS, catch_up=9 * HOUR)
        await client.pause_schedule("paused")
        with Workers("service.service_capacity:TICKS", tmp_path, **options) as workers:
            crew = [await each.ready() for each in [workers.spawn() for _ in range(3)]]
            await reach("10-28T23:30")
            [(_, _, busy, _), *_] = await until(ledger.read)
            await skip_to(sandbox, "10-29T00:30")
            next(each for each in crew if each.pid == busy).kill()  # about when it would tick
            await reach("10-29T00:30")
            await reach("10-29T01:30")
            assert await client.count(id_prefix="wait@", status=["queued"]) >= 2
            hold.unlink()
            await until(all_ended)
            waited = (await client.list(id_prefix="wait@"))[::-1]
            steps = [(await client.handle(run.id).timeline()).entries[0] for run in waited]
            assert [each.ended_at for each in steps] == sorted(each.ended_at for each in steps)
            await reach("10-29T05:00")
            await until(all_ended)
            await client.resume_schedule("paused")

            early, late = ["28T23:30", "29T00:30", "29T01:30"], ["29T03:30", "29T04:30"]
            assert await ran("allow") == await ran("wait") == [*early, late[1]]
            assert await ran("skip") == [early[0], late[1]]
            assert await ran("made-up") == early + late
            assert await ran("nightly") == ["29T00:30"]
            assert await ran("paused") == []
            await client.purge(0)
            began, span = ledger.size(), (at("10-28T23:00"), at("10-29T05:00"))
            for name in *rules, "nightly":
                await results(await client.backfill(name, *span))
    starts = Counter(what for kind, what, *_ in ledger.read(began) if kind == "start")
    assert starts == {
        "28 23:30": 1, "29 00:30": 2, "29 01:30": 2, "29 02:30": 5, "29 03:30": 4, "29 04:30": 1,
    }  # fmt: skip


@pytest.mark.one_server("it restores a schema of its own")
async def test_a_tick_that_release_0_1_ran_is_not_backfilled(database_url, schema, open_engine):
    await restore(cases, database_url, schema)
    client = await open_engine()
    await client.handle("yearly@2020-01-01T00:00:00Z").cancel(force=True)
    await client.purge(0)
    assert await client.list(id_prefix="yearly@") == []
    years = [datetime(year, 1, 1, tzinfo=UTC) for year in (2019, 2021)]
    assert [each.id[7:11] for each in await client.backfill("yearly", *years)] == ["2019", "2021"]
