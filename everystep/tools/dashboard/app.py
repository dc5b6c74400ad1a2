"""The ASGI app. Every page is one segment deep and every link relative, so any prefix works."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from everystep import (
    DatabaseError,
    DatabaseUnavailable,
    Engine,
    EverystepError,
    InvalidPayload,
    RunNotFound,
    UnstorableValue,
)
from everystep.tools.dashboard import actions, capacity, listing, pages, schedules
from everystep.tools.dashboard.guard import Authorize, Guard
from everystep.tools.dashboard.rendering import render, wants_json

Endpoint = Callable[[Request], Awaitable[Response]]

_PAGES: dict[str, Endpoint] = {
    "": pages.overview,
    "runs": listing.runs,
    "run": pages.run,
    "key": pages.key,
    "values": pages.values,
    "download": pages.download,
    "schedules": schedules.page,
    "capacity": capacity.page,
    "confirm": actions.confirm,
}
_PROBLEMS: list[tuple[type[Exception] | tuple[type[Exception], ...], int, str]] = [
    (RunNotFound, 404, "No such run"),
    (DatabaseUnavailable, 503, "The database does not answer"),
    (DatabaseError, 503, "The database cannot be used"),
    ((ValueError, UnstorableValue, InvalidPayload), 400, "That does not fit"),
    (EverystepError, 409, "That was refused"),
]
_REFRESH_SECONDS = 8  # less than the browser waits, so that it is told the real cause


class _Dashboard(Starlette):
    authorize: Authorize

    def build_middleware_stack(self) -> ASGIApp:
        # Outside our own error handling, so that what `authorize` raises reaches the host's.
        return Guard(super().build_middleware_stack(), self.authorize)


def create_app(engine: Engine, *, authorize: Authorize) -> Starlette:
    """The dashboard, to mount under any prefix. `engine` must be open while it serves.

    `authorize`, plain or async, gets each Starlette `Request`, and lets it in by returning `True`.
    It may return a `Response` to send in its place, such as a redirect to a login, or raise an
    `HTTPException`. Anything else refuses it. Only a POST changes anything, so allowing only GET
    makes the dashboard read-only.
    """
    if not callable(authorize):
        raise TypeError(
            "authorize must be a function that takes a request and returns True to let it in, "
            f"not {authorize!r}"
        )
    app = _Dashboard(
        routes=[
            *(Route(f"/{name}", _refreshable(page)) for name, page in _PAGES.items()),
            *(Route(f"/{name}", actions.perform, methods=["POST"]) for name in actions.ACTIONS),
            Mount("/static", StaticFiles(packages=[(__package__, "static")])),
        ],
        exception_handlers=dict.fromkeys((EverystepError, ValueError, HTTPException), _explain),
    )
    app.authorize = authorize
    app.state.engine = engine
    return app


def _refreshable(page: Endpoint) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        limit = _REFRESH_SECONDS if "x-refresh" in request.headers else None
        try:
            async with asyncio.timeout(limit):
                return await page(request)
        except TimeoutError:
            raise DatabaseUnavailable(f"no answer came within {_REFRESH_SECONDS} s") from None

    return endpoint


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, title, message = error.status_code, "Nothing to show here", error.detail
    else:
        status, title = next(each[1:] for each in _PROBLEMS if isinstance(error, each[0]))
        message = str(error)
    if wants_json(request):
        return JSONResponse({"problem": message}, status)
    return render("problem.html", status, title=title, message=message)
