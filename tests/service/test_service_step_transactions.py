"""`@step(transaction=True)`, with each kind of `db`."""

import asyncio
from contextlib import suppress

import asyncpg
import pytest
from service_kit import PATIENCE, Gauge, Tally, published, results, run_sql, sessions
from sqlalchemy import exc
from sqlalchemy.ext.asyncio import AsyncConnection
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from structlog.testing import capture_logs
from support.proxy import Proxy
from support.sql import execute
from support.workers import until

from everystep import (
    DefinitionError,
    Engine,
    EverystepError,
    Limit,
    Retry,
    RunCancelled,
    UnstorableValue,
    context,
    parallel,
    step,
    workflow,
)
from everystep.testing import Sandbox
from everystep.worker import transaction

only_sessions = pytest.mark.parametrize("kind", ["session"])


async def sql(statement):
    await run_sql(context.current().db, statement)


@pytest.fixture(params=["asyncpg", "session"])
def kind(request):
    return request.param


@pytest.fixture
async def serve(kind, table, database_url, open_engine, stack):
    async def serve(flow, url=database_url, **options):
        maker = await stack.enter_async_context(sessions(url)) if kind == "session" else None
        return await open_engine(flow, url=url, session=maker, **options)

    return serve


@pytest.fixture
def run(serve, database_url):
    """Runs a function as the one transactional step of a workflow."""

    async def run(function, url=database_url, **options):
        write = step(transaction=True, **options)(function)

        @workflow
        async def flow():
            return await write()

        return await (await serve(flow, url)).run(flow(), timeout=PATIENCE)

    return run


async def test_writes_appear_only_with_the_outcome(run, table):
    async def write():
        await sql(table.insert(1))
        return await table.rows()

    assert await run(write) == []
    assert await table.rows() == [1]


async def test_a_failed_attempt_leaves_no_writes(run, table):
    async def write():
        await sql(table.insert(attempt := context.current().attempt))
        if attempt < 3:
            raise ConnectionError("of some other service")
        return attempt

    assert await run(write, retry=Retry(3, delay=0)) == 3
    assert await table.rows() == [3]


async def test_an_unstorable_result_leaves_no_writes(run, table):
    async def write():
        await sql(table.insert(1))
        return object()

    with pytest.raises(UnstorableValue):
        await run(write)
    assert await table.rows() == []


async def test_a_timeout_stops_the_query_and_frees_its_locks(run, table, database_url):
    async def write():
        await sql(f"{table.insert(1)} returning pg_sleep(600)")

    with pytest.raises(TimeoutError, match="took over"):
        await run(write, timeout=0.1)
    await execute(database_url, f"begin; lock {table.name}; commit")
    assert await table.rows() == []


async def test_a_step_that_swallows_its_timeout_still_commits_nothing(run, table):
    async def write():
        with suppress(asyncio.CancelledError):
            await sql(table.insert(1))
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError, match="took over"):
        await run(write, timeout=0.1)
    assert await table.rows() == []


async def test_a_steps_own_timeout_on_a_query_is_its_failure(run):
    tally = Tally()

    async def write():
        tally.next()
        await sql("select 1")
        async with asyncio.timeout(0.05):
            await sql("select pg_sleep(600)")

    with pytest.raises(TimeoutError):
        await run(write)
    assert tally["calls"] == 1


async def test_a_swallowed_sql_error_fails_the_step_with_advice(run, table):
    async def write():
        await sql(table.insert(1))
        with suppress(Exception):
            await sql("select 1 / 0")

    with pytest.raises(EverystepError, match=r"'1' caught an SQL error.*savepoint"):
        await run(write)
    assert await table.rows() == []


async def test_a_savepoint_contains_an_sql_error(run, table, kind):
    async def write():
        db = context.current().db
        await sql(table.insert(1))
        with suppress(Exception):
            async with db.begin_nested() if kind == "session" else db.transaction():
                await sql(table.insert(2))
                await sql("select 1 / 0")

    await run(write)
    assert await table.rows() == [1]


