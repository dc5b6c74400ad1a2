"""Resuming and rewinding runs that share a permit with their ancestors."""

import pytest
from support.runs import settled

from everystep import Limit, child, parallel, step, workflow

SHARED = Limit(1, name="shared")


@pytest.fixture
def kid(code, done):
    def check():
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
