"""Limits and queues with what waits on them, and overriding a limit."""

import asyncio
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from everystep import Engine
from everystep.tools.dashboard.forms import Fields
from everystep.tools.dashboard.rendering import engine_of, render


async def page(request: Request) -> Response:
    engine = engine_of(request)
    limits, queues = await asyncio.gather(engine.limits(), engine.queues())
    return render("capacity.html", limits=limits, queues=queues)


async def before_limit(engine: Engine, fields: Fields) -> dict[str, Any]:
    name = fields.get("name", "")
    for limit in await engine.limits():
        if limit.named and limit.name == name:
            return {"limit": limit}
    raise HTTPException(404, f"there is no limit with the name {name!r}")


async def set_limit(engine: Engine, fields: Fields) -> None:
    text = fields.get("n", "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"a limit is a whole number from 0 up, not {text!r:.60}")
    await engine.set_limit(fields.get("name", ""), int(text) if text else None)
