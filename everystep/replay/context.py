"""What a body or a step can know about its run."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from structlog.typing import FilteringBoundLogger

from everystep import codec
from everystep.errors import EverystepError, UnstorableValue
from everystep.logs import run_logger
from everystep.model import ids
from everystep.model.heartbeats import Heartbeats
from everystep.replay import branch, frames, state
from everystep.replay.branch import Branch
from everystep.replay.outcomes import Outcomes
from everystep.replay.replay import Replay
from everystep.replay.requests import Attempt, Request
from everystep.replay.scopes import Scope


class Context:
    """The run, and the step if there is one, that the calling code is part of."""

    connection: Any = None
    execution: int | None = None  # see `Publish.execution`. Set when the step first publishes

    def __init__(self, replay: Replay, scope: Scope) -> None:
        self._replay = replay
        self._scope = scope
        self.step_id: str | None = None
        """The step's key; None in a body."""
        self.attempt = 1
        """1, plus the attempts of this step that have failed."""

    @property
    def run_id(self) -> str:
        """The id of the run."""
        return self._replay.facts.id

    @property
    def scheduled_at(self) -> datetime | None:
        """The time of the tick that started this run, in UTC. None if no schedule did."""
        moment = self._replay.facts.scheduled_at
        return None if moment is None else datetime.fromtimestamp(moment, UTC)

    @property
    def resources(self) -> Any:
        """What the engine was given as `resources`."""
        return self._replay.facts.resources

    @property
    def db(self) -> Any:
        """The connection or session whose writes commit with this step's outcome."""
        if self.connection is None:
            raise EverystepError("context.current().db exists only in a @step(transaction=True)")
        return self.connection

    @property
    def idempotency_key(self) -> str:
        """A UUID that is the same on every attempt of this step, and for nothing else."""
        replay = self._replay
        original = replay.history.renaming.original
        key = self._scope.prefix if self.step_id is None else original(self.step_id)
        return ids.idempotency_key(replay.facts.history, key)

    @property
    def outcomes(self) -> Outcomes:
        """All that finished before this point, by key."""
        return Outcomes(self._replay.seen, self._scope, self._replay.scopes)

    @property
    def replaying(self) -> bool:
        """Whether the body is passing recorded work again. Never in a step."""
        return self.step_id is None and self._replay.is_replaying

    @property
    def log(self) -> FilteringBoundLogger:
        """A structlog logger that names the run, and is silent while the body is replaying."""
        step = {} if self.step_id is None else {"step_id": self.step_id}
        return run_logger(lambda: self.replaying, run_id=self.run_id, **step)

    def publish(self, value: Any, *, keep: bool = True) -> None:
        """Report progress to `handle.watch()`. It is durable no later than the next outcome.

        With `keep=False`, as for a model's tokens, it is deleted once this step has an outcome.
        """
        if not keep and self.step_id is None:
            self._replay.halt("publish(keep=False) lasts as long as a step, so call it in one")
        if publish := self._replay.facts.publish:
            try:
                publish(value, self, keep)
            except codec.SecretValue as error:
                if self.step_id is not None:
                    raise
                self._replay.halt(f"the body published a bad value: {error}")

    def set(self, name: str, value: Any) -> None:
        """Keep a value for `handle.get`. It is durable no later than the next outcome."""
        self._change(state.set_value, name, value)

    def tag(self, /, **tags: str) -> None:
        """Add tags to the run, or replace their values. They are as durable as `set`."""
        self._change(state.set_tags, tags)

    def _change(self, change: Callable[..., None], *args: Any) -> None:
        """Apply `set` or `tag`. In a body, a bad value blocks the run instead of raising.

        A replay may skip the change, so an exception that the body caught would not recur.
        """
        in_step = self.step_id is not None
        try:
            change(self._replay, in_step, *args)
        except (TypeError, ValueError, UnstorableValue) as error:
            if in_step:
                raise
            self._replay.halt(f"{frames.blame(frames.running())[0]}: {error}")

    def heartbeat(self, checkpoint: Any = None) -> None:
        """Say that the step is alive. A checkpoint, for its next attempt, is durable in a second.

        In a thread, it raises `Cancelled` once the attempt is to stop.
        """
        self._replay.halt("heartbeat() is for a step. A body's progress is its steps' outcomes")

    @property
    def checkpoint(self) -> Any:
        """The newest checkpoint that an earlier attempt gave to `heartbeat`, or None."""
        return None


class StepContext(Context, Heartbeats):
    def __init__(self, request: Request, attempt: Attempt) -> None:
        self._replay = request.branch.replay
        self._scope = request.scope
        self._began_at = request.began_at
        self.step_id = request.key
        self.attempt = attempt.number
        self.once = attempt.spec.once

    @property
    def outcomes(self) -> Outcomes:
        replay = self._replay
        return Outcomes(replay.seen, self._scope, replay.scopes, self.step_id, self._began_at)

    @property
    def checkpoint(self) -> Any:
        return self.inherited

    def heartbeat(self, checkpoint: Any = None) -> None:
        allowed = self._replay.facts.allowed
        self.beat(None if checkpoint is None else encode_checkpoint(self, checkpoint, allowed))


def encode_checkpoint(
    context: Context, checkpoint: Any, allowed: codec.Allowed = codec.USUAL
) -> str:
    if context.connection is not None:
        raise EverystepError(
            f"the step {context.step_id!r} is transactional, so a checkpoint would outlive the "
            "writes that it stands for. Call heartbeat() without one, or split the step"
        )
    return codec.encode(checkpoint, allowed)


def current() -> Context:
    """The context of the running body or step."""
    found = branch.current.get()
    if isinstance(found, Context):
        return found
    if isinstance(found, Branch):
        return Context(found.replay, found.scope)
    raise EverystepError(
        "context.current() works only in a workflow's body or a step of a run. To test a step "
        "alone, use everystep.testing.step_context"
    )
