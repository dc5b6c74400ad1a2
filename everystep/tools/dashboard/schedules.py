"""The schedules, and pausing, resuming, triggering and backfilling one."""

import asyncio
from datetime import datetime
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from everystep import Engine
from everystep.model import ids
from everystep.tools.dashboard.forms import Fields
from everystep.tools.dashboard.rendering import engine_of, render
from everystep.tools.presentation.text import counted
from everystep.tools.presentation.times import read_moment

_PER_PAGE = 200
_COMMANDS = "pause", "resume", "trigger", "backfill"


async def page(request: Request) -> Response:
    engine, offset = engine_of(request), max(int(request.query_params.get("offset", 0)), 0)
    found, workers, now = await asyncio.gather(
        engine.schedules(), engine.workers(), engine.store.now()
    )
    return render(
        "schedules.html",
        schedules=found[offset : offset + _PER_PAGE],
        offset=offset,
        total=len(found),
        page_size=_PER_PAGE,
        workers=workers,
        now=now,
    )


def _command(fields: Fields) -> str:
    if fields.get("command") not in _COMMANDS:
        raise ValueError(f"the command must be one of {', '.join(_COMMANDS)}")
    return fields["command"]


async def before_command(engine: Engine, fields: Fields) -> dict[str, Any]:
    name, shown = fields.get("name", ""), {"command": _command(fields), "once": ids.new_id()}
    for schedule in await engine.schedules():
        if schedule.name == name:
            return shown | {"schedule": schedule, "now": await engine.store.now()}
    raise HTTPException(404, f"there is no schedule with the name {name!r}")


async def command(engine: Engine, fields: Fields) -> str:
    name = fields.get("name", "")
    match _command(fields):
        case "pause":
            await engine.pause_schedule(name)
            return "The schedule is paused."
        case "resume":
            await engine.resume_schedule(name)
            return "The schedule goes on from its next tick."
        case "trigger":
            run = await engine.trigger(name, id=f"{name}@{fields.get('once') or ids.new_id()}")
            return f"Started {run.id}"
        case _:
            started = await engine.backfill(name, _time(fields, "from"), _time(fields, "to"))
            return f"Started {counted(len(started), 'run')}, for the ticks that had not run."


def _time(fields: Fields, name: str) -> datetime:
    """A time from the form. A duration is refused: sent again, it would cover other ticks."""
    if not isinstance(moment := read_moment(fields.get(name, "")), datetime):
        raise ValueError(f"{name} must be a time, such as 2027-01-31 14:30")
    return moment
