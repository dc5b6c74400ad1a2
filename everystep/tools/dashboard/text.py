"""How users' text, values and times are spelled in a page."""

import pprint
import re
from datetime import datetime
from textwrap import indent
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from markupsafe import Markup, escape

from everystep.tools.presentation.text import span, stamp, visible
from everystep.views import RunInfo

_QUOTED = re.compile(r"""b?(?:'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?)""")
_ESCAPE = re.compile(r"\\\\|\\(xa0|u(?!d[89a-f])[0-9a-f]{4}|U[0-9a-f]{8})")
_MAX_PRETTY = 50_000


def printed(output: Any) -> Any:
    """All that a template prints goes through this."""
    return output if isinstance(output, Markup) else visible(str(output))


def lines(text: str) -> Markup:
    """As `printed`, but line breaks and tabs stay."""
    return escape(re.sub(r"[^\n\t]+", lambda line: visible(line[0]), text))


def literal(value: Any, pretty: bool = False) -> str:
    """The value's `repr`, with harmless characters, such as the joiners in emoji, unescaped."""
    try:
        text = repr(value)
        if pretty and 80 < len(text) < _MAX_PRETTY:
            text = pprint.pformat(value, width=100, sort_dicts=False)
        return _QUOTED.sub(lambda found: _unescaped(found[0]), text)
    except Exception as error:  # a user's `__repr__`, or an int of too many digits
        return f"<a {type(value).__name__} that cannot be shown: {error}>"


def _unescaped(quoted: str) -> str:
    if quoted.startswith("b"):  # in bytes, an escape stands for no character
        return quoted
    return _ESCAPE.sub(lambda found: chr(int(found[1][1:], 16)) if found[1] else found[0], quoted)


def call(run: RunInfo) -> str:
    """The run's input, as the call that it stands for."""
    parts = [literal(each, pretty=True) for each in run.args]
    parts += [f"{name}={literal(each, pretty=True)}" for name, each in run.kwargs.items()]
    if len(line := ", ".join(parts)) <= 80:
        return f"{run.workflow}({line})"
    return f"{run.workflow}(\n" + "".join(indent(f"{part},\n", "    ") for part in parts) + ")"


def relative(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if abs(seconds) < 1:
        return "just now"
    whole = int(abs(seconds))
    length = f"{whole} s" if whole < 60 else span(whole - whole % 60)
    return f"{length} ago" if seconds > 0 else f"in {length}"


def in_zone(moment: datetime, zone: str) -> str:
    try:
        return f"{moment.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M:%S %Z}"
    except (ZoneInfoNotFoundError, ValueError):  # its worker may have newer zones
        return stamp(moment)


def number(count: int) -> str:
    return f"{count:,}"
