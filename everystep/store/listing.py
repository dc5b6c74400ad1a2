"""Finding and counting runs."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from everystep.model.filters import RunFilter
from everystep.store import pages
from everystep.store.database import Database
from everystep.store.reports import StoredSummary, summary_from
from everystep.store.steering import missing


class Match(Struct, gc=False):
    """A run as it stood when it matched a filter."""

    id: str
    revision: str
    status: str
    parent: str | None


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def runs(
        self, matching: RunFilter, after: tuple[datetime, str] | None, limit: int
    ) -> list[StoredSummary]:
        """Newest first. `after` is the creation time and the id of the last page's last run."""
        rows = await self._page(matching, after, limit, False)
        return [await summary_from(self._database.payloads, row) for row in rows]

    async def matches(self, matching: RunFilter) -> list[Match]:
        """All of them, newest first."""
        found: list[Match] = []
        after = None
        while True:
            rows = await self._page(matching, after, pages.ROWS, True)
            found += [Match(r["id"], r["revision"], r["status"], r["parent"]) for r in rows]
            if len(rows) < pages.ROWS:
                return found
            after = rows[-1]["created_at"], rows[-1]["id"]

    async def _page(
        self, matching: RunFilter, after: tuple[datetime, str] | None, limit: int, revisions: bool
    ) -> list[Any]:
        cursor = after or (None, "")
        return await self._database.fetch("list", *astuple(matching), *cursor, limit, revisions)

    async def revision(self, id: str) -> str:
        if (revision := await self._database.fetchval("revision_of", id)) is None:
            raise missing(id)
        return str(revision)

    async def count(self, matching: RunFilter, limit: int | None) -> int:
        count: int = await self._database.fetchval("count", *astuple(matching), limit)
        return count
