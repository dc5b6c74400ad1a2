"""Batches as the arguments of the `commit` statement, and its reply as receipts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from everystep.model.commands import (
    Command,
    ConsumeEvent,
    NewRun,
    PermitRequest,
    Publish,
    RecordCommand,
    ReleasePermits,
)
from everystep.model.exits import Ending, Exit, Leave
from everystep.store.batch import Batch, Receipt, Verdict


class _Reply(Struct):
    leased: bool = True
    lost: frozenset[int] = frozenset()
    cancels: dict[int, str] = {}
    verdicts: dict[str, Verdict] = {}
    stirred: bool = False


_ALL_WELL, _HANDED_OVER = Receipt(), Receipt(handed_over=True)
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_Reply).decode
_LOCKING = frozenset({"starts", "tickets", "endings", "leaves", "successors"})


def text_array(texts: list[str]) -> str:
    """An array's literal, since the driver is slow to encode arrays. No text may hold NUL."""
    if not texts:
        return "{}"
    escaped = "\0".join(texts).replace("\\", "\\\\").replace('"', '\\"')
    return '{"' + escaped.replace("\0", '","') + '"}'


class Commit:
    """Some batches under one lease, as one statement."""

    def __init__(
        self, lease: str | None, batches: Sequence[Batch], idle_timeout: float | None = None
    ) -> None:
        self._batches = batches
        fenced = [(each.id, each.fencing_token) for each in batches if each.fencing_token]
        self._places = places = {run: n for n, run in enumerate(fenced, 1)}
        rows: list[tuple[Any, ...]] = []
        more: dict[str, Any] = defaultdict(list)
        if idle_timeout:
            more["idle_timeout"] = int(idle_timeout * 1000)
        for batch in batches:
            n, history = places.get((batch.id, batch.fencing_token), 0), batch.history
            for r in batch.records:
                micros = int(r.seconds * 1e6)
                rows.append(
                    (n, history, r.seq, r.key, r.kind, r.name, r.digest, r.attempt, micros, r.value)
                )
                if r.command is not None:
                    _add(more, n, history, r.command, r.seq)
            for command in batch.commands:
                _add(more, n, history, command, 0)
            if batch.exit is not None:
                parent = batch.parent and places.setdefault(batch.parent, len(places) + 1)
                _add_exit(more, n, batch.exit, parent)
        if places and not _LOCKING.isdisjoint(more):
            more["lock"] = True
        tokens = [token for _, token in places]
        self.arguments = (
            lease,
            text_array([id for id, _ in places]),
            _encode(tokens).decode(),
            sum(tokens),
            _encode(rows).decode() if rows else None,
            _encode(more).decode() if more else None,
        )

    def read(self, text: str | None) -> tuple[list[Receipt], bool]:
        """A receipt for each batch, and whether the commit has made work for some worker."""
        if text is None:
            return [_HANDED_OVER if each.parent else _ALL_WELL for each in self._batches], False
        reply = _decode(text)
        usual: Verdict = "created" if reply.leased else "attached"
        receipts = []
        for batch in self._batches:
            n = self._places.get((batch.id, batch.fencing_token), 0)
            lost = n in reply.lost
            handed = batch.parent is not None and self._places[batch.parent] not in reply.lost
            cancel = reply.cancels.get(n)
            receipts.append(Receipt(lost, cancel, handed and not lost, reply.verdicts, usual))
        return receipts, reply.stirred


def _add(
    more: dict[str, Any], n: int, history: str, item: Command | RecordCommand, seq: int
) -> None:
    if isinstance(item, NewRun):
        place = {"history": history, "seq": seq} if item.conflict else {}
        more["starts"].append(msgspec.to_builtins(item) | {"n": n} | place)
    elif isinstance(item, ConsumeEvent):
        more["consumed"].append({"n": n, "name": item.name, "seq": item.seq})
    elif isinstance(item, Publish):
        place = {"n": n, "history": history, "heard": item.position}
        more["progress"].append(msgspec.structs.asdict(item) | place)
    elif isinstance(item, PermitRequest):
        more["tickets"].append(
            {"n": n, "history": history, "seq": seq, "token": item.token, "quotas": item.permits}
        )
    elif isinstance(item, ReleasePermits):
        more["releases"].append({"n": n, "token": item.token})
    else:
        more["cancels"].append({"n": n, "child": item.child, "token": item.token})


def _add_exit(more: dict[str, Any], n: int, exit: Exit, parent: int | None) -> None:
    entry = {"n": n, **msgspec.structs.asdict(exit)}
    if isinstance(exit, Ending):
        more["endings"].append(entry | {"retrial": exit.resume_plan, "parent": parent})
    elif isinstance(exit, Leave):
        entry |= {"signals": exit.wakeups, "patience": exit.pending_children}
        more["leaves"].append(entry | {"heeded": exit.cancel_delivered})
    else:
        more["successors"].append(entry | {"heeded": exit.cancel_delivered})
