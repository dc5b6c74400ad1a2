"""Starting the runs that schedules have come due for. Every worker does, with no leader."""

import time
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import lru_cache

from everystep.logs import log
from everystep.model import cron
from everystep.store.schedules import DueSchedule, ScheduledRun, Schedules, Tick

BATCH = 250
MOST_LATENESS = 60.0


class Scheduler:
    """Starts the runs of schedules that are due.

    A tick counts as missed if it came due before this worker was up, or over a minute ago. Any
    other tick runs, even if late. Of the missed ticks, those within the schedule's `catch_up` run.
    Without `catch_up`, only the latest does.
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
            ticks = [tick for each in schedules if (tick := self._plan(each))]
            advanced = await self._start(ticks) if ticks else ()
            if ticks and not (advanced or self._schedules.may_be_stuck):
                return
            passed_over += [each.name for each in schedules if each.name not in advanced]

    async def _start(self, ticks: list[Tick]) -> Collection[str]:
        """Commit these ticks, and give the schedules that this call has advanced."""
        advanced = await self._schedules.tick(ticks)
        self._on_work()  # even if none seems ours, since a lost reply can hide that
        for tick in ticks:
            if (overlaps := advanced.get(tick.schedule)) is None:
                continue
            reached = tick.run.scheduled_at if tick.run else tick.following
            if reached > tick.due:
                times = {"first": cron.tick_text(tick.due), "until": cron.tick_text(reached)}
                log.warning("schedule.ticks_skipped", schedule=tick.schedule, **times)
            if overlaps:
                log.info("schedule.overlap", schedule=tick.schedule, tick=cron.tick_text(reached))
        return advanced

    def _plan(self, schedule: DueSchedule) -> Tick | None:
        """Which tick of this schedule to run, and when the next is. None if it cannot be read."""
        if (schedule.cron, schedule.tz) in self._unreadable:
            return None
        lateness = (schedule.now - schedule.due).total_seconds()
        was_missed = lateness > min(MOST_LATENESS, time.monotonic() - self._began)
        times = schedule.cron, schedule.tz, schedule.due
        try:
            if was_missed and (schedule.catch_up is None or lateness > schedule.catch_up):
                tick, following = _after_a_gap(*times, schedule.now, schedule.catch_up)
            else:
                tick, following = schedule.due, _tick_after(*times)
        except ValueError as error:  # a worker with newer zones, say, may still manage
            self._unreadable.add((schedule.cron, schedule.tz))
            log.error("schedule.unreadable", schedule=schedule.name, error=str(error))
            return None
        run = ScheduledRun.of(schedule.name, tick) if tick else None
        return Tick(schedule.name, schedule.due, following, run)


_tick_after = lru_cache(maxsize=BATCH)(cron.tick_after)  # many schedules share an expression


@lru_cache(maxsize=BATCH)
def _after_a_gap(
    text: str, tz: str, due: datetime, now: datetime, catch_up: float | None
) -> tuple[datetime | None, datetime]:
    """The missed tick to run, if any, and the one after it."""
    if catch_up is None:
        return cron.ticks_around(text, tz, due, now)
    ticks = cron.ticks_from(text, tz, now - timedelta(seconds=catch_up))
    first = next(ticks)
    return (first, next(ticks)) if first <= now else (None, first)
