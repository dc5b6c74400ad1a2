"""What endpoints share: the engine, the templates, and what those may call."""

from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from everystep import Engine, Handle
from everystep.tools.dashboard import forms, tags, text
from everystep.tools.presentation import history, shapes
from everystep.tools.presentation.bulk import EFFECTS
from everystep.tools.presentation.text import counted, describe, listed, shortened, span, stamp
from everystep.views import STATUSES, Omitted

MAX_SHOWN = 500_000  # bytes of one value. A larger one can only be downloaded


def engine_of(request: Request) -> Engine:
    return request.app.state.engine  # type: ignore[no-any-return]


def handle_of(request: Request) -> Handle[Any]:
    return engine_of(request).handle(request.query_params.get("id", ""))


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def link(page: str, kept: Mapping[str, Any] | None = None, /, **query: Any) -> str:
    """A relative link. Ids go in the query, since proxies rewrite slashes and dots in a path."""
    given = {name: v for name, v in {**(kept or {}), **query}.items() if v not in (None, "")}
    return f"{page}?{urlencode(given)}" if given else page


def _ended(status: str | None, start: datetime, end: datetime | None = None) -> str:
    """A link to the runs that ended with this status between two times."""
    bounds = {"from": start, "to": end}
    times = {name: stamp(at, "%Y-%m-%d %H:%M:%S") for name, at in bounds.items() if at}
    return link("runs", times, status=status, by="ended", count="all")


def _anchor(name: str) -> str:
    return blake2b(name.encode(), digest_size=8).hexdigest()


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=text.printed,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    EFFECTS=EFFECTS,
    MAX_SHOWN=MAX_SHOWN,
    STATUSES=STATUSES,
    boxes=forms.boxes,
    ended=_ended,
    expected_shape=shapes.expected_shape,
    how_it_stood=history.how_it_stood,
    link=link,
    set_aside_by=history.set_aside_by,
    tag_text=tags.tag_text,
    what_was_done=history.what_was_done,
)
_templates.tests["omitted"] = lambda value: isinstance(value, Omitted)
_templates.filters.update(
    anchor=_anchor,
    call=text.call,
    clip=shortened,
    counted=counted,
    describe=describe,
    in_zone=text.in_zone,
    lines=text.lines,
    listed=listed,
    literal=text.literal,
    number=text.number,
    relative=text.relative,
    shape=shapes.shape_text,
    span=span,
    stamp=stamp,
)


def render(template: str, status_code: int = 200, /, **context: Any) -> HTMLResponse:
    context.setdefault("now", datetime.now(UTC))
    return HTMLResponse(_templates.get_template(template).render(context), status_code)
