"""Telling a safe edit from one that would repeat work or use another call's result."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from everystep.model.records import PATCHED, Block, Record
from everystep.replay import keys
from everystep.replay.branch import Branch
from everystep.replay.remedies import MAX_ENTRIES, Remedies, raised
from everystep.replay.requests import Request
from everystep.replay.twins import Twins

if TYPE_CHECKING:
    from everystep.replay.interpreter import Interpreter


class Drift:
    """A record is unreached if the history has it and this pass has not yet asked for its key."""

    def __init__(self, run: "Interpreter") -> None:
        self._run = run
        self._accounted = False

    def compare(self, request: Request, record: Record) -> None:
        """At a key that depends on position, the call must be the recorded one."""
        run = self._run
        if problem := self._clash():
            run.halt(problem)
        if request.name not in (record.name, run.renames.function(record.name)):
            run.halt(Remedies(run).other_call(request, record))
        if record.digest != request.digest and record.seq > run.facts.accepted:
            run.halt(Block("arguments", Remedies(run).other_arguments(request, record)))

    def review(self, requests: list[Request]) -> Block | None:
        """Before new work starts, every unreached record must be accounted for."""
        problem = (
            self._clash()
            or self._lost(requests)
            or self._early_cleanup(requests)
            or self._moved(requests)
        )
        return Block("code", problem) if problem else None

    def review_end(self, error: BaseException | None) -> Block | None:
        if not (left := self._unreached()):
            return None
        how = "returned" if error is None else raised(error)
        how = "called continue_as" if self._run.successor else how
        return Block("code", self._clash() or Remedies(self._run).unreached(how, left))

    def has_passed(self, branch: Branch, *, owed: bool = False) -> bool:
        """Had the run got beyond this point of this branch? Siblings say nothing about that.

        With `owed`, neither do the scopes around those that are being cancelled.
        """
        return any(self._ahead(branch, owed))

    def _clash(self) -> str | None:
        clash = self._run.history.renaming.clash
        return Remedies(self._run).clash(*clash) if clash else None

    def _lost(self, requests: list[Request]) -> str | None:
        if self._accounted:
            return None
        self._accounted = True
        renames, outline = self._run.renames, self._run.facts.workflow.outline
        lost = [
            record
            for record in self._unreached()
            if not keys.is_in_code(outline, record.key, renames.function(record.name))
            and not renames.keeps(record.key)
        ]
        return Remedies(self._run).lost(lost, requests) if lost else None

    def _early_cleanup(self, requests: list[Request]) -> str | None:
        run = self._run
        for request in requests:
            error = request.handling
            is_new = error is not None and not run.failures.is_recorded(error)
            cleans = request.undo or (is_new and request.key not in run.seen)
            if cleans and self.has_passed(request.branch):
                ahead = sorted(self._ahead(request.branch), key=lambda record: record.seq)
                how = "began to undo" if error is None else raised(error)
                return Remedies(run).unreached(how, ahead)
        return None

    def _moved(self, requests: list[Request]) -> str | None:
        pairs = list(islice(self._pairs(requests), MAX_ENTRIES))
        return Remedies(self._run).moved(pairs) if pairs else None

    def _pairs(self, requests: list[Request]) -> Iterator[tuple[Record, Request]]:
        paired = set()
        for request in requests:
            if request.key not in self._run.seen and request.name != PATCHED:
                twins = (each for each in self._twins.of(request) if each.key not in paired)
                if record := next(twins, None):
                    paired.add(record.key)
                    yield record, request

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self._run, self._unreached())

    def _unreached(self) -> list[Record]:
        """Oldest first. A `patched` may be deleted freely, so its record is no loss."""
        records = (each for each in self._run.unreached.values() if each.name != PATCHED)
        return sorted(records, key=lambda record: record.seq)

    def _ahead(self, branch: Branch, owed: bool = False) -> Iterator[Record]:
        """The unreached records of this branch and those around it, but not of their open forks."""
        fork = None
        for each in branch.lineage():
            if owed and not each.owed:
                return
            # "/" sorts just after ".", and ":" just after the digits.
            start, end = each.prefix, each.prefix[:-1] + "/" if each.prefix else None
            if fork is not None:
                yield from self._between(start, f"{fork}.0")
                start = f"{fork}.:"
            yield from self._between(start, end)
            fork = each.outer.key if each.outer else None

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(record.key for record in self._unreached())

    def _between(self, start: str, end: str | None) -> Iterator[Record]:
        ordered, unreached = self._sorted_keys, self._run.unreached
        stop = len(ordered) if end is None else bisect_left(ordered, end)
        for index in reversed(range(bisect_left(ordered, start), stop)):
            if record := unreached.get(ordered[index]):
                yield record
            else:
                del ordered[index]  # or a long loop would scan its past turns again and again
