"""Loading runs for replay."""

from collections.abc import Sequence
from itertools import pairwise, starmap

from everystep.model.records import Record
from everystep.store.database import Database


async def load(
    database: Database, ids: Sequence[str], histories: Sequence[str], *, insist: bool
) -> list[tuple[str | None, list[Record]]]:
    """Each run's input and records. The input is None if the run has moved to another history."""
    rows = await (database.insist if insist else database.fetch)("load", ids, histories)
    records = list(starmap(Record, rows))
    heads = [0] if len(ids) == 1 else [at for at, record in enumerate(records) if not record.seq]
    bounds = pairwise([*heads, len(records)])
    return [(records[head].value, records[head + 1 : end]) for head, end in bounds]
