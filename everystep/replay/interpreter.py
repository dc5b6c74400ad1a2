"""Drives one pass over a workflow's body: records go in, unanswered requests come out.

Of the records that branches await, the one with the lowest `seq` is delivered first, and its branch
runs as far as it can before the next. So branches interleave on replay exactly as they did live.
"""

import gc
import heapq
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import Context
from types import CoroutineType
from typing import Any, NoReturn

from msgspec import Struct

from everystep.errors import Cancelled
from everystep.model.records import CANCEL, PATCHED, Block, Record
from everystep.model.sites import Site, where
from everystep.replay import guard
from everystep.replay.branch import Branch, Fork
from everystep.replay.calls import Call, current, discard
from everystep.replay.drift import Drift
from everystep.replay.failures import Failures
from everystep.replay.history import History
from everystep.replay.requests import Request
from everystep.replay.workflows import WorkflowCall, WorkflowSpec

MAX_OUTCOMES = 200_000
_MAX_REFUSALS = 100
_NO_HORIZON = 2**30 - 1


class Halt(BaseException):
    """Unwinds a branch of a blocked run. Catching it changes nothing: the block is already set."""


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
    publish: Callable[[Any, str | None, int], None] | None = None


class Interpreter:
    __slots__ = (
        "_awaited", "_cursor", "_drift", "_failures", "_open", "_ready", "_refusals", "_requests",
        "block", "cancel_coming", "cancel_record", "closed", "delivered", "ended", "facts",
        "history", "horizon", "labels", "notes", "owed", "renames", "root", "seen", "successor",
        "unreached", "unused",
    )  # fmt: skip

    def __init__(self, facts: Facts, records: list[Record]) -> None:
        self.facts = facts
        self.renames = facts.workflow.renames
        self.history = History(records, self.renames)
        self.unreached = self.history.by_key
        self.seen: dict[str, Record] = {}  # each key's latest delivered record
        self.delivered = 0
        self.horizon = 0  # a branch may take a record below this `seq` without yielding
        self._drift: Drift | None = None
        self._failures: Failures | None = None
        self.unused: dict[Call, None] = {}
        self.labels: dict[str, Site] = {}

        self.cancel_record = self.history.cancel
        self.cancel_coming = False  # set by the runner, until the cancel's record is delivered
        self.owed: list[Request] = []  # outstanding requests whose branch has been cancelled
        self.notes: list[tuple[Request, str]] = []  # results to record that nothing waits for
        self.block: Block | None = None
        self.successor: WorkflowCall | None = None
        self.ended = False
        self.closed = False

        self._open: dict[Branch, None] = {}
        self._ready: deque[tuple[Branch, Any]] = deque()
        self._awaited: list[tuple[int, Request]] = []
        self._requests: list[Request] = []
        self._cursor = 0
        self._refusals = 0
        self.root = Branch(self, Context())
        self._launch(self.root, self._main())

    @property
    def drift(self) -> Drift:
        self._drift = self._drift or Drift(self)
        return self._drift

    @property
    def failures(self) -> Failures:
        self._failures = self._failures or Failures()
        return self._failures

    async def _main(self) -> Any:
        facts = self.facts
        try:
            args, kwargs = facts.workflow.decode_input(facts.input, facts.by_name)
            if facts.by_name:  # start over as an ordinary call, with its limits and timeout
                site = facts.workflow.function.__code__, 0
                self.successor = WorkflowCall(site, True, facts.workflow, args, kwargs)
                return None
            body = facts.workflow.function(*args, **kwargs)
        except Exception as error:
            self.halt(f"the run's input does not fit {facts.workflow.name!r}: {error}")
        return await body

    def advance(self, answers: Sequence[tuple[Request | None, Record]] = ()) -> list[Request]:
        """Deliver newly committed records, in order, and replay as far as possible."""
        guard.guarded(self.feed, answers)
        return self.take_requests()

    def take_requests(self) -> list[Request]:
        requests, self._requests = self._requests, []
        crowded = len(self.seen) + len(requests) > MAX_OUTCOMES
        if (self.unreached or self.ended or crowded) and self.block is None:
            self.block = self._review(requests, crowded)
        return requests

    def feed(self, answers: Sequence[tuple[Request | None, Record]]) -> None:
        """The half of `advance` that runs the body. The caller has raised the guard."""
        if not answers:
            self._drain()
        for request, record in answers:
            self.history.records.append(record)
            if request is not None:
                self.seen[record.key] = record
                self.delivered += 1
                branch = request.branch
                branch.request = request.action = None
                self.horizon = _NO_HORIZON if self.cancel_record is None else 0
                self._resume(branch, record)
            elif record.kind == CANCEL:
                self.cancel_record = record
            if self._ready or self._awaited or self.cancel_record is not None:
                self._drain()

    def is_behind(self) -> bool:
        """Is there recorded work that this pass has yet to reach?"""
        return bool(self.unreached) and any(r.name != PATCHED for r in self.unreached.values())

    def is_cancelled(self, request: Request) -> bool:
        return not request.undo and self.owes_now(request.branch)

    def owes_now(self, branch: Branch) -> bool:
        """A cancel waits until the scopes that it covers have caught up with their records."""
        return branch.owed and not (self.unreached and self.drift.has_passed(branch, owed=True))

    def _review(self, requests: list[Request], crowded: bool) -> Block | None:
        if self.ended:
            error = self.root.error
            if self.unreached and (block := self.drift.review_end(error)):
                return block
            for call in self.unused if error is None else ():
                problem = f"{call.describe()} was called but never awaited, so it did not run"
                return Block("code", f"{where(call.site)}: {problem}. Put `await` before it")
        elif crowded and self._is_full(requests):
            advice = (
                "Use continue_as to go on with an empty history, or split the work into children"
            )
            return Block("code", f"a history holds at most {MAX_OUTCOMES:,} outcomes. {advice}")
        elif self.unreached and requests:
            return self.drift.review(requests)
        return None

    def _is_full(self, requests: list[Request]) -> bool:
        # Undos are let through: a saga must be able to unwind.
        new = sum(not each.undo and each.key not in self.seen for each in requests)
        return new > 0 and len(self.seen) + new > MAX_OUTCOMES

    def _drain(self) -> None:
        ready, awaited = self._ready, self._awaited
        while True:
            if ready:
                branch, value = ready.popleft()
            elif self.cancel_record and self._is_cancel_due(self.cancel_record):
                self.cancel_record, self.cancel_coming = None, False
                self._owe([self.root])
                continue
            elif awaited:
                request = heapq.heappop(awaited)[1]
                branch, value = request.branch, self.unreached[request.key]
                try:
                    self.reach(request, value)
                except Halt:
                    continue
            else:
                return
            if ready or self.cancel_record:
                self.horizon = 0
            else:
                self.horizon = awaited[0][0] if awaited else _NO_HORIZON
            self._resume(branch, value)

    def _is_cancel_due(self, cancel: Record) -> bool:
        """A cancel takes effect once every record before it has been reached."""
        records = self.history.records
        while self._cursor < len(records) and (record := records[self._cursor]).seq < cancel.seq:
            first = self.unreached.get(record.key)
            if first is not None and first.seq <= record.seq and record.name != PATCHED:
                return False
            self._cursor += 1
        return True

    def reach(self, request: Request, record: Record) -> None:
        key = record.key
        if record.next is None:
            del self.unreached[key]
        else:
            self.unreached[key] = record.next
        if (
            record.digest != request.digest or record.name != request.name
        ) and key not in self.seen:
            request.branch.note_change(request, record)
        self.seen[key] = record
        self.delivered += 1

    def _resume(self, branch: Branch, value: Any) -> None:
        assert branch.body is not None
        try:
            asked = branch.context.run(branch.body.send, value)
        except StopIteration as stop:
            branch.result = stop.value
            self._end(branch)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            branch.error = error
            self._end(branch)
        else:
            if type(asked) is Request:
                if (record := self.unreached.get(asked.key)) is None:
                    branch.request = asked
                    self._requests.append(asked)
                else:
                    heapq.heappush(self._awaited, (record.seq, asked))
            elif type(asked) is Fork:
                branch.inner = asked
                self._fill(asked)
            elif type(asked) is WorkflowCall:
                self.successor, self.ended = asked, True
            else:
                if getattr(asked, "_asyncio_future_blocking", False):
                    asked._asyncio_future_blocking = False  # or nobody could await it again
                problem = guard.explain(guard.awaited_frames(branch.body))
                self.block = self.block or Block("code", problem)

    def _launch(self, branch: Branch, part: Any) -> None:
        branch.body = part if type(part) is CoroutineType else part.__await__()
        branch.context.run(current.set, branch)
        self._open[branch] = None
        self._ready.append((branch, None))

    def _fill(self, fork: Fork) -> None:
        """Start the branches that may start, or resume the parent if none is left."""
        parent, branches, total = fork.parent, fork.branches, len(fork.parts)
        if not branches or not (fork.decider or parent.owed):
            for index in range(len(branches), total):
                if fork.open == fork.limit:
                    break
                branch = Branch(self, parent.context.copy(), fork, index)
                branch.owed = parent.owed
                branches.append(branch)
                fork.open += 1
                self._launch(branch, fork.parts[index])
        if not fork.open:
            discard(fork.parts[len(branches) :])
            parent.inner = None
            self._ready.append((parent, None))

    def _end(self, branch: Branch) -> None:
        del self._open[branch]
        branch.body = None
        del branch.context
        fork = branch.outer
        if fork is None:
            self.ended = True
            return
        fork.open -= 1
        if fork.stop_on and not fork.decider and _decides(fork, branch):
            fork.decider = branch
            self._owe(fork.branches)
        if not fork.open or len(fork.branches) < len(fork.parts):
            self._fill(fork)

    def _owe(self, branches: list[Branch]) -> None:
        todo = deque(branches)
        while todo:
            branch = todo.popleft()
            if branch.body is not None and not branch.cancelled:
                branch.owed = True
                if branch.inner:
                    todo += branch.inner.branches
                elif branch.request:
                    self.owed.append(branch.request)

    def halt(self, block: Block | str) -> NoReturn:
        self.block = self.block or (Block("code", block) if isinstance(block, str) else block)
        raise Halt

    def refuse_closed(self) -> None:
        """Every operation raises once the pass is over, so no `finally` step runs on parking.

        A body that swallows that in a loop would spin, so in the end its operation is let through,
        to be left suspended.
        """
        self._refusals += 1
        if self._refusals <= _MAX_REFUSALS:
            raise GeneratorExit

    def close(self) -> None:
        """End the pass without an outcome: unwind every open branch, innermost first."""
        self.closed = True
        self.horizon = 0
        self.unused.clear()
        if self._open:
            guard.guarded(Interpreter._unwind, self)
        # Without its reference cycles, a finished pass is freed at once and not by the collector.
        self.facts.publish = None
        self._drift = self._failures = None
        del self.root

    def _unwind(self) -> None:
        while self._open:
            branch, _ = self._open.popitem()
            self._refusals = 0
            branch.context.run(_close, branch)


def _close(branch: Branch) -> None:
    body, fork = branch.body, branch.inner
    assert body is not None
    branch.body = branch.request = None
    if fork:
        discard(fork.parts[len(fork.branches) :])
    try:
        body.close()
    except KeyboardInterrupt:
        raise
    except BaseException:  # what the body raises on its way out is no outcome
        pass
    if branch.run._refusals > _MAX_REFUSALS:
        # Python closes it once more when it is collected. Outside this context, that would run
        # its steps as plain calls.
        if branch.outer:
            branch.outer.parts = ()
        del body
        gc.collect()


def _decides(fork: Fork, branch: Branch) -> bool:
    if fork.winner is not None:
        return branch.index == fork.winner
    if branch.cancelled and isinstance(branch.error, Cancelled):
        return False
    return fork.stop_on == "end" or branch.error is not None
