"""`ask`, `get` and `deliver`."""

from typing import Any

import click

from everystep import Engine, EverystepError
from everystep.model.ids import check_id
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.inputs import (
    VALUES_HELP,
    Duration,
    TakesValues,
    read_arguments,
    read_value,
)
from everystep.tools.cli.options import json_option, tag_option, with_client
from everystep.tools.cli.output import confirm, print_json, say
from everystep.tools.presentation.values import spelled


@click.command(cls=TakesValues, epilog=VALUES_HELP)
@click.argument("id")
@click.argument("label")
@click.argument("value", default="null")
@click.option("--id", "ask_id", metavar="ID", help="A repeated id gets the first answer.")
@click.option(
    "--timeout", type=Duration(), default="30s", show_default=True, help="How long to wait."
)
@json_option
@with_client
async def ask(
    engine: Engine,
    id: str,
    label: str,
    value: str,
    ask_id: str | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Ask a run that is in an `answering` block, and print its answer."""
    handle, payload = engine.handle(id), read_value(value)
    for name in label, ask_id:
        if name is not None:
            check_id(name, "a label or an id")
    try:
        answer = await handle.ask(label, payload, id=ask_id, timeout=timeout)
    except EverystepError:
        raise
    except Exception as error:
        problem = f"the handler of {label!r} raised {type(error).__name__}: {error}"
        raise Problem(problem, Exit.FAILED) from None
    _print(answer, as_json)


@click.command()
@click.argument("id")
@click.argument("name")
@json_option
@with_client
async def get(engine: Engine, id: str, name: str, as_json: bool) -> None:
    """Print what a run has set under a name. It needs no worker."""
    unset = object()
    if (value := await engine.handle(id).get(name, unset)) is unset:
        raise Problem(f"the run {id!r} has set nothing under {name!r}", Exit.NOT_FOUND)
    _print(value, as_json)


@click.command(cls=TakesValues, epilog=VALUES_HELP)
@click.argument("workflow")
@click.argument("event")
@click.argument("value", default="null")
@click.option("--unique", metavar="TEXT", required=True, help="The value that names the run.")
@click.option(
    "--arg",
    "arguments",
    metavar="[NAME=]VALUE",
    multiple=True,
    help="An argument for the workflow, if it has to be started. Repeat it for more.",
)
@click.option("--id", metavar="ID", help="An event with an id is delivered only once.")
@tag_option("A tag for the run, if it has to be started.")
@json_option
@with_client
async def deliver(
    engine: Engine,
    workflow: str,
    event: str,
    value: str,
    arguments: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Send an event to the unfinished run that has a unique value, or start one and send it."""
    (args, kwargs), payload = read_arguments(arguments), read_value(value)
    handle = await engine.deliver_by_name(
        workflow, event, payload, args=args, kwargs=kwargs, **options
    )
    confirm(as_json, f"Delivered {event} to {handle.id}.", id=handle.id, event=event)


def _print(value: object, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        say(spelled(value))
