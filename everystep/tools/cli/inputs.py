"""Durations and values, as people type them."""

import json
import re
from typing import Any

import click

from everystep.tools.presentation.times import read_duration, read_moment
from everystep.tools.presentation.values import parse_json

_LOOKS_LIKE_JSON = r"""\s*(?:['`]?[\[{]|["\u201c\u201d])"""
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}

VALUES_HELP = """A value is JSON, or else a string. @FILE reads JSON from a file, and - from stdin.
To make a string of something like 42 or @ana, put it in double quotes: '"42"'."""


class Duration(click.ParamType):  # type: ignore[type-arg]  # generic only in newer click
    """A duration, as seconds. With `needs_unit`, as for deleting, a bare number is refused."""

    name = "duration"
    read: Any = staticmethod(read_duration)

    def __init__(self, *, needs_unit: bool = False) -> None:
        self._needs_unit = needs_unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.read(str(value), needs_unit=self._needs_unit)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Moment(Duration):
    name = "when"
    read = staticmethod(read_moment)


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
        return parse_json(text)
    except ValueError as error:
        raise click.UsageError(f"{error}. {as_string}") from None


def _read_json(path: str, name: str) -> Any:
    try:
        with click.open_file(path, "rb") as file:
            return parse_json(file.read())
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
