"""Matching one pass's requests with records: stored ones in their order, and then new ones.

Of the records that tasks await, the one with the lowest `seq` is delivered first, and the loop runs
until it is idle before the next. So tasks interleave on replay exactly as they did live.
"""

import heapq
from collections.abc import Callable
from typing import Any, NoReturn

from msgspec import Struct

from everystep import codec
from everystep.model.commands import SetState
from everystep.model.records import DONE, OUTCOMES, Block, Record
from everystep.model.sites import Site
from everystep.replay.definitions import WorkflowSpec
from everystep.replay.drift import Drift, SetInSight
from everystep.replay.failures import Failures
from everystep.replay.halting import Halt
from everystep.replay.history import History
from everystep.replay.loop import BodyLoop
from everystep.replay.requests import Request
from everystep.replay.scopes import Scope
from everystep.replay.timer_keys import TimerKeys

_MAX_KEPT = 100
_BEFORE_ANY = Record(0, "", "", "", 0, "")


class Facts(Struct):
    """What a pass knows about its run, besides the records."""

    id: str
    history: str
    workflow: WorkflowSpec
    input: str
    accepted: int = 0  # up to this `seq`, an operator has accepted other arguments
    by_name: bool = False
    held: list[str] | None = None
    priority: int = 0
    resources: Any = None
    publish: Callable[[Any, Any, bool], None] | None = None  # takes a value, a context and `keep`
    crashed: bool = False  # the last pass was cut off
    inherited: list[str] | None = None  # those of `held` in which an ancestor has the permit
    tags: dict[str, str] | None = None
    state_position: int = -1  # see state.py
    was_stopped: bool = False
    set_state: Callable[[Callable[[], SetState]], None] | None = None
    fair: int | None = None
    scheduled_at: float | None = None
    allowed: codec.Allowed = codec.USUAL


