"""The pages about one run, and the overview. None of them changes anything."""

import asyncio
import json
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from everystep import Engine, Handle, RunNotFound
from everystep.errors import UnreadableValue
from everystep.tools.dashboard.gantt import Gantt
from everystep.tools.dashboard.plot import Plot
from everystep.tools.dashboard.rendering import MAX_SHOWN, engine_of, handle_of, render
from everystep.tools.presentation.advice import advise, open_asks
from everystep.tools.presentation.history import actions
from everystep.tools.presentation.shapes import awaited_events
from everystep.tools.presentation.troubles import troubles
from everystep.tools.presentation.values import MAX_PRINTED, plain
from everystep.views import Entry, Omitted, RunInfo, Timeline

_WINDOWS = {"1h": 3600, "6h": 6 * 3600, "24h": 24 * 3600, "7d": 7 * 24 * 3600}
_RUNS_NAMED = 4
_KEYS_PER_PAGE = 100
_RECORDS_OF_ONE_KEY = 1000
_INLINE_BYTES = 2000


async def overview(request: Request) -> Response:
    engine, window = engine_of(request), request.query_params.get("window", "1h")
    if window not in _WINDOWS:
        raise ValueError(f"{window!r} is not a span of time. Use {', '.join(_WINDOWS)}")
    report, blocked, workers, schedules, limits = await asyncio.gather(
        engine.overview(_WINDOWS[window]),
        engine.list(status="blocked", limit=_RUNS_NAMED),
        engine.workers(),
        engine.schedules(),
        engine.limits(),
    )
    since, failed = report.periods[0].start, []
    if report.counts["failed"]:
        failed = await engine.list(status="failed", ended_within=since, limit=_RUNS_NAMED)
    return render(
        "overview.html",
        report=report,
        plot=Plot(report),
        since=since,
        blocked=blocked,
        failed=failed,
        paused=[limit for limit in limits if limit.n == 0 and limit.waiting],
        troubles=troubles(report, workers, schedules),
        workers=workers,
        schedules=schedules,
        window=window,
        windows=_WINDOWS,
        now=report.now,
    )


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
    advice = await advise(engine_of(request), info, timeline)
    return render(
        "run.html",
        run=info,
        advice=advice,
        actions=actions(timeline),
        has_live_parent=await _has_live_parent(engine_of(request), info),
        asks=open_asks(info),
        events=awaited_events(advice.keys),
        timeline=timeline,
        gantt=Gantt(timeline),
        view={"id": info.id, "unsettled": "1" if unsettled else None},
        page_size=_KEYS_PER_PAGE,
        now=timeline.now,
    )


async def _has_live_parent(engine: Engine, info: RunInfo) -> bool:
    """Has this ended run a parent that is still live? Then it cannot be deleted."""
    if info.parent is None or info.ended_at is None:
        return False
    try:
        parent = await engine.handle(info.parent).info(max_value=0, children=False)
    except RunNotFound:
        return False
    return parent.ended_at is None


async def _one_key(handle: Handle[Any], key: str, **bounds: Any) -> tuple[Entry, Timeline]:
    timeline = await handle.timeline(keys=[key], **bounds)
    if not timeline.entries:
        raise HTTPException(404, f"the run {handle.id!r} has nothing under the key {key!r}")
    return timeline.entries[0], timeline


async def key(request: Request) -> Response:
    handle, wanted = handle_of(request), request.query_params.get("key", "")
    entry, timeline = await _one_key(
        handle, wanted, max_value=MAX_SHOWN, max_records=_RECORDS_OF_ONE_KEY
    )
    return render("key.html", id=handle.id, entry=entry, now=timeline.now)


async def values(request: Request) -> Response:
    info = await handle_of(request).info(max_value=MAX_SHOWN, children=False)
    return render("values.html", run=info)


async def download(request: Request) -> Response:
    """A value or a key's whole story, as JSON."""
    handle, query = handle_of(request), request.query_params
    key, part = query.get("key"), query.get("part", "")
    parts: dict[str, Any]
    if "state" in query:
        parts = {(part := "state"): await handle.get(key := query["state"])}
    elif key is None:
        info = await handle.info(max_value=MAX_PRINTED, children=False)
        given: Any = {"args": info.args, "kwargs": info.kwargs}
        if info.args and isinstance(info.args[0], Omitted):
            given = info.args[0]
        parts = {"input": given, "result": info.result, "progress": info.progress}
    else:
        entry, _ = await _one_key(handle, key, max_value=MAX_PRINTED, max_records=None)
        if back := int(query.get("earlier", 0)):
            if not 0 < back <= len(entry.earlier):
                raise HTTPException(404, f"the key {key!r} has no such earlier outcome")
            entry = entry.earlier[-back]
        parts = {"result": entry.value, "attempts": entry.attempts}
    if part not in parts:
        raise ValueError(f"{part!r} is not a part. Use {', '.join(parts)}")
    if isinstance(omitted := parts[part], Omitted):
        too_large = f"the {part} is a blob of {omitted.size:,} bytes. Read it through its handle"
        raise UnreadableValue(omitted.unreadable or too_large)
    name = re.sub(r"[^\w.-]+", "-", f"{handle.id:.80} {key or '':.80} {part}", flags=re.ASCII)
    text = await asyncio.to_thread(lambda: json.dumps(plain(parts[part]), ensure_ascii=False))
    return Response(
        text.encode(errors="backslashreplace"),  # which is also how JSON writes a lone surrogate
        media_type="application/json",
        headers={"content-disposition": f'attachment; filename="{name.lstrip(".-")}.json"'},
    )
