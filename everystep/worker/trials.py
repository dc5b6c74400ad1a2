"""Finding the run that keeps killing its workers, without blaming those that die beside it."""

import asyncio

import anyio

from everystep.model.records import Block, Record
from everystep.store.claims import Claims
from everystep.worker.runner import Runner

SUSPECT_AFTER = 2  # deaths of its owner in a row, with no progress between
MAX_STRIKES = 3


class Trials:
    """Suspects begin one at a time. A strike is written first, and wiped if the worker lives."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._lock = asyncio.Lock()

    async def hold(self, runner: Runner, input: str, records: list[Record]) -> None:
        claim = runner.claim
        if claim.quarantine_crashes >= MAX_STRIKES:
            message = (
                f"its worker died {claim.quarantine_crashes} times just after taking it up, so its "
                "next step probably kills the process or exhausts its memory. Fix that, then "
                "resume the run"
            )
            runner.exit(runner.blocked(Block("crashes", message), by_code=False))
            return
        async with self._lock:
            if runner.over:
                return
            owned = runner.term.id, [claim]
            await self._claims.set_quarantine_crashes(*owned, claim.quarantine_crashes + 1)
            progressed = asyncio.Event()
            runner.on_progress = progressed.set
            runner.begin(input, records)
            # Each death lengthens the trial, until it covers a step that takes long to kill.
            with anyio.move_on_after(min(0.05 * 4.0 ** (claim.crashes - SUSPECT_AFTER), 600)):
                await progressed.wait()
            runner.on_progress = None
            await self._claims.set_quarantine_crashes(*owned, 0)
