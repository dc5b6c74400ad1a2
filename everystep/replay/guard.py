"""Keeps bodies away from the real event loop, whose work would not be recorded."""

import asyncio
import sys
from asyncio.tasks import _enter_task, _leave_task
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from everystep.replay import frames

T = TypeVar("T")
R = TypeVar("R")

_get_loop, _set_loop = asyncio._get_running_loop, asyncio._set_running_loop


def _never_finalize(generator: object) -> None:
    """Do nothing with a dropped async generator. asyncio would close it, and run its steps."""


def guarded(action: Callable[[T], R], argument: T) -> R:
    """Call `action`, which gives bodies their turns, and then put the real loop back."""
    loop, hooks = _get_loop(), sys.get_asyncgen_hooks()
    # From Python 3.14 a thread has one current task, whatever its loop.
    task = loop and asyncio.current_task(loop)
    if loop and task:
        _leave_task(loop, task)
    sys.set_asyncgen_hooks(None, _never_finalize)
    try:
        return action(argument)
    finally:
        sys.set_asyncgen_hooks(*hooks)
        _set_loop(loop)
        if loop and task:
            _enter_task(loop, task)


# Inside `guarded`: it is now the turn of the body that has this loop.
switch_to = _set_loop


def place(frame: FrameType) -> str:
    """The user's line, in the stack of a body that is executing."""
    return frames.blame(frames.running(frame))[0]
