"""Keys: how they are spelled, and taking them apart.

A key is a scope and then a name or a position: `charge`, `3`, `probe#2`, `fanout.0.charge`,
`~task.1.charge`, `charge.undo`. Keys are stored, so no spelling here may ever change.
"""

import re
from collections.abc import Iterator

MAX_KEY_BYTES = 1_000
UNDO = ".undo"
SAGA_END = ".end"
GENERATED = "~"  # starts the key parts that are generated for asyncio's tasks and timers
ASK_PART, ANSWER_PART = "~ask", "~answer"  # the first and the last key in an ask's scope

_INDEX = re.compile(r"\.(\d+)(?=\.)", re.ASCII)
_ENDING = re.compile(r"(#\d+)?(\.undo|\.end)?\Z", re.ASCII)
_NAME_ENDS = re.compile(r"#\d+(?=\.|\Z)|\.\d+\.|\.(?:undo|end)\Z|\Z", re.ASCII)
_POSITION = re.compile(r"(\d+)(?:\.|\Z)", re.ASCII)
_COUNTERS = re.compile(r"#\d+|(?<![^.])\d+(?![^.])", re.ASCII)


def scope_of(fork: str, index: int) -> str:
    """What every key in one branch of a fork begins with."""
    return f"{fork}.{index}."


class Key(str):
    """A key's text. Names may hold dots, so some keys can be read in more than one way."""

    __slots__ = ()

    @property
    def ending(self) -> str:
        """The generated suffix, if any: a turn such as "#2", then ".undo" or ".end"."""
        found = _ENDING.search(self) if "#" in self or "." in self else None
        return found[0] if found else ""

    @property
    def bare(self) -> str:
        """The key without its `ending`."""
        return self.removesuffix(self.ending)

    @property
    def turn(self) -> int:
        """Which use of its name this is, counting from 1: 2 for `probe#2`."""
        return int(self.ending.partition(".")[0][1:] or 1)

    @property
    def is_undo(self) -> bool:
        return self.endswith(UNDO)

    @property
    def shape(self) -> str:
        """The key without its numbers: the same for each turn of a loop or branch of a fan-out."""
        return _COUNTERS.sub("", self)

    def splits(self) -> Iterator[tuple[str, int, "Key"]]:
        """Each way to read it as a fork's key, a branch's index and the rest, outermost first."""
        for index in _INDEX.finditer(self):
            yield self[: index.start()], int(index[1]), Key(self[index.end() + 1 :])

    def forks(self) -> list[tuple[str, int]]:
        """The forks around it, outermost first, in the likeliest reading."""
        found: list[tuple[str, int]] = []
        scope = ""
        for fork, index, rest in self.splits():
            # In `a.0.2.1.x` the 2 is an unnamed fork's position, and in `a.0.2.undo` a leg's.
            if len(fork) > len(scope) and f".{rest}" not in (UNDO, SAGA_END):
                found.append((fork, index))
                scope = scope_of(fork, index)
        return found

    @property
    def branch(self) -> str:
        """The innermost branch that it is in, such as "fanout.1", or "" outside any."""
        return next((scope_of(*fork)[:-1] for fork in reversed(self.forks())), "")

    @property
    def is_task(self) -> bool:
        """Is it a task's whole scope, such as "~task.1" or "f.0.~pack.2"?"""
        forks = Key(self + ".x").forks()
        around = scope_of(*forks[-2]) if len(forks) > 1 else ""
        is_whole = bool(forks) and scope_of(*forks[-1]) == self + "."
        return is_whole and self.startswith(GENERATED, len(around))

    def position_in(self, scope: str) -> int:
        """The position in `scope` of the unnamed step or fork that holds it, or 0."""
        found = _POSITION.match(self, len(scope)) if self.startswith(scope) else None
        return int(found[1]) if found else 0

    def starts_with_name(self, name: str) -> bool:
        """Does it begin with these whole parts, and not just with their letters?"""
        return self.startswith(name) and bool(_NAME_ENDS.match(self, len(name)))
