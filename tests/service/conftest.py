from contextlib import AsyncExitStack

import pytest
from support.sql import execute, fetchval

from everystep import Engine


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def open_engine(database_url, schema, stack):
    """Opens engines on one schema, and closes them after the test."""

    async def open_engine(*workflows, url=database_url, **options):
        options = {"schema": schema, "drain_timeout": 0, "lease": 60, **options}
        return await stack.enter_async_context(Engine(url, workflows=workflows, **options))

    return open_engine


class Table:
    """An application's table of numbers."""

    def __init__(self, url, name):
        self._url = url
        self.name = name

    def insert(self, number):
        return f"insert into {self.name} values ({number})"

    async def rows(self):
        return await fetchval(self._url, f"select array(select n from {self.name} order by n)")


@pytest.fixture
async def table(database_url, schema):
    await execute(database_url, f"create schema if not exists {schema}")
    await execute(database_url, f"create table {schema}.numbers (n int)")
    return Table(database_url, f"{schema}.numbers")
