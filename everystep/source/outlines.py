"""Which names are still in a workflow's code, for judging records that a replay did not reach."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

from everystep.codec import qualified_name
from everystep.source.definition import enforce
from everystep.source.files import strings
from everystep.source.frames import Expr, bound
from everystep.source.name_sources import made_names
from everystep.source.objects import is_a, is_helper, mark, mentioned, package
from everystep.source.patterns import Pattern
from everystep.source.places import Place
from everystep.source.version import version
from everystep.source.walk import walk


class Spot(NamedTuple):
    """One call in the source, with one pattern that its name can have (None if it has no name).

    `owner` is the function that the call records. `node` and `scope` are numbers that tell calls,
    and scopes, apart.
    """

    pattern: Pattern | None
    owner: str | None
    node: int
    scope: int


@dataclass(frozen=True, eq=False)
class Outline:
    """Answers questions about the names in a workflow's code.

    When unsure, it answers no: a wrong yes could repeat an effect, while a wrong no only blocks a
    run.
    """

    version: str
    has_source: bool
    steps: tuple[Any, ...]  # the spec of each `@step` that the source calls
    _names: frozenset[str]
    _patterns: frozenset[tuple[Pattern, str | None]]
    _spots: tuple[Spot, ...]

    def has_name(self, name: str, function: str) -> bool:
        """Can the code still make this name? `function` is the record's, or "" for a fork."""
        # Of the built-in operations, only `parallel` can have a computed name.
        if function.startswith("everystep:"):
            if function != "everystep:parallel":
                return name in self._names
            function = ""
        return name in self._names or any(
            (owner == function or (owner is None and function != "")) and pattern.fits(name)
            for pattern, owner in self._patterns
        )

    def has_unnamed(self, function: str) -> bool:
        """Is there still an unnamed call of this step?"""
        return bool(self._at(None, function))

    def has_literal(self, name: str) -> bool:
        return name in self._names

    def has_several(self, name: str | None, function: str) -> bool:
        """Do several places use this name or, given None, call this step without one?"""
        return len({spot.node for spot in self._at(name, function)}) > 1

    def in_one_scope(self, name: str | None, function: str, other: str) -> bool:
        """Does the source show a name, or an unnamed call, in one scope with the name `other`?"""
        scopes = {spot.scope for spot in self._at(other, function)}
        return any(spot.scope in scopes for spot in self._at(name, function))

    def names_of(self, function: str) -> list[str]:
        """The literal names under which this step or operation is called, in source order."""
        named = (spot.pattern for spot in self._spots if spot.owner == function)
        return [each.pieces[0] for each in named if each and len(each.pieces) == 1]

    def owner_of(self, name: str) -> str | None:
        """The step whose computed names are shaped like this one."""
        fits = (each for each in self._at(name, "") if each.pattern and each.pattern.has_words)
        return next((spot.owner for spot in fits if spot.owner), None)

    def _at(self, name: str | None, function: str) -> list[Spot]:
        if name is None:
            return [each for each in self._spots if not each.pattern and each.owner == function]
        return [each for each in self._spots if each.pattern and each.pattern.fits(name)]


def outline(function: Callable[..., object]) -> Outline:
    """Read a workflow and its helpers. Raises `DefinitionError` if they break a rule."""
    walked = walk(function, "serve")
    enforce(walked)
    sourceless = _with_helpers(walked.sourceless)
    names = {text for each in sourceless for text in strings(each.__code__)}
    computed = set()
    for place in walked.places:
        for pattern in () if place.is_leg else place.names:
            if len(pattern.pieces) == 1:
                names.add(pattern.pieces[0])
            elif (owner := _owner(place)) or pattern.has_words:
                computed.add((pattern, owner))
    for pattern in made_names([*(frame.function for frame in walked.frames), *sourceless]):
        if len(pattern.pieces) == 1:
            names.add(pattern.pieces[0])
        else:
            computed.add((pattern, None))
    return Outline(
        version([frame.function for frame in walked.frames] + sourceless, names),
        not sourceless,
        steps_at(walked.places),
        frozenset(names),
        frozenset(computed),
        tuple(_spots(walked.places)),
    )


def steps_at(places: list[Place]) -> tuple[Any, ...]:
    """The specs of the `@step` functions that are called at these places, each once."""
    marks = (mark(bound(step).function) for place in places for step in place.steps)
    return tuple(dict.fromkeys(each for each in marks if each and each.kind == "step"))


def _spots(places: list[Place]) -> Iterator[Spot]:
    numbers: dict[object, int] = {}
    for place in places:
        node, scope = (numbers.setdefault(each, len(numbers)) for each in (place.node, place.scope))
        if place.unnamed:
            yield Spot(None, _owner(place), node, scope)
        for pattern in () if place.is_leg else place.names:
            waits = place.kind in ("sleep", "receive", "race")
            yield Spot(pattern, f"everystep:{place.kind}" if waits else _owner(place), node, scope)


def _owner(place: Place) -> str | None:
    """The qualified name of the step at this place: "" for a fork, and None if unknown."""
    if place.kind == "parallel":
        return ""
    if function := place.function:
        return None if function.__name__ == "<lambda>" else qualified_name(function)
    match place.steps:
        case [inner] if is_a(inner, Expr) and not inner.frame.parent:
            if isinstance(inner.node, ast.FunctionDef | ast.AsyncFunctionDef):
                return f"{qualified_name(inner.frame.function)}.<locals>.{inner.node.name}"
    return None


def _with_helpers(functions: list[FunctionType]) -> list[FunctionType]:
    """These functions, and all the helpers that their bytecode leads to."""
    found = list(dict.fromkeys(functions))
    for function in found:
        for value in mentioned(function):
            if is_helper(value, package(found[0])) and value not in found:
                found.append(value)
    return found
