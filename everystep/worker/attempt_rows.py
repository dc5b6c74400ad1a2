"""Reports one run's long attempts to the database, with their heartbeats and checkpoints."""

import time
from collections.abc import Callable, Iterator

from msgspec import Struct

from everystep.model.claims import Claim
from everystep.model.commands import EndAttempt, ReportAttempt
from everystep.model.exits import Leave
from everystep.model.records import OUTCOMES
from everystep.replay.context import StepContext
from everystep.replay.requests import Request
from everystep.store.attempts import StoredCheckpoint
from everystep.store.batch import ROW, Batch

INTERVAL = 0.25  # between two looks at the attempts that are running
LONG = 1.0  # an attempt with no checkpoint is first reported at this age
_BETWEEN_HEARTBEATS = 1.0  # least seconds between reports of heartbeats with no new checkpoint
_NO_CHECKPOINT = "null"


class _Row(Struct):
    is_unread: bool = False  # an earlier pass left it
    checkpoint: str | None = None  # the newest checkpoint
    reported: str | None = None  # the newest checkpoint that has gone to the outbox
    began: float = 0  # when the attempt that the row shows began
    heartbeat_at: float = 0
    reported_at: float = 0
    unsent: ReportAttempt | None = None


class AttemptRows:
    """One run's `attempts` rows, by their steps' original keys, so a rename keeps checkpoints."""

    def __init__(self, claim: Claim, original: Callable[[str], str]) -> None:
        self._claim = claim
        self._original = original
        self._rows = {key: _Row(is_unread=True) for key in claim.attempt_rows or ()}
        self._serial = 0

    def unread(self, request: Request) -> str | None:
        """The key to read this step's checkpoint under, if an earlier pass may have left one."""
        row = self._rows.get(key := self._original(request.key))
        return key if row and row.is_unread else None

    def note_read(self, request: Request, stored: StoredCheckpoint | None) -> None:
        """Adopt a stored checkpoint, unless it belongs to another call.

        A step has no record during its first attempt, so a deploy may have put another at its key.
        """
        row = self._rows[self._original(request.key)]
        row.is_unread = False
        if stored is None:
            return
        has_same_arguments = stored.digest in (request.digest, None)
        is_same = has_same_arguments and (request.own or stored.name == request.name)
        row.reported = stored.value
        row.checkpoint = stored.value if is_same else _NO_CHECKPOINT

    def checkpoint(self, request: Request) -> str | None:
        row = self._rows.get(self._original(request.key))
        return row.checkpoint if row else None

    def report(
        self, request: Request, context: StepContext, began: float, seq: int, offset: float
    ) -> ReportAttempt | None:
        """The command to send, if any. `offset` turns this process's time into the database's."""
        row = self._rows.setdefault(key := self._original(request.key), _Row())
        row.checkpoint, heartbeat_at = context.saved or row.checkpoint, context.heartbeat_at
        now = time.monotonic()
        is_new = row.checkpoint != row.reported
        has_beat = heartbeat_at > row.heartbeat_at and now - row.reported_at >= _BETWEEN_HEARTBEATS
        if not (is_new or has_beat or row.began != began):
            return None
        row.began, row.heartbeat_at, row.reported_at = began, heartbeat_at, now
        # A report that is still in the outbox is updated in place, so that reports do not pile up
        # during an outage.
        waits = row.unsent is not None
        row.unsent = report = row.unsent or ReportAttempt(
            key, self._claim.fencing_token, request.key, request.name, request.digest,
            context.attempt, context.idempotency_key,
        )  # fmt: skip
        report.serial, report.seq, report.started_at = self._next_serial(), seq, began + offset
        report.heartbeat_at = heartbeat_at + offset if heartbeat_at else None
        if is_new:
            report.checkpoint = row.reported = row.checkpoint
        return None if waits else report

    def settle(self, key: str) -> EndAttempt | None:
        """The step has its outcome. Gives the command that deletes its row, if it has one."""
        original = self._original(key)
        return self._end(original, True) if original in self._rows else None

    def complete(self, batch: Batch) -> None:
        """Add what must commit with the batch's records, or with its exit."""
        for command in batch.commands:
            if type(command) is ReportAttempt and (row := self._rows.get(command.key)):
                row.unsent = None
        if ends := list(self._ends(batch)):
            batch.commands = [*batch.commands, *ends]
            batch.weight += ROW * len(ends)

    def _ends(self, batch: Batch) -> Iterator[EndAttempt]:
        for record in batch.records if self._rows else ():
            is_final = record.kind in OUTCOMES
            if (is_final or record.attempt) and (key := self._original(record.key)) in self._rows:
                yield self._end(key, is_final)
        if not (batch.exit is None or isinstance(batch.exit, Leave)):
            yield from [self._end(key, True) for key in list(self._rows)]

    def _end(self, key: str, is_final: bool) -> EndAttempt:
        if is_final:
            del self._rows[key]
        return EndAttempt(key, self._claim.fencing_token, self._next_serial(), is_final)

    def _next_serial(self) -> int:
        self._serial += 1
        return self._serial
