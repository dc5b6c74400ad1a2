"""What a body may not do: await foreign things, or have effects of its own."""

import ast
import inspect
import os
from collections.abc import Iterator
from types import FunctionType

from everystep.source.advice import REPLACEMENTS, Finding, replacement
from everystep.source.bindings import own_nodes
from everystep.source.frames import bound
from everystep.source.objects import dotted, is_a, is_helper, standard, unwrap
from everystep.source.places import Place, finding
from everystep.source.walk import Walk
from everystep.tools.lint.effects import CLOCK, ENVIRONMENT, effect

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


def unrecorded_effects(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if what := effect(place.callee):
            fix = "use `await now()`" if what == CLOCK else replacement(dotted(place.callee))
            yield place.finding("ES204", f"`{place.text}` {what}, anew on each replay: {fix}")
    for frame in walked.frames:
        for node in own_nodes(frame.node):
            if isinstance(node, ast.Name | ast.Attribute) and frame.options(node)[0] is os.environ:
                message = f"this {ENVIRONMENT}, anew on each replay: read it in a step"
                yield finding(frame, node, "ES204", message)


def unreadable(walked: Walk) -> Iterator[Finding]:
    # Plain functions are left out: libraries generate them, and lambdas can be ambiguous.
    for function in filter(inspect.iscoroutinefunction, walked.sourceless):
        code = function.__code__
        message = (
            f"`{code.co_name}` was not checked, since its source is missing or has changed since "
            "it was imported: check it from its .py file"
        )
        yield Finding(code.co_filename, code.co_firstlineno, 1, "ES208", "warning", message)
