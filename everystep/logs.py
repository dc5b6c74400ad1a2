"""The engine's logger, which shows no secret and never raises.

It never configures structlog or `logging`: that is the application's to do.
"""

import asyncio
import logging
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

_CREDENTIALS = re.compile(
    r"""
    # All of a web URL's login, since a token often takes the user's place.
    (?P<web> \b(?:https?|wss?):// ) [^\s/?#"']{1,4096} (?=@)
    # A password. People paste them with a raw "/" or "@", but digits before a "/" are a port.
    | (?P<login> ://[^\s:/\[]{0,256}: ) (?!\d+[/?#"'])
      [^\s@"]{1,4096} (?:@[^\s/?"']{0,4096})? (?=@)
    # A parameter whose name says that it grants access.
    | (?P<parameter> [?&#;] (?!idempotency[_-]?key=)
        (?: [\w.-]{0,40} (?:key|token|secret|pass(?:word|wd)?|pwd|signature|credentials?)
          | sig | auth(?:orization)? | code | jwt | appid | assertion ) = ) [^\s&#"'<>\\]+
    """,
    re.IGNORECASE | re.VERBOSE,
)
# What can move a cursor, start a line, reorder text, or fail to encode. Joiners are left alone.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_RECORD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_standard = logging.getLogger("everystep")


def masked(text: str) -> str:
    """The text, with `***` for the credentials in any URL that it holds."""
    if "@" not in text and "=" not in text:
        return text
    return _CREDENTIALS.sub(lambda found: f"{found[cast(str, found.lastgroup)]}***", text)


def shown(text: str) -> str:
    """The text masked, and with control characters escaped, since renderers do not do that."""
    text = masked(text)
    return text if text.isprintable() else _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _safe_value(value: object) -> object:
    if isinstance(value, str):
        return shown(value)
    if isinstance(value, BaseException):  # it would bring its frames along
        return shown(repr(value))
    text = repr(value)
    return value if (hidden := masked(text)) == text else hidden


def _traceback(exc_info: object) -> str:
    if isinstance(exc_info, tuple):
        exc_info = exc_info[1]
    elif exc_info and not isinstance(exc_info, BaseException):
        exc_info = sys.exception()
    return (
        "".join(traceback.format_exception(exc_info)) if isinstance(exc_info, BaseException) else ""
    )


def make_safe(logger: object, level: str, event: EventDict) -> EventDict:
    """A structlog processor that masks every field, and turns `exc_info` into text.

    Given a live traceback, a renderer such as rich's prints each frame's local variables.
    """
    trace = _traceback(event.pop("exc_info", None)) or str(event.pop("exception", ""))
    safe = {name: _safe_value(value) for name, value in event.items()}
    if trace:
        safe["exception"] = "\n".join(map(shown, trace.rstrip("\n").split("\n")))
    return safe


def _to_structlog(level: str, event: EventDict) -> None:
    fields = make_safe(None, level, event)
    getattr(structlog.get_logger("everystep"), level)(fields.pop("event", ""), **fields)


def _to_logging(level: str, event: EventDict) -> None:
    number = logging.getLevelNamesMapping()[level.upper()]
    if not _standard.isEnabledFor(number):
        return
    fields = make_safe(None, level, {**structlog.contextvars.get_contextvars(), **event})
    name, trace = fields.pop("event", ""), fields.pop("exception", "")
    line = " ".join([str(name), *(f"{key}={_quoted(value)}" for key, value in fields.items())])
    extra = {key: value for key, value in fields.items() if key not in _RECORD_FIELDS}
    _standard.log(number, f"{line}\n{trace}" if trace else line, extra={"event": name, **extra})


def _quoted(value: object) -> str:
    if not isinstance(value, str):
        return shown(repr(value))
    return value if re.fullmatch(r'[^\s"=]+', value) else '"{}"'.format(value.replace('"', '\\"'))


class _Outlet:
    """Sends events to structlog if that is configured, and otherwise to `logging`.

    Unconfigured, structlog would print them among the program's own output.
    """

    @staticmethod
    def _emit(level: str, /, **event: Any) -> None:
        # A broken stream or a faulty processor costs the event, and never the run that logs it.
        with suppress(Exception, SystemExit, asyncio.CancelledError):
            (_to_structlog if structlog.is_configured() else _to_logging)(level, event)

    def __getattr__(self, level: str) -> Callable[..., None]:
        return partial(self._emit, level)


def _logger(processors: list[Processor], fields: dict[str, Any]) -> FilteringBoundLogger:
    every_level: Any = structlog.make_filtering_bound_logger(logging.NOTSET)
    return cast(FilteringBoundLogger, every_level(_Outlet(), processors, fields))


log = _logger([], {})


def run_logger(is_silent: Callable[[], bool], **fields: Any) -> FilteringBoundLogger:
    """A logger like the engine's, with `fields` bound, that drops events while `is_silent()`."""

    def drop_while_silent(logger: object, level: str, event: EventDict) -> EventDict:
        if is_silent():
            raise structlog.DropEvent
        return event

    return _logger([drop_while_silent], fields)


def _variables() -> list[Any]:
    """structlog's own variables for these fields. Setting them is far quicker than binding."""
    tokens = structlog.contextvars.bind_contextvars(run_id=None, step_id=None)
    structlog.contextvars.reset_contextvars(**tokens)
    return [token.var for token in tokens.values()]


_RUN_ID, _STEP_ID = _variables()


def bind(run_id: str, step_id: str) -> None:
    """Add both to whatever the current step logs."""
    _RUN_ID.set(run_id if run_id.isalnum() else shown(run_id))
    _STEP_ID.set(step_id if step_id.isalnum() else shown(step_id))
