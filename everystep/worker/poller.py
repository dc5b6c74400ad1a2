"""Finding a worker its work: claims, wake-ups, and runs whose news went astray."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from everystep.logs import log
from everystep.model.claims import Claim
from everystep.store.claims import Polled
from everystep.store.hints import Hints
from everystep.worker import share
from everystep.worker.catalog import Catalog
from everystep.worker.facilities import Facilities
from everystep.worker.lease import Lease, LeaseKeeper
from everystep.worker.limits import LimitDeclarer
from everystep.worker.machine import WAITING
from everystep.worker.passes import Pass
from everystep.worker.quarantine import SUSPECT_AFTER, Quarantine
from everystep.worker.runs import Runs

CLAIM_BATCH = 256
POLL_WITH_HINTS = 0.5
POLL_WITHOUT_HINTS = 0.1
REVIEW_EVERY = 2.0
_WARN_EVERY = 60.0
_LARGE = 2**20  # bytes of history


class Poller:
    def __init__(
        self,
        shared: Facilities,
        runs: Runs,
        catalog: Catalog,
        keeper: LeaseKeeper,
        hints: Hints,
        wanted: asyncio.Event,
    ) -> None:
        self.quarantine = Quarantine(shared.store.claims, runs.load)
        self._shared = shared
        self._runs = runs
        self._catalog = catalog
        self._limits = LimitDeclarer(shared.store.limits, catalog)
        self._keeper = keeper
        self._hints = hints
        self._wanted = wanted
        self._polling = asyncio.Lock()
        self._loading = asyncio.Lock()
        self._queued: set[str] = set()  # the workflows that the queue was last seen to hold
        self._warned_at = -math.inf

    async def run(self, on_shut_out: Callable[[], None]) -> None:
        """Poll for good. `on_shut_out` begins a drain, if the worker lacks an encryption key."""
        next_review, slots = 0.0, self._shared.slots
        keyring = self._shared.store.database.payloads.keyring
        while True:
            if keyring.shut_out and not self._runs.is_draining:
                on_shut_out()
            self._wanted.clear()
            if review := self._hints.wants_review or time.monotonic() >= next_review:
                self._hints.wants_review = False
                next_review = time.monotonic() + REVIEW_EVERY
            polled = await self.poll(review)
            if polled.more:
                continue
            pause = POLL_WITH_HINTS if self._hints.listening else POLL_WITHOUT_HINTS
            if slots.backlog and slots.free and not self._runs.is_draining:
                pause = share.PAUSE
            if polled.next_in is not None:
                pause = min(pause, max(polled.next_in, 0.002))
            timer = self._shared.loop.call_later(pause, self._wanted.set)
            await self._wanted.wait()
            timer.cancel()

    async def look_around(self) -> None:
        """Learn the time, and whether there are peers, before any run starts here."""
        await self._ask(self._keeper.lease, False, 0)

    async def poll(self, review: bool) -> Polled:
        """With `review`, also look for blocked runs to heal and for news that went astray."""
        slots, memory = self._shared.slots, self._shared.memory
        async with self._polling:
            if review:
                self._catalog.refresh()
            lease, room, byte_room = self._keeper.lease, self._room(), memory.room
            polled = await self._ask(lease, review, room)
            claims = polled.claimed
            slots.backlog = len(claims) == room
            if room:
                self._queued = {claim.workflow for claim in claims} if slots.backlog else set()
            if polled.for_others:
                self._hints.work()
            for id in polled.woken:
                if run := self._runs.find(id):
                    run.wake()
            await self._take_up(lease, claims)
            if polled.short_of_bytes:
                self._make_room()
            polled.more |= slots.backlog and self._room() > 0
            polled.more |= polled.short_of_bytes and (bool(claims) or memory.room > byte_room)
            if review:
                await self._review(lease)
            return polled

    def _room(self) -> int:
        if self._runs.is_draining:
            return 0
        slots = self._shared.slots
        return int(min(slots.free, CLAIM_BATCH, self._runs.share.room(self._queued, slots.backlog)))

    async def _ask(self, lease: Lease, review: bool, room: int) -> Polled:
        await self._limits.declare_changes()
        shared, specs = self._shared, self._catalog.served()
        began = time.monotonic()
        polled = await shared.store.claims.poll(
            lease.id,
            [spec.name for spec in specs],
            [spec.version for spec in specs] if review else None,
            room,
            shared.memory.room,
            at_least_one=not shared.memory.is_full,
        )
        if polled.leased:
            shared.clock.adjust(polled.now, began)
            self._runs.share.set_peers(polled.has_peers)
        return polled

    def _make_room(self) -> None:
        """Runs wait in the queue for memory, so those that only linger here must park."""
        memory = self._shared.memory
        if not memory.is_full:
            return
        for run in list(self._runs.passes.values()):
            if run.machine.state is WAITING:
                run.tell(run.machine.advance)
        if time.monotonic() - self._warned_at > _WARN_EVERY:
            self._warned_at = time.monotonic()
            advice = "raise Engine(history_bytes=), add workers, or keep histories smaller"
            log.warning("worker.memory_full", bytes=memory.used, advice=advice)

    async def _take_up(self, lease: Lease, claims: list[Claim]) -> None:
        shared, runs = self._shared, self._runs
        # Claims that a drain has overtaken are queued by a review, or by the end of the lease.
        if lease is not self._keeper.lease or runs.is_draining:
            return
        small: list[Pass] = []
        large: list[Pass] = []
        with shared.turns:
            for claim in claims:
                run = runs.add(lease, claim, shared.slots.take())
                if claim.crashes >= SUSPECT_AFTER:
                    self.quarantine.admit(run)
                elif claim.input is not None:
                    run.begin(claim.input, [])
                else:
                    (large if claim.size > _LARGE else small).append(run)
        if large:  # in the background, so that they delay no wake-up and no small run
            shared.supervisor.start_service(partial(self._load_in_turn, large))
        if not (shards := shared.store.database.shards).is_distributed:
            return await runs.load(small)
        for lot in shards.lots(small, attrgetter("claim.id")):  # any shard may go down meanwhile
            shared.supervisor.start_service(partial(runs.load, lot))

    async def _load_in_turn(self, large: list[Pass]) -> None:
        async with self._loading:
            await self._runs.load(large)

    async def _review(self, lease: Lease) -> None:
        """Reconcile our passes with the runs that the database says we own.

        The two can differ after a lost reply or a rewind.
        """
        runs, claims = self._runs, self._shared.store.claims
        before = dict(runs.passes)
        # A run that is being started here may show up in the read without having a pass. It is no
        # stray, so note such starts both before and after the read.
        starting = set(runs.starting.values())
        owned, down = await claims.owned(lease.id)
        starting.update(runs.starting.values())
        strays = []
        for row in owned:
            run = before.pop(row.id, None) or runs.find(row.id)
            if run is None or run.claim.fencing_token < row.fencing_token:
                if run and run.machine.is_live:  # a rewind has fenced it off
                    run.lose()
                if row.id not in starting:
                    strays.append(row)
            elif row.wakeups != run.machine.wakeups or (row.cancel and not run.machine.cancel):
                run.wake()
        shards, has_room = self._shared.store.database.shards, self._shared.slots.free > 0
        for id, run in before.items():
            # One whose shard is down waits here for it, unless others need its worker slot.
            if run.machine.is_live and not (has_room and shards.of(id) in down):
                run.lose()
        # A dropped pass may still have a write under way. If its run were released now, the next
        # pass might load the history without that write.
        committing = runs.still_committing()
        if strays := [row for row in strays if row.id not in committing]:
            await claims.release(lease.id, strays)
            self._shared.announce_work()
