"""Rewinding runs in every state, with their limits and timers."""

import asyncio

import pytest
from support.runs import DAY, settled
from support.sql import fetchval
from support.workers import until

from everystep import (
    Limit,
    RunCancelled,
    RunConflict,
    context,
    continue_as,
    parallel,
    patched,
    race,
    receive,
    sleep,
    step,
    workflow,
)


async def test_the_step_in_flight_is_stopped_before_the_run_goes_on(sandbox, gate, price, code):
    seen = []

    async def ship(amount):
        seen.append(f"ship {amount}")
        try:
            await (gate.pass_through() if amount == 1 else asyncio.sleep(0))
        except asyncio.CancelledError:
            seen.append("stopped")
            raise
        return amount

    @workflow
    async def flow():
        return await step("ship", ship, await step("price", price))

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    code["price"] = 2
    assert await (await handle.rewind("price")).result() == 2
    assert seen == ["ship 1", "stopped", "ship 2"]


async def test_a_run_that_commits_without_a_pause_can_be_rewound(sandbox, price, code):
    busy = asyncio.Event()

    async def turn(n):
        if n == 50:
            busy.set()

    @workflow
    async def flow():
        amount, n = await step("price", price), 0
        while amount == 1:
            await step("turn", turn, n := n + 1)
        return amount

    handle = await sandbox.start(flow())
    await busy.wait()
    code["price"] = 2
    assert await (await handle.rewind("price")).result() == 2
    assert list(await handle.outcomes()) == ["price"]


@pytest.mark.parametrize("force", [False, True])
async def test_a_cancel_after_the_key_is_taken_back(sandbox, note, force):
    @workflow
    async def flow():
        await step("first", note, "first")
        return await receive("go")

    handle = await settled(sandbox, flow())
    await handle.cancel(force)
    await sandbox.settle()
    await handle.rewind("first")
    await handle.send("go", 7)
    assert await handle.result() == 7
    marks = (await handle.timeline()).marks
    assert [mark.set_aside.action for mark in marks[:-1]] == ([] if force else ["rewind"])
    assert marks[-1].value["reason"] == ("force" if force else "cancel")


async def test_a_cancel_before_the_key_stays(sandbox, note, done):
    @workflow
    async def flow():
        try:
            await receive("go")
        finally:
            await step("clean", note, "clean")

    handle = await settled(sandbox, flow())
    await handle.cancel()
    await sandbox.settle()
    for into in None, "copy":
        with pytest.raises(RunCancelled):
            await (await handle.rewind("clean", into=into)).result()
    assert done == ["clean"] * 3


async def test_timeouts_start_afresh_and_a_sleep_that_is_over_does_not(sandbox, note):
    async def work():
        await step("begin", note, 0)
        await step("work", note, 1)
        await sleep("pause", 60)

    @workflow(timeout=3 * DAY)
    async def flow():
        async with asyncio.timeout(2 * DAY):
            both = parallel(sleep("long", DAY), work(), everystep_id="both")
            return (await race("race", sleep("deadline", 1.5 * DAY), both))[0]

    handle = await settled(sandbox, flow())
    await sandbox.advance(10 * DAY)
    assert await handle.result() == 1
    await handle.rewind("race.1.both.1.pause")
    await sandbox.advance(61)
    assert await handle.result(0) == 1


async def test_an_ended_run_takes_its_unique_value_back_if_that_is_free(sandbox, note):
    @workflow
    async def flow():
        await step("first", note, "first")
        await receive("go")

    first = await settled(sandbox, flow(), unique="doc")
    await first.send("go")
    await first.result()
    second = await settled(sandbox, flow(), "second", unique="doc")
    for dry_run in True, False:
        with pytest.raises(RunConflict, match="has its unique value"):
            await first.rewind("first", dry_run=dry_run)
    await (await first.rewind("first", into="copy")).result()
    await second.cancel(force=True)
    await sandbox.settle()
    await (await first.rewind("first")).result()


async def test_permits_of_steps_that_are_set_aside_are_given_back(sandbox, gate, note):
    @step(limit=Limit(1))
    async def scarce():
        await gate.pass_through()

    @workflow(limit=Limit(1))
    async def flow():
        await step("first", note, "first")
        await parallel(scarce(), scarce())

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await handle.rewind("first")
    gate.opened.set()
    await handle.result()
    await (await handle.rewind("first")).result()
    await sandbox.settle()
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.permits") == 0


