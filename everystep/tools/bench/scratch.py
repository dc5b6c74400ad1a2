"""An engine with default settings, on a schema that is dropped afterwards."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from everystep.engine import Engine
from everystep.store.url import connect_options


async def execute(url: str, statement: str) -> None:
    connection = await asyncpg.connect(**connect_options(url))
    try:
        await connection.execute(statement)
    finally:
        await connection.close()


@asynccontextmanager
async def scratch_engine(
    url: str, workflows: Iterable[Any], **options: Any
) -> AsyncIterator[Engine]:
    options = {"blobs": "", **options}  # those of a dropped schema would never be deleted
    engine = Engine(url, workflows=workflows, schema=f"bench_{os.urandom(6).hex()}", **options)
    opened = False
    try:
        async with engine:
            opened = True
            yield engine
    finally:
        if opened:
            await execute(url, f"drop schema {engine.schema} cascade")
