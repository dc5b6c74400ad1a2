"""Calls that are dropped, taken for their results, or handed to the wrong operation."""

import ast
import inspect
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from everystep.source.advice import Finding
from everystep.source.bindings import bindings, own_nodes
from everystep.source.frames import Frame, bound
from everystep.source.objects import is_helper, mark
from everystep.source.places import Place, finding
from everystep.source.walk import Walk

_COLLECTIONS = {
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.Set: "set",
    ast.SetComp: "set",
    ast.GeneratorExp: "generator",
}
_COROUTINE_ATTRIBUTES = ("send", "throw", "close")


def never_run(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        call = f"{place.text}(...)"
        if place.kind == "@workflow" and (place.use == "awaited" or _is_dropped(place)):
            yield place.finding(
                "ES106" if place.use == "awaited" else "ES107",
                f"`{call}` only builds a workflow's call: write "
                f'`await child("label", {call})`, or `await spawn({call})` not to wait for it',
            )
        elif _is_dropped(place) and _may_build_a_call(place):
            fix = "async with" if place.kind == "saga" else "await"
            yield place.finding("ES107", f"`{call}` never runs: write `{fix} {call}`")


def _is_dropped(place: Place) -> bool:
    """Is the result thrown away, returned unawaited, or put in a variable that nothing reads?"""
    if place.use == "returned":
        # A helper may be building the call for its caller to await.
        return _builds_a_call(place) and (not place.frame.callers or place.kind == "continue_as")
    if holders := _holders(place):
        return not _reads(holders, ast.walk(place.frame.node))
    return place.use == "dropped"


def _may_build_a_call(place: Place) -> bool:
    if helper := place.frame.enter(place.callee):
        return isinstance(helper.node, ast.AsyncFunctionDef)
    return place.kind is not None


def _builds_a_call(place: Place) -> bool:
    """Is this certain to give a call or a coroutine, whose only use is to be awaited?"""
    if len(place.frame.options(place.node.func)) > 1:
        return False
    if place.kind:
        return place.kind != "saga"
    function = bound(place.callee).function
    return is_helper(function, place.frame.home) and inspect.iscoroutinefunction(function)


def _holders(place: Place) -> set[str]:
    """The variables that are given this call, and nothing else."""
    return {
        name
        for name, found in bindings(place.frame.node).items()
        if [(each.how, each.node) for each in found] == [("is", place.node)]
    }


def _reads(names: set[str], nodes: Iterator[ast.AST]) -> list[ast.Name]:
    variables = (node for node in nodes if isinstance(node, ast.Name))
    return [each for each in variables if each.id in names and isinstance(each.ctx, ast.Load)]


def wrong_arguments(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if not (place.certain and place.kind):
            continue
        placed = takewhile(lambda each: not isinstance(each, ast.Starred), place.node.args)
        for position, argument in enumerate(placed):
            if problem := _problem(place, position, argument):
                yield finding(place.frame, argument, "ES108", f"`{place.text}` {problem}")


def _problem(place: Place, position: int, argument: ast.expr) -> str | None:
    frame, value = place.frame, _value(argument, place.frame)
    call = Place.at(value, frame) if isinstance(value, ast.Call) else None
    call = call if call and _builds_a_call(call) else None
    uncalled, text = _uncalled(value, frame), ast.unparse(value)
    match place.kind, position:
        case "parallel" | "sequence" | "race", _ if position or place.kind != "race":
            if collection := _COLLECTIONS.get(type(value)):
                return f"takes each branch as an argument, not a {collection}: unpack it with `*`"
            if uncalled:
                return f"takes a call: write `{text}(...)`"
        case "step" | "once", 1:
            if uncalled == "workflow" or (call and call.kind == "@workflow"):
                return 'runs a step, not a workflow: use `child("label", ...)`'
            if call:
                return (
                    "takes the function and then its arguments, uncalled: write "
                    f"`{place.text}({ast.unparse(place.node.args[0])}, {call.text}, ...)`"
                )
        case ("child", 1) | ("spawn" | "continue_as", 0):
            if uncalled == "workflow":
                return f"takes a call: write `{text}(...)`"
            if uncalled or (call and call.kind != "@workflow"):
                return f"takes a @workflow's call, which `{call.text if call else text}` is not"
        case "receive", 1:
            if isinstance(value, ast.Constant) and type(value.value) in (int, float):
                return f"takes a type after its label: for a timeout, write `timeout={text}`"
    return None


def _value(node: ast.expr, frame: Frame) -> ast.AST:
    """The expression itself or, for a local variable that is assigned once, its value."""
    if isinstance(node, ast.Name) and node.id not in frame.parameters:
        found = bindings(frame.node).get(node.id, [])
        if len(found) == 1 and found[0].how == "is" and isinstance(found[0].node, ast.expr):
            return found[0].node
    return node


def _uncalled(node: ast.AST, frame: Frame) -> str | None:
    """Whether this names a "step" or a "workflow" without calling it."""
    options = frame.options(node) if isinstance(node, ast.Name | ast.Attribute) else []
    marked = mark(options[0]) if len(options) == 1 else None
    return marked.kind if marked else None


def taken_for_results(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if not place.use and _builds_a_call(place) and _is_taken_for_its_result(place):
            call = f"{place.text}(...)"
            fix = f'child("label", {call})' if place.kind == "@workflow" else call
            yield place.finding("ES109", f"`{call}` is used as its result: write `await {fix}`")


def _is_taken_for_its_result(place: Place) -> bool:
    function = place.frame.node
    parents = _parents(function)
    if not (holders := _holders(place) - set(place.frame.parameters)):
        return _is_opened(place.node, parents) or _is_inspected(place.node, parents)
    if any(_is_opened(each, parents) for each in _reads(holders, own_nodes(function))):
        return True
    # A call that is awaited somewhere may also be printed or compared.
    reads = _reads(holders, ast.walk(function))
    return bool(reads) and all(_is_inspected(each, parents) for each in reads)


@lru_cache(maxsize=64)
def _parents(root: ast.AST) -> dict[ast.AST, ast.AST]:
    return {child: node for node in ast.walk(root) for child in ast.iter_child_nodes(node)}


def _is_opened(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Is it indexed, unpacked, looped over or asked for an attribute? No call allows that."""
    match parents[node]:
        case ast.Attribute(attr=name):
            return name not in _COROUTINE_ATTRIBUTES and not name.startswith(("_", "cr_"))
        case (
            ast.Subscript(value=opened)
            | ast.Starred(value=opened)
            | ast.For(iter=opened)
            | ast.comprehension(iter=opened)
            | ast.Assign(targets=[ast.Tuple() | ast.List()], value=opened)
        ):
            return opened is node
    return False


def _is_inspected(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Is it tested, compared, formatted or computed with?"""
    match parent := parents[node]:
        case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
            return parent.test is node
        case ast.BoolOp():
            return parent.values[-1] is not node or _is_inspected(parent, parents)
        case ast.comprehension():
            return node in parent.ifs
    return isinstance(parent, ast.UnaryOp | ast.BinOp | ast.Compare | ast.FormattedValue)
