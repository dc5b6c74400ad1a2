"""What callers and operators read about runs. Values of unknown classes come as plain data."""

from datetime import datetime
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from everystep import values
from everystep.core.records import Block

Status = Literal["queued", "running", "parked", "blocked", "done", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)


class RunSummary(Struct, frozen=True):
    """A run, as `engine.list` gives it."""

    id: str
    workflow: str
    status: Status
    priority: int
    parent: str | None
    created_at: datetime
    updated_at: datetime
    """When the status last changed."""
    ended_at: datetime | None
    error: dict[str, Any] | None
    """Why it failed or is blocked: "type", "message", "attrs" and "traceback"."""


class RunInfo(RunSummary, frozen=True):
    """A run, as `handle.info` gives it."""

    args: list[Any]
    kwargs: dict[str, Any]
    result: Any
    waiting_on: list[str]
    """The keys that a parked or blocked run waits at."""
    children: dict[str, str]
    """The ids of awaited children, by key."""
    progress: Any
    """The latest published value."""
    wake_at: datetime | None
    deadline: datetime | None
    cancelling: bool
    served: bool
    """False if the run has not ended and no live worker knows its workflow."""


class Progress(Struct, frozen=True):
    """One published value. `seq` is the cursor for `handle.watch(after=...)`."""

    seq: int
    value: Any
    step_id: str | None
    attempt: int


def error_view(text: str) -> dict[str, Any]:
    return {**values.describe_error(text), "traceback": values.error_traceback(text)}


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
    keys, ids, ended = (row[name] or () for name in ("child_keys", "child_ids", "child_ended"))
    # A parked run is not woken for each child of a fork, so its own list may be behind.
    over = {key for key, is_over in dict(zip(keys, ended, strict=True)).items() if is_over}
    waiting_on = row["waiting_on"] or []
    args, kwargs = values.preview(row["input"])
    return RunInfo(  # type: ignore[misc]
        *_summary_fields(row),
        args=args,
        kwargs=kwargs,
        result=row["result"] and values.preview(row["result"]),
        waiting_on=[key for key in waiting_on if key not in over or row["status"] == "blocked"],
        children=dict(zip(keys, ids, strict=True)),
        progress=row["progress"] and values.preview(row["progress"]),
        wake_at=row["wake_at"],
        deadline=row["deadline"],
        cancelling=row["cancel"] and row["ended_at"] is None,
        served=row["served"],
    )
