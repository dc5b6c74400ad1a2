"""SIGTERM and SIGINT: the first asks to stop, and a second stops at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from everystep.tools.signals import handling_stops

# Wrappers such as `timeout` signal both their child and its group, which is one request.
_ECHO = 0.2


@contextmanager
def stop_requests(at_once: Callable[[int], None] | None = None) -> Iterator[asyncio.Event]:
    """An event that the first signal sets. `at_once` gets the exit status for a second."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    first: float | None = None

    # Not the loop's own handler, which could not run while a step blocks the loop.
    def handle(number: int, frame: object) -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
            loop.call_soon_threadsafe(stop.set)
        elif at_once and time.monotonic() - first > _ECHO:
            at_once(128 + number)

    with handling_stops(handle):
        yield stop


async def until(stop: asyncio.Event, work: Awaitable[Any]) -> None:
    """Await `work`, and cancel it if `stop` comes first."""
    task, stopped = asyncio.ensure_future(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([task, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        task.cancel()
        await asyncio.wait([task])
    if not task.cancelled():
        task.result()
