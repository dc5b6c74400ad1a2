"""Noticing that a body may be going through a set, whose order differs between processes."""

import dis
import gc
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

from everystep.replay import frames

_SET_ITERATOR: type = type(iter(set()))
_MAKERS = "set", "frozenset"
_NOT_THE_USERS = "everystep", "asyncio", *frames.FRAMEWORKS
_MAX_LOOKED_AT = 1_000


def is_in_sight(tasks: Iterable[Any], in_a_loop: bool) -> bool:
    """Do these tasks hold or make a set? With `in_a_loop`, one must also be in a loop."""
    has_set, iterates = False, not in_a_loop
    for task in tasks:
        for awaited in frames.awaitables(task.get_coro()):
            frame = frames.frame_of(awaited)
            if frame is None or frames.is_in_framework(frame):  # they hold sets at every turn
                continue
            iterates = iterates or _is_in_a_loop(frame)
            if frames.package(frame) in frames.PLUMBING:
                continue
            held = [*gc.get_referents(awaited), *gc.get_referents(frame), *frame.f_locals.values()]
            if any(type(each) is _SET_ITERATOR for each in held):
                return True
            inside = _with_contents(frame.f_locals.values())
            has_set = has_set or any(map(_is_unordered, inside)) or _makes_one(frame.f_code)
    return has_set and iterates


def _is_in_a_loop(frame: FrameType) -> bool:
    return any(
        each.argval <= frame.f_lasti <= each.offset
        for each in dis.get_instructions(frame.f_code)
        if "BACKWARD" in each.opname and "NO_INTERRUPT" not in each.opname
    )


def _with_contents(values: Iterable[Any]) -> Iterator[Any]:
    """The values, and the objects that each of them holds directly."""
    for value in values:
        yield value
        if not (callable(value) or type(value).__module__.partition(".")[0] in _NOT_THE_USERS):
            for inner in gc.get_referents(value)[:_MAX_LOOKED_AT]:
                yield inner
                yield from inner.values() if type(inner) is dict else ()


def _is_unordered(value: Any) -> bool:
    """Is this a set whose order may differ between processes? That of ints does not."""
    if not isinstance(value, set | frozenset) or len(value) < 2:
        return False
    return not all(type(each) is int for each in value)


def _makes_one(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return any(
        each.opname == "BUILD_SET" or (each.opname == "LOAD_GLOBAL" and each.argval in _MAKERS)
        for each in dis.get_instructions(code)
    ) or any(map(_makes_one, inner))
