"""Asking a run, and reading its state."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from everystep.errors import UnreadableValue
from everystep.store import owners
from everystep.store.database import Database
from everystep.store.steering import missing


class AskState(Struct):
    run_status: str | None = None  # None if there is no such run
    label: str | None = None
    status: str | None = None  # "pending", "taken", "refused", an outcome, or None for no such ask
    seq: int = 0
    answer: str | UnreadableValue | None = None
    woken: bool = False  # the asker's own worker has the run, and must wake it in memory

    @property
    def is_run_live(self) -> bool:
        return self.run_status in ("queued", "running", "parked")

    @property
    def is_open(self) -> bool:
        """Is it worth waiting for?"""
        return self.status in ("pending", "taken") and self.is_run_live


class Talk:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def ask(
        self, run: str, id: str, label: str, value: str, timeout: float | None, lease: str | None
    ) -> AskState:
        """File an ask, unless the run has one with this id that it has not refused."""
        value = await self._database.payloads.put(value, owners.of_run(run))
        rows = await self._database.fetch("ask", run, id, label, value, timeout, lease)
        return await self._state(run, rows[0]) if rows else AskState()

    async def withdraw(self, run: str, id: str) -> AskState:
        """Delete the ask if it is pending, and say how it stands after that."""
        rows = await self._database.fetch("withdraw_ask", run, id)
        return await self._state(run, rows[0]) if rows else AskState()

    async def states(self, asks: Sequence[tuple[str, str]]) -> dict[int, AskState]:
        """By the place of each pair of a run's id and an ask's, unless that run's shard is down."""
        runs, ids = [run for run, _ in asks], [id for _, id in asks]
        return {
            at: await self._state(runs[at], row)
            for places, rows in await self._database.fetch_by_shard("states_of_asks", [runs, ids])
            for at, row in zip(places, rows, strict=True)
        }

    async def _state(self, run: str, row: Any) -> AskState:
        state = AskState(*row)
        if isinstance(state.answer, str):
            state.answer = await self._database.payloads.try_fetch(state.answer, run)
        return state

    async def get(self, run: str, name: str) -> str | None:
        if not (rows := await self._database.fetch("get_state", run, name)):
            raise missing(run)
        value: str | None = rows[0][0]
        return value and await self._database.payloads.fetch(value, run)
