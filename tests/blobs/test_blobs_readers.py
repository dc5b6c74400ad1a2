"""Readers whose blob is deleted after they have read its row."""

import blob_kit as kit
import pytest
from blob_kit import before_the_next_read, large, new_key
from support.runs import reaches

from everystep import (
    RunConflict,
    RunNotFound,
    UnreadableValue,
    answering,
    context,
    receive,
    workflow,
)
from everystep.store.object_store import ObjectStore
from everystep.store.rotation import Rotation
from everystep.tools.check import check_live


@workflow
async def shows(given):
    await kit.make("step")
    context.current().set("state", large("state"))
    context.current().publish(large("progress"))

    async def answer(label):
        return large(label)

    async with answering("large", answer):
        await receive("go")
    return large("result")


async def result(client, handle):
    assert await handle.result() == large("result")


async def info(client, handle):
    assert (await handle.info()).result == large("result")


async def info_input(client, handle):
    assert (await handle.info()).args == [large("input")]


async def timeline(client, handle):
    assert (await handle.timeline(max_value=None)).entries[0].value == large("step")


async def outcomes(client, handle):
    assert next(iter((await handle.outcomes()).values()))["result"] == large("step")


async def watch(client, handle):
    assert [each.value async for each in handle.watch()] == [large("progress")]


async def get(client, handle):
    assert await handle.get("state") == large("state")


async def ask(client, handle):
    assert await handle.ask("large", "answer", id="once") == large("answer")


async def start(client, handle):
    with pytest.raises(RunConflict):
        await client.start(shows("another input"), id=handle.id)


@pytest.fixture
async def client(new_engine):
    """It has a key, and the run "one" has ended with every value in a clear blob."""
    async with new_engine(workflows=[shows]) as engine:
        await reaches(handle := await engine.start(shows(large("input")), id="one"), "parked")
        await handle.ask("large", "answer", id="once")
        await handle.send("go")
        await handle.result()
    async with new_engine(workflows=[], encryption_keys=[new_key()]) as opened:
        yield opened


@pytest.mark.parametrize("read", [result, info_input, timeline, outcomes, watch, get, ask, start])
async def test_a_caller_reads_a_value_that_is_reencrypted_under_it(
    client, storage, monkeypatch, read
):
    before_the_next_read(monkeypatch, Rotation(client.store.database).run)
    await read(client, client.handle("one"))
    assert not any(kit.MARK in storage.read(name) for name in storage.names())


@pytest.mark.parametrize("read", [result, info, timeline, outcomes, watch, get, ask])
async def test_a_caller_whose_run_is_deleted_under_it_is_told_so(client, monkeypatch, read):
    before_the_next_read(monkeypatch, (handle := client.handle("one")).delete)
    with pytest.raises(RunNotFound):
        await read(client, handle)


@pytest.mark.parametrize("read", [result, outcomes, watch, get, ask, start])
async def test_a_caller_does_not_keep_trying_a_blob_that_is_lost(client, storage, read):
    for name in storage.names():
        storage.delete(name)
    with pytest.raises(UnreadableValue, match="is missing"):
        await read(client, client.handle("one"))


async def test_a_report_with_many_lost_blobs_is_read_only_twice(client, storage, monkeypatch):
    for name in storage.names():
        storage.delete(name)
    fetched = []
    monkeypatch.setattr(ObjectStore, "_get", lambda _, name: fetched.append(name))
    assert "is missing" in (await client.handle("one").info()).result.unreadable
    assert [fetched.count(name) for name in set(fetched)] == [2] * 4


async def test_check_replays_a_history_that_is_reencrypted_under_it(new_engine, monkeypatch):
    async with new_engine() as engine:
        await reaches(await engine.start(kit.keeps()), "parked")
    async with new_engine(workflows=[], encryption_keys=[new_key()]) as client:
        before_the_next_read(monkeypatch, Rotation(client.store.database).run)
        assert [group.verdict for group in await check_live(client, kit.FLOWS)] == ["goes_on"]


async def test_a_run_receives_an_event_that_is_reencrypted_under_it(new_engine, monkeypatch):
    keys = [new_key()]
    async with new_engine(workflows=[]) as client:
        await (await client.start(kit.relay(), id="one")).send("value", large())
    async with new_engine(workflows=[], encryption_keys=keys) as client:
        before_the_next_read(monkeypatch, Rotation(client.store.database).run)
        async with new_engine(encryption_keys=keys):
            assert await client.handle("one").result() == large()
