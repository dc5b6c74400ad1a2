"""Doing one thing through the library, the synchronous client or the command line."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from statistics import median
from typing import Any

from click.testing import CliRunner

from benchmarks import harness
from everystep import Client, Engine
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.cli import main

FACES = LIBRARY, SYNC, CLI = "library", "sync client", "CLI"
_SAMPLES = 11

# Takes an `Engine` or a `Client`, whose methods differ only in `await`.
Call = Callable[[Any], Any]


class Face:
    """A command runs on a thread of this process, since starting Python would hide its cost."""

    def __init__(self, name: str, engine: Engine, client: Client) -> None:
        self.engine = engine
        self._name = name
        self._client = client

    async def leave_behind(self, count: int, flow: Any, *args: Any, id: str | None = None) -> None:
        """Runs that have ended or parked, under a worker that has left again."""
        async with Engine(self.engine.url, schema=self.engine.schema, workflows=[flow]) as worker:
            await harness.start_all(worker, (flow(*args) for _ in range(count)), id=id)
            await harness.until_none(worker, "queued", "running")

    async def _do(self, call: Call | None, command: str | None) -> None:
        if self._name == CLI:
            assert command
            await asyncio.to_thread(self._invoke, command)
        elif self._name == SYNC:
            assert call
            await asyncio.to_thread(call, self._client)
        else:
            assert call
            await call(self.engine)

    def _invoke(self, command: str) -> None:
        env = {"EVERYSTEP_URL": self.engine.url, "EVERYSTEP_SCHEMA": self.engine.schema}
        result = CliRunner(env=env, catch_exceptions=False).invoke(main, command)
        harness.quiet()
        assert result.exit_code == 0, result.output

    async def once(self, call: Call | None, command: str | None) -> float:
        return await harness.timed(self._do(call, command))

    async def typical(self, call: Callable[[Any, int], Any], command: str | None) -> float:
        """The median of a few. Each has a number, as a second argument and for `{}`."""
        return median([await self._numbered(call, command, n) for n in range(_SAMPLES)])

    async def _numbered(self, call: Any, command: str | None, n: int) -> float:
        return await self.once(lambda each: call(each, n), command and command.format(n))


@asynccontextmanager
async def facing(
    name: str, url: str, workflows: Iterable[Any], **options: Any
) -> AsyncIterator[Face]:
    async with scratch_engine(url, workflows, **options) as engine:
        with Client(url, schema=engine.schema) as client:
            if name == SYNC:
                await asyncio.to_thread(client.workers)  # it connects
            yield Face(name, engine, client)
