"""The rules for names and labels that a workflow must keep to be defined at all."""

import ast
from collections.abc import Callable, Iterator

from everystep.errors import DefinitionError
from everystep.source.advice import Finding
from everystep.source.names import name_problem
from everystep.source.objects import LABELLED, is_a
from everystep.source.places import Place
from everystep.source.walk import Walk, walk

# These take a label and at least one more argument, so a call with only one has no label.
_LABEL_AND_MORE = ("answering", "sleep", "child", "once", "s.run")


def check_body(function: Callable[..., object]) -> None:
    """Raise `DefinitionError` for the mistakes that are certain without reading any helper."""
    enforce(walk(function, "define"))


def enforce(walked: Walk) -> None:
    """Raise one `DefinitionError` that lists every breach of the rules, if there is any."""
    if found := sorted(set(breaches(walked))):
        error = DefinitionError("\n".join(map(str, found)))
        vars(error)["findings"] = found
        raise error


def breaches(walked: Walk) -> Iterator[Finding]:
    """Find labels that are not literals, names that are refused, and names used twice."""
    labels: dict[str, Place] = {}
    names: dict[tuple[object, str], Place] = {}
    for place in walked.places:
        if not (place.certain and place.kind):
            continue
        is_label, node = place.kind in LABELLED, place.name_node
        if is_label and not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            yield place.finding("ES101", _label_advice(place))
            continue
        options = place.frame.options(node) if node and _is_fixed(node, place) else []
        if len(options) != 1 or (options[0] is None and place.kind != "step"):
            continue
        name = options[0]
        if not (is_a(name, str) or isinstance(node, ast.Constant)):
            continue
        if problem := name_problem(name):
            shown = f"{name!r:.60}"
            yield place.finding("ES102", f"{shown} cannot be a name: {problem}. Choose another")
            continue
        if place.is_leg:
            continue
        name = str.__str__(name)
        if is_label and (first := labels.setdefault(name, place)).node is not place.node:
            code, rule = "ES103", "No two places in a workflow share a label"
        elif (first := names.setdefault((place.scope, name), place)).node is not place.node:
            code, rule = "ES104", "No two places in one scope share a name"
        else:
            continue
        both = f"{name!r} is used at {first.where} and again at {place.where}"
        yield place.finding(code, f"{both}. {rule}: rename one")


def _label_advice(place: Place) -> str:
    match place.node.args:
        case [only] if place.kind in _LABEL_AND_MORE and not isinstance(only, ast.Starred):
            rest = ", ".join(map(ast.unparse, [only, *place.node.keywords]))
            return f'`{place.text}` takes a label first: write `{place.text}("label", {rest})`'
    return (
        f'the label of `{place.text}` must be a string literal: `{place.text}("label", ...)`. '
        "One label serves every turn of a loop and every branch of a fan-out"
    )


def _is_fixed(node: ast.expr, place: Place) -> bool:
    """Is this a literal, a CONSTANT or a parameter?

    Any other global or attribute may hold something else by the time that the body runs.
    """
    if isinstance(node, ast.Name):
        return node.id.isupper() or node.id in place.frame.parameters
    return isinstance(node, ast.Constant)
