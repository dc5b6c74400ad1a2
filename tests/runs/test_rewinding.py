"""`handle.rewind` on one run. Its children and their parents are in test_rewinding_families.py."""

import asyncio

import pytest
from rewinding_kit import DAY, ended
from support.sql import fetchval

from everystep import (
    Limit,
    RunBlocked,
    RunCancelled,
    RunConflict,
    RunNotFound,
    context,
    continue_as,
    once,
    parallel,
    patched,
    race,
    receive,
    saga,
    send,
    sleep,
    spawn,
    step,
    workflow,
)


async def test_an_ended_run_goes_on_from_the_key_with_todays_code(sandbox, order, code, done):
    handle = await ended(sandbox, order())
    code["price"] = 2
    assert await handle.rewind("price", dry_run=True) == ["price", "charge"]
    assert await handle.result() == "charge 1"
    assert await (await handle.rewind("price")).result() == "charge 2"
    assert done == ["reserve", "price", "charge 1", "price", "charge 2"]


async def test_a_copy_goes_on_and_the_original_is_untouched(sandbox, order, code, done):
    handle = await ended(sandbox, order(), tags={"customer": "7"}, priority=3)
    before = await handle.info(), (await handle.timeline()).entries
    code["price"] = 2
    copy = await handle.rewind("price", into="copy")
    assert (copy.id, await copy.result(), done.count("reserve")) == ("copy", "charge 2", 1)
    assert (await handle.info(), (await handle.timeline()).entries) == before
    assert [(run.id, run.priority) for run in await sandbox.list(tags={"customer": "7"})] == [
        ("copy", 3),
        ("r", 3),
    ]
    [mark] = (await copy.timeline()).marks
    assert (mark.kind, mark.value["key"], mark.value["copy_of"]) == ("rewind", "price", "r")
    for dry_run in True, False:
        with pytest.raises(RunConflict, match="'copy' exists already"):
            await handle.rewind("price", into="copy", dry_run=dry_run)


async def test_steps_keep_their_idempotency_keys_in_place_and_a_copy_has_its_own(sandbox):
    @workflow
    async def flow():
        return await step("charge", lambda: context.current().idempotency_key)

    handle = await ended(sandbox, flow())
    first = await handle.result()
    assert await (await handle.rewind("charge")).result() == first
    assert await (await handle.rewind("charge", into="copy")).result() != first


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("chrage", "Did you mean 'charge'"),
        (" Charge", "Did you mean 'charge'"),
        ("pack", "Did you mean 'items.0.pack' or 'items.1.pack'"),
        ("price", "Did you mean '1'"),
        ("zzz", "Its keys are '1', "),
    ],
)
async def test_an_unknown_key_is_refused_with_those_that_are_near(
    sandbox, note, price, typed, hint
):
    @workflow
    async def flow():
        await price()
        await parallel(step("pack", note, 0), step("pack", note, 1), everystep_id="items", limit=1)
        await step("charge", note, "charge")

    with pytest.raises(RunConflict, match=hint):
        await (await ended(sandbox, flow())).rewind(typed)


async def test_bad_arguments_are_refused(sandbox, order):
    handle = await ended(sandbox, order())
    with pytest.raises(TypeError, match="a key is a str"):
        await handle.rewind(2)
    with pytest.raises(ValueError, match="must not be empty"):
        await handle.rewind("price", into="")
    with pytest.raises(RunNotFound):
        await sandbox.handle("nobody").rewind("price")


async def test_a_fork_or_a_branch_stands_for_its_first_key(sandbox, note):
    @workflow
    async def flow():
        await parallel(note(0), note(1), everystep_id="items", limit=1)
        await race("first", note(2), receive("never"))

    handle = await ended(sandbox, flow())
    assert (await handle.rewind("items", dry_run=True))[:2] == ["items.0.1", "items.1.1"]
    assert (await handle.rewind("items.1", dry_run=True))[0] == "items.1.1"
    assert "first.0.1" in await handle.rewind("first", dry_run=True)


# What must not be repeated ------------------------------------------------------------------------


