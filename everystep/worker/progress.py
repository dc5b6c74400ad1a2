"""`context.current().publish`."""

import asyncio
import threading
from typing import Any

from everystep import codec
from everystep.model.claims import Claim
from everystep.replay.context import Context
from everystep.replay.interpreter import Interpreter
from everystep.worker.outbox import Outbox


class Publisher:
    """Puts published values in the outbox.

    A body's value is marked with the number of records that the body has had. A replay uses that to
    tell which values were published already, so that none is lost or repeated.
    """

    __slots__ = ("_claim", "_loop", "_outbox", "_thread", "interpreter")
    interpreter: Interpreter  # set before the body runs

    def __init__(self, claim: Claim, outbox: Outbox, loop: asyncio.AbstractEventLoop) -> None:
        self._claim = claim
        self._outbox = outbox
        self._loop = loop
        self._thread = threading.get_ident()

    def __call__(self, value: Any, publisher: Context, keep: bool) -> None:
        if publisher.step_id is None:
            if self._is_replayed() or self.interpreter.closed or self.interpreter.block:
                return
            self._outbox.progress_position = self.interpreter.delivered
        text = codec.encode(value, self.interpreter.facts.allowed)
        if threading.get_ident() == self._thread:
            self._add(text, publisher, keep)
        else:
            self._loop.call_soon_threadsafe(self._add, text, publisher, keep)

    def _is_replayed(self) -> bool:
        interpreter, claim = self.interpreter, self._claim
        # `resume` sets records aside, so the count says nothing once this pass has written.
        has_written = self._outbox.seq != interpreter.last_seq
        if interpreter.delivered <= claim.progress_position and not has_written:
            return True
        # Only a crash can leave a body's publishing behind its records.
        return interpreter.is_behind() and not claim.crashes

    def _add(self, text: str, publisher: Context, keep: bool) -> None:
        step_id = publisher.step_id
        if step_id is not None and publisher.execution is None:
            publisher.execution = self._outbox.progress_seq + 1
        self._outbox.publish(step_id, publisher.attempt, text, publisher.execution, keep)
