"""Spreading a schema over a Citus cluster."""

import asyncio

from everystep.errors import DatabaseError, DatabaseUnavailable
from everystep.store import migrate, sql
from everystep.store.connector import Connection, close, terminate
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS, is_passing, one_line

DEFAULT_SHARDS = 16
SHARD_COUNTS = 2, 4, 8, 16, 32, 64, 128, 256

_CITUS = """
select exists (select from pg_available_extensions where name = 'citus'),
       exists (select from pg_settings where name = 'citus.version'),
       (select split_part(extversion, '.', 1)::integer from pg_extension where extname = 'citus')
"""
_NODES = """
select citus_is_coordinator(), count(*) filter (where groupid = 0),
       count(*) filter (where shouldhaveshards and isactive and noderole = 'primary')
from pg_dist_node
"""
# Roughly in the order in which the engine locks them.
_TABLES = """
select string_agg(format('%I.%I', schemaname, tablename), ', '
                  order by tablename <> 'workers', tablename <> 'runs', tablename)
from pg_tables where schemaname = $1 and tablename <> 'everystep_version'
"""
_OLDEST_CITUS = 14
_OLDEST_POSTGRES = 18  # earlier ones plan SQL functions without their arguments, which Citus needs


async def distribute(database: Database, shards: int = DEFAULT_SHARDS) -> tuple[bool, int]:
    """Distribute the schema. Gives whether this call did so, and how many shards it has.

    It is one transaction, so whatever interrupts it leaves the schema as it was.
    """
    if shards not in SHARD_COUNTS:
        raise ValueError(f"the number of shards must be a power of two from 2 to 256, not {shards}")
    try:
        connection = await database.connect()
        try:
            outcome = await _distribute(database, connection, shards)
        except BaseException:
            terminate(connection)
            raise
        await close(connection)
    except DRIVER_ERRORS as error:
        kind = DatabaseUnavailable if is_passing(error) else DatabaseError
        cause = one_line(error)
        raise kind(f"cannot distribute the schema {database.schema!r}: {cause}") from error
    return outcome


async def _distribute(database: Database, connection: Connection, shards: int) -> tuple[bool, int]:
    schema = database.schema
    if lack := await _what_is_missing(connection):
        raise DatabaseError(f"cannot distribute the schema {schema!r}: {lack}")
    database.require_defaults_for_nodes()
    while not await migrate.begin_change(connection, schema):
        await connection.execute("rollback")
        await asyncio.sleep(0.05)
    if (existing := await migrate.count_shards(connection, schema)) > 1:
        return False, existing
    tables = await connection.fetchval(_TABLES, schema)
    await migrate.run_when_unlocked(connection, schema, f"lock table {tables}")
    await connection.execute(
        f"set local citus.shard_count = {shards}; set local lock_timeout = 0;"
        "set local enable_seqscan = on;"
        "set local client_connection_check_interval = '1s'"  # if we die, the locks go at once
    )
    await connection.execute(sql.cluster_script("spread", schema))
    await connection.execute(sql.cluster_script("adapt", schema))
    await connection.execute("commit")
    return True, shards


async def _what_is_missing(connection: Connection) -> str | None:
    is_installed, is_loaded, version = await connection.fetchrow(_CITUS)
    if not is_installed:
        return (
            "this server does not have the Citus extension. Install it, add citus to "
            "shared_preload_libraries, and run CREATE EXTENSION citus"
        )
    if not is_loaded:
        return "Citus is not loaded. Put citus first in shared_preload_libraries, and restart"
    if version is None:
        return "this database does not have Citus. Run CREATE EXTENSION citus"
    postgres = connection.get_server_version().major
    if version < _OLDEST_CITUS or postgres < _OLDEST_POSTGRES:
        return (
            f"it takes Citus {_OLDEST_CITUS} on Postgres {_OLDEST_POSTGRES}, or later ones, and "
            f"this is Citus {version} on Postgres {postgres}"
        )
    is_coordinator, coordinators, nodes = await connection.fetchrow(_NODES)
    if not coordinators:
        return "the cluster has no coordinator. Run SELECT citus_set_coordinator_host('HOST', PORT)"
    if not is_coordinator:
        return "this server is one of the cluster's nodes. Connect to its coordinator"
    if not nodes:
        return "the cluster has no node for shards. Run SELECT citus_add_node('HOST', PORT)"
    return None
