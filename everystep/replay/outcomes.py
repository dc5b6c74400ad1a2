"""`context.current().outcomes`: what a run has finished, as seen from one branch or task."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from everystep import codec
from everystep.model.keys import Key, scope_of
from everystep.model.records import DONE, FAILED, Record
from everystep.replay.scopes import Scope


class Outcome(TypedDict):
    """How one step ended. `error` has "type", "message" and "attrs"."""

    name: str
    status: Literal["done", "failed"]
    result: Any
    error: dict[str, Any] | None


def outcome_of(record: Record, decode: Any = codec.decode) -> Outcome:
    if record.kind == DONE:
        return Outcome(name=record.name, status=DONE, result=decode(record.value), error=None)
    error = codec.describe_error(record.value)
    return Outcome(name=record.name, status=FAILED, result=None, error=error)


class Outcomes(Mapping[str, Outcome]):
    """A read-only view, never a copy. It hides what may or may not have finished by now."""

    def __init__(
        self,
        records: Mapping[str, Record],
        scope: Scope | None = None,
        scopes: Mapping[str, Scope] = {},
        own: str | None = None,
        until: float = math.inf,
    ) -> None:
        """A step sees what its branch saw when `until` records had been delivered."""
        self._records = records
        self._scope = scope
        self._scopes = scopes
        self._own = own
        self._until = until

    def _hidden_by(self, key: str, place: int) -> str | None:
        """Why the outcome of this key, delivered at this place, is not to be seen from here."""
        if self._scope is None:
            return None
        prefixes = (scope_of(fork, index) for fork, index, _ in Key(key).splits())
        holders = [self._scopes[each] for each in prefixes if each in self._scopes]
        lineage = list(self._scope.lineage())
        for holder in holders:
            group = holder.group
            if holder in lineage or group is None:
                continue
            ended_at = group.closed_at if group.is_fork else holder.ended_at
            if ended_at is None or ended_at > self._until:
                if group.is_fork:
                    return f"a sibling in the open fork {group.key!r}"
                return f"the open task {holder.prefix[:-1]!r}"
        if any(each not in lineage and each.group and not each.group.is_fork for each in holders):
            return None
        # The key belongs to this scope or an enclosing one. A record of an enclosing scope is
        # visible if it came before this scope began, or if that scope has since ended.
        inner = [each for each in lineage if not key.startswith(each.prefix)]
        if inner and place > inner[-1].began_at:
            creator = inner[-1].group.parent if inner[-1].group else inner[-1]
            if creator.ended_at is None or creator.ended_at > self._until:
                return "the task that created this one, later on"
        return "a later point of this branch" if place > self._until else None

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, str) or (record := self._records.get(key)) is None:
            return False
        is_outcome = record.kind in (DONE, FAILED) and key != self._own
        return is_outcome and not self._hidden_by(key, record.place)

    def __getitem__(self, key: str) -> Outcome:
        if key in self:
            return outcome_of(self._records[key])
        if key == self._own:
            raise KeyError(f"{key!r} is this step's own key, and its outcome does not exist yet")
        record = self._records.get(key) if isinstance(key, str) else None
        if isinstance(key, str) and (holder := self._hidden_by(key, record.place if record else 0)):
            raise KeyError(
                f"{key!r} belongs to {holder}, which may or may not have finished. Read it once "
                "that has ended, or from its results"
            )
        raise KeyError(f"nothing has finished under the key {key!r} before this point")

    def __iter__(self) -> Iterator[str]:
        # The list is taken at once: a step's thread may iterate while siblings add records.
        return (key for key in list(self._records) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def latest(self, name: str) -> Outcome:
        """The newest finished turn of a name, looking in this scope and then outward."""
        if self._scope is None:
            scopes = [("", len(self._records))]
        else:
            lineage = self._scope.lineage()
            scopes = [(each.prefix, each.turns[name][0]) for each in lineage if name in each.turns]
        for prefix, turns in scopes:
            for turn in range(turns, 0, -1):
                key = f"{prefix}{name}#{turn}" if turn > 1 else prefix + name
                if key in self:
                    return self[key]
        raise KeyError(f"no step named {name!r} has finished in this scope or one around it")
