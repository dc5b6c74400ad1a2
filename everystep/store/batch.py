"""What one commit carries, and what the database says back."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from everystep.core.records import Block, Consume, NewRun, Record, Release, Retrial, Ticket


class Published(Struct):
    seq: int
    heard: int
    step_id: str | None
    attempt: int
    value: str
    n: int = 0


class CancelChild(Struct):
    child: str


class Ending(Struct, omit_defaults=True):
    id: str
    status: str
    result: str
    retrial: Retrial | None = None
    n: int = 0


class Leave(Struct, omit_defaults=True):
    """The owner lets go of a run that has not ended: it is parked, blocked or queued."""

    id: str
    status: str
    signals: int
    until: float | None = None
    heeded: bool = False  # a cancel is already in the history, so the deadline wakes nothing
    patience: int = 1
    waiting_on: list[str] | None = None
    block: Block | None = None
    version: str | None = None  # of the code that blocked it, if other code may do better
    n: int = 0


class Successor(Struct, omit_defaults=True):
    id: str
    run: NewRun
    heeded: bool  # the cancel has been raised, and so does not carry over
    n: int = 0


Exit = Ending | Leave | Successor
Extra = Published | CancelChild | Release | NewRun | Exit


class Parcel(Struct):
    """One run's share of a batch. A caller's start has no claim, and is not fenced."""

    sender: Any
    id: str
    claim: int
    history: str
    records: Sequence[Record]
    extras: Sequence[Extra]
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
_SECTIONS = {
    Published: "progress",
    Ending: "endings",
    Leave: "leaves",
    Successor: "successors",
}


def reply_from(text: str | None) -> Reply:
    return _ALL_WELL if text is None else _decode(text)


def arguments(
    worker: str | None, parcels: Sequence[Parcel], idle_timeout: float | None = None
) -> tuple[Any, ...]:
    """The arguments of the `commit` statement."""
    ids: list[str] = []
    claims: list[int] = []
    histories: list[str] = []
    ns: list[int] = []
    records: list[Record] = []
    more: dict[str, Any] = {"idle_timeout": int(idle_timeout * 1000)} if idle_timeout else {}
    for parcel in parcels:
        if parcel.claim:
            ids.append(parcel.id)
            claims.append(parcel.claim)
            histories.append(parcel.history)
            parcel.n = n = len(ids)
            for record in parcel.records:
                ns.append(n)
                records.append(record)
                if record.effect is not None:
                    _add(more, parcel, record.effect, record.seq)
        for extra in parcel.extras:
            _add(more, parcel, extra, 0)
    return (
        worker,
        ids,
        claims,
        histories,
        ns,
        [record.seq for record in records],
        [record.key for record in records],
        [record.kind for record in records],
        [record.name for record in records],
        [record.digest for record in records],
        [record.attempt for record in records],
        [record.seconds for record in records],
        [record.value for record in records],
        _encode(more).decode() if more else None,
    )


def _add(more: dict[str, Any], parcel: Parcel, item: Extra | Ticket | Consume, seq: int) -> None:
    n = parcel.n
    entry: Any = item
    if isinstance(item, NewRun):
        section, item.n, item.seq = "starts", n, seq
    elif isinstance(item, Consume):
        section, entry = "consumed", {"n": n, "name": item.name, "seq": item.seq}
    elif isinstance(item, Ticket):
        section, entry = "tickets", {"n": n, "seq": seq, "token": item.token, "quotas": item.quotas}
    elif isinstance(item, Release):
        section, entry = "releases", {"n": n, "token": item.token}
    elif isinstance(item, CancelChild):
        section, entry = "cancels", {"n": n, "child": item.child}
    else:
        section, item.n = _SECTIONS[type(item)], n
    more.setdefault(section, []).append(entry)
    if n and section not in ("progress", "consumed", "releases", "cancels"):
        # These must not cross with a forced cancel, so the run's row is locked before the fence.
        locks = more.setdefault("locks", [])
        if not locks or locks[-1] != parcel.id:
            locks.append(parcel.id)
