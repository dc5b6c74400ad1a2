"""One statement on a connection of its own."""

from contextlib import asynccontextmanager

import asyncpg

from everystep.store.url import connect_options


@asynccontextmanager
async def connect(url: str, **options):
    connection = await asyncpg.connect(**connect_options(url) | options)
    try:
        yield connection
    finally:
        connection.terminate()


async def execute(url: str, sql: str, *args) -> None:
    async with connect(url, command_timeout=30) as connection:
        await connection.execute(sql, *args)


async def fetchval(url: str, sql: str, *args):
    async with connect(url, command_timeout=30) as connection:
        return await connection.fetchval(sql, *args)


async def fetch(url: str, sql: str, *args):
    async with connect(url, command_timeout=30) as connection:
        return await connection.fetch(sql, *args)
