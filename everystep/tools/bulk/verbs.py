"""What can be done to many runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from everystep import Engine, EverystepError, Handle, RunConflict
from everystep.client.reports import not_deleted
from everystep.client.rewinds import NoSuchKey
from everystep.store.steering import changed, missing
from everystep.tools.bulk.actions import Action, OneByOne, Report, Revisions
from everystep.tools.presentation.bulk import NO_KEY, REWOUND_BEFORE

LIVE = "queued", "running", "parked", "blocked"
ENDED = "done", "failed", "cancelled"


@dataclass
class Cancel(Action):
    force: bool = False

    verb, past, statuses, batch_size = "cancel", "cancelled", LIVE, 1000
    # Start at the back of the queue, so that freed permits start no run that is about to be
    # cancelled.
    newest_first = True

    async def apply(self, engine: Engine, runs: Revisions, report: Report) -> None:
        refused = await engine.store.steering.cancel_all(runs, self.force)
        report.add(runs, {id: not_cancelled(id, why) for id, why in refused.items()})


def not_cancelled(id: str, refusal: str) -> EverystepError:
    if refusal in ("missing", "changed"):
        return missing(id) if refusal == "missing" else changed(id)
    return RunConflict(f"the run {id!r} is {refusal}, so it was not cancelled")


class Resume(OneByOne):
    verb, past, statuses = "resume", "resumed", ("blocked", "failed")

    @classmethod
    def default_statuses(cls) -> tuple[str, ...]:
        return ("blocked",)

    async def _apply_to(self, handle: Handle[Any], revision: str) -> None:
        try:
            await handle.resume(if_revision=revision)
        except RunConflict:
            # It may have gone on along with its parent.
            info = await handle.info(max_value=0, children=False)
            if info.status in (*self.statuses, "cancelled") or info.cancelling:
                raise


@dataclass
class Rewind(OneByOne):
    """Rewinds each run to `key`, unless it has been rewound to that key already.

    A rewound run may well match the same filter again, and a repeated command must not rewind it
    twice. Rewinds from before `rewound_before` do not count.
    """

    key: str
    repeat: Sequence[str] = ()
    rewound_before: float | datetime | None = None  # a number is that many seconds ago
    dry_run: bool = False
    keys: dict[str, list[str]] = field(default_factory=dict)  # by run, what a dry run would repeat
    missed: str = ""  # the error for the last run that lacked the key

    verb, past, statuses = "rewind", "rewound", LIVE + ENDED

    @classmethod
    def default_statuses(cls) -> tuple[str, ...]:
        """All but "cancelled", since a rewind would take the cancel back."""
        return *LIVE, "done", "failed"

    async def _apply_to(self, handle: Handle[Any], revision: str) -> str | None:
        if await self._was_rewound(handle):
            return REWOUND_BEFORE
        key, repeat = self.key, self.repeat
        try:
            if self.dry_run:
                self.keys[handle.id] = await handle.rewind(key, repeat=repeat, dry_run=True)
            else:
                await handle.rewind(key, repeat=repeat, if_revision=revision)
        except NoSuchKey as error:
            self.missed = str(error)
            return NO_KEY
        return None

    async def _was_rewound(self, handle: Handle[Any]) -> bool:
        timeline = await handle.timeline(keys=[], max_value=0, max_records=None)
        since = self.rewound_before
        if isinstance(since, float | int):
            since = timeline.now - timedelta(seconds=since)
        rewinds = (mark for mark in timeline.marks if mark.kind == "rewind")
        times = [mark.at for mark in rewinds if mark.value["key"] == self.key]
        return bool(times) and (since is None or max(times) >= since)


class Delete(Action):
    verb, past, statuses, batch_size = "delete", "deleted", ENDED, 200

    async def apply(self, engine: Engine, runs: Revisions, report: Report) -> None:
        refused = await engine.store.retention.delete(runs)
        report.add(runs, {id: not_deleted(id, why) for id, why in refused.items()})


VERBS: dict[str, type[Action]] = {kind.verb: kind for kind in (Cancel, Resume, Rewind, Delete)}
