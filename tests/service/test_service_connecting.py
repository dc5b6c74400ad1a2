"""Wrong URLs, PgBouncer, the readiness probe, and many starts with one id."""

import asyncio
import traceback

import pytest
from service_kit import PATIENCE, Tally, published, results
from support.network import Target
from support.pgbouncer import pgbouncer
from support.proxy import Proxy
from support.runs import reaches
from support.sql import connect
from support.workers import until

from everystep import (
    DatabaseError,
    Engine,
    Limit,
    RunCancelled,
    RunConflict,
    child,
    context,
    parallel,
    receive,
    sleep,
    step,
    workflow,
)

SECRET = "hunter2"


@workflow
async def double(n):
    return 2 * n


async def refusal(url):
    with pytest.raises(DatabaseError) as caught:
        async with Engine(url, workflows=[]):
            pass
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


async def test_a_wrong_password_fails_in_one_line_that_hides_it(database_url):
    with pgbouncer(database_url, auth_type="scram-sha-256") as url:
        target = Target(url)
        target.password = SECRET
        assert "authentication failed" in await refusal(target.through(target.port))


async def test_a_wrong_url_fails_in_one_line_that_hides_the_password(database_url):
    async with Proxy(database_url) as proxy:
        proxy.refusing = True
        where = f"127.0.0.1:{Target(proxy.url).port}"
        assert where in await refusal(f"postgresql://me:{SECRET}@{where}/db")
        assert where in await refusal(f"postgresql://me@{where}/db?password={SECRET}")
        await refusal(f"mysql://me:{SECRET}@{where}/db")
        await refusal(f"postgresql://me:{SECRET}@{where}x/db")
        await refusal(f"postgresql://me:{SECRET}@{where}/db?sslmode=perhaps")


async def test_everything_works_through_pgbouncer(database_url, table, open_engine, stack):
    @step(transaction=True, limit=Limit(2))
    async def write(n):
        await context.current().db.execute(table.insert(n))

    @workflow(limit=Limit(3))
    async def flow(n):
        await parallel(write(n), sleep("moment", 0.01))
        context.current().publish("written")
        return await child("double", double(await receive("number")))

    url = stack.enter_context(pgbouncer(database_url, default_pool_size=4))
    await asyncio.gather(*(open_engine(flow, double, url=url) for _ in range(2)))
    client = await open_engine(url=url)
    await client.schedule("often", double(0), cron="* * * * * *")
    async with connect(url, statement_cache_size=0) as tx, tx.transaction():
        handles = [await client.start(flow(n), tx=tx) for n in range(6)]
        for n, handle in enumerate(handles):
            await handle.send("number", n, tx=tx)
    assert await results(handles) == [0, 2, 4, 6, 8, 10]
    assert await published(handles[0]) == ["written"]
    assert await table.rows() == list(range(6))

    parked = await client.start(flow(6))
    await reaches(parked, "parked")
    await parked.cancel()
    with pytest.raises(RunCancelled):
        await parked.result(PATIENCE)
    await until(lambda: client.list(id_prefix="often@", status="done"))
    assert await client.purge(0) >= 14
    assert client.healthy


async def test_healthy_follows_the_database(database_url, schema):
    async with Proxy(database_url) as proxy:
        engine = Engine(proxy.url, schema=schema, workflows=[double])
        assert not engine.healthy
        async with engine:
            await until(lambda: engine.healthy)
            proxy.refusing = True
            proxy.cut()
            await until(lambda: not engine.healthy)
            proxy.restore()
            await until(lambda: engine.healthy)
        assert not engine.healthy


async def test_a_draining_engine_is_not_healthy(database_url, schema):
    began = asyncio.Event()

    @step
    async def outlast():
        began.set()
        await until(lambda: not engine.healthy)
        return "finished"

    @workflow
    async def flow():
        await outlast()

    async with Engine(database_url, schema=schema, workflows=[flow], lease=60) as engine:
        await engine.start(flow(), id="run")
        await began.wait()
    async with Engine(database_url, schema=schema, workflows=[]) as client:
        assert (await client.handle("run").outcomes())["1"]["result"] == "finished"


async def test_fifty_starts_with_one_id_make_one_run(open_engine):
    tally = Tally()

    @workflow
    async def flow(n):
        return await step("count", tally.next)

    engines = [await open_engine(flow), await open_engine(flow), await open_engine()]
    handles = await asyncio.gather(*(engines[n % 3].start(flow(1), id="one") for n in range(50)))
    assert await results(handles) == [1] * 50
    assert [run.id for run in await engines[0].list()] == ["one"]


async def test_of_rival_inputs_for_one_id_exactly_one_wins(open_engine):
    engines = [await open_engine(double) for _ in range(2)]
    runs = (engines[n % 2].run(double(n), id="one") for n in range(50))
    ends = await asyncio.gather(*runs, return_exceptions=True)
    [(n, result)] = [(n, end) for n, end in enumerate(ends) if not isinstance(end, RunConflict)]
    assert result == 2 * n
