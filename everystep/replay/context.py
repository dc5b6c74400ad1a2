"""What a body or a step can know about its run."""

import uuid
from typing import Any

from everystep.errors import EverystepError
from everystep.model import ids
from everystep.replay import calls
from everystep.replay.branch import Branch
from everystep.replay.outcomes import Outcomes


class Context:
    """The run, and the step if there is one, that the calling code is part of."""

    __slots__ = ("_branch", "_db", "attempt", "step_id")

    def __init__(self, branch: Branch, step_id: str | None = None, attempt: int = 1) -> None:
        self._branch = branch
        self._db: Any = None
        self.step_id = step_id
        """The step's key; None in a body."""
        self.attempt = attempt
        """1, plus the attempts of this step that have failed."""

    @property
    def run_id(self) -> str:
        """The id of the run."""
        return self._branch.run.facts.id

    @property
    def resources(self) -> Any:
        """What the engine was given as `resources`."""
        return self._branch.run.facts.resources

    @property
    def db(self) -> Any:
        """The connection or session whose writes commit with this step's outcome."""
        if self._db is None:
            raise EverystepError("context.current().db exists only in a @step(transaction=True)")
        return self._db

    @property
    def idempotency_key(self) -> str:
        """A UUID that is the same on every attempt of this step, and for nothing else."""
        run = self._branch.run
        original = run.history.renaming.original
        key = self._branch.prefix if self.step_id is None else original(self.step_id)
        return str(uuid.UUID(ids.derived_id(run.facts.history, key), version=4))

    @property
    def outcomes(self) -> Outcomes:
        """All that finished before this point, by key."""
        return Outcomes(self._branch.run.seen, self._branch, self.step_id)

    def publish(self, value: Any) -> None:
        """Report progress to `handle.watch()`. It is durable no later than the next outcome."""
        if publish := self._branch.run.facts.publish:
            publish(value, self.step_id, self.attempt)


def current() -> Context:
    """The context of the running body or step."""
    found = calls.current.get()
    if isinstance(found, Context):
        return found
    if isinstance(found, Branch):
        return Context(found)
    raise EverystepError(
        "context.current() works only in a workflow's body or a step of a run. To test a step "
        "alone, use everystep.testing.step_context"
    )
