"""Rewinding, deleting, changing keys and looking, where values are in blobs."""

import asyncio
import json

import blob_kit as kit
import pytest
from blob_kit import MARK, before_the_next_read, large, new_key, sql, sweep
from click.testing import CliRunner
from support.runs import reaches
from support.workers import until

from everystep import UnreadableValue, context, continue_as, receive, workflow
from everystep.store import blob_sweep
from everystep.store.object_store import ObjectStore
from everystep.store.rotation import Rotation
from everystep.tools.cli import following
from everystep.tools.cli import main as cli


@pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])
async def test_a_rewound_copy_outlives_its_original(new_engine, storage, keys):
    async with new_engine(encryption_keys=keys) as engine:
        original = await engine.start(kit.keeps())
        await original.send("go", large("event"))
        await original.result()
        copy = await original.rewind("go", into="copy")
        await original.delete()
        await sweep(engine)
        assert await copy.result() is True
        assert await (await copy.rewind("go")).result() is True
        await copy.delete()
        assert storage.names() == []


@pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])
async def test_a_delivery_that_is_put_back_outlives_its_run(new_engine, keys):
    reads = {}

    @workflow
    async def reader(given, is_continued):
        if not is_continued:
            await continue_as(reader(given + b"!", True))
        if reads.get(context.current().run_id, True):
            return given, await receive("value")

    async def successor():
        return [each for each in await engine.list(status="done") if each.id != first.id]

    async with new_engine(workflows=[reader], encryption_keys=keys) as engine:
        first = await engine.deliver(reader(large(), False), "value", large("sent"), unique="a")
        await first.result()
        reads[first.id] = False
        assert await (await first.rewind("value")).result() is None
        [second] = await until(successor)
        await first.delete()
        await sweep(engine)
        assert await engine.handle(second.id).result() == (large() + b"!", large("sent"))


async def test_state_that_a_rewind_may_bring_back_is_kept_and_reencrypted(new_engine):
    code = {"overwrites": True}

    @workflow
    async def laps(left):
        if left:
            context.current().set("state", large("old"))
            await continue_as(laps(left - 1))
        await receive("go")
        if code["overwrites"]:
            context.current().set("state", large("new"))

    old, new = new_key(), new_key()
    async with new_engine(workflows=[laps], encryption_keys=[old]) as engine:
        handle = await engine.start(laps(1), id="one")
        await handle.send("go")
        await handle.result()
    async with new_engine(workflows=[], encryption_keys=[new, old]) as client:
        await Rotation(client.store.database).run()
    code["overwrites"] = False
    async with new_engine(workflows=[laps], encryption_keys=[new]) as engine:
        await sweep(engine)
        for into in "copy", None:
            again = await engine.handle("one").rewind("go", into=into)
            await again.result()
            await sweep(engine)
            assert await again.get("state") == large("old")


async def test_a_result_that_a_rewind_set_aside_is_kept(engine):
    handle = await engine.start(kit.rounds(large(), 0))
    await handle.send("go")
    await handle.result()
    await (await handle.rewind("go")).result()
    await sweep(engine)
    [mark] = (await handle.timeline(max_value=None)).marks
    assert mark.value["result"] == large()


async def test_workers_delete_the_blobs_of_a_run_that_a_bare_client_deleted(
    new_engine, storage, upkeep_interval, monkeypatch
):
    async with new_engine() as engine, new_engine(workflows=[], blobs="") as bare:
        await engine.run(kit.echo(large()), id="one")
        await sweep(engine)
        await bare.handle("one").delete()
        assert len(storage.names()) == 2
    upkeep_interval["seconds"] = 0.01
    monkeypatch.setattr(blob_sweep, "GRACE", 0)
    async with new_engine():
        await until(lambda: not storage.names())


