"""A place in the database for one measurement."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from everystep.store.url import connect_options


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(**connect_options(url))
    try:
        yield connection
    finally:
        await connection.close()


@asynccontextmanager
async def scratch_schema(url: str, name: str | None = None) -> AsyncIterator[str]:
    """Create a schema, and drop it afterwards. One that exists is an error, and is left alone."""
    name = name or f"bench_{secrets.token_hex(6)}"
    async with connect(url) as connection:
        await connection.execute(f"CREATE SCHEMA {name}")
        try:
            yield name
        finally:
            await connection.execute(f"DROP SCHEMA {name} CASCADE")
