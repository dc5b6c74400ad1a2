"""From what the store reports to the views, with values decoded."""

from datetime import timedelta
from typing import Any

from everystep import codec
from everystep.errors import RunConflict
from everystep.model.records import OUTCOMES, Block
from everystep.store.reports import Reports, StoredRun, StoredSummary, StoredValue
from everystep.store.steering import changed
from everystep.views import Omitted, Overview, RunInfo, RunSummary

_PERIODS = 60
_MAX_WINDOW = timedelta(days=3650)
NEWER = "a newer release of everystep has worked on it. Use that release"
_WHY_NOT_RESUMED = {
    "doubt": "it waits for the outcome of a step in doubt. Use resolve",
    "cleanup": "an undo or a cleanup step has run since it failed. Start a new run",
    "parent": "a parent has seen its failure. Resume that parent, or start a new run",
    "format": NEWER,
    "unique": "another unfinished run has its unique value. Let that one end first",
    "child": "the child that it failed of cannot be resumed. Start a new run",
}
_WHY_NOT_DELETED = {
    "parent": "its parent is live and needs it. Delete that parent once it has ended",
    "format": NEWER,
    "unique": "its unique value has yet to be passed on. Try again once a worker has done that",
}


def not_deleted(id: str, refusal: str) -> RunConflict:
    if refusal == "changed":
        return changed(id)
    why = _WHY_NOT_DELETED.get(refusal, f"it is {refusal}. Cancel it, or let it end")
    return RunConflict(f"the run {id!r} cannot be deleted: {why}")


def why_not_resumed(refusal: str) -> str:
    return _WHY_NOT_RESUMED.get(refusal, f"it is {refusal}, not blocked or failed")


def error_view(text: str) -> dict[str, Any]:
    return {**codec.describe_error(text), "traceback": codec.error_traceback(text)}


def block_view(block: Block) -> dict[str, Any]:
    attrs = {"reason": block.reason, "keys": block.keys}
    return {"type": "RunBlocked", "message": block.message, "attrs": attrs, "traceback": ""}


def value_view(value: StoredValue | None) -> Any:
    if value is None:
        return None
    if value.text is None:
        return Omitted(value.size, value.unreadable)
    return codec.preview(value.text)


def _summary_fields(run: StoredSummary) -> dict[str, Any]:
    error = error_view(run.error) if run.error else None
    if run.block:
        error = block_view(run.block)
    same = "id", "workflow", "status", "priority", "parent", "created_at", "ended_at", "tags"
    return {name: getattr(run, name) for name in same} | {"updated_at": run.since, "error": error}


def summary_of(run: StoredSummary) -> RunSummary:
    return RunSummary(**_summary_fields(run))


def info_of(run: StoredRun) -> RunInfo:
    given = value_view(run.input)
    args, kwargs = ([given], {}) if isinstance(given, Omitted) else given
    return RunInfo(
        **_summary_fields(run.summary),
        args=args,
        kwargs=kwargs,
        result=value_view(run.result),
        waiting_on=run.waiting_on,
        children=run.children,
        progress=value_view(run.progress),
        wake_at=run.wake_at,
        deadline=run.deadline,
        cancelling=run.cancelling,
        served=run.served,
        resumable=run.why_not_resumable is None,
        why_not_resumable=run.why_not_resumable and why_not_resumed(run.why_not_resumable),
        reason=run.reason,
        expects=run.summary.block.expects if run.summary.block else {},
        revision=run.revision,
        unread=run.unread,
        unique=run.unique,
        state={name: value_view(value) for name, value in run.state.items()},
    )


async def overview(reports: Reports, window: float) -> Overview:
    if not 1 <= window <= _MAX_WINDOW.total_seconds():
        raise ValueError(f"window must be between a second and ten years, not {window:g} s")
    period = timedelta(seconds=window / _PERIODS)
    found = await reports.counts(period)
    counts = dict(found.live)
    for status in OUTCOMES:
        counts[status] = sum(getattr(each, status) for each in found.periods)
    unserved = {each.workflow: each.queued for each in found.stalled if each.queued}
    return Overview(counts, found.periods, period, unserved, found.stalled, found.now)
