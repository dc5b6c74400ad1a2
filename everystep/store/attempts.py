"""Reading the checkpoints that steps have left."""

from msgspec import Struct

from everystep.model.claims import Claim
from everystep.store.database import Database


class StoredCheckpoint(Struct):
    name: str  # and the digest, of the call that saved it
    digest: int
    value: str


class Checkpoints:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, claim: Claim, key: str) -> StoredCheckpoint | None:
        rows = await self._database.retry("checkpoint", claim.id, claim.history, key)
        return StoredCheckpoint(*rows[0]) if rows else None
