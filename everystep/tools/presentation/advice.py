"""Why a run is where it is, and what a person can do about it."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from everystep import Engine, Handle
from everystep.model.keys import ASK_PART, Key
from everystep.tools.presentation.text import describe
from everystep.views import Entry, RunInfo, Timeline

_MAX_KEYS = 100
_BLOCKS = {
    "code": "the code does not fit this run",
    "arguments": "a step has other arguments than it had",
    "bug": "a bug stopped it short of undoing",
    "doubt": "a step may or may not have had its effect",
    "undo": "an undo keeps failing",
    "crashes": "it keeps killing its worker",
    "storage": "a value could not be read or stored",
}
_CANCELS = {
    "cancel": ("Cancelled", "Someone cancelled it, or a run that awaited it."),
    "force": ("Cancelled by force", "Its steps were interrupted. Undos and cleanup were skipped."),
    "timeout": ("Timed out", "It was cancelled because its workflow's timeout passed."),
}
_DEPLOY = "Deploy a fix or roll back, and it goes on by itself."
_BEFORE_RESUMING = {
    "code": f"{_DEPLOY} To try the same code again:",
    "bug": f"Nothing has been undone. {_DEPLOY} To try the same code again:",
    "arguments": f"{_DEPLOY} To accept the recorded result instead:",
    "undo": "To try the undo again:",
    "crashes": "Fix the step that kills its process. Then:",
    "storage": (
        "Restore the value that it cannot read. For any other cause, see the workers' log event "
        "run.faulted. Once that is mended:"
    ),
}


class Move(NamedTuple):
    """A sentence, or an action, or a sentence that leads to an action."""

    text: str
    action: Literal["resume", "cancel", "resolve", "show"] | None = None
    target: str = ""  # the key to resolve, or the run to show


class Advice(NamedTuple):
    title: str
    cause: str
    keys: list[Entry]  # at which it waits, works, failed or was stopped
    moves: list[Move]


async def unsettled_entries(
    handle: Handle[Any], info: RunInfo, page: Timeline | None = None
) -> list[Entry]:
    """Keys that are not done, with those that the run waits at. `page` may save a query."""
    if info.status == "done":
        return []
    entries = page.entries if page else []
    if page is None or page.total > len(entries):
        if info.status in ("parked", "blocked"):
            keys = info.waiting_on[:_MAX_KEYS]
            if not {entry.key for entry in entries}.issuperset(keys):
                entries = (await handle.timeline(keys=keys, max_value=0)).entries
        else:
            last = await handle.timeline(offset=-_MAX_KEYS, unsettled=True, max_value=0)
            entries = last.entries
    return [entry for entry in entries if entry.status != "done"]


def open_asks(info: RunInfo) -> list[str]:
    """The labels that a parked run is answering."""
    keys = (Key(key) for key in info.waiting_on if key.endswith(f".{ASK_PART}"))
    blocks = (Key(fork) for key in keys for fork, _ in key.forks()[-1:])
    return [block.bare.removeprefix(f"{block.branch}.") for block in blocks]


async def advise(engine: Engine, info: RunInfo, page: Timeline | None = None) -> Advice:
    handle = engine.handle(info.id)
    keys = _keys_at_issue(info, await unsettled_entries(handle, info, page))
    moves = []
    if not info.served:
        moves.append(Move(f"Start a worker for {info.workflow!r}. No live one serves it."))
    if info.status == "blocked":
        page = page or await handle.timeline(limit=1, max_value=0)
        moves += _after_block(info, has_records=page.total > 0)
    elif info.status == "failed":
        moves += _after_failure(info, keys)
    elif not info.ended_at and any(entry.child for entry in keys):
        blocked = await engine.store.reports.blocked_below(info.id)
        moves += [Move("It waits for a run that is blocked:", "show", id) for id in blocked]
    return Advice(*_headline(info, moves), keys, moves)


def _headline(info: RunInfo, moves: list[Move]) -> tuple[str, str]:
    reason, cause = info.reason or "", describe(info.error) if info.error else ""
    if info.status == "blocked":
        return f"Blocked: {_BLOCKS.get(reason, reason)}", cause
    if info.status == "cancelled":
        return _CANCELS.get(reason, (f"Cancelled: {reason}", ""))
    if not info.served:
        return "No worker serves this workflow", ""
    if any(move.action == "show" for move in moves) and not info.ended_at:
        return "Held up by a blocked run", ""
    if info.cancelling:
        return "Cancelling", "It ends when its started steps, undos and cleanup have finished."
    titles = {"parked": "Parked: it waits, and holds no worker"}
    return titles.get(info.status, info.status.capitalize()), cause


def _keys_at_issue(info: RunInfo, unsettled: list[Entry]) -> list[Entry]:
    def having(*statuses: str) -> list[Entry]:
        return [entry for entry in unsettled if entry.status in statuses]

    if info.status == "cancelled":
        return having("cancelled", "abandoned")
    if info.status == "failed":
        failed = having("failed")
        return [entry for entry in failed if _raised(entry, info)] or failed[-1:]
    if info.status == "blocked":
        return having("blocked")
    return having("running") + having("retrying", "waiting")


def _raised(entry: Entry, info: RunInfo) -> bool:
    """Is its error the run's own?"""
    return bool(entry.error and info.error and describe(entry.error) == describe(info.error))


def _after_block(info: RunInfo, has_records: bool) -> Iterator[Move]:
    reason = info.reason or ""
    if reason == "code" and not has_records:
        yield Move(f"None of it has run. If the code is wrong: {_DEPLOY.lower()}")
        yield Move("If the input is wrong, start a run under a new id, and drop this:", "cancel")
        return
    if reason not in _BLOCKS:
        yield Move(f"This release of everystep does not know the reason {reason!r}. Upgrade it.")
    if info.resumable:
        yield Move(_BEFORE_RESUMING.get(reason, "To try it again:"), "resume")
    elif reason != "doubt":
        yield Move(f"It cannot be resumed: {info.why_not_resumable}.")
    if reason == "bug":
        yield Move("To give up, and undo its legs:", "cancel")
    if reason in ("doubt", "undo"):
        text = "If you have undone it by hand:" if reason == "undo" else ""
        yield from (Move(text, "resolve", key) for key in info.waiting_on)


def _after_failure(info: RunInfo, keys: list[Entry]) -> Iterator[Move]:
    if not info.resumable:
        text = f"It cannot be resumed: {info.why_not_resumable}."
        yield Move(text, "show", info.parent) if info.parent else Move(text)
    elif any(_raised(entry, info) for entry in keys):
        yield Move("Earlier outcomes stay. Once the cause is mended, to try again:", "resume")
    else:
        yield Move("The workflow's own code raised this. Once its cause is mended:", "resume")
