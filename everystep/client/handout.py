"""Waking a crowd of callers a few at a time."""

import asyncio
from collections import OrderedDict
from typing import Any

_BYTES_PER_TURN = 100_000
_BYTES_PER_CALLER = 2_000  # waking one costs about as much as decoding this


class Handout:
    """Completes futures in portions. Thousands at once would stall the loop, and the worker."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: OrderedDict[asyncio.Future[Any], tuple[object, int]] = OrderedDict()

    def give(self, future: asyncio.Future[Any], answer: object, size: int) -> None:
        """Queue an answer, of `size` bytes to decode. Only a future's first answer counts."""
        if not self._queue:
            self._loop.call_soon(self._wake_some)
        self._queue.setdefault(future, (answer, size))

    def flush(self) -> None:
        while self._queue:
            self._wake_next()

    def _wake_some(self) -> None:
        room = _BYTES_PER_TURN
        while self._queue and room > 0:
            room -= self._wake_next()
        if self._queue:
            self._loop.call_soon(self._wake_some)

    def _wake_next(self) -> int:
        future, (answer, size) = self._queue.popitem(last=False)
        if future.done():
            return 0
        future.set_result(answer)
        return size + _BYTES_PER_CALLER
