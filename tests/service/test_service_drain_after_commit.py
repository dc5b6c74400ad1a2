"""A transactional step has its outcome before it has given its connection back."""

import asyncio

from everystep import Engine, step, workflow
from everystep.worker import transaction


async def test_a_drain_between_the_two_lets_the_run_go_on(database_url, schema, monkeypatch):
    has_outcome, may_release, calls = asyncio.Event(), asyncio.Event(), []
    release = transaction._Asyncpg.release

    async def release_late(self, broken):
        await may_release.wait()
        await release(self, broken)

    monkeypatch.setattr(transaction._Asyncpg, "release", release_late)

    @step(transaction=True)
    async def debit():
        calls.append("debit")

    @step
    async def go_on():
        has_outcome.set()
        await may_release.wait()

    @workflow
    async def flow():
        await debit()
        await go_on()
        return "done"

    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        await engine.start(flow(), id="run")
        await has_outcome.wait()
        asyncio.get_running_loop().call_later(0.3, may_release.set)

    async with Engine(database_url, schema=schema, workflows=[flow]) as engine:
        assert await engine.run(flow(), id="run") == "done"
    assert calls == ["debit"]
