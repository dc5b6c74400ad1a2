"""What callers and operators read. Values come as text, and one that cannot be read says why."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import starmap
from typing import Any

import msgspec
from msgspec import Struct

from everystep import codec
from everystep.errors import UnreadableValue
from everystep.model.records import CANCELLED, Block, Record
from everystep.store import pages
from everystep.store.blobs import Blobs, Reading
from everystep.store.database import Database
from everystep.store.payloads import Payloads, is_written_by_sql
from everystep.store.steering import missing
from everystep.store.wire import block_from
from everystep.views import Period, QueueInfo, Stalled, Status, WorkerInfo


class StoredValue(Struct):
    text: str | None  # None if it is larger than was asked for, or unreadable
    size: int
    unreadable: str | None = None


class StoredSummary(Struct):
    id: str
    workflow: str
    status: Status
    priority: int
    parent: str | None
    created_at: datetime
    since: datetime
    ended_at: datetime | None
    error: str | None
    block: Block | None
    tags: dict[str, str]


class StoredRun(Struct):
    summary: StoredSummary
    input: StoredValue
    result: StoredValue | None
    progress: StoredValue | None
    waiting_on: list[str]
    children: dict[str, str]
    wake_at: datetime | None
    deadline: datetime | None
    cancelling: bool
    served: bool
    why_not_resumable: str | None
    reason: str | None  # why it is blocked or was cancelled
    revision: str
    unread: dict[str, int]
    state: dict[str, StoredValue]
    unique: str | None


class TimelineRecord(Struct):
    key: str
    kind: str
    name: str
    at: datetime
    attempt: int
    seconds: float
    size: int
    value: str | None
    blocked: bool  # the run is blocked at this key
    set_aside_by: str | None  # the action, if replay no longer sees the record
    set_aside_at: datetime | None
    heartbeat_at: datetime | None  # this and the next are only for the made-up kind "running"
    idempotency_key: str | None
    unreadable: str | None = None  # why there is no `value`


class TimelinePage(Struct):
    status: Status
    ended_at: datetime | None
    now: datetime
    total: int
    skipped: int
    history: str
    records: list[TimelineRecord]  # key by key


class Settled(Struct):
    """A run that a caller can stop waiting for."""

    id: str
    status: str | None  # None if there is no such run
    value: str  # its result, its error, why it was cancelled, or its block's message
    unreadable: bool = False  # if so, `value` is the reason


class StoredProgress(Struct):
    seq: int
    value: str  # or why it is unreadable
    step_id: str | None
    attempt: int
    execution: int | None
    is_end: bool  # it marks the end of a step's transient values, and is no value itself
    ended_by: int | None  # the `seq` of that end, if it has come
    unreadable: bool = False


class ProgressPage(Struct):
    ended: bool  # the run has ended, and no values follow these
    values: list[StoredProgress]
    newest: int = 0  # the `seq` of the run's newest value


class Counts(Struct):
    now: datetime
    periods: list[Period]
    live: dict[Status, int]
    stalled: list[Stalled]


_PROGRESS_PAGE = 100
_PROGRESS_BYTES = 2**18  # a page ends with the value that passes this
_NO_BOUND = 2**62


async def _block(payloads: Payloads, row: Any, stored: str, keys: list[str] | None) -> Block:
    text = await payloads.try_fetch(stored, row["id"])
    if isinstance(text, UnreadableValue):
        return Block(row["reason"], f"its message cannot be read: {text}", keys or [])
    return block_from(row["reason"], text, keys)


def stand_in_for_error(why: object) -> str:
    return codec.encode_error(UnreadableValue(f"its error cannot be read: {why}"))


async def summary_from(payloads: Payloads, row: Any) -> StoredSummary:
    block = row["block"] and await _block(payloads, row, row["block"], row["waiting_on"])
    error = row["error"] and await payloads.try_fetch(row["error"], row["id"])
    if isinstance(error, UnreadableValue):
        error = stand_in_for_error(error)
    tags = msgspec.json.decode(row["tags"]) if row["tags"] else {}
    return StoredSummary(*row[:8], error, block, tags)  # type: ignore[call-arg]


async def _settled(payloads: Payloads, row: Any) -> Settled:
    value = row["value"]
    if row["status"] == "blocked":
        value = (await _block(payloads, row, value, None)).message
    elif row["status"] == CANCELLED:
        value = msgspec.json.encode(row["reason"]).decode()
    elif value:
        value = await payloads.try_fetch(value, row["id"])
    if isinstance(value, UnreadableValue):
        return Settled(row["id"], row["status"], str(value), unreadable=True)
    return Settled(row["id"], row["status"], value)


async def _value(
    payloads: Payloads, reading: Reading, run: str, stored: str | None, size: int
) -> StoredValue:
    try:
        text = stored and await reading.fetch(await payloads.fetch(stored, run))
    except UnreadableValue as error:
        return StoredValue(None, size, str(error))
    return StoredValue(text, size)


async def _open_record(
    payloads: Payloads, reading: Reading, run: str, record: TimelineRecord
) -> None:
    stored = record.value
    if stored and not is_written_by_sql(record.kind, stored):
        opened = await _value(payloads, reading, run, stored, record.size)
        record.value, record.unreadable = opened.text, opened.unreadable
        # An error that is shorter than its size is an excerpt.
        if opened.text and opened.text is not stored and len(stored.encode()) == record.size:
            record.size = len(opened.text.encode())


class Reports:
    """A method that is given one run's id raises `RunNotFound` if there is none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._payloads = database.payloads
        self._blobs = Blobs(database)

    async def _of_run(self, statement: str, id: str, *args: object) -> list[Any]:
        if not (rows := await self._database.fetch(statement, id, *args)):
            raise missing(id)
        return rows

    async def run(self, id: str, max_value: int | None, children: bool) -> StoredRun:
        return await self._blobs.read(partial(self._run, id, max_value, children))

    async def _run(
        self, id: str, max_value: int | None, children: bool, reading: Reading
    ) -> StoredRun:
        bound = _NO_BOUND if max_value is None else max_value
        [row] = await self._of_run("info", id, bound, children)
        # A parked run is not woken for each child of a fork, so it may still list children that
        # have ended.
        over = set(row["answered"] or ())
        state = msgspec.json.decode(row["state"] or "{}")
        value = partial(_value, self._payloads, reading, id)
        return StoredRun(
            await summary_from(self._payloads, row),
            input=await value(row["input"], row["input_size"]),
            result=row["result_size"] and await value(row["result"], row["result_size"]),
            progress=row["progress_size"] and await value(row["progress"], row["progress_size"]),
            waiting_on=[key for key in row["waiting_on"] or () if key not in over],
            children=msgspec.json.decode(row["children"] or "{}"),
            wake_at=row["wake_at"],
            deadline=row["deadline"],
            cancelling=row["cancel_requested"] and row["ended_at"] is None,
            served=row["served"],
            why_not_resumable=row["why_not_resumable"],
            reason=row["reason"],
            revision=row["revision"],
            unread=msgspec.json.decode(row["unread"] or "{}"),
            state={name: await value(*stored) for name, stored in state.items()},
            unique=row["unique"],
        )

    async def block(self, id: str) -> Block | None:
        """Why the run is blocked, if it is."""
        return (await self.run(id, 0, False)).summary.block

    async def timeline(
        self,
        id: str,
        offset: int,
        limit: int,
        keys: list[str] | None,
        unsettled: bool,
        max_value: int | None,
        kinds: Sequence[str],
        max_records: int | None,
    ) -> TimelinePage:
        """One page of a run's keys, with their records of these `kinds`."""
        bound = _NO_BOUND if max_value is None else max_value
        wanted = offset, limit, keys, unsettled, bound, kinds, max_records or _NO_BOUND
        return await self._blobs.read(partial(self._timeline, id, wanted))

    async def _timeline(self, id: str, wanted: Sequence[object], reading: Reading) -> TimelinePage:
        rows = await self._of_run("timeline", id, *wanted)
        fields = TimelineRecord.__struct_fields__[:-1]
        records = [
            TimelineRecord(*(row[name] for name in fields))
            for row in rows
            if row["key"] is not None
        ]
        for record in records:
            await _open_record(self._payloads, reading, id, record)
        run = [
            rows[0][name] for name in ("status", "ended_at", "now", "total", "skipped", "history")
        ]
        return TimelinePage(*run, records)  # type: ignore[call-arg]

    async def outcomes(self, id: str) -> list[Record]:
        return await self._blobs.read(partial(self._outcomes, id))

    async def _outcomes(self, id: str, reading: Reading) -> list[Record]:
        found: list[Record] = []
        history, after = None, 0
        while True:
            rows = await self._of_run("outcomes", id, history, after, pages.ROWS, pages.BYTES)
            if rows[0]["history"] != history:  # at first, and after a `continue_as`
                found, history = [], rows[0]["history"]
            found += [Record(*row[:6]) for row in rows if row["seq"]]
            if not rows[-1]["has_more"]:
                await self._payloads.fetch_records(found, id)
                await reading.fetch_records(found)
                return found
            after = found[-1].seq

    async def settled(self, ids: Sequence[str]) -> list[Settled]:
        """Those of these runs that have ended, are blocked, or do not exist.

        Here and in `progress`, a run whose shard is down has no news.
        """
        found = []
        while ids:
            answers = await self._database.fetch_by_shard("settled", [ids], pages.BYTES)
            rows = [row for _, part in answers for row in part]
            ids = []
            for row in rows:
                if row["is_left"] or (row["status"] is None and await self._turns_up(row["id"])):
                    ids.append(row["id"])
                else:
                    found.append(await _settled(self._payloads, row))
        return found

    async def _turns_up(self, id: str) -> bool:
        """Does a run that was not found exist, once two-phase commits under way have ended?"""
        database = self._database
        return database.shards.is_distributed and bool(await database.fetchval("turns_up", id))

    async def progress(self, cursors: Sequence[tuple[str, int]]) -> dict[int, ProgressPage | None]:
        """By the place of each run's id and cursor, a page, or None if there is no such run."""
        ids, afters = [id for id, _ in cursors], [str(after) for _, after in cursors]
        bounds = _PROGRESS_PAGE, _PROGRESS_BYTES
        pages: dict[int, ProgressPage | None] = {}
        answers = await self._database.fetch_by_shard("progress_after", [ids, afters], *bounds)
        for places, rows in answers:
            pages |= dict.fromkeys(places)
            for row in rows:
                at = places[row["place"] - 1]
                page = pages[at] = pages[at] or ProgressPage(False, [], row["newest"] or 0)
                page.ended = row["ended"] and not row["has_more"]
                if row["seq"] is not None:
                    page.values.append(await self._progress_from(ids[at], row))
        return pages

    async def _progress_from(self, id: str, row: Any) -> StoredProgress:
        value = StoredProgress(*(row[name] for name in StoredProgress.__struct_fields__[:-1]))
        text = await self._payloads.try_fetch(value.value, id)
        value.value, value.unreadable = str(text), isinstance(text, UnreadableValue)
        return value

    async def counts(self, period: timedelta) -> Counts:
        """How runs ended in each of the last 60 periods, and how many are in each live status."""
        fetch = self._database.fetch
        endings, live, rows = await asyncio.gather(
            fetch("endings", period), fetch("live_counts"), fetch("stalled")
        )
        periods = [Period(*row[1:]) for row in endings]
        stalled = [
            Stalled(*row[:-1], timedelta(seconds=row["seconds"]))  # type: ignore[call-arg]
            for row in rows
        ]
        return Counts(endings[0]["now"], periods, dict(live), stalled)

    async def blocked_below(self, id: str) -> list[str]:
        """Up to 100 blocked runs that this one awaits, at any depth."""
        return [row[0] for row in await self._database.fetch("blocked_below", id)]

    async def unserved(self) -> dict[str, int]:
        """Workflows that no live worker knows, with their queued runs, counted up to 10,000."""
        return dict(await self._database.fetch("unserved"))

    async def queues(self) -> list[QueueInfo]:
        return list(starmap(QueueInfo, await self._database.fetch("all_queues")))

    async def workers(self) -> list[WorkerInfo]:
        return list(starmap(WorkerInfo, await self._database.fetch("live_workers")))
