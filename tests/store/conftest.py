from collections.abc import AsyncIterator

import pytest
from store_kit import Bench

from everystep.model.claims import Offer
from everystep.store.database import Database
from everystep.store.migrate import migrate
from everystep.store.store import Store


@pytest.fixture
async def bench(database_url: str, schema: str) -> AsyncIterator[Bench]:
    database = Database(database_url, schema, outage_timeout=30, pool_size=10)
    await database.open()
    try:
        await migrate(database)
        bench = Bench(database_url, Store(database))
        await bench.store.leases.take(bench.lease, Offer(["flow"]), 600)
        yield bench
    finally:
        await database.close()
