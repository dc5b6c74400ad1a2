"""A worker: its parts put together, started, and stopped in the right order."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from everystep.client.link import Link
from everystep.logs import log
from everystep.worker import attempt_rows
from everystep.worker.catalog import Catalog
from everystep.worker.clock import DatabaseClock
from everystep.worker.facilities import Facilities
from everystep.worker.lease import LeaseKeeper
from everystep.worker.memory import Memory
from everystep.worker.poller import Poller
from everystep.worker.reader import InboxReader
from everystep.worker.runs import Runs
from everystep.worker.settings import Settings
from everystep.worker.slots import Slots
from everystep.worker.supervisor import Supervisor, every
from everystep.worker.threads import Threads
from everystep.worker.turns import Turns
from everystep.worker.upkeep import Upkeep
from everystep.worker.watchdog import Watchdog


class Worker:
    def __init__(self, settings: Settings, catalog: Catalog, link: Link, tasks: TaskGroup) -> None:
        store, clock, poll_wanted = link.store, DatabaseClock(), asyncio.Event()
        self._link = link
        self._shared = shared = Facilities(
            settings=settings,
            observers=settings.observers,
            loop=asyncio.get_running_loop(),
            store=store,
            journal=link.journal,
            clock=clock,
            inboxes=InboxReader(store, clock),
            slots=Slots(settings.concurrency, poll_wanted.set),
            memory=Memory(settings.history_bytes, poll_wanted.set),
            threads=Threads(),
            session_line=asyncio.Semaphore(store.database.step_pool.get_max_size()),
            turns=Turns(),
            watchdog=Watchdog(),
            supervisor=Supervisor(tasks),
            announce_work=link.work_added,
        )
        self._keeper = keeper = LeaseKeeper(
            store.leases, settings.lease, catalog.offer, shared.watchdog
        )
        self.shut_out = shared.loop.create_future()  # done, with the reason, if it lacks a key
        self._chores = anyio.CancelScope()
        self._polling = anyio.CancelScope()
        self.runs = Runs(shared, catalog, keeper, link, poll_wanted)
        self.poller = Poller(shared, self.runs, catalog, keeper, link.hints, poll_wanted)
        self.upkeep = Upkeep(store, settings.retention, link.work_added)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        link, shared, supervisor = self._link, self._shared, self._shared.supervisor
        try:
            await self._keeper.start(supervisor, self.runs)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(link.journal.warm_up)
                tasks.start_soon(self.poller.look_around)
            link.worker = self.runs
            link.hints.wanted.set()
            link.hints.work()  # so that the others learn of their new peer
            supervisor.start_thread("everystep-watchdog", shared.watchdog.run)
            supervisor.start_service(shared.inboxes.run)
            supervisor.start_service(self._poll)
            supervisor.start_service(self._do_chores)
            supervisor.start_service(self._report_attempts)
            log.info("worker.started", worker=self.runs.lease_id)
            yield
            await self._drain()
            log.info("worker.stopped", worker=self.runs.lease_id)
        finally:
            self._halt()

    def is_healthy(self) -> bool:
        has_lease = time.monotonic() <= self._keeper.lease.good_until
        return has_lease and not (self.runs.is_draining or self._shared.threads.is_stuck)

    async def _do_chores(self) -> None:
        with self._chores:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.poller.quarantine.run)
                tasks.start_soon(every, 1, self._shared.threads.check)
                tasks.start_soon(every, 1, self.upkeep.tick_schedules)
                tasks.start_soon(every, 5, self.upkeep.clear_out)
                tasks.start_soon(every, 5, self.upkeep.sweep_blobs)
                tasks.start_soon(every, 60, self.upkeep.report_unserved)

    async def _poll(self) -> None:
        """This goes on during a drain, which must still hear of cancels and rewinds."""
        with self._polling:
            await self.poller.run(self._on_shut_out)

    def _on_shut_out(self) -> None:
        self.runs.is_draining = True  # at once, so that the next poll claims nothing
        self._shared.supervisor.start_service(self._stop_for_want_of_keys)

    async def _stop_for_want_of_keys(self) -> None:
        """Stop the worker. The engine stays open, since its callers can still list and cancel."""
        reason = self._link.store.database.payloads.keyring.shut_out
        log.error("worker.shut_out", error=reason)
        await self._drain()
        self.shut_out.set_result(reason)

    async def _report_attempts(self) -> None:
        """Unlike a chore, this goes on during a drain."""
        await every(attempt_rows.INTERVAL, self.runs.report_attempts)

    async def _drain(self) -> None:
        """Let started steps finish and be recorded, then hand every run on."""
        runs = self.runs
        runs.is_draining = True
        self._chores.cancel()
        for run in list(runs.passes.values()):
            if run.has_begun:
                run.tell(run.machine.on_drain)
            else:  # a review or the end of the lease queues it
                run.lose()
        with anyio.move_on_after(self._shared.settings.drain_timeout):
            while runs.passes or runs.starting:
                await asyncio.sleep(0.005)
        if runs.passes:
            log.warning("worker.drain_timed_out", runs=len(runs.passes))
        self._halt()
        await self._shared.supervisor.steps_stopped()
        await self._keeper.give_up()
        self._link.hints.work()

    def _halt(self) -> None:
        self._polling.cancel()
        for run in list(self.runs.passes.values()):
            run.lose()
        self._shared.supervisor.cancel_steps()  # stragglers, whose runs have left
        self._keeper.stop()
        self._shared.watchdog.stop()
        self._shared.threads.close()
