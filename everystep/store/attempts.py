"""Reading the checkpoints that steps have left."""

from msgspec import Struct

from everystep.model.claims import Claim
from everystep.store.blobs import Blobs, Reading
from everystep.store.database import Database
from everystep.store.envelopes import HIDDEN_DIGEST


class StoredCheckpoint(Struct):
    name: str  # with `digest`, identifies the call that saved it
    digest: int | None  # None once a later attempt has adopted the checkpoint
    value: str


class Checkpoints:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, claim: Claim, key: str) -> StoredCheckpoint | None:
        async def read(reading: Reading) -> StoredCheckpoint | None:
            if not (rows := await self._database.retry("checkpoint", claim.id, claim.history, key)):
                return None
            name, digest, stored = rows[0]
            value, hidden = await self._database.payloads.fetch_with_digest(stored, claim.id)
            digest = int(hidden) if hidden else None if digest == HIDDEN_DIGEST else digest
            return StoredCheckpoint(name, digest, await reading.fetch(value))

        return await Blobs(self._database).read(read, for_worker=True)
