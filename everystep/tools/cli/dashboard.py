"""`dashboard`."""

from collections.abc import Callable
from typing import Any

import click

from everystep import Engine
from everystep.tools.cli.options import with_client
from everystep.tools.cli.output import say


def port_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--port",
        metavar="N",
        type=click.IntRange(0, 65535),
        default=default,
        show_default=True,
        help="The dashboard's port, or 0 for any free one.",
    )


async def serve_dashboard(engine: Engine, host: str, port: int) -> None:
    from everystep.tools.dashboard import serve  # an extra

    def announce(url: str) -> None:
        say(f"The dashboard is at {url}")
        say("Whoever has this link can steer runs. Ctrl-C stops it.")

    await serve(engine, host=host, port=port, on_ready=announce)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option(8377)
@with_client
async def dashboard(engine: Engine, host: str, port: int) -> None:
    """Serve the web dashboard, and print a link with its token. It executes no runs."""
    await serve_dashboard(engine, host, port)
