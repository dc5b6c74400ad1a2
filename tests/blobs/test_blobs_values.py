"""Every way in and out can be large."""

import asyncio
import json
import tracemalloc
from datetime import UTC, datetime

import blob_kit as kit
import numpy as np
import pytest
from blob_kit import MARK, both_storages, large, new_key, sql, sweep
from support.runs import reaches
from support.workers import until

from everystep import (
    Client,
    InvalidPayload,
    RunBlocked,
    RunConflict,
    UnstorableValue,
    codec,
)
from everystep.check import check_live
from everystep.store import blob_format
from everystep.store.object_store import ObjectStore
from everystep.testing import Sandbox
from everystep.views import Omitted
from everystep.worker.upkeep import Upkeep

with_and_without_keys = pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])


async def bytes_in_tables(engine):
    names = f"select tablename from pg_tables where schemaname = '{engine.schema}'"
    sizes = [
        await sql(engine, f"select coalesce(sum(length(t::text)), 0) from everystep.{name} t")
        for (name,) in await sql(engine, names)
    ]
    return sum(rows[0][0] for rows in sizes)


@both_storages
@with_and_without_keys
async def test_large_values_go_to_blobs_outlast_a_worker_and_go_with_their_runs(
    new_engine, storage, keys, monkeypatch
):
    # The worker's own sweep could see a blob in use during the purge, and so put its deletion off.
    monkeypatch.setattr(Upkeep, "sweep_blobs", lambda _: asyncio.sleep(0))
    async with new_engine(encryption_keys=keys) as engine:
        other = await engine.start(kit.relay())
        handle = await engine.start(kit.everything(large("input"), other.id))
        assert await other.result() == large("sent")
        assert (await anext(handle.watch())).value == large("progress")
        assert await handle.ask("reverse", large("ask")) == large("ask")[::-1]
        assert await handle.get("state") == large("state")
        await handle.send("event", large("event"))
        await sweep(engine)
    async with new_engine(encryption_keys=keys) as engine:
        [group] = await check_live(engine, kit.FLOWS)
        assert group.verdict == "goes_on"
        handle = engine.handle(handle.id)
        await handle.send("go")
        labels = "input", "step", "transaction", "child", "event"
        assert await handle.result() == [large(label) for label in labels]
        await sweep(engine)
        assert (await handle.outcomes())["child"]["result"] == large("child")
        assert (await handle.info()).args[0] == large("input")
        assert await bytes_in_tables(engine) < 100_000
        marked = [MARK in storage.read(name) for name in storage.names()]
        assert len(marked) > 10
        assert any(marked) == (not keys)
        storage.write("notes.txt", b"someone else's")
        assert await engine.purge(0) == 3
        assert storage.names() == ["notes.txt"]


async def test_only_a_value_over_256_kib_goes_to_a_blob(engine, storage):
    for value in "x" * 260_000, large(size=260_000), np.ones(260_000, "u1"):
        await engine.run(kit.echo(value))
    assert storage.names() == []
    for value in "é" * 140_000, list(range(100_000)), {"a": [bytearray(2000)] * 200}:
        before = len(storage.names())
        assert await engine.run(kit.echo(value)) == value
        assert len(storage.names()) == before + 2


@with_and_without_keys
async def test_pieces_and_parts_need_not_line_up(new_engine, monkeypatch, keys):
    monkeypatch.setattr(blob_format, "PART", 50_000)
    value = [large(str(size), size) for size in (1024, 50_000, 0, 149_999, 100_001)]
    async with new_engine(encryption_keys=keys) as engine:
        handle = await engine.start(kit.echo(value))
        await reaches(handle, "done")
        assert await handle.result() == value


async def test_a_large_checkpoint_reaches_the_next_worker(new_engine):
    async with new_engine(drain_timeout=0) as engine:
        handle = await engine.start(kit.checkpointed())
        saved = "select from everystep.attempts where checkpoint is not null"
        await until(lambda: sql(engine, saved))
        await sweep(engine)
    async with new_engine() as engine:
        assert await engine.handle(handle.id).result() == large("checkpoint")


async def test_a_step_in_doubt_takes_a_large_result_once(engine):
    handle = await engine.start(kit.unsure())
    with pytest.raises(RunBlocked):
        await handle.result()
    info = await handle.info()
    for _ in range(2):
        await handle.resolve(info.waiting_on[0], result=large(), if_revision=info.revision)
    assert await handle.result() == large()


@with_and_without_keys
async def test_a_repeated_start_attaches_and_leaves_no_blob(new_engine, storage, keys):
    async with new_engine(encryption_keys=keys) as engine:
        assert await engine.run(kit.echo(large()), id="one") == large()
        made_up = await engine.start_by_name("echo", [large()])
        await made_up.result()
        await sweep(engine)
        names = storage.names()
        for id in "one", made_up.id:
            assert await engine.run(kit.echo(large()), id=id) == large()
            with pytest.raises(RunConflict):
                await engine.start(kit.echo(large("other")), id=id)
        await sweep(engine)
        assert storage.names() == names


