"""How a worker gets runs, and what it notes on those that it owns."""

from collections.abc import Sequence
from itertools import starmap

import msgspec
from msgspec import Struct, field

from everystep.model.claims import Claim
from everystep.store.database import Database


class Polled(Struct):
    leased: bool = True
    claimed: list[Claim] = []
    woken: list[str] = field(default=[], name="nudged")  # runs of this worker with a new wake-up
    more: bool = False  # something was left for the next poll
    for_others: bool = False  # there is work that this worker did not take
    next_in: float | None = None  # seconds until the next timer


class OwnedRun(Struct):
    id: str
    fencing_token: int
    wakeups: int
    cancel: str | None


_polled = msgspec.json.Decoder(Polled).decode


class Claims:
    def __init__(self, database: Database) -> None:
        self._database = database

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
        rows = await self._database.insist("poll", lease, workflows, versions, max_runs)
        return _polled(rows[0][0])

    async def owned(self, lease: str) -> list[OwnedRun]:
        return list(starmap(OwnedRun, await self._database.insist("owned", lease)))

    async def release(self, lease: str, runs: Sequence[OwnedRun]) -> None:
        """Put back in the queue those of these runs that are still ours."""
        ids, tokens = [run.id for run in runs], [run.fencing_token for run in runs]
        await self._database.insist("release_if_still_owned", lease, ids, tokens)

    async def set_quarantine_crashes(self, lease: str, claim: Claim, count: int) -> None:
        owned = lease, claim.id, claim.fencing_token
        await self._database.insist("set_strikes_if_still_owned", *owned, count)
