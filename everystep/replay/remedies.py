"""The messages of blocks: what was recorded, what the code asks for, and what to declare.

Only the author knows what an edit meant, so a message offers a `renamed=` declaration for each
possible interpretation.
"""

import json
from collections.abc import Iterable
from itertools import takewhile

from everystep import codec
from everystep.model.keys import Key
from everystep.model.records import BUILTIN, Record
from everystep.model.sites import where
from everystep.replay import naming
from everystep.replay.digests import plain_part
from everystep.replay.history import History
from everystep.replay.renames import Entries, Renames
from everystep.replay.requests import Request
from everystep.replay.scopes import Scope
from everystep.source import Outline

MAX_ENTRIES = 40


def raised(error: BaseException) -> str:
    described = codec.describe_error(codec.encode_error(error))
    return f"raised {described['type']} ({described['message']:.500})"


def is_same_call(request: Request, record: Record) -> bool:
    return record.name == request.name and plain_part(record.digest) == plain_part(request.digest)


def _shown(record: Record) -> str:
    return f"{record.key!r} ({record.name})"


def _asked(request: Request) -> str:
    return f"{request.key!r} ({request.name}, at {where(request.site)})"


def _with_other_arguments(request: Request, record: Record) -> str:
    return (
        f"the run recorded {_shown(record)} with other arguments than the code now gives at "
        f"{where(request.site)}"
    )


def _declare(condition: str, entries: Entries) -> str:
    def quoted(name: str | None) -> str:
        return "None" if name is None else json.dumps(name, ensure_ascii=False)

    pairs = ", ".join(f"{quoted(old)}: {quoted(new)}" for old, new in entries.items())
    return f" If {condition}, declare renamed={{{pairs}}}."


