"""One run's inbox: what to ask the database for, and which waits its answer ends."""

import math
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain

from everystep.errors import UnreadableValue
from everystep.model.actions import DELIVERY
from everystep.model.commands import ConsumeEvent, RefuseAsks, TakeAsk
from everystep.model.exits import Ending
from everystep.model.records import ASK, RECEIVE
from everystep.replay.requests import Answer, Clock, Request, Wait
from everystep.store.inbox import Event, Inbox, InboxQuery
from everystep.worker.asks import PendingAsks
from everystep.worker.outbox import Outbox
from everystep.worker.waits import Waits

Answered = tuple[Request, Answer, ConsumeEvent | TakeAsk | None]


class RunInbox:
    """Matches what has come for a run with its open waits.

    Answers are yielded one at a time. Each must be put in the outbox before the next is taken.
    """

    def __init__(self, outbox: Outbox, now: Callable[[], float], answering: Container[str]) -> None:
        self.waits = Waits()
        self.asks: PendingAsks | None = None  # most runs are never asked
        self._answering = answering
        self.is_stale = False  # a wait has opened, or a wake-up has come, since the last query
        # The barrier is raised when an event is ready for a wait, but the body has not had all
        # earlier records. One of those might cancel the wait, as by ending a race, and the event
        # would be lost. So nothing new starts until the body has caught up.
        self.has_barrier = False
        self._outbox = outbox
        self._now = now
        self._clocks: dict[Request, Clock] = {}
        self._is_reading = False
        self._alarm: float | None = None  # the timer that a read has been arranged for
        self._events: deque[Event] = deque()  # of the last read, and still behind the barrier
        self._lacks_events = False  # a wait for an event has opened since the last query
        self._is_holding = False  # an event came after an ask, and waits until that is taken
        self._read_at = 0.0  # the database's time in the last read
        self._read_through = 0  # the newest record's `seq` at that read
        self._consumed: dict[int, int] = {}  # each consumed event's record, until that is committed
        self._expected = 0  # children whose ending is being committed, and will leave no event
        self._missed: list[str] = []  # children that may have ended without leaving an event

    @property
    def is_busy(self) -> bool:
        """Is a read, an ask or a child's end still under way? Then the run must not park."""
        if self.asks and (self._is_holding or self.asks.is_outdated or self.asks.next_due()):
            return True
        return self.is_stale or self._is_reading or self.has_barrier or self._expected > 0

    def open(self, request: Request, action: Wait | Clock) -> None:
        if isinstance(action, Clock):
            self._clocks[request] = action
            self.is_stale = True
            return
        self.waits.add(request, action)
        awaited = action.awaited
        if awaited.ask:
            self._expect_asks()
        elif awaited.child:
            if not action.started:
                self._missed.append(awaited.child)
            # Read again unless the child was started after the last read. An earlier read may have
            # used up the wake-up for its end.
            self.is_stale |= action.started <= self._read_through or self._is_reading
        elif awaited.event or awaited.token or (awaited.until or 0) <= self._now():
            self._lacks_events |= bool(awaited.event)
            self.is_stale = True

    def is_open(self, request: Request) -> bool:
        return request in self.waits.open or request in self._clocks

    def withdraw(self, request: Request) -> None:
        if self._clocks.pop(request, None) is None:
            self.waits.remove(request)

    # Reading -------------------------------------------------------------------------------------

    def next_read(self) -> float | None:
        """In how many seconds to read. None if what has been arranged will do."""
        if self.is_stale:
            return 0 if self._can_read() else None
        until = self.waits.next_timer()
        if until is None or until == self._alarm:
            return None
        self._alarm = until
        return max(until - self._now(), 1e-3)

    def _can_read(self) -> bool:
        # Behind the barrier, the events that are in hand would only be fetched again.
        return not (self._is_reading or (self.has_barrier and self._outbox.undelivered))

    def query(self, run: str) -> InboxQuery | None:
        if not (self.is_stale and self._can_read()):
            return None
        self.is_stale, self._lacks_events, self._is_reading = False, False, True
        durable = self._outbox.durable
        self._consumed = {event: seq for event, seq in self._consumed.items() if seq > durable}
        missed, self._missed = self._missed, []
        return InboxQuery(run, self.waits.wanted(), list(self._consumed), missed, bool(self.asks))

    def receive(self, contents: Inbox) -> Iterator[Answered]:
        if contents.unreadable:
            raise contents.unreadable
        self._is_reading, self.has_barrier, self._alarm = False, False, None
        self._is_holding = False
        self._read_at, self._read_through = contents.now, self._outbox.seq
        # Events of one name go in the order of sending, even if their times disagree.
        self._events = deque(sorted(contents.events, key=lambda event: event.seq))
        if self.asks and contents.asks is not None:
            self.asks.receive(contents.asks)
        elif contents.is_asked:
            self._expect_asks()
            self.is_stale = True
        return self._answer(contents)

    def resume(self) -> Iterable[Answered]:
        """Go on with the events behind the barrier, if the body has had all records."""
        if self._is_reading or self._outbox.undelivered:
            return ()
        # No wait opens while the barrier stands, so the events in hand are still the right ones,
        # unless a wait opened while they were being read.
        if self._lacks_events:
            self.is_stale = True
            return ()
        self.has_barrier = False
        return self._answer_due()

    def _answer(self, contents: Inbox) -> Iterator[Answered]:
        for ending in contents.child_endings:
            yield from self._answer_child(str(ending.token), ending.kind, ending.value)
        clocks, self._clocks = self._clocks, {}
        for request, clock in clocks.items():
            yield request, clock.answer(contents.now), None
        yield from self._answer_due()

    def _answer_due(self) -> Iterator[Answered]:
        asked_at = self.asks.holds_from() if self.asks else math.inf
        for request, event in self.waits.due(min(self._read_at, asked_at), self._events):
            if event is not None and event.at > asked_at:
                self._is_holding = True
                return
            if event is None:
                if self._lacks_events:  # an earlier event may be missing from this read
                    return
                yield request, self.waits.remove(request).time_out(), None
            elif event.name and request.contested and self._outbox.undelivered:
                self.has_barrier = True
                return
            else:
                wait = self.waits.remove(request)
                if event.result_of not in (None, wait.awaited.child):
                    raise UnreadableValue(
                        f"the result for {request.key!r} fails authentication: it is that of the "
                        f"run {event.result_of!r}"
                    )
                answer = wait.answer(request, event.kind, event.value)
                yield request, answer, ConsumeEvent(event.name, event.seq, event.kind == DELIVERY)
                self._consumed[event.seq] = self._outbox.seq

    # Asks ----------------------------------------------------------------------------------------

    def _expect_asks(self) -> None:
        self.asks = self.asks or PendingAsks(self.waits, self._answering)

    @property
    def is_catching_up(self) -> bool:
        """An ask is due, so nothing new starts until the body has had all that has come."""
        is_behind = self._outbox.undelivered or self._is_reading
        return bool(is_behind and self.asks and self.asks.next_due())

    def serve_asks(self, queued: Iterable[Request]) -> Iterator[Answered]:
        """Take or refuse asks, if the run has caught up with the events that came before them."""
        asks, outbox = self.asks, self._outbox
        if asks is None or outbox.undelivered or self._is_reading or self.has_barrier:
            return
        if asks.next_due() is None:
            self.is_stale |= asks.is_outdated or self._is_holding
            return
        opening = (each.name in (RECEIVE, ASK) for each in chain(self._clocks, queued))
        if self._lacks_events or any(opening):
            return
        while ask := asks.next_due():
            if not isinstance(decision := asks.decide(ask), RefuseAsks):
                yield decision
                return
            outbox.add_command(decision)
        self.is_stale |= asks.is_outdated or self._is_holding

    # Children that end on this worker ------------------------------------------------------------

    def expect_ending(self, token: str) -> bool:
        """Agree to be told of a child's end in memory. Until then the run does not park."""
        request = self.waits.by_token.get(token)
        # In a race the end has to take its turn among the events and the timers.
        if request is None or request.contested:
            return False
        self._expected += 1
        return True

    def receive_ending(self, token: str, ending: Ending | None) -> Iterable[Answered]:
        self._expected -= 1
        if ending is not None:
            return self._answer_child(token, ending.status, ending.result)
        if request := self.waits.by_token.get(token):
            self._missed.append(str(self.waits.open[request].awaited.child))
            self.is_stale = True
        return ()

    def _answer_child(self, token: str, status: str, result: str) -> Iterator[Answered]:
        if request := self.waits.by_token.get(token):
            yield request, self.waits.remove(request).answer(request, status, result), None
