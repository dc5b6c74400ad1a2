"""Waiting on signals, and one face for asyncpg and SQLAlchemy."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from everystep.store.url import connect_options

PATIENCE = 60  # only a test that fails waits this long


async def results(handles):
    return await asyncio.gather(*(handle.result(PATIENCE) for handle in handles))


async def statuses(handles):
    return [(await handle.info()).status for handle in handles]


async def published(handle, after=0):
    return [each.value async for each in handle.watch(after)]


async def run_sql(db, statement):
    return await db.execute(text(statement) if isinstance(db, AsyncSession) else statement)


@asynccontextmanager
async def sessions(url, **options):
    engine = create_async_engine(
        "postgresql+asyncpg://", connect_args=connect_options(url), **options
    )
    try:
        yield async_sessionmaker(engine)
    finally:
        await engine.dispose()


class Gauge:
    """How many are inside `with gauge:` now, and how many ever were at once."""

    def __init__(self):
        self.inside = self.peak = 0

    def __enter__(self):
        self.inside += 1
        self.peak = max(self.peak, self.inside)

    def __exit__(self, *error):
        self.inside -= 1


class Tally(Counter):
    def next(self, key="calls"):
        self[key] += 1
        return self[key]
