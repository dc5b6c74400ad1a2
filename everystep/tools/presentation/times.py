"""Durations and times, as people type them. A mistake raises `ValueError`."""

import re
from datetime import UTC, datetime, timedelta

import msgspec

_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms msec msecs millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w wk wks week weeks",
    }.items()
    for name in names.split()
}
_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_PART = rf"({_NUMBER})\s*([a-z]+)"
_DURATION = rf"{_PART}(?:(?:,?\s+and\s+|,?\s*){_PART})*"


def read_duration(text: str, *, needs_unit: bool = False) -> float:
    """Seconds."""
    text = text.strip()
    if re.fullmatch(_NUMBER, text):
        if needs_unit and float(text):
            raise ValueError(f"{text} needs a unit, such as {text}s or {text}d")
        return float(text)
    if re.fullmatch(_DURATION, text, re.IGNORECASE):
        parts = re.findall(_PART, text, re.IGNORECASE)
        if _may_mean_months([unit for _, unit in parts]):
            raise ValueError(f"{text} could be minutes or months. Use m, or days")
        if all(unit.lower() in _UNITS for _, unit in parts):
            return sum(float(number) * _UNITS[unit.lower()] for number, unit in parts)
    try:
        return msgspec.convert(text.replace("-", "?"), timedelta).total_seconds()  # ISO 8601
    except msgspec.ValidationError:
        raise ValueError(f"{text!r} is not like 90s, 15m, 1h30m, 7d or '2 weeks'") from None


def _may_mean_months(units: list[str]) -> bool:
    """A capital M is taken for minutes only right after hours or right before seconds."""
    lengths = [None, *(_UNITS.get(unit.lower()) for unit in units), None]
    return any(
        unit == "M" and before != 3600 and after != 1
        for unit, before, after in zip(units, lengths, lengths[2:], strict=False)
    )


def read_moment(text: str, *, needs_unit: bool = False) -> float | datetime:
    """A duration, which means that long ago, or a date and time. Without a zone that is in UTC."""
    text = text.strip()
    if not re.match(r"\d{4}-\d", text):
        return read_duration(text.removesuffix(" ago"), needs_unit=needs_unit)
    try:
        moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not like 2027-01-31 or '2027-01-31 14:30'") from None
