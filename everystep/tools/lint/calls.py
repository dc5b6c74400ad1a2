"""Calls that are dropped, taken for their results, or handed to the wrong operation."""

import ast
import inspect
from collections.abc import Iterator
from itertools import takewhile
from types import FunctionType

from everystep.source.advice import Finding
from everystep.source.bindings import bindings, own_nodes, parents
from everystep.source.files import Def, Source, source_of
from everystep.source.frames import Expr, Frame, bound
from everystep.source.objects import is_a, is_helper, mark
from everystep.source.places import Place, finding
from everystep.source.tasks import TAKES_CALLS, TAKES_FUNCTION
from everystep.source.walk import Walk

_COLLECTIONS = {
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.Set: "set",
    ast.SetComp: "set",
    ast.GeneratorExp: "generator",
}
_BLOCKS = "saga", "answering"
_UNCALLED = "takes the function and then its arguments, uncalled: write"
_COROUTINE_ATTRIBUTES = ("send", "throw", "close")


def never_run(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        call = f"{place.text}(...)"
        awaited = place.use in ("awaited", "handed")
        is_block_awaited = awaited and place.kind in _BLOCKS
        if place.kind == "@workflow" and (awaited or _is_dropped(place)):
            yield place.finding(
                "ES106" if awaited else "ES107",
                f"`{call}` only builds a workflow's call: write "
                f'`await child("label", {call})`, or `await spawn({call})` not to wait for it',
            )
        elif is_block_awaited or (_is_dropped(place) and _may_build_a_call(place)):
            fix = "async with" if place.kind in _BLOCKS else "await"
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
    function = place.callee
    if place.library.startswith(("asyncio.", "anyio.")) and is_a(function, FunctionType):
        return inspect.iscoroutinefunction(function)
    return place.kind is not None


def _builds_a_call(place: Place) -> bool:
    """Is this certain to give a call or a coroutine, whose only use is to be awaited?"""
    if len(place.frame.options(place.node.func)) > 1:
        return False
    if place.kind:
        return place.kind not in _BLOCKS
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
        if place.kind and not place.certain:
            continue
        judge = _problem if place.kind else _task_problem
        placed = takewhile(lambda each: not isinstance(each, ast.Starred), place.node.args)
        for position, argument in enumerate(placed):
            if problem := judge(place, position, argument):
                yield finding(place.frame, argument, "ES108", f"`{place.text}` {problem}")


def _problem(place: Place, position: int, argument: ast.expr) -> str | None:
    """What is wrong with this argument of an operation, as the rest of a sentence."""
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
                name = ast.unparse(place.node.args[0])
                return f"{_UNCALLED} `{place.text}({name}, {call.text}, ...)`"
        case ("child", 1) | ("spawn" | "continue_as", 0):
            if uncalled == "workflow":
                return f"takes a call: write `{text}(...)`"
            if uncalled or (call and call.kind != "@workflow"):
                return f"takes a @workflow's call, which `{call.text if call else text}` is not"
        case "answering", 1:
            if call:
                return f"takes the handler itself, uncalled: write `{call.text}`"
            if not all(_takes_one_value(each) for each in frame.options(argument)):
                return f"needs a handler that takes one value, the ask's, and `{text}` does not"
        case "receive", 1:
            if isinstance(value, ast.Constant) and type(value.value) in (int, float):
                return f"takes a type after its label: for a timeout, write `timeout={text}`"
    return None


def _takes_one_value(handler: object) -> bool:
    """True where the source does not show otherwise."""
    found = source_of(handler) if is_a(handler, FunctionType) and not mark(handler) else handler
    node = found.node if is_a(found, Source) or is_a(found, Expr) else None
    if not isinstance(node, Def) or getattr(node, "decorator_list", None):
        return True
    positional = len(node.args.posonlyargs) + len(node.args.args)
    needs_more = positional - len(node.args.defaults) > 1 or None in node.args.kw_defaults
    return bool(positional or node.args.vararg) and not needs_more


def _task_problem(place: Place, position: int, argument: ast.expr) -> str | None:
    """The same, for an argument of an asyncio or anyio function that starts tasks."""
    takes_calls = TAKES_CALLS.fullmatch(place.library)
    if not (takes_calls or TAKES_FUNCTION.fullmatch(place.library)):
        return None
    value = _value(argument, place.frame)
    if takes_calls and _uncalled(value, place.frame):
        return f"takes a call: write `{ast.unparse(value)}(...)`"
    if place.library == "asyncio.gather" and (collection := _COLLECTIONS.get(type(value))):
        return f"takes each call as an argument, not a {collection}: unpack it with `*`"
    call = Place.at(value, place.frame) if isinstance(value, ast.Call) else None
    if call and position == 0 and not takes_calls and _builds_a_call(call):
        return f"{_UNCALLED} `{place.text}({call.text}, ...)`"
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
    above = parents(function)
    if not (holders := _holders(place) - set(place.frame.parameters)):
        return _is_opened(place.node, above) or _is_inspected(place.node, above)
    if any(_is_opened(each, above) for each in _reads(holders, own_nodes(function))):
        return True
    # A call that is awaited somewhere may also be printed or compared.
    reads = _reads(holders, ast.walk(function))
    return bool(reads) and all(_is_inspected(each, above) for each in reads)


def _is_opened(node: ast.AST, above: dict[ast.AST, ast.AST]) -> bool:
    """Is it indexed, unpacked, looped over or asked for an attribute? No call allows that."""
    match above[node]:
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


def _is_inspected(node: ast.AST, above: dict[ast.AST, ast.AST]) -> bool:
    """Is it tested, compared, formatted or computed with?"""
    match parent := above[node]:
        case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
            return parent.test is node
        case ast.BoolOp():
            return parent.values[-1] is not node or _is_inspected(parent, above)
        case ast.comprehension():
            return node in parent.ifs
    return isinstance(parent, ast.UnaryOp | ast.BinOp | ast.Compare | ast.FormattedValue)
