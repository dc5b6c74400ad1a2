"""Real worker processes, to kill, pause and terminate."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from pathlib import Path
from typing import Any, Self

_TESTS = Path(__file__).parent.parent


async def until(condition: Callable[[], Any | Awaitable[Any]], timeout: float = 60) -> Any:
    """Poll for what another process does, and give the condition's first true value."""
    async with asyncio.timeout(timeout):
        while True:
            value = condition()
            if value := await value if isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)


class WorkerProcess:
    def __init__(self, settings: dict[str, Any], log: Path) -> None:
        self._log = log
        paths = os.pathsep.join([str(_TESTS), str(_TESTS.parent)])
        with open(log, "wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "support.worker_main"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**os.environ, "PYTHONPATH": paths},
                start_new_session=True,  # so that Ctrl-C reaches only the parent, which cleans up
            )
        self.pid = self._process.pid
        self._process.stdin.write(json.dumps(settings).encode() + b"\n")
        self._process.stdin.flush()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def output(self) -> str:
        return self._log.read_text()

    def logged(self, event: str) -> int:
        return self.output().count(f'"event": "{event}"')

    async def ready(self) -> Self:
        await until(lambda: self.logged("worker.started") or self.exit_code is not None)
        assert self.logged("worker.started"), self.output()
        return self

    async def exited(self) -> int:
        await until(lambda: self.exit_code is not None)
        return self._process.returncode

    def pause(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._process.stdin.close()


class Workers:
    """`with Workers("package.module:WORKFLOWS", folder, url=url) as workers:` kills all at the end.

    The options go to `Engine`, except `prepare="package.module:function"`, which is called first.
    Steps find the folder as `context.current().resources`.
    """

    def __init__(self, workflows: str, folder: Path, **options: Any) -> None:
        self._folder = folder
        self._settings = {"workflows": workflows, "resources": str(folder), **options}
        self.all: list[WorkerProcess] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.all:
            worker.kill()

    def spawn(self, **options: Any) -> WorkerProcess:
        log = self._folder / f"worker-{len(self.all)}.log"
        self.all.append(worker := WorkerProcess(self._settings | options, log))
        return worker

    async def start(self, **options: Any) -> WorkerProcess:
        return await self.spawn(**options).ready()
