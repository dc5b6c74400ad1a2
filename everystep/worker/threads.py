"""Threads for plain `def` steps.

They are daemons, or a step that hangs would keep its process from exiting, as it does with
`concurrent.futures`. anyio's are too, but cost several times more for each call.
"""

import asyncio
import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from msgspec import Struct

from everystep.logs import log

MAX_THREADS = 256
MAX_OVERDUE = 1024  # threads that run on, but no longer count against `MAX_THREADS`
STUCK_AFTER = 10.0


class Job(Struct, eq=False):
    """One call in a thread. It holds a place in the pool until it returns, or is written off."""

    call: Callable[[], Any]
    context: contextvars.Context
    ended: asyncio.Future[tuple[Any, BaseException | None]]
    is_running: bool = True
    is_written_off: bool = False


class Threads:
    def __init__(self) -> None:
        self.is_stuck = False
        self._loop = asyncio.get_running_loop()
        self._places = asyncio.Semaphore(MAX_THREADS)
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._ended: deque[tuple[Job, tuple[Any, BaseException | None]]] = deque()
        self._started = self._idle = self._overdue = self._waiting = 0
        self._moved_at = time.monotonic()  # when a place was last taken, or the wait for one began
        self._is_collecting = False

    async def take_place(self) -> None:
        """Wait for a place in the pool. The caller must then call `start` or `give_place_back`."""
        if not self._waiting:
            self._moved_at = time.monotonic()
        self._waiting += 1
        try:
            await self._places.acquire()
        finally:
            self._waiting -= 1
        self._moved_at, self.is_stuck = time.monotonic(), False

    def give_place_back(self) -> None:
        self._places.release()

    def start(self, call: Callable[[], Any]) -> Job:
        if self._idle:
            self._idle -= 1
        else:
            threading.Thread(target=self._work, name="everystep-step", daemon=True).start()
            self._started += 1
        job = Job(call, contextvars.copy_context(), self._loop.create_future())
        self._jobs.put(job)
        return job

    def write_off(self, job: Job) -> None:
        """Free the place of a job that should have stopped, and may never do so."""
        if job.is_running and not job.is_written_off and self._overdue < MAX_OVERDUE:
            job.is_written_off = True
            self._overdue += 1
            self._places.release()

    async def check(self) -> None:
        is_stuck = self._waiting > 0 and time.monotonic() - self._moved_at > STUCK_AFTER
        if is_stuck and not self.is_stuck:
            advice = "every thread for def steps is busy or hung. Give their calls a timeout"
            log.error(
                "worker.threads_stuck", waiting=self._waiting, overdue=self._overdue, advice=advice
            )
        self.is_stuck = is_stuck

    def _work(self) -> None:
        while self._do(self._jobs.get()):
            pass

    def _do(self, job: Job | None) -> bool:
        if job is None:
            return False
        try:
            self._ended.append((job, (job.context.run(job.call), None)))
        except BaseException as error:
            self._ended.append((job, (None, error)))
        if not self._is_collecting:  # one wake-up of the loop serves all that have ended by then
            self._is_collecting = True
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._collect)
        return True

    def _collect(self) -> None:
        self._is_collecting = False
        while self._ended:
            job, outcome = self._ended.popleft()
            job.is_running = False
            if job.is_written_off:
                self._overdue -= 1
            else:
                self._places.release()
            if self._idle < MAX_THREADS:
                self._idle += 1
            else:
                self._end_thread()
            if not job.ended.done():
                job.ended.set_result(outcome)

    def _end_thread(self) -> None:
        self._started -= 1
        self._jobs.put(None)

    def close(self) -> None:
        while self._started > 0:
            self._end_thread()
