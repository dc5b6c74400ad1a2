"""`show`."""

import shlex
from collections.abc import Iterator

import click

from everystep import Engine, Handle
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.options import json_option, with_client
from everystep.tools.cli.output import print_json, remark, say
from everystep.tools.cli.text import one_line, timestamp, visible_lines
from everystep.tools.cli.tree import (
    is_cut,
    print_tree,
    totals,
    value_text,
    why_unreadable,
    wide_forks,
)
from everystep.tools.presentation.advice import Advice, advise
from everystep.tools.presentation.history import actions, how_it_stood, set_aside_by, what_was_done
from everystep.tools.presentation.shapes import expected_shape, shape_text
from everystep.tools.presentation.text import describe, listed, shortened, stamp, terse_span
from everystep.tools.presentation.values import MAX_PRINTED, plain
from everystep.views import Entry, RunInfo, Timeline

_ALL = 2**31 - 1
_MAX_VALUE = 4096
_MAX_KEYS_NAMED = 10
_MAX_MOVES = 12
_MAX_COUNTED = 50_000


@click.command()
@click.argument("id")
@click.argument("key", required=False)
@click.option(
    "-n",
    "--limit",
    metavar="N",
    type=click.IntRange(0, _ALL),
    help="Only the last N keys, or 0 for all.  [default: 200, and all with --json]",
)
@click.option("--unsettled", is_flag=True, help="Only keys that are not done.")
@json_option
@with_client
async def show(
    engine: Engine, id: str, key: str | None, limit: int | None, unsettled: bool, as_json: bool
) -> None:
    """Show a run: its state, each key's outcome, and what to do if it is stuck.

    With KEY, show that key alone, with its whole value and every attempt's traceback.
    """
    handle = engine.handle(id)
    if key is not None:
        return await _show_key(handle, key, as_json)
    limit = (200 if limit is None and not as_json else limit) or _ALL
    max_value = MAX_PRINTED if as_json else _MAX_VALUE
    info = await handle.info(max_value=max_value)
    timeline = await handle.timeline(
        offset=-limit, limit=limit, unsettled=unsettled, max_value=max_value
    )
    if as_json:
        return print_json({**plain(info), "timeline": timeline})

    advice = await advise(engine, info, timeline if not unsettled else None)
    for name, text in _facts(info, advice):
        say(f"{name:<11} {text}")
    if timeline.entries:
        say()
        print_tree(timeline.entries)
    if forks := wide_forks(timeline.entries):
        is_whole = not (timeline.offset or unsettled)
        await _print_totals(handle, forks, timeline if is_whole else None)
    _print_actions(timeline)
    if timeline.offset:
        remark(f"{timeline.offset:,} earlier keys are left out. For all, add --limit 0.")
    if cut := [entry.key for entry in timeline.entries if is_cut(entry)]:
        command = shlex.join(["everystep", "show", id, cut[-1]])
        remark(f"Long values are cut. For the rest of one, add its key: {command}")
    values = *info.args, info.result, info.progress, *info.state.values()
    if why := why_unreadable([*values, *(entry.value for entry in timeline.entries)]):
        remark(f"Some values cannot be read: {why}.")
    if info.error and info.error["traceback"]:
        say()
        _print_lines(info.error["traceback"])
    if moves := list(_moves(info, advice)):
        say()
        say("Next:", bold=True)
        for move in moves:
            say(f"  {move}")


async def _print_totals(handle: Handle[object], forks: list[str], whole: Timeline | None) -> None:
    timeline = whole or await handle.timeline(offset=-_MAX_COUNTED, limit=_MAX_COUNTED, max_value=0)
    say()
    for line in totals(forks, timeline.entries):
        say(line)
    if timeline.offset:
        remark(f"The totals count only the run's last {_MAX_COUNTED:,} keys.")


def _print_actions(timeline: Timeline) -> None:
    if marks := actions(timeline):
        say()
        say("History:", bold=True)
    for mark in marks:
        told = ". ".join(filter(None, [what_was_done(mark), how_it_stood(mark)]))
        say(f"  {stamp(mark.at)}  {shortened(one_line(told), 300)}")


def _print_lines(text: str, indent: str = "") -> None:
    for line in visible_lines(text):
        say(indent + line)


