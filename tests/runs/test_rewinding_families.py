"""What a rewind does to a run's children, and to those who await it."""

import pytest
from support.runs import settled

from everystep import (
    RunConflict,
    child,
    context,
    once,
    parallel,
    receive,
    saga,
    step,
    workflow,
)


@pytest.fixture
def quote(code, done):
    async def price():
        done.append(context.current().idempotency_key)
        if code["price"] is None:
            raise ValueError("no price")
        return code["price"]

    @workflow
    async def quote(factor=1):
        return factor * await step("price", price)

    return quote


@pytest.fixture
def booking(note):
    @workflow
    async def booking():
        async with saga() as legs:
            await legs.run("hold", note("hold"), undo=note("release"))
            return await receive("confirm")

    return booking


@pytest.mark.parametrize("id", [None, "mine"])
async def test_an_ended_child_starts_over_with_its_idempotency_keys(sandbox, quote, code, done, id):
    @workflow
    async def middle(factor):
        return await child("quote", quote(factor))

    @workflow
    async def parent():
        factor = await step("factor", lambda: code["price"] * 10)
        return await child("middle", middle(factor), id=id)

    handle = await settled(sandbox, parent())
    children = (await handle.info()).children
    for price in 2, 3:
        code["price"] = price
        assert await (await handle.rewind("factor")).result() == price * price * 10
    assert ((await handle.info()).children, done) == (children, [done[0]] * 3)
    marks = (await sandbox.handle(children["middle"]).timeline()).marks
    assert [mark.value["result"] for mark in marks] == [10, 40]


async def test_a_child_that_has_started_over_is_resumed_with_its_parent(sandbox, quote, code):
    @workflow
    async def parent():
        return await child("quote", quote())

    handle = await settled(sandbox, parent())
    code["price"] = None
    with pytest.raises(ValueError, match="no price"):
        await (await handle.rewind("quote")).result()
    code["price"] = 2
    await handle.resume()
    assert await handle.result() == 2


async def test_a_live_child_after_the_key_is_cancelled_and_another_starts(sandbox, booking, done):
    @workflow
    async def parent():
        return await child("book", booking())

    handle = await settled(sandbox, parent())
    old = sandbox.handle((await handle.info()).children["book"])
    await handle.rewind("book")
    await sandbox.settle()
    new = sandbox.handle((await handle.info()).children["book"])
    await new.send("confirm", 7)
    assert (await handle.result(), (await old.info()).status) == (7, "cancelled")
    assert sorted(done) == ["hold", "hold", "release"]


async def test_a_live_child_with_an_id_of_its_own_unwinds_before_it_starts_over(
    sandbox, note, done
):
    @workflow
    async def lease():
        await note("take")
        try:
            return await receive("confirm")
        finally:
            await receive("returned")
            await note("return")

    @workflow
    async def parent():
        return await child("lease", lease(), id="mine")

    handle, mine = await settled(sandbox, parent()), sandbox.handle("mine")
    await handle.rewind("lease")
    await sandbox.settle()
    assert (done, (await mine.info()).cancelling) == (["take"], True)
    await mine.send("returned")
    await sandbox.settle()
    assert done == ["take", "return", "take"]
    await mine.send("confirm", 7)
    await mine.send("returned")
    assert await handle.result() == 7


async def test_a_child_with_a_once_step_below_it_needs_to_be_listed(sandbox, done):
    @workflow
    async def pay():
        await once("pay", done.append, "pay")

    @workflow
    async def middle():
        await child("pay", pay())

    @workflow
    async def parent():
        await child("middle", middle())

    handle = await settled(sandbox, parent())
    with pytest.raises(RunConflict, match="'middle' is a child that has run a once step"):
        await handle.rewind("middle")
    await (await handle.rewind("middle", repeat=["middle"])).result()
    assert done == ["pay", "pay"]


async def test_a_child_that_has_been_deleted_needs_to_be_listed(sandbox, quote):
    @workflow
    async def parent():
        return await child("quote", quote(), id="q")

    handle = await settled(sandbox, parent())
    await sandbox.handle("q").delete()
    with pytest.raises(RunConflict, match="'quote' is a child that has been deleted"):
        await handle.rewind("quote")
    assert await (await handle.rewind("quote", repeat=["quote"])).result() == 1


@pytest.mark.parametrize("into", [None, "copy"])
@pytest.mark.parametrize("state", ["live", "ended", "deleted"])
async def test_a_child_from_before_the_key_is_awaited_and_not_run_again(
    sandbox, booking, note, done, into, state
):
    async def beside():
        await receive("go")
        await step("later", note, "later")

    @workflow
    async def parent():
        return (await parallel(child("book", booking()), beside(), everystep_id="both"))[0]

    handle = await settled(sandbox, parent())
    booked = sandbox.handle((await handle.info()).children["both.0.book"])
    await handle.send("go")
    await sandbox.settle()
    if state != "live":
        await booked.send("confirm", 7)
        await handle.result()
    if state == "deleted":
        await booked.delete()
    again = await handle.rewind("both.1.later", into=into)
    await sandbox.settle()
    if state == "live":
        await booked.send("confirm", 7)
    assert (await again.result(), await handle.result()) == (7, 7)
    assert done == ["hold", "later", "later"]


async def test_a_copy_leaves_the_originals_children_alone(sandbox, booking):
    @workflow
    async def parent():
        return await child("book", booking())

    handle = await settled(sandbox, parent())
    copy = await handle.rewind("book", into="copy")
    await sandbox.settle()
    for number, each in enumerate([handle, copy]):
        await sandbox.handle((await each.info()).children["book"]).send("confirm", number)
    assert (await handle.result(), await copy.result()) == (0, 1)


async def test_a_parent_that_has_yet_to_read_its_childs_end_gets_the_new_one(
    sandbox, quote, booking, code
):
    @workflow
    async def late():
        await receive("go")
        return await child("quote", quote())

    @workflow
    async def parent():
        return await parallel(child("late", late(), id="q"), child("book", booking(), id="b"))

    handle = await settled(sandbox, parent())
    await sandbox.handle("q").send("go")
    await sandbox.settle()
    assert not await handle.outcomes(), "a parked fork is woken only by its last child"
    code["price"] = 2
    await (await sandbox.handle("q").rewind("quote")).result()
    await sandbox.handle("b").send("confirm", 7)
    assert await handle.result() == (2, 7)


async def test_a_parent_that_has_read_its_childs_end_keeps_it(sandbox, quote, code):
    @workflow
    async def parent():
        return await child("quote", quote(), id="q"), await receive("go")

    handle = await settled(sandbox, parent())
    code["price"] = 2
    assert await (await sandbox.handle("q").rewind("price")).result() == 2
    await handle.send("go")
    assert await handle.result() == (1, None)
