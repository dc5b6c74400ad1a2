"""`pause-schedule`, `resume-schedule`, `trigger` and `backfill`."""

from datetime import UTC, datetime, timedelta

import click

from everystep import Engine
from everystep.tools.cli.inputs import Moment
from everystep.tools.cli.options import json_option, with_client
from everystep.tools.cli.output import confirm, print_json, remark, say
from everystep.tools.presentation.text import counted


@click.command("pause-schedule")
@click.argument("name")
@json_option
@with_client
async def pause_schedule(engine: Engine, name: str, as_json: bool) -> None:
    """Start no more ticks of a schedule, even if it is declared again. Its runs go on."""
    await engine.pause_schedule(name)
    confirm(as_json, f"Paused {name}.", name=name, paused=True)


@click.command("resume-schedule")
@click.argument("name")
@json_option
@with_client
async def resume_schedule(engine: Engine, name: str, as_json: bool) -> None:
    """Let a schedule go on from its next tick. For the ticks of the pause, use `backfill`."""
    await engine.resume_schedule(name)
    confirm(as_json, f"Resumed {name}.", name=name, paused=False)


@click.command()
@click.argument("name")
@json_option
@with_client
async def trigger(engine: Engine, name: str, as_json: bool) -> None:
    """Start one extra run of a schedule now, and print its id."""
    handle = await engine.trigger(name)
    confirm(as_json, handle.id, id=handle.id)


@click.command()
@click.argument("name")
@click.argument("start", type=Moment())
@click.argument("end", type=Moment(), default="0s")
@json_option
@with_client
async def backfill(
    engine: Engine, name: str, start: datetime | float, end: datetime | float, as_json: bool
) -> None:
    """Start each tick from START to END that has never run, and print the ids.

    Each is a time, or a duration for that long ago. END is now by default.

    \b
      everystep backfill nightly 2027-01-01 '2027-01-31 23:59'
    """
    started = [each.id for each in await engine.backfill(name, _time(start), _time(end))]
    if as_json:
        return print_json(started)
    for id in started:
        say(id)
    remark(f"Started {counted(len(started), 'run')}.")


def _time(moment: datetime | float) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.now(UTC) - timedelta(seconds=moment)
