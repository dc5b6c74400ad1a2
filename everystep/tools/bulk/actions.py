"""What can be done to many runs. Doing it again to the same revisions does nothing more."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from everystep import DatabaseError, Engine, EverystepError, Handle, RunConflict
from everystep.client.filters import Filters, run_filter
from everystep.client.reports import not_deleted
from everystep.store.listing import Match
from everystep.store.steering import changed, missing
from everystep.tools.presentation.text import listed

Revisions = Mapping[str, str]  # by id

LIVE = "queued", "running", "parked", "blocked"
ENDED = "done", "failed", "cancelled"


@dataclass
class Report:
    done: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # why each needs nothing done, by id
    refused: dict[str, str] = field(default_factory=dict)  # a sentence that names the run, by id

    def add(self, runs: Revisions, refused: Mapping[str, Exception]) -> None:
        self.done += [id for id in runs if id not in refused]
        self.refused |= {id: str(refused[id]) for id in runs if id in refused}


class Action(ABC):
    verb: ClassVar[str]
    past: ClassVar[str]
    statuses: ClassVar[tuple[str, ...]]  # of the runs that it applies to
    batch_size: ClassVar[int]
    newest_first: ClassVar[bool] = False

    @classmethod
    def narrowed(cls, filters: Filters) -> Filters:
        """To the runs that it applies to."""
        given = filters.get("status") or cls.default_statuses()
        statuses: Any = [given] if isinstance(given, str) else [*given]
        if not set(statuses) <= set(cls.statuses):
            kinds = f"{listed(cls.statuses[:-1])} and {cls.statuses[-1]}"
            raise ValueError(f"only {kinds} runs can be {cls.past}")
        return {**filters, "status": statuses}

    @classmethod
    def default_statuses(cls) -> tuple[str, ...]:
        return cls.statuses

    @classmethod
    async def select(cls, engine: Engine, filters: Filters) -> list[Match]:
        """In the order to act in. Parents come first, since what is done to one reaches its
        children, and it must not see a child end before its own turn.
        """
        store = engine.store
        runs = await store.listing.matches(await run_filter(store, cls.narrowed(filters)))
        depths: dict[str, int] = {}
        for run in reversed(runs):  # a parent is older than its children
            depths[run.id] = 0 if run.parent is None else depths.get(run.parent, 0) + 1
        return sorted(runs if cls.newest_first else reversed(runs), key=lambda run: depths[run.id])

    @classmethod
    def batches(cls, runs: Sequence[Match]) -> Iterator[Revisions]:
        for start in range(0, len(runs), cls.batch_size):
            yield {run.id: run.revision for run in runs[start : start + cls.batch_size]}

    @abstractmethod
    async def apply(self, engine: Engine, runs: Revisions, report: Report) -> None:
        """Act on one batch."""


class OneByOne(Action):
    batch_size = 100

    async def apply(self, engine: Engine, runs: Revisions, report: Report) -> None:
        for id, revision in runs.items():
            try:
                if why := await self._apply_to(engine.handle(id), revision):
                    report.skipped[id] = why
                else:
                    report.done.append(id)
            except DatabaseError:
                raise
            except EverystepError as error:
                report.refused[id] = str(error)

    @abstractmethod
    async def _apply_to(self, handle: Handle[Any], revision: str) -> str | None:
        """Gives None, or why the run is skipped."""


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
