"""The client: starts transfers, approves or cancels them, and notes what it is told."""

import asyncio
import itertools
import random
from collections.abc import Iterator
from contextlib import suppress

from support.conversations import insist
from support.ledger import Ledger

from chaos import bank
from chaos.entries import Plan, Sent, Started, Told
from everystep import (
    DatabaseUnavailable,
    Engine,
    Handle,
    RunBlocked,
    RunCancelled,
    RunFinished,
    RunNotFound,
)


class Load:
    def __init__(
        self,
        engine: Engine,
        ledger: Ledger,
        tasks: asyncio.TaskGroup,
        plans: Iterator[Plan],
        window: int,
    ) -> None:
        self._engine = engine
        self._ledger = ledger
        self._tasks = tasks
        self._plans = plans
        self._room = asyncio.Semaphore(window)
        self.in_flight = 0

    async def add(self, count: int | None) -> None:
        """Start this many more transfers, or all the rest, as room comes free."""
        for plan in itertools.islice(self._plans, count):
            await self._room.acquire()
            self.in_flight += 1
            self._tasks.create_task(self._see_through(plan))

    async def _see_through(self, plan: Plan) -> None:
        tags = plan.tenant and {"tenant": plan.tenant}
        start = self._engine.start
        handle = await insist(lambda: start(bank.transfer(plan), id=plan.id, tags=tags))
        self._ledger.write(Started(plan))
        # Neither should happen, and the checker reports what lies behind them.
        with suppress(RunNotFound):
            with suppress(RunFinished):
                await self._steer(plan, handle)
            self._ledger.write(Told(plan.id, *await insist(lambda: _ending(handle))))
        self.in_flight -= 1
        self._room.release()

    async def _steer(self, plan: Plan, handle: Handle) -> None:
        for value in range(plan.approvals):
            dice = random.Random(f"{plan} {value}")
            # Before the run waits, just as it parks, or well after.
            await asyncio.sleep(dice.uniform(0, dice.choice([0.1, 0.5, 2])))
            if plan.ending == "cancelled":
                await insist(handle.cancel)
                return
            for _ in range(dice.choice([1, 1, 1, 2])):
                await insist(lambda n=value: handle.send("approval", n, id=f"event-{n}"))
            self._ledger.write(Sent(plan.id, value))


async def _ending(handle: Handle) -> tuple[str, str | None]:
    try:
        return "done", await handle.result()
    except bank.Declined as error:
        return "failed", str(error)
    except RunCancelled:
        return "cancelled", None
    except RunBlocked:
        return "blocked", None
    except (DatabaseUnavailable, RunNotFound):
        raise
    except Exception as error:
        return "failed", repr(error)
