"""Holding an async context manager open in a task of its own."""

import asyncio
import contextvars
from contextlib import AbstractAsyncContextManager
from typing import Generic, TypeVar

from everystep.logs import log

T = TypeVar("T")


class Lifetime(Generic[T]):
    """Lets one task enter a context manager and another leave it.

    Web frameworks' lifespans and test fixtures do that, but task groups forbid it.
    """

    def __init__(self, manager: AbstractAsyncContextManager[T]) -> None:
        loop = asyncio.get_running_loop()
        self._entered: asyncio.Future[T] = loop.create_future()
        self._leave = asyncio.Event()
        # A clean context: nothing of the caller's may leak into runs.
        self.task = loop.create_task(self._hold(manager), context=contextvars.Context())

    async def _hold(self, manager: AbstractAsyncContextManager[T]) -> None:
        try:
            async with manager as value:
                if not self._entered.done():
                    self._entered.set_result(value)
                await self._leave.wait()
        except Exception as error:
            while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
                error = error.exceptions[0]
            if self._entered.done():
                log.error("engine.crashed", exc_info=error)
                raise error from error.__cause__
            self._entered.set_exception(error)
        finally:
            self._entered.cancel()

    async def enter(self) -> T:
        try:
            return await self._entered
        except asyncio.CancelledError:
            self.task.cancel()
            raise

    async def leave(self) -> None:
        """Leave the context manager. Cancelling this call cuts its orderly exit short."""
        self._leave.set()
        await self.task
