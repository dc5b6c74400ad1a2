"""Telling a safe edit from one that would repeat work or use another call's result."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from everystep import values
from everystep.core.branch import BRANCH_INDEX, Branch
from everystep.core.records import PATCHED, Block, Record
from everystep.core.requests import Request
from everystep.core.sites import position, where

if TYPE_CHECKING:
    from everystep.core.interpreter import Interpreter

_SUFFIXES = re.compile(r"(#\d+)?(\.undo|\.end)?$", re.ASCII)
_NO_ARGUMENTS = values.digest((), {})


def _bare(name: str) -> str:
    return _SUFFIXES.sub("", name, count=1)


def _splits(key: str) -> Iterator[tuple[str, str]]:
    """Each way to read a key as a fork and the rest. Names may hold dots, so there are several."""
    for dot in BRANCH_INDEX.finditer(key):
        yield key[: dot.start()], key[key.index(".", dot.end()) + 1 :]


def _own_names(key: str) -> list[str]:
    return [_bare(key), *(_bare(rest) for _, rest in _splits(key))]


def _declare(entries: Mapping[str, str | None]) -> str:
    pairs = (
        f"{json.dumps(old, ensure_ascii=False)}: {new and json.dumps(new, ensure_ascii=False)}"
        for old, new in entries.items()
    )
    return f"renamed={{{', '.join(pairs)}}}"


def _shown(record: Record) -> str:
    return f"{record.key!r} ({record.name})"


def _asked(request: Request) -> str:
    return f"{request.key!r} ({request.name}, at {where(request.site)})"


def _raised(error: BaseException) -> str:
    raised = values.describe_error(values.encode_error(error))
    return f"raised {raised['type']} ({raised['message']})"


class Drift:
    def __init__(self, run: "Interpreter") -> None:
        self._run = run
        self._accounted = False

    def compare(self, request: Request, record: Record) -> None:
        """At a key that depends on position, the call must be the recorded one."""
        run = self._run
        if record.name != request.name and run.renames.entries.get(record.name) != request.name:
            run.halt(
                f"the run recorded {_shown(record)}, but the code now asks for {_asked(request)}. "
                "This key depends on position, so the result may be another call's. If it is the "
                f"same function, moved or renamed, declare {_declare({record.name: request.name})}"
                f". If the recorded call is gone, declare {_declare({record.key: None})} and the "
                "new key of each call that shifted. A step that you add needs a name"
            )
        if record.digest != request.digest and record.seq > run.facts.accepted:
            message = (
                f"the run recorded {_shown(record)} with other arguments than the code now gives "
                f"at {where(request.site)}. This key depends on position, so the result may be "
                "another call's. If it is still the right one, resume the run to accept it"
            )
            run.halt(Block("arguments", message))

    def has_passed(self, branch: Branch) -> Iterator[Record]:
        """The unreached records that come after this point of this branch."""
        below = None
        for each in branch.lineage():
            start, end = each.prefix, each.prefix[:-1] + "/" if each.prefix else None
            if below is None:
                yield from self._between(start, end)
            else:
                yield from self._between(start, f"{below}.0")
                yield from self._between(f"{below}.:", end)
            below = each.outer.key if each.outer else None

    def review(self, requests: list[Request]) -> Block | None:
        """Before new work starts, every record that replay did not reach must be accounted for."""
        if not self._accounted:
            self._accounted = True
            lost = [each for each in self._unreached() if not self._in_code(each.key, each)]
            if lost:
                return self._explain_lost(lost, requests)
        for request in requests:
            if request.key not in self._run.seen or request.undo:
                problem = self._premature_cleanup(request) or self._moved(request)
                if problem:
                    return Block("code", problem)
        return None

    def review_end(self, error: BaseException | None) -> Block | None:
        if not (left := self._unreached()):
            return None
        how = _raised(error) if error is not None else "returned"
        gone = dict.fromkeys(self._stem(each) for each in left[:20])
        return Block(
            "code",
            f"the code {how} before it reached {_shown(left[0])}, which the run recorded. Fix the "
            f"code or roll it back. If that work is gone for good, declare {_declare(gone)}",
        )

    def _unreached(self) -> list[Record]:
        records = (each for each in self._run.unreached.values() if each.name != PATCHED)
        return sorted(records, key=lambda record: record.seq)

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(record.key for record in self._unreached())

    def _between(self, start: str, end: str | None) -> Iterator[Record]:
        keys, unreached = self._sorted_keys, self._run.unreached
        stop = len(keys) if end is None else bisect_left(keys, end)
        # Backwards, because the keys that replay has reached tend to sort first.
        for index in reversed(range(bisect_left(keys, start), stop)):
            if keys[index] in unreached:
                yield unreached[keys[index]]

    def _has_fork(self, name: str) -> bool:
        return name.isdigit() or self._run.facts.workflow.outline.has_name(_bare(name), "")

    def _in_code(self, key: str, record: Record) -> bool:
        if self._run.renames.entries.get(record.key) == record.key:
            return True
        own = _bare(key)
        if own.isdigit() or self._run.facts.workflow.outline.has_name(own, record.name):
            return True
        return any(
            self._has_fork(fork) and self._in_code(rest, record) for fork, rest in _splits(key)
        )

    def _stem(self, record: Record) -> str:
        """The shortest declaration that covers a record: its lost fork, or else its own name."""
        key = record.key
        while split := next(_splits(key), None):
            if not self._has_fork(split[0]):
                return _bare(split[0])
            key = split[1]
        return record.key if key.isdigit() else _bare(key)

    def _explain_lost(self, lost: list[Record], requests: list[Request]) -> Block:
        record = lost[0]
        old = self._stem(record)
        asked = next((each for each in requests if each.name == record.name), requests[0])
        new = asked.own or asked.key
        if old != _own_names(record.key)[-1]:
            outer = asked.branch.outer
            same_tail = outer and record.key.endswith(asked.key[len(outer.key) :])
            old, new = (old, _own_names(outer.key)[-1]) if outer and same_tail else (
                record.key, asked.key
            )  # fmt: skip
        elif not record.key.startswith(asked.branch.prefix) or asked.own is None:
            old, new = record.key, asked.key
        return Block(
            "code",
            f"the run recorded {_shown(record)}, a name that is no longer in the code, which now "
            f"asks for {_asked(asked)}. If it was renamed, declare {_declare({old: new})} on the "
            f"workflow. If it was removed, declare {_declare({self._stem(record): None})}",
        )

    def _premature_cleanup(self, request: Request) -> str | None:
        error = request.handling
        if not request.undo and (error is None or self._run.failures.is_recorded(error)):
            return None
        if (record := next(self.has_passed(request.branch), None)) is None:
            return None
        cause = _raised(error) if error is not None else "began to undo"
        return (
            f"the code {cause} before it reached {_shown(record)}, which the run recorded. "
            "Nothing was undone. Fix the code or roll it back"
        )

    @cached_property
    def _index(self) -> dict[Any, list[Record]]:
        """Unreached records by own name, and the unnamed ones by function too."""
        index: dict[Any, list[Record]] = {}
        for record in reversed(self._unreached()):
            if self._run.renames.entries.get(record.key) == record.key:
                continue
            names = _own_names(record.key)
            groups: list[Any] = [(record.name, record.digest), *names]
            if names[-1].isdigit():
                groups += None, (record.name,)
            for group in groups:
                index.setdefault(group, []).append(record)
        return index

    def _still(self, group: Any) -> Iterator[Record]:
        records, unreached = self._index.get(group, []), self._run.unreached
        while records and records[-1].key not in unreached:
            records.pop()
        return (record for record in reversed(records) if record.key in unreached)

    def _moved(self, request: Request) -> str | None:
        """Is this new key a recorded call in another place?"""
        record = next(self._twins(request), None)
        if record is None:
            return None
        entries: dict[str, str | None] = {record.key: request.key}
        scope, _, number = record.key.rpartition(".")
        if number.isdigit() and request.own is not None:
            for later in self._still(None):
                its_scope, dot, its = later.key.rpartition(".")
                if its_scope == scope and int(its) > int(number) and len(entries) < 50:
                    entries[later.key] = f"{scope}{dot}{int(its) - 1}"
        return (
            f"the run recorded {_shown(record)}, and the code now asks for {_asked(request)}, "
            f"which may be the same work under a new key. If it is, declare {_declare(entries)} on "
            f"the workflow. If both exist now, declare {_declare({record.key: record.key})}"
        )

    def _twins(self, request: Request) -> Iterator[Record]:
        outline = self._run.facts.workflow.outline
        for record in self._still((request.name, request.digest)):
            own = _own_names(record.key)[-1]
            if own.isdigit() or own == request.own:
                if request.digest != _NO_ARGUMENTS or not _in_fan_out(request.branch, record):
                    yield record
            elif not outline.has_name(own, ""):  # a computed name, now computed otherwise
                yield record
        if request.own is None:
            passed = self.has_passed(request.branch)
            yield from (record for record in passed if record.key.rpartition(".")[2].isdigit())
            return
        for record in self._still(request.own):
            if not _in_fan_out(request.branch, record):
                yield record
        if not outline.has_unnamed(request.name):
            yield from self._still((request.name,))


def _in_fan_out(branch: Branch, record: Record) -> bool:
    """Does the record belong to an open sibling that runs the same code as this branch?"""
    for each in branch.lineage():
        fork = each.outer
        if fork and record.key.startswith(fork.key + "."):
            index = record.key[len(fork.key) + 1 :].split(".")[0]
            if not index.isdigit() or int(index) == each.index or int(index) >= len(fork.parts):
                return False
            return _code(fork.parts[int(index)]) == _code(fork.parts[each.index])
    return False


def _code(part: Any) -> object:
    return getattr(part, "cr_code", None) or position(part.site)
