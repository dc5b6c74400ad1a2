"""Finding a worker its work: claims, nudges, and runs whose news went astray."""

import asyncio
import time
from typing import TYPE_CHECKING

from everystep.model.claims import Claim
from everystep.store.claims import Polled
from everystep.store.hints import Hints
from everystep.worker.catalog import Catalog
from everystep.worker.lease import Term
from everystep.worker.trials import SUSPECT_AFTER, Trials

if TYPE_CHECKING:
    from everystep.worker.worker import Worker

CLAIM_BATCH = 256
POLL_WITH_HINTS = 0.5
POLL_WITHOUT_HINTS = 0.1
REVIEW_EVERY = 2.0


class Poller:
    def __init__(self, worker: "Worker", catalog: Catalog, hints: Hints) -> None:
        self._worker = worker
        self._catalog = catalog
        self._hints = hints
        self._trials = Trials(worker.store.claims)
        self._poked = asyncio.Event()
        self._polling = asyncio.Lock()

    def poke(self) -> None:
        self._poked.set()

    async def run(self) -> None:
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
            timer = self._worker.loop.call_later(pause, self.poke)
            await self._poked.wait()
            timer.cancel()

    async def poll(self, review: bool) -> Polled:
        """With `review`, also look for blocked runs to heal and for news that went astray."""
        worker = self._worker
        async with self._polling:
            if review:
                self._catalog.refresh()
            term, specs = worker.lease.term, list(self._catalog.specs.values())
            room = min(worker.capacity.free, CLAIM_BATCH)
            versions = [spec.version for spec in specs] if review else None
            names = [spec.name for spec in specs]
            polled = await worker.store.claims.poll(term.id, names, versions, room)
            worker.capacity.backlog = len(polled.claimed) == room
            polled.more |= worker.capacity.backlog and worker.capacity.free > room
            if polled.for_others:
                self._hints.work()
            for id in polled.woken:
                if runner := worker.runners.get(id):
                    runner.nudge()
            await self._take_up(term, polled.claimed)
            if review:
                await self._review(term)
            return polled

    async def _take_up(self, term: Term, claims: list[Claim]) -> None:
        worker = self._worker
        if term is not worker.lease.term:
            return
        runners = [worker.add(term, claim, worker.capacity.take()) for claim in claims]
        unloaded = []
        with worker.turns:
            for runner in runners:
                if runner.claim.input is None:
                    unloaded.append(runner)
                else:
                    runner.begin(runner.claim.input, [])
        if not unloaded:
            return
        by_id = {runner.claim.id: runner for runner in unloaded}
        async for claim, stored in worker.store.histories.load([each.claim for each in unloaded]):
            runner = by_id[claim.id]
            if stored is None:
                runner.lose()
            elif claim.crashes >= SUSPECT_AFTER:
                worker.tasks.start_soon(self._trials.hold, runner, stored.input, stored.records)
            else:
                runner.begin(stored.input, stored.records)

    async def _review(self, term: Term) -> None:
        """Square memory with the database. They differ only after a reply has been lost."""
        worker = self._worker
        before = dict(worker.runners)
        # A start that is answered during the read may be in its rows, and yet have left here.
        starting = set(worker.starting.values())
        strays = []
        for run in await worker.store.claims.owned(term.id):
            id = run.id
            runner = before.pop(id, None) or worker.runners.get(id)
            if runner is None or runner.claim.fencing_token < run.fencing_token:
                if id not in starting and id not in worker.starting.values():
                    strays.append(run)
            elif run.wakeups != runner.signals or (run.cancel and not runner.is_cancelled):
                runner.nudge()
        for runner in before.values():
            if not runner.over:
                runner.lose()
        if strays:
            await worker.store.claims.release(term.id, strays)
            worker.stir()
