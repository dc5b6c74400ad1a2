"""Workflows that are hard on their workers."""

import asyncio
import os
import time

from support.workers import until

from everystep import child, parallel, race, sleep, step, workflow
from everystep.worker import lease, watchdog
from faults.flows import scene


@step
async def work(kills: bool) -> None:
    """Kills its process, or else outlasts the test."""
    scene().note()
    await asyncio.sleep(0.1 if kills else 600)
    os._exit(9)


@workflow
async def job(kills: bool) -> None:
    await work(kills, everystep_id="work")


@step
async def beat() -> None:
    scene().note()


async def _heartbeat() -> None:
    while True:
        await beat()
        await sleep("tick", 0.01)


@step
async def kill_after_two_beats() -> None:
    """By the second, the first has been recorded."""
    await until(lambda: sum(each.pid == os.getpid() for each in scene().ran()) >= 2)
    os._exit(9)


@workflow
async def killer_with_a_heartbeat() -> None:
    await race("work", kill_after_two_beats(), _heartbeat())


@step
async def kill_at_first(number: int) -> None:
    if not scene().is_open(f"died-{number}"):
        scene().open(f"died-{number}")
        os._exit(9)


@workflow
async def unlucky(times: int) -> str:
    for number in range(times):
        await kill_at_first(number)
    return "through"


@step
def crunch(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


@workflow
async def leaf(seconds: float) -> int:
    return await crunch(seconds)


@workflow
async def fan(count: int, seconds: float) -> tuple[int, ...]:
    return await parallel(*(child("leaf", leaf(seconds)) for _ in range(count)))


@workflow
async def frozen() -> None:
    time.sleep(600)


def lose_patience_sooner() -> None:
    watchdog.SPIN_LIMIT, lease.GIVE_UP_AFTER = 0.25, 0.1


WORKFLOWS = [frozen, job, killer_with_a_heartbeat, unlucky, leaf, fan]