class Replay:
    """The state of one pass that operations share: the history, and the open requests."""

    __slots__ = (
        "_drift",
        "_due",
        "_failures",
        "_timer_keys",
        "answering",
        "block",
        "cancel_arrived",
        "cancel_reason",
        "cancelled",
        "closed",
        "continued_at",
        "delivered",
        "facts",
        "history",
        "interrupted",
        "kept",
        "labels",
        "last",
        "loop",
        "mistakes",
        "new",
        "notes",
        "open",
        "sagas",
        "scopes",
        "seen",
        "unreached",
        "unused",
    )  # fmt: skip

    def __init__(self, facts: Facts, records: list[Record], loop: BodyLoop) -> None:
        self.facts = facts
        self.loop = loop
        self.history = history = History(records, facts.workflow.renames)
        self.unreached, self.seen = history.unreached, history.seen
        self.delivered = 0
        self.last = _BEFORE_ANY  # the latest to be delivered
        self.block: Block | None = None
        self.mistakes: list[int] = []  # the positions at which a block or a bug cut the body short
        self.closed = False
        self.continued_at: Site | None = None  # where the body has awaited `continue_as`
        self.cancel_reason: str | None = (
            codec.decode(history.cancel.value) if history.cancel else None
        )
        self.cancel_arrived = False  # the cancel has reached its place among the records

        self.open: dict[Request, None] = {}  # all that lack an outcome
        self.interrupted: dict[Request, None] = {}  # of those, the ones whose task has gone on
        self.new: list[Request] = []  # for the worker
        self.cancelled: list[Request] = []  # for the worker to look at again
        self.notes: list[tuple[Request, str]] = []  # results to record that nothing waits for

        self.scopes: dict[str, Scope] = {}  # by prefix, all but the body's
        self.sagas = 0  # how many are open in the body's own scope
        self.answering: dict[str, int] = {}  # how many blocks are open, by label
        self.labels: dict[str, Site] = {}
        self.unused: dict[Any, bool] = {}  # calls not yet awaited, and whether each was reviewed
        self.kept = () if facts.resources is None else _with_members(facts.resources)
        self._due: list[tuple[int, Request]] = []  # a heap, by the `seq` of the stored record
        self._drift: Drift | None = None
        self._failures: Failures | None = None
        self._timer_keys: TimerKeys | None = None

    @property
    def drift(self) -> Drift:
        if self._drift is None:
            self._drift = Drift(self.history, self.facts.workflow.outline, self.facts.accepted)
        return self._drift

    @property
    def failures(self) -> Failures:
        if self._failures is None:
            self._failures = Failures()
        return self._failures

    @property
    def timer_keys(self) -> TimerKeys:
        if self._timer_keys is None:
            self._timer_keys = TimerKeys(self.history, self.scopes)
        return self._timer_keys

    @property
    def is_replaying(self) -> bool:
        """Has an earlier pass been through the code that is running now?"""
        if self.closed or (self.unreached and (self._due or self._has_history_ahead())):
            return True
        # The code after the last stored record has run before too, if the run then parked on
        # another wait.
        is_stored = 0 < self.last.seq <= self.history.last_seq
        return is_stored and not self.facts.crashed and any(each.records for each in self.open)

    def _has_history_ahead(self) -> bool:
        """Is stored work still to come? Unreached timers do not show that: they may be gone."""
        return self.last.seq <= self.history.last_seq or self.history.is_behind()

    @property
    def position(self) -> int:
        """The body's place in the history, for changes of state. See state.py."""
        # A cancel can get the body going without a record of its own.
        return 2 * (self.last.seq + self.cancel_arrived)

    def stop(self, block: Block | str) -> None:
        """Block the run. If it is already blocked, the first reason stays."""
        if self.block is None:
            self.block = Block("code", block) if isinstance(block, str) else block
            self.mistakes.append(self.position)
        self.loop.horizon = 0

    def halt(self, block: Block | str) -> NoReturn:
        """Block the run, and unwind the calling code."""
        self.stop(block)
        raise Halt

    # Stored records -------------------------------------------------------------------------------

    def take(self, request: Request) -> Record | None:
        """The key's next record, if it is stored, unchanged and below the loop's horizon.

        This is a shortcut for `submit`, suspending the task, and `deliver`.
        """
        record = self.unreached.get(request.key)
        if record is None or record.seq >= self.loop.horizon:
            return None
        if record.digest != request.digest or record.name != request.name:
            return None  # judged once the task is suspended, when its frames can be read
        self._unlink(record)
        self.seen[record.key] = self.last = record
        self.delivered = record.place = self.delivered + 1
        request.records.append(record)
        return record

    def take_out_of_turn(self, request: Request, value: str) -> None:
        """Give the request a result at once, and record it unless it is stored."""
        if (record := self.unreached.pop(request.key, None)) is None:
            record = Record(0, request.key, DONE, request.name, request.digest, value)
            self.notes.append((request, value))
        record.place = self.delivered
        self.seen[request.key] = record

    @property
    def next_due(self) -> int | None:
        """The `seq` of the earliest stored record that a request waits for."""
        return self._due[0][0] if self._due else None

    def pop_due(self) -> tuple[Request, Record]:
        request = heapq.heappop(self._due)[1]
        record = self.unreached[request.key]
        self._unlink(record)
        return request, record

    def judge(self, request: Request, record: Record, set_in_sight: SetInSight) -> None:
        if block := self.drift.judge(request, record, set_in_sight):
            self.stop(block)

    def _unlink(self, record: Record) -> None:
        if record.next is None:
            del self.unreached[record.key]
        else:
            self.unreached[record.key] = record.next

    # Open requests --------------------------------------------------------------------------------

    def submit(self, request: Request) -> None:
        """Have the request wait for its key's next record: a stored one, or else the worker's."""
        self.open[request] = None
        if (record := self.unreached.get(request.key)) is not None:
            heapq.heappush(self._due, (record.seq, request))
            self.history.awaited.add(request.key)
        else:
            if request.procedure is not None:
                request.action = request.procedure(request)
            self.new.append(request)

    def deliver(self, request: Request, record: Record) -> bool:
        """Add a record to its request. True if it is an outcome; if not, the request goes on."""
        self.seen[record.key] = self.last = record
        self.delivered = record.place = self.delivered + 1
        request.records.append(record)
        request.action = None
        if record.kind not in OUTCOMES:
            request.context.run(self.submit, request)
            return False
        del self.open[request]
        request.procedure = None
        if request.interrupted:
            del self.interrupted[request]
        return True

    def interrupt(self, request: Request) -> None:
        """Nothing waits for the request any more. It goes on by itself, to its earliest outcome."""
        if request in self.open and not request.interrupted:
            request.interrupted, request.wake = True, None
            self.interrupted[request] = None
            self.cancelled.append(request)

    def close(self) -> None:
        self.closed = True
        self.loop.horizon = 0

    def clear(self) -> None:
        """Break the pass's reference cycles, so that it is freed without the garbage collector."""
        for request in self.open:
            request.wake = request.procedure = None
        for scope in self.scopes.values():
            scope.forget_tasks()
        self.open, self.interrupted, self.unused, self._due = {}, {}, {}, []
        self.new, self.cancelled, self.notes = [], [], []
        self.facts.publish = self.facts.set_state = self._drift = self._failures = None


def _with_members(resources: Any) -> tuple[Any, ...]:
    """The resources and their members. They are meant to be shared, so steps get no copies."""
    members: Any
    if isinstance(resources, dict):
        members = resources.values()
    elif isinstance(resources, list | tuple):
        members = resources
    else:
        members = getattr(resources, "__dict__", {}).values()
    return (resources, *members) if len(members) <= _MAX_KEPT else (resources,)
