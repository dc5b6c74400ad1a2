"""`start` and `watch`, whose exit status tells how the run ended."""

import asyncio
import shlex
from difflib import get_close_matches
from typing import Any

import click

from everystep import Engine, Handle, StillRunning
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.inputs import VALUES_HELP, Duration, TakesValues, read_arguments
from everystep.tools.cli.options import json_option, tag_option, with_client
from everystep.tools.cli.output import print_json, remark, say
from everystep.tools.cli.tree import value_text
from everystep.tools.presentation.text import describe
from everystep.tools.presentation.values import MAX_PRINTED, spelled
from everystep.views import Omitted, RunInfo

_EXITS = {
    "done": Exit.OK,
    "failed": Exit.FAILED,
    "blocked": Exit.BLOCKED,
    "cancelled": Exit.CANCELLED,
}
_timeout_option = click.option(
    "--timeout", type=Duration(), help="Stop waiting after this long. The run goes on."
)


async def _settled(handle: Handle[Any], timeout: float | None) -> RunInfo:
    """Wait for the run to end or block, or for the timeout."""
    try:
        await handle.result(timeout)
    except Exception as error:
        # The run's own exception can be of any class, so only its status tells that apart from an
        # error in waiting for it.
        info = await handle.info(max_value=MAX_PRINTED)
        if info.status in _EXITS or isinstance(error, StillRunning):
            return info
        raise
    return await handle.info(max_value=MAX_PRINTED)


def _exit_unless_done(info: RunInfo) -> None:
    if code := _EXITS.get(info.status, Exit.STILL_RUNNING):
        state = f"still {info.status}, and goes on" if code == Exit.STILL_RUNNING else info.status
        why = f": {describe(info.error)}" if info.error else ""
        verb = {"failed": "has", "cancelled": "was"}.get(info.status, "is")
        raise Problem(f"the run {info.id!r} {verb} {state}{why}", code)


async def _look_at(engine: Engine, handle: Handle[Any]) -> RunInfo:
    """The run's info. Warns if no worker serves its workflow."""
    info = await handle.info(max_value=MAX_PRINTED)
    if not info.served:
        remark(f"No live worker serves the workflow {info.workflow!r}. The run waits for one.")
        served = {name for worker in await engine.workers() for name in worker.workflows}
        for near in get_close_matches(info.workflow, served - {info.workflow}, 1):
            cancel = f"everystep cancel {shlex.quote(info.id)}"
            remark(f"Did you mean {near!r}? Then drop this run with `{cancel}`.")
    return info


@click.command(cls=TakesValues, epilog=VALUES_HELP)
@click.argument("workflow")
@click.argument("arguments", nargs=-1, metavar="[VALUE | NAME=VALUE]...")
@click.option("--id", metavar="ID", help="The same id and input attach to the existing run.")
@click.option("--delay", type=Duration(), help="Begin only after this long, such as 15m.")
@click.option("--priority", type=int, default=0, help="Higher goes first.")
@tag_option("A tag to find the run by. Repeat it for more.")
@click.option("--unique", metavar="TEXT", help="Attach to the unfinished run that has this value.")
@click.option("--debounce", type=Duration(), help="Begin once there was no such start for so long.")
@click.option("--max-wait", type=Duration(), help="The longest that --debounce puts a run off.")
@click.option("--wait", is_flag=True, help="Print the result, and exit by how the run ended.")
@_timeout_option
@json_option
@with_client
async def start(
    engine: Engine,
    workflow: str,
    arguments: tuple[str, ...],
    wait: bool,
    timeout: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Start a run of WORKFLOW, and print its id. A worker converts the arguments by annotation.

    \b
      everystep start provision web-1 size=large --id provision-web-1 --wait
    """
    if timeout is not None and not wait:
        raise click.UsageError("--timeout limits --wait, so give both")
    handle = await engine.start_by_name(workflow, *read_arguments(arguments), **options)
    if wait and options["id"] is None:
        remark(f"Started {handle.id}.")
    info = await _look_at(engine, handle)
    if wait:
        info = await _settled(handle, timeout)
    if as_json:
        print_json(info)
    elif not wait:
        say(handle.id)
    elif info.status == "done":
        say(spelled(await handle.result() if isinstance(info.result, Omitted) else info.result))
    if wait:
        _exit_unless_done(info)


@click.command()
@click.argument("id")
@click.option(
    "--after", metavar="SEQ", type=click.IntRange(0, 2**31 - 1), default=0, help="Skip up to here."
)
@_timeout_option
@json_option
@with_client
async def watch(engine: Engine, id: str, after: int, timeout: float | None, as_json: bool) -> None:
    """Print what a run publishes until it ends, and exit by how it ended.

    A blocked run has not ended. With --json, each value is a line of JSON.
    """
    handle = engine.handle(id)
    if (info := await _look_at(engine, handle)).status == "blocked" and info.error:
        remark(f"The run is blocked: {describe(info.error)}")
    executions: dict[str | None, int | None] = {}
    limit = asyncio.timeout(None if info.ended_at else timeout)
    try:
        async with limit:
            async for each in handle.watch(after):
                if as_json:
                    print_json(each)
                else:
                    if executions.get(each.step_id, each.execution) != each.execution:
                        remark(f"The step {each.step_id!r} has started over.")
                    executions[each.step_id] = each.execution
                    say(f"{each.seq}  {each.step_id or '-'}  {spelled(each.value)}")
    except TimeoutError:
        if not limit.expired():
            raise
    _exit_unless_done(info := await handle.info(max_value=MAX_PRINTED))
    remark(f"Done: {value_text(info.result)}")
