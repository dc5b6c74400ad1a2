"""`context.current().publish`."""

import threading
from typing import TYPE_CHECKING, Any

from everystep import codec
from everystep.model.commands import Publish

if TYPE_CHECKING:
    from everystep.worker.runner import Runner


class Publisher:
    """A body's publishing is placed by how many records it has had, so none is lost or repeated."""

    __slots__ = ("_heard", "_runner", "_seq")

    def __init__(self, runner: "Runner") -> None:
        self._runner = runner
        self._seq = runner.claim.progress_seq
        self._heard = runner.claim.progress_position

    def __call__(self, value: Any, step_id: str | None, attempt: int) -> None:
        runner = self._runner
        if step_id is None:
            run, claim = runner.run, runner.claim
            # `resume` sets records aside, so the count says nothing once this pass has written.
            heard = (
                run.delivered <= claim.progress_position
                and runner.outbox.seq == run.history.last_seq
            )
            # Only a crash can leave a body's publishing behind its records.
            replayed = heard or (run.is_behind() and not claim.crashes)
            if replayed or run.closed or run.block:
                return
            self._heard = run.delivered
        if threading.get_ident() == runner.worker.thread:
            self._add(codec.encode(value), step_id, attempt)
        else:
            runner.worker.loop.call_soon_threadsafe(
                self._add, codec.encode(value), step_id, attempt
            )

    def _add(self, text: str, step_id: str | None, attempt: int) -> None:
        if not self._runner.over:
            self._seq += 1
            self._runner.outbox.add_extra(Publish(self._seq, self._heard, step_id, attempt, text))
