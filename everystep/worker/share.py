"""Spreading work evenly over workers, without any messages between them.

A run has a weight, by how long its workflow's steps take. While it has peers, a worker raises the
weight that it carries only gradually, and so leaves them the time to take their share. Quick runs
weigh next to nothing, and work that ends makes room for as much again at once.
"""

import time
from collections.abc import Callable, Iterable

# Weights are in seconds: an idle worker takes that long to make room for a run of that weight.
_HEAVIEST = 0.005
_PER_SECOND_OF_STEPS = _HEAVIEST / 0.2
_ALWAYS_FREE = 2.2 * _HEAVIEST  # so that a lone request starts in place
_MOST_EXCESS = 0.25  # weight above the allowance that is accepted at once
_FALL = 10  # the allowance falls this many times as fast as it rises
PAUSE = _HEAVIEST  # after which there is room again


class Share:
    """How much more work this worker should take. Without peers, there is no limit."""

    def __init__(self) -> None:
        self.has_peers = False
        self._weights: dict[str, float] = {}
        # By workflow and id, oldest first: how long each run's steps have taken so far.
        self._working: dict[str, dict[str, Callable[[], float]]] = {}
        self._allowed = _ALWAYS_FREE
        self._adjusted_at = time.monotonic()

    def set_peers(self, has_peers: bool) -> None:
        self.has_peers = has_peers
        if not has_peers:
            self._working.clear()

    def room(self, workflows: Iterable[str], has_backlog: bool) -> float:
        """How many more runs like these to take on now. With none given, of any kind."""
        if not self.has_peers:
            return float("inf")
        carried = sum(len(runs) * self._weight(name) for name, runs in self._working.items())
        self._adjust(carried, has_backlog)
        weight = max(map(self._weight, workflows), default=_HEAVIEST)
        return max(self._allowed - carried, 0) // max(weight, 1e-9)

    def _adjust(self, carried: float, has_backlog: bool) -> None:
        """Move the allowance towards a little more than the weight that is being carried."""
        now, wanted = time.monotonic(), 1.1 * carried + _ALWAYS_FREE
        elapsed, self._adjusted_at = now - self._adjusted_at, now
        if self._allowed < wanted:
            least = max(self._allowed, carried - _MOST_EXCESS)
            self._allowed = min(least + elapsed * (1 + carried), wanted)
        elif not has_backlog:
            self._allowed = max(self._allowed - elapsed * _FALL, wanted)

    def _weight(self, workflow: str) -> float:
        """A workflow's average weight, or more if its oldest working run shows that."""
        weight = self._weights.get(workflow, _HEAVIEST)
        if runs := self._working.get(workflow):
            return max(weight, _weight_of(next(iter(runs.values()))()))
        return weight

    def add(self, workflow: str, id: str, step_seconds: Callable[[], float] = lambda: 0) -> None:
        self._working.setdefault(workflow, {})[id] = step_seconds

    def remove(self, workflow: str, id: str, has_worked: bool) -> None:
        runs = self._working.get(workflow)
        if runs is None or (step_seconds := runs.pop(id, None)) is None:
            return
        if not runs:
            del self._working[workflow]
        if has_worked:
            weight = _weight_of(step_seconds())
            self._weights[workflow] = 0.8 * self._weights.get(workflow, weight) + 0.2 * weight


def _weight_of(step_seconds: float) -> float:
    return min(step_seconds * _PER_SECOND_OF_STEPS, _HEAVIEST)
