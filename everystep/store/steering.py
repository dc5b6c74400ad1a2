"""What callers and operators do to a run."""

from collections.abc import Mapping
from typing import Any

import msgspec

from everystep import codec
from everystep.errors import RunConflict, RunNotFound
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.offload import off_loop
from everystep.store import hints, outside, owners
from everystep.store.blobs import Blobs
from everystep.store.database import Database

WOKEN = "woken"


def missing(id: str) -> RunNotFound:
    return RunNotFound(f"there is no run with the id {id!r}")


def changed(id: str) -> RunConflict:
    return RunConflict(f"the run {id!r} has changed since it was shown. Look at it again")


def _refusal(id: str, verdict: str) -> str | None:
    if verdict == "missing":
        raise missing(id)
    return None if verdict == "ok" else verdict


async def add_work(database: Database, tx: Any, statement: str, *args: str | None) -> Any:
    """Run a statement. With `tx`, run its variant that also notifies the workers on commit."""
    if tx is None:
        return await database.fetchval(statement, *args)
    hint = database.schema, hints.WORK
    return await outside.fetchval(database, tx, f"{statement}_in_transaction", *args, *hint)


class Steering:
    """An action returns None if it succeeds, or else a word that says why it was refused.

    That word is the run's status, unless the method's docstring names others.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    async def start_in(self, tx: Any, run: NewRun) -> bool:
        """Start a run in the user's transaction. False if its id has another fingerprint."""
        stored = await self._database.payloads.put_run(run)
        args = msgspec.json.encode([stored]).decode(), self._database.schema, hints.WORK
        verdicts = await outside.fetchval(self._database, tx, "start_in_transaction", *args)
        return "conflict" not in msgspec.json.decode(verdicts or "{}").values()

    async def send(
        self,
        id: str,
        event: str,
        value: str,
        event_id: str,
        tx: Any,
        hold: float | None = None,
        lease: str | None = None,
    ) -> str | None:
        """Send an event. Gives `WOKEN` if the run belongs to `lease`, whose worker must wake it."""
        value = await self._database.payloads.put(value, owners.of_run(id))
        args: list[str | None] = [id, event, value, event_id]
        statement = "send"
        if hold is not None:
            statement, args = "send_or_hold", [*args, repr(hold)]
        elif tx is None:
            args.append(lease)
        return _refusal(id, await add_work(self._database, tx, statement, *args))

    async def cancel(self, id: str, force: bool, revision: str | None = None) -> None:
        await self.act("cancel", id, revision, force)

    async def cancel_all(self, revisions: Mapping[str, str], force: bool) -> dict[str, str]:
        """In one transaction. Gives the refusals by id: "missing", "changed", or how it ended."""
        runs = [*revisions], [*revisions.values()]
        refused = await self._database.fetchval("cancel_runs", *runs, force)
        return msgspec.json.decode(refused or "{}", type=dict[str, str])

    async def resume(self, id: str, revision: str | None = None) -> str | None:
        """Also refuses with "doubt", "cleanup", "parent", "child", "unique" or "format"."""
        return await self.act("resume", id, revision)

    async def resolve(
        self, id: str, key: str, kind: str, value: str, revision: str | None = None
    ) -> str | None:
        """Append a record at a blocked key. Also refuses with "key" or "format"."""
        payloads = self._database.payloads
        async with Blobs(self._database).writing() as writing:
            stored = await payloads.put(await writing.text(value), owners.of_run(id))
            if type(value) is codec.LargeValue:
                value = await off_loop(codec.fingerprint, value)
            same_as = key, kind, payloads.disguise(value)
            return await self.act("resolve", id, revision, key, kind, stored, same_as=same_as)

    async def act(
        self, statement: str, id: str, revision: str | None, *args: object, same_as: object = None
    ) -> str | None:
        """Apply an action. Repeating the same action on the same revision does nothing more.

        `same_as` stands for arguments that differ from one repeat to the next.
        """
        if revision is None:
            act = ids.new_id()
        else:
            action = repr((statement, same_as or args))
            act = ids.derived_id(ids.check_id(revision, "a revision"), action)
        verdict = await self._database.fetchval(statement, id, act, revision, *args)
        if verdict == "changed":
            raise changed(id)
        return _refusal(id, verdict)
