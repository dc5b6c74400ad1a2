"""Loops and fan-outs over a set, whose order differs from one process to the next."""

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from functools import partial

from everystep.source.advice import Finding
from everystep.source.bindings import bindings, own_nodes, parents
from everystep.source.frames import Expr, Frame, Instance
from everystep.source.objects import is_a
from everystep.source.places import Place, finding
from everystep.source.walk import Walk

_ANNOTATION = re.compile(
    r"""['"]?(Optional\[)?(\w+\.)*((Frozen|Abstract|Mutable)?Set|(frozen)?set)\b"""
)
_MAKES_SET = re.compile(r"builtins\.(frozen)?set")
_SET_METHODS = ("union", "intersection", "difference", "symmetric_difference", "copy")
_SET_OPERATORS = ast.BitOr | ast.BitAnd | ast.BitXor | ast.Sub
_KEEPS_ORDER = re.compile(
    r"builtins\.(list|tuple|iter|enumerate|zip|map|filter|reversed)|itertools\..*"
)
_IGNORES_ORDER = re.compile(
    r"builtins\.(sorted|(frozen)?set|sum|min|max|any|all)|.*\.(union|update)"
)
_MAKES_TASK = re.compile(r".*\.(create_task|ensure_future)")

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    # An annotation may name what only type checkers import.
    _annotations = partial(get_annotations, format=Format.FORWARDREF)
else:
    _annotations = inspect.get_annotations


def unordered(walked: Walk) -> Iterator[Finding]:
    for frame in walked.frames:
        for node in own_nodes(frame.node):
            if (source := _taken_in_order(node, frame)) and _is_set(source, frame, frozenset()):
                message = (
                    f"`{ast.unparse(source)}` has the order of a set, which differs from one "
                    "process to the next, and so on a replay: put the set in `sorted(...)`"
                )
                yield finding(frame, source, "ES209", message)


def _taken_in_order(node: ast.AST, frame: Frame) -> ast.expr | None:
    """The collection that this node goes through, if its order matters."""
    match node:
        case ast.For(iter=source):
            return source
        case ast.comprehension(iter=source):
            loop = parents(frame.node)[node]
            is_free = isinstance(loop, ast.SetComp) or _order_is_ignored(loop, frame)
            return None if is_free else source
        case ast.Starred(value=source, ctx=ast.Load()):
            return None if _order_is_ignored(node, frame) else source
        case ast.Call(func=ast.Attribute(value=source, attr="pop"), args=[]):
            return source
    return None


def _order_is_ignored(node: ast.AST, frame: Frame) -> bool:
    taker = parents(frame.node)[node]
    if isinstance(taker, ast.Call):
        return bool(_IGNORES_ORDER.fullmatch(Place.at(taker, frame).library))
    return isinstance(taker, ast.Set)


def _is_set(node: ast.AST, frame: Frame, seen: frozenset[ast.AST]) -> bool:
    """Is every value that this may have a set, or a sequence in a set's order?"""
    if isinstance(node, ast.Name):
        if _is_given_tasks(node.id, frame):
            return False
        if _is_declared(node.id, frame):
            return True
    options = [each for each in frame.options(node) if not (each is None or is_a(each, Instance))]
    # `seen |= more` makes a value from itself, which says nothing about it.
    fresh = [each for each in options if not (is_a(each, Expr) and each.node in seen)]
    return bool(options) and all(
        _gives_set(each.node, each.frame, seen | {each.node})
        if is_a(each, Expr)
        else is_a(each, set) or is_a(each, frozenset)
        for each in fresh
    )


def _gives_set(node: ast.AST, frame: Frame, seen: frozenset[ast.AST]) -> bool:
    match node:
        case ast.Set(elts=[first, *_]) | ast.SetComp(elt=first):
            return not _is_task(first, frame)
        case ast.arg(annotation=annotation):
            return _says_set(annotation)
        case ast.BinOp(left=left, op=operator) if isinstance(operator, _SET_OPERATORS):
            is_view = isinstance(left, ast.Call) and getattr(left.func, "attr", "") == "keys"
            return is_view or _is_set(left, frame, seen)
        case ast.Attribute():
            owners = [each.of for each in frame.options(node.value) if is_a(each, Instance)]
            return any(_has_set_field(owner, node.attr) for owner in owners)
        case ast.Await(value=ast.Call() as call):
            return _results_in_set(Place.at(call, frame))
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _SET_METHODS:
            return _is_set(owner, frame, seen)
        case ast.Call(args=arguments):
            library = Place.at(node, frame).library
            if _KEEPS_ORDER.fullmatch(library):
                return any(_is_set(each, frame, seen) for each in arguments)
            return bool(_MAKES_SET.fullmatch(library))
    return False


def _says_set(annotation: ast.expr | None) -> bool:
    text = ast.unparse(annotation) if annotation else ""
    return bool(_ANNOTATION.match(text)) and "Task" not in text


def _is_declared(name: str, frame: Frame) -> bool:
    return len(bindings(frame.node).get(name, ())) == 1 and any(
        isinstance(node, ast.AnnAssign)
        and getattr(node.target, "id", None) == name
        and _says_set(node.annotation)
        for node in own_nodes(frame.node)
    )


def _results_in_set(place: Place) -> bool:
    if place.kind == "receive":
        return _says_set(place.argument(1, "type"))
    if place.kind in ("child", "s.run") and isinstance(call := place.argument(1, "call"), ast.Call):
        return _results_in_set(Place.at(call, place.frame))
    return _says_set(place.returns)


def _has_set_field(owner: type, name: str) -> bool:
    annotations = (_annotations(cls).get(name) for cls in owner.__mro__)
    return bool(_ANNOTATION.match(inspect.formatannotation(next(filter(None, annotations), None))))


def _is_task(node: ast.AST, frame: Frame) -> bool:
    """A set of tasks has the same order on every replay."""
    made = [each for each in frame.options(node) if is_a(each, Expr)]
    calls = [Place.at(each.node, each.frame) for each in made if isinstance(each.node, ast.Call)]
    return any(_MAKES_TASK.fullmatch(call.library) for call in calls)


def _is_given_tasks(name: str, frame: Frame) -> bool:
    """Does the function add tasks to the set in this variable?"""
    for node in own_nodes(frame.node):
        match node:
            case ast.Call(func=ast.Attribute(ast.Name(id=owner), "add"), args=[item]):
                if owner == name and _is_task(item, frame):
                    return True
    return False
