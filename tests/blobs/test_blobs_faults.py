"""Kills, rollbacks, outages and lost blobs."""

import asyncio
import os
import subprocess
import sys
import threading

import blob_kit as kit
import pytest
from blob_kit import both_storages, large, new_key, sql, sweep
from structlog.testing import capture_logs
from support.proxy import Proxy
from support.runs import reaches
from support.seaweed import KEY_ID, SECRET
from support.workers import Workers, until

from everystep import DatabaseUnavailable, Engine, RunBlocked, RunNotFound, UnreadableValue
from everystep.store import blob_sweep
from everystep.store.object_store import ObjectStore


@both_storages
@pytest.mark.slow
async def test_a_kill_between_a_blob_and_its_record_leaves_no_orphan(
    new_engine, storage, tmp_path, monkeypatch
):
    monkeypatch.setenv("WRITTEN", str(written := tmp_path / "written"))
    async with new_engine(workflows=[]) as client:
        handle = await client.start(kit.keeps())
        options = {"url": client.url, "schema": client.schema, "blobs": storage.url}
        with Workers("blobs.blob_kit:FLOWS", tmp_path, **options) as workers:
            await workers.start(prepare="blobs.blob_kit:hang_after_the_first_part")
            await until(written.exists)
            await sweep(client)
            [orphan] = storage.names()  # its writer is alive, and may yet commit
        [(lease,)] = await sql(client, "select id::text from everystep.workers")
        await client.store.leases.end(lease)  # as another worker would, once it had run out
        if isinstance(storage, kit.Folder):
            storage.write(f"{orphan}#1", b"what a kill in the middle of a write leaves")

    monkeypatch.setattr(blob_sweep, "GRACE", 0)
    async with new_engine() as engine:
        await reaches(handle := engine.handle(handle.id), "parked")
        for _ in range(2):
            await blob_sweep.sweep_blobs(engine.store.database)
        [kept] = storage.names()
        assert kept != orphan
        await handle.send("go")
        assert await handle.result() is True


async def test_a_callers_blob_is_held_for_a_time_and_then_swept(engine, storage):
    await engine.store.blobs.writing().value(large())  # as if it had been killed next
    await sweep(engine)
    assert len(storage.names()) == 1
    await sql(engine, "update everystep.blobs set held_until = now()")
    await sweep(engine)
    assert storage.names() == []


async def test_a_writer_whose_hold_ran_out_commits_nothing(engine, storage, monkeypatch):
    put = ObjectStore.put

    async def put_late(*args):
        await sql(engine, "update everystep.blobs set held_until = now()")
        await sweep(engine)
        await put(*args)

    monkeypatch.setattr(ObjectStore, "put", put_late)
    with pytest.raises(DatabaseUnavailable, match="stalled"):
        await engine.start(kit.echo(large()))
    assert await engine.list() == []
    await sql(engine, "update everystep.blobs set held_until = now()")
    await sweep(engine)
    assert storage.names() == []


async def test_a_worker_that_loses_its_lease_during_an_upload_just_drops_the_run(
    engine, storage, monkeypatch
):
    put = ObjectStore.put

    async def put_late(*args):
        monkeypatch.setattr(ObjectStore, "put", put)
        await sql(engine, "update everystep.blobs set lease = null")
        await sweep(engine)
        await put(*args)

    monkeypatch.setattr(ObjectStore, "put", put_late)
    with capture_logs() as logs:
        handle = await engine.start(kit.keeps())
        await handle.send("go")
        assert await handle.result() is True
    assert "run.faulted" not in [each["event"] for each in logs]


@pytest.mark.parametrize("commits", [True, False])
async def test_an_open_transaction_holds_its_blobs(engine, storage, commits):
    connection = await engine.store.database.connect()
    try:
        await connection.execute("begin isolation level repeatable read; select 1")
        handle = await engine.start(kit.rounds(large(), 0), tx=connection)
        await handle.send("go", large("event"), tx=connection)
        await sweep(engine)
        assert len(storage.names()) == 2
        await connection.execute("commit" if commits else "rollback")
    finally:
        await connection.close()
    await sweep(engine)
    if commits:
        assert await handle.result() == large()
    else:
        assert storage.names() == []


