"""The test kit, as users' tests use it."""

import asyncio
import functools
import itertools
import os
import subprocess
import sys
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest
from support.sql import fetchval

from everystep import (
    EverystepError,
    Retry,
    child,
    context,
    continue_as,
    now,
    once,
    parallel,
    receive,
    saga,
    sleep,
    step,
    workflow,
)
from everystep.testing import Sandbox, step_context

DAY = timedelta(days=1)


@step
async def charge(cents):
    raise AssertionError("a test must not charge")


@step
def double(n):
    return 2 * n


@step
async def note(what):
    context.current().resources.append(what)


@workflow
async def pay(cents):
    return await charge(cents), await double(cents)


@workflow
async def order():
    return await child("pay", pay(5))


@pytest.mark.one_server("there the tests keep a sandbox's schema, to use it again")
async def test_a_step_is_stubbed_by_a_value_or_a_function(database_url):
    async with Sandbox({charge: "receipt", double: lambda n: -n}, url=database_url) as sandbox:
        assert await sandbox.run(pay(5)) == ("receipt", -5)
        sandbox.stub(charge, mock := AsyncMock(return_value="mocked"))
        sandbox.stub(double, AsyncMock(return_value=0))
        assert await sandbox.run(pay(7)) == ("mocked", 0)
        mock.assert_awaited_once_with(7)
    left = "select count(*) from pg_namespace where nspname = $1"
    assert await fetchval(database_url, left, sandbox.schema) == 0


async def test_a_stub_may_be_an_error_and_keeps_the_steps_retries(sandbox):
    @step(retry=Retry(3, delay=DAY))
    async def ping(): ...

    @workflow
    async def pinging():
        return await ping()

    sandbox.stub(ping, ConnectionError("down"))
    run = await sandbox.start(pinging())
    await sandbox.settle()
    sandbox.stub(ping, lambda: context.current().attempt)
    await sandbox.advance(2 * DAY)
    assert await run.result(0) == 2


async def test_a_stub_stands_in_inside_another_step_and_under_a_wrapper(sandbox):
    @functools.wraps(charge)
    async def logged(cents):
        return "logged", await charge(cents)

    @step
    async def outer():
        return await charge(1), await charge(2), await double(3)

    @step
    def in_a_thread():
        return double(4)

    @workflow
    async def flow():
        return await outer(), await in_a_thread(), await step("pay", logged, 5)

    sandbox.stub(charge, lambda cents: f"stub{cents}")
    sandbox.stub(double, lambda n: -n)
    assert await sandbox.run(flow()) == (("stub1", "stub2", -3), -4, ("logged", "stub5"))
    assert await double(1) == 2


async def test_a_stub_that_calls_its_own_step_gets_the_real_one(sandbox):
    @step
    async def quote(n):
        return await double(n)

    @step
    async def outer():
        return await quote(1), await quote(2)

    @workflow
    async def flow():
        return await quote(3), await double(4), await outer()

    sandbox.stub(quote, lambda n: quote(10 * n))
    sandbox.stub(double, lambda n: double(n) + 1)
    assert await sandbox.run(flow()) == (61, 9, (21, 41))

    async def spy(n):
        return -await double(n)

    sandbox.stub(double, spy)
    assert await sandbox.run(flow()) == (-60, -8, (-20, -40))


async def test_a_child_workflow_is_stubbed(sandbox):
    sandbox.stub(pay, lambda cents: f"paid {cents}")
    assert await sandbox.run(order()) == "paid 5"
    sandbox.stub(pay, LookupError)
    with pytest.raises(LookupError):
        await sandbox.run(order())
    with pytest.raises(TypeError, match="itself"):
        sandbox.stub("pay", 1)


async def test_settle_waits_for_children_and_successors(sandbox):
    @workflow
    async def last():
        await receive("approval")

    @workflow
    async def first():
        await child("pay", pay(1))
        await continue_as(last())

    sandbox.stub(charge, None)
    run = await sandbox.start(first())
    await sandbox.settle()
    assert (await run.info()).waiting_on == ["approval"]


async def test_settle_names_the_step_that_does_not_end(sandbox):
    began = asyncio.Event()

    async def hang(cents):
        began.set()
        await asyncio.Event().wait()

    sandbox.stub(charge, hang)
    await sandbox.start(pay(1))
    await began.wait()
    with pytest.raises(TimeoutError, match=r"still running: \['1'\]"):
        await sandbox.settle(0.05)


async def test_advance_follows_timers_that_are_short_enough_to_fire_by_themselves(sandbox):
    @workflow
    async def restless():
        for turn in range(12):
            await sleep("nap", 0.001 * (1 + turn % 6))
        await sleep("night", 3600)

    for _ in range(5):
        handle = await sandbox.start(restless())
        await sandbox.advance(DAY)
        assert (await handle.info()).status == "done"


