"""Durations and values, as people type them."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import click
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
_LOOKS_LIKE_JSON = r"""\s*(?:['`]?[\[{]|["\u201c\u201d])"""
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}

VALUES_HELP = """A value is JSON, or else a string. @FILE reads JSON from a file, and - from stdin.
To make a string of something like 42 or @ana, put it in double quotes: '"42"'."""


class Duration(click.ParamType):  # type: ignore[type-arg]  # generic only in newer click
    """Seconds. Where a slip would delete runs, a bare number is refused."""

    name = "duration"

    def __init__(self, *, needs_unit: bool = False) -> None:
        self._needs_unit = needs_unit

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        if re.fullmatch(_NUMBER, text):
            if self._needs_unit and float(text):
                self.fail(f"{text} needs a unit, such as {text}s or {text}d", param, ctx)
            return float(text)
        if re.fullmatch(_DURATION, text, re.IGNORECASE):
            parts = re.findall(_PART, text, re.IGNORECASE)
            if _may_mean_months([unit for _, unit in parts]):
                self.fail(f"{text} could be minutes or months. Use m, or days", param, ctx)
            if all(unit.lower() in _UNITS for _, unit in parts):
                return sum(float(number) * _UNITS[unit.lower()] for number, unit in parts)
        try:
            return msgspec.convert(text.replace("-", "?"), timedelta).total_seconds()  # ISO 8601
        except msgspec.ValidationError:
            self.fail(f"{text!r} is not like 90s, 15m, 1h30m, 7d or '2 weeks'", param, ctx)


class Moment(Duration):
    """A duration, which means that long ago, or a date and time. Without a zone that is in UTC."""

    name = "when"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip()
        if not re.match(r"\d{4}-\d", text):
            return super().convert(text, param, ctx)
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        self.fail(f"{text!r} is not like 2027-01-31 or '2027-01-31 14:30'", param, ctx)


def _may_mean_months(units: list[str]) -> bool:
    """A capital M is taken for minutes only right after hours or right before seconds."""
    lengths = [None, *(_UNITS.get(unit.lower()) for unit in units), None]
    return any(
        unit == "M" and before != 3600 and after != 1
        for unit, before, after in zip(units, lengths, lengths[2:], strict=False)
    )


def _finite(text: str) -> float:
    number = float(text)
    is_zero = not re.search("[1-9]", text.lower().partition("e")[0])
    if not math.isfinite(number) or (number == 0 and not is_zero):
        raise ValueError(f"{text:.60} is not a number that a float can hold")
    return number


def _parse(text: str | bytes) -> Any:
    """Python's parser would take NaN, and make 12e345 infinity."""
    return json.loads(text, parse_float=_finite, parse_constant=_finite)


def read_value(text: str) -> Any:
    """See `VALUES_HELP`."""
    if text == "-":
        return _read_json("-", "stdin")
    if text.startswith("@"):
        return _read_json(text[1:], text[1:])
    text = text.removeprefix("\ufeff")
    as_string = "For a string, put it in double quotes"
    try:
        json.loads(text, parse_int=str)  # a string such as 12e345f only begins like a number
    except (json.JSONDecodeError, RecursionError) as error:
        if word := _PYTHON_WORDS.get(text.strip()):
            raise click.UsageError(f"{text} is not JSON: write {word}. {as_string}") from None
        if re.match(_LOOKS_LIKE_JSON, text):
            raise click.UsageError(f"{text!r:.60} is not JSON: {error}. {as_string}") from None
        return text
    try:
        return _parse(text)
    except ValueError as error:
        raise click.UsageError(f"{error}. {as_string}") from None


def _read_json(path: str, name: str) -> Any:
    try:
        with click.open_file(path, "rb") as file:
            return _parse(file.read())
    except OSError as error:
        move = "For a string that starts with @, put it in double quotes"
        raise click.UsageError(f"cannot read {name!r}: {error.strerror}. {move}") from None
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"{name} is not JSON: {error}") from None


def read_arguments(texts: tuple[str, ...]) -> tuple[list[Any], dict[str, Any]]:
    """Each is VALUE or NAME=VALUE."""
    args, kwargs = [], {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (equals and name.isidentifier()):
            args.append(read_value(text))
        elif name in kwargs:
            raise click.UsageError(f"the argument {name!r} is given twice")
        else:
            kwargs[name] = read_value(value)
    return args, kwargs


class TakesValues(click.Command):
    """A command that reads -5 as a number, and not as an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (each for each in self.params if isinstance(each, click.Option))
        take_one = {name for each in options if not each.is_flag for name in each.opts}
        # JSON ignores a leading space, and click then sees no option.
        spaced = [
            f" {arg}"
            if re.fullmatch(r"-(0|[1-9]\d*)(\.\d+)?", arg) and last not in take_one
            else arg
            for last, arg in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, spaced)