def _facts(info: RunInfo, advice: Advice) -> Iterator[tuple[str, str]]:
    yield "Run", info.id
    yield "Workflow", info.workflow
    yield "Status", info.status + (", cancelling" if info.cancelling else "")
    inputs = [value_text(each) for each in info.args]
    inputs += [f"{name}={value_text(each)}" for name, each in info.kwargs.items()]
    optional = {
        "Input": shortened(", ".join(inputs), 300),
        "Unique": info.unique,
        "Tags": ", ".join(f"{name}={value}" for name, value in sorted(info.tags.items())),
        "Parent": info.parent,
        "Priority": info.priority and str(info.priority),
        "Created": timestamp(info.created_at),
        "Ended" if info.ended_at else "Since": timestamp(info.ended_at or info.updated_at),
        "Waiting on": listed(info.waiting_on, _MAX_KEYS_NAMED),
        "Unread": ", ".join(f"{name} ({count:,})" for name, count in info.unread.items()),
        "Wakes": info.status in ("queued", "parked") and info.wake_at and timestamp(info.wake_at),
        "Deadline": not info.ended_at and info.deadline and timestamp(info.deadline),
        "State": shortened(", ".join(f"{k}={value_text(v)}" for k, v in info.state.items()), 1000),
        "Progress": info.progress is not None and shortened(value_text(info.progress), 300),
        "Result": info.status == "done" and shortened(value_text(info.result), 300),
        "Why": shortened(one_line(advice.cause), 2000),
        "At": info.ended_at and listed([entry.key for entry in advice.keys], _MAX_KEYS_NAMED),
    }
    yield from ((name, text) for name, text in optional.items() if text)
    for entry in advice.keys[:_MAX_KEYS_NAMED]:
        if shape := expected_shape(info, entry):
            yield "Expects", f"{entry.key}: {shape_text(shape)}"
        if entry.status in ("blocked", "running") and entry.idempotency_key:
            yield "Idempotency", f"{entry.key}: {entry.idempotency_key}"


def _moves(info: RunInfo, advice: Advice) -> Iterator[str]:
    for move in advice.moves[:_MAX_MOVES]:
        if move.text:
            yield move.text
        if move.action == "resolve":
            answers = " | --error MESSAGE | --retry" if info.reason == "doubt" else ""
            command = shlex.join(["everystep", "resolve", info.id, move.target])
            yield f"{command} --result VALUE{answers}"
        elif move.action:
            yield shlex.join(["everystep", move.action, move.target or info.id])


async def _show_key(handle: Handle[object], key: str, as_json: bool) -> None:
    entries = (await handle.timeline(keys=[key], max_value=MAX_PRINTED, max_records=None)).entries
    if not entries:
        raise Problem(f"the run {handle.id!r} has recorded nothing at {key!r}", Exit.NOT_FOUND)
    if as_json:
        print_json(entries[0])
    else:
        _print_entry(entries[0])


def _print_entry(entry: Entry) -> None:
    print_tree([entry])
    if entry.idempotency_key and entry.status in ("blocked", "running"):
        say()
        say(f"Idempotency key: {entry.idempotency_key}")
    for old in entry.earlier:
        assert old.set_aside
        say()
        say(f"Set aside {set_aside_by(old.set_aside)}:", bold=True)
        _print_outcome(old)
    if entry.earlier and entry.status != "set aside":
        say()
        say("Since then:", bold=True)
    _print_outcome(entry)


def _print_outcome(entry: Entry) -> None:
    for attempt in (each for each in entry.attempts if not each.set_aside):
        took = attempt.ended_at - attempt.started_at if attempt.ended_at else None
        say()
        say(
            f"Attempt {attempt.number}: {attempt.status}, began {timestamp(attempt.started_at)}"
            + ("" if took is None else f", took {terse_span(took.total_seconds())}"),
            bold=True,
        )
        if attempt.error:
            _print_lines(attempt.error["traceback"] or describe(attempt.error), "  ")
    if entry.error and not entry.attempts:
        say()
        _print_lines(entry.error["traceback"] or describe(entry.error))
    if entry.status == "done":
        say()
        say(value_text(entry.value))
    if why := why_unreadable([entry.value]):
        remark(f"Its value cannot be read: {why}.")
