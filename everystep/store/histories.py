"""Loading runs for replay."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise, starmap
from typing import Protocol, TypeVar

from msgspec import Struct

from everystep.errors import UnreadableValue
from everystep.model.records import Record
from everystep.store import pages
from everystep.store.blobs import Blobs, Reading
from everystep.store.database import Database

_LIVE_RUNS_PER_PAGE = 200
_NO_HISTORY = "0" * 32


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
    scheduled_at: float | None


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(
        self, runs: Sequence[R], *, for_worker: bool = True, size: int | None = None
    ) -> AsyncIterator[tuple[R, StoredHistory | UnreadableValue | None]]:
        """Yield each run once its history is loaded, or with None if it has moved to a new one.

        `size` is that of them all in bytes, if it is known.
        """
        is_small = size is not None and size <= pages.BYTES
        load = partial(self._load, for_worker=for_worker, is_small=is_small)
        return self._database.shards.each({run.id: run for run in runs}, load)

    async def _load(
        self, runs: Sequence[HasHistory], for_worker: bool, is_small: bool
    ) -> AsyncIterator[tuple[str, StoredHistory | UnreadableValue | None]]:
        fetch = self._database.retry if for_worker else self._database.fetch
        # A history is known to be complete when the next one's first row arrives. So a dummy
        # history is added at the end.
        ids = [*(run.id for run in runs), ""]
        histories = [*(run.history for run in runs), _NO_HISTORY]
        done, max_rows = 0, pages.ROWS
        begun: StoredHistory | None = None  # the history that an earlier page left unfinished
        while done < len(runs):
            after = -1 if begun is None else begun.records[-1].seq if begun.records else 0
            page = ids[done:], histories[done:], after, max_rows
            statement = ("load_small", *page) if is_small else ("load", *page, pages.BYTES)
            read = partial(fetch, *statement)
            rows = await (self._database.shards.when_up(ids[0], read) if for_worker else read())
            max_rows = min(pages.ROWS, 2 * len(rows))  # rows past the byte limit are read in vain
            records = list(starmap(Record, rows))
            del rows
            heads = [at for at, record in enumerate(records) if not record.seq]
            for head, end in pairwise([*heads, len(records)]):
                input: str | None = records[head].value
                if done == len(runs):
                    return
                if input is None:
                    begun = None
                elif begun is None:
                    begun = StoredHistory(input, records[head + 1 : end])
                else:
                    begun.records += records[head + 1 : end]
                if begun is None or end < len(records):
                    whole, begun, done = begun, None, done + 1
                    yield ids[done - 1], whole and await self._opened(whole, ids[done - 1])

    async def _opened(self, stored: StoredHistory, id: str) -> StoredHistory | UnreadableValue:
        payloads = self._database.payloads
        try:
            stored.input = await payloads.fetch(stored.input, id)
            await payloads.fetch_records(stored.records, id)
        except UnreadableValue as error:
            return error.with_traceback(None)
        return stored

    async def with_blobs(
        self, run: HasHistory, loaded: StoredHistory, *, for_worker: bool = True
    ) -> StoredHistory | None:
        """The history with values in place of references, or None if the run has moved on."""

        async def read(reading: Reading) -> StoredHistory | None:
            stored: StoredHistory | UnreadableValue | None = loaded
            if reading.is_repeat:
                [stored] = [each async for _, each in self.load([run], for_worker=for_worker)]
            if isinstance(stored, UnreadableValue):
                raise stored
            if stored:
                stored.input = await reading.fetch(stored.input)
                await reading.fetch_records(stored.records)
            return stored

        return await Blobs(self._database).read(read, for_worker=for_worker)

    async def count_live(self) -> int:
        return int(await self._database.fetchval("count_live_runs"))

    async def live(self) -> AsyncIterator[list[LiveRun]]:
        """Every unfinished run, a page at a time."""
        cursor = "", datetime.fromtimestamp(0, UTC), ""
        while rows := await self._database.fetch("live_runs", *cursor, _LIVE_RUNS_PER_PAGE):
            yield (page := list(starmap(LiveRun, rows)))
            cursor = page[-1].workflow, page[-1].created_at, page[-1].id
