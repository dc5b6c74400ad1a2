"""Two tenants queue at a desk whose limit is paused. Once it opens, they must take turns."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from support.conversations import insist
from support.sql import fetchval

from everystep import Engine, Limit, now, workflow
from everystep.store.failures import DRIVER_ERRORS

QUEUE = "aaaaabb"
_IN_LINE = "select count(*) from everystep.permit_requests where run = any ($1)"


@workflow(
    fair=lambda desk, tenant: tenant, limit=Limit(1, by=lambda desk, tenant: desk, name="desk")
)
async def visit(desk: str, tenant: str) -> tuple[datetime, datetime, str]:
    return await now(), await now(), tenant


WORKFLOWS = [visit]


class Turns:
    def __init__(self, engine: Engine, name: str) -> None:
        self.counts: Counter[str] = Counter()
        self._engine = engine
        self._name = name

    async def hold(self) -> list[tuple[str, str]]:
        """Gives the rules that were broken, each with how."""
        engine, desk = self._engine, self._name
        await insist(lambda: engine.set_limit("desk", 0, key=desk))
        handles = []
        for place, tenant in enumerate(QUEUE):
            call, id = visit(desk, tenant), f"visit-{desk}-{place}"
            handles.append(await insist(lambda c=call, id=id: engine.start(c, id=id)))
        # A run joins the line at a worker's next poll, and turns are among those in the line.
        while await self._count_in_line([handle.id for handle in handles]) < len(QUEUE):
            await asyncio.sleep(0.2)
        opened = datetime.now().astimezone()
        await insist(lambda: engine.set_limit("desk", None, key=desk))
        visits = sorted([await insist(handle.result) for handle in handles])
        self.counts["turns taken"] += len(visits)
        return [(rule, f"{desk}: {how}") for rule, how in check(visits, opened)]

    async def _count_in_line(self, ids: list[str]) -> int:
        with suppress(*DRIVER_ERRORS):
            return await fetchval(self._engine.url, _IN_LINE, ids)
        return 0


def check(visits: list[tuple], opened) -> Iterator[tuple[str, str]]:
    if visits[0][0] < opened:
        yield "limit", f"a visit began at {visits[0][0]}, and it was paused until {opened}"
    if any(later[0] < earlier[1] for earlier, later in pairwise(visits)):
        yield "limit", f"visits overlapped: {visits}"
    order = "".join(tenant for *_, tenant in visits)
    if not order.startswith(("abab", "baba")):
        yield "fairness", f"{QUEUE} were served as {order}"
