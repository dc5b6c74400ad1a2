"""A web page to find a run, see why it is stuck, and fix it. Needs the `dashboard` extra."""

from importlib.util import find_spec

from everystep.extras import missing_extra

if not all(map(find_spec, ("jinja2", "python_multipart", "starlette", "uvicorn"))):
    raise missing_extra("dashboard")

from everystep.tools.dashboard.app import create_app
from everystep.tools.dashboard.server import serve

__all__ = ["create_app", "serve"]
