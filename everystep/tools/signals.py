"""Handling SIGINT and SIGTERM in this process, but not in those that it forks."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_Handler = Callable[[int, FrameType | None], object]
_STOPS = signal.SIGINT, signal.SIGTERM

_installed: list[tuple[_Handler, dict[signal.Signals, Any]]] = []  # each with those it replaced
_forking = threading.local()


@contextmanager
def handling_stops(handler: _Handler) -> Iterator[None]:
    """Only the main thread may call this."""
    before = {number: signal.getsignal(number) for number in _STOPS}
    _installed.append(entry := (handler, before))
    try:
        for number in _STOPS:
            signal.signal(number, handler)
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
        _installed.remove(entry)


def _hold_signals() -> None:
    """Python drops a signal that reaches a child before its hooks have run."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)


def _release_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _restore_in_child() -> None:
    """Our handlers only tell an event loop to stop, and that loop does not run in a child."""
    for handler, before in reversed(_installed):
        for number, earlier in before.items():
            if signal.getsignal(number) is handler:
                signal.signal(number, earlier)
    _release_signals()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_signals, after_in_parent=_release_signals, after_in_child=_restore_in_child
    )
