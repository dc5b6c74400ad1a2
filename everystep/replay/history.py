"""Stored rows, made ready for replay."""

from everystep.model.records import CANCEL, RENAMED, VOID, Record
from everystep.replay.renames import Renames, Renaming

_UNRENAMED = Renaming(Renames({}))


class History:
    """`by_key` holds each key's first record; the rest hang on its `next`."""

    __slots__ = ("by_key", "cancel", "last_seq", "records", "renaming")

    def __init__(self, records: list[Record], renames: Renames) -> None:
        self.last_seq = records[-1].seq if records else 0
        self.renaming = _UNRENAMED
        self.cancel: Record | None = None
        self.records = records
        self.by_key = {record.key: record for record in records}
        if is_marked := bool(renames.entries) or "" in self.by_key:
            self.records = self._sift(records, renames)
        if is_marked or len(self.by_key) < len(records):
            by_key: dict[str, Record] = {}
            self.by_key = by_key
            for record in reversed(self.records):
                record.next = by_key.get(key := record.key)
                by_key[key] = record

    def _sift(self, records: list[Record], renames: Renames) -> list[Record]:
        kept, renamed = [], bool(renames.entries)
        for record in records:
            if record.kind == CANCEL:
                self.cancel = record
            elif record.kind != VOID:
                kept.append(record)
                renamed = renamed or record.kind == RENAMED
        if not renamed:
            return kept
        self.renaming = Renaming(renames)
        return self.renaming.apply(kept)
