"""From the rows of `store/reports.sql` to the views."""

import asyncio
from datetime import timedelta
from typing import Any

import msgspec

from everystep import codec
from everystep.model.records import OUTCOMES, Awaited, Block
from everystep.store.database import Database
from everystep.views import Omitted, Overview, Period, RunInfo, RunSummary

_PERIODS = 60
_MAX_WINDOW = timedelta(days=3650)


def error_view(text: str) -> dict[str, Any]:
    return {**codec.describe_error(text), "traceback": codec.error_traceback(text)}


def value_view(text: str | None, size: int | None) -> Any:
    if size is None:
        return None
    return Omitted(size) if text is None else codec.preview(text)


def _summary_fields(row: Any) -> tuple[Any, ...]:
    error = error_view(row["error"]) if row["error"] else None
    if row["block"] and row["status"] == "blocked":
        block = msgspec.json.decode(row["block"], type=Block)
        attrs = {"reason": block.reason, "keys": block.keys}
        error = {"type": "RunBlocked", "message": block.message, "attrs": attrs, "traceback": ""}
    return *row[:8], error


def summary_of(row: Any) -> RunSummary:
    return RunSummary(*_summary_fields(row))


def info_of(row: Any) -> RunInfo:
    waits = msgspec.json.decode(row["child_awaited"] or "[]", type=list[Awaited])
    started = sorted(zip(row["child_seqs"] or (), row["child_keys"] or (), waits, strict=True))
    # A parked run is not woken for each child of a fork, so its own list may be behind.
    over = set(row["answered"] or ())
    given = value_view(row["input"], row["input_size"])
    args, kwargs = ([given], {}) if isinstance(given, Omitted) else given
    return RunInfo(  # type: ignore[misc]
        *_summary_fields(row),
        args=args,
        kwargs=kwargs,
        result=value_view(row["result"], row["result_size"]),
        waiting_on=[key for key in row["waiting_on"] or () if key not in over],
        children={key: wait.child for _, key, wait in started if wait.child},
        progress=value_view(row["progress"], row["progress_size"]),
        wake_at=row["wake_at"],
        deadline=row["deadline"],
        cancelling=row["cancel"] and row["ended_at"] is None,
        served=row["served"],
        resumable=row["resumable"],
        unread=msgspec.json.decode(row["unread"] or "{}"),
    )


async def overview(database: Database, window: float) -> Overview:
    if not 1 <= window <= _MAX_WINDOW.total_seconds():
        raise ValueError(f"window must be between a second and ten years, not {window:g} s")
    period = timedelta(seconds=window / _PERIODS)
    endings, live, unserved = await asyncio.gather(
        database.fetch("endings", period), database.fetch("live_counts"), database.fetch("unserved")
    )
    periods = [Period(*row[1:]) for row in endings]
    counts = dict(live)
    for status in OUTCOMES:
        counts[status] = sum(getattr(each, status) for each in periods)
    return Overview(counts, periods, period, dict(unserved), endings[0]["now"])
