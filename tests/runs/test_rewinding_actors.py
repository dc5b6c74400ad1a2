"""What a rewind does to the deliveries that a run has read."""

from contextlib import suppress
from functools import partial

import pytest
from support.sql import fetchval

from everystep import InvalidPayload, context, continue_as, receive, step, workflow


@pytest.fixture
def actor(code, done):
    """It reads numbers until one is 0. Once the price has changed, the run `quitter` reads one."""

    @workflow
    async def actor(label, laps=0):
        if laps:
            await continue_as(actor(label, laps - 1))
        while True:
            with suppress(InvalidPayload):
                number = await receive("n", int)
                await step("note", done.append, (label, number))
                if not number or code.get("quitter") == context.current().run_id:
                    return

    return actor


async def deliver(sandbox, call, *numbers):
    handles = [await sandbox.deliver(call(), "n", number, unique="a") for number in numbers]
    await sandbox.settle()
    return handles[0]


async def rewind_to_quit(sandbox, code, done, handle, key="note"):
    code["quitter"] = handle.id
    done.clear()
    await handle.rewind(key)
    await sandbox.settle()


async def test_deliveries_that_are_put_back_go_to_the_newest_call(sandbox, actor, code, done):
    first = await deliver(sandbox, partial(actor, "old"), 1, 2)
    await first.send("n", 7)
    await deliver(sandbox, partial(actor, "new"), 3)
    await rewind_to_quit(sandbox, code, done, first)
    assert done == [("old", 1), ("new", 2), ("new", 3)]
    assert (await first.info()).unread == {"n": 1}  # what was sent to the run is its own


@pytest.mark.parametrize("laps", [0, 1])
async def test_deliveries_are_passed_on_though_the_value_was_free(sandbox, actor, code, done, laps):
    first = await deliver(sandbox, partial(actor, "old", laps), 1, 2, 0)
    await first.result()
    await rewind_to_quit(sandbox, code, done, first)
    assert done == [("old", 1), ("old", 2), ("old", 0)]
    assert await sandbox.count(status="done") == 2
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.uniques") == 0


async def test_a_delivery_is_put_back_as_one_each_time(sandbox, actor, code, done):
    first = await deliver(sandbox, partial(actor, "old"), 1, 2, 3)
    await first.rewind("n")
    await sandbox.settle()
    await rewind_to_quit(sandbox, code, done, first)
    [second] = await sandbox.list(status="parked")
    await rewind_to_quit(sandbox, code, done, sandbox.handle(second.id))
    assert done == [("old", 2), ("old", 3)]


@pytest.mark.parametrize("misfit", ["seven", "seven" * 200], ids=["short", "long"])
async def test_a_delivery_that_did_not_fit_is_passed_on(sandbox, actor, code, done, misfit):
    first = await deliver(sandbox, partial(actor, "old"), 1, misfit)
    await rewind_to_quit(sandbox, code, done, first)
    [second] = await sandbox.list(status="parked")
    entries = (await sandbox.handle(second.id).timeline()).entries
    assert [each.status for each in entries] == ["failed", "waiting"]


async def test_a_copy_passes_no_delivery_on(sandbox, actor, code, done):
    first = await deliver(sandbox, partial(actor, "old"), 1, 2, 3)
    copy = await first.rewind("note#2", into="copy")
    await sandbox.settle()
    await rewind_to_quit(sandbox, code, done, copy)
    assert (done, (await copy.info()).unread) == ([("old", 1)], {"n": 2})
