"""`send`, `cancel`, `resume`, `delete` and `resolve`."""

from contextlib import suppress

import click

from everystep import Engine, RunNotFound
from everystep.tools.bulk.verbs import Cancel, Delete, Resume, not_cancelled
from everystep.tools.cli.bulk import FILTERS_HELP, with_filters
from everystep.tools.cli.inputs import VALUES_HELP, Duration, TakesValues, read_value
from everystep.tools.cli.options import json_option, with_client
from everystep.tools.cli.output import confirm, remark
from everystep.tools.presentation.advice import unsettled_entries
from everystep.tools.presentation.shapes import awaited_events, check_event
from everystep.tools.presentation.text import listed


@click.command(cls=TakesValues, epilog=VALUES_HELP)
@click.argument("id")
@click.argument("event")
@click.argument("value", default="null")
@click.option("--id", "event_id", metavar="ID", help="An event with an id is delivered only once.")
@click.option("--hold", type=Duration(), help="Keep it this long for a run that is yet to start.")
@click.option("--unchecked", is_flag=True, help="Send even what misfits the type that is awaited.")
@json_option
@with_client
async def send(
    engine: Engine,
    id: str,
    event: str,
    value: str,
    event_id: str | None,
    hold: float | None,
    unchecked: bool,
    as_json: bool,
) -> None:
    """Send an event to a run. It is kept until the run receives it."""
    handle, payload = engine.handle(id), read_value(value)
    awaited, is_parked = {}, False
    with suppress(RunNotFound):  # `send` reports that, unless --hold allows it
        info = await handle.info(max_value=0, children=False)
        awaited = awaited_events(await unsettled_entries(handle, info))
        is_parked = info.status == "parked"
    if event in awaited and not unchecked:
        check_event(awaited[event][1], payload)
    await handle.send(event, payload, id=event_id, hold=hold)
    confirm(as_json, f"Sent {event} to {id}.", id=id, event=event)
    if is_parked and awaited and event not in awaited:
        names = listed([repr(each) for each in sorted(awaited)])
        remark(f"{id} is waiting for {names}, not {event!r}. The event is kept.")


@click.command(epilog=FILTERS_HELP)
@click.argument("id", required=False)
@click.option("--force", is_flag=True, help="Interrupt steps, and skip cleanup and undos.")
@with_filters(Cancel)
async def cancel(engine: Engine, id: str, force: bool, as_json: bool) -> None:
    """Cancel a run and its awaited children. Started steps finish, then cleanup and undos run."""
    handle = engine.handle(id)
    await handle.cancel(force)
    info = await handle.info(max_value=0, children=False)
    if info.status in ("done", "failed"):
        raise not_cancelled(id, info.status)
    sentence = f"Cancelled {id}." if info.ended_at else f"Cancelling {id}. A worker will unwind it."
    confirm(as_json, sentence, id=id, status=info.status)


@click.command(epilog=FILTERS_HELP)
@click.argument("id", required=False)
@with_filters(Resume, asks=False)
async def resume(engine: Engine, id: str, as_json: bool) -> None:
    """Try a blocked run again, or a failed one from its failed step.

    Filters choose among the blocked runs. Add --status failed for failed ones.
    """
    await engine.handle(id).resume()
    confirm(as_json, f"Resumed {id}.", resumed=[id], refused={})


@click.command(epilog=FILTERS_HELP)
@click.argument("id", required=False)
@with_filters(Delete)
async def delete(engine: Engine, id: str, as_json: bool) -> None:
    """Delete an ended run and its ended children, for good."""
    await engine.handle(id).delete()
    confirm(as_json, f"Deleted {id}.", deleted=[id], refused={})


@click.command(epilog=VALUES_HELP)
@click.argument("id")
@click.argument("key")
@click.option("--result", metavar="VALUE", help="It happened, and gave this.")
@click.option("--error", metavar="MESSAGE", help="It did not happen. The step raises this.")
@click.option("--retry", is_flag=True, help="Run it again.")
@json_option
@with_client
async def resolve(
    engine: Engine,
    id: str,
    key: str,
    result: str | None,
    error: str | None,
    retry: bool,
    as_json: bool,
) -> None:
    """Give the outcome of the step that a run is blocked at. `everystep show ID` names its KEY."""
    if (result is not None) + (error is not None) + retry != 1:
        raise click.UsageError("give exactly one of --result, --error and --retry")
    answer = {"error": error, "retry": retry} if result is None else {"result": read_value(result)}
    await engine.handle(id).resolve(key, **answer)
    confirm(as_json, f"Resolved {key} of {id}.", id=id, key=key)
