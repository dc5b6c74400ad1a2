"""The geometry of the overview's plot, in percent of its size."""

from itertools import count
from typing import NamedTuple

from everystep.views import Overview, Period


class Column(NamedTuple):
    period: Period
    x: float
    parts: list[tuple[str, float, float]]  # status, top and height


class Plot:
    def __init__(self, report: Overview) -> None:
        periods = report.periods
        self.peak = max(each.done + each.failed + each.cancelled for each in periods)
        rounds = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10))
        self.top: int = next(each for each in rounds if each >= self.peak)
        self.width = round(100 / len(periods), 3)
        self.columns = [self._column(index, each) for index, each in enumerate(periods)]

    def _column(self, index: int, period: Period) -> Column:
        parts, top = [], 100.0
        for status in "failed", "cancelled", "done":
            if runs := getattr(period, status):
                # One failure among thousands must still be seen.
                height = min(max(100 * runs / self.top, 1), top)
                top -= height
                parts.append((status, round(top, 2), round(height, 2)))
        return Column(period, round(index * self.width, 2), parts)
