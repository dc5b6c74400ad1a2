"""The worker's lease, kept on a thread so that a step that blocks the event loop cannot lose it."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from everystep.logs import log
from everystep.model import ids
from everystep.model.claims import Offer
from everystep.replay.interpreter import Interpreter
from everystep.store.batch import Batch
from everystep.store.failures import DRIVER_ERRORS
from everystep.store.leases import LeaseLine, Leases
from everystep.worker.supervisor import Supervisor
from everystep.worker.watchdog import Watchdog

GIVE_UP_AFTER = 300.0  # seconds of a blocked event loop, after which renewals stop


class Lease:
    """One row of `workers`. Until `good_until`, on our own clock, nobody can have reaped it."""

    def __init__(self) -> None:
        self.id = ids.new_id()
        self.good_until = -math.inf


class Holder(Protocol):
    def lose_stale(self) -> None:
        """The lease was reaped, and there is a new one."""

    def announce_work(self) -> None: ...

    def blocking_batch(self, body: Interpreter) -> Batch | None:
        """The batch that blocks this body's run. It is called from the lease's thread."""


class LeaseKeeper:
    """Renews the lease, takes a new one if that was reaped, and reaps those of others."""

    def __init__(
        self, leases: Leases, seconds: float, offer: Callable[[], Offer], watchdog: Watchdog
    ) -> None:
        self.lease = Lease()
        self._leases = leases
        self._seconds = seconds
        self._offer = offer
        self._watchdog = watchdog
        self._loop = asyncio.get_running_loop()
        self._has_blocked: str | None = None  # the lease under which it blocked a frozen run
        self._keeping: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[None] | None = None

    async def start(self, supervisor: Supervisor, holder: Holder) -> None:
        began = time.monotonic()
        await self._leases.take(self.lease.id, self._offer(), self._seconds)
        self.lease.good_until = began + self._seconds
        own_loop = asyncio.new_event_loop()
        self._keeping = keeping = own_loop.create_task(self._keep(holder))

        def run() -> None:
            try:
                with suppress(asyncio.CancelledError):
                    own_loop.run_until_complete(keeping)
            finally:
                # A dropped connection closes its socket on the loop's next turn.
                own_loop.run_until_complete(asyncio.sleep(0))
                own_loop.close()

        self._ended = supervisor.start_thread("everystep-lease", run)

    def stop(self) -> None:
        if self._keeping is not None:
            with suppress(RuntimeError):  # it has ended already
                self._keeping.get_loop().call_soon_threadsafe(self._keeping.cancel)

    async def give_up(self) -> None:
        """End the lease. If that fails, it runs out by itself."""
        self.stop()
        if self._ended:
            await asyncio.wait([self._ended])
        with suppress(*DRIVER_ERRORS):
            async with asyncio.timeout(self._seconds):
                await self._leases.end(self.lease.id)

    async def _keep(self, holder: Holder) -> None:
        seconds = self._seconds
        line = self._leases.line(seconds / 2)
        unbroken_since = last = time.monotonic()
        try:
            while not self._loop.is_closed():
                await asyncio.sleep(seconds / 6)
                if self._watchdog.lag() > GIVE_UP_AFTER and not self._watchdog.is_in_body:
                    continue
                began = time.monotonic()
                try:
                    if body := self._watchdog.unstoppable:
                        # This worker is lost, and the run must not go on to freeze the next.
                        await self._block(line, holder, body)
                        continue
                    if not await line.renew(self.lease.id, self._offer(), seconds):
                        await self._replace(line)
                        self._tell(holder.lose_stale)
                    self.lease.good_until = began + seconds
                    if began - last > seconds / 2:
                        unbroken_since = began
                    last = began
                    # After an outage, the others get a whole lease in which to renew theirs.
                    if began - unbroken_since >= seconds:
                        await self._reap(line, holder, until=began + seconds / 3)
                except DRIVER_ERRORS:
                    last = -math.inf
        finally:
            line.close()

    async def _reap(self, line: LeaseLine, holder: Holder, until: float) -> None:
        """Queue the runs of dead workers, in portions, stopping in time for our own renewal."""
        while time.monotonic() < until and (requeued := await line.reap()):
            log.warning("worker.reaped", runs=requeued)
            self._tell(holder.announce_work)

    async def _block(self, line: LeaseLine, holder: Holder, body: Interpreter) -> None:
        if self._has_blocked != self.lease.id and (batch := holder.blocking_batch(body)):
            await line.commit(self.lease.id, batch)
            self._has_blocked = self.lease.id
            workflow = body.facts.workflow.name
            log.error("run.blocked", run_id=batch.id, workflow=workflow, reason="code")
            log.error("worker.frozen", run_id=batch.id, advice="restart this process")

    async def _replace(self, line: LeaseLine) -> None:
        lease = Lease()
        await line.take(lease.id, self._offer(), self._seconds)
        self.lease = lease

    def _tell(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the engine's loop has closed
            self._loop.call_soon_threadsafe(callback)
