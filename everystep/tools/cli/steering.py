"""`send`, `cancel`, `resume` and `resolve`."""

from contextlib import suppress
from typing import Any

import click

from everystep import Engine, Handle, RunConflict, RunNotFound
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.inputs import VALUES_HELP, Duration, TakesValues, read_value
from everystep.tools.cli.options import filter_options, json_option, matching, with_client
from everystep.tools.cli.output import confirm, remark, say
from everystep.tools.presentation.advice import unsettled_entries
from everystep.tools.presentation.shapes import awaited_events, check_event
from everystep.tools.presentation.text import counted, listed

_RESUMABLE = "blocked", "failed"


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
    with suppress(RunNotFound):  # which is for `send` to say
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


@click.command()
@click.argument("id")
@click.option("--force", is_flag=True, help="Interrupt steps, and skip cleanup and undos.")
@json_option
@with_client
async def cancel(engine: Engine, id: str, force: bool, as_json: bool) -> None:
    """Cancel a run and its awaited children. Started steps finish, then cleanup and undos run."""
    handle = engine.handle(id)
    await handle.cancel(force)
    info = await handle.info()
    if info.status in ("done", "failed"):
        raise Problem(f"the run {id!r} is {info.status}, so it was not cancelled", Exit.REFUSED)
    sentence = f"Cancelled {id}." if info.ended_at else f"Cancelling {id}. A worker will unwind it."
    confirm(as_json, sentence, id=id, status=info.status)


@click.command()
@click.argument("id", required=False)
@click.option("--all", "every", is_flag=True, help="Every blocked run.")
@filter_options
@click.option("--dry-run", is_flag=True, help="Only say which runs match.")
@json_option
@with_client
async def resume(
    engine: Engine, id: str | None, every: bool, dry_run: bool, as_json: bool, **filters: Any
) -> Exit:
    """Try a blocked run again, or a failed one from its failed step.

    In place of ID, filters choose among the blocked runs. Add --status failed for failed ones.
    If some of them refuse, the others are still resumed, and the exit status is 4.
    """
    filtered = every or any(value not in (None, "") for value in filters.values())
    if filtered == (id is not None) or (dry_run and not filtered):
        raise click.UsageError("give either an ID, or --all or filters (and perhaps --dry-run)")
    if id is not None:
        await engine.handle(id).resume()
        confirm(as_json, f"Resumed {id}.", resumed=[id], refused={})
        return Exit.OK

    filters["status"] = filters["status"] or ["blocked"]
    if not set(filters["status"]) <= set(_RESUMABLE):
        raise click.UsageError("only blocked and failed runs can be resumed")
    # Oldest first, since resuming a parent also resumes the child that it failed of.
    ids = [run.id async for run in matching(engine, filters)][::-1]
    if dry_run:
        for each in () if as_json else ids:
            say(each)
        confirm(as_json, f"Would try to resume {counted(len(ids), 'run')}.", matching=ids)
        return Exit.OK
    refused = {each: why for each in ids if (why := await _refusal(engine.handle(each)))}
    for why in refused.values():
        remark(why)
    resumed = [each for each in ids if each not in refused]
    sentence = f"Resumed {len(resumed):,} of {counted(len(ids), 'run')}."
    confirm(as_json, sentence, resumed=resumed, refused=refused)
    return Exit.REFUSED if refused else Exit.OK


async def _refusal(handle: Handle[Any]) -> str | None:
    try:
        await handle.resume()
    except RunNotFound as error:
        return str(error)
    except RunConflict as error:
        return str(error) if (await handle.info()).status in _RESUMABLE else None
    return None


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
