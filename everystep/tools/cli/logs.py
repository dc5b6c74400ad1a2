"""Logs go to stderr, so that stdout holds results alone."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from everystep.tools.cli.text import visible, visible_lines

FORMATS = "console", "json"
LEVELS = "debug", "info", "warning", "error", "critical"


def _escape(logger: object, level: str, event: EventDict) -> EventDict:
    """The console renderer quotes fields, but prints these two as they are."""
    event["event"] = visible(str(event.get("event", "")))
    if "exception" in event:
        event["exception"] = "\n".join(visible_lines(str(event["exception"])))
    return event


def _processors(format: str) -> list[Processor]:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    if format == "json":
        return [*shared, structlog.processors.JSONRenderer()]
    console = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        repr_native_str=True,
        exception_formatter=structlog.dev.plain_traceback,
    )
    return [*shared, _escape, console]


def configure(format: str, level: str) -> None:
    structlog.configure(
        processors=_processors(format),
        wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, level.upper())),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )


def adopt_standard_logging(format: str, level: str) -> None:
    """Give `logging` the same form, unless the application has set it up."""
    handler = logging.StreamHandler()
    processors = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, *_processors(format)]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=processors))
    logging.basicConfig(handlers=[handler], level=level.upper())
