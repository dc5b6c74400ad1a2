"""How users' text, values and times are spelled."""

import pprint
import re
from datetime import UTC, datetime, timedelta
from textwrap import indent
from typing import Any

from markupsafe import Markup, escape

from everystep.views import RunInfo

_NOT_ASCII = re.compile(r"[^ -~]")
_NOT_ASCII_OR_LAYOUT = re.compile(r"[^ -~\n\t]")
_MAX_PRETTY = 50_000


def _spell(found: re.Match[str]) -> str:
    return found[0] if found[0].isprintable() else ascii(found[0])[1:-1]


def visible(output: Any) -> Any:
    """Controls and bidi overrides as escapes. All that a template prints goes through this."""
    if isinstance(output, Markup):
        return output
    text = str(output)
    return text if text.isprintable() else _NOT_ASCII.sub(_spell, text)


def lines(text: str) -> Markup:
    """As `visible`, but line breaks and tabs stay."""
    return escape(_NOT_ASCII_OR_LAYOUT.sub(_spell, text))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def literal(value: Any, pretty: bool = False) -> str:
    try:
        text = repr(value)
        if pretty and 80 < len(text) < _MAX_PRETTY:
            return pprint.pformat(value, width=100, sort_dicts=False)
        return text
    except Exception as error:  # a user's `__repr__`, or an int of too many digits
        return f"<a {type(value).__name__} that cannot be shown: {error}>"


def call(run: RunInfo) -> str:
    """The run's input, as the call that it stands for."""
    parts = [literal(each, pretty=True) for each in run.args]
    parts += [f"{name}={literal(each, pretty=True)}" for name, each in run.kwargs.items()]
    if len(line := ", ".join(parts)) <= 80:
        return f"{run.workflow}({line})"
    return f"{run.workflow}(\n" + "".join(indent(f"{part},\n", "    ") for part in parts) + ")"


def span(length: timedelta | float) -> str:
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count:,} {unit}" for count, unit in parts[first : first + 2] if count)


def relative(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if abs(seconds) < 1:
        return "just now"
    whole = int(abs(seconds))
    length = f"{whole} s" if whole < 60 else span(whole - whole % 60)
    return f"{length} ago" if seconds > 0 else f"in {length}"


def stamp(moment: datetime, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return moment.astimezone(UTC).strftime(pattern)


def number(count: int) -> str:
    return f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
