"""What a step's code and its worker tell each other while it runs, from any thread."""

import threading
import time
from typing import Any

from everystep.model.cancelled import Cancelled


class Heartbeats:
    """A base of the step's context. Its defaults are the class's, so other steps set nothing."""

    inherited: Any = None  # the checkpoint of an earlier attempt
    saved: str | None = None  # this attempt's newest, as it will be stored
    heartbeat_at = 0.0
    _is_dropped = False
    _stopped_by: int | None = None  # the event loop's thread

    def beat(self, checkpoint: str | None) -> None:
        if checkpoint is not None and not self._is_dropped:
            self.saved = checkpoint
        self.heartbeat_at = time.monotonic()
        # On the loop, the step's task has been cancelled, and may be saving its place as it ends.
        if self._stopped_by not in (None, threading.get_ident()):
            raise Cancelled("the step is to stop")

    def stop(self, *, is_dropped: bool) -> None:
        """Tell its threads. If its result is dropped, then so are any further checkpoints."""
        self._stopped_by, self._is_dropped = threading.get_ident(), is_dropped
