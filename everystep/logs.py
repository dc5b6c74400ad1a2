"""The engine's logger. It never configures structlog: that is the application's to do."""

import logging
import sys
from typing import Any

import structlog


class _Log:
    """Unconfigured, structlog would print every event to stdout, among the program's own output."""

    def __getattr__(self, level: str) -> Any:
        if structlog.is_configured():
            return getattr(structlog.get_logger("everystep"), level)
        warnings_only = structlog.make_filtering_bound_logger(logging.WARNING)
        stderr = structlog.PrintLogger(sys.stderr)
        return getattr(structlog.wrap_logger(stderr, wrapper_class=warnings_only), level)


log = _Log()


def shown(text: str) -> str:
    """structlog's default renderer writes strings as they are, terminal escapes included."""
    return text if text.isprintable() else ascii(text)[1:-1]


def _variables() -> list[Any]:
    """structlog's own variables for these fields. Setting them is far quicker than binding."""
    tokens = structlog.contextvars.bind_contextvars(run_id=None, step_id=None)
    structlog.contextvars.reset_contextvars(**tokens)
    return [token.var for token in tokens.values()]


_RUN_ID, _STEP_ID = _variables()


def bind(run_id: str, step_id: str) -> None:
    """Add both to whatever the current step logs."""
    _RUN_ID.set(run_id if run_id.isprintable() else shown(run_id))
    _STEP_ID.set(step_id if step_id.isprintable() else shown(step_id))
