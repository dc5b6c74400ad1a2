"""The one hook that traces, metrics and the test kit use."""

import asyncio
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

from everystep.logs import log
from everystep.model.claims import Claim
from everystep.model.exits import Exit
from everystep.model.records import Record
from everystep.replay.definitions import StepSpec


class Observer:
    """Every method is called on the event loop, only for live work, and must not block.

    One that raises is logged as `observer.failed`, and harms no run.
    """

    def carrier(self, parent: Claim | None) -> str | None:
        """Text to store with a run that a caller, or else `parent`, is starting."""
        return None

    def claimed(self, run: Claim) -> None:
        """This worker begins a pass over the run. If this sets `run.trace`, that is stored."""

    def attempting(
        self, run: Claim, key: str, name: str, attempt: int
    ) -> AbstractContextManager[object]:
        """Entered around a step's code, in the step's own task."""
        return nullcontext()

    def committed(self, run: Claim, record: Record) -> None:
        """`record.attempt` is above zero if a step's attempt made the record."""

    def left(self, run: Claim, how: Exit | None) -> None:
        """The pass is over. `how` is None if the run was taken away."""

    def substitute(self, spec: StepSpec) -> StepSpec:
        """The step to run in place of this one."""
        return spec

    def crashes(self, run: Claim, when: Literal["before", "after"], write: Record | Exit) -> bool:
        """Whether to drop the pass here, as if its worker had died."""
        return False


_HOOKS = [name for name in vars(Observer) if not name.startswith("_")]


def _overrides(observer: Observer, hook: str) -> bool:
    method = getattr(observer, hook, None)
    return getattr(method, "__func__", None) is not getattr(Observer, hook)


class Observers(Observer):
    """Several observers as one, which never raises."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        observers = tuple(observers)
        # Most hooks are called for every step, and most observers override only some.
        self._of = {hook: [each for each in observers if _overrides(each, hook)] for hook in _HOOKS}

    def _each(self, hook: str, *args: object) -> list[Any]:
        return [_call(observer, hook, *args) for observer in self._of[hook]]

    def carrier(self, parent: Claim | None) -> str | None:
        texts = [text for text in self._each("carrier", parent) if text and isinstance(text, str)]
        return texts[-1] if texts else None

    def claimed(self, run: Claim) -> None:
        self._each("claimed", run)

    def attempting(
        self, run: Claim, key: str, name: str, attempt: int
    ) -> AbstractContextManager[object]:
        return _Around(self._each("attempting", run, key, name, attempt))

    def committed(self, run: Claim, record: Record) -> None:
        for observer in self._of["committed"]:
            _call(observer, "committed", run, record)

    def left(self, run: Claim, how: Exit | None) -> None:
        self._each("left", run, how)

    def substitute(self, spec: StepSpec) -> StepSpec:
        for observer in self._of["substitute"]:
            spec = _call(observer, "substitute", spec) or spec
        return spec

    def crashes(self, run: Claim, when: Literal["before", "after"], write: Record | Exit) -> bool:
        observers = self._of["crashes"]
        return bool(observers) and any(_call(o, "crashes", run, when, write) for o in observers)


class _Around:
    """Context managers that can neither fail a step nor swallow its error."""

    __slots__ = ("_entered", "_managers")

    def __init__(self, managers: list[Any]) -> None:
        self._managers = managers
        self._entered: list[Any] = []

    def __enter__(self) -> None:
        for manager in self._managers:
            if manager is not None and _call(manager, "__enter__", failed=_FAILED) is not _FAILED:
                self._entered.append(manager)

    def __exit__(self, *error: object) -> None:
        for manager in reversed(self._entered):
            _call(manager, "__exit__", *error)


_FAILED = object()


def _call(observer: object, method: str, *args: object, failed: object = None) -> Any:
    try:
        return getattr(observer, method)(*args)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if not any(error is each for each in args):  # not if it only re-raised the step's error
            name = type(observer).__qualname__
            log.error("observer.failed", observer=name, method=method, exc_info=error)
        return failed
