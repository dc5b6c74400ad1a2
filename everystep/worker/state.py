"""Takes a run's changes of state and tags to its outbox, from whichever thread they are made in."""

import asyncio
import threading
from collections.abc import Callable

from everystep.model.commands import SetState
from everystep.worker.outbox import Outbox


class StateWriter:
    __slots__ = ("_loop", "_outbox", "_thread")

    def __init__(self, outbox: Outbox, loop: asyncio.AbstractEventLoop) -> None:
        self._outbox = outbox
        self._loop = loop
        self._thread = threading.get_ident()

    def __call__(self, make_change: Callable[[], SetState]) -> None:
        """A thread's change is made up on the loop, since the turn beside it may yet block."""
        if threading.get_ident() == self._thread:
            self._outbox.add_state(make_change())
        else:
            self._loop.call_soon_threadsafe(self, make_change)
