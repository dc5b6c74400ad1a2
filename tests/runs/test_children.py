import pytest

from everystep import (
    Engine,
    RunBlocked,
    RunCancelled,
    RunConflict,
    child,
    parallel,
    receive,
    spawn,
    workflow,
)
from everystep.testing import Sandbox
from everystep.worker.observer import Observer


@workflow
async def waits(n):
    return n + await receive("go")


@workflow
async def double(n):
    return 2 * n


async def test_a_parent_parks_until_its_child_ends_and_both_know_each_other(sandbox):
    @workflow
    async def parent():
        return await child("kid", waits(1))

    handle = await sandbox.start(parent())
    await sandbox.settle()
    info = await handle.info()
    assert (info.status, info.waiting_on) == ("parked", ["kid"])
    kid = sandbox.handle(info.children["kid"])
    assert (await kid.info()).parent == handle.id
    await kid.send("go", 2)
    assert await handle.result() == 3


async def test_a_cancelled_child_raises_run_cancelled_in_its_parent(sandbox):
    @workflow
    async def parent():
        try:
            await child("kid", waits(1), id="kid")
        except RunCancelled as error:
            return str(error)

    handle = await sandbox.start(parent())
    await sandbox.settle()
    await sandbox.handle("kid").cancel()
    assert await handle.result() == "the run 'kid' was cancelled"


async def test_a_child_with_an_id_attaches_or_conflicts(sandbox):
    @workflow
    async def parent(n):
        return await child("kid", waits(n), id="shared")

    first, second = await sandbox.start(parent(1)), await sandbox.start(parent(1))
    with pytest.raises(RunConflict, match="'shared'"):
        await sandbox.run(parent(2))
    await sandbox.settle()
    await sandbox.handle("shared").send("go", 1)
    assert (await first.result(), await second.result(), await sandbox.run(parent(1))) == (2, 2, 2)


async def test_spawn_starts_one_independent_run_whatever_the_crash(sandbox):
    @workflow
    async def parent():
        return await spawn(double(4))

    await sandbox.crash_everywhere(parent)
    await sandbox.settle()
    spawned = await sandbox.list(workflow=double)
    assert [(each.status, each.parent) for each in spawned] == 3 * [("done", None)]


async def test_spawning_under_a_taken_id_is_a_conflict(sandbox):
    @workflow
    async def parent(n):
        return await spawn(double(n), id="taken")

    assert await sandbox.run(parent(1)) == await sandbox.run(parent(1)) == "taken"
    with pytest.raises(RunConflict):
        await sandbox.run(parent(2))


async def test_awaiting_a_workflow_directly_blocks_and_names_child(sandbox):
    @workflow
    async def parent():
        await double(1)

    with pytest.raises(RunBlocked, match=r'child\("label"'):
        await sandbox.run(parent())


async def test_one_slot_is_enough_for_a_whole_tree(database_url, schema, note):
    @workflow
    async def tree(depth):
        await note(depth)
        if not depth:
            return 1
        return sum(await parallel(*(child("sub", tree(depth - 1)) for _ in range(3))))

    async with Engine(database_url, schema=schema, workflows=[tree], concurrency=1) as engine:
        assert await engine.run(tree(3), timeout=60) == 27


async def test_a_join_is_woken_once_and_not_once_per_child(database_url):
    class Passes(Observer):
        count = 0

        def claimed(self, run):
            self.count += run.workflow == "parent"

    @workflow
    async def parent():
        return sum(await parallel(*(child("kid", waits(i)) for i in range(10))))

    passes = Passes()
    async with Sandbox(url=database_url, observers=[passes]) as sandbox:
        handle = await sandbox.start(parent())
        await sandbox.settle()
        for left, id in enumerate(reversed((await handle.info()).children.values())):
            assert len((await handle.info()).waiting_on) == 10 - left
            await sandbox.handle(id).send("go", 0)
            await sandbox.settle()
        assert await handle.result() == 45
    assert passes.count == 2


@pytest.mark.parametrize("id", ['a"b', "a\\", '","', "{x,y}", "NULL", " s ", "é𝄞\n", '\\"'])
async def test_an_id_may_hold_what_an_array_would_have_to_quote(sandbox, note, id):
    @workflow
    async def parent():
        await note("first")
        await note("second")
        return await child("kid", waits(1), id=id + id)

    handle = await sandbox.start(parent(), id=id)
    await sandbox.settle()
    await sandbox.handle(id + id).send("go", 2)
    assert await handle.result(timeout=60) == 3
    assert (await handle.info()).children == {"kid": id + id}
