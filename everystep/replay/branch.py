"""A branch: one line of execution, and the scope in which it hands out keys."""

import re
import sys
from collections.abc import Coroutine, Generator, Iterator
from contextvars import Context
from types import coroutine
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from everystep import codec
from everystep.errors import Cancelled, UndecodableValue
from everystep.model.records import BUILTIN, CANCELLED, DONE, Record
from everystep.model.sites import Site, same_place, where
from everystep.replay.requests import Request
from everystep.source import name_problem

if TYPE_CHECKING:
    from everystep.replay.interpreter import Interpreter

MAX_KEY_BYTES = 1_000
BRANCH_INDEX = re.compile(r"\.(?=\d+\.)", re.ASCII)
_NONE: frozenset[str] = frozenset()

# Writing and hashing a number is a tenth of the cost of replaying a step.
_SPELLED = 4096
_NUMERALS = [str(number) for number in range(_SPELLED)]


class Fork:
    """A request to run several branches, and their progress."""

    def __init__(
        self,
        request: Request,
        parts: tuple[Any, ...],
        limit: int | None,
        stop_on: Literal["failure", "end"] | None,
        winner: int | None = None,
    ) -> None:
        self.key = request.key
        self.parent = request.branch
        self.parts = parts
        self.limit = limit
        self.stop_on = stop_on
        self.winner = winner  # if recorded, only this branch can decide the race
        self.branches: list[Branch] = []
        self.open = 0
        self.decider: Branch | None = None


