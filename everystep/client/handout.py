"""Waking a crowd of callers a few at a time."""

import asyncio
from collections import OrderedDict
from typing import Any

_BYTES_PER_TURN = 100_000
_BYTES_PER_CALLER = 2_000  # waking one costs about as much as decoding this


class Handout:
    """Woken all at once, thousands would hold the event loop, and the worker with it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: OrderedDict[asyncio.Future[Any], tuple[object, int]] = OrderedDict()

    def give(self, future: asyncio.Future[Any], answer: object, size: int) -> None:
        """`size` is how many bytes the caller will decode. The first answer to a future counts."""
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
