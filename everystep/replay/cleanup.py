"""Telling whether a task is cleaning up, so that a cancel does not take the cleanup's place.

A `finally` that is reached without an exception leaves no trace at run time, so this reads the
bytecode. A handler lies between a `PUSH_EXC_INFO` and the `COPY, POP_EXCEPT` that ends it on an
error. A `finally` is compiled twice, and only one of the copies is in a handler.
"""

import dis
from bisect import bisect_right
from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise
from types import CodeType, FrameType

from everystep.replay.frames import outside_frameworks

_MAX_CACHED = 4096
_PARTS_OF_AN_AWAIT = "LOAD_CONST", "SEND", "YIELD_VALUE", "RESUME", "JUMP_BACKWARD_NO_INTERRUPT"
_AFTER_AEXIT = 2  # the argument of GET_AWAITABLE


class Cleanup(IntEnum):
    """The kind of cleanup that a task is in, which decides what a cancel spares."""

    NONE = 0
    # In an `except` block, steps and children are spared. Waits are not, as they may last months.
    HANDLER = 1
    EXIT = 2  # in a context manager's exit, everything is spared
    FINALLY = 3  # in a `finally` block, everything is spared


# A cache by `id(code)`, since hashing a code object reads all of it. Each entry holds on to its
# code, so that the id cannot be reused.
_read: dict[int, tuple[CodeType, list[int], list[Cleanup]]] = {}


def cleanup_in(frames: Iterable[FrameType], *, exits: bool = True) -> Cleanup:
    """The strongest kind of cleanup in these frames. Without `exits`, `EXIT` does not count."""
    deepest = Cleanup.NONE
    # A framework may do its main work in an exit: that is where pydantic-ai calls tools.
    for frame in outside_frameworks(frames):
        code = frame.f_code
        if exits and code.co_name == "__aexit__":
            deepest = max(deepest, Cleanup.EXIT)
        if code.co_exceptiontable:
            _, offsets, kinds = _read.get(id(code)) or _classify(code)
            kind = kinds[bisect_right(offsets, frame.f_lasti) - 1]
            if kind > deepest and (exits or kind is not Cleanup.EXIT):
                deepest = kind
    return deepest


def _classify(code: CodeType) -> tuple[CodeType, list[int], list[Cleanup]]:
    """Work out, and cache, the kind of cleanup at each instruction's offset."""
    instructions = list(dis.get_instructions(code))
    depths = _handler_depths(code, instructions)
    # The instructions at which an await is suspended go with the one that began it.
    leaders: list[dis.Instruction] = []
    for each in instructions:
        follows = leaders and each.opname in _PARTS_OF_AN_AWAIT
        leaders.append(leaders[-1] if follows else each)
    copies: dict[object, set[int]] = {}
    for each in leaders:
        copies.setdefault((each.positions, each.opname, each.arg), set()).add(depths[each.offset])
    kinds = []
    for each in leaders:
        if each.opname == "GET_AWAITABLE" and each.arg == _AFTER_AEXIT:
            kinds.append(Cleanup.EXIT)
        elif len(copies[each.positions, each.opname, each.arg]) > 1:
            kinds.append(Cleanup.FINALLY)
        else:
            kinds.append(Cleanup.HANDLER if depths[each.offset] else Cleanup.NONE)
    if len(_read) == _MAX_CACHED:
        _read.clear()
    _read[id(code)] = found = code, [each.offset for each in instructions], kinds
    return found


def _handler_depths(code: CodeType, instructions: list[dis.Instruction]) -> dict[int, int]:
    """For each offset, how many handlers it is in: those that an exception there would leave."""
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    targets = {at: entry.target for entry in entries for at in range(entry.start, entry.end, 2)}
    change = {}
    for each, following in pairwise(instructions):
        if each.opname == "PUSH_EXC_INFO":
            change[each.offset] = -1
        elif (each.opname, following.opname) == ("COPY", "POP_EXCEPT"):
            change[each.offset] = 1
    depths = {}
    for each in instructions:
        depth, at = 0, each.offset
        while at in targets:
            at = targets[at]
            depth += change.get(at, 0)
        depths[each.offset] = depth
    return depths