async def test_a_deferred_constraint_fails_the_attempt_and_not_the_engine(run, table, database_url):
    await execute(database_url, f"alter table {table.name} add unique (n) initially deferred")
    seen = []

    async def write():
        await sql(table.insert(1))
        await sql(table.insert(context.current().attempt))

    def note(error):
        seen.append(error)
        return True

    await run(write, retry=Retry(2, on=note, delay=0))
    assert [isinstance(e, asyncpg.UniqueViolationError | exc.IntegrityError) for e in seen] == [
        True
    ]
    assert await table.rows() == [1, 2]


@only_sessions
async def test_a_sessions_own_commit_commits_nothing_early(run, table):
    async def write():
        await sql(table.insert(context.current().attempt))
        await context.current().db.commit()
        if context.current().attempt == 1:
            raise LookupError

    await run(write, retry=Retry(2, delay=0))
    assert await table.rows() == [2]


@only_sessions
async def test_objects_added_to_a_session_are_flushed(run, table, schema):
    class Base(DeclarativeBase):
        pass

    class Number(Base):
        __tablename__, __table_args__ = "numbers", {"schema": schema}
        n: Mapped[int] = mapped_column(primary_key=True)

    async def write():
        context.current().db.add(Number(n=7))

    await run(write)
    assert await table.rows() == [7]


@pytest.mark.parametrize("kind", ["asyncpg"])
async def test_a_step_that_ends_its_transaction_is_refused(run):
    async def write():
        await sql("rollback")

    with pytest.raises(EverystepError, match="ended its transaction"):
        await run(write)


@pytest.mark.parametrize("swallows", [False, True])
async def test_a_killed_connection_costs_no_attempt(run, table, swallows):
    tally = Tally()

    async def write():
        await sql(table.insert(tally.next()))
        if tally["calls"] == 1:
            with suppress(Exception if swallows else ()):
                await sql("select pg_terminate_backend(pg_backend_pid())")
        return context.current().attempt

    assert await run(write) == 1
    assert await table.rows() == [2]


async def test_a_step_that_loses_every_connection_fails_in_the_end(run, monkeypatch):
    monkeypatch.setattr(transaction, "MAX_LOST_CONNECTIONS", 3)

    async def write():
        await sql("select pg_terminate_backend(pg_backend_pid())")

    with pytest.raises(EverystepError, match="lost its connection 3 times"):
        await run(write)


async def test_a_commit_whose_reply_is_lost_is_not_repeated(run, table, database_url, stack):
    proxy = await stack.enter_async_context(Proxy(database_url))
    traps = []

    async def write():
        await sql(table.insert(1))
        traps.append(proxy.lose_reply(b"COMMIT"))
        return "written"

    assert await run(write, proxy.url) == "written"
    assert [trap.is_set() for trap in traps] == [True]
    assert await table.rows() == [1]


async def test_more_branches_than_connections_each_commit_or_fail_alone(serve, table):
    @step(transaction=True)
    async def write(n):
        await sql(table.insert(n))
        context.current().publish(n)
        return 1 // (n % 3)

    @workflow
    async def flow():
        ends = await parallel(*(write(n) for n in range(30)), return_exceptions=True)
        return [n for n, end in enumerate(ends) if not isinstance(end, ZeroDivisionError)]

    handle = await (await serve(flow, pool_size=2)).start(flow())
    assert await handle.result(PATIENCE) == await table.rows() == [n for n in range(30) if n % 3]
    assert sorted(await published(handle)) == list(range(30))


async def test_a_limit_is_released_by_a_commit_and_by_a_failure(serve, table):
    gauge = Gauge()

    @step(transaction=True, limit=Limit(1))
    async def write(n):
        with gauge:
            await sql(table.insert(n))
            return 1 // (n % 2)

    @workflow
    async def flow(n):
        with suppress(ZeroDivisionError):
            await write(n)

    engine = await serve(flow)
    await results([await engine.start(flow(n)) for n in range(6)])
    assert (gauge.peak, await table.rows()) == (1, [1, 3, 5])


async def test_a_forced_cancel_from_elsewhere_keeps_the_writes_out(serve, table, open_engine):
    client = await open_engine()
    ended = asyncio.Event()

    @step(transaction=True)
    async def write():
        asyncio.current_task().add_done_callback(lambda _: ended.set())
        await sql(table.insert(1))
        await client.handle(context.current().run_id).cancel(force=True)

    @workflow
    async def flow():
        await write()

    with pytest.raises(RunCancelled):
        await (await serve(flow)).run(flow())
    await ended.wait()
    assert await table.rows() == []


