"""Steps that are large, transactional or traced. Each gives the seconds for one step."""

import asyncio
import itertools
import random
import string
import time
from functools import cache
from typing import Any

import asyncpg
from msgspec import json
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider

from benchmarks import harness
from benchmarks.database import connect, scratch_schema
from everystep import step, workflow
from everystep.store.url import connect_options
from everystep.telemetry import OpenTelemetry
from everystep.tools.bench import standard, workloads
from everystep.tools.bench.scratch import scratch_engine

MEGABYTE = 10**6
LARGE_STEPS = 10
POOL = 10
TRACED_RUNS, TRACED_STEPS = 100, 100
_RECORDS = """
create table {0}.records (history integer, seq integer, value text, primary key (history, seq));
do $$ begin
    alter table {0}.records alter value set compression lz4;
exception when feature_not_supported then
    null;  -- the embedded server is built without it, and there everystep has pglz too
end $$
"""


@cache
def prose() -> str:
    """Lines of words from a vocabulary of 2,000. lz4 takes about half off."""
    pick = random.Random(0)
    words = ["".join(pick.choices(string.ascii_lowercase, k=2 + n % 8)) for n in range(2000)]
    lines = (" ".join(pick.choices(words, k=12)) for _ in range(MEGABYTE // 60))
    return "\n".join(lines)[:MEGABYTE]


@step
async def document(i: int) -> str:
    return prose()


@workflow
async def documents(count: int) -> int:
    return sum([len(await document(i)) for i in range(count)])


async def large(url: str) -> float:
    async with scratch_engine(url, [documents]) as engine:

        async def run() -> None:
            found = await engine.run(documents(LARGE_STEPS))
            workloads.expect("result", found, LARGE_STEPS * MEGABYTE)

        return await harness.median_seconds(run) / LARGE_STEPS


async def large_floor(url: str) -> float:
    async with scratch_schema(url) as schema, connect(url) as connection:
        await connection.execute(_RECORDS.format(schema))
        insert = await connection.prepare(f"insert into {schema}.records values ($1, $2, $3)")
        histories = itertools.count()

        async def run() -> None:
            history = next(histories)
            for seq in range(LARGE_STEPS):
                await insert.fetch(history, seq, json.encode(prose()).decode())

        return await harness.median_seconds(run) / LARGE_STEPS


async def transactional(url: str) -> float:
    return 1 / await standard.transactions(url)


async def transactional_floor(url: str) -> float:
    """The user's insert and one record, in a transaction, on asyncpg's own pool."""
    pool = asyncpg.create_pool(min_size=POOL, max_size=POOL, **connect_options(url))
    async with scratch_schema(url) as schema, pool:
        await pool.execute(f"{_RECORDS.format(schema)}; create table {schema}.items (n integer)")
        item = f"insert into {schema}.items values ($1)"
        record = f"insert into {schema}.records values ($1, $2, $3)"
        histories = itertools.count()

        async def run(count: int) -> int:
            history, total = next(histories), 0
            for i in range(count):
                async with pool.acquire() as connection, connection.transaction():
                    await connection.execute(item, i)
                    outcome = await workloads.item(i)
                    await connection.execute(record, history, i, json.encode(outcome).decode())
                total += outcome["n"]
            return total

        rate = await workloads.many(run)
        stored = await pool.fetchval(f"select count(*) from {schema}.records")
        workloads.expect("records", stored, next(histories) * workloads.MANY_STEPS)
        return 1 / rate


def _providers() -> tuple[TracerProvider, MeterProvider]:
    """Every span is sampled and built by the SDK, and none is exported."""
    return TracerProvider(), MeterProvider([InMemoryMetricReader()])


async def _cpu_per_step(url: str, **options: Any) -> float:
    async with scratch_engine(url, [standard.steps], **options) as engine:
        await engine.run(standard.steps(TRACED_STEPS))
        began = time.process_time()
        runs = (engine.run(standard.steps(TRACED_STEPS)) for _ in range(TRACED_RUNS))
        totals = await asyncio.gather(*runs)
        seconds = time.process_time() - began
    workloads.expect("result", sum(totals), TRACED_RUNS * workloads.total(TRACED_STEPS))
    return seconds / (TRACED_RUNS * TRACED_STEPS)


async def tracing(url: str) -> float:
    """The CPU time that traces and metrics add."""
    traced = await _cpu_per_step(url, observers=[OpenTelemetry(*_providers())])
    return traced - await _cpu_per_step(url)


async def tracing_floor(url: str) -> float:
    """One span and one histogram point, with the attributes that a step's have."""
    traces, metrics = _providers()
    tracer, histogram = traces.get_tracer("bare"), metrics.get_meter("bare").create_histogram("s")
    labels = {"workflow": "steps", "step": "item", "status": "done"}
    count = TRACED_RUNS * TRACED_STEPS
    with tracer.start_as_current_span("run"):
        began = time.process_time()
        for i in range(count):
            attributes = {"workflow": "steps", "run": "a-run", "key": str(i), "attempt": 1}
            with tracer.start_as_current_span("step", attributes=attributes):
                histogram.record(0.001, labels)
        return (time.process_time() - began) / count
