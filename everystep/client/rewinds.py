"""`rewind`: planning it on what the run has recorded, and having that carried out."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from everystep.client import reports
from everystep.client.cuts import Keys, Operation
from everystep.client.cuts import NoSuchKey as NoSuchKey
from everystep.client.link import Link
from everystep.errors import RunConflict
from everystep.model import ids, records
from everystep.model.actions import DELIVERY, ONCE, REWIND, UNKNOWN, Action, action_in
from everystep.model.keys import UNDO, Key
from everystep.model.records import CANCELLED, DONE, FAILED, OUTCOMES, WAITING, Awaited
from everystep.ops.waits import refused_payload
from everystep.replay.requests import waiting
from everystep.store.backoff import Backoff
from everystep.store.rewinds import AwaitedChild, Changes, Child, Letter, Rewinds, Row, Source
from everystep.store.steering import changed, missing

_TRIES = 50
_NAMED = 10
_READS = records.RECEIVE, records.ASK
_TICK = timedelta(microseconds=1)


class WouldRepeat(RunConflict):
    """A rewind would set aside keys that `repeat` does not list."""

    guarded: dict[str, str]


class RewindPreview(Struct, frozen=True):
    keys: list[str]  # that would run again
    guarded: dict[str, str]  # those that `repeat` must list, each with a phrase that says why
    cancels: list[str]  # the live children that would be cancelled
    events: int  # how many events and asks would be read again


class _Plan:
    """What a rewind at one key does to the run as it was found."""

    def __init__(self, store: Rewinds, source: Source, key: str, is_copy: bool) -> None:
        self.source = source
        self.guarded: dict[str, str] = {}
        self._store = store
        self._key = key
        self._is_copy = is_copy
        self._aside: list[Row] = []
        self._again: list[str] = []
        self._resumed: list[str] = []
        self._awaiting: list[Operation] = []
        self._children: dict[str, Child] = {}

    async def make(self, repeat: re.Pattern[str]) -> None:
        """Find the cut, and decide for each key what is set aside, resumed or run again."""
        source, store = self.source, self._store
        await store.fill(source, (row for row in source.rows if row.kind == records.RENAMED))
        self._keys = Keys(source)
        self._cut = cut = self._keys.place_of(self._key)
        touched = [each for each in self._keys.operations(cut) if each.later or each.is_open]
        started = {row.child: None for each in touched for row in each.rows if row.child}
        self._children = await store.children(source.id, list(started))
        for operation in touched:
            self._place(operation, repeat)
        for key in () if self._is_copy else source.running:
            if Key(key).is_undo:
                self.guarded.setdefault(key, "is an undo, and is running now")
            if key not in self._again:
                self._again.append(key)
        if first := next((row for row in source.rows if row.seq == cut), None):
            moment = first.at - timedelta(seconds=first.seconds)
            afresh = {each.key for each in touched if each.later} | {self._key}
            earlier = (key for key, began in source.attempts.items() if began < moment)
            self._resumed += (key for key in earlier if key not in afresh)
        undone = {each.key for each in touched if each.rows[-1].kind == DONE}
        self._standing = [
            str(each.key) for each in touched if each.may_stand and each.key + UNDO not in undone
        ]
        marks = records.CANCEL, records.CLOCK
        self._aside += (r for r in source.rows if r.kind in marks and r.seq >= cut)

    def _place(self, operation: Operation, repeat: re.Pattern[str]) -> None:
        """Decide what becomes of one operation that is open at the cut, or comes after it."""
        status = self.source.status
        if operation.is_open and operation.was_cut_short(status in OUTCOMES, self._children):
            operation.begin_afresh()
        is_interrupted = status == "running" and not self._is_copy
        if why := operation.why_guarded(is_interrupted, self._children):
            self.guarded[str(operation.key)] = why
        # A kept started mark would leave a `once` step in doubt. The operator has listed it in
        # `repeat`, so it begins afresh instead.
        is_once = any(row.token in (ONCE, UNKNOWN) for row in operation.kept)
        if is_once and operation.is_open and repeat.fullmatch(operation.key):
            operation.begin_afresh()
        if operation.is_open:
            self._aside += operation.give_up_permits()
        self._aside += operation.later
        if operation.awaited_child:
            self._awaiting.append(operation)
        elif operation.later:
            self._again.append(str(operation.key))
        else:
            self._resumed.append(str(operation.key))

    def _kept(self) -> list[Row]:
        aside = {row.seq for row in self._aside}
        return [r for r in self.source.rows if r.set_aside_by is None and r.seq not in aside]

    def _dropped_children(self) -> list[str]:
        kept = {row.child for row in self._kept()}
        return list({r.child: None for r in self._aside if r.child and r.child not in kept})

    def _live_children(self) -> list[str]:
        return [child.id for child in self._own_dropped() if child.status not in OUTCOMES]

    def _own_dropped(self) -> list[Child]:
        found = (self._children.get(id) for id in self._dropped_children())
        return [child for child in found if child and child.is_own]

    async def preview(self) -> RewindPreview:
        events, asks = await self._read_again()
        reads = len(events) + len(asks)
        return RewindPreview(self.keys(), self.guarded, self._live_children(), reads)

    def keys(self) -> list[str]:
        return self._again

    async def changes(self) -> Changes:
        """The plan, in the form that the store applies."""
        abandoned = [
            child.id for child in self._own_dropped() if child.status not in (DONE, FAILED)
        ]
        events, asks = await self._read_again()
        await self._store.fill(self.source, filter(None, (op.ending for op in self._awaiting)))
        return Changes(
            Action(REWIND, key=self._key, abandoned=abandoned, standing=self._standing),
            [row.seq for row in self._aside],
            2 * self._cut,  # see replay/state.py
            any(row.kind == records.CANCEL for row in self._kept()),
            self._resumed,
            events,
            asks,
            self._dropped_children(),
            list(map(_awaited, self._awaiting)),
        )

    async def copy(self, into: str, act: str) -> bool | None:
        """Make the copy. False if its id is taken, and None if the plan has gone out of date."""
        source, store, changes = self.source, self._store, await self.changes()
        for letter in await store.unread(source.id):
            (changes.events if letter.id is None else changes.asks).append(letter)
        newer = await store.rows_after(source, source.last_seq)
        if any(row.name in _READS and row.kind in OUTCOMES for row in newer):
            return None
        changes.action = Action(REWIND, source.status, key=self._key, copy_of=source.id)
        kept = [row for row in self._kept() if row.kind not in (records.ACTION, records.VOID)]
        await store.fill(source, kept)
        for operation, awaited in zip(self._awaiting, changes.awaited, strict=True):
            started = operation.kept[-1]
            started.token = awaited.new_token = ids.new_id()
            started.value = waiting(Awaited(token=started.token, child=started.child))[1]
        return await store.copy(source, into, act, changes, kept)

    async def _read_again(self) -> tuple[list[Letter], list[Letter]]:
        """The events and the asks in the records that are set aside, in the order of reading."""
        source, aside = self.source, {row.seq for row in self._aside}
        rewound_at = max((row.seq for row in source.rows if _is_rewind(row)), default=0)
        reads = [
            rows
            for rows in self._keys.rows.values()
            if (last := rows[-1]).name in _READS
            and last.kind in (DONE, FAILED)
            # An event that did not fit, and that `resume` set aside, has yet to be read too.
            and (last.seq in aside or (last.set_aside_by and last.seq > rewound_at))
        ]
        await self._store.fill(source, (row for rows in reads for row in rows))
        has_asks = any(rows[-1].name == records.ASK for rows in reads)
        taken = await self._store.taken_asks(source.id, self._cut) if has_asks else {}
        passes_on = bool(source.unique_key) and not self._is_copy  # a copy has no unique value
        events: list[Letter] = []
        asks: list[Letter] = []
        for turn, rows in enumerate(sorted(reads, key=lambda rows: rows[-1].seq)):
            last = rows[-1]
            at = last.at + turn * _TICK  # one commit's records have the same time
            if last.name == records.RECEIVE:
                events += _event(rows, at, passes_on)
            elif last.kind == DONE:
                id, label = taken.get(last.seq) or (
                    ids.new_id(),
                    _label(Key(last.key).forks()[-1][0]),
                )
                asks.append(Letter(id, label, last.value, at))
        return events, asks


def _is_rewind(row: Row) -> bool:
    return row.kind == records.ACTION and action_in(row.name).action == REWIND


def _label(key: str) -> str:
    """That of the operation at a key, for when nothing else tells it."""
    return Key(key).bare.removeprefix(f"{Key(key).branch}.")


def _event(rows: list[Row], at: datetime, passes_on: bool) -> list[Letter]:
    """The event that a `receive` has read, if it has."""
    last = rows[-1]
    if (value := last.value if last.kind == DONE else refused_payload(last.value)) is None:
        return []
    opened = [msgspec.json.decode(row.value, type=Awaited) for row in rows if row.kind == WAITING]
    awaited = opened[-1] if opened else Awaited()
    if awaited.until is not None and awaited.until <= at.timestamp():  # it came before the deadline
        at = datetime.fromtimestamp(awaited.until - 0.001, UTC)
    is_delivery = passes_on and any(row.token == DELIVERY for row in rows)
    return [Letter(None, awaited.event or _label(last.key), value, at, is_delivery)]


def _awaited(operation: Operation) -> AwaitedChild:
    started, ending = operation.kept[-1], operation.ending
    end = (ending.kind, ending.value) if ending else (CANCELLED, '"force"')
    return AwaitedChild(str(started.child), str(started.token), *end)


def _pattern(repeat: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(key).replace(r"\*", ".*") for key in repeat), re.DOTALL)


async def _planned(
    store: Rewinds, source: Source, key: str, repeat: re.Pattern[str], is_copy: bool
) -> _Plan:
    if source.is_newer:
        raise RunConflict(f"the run {source.id!r} cannot be rewound: {reports.NEWER}")
    await (plan := _Plan(store, source, key, is_copy)).make(repeat)
    return plan


async def preview(store: Rewinds, id: str, key: str) -> RewindPreview:
    """What a rewind in place would do. Guarded keys are listed, and raise no error."""
    plan = await _planned(store, await store.source(id), key, _pattern(()), is_copy=False)
    return await plan.preview()


class Rewind:
    """One call of `handle.rewind`."""

    def __init__(
        self, link: Link, id: str, key: str, into: str | None, repeat: Iterable[str]
    ) -> None:
        listed = [repeat] if isinstance(repeat, str) else list(repeat)
        for each in key, *listed:
            if not isinstance(each, str):
                raise TypeError(f"a key is a str, such as 'charge' or '2', and not {each!r}")
        if not key:
            raise ValueError("a key must not be empty")
        self._link = link
        self._store = link.store.rewinds
        self._id = id
        self._key = key
        self._into = None if into is None else ids.check_id(into, "the id of a copy")
        self._repeat = _pattern(listed)
        self._fenced: int | None = None  # the fencing token that this has given the run

    async def keys(self, revision: str | None) -> list[str]:
        """The keys that would run again."""
        plan = await self._plan(await self._store.source(self._id), revision)
        if self._into is not None and await self._store.exists(self._into):
            raise self._taken()
        return plan.keys()

    async def carry_out(self, revision: str | None) -> None:
        """Rewind the run. Repeating the same rewind on the same revision does nothing more."""
        act = ids.new_id()
        if revision is not None:
            what = repr((REWIND, self._key, self._into))
            act = ids.derived_id(ids.check_id(revision, "a revision"), what)
        backoff = Backoff()
        try:
            for tries in range(_TRIES):
                if await self._try(act, revision):
                    return
                if tries > 1:
                    await backoff.wait()
        finally:
            if self._fenced is not None:
                self._link.hints.fenced()
            self._link.work_added()
            self._link.run_changed(self._into or self._id)
        raise RunConflict(f"the run {self._id!r} kept changing, and was not rewound. Try again")

    async def _try(self, act: str, revision: str | None) -> bool:
        """Plan and apply it once. False if the run changed meanwhile, or was only fenced off."""
        store, source = self._store, await self._store.source(self._id)
        if any(row.token == act for row in source.rows):
            return True
        plan = await self._plan(source, revision)
        if self._into is not None:
            if (is_copied := await plan.copy(self._into, act)) is False:
                raise self._taken()
            return bool(is_copied)
        changes = await plan.changes()
        if source.status == "running" and source.fencing_token != self._fenced:
            if (token := await store.fence_off(source)) is None:
                return False
            source.fencing_token = self._fenced = token
        verdict = await store.apply(source, act, revision, changes)
        if verdict == "missing":
            raise missing(self._id)
        if verdict == "changed":
            raise changed(self._id)
        if verdict == "unique":
            raise self._displaced()
        return verdict == "ok"

    async def _plan(self, source: Source, revision: str | None) -> _Plan:
        if revision not in (None, source.revision):
            raise changed(self._id)
        plan = await _planned(self._store, source, self._key, self._repeat, self._into is not None)
        if self._into is None and await self._store.is_displaced(source):
            raise self._displaced()
        if guarded := {k: why for k, why in plan.guarded.items() if not self._repeat.fullmatch(k)}:
            named = [f"{key!r} {why}" for key, why in list(guarded.items())[:_NAMED]]
            more = f", and {len(guarded) - _NAMED:,} more" if len(guarded) > _NAMED else ""
            refusal = WouldRepeat(
                f"rewinding the run {self._id!r} to {self._key!r} would repeat work: "
                f"{', '.join(named)}{more}. Choose a later key, or give repeat each of these keys "
                "that may run again"
            )
            refusal.guarded = guarded
            raise refusal
        return plan

    def _displaced(self) -> RunConflict:
        why = reports.why_not_resumed("unique")
        return RunConflict(f"the run {self._id!r} cannot be rewound: {why}, or rewind into a copy")

    def _taken(self) -> RunConflict:
        return RunConflict(f"the run {self._into!r} exists already. Give the copy another id")
