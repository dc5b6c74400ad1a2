"""`handle.delete`."""

import asyncio

import pytest
from support.sql import fetchval

from everystep import (
    Client,
    RunConflict,
    RunNotFound,
    answering,
    child,
    context,
    continue_as,
    parallel,
    receive,
    spawn,
    step,
    workflow,
)
from everystep.store import retention

TABLES = "runs records events event_ids progress state asks tags deliveries leftovers wakeups"


@workflow
async def family(depth, width=2):
    if depth:
        await parallel(*(child("kin", family(depth - 1, width)) for _ in range(width)))
    return await step("name", lambda: context.current().idempotency_key)


@workflow
async def talkative():
    here = context.current()
    here.set("mood", "good")
    here.tag(team="red")
    await receive("hello")
    await step("report", lambda: context.current().publish("working"))
    async with answering("ping", pong):
        await receive("go")


async def pong(value):
    return value


@workflow
async def guardian(then=None):
    await child("ward", family(0), id="ward")
    await receive("go")
    if then == "continue":
        await continue_as(talkative())
    elif then == "spawn":
        await spawn(family(0), id="free")


async def ids(engine):
    return sorted(run.id for run in await engine.list())


async def test_a_deleted_run_leaves_no_row_and_frees_its_id(sandbox):
    handle = await sandbox.deliver(talkative(), "hello", unique="one")
    await sandbox.settle()
    await handle.ask("ping", 1)
    await handle.send("unread")
    await handle.send("go")
    await sandbox.settle()
    await handle.delete()
    for table in TABLES.split():
        assert not await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.{table}")
    for call in handle.delete, handle.info:
        with pytest.raises(RunNotFound):
            await call()
    assert await sandbox.run(family(0), id=handle.id)


async def test_ended_children_go_at_every_depth_and_other_runs_stay(sandbox, monkeypatch):
    monkeypatch.setattr(retention, "PURGE_BATCH", 3)
    await sandbox.run(family(3), id="root")
    await sandbox.run(family(1), id="other")
    await sandbox.handle("root").delete()
    assert (await sandbox.count(), await sandbox.count(parent="other")) == (3, 2)


async def test_a_spawned_run_is_not_deleted_with_its_starter(sandbox):
    handle = await sandbox.start(guardian("spawn"))
    await handle.send("go")
    await sandbox.settle()
    await handle.delete()
    assert await ids(sandbox) == ["free"]


async def test_a_live_run_and_a_child_that_a_live_parent_needs_are_refused(sandbox):
    parent = await sandbox.start(guardian("continue"), id="parent")
    await sandbox.settle()
    with pytest.raises(RunConflict, match=r"it is parked\. Cancel it"):
        await parent.delete()
    with pytest.raises(RunConflict, match="its parent is live"):
        await sandbox.handle("ward").delete()
    await parent.send("go")
    await sandbox.settle()
    await sandbox.handle("ward").delete()
    assert await ids(sandbox) == ["parent"]


async def test_the_children_of_an_earlier_run_with_that_id_stay(sandbox):
    await sandbox.run(family(1), id="root")
    await fetchval(sandbox.url, f"delete from {sandbox.schema}.runs where id = 'root'")
    await sandbox.run(family(1, width=1), id="root")
    await sandbox.handle("root").delete()
    assert await sandbox.count() == 2


async def test_a_repeat_deletes_no_new_run_with_the_same_id(sandbox):
    await sandbox.run(family(0), id="run")
    handle = sandbox.handle("run")
    shown = (await handle.info()).revision
    await handle.delete(if_revision=shown)
    await handle.delete(if_revision=shown)
    await sandbox.run(family(0), id="run")
    with pytest.raises(RunConflict, match="has changed since it was shown"):
        await handle.delete(if_revision=shown)
    assert await ids(sandbox) == ["run"]


async def test_a_deletion_that_is_cut_short_can_be_repeated(sandbox, monkeypatch):
    await sandbox.run(family(2), id="root")

    async def interrupt(run):
        raise KeyError

    with monkeypatch.context() as patch, pytest.raises(KeyError):
        patch.setattr(retention, "_sweep", interrupt)
        await sandbox.handle("root").delete()
    assert await sandbox.count() == 3
    with Client(sandbox.url, schema=sandbox.schema) as client:
        await asyncio.to_thread(client.handle("root").delete)
    assert await sandbox.count() == 0
