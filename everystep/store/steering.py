"""What callers and operators do to a run."""

from typing import Any

import msgspec

from everystep.errors import RunNotFound
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.store import hints, outside
from everystep.store.database import Database


def missing(id: str) -> RunNotFound:
    return RunNotFound(f"there is no run with the id {id!r}")


def _refusal(id: str, verdict: str) -> str | None:
    if verdict == "missing":
        raise missing(id)
    return None if verdict == "ok" else verdict


class Steering:
    """An action gives None, or a word for why not: the run's status, unless it names others."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def start_in(self, tx: Any, run: NewRun) -> bool:
        """Start a run in the user's transaction. False if its id has another fingerprint."""
        args = msgspec.json.encode([run]).decode(), self._database.schema, hints.WORK
        verdicts = await outside.fetchval(self._database, tx, "start_in_transaction", *args)
        return "conflict" not in msgspec.json.decode(verdicts or "{}").values()

    async def send(self, id: str, event: str, value: str, event_id: str, tx: Any) -> str | None:
        database, args = self._database, (id, event, value, event_id)
        if tx is None:
            return _refusal(id, await database.fetchval("send", *args))
        hint = database.schema, hints.WORK
        verdict = await outside.fetchval(database, tx, "send_in_transaction", *args, *hint)
        return _refusal(id, verdict)

    async def cancel(self, id: str, force: bool) -> None:
        _refusal(id, await self._database.fetchval("cancel", id, force))

    async def resume(self, id: str) -> str | None:
        """Also refuses with "doubt", "cleanup", "parent", "child" or "format"."""
        return _refusal(id, await self._database.fetchval("resume", id, ids.new_id()))

    async def resolve(self, id: str, key: str, kind: str, value: str) -> str | None:
        """Append a record at a blocked key. Also refuses with "key" or "format"."""
        verdict = await self._database.fetchval("resolve", id, ids.new_id(), key, kind, value)
        return _refusal(id, verdict)
