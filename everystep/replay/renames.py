"""`renamed={"old": "new", "gone": None}`: reading old keys under today's names."""

from collections.abc import Mapping
from functools import cached_property

from everystep import codec
from everystep.model.keys import GENERATED, Key, scope_of
from everystep.model.records import DONE, KEEP_PERMITS, RENAMED, WAITING, Record, awaited_in

Entries = dict[str, str | None]

_REUSED = "\0"  # marks an old name that is in new use. No real name can contain it


class Renames:
    """One declaration. All entries apply at once, so two names can swap and positions can shift."""

    def __init__(self, entries: Mapping[str, str | None]) -> None:
        self.entries = dict(entries)

    @cached_property
    def _back(self) -> Entries:
        return {new: old for old, new in reversed(self.entries.items()) if new is not None}

    @cached_property
    def _kept(self) -> Entries:
        return {old: None for old, new in self.entries.items() if old == new}

    def forward(self, key: str) -> str | None:
        """Today's key for a stored one, or None if it is gone."""
        return _rewrite(key, self.entries)

    def original(self, key: str) -> str:
        """The key before any rename. An old name in new use is kept apart from its former self."""
        old = _rewrite(key, self._back)
        return old if old is not None and self.forward(old) == key else key + _REUSED

    def keeps(self, key: str) -> bool:
        """Does an entry such as `{"same": "same"}` declare that this key has not moved?"""
        return _rewrite(key, self._kept) is None

    def function(self, recorded: str) -> str:
        """Today's name for a function that may have moved."""
        return self.entries.get(recorded) or recorded

    def since(self, earlier: Entries) -> "Renames":
        """What is left to apply to keys that were written under an earlier declaration."""
        left = {old: new for old, new in self.entries.items() if old not in earlier}
        for old, then in earlier.items():
            if then is not None and self.entries.get(old, then) != then:
                left[then] = self.entries[old]
        return Renames(left)

    def followed_by(self, change: Entries) -> Entries:
        """One declaration that does this one's work, and then `change` to today's keys."""
        merged = {old: new and _rewrite(new, change) for old, new in self.entries.items()}
        for key, new in change.items():
            if key not in self._back:
                merged.setdefault(key, new)
                merged.setdefault(self.original(key).removesuffix(_REUSED), new)
        return merged


_NOTHING = Renames({})


class Renaming:
    """One history, read under today's declaration.

    The history marks each declaration that it was continued under. An entry does not apply to what
    was written under it, since the old name may be in new use.
    """

    __slots__ = (
        "_dropped", "_originals", "_reference", "_taken", "_today", "ambiguous", "clash",
        "declared", "stray_permits",
    )  # fmt: skip

    def __init__(self, today: Renames) -> None:
        self.declared: Entries = {}  # what the newest records were written under
        self.clash: tuple[str, str] | None = None  # two stored keys that are now read as one
        # Names whose entry is no longer declared. Either it was tidied away, or the code was rolled
        # back and the name now means another call.
        self.ambiguous: frozenset[str] = frozenset()
        self.stray_permits: dict[str, str] = {}  # by removed key, its unreleased request's token
        self._today = self._reference = today
        self._dropped = _NOTHING
        self._originals: dict[str, str] = {}
        self._taken: set[str] = set()

    def apply(self, records: list[Record]) -> list[Record]:
        """Give records today's keys, and drop those that are gone, and the marks."""
        kept, left = [], self._today
        finished: dict[str, str] = {}
        self._reference = _NOTHING
        for record in records:
            if record.kind == RENAMED:
                self.declared = codec.decode(record.value)
                left = self._today.since(self.declared)
                self._refer_to(self.declared)
                self.ambiguous |= self.declared.keys() - self._today.entries.keys()
                continue
            key = left.forward(record.key)
            if key not in self._originals:
                self._taken.add(original := self._unused(record.key))
                if key is not None:
                    self._originals[key] = original
            if key is not None:
                if finished.get(key, record.key) != record.key:
                    self.clash = self.clash or (finished[key], record.key)
                if record.kind == DONE:
                    finished[key] = record.key
                record.key = key
                kept.append(record)
            elif record.kind not in KEEP_PERMITS:
                self.stray_permits.pop(record.key, None)
            elif record.kind == WAITING and (it := awaited_in(record)).token and not it.child:
                self.stray_permits[record.key] = it.token
        self._refer_to(self._today.entries)
        return kept

    def original(self, key: str) -> str:
        """The key that ids are derived from. No declaration changes it, and it is never shared."""
        if self._taken or self._reference.entries or self._dropped.entries:
            return self._originals.get(key) or self._unused(key)
        return key

    def _unused(self, key: str) -> str:
        """An original for this key that no other key of the history has."""
        original = self._reference.original(key)
        if original == key:
            original = self._dropped.original(key).removesuffix(_REUSED)
        while original in self._taken:
            original += _REUSED
        return original

    def _refer_to(self, entries: Entries) -> None:
        """Work out originals from these entries from now on."""
        # An entry that is no longer declared still tells where its new name came from. That does
        # not hold for part of a swap or a shift, which may just as well have been rolled back.
        before = self._dropped.entries | self._reference.entries
        plain = {old: new for old, new in before.items() if new not in before}
        self._dropped = Renames({old: new for old, new in plain.items() if old not in entries})
        self._reference = Renames(entries)


def _task_around(key: str, table: Entries) -> str:
    """The innermost of the key's tasks that has an entry, if any has."""
    scopes = (scope_of(*fork)[:-1] for fork in reversed(Key(key).forks()))
    return next((each for each in scopes if each in table and Key(each).is_task), "")


def _rewrite(key: str, table: Entries) -> str | None:
    """Replace names and whole prefixes. A position or a task matches only from the key's start."""
    if not table:
        return key
    done, rest = "", Key(key)
    while True:
        fits = () if done and rest.position_in("") else filter(rest.starts_with_name, table)
        old = max(fits, key=len, default="")
        task = "" if done or GENERATED not in key else _task_around(key, table)
        if len(task) >= len(old) and task:
            if (new := table[task]) is None:
                return None
            done, rest = f"{new}.", Key(key[len(task) + 1 :])
            continue
        if old and not Key(old).is_task:
            if (new := table[old]) is None:
                return None
            done, rest = done + new, Key(rest[len(old) :])
        if (split := next(rest.splits(), None)) is None:
            return done + rest
        done, rest = done + rest.removesuffix(split[2]), split[2]
