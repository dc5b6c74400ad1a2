"""What one run has to commit, and what the database says to it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from everystep.model.commands import Command, NewRun
from everystep.model.exits import Exit
from everystep.model.records import Record

# A commit is cut at 2,000 rows or 8 MB, or at a mix of the two.
ROW = 4096
MAX_WEIGHT = 2_000 * ROW

Verdict = Literal["created", "attached", "conflict", "lost"]


class Batch(Struct, gc=False):
    """One run's writes, which commit together. A caller's start has the fencing token 0."""

    id: str
    fencing_token: int
    history: str
    records: Sequence[Record] = ()
    commands: Sequence[Command] = ()
    exit: Exit | None = None
    weight: int = 0  # its bytes, and `ROW` for each row
    is_lone_record: bool = False  # it holds one record, with no command, and nothing else
    # its id and fencing token, if it is to be told of the end in memory
    parent: tuple[str, int] | None = None


class Receipt(Struct, frozen=True):
    """The answer to one batch."""

    lost: bool = False  # the run has another owner, or has ended. Nothing was written
    cancel: str | None = None  # why the run is to be cancelled
    handed_over: bool = False  # the batch's `parent` gets no event, and must be told in memory
    verdicts: Mapping[str, Any] = {}  # for starts by origin, and for messages by "history/seq"
    usual_verdict: Verdict = "created"
    unread: Mapping[str, int] | None = None  # by name, the events that its ended run has left

    def refusal(self, history: str, record: Record) -> str | None:
        """Why the record's `Message` was refused, if it was."""
        return self.verdicts.get(f"{history}/{record.seq}")

    def verdict(self, run: NewRun) -> Verdict:
        """How a start in the batch went. Only a run that was "created" may be begun here."""
        return "lost" if self.lost else self.verdicts.get(run.origin, self.usual_verdict)


ALL_WELL = Receipt()
