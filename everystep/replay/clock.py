"""`loop.time()`: seconds since the body first asked, the same on every pass.

Once a body has asked, its worker stamps the history with the time ahead of later records.
"""

from bisect import bisect_left

from everystep.model.records import Record

_RESOLUTION = 0.005


class BodyClock:
    __slots__ = ("_last_stamped", "_stamps", "_time", "is_watched")

    def __init__(self, stamps: list[Record]) -> None:
        self.is_watched = False
        self._stamps = stamps
        self._time = 0.0
        self._last_stamped = float(stamps[-1].value) if stamps else None

    def read(self, seq: int) -> float:
        """The time when the record `seq` has just been delivered."""
        self.is_watched = True
        stamps = self._stamps
        if count := bisect_left(stamps, seq, key=lambda stamp: stamp.seq):
            self.reach(float(stamps[count - 1].value) - float(stamps[0].value))
        return self._time

    def reach(self, time: float) -> None:
        """Move the clock forward to `time`. It never goes back."""
        self._time = max(self._time, time)

    @property
    def lacks_a_start(self) -> bool:
        """Has the body read the clock, although the history has no stamp to count from?"""
        return self.is_watched and self._last_stamped is None

    def stamp(self, now: float) -> str | None:
        """The value for a new stamp, unless the last one is recent enough."""
        if self._last_stamped is not None and now < self._last_stamped + _RESOLUTION:
            return None
        self._last_stamped = now
        return f"{now:.6f}"