class Remedies:
    def __init__(self, history: History, outline: Outline) -> None:
        self._history = history
        self._outline = outline

    def other_call(self, request: Request, record: Record) -> str:
        """The key is recorded, with another function."""
        text = (
            f"the run recorded {_shown(record)}, but the code now asks for {_asked(request)}, so "
            "the result may be another call's."
        )
        kinds = {each.split()[0] for each in (record.name, request.name)}
        if len(kinds) == 1 or not any(kind.startswith(BUILTIN) for kind in kinds):
            moved: Entries = {self._history.renames.function(record.name): request.name}
            text += self._offer("it is the same function, moved or renamed", moved)
        return text + self._displaced(request, record)

    def other_arguments(self, request: Request, record: Record) -> str:
        return (
            f"{_with_other_arguments(request, record)}. This key depends on position, so the "
            "result may be another call's. If it is still the right one, resume the run to accept "
            "it."
        ) + self._displaced(request, record)

    def other_place(self, request: Request, record: Record) -> str:
        return (
            f"{_with_other_arguments(request, record)}, and has that call at another key. Either "
            "the code has changed, or its order differs between processes, as a set's does."
        ) + self._displaced(request, record)

    def other_order(self, request: Request, record: Record) -> str:
        return (
            f"{_with_other_arguments(request, record)}. The body seems to go through a set, whose "
            "order differs between processes, so the result would be another element's. Loop over "
            "sorted(...). For this run, give the elements the order that it recorded, or cancel it."
        )

    def clash(self, *stored: str) -> str:
        """The declaration has moved one key onto another that this run has used."""
        renames = self._history.renames
        moved, stayed = sorted(stored, key=lambda key: renames.forward(key) == key)
        text = (
            f"the run recorded both {moved!r} and {stayed!r}, and renamed= gives them one key, "
            f"{renames.forward(moved)!r}. Each needs its own."
        )
        scope = _common_start(moved, stayed).rstrip("0123456789")
        start = Key(stayed).position_in(scope)
        by = start - Key(moved).position_in(scope)
        if start and start != by:
            positions = sorted({Key(each.key).position_in(scope) for each in self._records()})
            later = [each for each in positions if each >= start][:MAX_ENTRIES]
            shifted: Entries = {f"{scope}{each}": f"{scope}{each + by}" for each in later}
            entries = renames.entries | shifted | renames.entries
            text += _declare("the later calls have shifted too", entries)
        return text + _declare(f"{stayed!r} was removed", renames.entries | {stayed: None})

    def lost(self, records: list[Record], requests: list[Request]) -> str:
        """These records have names that the code no longer has."""
        firsts: dict[str, Record] = {}
        for record in records:
            if len(firsts) < MAX_ENTRIES // 2:
                firsts.setdefault(self._stem(record), record)
        renamed: Entries = {}
        removed: Entries = {}
        recorded = {Key(part).bare for each in self._records() for part in self._parts(each)}
        new = [each for each in requests[:MAX_ENTRIES] if each.key not in self._history.seen]
        for stem, record in firsts.items():
            found = self._successor(stem, record, new, {*recorded, *renamed.values()})
            found = found or self._by_analogy(stem, record, renamed)
            if not (found and removed):
                removed[stem] = None
            renamed |= found
        record = records[0]
        if not renamed and new and self._stem(record) == self._own(record):
            renamed = self._rename(record, new[0])  # its function has a new name too
        owner = self._outline.owner_of(self._own(record))
        moved: Entries = {record.name: owner} if owner and owner != record.name else {}
        return (
            f"the run recorded {_shown(record)}, but the name {self._stem(record)!r} is no longer "
            f"in the code, which now asks for {_asked((new or requests)[0])}."
            + self._offer("it is the same function, moved or renamed", moved)
            + self._offer("it was renamed", renamed)
            + self._offer("it was removed", removed)
            + " If it was renamed, write its new name in place of None." * (not renamed)
        )

    def moved(self, pairs: list[tuple[Record, Request]]) -> str:
        """Each request, at a new key, looks like the work that its record holds."""
        change: Entries = {}
        for record, request in pairs:
            change = self._move(record, request) | change
        record, request = pairs[0]
        change = change | self._closed_up(change, request.scope)
        others = [key for key in self._history.unreached if not key.startswith(tuple(change))]
        both: Entries = {}
        for each, _ in pairs:
            both[Key(each.key).bare] = Key(each.key).bare
        return (
            f"the run recorded {_shown(record)}, and the code now asks for {_asked(request)}, "
            "which may be the same work under a new key."
            + self._offer("it was moved or renamed", change, others)
            + self._offer("the code now has both", both)
        )

    def unreached(self, how: str, records: list[Record]) -> str:
        """The code ended, or began to clean up, short of these records."""
        gone: Entries = {}
        for record in records:
            if len(gone) <= MAX_ENTRIES and Renames(gone).forward(record.key):
                is_in_code = naming.is_in_code(self._outline, record.key, record.name)
                gone[record.key if is_in_code else self._stem(record)] = None
        return (
            f"the code {how} before it reached {_shown(records[0])}, which the run recorded. "
            "Nothing was undone. Fix the code or roll it back."
        ) + self._offer("that work was removed", gone)

    def _offer(self, condition: str, change: Entries, spare: Iterable[str] = ()) -> str:
        """The sentence "If `condition`, declare ...", with `change` merged into `renamed=`.

        Keys that this pass has reached, and those in `spare`, are kept from moving. It is empty if
        there is no change, or the declaration would be too long.
        """
        if not change or len(change) > MAX_ENTRIES:
            return ""
        change, forward = dict(change), Renames(change).forward
        for key in (*self._history.seen, *spare):
            if key not in change and forward(key) != key:
                change[key] = key
            if len(change) > MAX_ENTRIES:
                return ""
        return _declare(condition, self._history.renames.followed_by(change))

    def _displaced(self, request: Request, record: Record) -> str:
        """Offers in case the recorded call was swapped, removed, shifted or replaced."""
        history, key, text = self._history, record.key, ""
        same = (r for r in history.unreached.values() if is_same_call(request, r) and r.key != key)
        twin = next(same, None)
        text += self._task_displaced(request, twin)
        if twin:
            swap: Entries = {key: twin.key, twin.key: key}
            text += self._offer(f"it changed places with {twin.key!r}", swap, history.unreached)
        if request.own is None:
            scope, here = request.scope.prefix, request.scope.position
            there = max(Key(twin.key).position_in(scope) if twin else 0, here + 1)
            gone: Entries = dict.fromkeys(f"{scope}{each}" for each in range(here, there))
            later = self._shift(scope, there, here - there)
            text += self._offer("the recorded call was removed", gone | later)
            added = {key: f"{scope}{here + 1}"} | self._shift(scope, here + 1, 1)
            text += self._offer("the call was added before it", added)
        text += self._offer("it replaces the recorded call", {key: None}, history.unreached)
        return text + (" A step that is added with a name moves nothing." * (request.own is None))

    def _task_displaced(self, request: Request, twin: Record | None) -> str:
        """The same offers for a whole task, as long as none of its records has matched."""
        text, seen = "", self._history.seen
        for scope in request.scope.lineage():
            if not scope.group or any(key.startswith(scope.prefix) for key in seen):
                break
            if scope.group.is_fork:
                continue
            stem, here = scope.group.key, scope.index
            numbers = {_task_in(stem, each.key) for each in self._records()}
            later = sorted(each for each in numbers if each >= here)
            if (there := _task_in(stem, twin.key) if twin else 0) and there != here:
                swap: Entries = {f"{stem}.{here}": f"{stem}.{there}"}
                swap[f"{stem}.{there}"] = f"{stem}.{here}"
                text += self._offer(f"its task changed places with '{stem}.{there}'", swap)
            by = max(there - here, 1)
            closed_up = {
                f"{stem}.{each}": f"{stem}.{each - by}" if each - by >= here else None
                for each in later
            }
            if offer := self._offer(f"the task '{stem}.{here}' was removed", closed_up):
                text += offer + ' If it was named "n" instead, write "~n.1" in place of None.'
            opened: Entries = {f"{stem}.{each}": f"{stem}.{each + 1}" for each in later}
            text += self._offer(f"a task was added before '{stem}.{here}'", opened)
        return text

    def other_timeout(self, request: Request, record: Record) -> str:
        """A timeout has fired under this key, and the code now gives it another duration."""
        stem, unreached = Key(record.key).bare, self._history.unreached
        keys = [record.key, *(key for key in unreached if Key(key).bare == stem)]
        later: Entries = {key: f"{stem}#{Key(key).turn + 1}" for key in keys}
        return (
            f"the timeout {record.key!r} has fired, and the code now gives it another duration at "
            f"{where(request.site)}. If it is the same timeout, resume the run to accept that."
        ) + self._offer("a timeout was added before it", later, unreached)

    def not_cancelled(self, request: Request) -> str:
        history = self._history
        again = history.renames.followed_by({request.key: None})
        return (
            f"{where(request.site)}: the run cancelled the task that waited for {request.key!r}, "
            "say for a timeout, but this code would not. Put that back."
        ) + _declare("it is to begin again", again)

    def _successor(
        self, stem: str, record: Record, requests: list[Request], used: set[str | None]
    ) -> Entries:
        """The likeliest new key for a lost name."""
        is_fork = stem != self._own(record)
        for request in requests:
            if request.name == record.name and (not is_fork or is_same_call(request, record)):
                requests.remove(request)
                return self._rename(record, request)
        names = self._outline.names_of("" if is_fork else record.name)
        if is_fork:
            names = [*names, *self._outline.names_of(BUILTIN + "race")]
        name = next((each for each in names if each not in used), None)
        return {stem: name} if name else {}

    def _by_analogy(self, stem: str, record: Record, renamed: Entries) -> Entries:
        """If "page 1" has become "sheet 1", then "page 2" is now "sheet 2"."""
        for old, new in renamed.items():
            tail = _common_start(old[::-1], (new or "")[::-1])[::-1]
            name = (new or "").removesuffix(tail) + stem.removeprefix(old.removesuffix(tail))
            if tail and self._outline.has_name(name, record.name):
                return {stem: name}
        return {}

    def _rename(self, record: Record, request: Request) -> Entries:
        """The entry that turns the record's key into the request's, by name if that is enough."""
        scope, own = naming.scope_and_name(self._outline, record.key, record.name)
        if scope == request.scope.prefix and request.own and not own.isdigit():
            return {own: request.own}
        return self._move(record, request)

    def _move(self, record: Record, request: Request) -> Entries:
        """The entries that move the record to the request's key, with its fork if that moved."""
        old, new = record.key, request.key
        for fork, _, _ in Key(old).splits():
            tail = old.removeprefix(fork)
            name = Key(naming.parts(self._outline, fork, "")[-1]).bare
            stays = not name.isdigit() and naming.has_fork(self._outline, name)
            if new.endswith(tail) and (not stays or new.endswith(f"{name}{tail}")):
                return {fork: new.removesuffix(tail)}
        change: Entries = {old: new}
        scope, own = naming.scope_and_name(self._outline, old, record.name)
        if own == request.own:  # names that stood beside it, and still do, have moved along
            for name in {self._own(each) for each in self._history.unreached.values()} - {own}:
                beside = self._outline.in_one_scope(own, record.name, name)
                if beside and scope + name in self._history.unreached:
                    change[scope + name] = request.scope.prefix + name
        return dict(sorted(change.items(), key=lambda entry: (entry[0] != old, entry[0])))

    def _closed_up(self, change: Entries, scope: Scope) -> Entries:
        """New positions for the calls that follow those that `change` has taken from theirs."""
        shifted: Entries = {}
        for each in scope.lineage():
            whole = (key for key in change if key.removeprefix(each.prefix).isdigit())
            if last := max((Key(key).position_in(each.prefix) for key in whole), default=0):
                shifted |= self._shift(each.prefix, last + 1, each.position - last)
        return shifted

    def _shift(self, scope: str, start: int, by: int) -> Entries:
        """Entries that add `by` to each unreached position in `scope`, from `start` on."""
        positions = {Key(key).position_in(scope) for key in self._history.unreached}
        moved = sorted(each for each in positions if each >= start and by)
        return {f"{scope}{each}": f"{scope}{each + by}" for each in moved}

    def _records(self) -> list[Record]:
        return self._history.records

    def _parts(self, record: Record) -> list[str]:
        return naming.parts(self._outline, record.key, record.name)

    def _own(self, record: Record) -> str:
        return Key(self._parts(record)[-1]).bare

    def _stem(self, record: Record) -> str:
        """The lost name in a key: a fork's, or else its own."""
        *forks, own = self._parts(record)
        return Key(next((f for f in forks if not naming.has_fork(self._outline, f)), own)).bare


def _task_in(stem: str, key: str) -> int:
    """The number of the task under `stem` that holds the key, or 0."""
    return next((index for fork, index, _ in Key(key).splits() if fork == stem), 0)


def _common_start(one: str, other: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return "".join(char for char, _ in pairs)
