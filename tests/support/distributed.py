"""Distributed schemas for tests that were written for one server.

Distributing takes seconds, so a schema that a test has left unaltered is emptied and used again.
"""

import secrets
from contextlib import AsyncExitStack
from datetime import datetime
from typing import Self

import pytest

from everystep.store import sql
from everystep.store.database import Database
from everystep.store.distribute import distribute
from everystep.store.migrate import migrate
from everystep.store.sandbox import SandboxSchema
from everystep.testing import sandbox
from support.citus import Citus
from support.sql import connect, execute

SHARDS = 4
_BORN_WITH_ROWS = "everystep_version", "shards", "clock"
_TABLES = """
select array(select c.oid::regclass::text from pg_class c
             where c.relnamespace = $1::regnamespace and c.relkind = 'r')
"""
# Changes with any function, trigger, column or index of the tables in $2.
_DEFINITIONS = """
select array(select xmin::text from pg_proc where pronamespace = $1::regnamespace order by oid)
    || array(select xmin::text from pg_trigger where tgrelid = any (t) order by oid)
    || array(select xmin::text from pg_attribute where attrelid = any (t) order by attrelid, attnum)
    || array(select xmin::text from pg_index where indrelid = any (t) order by indexrelid)
from (select array(select to_regclass(unnest($2::text[]))::oid) as t) tables
"""


async def distribute_schema(url: str, schema: str, shards: int = SHARDS) -> None:
    """Set the schema up if need be, and spread it over the nodes."""
    database = Database(url, schema, outage_timeout=120, pool_size=2)
    try:
        await database.open()
        await migrate(database)
        await distribute(database, shards)
    finally:
        await database.close()


class _Template:
    """How a schema was when it was new."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def learn(self, db) -> Self:
        self._tables = await db.fetchval(_TABLES, self.name)
        filled = [table for table in self._tables if table.partition(".")[2] in _BORN_WITH_ROWS]
        self._contents = {table: await self._rows(db, table) for table in filled}
        self._definitions = await db.fetchval(_DEFINITIONS, self.name, self._tables)
        return self

    async def restore(self, db) -> bool:
        """Whether that could be done."""
        if not await db.fetchval("select to_regnamespace($1)", self.name):
            return False
        if await db.fetchval(_DEFINITIONS, self.name, self._tables) != self._definitions:
            return False
        for table, rows in self._contents.items():
            if await self._rows(db, table) != rows:
                return False
        added = set(await db.fetchval(_TABLES, self.name)) - set(self._tables)
        for table in added:
            await db.execute(f"drop table if exists {table} cascade")
        empty = [table for table in self._tables if table not in self._contents]
        await db.execute(";".join(f"delete from {table}" for table in empty))
        return True

    @staticmethod
    async def _rows(db, table: str) -> list[tuple]:
        return sorted(map(tuple, await db.fetch(f"select * from {table}")))


class Schemas:
    """While it is entered, every `Sandbox` on the cluster has a distributed schema too."""

    def __init__(self, citus: Citus) -> None:
        self.citus = citus
        self.url = citus.url
        self._templates: dict[str, _Template] = {}
        self._free: dict[str, list[str]] = {"test": [], "sandbox": []}
        self._patches = pytest.MonkeyPatch()

    def __enter__(self) -> Self:
        self._patches.setenv("EVERYSTEP_TEST_URL", self.url)
        self._patches.setattr(sandbox, "_new_schema", lambda: self._name("sandbox"))
        self._patches.setattr(sandbox, "SandboxSchema", lambda db: _SandboxSchema(db, self))
        return self

    def __exit__(self, *_: object) -> None:
        self._patches.undo()

    async def take(self) -> str:
        if self.is_new(name := self._name("test")):
            await distribute_schema(self.url, name)
            await self.learn(name)
        return name

    def is_new(self, name: str) -> bool:
        return name not in self._templates

    async def learn(self, name: str) -> None:
        async with connect(self.url) as db:
            self._templates[name] = await _Template(name).learn(db)

    async def give_back(self, name: str) -> None:
        async with connect(self.url, command_timeout=60) as db:
            if await self._templates[name].restore(db):
                self._free[name.partition("_")[0]].append(name)
            else:
                await db.execute(f"drop schema if exists {name} cascade")

    def _name(self, kind: str) -> str:
        free = self._free[kind]
        return free.pop() if free else f"{kind}_{secrets.token_hex(8)}"


class _SandboxSchema(SandboxSchema):
    """Each server has a clock of its own, since a query on a shard may read no other shard."""

    def __init__(self, database: Database, schemas: Schemas) -> None:
        super().__init__(database)
        self._name, self._schemas = database.schema, schemas
        self._stack = AsyncExitStack()

    async def install_clock(self) -> None:
        schemas, statements = self._schemas, sql.statements(self._name)
        self._servers = [
            await self._stack.enter_async_context(connect(server.url))
            for server in schemas.citus.servers
        ]
        if schemas.is_new(self._name):
            await distribute_schema(schemas.url, self._name)
            for server in self._servers:
                await server.execute(statements["sandbox_clock"])
                await server.execute(statements["sandbox_start"])
            await execute(schemas.url, statements["sandbox_now"])
            await schemas.learn(self._name)

    async def jump(self, moment: datetime) -> None:
        ahead = "select $1::timestamptz - statement_timestamp()"
        await self._set_clocks(
            "greatest(shift, $1)", await self._servers[0].fetchval(ahead, moment)
        )

    async def drop(self) -> None:
        async with self._stack:
            await self._set_clocks("'0'")
            await self._schemas.give_back(self._name)

    async def _set_clocks(self, shift: str, *args: object) -> None:
        for server in self._servers:
            await server.execute(f"update {self._name}.clock set shift = {shift}", *args)
