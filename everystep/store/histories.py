"""Loading runs for replay."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise, starmap
from typing import Protocol, TypeVar

from msgspec import Struct

from everystep.model.records import Record
from everystep.store.database import Database

_LIVE_RUNS_PER_PAGE = 200


class HasHistory(Protocol):
    id: str
    history: str


R = TypeVar("R", bound=HasHistory)


class StoredHistory(Struct):
    input: str
    records: list[Record]


class LiveRun(Struct):
    workflow: str
    created_at: datetime
    id: str
    history: str
    accepted: int
    by_name: bool


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(
        self, runs: Sequence[R], *, for_worker: bool = True
    ) -> AsyncIterator[tuple[R, StoredHistory | None]]:
        """Each run in turn, as soon as it is whole. None if it has moved to another history."""
        fetch = self._database.insist if for_worker else self._database.fetch
        rows = await fetch("load", [run.id for run in runs], [run.history for run in runs])
        records = list(starmap(Record, rows))
        heads = [0] if len(runs) == 1 else [at for at, each in enumerate(records) if not each.seq]
        for run, (head, end) in zip(runs, pairwise([*heads, len(records)]), strict=True):
            input: str | None = records[head].value
            yield run, None if input is None else StoredHistory(input, records[head + 1 : end])

    async def count_live(self) -> int:
        return int(await self._database.fetchval("count_live_runs"))

    async def live(self) -> AsyncIterator[list[LiveRun]]:
        """Every unfinished run, a page at a time."""
        cursor = "", datetime.fromtimestamp(0, UTC), ""
        while rows := await self._database.fetch("live_runs", *cursor, _LIVE_RUNS_PER_PAGE):
            yield (page := list(starmap(LiveRun, rows)))
            cursor = page[-1].workflow, page[-1].created_at, page[-1].id
