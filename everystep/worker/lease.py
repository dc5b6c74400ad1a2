"""The worker's lease, kept on a thread so that a step that blocks the event loop cannot lose it."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from everystep.logs import log
from everystep.model import ids
from everystep.store.database import DRIVER_ERRORS
from everystep.store.leases import LeaseLine, Leases

WARN_AFTER = 5.0
GIVE_UP_AFTER = 300.0


class Term:
    """One row of `workers`. Until `good_until`, on our own clock, nobody can have reaped it."""

    def __init__(self) -> None:
        self.id = ids.new_id()
        self.good_until = -math.inf


class Lease:
    def __init__(
        self,
        leases: Leases,
        seconds: float,
        served: Callable[[], list[str]],
        on_replaced: Callable[[], None],
        on_reaped: Callable[[], None],
    ) -> None:
        self.term = Term()
        self.seconds = seconds
        self._leases = leases
        self._served = served
        self._on_replaced = on_replaced
        self._on_reaped = on_reaped
        self._loop = asyncio.get_running_loop()
        self._pinged: float | None = None
        self._warned = False
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._run, name="everystep-lease", daemon=True)

    async def take(self) -> None:
        began = time.monotonic()
        await self._leases.take(self.term.id, self._served(), self.seconds)
        self.term.good_until = began + self.seconds
        self._own_loop = asyncio.new_event_loop()
        self._task = self._own_loop.create_task(self._keep())
        self._thread.start()

    def stop(self) -> None:
        if self._own_loop is not None:
            with suppress(RuntimeError):  # it has ended already
                self._own_loop.call_soon_threadsafe(self._task.cancel)

    async def stopped(self) -> None:
        self.stop()
        while self._thread.is_alive():
            await asyncio.sleep(0.001)

    def _run(self) -> None:
        assert self._own_loop is not None
        with suppress(asyncio.CancelledError):
            self._own_loop.run_until_complete(self._task)
        # A dropped connection closes its socket on the loop's next turn.
        self._own_loop.run_until_complete(asyncio.sleep(0))
        self._own_loop.close()

    async def _keep(self) -> None:
        line = self._leases.line(self.seconds / 2)
        unbroken_since = last = time.monotonic()
        try:
            while not self._loop.is_closed():
                await asyncio.sleep(self.seconds / 6)
                if self._loop_lag() > GIVE_UP_AFTER:
                    continue
                began = time.monotonic()
                try:
                    await self._renew(line, began)
                    if began - last > self.seconds / 2:
                        unbroken_since = began
                    last = began
                    # After an outage, the others get a whole lease in which to renew theirs.
                    if began - unbroken_since >= self.seconds:
                        await self._reap(line)
                except DRIVER_ERRORS:
                    last = -math.inf
        finally:
            line.close()

    async def _renew(self, line: LeaseLine, began: float) -> None:
        term = self.term
        if not await line.renew(term.id, self._served(), self.seconds):
            term = Term()
            await line.take(term.id, self._served(), self.seconds)
            self.term = term
            self._tell(self._on_replaced)
        term.good_until = began + self.seconds

    async def _reap(self, line: LeaseLine) -> None:
        if requeued := await line.reap():
            log.warning("worker.reaped", runs=requeued)
            self._tell(self._on_reaped)

    def _loop_lag(self) -> float:
        pinged = self._pinged
        if pinged is None:
            self._pinged, self._warned = time.monotonic(), False
            self._tell(self._pong)
            return 0
        lag = time.monotonic() - pinged
        if lag > WARN_AFTER and not self._warned:
            self._warned = True
            advice = "make a step that blocks a plain def, so that it runs in a thread"
            log.warning("worker.loop_blocked", seconds=round(lag, 1), advice=advice)
        return lag

    def _pong(self) -> None:
        self._pinged = None

    def _tell(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the engine's loop has closed
            self._loop.call_soon_threadsafe(callback)
