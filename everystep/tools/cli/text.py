"""Stored text and times, as a terminal shows them."""

import re
from datetime import UTC, datetime

from everystep.tools.presentation.text import stamp, terse_span, visible


def visible_lines(text: str) -> list[str]:
    return [visible(line) for line in text.rstrip("\n").split("\n")]


def one_line(text: str) -> str:
    return visible(re.sub(r"\n\s*", " ", text.strip()))


def relative(moment: datetime) -> str:
    seconds = (moment - datetime.now(UTC)).total_seconds()
    return f"in {terse_span(seconds)}" if seconds > 0 else f"{terse_span(-seconds)} ago"


def timestamp(moment: datetime) -> str:
    return f"{stamp(moment)} ({relative(moment)})"
