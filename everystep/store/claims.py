"""How a worker gets runs, and what it notes on those that it owns."""

import random
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Raw, Struct

from everystep.logs import log
from everystep.model.claims import Claim
from everystep.store.database import Database
from everystep.store.shards import Resharded

# An open transaction counts as old once this many others, and this many seconds, have gone by.
OLD_TRANSACTION = 1000, 5.0
_CHECK_EVERY = 2.0
_NO_BUDGET = 2**62


class Polled(Struct):
    leased: bool = True
    claimed: list[Claim] = []
    woken: list[str] = []  # runs of this worker with a new wake-up
    more: bool = False  # something was left for the next poll
    for_others: bool = False  # there is work that this worker did not take
    short_of_bytes: bool = False  # a run was passed over for its size
    has_peers: bool = False  # another live worker serves one of these workflows
    now: float = msgspec.field(default_factory=time.time)  # by the database's clock
    next_in: float | None = None  # seconds until it is worth polling again
    bookmark: Raw = Raw()
    turns: Raw = Raw()
    shards: list[int] | None = None


class OwnedRun(Struct):
    id: str
    fencing_token: int
    wakeups: int
    cancel: str | None


_polled = msgspec.json.Decoder(Polled).decode


class Claims:
    """Polls for work, and updates the runs that a worker has claimed.

    An old open transaction keeps dead rows at the head of every queue, and each poll must step over
    them. While there is one, most polls skip ahead to a bookmark, and full polls get only a tenth
    of the time.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._old_transaction: str | None = None
        self._next_check = 0.0
        self._next_warning = 0.0
        self._bookmark: str | None = None
        self._next_whole_poll = 0.0
        self._turns: str | None = None  # where this worker is in its round of the fair values

    async def poll(
        self,
        lease: str,
        workflows: Sequence[str],
        versions: Sequence[str] | None,
        max_runs: int,
        max_bytes: int | None = None,
        *,
        at_least_one: bool = True,
    ) -> Polled:
        """Fire timers, grant permits, apply wake-ups, and claim runs.

        `versions` goes with `workflows`, and asks also for blocked runs that this code has not
        tried. The claims' sizes add up to at most `max_bytes`, but with `at_least_one` the first
        may be of any size.
        """
        if time.monotonic() >= self._next_check:
            await self._look_for_old_transaction()
        began = time.monotonic()
        bookmark = self._bookmark if began < self._next_whole_poll else None
        budget = max_runs, _NO_BUDGET if max_bytes is None else max_bytes, at_least_one
        places = bookmark, self._turns
        polled = await self._poll(lease, workflows, versions, *budget, *places)
        now = time.monotonic()
        for claim in polled.claimed:  # if `peek` gives None, the input is loaded later
            claim.input = claim.input and self._database.payloads.peek(claim.input, claim.id)
        self._turns = bytes(polled.turns).decode() or None
        self._bookmark = bytes(polled.bookmark).decode() or None if self._old_transaction else None
        if bookmark is None:
            self._next_whole_poll = now + min(10 * (now - began), 30)
        else:  # a full poll must follow, to find what this one skipped
            wait = self._next_whole_poll - now
            polled.next_in = wait if polled.next_in is None else min(polled.next_in, wait)
        return polled

    async def _poll(self, *args: object) -> Polled:
        database, shards = self._database, self._database.shards
        failures = 0

        async def attempt(timeout: float) -> list[Any]:
            nonlocal failures
            left_out = shards.down
            if left_out and failures > 1 and (up := [s for s in shards.all if s not in left_out]):
                # Work in one shard may need another that is down. It must not hold up the rest.
                chosen = random.choice(up)
                left_out = [shard for shard in shards.all if shard != chosen]
            failures += 1
            return await database.attempt("poll", *args, left_out, timeout=timeout)

        polled = _polled((await database.persist(attempt))[0][0])
        if polled.shards and polled.shards != shards.all:
            shards.adopt(polled.shards)
        return polled

    async def _look_for_old_transaction(self) -> None:
        rows = await self._database.retry("oldest_transaction", *OLD_TRANSACTION)
        self._old_transaction = rows[0][0] if rows else None
        self._next_check = (now := time.monotonic()) + _CHECK_EVERY
        if rows and now >= self._next_warning:
            self._next_warning = now + 300
            advice = "Postgres cannot remove dead rows until it ends, so tables grow and work slows"
            log.warning("database.old_transaction", cause=self._old_transaction, advice=advice)

    async def owned(self, lease: str) -> tuple[list[OwnedRun], list[int]]:
        """The runs that this lease owns, and the shards that were left out for being down."""
        database = self._database

        async def read() -> tuple[list[OwnedRun], list[int]]:
            down = database.shards.down
            return list(starmap(OwnedRun, await database.retry("owned", lease, down))), down

        return await database.shards.around(read)

    async def release(self, lease: str, runs: Sequence[OwnedRun]) -> None:
        """Put back in the queue those of these runs that are still ours."""
        await self._update("release_if_still_owned", lease, runs)

    async def set_quarantine_crashes(self, lease: str, claims: Sequence[Claim], count: int) -> None:
        await self._update("set_quarantine_crashes_if_still_owned", lease, claims, count)

    async def _update(
        self, statement: str, lease: str, runs: Sequence[OwnedRun | Claim], *args: object
    ) -> None:
        """Run an update on these runs, shard by shard, skipping shards that are down."""
        database = self._database
        while True:
            with suppress(Resharded):
                for lot in database.shards.lots(runs, attrgetter("id")):
                    fenced = [run.id for run in lot], [str(run.fencing_token) for run in lot]
                    update = partial(database.retry, statement, lease, *fenced, *args)
                    await database.shards.if_up(lot[0].id, update)
                return
