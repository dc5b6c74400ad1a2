"""The ASGI app. Every page is one segment deep and every link relative, so any prefix works."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from everystep import DatabaseError, Engine, EverystepError, RunNotFound, UnstorableValue
from everystep.tools.dashboard import actions, pages
from everystep.tools.dashboard.guard import Authorize, Guard
from everystep.tools.dashboard.rendering import render

_PROBLEMS: list[tuple[type[Exception] | tuple[type[Exception], ...], int, str]] = [
    (RunNotFound, 404, "No such run"),
    (DatabaseError, 503, "The database does not answer"),
    ((ValueError, UnstorableValue), 400, "That does not fit"),
    (EverystepError, 409, "That was refused"),
]


def create_app(engine: Engine, *, authorize: Authorize) -> Starlette:
    """The dashboard, to mount under any prefix. `engine` must be open while it serves.

    `authorize`, plain or async, gets each Starlette `Request`, and lets it in by returning `True`.
    It may return a `Response` to send in its place, such as a redirect to a login. Anything else
    refuses it. Only a POST changes a run, so allowing only GET makes the dashboard read-only.
    """
    if not callable(authorize):
        raise TypeError(
            "authorize must be a function that takes a request and returns True to let it in, "
            f"not {authorize!r}"
        )
    app = Starlette(
        routes=[
            Route("/", pages.overview),
            Route("/runs", pages.runs),
            Route("/run", pages.run),
            Route("/key", pages.key),
            Route("/values", pages.values),
            *(Route(f"/{name}", act, methods=["POST"]) for name, act in actions.ACTIONS.items()),
            Mount("/static", StaticFiles(packages=[(__package__, "static")])),
        ],
        middleware=[Middleware(Guard, authorize=authorize)],
        exception_handlers=dict.fromkeys((EverystepError, ValueError, HTTPException), _explain),
    )
    app.state.engine = engine
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, title, message = error.status_code, "Nothing to show here", error.detail
    else:
        status, title = next(each[1:] for each in _PROBLEMS if isinstance(error, each[0]))
        message = str(error)
    return render("problem.html", status_code=status, title=title, message=message)
