"""Reading what a rewind has to know of a run, and carrying the rewind out."""

from collections.abc import Iterable
from datetime import datetime
from itertools import starmap
from typing import Any

import msgspec
from msgspec import Struct

from everystep.model import ids
from everystep.model.actions import Action
from everystep.model.records import OUTCOMES, Record
from everystep.store import owners, pages
from everystep.store.blobs import Blobs
from everystep.store.database import Database
from everystep.store.envelopes import HIDDEN_DIGEST
from everystep.store.steering import missing
from everystep.store.wire import excerpt_of

_CHILDREN_PER_PAGE = 500


class Row(Struct, gc=False):
    """A record. Its digest and its value are read only if they are needed."""

    seq: int
    key: str
    kind: str
    name: str
    at: datetime
    attempt: int
    seconds: float
    token: str | None
    child: str | None
    set_aside_by: str | None
    digest: int = 0
    value: str = ""
    excerpt: str | None = None


class Source(Struct):
    """A run, as a rewind finds it."""

    id: str
    history: str
    status: str
    fencing_token: int
    revision: str
    is_newer: bool  # a newer release has written it, in a format that this one cannot read
    accepted: int
    unique_key: list[str] | None
    attempts: dict[str, datetime]  # by key, when each attempt that is known to be unfinished began
    options: str  # the run's other columns, as JSON, for a copy to inherit
    rows: list[Row]

    @property
    def running(self) -> list[str]:
        return list(self.attempts) if self.status == "running" else []

    @property
    def last_seq(self) -> int:
        return self.rows[-1].seq if self.rows else 0


class Child(Struct):
    id: str
    status: str
    is_own: bool  # the run has started it, and not just joined it
    is_cancelled: bool  # or about to be
    is_guarded: bool  # it or a descendant has run a once step, a transactional step or an undo


class Letter(Struct, omit_defaults=True):
    """An event or an ask that is put back in the run's inbox, to be read again."""

    id: str | None  # an ask's id, or None for an event
    name: str
    value: str
    at: datetime
    is_delivery: bool = False  # it goes to the unique value's next holder, if it is left unread


class AwaitedChild(Struct, omit_defaults=True):
    child: str
    token: str
    kind: str  # with `value`, how the child ended, in case it has been deleted
    value: str
    new_token: str | None = None  # the token under which a copy awaits it


class Changes(Struct):
    action: Action
    seqs: list[int]  # to set aside
    state_position: int  # state that was first set at or after this position is removed
    stays_cancelled: bool
    resumed: list[str]  # steps that began before the key, and keep their checkpoints
    events: list[Letter]
    asks: list[Letter]
    children: list[str]  # that are no longer awaited
    awaited: list[AwaitedChild]


