"""`worker`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from operator import attrgetter
from typing import Any

import click
from click.core import ParameterSource

from everystep import Engine
from everystep.tools.cli import loading, logs
from everystep.tools.cli.exits import Problem
from everystep.tools.cli.inputs import Duration
from everystep.tools.cli.options import database_options, required
from everystep.tools.cli.processes import Supervisor, take_line
from everystep.tools.cli.serving import engine_from, serve


@click.command()
@click.argument("modules", nargs=-1, required=True, metavar="MODULE[:ENGINE]...")
@click.option(
    "-p",
    "--processes",
    metavar="N",
    type=click.IntRange(1),
    help="Serve from N processes, and restart any that dies.",
)
@click.option(
    "--queue",
    "queues",
    metavar="NAME",
    multiple=True,
    help="Serve the workflows of this queue, in place of `default`. It may be repeated.",
)
@click.option(
    "--concurrency",
    metavar="N",
    type=click.IntRange(1),
    help="How many runs may work at once in each process.",
)
@click.option(
    "--history-bytes",
    metavar="N",
    type=click.IntRange(1),
    help="How large the histories in each process's memory may be together.",
)
@click.option(
    "--retention",
    type=Duration(needs_unit=True),
    help="Delete runs this long after they end, such as 30d. By default they are kept.",
)
@click.option("--lease", type=Duration(), help="How long a silent worker keeps its runs.")
@click.option("--drain-timeout", type=Duration(), help="How long steps get to finish on a signal.")
@click.option(
    "--log-format", type=click.Choice(logs.FORMATS, False), default="console", show_default=True
)
@click.option(
    "--log-level", type=click.Choice(logs.LEVELS, False), default="info", show_default=True
)
@click.option("--supervised", is_flag=True, hidden=True)
@click.option("--url-given", is_flag=True, hidden=True)  # the parent had --url
@database_options
def worker(
    modules: tuple[str, ...],
    processes: int | None,
    log_format: str,
    log_level: str,
    supervised: bool,
    url_given: bool,
    url: str | None,
    schema: str,
    **options: Any,
) -> None:
    """Import each MODULE, a dotted name or a path, and serve the workflows that are then defined.

    For resources, a session or observers, name your own engine: app:engine. That may be an Engine,
    a plain or async function that returns one, or an async generator or context manager that
    yields one. Its settings then come from your code, and not from these options.

    SIGTERM or SIGINT lets started steps finish, and hands the runs on. A second one stops at once.
    Logs go to stderr.
    """
    logs.configure(log_format, log_level)
    settings = {name: value for name, value in options.items() if value not in (None, ())}
    entries = [target for target in modules if loading.split(target)[1]]
    if len(entries) > 1:
        raise click.UsageError(f"a worker has one engine, not {' and '.join(entries)}")
    if entries and settings:
        name = next(iter(settings))
        raise Problem(f"{entries[0]} has its own settings, so pass {name}= to its Engine")
    if not entries:
        url = required(url)
    asked = {"url": required(url)} if url_given or _is_given("url") else {}
    asked |= {"schema": schema} if _is_given("schema") else {}

    if processes:
        args = [f"--log-format={log_format}", f"--log-level={log_level}"]
        args += ["--url-given"] if "url" in asked else []
        args += [f"--schema={schema}"] if "schema" in asked else []
        args += [f"--queue={name}" for name in settings.pop("queues", ())]
        for name, value in settings.items():
            text = f"{value:f}s" if isinstance(value, float) else value
            args.append(f"--{name.replace('_', '-')}={text}")
        supervise = _supervise([*args, "--", *modules], processes, url, schema, bool(entries))
        sys.exit(asyncio.run(supervise))

    line = take_line() if supervised else None
    loaded = {target: loading.load(loading.split(target)[0], url) for target in modules}
    logs.adopt_standard_logging(log_format, log_level)
    if entries:
        with loading.blaming(f"find {entries[0]}"):
            entry = attrgetter(str(loading.split(entries[0])[1]))(loaded[entries[0]])
        asyncio.run(serve(_own_engine(entry, entries[0], asked), line))
    else:
        loading.workflow_functions(loaded)
        asyncio.run(serve(nullcontext(Engine(url, schema=schema, **settings)), line))


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE


@asynccontextmanager
async def _own_engine(entry: Any, name: str, asked: dict[str, str]) -> AsyncIterator[Engine]:
    async with engine_from(entry, name) as engine:
        for option, value in asked.items():
            # An open embedded engine has replaced its URL by the server's.
            replaced = value.startswith("embedded:") and engine.healthy
            if not replaced and value != getattr(engine, option):
                raise Problem(f"{name} has another {option} than --{option}. Leave one of them out")
        yield engine


async def _supervise(
    args: list[str], processes: int, url: str | None, schema: str, own_engine: bool
) -> int:
    async with AsyncExitStack() as stack:
        if url and url.startswith("embedded:") and not own_engine:
            # Held here, so that all share one database, and it outlives each of them.
            url = (await stack.enter_async_context(Engine(url, schema=schema, workflows=[]))).url
        # In the environment, which keeps its password out of the list of processes.
        return await Supervisor(args, {"EVERYSTEP_URL": url} if url else {}).run(processes)
