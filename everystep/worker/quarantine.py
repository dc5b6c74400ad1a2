"""Finding the run that keeps killing its workers, without blaming those that die beside it.

Suspects are tried a group at a time, while the others wait. Each has a crash written against it
first, which is wiped if the worker lives. If it dies, the next worker tries that group in smaller
groups, and the one after that tries runs alone. So three more deaths find one culprit among any
number, and then all the rest go on at once.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from everystep.model.records import Block
from everystep.store.claims import Claims
from everystep.worker.passes import Pass

SUSPECT_AFTER = 2  # deaths of its owner in a row, with the same steps cut off
ROUNDS = 3
_GATHERING = 0.05  # seconds to wait for more suspects to be claimed
_USUAL_LONGEST_TRIAL = 30.0
_LONGEST_TRIAL = 3600.0


class Quarantine:
    def __init__(self, claims: Claims, load: Callable[[list[Pass]], Awaitable[None]]) -> None:
        self._claims = claims
        self._load = load
        self._suspects: dict[Pass, float] = {}  # each with the time when a worker's death queued it
        self._arrived = asyncio.Event()
        self._culprit_found_at = -math.inf
        self._trial: asyncio.Timeout | None = None
        self._group_sizes = [1] * ROUNDS

    def admit(self, run: Pass) -> None:
        run.release_slot()
        if run.claim.quarantine_crashes < ROUNDS:
            self._suspects[run] = time.monotonic() - run.claim.queued_for
        else:
            self._block(run)
        self._arrived.set()

    def _block(self, culprit: Pass) -> None:
        message = (
            f"its worker died {culprit.claim.crashes} times in a row, the last time when it was "
            "tried alone, so its next step probably kills the process or exhausts its memory. Fix "
            "that, then resume the run"
        )
        culprit.machine.drop(culprit.machine.blocked(Block("crashes", message)))
        self._culprit_found_at = time.monotonic()
        if self._trial and not self._trial.expired():
            self._trial.reschedule(0)

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            await asyncio.sleep(_GATHERING)
            self._arrived.clear()
            while self._suspects:
                if cleared := self._take(self._is_explained):
                    await self._note_crashes(cleared, 0)
                    await self._load(cleared)
                else:
                    await self._try(self._next_group())
            self._group_sizes = [1] * ROUNDS

    def _is_explained(self, run: Pass) -> bool:
        """Was a culprit found after this run's last crash? Then that culprit explains it."""
        return self._suspects[run] <= self._culprit_found_at or not run.machine.is_live

    def _take(self, is_wanted: Callable[[Pass], bool], most: int | None = None) -> list[Pass]:
        """Runs of one workflow are taken together, since they are likely to fare alike."""
        taken = sorted(filter(is_wanted, self._suspects), key=lambda run: run.claim.workflow)[:most]
        for run in taken:
            del self._suspects[run]
        return taken

    def _next_group(self) -> list[Pass]:
        """The next group to try, from the suspects that have died in the most trials."""
        deaths = [run.claim.quarantine_crashes for run in self._suspects]
        round = max(deaths)
        rounds_left = ROUNDS - round
        size = math.ceil(deaths.count(round) ** ((rounds_left - 1) / rounds_left))
        self._group_sizes[round] = size = max(size, self._group_sizes[round])
        return self._take(lambda run: run.claim.quarantine_crashes == round, size)

    async def _try(self, group: list[Pass]) -> None:
        """Run a group with a crash counted against it, and clear that if the worker survives."""
        began = time.monotonic()
        await self._note_crashes(group, group[0].claim.quarantine_crashes + 1)
        await self._load(list(group))
        if self._culprit_found_at < began:
            with suppress(TimeoutError):
                async with asyncio.timeout(max(map(_trial_seconds, group))) as self._trial:
                    for run in group:
                        assert run.recovery
                        await run.recovery.ended.wait()
            self._trial = None
        await self._note_crashes(group, 0)

    async def _note_crashes(self, runs: list[Pass], count: int) -> None:
        for lease in {run.lease for run in runs}:
            claims = [run.claim for run in runs if run.lease == lease]
            await self._claims.set_quarantine_crashes(lease, claims, count)


def _trial_seconds(run: Pass) -> float:
    """How long to watch a run: about as long as its last worker took to die.

    That is capped, and the cap grows with each death that the trials have failed to explain.
    """
    claim = run.claim
    unexplained = claim.crashes - SUSPECT_AFTER - claim.quarantine_crashes
    longest = min(_USUAL_LONGEST_TRIAL * 4.0 ** min(unexplained, 10), _LONGEST_TRIAL)
    return min(claim.crashed_after + 0.5, longest)
