"""Cutting a history at a key: which records a rewind sets aside, and which of them are guarded."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from everystep import codec
from everystep.codec.loaded import namespace_of
from everystep.errors import RunConflict
from everystep.model import records
from everystep.model.actions import ONCE, REWIND, TRANSACTION, UNKNOWN
from everystep.model.keys import GENERATED, Key
from everystep.model.records import (
    BUILTIN,
    CANCELLED,
    DONE,
    FAILED,
    OUTCOMES,
    READY,
    STARTED,
    TIMER,
    WAITING,
)
from everystep.replay.renames import Renames
from everystep.store.rewinds import Child, Row, Source

_WAITS = TIMER, records.RECEIVE, BUILTIN + "sleep"
_SUGGESTED = 5


class NoSuchKey(RunConflict):
    """The run has recorded nothing at the key."""


class Operation:
    """The records of one key that replay sees, on either side of the cut."""

    def __init__(self, rows: list[Row], cut: int) -> None:
        self.rows = rows
        self.key = Key(rows[-1].key)
        self.kept = [row for row in rows if row.seq < cut]
        self.later = rows[len(self.kept) :]

    @property
    def is_open(self) -> bool:
        """Had it begun at the cut, and not ended?"""
        return bool(self.kept) and self.kept[-1].kind not in OUTCOMES

    @property
    def ending(self) -> Row | None:
        """Its first outcome after the cut."""
        return next((row for row in self.later if row.kind in OUTCOMES), None)

    @property
    def awaited_child(self) -> Row | None:
        """The start of the child that it was waiting for at the cut."""
        return self.kept[-1] if self.kept and self.kept[-1].child else None

    @property
    def may_stand(self) -> bool:
        """If it is a leg, may what is set aside of it have had an effect that an undo reverses?"""
        if any(row.child for row in self.later):
            return self.later[-1].kind == DONE
        is_marked = any(row.kind == STARTED or row.token == TRANSACTION for row in self.later)
        return is_marked and self.later[-1].kind != FAILED

    def begin_afresh(self) -> None:
        """Set all of its records aside, even those before the cut."""
        self.kept, self.later = [], self.rows

    def give_up_permits(self) -> list[Row]:
        """Stop keeping its requests for permits, and give those rows."""
        asked = [r for r in self.kept if r.kind in (WAITING, READY) and r.token and not r.child]
        self.kept = [row for row in self.kept if row not in asked]
        return asked

    def was_cut_short(self, has_run_ended: bool, children: dict[str, Child]) -> bool:
        """Was this open operation ended later by a cancel, a timeout or the run's end?

        Then it must begin afresh, since carrying it on would cut the rerun short as well.
        """
        if (ending := self.ending) and ending.kind == CANCELLED:
            return self.rows[0].name in _WAITS or self.awaited_child is not None
        if started := self.awaited_child:
            child = children.get(str(started.child))
            return ending is None and child is not None and child.is_cancelled
        if self.rows[0].name == TIMER and self.key.bare.endswith(GENERATED + "timeout") and ending:
            return True
        return self.rows[0].name in _WAITS and ending is None and has_run_ended

    def why_guarded(self, is_interrupted: bool, children: dict[str, Child]) -> str | None:
        """Why this key may run again only if `repeat` lists it, or None if it is safe.

        `is_interrupted` says that the rewind would stop any attempt of it that is running.
        """
        if self.key.is_undo and self.later:
            return "is an undo"
        marks = {row.token for row in self.rows if row.kind == STARTED}
        if self.later or (self.is_open and is_interrupted and self.kept[-1].kind == STARTED):
            if ONCE in marks:
                return "runs at most once" + ("" if self.later else " and is running now")
            if UNKNOWN in marks:
                return "may run at most once (release 0.1 did not record that)"
        for row in self.later:
            if row.token == TRANSACTION:
                return "is a transactional step"
            if row.token == UNKNOWN and (why := _why_by_code(row.name)):
                return why
            if row.child and row.child not in children:
                return "is a child that has been deleted, so what it did is not known"
            if row.child and children[row.child].is_guarded:
                return "is a child that has run a once step, a transactional step or an undo"
        return None


def _why_by_code(step: str) -> str | None:
    """`why_guarded` for a step recorded by release 0.1, judged by its code in this process."""
    if step.endswith("<lambda>"):
        return None
    module, path = step, list[str]()
    while "." in module and (not path or namespace_of(module) is None):
        module, _, part = module.rpartition(".")
        path.insert(0, part)
    found = (namespace_of(module) or {}).get(path[0]) if path else None
    for part in path[1:]:
        found = getattr(found, part, None)
    if found is None:
        return "may be transactional (release 0.1 did not record that, and its code is not loaded)"
    is_transactional = getattr(getattr(found, "__everystep__", None), "transaction", False)
    return "is a transactional step" if is_transactional else None


class Keys:
    """A history's rows by key, under the names that its newest records were written with.

    What earlier rewinds set aside is left out. The rows that declare renames have their values.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.rows: dict[str, list[Row]] = defaultdict(list)
        declarations = [row for row in source.rows if row.kind == records.RENAMED]
        today = left = Renames(codec.decode(declarations[-1].value) if declarations else {})
        for row in source.rows:
            if row.kind == records.RENAMED:
                left = today.since(codec.decode(row.value))
            elif row.key and row.set_aside_by != REWIND:
                self.rows[left.forward(row.key) or row.key].append(row)

    def place_of(self, wanted: str) -> int:
        """The seq of the first record of a key, or of anything in a fork, a branch or a task."""
        is_in = _inside(wanted)
        found = [rows[0].seq for key, rows in self.rows.items() if is_in(key)] or [
            rows[0].seq for rows in self.rows.values() if is_in(rows[0].key)
        ]
        if found or wanted in self._source.running:
            return min(found, default=self._source.last_seq + 1)
        id = self._source.id
        if any(is_in(row.key) for row in self._source.rows):
            problem = f"a rewind has set {wanted!r} aside, and the run {id!r} has not run it since"
            raise NoSuchKey(problem)
        raise NoSuchKey(f"the run {id!r} has recorded nothing at {wanted!r}. {self._hint(wanted)}")

    def operations(self, cut: int) -> Iterator[Operation]:
        for rows in self.rows.values():
            if seen := [row for row in rows if row.set_aside_by is None]:
                yield Operation(seen, cut)

    def _hint(self, wanted: str) -> str:
        if not self.rows:
            return "It has no keys since its start, or since its last continue_as"
        word = wanted.strip().casefold()
        # People know a step by its function, and a key in a branch by its last part.
        near = [
            key
            for key, rows in self.rows.items()
            if any(
                f".{name}".casefold().replace(" ", ".").endswith(f".{word}")
                for name in (Key(key).bare, rows[-1].name)
            )
        ]
        folded = {key.casefold(): key for key in self.rows}
        near = near or [folded[key] for key in difflib.get_close_matches(word, folded, _SUGGESTED)]
        if near:
            return f"Did you mean {' or '.join(map(self._named, near[:_SUGGESTED]))}?"
        more = ", ..." if len(self.rows) > 2 * _SUGGESTED else ""
        return (
            f"Its keys are {', '.join(map(self._named, list(self.rows)[: 2 * _SUGGESTED]))}{more}"
        )

    def _named(self, key: str) -> str:
        """A position means little without its function."""
        function = re.split("[.: ]", self.rows[key][-1].name)[-1]
        is_position = key.rpartition(".")[2].isdigit()
        return f"{key!r} ({function})" if is_position and function else repr(key)


def _inside(wanted: str) -> Callable[[str], bool]:
    """A test for the keys that are `wanted` itself, or lie in that fork, branch or task."""

    def is_inside(key: str) -> bool:
        if not key.startswith(wanted + "."):
            return key == wanted
        return any(wanted in (fork, f"{fork}.{index}") for fork, index, _ in Key(key).splits())

    return is_inside
