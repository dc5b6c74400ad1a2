"""Rewinding runs that are on another process, that are encrypted, or that release 0.1 stored."""

import base64
import os

import pytest
from faults import flows
from faults.flows import Scene
from faults.probes import reap
from frozen.thaw import restore
from frozen.v0_1 import cases
from frozen.world import World
from support.runs import settled
from support.sql import fetchval
from support.workers import Workers

from everystep import Engine, RunConflict, answering, child, context, receive, step, workflow
from everystep.testing import Sandbox


@pytest.mark.parametrize("is_killed", [False, True])
async def test_a_run_on_another_worker_goes_on_once_that_has_let_it_go(
    database_url, schema, tmp_path, is_killed
):
    scene, options = Scene(tmp_path), {"url": database_url, "schema": schema}
    async with Engine(**options, workflows=[]) as client:
        with Workers("faults.flows:WORKFLOWS", tmp_path, **options, lease=600) as workers:
            first = await workers.start()
            handle = await client.start(flows.gated())
            await scene.reached("held")
            if is_killed:
                first.kill()
            await handle.rewind("first")
            if is_killed:
                await reap(client, first)
                workers.spawn()
            await scene.reached("held", times=2)
            scene.open("all")
            await handle.result()
    assert scene.counts() == {"first": 2, "held": 2, "last": 1}
    assert len({each.pid for each in scene.ran("first")}) == 1 + is_killed


@pytest.mark.parametrize("into", [None, "copy"])
async def test_an_encrypted_run_is_rewound_and_stays_encrypted(database_url, code, into):
    @workflow
    async def inner(text):
        return await step("echo", str, text)

    @workflow
    async def flow(secret):
        context.current().set("state", secret)
        seen = [await step("first", str, secret)]
        price = await step("price", lambda: code["price"])
        async with answering("add", seen.append):
            seen.append(await receive("go"))
        return [*seen, await child("inner", inner(f"secret {price}"))]

    key = base64.b64encode(os.urandom(32)).decode()
    async with Sandbox(url=database_url, encryption_keys=[key]) as sandbox:
        handle = await settled(sandbox, flow("secret input"))
        await handle.ask("add", "secret ask")
        await handle.send("go", "secret event")
        before = await handle.result()
        code["price"] = 2
        again = await handle.rewind("price", into=into)
        assert await again.result() == [*before[:3], "secret 2"]
        assert await again.get("state") == "secret input"
        [mark] = (await again.timeline()).marks
        assert mark.value["result"] == (None if into else before)
        for table in "runs", "records", "asks", "state":
            query = f"select count(*) from {sandbox.schema}.{table} t where t::text like '%secret%'"
            assert await fetchval(database_url, query) == 0


@pytest.mark.one_server("it restores a dump")
async def test_runs_that_release_0_1_stored_are_rewound(database_url, schema, tmp_path):
    await restore(cases, database_url, schema)
    world = World(tmp_path, mended=True)
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        for id, key, why in [
            ("transaction cut off", "1", "'1' is a transactional step"),
            ("doubt, happened", "wire", "'wire' may run at most once"),
            ("failed and undone", "fourth", "'third.undo' is an undo"),
            ("family", "early", "'early' is a child that has run"),
        ]:
            with pytest.raises(RunConflict, match=why):
                await client.handle(id).rewind(key)
        await client.handle("resumed and done").rewind("1")
        await client.handle("renamed").rewind("paid", into="copy")
        for run in await client.list(limit=1000):
            if run.id not in ("resumed and done", "copy"):
                await client.handle(run.id).cancel(force=True)
        await client.unschedule("yearly")
        expected = (await client.handle("resumed and done").timeline()).marks[0].value["result"]
    async with Engine(
        database_url, schema=schema, workflows=cases.TODAY, resources=world
    ) as engine:
        assert await engine.handle("resumed and done").result() == expected
        await engine.handle("copy").send("go")
        await engine.handle("copy").result()
    ran = [(each.run, each.key) for each in world.work()]
    assert [key for run, key in ran if run == "resumed and done"] == ["1", "after"]
    assert not {key for run, key in ran if run == "copy"} & {"charge", "fax", "1"}
