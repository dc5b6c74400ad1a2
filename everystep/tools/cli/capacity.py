"""`queues`, `limits` and `set-limit`."""

import shlex

import click

from everystep import Engine
from everystep.tools.cli.inputs import read_value
from everystep.tools.cli.options import json_option, with_client
from everystep.tools.cli.output import confirm, print_json, remark, table
from everystep.tools.presentation.text import counted, span
from everystep.views import LimitInfo, QueueInfo


@click.command()
@json_option
@with_client
async def queues(engine: Engine, as_json: bool) -> None:
    """List the queues, and warn of those that have runs and no worker."""
    found = await engine.queues()
    if as_json:
        print_json(found)
    elif found:
        table(
            ["NAME", "WORKERS", "QUEUED", "RUNNING", "WORKFLOWS"],
            ([e.name, e.workers, e.queued, e.running, ", ".join(e.workflows)] for e in found),
        )
    else:
        remark("No live workers, and no queued runs.")
    warn_of_unserved(found)


def warn_of_unserved(found: list[QueueInfo]) -> None:
    for queue in found:
        if queue.unserved:
            runs = counted(queue.queued, "queued run")
            remark(
                f"No live worker serves the queue {queue.name!r}, which has {runs}. Start one with "
                f"`everystep worker --queue {shlex.quote(queue.name)} MODULE`."
            )


@click.command()
@json_option
@with_client
async def limits(engine: Engine, as_json: bool) -> None:
    """List the limits, with what holds and awaits each."""
    found = await engine.limits()
    if as_json:
        print_json(found)
    elif found:
        table(
            ["NAME", "LIMIT", "IN USE", "WAITING", "OVERRIDES"],
            ([e.name, _size(e), e.in_use, e.waiting, _overrides(e)] for e in found),
        )
    else:
        remark("No limits are named or in use.")


def _size(limit: LimitInfo) -> str:
    if not limit.n:
        return "" if limit.n is None else "paused"
    return f"{limit.n} per {span(limit.per.total_seconds())}" if limit.per else f"{limit.n} at once"


def _overrides(limit: LimitInfo) -> str:
    parts = [f"{key}: {n}" for key, n in limit.key_overrides.items()]
    if limit.override is not None:
        parts.insert(0, f"all: {limit.override} (the code says {limit.declared or 'nothing'})")
    return ", ".join(parts)


@click.command("set-limit")
@click.argument("name")
@click.argument("n", type=click.IntRange(0), required=False)
@click.option("--key", metavar="VALUE", help="Only for this key of the limit's by=.")
@click.option("--reset", is_flag=True, help="Go back to what the code says.")
@json_option
@with_client
async def set_limit(
    engine: Engine, name: str, n: int | None, key: str | None, reset: bool, as_json: bool
) -> None:
    """Override a named limit across all workers, until it is reset. 0 pauses it."""
    if reset == (n is not None):
        raise click.UsageError("give either N or --reset")
    value = None if key is None else read_value(key)
    if key is not None and value is None:  # `set_limit` would take it for all keys
        raise click.UsageError("--key cannot be null. For all keys, leave it out")
    await engine.set_limit(name, n, key=value)
    what = name if key is None else f"{name} for {key}"
    sentence = f"Reset {what}." if reset else f"Set {what} to {n}." if n else f"Paused {what}."
    confirm(as_json, sentence, name=name, n=n, key=value)
    if not any(each.name == name and each.declared for each in await engine.limits()):
        remark(f"No worker has had a limit named {name!r} yet. `everystep limits` lists them.")
