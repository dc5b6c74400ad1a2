"""Changes to a worker process, made before its engine starts."""

import time

from everystep.worker import watchdog


def _shift_clock(seconds: int) -> None:
    true = time.time_ns
    time.time_ns = lambda: true() + seconds * 10**9
    time.time = lambda: time.time_ns() / 1e9


def clock_ahead() -> None:
    _shift_clock(120)


def clock_behind() -> None:
    _shift_clock(-120)


def warn_sooner() -> None:
    watchdog.WARN_AFTER = 1
