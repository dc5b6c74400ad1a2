"""Names that will not keep their meaning across replays and deploys."""

import ast
from collections.abc import Iterator

from everystep.source.advice import Finding
from everystep.source.frames import Expr, Frame
from everystep.source.objects import dotted, is_a, operation, unwrap
from everystep.source.patterns import Pattern
from everystep.source.places import Place
from everystep.source.tasks import TIMERS
from everystep.source.walk import Walk
from everystep.tools.lint.effects import CLOCK, RANDOM, UUID, effect

_GENERIC = {"process", "run", "step", "task", "do", "work", "execute", "handle", "call", "main"}
_MADE_FROM = {CLOCK: "the time", RANDOM: "randomness", UUID: "randomness"}
_CASES = {"lower", "upper", "title", "casefold", "capitalize", "swapcase"}


def unstable(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        if place.name_node is None or all(len(each.pieces) == 1 for each in place.names):
            continue
        if source := next(_ingredients(place.name_node, place.frame, set()), None):
            yield place.finding(
                "ES201",
                f"this name is made from {source}, so it may change or collide: use a literal, "
                'or fixed text with a stable input, such as f"page {number}"',
            )


def _ingredients(node: ast.AST, frame: Frame, seen: set[Expr]) -> Iterator[str]:
    """The unstable things, such as "the time", that this expression's value is made from."""
    for option in frame.options(node):
        if not is_a(option, Expr) or option in seen:
            continue
        seen.add(option)
        inner, its = option.node, option.frame
        if isinstance(inner, ast.Await):
            # What a step gives is recorded, whatever went into it.
            is_id = isinstance(node, ast.Name) and node.id.split("_")[-1] in ("id", "key")
            if isinstance(inner.value, ast.Call) and not is_id:
                yield from _result(Place.at(inner.value, its))
            continue
        if isinstance(inner, ast.Call):
            callee, method = its.options(inner.func)[0], getattr(inner.func, "attr", "")
            if (what := effect(callee)) in _MADE_FROM:
                yield _MADE_FROM[what]
            elif method in _CASES:
                yield "case conversion"
            elif method in ("replace", "translate", "sub") or dotted(callee) == "re.sub":
                yield "replacement"
            elif dotted(callee) == "builtins.len":
                continue
        for child in ast.iter_child_nodes(inner):
            yield from _ingredients(child, its, seen)


def _result(place: Place) -> Iterator[str]:
    if operation(place.callee) == "now":
        yield "the time"
    elif place.function and place.returns and ast.unparse(place.returns) in ("str", "'str'"):
        yield f"the text that `{place.function.__name__}` returns"


def generic(walked: Walk) -> Iterator[Finding]:
    for place in walked.places:
        for name in [each.pieces[0] for each in place.names if len(each.pieces) == 1]:
            if name.lower().rstrip("0123456789-_ ") in _GENERIC:
                yield place.finding(
                    "ES202",
                    f"{name!r} could name any step, so a later edit may reuse it for other work: "
                    'say what this one does, such as "charge-card"',
                )


def ambiguous(walked: Walk) -> Iterator[Finding]:
    firsts: dict[Pattern, Place] = {}
    for place in walked.places:
        # With several options for the name, each may well have its own function.
        if len(place.names) != 1 or not place.names[0].has_words or not place.function:
            continue
        first = firsts.setdefault(place.names[0], place)
        if first.function and unwrap(first.function) is not unwrap(place.function):
            yield place.finding(
                "ES203",
                f"{'{}'.join(place.names[0].pieces)!r} names `{place.function.__name__}` here and "
                f"`{first.function.__name__}` at {first.where}: give each function its own name",
            )


def unnamed(walked: Walk) -> Iterator[Finding]:
    parks = next(filter(_parks, walked.places), None)
    for place in walked.places:
        if parks and place.unnamed:
            yield place.finding(
                "ES205",
                f"`{place.text}` is keyed by its position, and the workflow parks at "
                f'{parks.where}, so an edit can block live runs: add everystep_id="..."',
            )


def _parks(place: Place) -> bool:
    if place.library in TIMERS:
        time = place.argument(*TIMERS[place.library])
        return time is not None and not (isinstance(time, ast.Constant) and not time.value)
    return place.kind in ("answering", "child", "sleep", "receive") or (
        place.is_leg and place.kind == "@workflow"
    )
