"""The part of a pass that waits: reading mail, lingering, and parking."""

import asyncio
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from everystep.model.exits import Ending, Leave
from everystep.replay.requests import Request, Wait
from everystep.store.inbox import Event, Inbox, InboxQuery
from everystep.worker.waits import Waits

if TYPE_CHECKING:
    from everystep.worker.runner import Runner

# Waking costs a replay, so a long history lingers for longer. That bounds the share of time spent
# replaying, however often the run waits.
LINGER = 0.02
LINGER_PER_RECORD = 0.0002
MAX_LINGER = 10.0
NEAR_TIMER = 0.5  # a timer this near is waited out in memory


class Waiting:
    def __init__(self, runner: "Runner") -> None:
        self._runner = runner
        self._waits = Waits()
        self._stale = False  # the waits have changed, or a nudge has come, since the last order
        self._reading = False
        self._unasked = False  # a wait for an event began after the last order
        self._expected = 0  # children whose ending is under way, and will leave no event
        self._unsure: list[str] = []  # children that may have ended so, unheard
        self._events: deque[Event] = deque()  # of the last mail, and still behind the barrier
        self._read_through = 0  # the newest record's `seq` when the last mail came
        self._read_at = 0.0  # the database's time in that mail
        self._timer: asyncio.TimerHandle | None = None
        self._timer_is_near = False
        self._linger: asyncio.TimerHandle | None = None
        self.barrier = False  # an event is ready for a contested wait, which must be next in order

    @property
    def is_busy(self) -> bool:
        return self._stale or self._reading or self.barrier or self._expected > 0

    def add(self, request: Request) -> None:
        if isinstance(wait := request.action, Wait):
            self._waits.add(request, wait)
            self._unasked |= bool(wait.awaited.event)
            if wait.awaited.child and not self._may_have_missed(wait, wait.awaited.child):
                return
        else:
            self._waits.clocks.append(request)
        if not self._stale:
            self.refresh()

    def _may_have_missed(self, wait: Wait, child: str) -> bool:
        """Could the child's end have gone by, while this wait was not open?"""
        started, wait.started = wait.started, 0  # it may be recalled, and opened again
        if not started:
            self._unsure.append(child)
        return started <= self._read_through or self._reading

    def expect(self, token: str) -> bool:
        """Agree to `hear` of a child's end in memory. Until then the run does not park."""
        request = self._waits.by_token.get(token)
        # In a race the end has to take its turn among the events and the timers.
        if request is None or request.branch.contested:
            return False
        self._expected += 1
        return True

    def hear(self, token: str, ending: Ending | None) -> None:
        """With None, only the child's row can tell whether it has ended."""
        self._expected -= 1
        runner = self._runner
        if runner.over:
            return
        try:
            if ending is not None and self._answer_end(token, ending.status, ending.result):
                return
            if ending is None and (request := self._waits.by_token.get(token)):
                self._unsure.append(str(self._waits.open[request].awaited.child))
                self.refresh()
            runner.proceed()
        except Exception as error:
            runner.on_fault(error)

    def _answer_end(self, token: str, status: str, result: str) -> bool:
        """If the wait is not open now, it will ask for the child's row when it next is."""
        request = self._waits.by_token.get(token)
        if request is None or self._runner.run.block:
            return False
        kind, value = self._waits.remove(request).answer(request, status, result)
        self._runner.write(request, kind, value)
        return True

    def recall(self, requests: Iterable[Request]) -> Iterator[Request]:
        """Take back those of these requests that are open waits."""
        for request in requests:
            if request in self._waits.open:
                self._waits.remove(request)
                yield request

    def refresh(self) -> None:
        self._stale = True
        if not self.barrier:  # else `poke` asks, once the events in hand are used up
            self._runner.worker.mailroom.ask(self)

    def order(self) -> InboxQuery | None:
        runner, waits = self._runner, self._waits
        if runner.over or runner.run is None:
            return None
        self._stale, self._unasked, self._reading = False, False, True
        durable = runner.outbox.durable
        waits.taken = {event: record for event, record in waits.taken.items() if record > durable}
        unsure, self._unsure = self._unsure, []
        return InboxQuery(runner.claim.id, waits.wanted(), list(waits.taken), unsure)

    def read(self, mail: Inbox | None) -> None:
        runner = self._runner
        self._reading, self._read_through = False, runner.outbox.seq
        if runner.over:
            return
        if mail is None or mail.status != "running":
            runner.lose()
            return
        runner.signals = mail.wakeups
        if mail.cancel:
            runner.heed(mail.cancel)
        runner.guarded(lambda: self._answer(mail))

    def _answer(self, mail: Inbox) -> None:
        runner, waits = self._runner, self._waits
        self.barrier = False
        # Events of one name go in the order of sending, even if their times disagree.
        self._events = deque(sorted(mail.events, key=lambda event: event.seq))
        self._read_at = mail.now
        for end in mail.child_endings:
            self._answer_end(str(end.token), end.kind, end.value)
        if not runner.run.block:
            for request, answer in waits.read_clocks(mail.now):
                runner.write(request, *answer)
            self._answer_due()
        self._arm(mail.now)
        if self._stale:  # a nudge during this read may have been held back by the barrier
            self.refresh()
        if not runner.over:
            runner.carry_on()

    def _answer_due(self) -> None:
        runner, waits = self._runner, self._waits
        for request, event in waits.due(self._read_at, self._events):
            if event is None and self._unasked:  # an earlier event may be missing from this mail
                return
            # A record ahead of this one might end a race, and the event would go to a loser.
            if event and event.name and request.branch.contested and runner.outbox.undelivered:
                self.barrier = True
                return
            answer, consume = waits.answer(request, event)
            record = runner.write(request, *answer, consume)
            if event:
                waits.taken[event.seq] = record.seq
            if self._linger:
                self._linger.cancel()
                self._linger = None

    def _arm(self, now: float) -> None:
        if self._timer:
            self._timer.cancel()
        until = self._waits.next_timer()
        self._timer_is_near = until is not None and until - now < NEAR_TIMER
        if until is not None and not self._runner.over:
            self._timer = self._runner.worker.loop.call_later(until - now, self.refresh)

    def poke(self) -> None:
        """Records have been delivered, which may be what the barrier waits for."""
        runner = self._runner
        if not self.barrier or self._reading or runner.outbox.undelivered or runner.over:
            return
        # Reading again for each event would fetch all the others again. No wait begins while the
        # barrier is up, so those in hand are still the right ones, unless one began before it.
        if self._unasked or runner.run.block or runner.worker.draining:
            self._stale = True
            runner.worker.mailroom.ask(self)
            return
        self.barrier = False
        self._answer_due()
        if not self.barrier:
            self.refresh()  # for the nudges and timers that have come meanwhile

    def rest(self) -> None:
        """The run has nothing to do but wait."""
        runner, waits = self._runner, self._waits
        if self.is_busy:
            return
        if (
            runner.worker.draining
            or not runner.worker.lingers
            or not (self._timer_is_near or waits.wanted())
        ):
            self._park()
        elif self._linger is None and not self._timer_is_near:
            linger = min(LINGER + LINGER_PER_RECORD * runner.outbox.seq, MAX_LINGER)
            self._linger = runner.worker.loop.call_later(linger, self._lingered, runner.outbox.seq)

    def _lingered(self, seq: int) -> None:
        runner = self._runner
        self._linger = None
        if runner.is_idle and not self.is_busy:
            runner.guarded(self._park if runner.outbox.seq == seq else self.rest)

    def _park(self) -> None:
        runner, waits = self._runner, self._waits
        keys = [request.key for request in waits.open]
        until, patience = waits.next_timer(), waits.patience()
        id, heeded = runner.claim.id, runner.is_cancelled
        runner.exit(Leave(id, "parked", runner.signals, until, heeded, patience, keys))

    def stop(self) -> None:
        for timer in filter(None, (self._timer, self._linger)):
            timer.cancel()
