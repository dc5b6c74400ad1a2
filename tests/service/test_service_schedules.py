"""`engine.schedule`. The sandbox's clock only goes forward, so the dates are far ahead."""

import asyncio
import time
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from structlog.testing import capture_logs
from support.proxy import Proxy
from support.sql import execute
from support.workers import until

from everystep import Engine, Limit, receive, workflow
from everystep.model import cron as crontab
from everystep.store.schedules import Schedules
from everystep.worker.cron import BATCH

PARIS = "Europe/Paris"  # in 2090, 02:00 to 03:00 is skipped on 26 March and repeated on 29 October


@workflow
async def report(kind="daily"):
    return kind


def at(text):
    return datetime.fromisoformat(f"2090-{text}").replace(tzinfo=UTC)


async def go_to(sandbox, text):
    await sandbox.advance(at(text) - await sandbox.now())


async def skip_to(sandbox, text):
    """Move the clock in one jump, which is all that workers see of having been down."""
    jump = f"update {sandbox.schema}.clock set shift = $1::timestamptz - now()"
    await execute(sandbox.url, jump, at(text))


async def ticks(engine):
    return sorted(run.id.partition("@2090-")[2][:11] for run in await engine.list())


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 30 2 * * *"])
@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("03-24T12:00", "03-27T12:00", ["03-25T01:30", "03-26T01:00", "03-27T00:30"]),
        ("10-27T12:00", "10-30T12:00", ["10-28T00:30", "10-29T00:30", "10-30T01:30"]),
    ],
    ids=["skipped", "repeated"],
)
async def test_a_time_of_day_runs_once_across_a_clock_change(sandbox, cron, start, end, expected):
    await go_to(sandbox, start)
    await sandbox.schedule("nightly", report(), cron=cron, tz=PARIS)
    await go_to(sandbox, end)
    assert await ticks(sandbox) == expected
    assert {run.status for run in await sandbox.list()} == {"done"}


@pytest.mark.parametrize("day", ["03-26", "10-29"])
async def test_an_hourly_schedule_follows_real_time_across_a_clock_change(sandbox, day):
    await go_to(sandbox, f"{day}T00:00")
    await sandbox.schedule("hourly", report(), cron="30 * * * *", tz=PARIS)
    await go_to(sandbox, f"{day}T03:00")
    assert await ticks(sandbox) == [f"{day}T0{hour}:30" for hour in range(3)]


@pytest.mark.parametrize(
    ("back", "expected"),
    [
        ("10-28T12:00", ["10-28T00:30", "10-29T00:30", "10-30T01:30"]),
        ("10-29T01:10", ["10-29T00:30", "10-30T01:30"]),
    ],
    ids=["at noon", "in the repeated hour"],
)
async def test_of_missed_ticks_only_the_latest_runs(sandbox, back, expected):
    await go_to(sandbox, "10-25T12:00")
    await sandbox.schedule("nightly", report(), cron="30 2 * * *", tz=PARIS)
    await skip_to(sandbox, back)
    await sandbox.schedule("nightly", report(), cron="30 2 * * *", tz=PARIS)
    await go_to(sandbox, "10-30T12:00")
    assert await ticks(sandbox) == expected


async def test_three_schedulers_start_one_run_for_each_tick(sandbox):
    await go_to(sandbox, "01-01T00:30")
    first, second, third = engines = [
        Engine(sandbox.url, schema=sandbox.schema, workflows=[report]) for _ in range(3)
    ]
    async with first, second, third:
        await asyncio.gather(*(e.schedule("hourly", report(), cron="@hourly") for e in engines))
        for hour in 1, 2:
            await skip_to(sandbox, f"01-01T0{hour}:00")
            await until(lambda hour=hour: sandbox.list(id_prefix=f"hourly@2090-01-01T0{hour}"))
    assert await ticks(sandbox) == ["01-01T01:00", "01-01T02:00"]


