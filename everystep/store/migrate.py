"""Creating and upgrading the schema, beside workers that go on using it."""

import asyncio
import time

import asyncpg
import msgspec
from msgspec import Struct

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.logs import log
from everystep.store import sql
from everystep.store.connector import Connection, close, terminate
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS, is_contention, is_passing, one_line

# While a step waits for a lock, all who want that table wait behind it. So it soon gives up.
LOCK_TIMEOUT = 0.2
LOCK_PAUSE = 1.0
LOCK_PATIENCE = 600
_STEP_TIMEOUT = 24 * 3600

# Read from the catalogs, since `to_regclass` may answer from a cache older than the lock.
_EXISTING = """
select exists (select from pg_namespace where nspname = $1),
       exists (select from pg_tables where schemaname = $1 and tablename = 'everystep_version'),
       exists (select from pg_proc p join pg_namespace n on n.oid = p.pronamespace
               where n.nspname = $1 and p.proname = ('commit' || $2)::name)
"""
# As JSON, since the table has fewer columns in release 0.1, and may have more in later ones.
_VERSION = "select to_jsonb(v) from everystep.everystep_version v order by version desc limit 1"
_VERSION_TABLE = """
create table everystep.everystep_version (
    version integer primary key, steps_done integer not null, oldest_release integer not null)
"""
_NOTE_STEP = """
insert into everystep.everystep_version (version, steps_done, oldest_release) values ($1, $2, $3)
on conflict (version) do update set steps_done = excluded.steps_done
"""
_OBSOLETE_FUNCTIONS = """
select p.oid::regprocedure::text from pg_proc p join pg_namespace n on n.oid = p.pronamespace
where n.nspname = $1 and substring(p.proname from $2)::integer < $3
"""
_SHARDS = "select cardinality(everystep.shards())"
_BEGIN = f"""
begin; set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0;
set local lock_timeout = '{LOCK_TIMEOUT}s'; set local check_function_bodies = off;
set local citus.multi_shard_modify_mode = 'sequential'
"""
# The lock is only tried. A statement that waited for it would hold a snapshot, and CREATE INDEX
# CONCURRENTLY would in turn wait for that snapshot.
_TRY_LOCK = "select pg_try_advisory_xact_lock(hashtext('everystep'), hashtext($1))"


class _State(Struct):
    has_schema: bool
    has_functions: bool
    version: int = 0
    steps_done: int = 1
    oldest_release: int = 0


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
    connection = await database.connect()
    try:
        async with asyncio.timeout(timeout):
            state = await _inspect(connection, schema)
        if _next_step(schema, state) or not state.has_functions:
            if not apply:
                what = "is out of date" if state.version else "has not been set up"
                raise DatabaseError(f"the schema {schema!r} {what}. Run `everystep migrate`")
            while await _advance(database, connection, timeout):
                pass
        async with asyncio.timeout(timeout):
            database.shards.adopt(await connection.fetchval(database.sql["shards"]))
        if database.shards.is_distributed:
            database.require_defaults_for_nodes()
    except BaseException:
        terminate(connection)  # which rolls back, and waits for no answer
        raise
    await close(connection)


async def _inspect(connection: Connection, schema: str) -> _State:
    [(has_schema, has_table, has_functions)] = await connection.fetch(
        _EXISTING, schema, sql.function_suffix()
    )
    state = _State(has_schema, has_functions)
    if has_table:
        [(row,)] = await connection.fetch(sql.in_schema(_VERSION, schema))
        state = msgspec.convert(msgspec.structs.asdict(state) | msgspec.json.decode(row), _State)
    if state.oldest_release > sql.release():
        raise DatabaseError(
            f"the schema {schema!r} is at version {state.version}, which needs an everystep that "
            f"knows version {state.oldest_release}, and this one knows only {sql.release()}. "
            "Upgrade everystep"
        )
    return state


def _next_step(schema: str, state: _State) -> tuple[sql.Migration, int] | None:
    for migration in sql.migrations(schema, from_0_1=state.version == 1):
        if migration.version > state.version:
            return migration, 0
        if migration.version == state.version and state.steps_done < len(migration.steps):
            return migration, state.steps_done
    return None


async def _advance(database: Database, connection: Connection, timeout: float) -> bool:
    """Take one step, in one transaction under one lock: many may try, and any may be killed.

    Returns whether there may be more to do.
    """
    schema = database.schema
    async with asyncio.timeout(timeout):
        is_ours = await begin_change(connection, schema)
        state = await _inspect(connection, schema) if is_ours else None
    step = state and _next_step(schema, state)
    async with asyncio.timeout(_STEP_TIMEOUT):
        if state and step:
            await _take_step(database, connection, state, *step)
        elif state and not state.has_functions:
            await _install_functions(connection, schema, state.oldest_release)
        await connection.execute("COMMIT")
    if not is_ours:
        await asyncio.sleep(0.05)
    return bool(step) or not is_ours


async def begin_change(connection: Connection, schema: str) -> bool:
    """Begin a transaction. True if it is the only one that may now change the schema."""
    await connection.execute(_BEGIN)
    return bool(await connection.fetchval(_TRY_LOCK, schema))


async def count_shards(connection: Connection, schema: str) -> int:
    return int(await connection.fetchval(sql.in_schema(_SHARDS, schema)))


async def _take_step(
    database: Database, connection: Connection, state: _State, migration: sql.Migration, done: int
) -> None:
    schema, step = database.schema, migration.steps[done]
    if step.in_transaction:
        first = [] if state.has_schema else [f'create schema "{schema}"']
        first += [] if state.version else [sql.in_schema(_VERSION_TABLE, schema)]
        await run_when_unlocked(connection, schema, ";".join([*first, step.sql]))
    else:
        await connection.execute("select")  # ends the last query, and with it its snapshot
        other = await database.connect()
        try:
            await other.execute(step.sql)
        finally:
            terminate(other)
    note = migration.version, done + 1, migration.oldest_release
    await connection.execute(sql.in_schema(_NOTE_STEP, schema), *note)


async def run_when_unlocked(connection: Connection, schema: str, script: str) -> None:
    """Run a script in the open transaction, retrying for as long as it meets locked tables."""
    deadline, has_warned = time.monotonic() + LOCK_PATIENCE, False
    await connection.execute("savepoint step")
    while True:
        try:
            await connection.execute(script)
            return
        except asyncpg.PostgresError as error:
            if not is_contention(error):
                raise
        await connection.execute("rollback to step")  # gives back the locks that it did get
        if time.monotonic() > deadline:
            raise DatabaseUnavailable(
                f"cannot change the schema {schema!r}: an open transaction has been using its "
                f"tables for {LOCK_PATIENCE:g} s. End that, and try again. Nothing is lost"
            )
        if not has_warned:
            has_warned = True
            log.warning("migration.waiting", schema=schema, advice="end open transactions on it")
        await asyncio.sleep(LOCK_PAUSE)


async def _install_functions(connection: Connection, schema: str, oldest_release: int) -> None:
    await connection.execute(sql.functions(schema))
    obsolete = await connection.fetch(
        _OBSOLETE_FUNCTIONS, schema, sql.FUNCTION_NAME, oldest_release
    )
    if obsolete:
        await connection.execute(f"drop function {', '.join(name for (name,) in obsolete)}")
    if await count_shards(connection, schema) > 1:
        await run_when_unlocked(connection, schema, sql.cluster_script("adapt", schema))
