"""The Python frames of a body, which say where in the user's code a task is."""

import asyncio
import gc
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any

from everystep.source import replacement

PLUMBING = "everystep", "asyncio", "anyio"
# Tasks that these frameworks create share their creator's scope, so that no key changes with a
# framework's next release. They are listed by name, because where a package is installed differs
# between machines.
FRAMEWORKS = (
    "pydantic_ai", "pydantic_ai_harness", "pydantic_graph", "langgraph", "langchain_core", "agents",
)  # fmt: skip
NOWHERE = "the body"
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# The functions that resume a task, each with its module. Their callers are no part of the body.
_DRIVERS = {"run_ready": f"{__package__}.loop", "guarded": f"{__package__}.guard"}
_ANYIO_IO = re.compile(r"[Ss]ocket|thread|[Pp]rocess|connect_|Stream(Read|Writ)erWrapper")
_FRAMED = CoroutineType, GeneratorType, AsyncGeneratorType
_HIDING = "coroutine_wrapper", "async_generator_asend", "async_generator_athrow", "anext_awaitable"


def package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_in_framework(frame: FrameType) -> bool:
    return package(frame) in FRAMEWORKS and frame.f_code.co_filename.startswith(_LIBRARIES)


def outside_frameworks(frames: Iterable[FrameType]) -> Iterator[FrameType]:
    """All but those of an installed agent framework, and those of contextlib that it has called."""
    is_inside = False
    for frame in frames:
        if package(frame) != "contextlib":
            is_inside = is_in_framework(frame)
        if not is_inside:
            yield frame


def running(innermost: FrameType | None = None) -> list[FrameType]:
    """The frames of the task that is executing, outermost first."""
    found = []
    frame: FrameType | None = innermost or sys._getframe(1)
    while frame is not None:
        if _DRIVERS.get(frame.f_code.co_name, "") == frame.f_globals.get("__name__"):
            break
        found.append(frame)
        frame = frame.f_back
    found.reverse()
    return found


def awaitables(awaited: Any) -> Iterator[Any]:
    """A suspended coroutine, what it awaits, what that awaits, and so on."""
    while awaited is not None:
        yield awaited
        if type(awaited) is CoroutineType:
            awaited = awaited.cr_await
        elif type(awaited) is GeneratorType:
            awaited = awaited.gi_yieldfrom
        elif type(awaited) is AsyncGeneratorType:
            awaited = awaited.ag_await
        elif type(awaited).__name__ in _HIDING:  # only the garbage collector can see inside these
            awaited = next(iter(gc.get_referents(awaited)), None)
        else:
            return


def frame_of(awaited: Any) -> FrameType | None:
    if not isinstance(awaited, _FRAMED):
        return None
    names = "cr_frame", "gi_frame", "ag_frame"
    return next(filter(None, (getattr(awaited, name, None) for name in names)), None)


def suspended(coroutine: Any) -> list[FrameType]:
    """The frames of a task that is waiting, outermost first."""
    return [frame for each in awaitables(coroutine) if (frame := frame_of(each))]


def is_in_anyio_io(coroutine: Any) -> bool:
    """Has this task yielded inside a function of anyio's that uses a socket, thread or process?

    anyio does that I/O without asking the loop for it, but always yields to the loop first.
    """
    return any(
        _ANYIO_IO.search(frame.f_code.co_qualname)
        for frame in suspended(coroutine)
        if frame.f_globals.get("__name__") == "anyio._backends._asyncio"
    )


def release_future(coroutine: Any) -> None:
    """Undo a suspended coroutine's await of a future, or nobody could await that again."""
    *_, innermost = awaitables(coroutine)
    for future in filter(asyncio.isfuture, gc.get_referents(innermost)):
        future._asyncio_future_blocking = False


def blame(*tasks: Iterable[FrameType]) -> tuple[str, str]:
    """The user's innermost line, and the library function that it called ("" if none).

    Each argument is one task's frames, and comes after those of the task that created it.
    """
    place, called, home = NOWHERE, "", None
    for frames in tasks:
        called = ""
        for frame in frames:
            owner, code = package(frame), frame.f_code
            if owner == "everystep":
                continue
            home = home or owner
            if owner == home or not code.co_filename.startswith(_LIBRARIES):
                place, called = f"{code.co_filename}:{frame.f_lineno}", ""
            elif not called:
                called = f"{owner}.{code.co_qualname.split('.')[0]}"
    return place, called


def explain_foreign(*tasks: Iterable[FrameType]) -> str:
    """Why a body may not do what these frames were about to, and what to write instead."""
    place, called = blame(*tasks)
    return (
        f"{place}: {called or 'this await'} reaches outside the run and is not recorded, so a "
        f"workflow's body may not use it: {replacement(called)}"
    )
