"""Folds a run's records into one entry for each key."""

import re
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from everystep import codec
from everystep.client.reports import block_view, error_view, value_view
from everystep.model import ids, records
from everystep.model.actions import REWIND, action_in
from everystep.model.keys import GENERATED, Key
from everystep.model.records import BUILTIN, OUTCOMES, Awaited
from everystep.replay.renames import Renames
from everystep.store.reports import StoredValue, TimelinePage, TimelineRecord, stand_in_for_error
from everystep.store.wire import block_from
from everystep.views import Attempt, Entry, EntryStatus, Mark, SetAside, Timeline, Wait

_ERROR_HEAD = re.compile(r'\{"type":"((?:[^"\\]|\\.)*)","message":"((?:[^"\\]|\\.)*)')
_ERRORS = records.FAILED, records.RETRYING, records.DOUBTED
_MARKS = records.CANCEL, records.RENAMED, records.ACTION
_STAGES = records.STARTED, records.WAITING, records.READY, records.RESOLVED, records.VOID
KINDS = (*OUTCOMES, *_ERRORS, *_STAGES, *_MARKS)  # a record of any other kind is passed over
_RUNNING = "running"  # the store adds one such record for an attempt that is known to be running
_LAST_MOMENT = datetime.max.replace(tzinfo=UTC)


def timeline_of(page: TimelinePage) -> Timeline:
    entries, marks = [], []
    for key, group in groupby(page.records, lambda row: row.key):
        if key:
            entries.append(_entry(page, list(group)))
        else:
            marks += [_mark(row) for row in group if row.kind in _MARKS]
    renamings = [mark for mark in marks if mark.kind == records.RENAMED]
    copied_at = next((m.at for m in marks if m.kind == REWIND and m.value["copy_of"]), None)
    entries = [_with_idempotency_key(e, page.history, renamings, copied_at) for e in entries]
    return Timeline(entries, page.skipped, page.total, marks, page.now)


def _mark(row: TimelineRecord) -> Mark:
    if row.kind != records.ACTION:
        return Mark(cast(Any, row.kind), row.at, codec.preview(row.value or "null"), _aside(row))
    action = action_in(row.name)
    result = error = None
    if action.copy_of is None and action.status == records.DONE:
        result = value_view(StoredValue(row.value, row.size, row.unreadable))
    elif action.copy_of is None and action.status == records.FAILED:
        error = _error(row)
    elif action.copy_of is None and action.status == "blocked" and row.value:
        error = block_view(block_from(action.reason or "", row.value, None))
    value = {name: getattr(action, name) for name in ("key", "status", "reason", "copy_of")}
    return Mark(cast(Any, action.action), row.at, value | {"result": result, "error": error})


def _aside(row: TimelineRecord) -> SetAside | None:
    """What set this row aside. A block that withdraws a permit request is not shown."""
    if row.set_aside_at is None or row.set_aside_by == "block":
        return None
    return SetAside(cast(Any, row.set_aside_by), row.set_aside_at)


def _entry(page: TimelinePage, rows: list[TimelineRecord]) -> Entry:
    if not any(row.set_aside_at for row in rows):
        return _Key(page, rows).entry()
    generations: dict[SetAside, list[TimelineRecord]] = {}
    current: list[TimelineRecord] = []
    for row in rows:
        if (aside := _aside(row)) and row.kind != records.VOID:
            as_it_was = replace(row, set_aside_by=None, set_aside_at=None, blocked=False)
            generations.setdefault(aside, []).append(as_it_was)
        if row.set_aside_by == REWIND:  # with it go the attempts from before a `resume`
            current = [each for each in current if each.set_aside_at is None]
        else:
            current.append(row)
    earlier = [
        replace(_Key(replace(page, status="cancelled", ended_at=by.at), its).entry(), set_aside=by)
        for by, its in sorted(generations.items(), key=lambda each: each[0].at)
    ]
    if current:
        return replace(_Key(page, current).entry(), earlier=earlier)
    empty: dict[str, Any] = {
        "attempts": [],
        "waits": [],
        "child": None,
        "value": None,
        "error": None,
    }
    return replace(earlier[-1], status="set aside", earlier=earlier, **empty)


def _with_idempotency_key(
    entry: Entry, history: str, renamings: list[Mark], copied_at: datetime | None
) -> Entry:
    """Add a step's idempotency key, which is derived from its key before any rename."""
    last = entry.attempts[-1] if entry.attempts else entry
    if copied_at and last.started_at < copied_at:  # it ran in the original, with that run's key
        return entry
    earlier = [mark for mark in renamings if mark.at <= (last.ended_at or last.started_at)]
    is_unknown = len(earlier) > 1 or any(mark.value is None for mark in earlier)
    if entry.operation != "step" or entry.idempotency_key or is_unknown:
        return entry
    key = Renames(earlier[0].value).original(entry.key) if earlier else entry.key
    return replace(entry, idempotency_key=ids.idempotency_key(history, key))


def _kind(row: TimelineRecord) -> str:
    """The kind to show a row as. Of rows that were set aside, only failures are shown."""
    if row.set_aside_at is None:
        return row.kind
    return records.FAILED if row.kind in _ERRORS else records.VOID


def _error(row: TimelineRecord) -> dict[str, Any]:
    if row.unreadable:
        return error_view(stand_in_for_error(row.unreadable))
    text = row.value or ""
    if len(text.encode()) < row.size and (head := _ERROR_HEAD.match(text)):
        return {"type": head[1], "message": f"{head[2]} [...]", "attrs": {}, "traceback": ""}
    return error_view(text)


