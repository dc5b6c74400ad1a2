"""What a step's code and its worker tell each other while it runs, from any thread."""

import threading
import time
from typing import Any

from everystep.model.cancelled import Cancelled


class Heartbeats:
    """A base class of `StepContext`.

    The defaults are class attributes, so a step that sends no heartbeat pays nothing for them.
    """

    inherited: Any = None  # the checkpoint of an earlier attempt
    saved: str | None = None  # this attempt's newest checkpoint, encoded
    heartbeat_at = 0.0
    _is_dropped = False
    _stopped_by: int | None = None  # the id of the thread that called `stop`: the event loop's

    def beat(self, checkpoint: str | None) -> None:
        if checkpoint is not None and not self._is_dropped:
            self.saved = checkpoint
        self.heartbeat_at = time.monotonic()
        # Only other threads are stopped this way. A step on the event loop has had its task
        # cancelled already, and may be saving a last checkpoint.
        if self._stopped_by not in (None, threading.get_ident()):
            raise Cancelled("the step is to stop")

    def stop(self, *, is_dropped: bool) -> None:
        """Make the next heartbeat in each of the step's threads raise `Cancelled`.

        With `is_dropped`, the attempt's result will be discarded, and so are further checkpoints.
        """
        self._stopped_by, self._is_dropped = threading.get_ident(), is_dropped
