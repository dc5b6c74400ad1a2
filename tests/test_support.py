"""The faults that other tests rely on really happen."""

import asyncio
import time

import asyncpg
import pytest
from support.cluster import Cluster, url_of
from support.pgbouncer import pgbouncer
from support.programs import require
from support.proxy import Proxy
from support.sql import connect, execute, fetchval

LOST = (OSError, asyncpg.PostgresConnectionError, asyncpg.InterfaceError)


@pytest.mark.slow
async def test_commits_survive_a_crash_a_restart_and_a_failover():
    with Cluster() as primary:
        await execute(primary.url, "CREATE TABLE t AS SELECT 1 AS n")
        primary.crash()
        with pytest.raises(OSError):
            await fetchval(primary.url, "SELECT 1")
        primary.start()
        primary.restart()
        with primary.standby() as standby:
            both = url_of(standby, primary)
            await execute(both, "UPDATE t SET n = n + 1")
            primary.crash()
            standby.promote()
            assert await fetchval(both, "UPDATE t SET n = n + 1 RETURNING n") == 3


async def test_pgbouncer_shares_a_server_connection_between_clients(database_url):
    with pgbouncer(database_url, default_pool_size=1) as url:
        async with connect(url) as first, connect(url) as second:
            await first.execute("SET work_mem = '7MB'")
            assert await second.fetchval("SHOW work_mem") == "7MB"


async def test_the_proxy_delays_goes_silent_cuts_and_refuses(database_url):
    async with Proxy(database_url) as proxy, connect(proxy.url) as connection:
        proxy.delay = 0.05
        start = time.monotonic()
        await connection.execute("SELECT 1")
        assert time.monotonic() - start >= 0.1

        proxy.delay = 0
        proxy.silence()
        query = asyncio.create_task(connection.fetchval("SELECT 2"))
        assert not (await asyncio.wait([query], timeout=0.2))[0]
        proxy.restore()
        assert await query == 2

        proxy.cut()
        with pytest.raises(LOST):
            await connection.execute("SELECT 1")
        proxy.refusing = True
        with pytest.raises(LOST):
            await fetchval(proxy.url, "SELECT 1")


@pytest.mark.parametrize("matching", [b"needle", b"INSERT"])
async def test_a_request_whose_reply_is_lost_is_committed(database_url, schema, matching):
    await execute(database_url, f"CREATE SCHEMA {schema} CREATE TABLE t (word text)")
    async with Proxy(database_url) as proxy:
        lost = proxy.lose_reply(matching)
        with pytest.raises(LOST):
            await execute(proxy.url, f"INSERT INTO {schema}.t VALUES ($1)", "needle")
        assert lost.is_set()
        assert await fetchval(proxy.url, f"SELECT word FROM {schema}.t") == "needle"


def test_a_missing_program_skips_a_test_but_fails_it_in_ci(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    with pytest.raises(pytest.skip.Exception):
        require("no-such-program")
    monkeypatch.setenv("CI", "1")
    with pytest.raises(pytest.fail.Exception):
        require("no-such-program")
