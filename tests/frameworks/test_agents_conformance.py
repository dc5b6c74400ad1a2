"""pydantic-ai's own suite for durable engines, with no cell declared less than supported."""

import pytest
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun
from support.sql import connect

from everystep import receive, workflow
from everystep.pydantic_ai import EverystepDurability


class SandboxEngine:
    """A run parks after its agent has ended. To recover it is to cut its history and wake it."""

    name = "everystep"

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.outputs = []

    def durability(self):
        return EverystepDurability()

    async def run(self, agent, prompt):
        outputs = self.outputs

        async def conform():
            try:
                outputs.append((await agent.run(prompt)).output)
            except Exception as error:
                outputs.append(error)
            while True:
                await receive("again")

        self.prefix = agent.name
        return await self.report(await self.sandbox.start(workflow(conform)()))

    async def recover(self, run, *, after=None):
        handle = self.sandbox.handle(run.id)
        done = [row for row in await self.records() if row["kind"] == "done"]
        last = (await self.records())[-1] if after is None else done[after - 1]
        async with connect(self.sandbox.url) as db:
            await db.execute(
                f"delete from {self.sandbox.schema}.records where seq > $1", last["seq"]
            )
        self.outputs.clear()
        await handle.send("again")
        return await self.report(handle)

    async def records(self):
        async with connect(self.sandbox.url) as db:
            return await db.fetch(
                f"select * from {self.sandbox.schema}.records"
                " where key not like 'again%' order by seq"
            )

    async def report(self, handle):
        await self.sandbox.settle()
        info = await handle.info()
        assert info.status == "parked" and self.outputs, info
        steps = [row for row in await self.records() if row["key"].startswith(self.prefix)]
        units, failed = (
            [row["name"].removeprefix(self.prefix) for row in steps if row["kind"] == kind]
            for kind in ("done", "failed")
        )
        assert units
        return EngineRun(handle.id, self.outputs[-1], units, failed=failed)


# Its mark would run each test under anyio's plugin, on another loop than that of the fixtures.
DurableEngineSuite.pytestmark = []


class TestEverystep(DurableEngineSuite):
    @pytest.fixture(autouse=True)
    def no_case_is_skipped(self, monkeypatch):
        monkeypatch.setenv("PYDANTIC_AI_REQUIRE_CONFORMANCE_EXTRAS", "1")

    @pytest.fixture
    def engine(self, sandbox):
        return SandboxEngine(sandbox)
