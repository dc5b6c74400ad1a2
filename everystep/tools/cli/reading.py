"""`list`, `workers` and `schedules`."""

from typing import Any

import click

from everystep import Engine
from everystep.model.policies import DEFAULT_QUEUE
from everystep.tools.cli.capacity import warn_of_unserved
from everystep.tools.cli.options import filter_options, json_option, matching, with_client
from everystep.tools.cli.output import print_json, remark, say, table
from everystep.tools.cli.text import one_line, relative, timestamp
from everystep.tools.presentation.text import describe, shortened
from everystep.tools.presentation.troubles import troubles


@click.command("list")
@filter_options()
@click.option(
    "-n",
    "--limit",
    metavar="N",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    help="The most runs to list, or 0 for all.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print ids alone.")
@click.option("--count", is_flag=True, help="Print only how many match.")
@json_option
@with_client
async def list_runs(
    engine: Engine, limit: int, quiet: bool, count: bool, as_json: bool, **filters: Any
) -> None:
    """List runs, newest first.

    \b
      everystep list --status blocked,failed --newer-than 2h
    """
    if count:
        return print_json(await engine.count(**filters))
    found = [run async for run in matching(engine, filters, limit + 1 if limit else None)]
    runs = found[: limit or None]
    if as_json:
        print_json(runs)
    elif quiet:
        for run in runs:
            say(run.id)
    elif runs:
        table(
            ["ID", "WORKFLOW", "STATUS", "CREATED", "CHANGED", "ERROR"],
            (
                [
                    *(run.id, run.workflow, run.status),
                    *(relative(run.created_at), relative(run.updated_at)),
                    shortened(one_line(describe(run.error)), 60) if run.error else "",
                ]
                for run in runs
            ),
        )
    else:
        remark("No runs match.")
    if len(found) > len(runs):
        remark(f"{await engine.count(**filters):,} match. For all, add --limit 0.")


@click.command()
@json_option
@with_client
async def workers(engine: Engine, as_json: bool) -> None:
    """List the live workers, and warn of runs and schedules that none of them is seeing to."""
    live = await engine.workers()
    if as_json:
        print_json(live)
    elif live:
        table(
            ["ID", "HOST", "PID", "RUNNING", "STARTED", "QUEUES", "WORKFLOWS"],
            (
                [
                    *(each.id, each.host, each.pid, each.running),
                    *(
                        relative(each.started_at),
                        ", ".join(each.queues),
                        ", ".join(sorted(each.workflows)),
                    ),
                ]
                for each in live
            ),
        )
    else:
        remark("No live workers.")
    for trouble in troubles(await engine.overview(window=60), live, await engine.schedules()):
        remark(trouble.text)
    warn_of_unserved([each for each in await engine.queues() if each.name != DEFAULT_QUEUE])


@click.command()
@json_option
@with_client
async def schedules(engine: Engine, as_json: bool) -> None:
    """List the schedules, with the next tick of each."""
    found = await engine.schedules()
    if as_json:
        print_json(found)
    elif found:
        table(
            ["NAME", "WORKFLOW", "CRON", "ZONE", "NEXT", "OVERLAP", "UNFINISHED"],
            (
                [
                    e.name,
                    e.workflow,
                    e.cron,
                    e.tz,
                    "paused" if e.paused else timestamp(e.next_at),
                    e.overlap,
                    e.unfinished,
                ]
                for e in found
            ),
        )
    else:
        remark("No schedules.")
