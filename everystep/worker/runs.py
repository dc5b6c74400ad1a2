"""The runs that a worker owns: taking them on, starting them here, and reporting their exits."""

import asyncio
from functools import partial

from everystep import codec
from everystep.client.link import Link
from everystep.errors import UnreadableValue
from everystep.logs import log
from everystep.model.claims import Claim
from everystep.model.commands import NewRun
from everystep.model.exits import Ending, Exit, Leave
from everystep.model.records import FAILED
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.interpreter import Interpreter
from everystep.store.batch import Batch, Verdict
from everystep.store.blob_format import is_reference
from everystep.store.blobs import has_references
from everystep.store.histories import StoredHistory
from everystep.worker.catalog import Catalog
from everystep.worker.facilities import Facilities
from everystep.worker.lease import Lease, LeaseKeeper
from everystep.worker.memory import SMALL
from everystep.worker.passes import Pass
from everystep.worker.share import Share
from everystep.worker.turns import Turns


class Runs:
    """A worker's passes. It implements the protocols `LocalWorker`, `Owner` and `Holder`."""

    def __init__(
        self,
        shared: Facilities,
        catalog: Catalog,
        keeper: LeaseKeeper,
        link: Link,
        poll_wanted: asyncio.Event,
    ) -> None:
        self.passes: dict[str, Pass] = {}
        self.starting: dict[str, str] = {}  # origin to id, of runs being inserted as ours
        self.share = Share()
        self.is_draining = False
        self._shared = shared
        self._catalog = catalog
        self._keeper = keeper
        self._link = link
        self._poll_wanted = poll_wanted
        self._dropped: list[Pass] = []  # while a write of theirs was under way

    @property
    def lease_id(self) -> str:
        return self._keeper.lease.id

    def owns(self, id: str) -> bool:
        return id in self.passes

    def find(self, id: str) -> Pass | None:
        return self.passes.get(id)

    def still_committing(self) -> set[str]:
        """The runs whose pass was dropped, but may yet have a write committed."""
        self._dropped = [run for run in self._dropped if run.is_committing]
        return {run.claim.id for run in self._dropped}

    def wake(self, id: str) -> None:
        if run := self.passes.get(id):
            run.wake()

    async def report_attempts(self) -> None:
        for run in list(self.passes.values()):
            run.report_attempts()

    def poll_soon(self) -> None:
        self._poll_wanted.set()

    def announce_work(self) -> None:
        self._link.work_added()

    def delivering(self) -> Turns:
        return self._shared.turns

    # Coming --------------------------------------------------------------------------------------

    def add(self, lease: Lease, claim: Claim, has_slot: bool) -> Pass:
        earlier = self.passes.get(claim.id)
        if earlier and earlier.machine.is_live:
            earlier.lose()
        spec = self._catalog.specs[claim.workflow]
        self.passes[claim.id] = run = Pass(self._shared, self, lease, claim, spec, has_slot)
        if has_slot and self.share.has_peers:
            self.share.add(claim.workflow, claim.id, run.step_seconds)
        if self.is_draining:
            run.tell(run.machine.on_drain)
        return run

    async def load(self, runs: list[Pass]) -> None:
        """Fetch their histories, and begin each as it arrives."""
        by_id = {run.claim.id: run for run in runs if run.machine.is_live}
        claims = [run.claim for run in by_id.values()]
        runs.clear()  # so that a run that has left is not kept in memory by those behind it
        if claims:
            size = sum(claim.size for claim in claims)
            async for claim, stored in self._shared.store.histories.load(claims, size=size):
                if stored is None:
                    by_id.pop(claim.id).lose()
                elif isinstance(stored, UnreadableValue):
                    by_id.pop(claim.id).fail(stored)
                elif has_references(stored.input, stored.records):
                    fetch = partial(self._fetch_and_begin, by_id.pop(claim.id), stored)
                    self._shared.supervisor.start_service(fetch)
                else:
                    by_id.pop(claim.id).begin(stored.input, stored.records)

    async def _fetch_and_begin(self, run: Pass, stored: StoredHistory) -> None:
        """On the side, since blob storage may be slow or down."""
        try:
            whole = await self._shared.store.histories.with_blobs(run.claim, stored)
        except Exception as error:
            if run.machine.is_live:
                run.fail(error)
        else:
            if whole:
                run.begin(whole.input, whole.records)
            elif run.machine.is_live:
                run.lose()

    def prepare(self, spec: WorkflowSpec, run: NewRun, parent: Claim) -> None:
        self._catalog.meet(spec)
        if observers := self._shared.observers:
            run.trace = observers.carrier(parent) or run.trace

    def reserve(self, run: NewRun) -> None:
        """Insert the run as ours, if it can begin at once and overtakes nothing."""
        if not self._catalog.serves(run.workflow) or run.permits or run.delay or run.by_name:
            return
        if is_reference(run.input):  # it is claimed once there is memory for it
            return
        slots, memory, share = self._shared.slots, self._shared.memory, self.share
        if len(run.input) > SMALL and len(run.input) > memory.room:
            return
        is_for_peers = share.has_peers and not share.room((run.workflow,), slots.backlog)
        if not (self.is_draining or slots.backlog or is_for_peers) and slots.take():
            run.local = True
            self.starting[run.origin] = run.id
            if share.has_peers:
                share.add(run.workflow, run.origin)
        else:
            slots.backlog = True

    def started(self, run: NewRun, verdict: Verdict, lease: str | None) -> None:
        if run.local:
            del self.starting[run.origin]
            if self.share.has_peers:
                self.share.remove(run.workflow, run.origin, has_worked=False)
            if verdict == "created" and lease == (ours := self._keeper.lease).id:
                self.add(ours, Claim.of_new(run), True).begin(run.input, [])
                return
            self._shared.slots.release()
        if verdict == "created" or not run.local:
            self._link.work_added()

    # Going ---------------------------------------------------------------------------------------

    def lose_stale(self) -> None:
        stale = [run for run in self.passes.values() if run.held_under is not self._keeper.lease]
        log.warning("worker.lease_lost", runs=len(stale))
        for run in stale:
            run.lose()
        self.poll_soon()

    def blocking_batch(self, body: Interpreter) -> Batch | None:
        if (run := self.passes.get(body.facts.id)) is None or body.block is None:
            return None
        claim = run.claim
        return Batch(
            claim.id, claim.fencing_token, claim.history, exit=run.machine.blocked(body.block)
        )

    def published(self, id: str) -> None:
        self._link.waiters.changed(id)
        self._link.hints.changed(id, urgent=True)

    def slot_released(self, run: Pass) -> None:
        if self.share.has_peers:
            self.share.remove(run.claim.workflow, run.claim.id, run.has_begun)

    def left(self, run: Pass, exit: Exit | None) -> None:
        claim = run.claim
        if self.passes.get(claim.id) is run:
            del self.passes[claim.id]
        if observers := self._shared.observers:
            observers.left(claim, exit)
        if isinstance(exit, Ending):
            self._report_end(claim, exit, run.handed_over)
        elif exit is None:
            if run.is_committing:
                self._dropped.append(run)
            self._link.run_changed(claim.id)
        elif isinstance(exit, Leave) and exit.block:
            reason = exit.block.reason
            log.error("run.blocked", run_id=claim.id, workflow=claim.workflow, reason=reason)
            self._link.run_changed(claim.id)
        elif isinstance(exit, Leave) and exit.until and not self._shared.settings.lingers:
            self.poll_soon()

    def _report_end(self, claim: Claim, ending: Ending, handed_over: bool) -> None:
        if ending.status == FAILED:
            error = codec.describe_error(ending.result)["type"]
            log.warning("run.failed", run_id=claim.id, workflow=claim.workflow, error=error)
        if claim.parent and not handed_over:
            parent = self.passes.get(claim.parent)
            if parent and parent.machine.is_live:
                parent.wake()
            else:
                self._link.work_added()
        awaited_here = self._link.waiters.settle(claim.id, ending.status, ending.result)
        self._link.hints.changed(claim.id, urgent=not (awaited_here or claim.parent))
