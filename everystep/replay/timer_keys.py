"""Which stored timer is which, once an edit has added, removed or changed some.

Timers have no names, and are keyed by turn: `~sleep`, `~sleep#2` and so on. If the next turn's
record has the timer's duration, the two belong together. Otherwise a sleep is matched by the work
that was recorded around it, and a timeout by its duration.
"""

import math
from collections import defaultdict, deque
from collections.abc import Container, Iterator
from itertools import count, takewhile

from everystep.model.keys import Key, scope_of
from everystep.model.records import ASK, CANCELLED, OUTCOMES, Record
from everystep.model.sites import Site
from everystep.replay.history import DISPENSABLE, History
from everystep.replay.scopes import Scope


def last_of(record: Record) -> Record:
    """The newest record of the same key."""
    while record.next:
        record = record.next
    return record


class TimerKeys:
    """Gives the timers of one pass their keys."""

    def __init__(self, history: History, begun: Container[str]) -> None:
        """`begun` is a live view of the prefixes of the scopes that this pass has opened."""
        self._history = history
        self._begun = begun
        self._spare: dict[tuple[str, str], list[str]] = {}  # turns that were looked at, not taken
        # By scope: each key's first record, and the branch or task of that scope that it is in.
        self._work: dict[str, deque[tuple[Record, str | None]]] = defaultdict(deque)
        self._reached: dict[str, Record] = {}  # by scope, the work that was delivered last
        self._read = 0  # how many of the history's records have been filed in `_work`
        self._filed: set[str] = set()  # their keys
        self._asks: set[str] = set()  # the scopes of asks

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
        self._file_new_work()
        work, unreached = self._work[scope.prefix], self._history.unreached
        last = self._reached.get(scope.prefix)
        while work:
            record, inner = work[0]
            if unreached.get(record.key) is not record:
                # Not by `seq`: an added step's record is newer than those that follow it.
                if last is None or record.place > last.place:
                    last = self._reached[scope.prefix] = record
            elif inner not in self._begun:  # a task that has begun runs beside the sleep
                break
            work.popleft()
        return last.seq if last else 0, work[0][0].seq if work else math.inf

    def _file_new_work(self) -> None:
        """File each key under its own scope, and under those whose forks and tasks it is in."""
        records = self._history.records
        for record in records[self._read :]:
            # A cancel's record may be written well after its task has gone on.
            is_work = record.key and record.name not in DISPENSABLE and record.kind != CANCELLED
            if not is_work or record.key in self._filed:
                continue
            self._filed.add(record.key)
            prefixes = ["", *(scope_of(*fork) for fork in Key(record.key).forks())]
            if record.name == ASK:
                self._asks.add(prefixes[-1])
            inner = None
            for prefix in reversed(prefixes):
                self._work[prefix].append((record, inner))
                if prefix in self._asks:  # it came at any time, and has no place in the code
                    break
                inner = prefix
        self._read = len(records)
