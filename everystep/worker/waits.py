"""One run's open waits, and matching them with events and the database's time."""

import heapq
import itertools
from collections import Counter, deque
from collections.abc import Iterator

from everystep.replay.requests import Request, Wait
from everystep.store.inbox import Event

_ALL = 2**31 - 1


def _remove_from(by_name: dict[str, dict[Request, None]], name: str, request: Request) -> None:
    del by_name[name][request]
    if not by_name[name]:
        del by_name[name]


class Waits:
    def __init__(self) -> None:
        self.open: dict[Request, Wait] = {}
        self.by_token: dict[str, Request] = {}
        self.listening: dict[str, dict[Request, None]] = {}  # for asks, by label
        self._by_name: dict[str, dict[Request, None]] = {}
        self._timers: list[tuple[float, int, Request, Wait]] = []
        self._order = itertools.count()

    def add(self, request: Request, wait: Wait) -> None:
        self.open[request] = wait
        awaited = wait.awaited
        if awaited.token:
            self.by_token[awaited.token] = request
        if awaited.event:
            self._by_name.setdefault(awaited.event, {})[request] = None
        if awaited.ask:
            self.listening.setdefault(awaited.ask, {})[request] = None
        if awaited.until is not None:
            heapq.heappush(self._timers, (awaited.until, next(self._order), request, wait))

    def remove(self, request: Request) -> Wait:
        wait = self.open.pop(request)
        if len(self._timers) > 2 * len(self.open) + 64:  # timers that were taken back pile up
            self._timers = [each for each in self._timers if self.open.get(each[2]) is each[3]]
            heapq.heapify(self._timers)
        awaited = wait.awaited
        if awaited.token:
            del self.by_token[awaited.token]
        if awaited.event:
            _remove_from(self._by_name, awaited.event, request)
        if awaited.ask:
            _remove_from(self.listening, awaited.ask, request)
        return wait

    def wanted(self) -> list[tuple[str, int]]:
        """How many events of each name could be used. The engine's own have the empty name."""
        names = [(name, len(waiting)) for name, waiting in self._by_name.items()]
        return [*names, ("", _ALL)] if self.by_token else names

    @property
    def is_for_others(self) -> bool:
        """Can anything but the passing of time end one of them?"""
        return bool(self._by_name or self.by_token or self.listening)

    def next_timer(self) -> float | None:
        timers = self._timers
        while timers and self.open.get(timers[0][2]) is not timers[0][3]:
            heapq.heappop(timers)
        return timers[0][0] if timers else None

    def pending_children(self) -> int:
        """How many children must end before the run can have anything to do."""
        joins = Counter(wait.join for wait in self.open.values() if wait.awaited.child)
        return min((count if join else 1 for join, count in joins.items()), default=1)

    def due(self, now: float, events: deque[Event]) -> Iterator[tuple[Request, Event | None]]:
        """Waits that are over, in the order in which that happened. Answer each before the next.

        A caller that stops early finds the events that it has not dealt with still in `events`.
        """
        while events:
            event = events[0]
            yield from self._expired(min(event.at, now))
            if event.token:
                request = self.by_token.get(event.token)
            else:
                request = next(iter(self._by_name.get(event.name, ())), None)
            if request is not None:
                yield request, event
            events.popleft()
        yield from self._expired(now)

    def _expired(self, now: float) -> Iterator[tuple[Request, None]]:
        while (until := self.next_timer()) is not None and until <= now:
            yield self._timers[0][2], None
