"""Scopes: the body, each branch of a fork and each task count their keys in one of their own."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from everystep.model.keys import GENERATED, MAX_KEY_BYTES, Key, scope_of
from everystep.model.sites import Site, position, same_place, where
from everystep.source import name_problem

# Shortcut for `str(number)`: making and hashing that string is a tenth of the cost of replaying a
# step.
_SPELLED = 4096
_NUMERALS = [str(number) for number in range(_SPELLED)]
_NONE: frozenset[str] = frozenset()


class NameRefused(Exception):
    """Its text says which name, where and why."""


class Group(Struct, eq=False):
    """Sibling scopes: the branches of one fork, or one creator's tasks of one name."""

    key: str
    parent: "Scope"
    parts: Sequence[Any]  # by index: each branch's call or coroutine, or each task's `code_of`
    is_fork: bool
    is_race: bool = False  # one branch's end may cancel the others
    ends_together: bool = False  # nothing follows until every branch has ended
    closed_at: int | None = None  # how many records had been delivered when the fork ended

    def code_of(self, index: int) -> Hashable:
        """A value that is equal for siblings that run the same code."""
        part = self.parts[index]
        if not self.is_fork:
            return part  # type: ignore[no-any-return]
        return getattr(part, "cr_code", None) or position(part.site)


class Scope:
    __slots__ = (
        "_dotted", "_forks", "_tasks", "began_at", "edited", "ended_at", "group", "index",
        "is_contested", "is_shared", "position", "prefix", "turns",
    )  # fmt: skip

    def __init__(self, group: Group | None = None, index: int = 0, began_at: int = 0) -> None:
        self.group = group
        self.index = index
        self.prefix = scope_of(group.key, index) if group else ""
        self.began_at = began_at  # how many records had been delivered by then
        self.ended_at: int | None = None
        self.is_contested: bool = bool(group and (group.is_race or group.parent.is_contested))
        self.is_shared = False  # a framework's tasks share it, so one name may have two places
        self.position = 0
        self.turns: dict[str, tuple[int, Site]] = {}  # by name: how often it was used, and where
        # by name, a first turn that differs from its record
        self.edited: dict[str, Any] | None = None
        self._tasks: dict[str, Group] | None = None
        self._forks: frozenset[str] | set[str] = _NONE
        self._dotted: frozenset[str] | set[str] = _NONE

    def lineage(self) -> Iterator["Scope"]:
        """This scope, then each one around it."""
        scope = self
        yield scope
        while scope.group:
            scope = scope.group.parent
            yield scope

    def next_key(self, own: str | None, site: Site) -> str:
        """The key for the next position or, given a name, for its next turn."""
        if own is None:
            self.position = number = self.position + 1
            return self.prefix + (_NUMERALS[number] if number < _SPELLED else str(number))
        if type(own) is not str or (own not in self.turns and not _is_plain(own)):
            own = self._check_name(own, site)
        if own not in self.turns:
            self.turns[own] = 1, site
            return self.prefix + own
        turn, first = self.turns[own]
        if site != first and not (self.is_shared or same_place(site, first)):
            raise NameRefused(
                f"{where(site)}: the name {own!r} is also used at {where(first)}, in the same "
                "scope. Give each place its own name"
            )
        turn += 1
        self.turns[own] = turn, site
        return f"{self.prefix}{own}#{_NUMERALS[turn] if turn < _SPELLED else turn}"

    def next_timer_key(self, kind: str, site: Site) -> str:
        """Timers are counted apart, so that adding one moves no step."""
        own = GENERATED + kind
        turn = self.turns[own][0] + 1 if own in self.turns else 1
        self.turns[own] = turn, site
        return f"{self.prefix}{own}#{turn}" if turn > 1 else self.prefix + own

    def next_task(self, name: str | None, code: Hashable, site: Site, now: int) -> "Scope":
        """The scope of a task that is created in this one."""
        stem = GENERATED + (name or "task")
        self._tasks = self._tasks or {}
        if (group := self._tasks.get(stem)) is None:
            if name and (problem := name_problem(f"{stem}_")):
                raise NameRefused(f"{where(site)}: the name {name!r:.80} is refused: {problem}")
            self.note_fork(stem, site)
            group = self._tasks[stem] = Group(self.prefix + stem, self, [None], is_fork=False)
        assert isinstance(group.parts, list)
        group.parts.append(code)
        return Scope(group, len(group.parts) - 1, now)

    def forget_tasks(self) -> None:
        """Breaks the cycle that would leave an ended scope to the collector."""
        self._tasks = None

    def note_fork(self, stem: str, site: Site) -> None:
        """Reserve the keys that begin with `stem.<number>`. Refused if a name looks like one."""
        if not isinstance(self._forks, set):
            self._forks = set()
        if stem in self._dotted or stem in self._forks:
            raise _collision(stem, site)
        self._forks.add(stem)

    def _check_name(self, own: str, site: Site) -> str:
        """Refuse a bad name, or one that looks like a key inside one of this scope's forks."""
        if problem := name_problem(own):
            raise NameRefused(f"{where(site)}: the name {own!r:.80} is refused: {problem}")
        own = "".join(own)  # a plain str, also from a StrEnum
        for stem, _, _ in Key(own + ".").splits():
            if stem in self._forks:
                raise _collision(stem, site)
            if not isinstance(self._dotted, set):
                self._dotted = set()
            self._dotted.add(stem)
        return own


def _collision(stem: str, site: Site) -> NameRefused:
    return NameRefused(
        f"{where(site)}: a name that begins with '{stem}.<number>' would collide with the keys of "
        f"the fork {stem!r} in the same scope. Rename one of them"
    )


def _is_plain(name: str) -> bool:
    """A quick test that most names pass, after which they need no `_check_name`."""
    odd = "." in name or "#" in name or name.isdigit() or not name.isprintable()
    return not odd and 0 < len(name) <= MAX_KEY_BYTES // 4
