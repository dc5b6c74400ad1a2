"""The geometry of a run's timeline, in percent of its width.

Steps take milliseconds and waits take days, so long stretches in which no step runs are folded.
"""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from everystep.tools.presentation.forks import Forks, forks_of, in_fork_order
from everystep.views import Entry, Timeline

_MIN_FOLD_SECONDS = 1
_MIN_WIDTH = 0.5
_MAX_BARS = 24
_MAX_EARLIER = 3

Span = tuple[str, datetime, datetime]


class Bar(NamedTuple):
    kind: str
    x: float
    width: float
    seconds: float


class Row(NamedTuple):
    entry: Entry
    label: str
    depth: int
    first: bool  # a branch begins here
    bars: list[Bar]


def _spans(entry: Entry) -> Iterator[Span]:
    """The stretches to draw for an entry. Those of a wait start with "wait"."""
    for old in entry.earlier[-_MAX_EARLIER:]:
        yield from ((f"{kind} aside", start, end) for kind, start, end in _spans(old))
    if entry.status == "set aside":
        return
    end = last = entry.started_at + entry.duration
    for wait in entry.waits[-_MAX_BARS:]:
        kind = f"wait child {entry.status}" if wait.kind == "child" else "wait"
        yield kind, wait.started_at, wait.ended_at or end
    for attempt in [each for each in entry.attempts if not each.set_aside][-_MAX_BARS:]:
        last = attempt.ended_at or (end if attempt.status == "running" else attempt.started_at)
        kind = "undo" if entry.undo and attempt.status == "done" else attempt.status
        yield kind.replace("in doubt", "blocked"), attempt.started_at, last
    if entry.status == "blocked":
        yield "wait blocked", last, end
    elif entry.ended_at and not (entry.attempts and last == end) and entry.operation != "child":
        yield entry.status, end, end


def _forks(entry: Entry) -> Forks:
    """Undos are drawn where they ran, and not beside their legs."""
    return [] if entry.undo else forks_of(entry)


class Gantt:
    def __init__(self, timeline: Timeline) -> None:
        spans = {entry.key: list(_spans(entry)) for entry in timeline.entries}
        self.stretches: list[Bar] = []
        self._scale([span for each in spans.values() for span in each])
        self.folds = [each for each in self.stretches if each.kind != "work"]
        self.cancels = [
            self._x(mark.at)
            for mark in timeline.marks
            if mark.kind == "cancel"
            and not mark.set_aside
            and self._times
            and self._times[0] <= mark.at <= self._times[-1]
        ]
        self.rows: list[Row] = []
        previous = ""
        for entry, forks in in_fork_order(timeline.entries, _forks):
            branch = "" if entry.undo else entry.branch
            label = entry.key[len(branch) + 1 :] if branch else entry.key
            depth = min(len(forks), 3)
            bars = [self._bar(*span) for span in spans[entry.key]]
            self.rows.append(Row(entry, label, depth, branch not in ("", previous), bars))
            previous = branch

    def _scale(self, spans: list[Span]) -> None:
        """Map times to positions. Work is drawn to scale, and each long wait gets a fixed width."""
        self._times = sorted({moment for _, *ends in spans for moment in ends})
        lengths = [(b - a).total_seconds() for a, b in pairwise(self._times)]
        working = self._covered([span for span in spans if not span[0].startswith("wait")])
        blocked = self._covered([span for span in spans if span[0] == "wait blocked"])
        waiting = self._covered(spans)
        kinds = [
            "work" if working[i] or length < _MIN_FOLD_SECONDS
            else "blocked" if blocked[i] else "parked" if waiting[i] else "idle"
            for i, length in enumerate(lengths)
        ]  # fmt: skip
        work = sum(length for length, kind in zip(lengths, kinds, strict=True) if kind == "work")
        folds = len(kinds) - kinds.count("work")
        fold = (work or 1) * min(0.3, 1 / max(folds, 1))
        widths = [n if kind == "work" else fold for n, kind in zip(lengths, kinds, strict=True)]
        whole = sum(widths) or 1
        self._xs = [100 * x / whole for x in accumulate(widths, initial=0)]
        for (x, end), kind, length in zip(pairwise(self._xs), kinds, lengths, strict=True):
            if self.stretches and self.stretches[-1].kind == kind:
                before = self.stretches.pop()
                x, length = before.x, before.seconds + length
            self.stretches.append(Bar(kind, round(x, 2), round(end - x, 2), length))

    def _covered(self, spans: list[Span]) -> list[int]:
        """How many of the spans lie over each gap between two neighbouring times."""
        changes = dict.fromkeys(self._times, 0)
        for _, start, end in spans:
            changes[start] += 1
            changes[end] -= 1
        return list(accumulate(changes.values()))

    def _x(self, moment: datetime) -> float:
        index = bisect_right(self._times, moment) - 1
        x = self._xs[index]
        if (start := self._times[index]) < moment:
            x += (self._xs[index + 1] - x) * ((moment - start) / (self._times[index + 1] - start))
        return round(x, 2)

    def _bar(self, kind: str, start: datetime, end: datetime) -> Bar:
        x = min(self._x(start), 100 - _MIN_WIDTH)
        width = round(max(self._x(end) - x, _MIN_WIDTH), 2)
        return Bar(kind, x, width, (end - start).total_seconds())