async def test_a_schedule_can_be_changed_and_removed(sandbox):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("report", report("old"), cron="@hourly")
    await sandbox.schedule("report", report("new"), cron="@daily")
    await go_to(sandbox, "01-02T12:00")
    assert [await sandbox.unschedule("report") for _ in range(2)] == [True, False]
    await sandbox.advance(timedelta(days=3))
    assert await ticks(sandbox) == ["01-02T00:00"]
    assert await sandbox.handle("report@2090-01-02T00:00:00Z").result() == "new"


async def test_a_limit_keeps_ticks_from_overlapping(sandbox):
    @workflow(limit=Limit(1))
    async def slow():
        await receive("go")

    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("slow", slow(), cron="@hourly")
    await go_to(sandbox, "01-01T02:30")
    assert [run.status for run in await sandbox.list()] == ["queued", "parked"]


async def test_a_schedule_that_this_worker_cannot_read_stops_no_other(sandbox):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("odd", report(), cron="@hourly")
    await execute(sandbox.url, f"update {sandbox.schema}.schedules set tz = 'Mars/Olympus'")
    await sandbox.schedule("sound", report(), cron="@hourly")
    with capture_logs() as logs:
        await skip_to(sandbox, "01-01T01:30")
        runs = await until(lambda: logs and sandbox.list())
    assert [run.id for run in runs] == ["sound@2090-01-01T01:00:00Z"]
    assert [log["schedule"] for log in logs if log["event"] == "schedule.unreadable"] == ["odd"]


async def test_a_mistaken_schedule_is_refused_when_it_is_declared(sandbox):
    for options, message in [
        ({"cron": "every day"}, "not a cron expression"),
        ({"cron": ""}, "not a cron expression"),
        ({"cron": "*/0 * * * *"}, "not a cron expression"),
        ({"cron": "0 0 30 2 *"}, "not a cron expression"),
        ({"cron": "@daily", "tz": "Paris"}, "not a time zone"),
        ({"cron": "@daily", "tz": "Europe"}, "not a time zone"),
        ({"cron": "@daily", "tz": "localtime"}, "'localtime' is not a time zone: it would differ"),
        ({"cron": "@daily", "tz": "posixrules"}, "not a time zone"),
        ({"cron": "@daily", "tz": UTC}, "take text"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            await sandbox.schedule("bad", report(), **options)
    assert not await sandbox.unschedule("bad")


@pytest.mark.parametrize("expression", ["0 * * * *", "*/20 2 * * *", "45 */2 * * *", "* 1 * * *"])
@pytest.mark.parametrize(
    ("tz", "change"),
    [
        (PARIS, "03-26T01:00"),
        (PARIS, "10-29T01:00"),
        ("Australia/Lord_Howe", "04-01T15:00"),  # back by half an hour
        ("Australia/Lord_Howe", "09-30T15:30"),
        ("Antarctica/Troll", "10-29T01:00"),  # back by two hours
    ],
)
def test_real_time_ticks_are_all_the_moments_at_which_the_clocks_match(expression, tz, change):
    zone, minute = ZoneInfo(tz), timedelta(minutes=1)
    assert at(change).astimezone(zone).dst() != (at(change) - minute).astimezone(zone).dst()
    fields = CronSim(expression, at(change))
    moments = [at(change) + n * minute for n in range(-3000, 3000)]
    matching = [
        moment
        for moment in moments
        if (wall := moment.astimezone(zone)).hour in fields.hours and wall.minute in fields.minutes
    ]
    for now in moments[2800:3200:5]:
        following = bisect_right(matching, now)
        expected = matching[following - 1], matching[following]
        assert crontab.ticks_around(expression, tz, moments[0], now) == expected
        assert crontab.tick_after(expression, tz, now) == expected[1]


def test_times_that_are_always_skipped_are_refused():
    with pytest.raises(ValueError, match="never comes due"):
        crontab.tick_after("* 2 * 3 0L", PARIS, at("01-01T00:00"))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("0 9 ? * Monday", "0 9 * * 1"),
        ("0 0 9 15 * ?", "0 9 15 * *"),
        ("0 9 * * SAT-SUN", "0 9 * * 0,6"),
        ("0 9 * * mon-sun", "0 9 * * *"),
        ("0 9 * * Friday-Monday", "0 9 * * 0,1,5,6"),
        ("0 9 * * 7-2", "0 9 * * 0-2"),
        ("0 9 * * FRI-TUE/2", "0 9 * * 5,0,2"),
        ("0 9 * * Tues, Thurs", "0 9 * * 2,4"),
        ("0 9 * * FRIL", "0 9 * * 5L"),
        ("0 9 * * Monday#2", "0 9 * * 1#2"),
        ("0 9 L November-feb *", "0 9 L 11,12,1,2 *"),
        ("0 9 1 April,JUL,Sept *", "0 9 1 4,7,9 *"),
        ("0 22-2 * * *", "0 22,23,0,1,2 * * *"),
    ],
)
def test_other_spellings_of_an_expression_mean_the_same_ticks(written, plain):
    moment = at("01-01T00:00")
    for expected in islice(CronSim(plain, moment), 30):
        moment = crontab.tick_after(written, "UTC", moment)
        assert moment == expected


