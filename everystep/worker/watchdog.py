"""Watches the event loop from a thread, and stops a body that never gives it back."""

import asyncio
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar

from everystep.logs import log
from everystep.replay import frames, guard
from everystep.replay.halting import Halt
from everystep.replay.interpreter import Interpreter
from everystep.worker import collector

WARN_AFTER = 5.0
SPIN_LIMIT = 15.0  # for a body between one record and the next
TICK = 0.25
# A turn this long cannot go without the cycle collector. A shorter one may be starting a wide fork,
# whose cost the collector would double.
COLLECT_AFTER = 2.0
_DEBUGGERS = ("bdb", "pdb", "pydevd", "_pydevd_bundle", "debugpy")

T = TypeVar("T")


class Watchdog:
    def __init__(self) -> None:
        self.unstoppable: Interpreter | None = None  # a body that has outlasted every `Halt`
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._stopping = threading.Event()
        self._pinged: float | None = None
        self._body: Interpreter | None = None
        self._is_halting = False
        self._halting = threading.Lock()

    def lag(self) -> float:
        """For how long the event loop has not answered."""
        pinged = self._pinged
        return 0 if pinged is None else time.monotonic() - pinged

    @property
    def is_in_body(self) -> bool:
        """Is the loop running a body? Then it will come back, or that body is `unstoppable`."""
        return self._body is not None

    def watch(
        self, body: Interpreter, action: Callable[[Interpreter, T], None], argument: T
    ) -> None:
        """Run a body's code, inside the guard. A `Halt` can land nowhere but in here."""
        try:
            try:
                self._body = body
                action(body, argument)
            finally:
                self._body = None
                if self._is_halting:
                    self._stop_halting()
        except Halt:
            self._body = None
            self._stop_halting()

    def _stop_halting(self) -> None:
        with self._halting:
            _raise_in(self._thread, None)
            self._is_halting, self.unstoppable = False, None
        if sys.gettrace() is _halt_at_next_line:
            sys.settrace(None)

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        has_warned, position = False, None
        spun = 0.0  # counted in ticks, so that a pause of the whole process does not count
        while not (self._stopping.wait(TICK) or self._loop.is_closed()):
            if self._pinged is None:
                has_warned, position = False, None
                self._ping()
                continue
            if self.lag() > COLLECT_AFTER:
                collector.resume()
            before, position = position, self._position()
            spun = spun + TICK if position is not None and position == before else 0
            if spun >= SPIN_LIMIT:
                self._halt(is_in_vain=spun >= 2 * SPIN_LIMIT)
            if (lag := self.lag()) > WARN_AFTER and not has_warned:
                has_warned = True
                advice = "make a step that blocks a plain def, so that it runs in a thread"
                if body := self._body:
                    advice = f"the body of {body.facts.workflow.name!r} is slow: use a step"
                log.warning("worker.loop_blocked", seconds=round(lag, 1), advice=advice)

    def _position(self) -> tuple[int, int] | None:
        """The running body and its progress. A long replay keeps moving, and so is no spin."""
        body = self._body
        return None if body is None else (id(body), body.delivered)

    def _halt(self, is_in_vain: bool) -> None:
        body, frame = self._body, sys._current_frames()[self._thread]
        if body is None or _is_being_debugged(frame):
            return
        if not self._is_halting:
            body.stop(
                f"{guard.place(frame)}: the body ran for {SPIN_LIMIT:g} s without awaiting "
                "anything, which holds up its whole worker. If it waits for something to change, "
                "await a step and a sleep in that loop. Put long work in a step"
            )
        with self._halting:
            self._is_halting = True  # first, so that `watch` cannot end without seeing it
            if self._body is body:
                _raise_in(self._thread, _TracingHalt)
                self.unstoppable = body if is_in_vain else None

    def _ping(self) -> None:
        self._pinged = time.monotonic()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._pong)

    def _pong(self) -> None:
        self._pinged = None


class _TracingHalt(Halt):
    """A `Halt` that, once raised in the body's thread, makes each further line raise another.

    That stops a body which catches it and goes on spinning.
    """

    def __init__(self) -> None:
        if sys.gettrace() is None:
            sys.settrace(_halt_at_next_line)
            for frame, _ in traceback.walk_stack(sys._getframe(1)):
                if frame.f_code is Watchdog.watch.__code__:
                    break
                frame.f_trace = _halt_at_next_line if _is_users(frame) else None


def _halt_at_next_line(frame: FrameType, event: str, _: object) -> Any:
    if event == "call":
        return None
    if event == "line" and not isinstance(sys.exception(), Halt):
        raise Halt
    return _halt_at_next_line


def _is_users(frame: FrameType) -> bool:
    return frames.package(frame) not in ("everystep", "asyncio")


def _is_being_debugged(frame: FrameType) -> bool:
    return any(frames.package(each) in _DEBUGGERS for each, _ in traceback.walk_stack(frame))


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """With None, take back an error that has not landed yet."""
    pending = None if error is None else ctypes.py_object(error)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), pending)
