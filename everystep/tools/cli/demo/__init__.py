"""`demo`."""

import asyncio
import sys
from importlib import import_module

import click

from everystep.tools.cli.dashboard import port_option, serve_dashboard
from everystep.tools.cli.demo import story
from everystep.tools.cli.demo.stage import open_stage
from everystep.tools.cli.exits import Exit
from everystep.tools.cli.output import say
from everystep.tools.cli.signals import stop_requests, until


@click.command()
@click.option("--dashboard", is_flag=True, help="Then stay up, with runs in each state to explore.")
@port_option(0)
def demo(dashboard: bool, port: int) -> None:
    """Book a trip on a private, throwaway Postgres, and kill its worker process twice."""
    if dashboard:
        import_module("everystep.tools.dashboard")  # a missing extra is reported before the story
    sys.exit(asyncio.run(_play(port if dashboard else None)))


async def _play(port: int | None) -> Exit:
    status = Exit.INTERRUPTED

    async def play() -> None:
        nonlocal status
        await story.tell(stage)
        if port is not None:
            await story.fill_every_state(stage)
        status = Exit.OK
        if port is not None:
            await serve_dashboard(stage.engine, "127.0.0.1", port)

    # A signal cuts short only the play, never the setting up or the clearing away.
    with stop_requests() as stop:
        say("Starting a private Postgres...")
        async with open_stage() as stage:
            await until(stop, play())
    return status
