"""Workflows for worker processes. They write their real starts and ends to a ledger."""

import asyncio
import os
import time
from functools import cache
from pathlib import Path

from support.ledger import Ledger

from everystep import Limit, context, step, workflow

_ledger = cache(Ledger)


async def note(what):
    """Lasts for as long as the folder has a file named `hold`."""
    folder = context.current().resources
    _ledger(folder).write(["start", what, os.getpid(), time.time()])
    await asyncio.sleep(0.01)
    while Path(folder, "hold").exists():
        await asyncio.sleep(0.01)
    _ledger(folder).write(["end", what, os.getpid(), time.time()])


def payments(n):
    """One release of the code: a step and a workflow that share a limit of `n`."""
    stripe = Limit(n, name="stripe")
    charge = step(limit=stripe)(note)

    @workflow
    async def pay(what):
        await charge(what)

    @workflow(limit=stripe)
    async def refund(what):
        await step("refund", note, what)

    return [pay, refund]


WIDE, NARROW = payments(4), payments(2)


@workflow
async def tick():
    await step("note", note, f"{context.current().scheduled_at:%d %H:%M}")


TICKS = [tick]