async def test_a_refused_send_leaves_no_blob(engine, storage):
    with pytest.raises(RunNotFound):
        await engine.handle("nobody").send("go", large())
    await sweep(engine)
    assert storage.names() == []


async def test_the_blobs_of_a_continued_history_go_with_it(engine, storage):
    await reaches(handle := await engine.start(kit.rounds(large(), 3)), "parked")
    await engine.store.retention.sweep()
    await sweep(engine)
    assert len(storage.names()) == 2  # the last input, and the last step's result
    await handle.send("go")
    assert await handle.result() == large() + b"!!!"


async def test_a_replaced_state_is_swept_after_a_grace(engine, storage, monkeypatch):
    monkeypatch.setattr(blob_sweep, "GRACE", 3600)
    handle = await engine.start(kit.sets_state())
    await handle.send("go")
    await handle.send("go")
    await handle.result()
    for _ in range(2):
        await sql(engine, "update everystep.blobs set check_at = now()")
        await blob_sweep.sweep_blobs(engine.store.database)
    assert len(storage.names()) == 2
    await sweep(engine)
    assert len(storage.names()) == 1
    assert await handle.get("state") == large("second")


async def test_a_reader_whose_state_is_swept_under_it_gets_the_new_one(engine, monkeypatch):
    await reaches(handle := await engine.start(kit.sets_state()), "parked")
    get = ObjectStore.get

    async def get_late(*args):
        monkeypatch.undo()
        await handle.send("go")
        await handle.send("go")
        await handle.result()
        await sweep(engine)
        return await get(*args)

    monkeypatch.setattr(ObjectStore, "get", get_late)
    assert await handle.get("state") == large("second")


@both_storages
@pytest.mark.slow
async def test_a_missing_blob_blocks_its_run_alone_until_it_is_back(engine, storage):
    await reaches(lost := await engine.start(kit.keeps()), "parked")
    [name] = storage.names()
    await reaches(other := await engine.start(kit.keeps()), "parked")
    backup = storage.read(name)
    storage.delete(name)
    await asyncio.gather(lost.send("go"), other.send("go"))
    with pytest.raises(RunBlocked, match=f"{name} is missing"):
        await lost.result()
    assert await other.result() is True
    assert engine.healthy
    [entry, *_] = (await lost.timeline(max_value=None)).entries
    assert name in entry.value.unreadable
    storage.write(name, backup)
    await lost.resume()
    assert await lost.result() is True


async def test_an_event_whose_blob_is_missing_is_not_consumed(new_engine, storage):
    async with new_engine(workflows=[]) as client:
        handle = await client.start(kit.relay())
        await handle.send("value", large())
    [name] = storage.names()
    backup = storage.read(name)
    storage.delete(name)
    async with new_engine() as engine:
        with pytest.raises(RunBlocked, match=name):
            await (handle := engine.handle(handle.id)).result()
        storage.write(name, backup)
        await handle.resume()
        assert await handle.result() == large()


@pytest.mark.parametrize("keys", [[], [new_key()]], ids=["clear", "keys"])
async def test_a_blob_that_was_changed_or_swapped_is_refused(new_engine, storage, keys):
    async with new_engine(encryption_keys=keys) as engine:
        handle = await engine.start(kit.relay())
        await handle.send("value", large("a"))
        await handle.result()
        good = {name: storage.read(name) for name in storage.names()}
        await engine.run(kit.echo(large("b")))
        foreign = storage.read(max(set(storage.names()) - good.keys()))
        changes = lambda d: d[:-99] + bytes([d[-99] ^ 1]) + d[-98:], lambda d: d[:-1], lambda d: b""
        for change in *changes, lambda d: d + b"!", lambda d: bytes(len(d)), lambda _: foreign:
            for name, data in good.items():
                storage.write(name, change(data))
            with pytest.raises(UnreadableValue, match="not as it was written"):
                await handle.result()


