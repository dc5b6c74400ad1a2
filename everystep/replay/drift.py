"""Telling a safe edit from one that would repeat work or use another call's result."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from everystep.model.records import BUILTIN, CANCELLED, PATCHED, TIMER, Block, Record
from everystep.replay import naming
from everystep.replay.digests import differs_deeply, is_small_number, plain_part
from everystep.replay.failures import Failures
from everystep.replay.history import History
from everystep.replay.remedies import MAX_ENTRIES, Remedies, is_same_call, raised
from everystep.replay.requests import Request
from everystep.replay.scopes import Scope
from everystep.replay.timer_keys import last_of
from everystep.replay.twins import Twins
from everystep.source import Outline

# Given `in_a_loop`, whether the call may be for an element of a set. See `sets.is_in_sight`.
SetInSight = Callable[[bool], bool]


class Drift:
    def __init__(self, history: History, outline: Outline, accepted: int) -> None:
        """Up to the record `accepted`, an operator has accepted other arguments."""
        self._history = history
        self._outline = outline
        self._accepted = accepted
        self._remedies = Remedies(history, outline)
        self._accounted = False

    def judge(self, request: Request, record: Record, set_in_sight: SetInSight) -> Block | None:
        """Judge a call that differs from its key's record. None if the edit is safe.

        It is safe only if the key is a name outside any loop or fork, and so has no position.
        """
        history, scope, own = self._history, request.scope, request.own
        builtin = record.name.startswith(BUILTIN) or request.name.startswith(BUILTIN)
        same_kind = not builtin or record.name.split()[0] == request.name.split()[0]
        loops = own and (scope.turns.get(own, (1,))[0] > 1 or f"{own}#2" in history.unreached)
        is_positional = bool(own is None or scope.prefix or loops)
        plainly = plain_part(record.digest) != plain_part(request.digest)
        if record.name == request.name:
            if not (plainly or differs_deeply(record.digest, request.digest)):
                return None
            if request.name != TIMER and set_in_sight(not scope.prefix):
                return Block("code", self._remedies.other_order(request, record))
        if is_positional or not same_kind or own in history.renaming.ambiguous:
            return self.compare(request, record)
        if request.key == own:
            scope.edited = scope.edited or {}
            scope.edited[own] = request, record
        return None

    def compare(self, request: Request, record: Record) -> Block | None:
        """At a key that depends on position, the call must be the recorded one."""
        if problem := self._clash():
            return Block("code", problem)
        if request.name not in (record.name, self._history.renames.function(record.name)):
            return Block("code", self._remedies.other_call(request, record))
        if plain_part(record.digest) != plain_part(request.digest) and record.seq > self._accepted:
            if request.name == TIMER:
                return Block("arguments", self._remedies.other_timeout(request, record))
            # If this call is recorded at another key, the record here is certainly another's.
            twins = (e for e in self._history.unreached.values() if is_same_call(request, e))
            if not is_small_number(request.digest) and any(twins):
                return Block("code", self._remedies.other_place(request, record))
            return Block("arguments", self._remedies.other_arguments(request, record))
        return None

    def explain_not_cancelled(self, request: Request) -> str:
        return self._remedies.not_cancelled(request)

    def review(self, requests: list[Request], failures: Failures) -> Block | None:
        """Before new work starts, every unreached record must be accounted for."""
        problem = (
            self._clash()
            or self._lost(requests)
            or self._early_cleanup(requests, failures)
            or self._moved(requests)
        )
        return Block("code", problem) if problem else None

    def review_end(self, how: str) -> Block | None:
        """The body has ended. Block if the history has work that it never reached."""
        if not (left := self._history.work_left()):
            return None
        return Block("code", self._clash() or self._remedies.unreached(how, left))

    def has_passed(self, lineage: Iterable[Scope]) -> bool:
        """Had the run got beyond this point of these scopes? Siblings say nothing about that."""
        return any(self._work.ahead(lineage))

    def went_on(self, scope: Scope, last: Record) -> bool:
        """Did an earlier pass begin anything after this moment, which follows the record `last`?

        What other tasks have asked for by now shows nothing: it may commit before this one's next
        record. Nor does a timer from before `last`, which an edit has removed.
        """
        history = self._history
        ahead = self._work.ahead(scope.lineage())
        if last.seq < history.last_seq:
            timers = self._timers.ahead(scope.lineage())
            ahead = chain(ahead, (each for each in timers if each.seq > last.seq))
        return any(each.key not in history.awaited for each in ahead)

    def _clash(self) -> str | None:
        clash = self._history.renaming.clash
        return self._remedies.clash(*clash) if clash else None

    def _lost(self, requests: list[Request]) -> str | None:
        """Is there a record whose name is no longer in the code? Checked once for each pass."""
        if self._accounted:
            return None
        self._accounted = True
        renames = self._history.renames
        lost = [
            record
            for record in self._history.work_left()
            if not naming.is_in_code(self._outline, record.key, renames.function(record.name))
            and not renames.keeps(record.key)
        ]
        return self._remedies.lost(lost, requests) if lost else None

    def _early_cleanup(self, requests: list[Request], failures: Failures) -> str | None:
        """Is the code undoing or handling a new error, at a place that the run had got past?"""
        for request in requests:
            error = request.handling
            is_new = error is not None and not failures.is_recorded(error)
            cleans = request.undo or (is_new and not request.records)
            if cleans and self.has_passed(request.scope.lineage()):
                ahead = sorted(self._work.ahead(request.scope.lineage()), key=lambda each: each.seq)
                how = "began to undo" if error is None else raised(error)
                return self._remedies.unreached(how, ahead)
        return None

    def _moved(self, requests: list[Request]) -> str | None:
        """Does a request at a new key look like work that is recorded under another?"""
        pairs = list(islice(self._pairs(requests), MAX_ENTRIES))
        return self._remedies.moved(pairs) if pairs else None

    def _pairs(self, requests: list[Request]) -> Iterator[tuple[Record, Request]]:
        paired = set()
        for request in requests:
            if not request.records and request.name not in (PATCHED, TIMER):
                twins = (each for each in self._twins.of(request) if each.key not in paired)
                if record := next(twins, None):
                    paired.add(record.key)
                    yield record, request

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self._history, self._outline)

    @cached_property
    def _work(self) -> "_Unreached":
        return _Unreached(self._history, self._history.work_left())

    @cached_property
    def _timers(self) -> "_Unreached":
        """Without those that may be left over from work that a resume or a rewind has set aside."""
        history = self._history
        timers = (each for each in history.unreached.values() if each.name == TIMER)
        standing = (each for each in timers if last_of(each).kind != CANCELLED)
        return _Unreached(history, (each for each in standing if each.seq > history.rewound_at))


class _Unreached:
    """Some of a history's records, to be found by scope for as long as they are unreached."""

    def __init__(self, history: History, records: Iterable[Record]) -> None:
        self._history = history
        self._sorted_keys = sorted(record.key for record in records)

    def ahead(self, lineage: Iterable[Scope]) -> Iterator[Record]:
        """The unreached records of a scope and those around it, but not of its siblings."""
        siblings = None
        for scope in lineage:
            # "/" sorts just after ".", and ":" just after the digits.
            start, end = scope.prefix, scope.prefix[:-1] + "/" if scope.prefix else None
            if siblings is not None:
                yield from self._between(start, f"{siblings}.0")
                start = f"{siblings}.:"
            yield from self._between(start, end)
            siblings = scope.group.key if scope.group else None

    def _between(self, start: str, end: str | None) -> Iterator[Record]:
        """The unreached records whose keys sort from `start` up to, but not including, `end`."""
        ordered, unreached = self._sorted_keys, self._history.unreached
        stop = len(ordered) if end is None else bisect_left(ordered, end)
        for index in reversed(range(bisect_left(ordered, start), stop)):
            if record := unreached.get(ordered[index]):
                yield record
            else:
                del ordered[index]  # or a long loop would scan its past turns again and again
