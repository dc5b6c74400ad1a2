"""`step_context`: a context for a step that is tested without a run."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from everystep import codec
from everystep.model.records import DONE, FAILED, Record
from everystep.replay import state
from everystep.replay.branch import current
from everystep.replay.context import Context, encode_checkpoint
from everystep.replay.outcomes import Outcomes


class StepContext(Context):
    """What `context.current()` gives inside `step_context`."""

    run_id = ""
    resources: Any = None
    idempotency_key = ""
    outcomes = Outcomes({})
    replaying = False
    scheduled_at: datetime | None = None
    checkpoint: Any = None

    def __init__(self, step_id: str, attempt: int, db: Any) -> None:
        self.step_id, self.attempt, self.connection = step_id, attempt, db
        self.published: list[Any] = []
        self.state: dict[str, Any] = {}
        self.tags: dict[str, str] = {}
        self.heartbeats: list[Any] = []

    def set(self, name: str, value: Any) -> None:
        self.state[name] = codec.decode(state.encoded(name, value)[name])

    def tag(self, /, **tags: str) -> None:
        self.tags = state.with_tags(self.tags, tags)

    def heartbeat(self, checkpoint: Any = None) -> None:
        text = "null" if checkpoint is None else encode_checkpoint(self, checkpoint)
        self.heartbeats.append(codec.decode(text))

    def publish(self, value: Any, *, keep: bool = True) -> None:
        self.published.append(codec.decode(codec.encode(value)))


def _record(key: str, value: Any) -> Record:
    if isinstance(value, Exception):
        return Record(0, key, FAILED, key, 0, codec.encode_error(value))
    return Record(0, key, DONE, key, 0, codec.encode(value))


@contextmanager
def step_context(
    *,
    run_id: str = "test-run",
    step_id: str = "1",
    attempt: int = 1,
    resources: Any = None,
    db: Any = None,
    outcomes: Mapping[str, Any] | None = None,
    idempotency_key: str | None = None,
    scheduled_at: datetime | None = None,
    checkpoint: Any = None,
) -> Iterator[StepContext]:
    """Let a step that reads its context be awaited directly.

    `outcomes` maps keys to results, or to exceptions for steps that failed. What the step publishes
    is collected in the context's `published`, and what it gives `heartbeat` in `heartbeats`.
    """
    context = StepContext(step_id, attempt, db)
    context.run_id, context.resources = run_id, resources
    context.idempotency_key = idempotency_key or str(uuid.uuid4())
    context.outcomes = Outcomes({key: _record(key, each) for key, each in (outcomes or {}).items()})
    context.checkpoint = codec.decode(codec.encode(checkpoint))
    context.scheduled_at = scheduled_at
    token = current.set(context)
    try:
        yield context
    finally:
        current.reset(token)
