"""Transactional steps under a pooler, and under roles and settings that are not the engine's."""

import asyncio
import secrets

import pytest
from service_kit import PATIENCE, Tally, results, run_sql, sessions
from sqlalchemy import text
from sqlalchemy.ext.asyncio import async_scoped_session
from support.pgbouncer import pgbouncer
from support.sql import execute, fetchval

from everystep import RunCancelled, context, step, workflow


async def sql(statement):
    await run_sql(context.current().db, statement)


@pytest.fixture(params=["asyncpg", "session"])
def serve(request, database_url, open_engine, stack):
    async def serve(flow):
        uses_session = request.param == "session"
        maker = await stack.enter_async_context(sessions(database_url)) if uses_session else None
        return await open_engine(flow, session=maker)

    return serve


def flow_of(function):
    write = step(transaction=True)(function)

    @workflow
    async def flow(*args):
        return await write(*args)

    return flow


@pytest.mark.slow
async def test_steps_that_outlast_the_lease_and_fill_a_poolers_connections_all_finish(
    table, database_url, open_engine, stack
):
    async def write(number):
        await sql(table.insert(number))
        await asyncio.sleep(0.8)

    flow = flow_of(write)
    pooled = stack.enter_context(pgbouncer(database_url, default_pool_size=20))
    engines = [await open_engine(flow, url=pooled, lease=0.6) for _ in range(4)]
    await results(await asyncio.gather(*(engines[n % 4].start(flow(n)) for n in range(40))))
    assert await table.rows() == list(range(40))


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
async def test_a_forced_cancel_keeps_out_the_writes_of_a_step_with_an_older_snapshot(
    table, database_url, open_engine, stack, isolation
):
    client, ended = await open_engine(), asyncio.Event()

    async def write():
        asyncio.current_task().add_done_callback(lambda _: ended.set())
        await sql(table.insert(1))
        await client.handle(context.current().run_id).cancel(force=True)

    flow = flow_of(write)
    maker = await stack.enter_async_context(sessions(database_url, isolation_level=isolation))
    with pytest.raises(RunCancelled):
        await (await open_engine(flow, session=maker)).run(flow())
    await ended.wait()
    assert await table.rows() == []


@pytest.mark.one_server("the run's row is on a node, where the step has no snapshot")
async def test_a_step_whose_snapshot_a_wake_up_has_outdated_commits_once_at_no_cost(
    table, database_url, schema, open_engine, stack
):
    tally = Tally()

    async def write():
        await sql(table.insert(tally.next()))
        if tally["calls"] == 1:
            await execute(database_url, f"update {schema}.runs set wakeups = wakeups + 1")
        return context.current().attempt

    flow = flow_of(write)
    maker = await stack.enter_async_context(sessions(database_url, isolation_level="SERIALIZABLE"))
    engine = await open_engine(flow, session=maker)
    assert await engine.run(flow(), timeout=PATIENCE) == 1
    assert (await table.rows(), engine.healthy) == ([2], True)


@pytest.fixture
async def at_commit(table, database_url, schema):
    """Gives the role and the `synchronous_commit` under which a step's insert was committed."""
    await execute(
        database_url,
        f"""
        create table {schema}.seen (role text, synchronous text);
        create function {schema}.note() returns trigger language plpgsql security definer as $$
        begin
            insert into {schema}.seen
            values (current_setting('role'), current_setting('synchronous_commit'));
            return null;
        end $$;
        create constraint trigger note after insert on {table.name} initially deferred
        for each row execute function {schema}.note()
        """,
    )
    return lambda: fetchval(database_url, f"select (role, synchronous) from {schema}.seen")


@pytest.mark.parametrize(
    ("given", "used"), [("local", "on"), ("off", "on"), ("remote_apply", "remote_apply")]
)
async def test_a_steps_commit_waits_for_the_standby_whatever_it_was_set_to(
    serve, table, at_commit, given, used
):
    async def write():
        await sql(f"set synchronous_commit = {given}")
        await sql(table.insert(1))

    flow = flow_of(write)
    await (await serve(flow)).run(flow(), timeout=PATIENCE)
    assert (await at_commit())[1] == used


@pytest.fixture
async def tenant(database_url, schema, table):
    role = f"tenant_{secrets.token_hex(4)}"
    await execute(
        database_url,
        f"""
        create role {role};
        grant usage on schema {schema} to {role};
        grant select, insert on {table.name} to {role};
        alter table {table.name} enable row level security;
        create policy small on {table.name} to {role} using (n < 10);
        {table.insert(99)}
        """,
    )
    yield role
    await execute(database_url, f"drop owned by {role}; drop role {role}")


@pytest.mark.parametrize("sees_the_schema", [True, False])
async def test_a_step_may_take_a_role_that_row_level_security_limits(
    serve, table, tenant, at_commit, schema, sees_the_schema
):
    async def write():
        db, count = context.current().db, f"select count(*) from {table.name}"
        await sql(f"set local role {tenant}")
        await sql(table.insert(1))
        visible = await (db.fetchval(count) if hasattr(db, "fetchval") else db.scalar(text(count)))
        if not sees_the_schema:
            await sql("set local role none")
            await sql(f"revoke usage on schema {schema} from {tenant}")
            await sql(f"set local role {tenant}")
        return visible

    flow = flow_of(write)
    assert await (await serve(flow)).run(flow(), timeout=PATIENCE) == 1
    assert await table.rows() == [1, 99]
    assert (await at_commit())[0] == tenant


@pytest.mark.parametrize("kind", ["scoped", "no autobegin"])
async def test_a_scoped_session_and_one_without_autobegin_serve_transactional_steps(
    table, database_url, open_engine, stack, kind
):
    async def write():
        await sql(table.insert(1))

    flow, maker = flow_of(write), await stack.enter_async_context(sessions(database_url))
    maker.configure(autobegin=kind == "scoped")
    session = async_scoped_session(maker, asyncio.current_task) if kind == "scoped" else maker
    await (await open_engine(flow, session=session)).run(flow(), timeout=PATIENCE)
    assert await table.rows() == [1]
