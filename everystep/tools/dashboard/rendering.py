"""The templates, and what they may call."""

from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import urlencode

import jinja2
from starlette.responses import HTMLResponse

from everystep.tools.dashboard import text
from everystep.tools.presentation.text import counted, shortened, span, stamp
from everystep.views import STATUSES, Omitted


def link(page: str, kept: Mapping[str, Any] | None = None, /, **query: Any) -> str:
    """Ids go in the query: in a path, browsers and proxies would rewrite their slashes and dots."""
    given = {name: v for name, v in {**(kept or {}), **query}.items() if v not in (None, "")}
    return f"{page}?{urlencode(given)}" if given else page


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
_templates.globals.update(link=link, STATUSES=STATUSES, MAX_SHOWN=1_000_000)
_templates.tests["omitted"] = lambda value: isinstance(value, Omitted)
_templates.filters.update(
    anchor=_anchor,
    call=text.call,
    clip=shortened,
    counted=counted,
    lines=text.lines,
    literal=text.literal,
    number=text.number,
    relative=text.relative,
    span=span,
    stamp=stamp,
)


def render(template: str, status_code: int = 200, **context: Any) -> HTMLResponse:
    context.setdefault("now", datetime.now(UTC))
    return HTMLResponse(_templates.get_template(template).render(context), status_code)
