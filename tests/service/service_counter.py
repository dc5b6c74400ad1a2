"""A worker process that adds to a counter: `python service_counter.py URL SCHEMA KIND`."""

import asyncio
import sys

from service_kit import run_sql, sessions

from everystep import Engine, context, step, workflow


@step(transaction=True)
async def increment():
    current = context.current()
    await run_sql(current.db, f"update {current.resources}.numbers set n = n + 1")


@workflow
async def count(times):
    for _ in range(times):
        await increment()


async def serve(url, schema, kind):
    async with sessions(url) as maker:
        options = {"session": maker if kind == "session" else None, "lease": 1, "concurrency": 4}
        async with Engine(url, schema=schema, workflows=[count], resources=schema, **options):
            await asyncio.to_thread(sys.stdin.read)  # so that it cannot outlive the test


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
