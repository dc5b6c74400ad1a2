"""The dashboard on its own, behind a token."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from everystep import Engine, EverystepError
from everystep.tools.dashboard.app import create_app
from everystep.tools.dashboard.rendering import link
from everystep.tools.signals import handling_stops


async def serve(
    engine: Engine, *, host: str = "127.0.0.1", port: int = 8377, on_ready: Callable[[str], None]
) -> None:
    """Serve the dashboard until SIGINT or SIGTERM, and then return. Port 0 takes a free one.

    `on_ready` gets the URL to open. It holds a new token, without which nothing is served.
    """
    with _listen(host, port) as listener:
        port = listener.getsockname()[1]
        # Browsers share cookies among the ports of a host.
        token = _Token(f"everystep_{port}")
        config = uvicorn.Config(
            create_app(engine, authorize=token.authorize),
            log_config=None,
            access_log=False,  # it would show the token
            lifespan="off",
            ws="none",
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        server = _Server(config)
        gets_signals = threading.current_thread() is threading.main_thread()
        with handling_stops(server.handle_exit) if gets_signals else nullcontext():
            on_ready(f"http://{_to_visit(host)}:{port}/?token={token.secret}")
            serving = asyncio.create_task(server.serve([listener]))
            try:
                await asyncio.shield(serving)
            finally:
                server.should_exit = True
                await serving


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise EverystepError(f"the dashboard cannot listen on {host}:{port}: {error}") from None


def _to_visit(host: str) -> str:
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"[{host}]" if ":" in host else host


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Do nothing. Uvicorn's would raise the signal again, and kill us before the drain."""
        yield


class _Token:
    def __init__(self, cookie: str) -> None:
        self.secret = secrets.token_urlsafe(24)
        self._cookie = cookie

    def _matches(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self.secret.encode())

    def authorize(self, request: Request) -> bool | Response:
        query = dict(request.query_params)
        if request.method == "GET" and self._matches(query.pop("token", None)):
            # Moved to a cookie, it stays out of the address bar and of links that people share.
            page = request.scope["path"].rpartition("/")[2]
            response = RedirectResponse(link(f"./{page}", query), 303)
            response.set_cookie(self._cookie, self.secret, httponly=True, samesite="lax")
            return response
        if self._matches(request.cookies.get(self._cookie)):
            return True
        return PlainTextResponse("Open the address, with its token, that was printed.", 403)
