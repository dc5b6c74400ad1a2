"""Every action is a dialog that shows what it applies to, and then a POST of that dialog's form.

Ids and keys come in the query, since forms rewrite line breaks.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from everystep import Engine
from everystep.tools.dashboard import bulk, capacity, events, rewinding, schedules, steering
from everystep.tools.dashboard.forms import Fields
from everystep.tools.dashboard.rendering import engine_of, link, render, wants_json
from everystep.tools.presentation.text import visible

_MAX_FIELDS = 2000  # an action on many runs has one for each batch


class Action(NamedTuple):
    look: Callable[[Engine, Fields], Awaitable[dict[str, Any]]]  # gives what its dialog shows
    do: Callable[[Engine, Fields], Awaitable[str | Response | None]]  # a notice, or its own page
    page: str = ""  # the page to go to afterwards, if not that of the run or its copy


ACTIONS = {
    "cancel": Action(steering.before_cancel, steering.cancel),
    "resume": Action(steering.before_resume, steering.resume),
    "resolve": Action(steering.before_resolve, steering.resolve),
    "rewind": Action(rewinding.before_rewind, rewinding.rewind),
    "delete": Action(steering.before_delete, steering.delete, "runs"),
    "bulk": Action(bulk.before, bulk.act),
    "send": Action(events.before_send, events.send),
    "ask": Action(events.before_ask, events.ask),
    "limit": Action(capacity.before_limit, capacity.set_limit, "capacity"),
    "schedule": Action(schedules.before_command, schedules.command, "schedules"),
}


async def confirm(request: Request) -> Response:
    fields = dict(request.query_params)
    if (name := fields.pop("action", "")) not in ACTIONS:
        raise HTTPException(404, f"there is no action {name!r}")
    shown = await ACTIONS[name].look(engine_of(request), fields)
    return render(f"dialogs/{shown.get('template', name)}.html", **shown)


async def perform(request: Request) -> Response:
    name = request.scope["path"].rpartition("/")[2]
    async with request.form(max_files=0, max_fields=_MAX_FIELDS) as form:
        fields = {field: str(value) for field, value in form.items()} | dict(request.query_params)
    notice = await ACTIONS[name].do(engine_of(request), fields)
    if isinstance(notice, Response):
        return notice
    location = ACTIONS[name].page or link("run", id=fields.get("into", "").strip() or fields["id"])
    if wants_json(request):  # to a script, a redirect means a login
        return JSONResponse({"location": location, "notice": notice and visible(notice)})
    return RedirectResponse(location, 303)
