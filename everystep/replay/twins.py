"""Finding an unreached record that a request at a new key might repeat."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property, lru_cache

from everystep import codec
from everystep.model.keys import Key
from everystep.model.records import BUILTIN, Record
from everystep.replay import naming
from everystep.replay.digests import plain_part
from everystep.replay.history import History
from everystep.replay.requests import Request
from everystep.replay.scopes import Scope
from everystep.source import Outline

_NO_ARGUMENTS = codec.digest((), {})


class Twins:
    """Records are grouped by what makes a twin, and within a group by the shape of their keys.

    The turns of a loop and the branches of a fan-out have one shape, and the oldest speaks for all.
    That keeps the work for each request small, however long the history.
    """

    def __init__(self, history: History, outline: Outline) -> None:
        self._history = history
        self._outline = outline
        self._groups: dict[Hashable, dict[Hashable, list[Record]]] = {}
        for record in reversed(history.work_left()):
            if history.renames.keeps(record.key):
                continue
            function = history.renames.function(record.name)
            own, shape = _classify(self._outline, record.key, function)
            for group in (
                (function, plain_part(record.digest)),
                (function,) if own.isdigit() else own,
            ):
                self._groups.setdefault(group, {}).setdefault(shape, []).append(record)

    def of(self, request: Request) -> Iterator[Record]:
        """The unreached records that may hold this request's work, likeliest first."""
        outline, own, function = self._outline, request.own, request.name
        for record in self._unreached_in((function, plain_part(request.digest))):
            if self._is_same_call(request, record):
                yield record
        # The records below have other arguments. Such a record is a different call, and no twin, if
        # the code has a place for each of the two.
        for record in self._unreached_in(own) if own else ():
            if not (_in_fan_out(request.scope, record) or outline.has_several(own, function)):
                yield record
        for record in self._unreached_in((function,)):
            if own and outline.has_unnamed(function):
                return
            if own or not (
                _in_fan_out(request.scope, record) or outline.has_several(None, function)
            ):
                yield record

    def _is_same_call(self, request: Request, record: Record) -> bool:
        """The record has the request's function and arguments. Is it also the same call?"""
        outline, function = self._outline, request.name
        scope, own = naming.scope_and_name(outline, record.key, function)
        if _in_fan_out(request.scope, record) and self._is_common(request):
            return False
        if own.isdigit() or own == request.own:
            return True
        if function.startswith(BUILTIN):  # a label has one place, so that one is still there
            return False
        if function.endswith("<lambda>") and request.own and outline.has_literal(request.own):
            return False  # all lambdas look alike
        if not outline.has_literal(own):  # a computed name may now be computed otherwise
            return True
        # The name is still in the code, but perhaps only for another scope's step.
        return (
            scope == request.scope.prefix
            and outline.has_source
            and not outline.in_one_scope(request.own, function, own)
        )

    def _is_common(self, request: Request) -> bool:
        """Arguments that several branches share cannot tell one branch from another."""
        digest = plain_part(request.digest)
        return digest == _NO_ARGUMENTS or self._calls[request.name, digest] > 1

    @cached_property
    def _calls(self) -> Counter[tuple[str, int]]:
        function = self._history.renames.function
        by_key = {each.key: each for each in self._history.records}
        return Counter((function(each.name), plain_part(each.digest)) for each in by_key.values())

    def _unreached_in(self, group: Hashable) -> Iterator[Record]:
        """The oldest unreached record of each shape in a group."""
        shapes, unreached = self._groups.get(group, {}), self._history.unreached
        for shape, records in list(shapes.items()):
            while records and records[-1].key not in unreached:
                records.pop()
            if records:
                yield records[-1]
            else:
                del shapes[shape]


@lru_cache(maxsize=4096)  # the runs of one workflow have much the same keys
def _classify(outline: Outline, key: str, function: str) -> tuple[str, Hashable]:
    """A key's own name, and its shape. Computed names in one fork have one shape."""
    *forks, own = naming.parts(outline, key, function)
    own = Key(own).bare
    is_fixed = own.isdigit() or outline.has_literal(own)
    return own, (*forks[:1], Key(key).shape if is_fixed else "")


def _in_fan_out(scope: Scope, record: Record) -> bool:
    """Does the record belong to a sibling that runs the same code as this branch?"""
    for each in scope.lineage():
        group = each.group
        if group and record.key.startswith(group.key + "."):
            index = record.key[len(group.key) + 1 :].split(".")[0]
            if not index.isdigit() or int(index) == each.index or int(index) >= len(group.parts):
                return False
            return group.code_of(int(index)) == group.code_of(each.index)
    return False