class Rewinds:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._payloads = database.payloads

    async def source(self, id: str) -> Source:
        if not (found := await self._database.fetch("run_to_rewind", id)):
            raise missing(id)
        *facts, attempts, options = found[0]
        began = msgspec.json.decode(attempts or "{}", type=dict[str, datetime])
        source = Source(id, *facts, began, options, [])  # type: ignore[call-arg]
        source.rows = await self.rows_after(source, 0)
        return source

    async def rows_after(self, source: Source, seq: int) -> list[Row]:
        rows: list[Row] = []
        while True:
            place = source.id, source.history, rows[-1].seq if rows else seq
            page = await self._database.fetch("outline_of_history", *place, pages.ROWS)
            rows += starmap(Row, page)
            if len(page) < pages.ROWS:
                return rows

    async def fill(self, source: Source, rows: Iterable[Row]) -> None:
        """Load the digests and values of those of these rows that lack them."""
        lacking = {row.seq: row for row in rows if not row.value}
        seqs, found = sorted(lacking), list[Record]()
        while wanted := seqs[len(found) : len(found) + pages.ROWS]:
            place = source.id, source.history, wanted[0], wanted[-1], list(map(str, wanted))
            page = await self._database.fetch("values_in_history", *place, pages.BYTES)
            if [row[0] for row in page] != wanted[: len(page) or 1]:
                raise missing(source.id)  # it has been deleted, or has used continue_as
            found += starmap(Record, page)
        await self._payloads.fetch_records(found, source.id)
        for record in found:
            lacking[record.seq].digest, lacking[record.seq].value = record.digest, record.value

    async def is_displaced(self, source: Source) -> bool:
        """Has it ended, and has another run its unique value?"""
        key = source.status in OUTCOMES and source.unique_key
        return bool(key and await self._database.fetchval("is_unique_value_in_use", key))

    async def exists(self, id: str) -> bool:
        return bool(await self._database.fetch("run_to_rewind", id))

    async def children(self, id: str, children: list[str]) -> dict[str, Child]:
        found: dict[str, Child] = {}
        for at in range(0, len(children), _CHILDREN_PER_PAGE):
            page = children[at : at + _CHILDREN_PER_PAGE]
            rows = await self._database.fetch("children_of", id, page)
            found |= {row[0]: Child(*row) for row in rows}
        return found

    async def taken_asks(self, id: str, since: int) -> dict[int, tuple[str, str]]:
        """The id and label of each ask taken from `since` on, by the seq that took it."""
        rows = await self._database.fetch("taken_asks", id, since)
        return {seq: (ask, label) for seq, ask, label in rows}

    async def unread(self, id: str) -> list[Letter]:
        rows = await self._database.fetch("unread_by_run", id)
        fetch = self._payloads.fetch
        return [Letter(ask, name, await fetch(value, id), at) for ask, name, value, at, _ in rows]

    async def fence_off(self, source: Source) -> int | None:
        """Keep the run's worker from committing. Gives the new token, or None to try again."""
        token: int | None = await self._database.fetchval("fence_off", source.id, source.last_seq)
        return token

    async def apply(self, source: Source, act: str, shown: str | None, changes: Changes) -> str:
        """Rewind the run in place. Gives "ok", "missing", "unique", "changed" or "stale"."""
        found = {
            "history": source.history,
            "status": source.status,
            "fencing_token": source.fencing_token,
            "seen": source.last_seq,
            "count": len(source.rows),
        }
        of_unique = source.unique_key and owners.of_unique(*source.unique_key)
        plan = await self._sealed(changes, source.id, of_unique or None) | found
        inputs = []
        if of_unique and any(each.is_delivery for each in changes.events):
            plan["call"] = call = await self._call(source, of_unique)
            inputs.append(call["input"])
        return await self._commit(changes, inputs, "rewind", source.id, act, shown, _json(plan))

    async def _call(self, source: Source, owner: str) -> dict[str, Any]:
        """What starts another run like this one, with its input sealed for `owner`."""
        if (input := await self._database.fetchval("input_to_copy", source.id)) is None:
            raise missing(source.id)
        options: dict[str, Any] = msgspec.json.decode(source.options)
        return options | {"input": await self._moved(input, source, owner)}

    async def _moved(self, stored: str, source: Source, owner: str) -> str:
        return await self._payloads.put(await self._payloads.fetch(stored, source.id), owner)

    async def copy(
        self, source: Source, into: str, act: str, changes: Changes, kept: list[Row]
    ) -> bool | None:
        """Insert the rewound copy. False if its id is taken, and None if the plan is out of date.

        `kept` is encrypted in place.
        """
        database, payloads, owner = self._database, self._payloads, owners.of_run(into)
        values = []
        for row in kept:
            if excerpt := excerpt_of(row.kind, row.value):
                row.excerpt = await payloads.put(excerpt, owner)
            values.append(await payloads.put(row.value, owner, row.digest))
            row.value, row.digest = "", HIDDEN_DIGEST if payloads.encrypts else row.digest
        run = await self._call(source, owner) | {"id": into, "origin": ids.new_id()}
        state = await database.fetch("state_to_copy", source.id, changes.state_position)
        copied = {
            "history": source.history,
            "run": run,
            "records": kept,
            "state": [
                {
                    "name": name,
                    "value": await self._moved(value, source, owner),
                    "position": position,
                    "is_overwritten": is_overwritten,
                }
                for name, value, position, is_overwritten in state
            ],
            "accepted": min(source.accepted, kept[-1].seq if kept else 0),
        }
        plan = _json(await self._sealed(changes, into) | copied)
        stored = run["input"], *values, *(row["value"] for row in state)
        verdict = await self._commit(changes, stored, "insert_copy", into, act, plan, values)
        if verdict == "missing":
            raise missing(source.id)
        return None if verdict == "stale" else verdict == "ok"

    async def _commit(
        self, changes: Changes, others: Iterable[str], statement: str, *args: object
    ) -> str:
        """Run a statement that copies the values in `changes` and `others`. Gives its verdict."""
        async with Blobs(self._database).writing() as writing:
            if not await writing.keep([*(each.value for each in _carriers(changes)), *others]):
                return "stale"
            return str(await self._database.fetchval(statement, *args))

    async def _sealed(
        self, changes: Changes, run: str, of_unique: str | None = None
    ) -> dict[str, Any]:
        for each in _carriers(changes):
            shared = isinstance(each, Letter) and each.is_delivery and of_unique
            each.value = await self._payloads.put(each.value, shared or owners.of_run(run))
        return msgspec.structs.asdict(changes)


def _carriers(changes: Changes) -> list[Letter | AwaitedChild]:
    return [*changes.events, *changes.asks, *changes.awaited]


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