async def test_a_run_started_in_a_steps_transaction_shares_its_fate(serve):
    @step(transaction=True, retry=Retry(2, delay=0))
    async def write():
        current = context.current()
        await engine.start(flow(False), id=f"attempt-{current.attempt}", tx=current.db)
        return 1 // (current.attempt - 1)

    @workflow
    async def flow(outer):
        if outer:
            await write()

    engine = await serve(flow)
    await engine.run(flow(True), id="outer")
    assert [run.id for run in await engine.list()] == ["attempt-2", "outer"]


async def test_a_serializable_step_commits_though_the_lease_is_renewed_meanwhile(
    kind, table, database_url, schema, open_engine, stack
):
    @step(transaction=True)
    async def write():
        if kind == "asyncpg":
            await sql("set transaction isolation level serializable")
        await sql(table.insert(1))
        renewal = f"update {schema}.workers set expires_at = expires_at + interval '1 s'"
        await execute(database_url, renewal)

    @workflow
    async def flow():
        await write()

    maker = await stack.enter_async_context(sessions(database_url, isolation_level="SERIALIZABLE"))
    await (await open_engine(flow, session=maker if kind == "session" else None)).run(flow())
    assert await table.rows() == [1]


async def test_a_crash_on_either_side_of_the_commit_writes_once(kind, table, database_url, stack):
    @step(transaction=True)
    async def write(n):
        await sql(table.insert(n))

    @workflow
    async def flow():
        await write(1)
        await parallel(write(2), write(3))

    maker = await stack.enter_async_context(sessions(database_url)) if kind == "session" else None
    async with Sandbox(url=database_url, session=maker) as sandbox:
        await sandbox.crash_everywhere(flow)
    assert await table.rows() == [1, 1, 1, 2, 2, 2, 3, 3, 3]


async def test_a_session_that_autocommits_is_refused_before_the_step_writes(
    table, database_url, open_engine, stack
):
    @step(transaction=True)
    async def write():
        await sql(table.insert(1))

    @workflow
    async def flow():
        await write()

    maker = await stack.enter_async_context(sessions(database_url, isolation_level="AUTOCOMMIT"))
    with pytest.raises(EverystepError, match="autocommits"):
        await (await open_engine(flow, session=maker)).run(flow())
    assert await table.rows() == []


def test_what_cannot_share_a_transaction_is_refused_at_once():
    with pytest.raises(DefinitionError, match="async_sessionmaker"):
        Engine("embedded:", workflows=[], session=object())
    with pytest.raises(DefinitionError, match="async"):
        step(transaction=True)(lambda: None)


async def test_a_backlog_for_a_sessions_pool_is_no_failure_and_waits_outside_it(
    database_url, open_engine, stack, monkeypatch
):
    waiting, timeouts, connect = Gauge(), [], AsyncConnection.start

    async def watched(self, *args, **kwargs):
        try:
            with waiting:
                return await connect(self, *args, **kwargs)
        except exc.TimeoutError:
            timeouts.append(self)
            raise

    @step(transaction=True)
    async def write():
        return context.current().attempt

    @workflow
    async def flow():
        return await parallel(*(write() for _ in range(6)))

    pool = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 0.01}
    maker = await stack.enter_async_context(sessions(database_url, **pool))
    engine = await open_engine(flow, session=maker, pool_size=2)
    with capture_logs() as logs:
        async with maker.kw["bind"].connect():
            monkeypatch.setattr(AsyncConnection, "start", watched)
            handle = await engine.start(flow())
            await until(lambda: len(timeouts) >= 12)
            assert engine.healthy
        assert list(await handle.result(timeout=PATIENCE)) == [1] * 6
    assert "database.failing" not in [each["event"] for each in logs]
    assert waiting.peak == 2


async def test_as_many_steps_run_at_once_as_a_sessions_pool_allows(
    database_url, open_engine, stack
):
    together = asyncio.Barrier(3)

    @step(transaction=True)
    async def write():
        await together.wait()

    @workflow
    async def flow():
        await parallel(write(), write(), write())

    maker = await stack.enter_async_context(sessions(database_url, pool_size=3))
    await (await open_engine(flow, session=maker, pool_size=1)).run(flow(), timeout=PATIENCE)
