"""`context.current().publish`."""

import asyncio
import threading
from typing import Any

from everystep import codec
from everystep.model.claims import Claim
from everystep.model.commands import Publish
from everystep.replay.interpreter import Interpreter
from everystep.worker.outbox import Outbox


class Publisher:
    """A body's publishing is placed by how many records it has had, so none is lost or repeated."""

    __slots__ = ("_claim", "_loop", "_outbox", "_position", "_seq", "_thread", "interpreter")
    interpreter: Interpreter  # set before the body runs

    def __init__(self, claim: Claim, outbox: Outbox, loop: asyncio.AbstractEventLoop) -> None:
        self._claim = claim
        self._outbox = outbox
        self._loop = loop
        self._thread = threading.get_ident()
        self._seq = claim.progress_seq
        self._position = claim.progress_position

    def __call__(self, value: Any, step_id: str | None, attempt: int) -> None:
        if step_id is None:
            if self._is_replayed() or self.interpreter.closed or self.interpreter.block:
                return
            self._position = self.interpreter.delivered
        if threading.get_ident() == self._thread:
            self._add(codec.encode(value), step_id, attempt)
        else:
            self._loop.call_soon_threadsafe(self._add, codec.encode(value), step_id, attempt)

    def _is_replayed(self) -> bool:
        interpreter, claim = self.interpreter, self._claim
        # `resume` sets records aside, so the count says nothing once this pass has written.
        has_written = self._outbox.seq != interpreter.last_seq
        if interpreter.delivered <= claim.progress_position and not has_written:
            return True
        # Only a crash can leave a body's publishing behind its records.
        return interpreter.is_behind() and not claim.crashes

    def _add(self, text: str, step_id: str | None, attempt: int) -> None:
        self._seq += 1
        self._outbox.add_command(Publish(self._seq, self._position, step_id, attempt, text))
