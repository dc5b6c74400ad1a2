"""Starts that go by a unique value."""

from typing import Any

import msgspec

from everystep.model.commands import NewRun
from everystep.model.uniques import Unique
from everystep.store import owners
from everystep.store.database import Database
from everystep.store.steering import add_work


class Uniques:
    """With `tx`, a method runs in the user's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def start(self, run: NewRun, unique: Unique, tx: Any) -> str | None:
        """Start or attach, and give that run's id. None if `run.id` is taken by another input."""
        owner = owners.of_unique(run.workflow, unique.value)
        run = run if unique.debounce is None else _for_any_id(run)
        stored = await self._database.payloads.put_run(run, owner)
        given = {"run": stored, "debounce": unique.debounce, "max_wait": unique.max_wait}
        text = msgspec.json.encode({k: v for k, v in given.items() if v is not None}).decode()
        id: str | None = await add_work(self._database, tx, "start_unique", unique.value, text)
        return id

    async def deliver(
        self, run: NewRun, unique: str, event: str, value: str, event_id: str, tx: Any
    ) -> str:
        """The id of the run that has the event. `run` is started if there is none."""
        payloads, owner = self._database.payloads, owners.of_unique(run.workflow, unique)
        text = msgspec.json.encode(await payloads.put_run(_for_any_id(run), owner)).decode()
        value = await payloads.put(value, owner)
        return str(
            await add_work(self._database, tx, "deliver", unique, text, event, value, event_id)
        )


def _for_any_id(run: NewRun) -> NewRun:
    """A start that SQL may apply to another run. An encrypted fingerprint fits only its own."""
    return msgspec.structs.replace(run, fingerprint=None)