def _began(row: TimelineRecord) -> datetime:
    """When the row's attempt began. The row's own time is that of the attempt's end."""
    return row.at - timedelta(seconds=row.seconds)


class _Key:
    """Folds the rows of one key into an `Entry`."""

    def __init__(self, page: TimelinePage, rows: list[TimelineRecord]) -> None:
        self._page = page
        self._running = rows.pop() if rows[-1].kind == _RUNNING else None
        if rows and rows[-1].kind in OUTCOMES and not rows[-1].set_aside_at:
            self._running = None  # a transactional step's outcome commits a moment sooner
        self._rows = [*rows, self._running] if self._running else rows
        self._attempts: list[Attempt] = []
        self._waits: list[Wait] = []
        self._error: dict[str, Any] | None = None
        self._marked: datetime | None = None  # the time of a started mark that has no result yet
        previous = None
        for row in rows:
            self._note(row, kind := _kind(row), previous)
            previous = kind

    def _note(self, row: TimelineRecord, kind: str, previous: str | None) -> None:
        if self._waits and self._waits[-1].ended_at is None:
            self._waits[-1] = replace(self._waits[-1], ended_at=row.at)
        if kind in _ERRORS:
            self._error = _error(row)
        if row.attempt and kind in (*OUTCOMES, *_ERRORS):
            status = {records.RETRYING: "failed", records.DOUBTED: "in doubt"}.get(kind, kind)
            began = min(self._marked or row.at, _began(row))
            self._attempt(status, began, row, self._error if kind in _ERRORS else None)
        elif self._marked and row.value != records.NOT_BEGUN:
            self._attempt("in doubt", self._marked)
        self._marked = row.at if kind == records.STARTED else None
        if kind == records.WAITING:
            self._wait(row, previous)

    def _attempt(self, status: Any, began: datetime, row: Any = None, error: Any = None) -> None:
        # The engine's own numbers skip what was cut off, and start again after a `resume`.
        number = max(
            self._attempts[-1].number + 1 if self._attempts else 1, row.attempt if row else 0
        )
        ended_at, aside = (row.at, _aside(row)) if row else (None, None)
        self._attempts.append(Attempt(number, status, began, ended_at, error, None, aside))

    def _wait(self, row: TimelineRecord, previous: str | None) -> None:
        awaited = msgspec.json.decode(row.value or "{}", type=Awaited)
        kind: Any = "backoff" if previous in _ERRORS else "timer"
        if awaited.child or awaited.event or awaited.token:
            kind = "child" if awaited.child else "event" if awaited.event else "slot"
        elif row.unreadable and (row.name == records.RECEIVE or row.name.startswith(records.CHILD)):
            kind = "event" if row.name == records.RECEIVE else "child"
        until = None
        if awaited.until is not None:
            try:
                until = datetime.fromtimestamp(awaited.until, UTC)
            except (OverflowError, ValueError, OSError):
                until = _LAST_MOMENT
        target = awaited.child or awaited.event
        self._waits.append(Wait(kind, target, until, row.at, None, awaited.expects))

    def _status(self) -> EntryStatus:
        last = self._rows[-1]
        kind = records.VOID if last.set_aside_at else last.kind
        if last.blocked:
            return "blocked"
        if kind in OUTCOMES:
            return kind  # type: ignore[return-value]
        if kind == records.RESOLVED:
            return "done"
        if self._page.ended_at:
            return "abandoned"
        if kind == records.WAITING:
            return "retrying" if self._waits[-1].kind == "backoff" else "waiting"
        return "running" if kind in (records.STARTED, records.READY, _RUNNING) else "retrying"

    def entry(self) -> Entry:
        last, status = self._rows[-1], self._status()
        if running := self._running:
            self._attempt("running", self._marked or running.at)
            self._attempts[-1] = replace(self._attempts[-1], heartbeat_at=running.heartbeat_at)
        elif self._marked:
            self._attempt("running" if self._page.status == "running" else "in doubt", self._marked)
        named = (row.name for row in reversed(self._rows) if row.name)
        key, operation, name = Key(last.key), "step", next(named, "")
        if name == records.TIMER:  # its key ends in "~sleep" or "~timeout"
            name += " " + key.bare.rpartition(GENERATED)[2]
        if name.startswith(BUILTIN):
            operation, _, name = name.removeprefix(BUILTIN).partition(" ")
            name = name or operation
        started_at = min(map(_began, self._rows))
        ended_at = last.at if status in OUTCOMES else None
        stored = StoredValue(last.value, last.size, last.unreadable)
        value = value_view(stored) if status == "done" else None
        children = [wait.target for wait in self._waits if wait.kind == "child"]
        if operation == "spawn" and isinstance(value, str):
            children.append(value)
        return Entry(
            key=last.key,
            branch=key.branch,
            operation=operation,
            name=name,
            status=status,
            undo=key.is_undo,
            started_at=started_at,
            ended_at=ended_at,
            duration=max(
                (ended_at or self._page.ended_at or self._page.now) - started_at, timedelta()
            ),
            attempts=self._attempts,
            waits=self._waits,
            child=children[-1] if children else None,
            value=value,
            error=None if status == "done" else self._error,
            idempotency_key=last.idempotency_key,
        )
