"""A thread that is blocked in a call, as the event loop sees it."""

import asyncio
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


class Caller:
    """While it waits, the thread runs jobs that must stay on it, such as a statement on `tx`."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], Any]] = SimpleQueue()
        self._result: Any = None
        self._is_answered = False

    def wait(self) -> Any:
        """Block until answered. This runs in the caller's thread; other methods may run in any."""
        while not self._is_answered:
            self._jobs.get()()
        return self._result

    def answer(self, result: object) -> None:
        self._jobs.put(partial(self._take, result))

    def fail(self, error: BaseException) -> None:
        self._jobs.put(partial(_raise, error))

    async def run(self, function: Callable[[], T]) -> T:
        """Have the caller's thread run the function. An exception ends the call there."""
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()

        def settle(result: T) -> None:
            if not done.cancelled():
                done.set_result(result)

        def job() -> None:
            result = function()
            if not loop.is_closed():
                loop.call_soon_threadsafe(settle, result)

        self._jobs.put(job)
        return await done

    def _take(self, result: object) -> None:
        self._result, self._is_answered = result, True


def _raise(error: BaseException) -> NoReturn:
    raise error
