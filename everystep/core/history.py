"""Stored rows, made ready for replay."""

import msgspec

from everystep.core.records import CANCEL, RENAMED, VOID, Record
from everystep.core.renames import Renames


class History:
    """`by_key` holds each key's first record; the rest hang on its `next`."""

    def __init__(self, records: list[Record], renames: Renames) -> None:
        self.last_seq = records[-1].seq if records else 0
        self.declared: list[str] = []  # the `renamed=` entries that the newest records know of
        self.cancel: Record | None = None
        self.records = records
        self.by_key = {record.key: record for record in records}
        if renames.entries or len(self.by_key) < len(records) or "" in self.by_key:
            self.records = self._sift(records, renames)
            self.by_key = {}
            for record in reversed(self.records):
                record.next = self.by_key.get(record.key)
                self.by_key[record.key] = record

    def _sift(self, records: list[Record], renames: Renames) -> list[Record]:
        kept = []
        for record in records:
            if record.kind == RENAMED:
                self.declared = msgspec.json.decode(record.value)
            elif record.kind == CANCEL:
                self.cancel = record
            elif record.kind == VOID:
                continue
            elif not renames.entries:
                kept.append(record)
            # An entry does not apply to what was written under it: the old name may be in new use.
            elif (key := renames.forward(record.key, self.declared)) is not None:
                record.key = key
                kept.append(record)
        return kept
