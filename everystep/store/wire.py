"""Batches as the arguments of the `commit` statement, and its reply as receipts.

This is where control data is taken out of values and put in columns, since SQL may not read them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count, filterfalse
from operator import attrgetter
from typing import Any, assert_never

import msgspec
from msgspec import Struct

from everystep.model.actions import DELIVERY, ONCE, ONCE_MARK
from everystep.model.commands import (
    CancelChild,
    ClearCrashes,
    Command,
    ConsumeEvent,
    EndAttempt,
    Message,
    NewRun,
    PermitRequest,
    Publish,
    RecordCommand,
    RefuseAsks,
    ReleasePermits,
    ReportAttempt,
    SetState,
    UsePermits,
    WithdrawPermits,
)
from everystep.model.exits import Ending, Exit, Leave, Successor
from everystep.model.records import (
    CANCELLED,
    DONE,
    DOUBTED,
    FAILED,
    READY,
    RETRYING,
    STARTED,
    WAITING,
    Awaited,
    Block,
    Record,
)
from everystep.store.batch import ALL_WELL, Batch, Receipt, Verdict
from everystep.store.blob_format import is_reference
from everystep.store.sealing import Sealer

Shortcut = tuple[str, tuple[Any, ...]]  # a statement's name, and its arguments
Arguments = tuple[str | None, str, str, str | None, str | None]
_EXCERPT = 400  # characters of an error, for a timeline with too many to give them whole


class _Reply(Struct):
    leased: bool = True
    lost: frozenset[int] = frozenset()
    cancels: dict[int, str] = {}
    verdicts: dict[str, str] = {}
    made_work: bool = False
    unread: dict[str, dict[str, int]] = {}


class _BlockPayload(Struct, omit_defaults=True):
    message: str
    expects: dict[str, str] = {}


_OF_ONE_SHARD = frozenset(
    ("starts", "endings", "leaves", "consumed", "progress", "state", "attempts", "attempt_ends")
)
_HANDED_OVER = Receipt(handed_over=True)
_id, _fencing_token = attrgetter("id"), attrgetter("fencing_token")
_encode = msgspec.json.Encoder().encode
_decode_reply = msgspec.json.Decoder(_Reply).decode
_decode_awaited = msgspec.json.Decoder(Awaited | None).decode


def text_array(texts: list[str]) -> str:
    """A Postgres array literal, which is quicker than the driver's encoding. No NULs allowed."""
    if not texts:
        return "{}"
    escaped = "\0".join(texts).replace("\\", "\\\\").replace('"', '\\"')
    return '{"' + escaped.replace("\0", '","') + '"}'


def block_from(reason: str, payload: str, keys: list[str] | None) -> Block:
    stored = msgspec.json.decode(payload, type=_BlockPayload)
    return Block(reason, stored.message, keys or [], stored.expects)


class Compared(Struct):
    """A start, and the run that has its id already."""

    origin: str  # the existing run's
    is_same: bool


_NOT_COMPARED = Compared("", False)  # SQL then refuses the commit if the id is taken


def is_opaque(input: str, is_sealed: bool) -> bool:
    """Whether SQL may be unable to compare a start that has this input with an existing run."""
    return is_sealed or is_reference(input)


class Commit:
    """Some batches under one lease, as one statement."""

    def __init__(
        self,
        lease: str | None,
        batches: Sequence[Batch],
        sealer: Sealer | None = None,
        compared: Mapping[str, Compared] | None = None,
    ) -> None:
        """`compared` is by the origin of the start."""
        self._lease = lease
        self._compared = compared or {}
        self._batches = batches
        self._parents: dict[tuple[str, int], int] = {}
        self.first_id = batches[0].id
        # Whether a cluster's node can probably commit this alone, through `commit_on_node`.
        self.suits_a_node = lease is not None
        # A plain statement that may do in place of `commit`, and its arguments.
        self.shortcut = None if sealer or len(batches) > 1 else _shortcut_for(lease, batches[0])
        self._arguments = None if self.shortcut else self._encode(sealer)

    @property
    def arguments(self) -> Arguments:
        """Those of `commit`. A lone batch with a shortcut seldom needs them."""
        return self._arguments or self._encode(None)

    def _encode(self, sealer: Sealer | None) -> Arguments:
        batches = self._batches
        # The statement fences a list of runs, and names each by its place there, counted from 1.
        # First come the runs that write, and then the parents that are to be told of an end.
        writers = list(filter(_fencing_token, batches))
        ids, tokens = list(map(_id, writers)), list(map(_fencing_token, writers))
        rows: list[tuple[Any, ...]] = []
        more: dict[str, Any] = defaultdict(list)
        has_once_mark = False
        for batch in filterfalse(_fencing_token, batches):
            for command in batch.commands:
                _add(more, 0, batch.history, command, 0)
        for n, batch in enumerate(writers, 1):
            history = batch.history
            for r in batch.records:
                micros = int(r.seconds * 1e6)
                row = n, history, r.seq, r.key, r.kind, r.name, r.digest, r.attempt, micros, r.value
                if r.kind == DONE:
                    rows.append(row)
                else:
                    rows.append(row + (control := _control_columns(r)))
                    has_once_mark |= ONCE in control
                if r.command is not None:
                    _add(more, n, history, r.command, r.seq)
                    if type(r.command) is ConsumeEvent and r.command.is_delivery:
                        rows[-1] = (*row, DELIVERY, None, excerpt_of(r.kind, r.value))
            if batch.is_lone_record:
                continue
            for command in batch.commands:
                _add(more, n, history, command, 0)
            if batch.parent and batch.parent not in self._parents:
                ids.append(batch.parent[0])
                tokens.append(batch.parent[1])
                self._parents[batch.parent] = len(ids)
            if batch.exit is not None:
                _add_exit(more, n, batch.exit, batch.parent and self._parents[batch.parent])
        for start in more.get("starts", ()):
            if start["n"] and is_opaque(start["input"], sealer is not None):
                found = self._compared.get(start["origin"], _NOT_COMPARED)
                start["compared_with"], start["is_same"] = found.origin, found.is_same
        if sealer:
            rows = sealer.commit(ids, rows, more)
        fenced = text_array(ids), f"{{{_encode(tokens).decode()[1:-1]}}}"
        entries = _encode(rows).decode() if rows else None
        self.suits_a_node &= _OF_ONE_SHARD.issuperset(more)
        # A rewind must either see a `once` mark or fence it off, which only `commit` ensures.
        if not (more or has_once_mark):
            self.shortcut = "commit_records", (self._lease, *fenced, entries)
        return self._lease, *fenced, entries, _encode(more).decode() if more else None

    def read(self, text: str | None) -> tuple[list[Receipt], bool]:
        """A receipt for each batch, and whether the commit has made work for some worker."""
        if text is None:
            if not self._parents:
                return [ALL_WELL] * len(self._batches), False
            return [_HANDED_OVER if each.parent else ALL_WELL for each in self._batches], False
        reply = _decode_reply(text)
        usual: Verdict = "created" if reply.leased else "attached"
        receipts, places = [], count(1)
        for batch in self._batches:
            n = next(places) if batch.fencing_token else 0
            lost = n in reply.lost
            handed = batch.parent is not None and self._parents[batch.parent] not in reply.lost
            cancel = reply.cancels.get(n)
            unread = reply.unread.get(batch.id) if batch.exit else None
            receipts.append(
                Receipt(lost, cancel, handed and not lost, reply.verdicts, usual, unread)
            )
        return receipts, reply.made_work


