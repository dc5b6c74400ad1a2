"""`child(id=)` with a large input, where a run of that id exists."""

import blob_kit as kit
import pytest
from blob_kit import large, new_key

from everystep import RunConflict, child, continue_as, parallel, receive, workflow
from everystep.store.rotation import Rotation


@workflow
async def measures(value, then=None):
    if then is not None:
        await continue_as(measures(then))
    await receive("go")
    return len(value)


@workflow
async def joins(id, label):
    try:
        return await child("it", measures(large(label)), id=id)
    except RunConflict:
        return "conflict"


async def ended(handle):
    await handle.send("go")
    await handle.result()
    return handle


async def copied(engine):
    original = await ended(await engine.start(measures(large("same"))))
    return await original.rewind("go", into="copy")


async def copied_after_continuing(engine):
    original = await ended(await engine.start(measures(large("other"), large("same"))))
    return await original.rewind("go", into="copy")


async def debounced(engine):
    await engine.start(measures(large("other")), unique="a", debounce=3600)
    return await engine.start(measures(large("same")), unique="a", debounce=3600, max_wait=0.001)


async def delivered(engine):
    return await engine.deliver(measures(large("same")), "go", unique="a")


async def scheduled(engine):
    await engine.schedule("yearly", measures(large("same")), cron="0 0 1 1 *")
    await engine.pause_schedule("yearly")
    return await ended(await engine.trigger("yearly"))


@pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])
@pytest.mark.parametrize("made", [copied, copied_after_continuing, debounced, delivered, scheduled])
async def test_a_child_joins_a_run_with_the_same_large_input(new_engine, made, keys):
    async with new_engine(workflows=[measures, joins], encryption_keys=keys) as engine:
        existing = await made(engine)
        if made is debounced:
            await existing.send("go")
        assert await engine.run(joins(existing.id, "same")) == len(large())
        assert await engine.run(joins(existing.id, "other")) == "conflict"


async def test_a_child_does_not_join_another_workflow_with_the_same_large_input(new_engine):
    async with new_engine(workflows=[*kit.FLOWS, measures, joins]) as engine:
        existing = await engine.deliver(kit.echo(large("same")), "unread", unique="a")
        assert await engine.run(joins(existing.id, "same")) == "conflict"


async def test_a_child_joins_a_run_whose_large_input_was_reencrypted(new_engine):
    async with new_engine(workflows=[]) as client:
        existing = await delivered(client)
    async with new_engine(workflows=[measures, joins], encryption_keys=[new_key()]) as engine:
        await Rotation(engine.store.database).run()
        assert await engine.run(joins(existing.id, "same")) == len(large())


@workflow
async def starts_twice(size):
    first = child("first", kit.echo(large(size=size)), id="twice")
    second = child("second", kit.echo(large(size=size)), id="twice")
    return [len(each) for each in await parallel(first, second)]


@pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])
@pytest.mark.parametrize("size", [100, 300_000])
async def test_two_children_of_one_commit_share_a_new_id(new_engine, size, keys):
    async with new_engine(workflows=[kit.echo, starts_twice], encryption_keys=keys) as engine:
        assert await engine.run(starts_twice(size)) == [size, size]
