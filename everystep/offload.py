"""Running work in a thread: a `def` step awaited outside any run, or encoding a large value."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import anyio.to_thread

T = TypeVar("T")

in_plain_call: ContextVar[bool] = ContextVar("everystep.in_plain_call", default=False)


async def call_in_thread(function: Callable[[], Any]) -> Any:
    def call() -> Any:
        in_plain_call.set(True)
        return function()

    return await anyio.to_thread.run_sync(call)


async def off_loop(function: Callable[..., T], *args: Any) -> T:
    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True)
