"""Whether a start is a repeat of the one that made a run.

SQL decides that by comparing fingerprints. Encrypted fingerprints are never equal, so under
encryption the comparison is made here instead.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from everystep.model.commands import NewRun
from everystep.store import outside
from everystep.store.batch import Batch
from everystep.store.database import Database
from everystep.store.sealing import Compared, Sealer
from everystep.store.wire import Commit

_CLEAR_FINGERPRINT = re.compile(r".+/[0-9a-f]{32}", re.DOTALL)


class StartedAs(Struct, array_like=True):
    id: str
    origin: str
    workflow: str
    fingerprint: str | None
    input: str

    def is_same(self, run: NewRun) -> bool:
        if self.fingerprint is not None:
            return self.fingerprint == run.fingerprint
        return (self.workflow, self.input) == (run.workflow, run.input)


def is_clear_fingerprint(stored: str) -> bool:
    """Is this fingerprint unencrypted? Its end tells, since it starts with a workflow's name."""
    return _CLEAR_FINGERPRINT.fullmatch(stored) is not None


async def started_as(database: Database, id: str, tx: Any = None) -> StartedAs | None:
    """How the run with this id was started. With `tx`, as the user's transaction sees it."""
    fetchval = database.fetchval if tx is None else partial(outside.fetchval, database, tx)
    found = _parsed(await fetchval("started_as", msgspec.json.encode([id]).decode()))
    return await _opened(database, found[0]) if found else None


def _parsed(text: str | None) -> list[StartedAs]:
    return msgspec.json.decode(text or "[]", type=list[StartedAs])


async def _opened(database: Database, run: StartedAs) -> StartedAs:
    run.input = await database.payloads.fetch(run.input, run.id)
    if run.fingerprint and not is_clear_fingerprint(run.fingerprint):
        text = await database.payloads.fetch(run.fingerprint, run.id)
        run.fingerprint = msgspec.json.decode(text)
    return run


async def careful_commit(database: Database, lease: str | None, batches: Sequence[Batch]) -> Commit:
    """Build a commit, first checking the keys and comparing its starts with existing runs."""
    payloads = database.payloads
    # a worker's keys were checked with its lease
    if not any(batch.fencing_token for batch in batches):
        await payloads.keyring.check_can_store()
    if payloads.cipher is None:
        return Commit(lease, batches)
    commands = (record.command for batch in batches for record in batch.records)
    wanted = [each for each in commands if isinstance(each, NewRun)]
    ids = msgspec.json.encode({run.id for run in wanted}).decode()
    found = _parsed((await database.retry("started_as", ids))[0][0]) if wanted else []
    existing = {run.id: await _opened(database, run) for run in found}
    compared = {
        run.origin: Compared(other.origin, other.is_same(run))
        for run in wanted
        if (other := existing.get(run.id))
    }
    return Commit(lease, batches, Sealer(payloads.cipher, compared))
