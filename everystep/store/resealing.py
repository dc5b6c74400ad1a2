"""One walk over all payloads, which moves the old ones to the newest key as work goes on."""

from collections.abc import Callable
from typing import Any

import asyncpg
import msgspec

from everystep.errors import UnreadableValue
from everystep.store import envelopes, owners, pages, sql
from everystep.store import payload_columns as columns
from everystep.store.attaching import is_clear_fingerprint
from everystep.store.backoff import Backoff
from everystep.store.blob_format import Reference, is_in_clear
from everystep.store.blobs import Blobs, Reading, Writing, in_use
from everystep.store.connector import Connection
from everystep.store.database import Database
from everystep.store.failures import is_contention
from everystep.store.payload_columns import COLUMNS, Column

# Few, since a worker's commit may have to wait for the rows of one transaction.
ROWS = 100
_RUNS_PER_PAGE = 500


class Walk:
    def __init__(
        self, database: Database, connection: Connection, on_moved: Callable[[int], None]
    ) -> None:
        assert database.payloads.cipher
        self.unreadable: dict[str, int] = {}  # how many values, by owner
        self._database = database
        self._connection = connection
        self._on_moved = on_moved
        self._blobs = Blobs(database)
        self._cipher = database.payloads.cipher
        self._keyring = database.payloads.keyring
        self._updates: list[tuple[Any, ...]] = []
        self._bytes = 0

    async def _fetch(self, statement: str, *args: Any) -> list[Any]:
        statement = sql.in_schema(statement, self._database.schema)
        return list(await self._connection.fetch(statement, self._keyring.held[0], *args))

    async def count_old(self) -> int:
        """Count the old values, in one snapshot, so that one which is being moved is not missed."""
        async with self._connection.transaction(isolation="repeatable_read", readonly=True):
            return sum([(await self._fetch(column.count()))[0][0] for column in COLUMNS])

    async def run(self) -> None:
        shards = await self._database.fetchval("shards")
        for column in COLUMNS:
            if column.under is None:
                for prefix in [(shard,) for shard in shards] if column.has_shard else [()]:
                    await self._reseal(column, prefix, None)
                await self._flush(column)
        for shard in shards:
            after = ""
            while runs := await self._database.fetch("runs_after", shard, after, _RUNS_PER_PAGE):
                after = runs[-1]["id"]
                for column in COLUMNS:
                    if column.under:
                        await self._reseal_runs(column, shard, runs)

    async def _reseal_runs(self, column: Column, shard: int, runs: list[Any]) -> None:
        ids = {run[column.under]: run["id"] for run in runs}
        for (under,) in await self._fetch(column.with_old_values(), shard, list(ids)):
            await self._reseal(column, (shard, under), ids[under])
        await self._flush(column)

    async def _reseal(self, column: Column, prefix: tuple[Any, ...], run: str | None) -> None:
        key: tuple[Any, ...] = ()
        while True:
            rows = await self._fetch(column.page(not key), ROWS, pages.BYTES, *prefix, *key)
            for row in rows:
                key = tuple(row[: len(column.key)])
                owner = await self._owner(column, row, run or key[0])
                async with self._blobs.writing() as writing:
                    sealed = row["stored"] and await self._resealed(column, row, owner, writing)
                    if row["stored"] and not sealed:
                        self.unreadable[owner] = self.unreadable.get(owner, 0) + 1
                        continue
                    self._updates.append((sealed, row["stored"], *prefix, *key))
                    self._bytes += row["size"]
                    if writing.held or len(self._updates) >= ROWS or self._bytes >= pages.BYTES:
                        await self._flush(column)
            if len(rows) < ROWS and sum(row["size"] for row in rows) < pages.BYTES:
                return

    async def _owner(self, column: Column, row: Any, id: str) -> str:
        """The owner to seal a value for.

        An encrypted value keeps the one it has, so that a misplaced value is still refused.
        """
        if row["stored"] and _is_sealed(column, row["stored"]):
            return envelopes.named_owner(row["stored"]) or owners.of_run(id)
        if column is columns.SCHEDULE_INPUT:
            return owners.of_schedule(id)
        if column is columns.UNIQUE_INPUT:
            return owners.of_unique(row["workflow"], row["value"])
        if row["is_delivery"]:
            for _, unique in await self._database.fetch("shared_owners", id):
                if unique:
                    return owners.of_unique(*unique)
        return owners.of_result(id) if column is columns.RESULT else owners.of_run(id)

    async def _resealed(self, column: Column, row: Any, owner: str, writing: Writing) -> str | None:
        """The value under the newest key, or None if a reader would refuse it as it is now."""
        text, digest = row["stored"], ""
        if _is_sealed(column, text):
            if (opened := self._cipher.open(text, owner)) is None:
                return None
            text, digest = opened
        elif not (self._keyring.accepts_clear or row["is_clear_by_design"]):
            return None
        elif column is columns.FINGERPRINT:
            text = msgspec.json.encode(text).decode()
        if is_in_clear(text):  # any other blob has a key of its own, which is in its reference
            old = Reference.parse(text)
            try:
                value = await Reading(self._database).fetch(text)
                text = await writing.text(value, old.fingerprint)
            except UnreadableValue as error:
                if await in_use(self._database, [old.id]):
                    raise UnreadableValue(f"cannot encrypt a value of {owner}: {error}") from None
                # Its row has been deleted or changed since it was read, so the update does nothing.
        if not digest and row["digest"] not in (None, envelopes.HIDDEN_DIGEST):
            digest = str(row["digest"])
        return self._cipher.seal(text, owner, digest)

    async def _flush(self, column: Column) -> None:
        updates, self._updates, self._bytes = self._updates, [], 0
        connection, backoff = self._connection, Backoff()
        statement = sql.in_schema(column.update(), self._database.schema)
        while updates:
            try:
                async with connection.transaction():
                    # It gives way to a lock, rather than hold up those who wait for its own.
                    await connection.execute("set local lock_timeout = '20ms'")
                    await connection.execute(self._database.sql["check_key"], self._keyring.held[0])
                    await connection.executemany(statement, updates)
                return self._on_moved(len(updates))
            except asyncpg.PostgresError as error:
                if not is_contention(error):
                    raise
            await backoff.wait()


def _is_sealed(column: Column, stored: str) -> bool:
    if column is columns.FINGERPRINT:
        return not is_clear_fingerprint(stored)
    return envelopes.is_sealed(stored)
