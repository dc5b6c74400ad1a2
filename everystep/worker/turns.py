"""Gives runs their turns: each body takes its committed records, and its runner acts on that."""

from typing import TYPE_CHECKING

from everystep.replay import guard

if TYPE_CHECKING:
    from everystep.worker.outbox import Answered
    from everystep.worker.runner import Runner


class Turns:
    """Inside `with turns:` they are put off to its end, and share one guard.

    Raising the guard takes system calls, which are a tenth of the cost of a step.
    """

    def __init__(self) -> None:
        self._due: list[Runner] | None = None

    def __enter__(self) -> None:
        self._due = []

    def __exit__(self, *error: object) -> None:
        due, self._due = self._due, None
        if due:
            _take(due)

    def give(self, runner: "Runner") -> None:
        if self._due is None:
            _take([runner])
        else:
            self._due.append(runner)


def _take(due: "list[Runner]") -> None:
    turns = []
    for runner in due:
        try:
            if not runner.over:
                turns.append((runner, runner.collect()))
        except Exception as error:
            runner.on_fault(error)
    for runner, fault in guard.guarded(_feed, turns):
        runner.on_fault(fault)
    for runner in due:
        try:
            if not runner.over:
                runner.act()
        except Exception as error:
            runner.on_fault(error)


def _feed(turns: "list[tuple[Runner, list[Answered]]]") -> "list[tuple[Runner, Exception]]":
    faults = []
    for runner, answers in turns:
        try:
            if not runner.over:
                runner.run.feed(answers)
        except Exception as error:
            faults.append((runner, error))
    return faults
