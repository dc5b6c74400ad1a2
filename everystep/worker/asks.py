"""The asks that wait for one run: whose turn it is, and what becomes of it."""

import math
from collections.abc import Container

from everystep.model.commands import RefuseAsks, TakeAsk
from everystep.model.records import CANCELLED, DONE
from everystep.replay.requests import Answer, Request
from everystep.store.inbox import Ask
from everystep.worker.waits import Waits

Taken = tuple[Request, Answer, TakeAsk]


class PendingAsks:
    """Decides which ask is next. It knows each label's oldest, from the last inbox read."""

    def __init__(self, waits: Waits, open_labels: Container[str]) -> None:
        """`open_labels` has a label for as long as its block is open, even during a handler."""
        self.is_outdated = False  # to be read again, once the body has had all records
        self._waits = waits
        self._open_labels = open_labels
        self._oldest: dict[str, Ask] = {}
        # taken or refused, though reads show them until that commits
        self._decided: set[int] = set()

    def receive(self, asks: list[Ask]) -> None:
        self._oldest = {ask.label: ask for ask in asks}
        self._decided &= {ask.seq for ask in asks}
        self.is_outdated = bool(self._decided)

    def holds_from(self) -> float:
        """The time of the oldest ask that is being served. Later events must not overtake it."""
        return min(
            (
                ask.at
                for ask in self._oldest.values()
                if ask.label in self._waits.listening
                or (ask.seq in self._decided and ask.label in self._open_labels)
            ),
            default=math.inf,
        )

    def next_due(self) -> Ask | None:
        """The oldest ask that can be taken or refused now. The others wait for a handler."""
        for ask in self._oldest.values():
            # One that a rewind has put back waits for the run to come to its block again.
            is_refused = not (ask.is_rewound or ask.label in self._open_labels)
            is_due = is_refused or ask.label in self._waits.listening
            if is_due and ask.seq not in self._decided:
                return ask
        return None

    def decide(self, ask: Ask) -> Taken | RefuseAsks:
        """Give the ask to a block that listens for it, or else refuse all asks of its label."""
        self._decided.add(ask.seq)
        listeners = self._waits.listening.get(ask.label)
        if listeners and ask.seq != ask.newest:
            self.is_outdated = True
        else:
            del self._oldest[ask.label]
        if not listeners:
            return RefuseAsks(ask.label, ask.newest)
        request = next(iter(listeners))
        answer = self._waits.remove(request).answer(request, DONE, ask.value)
        return request, answer, TakeAsk({"withdrawn": (CANCELLED, "null")}, ask.seq)
