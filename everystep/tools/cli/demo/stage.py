"""What the demo plays on: a database, the suppliers, and one worker process at a time."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from everystep import Engine, Handle
from everystep.tools.cli.demo import trips
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.processes import WorkerProcess, worker_process

_PATIENCE = 60


class Stage:
    def __init__(self, engine: Engine, folder: str, stack: AsyncExitStack) -> None:
        self.engine = engine
        self.suppliers = trips.Suppliers(Path(folder))
        self._env = {"EVERYSTEP_URL": engine.url, trips.FOLDER_VARIABLE: folder}
        self._stack = stack
        self._worker: WorkerProcess

    async def start_worker(self) -> int:
        """Gives its process id."""
        args = ["--log-level=critical", f"{trips.__name__}:engine"]
        self._worker = await self._stack.enter_async_context(worker_process(args, self._env))
        if not await self._worker.comes_up():
            raise Problem("the demo's worker did not start", Exit.FAILED)
        return self._worker.process.pid

    async def kill_worker(self) -> int:
        self._worker.kill()
        await self._worker.process.wait()
        return self._worker.process.pid


@asynccontextmanager
async def open_stage() -> AsyncIterator[Stage]:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="everystep-demo-"))
        engine = await stack.enter_async_context(Engine("embedded:", workflows=[]))
        yield Stage(engine, folder, stack)


async def eventually(what: str, holds: Callable[[], Awaitable[bool]]) -> None:
    deadline = asyncio.get_running_loop().time() + _PATIENCE
    while not await holds():
        if asyncio.get_running_loop().time() > deadline:
            raise Problem(f"the demo gave up waiting for {what}", Exit.FAILED)
        await asyncio.sleep(0.02)


async def reach(run: Handle[Any], status: str, *waiting_on: str) -> None:
    async def is_there() -> bool:
        info = await run.info()
        return info.status == status and set(waiting_on) <= set(info.waiting_on)

    await eventually(f"the run {run.id!r} to be {status}", is_there)