async def test_once_steps_transactional_steps_and_undos_need_to_be_listed(
    sandbox, note, fail, done
):
    @step(transaction=True)
    async def book(db=None):
        done.append("book")

    @workflow
    async def flow():
        await step("first", note, "first")
        for _ in range(2):
            await once("mail", done.append, "mail")
        await step("book", book)
        async with saga() as legs:
            await legs.run("hold", note("hold"), undo=note("release"))
            await fail()

    handle = await ended(sandbox, flow())
    why = (
        "'mail' runs at most once, 'mail#2' runs at most once, 'book' is a transactional step, "
        "'hold.undo' is an undo"
    )
    for options in {}, {"dry_run": True}, {"into": "copy"}:
        with pytest.raises(RunConflict, match=why):
            await handle.rewind("first", **options)
    with pytest.raises(RunConflict, match=r": 'hold\.undo' is an undo\."):
        await handle.rewind("first", repeat=["mail*", "book", "hold"])
    assert (await handle.info()).status == "failed"
    await handle.rewind("first", repeat=["mail*", "book", "hold.undo", "not there"])
    await sandbox.settle()
    assert done == ["first", "mail", "mail", "book", "hold", "release"] * 2


async def test_a_once_step_in_flight_before_the_key_is_not_cut_off_unasked(
    sandbox, gate, note, done
):
    noted = asyncio.Event()

    async def pay():
        done.append("pay")
        await gate.pass_through()

    async def beside():
        await step("wait", gate.entered.wait)
        await step("note", note, "note")
        await step("tell", noted.set)

    @workflow
    async def flow():
        await parallel(once("pay", pay), beside(), everystep_id="both")

    handle = await sandbox.start(flow())
    await noted.wait()
    with pytest.raises(RunConflict, match=r"'both\.0\.pay' runs at most once and is running now"):
        await handle.rewind("both.1.note")
    await handle.rewind("both.1.note", repeat="both.0.pay")
    await sandbox.restart()
    gate.opened.set()
    await handle.result()
    assert done.count("note") == 2


async def test_a_once_step_in_doubt_runs_again_only_if_it_is_listed(sandbox, gate, note):
    @workflow
    async def flow():
        await step("first", note, "first")
        await once("pay", gate.pass_through)

    handle = await sandbox.start(flow())
    await gate.entered.wait()
    await sandbox.restart()
    with pytest.raises(RunBlocked):
        await handle.result()
    with pytest.raises(RunConflict, match="'pay' runs at most once"):
        await handle.rewind("first")
    gate.opened.set()
    assert await (await handle.rewind("first", repeat=["pay"])).result() is None


async def test_a_send_and_a_spawn_are_not_made_twice(sandbox, note, done):
    @workflow
    async def other():
        await note("spawned")

    @workflow
    async def reader():
        await receive("hello")
        await receive("end")

    @workflow
    async def flow():
        await step("first", note, "first")
        await send("reader", "hello")
        await spawn(other())

    listener = await ended(sandbox, reader(), "reader")
    await (await ended(sandbox, flow())).rewind("first")
    await sandbox.settle()
    assert (sorted(done), (await listener.info()).unread) == (["first", "first", "spawned"], {})


# Runs in every state ------------------------------------------------------------------------------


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

    handle = await ended(sandbox, flow())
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

    handle = await ended(sandbox, flow())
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

    handle = await ended(sandbox, flow())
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

    first = await ended(sandbox, flow(), unique="doc")
    await first.send("go")
    await first.result()
    second = await ended(sandbox, flow(), "second", unique="doc")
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


async def test_only_the_history_since_the_last_continue_as_can_be_rewound(sandbox, note, done):
    @workflow
    async def flow(turn):
        if turn == 0:
            await step("early", note, "early")
            await continue_as(flow(1))
        await step("late", note, turn)

    handle = await ended(sandbox, flow(0))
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

    handle = await ended(sandbox, old())
    await sandbox.restart([new])
    await handle.send("go")
    await handle.result()
    assert await handle.rewind("a", dry_run=True) == await handle.rewind("first", dry_run=True)
    await (await handle.rewind("b")).result()
    assert done == ["a", "b", "fixed", "b"]
