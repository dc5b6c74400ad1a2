"""Where a rewind goes back to, and what it will not repeat."""

import asyncio

import pytest
from support.runs import settled

from everystep import (
    RunBlocked,
    RunConflict,
    RunNotFound,
    context,
    once,
    parallel,
    race,
    receive,
    saga,
    send,
    spawn,
    step,
    workflow,
)


async def test_an_ended_run_goes_on_from_the_key_with_todays_code(sandbox, order, code, done):
    handle = await settled(sandbox, order())
    code["price"] = 2
    assert await handle.rewind("price", dry_run=True) == ["price", "charge"]
    assert await handle.result() == "charge 1"
    assert await (await handle.rewind("price")).result() == "charge 2"
    assert done == ["reserve", "price", "charge 1", "price", "charge 2"]


async def test_a_copy_goes_on_and_the_original_is_untouched(sandbox, order, code, done):
    handle = await settled(sandbox, order(), tags={"customer": "7"}, priority=3)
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
        await step("first", int)
        return await step("charge", lambda: context.current().idempotency_key)

    handle = await settled(sandbox, flow())
    first = await handle.result()
    assert await (await handle.rewind("charge")).result() == first
    copy = await handle.rewind("charge", into="copy")
    assert (its_own := await copy.result()) != first
    assert [each.idempotency_key for each in (await copy.timeline()).entries] == [None, its_own]


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("chrage", "Did you mean 'charge'"),
        (" Charge", "Did you mean 'charge'"),
        ("pack", "Did you mean 'items.0.pack' or 'items.1.pack'"),
        ("price", r"Did you mean '1' \(price\)"),
        ("zzz", r"Its keys are '1' \(price\), 'items"),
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
        await (await settled(sandbox, flow())).rewind(typed)


async def test_bad_arguments_are_refused(sandbox, order):
    handle = await settled(sandbox, order())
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

    handle = await settled(sandbox, flow())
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

    handle = await settled(sandbox, flow())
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

    async def tell():
        noted.set()

    async def beside():
        await step("wait", gate.entered.wait)
        await step("note", note, "note")
        await step("tell", tell)

    @workflow
    async def flow():
        await parallel(once("pay", pay), beside(), everystep_id="both")

    handle = await sandbox.start(flow())
    await noted.wait()
    with pytest.raises(RunConflict, match=r"'both\.0\.pay' runs at most once and is running now"):
        await handle.rewind("both.1.note")
    await handle.rewind("both.1.note", repeat="both.0.pay")
    gate.opened.set()
    await handle.result()
    assert sorted(done) == ["note", "note", "pay", "pay"]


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


@pytest.mark.parametrize(("into", "undone"), [(None, ["release"]), ("copy", [])])
async def test_a_leg_that_was_set_aside_is_undone_even_if_it_now_fails(
    sandbox, note, done, code, into, undone
):
    @step
    async def hold():
        if code["price"] == 2:
            raise ValueError("no")

    @workflow
    async def flow():
        async with saga() as legs:
            await legs.run("hold", hold(), undo=note("release"))
            await receive("go")

    handle = await settled(sandbox, flow())
    code["price"] = 2
    with pytest.raises(ValueError, match="no"):
        await (await handle.rewind("hold", into=into)).result()
    assert done == undone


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

    listener = await settled(sandbox, reader(), "reader")
    await (await settled(sandbox, flow())).rewind("first")
    await sandbox.settle()
    assert (sorted(done), (await listener.info()).unread) == (["first", "first", "spawned"], {})
