"""What a body may not do: await foreign things, drop calls, or have effects of its own."""

import ast
import inspect
import os
from collections.abc import Iterator
from types import FunctionType

from everystep.source.advice import REPLACEMENTS, Finding, replacement
from everystep.source.bindings import bindings, own_nodes
from everystep.source.frames import bound
from everystep.source.lint.effects import CLOCK, ENVIRONMENT, effect
from everystep.source.objects import dotted, is_a, is_helper, standard, unwrap
from everystep.source.places import Place, finding
from everystep.source.walk import Walk

_NETWORK = ("aiohttp.", "asyncpg.", "httpx.", "redis.", "websockets.")


def foreign_awaits(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        function = unwrap(bound(place.callee).function, place.frame.home)
        if place.kind is None and not effect(function) and _is_foreign(place, function):
            advice = replacement(dotted(function))
            yield place.finding("ES105", f"a body may not use `{place.text}`: {advice}")


def _is_foreign(place: Place, function: object) -> bool:
    name = dotted(function)
    if is_helper(function, place.frame.home):
        return False
    if name in REPLACEMENTS or (place.use in ("awaited", "entered") and name.startswith(_NETWORK)):
        return True
    if place.use != "awaited" or not is_a(function, FunctionType):
        return False
    # The rest of the standard library, such as `AsyncExitStack`, only awaits what it is given.
    return name.startswith("asyncio.") or (
        inspect.iscoroutinefunction(function) and not standard(function)
    )


def misused_calls(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        call = f"{place.text}(...)"
        if place.kind == "@workflow" and (place.use == "awaited" or _is_dropped(place)):
            yield place.finding(
                "ES106" if place.use == "awaited" else "ES107",
                f"`{call}` only builds a workflow's call: write "
                f'`await child("label", {call})`, or `await spawn({call})` not to wait for it',
            )
        elif _is_dropped(place) and _builds_a_call(place):
            fix = "async with" if place.kind == "saga" else "await"
            yield place.finding("ES107", f"`{call}` never runs: write `{fix} {call}`")


def _is_dropped(place: Place) -> bool:
    """Is the result thrown away, or put in a variable that nothing reads?"""
    function = place.frame.node
    holders = {
        name
        for name, found in bindings(function).items()
        if [place.node] == [b.node for b in found]
    }
    if holders:
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
        unread = not any(n.id in holders and isinstance(n.ctx, ast.Load) for n in names)
        return unread and all(bindings(function)[name][0].how == "is" for name in holders)
    return place.use == "dropped"


def _builds_a_call(place: Place) -> bool:
    if helper := place.frame.enter(place.callee):
        return isinstance(helper.node, ast.AsyncFunctionDef)
    return place.kind is not None


def unrecorded_effects(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if what := effect(place.callee):
            clock = what == CLOCK
            fix = "use `await now()`" if clock else replacement(dotted(place.callee))
            yield place.finding("ES204", f"`{place.text}` {what}, anew on each replay: {fix}")
    for frame in walked.frames:
        for node in own_nodes(frame.node):
            if isinstance(node, ast.Name | ast.Attribute) and frame.options(node)[0] is os.environ:
                message = f"this {ENVIRONMENT}, anew on each replay: read it in a step"
                yield finding(frame, node, "ES204", message)
