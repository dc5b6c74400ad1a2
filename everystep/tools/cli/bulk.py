"""Filters in place of a run's id, for the commands that steer runs."""

import functools
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from everystep import Engine
from everystep.client.filters import Filters
from everystep.store.listing import Match
from everystep.tools.bulk.actions import Action, Report
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.options import database_options, filter_options, json_option, run_with
from everystep.tools.cli.output import confirm, remark, say
from everystep.tools.presentation.bulk import EFFECTS, progress, skips, tally
from everystep.tools.presentation.text import counted

T = TypeVar("T")
Callback = Callable[..., None]

FILTERS_HELP = """In place of ID, filters or --all choose the runs. Their count is shown first, and
only those are touched. If some refuse, the others go ahead, and the exit status is 4. It is safe to
interrupt the command, and to repeat it."""


@dataclass
class Target:
    """The one run, or the many, that a command was given."""

    url: str | None
    schema: str
    id: str | None
    filters: Filters
    asks: bool
    dry_run: bool
    as_json: bool

    def run(self, work: Callable[[Engine], Awaitable[T]]) -> T:
        return run_with(self.url, self.schema, work)

    def select(self, action: Action) -> list[Match]:
        """Select the runs, show their count, and ask if need be, with no connection held open."""
        filters = action.narrowed(self.filters)
        runs = self.run(lambda engine: action.select(engine, filters))
        if runs:
            statuses = tally(run.status for run in runs)
            remark(f"{counted(len(runs), 'run')} to {action.verb}: {statuses}.")
        if runs and self.asks and not self.dry_run:
            remark(EFFECTS[action.verb])
            click.echo("Go ahead? [y/N] ", err=True, nl=False)
            if (answer := sys.stdin.readline()).strip().lower() not in ("y", "yes"):
                advice = "" if answer else ". To go ahead without being asked, add --yes"
                raise Problem(f"nothing was {action.past}{advice}", Exit.FAILED)
        return runs

    def apply(self, action: Action, runs: list[Match]) -> Report:
        report = Report()
        try:
            self.run(lambda engine: _apply(engine, action, runs, report))
        except BaseException:
            if not self.dry_run:
                self.tell(action, report, len(runs))
                remark("Stopped short. Repeat the command for the rest.")
            raise
        return report

    def tell(self, action: Action, report: Report, total: int, **more: Any) -> Exit:
        """Print what was done, skipped and refused, and give the exit status."""
        for why in report.refused.values():
            remark(why)
        if report.skipped:
            remark(skips(Counter(report.skipped.values())))
        did = f"would {action.verb}" if self.dry_run else action.past
        facts = {"matching" if self.dry_run else action.past: report.done, **more}
        sentence = progress(did, len(report.done), total)
        confirm(self.as_json, sentence, **facts, refused=report.refused)
        return Exit.REFUSED if report.refused else Exit.OK


async def _apply(engine: Engine, action: Action, runs: list[Match], report: Report) -> None:
    is_hidden = not sys.stderr.isatty()
    with click.progressbar(runs, show_pos=True, file=sys.stderr, hidden=is_hidden) as bar:
        for batch in action.batches(runs):
            await action.apply(engine, batch, report)
            bar.update(len(batch))


def with_target(*, asks: bool = True) -> Callable[[Callable[..., int | None]], Callback]:
    """Decorate a command that takes an ID or filters. What it returns is the exit status."""

    def decorate(command: Callable[..., int | None]) -> Callback:
        @click.option("--all", "every", is_flag=True, help="Every run that it applies to.")
        @filter_options(needs_units=asks)
        @click.option("--dry-run", is_flag=True, help="Only say what it would do.")
        @click.option("-y", "--yes", is_flag=True, hidden=not asks, help="Do not ask first.")
        @json_option
        @database_options
        @functools.wraps(command)
        def callback(url: str | None, schema: str, id: str | None, **options: Any) -> None:
            every, yes, dry_run, as_json = map(options.pop, ("every", "yes", "dry_run", "as_json"))
            filters = _take_filters(options)
            if bool(every or filters) == (id is not None):
                raise click.UsageError("give either an ID, or --all or filters")
            target = Target(url, schema, id, filters, asks and not yes, dry_run, as_json)
            raise click.exceptions.Exit(command(target, **options) or 0)

        return callback

    return decorate


def with_filters(
    kind: type[Action], *, asks: bool = True
) -> Callable[[Callable[..., Awaitable[None]]], Callback]:
    """Decorate a command on one run, so that with filters it applies `kind` to many instead."""

    def decorate(on_one: Callable[..., Awaitable[None]]) -> Callback:
        @with_target(asks=asks)
        @functools.wraps(on_one)
        def command(target: Target, **options: Any) -> int | None:
            if target.id is not None:
                if target.dry_run:
                    raise click.UsageError("--dry-run goes with --all or filters, and not an ID")
                one = functools.partial(on_one, id=target.id, as_json=target.as_json, **options)
                return target.run(one)
            runs = target.select(action := kind(**options))
            if not target.dry_run:
                return target.tell(action, target.apply(action, runs), len(runs))
            ids = [run.id for run in runs]
            for id in () if target.as_json else ids:
                say(id)
            sentence = f"Would try to {action.verb} {counted(len(ids), 'run')}."
            confirm(target.as_json, sentence, matching=ids)
            return Exit.OK

        return command

    return decorate


def _take_filters(options: dict[str, Any]) -> Any:
    """Remove the filters from `options`, and return them. An empty filter is refused.

    That is most likely a shell variable that was not set, and it would match too much.
    """
    context, filters = click.get_current_context(), {}
    for option in context.command.params:
        if option.name in Filters.__annotations__:
            if (value := options.pop(option.name)) not in (None, ""):
                filters[option.name] = value
            elif context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"{option.opts[-1]} is empty. Fill it in, or leave it out")
    return filters
