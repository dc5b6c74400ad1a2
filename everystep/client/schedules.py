"""Declaring and steering schedules."""

import os
from bisect import bisect_left, bisect_right
from datetime import datetime
from itertools import islice, pairwise, takewhile
from typing import get_args

from everystep.model import buckets, cron, ids
from everystep.model.commands import NewRun, Permit
from everystep.store.schedules import ScheduledRun, ScheduleRule, Schedules, UsedTicks
from everystep.store.store import Store
from everystep.views import Overlap

MAX_BACKFILL = 10_000
_BATCH = 250


def check_name(name: str) -> str:
    if len(ids.check_id(name, "a schedule's name").encode()) > cron.MAX_NAME_BYTES:
        raise ValueError(f"a schedule's name is at most {cron.MAX_NAME_BYTES} bytes long")
    return name


async def declare(store: Store, name: str, rule: ScheduleRule, run: NewRun) -> None:
    if rule.overlap not in get_args(Overlap):
        raise ValueError(f'overlap is "allow", "skip" or "wait", not {rule.overlap!r}')
    if rule.overlap != "allow":  # under "skip", triggered and backfilled runs still wait
        run.permits = [*(run.permits or ()), Permit(buckets.of_schedule(name), 1, None)]
    first = cron.tick_after(rule.cron, rule.tz, await store.now())
    await store.schedules.declare(name, rule, run, first)


async def resume(schedules: Schedules, name: str) -> None:
    while True:
        times = await schedules.times(name)
        if await schedules.resume(name, times, cron.tick_after(times.cron, times.tz, times.now)):
            return


async def trigger(schedules: Schedules, name: str, id: str | None) -> str:
    """Start an extra run, and give its id. A generated id never equals that of a tick's run."""
    now = (await schedules.times(name)).now
    run = ScheduledRun.of(name, now, f"-{os.urandom(6).hex()}")
    run.id = id or run.id
    await schedules.trigger(run)
    return run.id


async def backfill(schedules: Schedules, name: str, start: datetime, end: datetime) -> list[str]:
    """Gives the ids of the runs that it has started."""
    for moment in start, end:
        if not isinstance(moment, datetime) or moment.utcoffset() is None:
            raise TypeError(f"backfill takes datetimes with a time zone, not {moment!r}")
    if end.timestamp() < start.timestamp():
        raise ValueError(f"the backfill's end, {end}, is before its start, {start}")
    times = await schedules.times(name)
    last = min(end.timestamp(), times.now.timestamp())
    pairs = pairwise(cron.ticks_from(times.cron, times.tz, start))
    ticks = list(islice(takewhile(lambda it: it[0].timestamp() <= last, pairs), MAX_BACKFILL + 1))
    if len(ticks) > MAX_BACKFILL:
        raise ValueError(f"the range has over {MAX_BACKFILL:,} ticks. Backfill it in parts")
    earlier = await schedules.used_under_other_times(name, times, start, end)
    used = _used([tick for tick, _ in ticks], earlier)
    ticks = [each for each in ticks if each[0] not in used]
    started = []
    for at in range(0, len(ticks), _BATCH):
        started += await schedules.backfill(name, times, ticks[at : at + _BATCH])
    return started


def _used(ticks: list[datetime], stretches: list[UsedTicks]) -> set[datetime]:
    """Those of these ticks that had their runs under the schedule's earlier cron or zone."""
    return {
        tick
        for each in stretches
        for tick in ticks[bisect_left(ticks, each.first) : bisect_right(ticks, each.last)]
        if tick in (each.first, next(cron.ticks_from(each.cron, each.tz, tick)))
    }
