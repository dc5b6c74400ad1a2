"""`tx=` on `start` and `send`."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest
from service_kit import PATIENCE, run_sql, sessions
from sqlalchemy.ext.asyncio import async_scoped_session
from support.runs import reaches
from support.sql import connect, fetchval
from support.workers import until

from everystep import RunConflict, RunFinished, RunNotFound, child, receive, workflow
from everystep.worker import poller


@workflow
async def echo(value):
    return value


@workflow
async def listen():
    return await receive("word")


@workflow
async def adopt(id):
    return await child("echo", echo(1), id=id)


class RollBack(Exception):
    pass


@pytest.fixture(params=["asyncpg", "session"])
async def begin(request, database_url, stack):
    """`async with begin() as tx:` commits, unless `RollBack` is raised."""
    maker = await stack.enter_async_context(sessions(database_url))

    @asynccontextmanager
    async def begin():
        with suppress(RollBack):
            if request.param == "session":
                async with maker.begin() as session:
                    yield session
            else:
                async with connect(database_url) as connection, connection.transaction():
                    yield connection

    return begin


@pytest.fixture
async def engine(table, open_engine):
    return await open_engine(echo, listen, adopt)


async def someone_waits_for_a_lock(url):
    locks = await fetchval(url, "select coalesce(to_regclass('citus_locks')::text, 'pg_locks')")
    statement = f"select count(*) from {locks} where not granted and locktype = 'transactionid'"
    await until(lambda: fetchval(url, statement))


async def test_a_run_exists_exactly_if_the_transaction_commits(engine, begin, table):
    async with begin() as tx:
        dropped = await engine.start(echo(1), tx=tx)
        await run_sql(tx, table.insert(1))
        raise RollBack
    async with begin() as tx:
        kept = await engine.start(echo("$1 :p2 \0 '"), tx=tx)
        await run_sql(tx, table.insert(2))
        assert await engine.list() == []
    assert await kept.result(PATIENCE) == "$1 :p2 \0 '"
    assert await table.rows() == [2]
    with pytest.raises(RunNotFound):
        await dropped.result()


async def test_an_event_exists_exactly_if_the_transaction_commits(engine, begin):
    handle = await engine.start(listen())
    await reaches(handle, "parked")
    async with begin() as tx:
        await handle.send("word", "dropped", id="one", tx=tx)
        raise RollBack
    async with begin() as tx:
        await handle.send("word", "kept", id="one", tx=tx)
    assert await handle.result(PATIENCE) == "kept"


async def test_a_commit_wakes_a_worker_without_waiting_for_its_poll(
    open_engine, begin, monkeypatch
):
    monkeypatch.setattr(poller, "POLL_WITH_HINTS", 3600)
    engine = await open_engine(listen)
    for n in range(2):
        async with begin() as tx:
            handle = await engine.start(listen(), tx=tx)
        await reaches(handle, "parked")
        async with begin() as tx:
            await handle.send("word", n, tx=tx)
        assert await handle.result(PATIENCE) == n


async def test_a_run_and_its_first_event_commit_together(engine, begin):
    async with begin() as tx:
        handle = await engine.start(listen(), tx=tx)
        await handle.send("word", "early", tx=tx)
    assert await handle.result(PATIENCE) == "early"


async def test_a_refusal_leaves_the_callers_transaction_usable(engine, begin, table):
    await engine.run(echo(1), id="taken")
    async with begin() as tx:
        attached = await engine.start(echo(1), id="taken", tx=tx)
        with pytest.raises(RunConflict):
            await engine.start(echo(2), id="taken", tx=tx)
        with pytest.raises(RunFinished):
            await attached.send("word", tx=tx)
        with pytest.raises(RunNotFound):
            await engine.handle("nobody").send("word", tx=tx)
        await run_sql(tx, table.insert(1))
    assert await table.rows() == [1]


async def test_an_open_send_stalls_not_even_its_own_run(engine, begin):
    handle = await engine.start(listen())
    async with begin() as tx:
        await handle.send("word", "slow", tx=tx)
        await handle.send("word", "quick")
        assert await handle.result(PATIENCE) == "quick"
        assert await engine.purge(0) == 0


@pytest.mark.parametrize("commits", [True, False])
async def test_an_id_in_an_open_transaction_stalls_only_those_who_want_it(
    engine, begin, database_url, commits
):
    async with begin() as tx:
        await engine.start(echo(1), id="held", tx=tx)
        rival = asyncio.create_task(engine.run(echo(1), id="held"))
        parent = await engine.start(adopt("held"))
        await someone_waits_for_a_lock(database_url)
        assert await asyncio.gather(*(engine.run(echo(n)) for n in range(5))) == [0, 1, 2, 3, 4]
        assert engine.healthy
        assert not rival.done()
        if not commits:
            raise RollBack
    assert await rival == await parent.result(PATIENCE) == 1


async def test_an_event_id_in_an_open_transaction_stalls_only_its_repeats(
    open_engine, database_url
):
    engine = await open_engine(echo, listen, pool_size=2, outage_timeout=3 * PATIENCE)
    handle = await engine.start(listen())
    async with connect(database_url) as tx, tx.transaction():
        await handle.send("word", "first", id="held", tx=tx)
        repeats = asyncio.gather(*(handle.send("word", "again", id="held") for _ in range(2)))
        await someone_waits_for_a_lock(database_url)
        async with asyncio.timeout(PATIENCE / 4):
            assert await engine.run(echo(1), id="other") == 1
            assert (await engine.handle("other").info()).status == "done"
    await repeats
    assert await handle.result(PATIENCE) == "first"


async def test_what_is_not_an_open_transaction_is_refused(engine, database_url):
    async with connect(database_url) as connection:
        with pytest.raises(ValueError, match="needs an open transaction"):
            await engine.start(echo(1), tx=connection)
    with pytest.raises(TypeError, match=r"not a str\. "):
        await engine.start(echo(1), tx="postgresql://me:secret@db")
    async with sessions(database_url, isolation_level="AUTOCOMMIT") as maker, maker() as session:
        with pytest.raises(ValueError, match="autocommits"):
            await engine.start(echo(1), tx=session)
    assert await engine.list() == []


@pytest.mark.parametrize("autobegin", [True, False])
@pytest.mark.parametrize("scoped", [True, False])
async def test_any_kind_of_session_decides_whether_the_run_exists(
    engine, database_url, stack, scoped, autobegin
):
    maker = await stack.enter_async_context(sessions(database_url))
    maker.configure(autobegin=autobegin)
    tx = async_scoped_session(maker, asyncio.current_task) if scoped else maker()
    if not autobegin:
        with pytest.raises(ValueError, match="needs an open transaction"):
            await engine.start(listen(), tx=tx)
    for id, end in ("dropped", tx.rollback), ("kept", tx.commit):
        if not autobegin:
            await tx.begin()
        handle = await engine.start(listen(), id=id, tx=tx)
        await handle.send("word", id, tx=tx)
        await end()
    assert await handle.result(PATIENCE) == "kept"
    assert [run.id for run in await engine.list()] == ["kept"]
