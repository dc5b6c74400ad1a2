"""Selecting runs, and acting on them. Acting again on the same revisions does nothing more."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from everystep import DatabaseError, Engine, EverystepError, Handle
from everystep.client.filters import Filters, run_filter
from everystep.store.listing import Match
from everystep.tools.presentation.bulk import joined

Revisions = Mapping[str, str]  # by id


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
        """The filters, narrowed to the statuses that this action applies to."""
        given = filters.get("status") or cls.default_statuses()
        statuses: Any = [given] if isinstance(given, str) else [*given]
        if not set(statuses) <= set(cls.statuses):
            raise ValueError(f"only {joined(cls.statuses, 'and')} runs can be {cls.past}")
        return {**filters, "status": statuses}

    @classmethod
    def default_statuses(cls) -> tuple[str, ...]:
        return cls.statuses

    @classmethod
    async def select(cls, engine: Engine, filters: Filters) -> list[Match]:
        """The matching runs, in the order to act on them.

        Parents come first: an action on a parent reaches its children, and the parent must not see
        a child end before its own turn.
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
        """Act on one run. Returns None, or the reason why it was skipped."""
