"""Keeps a body away from the event loop, whose work would not be recorded."""

import asyncio
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any, NoReturn, TypeVar

from everystep.replay.branch import Branch
from everystep.replay.calls import current, discard
from everystep.source import replacement

T = TypeVar("T")
R = TypeVar("R")

_get_loop, _set_loop = asyncio._get_running_loop, asyncio._set_running_loop
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_TASK_USERS = ("asyncio", "anyio", "sniffio", "aiohttp", "async_timeout")


class _Trap:
    """Stands in for the running loop. `gather` and the like act before they yield anything."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        def spring(*args: object, **kwargs: object) -> NoReturn:
            discard(args)
            _halt(sys._getframe(1))

        return spring

    def __hash__(self) -> int:
        # `current_task()` only hashes the loop. Logging may ask; task groups and timeouts may not.
        frame = sys._getframe(1)
        if _package(frame) in _TASK_USERS:
            _halt(frame)
        return 0


_TRAP: Any = _Trap()


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).split(".")[0]


def _halt(innermost: FrameType) -> NoReturn:
    branch = current.get()
    if type(branch) is not Branch:
        raise RuntimeError("the event loop is not available while a workflow's body runs")
    frames = []
    for frame, _ in traceback.walk_stack(innermost):
        if frame.f_globals.get("__name__") == "everystep.replay.interpreter":
            break
        frames.append(frame)
    branch.run.halt(explain(reversed(frames)))


def awaited_frames(body: Any) -> Iterator[FrameType]:
    """The frames of a suspended coroutine, outermost first."""
    while frame := getattr(body, "cr_frame", None) or getattr(body, "gi_frame", None):
        yield frame
        body = getattr(body, "cr_await", None) or getattr(body, "gi_yieldfrom", None)


def explain(frames: Iterable[FrameType]) -> str:
    """Name the user's line, what it called, and what to write instead."""
    place, called, home = "the body", None, None
    for frame in frames:
        package, code = _package(frame), frame.f_code
        if package == "everystep" and home is None:
            continue
        home = home or package
        if package == home or not (
            code.co_filename.startswith(_LIBRARIES) or package == "everystep"
        ):
            place, called = f"{code.co_filename}:{frame.f_lineno}", None
        elif called is None:
            called = f"{package}.{code.co_qualname.split('.')[0]}"
    return (
        f"{place}: {called or 'this await'} is not recorded, so a workflow's body may not use it: "
        f"{replacement(called or '')}"
    )


def _never_finalize(generator: object) -> None:
    """The loop would finish a dropped async generator in a task, where its steps would run."""


def guarded(action: Callable[[T], R], argument: T) -> R:
    loop, hooks = _get_loop(), sys.get_asyncgen_hooks()
    _set_loop(_TRAP)
    sys.set_asyncgen_hooks(None, _never_finalize)
    try:
        return action(argument)
    finally:
        sys.set_asyncgen_hooks(*hooks)
        _set_loop(loop)
