"""Owns runs: keeps their runners, begins those started here, and lets go on the way out."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from everystep import codec
from everystep.client.link import Link
from everystep.logs import log, shown
from everystep.model.claims import Claim
from everystep.model.commands import NewRun
from everystep.model.exits import Ending, Exit, Leave
from everystep.model.records import FAILED
from everystep.replay.workflows import WorkflowSpec
from everystep.store.batch import Verdict
from everystep.store.database import DRIVER_ERRORS
from everystep.worker.capacity import Capacity
from everystep.worker.catalog import Catalog
from everystep.worker.inbox import Mailroom
from everystep.worker.lease import Lease, Term
from everystep.worker.loops import every, wait_until
from everystep.worker.poller import Poller
from everystep.worker.runner import Runner
from everystep.worker.settings import Settings
from everystep.worker.threads import Threads
from everystep.worker.turns import Turns
from everystep.worker.upkeep import Upkeep


class Worker:
    def __init__(self, settings: Settings, catalog: Catalog, link: Link) -> None:
        store, hints = link.store, link.hints
        self.settings = settings
        self.observers = settings.observers
        self.store = store
        self.database = store.database
        self.journal = link.journal
        self.loop = asyncio.get_running_loop()
        self.thread = threading.get_ident()
        self.poller = Poller(self, catalog, hints)
        self.capacity = Capacity(settings.concurrency, self.poller.poke)
        self.mailroom = Mailroom(store.inboxes)
        self.threads = Threads()
        self.turns = Turns()
        self.upkeep = Upkeep(store, settings.retention, self.stir)
        self.lease = Lease(
            store.leases, settings.lease, lambda: list(catalog.specs), self._on_new_term, self.stir
        )
        self.runners: dict[str, Runner] = {}
        self.starting: dict[str, str] = {}  # origin to id, of runs being inserted as ours
        self.tasks: TaskGroup
        self.draining = False
        self.lingers = True  # a sandbox parks at once, so that every test replays
        self._catalog = catalog
        self._hints = hints
        self._waiters = link.waiters
        self._chores = anyio.CancelScope()
        self._host = asyncio.current_task()

    @asynccontextmanager
    async def running(self, tasks: TaskGroup) -> AsyncIterator[None]:
        self.tasks = tasks
        try:
            await self.lease.take()
            self._hints.wanted.set()
            tasks.start_soon(self.mailroom.run)
            tasks.start_soon(self._do_chores)
            log.info("worker.started", worker=self.lease_id)
            yield
            await self.drain()
            log.info("worker.stopped", worker=self.lease_id)
        finally:
            self.halt()

    def is_healthy(self) -> bool:
        return not self.draining and time.monotonic() <= self.lease.term.good_until

    @property
    def lease_id(self) -> str:
        return self.lease.term.id

    def owns(self, id: str) -> bool:
        return id in self.runners

    def poll_soon(self) -> None:
        self.poller.poke()

    def delivering(self) -> Turns:
        return self.turns

    async def _do_chores(self) -> None:
        with self._chores:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.poller.run)
                tasks.start_soon(every, 1, self.upkeep.tick_schedules)
                tasks.start_soon(every, 5, self.upkeep.clear_out)
                tasks.start_soon(every, 60, self.upkeep.report_unserved)

    def is_being_torn_down(self) -> bool:
        """`asyncio.run` ends by cancelling every task. That is no step's outcome."""
        return bool(self._host and self._host.cancelling())

    # Owning --------------------------------------------------------------------------------------

    def stir(self) -> None:
        """There is work, for this worker or another."""
        self.poller.poke()
        self._hints.work()

    def add(self, term: Term, claim: Claim, has_seat: bool) -> Runner:
        earlier = self.runners.get(claim.id)
        if earlier and not earlier.over:
            earlier.lose()
        spec = self._catalog.specs[claim.workflow]
        self.runners[claim.id] = runner = Runner(self, term, claim, spec, has_seat)
        return runner

    def _on_new_term(self) -> None:
        stale = [each for each in self.runners.values() if each.term is not self.lease.term]
        log.warning("worker.lease_lost", runs=len(stale))
        for runner in stale:
            runner.lose()
        self.poller.poke()

    # Runs that start here ------------------------------------------------------------------------

    def prepare(self, spec: WorkflowSpec, run: NewRun, parent: Claim) -> None:
        self._catalog.meet(spec)
        for observer in self.observers:
            run.trace = observer.carrier(parent) or run.trace

    def reserve(self, run: NewRun) -> None:
        """Insert the run as ours, if it can begin at once and overtakes nothing."""
        if run.workflow not in self._catalog.specs or run.permits or run.delay or run.by_name:
            return
        if not (self.draining or self.capacity.backlog) and self.capacity.take():
            run.local = True
            self.starting[run.origin] = run.id
        else:
            self.capacity.backlog = True

    def started(self, run: NewRun, verdict: Verdict, lease: str | None) -> None:
        if run.local:
            del self.starting[run.origin]
            term = self.lease.term
            if verdict == "created" and lease == term.id:
                self.add(term, Claim.of_new(run), True).begin(run.input, [])
                return
            self.capacity.give_back()
        if verdict == "created" or not run.local:
            self.stir()

    # Letting go ----------------------------------------------------------------------------------

    def published(self, id: str) -> None:
        self._waiters.changed(id)
        self._hints.changed(id, urgent=True)

    def left(self, runner: Runner, how: Exit | None) -> None:
        claim = runner.claim
        if self.runners.get(claim.id) is runner:
            del self.runners[claim.id]
        for observer in self.observers:
            observer.left(claim, how)
        if isinstance(how, Ending):
            self._report_end(claim, how, runner.outbox.handed_over)
        elif how is None:
            self._report_change(claim.id)
        elif isinstance(how, Leave) and how.block:
            reason = how.block.reason
            log.error("run.blocked", run_id=shown(claim.id), workflow=claim.workflow, reason=reason)
            self._report_change(claim.id)
        elif isinstance(how, Leave) and how.until and not self.lingers:
            self.poller.poke()

    def _report_end(self, claim: Claim, ending: Ending, handed_over: bool) -> None:
        if ending.status == FAILED:
            error = codec.describe_error(ending.result)["type"]
            log.warning("run.failed", run_id=shown(claim.id), workflow=claim.workflow, error=error)
        if claim.parent and not handed_over:
            self._wake(claim.parent)
        awaited_here = self._waiters.settle(claim.id, ending.status, ending.result)
        self._hints.changed(claim.id, urgent=not (awaited_here or claim.parent))

    def _report_change(self, id: str) -> None:
        self._waiters.recheck(id)
        self._hints.changed(id, urgent=True)

    def _wake(self, id: str) -> None:
        runner = self.runners.get(id)
        if runner and not runner.over:
            runner.nudge()
        else:
            self.stir()

    async def drain(self) -> None:
        """Let started steps finish and be recorded, then hand every run on."""
        self.draining = True
        self._chores.cancel()
        for runner in list(self.runners.values()):
            if runner.run is None:
                runner.lose()
            elif not runner.over:
                runner.guarded(runner.proceed)
        await wait_until(lambda: not (self.runners or self.starting), self.settings.drain_timeout)
        if self.runners:
            log.warning("worker.drain_timed_out", runs=len(self.runners))
        tasks = [each.task for runner in self.runners.values() for each in runner.executions]
        self.halt()
        if tasks:
            await asyncio.wait(tasks, timeout=1)
        await self.lease.stopped()
        with suppress(*DRIVER_ERRORS):  # then the lease runs out by itself
            async with asyncio.timeout(self.lease.seconds):
                await self.store.leases.end(self.lease_id)
        self._hints.work()

    def halt(self) -> None:
        for runner in list(self.runners.values()):
            runner.lose()
        self.lease.stop()
        self.threads.close()
