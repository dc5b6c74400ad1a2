"""What the buttons do. Ids and keys come in the query, since forms rewrite line breaks."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from everystep import Handle
from everystep.tools.dashboard.pages import handle_of
from everystep.tools.dashboard.rendering import link

Fields = dict[str, str]


def _value(fields: Fields) -> Any:
    try:
        return json.loads(fields.get("value", "").strip() or "null")
    except (ValueError, RecursionError) as error:
        raise ValueError(f'the value is not JSON ({error}). Text needs "quotes"') from None


async def _cancel(handle: Handle[Any], fields: Fields) -> None:
    await handle.cancel(force="force" in fields)


async def _resume(handle: Handle[Any], fields: Fields) -> None:
    await handle.resume()


async def _send(handle: Handle[Any], fields: Fields) -> None:
    await handle.send(fields.get("event", ""), _value(fields))


async def _resolve(handle: Handle[Any], fields: Fields) -> None:
    key = fields.get("key", "")
    match fields.get("answer"):
        case "result":
            await handle.resolve(key, result=_value(fields))
        case "error":
            await handle.resolve(key, error=fields.get("error") or "an operator said it failed")
        case "retry":
            await handle.resolve(key, retry=True)
        case _:
            raise ValueError("the answer must be a result, an error or a retry")


def _endpoint(
    name: str, act: Callable[[Handle[Any], Fields], Awaitable[None]]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        handle = handle_of(request)
        async with request.form(max_files=0) as form:
            fields = {field: str(value) for field, value in form.items()}
        await act(handle, fields | dict(request.query_params))
        return RedirectResponse(link("run", id=handle.id, did=name), 303)

    return endpoint


_ACTS = {"cancel": _cancel, "resume": _resume, "send": _send, "resolve": _resolve}
ACTIONS = {name: _endpoint(name, act) for name, act in _ACTS.items()}
