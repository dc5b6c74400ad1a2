"""Wording: users' text, counts, errors and times."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

_NOT_ASCII = re.compile(r"[^ -~]")
# Joiners, marks of direction, and the tags of regional flags: parts of words and of emoji.
_WRITING = re.compile("[\u200b-\u200f\u061c\u180e\u2060\u0600-\u0605\u06dd\U000e0020-\U000e007f]")


def _is_shown(found: re.Match[str]) -> bool:
    if found[0].isprintable():
        return True
    if _WRITING.match(found[0]):
        # Among ASCII letters they would only make two different ids look alike.
        text, at = found.string, found.start()
        return any(
            not each.isascii() and each.isprintable() for each in text[max(at - 8, 0) : at + 2]
        )
    return unicodedata.category(found[0]) in ("Zs", "Cn", "Co")  # Cn has the newest emoji


def visible(text: str) -> str:
    """With control characters spelled out, so that none can move, colour or reverse other text."""
    if text.isprintable():
        return text
    return _NOT_ASCII.sub(lambda c: c[0] if _is_shown(c) else ascii(c[0])[1:-1], text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def counted(count: int, noun: str, cap: int | None = None) -> str:
    """As in "3 runs". `cap` is where counting stopped, which gives "at least"."""
    return f"{'at least ' if count == cap else ''}{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    more = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return ", ".join([*names[:most], *more])


def describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "RunBlocked":
        return str(error["message"])
    return f"{error['type'].rpartition('.')[2]}: {error['message']}".removesuffix(": ")


def _largest_units(seconds: float) -> list[tuple[int, str]]:
    """The two largest units of a span of a minute or more, such as hours and minutes."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    return parts[0 if days else 1 if hours else 2 :][:2]


def span(length: timedelta | float) -> str:
    """For a sentence, as in "3 h 12 min"."""
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    return " ".join(f"{count:,} {unit}" for count, unit in _largest_units(seconds) if count)


def terse_span(seconds: float) -> str:
    """As one word, as in "3h12m", which the command line also reads."""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    return "".join(f"{count}{unit[0]}" for count, unit in _largest_units(seconds))


def stamp(moment: datetime, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return moment.astimezone(UTC).strftime(pattern)
