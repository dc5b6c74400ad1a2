"""What several commands share: the database, --json, and the filters on runs."""

import asyncio
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import click

from everystep import Engine
from everystep.tools.cli.exits import Problem
from everystep.tools.cli.inputs import Moment
from everystep.views import STATUSES, RunSummary

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_PAGE = 1000


def _all_of(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


database_options = _all_of(
    click.option(
        "--url",
        metavar="URL",
        envvar="EVERYSTEP_URL",
        show_envvar=True,
        help="postgresql://... or embedded:PATH.",
    ),
    click.option(
        "--schema",
        metavar="NAME",
        envvar="EVERYSTEP_SCHEMA",
        show_envvar=True,
        default="everystep",
        show_default=True,
        help="The Postgres schema.",
    ),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def required(url: str | None) -> str:
    if not (url and url.strip()):
        raise Problem("no database: pass --url postgresql://..., or set EVERYSTEP_URL")
    return url.strip()


def client(url: str | None, schema: str, *, migrate: bool = False) -> Engine:
    """An engine that executes no runs."""
    if required(url) == "embedded:":
        raise Problem("'embedded:' is a new, empty database each time. Use embedded:PATH")
    return Engine(url, schema=schema, workflows=[], migrate=migrate)


def run_with(url: str | None, schema: str, work: Callable[[Engine], Awaitable[T]]) -> T:
    """Open a client for as long as the work takes."""

    async def run() -> T:
        async with client(url, schema) as engine:
            return await work(engine)

    return asyncio.run(run())


def with_client(command: Callable[..., Awaitable[int | None]]) -> Callable[..., None]:
    """Run an async command on an open client. What it returns is the exit status."""

    @database_options
    @functools.wraps(command)
    def callback(url: str | None, schema: str, **options: Any) -> None:
        status = run_with(url, schema, lambda engine: command(engine, **options))
        raise click.exceptions.Exit(status or 0)

    return callback


def _statuses(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    names = ",".join(given).lower().replace("canceled", "cancelled").replace(",", " ").split()
    choice = click.Choice(STATUSES)
    return [choice.convert(name, param, ctx) for name in names] or None


def _tags(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> Any:
    tags: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in given):
        if not equals or tags.setdefault(name, value) != value:
            raise click.BadParameter(f"write NAME=VALUE, with one value for {name!r}")
    return tags or None


def tag_option(help: str) -> Callable[[F], F]:
    return click.option(
        "--tag", "tags", metavar="NAME=VALUE", multiple=True, callback=_tags, help=help
    )


def filter_options(*, needs_units: bool = False) -> Callable[[F], F]:
    moment = Moment(needs_unit=needs_units)
    return _all_of(
        click.option(
            "-s",
            "--status",
            metavar="STATUS",
            multiple=True,
            callback=_statuses,
            help=f"One or more of: {', '.join(STATUSES)}.",
        ),
        click.option("-w", "--workflow", metavar="NAME", help="Only runs of this workflow."),
        tag_option("Only runs with this tag. Repeat it for more."),
        click.option("--id-prefix", default="", help="Only ids that start with this."),
        click.option("--parent", metavar="ID", help="Only the awaited children of this run."),
        click.option("--newer-than", type=moment, help="Only runs created since, such as 15m."),
        click.option("--older-than", type=moment, help="Only runs created before, such as 7d."),
        click.option("--ended-within", type=moment, help="Only runs that ended since, such as 2h."),
        click.option("--ended-before", type=moment, help="Only runs that ended before."),
    )


async def matching(
    engine: Engine, filters: dict[str, Any], limit: int | None = None
) -> AsyncIterator[RunSummary]:
    """The runs that pass `filter_options`, newest first."""
    last, seen = None, 0
    while size := _PAGE if limit is None else min(_PAGE, limit - seen):
        page = await engine.list(**filters, after=last, limit=size)
        for run in page:
            yield run
        if len(page) < size:
            return
        last, seen = page[-1], seen + size
