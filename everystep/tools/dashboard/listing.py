"""The list of runs."""

import asyncio
from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from everystep import Engine, RunNotFound
from everystep.tools.bulk.verbs import VERBS
from everystep.tools.dashboard.filters import fields_of, filters_of, is_filtered
from everystep.tools.dashboard.rendering import engine_of, link, render
from everystep.views import STATUSES, RunSummary

_RUNS_PER_PAGE = 50
_COUNTED_UP_TO = 100_000  # unless the address asks for all


async def runs(request: Request) -> Response:
    engine, query = engine_of(request), request.query_params
    fields = fields_of(query)
    after = _cursor(query["after"], query.get("at", "")) if "after" in query else None
    page = {"filters": fields, "paged": after is not None, "problem": None}
    try:
        filters = filters_of(fields)
    except ValueError as error:  # shown beside the form, which keeps what was typed
        return render("runs.html", 400, **page | {"problem": str(error), "workflows": []})
    cap = None if fields["count"] else _COUNTED_UP_TO
    found, total, exact, workers, now = await asyncio.gather(
        engine.list(**filters, after=after, limit=_RUNS_PER_PAGE + 1),
        engine.count(**filters, limit=cap),
        _exact_match(engine, query.get("q", ""), filters),
        engine.workers(),
        engine.store.now(),
    )
    if exact and "go" in query and total <= 1:
        return RedirectResponse(link("run", id=exact.id), 303)
    if "go" in query and not total and "=" in fields["q"]:
        return RedirectResponse(link("runs", tags=fields["q"]), 303)
    shown = found[:_RUNS_PER_PAGE]
    if exact:
        shown = [exact] * (after is None) + [each for each in shown if each.id != exact.id]
    known = {name for worker in workers for name in worker.workflows}
    return render(
        "runs.html",
        **page,
        runs=shown,
        total=max(total, len(shown)),
        cap=cap,
        verbs=_verbs(fields, found, total) if is_filtered(fields) else [],
        last=found[_RUNS_PER_PAGE - 1] if len(found) > _RUNS_PER_PAGE else None,
        workflows=sorted(known | {each.workflow for each in found}),
        now=now,
    )


def _verbs(fields: dict[str, str], found: list[RunSummary], total: int) -> list[str]:
    """What might be done to the runs that match."""
    status = fields["status"]
    seen = {run.status for run in found} if status or len(found) >= total else STATUSES
    return [
        verb
        for verb, kind in VERBS.items()
        if set(kind.statuses if status else kind.default_statuses()).intersection(seen)
    ]


async def _exact_match(engine: Engine, typed: str, filters: dict[str, Any]) -> RunSummary | None:
    """The run with just this id, if it passes the other filters too."""
    for id in filter(None, dict.fromkeys((typed, typed.strip()))):
        try:
            info = await engine.handle(id).info(max_value=0, children=False)
        except RunNotFound:
            continue
        just_before = _cursor(f"{id}\x01", info.created_at.isoformat())
        narrowed: dict[str, Any] = {**filters, "id_prefix": id}
        found = await engine.list(**narrowed, after=just_before, limit=1)
        if found and found[0].id == id:
            return found[0]
    return None


def _cursor(id: str, created_at: str) -> RunSummary:
    """A stand-in for the last run of a page, so that paging works even if that run is purged."""
    at = datetime.fromisoformat(created_at)
    return RunSummary(id, "", "done", 0, None, at, at, None, None)
