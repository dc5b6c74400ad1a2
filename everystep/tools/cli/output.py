"""Results go to stdout, as tables or JSON. Remarks go to stderr."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import click

from everystep.tools.presentation.text import visible
from everystep.tools.presentation.values import plain

_COLOURS = {
    "running": "cyan",
    "parked": "blue",
    "blocked": "yellow",
    "done": "green",
    "failed": "red",
    "cancelled": "magenta",
}


def say(line: str = "", **style: Any) -> None:
    click.secho(visible(line), **style)


def remark(line: str) -> None:
    click.echo(visible(line), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(plain(value)))


def confirm(as_json: bool, sentence: str, **facts: Any) -> None:
    """Say what a command has done."""
    if as_json:
        print_json(facts)
    else:
        say(sentence)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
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