async def test_a_blob_whose_run_is_deleted_during_a_look_is_checked_again_soon(new_engine, storage):
    async with new_engine() as engine:
        await engine.run(kit.echo(large()), id="one")
    async with new_engine(workflows=[]) as client, new_engine(workflows=[], blobs="") as bare:
        database = client.store.database

        async def delete_before_noting(name, *args):
            if name == "note_used_blobs":
                await bare.handle("one").delete()
            return await database.fetch(name, *args)

        await kit.sql(client, "update everystep.blobs set check_at = now()")
        await blob_sweep._look(delete_before_noting, database.objects, 0)
        assert storage.names()
        for _ in range(2):
            await kit.sql(client, "update everystep.blobs set check_at = check_at - interval '1 m'")
            await blob_sweep._look(database.fetch, database.objects, 0)
    assert not storage.names()


async def test_start_prints_a_whole_result_however_large(engine, storage, monkeypatch):
    monkeypatch.setattr(following, "MAX_PRINTED", 1000)
    await engine.run(kit.echo("x" * 300_000), id="one")
    options = "--id", "one", "--wait", "--url", engine.url, "--schema", engine.schema
    command = ["start", "echo", "x" * 300_000, *options]
    shown = await asyncio.to_thread(
        CliRunner(env={"EVERYSTEP_BLOBS": storage.url}).invoke, cli, command
    )
    assert json.loads(shown.stdout) == "x" * 300_000


async def test_reencrypt_rewrites_clear_blobs_and_no_others(new_engine, storage):
    old, new = new_key(), new_key()
    async with new_engine() as engine:
        await reaches(await engine.start(kit.rounds(large(), 0), id="one"), "parked")
        await reaches(await engine.start(kit.keeps(), id="two"), "parked")
    async with new_engine(workflows=[], encryption_keys=[old], blobs="") as client:
        with pytest.raises(UnreadableValue, match="EVERYSTEP_BLOBS"):
            await Rotation(client.store.database).run()
    async with new_engine(workflows=[], encryption_keys=[old]) as client:
        await client.handle("two").rewind("go", into="copy")  # a sealed reference to a clear blob
        await Rotation(client.store.database).run()
    names = storage.names()
    assert [MARK in storage.read(name) for name in names] == [False] * 4
    async with new_engine(workflows=[], encryption_keys=[new, old], blobs="") as client:
        await Rotation(client.store.database).run()
    assert storage.names() == names
    async with new_engine(encryption_keys=[new]) as engine:
        for id, result in ("one", large()), ("two", True), ("copy", True):
            await engine.handle(id).send("go")
            assert await engine.handle(id).result() == result


async def test_reencrypt_deletes_the_clear_blobs_that_a_sweep_has_found_in_use(new_engine, storage):
    async with new_engine() as engine:
        await engine.run(kit.echo(large()))
        for _ in range(2):
            await sweep(engine)
    async with new_engine(workflows=[], encryption_keys=[new_key()]) as client:
        await Rotation(client.store.database).run()
    assert [MARK in storage.read(name) for name in storage.names()] == [False] * 2


async def test_a_worker_whose_history_is_reencrypted_under_it_goes_on(new_engine, monkeypatch):
    keys = [new_key()]
    async with new_engine() as engine:
        await reaches(await engine.start(kit.keeps(), id="one"), "parked")
    async with new_engine(workflows=[], encryption_keys=keys) as client:
        await (handle := client.handle("one")).send("go")
        before_the_next_read(monkeypatch, Rotation(client.store.database).run)
        async with new_engine(encryption_keys=keys):
            assert await handle.result() is True


async def test_a_step_whose_checkpoint_is_reencrypted_under_it_goes_on(new_engine, monkeypatch):
    keys = [new_key()]
    async with new_engine(drain_timeout=0) as engine:
        await engine.start(kit.checkpointed(), id="one")
        saved = "select from everystep.attempts where checkpoint is not null"
        await until(lambda: sql(engine, saved))
    async with new_engine(workflows=[], encryption_keys=keys) as client:
        before_the_next_read(monkeypatch, Rotation(client.store.database).run)
        async with new_engine(encryption_keys=keys):
            assert await client.handle("one").result() == large("checkpoint")


