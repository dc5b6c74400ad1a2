"""Which stored timer is which, once an edit has added, removed or changed some.

Timers have no names, and are keyed by turn: `~sleep`, `~sleep#2` and so on. If the next turn's
record has the timer's duration, the two belong together. Otherwise a sleep is matched by the work
that was recorded around it, and a timeout by its duration.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, takewhile

from everystep.model.keys import Key
from everystep.model.records import CANCELLED, OUTCOMES, TIMER, Record
from everystep.model.sites import Site
from everystep.replay.history import History
from everystep.replay.scopes import Scope


def last_of(record: Record) -> Record:
    """The newest record of the same key."""
    while record.next:
        record = record.next
    return record


class TimerKeys:
    """Gives the timers of one pass their keys."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._spare: dict[tuple[str, str], list[str]] = {}  # turns that were looked at, not taken
        self._work: dict[str, deque[Record]] | None = None  # by branch, each key's first record
        self._reached: dict[str, int] = {}  # by scope, the `seq` of the last that has left `_work`

    def take(self, scope: Scope, kind: str, digest: int, site: Site) -> str | None:
        """The timer's key. None for a new sleep at a place that the run has already passed."""
        spare = self._spare.pop((scope.prefix, kind), [])

        def turns() -> Iterator[str]:
            for at in count():
                if at == len(spare):
                    spare.append(scope.next_timer_key(kind, site))
                yield spare[at]

        key: str | None = next(turns())
        stored = self._history.unreached.get(spare[0])
        if stored and stored.digest != digest and not scope.is_shared:
            if kind == "sleep":
                key = self._for_sleep(scope, digest, turns(), spare)
            elif last_of(stored).kind not in OUTCOMES:  # its deadline must not go to another
                key = next(each for each in turns() if self._is_free_for(each, digest))
        if key is not None:
            spare.remove(key)
        if spare:
            self._spare[scope.prefix, kind] = spare
        return key

    def _is_free_for(self, key: str, digest: int) -> bool:
        stored = self._history.unreached.get(key)
        return stored is None or stored.digest == digest

    def _for_sleep(
        self, scope: Scope, digest: int, turns: Iterator[str], spare: list[str]
    ) -> str | None:
        """Choose among the sleeps recorded between the scope's last and next work."""
        unreached, (after, before) = self._history.unreached, self._place_in(scope)
        keys = takewhile(lambda key: key in unreached and unreached[key].seq < before, turns)
        so_far = list(keys)
        here = [key for key in so_far if unreached[key].seq > after]
        key = next((key for key in here if unreached[key].digest == digest), None)
        key = key or next(iter(here), None)
        del spare[: so_far.index(key) if key else len(so_far)]  # those have been removed
        return key or (spare[0] if before == math.inf else None)

    def _place_in(self, scope: Scope) -> tuple[float, float]:
        """The `seq` of the scope's last work that this pass has reached, and of its next."""
        if self._work is None:
            self._work = defaultdict(deque)
            firsts: dict[str, Record] = {}
            for record in self._history.records:
                # A cancel's record may be written well after its task has gone on.
                is_work = record.key and record.name != TIMER and record.kind != CANCELLED
                if is_work and firsts.setdefault(record.key, record) is record:
                    self._work[Key(record.key).branch].append(record)
        work, unreached = self._work[scope.prefix[:-1]], self._history.unreached
        while work and unreached.get(work[0].key) is not work[0]:
            self._reached[scope.prefix] = work.popleft().seq
        return self._reached.get(scope.prefix, 0), work[0].seq if work else math.inf
