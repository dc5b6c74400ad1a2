"""Real TLS handshakes, asked for by URL and by libpq's variables."""

import asyncio

import pytest
from service_kit import PATIENCE, Tally
from structlog.testing import capture_logs
from support.proxy import Proxy
from support.tls import TlsFront
from support.workers import until

from everystep import DatabaseError, step, workflow

VERIFYING = ["PGCHANNELBINDING=require", "PGSSLROOTCERT=system"]


@pytest.fixture
async def front(database_url, schema, tmp_path, stack):
    """Asks for `schema` before `stack`, so that engines close before it is dropped."""
    return await stack.enter_async_context(TlsFront(database_url, tmp_path))


@pytest.mark.parametrize("setting", VERIFYING)
async def test_a_variable_that_asks_for_verification_gets_it(
    front, open_engine, monkeypatch, setting
):
    monkeypatch.setenv(*setting.split("="))
    with pytest.raises(DatabaseError, match="certificate verify failed"):
        await open_engine(url=front.url)
    monkeypatch.setenv("SSL_CERT_FILE", front.root)  # OpenSSL's name for the system's roots
    front.show("elsewhere.example")
    with pytest.raises(DatabaseError, match="mismatch"):
        await open_engine(url=front.url)
    assert front.logins == 0
    front.show()
    assert await (await open_engine(url=front.url)).list() == []


@pytest.mark.parametrize("setting", [*VERIFYING, "PGREQUIRESSL=1"])
async def test_a_variable_that_asks_for_tls_never_gets_plain_text(
    database_url, open_engine, stack, monkeypatch, setting
):
    proxy = await stack.enter_async_context(Proxy(database_url))
    monkeypatch.setenv(*setting.split("="))
    with pytest.raises(DatabaseError, match="SSL"):
        await open_engine(url=proxy.url.split("?")[0])


async def test_a_missing_certificate_file_is_named(front, open_engine):
    with pytest.raises(DatabaseError, match=r"no such file: sslrootcert=gone\.pem"):
        await open_engine(url=f"{front.url}?sslmode=verify-full&sslrootcert=gone.pem")


async def test_a_bad_certificate_is_an_outage_that_repeats_no_step(front, open_engine):
    tally, began, cut = Tally(), asyncio.Event(), asyncio.Event()

    @step
    async def work():
        began.set()
        await cut.wait()
        return tally.next()

    @workflow
    async def flow():
        return await work()

    engine = await open_engine(
        flow, url=f"{front.url}?sslmode=verify-full&sslrootcert={front.root}"
    )
    handle = await engine.start(flow())
    await began.wait()
    with capture_logs() as logs:
        front.show(trusted=False)
        cut.set()
        calls = asyncio.gather(engine.start(flow()), engine.list())
        await until(lambda: not engine.healthy)
        await asyncio.sleep(0.5)
        assert not engine.healthy
        await until(lambda: "certificate verify failed" in engine.store.database.last_error)
        front.show()
        second, _ = await calls
        assert [await handle.result(PATIENCE), await second.result(PATIENCE)] == [1, 2]
    assert {log["event"] for log in logs} <= {"database.unavailable", "database.recovered"}
    assert logs[0]["event"] == "database.unavailable"
