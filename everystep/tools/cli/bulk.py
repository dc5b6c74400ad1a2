"""Filters in place of a run's id, for the commands that steer runs."""

import functools
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import click
from click.core import ParameterSource

from everystep import Engine
from everystep.client.filters import Filters
from everystep.store.listing import Match
from everystep.tools.bulk.actions import Action, Report
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.options import database_options, filter_options, json_option, run_with
from everystep.tools.cli.output import confirm, remark, say
from everystep.tools.presentation.bulk import EFFECTS, progress, tally
from everystep.tools.presentation.text import counted

Command = Callable[..., Awaitable[None]]
Runner = Callable[[Callable[[Engine], Awaitable[Any]]], Any]

FILTERS_HELP = """In place of ID, filters or --all choose the runs. Their count is shown first, and
only those are touched. If some refuse, the others go ahead, and the exit status is 4. It is safe to
interrupt the command, and to repeat it."""


def with_filters(
    action: type[Action], *, asks: bool = True
) -> Callable[[Command], Callable[..., None]]:
    """For a command on the run ID. Without one, its own options make an action for many runs."""

    def decorate(command: Command) -> Callable[..., None]:
        @click.option("--all", "every", is_flag=True, help="Every run that it applies to.")
        @filter_options(needs_units=asks)
        @click.option("--dry-run", is_flag=True, help="Only say what it would do.")
        @click.option("-y", "--yes", is_flag=True, hidden=not asks, help="Do not ask first.")
        @json_option
        @database_options
        @functools.wraps(command)
        def callback(
            url: str | None, schema: str, id: str | None, as_json: bool, **options: Any
        ) -> None:
            every, dry_run, yes = (options.pop(name) for name in ("every", "dry_run", "yes"))
            filters, run = _take_filters(options), functools.partial(run_with, url, schema)
            if bool(every or filters) == (id is not None) or (dry_run and id is not None):
                raise click.UsageError(
                    "give either an ID, or --all or filters (and perhaps --dry-run)"
                )
            if id is not None:
                return run(lambda engine: command(engine, id=id, as_json=as_json, **options))
            filters = action.narrowed(filters)
            runs = run(lambda engine: action.select(engine, filters))
            if dry_run:
                return _list(action, runs, as_json)
            _show_count(action, runs, asks=asks and not yes)
            sys.exit(run(lambda engine: _act(engine, action(**options), runs, as_json)))

        return callback

    return decorate


def _take_filters(options: dict[str, Any]) -> Any:
    """An empty one is most likely a shell variable that was not set, and would match too much."""
    context, filters = click.get_current_context(), {}
    for option in context.command.params:
        if option.name in Filters.__annotations__:
            if (value := options.pop(option.name)) not in (None, ""):
                filters[option.name] = value
            elif context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"{option.opts[-1]} is empty. Fill it in, or leave it out")
    return filters


def _list(action: type[Action], runs: list[Match], as_json: bool) -> None:
    ids = [run.id for run in runs]
    for id in () if as_json else ids:
        say(id)
    confirm(as_json, f"Would try to {action.verb} {counted(len(ids), 'run')}.", matching=ids)


def _show_count(action: type[Action], runs: list[Match], *, asks: bool) -> None:
    if not runs:
        return
    remark(f"{counted(len(runs), 'run')} to {action.verb}: {tally(run.status for run in runs)}.")
    if asks:
        remark(EFFECTS[action.verb])
        click.echo("Go ahead? [y/N] ", err=True, nl=False)
        if (answer := sys.stdin.readline()).strip().lower() not in ("y", "yes"):
            advice = "" if answer else ". To go ahead without being asked, add --yes"
            raise Problem(f"nothing was {action.past}{advice}", Exit.FAILED)


async def _act(engine: Engine, action: Action, runs: list[Match], as_json: bool) -> Exit:
    report = Report()
    try:
        with click.progressbar(
            length=len(runs), show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar:
            for batch in action.batches(runs):
                await action.apply(engine, batch, report)
                bar.update(len(batch))
    except BaseException:
        remark("Stopped short. Repeat the command for the rest.")
        raise
    finally:
        for why in report.refused.values():
            remark(why)
        sentence = progress(action.past, len(report.done), len(runs))
        confirm(as_json, sentence, **{action.past: report.done}, refused=report.refused)
    return Exit.REFUSED if report.refused else Exit.OK