async def test_a_process_without_the_storage_says_what_it_lacks(new_engine):
    async with new_engine(workflows=[]) as client:
        handle = await client.start(kit.echo(large()))
    async with new_engine(blobs="") as engine:
        with pytest.raises(RunBlocked, match="set EVERYSTEP_BLOBS"):
            await engine.handle(handle.id).result()


async def test_an_outage_is_waited_out_and_holds_up_no_other_run(new_engine, bucket):
    async with Proxy(f"postgresql://127.0.0.1:{bucket.server.port}/any") as proxy:
        port = int(proxy.url.rpartition(":")[2].partition("/")[0])
        url = bucket.server.url(bucket.prefix, port)
        async with new_engine(blobs=url) as engine:
            await reaches(reader := await engine.start(kit.keeps()), "parked")
            proxy.refusing = True
            proxy.cut()
            with capture_logs() as logs:
                await reader.send("go")
                writer = await engine.start(kit.keeps())
                await writer.send("go")
                await until(lambda: not engine.healthy)
                assert await engine.run(kit.echo(1)) == 1
                await reaches(reader, "running")
                proxy.restore()
                assert [await reader.result(), await writer.result()] == [True, True]
            assert engine.healthy
    assert {"blobs.unavailable", "blobs.recovered"} <= {each["event"] for each in logs}


async def test_a_caller_gives_up_on_storage_that_is_silent(engine, monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(ObjectStore, "_get", lambda *_: answer.wait())
    try:
        with pytest.raises(DatabaseUnavailable, match="no answer"):
            await engine.store.database.objects.get("any", 0.01)
    finally:
        answer.set()


async def test_a_refused_login_is_explained_without_the_credentials(
    new_engine, bucket, monkeypatch
):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"wrong-{SECRET}")
    async with new_engine(blobs=bucket.url) as engine:
        with capture_logs() as logs, pytest.raises(DatabaseUnavailable, match="403") as caught:
            await engine.store.database.objects.put("any", b"data", 0)
    assert "SignatureDoesNotMatch" in (shown := f"{caught.getrepr(chain=True)} {logs}")
    assert SECRET not in shown
    assert KEY_ID not in shown


@pytest.mark.parametrize(
    "url",
    [
        *("bucket/hunter2", "https://host/hunter2", "s3:///hunter2", "file://relative/hunter2"),
        *("s3://me:hunter2@bucket", "s3://me:hun/ter2@bucket", "s3://b?secret_access_key=hunter2"),
        *("az://c/p?sig=hunter2", "s3://b?endpoint=hunter2", "s3://b?endpoint=http://a:hunter2@b"),
    ],
)
def test_a_bad_url_is_refused_at_once_and_not_repeated(url):
    with pytest.raises(ValueError, match="blobs") as caught:
        Engine("embedded:", blobs=url)
    assert "ter2" not in str(caught.value)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
async def test_a_forked_child_is_told_if_it_cannot_use_the_storage(engine, storage):
    program = f"""
import os, everystep
client = everystep.Client({engine.url!r}, schema={engine.schema!r}, blobs={storage.url!r})
def start():
    try:
        print(len(client.start_by_name("echo", [bytes(300_000)]).result()), flush=True)
    except everystep.EverystepError as error:
        print(error, flush=True)
client.list()
for _ in range(2):
    if not os.fork():
        start()
        os._exit(0)
    os.wait()
    start()
"""
    command = [sys.executable, "-W", "ignore", "-c", program]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    first, parent, second, parent_again = done.stdout.splitlines()
    assert first == parent == parent_again == "300000"
    assert "forked after its parent had used it" in second
