"""Results go to stdout, as tables or JSON. Remarks go to stderr."""

import dataclasses
import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
import msgspec

from everystep.tools.cli.text import visible

_COLOURS = {
    "running": "cyan",
    "parked": "blue",
    "blocked": "yellow",
    "done": "green",
    "failed": "red",
    "cancelled": "magenta",
}
# Python refuses to write a much larger integer in decimal.
_MAX_DECIMAL_BITS = 14_000


def say(line: str = "", **style: Any) -> None:
    click.secho(visible(line), **style)


def remark(line: str) -> None:
    click.echo(visible(line), err=True)


def plain(value: Any) -> Any:
    """Any stored value as strict JSON can hold it."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, int) and value.bit_length() > _MAX_DECIMAL_BITS:
        return hex(value)
    return msgspec.to_builtins(value, enc_hook=str)


def _key(key: Any) -> str:
    return text if isinstance(text := plain(key), str) else json.dumps(text)


def spelled(value: Any) -> str:
    """A value on one line, for people."""
    return json.dumps(plain(value), ensure_ascii=False)


def print_json(value: Any) -> None:
    click.echo(json.dumps(plain(value)))


def confirm(as_json: bool, sentence: str, **facts: Any) -> None:
    """Say what a command has done."""
    if as_json:
        print_json(facts)
    else:
        say(sentence)


def describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "RunBlocked":
        return str(error["message"])
    return f"{error['type'].rpartition('.')[2]}: {error['message']}".removesuffix(": ")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (each for each in text if not unicodedata.combining(each))
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in shown)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """One line for each row, never wrapped or cut, so that ids can be copied and searched for."""
    cells = [[visible(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        line = indent
        for heading, cell, width in zip(headings, row, widths, strict=True):
            colour = _COLOURS.get(cell) if heading == "STATUS" else None
            line += click.style(cell, fg=colour) if colour else cell
            line += " " * (width - _width(cell) + 2)
        lines.append(line.rstrip())
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))