def _shortcut_for(lease: str | None, batch: Batch) -> Shortcut | None:
    """For a batch that is one step's result, one plain start, or one run's result."""
    if batch.is_lone_record and (r := batch.records[0]).kind == DONE:
        fence = lease, batch.id, batch.fencing_token
        row = batch.history, r.seq, r.digest, r.attempt, r.seconds, r.key, r.name, r.value
        return "commit_record", fence + row
    if batch.records:
        return None
    match batch.commands, batch.exit:
        case [NewRun() as run], None:
            id, workflow, input, trace = run.id, run.workflow, run.input, run.trace
            if run == NewRun(id, id, workflow, input, trace=trace, local=run.local):
                return "commit_start", (lease, run.local, id, workflow, input, trace)
        case [], Ending() as ending if ending.status == DONE and not batch.parent:
            return "commit_result", (lease, batch.id, batch.fencing_token, ending.result)
    return None


def _control_columns(record: Record) -> tuple[str | None, ...]:
    """The token, the child and the excerpt, as far as the record has any."""
    if record.kind in (WAITING, READY) and (awaited := _decode_awaited(record.value)):
        return awaited.token, awaited.child
    if record.kind == STARTED and record.value == ONCE_MARK:
        return ONCE, None
    if excerpt := excerpt_of(record.kind, record.value):
        return None, None, excerpt
    return ()


def excerpt_of(kind: str, value: str) -> str | None:
    is_long_error = kind in (FAILED, RETRYING, DOUBTED) and len(value) > _EXCERPT
    return value[:_EXCERPT] if is_long_error else None


def _add(
    more: dict[str, Any], n: int, history: str, command: Command | RecordCommand, seq: int
) -> None:
    entry = msgspec.to_builtins(command)
    entry["n"] = n
    if isinstance(command, NewRun):
        kind = "starts"
        if n:
            entry["history"], entry["seq"] = history, seq
    elif isinstance(command, ConsumeEvent):
        kind = "consumed"
    elif isinstance(command, Publish):
        kind = "progress"
    elif isinstance(command, PermitRequest):
        kind, entry["history"], entry["seq"] = "requests", history, seq
    elif isinstance(command, Message):
        kind, entry["history"], entry["seq"] = "messages", history, seq
    elif isinstance(command, SetState):
        kind = "state"
    elif isinstance(command, RefuseAsks):
        kind = "refusals"
    elif isinstance(command, UsePermits):
        kind = "used"
    elif isinstance(command, ReleasePermits):
        kind = "releases"
    elif isinstance(command, WithdrawPermits):
        kind, entry["history"] = "withdrawals", history
    elif isinstance(command, CancelChild):
        kind = "cancels"
    elif isinstance(command, ClearCrashes):
        kind = "cleared"
    elif isinstance(command, ReportAttempt):
        kind, entry["history"] = "attempts", history
    elif isinstance(command, EndAttempt):
        kind, entry["history"] = "attempt_ends", history
    else:
        assert_never(command)
    more[kind].append(entry)


def _add_exit(more: dict[str, Any], n: int, exit: Exit, parent: int | None) -> None:
    entry = msgspec.structs.asdict(exit)
    entry["n"] = n
    if isinstance(exit, Ending):
        kind, entry["parent"] = "endings", parent
        if exit.status == CANCELLED:
            entry["reason"] = msgspec.json.decode(entry.pop("result"))
    elif isinstance(exit, Leave):
        kind = "leaves"
        if block := exit.block:
            entry["block"] = _encode(_BlockPayload(block.message, block.expects)).decode()
            entry["reason"], entry["waiting_on"] = block.reason, block.keys
            entry["resume_plan"] = block.resume_plan
    elif isinstance(exit, Successor):
        kind = "successors"
    else:
        assert_never(exit)
    more[kind].append(entry)
