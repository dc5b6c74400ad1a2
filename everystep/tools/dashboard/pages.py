"""The pages. None of them changes anything."""

import asyncio
from datetime import datetime
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from everystep import Engine, Handle
from everystep.tools.dashboard.gantt import Gantt
from everystep.tools.dashboard.plot import Plot
from everystep.tools.dashboard.rendering import link, render
from everystep.views import RunSummary

_SPANS = {"1h": 3600, "6h": 6 * 3600, "24h": 24 * 3600, "7d": 7 * 24 * 3600}
_BLOCKED_SHOWN = 6
_WAITS_SHOWN = 5
_RUNS_PER_PAGE = 50
_KEYS_PER_PAGE = 100
_INLINE_BYTES = 2000


def _engine(request: Request) -> Engine:
    return request.app.state.engine  # type: ignore[no-any-return]


def handle_of(request: Request) -> Handle[Any]:
    return _engine(request).handle(request.query_params.get("id", ""))


def _seconds(span: str) -> int:
    if span not in _SPANS:
        raise ValueError(f"{span!r} is not a span of time. Use {', '.join(_SPANS)}")
    return _SPANS[span]


async def overview(request: Request) -> Response:
    engine, window = _engine(request), request.query_params.get("window", "1h")
    report, blocked, workers, schedules = await asyncio.gather(
        engine.overview(_seconds(window)),
        engine.list(status="blocked", limit=_BLOCKED_SHOWN),
        engine.workers(),
        engine.schedules(),
    )
    return render(
        "overview.html",
        report=report,
        plot=Plot(report),
        blocked=blocked,
        workers=workers,
        schedules=schedules,
        window=window,
        spans=_SPANS,
        now=report.now,
    )


async def runs(request: Request) -> Response:
    query = request.query_params
    filters = {name: query.get(name, "") for name in ("q", "status", "workflow", "age")}
    side, _, span = filters["age"].partition("-")
    after = _cursor(query["after"], query.get("at", "")) if "after" in query else None
    found, workers = await asyncio.gather(
        _engine(request).list(
            status=filters["status"] or None,  # type: ignore[arg-type]
            workflow=filters["workflow"] or None,
            id_prefix=filters["q"],
            newer_than=_seconds(span) if side and side != "older" else None,
            older_than=_seconds(span) if side == "older" else None,
            after=after,
            limit=_RUNS_PER_PAGE + 1,
        ),
        _engine(request).workers(),
    )
    if not after and [each.id for each in found] == [filters["q"]]:
        return RedirectResponse(link("run", id=found[0].id), 303)
    known = {name for worker in workers for name in worker.workflows}
    return render(
        "runs.html",
        runs=found[:_RUNS_PER_PAGE],
        more=len(found) > _RUNS_PER_PAGE,
        paged=after is not None,
        filters=filters,
        workflows=sorted(known | {each.workflow for each in found}),
        spans=_SPANS,
    )


def _cursor(id: str, created_at: str) -> RunSummary:
    """Made from the link alone, so that paging goes on when the run itself has been purged."""
    at = datetime.fromisoformat(created_at)
    return RunSummary(id, "", "done", 0, None, at, at, None, None)


async def run(request: Request) -> Response:
    handle, query = handle_of(request), request.query_params
    unsettled = "unsettled" in query
    info, timeline = await asyncio.gather(
        handle.info(max_value=_INLINE_BYTES, children=False),
        handle.timeline(
            offset=int(query.get("offset", -_KEYS_PER_PAGE)),
            limit=_KEYS_PER_PAGE,
            unsettled=unsettled,
            max_value=_INLINE_BYTES,
        ),
    )
    by_key = {entry.key: entry for entry in timeline.entries}
    waiting_on = info.waiting_on[:_WAITS_SHOWN] if info.status == "parked" else []
    if elsewhere := [key for key in waiting_on if key not in by_key]:
        found = await handle.timeline(keys=elsewhere, max_value=0)
        by_key |= {entry.key: entry for entry in found.entries}
    return render(
        "run.html",
        run=info,
        timeline=timeline,
        gantt=Gantt(timeline),
        by_key=by_key,
        shown=_WAITS_SHOWN,
        view={"id": info.id, "unsettled": "1" if unsettled else None},
        page_size=_KEYS_PER_PAGE,
        did=query.get("did"),
        now=timeline.now,
    )


async def key(request: Request) -> Response:
    handle, wanted = handle_of(request), request.query_params.get("key", "")
    timeline = await handle.timeline(keys=[wanted], max_value=None)
    if not timeline.entries:
        raise HTTPException(404, f"the run {handle.id!r} has nothing under the key {wanted!r}")
    return render("key.html", id=handle.id, entry=timeline.entries[0], now=timeline.now)


async def values(request: Request) -> Response:
    return render("values.html", run=await handle_of(request).info(children=False))
