"""Many runs at once, full tables and a slow network. Each gives the seconds for one item."""

import asyncio
from datetime import UTC, datetime, timedelta
from time import perf_counter

from support.proxy import Proxy

from benchmarks import harness
from benchmarks.wide import kinds
from everystep import Engine, Limit, context, sleep, step, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import execute, scratch_engine
from everystep.tools.bench.standard import item, steps

_DRAINED = 10_000


@step
async def count() -> None:
    context.current().resources.put_nowait(None)


@workflow
async def counted() -> None:
    await count()


async def _await_steps(queue: asyncio.Queue[None], number: int) -> None:
    for _ in range(number):
        await queue.get()


async def queued(url: str, size: int) -> float:
    """The first 10,000 runs off a queue of this length."""
    ran: asyncio.Queue[None] = asyncio.Queue()
    async with scratch_engine(url, []) as client:
        await execute(
            url,
            f"""insert into {client.schema}.runs (id, origin, history, workflow, status, ready,
                    created_at, since, rank, shard, format, input)
                select lpad(to_hex(i), 32, '0'), u, u, 'counted', 'queued', true, t, t, t, 0, 2,
                    '[[],{{}}]'
                from generate_series(1, {size}) i, lateral (
                    select lpad(to_hex(i), 32, '0')::uuid, now() + i * interval '1 us') x (u, t);
                checkpoint""",
        )
        async with Engine(url, schema=client.schema, workflows=[counted], resources=ran):
            return await harness.timed(_await_steps(ran, _DRAINED)) / _DRAINED


@workflow
async def alarm(at: datetime) -> None:
    await sleep("alarm", at)
    await count()


async def timers(url: str, size: int) -> float:
    """From the moment that all are due until each run has made its next step."""
    ran: asyncio.Queue[None] = asyncio.Queue()
    async with scratch_engine(url, [alarm], resources=ran) as engine:
        at = datetime.now(UTC) + timedelta(seconds=1.5 + size / 2000)
        await harness.start_all(engine, (alarm(at) for _ in range(size)))
        await harness.until_none(engine, "queued", "running")
        workloads.expect("early runs", ran.qsize(), 0)
        await _await_steps(ran, size)
        return (datetime.now(UTC) - at).total_seconds() / size


@workflow(limit=Limit(1, by=lambda key: key))
async def keyed(key: int) -> None:
    await item(key)
    await count()


async def limit_keys(url: str, size: int) -> float:
    """Two runs for each key, of which one may run at a time."""
    ran: asyncio.Queue[None] = asyncio.Queue()
    async with scratch_engine(url, [keyed], resources=ran) as engine:
        began = perf_counter()
        await harness.start_all(engine, (keyed(i // 2) for i in range(2 * size)))
        await _await_steps(ran, 2 * size)
        return (perf_counter() - began) / (2 * size)


async def full_tables(url: str, size: int) -> float:
    """The "many" load, with this many outcomes stored."""
    async with scratch_engine(url, [steps]) as engine:
        await execute(
            url,
            f"""insert into {engine.schema}.records
                select 0, lpad(to_hex(i / 10), 32, '0')::uuid, i % 10, now(), i, 1, 0, i % 10,
                    'done', 'everystep.tools.bench.workloads.item', '{{"n":1,"ref":"item-1"}}'
                from generate_series(1, {size}) i;
                checkpoint""",
        )
        return 1 / await workloads.many(lambda size: engine.run(steps(size)))


async def delayed(url: str, size: int) -> float:
    """The "many" load through a proxy in this process, which adds 1 ms or more to a round trip."""
    async with Proxy(url) as proxy:
        proxy.delay = 0.0005
        return await kinds.cost(proxy.url, size, "async")
