"""Owns runs: claims them, begins those started here, and lets go of them on the way out."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup
from msgspec import Struct

from everystep import values
from everystep.core.records import FAILED, NewRun
from everystep.core.workflows import WorkflowSpec
from everystep.logs import log, shown
from everystep.store import histories
from everystep.store.batch import Ending, Exit, Leave, Reply
from everystep.store.database import DRIVER_ERRORS, Database
from everystep.store.hints import Hints
from everystep.store.journal import Journal
from everystep.worker.capacity import Capacity
from everystep.worker.catalog import Catalog
from everystep.worker.claims import Claim, Polled, polled_from
from everystep.worker.lease import Lease, Term
from everystep.worker.mailroom import Mailroom
from everystep.worker.observer import Observer
from everystep.worker.runner import Runner
from everystep.worker.threads import Threads
from everystep.worker.trials import SUSPECT_AFTER, Trials
from everystep.worker.upkeep import Upkeep, every
from everystep.worker.waiters import Waiters

CLAIM_BATCH = 256
POLL_WITH_HINTS = 0.5
POLL_WITHOUT_HINTS = 0.1
REVIEW_EVERY = 2.0


class Settings(Struct):
    resources: Any
    session: Any
    concurrency: int
    retention: float | None
    lease: float
    drain_timeout: float
    observers: Sequence[Observer]


class Worker:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        database: Database,
        journal: Journal,
        hints: Hints,
        waiters: Waiters,
    ) -> None:
        self.settings = settings
        self.observers = settings.observers
        self.database = database
        self.journal = journal
        self.loop = asyncio.get_running_loop()
        self.thread = threading.get_ident()
        self.capacity = Capacity(settings.concurrency, self.poke)
        self.mailroom = Mailroom(database)
        self.threads = Threads()
        self.upkeep = Upkeep(database, settings.retention, self.stir)
        self.lease = Lease(
            database, settings.lease, lambda: list(catalog.specs), self._on_new_term, self.stir
        )
        self.runners: dict[str, Runner] = {}
        self.draining = False
        self.lingers = True
        self._catalog = catalog
        self._hints = hints
        self._waiters = waiters
        self._trials = Trials(database)
        self._starting: dict[str, str] = {}  # origin to id, of runs being inserted as ours
        self._poked = asyncio.Event()
        self._polling = asyncio.Lock()
        self._chores = anyio.CancelScope()
        self._host = asyncio.current_task()
        self._tasks: TaskGroup

    async def start(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        await self.lease.take()
        self._hints.wanted.set()
        tasks.start_soon(self.mailroom.run)
        tasks.start_soon(self._do_chores)

    async def _do_chores(self) -> None:
        with self._chores:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_polling)
                tasks.start_soon(every, 1, self.upkeep.tick_schedules)
                tasks.start_soon(every, 5, self.upkeep.clear_out)
                tasks.start_soon(every, 60, self.upkeep.report_unserved)

    def is_being_torn_down(self) -> bool:
        """`asyncio.run` ends by cancelling every task. That is no step's outcome."""
        return bool(self._host and self._host.cancelling())

    # Claiming ------------------------------------------------------------------------------------

    def poke(self) -> None:
        self._poked.set()

    def stir(self) -> None:
        """There is work, for this worker or another."""
        self._poked.set()
        self._hints.work()

    def on_reply(self, reply: Reply) -> None:
        if reply.stirred:
            self.stir()

    async def _keep_polling(self) -> None:
        next_review = 0.0
        while True:
            self._poked.clear()
            if review := time.monotonic() >= next_review:
                next_review = time.monotonic() + REVIEW_EVERY
            polled = await self.poll(review)
            if polled.more:
                continue
            pause = POLL_WITH_HINTS if self._hints.listening else POLL_WITHOUT_HINTS
            if polled.next_in is not None:
                pause = min(pause, max(polled.next_in, 0.002))
            timer = self.loop.call_later(pause, self.poke)
            await self._poked.wait()
            timer.cancel()

    async def poll(self, review: bool) -> Polled:
        """With `review`, also look for blocked runs to heal and for news that went astray."""
        async with self._polling:
            if review:
                self._catalog.refresh()
            term, specs = self.lease.term, list(self._catalog.specs.values())
            room = min(self.capacity.free, CLAIM_BATCH)
            versions = [spec.version for spec in specs] if review else None
            names = [spec.name for spec in specs]
            polled = polled_from(
                (await self.database.insist("poll", term.id, names, versions, room))[0][0]
            )
            self.capacity.backlog = len(polled.claimed) == room
            polled.more |= self.capacity.backlog and self.capacity.free > room
            if polled.for_others:
                self._hints.work()
            for id in polled.nudged:
                if runner := self.runners.get(id):
                    runner.nudge()
            await self._take_up(term, polled.claimed)
            if review:
                await self._review(term)
            return polled

    async def _take_up(self, term: Term, claims: list[Claim]) -> None:
        if term is not self.lease.term:
            return
        runners = [self._add(term, claim, self.capacity.take()) for claim in claims]
        unloaded = []
        for runner in runners:
            if runner.claim.input is None:
                unloaded.append(runner)
            else:
                runner.begin(runner.claim.input, [])
        if not unloaded:
            return
        ids = [runner.claim.id for runner in unloaded]
        its = [runner.claim.history for runner in unloaded]
        loaded = await histories.load(self.database, ids, its, insist=True)
        for runner, (input, records) in zip(unloaded, loaded, strict=True):
            if input is None:
                runner.lose()
            elif runner.claim.crashes >= SUSPECT_AFTER:
                self._tasks.start_soon(self._trials.hold, runner, input, records)
            else:
                runner.begin(input, records)

    def _add(self, term: Term, claim: Claim, has_slot: bool) -> Runner:
        earlier = self.runners.get(claim.id)
        if earlier and not earlier.over:
            earlier.lose()
        spec = self._catalog.specs[claim.workflow]
        self.runners[claim.id] = runner = Runner(self, term, claim, spec, has_slot)
        return runner

    async def _review(self, term: Term) -> None:
        """Square memory with the database. They differ only after a reply has been lost."""
        before = dict(self.runners)
        starting = set(self._starting.values())
        strays = []
        for id, number, signals, cancel in await self.database.insist("owned", term.id):
            runner = before.pop(id, None) or self.runners.get(id)
            if runner is None or runner.claim.number < number:
                if id not in starting and id not in self._starting.values():
                    strays.append((id, number))
            elif signals != runner.signals or (cancel and not runner.is_cancelled):
                runner.nudge()
        for runner in before.values():
            if not runner.over:
                runner.lose()
        if strays:
            await self.database.insist(
                "release_if_still_owned", term.id, *zip(*strays, strict=True)
            )
            self.stir()

    def _on_new_term(self) -> None:
        stale = [each for each in self.runners.values() if each.term is not self.lease.term]
        log.warning("worker.lease_lost", runs=len(stale))
        for runner in stale:
            runner.lose()
        self.poke()

    # Runs that start here ------------------------------------------------------------------------

    def prepare(self, spec: WorkflowSpec, run: NewRun, parent: Claim) -> None:
        self._catalog.meet(spec)
        for observer in self.observers:
            run.trace = observer.carrier(parent) or run.trace

    def reserve(self, run: NewRun) -> None:
        """Insert the run as ours, if it can begin at once and overtakes nothing."""
        if run.workflow not in self._catalog.specs or run.quotas or run.delay or run.by_name:
            return
        if not (self.draining or self.capacity.backlog) and self.capacity.take():
            run.local = True
            self._starting[run.origin] = run.id
        else:
            self.capacity.backlog = True

    def started(self, run: NewRun, verdict: str, lease: str | None) -> None:
        if run.local:
            del self._starting[run.origin]
            term = self.lease.term
            if verdict == "created" and lease == term.id:
                self._add(term, Claim.of_new(run), True).begin(run.input, [])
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
            if how.status == FAILED:
                error = values.describe_error(how.result)["type"]
                log.warning(
                    "run.failed", run_id=shown(claim.id), workflow=claim.workflow, error=error
                )
            if claim.parent:
                self._wake(claim.parent)
            awaited_here = self._waiters.settle(claim.id, how.status, how.result)
            self._hints.changed(claim.id, urgent=not (awaited_here or claim.parent))
        elif isinstance(how, Leave) and how.until and not self.lingers:
            self.poke()
        elif how is None or (isinstance(how, Leave) and how.block):
            if how and how.block:
                reason = how.block.reason
                log.error(
                    "run.blocked", run_id=shown(claim.id), workflow=claim.workflow, reason=reason
                )
            self._waiters.recheck(claim.id)
            self._hints.changed(claim.id, urgent=True)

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
        await wait_until(lambda: not (self.runners or self._starting), self.settings.drain_timeout)
        if self.runners:
            log.warning("worker.drain_timed_out", runs=len(self.runners))
        tasks = [each.task for runner in self.runners.values() for each in runner.executions]
        self.halt()
        if tasks:
            await asyncio.wait(tasks, timeout=1)
        await self.lease.stopped()
        with suppress(*DRIVER_ERRORS):  # then the lease runs out by itself
            async with asyncio.timeout(self.lease.seconds):
                await self.database.attempt("end_leases", self.lease.term.id)
        self._hints.work()

    def halt(self) -> None:
        for runner in list(self.runners.values()):
            runner.lose()
        self.lease.stop()
        self.threads.close()


async def wait_until(condition: Callable[[], bool], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
