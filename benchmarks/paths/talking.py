"""Round trips to a run that is in memory. Each gives the median seconds for one."""

import itertools

from benchmarks import harness
from benchmarks.database import connect, scratch_schema
from everystep import answering, context, receive, workflow
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine


@workflow
async def echo() -> None:
    while True:
        context.current().publish(await receive("ping"))


@workflow
async def doubler() -> None:
    async with answering("double", lambda number: 2 * number):
        await receive("end")


async def event(url: str) -> float:
    """From `send` until `watch` has given the run's reply."""
    async with scratch_engine(url, [echo]) as engine:
        handle, numbers = await engine.start(echo()), itertools.count()
        replies = handle.watch()

        async def ping() -> None:
            await handle.send("ping", number := next(numbers))
            workloads.expect("reply", (await anext(replies)).value, number)

        return await harness.median_seconds(ping)


async def ask(url: str) -> float:
    async with scratch_engine(url, [doubler]) as engine:
        handle, numbers = await engine.start(doubler()), itertools.count()

        async def double() -> None:
            number = next(numbers)
            workloads.expect("answer", await handle.ask("double", number), 2 * number)

        return await harness.median_seconds(double)


async def two_commits(url: str) -> float:
    """The floor of both: one row for the message, and then one for the reply."""
    async with scratch_schema(url) as schema, connect(url) as connection:
        await connection.execute(f"create table {schema}.rows (n integer primary key, value text)")
        insert = await connection.prepare(f"insert into {schema}.rows values ($1, $2)")
        numbers = itertools.count()

        async def exchange() -> None:
            await insert.fetch(next(numbers), "ping")
            await insert.fetch(next(numbers), "pong")

        return await harness.median_seconds(exchange)
