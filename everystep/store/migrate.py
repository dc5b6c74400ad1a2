"""Creating and upgrading the schema."""

import asyncio
import time

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.store import sql
from everystep.store.database import (
    DRIVER_ERRORS,
    Connection,
    Database,
    close,
    is_passing,
    one_line,
    terminate,
)

# Read from the catalogs, since `to_regclass` may answer from a cache older than the lock.
_EXISTS = """
select exists (select from pg_namespace where nspname = $1),
       exists (select from pg_tables where schemaname = $1 and tablename = 'everystep_version')
"""
_UPGRADE_TIMEOUT = 600


async def migrate(database: Database, *, apply: bool = True) -> None:
    """Bring the schema up to date, or without `apply` only check that it is."""
    deadline = time.monotonic() + database.outage_timeout
    try:
        await database.persist(
            lambda timeout: _migrate(database, apply, timeout),
            unless=lambda error: not is_passing(error) or time.monotonic() > deadline,
        )
    except DRIVER_ERRORS as error:
        kind = DatabaseUnavailable if is_passing(error) else DatabaseError
        raise kind(f"cannot set up the schema {database.schema!r}: {one_line(error)}") from error


async def _migrate(database: Database, apply: bool, timeout: float) -> None:
    schema = database.schema
    scripts = sql.migrations(schema)
    connection = await database.connect()
    try:
        async with asyncio.timeout(timeout):
            _, version = await _inspect(connection, schema, len(scripts))
        if version < len(scripts):
            if not apply:
                state = "is out of date" if version else "has not been set up"
                raise DatabaseError(f"the schema {schema!r} {state}. Run `everystep migrate`")
            await _upgrade(connection, schema, scripts)
    except BaseException:
        terminate(connection)  # which rolls back, and waits for no answer
        raise
    await close(connection)


async def _inspect(connection: Connection, schema: str, known: int) -> tuple[bool, int]:
    has_schema, has_table = await connection.fetchrow(_EXISTS, schema)
    query = f'select max(version) from "{schema}".everystep_version'
    version: int = await connection.fetchval(query) if has_table else 0
    if version > known:
        raise DatabaseError(
            f"the schema {schema!r} is at version {version}, and this everystep knows only "
            f"{known}. Upgrade everystep"
        )
    return has_schema, version


async def _upgrade(connection: Connection, schema: str, scripts: list[str]) -> None:
    """One transaction under one lock: many may try at once, and any may be killed."""
    async with asyncio.timeout(_UPGRADE_TIMEOUT):
        await connection.execute("BEGIN")
        lock = "select pg_advisory_xact_lock(hashtext('everystep'), hashtext($1))"
        await connection.execute(lock, schema)
        has_schema, version = await _inspect(connection, schema, len(scripts))
        table = f'"{schema}".everystep_version'
        statements = [] if has_schema else [f'create schema "{schema}"']
        if not version:
            statements.append(f"create table {table} (version integer primary key)")
        for number, script in enumerate(scripts[version:], version + 1):
            statements += script, f"insert into {table} values ({number})"
        for statement in *statements, "COMMIT":
            await connection.execute(statement)
