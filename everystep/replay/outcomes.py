"""`context.current().outcomes`: what a run has finished, as seen from one branch."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from everystep import codec
from everystep.model.records import DONE, FAILED, Record
from everystep.replay.branch import Branch

_INDEX = re.compile(r"\.\d+\.", re.ASCII)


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
    """A read-only view, never a copy.

    While a branch or its step runs, only siblings can add records. Hiding theirs makes the view the
    same on every pass.
    """

    def __init__(
        self, records: Mapping[str, Record], branch: Branch | None = None, own: str | None = None
    ) -> None:
        self._records = records
        self._branch = branch
        self._own = own

    def _open_fork(self, key: str) -> str | None:
        """The open fork in which `key` is a sibling's."""
        for branch in self._branch.lineage() if self._branch else ():
            if key.startswith(branch.prefix):
                return None
            fork = branch.outer
            if fork and key.startswith(fork.key) and _INDEX.match(key, len(fork.key)):
                return fork.key
        return None

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, str) or (record := self._records.get(key)) is None:
            return False
        return record.kind in (DONE, FAILED) and key != self._own and not self._open_fork(key)

    def __getitem__(self, key: str) -> Outcome:
        if key in self:
            return outcome_of(self._records[key])
        if key == self._own:
            raise KeyError(f"{key!r} is this step's own key, and its outcome does not exist yet")
        if isinstance(key, str) and (fork := self._open_fork(key)):
            raise KeyError(
                f"{key!r} belongs to a sibling in the open fork {fork!r}, which may or may not "
                "have finished. Read it after the fork, or from the fork's results"
            )
        raise KeyError(f"nothing has finished under the key {key!r} before this point")

    def __iter__(self) -> Iterator[str]:
        # The list is taken at once: a step's thread may iterate while siblings add records.
        return (key for key in list(self._records) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def latest(self, name: str) -> Outcome:
        """The newest finished turn of a name, looking in this scope and then outward."""
        if self._branch is None:
            scopes = [("", len(self._records))]
        else:
            lineage = self._branch.lineage()
            scopes = [(each.prefix, each.turns[name][0]) for each in lineage if name in each.turns]
        for prefix, turns in scopes:
            for turn in range(turns, 0, -1):
                key = f"{prefix}{name}#{turn}" if turn > 1 else prefix + name
                if key in self:
                    return self[key]
        raise KeyError(f"no step named {name!r} has finished in this scope or one around it")
