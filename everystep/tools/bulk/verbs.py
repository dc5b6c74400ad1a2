"""What can be done to many runs."""

from dataclasses import dataclass
from typing import Any

from everystep import Engine, EverystepError, Handle, RunConflict
from everystep.client.reports import not_deleted
from everystep.store.steering import changed, missing
from everystep.tools.bulk.actions import Action, OneByOne, Report, Revisions

LIVE = "queued", "running", "parked", "blocked"
ENDED = "done", "failed", "cancelled"


@dataclass
class Cancel(Action):
    force: bool = False

    verb, past, statuses, batch_size = "cancel", "cancelled", LIVE, 1000
    # From the back of the queue, so that the permits which it frees start none of the others.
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
            if (await handle.info(max_value=0, children=False)).status in self.statuses:
                raise


class Delete(Action):
    verb, past, statuses, batch_size = "delete", "deleted", ENDED, 200

    async def apply(self, engine: Engine, runs: Revisions, report: Report) -> None:
        refused = await engine.store.retention.delete(runs)
        report.add(runs, {id: not_deleted(id, why) for id, why in refused.items()})


VERBS: dict[str, type[Action]] = {kind.verb: kind for kind in (Cancel, Resume, Delete)}
