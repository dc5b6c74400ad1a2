"""The one hook that traces, metrics and the test kit use."""

from contextlib import AbstractContextManager, nullcontext
from typing import Literal

from everystep.model.claims import Claim
from everystep.model.exits import Exit
from everystep.model.records import Record
from everystep.replay.requests import StepSpec


class Observer:
    """Every method is called on the event loop, only for live work, and must not block."""

    def carrier(self, parent: Claim | None) -> str | None:
        """Text to store with a run that a caller, or else `parent`, is starting."""
        return None

    def claimed(self, run: Claim) -> None:
        """This worker begins a pass over the run. A `trace` that is set here is kept."""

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
