"""Starting the runs that schedules have come due for. Every worker does, with no leader."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from everystep.logs import log
from everystep.model import cron
from everystep.store.schedules import DueSchedule, Schedules, Tick

BATCH = 250
MOST_LATENESS = 60.0


class Scheduler:
    """A tick that is merely late runs. Of ticks that were missed, only the latest does.

    They were missed if they came due before this worker was up, or over a minute ago.
    """

    def __init__(self, schedules: Schedules, on_work: Callable[[], None]) -> None:
        self._schedules = schedules
        self._on_work = on_work
        self._began = time.monotonic()
        self._unreadable: set[tuple[str, str]] = set()

    async def start_due_runs(self) -> None:
        """A batch at a time, until none is due or other workers have taken the rest."""
        passed_over: list[str] = []
        while schedules := await self._schedules.due(BATCH, passed_over):
            plans = [(each, plan) for each in schedules if (plan := self._plan(each))]
            readable = {each.name for each, _ in plans}
            passed_over += [each.name for each in schedules if each.name not in readable]
            if plans and not await self._start(plans):
                return

    async def _start(self, plans: list[tuple[DueSchedule, tuple[datetime, datetime]]]) -> bool:
        started = await self._schedules.tick(
            [
                Tick(each.name, each.due, following, f"{each.name}@{_text(tick)}")
                for each, (tick, following) in plans
            ]
        )
        self._on_work()  # also if none counts as ours: a lost reply hides that they were
        for each, (tick, _) in plans:
            if tick > each.due and each.name in started:
                times = {"first": _text(each.due), "until": _text(tick)}
                log.warning("schedule.ticks_skipped", schedule=each.name, **times)
        return bool(started)

    def _plan(self, schedule: DueSchedule) -> tuple[datetime, datetime] | None:
        """The tick to run, and the one after it."""
        if (schedule.cron, schedule.tz) in self._unreadable:
            return None
        lateness = (schedule.now - schedule.due).total_seconds()
        was_missed = lateness > min(MOST_LATENESS, time.monotonic() - self._began)
        until = schedule.now if was_missed else None
        try:
            return _ticks(schedule.cron, schedule.tz, schedule.due, until)
        except ValueError as error:  # a worker with newer zones, say, may still manage
            self._unreadable.add((schedule.cron, schedule.tz))
            log.error("schedule.unreadable", schedule=schedule.name, error=str(error))
            return None


@lru_cache(maxsize=BATCH)  # many schedules share an expression
def _ticks(text: str, tz: str, due: datetime, until: datetime | None) -> tuple[datetime, datetime]:
    if until is None:
        return due, cron.tick_after(text, tz, due)
    return cron.ticks_around(text, tz, due, until)


def _text(tick: datetime) -> str:
    return f"{tick:%Y-%m-%dT%H:%M:%SZ}"
