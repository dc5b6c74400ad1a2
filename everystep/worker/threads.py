"""Threads for plain `def` steps.

They are daemons, or a step that hangs would keep its process from exiting, as it does with
`concurrent.futures`. anyio's are too, but cost several times more for each call.
"""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

MAX_THREADS = 256

_Ended = asyncio.Future[tuple[Any, BaseException | None]]


class Threads:
    def __init__(self) -> None:
        self.room = asyncio.Semaphore(MAX_THREADS)
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[tuple[_Ended, contextvars.Context, Callable[[], Any]] | None]
        self._jobs = SimpleQueue()
        self._ended: deque[tuple[_Ended, tuple[Any, BaseException | None]]] = deque()
        self._started = self._idle = 0
        self._collecting = False

    async def run(self, call: Callable[[], Any]) -> Any:
        """If this is cancelled, the thread goes on, and what it returns is dropped."""
        if self._idle:
            self._idle -= 1
        else:
            threading.Thread(target=self._work, name="everystep-step", daemon=True).start()
            self._started += 1
        ended: _Ended = self._loop.create_future()
        self._jobs.put((ended, contextvars.copy_context(), call))
        result, error = await ended
        if error is not None:
            raise error
        return result

    def _work(self) -> None:
        while self._do(self._jobs.get()):
            pass

    def _do(self, job: tuple[_Ended, contextvars.Context, Callable[[], Any]] | None) -> bool:
        if job is None:
            return False
        ended, context, call = job
        try:
            self._ended.append((ended, (context.run(call), None)))
        except BaseException as error:
            self._ended.append((ended, (None, error)))
        if not self._collecting:  # one wake-up of the loop serves all that have ended by then
            self._collecting = True
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._collect)
        return True

    def _collect(self) -> None:
        self._collecting = False
        while self._ended:
            ended, outcome = self._ended.popleft()
            self._idle += 1
            if not ended.done():
                ended.set_result(outcome)

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)
        self._started = 0
