"""Where the payloads are in a commit, and whom each belongs to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import msgspec

from everystep.model.commands import NewRun
from everystep.store import owners
from everystep.store.envelopes import HIDDEN_DIGEST

Row = Sequence[Any]
Entry = dict[str, Any]
Commands = Mapping[str, list[Entry]]
_DIGEST, _VALUE, _EXCERPT = 6, 9, 12  # places in a row


class Seals(Protocol):
    """A `Cipher`, which cannot be imported without its extra."""

    def seal(self, text: str, owner: str, digest: int | str = "") -> str: ...

    def seal_all(self, values: Sequence[tuple[str, str, int | str]]) -> list[str]: ...


class Sealer:
    """Seals the rows and commands that `wire.Commit` has made."""

    def __init__(self, cipher: Seals) -> None:
        self._seal, self._seal_all = cipher.seal, cipher.seal_all
        self._digests: dict[tuple[str, int], int] = {}  # by history and seq

    def commit(self, ids: list[str], rows: Sequence[Row], by_kind: Commands) -> list[Any]:
        """Seal the commands in place, and give the sealed rows. Both name runs by place in `ids`.

        Objects inside a command still belong to the worker, so they are replaced and never changed.
        """
        if "messages" in by_kind or any("conflict" in each for each in by_kind.get("starts", ())):
            self._digests = {(row[1], row[2]): row[_DIGEST] for row in rows}
        for kind, entries in by_kind.items():
            if seal_entry := _BY_KIND[kind]:
                for entry in entries:
                    seal_entry(self, entry, ids[entry["n"] - 1] if entry["n"] else "")
        return self._rows(rows, ids)

    def _rows(self, rows: Sequence[Row], ids: list[str]) -> list[list[Any]]:
        of_place = ["", *map(owners.of_run, ids)]
        values = self._seal_all([(row[_VALUE], of_place[row[0]], row[_DIGEST]) for row in rows])
        sealed = []
        for row, value in zip(rows, values, strict=True):
            sealed.append(columns := list(row))
            columns[_DIGEST], columns[_VALUE] = HIDDEN_DIGEST, value
            if len(row) > _EXCERPT and row[_EXCERPT]:
                columns[_EXCERPT] = self._seal(row[_EXCERPT], of_place[row[0]])
        return sealed

    def _instead(self, text: str, command: Entry, run: str) -> str:
        """The value that the command's record gets if the database refuses the command."""
        digest = self._digests[command["history"], command["seq"]]
        return self._seal(text, owners.of_run(run), digest)

    def new_run(self, run: NewRun, owner: str) -> Entry:
        entry: Entry = msgspec.to_builtins(run)
        self._run(entry, entry["id"], owner)
        return entry

    def _run(self, run: Entry, id: str, owner: str | None = None) -> None:
        own = owners.of_run(id)
        run["input"] = self._seal(run["input"], owner or own)
        if "fingerprint" in run:
            run["fingerprint"] = self._seal(msgspec.json.encode(run["fingerprint"]).decode(), own)

    def start(self, entry: Entry, starter: str) -> None:
        self._run(entry, entry["id"])
        if "conflict" in entry:
            entry["conflict"] = self._instead(entry["conflict"], entry, starter)

    def ending(self, entry: Entry, run: str) -> None:
        if "result" in entry:
            entry["result"] = self._seal(entry["result"], owners.of_result(run))

    def leave(self, entry: Entry, run: str) -> None:
        if entry["block"]:
            entry["block"] = self._seal(entry["block"], owners.of_run(run))

    def successor(self, entry: Entry, run: str) -> None:
        entry["run"] = msgspec.to_builtins(entry["run"])
        self._run(entry["run"], run)

    def progress(self, entry: Entry, run: str) -> None:
        entry["value"] = self._seal(entry["value"], owners.of_run(run))

    def state(self, entry: Entry, run: str) -> None:
        owner = owners.of_run(run)
        entry["state"] = {name: self._seal(text, owner) for name, text in entry["state"].items()}

    def attempt(self, entry: Entry, run: str) -> None:
        digest, entry["digest"] = entry["digest"], HIDDEN_DIGEST
        if entry["checkpoint"] is not None:
            entry["checkpoint"] = self._seal(entry["checkpoint"], owners.of_run(run), digest)

    def message(self, entry: Entry, run: str) -> None:
        entry["refusals"] = {
            verdict: (kind, self._instead(text, entry, run))
            for verdict, (kind, text) in entry["refusals"].items()
        }
        if "value" in entry:
            entry["value"] = self._seal(entry["value"], owners.of_run(entry["run"]))


# A kind that is not here fails its commit, and so cannot be stored in clear by oversight.
_BY_KIND: dict[str, Callable[[Sealer, Entry, str], None] | None] = {
    "starts": Sealer.start,
    "endings": Sealer.ending,
    "leaves": Sealer.leave,
    "successors": Sealer.successor,
    "progress": Sealer.progress,
    "state": Sealer.state,
    "attempts": Sealer.attempt,
    "messages": Sealer.message,
    **dict.fromkeys(["consumed", "requests", "refusals", "used", "releases", "cancels"]),
    **dict.fromkeys(["cleared", "attempt_ends"]),
}
