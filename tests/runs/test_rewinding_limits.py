"""Resuming and rewinding runs that share a permit with their ancestors."""

import pytest
from support.runs import settled
from support.sql import fetchval

from everystep import Limit, child, parallel, receive, step, workflow

SHARED = Limit(1, name="shared")


@pytest.fixture
def kid(code, done):
    async def check():
        done.append("check")
        if code["price"] is None:
            raise ValueError("no price")

    @workflow(limit=SHARED)
    async def kid():
        await step("check", check)

    return kid


@pytest.fixture
def parent(kid, note):
    @workflow(limit=SHARED)
    async def parent():
        await parallel(child("kid", kid(), id="kid"), step("b", note, "b"))

    return parent


async def statuses(sandbox, *ids):
    await sandbox.settle()
    return [(await sandbox.handle(id).info()).status for id in ids]


async def test_a_resumed_child_goes_on_if_its_parent_is_rewound_first(sandbox, parent, code):
    code["price"] = None
    handle = await settled(sandbox, parent())
    code["price"] = 1
    await sandbox.set_limit("shared", 0)
    await handle.resume()
    await handle.rewind("1.1.b")
    assert await statuses(sandbox, "r", "kid") == ["queued", "queued"]
    await sandbox.set_limit("shared", None)
    assert await statuses(sandbox, "r", "kid") == ["done", "done"]


@pytest.mark.parametrize("into", [None, "copy"])
async def test_a_child_that_goes_on_without_its_parent_needs_its_own_permit(sandbox, parent, into):
    await settled(sandbox, parent())
    await sandbox.set_limit("shared", 0)
    again = await sandbox.handle("kid").rewind("check", into=into)
    assert await statuses(sandbox, again.id) == ["queued"]
    await sandbox.set_limit("shared", None)
    assert await statuses(sandbox, again.id) == ["done"]
    assert await fetchval(sandbox.url, f"select count(*) from {sandbox.schema}.permits") == 0


async def test_a_rewound_child_shares_only_what_its_parent_still_has(sandbox, kid, done):
    @workflow
    async def middle():
        await child("kid", kid(), id="kid")
        await receive("go")

    @workflow(limit=SHARED)
    async def top():
        await child("middle", middle(), id="middle")

    handle = await settled(sandbox, top())
    await sandbox.set_limit("shared", 0)
    await sandbox.handle("kid").rewind("check")
    assert await statuses(sandbox, "kid") == ["done"]
    await handle.cancel()
    await sandbox.settle()
    await sandbox.handle("middle").rewind("go")
    await sandbox.handle("kid").rewind("check")
    assert await statuses(sandbox, "r", "middle", "kid") == ["cancelled", "parked", "queued"]


async def test_a_child_that_failed_on_its_own_shares_again_once_its_parent_is_resumed(
    sandbox, parent, code, done
):
    code["price"] = None
    handle = await settled(sandbox, parent())
    await sandbox.handle("kid").rewind("check")
    assert await statuses(sandbox, "r", "kid") == ["failed", "failed"]
    code["price"] = 1
    await sandbox.set_limit("shared", 0)
    await handle.resume()
    await sandbox.settle()
    waiting = f"select array_agg(run) from {sandbox.schema}.permit_requests"
    assert await fetchval(sandbox.url, waiting) == ["r"]
    await sandbox.set_limit("shared", None)
    assert await statuses(sandbox, "r", "kid") == ["done", "done"]


async def test_a_rewound_child_shares_again_once_its_parent_awaits_it(sandbox, note, done):
    @workflow(limit=[SHARED, Limit(1, name="other")])
    async def kid():
        await step("check", note, "check")

    @workflow(limit=SHARED)
    async def parent():
        await parallel(child("kid", kid(), id="kid"), step("b", note, "b"))

    await sandbox.set_limit("other", 0)
    handle = await settled(sandbox, parent())
    await sandbox.set_limit("other", None)
    assert await statuses(sandbox, "r", "kid") == ["done", "done"]
    await sandbox.set_limit("other", 0)
    await sandbox.handle("kid").rewind("check")
    await sandbox.settle()
    await handle.rewind("1.1.b")
    assert await statuses(sandbox, "r", "kid") == ["parked", "queued"]
    await sandbox.set_limit("other", None)
    assert await statuses(sandbox, "r", "kid") == ["done", "done"]
    assert done == ["b", "check", "b", "check"]


async def test_a_copy_of_a_limited_run_goes_on(sandbox, kid, done):
    handle = await settled(sandbox, kid())
    await (await handle.rewind("check", into="copy")).result(60)
    assert done == ["check", "check"]


async def test_a_child_shares_nothing_that_its_rewound_parent_has_lost(sandbox, kid, note):
    @workflow
    async def middle():
        await parallel(child("kid", kid(), id="kid"), step("b", note, "b"))

    @workflow(limit=SHARED)
    async def top():
        await child("middle", middle(), id="middle")

    await settled(sandbox, top())
    await sandbox.set_limit("shared", 0)
    await sandbox.handle("kid").rewind("check")
    await sandbox.settle()
    await sandbox.handle("middle").rewind("1.1.b")
    assert await statuses(sandbox, "middle", "kid") == ["parked", "queued"]
    await sandbox.set_limit("shared", None)
    assert await statuses(sandbox, "middle", "kid") == ["done", "done"]


@pytest.mark.parametrize("others", [[], [Limit(1, name="other")]])
async def test_a_child_with_a_fair_value_shares_its_parents_permit(sandbox, others):
    @workflow(limit=[SHARED, *others])
    async def kid(): ...

    @workflow(limit=SHARED, fair=lambda: "tenant")
    async def parent():
        await child("kid", kid(), id="kid")

    await settled(sandbox, parent())
    assert await statuses(sandbox, "r", "kid") == ["done", "done"]