async def test_advance_fires_timers_and_schedules_in_order_each_at_its_time(sandbox):
    @workflow
    async def alarm(hours):
        await sleep("wait", midnight + timedelta(hours=hours))
        await note((hours, (await now() - midnight) // timedelta(hours=1)))

    @workflow
    async def daily():
        await note(("daily", (await now() - midnight) // timedelta(hours=1)))

    sandbox.resources = []
    midnight = (await sandbox.now()).replace(hour=0, minute=0, second=0, microsecond=0) + DAY
    await sandbox.advance(midnight - await sandbox.now())
    await sandbox.schedule("daily", daily(), cron="0 12 * * *")
    for hours in 40, 3, 20, 49:
        await sandbox.start(alarm(hours))
    await sandbox.advance(2 * DAY)
    assert sandbox.resources == [(3, 3), ("daily", 12), (20, 20), ("daily", 36), (40, 40)]


async def test_restart_cuts_a_step_off_and_replays_the_run(sandbox):
    began, calls = asyncio.Event(), itertools.count()

    async def hang_once(n):
        if not next(calls):
            began.set()
            await asyncio.Event().wait()
        return "second try"

    sandbox.stub(charge, mock := AsyncMock(return_value=1))
    sandbox.stub(double, hang_once)
    run = await sandbox.start(pay(1))
    await began.wait()
    await sandbox.restart()
    assert await run.result() == (1, "second try")
    assert mock.await_count == 1


async def test_a_deployed_child_is_not_replaced_by_the_one_that_old_code_starts(sandbox):
    @workflow(name="pay")
    async def new_pay(cents):
        return "new"

    await sandbox.restart([new_pay])
    assert await sandbox.run(order()) == "new"


async def test_crash_everywhere_reports_the_steps_that_ran_twice(sandbox):
    @step(transaction=True)
    async def book(): ...

    @workflow
    async def busy():
        await book(everystep_id="book")
        await parallel(double(1), child("pay", pay(2)), everystep_id="f")
        return await once("mail", note, "mail"), await receive("approval")

    sandbox.resources = []
    sandbox.stub(charge, None)
    report = await sandbox.crash_everywhere(busy, events={"approval": "yes"})
    assert report.result == (None, "yes")
    assert report.repeated == {"book", "f.0.1", "pay/1", "pay/2"}
    assert report.blocked == {"mail"}
    assert sandbox.resources == ["mail"] * 3  # once in each of the three runs


async def test_crash_everywhere_sees_a_failing_saga_undone(sandbox):
    @workflow
    async def failing():
        async with saga() as legs:
            await legs.run("one", double(1), undo=note("undone"))
            await legs.run("two", charge(1))

    sandbox.resources = []
    sandbox.stub(charge, ValueError("declined"))
    report = await sandbox.crash_everywhere(failing)
    assert repr(report.error) == "ValueError('declined')"
    assert report.repeated == {"one", "two", "one.undo"}


async def test_crash_everywhere_finds_a_body_that_differs_on_replay(sandbox):
    passes = itertools.count()

    @workflow
    async def unstable_argument():
        await double(next(passes))
        await sleep("nap", DAY)

    @workflow
    async def unstable_result():
        await double(1)
        return next(passes)

    with pytest.raises(AssertionError, match="other arguments"):
        await sandbox.crash_everywhere(unstable_argument)
    with pytest.raises(AssertionError, match="With a crash before each commit"):
        await sandbox.crash_everywhere(unstable_result)


async def test_crash_everywhere_says_which_event_is_missing(sandbox):
    @workflow
    async def waits():
        await receive("approval")

    with pytest.raises(AssertionError, match=r"\['approval'\]. Pass events="):
        await sandbox.crash_everywhere(waits)


async def test_step_context_gives_a_step_its_context_without_a_run():
    @step
    def tag():
        here = context.current()
        here.publish({"at": here.attempt})
        return here.outcomes.latest("vm")["result"], here.outcomes["ip"]["error"]["type"]

    outcomes = {"vm": "first", "vm#2": "second", "ip": OSError()}
    with step_context(attempt=2, outcomes=outcomes) as given:
        assert await tag() == ("second", "OSError")
    assert given.published == [{"at": 2}]
    with pytest.raises(EverystepError, match="step_context"):
        await tag()


USERS_CODE = """
from datetime import timedelta
from everystep import saga, sleep, step, workflow

@step
async def charge(user): raise RuntimeError("the real card")
@step
async def provision(user): return f"vm-{user}"
@step
async def release(vm): ...

@workflow
async def trial(user):
    async with saga() as legs:
        await legs.run("provision", provision(user), undo=release)
        await sleep("trial", timedelta(days=30))
        return await legs.run("charge", charge(user))
"""
USERS_TEST = """
from datetime import timedelta
import pytest
from billing import charge, trial

@pytest.mark.asyncio
async def test_trial(sandbox):
    sandbox.stub(charge, "receipt")
    run = await sandbox.start(trial("u1"))
    await sandbox.advance(timedelta(days=29))
    assert (await run.info()).waiting_on == ["trial"]
    await sandbox.advance(timedelta(days=1))
    assert await run.result(timeout=0) == "receipt"

    report = await sandbox.crash_everywhere(lambda: trial("u2"))
    assert (report.result, report.repeated) == ("receipt", {"provision", "charge"})
"""


@pytest.mark.slow
def test_a_users_own_project_gets_the_fixture_with_no_setup(tmp_path):
    (tmp_path / "billing.py").write_text(USERS_CODE)
    (tmp_path / "test_billing.py").write_text(USERS_TEST)
    command = [sys.executable, "-m", "pytest", "-q"]
    environment = os.environ | {"EVERYSTEP_URL": "never used"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