class Branch:
    __slots__ = (
        "body",
        "cancelled",
        "contested",
        "context",
        "dotted",
        "edited",
        "error",
        "forks",
        "index",
        "inner",
        "last",
        "outer",
        "owed",
        "position",
        "prefix",
        "request",
        "result",
        "run",
        "sagas",
        "turns",
    )

    def __init__(
        self, run: "Interpreter", context: Context, outer: Fork | None = None, index: int = 0
    ) -> None:
        self.run = run
        self.context = context
        self.outer = outer
        self.index = index
        self.prefix = f"{outer.key}.{index}." if outer else ""
        self.body: Coroutine[Any, Any, Any] | Generator[Any, Any, Any] | None = None
        self.inner: Fork | None = None
        self.request: Request | None = None  # the one that the runner has yet to answer
        self.result: Any = None
        self.error: BaseException | None = None

        self.position = 0
        self.turns: dict[str, tuple[int, Site]] = {}
        self.last = ""
        self.forks: frozenset[str] | set[str] = _NONE
        self.dotted: frozenset[str] | set[str] = _NONE
        self.edited: dict[str, tuple[Request, Record]] | None = None

        self.owed = False  # a `Cancelled` is due here
        self.cancelled = False  # it has been raised, and never is again
        self.contested: bool = bool(outer and (outer.stop_on or outer.parent.contested))
        self.sagas = 0

    def lineage(self) -> Iterator["Branch"]:
        """This branch, then each one that encloses it."""
        branch = self
        yield branch
        while branch.outer:
            branch = branch.outer.parent
            yield branch

    def enter(self, own: str | None, name: str, digest: int, site: Site) -> Request:
        """Begin an operation, at the next key of this scope."""
        return self.at(self.next_key(own, site), own, name, digest, site)

    def next_key(self, own: str | None, site: Site) -> str:
        if own is None:
            self.position = position = self.position + 1
            return self.prefix + (_NUMERALS[position] if position < _SPELLED else str(position))
        if type(own) is not str or (own not in self.turns and not _is_plain(own)):
            own = self._check_name(own, site)
        if own not in self.turns:
            self.turns[own] = 1, site
            return self.prefix + own
        turn, first = self.turns[own]
        if site != first or self.edited:
            self._check_turn(own, first, site)
        turn += 1
        self.turns[own] = turn, site
        return f"{self.prefix}{own}#{_NUMERALS[turn] if turn < _SPELLED else turn}"

    def at(self, key: str, own: str | None, name: str, digest: int, site: Site) -> Request:
        run = self.run
        if run.closed:
            run.refuse_closed()
        if len(key) > MAX_KEY_BYTES // 4 and len(key.encode()) > MAX_KEY_BYTES:
            run.halt(f"{where(site)}: the key {key[:60]!r}... is over {MAX_KEY_BYTES:,} bytes")
        self.last = key
        request = Request(self, key, own, name, digest, site)
        if (error := sys.exception()) is not None:
            request.handling = run.failures.note_cleanup(error)
        return request

    def _check_turn(self, own: str, first: Site, site: Site) -> None:
        if not same_place(site, first):
            self.run.halt(
                f"{where(site)}: the name {own!r} is also used at {where(first)}, in the same "
                "scope. Give each place its own name"
            )
        if self.edited and own in self.edited:
            # A name's first turn may change freely, until a second shows that it is a loop's.
            self.run.drift.compare(*self.edited.pop(own))

    def _check_name(self, own: str, site: Site) -> str:
        if problem := name_problem(own):
            self.run.halt(f"{where(site)}: the name {own!r:.80} is refused: {problem}")
        own = "".join(own)  # a plain str, also from a StrEnum
        if stems := {own[: dot.start()] for dot in BRANCH_INDEX.finditer(own + ".")}:
            if not isinstance(self.dotted, set):
                self.dotted = set()
            self.dotted |= stems
            self._check_collision(stems & self.forks, site)
        return own

    def note_fork(self, request: Request) -> None:
        stem = request.key[len(self.prefix) :]
        if not isinstance(self.forks, set):
            self.forks = set()
        self.forks.add(stem)
        self._check_collision({stem} & self.dotted, request.site)

    def _check_collision(self, stems: set[str], site: Site) -> None:
        for stem in stems:
            self.run.halt(
                f"{where(site)}: a name that begins with '{stem}.<number>' would collide with the "
                f"keys of the fork {stem!r} in the same scope. Rename one of them"
            )

    def take(self, request: Request) -> Record | None:
        """The key's next record, if it is stored and no other branch has an earlier one due."""
        run = self.run
        record = run.unreached.get(request.key)
        if record is None or record.seq >= run.horizon:
            return None
        run.reach(request, record)
        return record

    @coroutine
    def ask(self, request: Request, action: Any) -> Generator[Any, Any, Record]:
        """The key's next record: from the history, or else once `action` has produced it."""
        record = self.take(request)
        if record is None:
            request.action = action
            record = yield request
        return record

    def note_change(self, request: Request, record: Record) -> None:
        """The call at a key is not the recorded one. That is free only behind a plain name."""
        builtin = record.name.startswith(BUILTIN) or request.name.startswith(BUILTIN)
        same_kind = not builtin or record.name.split()[0] == request.name.split()[0]
        own = request.own
        loops = own and (self.turns.get(own, (1,))[0] > 1 or f"{own}#2" in self.run.unreached)
        positional = own is None or self.prefix or loops
        if positional or not same_kind or own in self.run.history.renaming.ambiguous:
            self.run.drift.compare(request, record)
        elif request.key == own:
            self.edited = self.edited or {}
            self.edited[own] = request, record

    def cannot_read(self, record: Record, error: UndecodableValue) -> NoReturn:
        self.run.halt(f"the result of {record.key!r} cannot be read by this code: {error}")

    def outcome(self, request: Request, record: Record) -> Any:
        """Return or raise what the key's last record says."""
        if record.kind == DONE:
            try:
                return codec.decode(record.value)
            except UndecodableValue as error:
                self.cannot_read(record, error)
        failure: BaseException
        if record.kind == CANCELLED:
            self.owed, self.cancelled = False, True
            failure = Cancelled(f"cancelled at {record.key!r}")
        else:
            try:
                failure = codec.restore_error(record.value)
            except UndecodableValue as error:
                self.cannot_read(record, error)
        self.run.failures.note_origin(failure, request)
        raise failure


def _is_plain(name: str) -> bool:
    """Most names need no closer look."""
    odd = "." in name or "#" in name or name.isdigit() or not name.isprintable()
    return not odd and 0 < len(name) <= MAX_KEY_BYTES // 4
