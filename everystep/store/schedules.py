"""Schedules, and starting their runs."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

import msgspec
from msgspec import Struct

from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.store.database import Database
from everystep.views import ScheduleInfo


class DueSchedule(Struct):
    name: str
    cron: str
    tz: str
    due: datetime
    now: datetime


class Tick(Struct):
    """Move a schedule from `due` to `following` and start its run, unless another worker has."""

    schedule: str
    due: datetime
    following: datetime
    run_id: str


class Schedules:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def declare(self, name: str, cron: str, tz: str, run: NewRun, first: datetime) -> None:
        options = msgspec.to_builtins(run)
        del options["id"], options["origin"], options["workflow"], options["input"]
        row = run.workflow, msgspec.json.encode(options).decode(), run.input
        await self._database.fetch("schedule", name, cron, tz, first, *row)

    async def remove(self, name: str) -> bool:
        return bool(await self._database.fetch("unschedule", name))

    async def all(self) -> list[ScheduleInfo]:
        return list(starmap(ScheduleInfo, await self._database.fetch("all_schedules")))

    async def due(self, limit: int, skip: Sequence[str]) -> list[DueSchedule]:
        """The longest overdue first, without those named in `skip`."""
        return list(starmap(DueSchedule, await self._database.insist("due_schedules", limit, skip)))

    async def tick(self, ticks: Sequence[Tick]) -> set[str]:
        """At most one for each schedule. Gives the schedules that this call has advanced."""
        given = [msgspec.structs.asdict(tick) | {"origin": ids.new_id()} for tick in ticks]
        rows = await self._database.insist("tick", msgspec.json.encode(given).decode())
        return set(rows[0][0])
