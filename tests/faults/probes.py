"""Looking at runs and leases from outside."""

import asyncio
import gc
from collections import deque
from collections.abc import Iterable

from support.sql import fetchval
from support.workers import WorkerProcess, until

from everystep import Engine, Handle
from everystep.store import sql


async def results(handles: Iterable[Handle]) -> list:
    return await asyncio.gather(*(handle.result(timeout=90) for handle in handles))


async def ask(engine: Engine, query: str, *args: object):
    """One value from the engine's database. `everystep.` stands for its schema."""
    return await fetchval(engine.url, query.replace("everystep.", f"{engine.schema}."), *args)


def named(url: str, name: str) -> str:
    """The URL, with a name by which to find its connections."""
    return f"{url}{'&' if '?' in url else '?'}application_name={name}"


async def connections_fall_to(url: str, name: str, most: int) -> None:
    count = "select count(*) <= $2 from pg_stat_activity where application_name = $1"
    await until(lambda: fetchval(url, count, name, most), timeout=30)


def live_objects() -> int:
    """Strings and numbers are not tracked, so what everystep's containers hold is counted too."""
    gc.collect()
    objects = gc.get_objects()
    ours = [each for each in objects if str(type(each).__module__).startswith("everystep")]
    held = [each for each in gc.get_referents(*ours) if type(each) in (dict, set, list, deque)]
    return len(objects) + sum(map(len, held))


async def reap(engine: Engine, dead: WorkerProcess) -> None:
    """What another worker would do once this one's lease had run out."""
    await ask(engine, "update everystep.workers set expires_at = now() where pid = $1", dead.pid)

    async def is_gone() -> bool:
        # One call requeues runs only for a bounded time.
        if await fetchval(engine.url, sql.statements(engine.schema)["end_leases"], None, []):
            return False
        return not await ask(engine, "select true from everystep.workers where pid = $1", dead.pid)

    await until(is_gone)