async def test_unique_starts_and_deliveries_can_be_large(engine):
    handle = await engine.deliver(kit.relay(), "value", large("delivered"), unique="a")
    assert await handle.result() == large("delivered")
    for label in "old", "new":
        handle = await engine.start(kit.echo(large(label)), unique="b", debounce=3600)
    await sweep(engine)
    assert (await handle.info()).args == [large("new")]


async def test_a_schedules_input_lasts_while_it_or_any_of_its_runs_does(engine, storage):
    await engine.schedule("yearly", kit.echo(large()), cron="0 0 1 1 *")
    await (first := await engine.trigger("yearly")).result()
    await first.delete()
    years = [datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2021)]
    second, third = await engine.backfill("yearly", *years)
    await engine.unschedule("yearly")
    await asyncio.gather(second.result(), third.result())
    await second.delete()
    await sweep(engine)
    assert (await third.info()).args == [large()]
    await third.delete()
    assert storage.names() == []


async def test_a_large_event_that_does_not_fit_is_refused_as_any_is(engine):
    handle = await engine.start(kit.relay())
    await handle.send("value", [large()])
    with pytest.raises(InvalidPayload, match="does not fit"):
        await handle.result()


async def test_the_synchronous_client_has_blobs_too(engine, storage):
    def call():
        with Client(engine.url, schema=engine.schema, blobs=storage.url) as client:
            return client.run(kit.echo(np.arange(100_000)))

    array = await asyncio.to_thread(call)
    assert (array == np.arange(100_000)).all()
    assert array.flags.writeable


async def test_a_sandbox_never_uses_the_environments_storage(database_url, storage, monkeypatch):
    monkeypatch.setenv("EVERYSTEP_BLOBS", storage.url)
    async with Sandbox(url=database_url) as sandbox:
        assert len(await sandbox.run(kit.echo(bytes(2**24)))) == 2**24
    assert not storage.path.exists()


async def test_reports_fetch_no_blob_that_is_over_their_bound(engine, monkeypatch):
    handle = await engine.start(kit.rounds(large(), 0))
    await reaches(handle, "parked")
    fetched = []
    monkeypatch.setattr(ObjectStore, "_get", lambda _, name: fetched.append(name))
    [given] = (await handle.info(max_value=4096)).args
    made = (await handle.timeline()).entries[0].value
    await engine.list()
    assert [type(given), type(made)] == [Omitted, Omitted]
    assert 300_000 < given.size < 301_000 > made.size > 300_000
    assert fetched == []


async def test_a_value_past_a_gibibyte_is_refused_before_it_is_copied(engine, storage):
    half = np.broadcast_to(np.uint8(0), 2**29 + 1024)
    tracemalloc.start()
    try:
        with pytest.raises(UnstorableValue, match=r"'huge'.* 1,073,742,848 bytes.*1 GiB"):
            await engine.run(kit.too_much())
        with pytest.raises(UnstorableValue, match=r"argument value\[1\].*1 GiB"):
            await engine.start(kit.echo([half, half]))
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
    assert storage.names() == []


async def test_without_blobs_the_limit_stays_and_names_the_way_out(new_engine):
    async with new_engine(blobs="") as engine:
        with pytest.raises(UnstorableValue, match=r"16 MiB.*blobs="):
            await engine.start(kit.echo(np.ones(2**24, "u1")))


@with_and_without_keys
async def test_an_array_goes_through_steps_and_a_replay_in_under_three_times_its_size(
    new_engine, keys, monkeypatch
):
    size = 2**26 + 1
    monkeypatch.setattr(blob_format, "PART", 2**21)  # in scale with the array
    async with new_engine(encryption_keys=keys) as engine:
        tracemalloc.start()
        try:
            handle = await engine.start(kit.crunch(size))
            await reaches(handle, "parked")
            await handle.send("go")
            # Each step has changed a copy of its own.
            assert await handle.result() == ([2, 2], 1, 1, size)
            assert size < tracemalloc.get_traced_memory()[1] < 2.5 * size
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("make", [bytes, lambda size: np.zeros(size, "u1")], ids=["bytes", "array"])
def test_a_body_decodes_digests_and_passes_on_a_huge_value_without_a_copy(make):
    text = codec.encode({"data": make(2**26 + 2**20)}, codec.Allowed(large=True))
    assert len(json.loads(text.json)) == 1
    tracemalloc.start()
    try:
        value = codec.decode(text)
        codec.fine_digest((value, value["data"]), {})
        codec.isolate((value,), {})
        assert codec.encode(value, codec.Allowed(large=True)).buffers[0] is text.buffers[0]
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


async def test_a_body_that_changes_a_huge_array_blocks_and_is_told_why(engine):
    with pytest.raises(RunBlocked, match="over 64 MiB cannot be changed"):
        await engine.run(kit.meddles())
