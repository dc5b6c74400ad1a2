"""For the test kit: a throwaway schema, with a clock that can be moved."""

from datetime import datetime

from everystep.store.connector import close
from everystep.store.database import Database


class SandboxSchema:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def install_clock(self) -> None:
        for statement in "sandbox_clock", "sandbox_start", "sandbox_now":
            await self._database.fetch(statement)

    async def jump(self, moment: datetime) -> None:
        """Move the clock forward to this time."""
        await self._database.fetch("sandbox_jump", moment)

    async def next_time(self, workflows: list[str], *, schedules: bool) -> datetime | None:
        """When a worker of these workflows next has work: now, or at a timer, permit or tick."""
        rows = await self._database.fetch("sandbox_next_time", workflows, schedules)
        moment: datetime | None = rows[0][0]
        return moment

    async def can_move(self, workflows: list[str]) -> bool:
        """Whether such a worker has anything to do now."""
        [(moment, now)] = await self._database.fetch("sandbox_next_time", workflows, False)
        return moment is not None and moment <= now

    async def drop(self) -> None:
        connection = await self._database.connect()
        await connection.execute(f'drop schema "{self._database.schema}" cascade', timeout=30)
        await close(connection)
