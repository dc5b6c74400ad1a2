"""`reencrypt` beside other processes: workers, open transactions, and a kill."""

import asyncio
import itertools
import os
import subprocess
import sys

import pytest
from service.encrypted_flows import (
    MARK,
    NEW,
    OLD,
    WORKFLOWS,
    dump,
    holding,
    id_of,
    sealed_echo,
    sealed_load,
    sealed_waiter,
)
from support.runs import reaches
from support.sql import connect, fetchval
from support.workers import Workers, until

from everystep import DatabaseError, Engine, RunBlocked
from everystep.store import resealing, rotation, sql
from everystep.store.payload_columns import COLUMNS
from everystep.store.rotation import Rotation


def client(url, schema, *keys):
    return Engine(url, schema=schema, workflows=[], encryption_keys=keys)


@pytest.mark.slow
async def test_a_rotation_under_load_that_is_killed_midway_loses_nothing(
    database_url, schema, tmp_path, monkeypatch
):
    monkeypatch.setattr(resealing, "ROWS", 3)
    under = f"select count(*) from {schema}.runs where starts_with(input, $1)"
    values, is_loaded = {}, True

    async def load(engine):
        for n in itertools.takewhile(lambda _: is_loaded, itertools.count()):
            handle = await engine.start(sealed_load(value := f"{MARK} {n}"))
            await handle.send("go", value)
            assert await handle.result() == [value, value]
            values[handle.id] = value

    options = {"url": database_url, "schema": schema, "lease": 600}
    async with Engine(**options, workflows=WORKFLOWS, encryption_keys=[OLD]) as engine:
        parked = [await engine.start(sealed_load(f"{MARK} {n}"), id=f"p{n}") for n in range(40)]
        await asyncio.gather(*(reaches(each, "parked") for each in parked))
    with Workers("service.encrypted_flows:WORKFLOWS", tmp_path, **options) as workers:
        worker = await workers.start(encryption_keys=[NEW, OLD])
        async with client(database_url, schema, NEW, OLD) as engine, asyncio.TaskGroup() as tasks:
            tasks.create_task(load(engine))
            # The lock stops it with the runs' rows moved, and not all of their state.
            async with connect(database_url) as holder, holder.transaction():
                first = await holder.fetchval(f"select {schema}.shard_of('p7')")
                await holder.execute(
                    f"""select from {schema}.state where shard = {first} and origin = (select origin
                        from {schema}.runs where shard = {first} and id = 'p7') for share"""
                )
                command = [sys.executable, "-m", "everystep", "reencrypt"]
                command += ["--url", database_url, "--schema", schema]
                variables = os.environ | {"EVERYSTEP_ENCRYPTION_KEYS": f"{NEW},{OLD}"}
                with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:

                    async def is_midway():
                        return not await fetchval(database_url, under, f"~{id_of(OLD)}")

                    try:
                        await until(is_midway)
                        enough = len(values) + 3
                        await until(lambda: len(values) >= enough)
                    finally:
                        process.kill()
            assert process.returncode == -9
            assert "state" in holding(await dump(database_url, schema), f"~{id_of(OLD)}")
            for each in parked[:20]:
                await engine.handle(each.id).send("go", 0)
            done = await Rotation(engine.store.database).run()
            assert (done.moved > 0, done.unreadable, done.still_used) == (True, {}, [])
            is_loaded = False
        worker.terminate()
        assert await worker.exited() == 0
        assert MARK not in worker.output()
    assert holding(await dump(database_url, schema), MARK, f"~{id_of(OLD)}") == []
    async with Engine(**options, workflows=WORKFLOWS, encryption_keys=[NEW]) as engine:
        for each in parked[20:]:
            await engine.handle(each.id).send("go", 0)
        values |= {each.id: f"{MARK} {n}" for n, each in enumerate(parked)}
        for id, value in values.items():
            handle = engine.handle(id)
            assert (await handle.result())[0] == await handle.get("value") == value
            assert [each.value async for each in handle.watch()] == [value]


@pytest.mark.parametrize("first", [[], [OLD]], ids=["clear", "old key"])
async def test_it_waits_for_a_transaction_that_has_stored_an_old_value(
    database_url, schema, first, monkeypatch
):
    monkeypatch.setattr(rotation, "_TELL_AFTER", -1)
    news = []
    async with client(database_url, schema, *first) as old, connect(database_url) as connection:
        await (transaction := connection.transaction()).start()
        await old.start(sealed_echo(MARK), id="late", tx=connection)
        async with client(database_url, schema, NEW, OLD) as new:
            moving = asyncio.create_task(Rotation(new.store.database, news.append).run())
            await until(lambda: news)
            assert "open transaction" in news[0]
            with pytest.raises(DatabaseError, match="cannot store values"):
                await old.start(sealed_echo(MARK))
            await transaction.commit()
            assert (await moving).moved == 2
    async with Engine(database_url, schema=schema, workflows=WORKFLOWS, encryption_keys=[NEW]) as e:
        assert await e.handle("late").result() == MARK


async def test_it_refuses_beside_a_worker_that_writes_with_another_key(
    database_url, schema, open_engine
):
    worker = await open_engine(*WORKFLOWS, encryption_keys=[OLD, NEW], lease=6)
    new = await open_engine(encryption_keys=[NEW, OLD], migrate=False)
    with pytest.raises(DatabaseError, match=f":{os.getpid()} does not have the key {id_of(NEW)}"):
        await Rotation(new.store.database).run()
    assert await worker.run(sealed_echo(1)) == 1


async def test_a_lost_key_can_be_given_up_and_costs_only_its_own_values(database_url, schema):
    async with client(database_url, schema, OLD) as old:
        await old.start(sealed_waiter(1), id="lost")
    async with client(database_url, schema, NEW) as new:
        with pytest.raises(DatabaseError, match=f"lacks the key {id_of(OLD)}.*--lost"):
            await Rotation(new.store.database).run()
        done = await Rotation(new.store.database).run([id_of(OLD)])
        assert list(done.unreadable) == ["run lost"]
    async with Engine(database_url, schema=schema, workflows=WORKFLOWS, encryption_keys=[NEW]) as e:
        assert await e.run(sealed_echo(1)) == 1
        with pytest.raises(RunBlocked, match="given up"):
            await e.handle("lost").result()


def test_it_goes_through_every_column_that_the_schema_marks_as_payload():
    marked, table = set(), None
    for line in "".join(sql.read_folder("schema").values()).splitlines():
        if line.startswith("create table"):
            table = line.split()[2].removeprefix("everystep.")
        elif "-- payload" in line:
            marked.add((table, line.split()[0]))
    assert marked == {(column.table, column.name) for column in COLUMNS}
