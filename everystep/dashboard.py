"""A web page to find a run, see why it is stuck, and fix it. Needs the `dashboard` extra."""

from everystep.tools.dashboard import create_app, serve

__all__ = ["create_app", "serve"]
