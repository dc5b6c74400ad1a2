import asyncio
import contextlib

import pytest

from everystep import Cancelled, parallel, race, receive, saga, sleep, step, workflow


async def test_branches_interleave_on_replay_as_they_did_live(sandbox, note, gate):
    passes = []

    async def branch(order, name, first):
        await first
        order.append(f"{name}1")
        await note(name)
        order.append(f"{name}2")
        if name == "quick":
            gate.opened.set()

    @workflow
    async def flow():
        order = []
        slow = step("slow", gate.pass_through)
        await parallel(branch(order, "slow", slow), branch(order, "quick", note("q")))
        passes.append(order)
        await receive("go")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("go")
    await handle.result()
    assert passes == 2 * [["quick1", "quick2", "slow1", "slow2"]]


async def test_every_branch_ends_and_the_first_failure_is_raised_with_notes(
    sandbox, note, fail, done
):
    async def late(call):
        await sleep("later", 0.01)
        await call

    @workflow
    async def flow():
        await parallel(late(fail("first")), fail("second"), late(note("ended")))

    with pytest.raises(ValueError, match="first") as raised:
        await sandbox.run(flow())
    assert raised.value.__notes__ == ["Branch 1.1 also failed: ValueError: second"]
    assert done == ["ended"]


async def test_return_exceptions_puts_failures_among_the_results(sandbox, note, fail):
    @workflow
    async def flow():
        ok, error = await parallel(note(1), fail(), return_exceptions=True)
        return ok, repr(error), await parallel()

    assert await sandbox.run(flow()) == (1, "ValueError('no')", ())


async def test_a_limit_caps_the_open_branches(sandbox):
    running, peak = set(), []

    @step
    async def work(i):
        running.add(i)
        peak.append(len(running))
        await asyncio.sleep(0.002)
        running.remove(i)
        return i

    @workflow
    async def flow():
        return await parallel(*(work(i) for i in range(20)), limit=3)

    assert await sandbox.run(flow()) == tuple(range(20))
    assert max(peak) == 3


async def test_fail_fast_cancels_open_branches_and_starts_no_more(sandbox, note, fail, done):
    async def waits():
        try:
            await receive("never")
        except Cancelled:
            await note("cleaned")
            raise

    async def later():
        await note("started")

    @workflow
    async def flow():
        await parallel(waits(), fail(), later(), limit=2, fail_fast=True)

    with pytest.raises(ValueError, match="no"):
        await sandbox.run(flow())
    assert done == ["cleaned"]


@workflow
async def approval():
    won = await race("decide", receive("approve"), sleep("deadline", 60))
    await receive("end")
    return won


async def test_an_event_that_beat_a_timer_still_wins_after_the_timer_expires(sandbox):
    handle = await sandbox.start(approval())
    await sandbox.settle()
    await handle.send("approve", "yes")
    await sandbox.advance(120)
    await handle.send("end")
    assert await handle.result() == (0, "yes")


async def test_a_timer_wins_a_race_that_no_event_joins(sandbox):
    handle = await sandbox.start(approval())
    await sandbox.advance(61)
    await handle.send("approve")
    await handle.send("end")
    assert await handle.result() == (1, None)


async def test_a_race_between_two_ready_events_consumes_one(sandbox):
    @workflow
    async def flow():
        await receive("go")
        return [await race("either", receive("a"), receive("b")) for _ in range(4)]

    handle = await sandbox.start(flow())
    for value, name in enumerate("baab"):
        await handle.send(name, value)
    await handle.send("go")
    assert sorted(value for _, value in await handle.result()) == [0, 1, 2, 3]


async def test_a_race_raises_if_the_first_to_end_fails(sandbox, fail):
    @workflow
    async def flow():
        await race("first", receive("never"), fail())

    with pytest.raises(ValueError, match="no"):
        await sandbox.run(flow())


async def test_a_losers_undo_is_finished_after_a_crash(sandbox, note, done, gate):
    @step
    async def undo():
        await gate.pass_through()
        done.append("undone")

    async def loser():
        async with saga() as legs:
            await legs.run("leg", note("leg"), undo=undo())
            await receive("never")

    @workflow
    async def flow():
        index, _ = await race("race", loser(), receive("win"))
        return await note(index)

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("win")
    await gate.entered.wait()
    await sandbox.restart()
    gate.opened.set()
    assert await handle.result() == 1
    assert done == ["leg", "undone", 1]


async def test_a_loser_that_swallows_its_cancel_does_not_win(sandbox, note):
    async def stubborn():
        with contextlib.suppress(Cancelled):
            await receive("never")
        return "late"

    @workflow
    async def flow():
        return await race("race", stubborn(), note("quick"))

    assert await sandbox.run(flow()) == (1, "quick")
