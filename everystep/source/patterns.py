"""The shape of a name: its literal text, and the holes that are filled while running."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import count, islice, product, repeat
from string import Formatter
from typing import NamedTuple

from everystep.source.frames import MAX_OPTIONS, Expr, Frame
from everystep.source.objects import is_a

_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-+ #0-9.*]*[a-zA-Z]")


class Pattern(NamedTuple):
    """Literal pieces with a hole between each two. One piece is an exact name."""

    pieces: tuple[str, ...]

    @property
    def has_words(self) -> bool:
        return any(char.isalnum() for piece in self.pieces for char in piece)

    def fits(self, name: str) -> bool:
        if len(self.pieces) == 1:
            return name == self.pieces[0]
        first, *middle, last = self.pieces
        if not name.startswith(first):
            return False
        rest = name[len(first) :]
        for piece in filter(None, middle):
            _, found, rest = rest.partition(piece)
            if not found:
                return False
        return rest.endswith(last)


ANYTHING = Pattern(("", ""))


def patterns(node: ast.AST, frame: Frame, seen: tuple[ast.AST, ...] = ()) -> list[Pattern]:
    """Every shape that this expression's text can take."""
    found = []
    for option in frame.options(node):
        if is_a(option, str):
            found.append(Pattern((str.__str__(option),)))
        elif is_a(option, Expr) and option.node not in seen and len(seen) < 8:
            found += _computed(option.node, option.frame, (*seen, option.node))
        elif option is not None or seen:
            found.append(ANYTHING)
    return list(dict.fromkeys(found))


def _computed(node: ast.AST, frame: Frame, seen: tuple[ast.AST, ...]) -> list[Pattern]:
    """The patterns of a string that is built by an f-string, `+`, `%`, `format` or `join`."""

    def text(part: ast.AST | None) -> list[Pattern]:
        return patterns(part, frame, seen) if part else [ANYTHING]

    def templates(part: ast.AST) -> list[str]:
        return [each.pieces[0] for each in text(part) if len(each.pieces) == 1]

    def formatted(template: str, call: ast.Call) -> list[Pattern]:
        spread = any(isinstance(argument, ast.Starred) for argument in call.args)
        given = {} if spread else {str(index): value for index, value in enumerate(call.args)}
        given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        parts: list[list[Pattern]] = []
        positions: Iterator[str] = map(str, count())
        try:
            for literal, name, spec, conversion in Formatter().parse(template):
                parts.append([Pattern((literal,))])
                if name is not None:
                    field = given.get(name or next(positions))
                    parts.append(text(None if spec or conversion else field))
                if (name or "").startswith((".", "[")) or "{" in (spec or ""):
                    positions = repeat("")  # these take positions too, so the rest are not known
        except ValueError:
            return []
        return _joined(parts)

    found = []
    match node:
        case ast.JoinedStr():
            found = _joined(map(text, node.values))
        case ast.FormattedValue(conversion=-1, format_spec=None):
            found = text(node.value)
        case ast.BinOp(op=ast.Add()):
            found = _joined([text(node.left), text(node.right)])
        case ast.BinOp(op=ast.Mod()):
            found = [Pattern(tuple(_PERCENT_FIELD.split(t))) for t in templates(node.left)]
        case ast.Call(func=ast.Attribute(value=template, attr="format")):
            found = [each for t in templates(template) for each in formatted(t, node)]
        case ast.Call(
            func=ast.Attribute(value=glue, attr="join"),
            args=[ast.List(elts=items) | ast.Tuple(elts=items)],
        ):
            found = _joined([text(part) for item in items for part in (glue, item)][1:])
    return found or [ANYTHING]


def _joined(parts: Iterable[list[Pattern]]) -> list[Pattern]:
    """Concatenate the parts, in every combination of their patterns."""
    found = []
    for choice in islice(product(*parts), MAX_OPTIONS):
        pieces = [""]
        for part in choice:
            pieces[-1:] = [pieces[-1] + part.pieces[0], *part.pieces[1:]]
        found.append(Pattern(tuple(pieces)))
    return found
