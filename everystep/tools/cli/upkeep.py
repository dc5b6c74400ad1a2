"""`migrate`, `distribute` and `purge`."""

import asyncio

import click

from everystep import Engine
from everystep.store import distribute as cluster
from everystep.store.database import Database
from everystep.tools.cli.inputs import Duration
from everystep.tools.cli.options import client, database_options, json_option, with_client
from everystep.tools.cli.output import confirm, say
from everystep.tools.presentation.text import counted


@click.command()
@database_options
def migrate(url: str | None, schema: str) -> None:
    """Create or upgrade the schema. This is safe to repeat, and to run from many places at once."""

    async def open_once() -> None:
        async with client(url, schema, migrate=True):
            say(f"The schema {schema!r} is up to date.")

    asyncio.run(open_once())


@click.command()
@click.option(
    "--shards",
    type=click.Choice(cluster.SHARD_COUNTS),
    default=cluster.DEFAULT_SHARDS,
    show_default=True,
    help="Into how many parts. It cannot be changed later, and each node needs at least one.",
)
@database_options
def distribute(url: str | None, schema: str, shards: int) -> None:
    """Spread the schema, with its runs, over a Citus cluster.

    Workers and callers may stay up, and wait while the rows are copied. If this is interrupted,
    nothing has changed. It is safe to repeat.
    """

    async def spread() -> tuple[bool, int]:
        async with client(url, schema) as engine:
            database = Database(engine.url, schema, outage_timeout=30, pool_size=2)
            try:
                await database.open()
                return await cluster.distribute(database, shards)
            finally:
                await database.close()

    is_new, count = asyncio.run(spread())
    say(f"The schema {schema!r} {'is now' if is_new else 'was already'} in {count} shards.")


@click.command()
@click.option(
    "--older-than",
    type=Duration(needs_unit=True),
    required=True,
    help="How long ago a run must have ended, such as 30d.",
)
@json_option
@with_client
async def purge(engine: Engine, older_than: float, as_json: bool) -> None:
    """Delete runs that ended long ago. Whatever a live run needs is kept."""
    deleted = await engine.purge(older_than)
    confirm(as_json, f"Deleted {counted(deleted, 'run')}.", deleted=deleted)
