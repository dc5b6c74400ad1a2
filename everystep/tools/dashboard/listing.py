"""The list of runs, and the filters that its address stands for."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from everystep import Engine, RunNotFound
from everystep.tools.dashboard.rendering import engine_of, link, render
from everystep.tools.dashboard.tags import read_tags
from everystep.tools.presentation.times import read_moment
from everystep.views import RunSummary

_FIELDS = "q", "status", "workflow", "tags", "parent", "by", "from", "to", "count"
_SPANS = {"": ("newer_than", "older_than"), "ended": ("ended_within", "ended_before")}
_RUNS_PER_PAGE = 50
_COUNTED_UP_TO = 100_000  # unless the address asks for all


def _fields_of(query: Mapping[str, str]) -> dict[str, str]:
    """What was pasted into a box may have come with spaces."""
    given = {name: query.get(name, "") for name in _FIELDS}
    return {name: text if name == "parent" else text.strip() for name, text in given.items()}


def _filters_of(fields: Mapping[str, str]) -> dict[str, Any]:
    if fields["by"] not in _SPANS:
        raise ValueError(f"runs are filtered by when they started or ended, not {fields['by']!r}")
    filters: dict[str, Any] = {
        name: fields[name] or None for name in ("status", "workflow", "parent")
    }
    for name, text in zip(_SPANS[fields["by"]], (fields["from"], fields["to"]), strict=True):
        filters[name] = read_moment(text, needs_unit=True) if text else None
    return filters | {"id_prefix": fields["q"], "tags": read_tags(fields["tags"])}


async def runs(request: Request) -> Response:
    engine, query = engine_of(request), request.query_params
    fields = _fields_of(query)
    after = _cursor(query["after"], query.get("at", "")) if "after" in query else None
    page = {"filters": fields, "paged": after is not None, "problem": None}
    try:
        filters = _filters_of(fields)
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
        last=found[_RUNS_PER_PAGE - 1] if len(found) > _RUNS_PER_PAGE else None,
        workflows=sorted(known | {each.workflow for each in found}),
        now=now,
    )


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
    """Made from the link alone, so that paging goes on when the run itself has been purged."""
    at = datetime.fromisoformat(created_at)
    return RunSummary(id, "", "done", 0, None, at, at, None, None)
