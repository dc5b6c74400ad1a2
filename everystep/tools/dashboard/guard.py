"""What every request passes: who may enter, where an action may come from, and the policy."""

import inspect
from collections.abc import Awaitable, Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

Authorize = Callable[[Request], bool | Response | Awaitable[bool | Response]]

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    # Under "no-referrer" a browser would send our own forms with `Origin: null`.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
_ADMITTED = {"x-everystep": "1"}  # lets a script tell our replies from a login page's


class Guard:
    def __init__(self, app: ASGIApp, authorize: Authorize) -> None:
        self._app = app
        self._authorize = authorize

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, headers = self._app, _HEADERS | _ADMITTED
        if scope["type"] == "websocket":
            app = WebSocketClose()
        elif scope["type"] == "http" and (refusal := await self._refusal(Request(scope))):
            app, headers = refusal, _HEADERS

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_policy)

    async def _refusal(self, request: Request) -> Response | None:
        try:
            verdict = self._authorize(request)
            if inspect.isawaitable(verdict):
                verdict = await verdict
        except HTTPException as error:
            if "starlette.exception_handlers" in request.scope:
                raise  # the app that we are mounted in answers it in its own way
            return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        if isinstance(verdict, Response):
            return verdict
        if verdict is not True:
            return PlainTextResponse("You are not authorized to do this.", 403)
        if request.method not in ("GET", "HEAD") and not _is_own_origin(request.headers):
            return PlainTextResponse("An action must come from the dashboard's own pages.", 403)
        return None


def _is_own_origin(headers: Headers) -> bool:
    # The browser's own verdict comes first: it holds behind a proxy that rewrites `Host`.
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    host = headers.get("host")
    return headers.get("origin") in (f"http://{host}", f"https://{host}")
