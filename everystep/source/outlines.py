"""Which names are still in a workflow's code, for judging records that a replay did not reach."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType

from everystep.source.definition import enforce
from everystep.source.files import strings
from everystep.source.frames import Expr
from everystep.source.objects import is_a, is_helper, mentioned, package
from everystep.source.patterns import Pattern
from everystep.source.places import Place
from everystep.source.version import version
from everystep.source.walk import walk
from everystep.values import qualified_name


@dataclass(frozen=True)
class Outline:
    """A wrong yes can repeat an effect and a wrong no only blocks a run, so doubt means no."""

    version: str
    _names: frozenset[str]
    _patterns: frozenset[tuple[Pattern, str | None]]
    _unnamed: frozenset[str | None]

    def has_name(self, name: str, function: str) -> bool:
        """Is this own name still in the code? `function` is the record's, or "" for a fork."""
        if function.startswith("everystep:"):  # an operation's record: only a fork's is computed
            if function != "everystep:parallel":
                return name in self._names
            function = ""
        return name in self._names or any(
            (owner == function or (owner is None and function != "")) and pattern.fits(name)
            for pattern, owner in self._patterns
        )

    def has_unnamed(self, function: str) -> bool:
        """Is there still an unnamed call of this step?"""
        return function in self._unnamed


def outline(function: Callable[..., object]) -> Outline:
    """Read a workflow and its helpers. Raises `DefinitionError` if they break a rule."""
    walked = walk(function)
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
    return Outline(
        version([frame.function for frame in walked.frames] + sourceless, names),
        frozenset(names),
        frozenset(computed),
        frozenset(_owner(place) for place in walked.places if place.unnamed),
    )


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
    found = list(dict.fromkeys(functions))
    for function in found:
        for value in mentioned(function):
            if is_helper(value, package(found[0])) and value not in found:
                found.append(value)
    return found
