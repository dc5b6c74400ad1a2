"""The work for a body's tasks grows no faster than their number."""

import asyncio

from everystep import step, workflow
from everystep.replay.replay import Replay


async def test_timers_that_outlast_the_body_are_each_taken_back_once(sandbox, monkeypatch):
    looked_at, interrupt = [], Replay.interrupt

    def counting(self, request):
        looked_at.append(request)
        interrupt(self, request)

    async def timed(n):
        async with asyncio.timeout(3600):
            return await step("echo", int, n)

    @workflow
    async def flow():
        return sum(await asyncio.gather(*map(timed, range(50))))

    monkeypatch.setattr(Replay, "interrupt", counting)
    assert await sandbox.run(flow()) == sum(range(50))
    assert len(looked_at) == 50
