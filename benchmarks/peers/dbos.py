"""DBOS: async workflows and async steps, called in-process, so no queue or poll is involved.

Tracing is off, logging is at WARNING, and the pool skips its ping before each use. Children are
started with `start_workflow_async`. Transactional steps use its async SQLAlchemy datasource at
READ COMMITTED, and each inserts one row. Replay forks a finished run after its last step; as DBOS
loads each outcome when the body reaches it, only the body is timed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any

from dbos import DBOS, AsyncSQLAlchemyDatasource
from sqlalchemy import text

from benchmarks.database import connect, scratch_schema
from everystep.tools.bench import workloads

_POOL = {"pool_size": 20, "max_overflow": 0, "pool_pre_ping": False}

_item = DBOS.step()(workloads.item)


@DBOS.workflow()
async def _steps(steps: int) -> int:
    total = 0
    for i in range(steps):
        total += (await _item(i))["n"]
    return total


@DBOS.workflow()
async def _timed(steps: int) -> tuple[int, float]:
    start = perf_counter()
    total = sum([(await _item(i))["n"] for i in range(steps)])
    return total, perf_counter() - start


@DBOS.workflow()
async def _child(i: int) -> int:
    return (await _item(i))["n"]


@DBOS.workflow()
async def _parent(children: int) -> int:
    handles = [await DBOS.start_workflow_async(_child, i) for i in range(children)]
    return sum([await handle.get_result() for handle in handles])


async def many(url: str) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        return await workloads.many(_steps)


async def chain(url: str) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        return await workloads.chain(_steps)


async def request(url: str) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        return await workloads.request(_steps)


async def fanout(url: str) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        return await workloads.fanout(_parent)


async def replay(url: str) -> float:
    async with scratch_schema(url) as schema, launched(url, schema):
        first = await DBOS.start_workflow_async(_timed, workloads.REPLAY_STEPS)
        await first.get_result()

        async def again() -> tuple[int, float]:
            fork = await DBOS.fork_workflow_async(first.workflow_id, workloads.REPLAY_STEPS + 1)
            return await fork.get_result(polling_interval_sec=0.2)

        return await workloads.replay(again)


async def transactions(url: str) -> float:
    async with scratch_schema(url) as schema:
        async with connect(url) as connection:
            await connection.execute(f"CREATE TABLE {schema}.items (n int)")
        source = await AsyncSQLAlchemyDatasource.create(url, dict(_POOL), schema=schema)
        insert = text(f"INSERT INTO {schema}.items VALUES (:n)")

        @source.transaction(isolation_level="READ COMMITTED")
        async def save(i: int) -> dict[str, Any]:
            await source.sql_session().execute(insert, {"n": i})
            return await workloads.item(i)

        @DBOS.workflow()
        async def saves(steps: int) -> int:
            return sum([(await save(i))["n"] for i in range(steps)])

        try:
            async with launched(url, schema):
                return await workloads.many(saves)
        finally:
            await source.engine.dispose()


@asynccontextmanager
async def launched(url: str, schema: str) -> AsyncIterator[None]:
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": url,
            "dbos_system_schema": schema,
            "db_engine_kwargs": dict(_POOL),
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    try:
        DBOS.launch()
        yield
    finally:
        DBOS.destroy()
