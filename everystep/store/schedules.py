"""Schedules, and starting their runs."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import starmap
from typing import Any

import msgspec
from msgspec import Struct

from everystep.errors import ScheduleNotFound
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.model.cron import tick_text
from everystep.store import owners
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS
from everystep.views import Overlap, ScheduleInfo


class ScheduleRule(Struct):
    cron: str
    tz: str
    overlap: Overlap
    catch_up: float | None


class Times(Struct):
    cron: str
    tz: str
    now: datetime


class UsedTicks(Struct):
    """Each tick of this cron and zone, from `first` to `last`, has had its run."""

    cron: str
    tz: str
    first: datetime
    last: datetime


class DueSchedule(Struct):
    name: str
    cron: str
    tz: str
    due: datetime
    now: datetime
    catch_up: float | None


class ScheduledRun(Struct):
    schedule: str
    scheduled_at: datetime
    id: str
    origin: str

    @classmethod
    def of(cls, schedule: str, tick: datetime, suffix: str = "") -> "ScheduledRun":
        return cls(schedule, tick, f"{schedule}@{tick_text(tick)}{suffix}", ids.new_id())


class Tick(Struct):
    """Move a schedule from `due` to `following` and start its run, unless another worker has."""

    schedule: str
    due: datetime
    following: datetime
    run: ScheduledRun | None


def missing(name: str) -> ScheduleNotFound:
    return ScheduleNotFound(f"there is no schedule named {name!r}")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


_advanced = msgspec.json.Decoder(dict[str, bool]).decode


class Schedules:
    """A method that is given one schedule's name raises `ScheduleNotFound` if there is none."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def _of_schedule(self, statement: str, name: str, *args: object) -> Any:
        if not (rows := await self._database.fetch(statement, name, *args)):
            raise missing(name)
        return rows[0]

    async def declare(self, name: str, rule: ScheduleRule, run: NewRun, first: datetime) -> None:
        payloads = self._database.payloads
        options = await payloads.put_run(run, owners.of_schedule(name))
        input = options.pop("input")
        del options["id"], options["origin"], options["workflow"]
        if payloads.encrypts:  # an encrypted fingerprint fits only one run, and is optional
            options.pop("fingerprint", None)
        times = rule.cron, rule.tz, first, rule.overlap, rule.catch_up
        row = run.workflow, _json(options), input
        await self._database.fetch("schedule", name, *times, *row)

    async def remove(self, name: str) -> bool:
        """False if there was none."""
        return bool(await self._database.fetch("unschedule", name))

    async def all(self) -> list[ScheduleInfo]:
        return list(starmap(ScheduleInfo, await self._database.fetch("all_schedules")))

    async def times(self, name: str) -> Times:
        return Times(*await self._of_schedule("schedule_times", name))

    async def pause(self, name: str) -> None:
        await self._of_schedule("pause_schedule", name)

    async def resume(self, name: str, times: Times, following: datetime) -> bool:
        """Resume the schedule. False if its cron or zone is no longer that of `times`."""
        row = name, times.cron, times.tz, following
        return bool(await self._database.fetch("resume_schedule_if_same_times", *row))

    async def trigger(self, run: ScheduledRun) -> None:
        await self._of_schedule("trigger", run.schedule, _json(run))

    async def used_under_other_times(
        self, name: str, times: Times, start: datetime, end: datetime
    ) -> list[UsedTicks]:
        row = name, times.cron, times.tz, start, end
        rows = await self._database.fetch("ticks_used_under_other_times", *row)
        return list(starmap(UsedTicks, rows))

    async def backfill(
        self, name: str, times: Times, ticks: Sequence[tuple[datetime, datetime]]
    ) -> list[str]:
        """Start unused ticks, each given with the tick after it. Gives the ids of the new runs."""
        given = [{"run": ScheduledRun.of(name, it), "following": then} for it, then in ticks]
        started = await self._database.fetchval(
            "backfill", name, times.cron, times.tz, _json(given)
        )
        if started is None:
            raise missing(name)
        return list(started)

    async def due(self, limit: int, skip: Sequence[str]) -> list[DueSchedule]:
        """The longest overdue first, without those named in `skip`."""
        return list(starmap(DueSchedule, await self._database.retry("due_schedules", limit, skip)))

    @property
    def may_be_stuck(self) -> bool:
        """Might a tick stay due, because it needs a shard that is down?"""
        return bool(self._database.shards.down)

    async def tick(self, ticks: Sequence[Tick]) -> dict[str, bool]:
        """Gives the schedules that this call has advanced, and whether each met an overlap."""
        return await self._database.shards.around(partial(self._tick, ticks))

    async def _tick(self, ticks: Sequence[Tick]) -> dict[str, bool]:
        database = self._database
        if not database.shards.down:
            return _advanced((await database.retry("tick", _json(ticks)))[0][0])
        advanced: dict[str, bool] = {}
        for tick in ticks:  # one by one, so that only those that need such a shard stay due
            if not (tick.run and database.shards.is_down(tick.run.id)):
                with suppress(*DRIVER_ERRORS):
                    advanced |= _advanced((await database.attempt("tick", _json([tick])))[0][0])
        return advanced
