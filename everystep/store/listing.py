"""Finding and counting runs."""

from datetime import datetime

from msgspec.structs import astuple

from everystep.model.filters import RunFilter
from everystep.store.database import Database
from everystep.store.reports import StoredSummary, summary_from


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def runs(
        self, matching: RunFilter, after: tuple[datetime, str] | None, limit: int
    ) -> list[StoredSummary]:
        """Newest first. `after` is the creation time and the id of the last page's last run."""
        rows = await self._database.fetch("list", *astuple(matching), *(after or (None, "")), limit)
        return [summary_from(row) for row in rows]

    async def count(self, matching: RunFilter, limit: int | None) -> int:
        count: int = await self._database.fetchval("count", *astuple(matching), limit)
        return count
