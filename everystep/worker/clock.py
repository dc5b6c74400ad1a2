"""The database's clock, as far as a worker can tell without asking."""

import math
import time


class DatabaseClock:
    def __init__(self) -> None:
        self._offset = -math.inf

    def now(self) -> float:
        """In epoch seconds. It lags by as much as the quickest reply took."""
        return time.monotonic() + self._offset

    def adjust(self, reading: float, asked_at: float) -> None:
        """Correct the estimate by a `reading` that was taken between `asked_at` and now."""
        least, most = reading - time.monotonic(), reading - asked_at
        if not least <= self._offset <= most:
            self._offset = least
