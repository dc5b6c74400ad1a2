"""Errors that last while the server answers. A trigger stands in for their cause."""

import asyncio

import pytest
from service_kit import PATIENCE
from structlog.testing import capture_logs
from support.sql import connect, execute
from support.workers import until

from everystep import DatabaseError, DatabaseUnavailable, receive, step, workflow
from everystep.store.database import Database


@workflow
async def job():
    return await step("one", int, "1")


@workflow
async def listen():
    return await receive("word")


async def break_table(url, schema, table, condition):
    body, broken = f"'begin raise {condition}; end'", f"{schema}.broken()"
    await execute(url, f"create function {broken} returns trigger language plpgsql as {body}")
    when = f"before insert on {schema}.{table} for each row"
    await execute(url, f"create trigger broken {when} execute function {broken}")


async def mend(url, schema):
    await execute(url, f"drop function {schema}.broken cascade")


@pytest.mark.parametrize(
    "condition", ["disk_full", "insufficient_privilege", "object_not_in_prerequisite_state"]
)
async def test_an_engine_is_unhealthy_for_as_long_as_it_cannot_commit(
    open_engine, database_url, schema, condition
):
    engine = await open_engine(job)
    await break_table(database_url, schema, "records", condition)
    with capture_logs() as logs:
        result = asyncio.create_task(engine.run(job()))
        await until(lambda: not engine.healthy)
        for _ in range(40):
            await engine.list()
            assert not engine.healthy
            await asyncio.sleep(0.01)
        await mend(database_url, schema)
        assert await asyncio.wait_for(result, PATIENCE) == 1
        await until(lambda: engine.healthy)
    problems = [(log["event"], log["error"]) for log in logs if log["log_level"] != "info"]
    assert problems == [("database.failing", condition)]


async def test_a_caller_is_told_of_a_lasting_error_and_not_of_an_outage(
    open_engine, database_url, schema
):
    client = await open_engine(outage_timeout=1.5)
    await break_table(database_url, schema, "runs", "insufficient_privilege")
    with pytest.raises(DatabaseError, match="insufficient_privilege") as caught:
        await client.start(job())
    assert not isinstance(caught.value, DatabaseUnavailable)
    await mend(database_url, schema)


@pytest.fixture
async def database(database_url, schema, stack):
    database = Database(database_url, schema, PATIENCE, 10)
    stack.push_async_callback(database.close)
    await database.open()
    database.sql["lock"] = "select pg_advisory_xact_lock(hashtext($1))"
    database.sql["sleep"] = "select pg_sleep(length($1))"
    database.sql["echo"] = "select $1::text::integer"
    return database


async def test_a_callers_bad_value_does_not_make_the_engine_unhealthy(database):
    with pytest.raises(DatabaseError, match="invalid input"):
        await database.fetch("echo", "one")
    assert database.healthy


async def test_slow_calls_hold_up_neither_the_worker_nor_other_calls(database):
    calls = [asyncio.create_task(database.fetch("sleep", f"{n:9}")) for n in range(300)]
    await asyncio.sleep(0.1)
    assert (await database.attempt("echo", "1"))[0][0] == await database.fetchval("echo", "1")
    assert not any(call.done() for call in calls)
    for call in calls:
        call.cancel()
    await asyncio.wait(calls)


async def test_calls_that_wait_for_one_lock_hold_up_no_call_for_another(
    database, database_url, schema
):
    async with connect(database_url) as holder, holder.transaction():
        await holder.execute(database.sql["lock"], schema)
        calls = asyncio.gather(*(database.fetch("lock", schema) for _ in range(1000)))
        await asyncio.sleep(0.1)
        await asyncio.wait_for(database.fetch("lock", "another"), PATIENCE / 2)
        assert database.healthy
    assert len(await calls) == 1000
