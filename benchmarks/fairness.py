"""What `fair=` costs, and how long a small tenant waits: `python -m benchmarks.fairness`."""

import asyncio
import time
from statistics import median
from typing import Any

from benchmarks import harness
from benchmarks.database import connect
from everystep import Engine, step, workflow
from everystep.tools.bench.scratch import scratch_engine

DRAINED = 10_000
TENANTS = 10_000
ROUNDS = 3
CONCURRENCY = 50
SAMPLES = 20

# Copies of a real row, since starting a million runs takes minutes. Each tenant's are together.
_COPIES = """
insert into {schema}.runs (shard, format, origin, history, created_at, since, rank, id, workflow,
                           status, ready, input, line, fair)
select shard, format, copy, copy, at, at, at, id || '-' || n, workflow, status, ready, input,
       case line when 'plain' then line else 'round' end,
       fair # (abs(hashint8extended(n * $3 / $2, 0)) >> 2)
from {schema}.runs, generate_series(0, $2::bigint - 1) n,
     lateral (select lpad(to_hex(n), 24, '0') || left(md5(id), 8)) h (hex),
     lateral (select h.hex::uuid, now() + n * interval '1 microsecond') c (copy, at)
where id = $1
"""

_ended = 0


@step
async def work(seconds: float) -> float:
    global _ended
    began = time.time()
    if seconds:
        await asyncio.sleep(seconds)
    _ended += 1
    return began


@workflow
async def plain(tenant: str, seconds: float) -> float:
    return await work(seconds)


@workflow(fair=lambda tenant, seconds: tenant)
async def fair(tenant: str, seconds: float) -> float:
    return await work(seconds)


async def queue(client: Engine, call: Any, runs: int, tenants: int) -> None:
    model = await client.start(call)
    async with connect(client.url) as connection:
        await connection.execute(_COPIES.format(schema=client.schema), model.id, runs, tenants)
        await connection.execute(f"analyze {client.schema}.runs")


async def throughput(url: str, flow: Any, tenants: int) -> float:
    """Runs a second, while at least half of the queue is left."""
    async with scratch_engine(url, []) as client:
        await queue(client, flow("a", 0), 3 * DRAINED, tenants)
        async with Engine(url, schema=client.schema, workflows=[flow], drain_timeout=0):
            marks = []
            for goal in _ended + DRAINED // 5, _ended + DRAINED:
                while _ended < goal:
                    await asyncio.sleep(0.005)
                marks.append((_ended, time.perf_counter()))
    return (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])


async def waits(client: Engine, name: str) -> str:
    """From a start to its step's first line, on two workers whose slots are all in use."""
    options = {"schema": client.schema, "workflows": [fair], "concurrency": CONCURRENCY}
    found, busy = [], []
    async with Engine(client.url, **options), Engine(client.url, **options):
        await asyncio.sleep(1)
        for n in range(SAMPLES):
            asked = time.time()
            found.append(1000 * (await client.run(fair(f"{name}{n}", 0)) - asked))
            busy.append(min(each.running for each in await client.workers()) / CONCURRENCY)
            await asyncio.sleep(0.03)
    return (
        f"median {median(found):.0f} ms, worst {max(found):.0f} ms; "
        f"the less busy worker is {median(busy):.0%} full"
    )


async def latency(url: str, runs: int) -> None:
    async with scratch_engine(url, []) as client:
        await queue(client, fair("large", 0.2), runs, 1)
        print(f"behind {runs:,} runs of one tenant: {await waits(client, 'a')}")
        await queue(client, fair("many", 0.2), 10 * TENANTS, TENANTS)
        print(f"and ten each of {TENANTS:,} more: {await waits(client, 'b')}")


async def cost(url: str) -> None:
    cases = {"without fair=": (plain, 1), "1 tenant": (fair, 1), f"{TENANTS:,}": (fair, TENANTS)}
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, case in cases.items():
            samples[name].append(await throughput(url, *case))
    for name, found in samples.items():
        ratio = median(found) / median(samples["without fair="])
        print(f"{name}: {median(found):,.0f} runs/s, {ratio:.2f}")


async def main(url: str) -> None:
    await cost(url)
    await latency(url, 1_000_000)


if __name__ == "__main__":
    harness.run(main)