@pytest.mark.parametrize(
    "written", ["0 12 * * ? *", "0 9 * * Mondays", "0 9 * Monday *", "0 24-2 * * *", "0 9 * * 8-1"]
)
def test_an_expression_that_only_looks_right_is_refused(written):
    with pytest.raises(ValueError, match="not a cron expression"):
        crontab.tick_after(written, "UTC", at("01-01T00:00"))


async def test_a_zone_may_be_written_in_any_case(sandbox):
    for tz in "utc", "europe/paris", "AMERICA/PORT-AU-PRINCE":
        await sandbox.schedule(tz, report(), cron="@daily", tz=tz)
    zones = [each.tz for each in await sandbox.schedules()]
    assert zones == ["America/Port-au-Prince", PARIS, "UTC"]


async def test_missed_ticks_are_logged(sandbox):
    await go_to(sandbox, "01-01T00:30")
    await sandbox.schedule("hourly", report(), cron="@hourly")
    with capture_logs() as logs:
        await go_to(sandbox, "01-01T02:30")
        await skip_to(sandbox, "01-01T05:30")
        [log] = await until(lambda: logs)
    assert (log["event"], log["schedule"]) == ("schedule.ticks_skipped", "hourly")
    assert (log["first"], log["until"]) == ("2090-01-01T03:00:00Z", "2090-01-01T05:00:00Z")


@pytest.mark.slow
async def test_a_worker_that_is_held_up_runs_every_tick(open_engine):
    engine = await open_engine(report)
    await engine.schedule("often", report(), cron="* * * * * *")
    [schedule] = await engine.schedules()
    time.sleep(2.1)

    async def three_runs():
        return runs if len(runs := await engine.list()) >= 3 else None

    times = sorted(datetime.fromisoformat(run.id[6:]) for run in await until(three_runs))
    assert times[0] <= schedule.next_at
    assert times[-1] - times[0] == timedelta(seconds=len(times) - 1)


@pytest.mark.slow
async def test_a_thousand_schedules_far_away_start_in_a_few_bounded_batches(
    open_engine, database_url, schema, stack, monkeypatch
):
    @workflow
    async def unrelated():
        pass

    async def counted(self, ticks, tick=Schedules.tick):
        batches.append(len(ticks))
        return await tick(self, ticks)

    async def all_started():
        return len(await client.list(limit=2000)) == 1000

    batches = []
    monkeypatch.setattr(Schedules, "tick", counted)
    client = await open_engine()
    await asyncio.gather(*(client.schedule(f"s{n}", report(), cron="@yearly") for n in range(1000)))
    proxy = await stack.enter_async_context(Proxy(database_url, delay=0.01))
    for _ in range(2):
        await open_engine(unrelated, url=proxy.url)
    await execute(database_url, f"update {schema}.schedules set next_at = now()")
    await until(all_started)
    assert max(batches) == BATCH
    assert len(batches) <= 10
