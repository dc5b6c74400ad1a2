"""Joining runs, and keeping children from a purge."""

import pytest

from everystep import RunConflict, child, continue_as, receive, spawn, workflow


@workflow
async def store_double(n, turns=0):
    if turns:
        await continue_as(store_double(n, turns - 1))
    return 2 * n


async def test_a_run_that_was_started_without_an_id_can_be_joined(sandbox):
    @workflow
    async def parent(started):
        spawned = await spawn(store_double(1))
        first = await child("spawned", store_double(1), id=spawned)
        return first, await child("started", store_double(2), id=started)

    started = await sandbox.start(store_double(2))
    assert await sandbox.run(parent(started.id)) == (2, 4)
    assert await sandbox.run(store_double(2), id=started.id) == 4


async def test_such_a_run_can_be_joined_by_its_first_input_after_it_has_continued(sandbox):
    @workflow
    async def parent(started):
        return await child("started", store_double(2, turns=2), id=started)

    started = await sandbox.start(store_double(2, turns=2))
    await started.result()
    assert await sandbox.run(parent(started.id)) == 4


async def test_joining_such_a_run_with_another_input_is_a_conflict(sandbox):
    @workflow
    async def parent():
        await child("spawned", store_double(2), id=await spawn(store_double(1)))

    with pytest.raises(RunConflict):
        await sandbox.run(parent())


async def test_a_live_parents_child_is_not_purged_though_it_has_continued(sandbox):
    @workflow
    async def parent():
        await child("continued", store_double(1, turns=2))
        await receive("go")

    handle = await sandbox.start(parent())
    await sandbox.settle()
    assert await sandbox.purge(0) == 0
    await handle.send("go")
    await handle.result()
    assert await sandbox.purge(0) == 2
