"""A run's keys as a table, with each fork's branches gathered under it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from everystep.tools.cli.output import describe, spelled, table
from everystep.tools.cli.text import counted, one_line, relative, shortened, span
from everystep.views import Entry, Omitted

_DETAIL = 70
_WIDE = 20


def value_text(value: object) -> str:
    return f"({value.size:,} bytes)" if isinstance(value, Omitted) else spelled(value)


def print_tree(entries: Sequence[Entry], indent: str = "") -> None:
    table(["KEY", "WHAT", "STATUS", "TOOK", "TRIES", "DETAIL"], _rows(entries), indent)


def is_cut(entry: Entry) -> bool:
    """Does its row show only a part of its value or error?"""
    return isinstance(entry.value, Omitted) or len(_outcome(entry)) > _DETAIL


def wide_forks(entries: Sequence[Entry]) -> list[str]:
    """The keys of the forks that have too many branches to take in row by row."""
    keys = (key for entry in entries for key, index in _forks(entry) if index >= _WIDE)
    return list(dict.fromkeys(keys))


def totals(forks: Sequence[str], entries: Sequence[Entry]) -> Iterator[str]:
    """A line for each fork, with how many of the keys inside it have each status."""
    statuses: dict[str, Counter[str]] = {fork: Counter() for fork in forks}
    for entry in entries:
        for fork, _ in _forks(entry):
            if fork in statuses:
                statuses[fork][entry.status] += 1
    for fork, counts in statuses.items():
        each = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
        if counts:
            yield f"{fork} has {counted(counts.total(), 'key')}: {each}"


def _forks(entry: Entry) -> list[tuple[str, int]]:
    """The key of each fork around an entry, outermost first, with the branch's index."""
    indexes = re.finditer(r"\.(\d+)(?=\.|$)", entry.branch, re.ASCII)
    forks: list[tuple[str, int]] = []
    end = 0
    for index in indexes:
        if index.start() > end:  # or else it is the position of an unnamed fork
            forks.append((entry.branch[: index.start()], int(index[1])))
            end = index.end()
    return forks


def _rows(entries: Sequence[Entry]) -> Iterator[list[str]]:
    firsts: dict[str, int] = {}

    def place(entry: Entry) -> list[tuple[int, int]]:
        path = [*_forks(entry), (entry.key, -1)]
        return [(firsts.setdefault(key, len(firsts)), index) for key, index in path]

    shown = {entry.key for entry in entries}
    for entry in sorted(entries, key=place):
        forks = _forks(entry)
        for depth, (key, _) in enumerate(forks):
            if key not in shown:
                shown.add(key)
                yield ["  " * depth + key, "fork", "", "", "", ""]
        is_plain = entry.operation in ("step", entry.name)
        yield [
            "  " * len(forks) + entry.key,
            entry.name.rpartition(".")[2] if is_plain else f"{entry.operation} {entry.name}",
            entry.status,
            span(entry.duration.total_seconds()),
            str(entry.attempts[-1].number) if entry.attempts else "",
            _detail(entry),
        ]


def _detail(entry: Entry) -> str:
    parts = [f"run {entry.child}"] if entry.child else []
    if entry.status in ("waiting", "retrying") and entry.waits and not entry.waits[-1].ended_at:
        wait = entry.waits[-1]
        if wait.kind in ("event", "slot"):
            parts.append(f"for the event {wait.target}" if wait.target else "for a slot")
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
