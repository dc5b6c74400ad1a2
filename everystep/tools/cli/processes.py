"""Worker processes, each tied to its parent by a socket in place of stdin.

The worker writes to it once it serves, and drains when it closes. So a parent that is killed leaves
no worker behind, and a signal to the whole group does not count twice.
"""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from everystep.logs import log
from everystep.store.backoff import Backoff
from everystep.tools.cli.exits import Exit
from everystep.tools.cli.signals import stop_requests, until

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 30.0


@dataclass
class WorkerProcess:
    process: asyncio.subprocess.Process
    line: socket.socket

    async def comes_up(self) -> bool:
        """Wait until it serves, or has exited."""
        return bool(await asyncio.get_running_loop().sock_recv(self.line, 1))

    async def drain(self) -> int:
        self.line.close()
        return await self.process.wait()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()


@asynccontextmanager
async def worker_process(
    args: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[WorkerProcess]:
    """`everystep worker ARGS`, killed if it outlasts the block."""
    ours, theirs = socket.socketpair()
    with ours:
        ours.setblocking(False)
        with theirs:
            command = sys.executable, "-m", "everystep", "worker", "--supervised", *args
            process = await asyncio.create_subprocess_exec(
                *command, stdin=theirs.fileno(), env={**os.environ, **env}, start_new_session=True
            )
        worker = WorkerProcess(process, ours)
        try:
            yield worker
        finally:
            worker.kill()
            await process.wait()


def take_line() -> socket.socket:
    """In the worker: take the socket from stdin, so that steps get an empty stdin instead."""
    line = socket.socket(fileno=os.dup(0))
    line.setblocking(False)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return line


async def hold_line(line: socket.socket) -> None:
    """Tell the parent that this worker serves, and return when the parent lets go."""
    with suppress(ConnectionError):
        line.send(b"1")
        await asyncio.get_running_loop().sock_recv(line, 1)


class Supervisor:
    """Keeps some worker processes alive until a signal comes."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str]) -> None:
        self._args = args
        self._env = env
        self._workers: dict[int, WorkerProcess] = {}
        self._has_served = asyncio.Event()
        self._status: int = Exit.OK

    async def run(self, count: int) -> int:
        with stop_requests(self._kill_all) as stop:
            async with asyncio.TaskGroup() as tasks:
                # One goes first, so that a mistake is reported once and is not retried for ever.
                tasks.create_task(self._keep(0, stop))
                await until(stop, self._has_served.wait())
                for place in range(1, count):
                    tasks.create_task(self._keep(place, stop))
        return self._status

    def _kill_all(self, status: int) -> None:
        self._status = status
        for worker in self._workers.values():
            worker.kill()

    async def _keep(self, place: int, stop: asyncio.Event) -> None:
        """Keep one worker running, restarting it with back-off."""
        clock, backoff = asyncio.get_running_loop().time, Backoff(_FIRST_PAUSE, _LONGEST_PAUSE)
        while not stop.is_set():
            began = clock()
            async with worker_process(self._args, self._env) as worker:
                self._workers[place] = worker
                await until(stop, self._attend(worker))
                status = await worker.drain()
            if stop.is_set():
                return
            if not self._has_served.is_set():
                self._status = status if status > 0 else Exit.FAILED
                return stop.set()
            if clock() - began > _LONGEST_PAUSE:
                backoff.reset()
            pause = round(backoff.next_pause(), 2)
            log.warning("process.exited", pid=worker.process.pid, status=status, restart_in=pause)
            await until(stop, asyncio.sleep(pause))

    async def _attend(self, worker: WorkerProcess) -> None:
        if await worker.comes_up():
            self._has_served.set()
        await worker.process.wait()
