"""An event loop for a background thread, in a process that may fork or exit at any time."""

import asyncio
import os
import selectors
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_PAUSE_TIMEOUT = 1  # the loop may itself be waiting for the thread that wants it paused


class BackgroundLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        # Unlike epoll, poll keeps no state in the kernel for a forked child to share.
        self._sockets = getattr(selectors, "PollSelector", selectors.SelectSelector)()
        super().__init__(self._sockets)

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        try:
            return super().run_in_executor(executor, func, *args)
        except RuntimeError:  # executors stop with the main thread, and other threads may go on
            return self.create_task(_called(func, args))

    def pause_until(self, resumed: threading.Event) -> None:
        """From another thread: stop between two callbacks, where the loop holds no lock."""
        paused = threading.Event()

        def pause() -> None:
            paused.set()
            resumed.wait()

        with suppress(RuntimeError):  # it has closed
            self.call_soon_threadsafe(pause)
            paused.wait(_PAUSE_TIMEOUT)

    def disown(self) -> None:
        """In a forked child: let go of the parent's connections, without sending on any of them.

        Their descriptors are pointed at /dev/null and not closed, since the objects that own them
        may yet write to them or close them.
        """
        null = os.open(os.devnull, os.O_RDWR)
        for key in (self._sockets.get_map() or {}).values():
            os.dup2(null, key.fd, inheritable=False)
        os.close(null)


async def _called(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return function(*args)
