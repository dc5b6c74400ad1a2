"""What `Sandbox.crash_everywhere` does to a run, and what it reports."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

from everystep.model.claims import Claim
from everystep.model.exits import Exit, Leave
from everystep.model.records import DONE, FAILED, Record
from everystep.worker.observer import Observer


@dataclass
class CrashReport:
    """What `crash_everywhere` saw. A child run's keys are written `workflow/key`."""

    result: Any = None
    error: Exception | None = None
    """What the run raised, the same way each time."""
    answers: list[Any] = field(default_factory=list)
    """The answers to its asks, in order. For an ask that raised, the exception."""
    crashes: int = 0
    repeated: set[str] = field(default_factory=set)
    """Steps that a crash made run twice, and that must therefore be idempotent."""
    blocked: set[str] = field(default_factory=set)
    """Keys at which a crash left the run in doubt, for an operator to resolve."""


class Crasher(Observer):
    """Crashes one run and its descendants once at each commit."""

    def __init__(self) -> None:
        self.target("", None, CrashReport())

    def target(
        self, root: str, when: Literal["before", "after"] | None, report: CrashReport
    ) -> None:
        """Start afresh on the run `root`. With `when` as None, watch it but do not crash it."""
        self._root, self._when, self._report = root, when, report
        self._family = {root}
        self._hit: set[tuple[Any, ...]] = set()
        self._attempts: Counter[tuple[str, str, int]] = Counter()
        self.dropped: dict[tuple[str, str], Record] = {}  # outcomes that a crash hid
        self.in_doubt: dict[str, tuple[Claim, list[str]]] = {}
        self.problem: str | None = None  # why the code blocked one of the runs

    def name(self, run: Claim, key: str) -> str:
        return key if run.id == self._root else f"{run.workflow}/{key}"

    def claimed(self, run: Claim) -> None:
        if run.parent in self._family:
            self._family.add(run.id)

    def attempting(
        self, run: Claim, key: str, name: str, attempt: int
    ) -> AbstractContextManager[object]:
        if run.id in self._family:
            self._attempts[run.history, key, attempt] += 1
            if self._attempts[run.history, key, attempt] > 1:
                self._report.repeated.add(self.name(run, key))
        return nullcontext()

    def crashes(self, run: Claim, when: Literal["before", "after"], write: Record | Exit) -> bool:
        if when != self._when or run.id not in self._family:
            return False
        place: tuple[Any, ...]
        if isinstance(write, Record):
            place = run.history, write.key, write.kind
            if write.kind in (DONE, FAILED):
                self.dropped[run.id, write.key] = write
        else:
            place = run.history, type(write), *(getattr(write, "waiting_on", None) or ())
        if place in self._hit:
            return False
        self._hit.add(place)
        self._report.crashes += 1
        return True

    def left(self, run: Claim, how: Exit | None) -> None:
        if not (isinstance(how, Leave) and how.block and run.id in self._family):
            return
        if how.block.reason in ("code", "arguments"):
            self.problem = how.block.message
        elif how.block.reason == "doubt" and self._when:
            self.in_doubt[run.id] = run, how.block.keys
