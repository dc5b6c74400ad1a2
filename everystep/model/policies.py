"""Options that users put on steps and workflows."""

import inspect
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any

from everystep.errors import DefinitionError
from everystep.model.ids import check_id

Duration = float | timedelta
ErrorClasses = type[BaseException] | tuple[type[BaseException], ...]

DEFAULT_QUEUE = "default"

# Keeps every deadline inside what both Postgres and `datetime` can hold.
LONGEST = timedelta(days=365_000).total_seconds()


def seconds(duration: Duration, what: str) -> float:
    """A duration as seconds. One that has already passed counts as none."""
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    if isinstance(duration, bool) or not isinstance(duration, int | float):
        raise TypeError(f"{what} takes seconds or a timedelta, not {duration!r}")
    if math.isnan(duration) or duration > LONGEST:
        raise ValueError(f"{what} must be at most 1,000 years, not {duration!r} seconds")
    return max(float(duration), 0.0)


def positive_seconds(duration: Duration | None, what: str) -> float | None:
    if duration is None:
        return None
    if not (length := seconds(duration, what)):
        raise ValueError(f"{what} must be more than zero, not {duration!r}")
    return length


def check_count(count: int, what: str) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or not 0 < count < 2**31:
        raise ValueError(f"{what} must be a whole number from 1 up, not {count!r}")


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def check_not_async(function: object, what: str) -> None:
    if is_async(function):
        raise DefinitionError(
            f"{what} is never awaited, so it takes a plain function, not an async one"
        )


def error_classes(given: Any, what: str) -> tuple[type[BaseException], ...]:
    classes = tuple(given) if isinstance(given, tuple | list | set) else (given,)
    if not all(isinstance(each, type) and issubclass(each, BaseException) for each in classes):
        raise TypeError(f"{what} takes exception classes, not {given!r}")
    return classes


@dataclass(frozen=True)
class Retry:
    """Try a step up to `attempts` times in all.

    `on` is exception classes, or a predicate of the exception. The pause starts at `delay`, grows
    by `factor` up to `max_delay`, and is shortened by up to a quarter at random. `delay` may be a
    function of the exception and the attempt's number, which gives the pause, or None for
    the usual one.
    """

    attempts: int
    _: KW_ONLY
    on: ErrorClasses | Callable[[Exception], bool] = Exception
    delay: Duration | Callable[[Any, int], Duration | None] = 1
    factor: float = 2
    max_delay: Duration | None = None

    def __post_init__(self) -> None:
        check_count(self.attempts, "Retry's attempts")
        if not self.factor >= 1:
            raise ValueError(f"Retry's factor must be 1 or more, not {self.factor!r}")
        if isinstance(self.on, type) or not callable(self.on):
            object.__setattr__(self, "on", error_classes(self.on, "Retry's on"))
        check_not_async(self.on, "Retry's on")
        if callable(self.delay):
            _check_delay_function(self.delay)
        self.pause(1)

    def covers(self, error: Exception) -> bool:
        return isinstance(error, self.on) if isinstance(self.on, tuple) else bool(self.on(error))

    def asked_pause(self, error: BaseException, attempt: int) -> float | None:
        """The pause that a `delay` function chooses for this error, if there is one."""
        asked = self.delay(error, attempt) if callable(self.delay) else None
        return None if asked is None else seconds(asked, "Retry's delay")

    def pause(self, failures: int, asked: float | None = None) -> float:
        """Seconds to wait after this many failures. `asked` is what `asked_pause` gave."""
        cap = LONGEST if self.max_delay is None else seconds(self.max_delay, "Retry's max_delay")
        if asked is not None:  # no jitter: a server that asked for it would refuse an early try
            return min(asked, cap)
        first = 1 if callable(self.delay) else seconds(self.delay, "Retry's delay")
        growth = math.exp(min(math.log(self.factor) * (failures - 1), 100))
        return min(first * growth, cap) * _jitter.uniform(0.75, 1)


def _check_delay_function(function: Callable[..., object]) -> None:
    check_not_async(function, "Retry's delay")
    code = getattr(function, "__code__", None)
    if code and code.co_argcount < 2 and not code.co_flags & inspect.CO_VARARGS:
        raise TypeError("Retry's delay function takes two arguments: the error and the attempt")


# Jitter has its own generator, so that a body which seeds `random` draws the same numbers on every
# pass.
_jitter = random.SystemRandom()


@dataclass(frozen=True)
class Limit:
    """At most `n` at once across all workers or, with `per`, at most `n` starts in any such period.

    `by` gets the call's arguments and returns a key; each key then has its own allowance. All
    definitions that give a limit one `name` share it, and `engine.set_limit` can change it.
    """

    n: int
    per: Duration | None = None
    by: Callable[..., object] | None = None
    _: KW_ONLY
    name: str | None = None

    def __post_init__(self) -> None:
        check_count(self.n, "Limit's n")
        positive_seconds(self.per, "Limit's per")
        if self.by is not None and not callable(self.by):
            raise TypeError(f"Limit's by takes a function of the arguments, not {self.by!r}")
        check_not_async(self.by, "Limit's by")
        if self.name is not None:
            check_id(self.name, "a limit's name")


Limits = Limit | Sequence[Limit] | None
