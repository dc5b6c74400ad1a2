"""Logs go to stderr, so that stdout holds results alone."""

import logging
import sys
from contextlib import suppress
from typing import TextIO, cast

import structlog
from structlog.typing import Processor

from everystep.logs import make_safe

FORMATS = "console", "json"
LEVELS = "debug", "info", "warning", "error", "critical"


class _Stderr:
    """Loses what it cannot write, so that a broken pipe fails no step that logs."""

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.flush()


def _processors(format: str) -> list[Processor]:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        make_safe,
    ]
    if format == "json":
        return [*shared, structlog.processors.JSONRenderer()]
    console = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        repr_native_str=True,
        exception_formatter=structlog.dev.plain_traceback,
    )
    return [*shared, console]


def configure(format: str, level: str) -> None:
    writer = structlog.WriteLogger(cast(TextIO, _Stderr()))
    structlog.configure(
        processors=_processors(format),
        wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, level.upper())),
        logger_factory=lambda *_: writer,
    )


def adopt_standard_logging(format: str, level: str) -> None:
    """Give `logging` the same form, unless the application has set it up."""
    handler = logging.StreamHandler()
    processors = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, *_processors(format)]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=processors))
    logging.basicConfig(handlers=[handler], level=level.upper())
