"""`dashboard`."""

from collections.abc import Callable
from typing import Any

import click

from everystep import Engine
from everystep.cli.exits import Exit, Problem
from everystep.cli.options import with_client
from everystep.cli.output import say

port_option: Callable[[Any], Any] = click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8750,
    show_default=True,
    help="The dashboard's port, or 0 for any free one.",
)


async def serve_dashboard(engine: Engine, host: str, port: int) -> None:
    from everystep.dashboard import serve

    def announce(url: str) -> None:
        say(f"The dashboard is at {url}")
        say("Whoever has this link can steer runs. Ctrl-C stops it.")

    try:
        await serve(engine, host=host, port=port, on_ready=announce)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Problem(f"cannot listen on {host}:{port}: {error}", Exit.FAILED) from None


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@with_client
async def dashboard(engine: Engine, host: str, port: int) -> None:
    """Serve the web dashboard, and print a link with its token. It executes no runs."""
    await serve_dashboard(engine, host, port)
