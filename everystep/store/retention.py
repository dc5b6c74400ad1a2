"""Deleting what is no longer needed, a bounded amount in each transaction."""

from everystep.store.database import Database

PURGE_BATCH = 200


class Retention:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def purge(self, age: float) -> int:
        """Delete runs that ended over `age` seconds ago, and give their number."""
        total, reached = 0, None
        while True:
            [(deleted, reached)] = await self._database.fetch("purge", age, PURGE_BATCH, reached)
            if not deleted:
                return total
            total += deleted

    async def sweep(self) -> None:
        """Delete rows that nothing can read any more. Every worker calls this now and then."""
        await self._database.insist("sweep_leftovers")
