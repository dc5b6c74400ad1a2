"""Whether a start is a repeat of the one that made a run.

SQL decides that by comparing fingerprints, or else inputs. No two encrypted values are equal, nor
two references to blobs, so for those the comparison is made here instead.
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
from everystep.store.blob_format import Reference, is_reference
from everystep.store.blobs import input_part
from everystep.store.database import Database
from everystep.store.wire import Commit, Compared, is_opaque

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
        if self.workflow != run.workflow:
            return False
        if run.fingerprint and is_reference(self.input):
            return Reference.parse(self.input).fingerprint == input_part(run.fingerprint)
        return self.input == run.input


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
    commands = (record.command for batch in batches for record in batch.records)
    starts = [each for each in commands if isinstance(each, NewRun)]
    wanted = [run for run in starts if is_opaque(run.input, payloads.encrypts)]
    ids = msgspec.json.encode({run.id for run in wanted}).decode()
    found = _parsed((await database.retry("started_as", ids))[0][0]) if wanted else []
    existing = {run.id: await _opened(database, run) for run in found}
    for run in starts:  # a free id goes to the first of this commit's starts that has it
        if run.id not in existing:
            existing[run.id] = StartedAs(
                run.id, run.origin, run.workflow, run.fingerprint, run.input
            )
    compared = {
        run.origin: Compared(existing[run.id].origin, existing[run.id].is_same(run))
        for run in wanted
    }
    return Commit(lease, batches, payloads.sealer(), compared)