async def test_reencrypt_passes_over_a_run_that_is_deleted_under_it(new_engine, monkeypatch):
    async with new_engine() as engine:
        await engine.run(kit.echo(large()), id="one")
    async with new_engine(workflows=[], encryption_keys=[new_key()]) as client:
        before_the_next_read(monkeypatch, client.handle("one").delete)
        assert (await Rotation(client.store.database).run()).unreadable == {}


async def test_reencrypt_names_the_run_whose_blob_is_missing(new_engine, storage):
    async with new_engine(workflows=[]) as client:
        await client.start(kit.echo(large()), id="one")
    storage.delete(*storage.names())
    async with new_engine(workflows=[], encryption_keys=[new_key()]) as client:
        with pytest.raises(UnreadableValue, match=r"run one: the blob .* is missing"):
            await Rotation(client.store.database).run()


async def test_a_debounced_run_with_a_large_input_stays_readable(new_engine):
    old, new = new_key(), new_key()
    async with new_engine(workflows=[], encryption_keys=[old]) as client:
        for label in "first", "second":
            handle = await client.start(kit.echo(large(label)), unique="a", debounce=3600)
        await client.start(kit.echo(large("second")), id=handle.id)
    async with new_engine(workflows=[], encryption_keys=[new, old]) as client:
        assert (await Rotation(client.store.database).run()).unreadable == {}


async def test_an_actors_next_run_with_a_large_input_stays_readable(new_engine):
    old, new = new_key(), new_key()
    async with new_engine(workflows=[], encryption_keys=[old]) as client:
        first = await client.deliver(kit.echo(large()), "unread", unique="a")
        await first.cancel(force=True)
        second = await client.deliver(kit.echo(large()), "unread", unique="a")
        assert second.id != first.id
        await client.start(kit.echo(large()), id=second.id)
    async with new_engine(workflows=[], encryption_keys=[new, old]) as client:
        assert (await Rotation(client.store.database).run()).unreadable == {}


@pytest.mark.parametrize("options", [[], ["--json"], ["make"]], ids=str)
async def test_show_gives_the_size_of_a_huge_value_without_fetching_it(
    engine, storage, monkeypatch, options
):
    await reaches(handle := await engine.start(kit.keeps(2**25 + 1)), "parked")
    if options == ["make"]:
        options = [(await handle.timeline()).entries[0].key]
    fetched = []
    monkeypatch.setattr(ObjectStore, "_get", lambda _, name: fetched.append(name))
    monkeypatch.setenv("EVERYSTEP_BLOBS", storage.url)
    command = ["show", handle.id, *options, "--url", engine.url, "--schema", engine.schema]
    shown = await asyncio.to_thread(CliRunner().invoke, cli, command)
    assert (shown.exit_code, fetched) == (0, [])
    if options == ["--json"]:
        assert json.loads(shown.stdout)["timeline"]["entries"][0]["value"]["size"] > 2**25
    else:
        assert "(33,554,4" in shown.stdout


async def test_a_worker_counts_blobs_in_the_size_of_the_runs_that_it_takes(engine):
    await reaches(await engine.start(kit.keeps(2**20)), "parked")
    assert (await sql(engine, "select history_bytes from everystep.runs"))[0][0] > 2**20


@pytest.mark.one_server("it reads the plan")
async def test_the_sweep_finds_references_by_their_indexes(engine):
    database = engine.store.database
    connection = await database.connect(plan_cache_mode="force_generic_plan")
    try:
        for name in "users_of_blobs", "blobs_of_future_runs":
            await connection.execute(f"prepare {name} as {database.sql[name]}")
            plan = [line for (line,) in await connection.fetch(f"explain execute {name}('{{a}}')")]
            scans = [
                line for line in plan if "Scan" in line and "Heap" not in line and " on " in line
            ]
            assert scans
            assert all("_blob " in line for line in scans), plan
    finally:
        await connection.close()
