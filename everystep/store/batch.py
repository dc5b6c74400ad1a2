"""What one commit carries, and what the database says back."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from everystep.model.records import (
    Awaited,
    Block,
    Consume,
    Effect,
    NewRun,
    Record,
    Release,
    Retrial,
    Ticket,
)


class Published(Struct):
    seq: int
    heard: int
    step_id: str | None
    attempt: int
    value: str
    n: int = 0
    history: str = ""


class CancelChild(Struct):
    awaited: Awaited


class Ending(Struct, omit_defaults=True):
    id: str
    status: str
    result: str
    retrial: Retrial | None = None
    n: int = 0
    parent: int = 0  # as `n`, for a parent that is told in memory


class Leave(Struct, omit_defaults=True):
    """The owner lets go of a run that has not ended: it is parked, blocked or queued."""

    id: str
    status: Literal["parked", "blocked", "queued"]
    signals: int
    until: float | None = None
    heeded: bool = False  # a cancel is already in the history, so the deadline wakes nothing
    patience: int = 1
    waiting_on: list[str] | None = None
    block: Block | None = None
    version: str | None = None  # of the code that blocked it, if other code may do better
    trace: str | None = None
    n: int = 0


class Successor(Struct, omit_defaults=True):
    id: str
    run: NewRun
    heeded: str | None  # the "cancel" or "timeout" that has been raised, and so does not carry over
    n: int = 0


# A batch is cut at 2,000 rows or 8 MB, or at a mix of the two.
ROW = 4096
MAX_WEIGHT = 2_000 * ROW

Exit = Ending | Leave | Successor
Extra = Published | CancelChild | NewRun | Exit


class Parcel(Struct):
    """One run's share of a batch. A caller's start has no claim, and is not fenced."""

    sender: Any
    id: str
    claim: int
    history: str
    records: Sequence[Record]
    extras: Sequence[Extra]
    weight: int = 0  # its bytes, and `ROW` for each row
    is_part: bool = False  # its sender has more records ready
    parent: tuple[str, int] | None = None  # the id and claim of one that is told its end in memory
    n: int = 0


class Reply(Struct):
    leased: bool = True
    lost: frozenset[int] = frozenset()
    cancels: dict[int, str] = {}
    verdicts: dict[str, str] = {}  # by origin: "created", "attached" or "conflict"
    stirred: bool = False

    def verdict(self, run: NewRun) -> str:
        return self.verdicts.get(run.origin, "created" if self.leased else "attached")


_ALL_WELL = Reply()
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Reply).decode
_LOCKING = frozenset({"starts", "tickets", "endings", "leaves", "successors"})


def reply_from(text: str | None) -> Reply:
    return _ALL_WELL if text is None else _decode(text)


def text_array(texts: list[str]) -> str:
    """An array's literal, since the driver is slow to encode arrays. No text may hold NUL."""
    if not texts:
        return "{}"
    escaped = "\0".join(texts).replace("\\", "\\\\").replace('"', '\\"')
    return '{"' + escaped.replace("\0", '","') + '"}'


def arguments(
    worker: str | None, parcels: Sequence[Parcel], idle_timeout: float | None = None
) -> tuple[Any, ...]:
    """The arguments of the `commit` statement."""
    ids: list[str] = []
    claims: list[int] = []
    rows: list[tuple[Any, ...]] = []
    more: dict[str, Any] = {"idle_timeout": int(idle_timeout * 1000)} if idle_timeout else {}
    children: list[Parcel] = []
    n = 0
    for parcel in parcels:
        if parcel.claim:
            ids.append(parcel.id)
            claims.append(parcel.claim)
            parcel.n = n = n + 1
            history = parcel.history
            for r in parcel.records:
                micros = int(r.seconds * 1e6)
                rows.append(
                    (n, history, r.seq, r.key, r.kind, r.name, r.digest, r.attempt, micros, r.value)
                )
                if r.effect is not None:
                    _add(more, parcel, r.effect, r.seq)
        if parcel.extras:
            for extra in parcel.extras:
                _add(more, parcel, extra, 0)
            if parcel.parent:
                children.append(parcel)
    if children:
        _fence_parents(children, ids, claims)
    if ids and not _LOCKING.isdisjoint(more):
        more["lock"] = True
    entries = _encode(rows).decode() if rows else None
    rest = _encode(more).decode() if more else None
    return worker, text_array(ids), _encode(claims).decode(), sum(claims), entries, rest


def _fence_parents(children: list[Parcel], ids: list[str], claims: list[int]) -> None:
    places = {run: n for n, run in enumerate(zip(ids, claims, strict=True), 1)}
    for parcel in children:
        parent, ending = parcel.parent, parcel.extras[-1]
        assert parent is not None and type(ending) is Ending
        if parent not in places:
            ids.append(parent[0])
            claims.append(parent[1])
            places[parent] = len(ids)
        ending.parent = places[parent]


def _add(more: dict[str, Any], parcel: Parcel, item: Extra | Effect, seq: int) -> None:
    n, history = parcel.n, parcel.history
    entry: Any = item
    if isinstance(item, NewRun):
        section, item.n = "starts", n
        if item.conflict:
            item.history, item.seq = history, seq
    elif isinstance(item, Ending):
        section, item.n = "endings", n
    elif isinstance(item, Consume):
        section, entry = "consumed", {"n": n, "name": item.name, "seq": item.seq}
    elif isinstance(item, Leave | Successor):
        section, item.n = "leaves" if isinstance(item, Leave) else "successors", n
    elif isinstance(item, Published):
        section, item.n, item.history = "progress", n, history
    elif isinstance(item, Ticket):
        section = "tickets"
        entry = {"n": n, "history": history, "seq": seq, "token": item.token, "quotas": item.quotas}
    elif isinstance(item, Release):
        section, entry = "releases", {"n": n, "token": item.token}
    else:
        section = "cancels"
        entry = {"n": n, "child": item.awaited.child, "token": item.awaited.token}
    if section in more:
        more[section].append(entry)
    else:
        more[section] = [entry]
