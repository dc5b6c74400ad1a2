"""Steps that hide several effects behind one outcome."""

import ast
from collections.abc import Iterator

from everystep.source.advice import Finding
from everystep.source.bindings import own_nodes
from everystep.source.frames import Expr, bound
from everystep.source.objects import is_a, mark
from everystep.source.places import Place
from everystep.source.walk import Walk, walk
from everystep.tools.lint.effects import BLOCKING, effect

_STEPS = ("@step", "step", "once")


def too_large(walked: Walk) -> Iterator[Finding]:
    nodes = (node for frame in walked.frames for node in own_nodes(frame.node))
    loops = any(isinstance(node, ast.For | ast.While | ast.comprehension) for node in nodes)
    alone = not loops and len({place.node for place in walked.places if place.kind}) == 1
    for place in walked.places:
        for step in place.steps:
            marked = mark(bound(step).function)
            if marked and marked.kind == "workflow":  # reported as ES108
                continue
            inside = walk(marked.function, "check") if marked else Walk(place.frame.enter(step))
            if alone and marked and marked.retry and _has_many_effects(inside):
                yield place.finding(
                    "ES206",
                    "the whole workflow is this one retried step, so a failure repeats all of it: "
                    "make each effect a step of its own",
                )
            calls = [each for each in inside.places if each.kind in _STEPS]
            # `step("name", lambda: a_step(x))` only gives one step a name.
            if len({each.node for each in calls}) > (0 if marked else 1):
                yield calls[0].finding(
                    "ES207",
                    f"`{calls[0].text}` is called inside another step, so it is not recorded and "
                    "runs again with it: make the outer one a plain `async def` helper",
                )


def _has_many_effects(inside: Walk) -> bool:
    return len({place.node for place in inside.places if _is_effect(place)}) > 1


def _is_effect(place: Place) -> bool:
    if place.frame.callers:  # inside a helper, whose call has been counted
        return False
    if place.use == "awaited":
        # `await response.json()` is the rest of the request that gave `response`.
        owners = place.frame.options(getattr(place.node.func, "value", place.node.func))
        return not any(is_a(each, Expr) and isinstance(each.node, ast.Await) for each in owners)
    is_helper = place.frame.enter(place.callee) is not None
    return effect(place.callee) == BLOCKING or (is_helper and place.use == "dropped")