async def test_a_scheduled_run_waits_for_the_one_that_is_unfinished(sandbox, note, done):
    @workflow
    async def flow():
        await step("first", note, context.current().run_id)
        await receive("go")

    await sandbox.schedule("yearly", flow(), cron="0 0 1 1 *", overlap="wait")
    first = await sandbox.trigger("yearly", id="first")
    await first.send("go")
    await first.result()
    second = await sandbox.trigger("yearly", id="second")
    await sandbox.settle()
    await first.rewind("first")
    await sandbox.settle()
    assert done == ["first", "second"]
    await second.send("go")
    await first.result()
    assert done == ["first", "second", "first"]


@pytest.mark.parametrize("limit", [None, Limit(5)])
@pytest.mark.parametrize("action", ["resume", "rewind"])
async def test_a_scheduled_run_that_has_continued_waits_its_turn_again(
    sandbox, code, action, limit
):
    def check():
        if code["price"] == 1:
            raise ValueError("no price")

    @workflow(limit=limit)
    async def laps(left):
        if left:
            await continue_as(laps(left - 1))
        await receive("go")
        await step("check", check)
        await receive("end")

    async def statuses():
        await sandbox.settle()
        return [(await each.info()).status for each in runs]

    await sandbox.schedule("yearly", laps(2), cron="0 0 1 1 *", overlap="wait")
    runs = [await sandbox.trigger("yearly", id="first")]
    await runs[0].send("go")
    assert await statuses() == ["failed"]
    runs.append(await sandbox.trigger("yearly", id="second"))
    assert await statuses() == ["failed", "parked"]
    code["price"] = 2
    await (runs[0].resume() if action == "resume" else runs[0].rewind("check"))
    assert await statuses() == ["queued", "parked"]
    await runs[1].cancel()
    runs.append(await sandbox.trigger("yearly", id="third"))
    assert await statuses() == ["parked", "cancelled", "queued"]
    await runs[0].send("end")
    assert await statuses() == ["done", "cancelled", "parked"]
    await runs[0].rewind("check")
    assert await statuses() == ["queued", "cancelled", "parked"]
    await runs[2].cancel()
    assert await statuses() == ["done", "cancelled", "cancelled"]


async def test_a_long_step_from_before_the_key_keeps_its_checkpoint(sandbox, gate, note):
    async def export():
        if checkpoint := context.current().checkpoint:
            return checkpoint
        context.current().heartbeat("half way")
        await gate.pass_through()

    async def beside():
        await receive("go")
        await step("later", note, "later")

    @workflow
    async def flow():
        return (await parallel(step("export", export), beside(), everystep_id="both"))[0]

    handle = await sandbox.start(flow())
    saved = f"select count(*) from {sandbox.schema}.attempts where checkpoint is not null"
    await until(lambda: fetchval(sandbox.url, saved))
    await handle.send("go")

    async def is_recorded():
        return "both.1.later" in await handle.outcomes()

    await until(is_recorded)
    assert await (await handle.rewind("both.1.later")).result() == "half way"


async def test_only_the_history_since_the_last_continue_as_can_be_rewound(sandbox, note, done):
    @workflow
    async def flow(turn):
        if turn == 0:
            await step("early", note, "early")
            await continue_as(flow(1))
        await step("late", note, turn)

    handle = await settled(sandbox, flow(0))
    with pytest.raises(RunConflict, match="nothing at 'early'"):
        await handle.rewind("early")
    await (await handle.rewind("late")).result()
    await (await handle.rewind("late", into="copy")).result()
    assert done == ["early", 1, 1, 1]


async def test_a_patch_after_the_key_is_taken_and_a_key_has_both_its_names(sandbox, note, done):
    @workflow(name="flow")
    async def old():
        await step("a", note, "a")
        await step("b", note, "b")
        await receive("go")

    @workflow(name="flow", renamed={"a": "first"})
    async def new():
        await step("first", note, "a")
        if await patched("fix"):
            await step("fixed", note, "fixed")
        await step("b", note, "b")
        await receive("go")

    handle = await settled(sandbox, old())
    await sandbox.restart([new])
    await handle.send("go")
    await handle.result()
    assert await handle.rewind("a", dry_run=True) == await handle.rewind("first", dry_run=True)
    await (await handle.rewind("b")).result()
    assert done == ["a", "b", "fixed", "b"]
