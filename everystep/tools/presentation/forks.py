"""A run's keys, with each fork's branches gathered where the fork began."""

from collections.abc import Callable, Sequence

from everystep.model.keys import GENERATED, Key, scope_of
from everystep.views import Entry

Forks = list[tuple[str, int]]


def forks_of(entry: Entry) -> Forks:
    """The key of each fork around an entry, outermost first, with the branch's index."""
    return Key(entry.key).forks() if entry.branch else []


def holds_tasks(fork: str) -> bool:
    """Whether its branches are asyncio's tasks."""
    return fork.removeprefix(Key(fork).branch).lstrip(".").startswith(GENERATED)


def in_fork_order(
    entries: Sequence[Entry], around: Callable[[Entry], Forks] = forks_of
) -> list[tuple[Entry, Forks]]:
    firsts: dict[str, int] = {}

    def place(row: tuple[Entry, Forks]) -> list[tuple[int, int]]:
        # Tasks of one name may begin days apart, so each stays where it began.
        path = [(scope_of(*fork), 0) if holds_tasks(fork[0]) else fork for fork in row[1]]
        path.append((row[0].key, -1))
        return [(firsts.setdefault(key, len(firsts)), index) for key, index in path]

    return sorted(((entry, around(entry)) for entry in entries), key=place)
