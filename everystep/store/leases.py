"""Workers' leases. Ending one puts its runs back in the queue, and counts a crash for each."""

import json
import os
import socket

import asyncpg

from everystep.model.claims import Offer
from everystep.store import sql
from everystep.store.batch import Batch
from everystep.store.database import Database
from everystep.store.failures import one_line, sqlstate
from everystep.store.keyring import REFUSED
from everystep.store.line import Line
from everystep.store.wire import Commit


def _row(lease: str, offer: Offer, seconds: float) -> tuple[object, ...]:
    process = sql.release(), socket.gethostname(), os.getpid()
    return lease, *process, offer.workflows, seconds, offer.queues, json.dumps(offer.routes)


class LeaseLine:
    """For the thread that keeps a lease. Each method tries once, and raises the driver's errors."""

    def __init__(self, database: Database, timeout: float) -> None:
        self._line = Line(database)
        self._payloads = database.payloads
        self._shards = database.shards
        self._timeout = timeout

    async def take(self, lease: str, offer: Offer, seconds: float) -> None:
        row, keyring = _row(lease, offer, seconds), self._payloads.keyring
        try:
            await self._line.fetchval("take_lease", *row, keyring.held, timeout=self._timeout)
        except asyncpg.PostgresError as error:
            if sqlstate(error) == REFUSED:
                keyring.shut_out = one_line(error)
            raise

    async def renew(self, lease: str, offer: Offer, seconds: float) -> bool:
        """False if another worker has ended it."""
        row = lease, offer.workflows, seconds, offer.queues, json.dumps(offer.routes)
        renewal = self._line.fetchval("renew_lease_if_not_reaped", *row, timeout=self._timeout)
        return bool(await renewal)

    async def reap(self) -> int:
        """End the leases that have run out, and give the number of runs requeued.

        It takes a bounded time, and the next call goes on from there.
        """
        down = self._shards.down
        return int(await self._line.fetchval("end_leases", None, down, timeout=self._timeout))

    async def commit(self, lease: str, batch: Batch) -> None:
        """Commit a batch without the journal, for when the engine's event loop is stuck."""
        arguments = Commit(lease, [batch], self._payloads.sealer()).arguments
        await self._line.fetchval("commit", *arguments, timeout=self._timeout)

    def close(self) -> None:
        self._line.drop()


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def take(self, lease: str, offer: Offer, seconds: float) -> None:
        keys = self._database.payloads.keyring.held
        await self._database.fetch("take_lease", *_row(lease, offer, seconds), keys)

    async def end(self, lease: str) -> None:
        """Tries once, and raises the driver's errors."""
        database = self._database
        while (await database.attempt("end_leases", lease, database.shards.down))[0][0]:
            pass

    def line(self, timeout: float) -> LeaseLine:
        return LeaseLine(self._database, timeout)
