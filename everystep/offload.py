"""Running a `def` step in a thread when it is awaited outside any run, as a plain call."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import anyio.to_thread

in_plain_call: ContextVar[bool] = ContextVar("everystep.in_plain_call", default=False)


async def call_in_thread(function: Callable[[], Any]) -> Any:
    def call() -> Any:
        in_plain_call.set(True)
        return function()

    return await anyio.to_thread.run_sync(call)
