"""`migrate` and `purge`."""

import asyncio

import click

from everystep import Engine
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
