"""A run's keys as a table, with each fork's branches gathered under it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from everystep.tools.cli.output import table
from everystep.tools.cli.text import one_line, relative
from everystep.tools.presentation.forks import forks_of, holds_tasks, in_fork_order
from everystep.tools.presentation.history import set_aside_by
from everystep.tools.presentation.text import counted, describe, shortened, terse_span
from everystep.tools.presentation.values import spelled
from everystep.views import Entry, Omitted

_DETAIL = 70
_WIDE = 20
_EARLIER = 3  # rows for one key


def value_text(value: object) -> str:
    if not isinstance(value, Omitted):
        return spelled(value)
    return "(unreadable)" if value.unreadable else f"({value.size:,} bytes)"


def why_unreadable(values: Iterable[object]) -> str | None:
    reasons = (each.unreadable for each in values if isinstance(each, Omitted))
    return next(filter(None, reasons), None)


def print_tree(entries: Sequence[Entry], indent: str = "") -> None:
    table(["KEY", "WHAT", "STATUS", "TOOK", "TRIES", "DETAIL"], _rows(entries), indent)


def is_cut(entry: Entry) -> bool:
    """Does its row show only a part of its value or error?"""
    is_omitted = isinstance(entry.value, Omitted) and not entry.value.unreadable
    is_long = is_omitted or len(_outcome(entry)) > _DETAIL
    return is_long or len(entry.earlier) > _EARLIER or any(map(is_cut, entry.earlier))


def wide_forks(entries: Sequence[Entry]) -> list[str]:
    """The keys of the forks that have too many branches to take in row by row."""
    keys = (key for entry in entries for key, index in forks_of(entry) if index >= _WIDE)
    return list(dict.fromkeys(keys))


def totals(forks: Sequence[str], entries: Sequence[Entry]) -> Iterator[str]:
    """A line for each fork, with how many of the keys inside it have each status."""
    statuses: dict[str, Counter[str]] = {fork: Counter() for fork in forks}
    for entry in entries:
        for fork, _ in forks_of(entry):
            if fork in statuses:
                statuses[fork][entry.status] += 1
    for fork, counts in statuses.items():
        each = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
        if counts:
            yield f"{fork} has {counted(counts.total(), 'key')}: {each}"


def _rows(entries: Sequence[Entry]) -> Iterator[list[str]]:
    above: list[str] = []  # the keys that the previous row is under, and its own
    for entry, forks in in_fork_order(entries):
        for depth, (key, _) in enumerate(forks):
            if key not in above:
                yield ["  " * depth + key, "tasks" if holds_tasks(key) else "fork", "", "", "", ""]
        above = [*(key for key, _ in forks), entry.key]
        yield from (_row(old, len(forks)) for old in entry.earlier[-_EARLIER:])
        if entry.status != "set aside":
            yield _row(entry, len(forks))


def _row(entry: Entry, depth: int) -> list[str]:
    is_plain = entry.operation in ("step", entry.name)
    detail = _detail(entry)
    if entry.set_aside:
        was = "unfinished" if entry.status == "abandoned" else entry.status
        detail = f"{set_aside_by(entry.set_aside)}, was {was}: {detail}".removesuffix(": ")
    return [
        "  " * depth + entry.key,
        entry.name.rpartition(".")[2] if is_plain else f"{entry.operation} {entry.name}",
        "set aside" if entry.set_aside else entry.status,
        terse_span(entry.duration.total_seconds()),
        str(entry.attempts[-1].number) if entry.attempts else "",
        detail,
    ]


def _detail(entry: Entry) -> str:
    parts = [f"run {entry.child}"] if entry.child else []
    if entry.status in ("waiting", "retrying") and entry.waits and not entry.waits[-1].ended_at:
        wait = entry.waits[-1]
        if wait.kind == "event":
            parts.append(f"for the event {wait.target}" if wait.target else "for an event")
        elif wait.kind == "slot":
            parts.append("for a slot")
        if wait.until:
            verb = {"event": "times out", "backoff": "next try"}.get(wait.kind, "due")
            parts.append(f"{verb} {relative(wait.until)}")
    if entry.attempts and (heartbeat_at := entry.attempts[-1].heartbeat_at):
        parts.append(f"last heartbeat {relative(heartbeat_at)}")
    if outcome := _outcome(entry):
        parts.append(shortened(outcome, _DETAIL))
    return ", ".join(parts)


def _outcome(entry: Entry) -> str:
    if entry.error:
        return one_line(describe(entry.error))
    return "" if entry.value is None or entry.operation == "spawn" else value_text(entry.value)
