"""Stored rows, made ready for replay, and how far one pass has got through them."""

from everystep.model.actions import REWIND, action_in
from everystep.model.records import ACTION, CANCEL, CLOCK, PATCHED, RENAMED, TIMER, VOID, Record
from everystep.replay.renames import Renames, Renaming

_UNRENAMED = Renaming(Renames({}))
_NONE: frozenset[str] = frozenset()
DISPENSABLE = PATCHED, TIMER  # code may drop these without a declaration


class History:
    """A record is unreached if the history has it and this pass has not yet asked for its key."""

    __slots__ = (
        "_cursor", "abandoned", "awaited", "cancel", "last_seq", "records", "renames", "renaming",
        "rewound_at", "seen", "set_aside", "stamps", "standing", "unreached",
    )  # fmt: skip

    def __init__(self, records: list[Record], renames: Renames) -> None:
        self.last_seq = records[-1].seq if records else 0
        self.renames = renames
        self.renaming = _UNRENAMED
        self.cancel: Record | None = None
        self.stamps: list[Record] = []
        self.set_aside: dict[str, Record] = {}  # each key's latest set-aside record
        self.abandoned: frozenset[str] = _NONE  # children that rewinds have cancelled
        self.standing: frozenset[str] = _NONE  # legs that they have set aside, and not undone
        self.rewound_at = 0  # the seq of the latest rewind's mark
        self.records = records
        self.seen: dict[str, Record] = {}  # each key's latest delivered record
        self.awaited: set[str] = set()  # keys whose request has waited for a stored record's turn
        # Each key's first record. The rest hang on its `next`.
        self.unreached = {record.key: record for record in records}
        self._cursor = 0
        if is_marked := bool(renames.entries) or "" in self.unreached:
            self.records = self._sift(records)
        if is_marked or len(self.unreached) < len(records):
            unreached: dict[str, Record] = {}
            self.unreached = unreached
            for record in reversed(self.records):
                record.next = unreached.get(key := record.key)
                unreached[key] = record

    def _sift(self, records: list[Record]) -> list[Record]:
        """Take out the records that belong to the whole run, and apply renames to the rest."""
        kept, renamed = [], bool(self.renames.entries)
        for record in records:
            if record.kind == CANCEL:
                self.cancel = record
            elif record.kind == CLOCK:
                self.stamps.append(record)
            elif record.kind == VOID:
                self.set_aside[record.name] = record
            elif record.kind == ACTION:
                if (action := action_in(record.name)).action == REWIND:
                    self.rewound_at = record.seq
                    self.abandoned |= frozenset(action.abandoned)
                    self.standing |= frozenset(
                        filter(None, map(self.renames.forward, action.standing))
                    )
                    self.set_aside.clear()  # the rewind has put their events back
            else:
                kept.append(record)
                renamed = renamed or record.kind == RENAMED
        if not renamed:
            return kept
        self.renaming = Renaming(self.renames)
        return self.renaming.apply(kept)

    def is_behind(self) -> bool:
        """Is there recorded work that this pass has yet to reach?"""
        return any(record.name not in DISPENSABLE for record in self.unreached.values())

    def work_left(self) -> list[Record]:
        """The recorded work that this pass has yet to reach, oldest first."""
        left = (each for each in self.unreached.values() if each.name not in DISPENSABLE)
        return sorted(left, key=lambda record: record.seq)

    def has_reached_all_before(self, seq: int) -> bool:
        """Has this pass asked for every record before `seq`, apart from timers and patches?"""
        records = self.records
        while self._cursor < len(records) and (record := records[self._cursor]).seq < seq:
            first = self.unreached.get(record.key)
            if first is not None and first.seq <= record.seq and record.name not in DISPENSABLE:
                return False
            self._cursor += 1
        return True
