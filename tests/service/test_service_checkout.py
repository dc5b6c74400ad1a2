"""The checkout example, over real HTTP, under uvicorn with two worker processes."""

import asyncio
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import httpx
import psutil
import pytest
from service_kit import PATIENCE
from support.sql import connect, execute
from support.workers import until

from everystep.tools.lint import findings

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
async def shop_url(database_url):
    name = f"shop_{secrets.token_hex(6)}"
    await execute(database_url, f"create database {name}")
    yield re.sub(r"^(\w+://[^/?]*)[^?]*", rf"\1/{name}", database_url)
    await execute(database_url, f"drop database {name} with (force)")


@pytest.fixture
def uvicorn(shop_url):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "checkout.app:app", "--app-dir", EXAMPLES]
        command += ["--workers", "2", "--fd", str(listener.fileno()), "--log-level", "warning"]
        command += ["--timeout-worker-healthcheck", str(PATIENCE)]
        environment = {**os.environ, "EVERYSTEP_URL": shop_url}
        with subprocess.Popen(
            command, env=environment, pass_fds=[listener.fileno()], start_new_session=True
        ) as process:
            yield psutil.Process(process.pid), f"http://127.0.0.1:{listener.getsockname()[1]}"
            os.killpg(process.pid, signal.SIGKILL)


def test_the_example_breaks_no_rule(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    assert findings([import_module("checkout.workflows").checkout]) == []


@pytest.mark.slow
async def test_every_order_is_charged_once_or_refunded_though_a_process_is_killed(
    uvicorn, shop_url, stack
):
    server, address = uvicorn
    no_reuse = httpx.Limits(max_keepalive_connections=0)
    client = httpx.AsyncClient(base_url=address, timeout=PATIENCE, limits=no_reuse, trust_env=False)
    await stack.enter_async_context(client)
    db = await stack.enter_async_context(connect(shop_url))
    await client.get("/ready")
    await until(lambda: db.fetchval("select count(*) = 2 from everystep.workers"))
    expected = {str(n): "shipped" if n % 2 else "refunded" for n in range(8)}

    async def insist(method, path, **options):
        async def answered():
            with suppress(httpx.TransportError):  # it reached the process that was killed
                return (await client.request(method, path, **options)).raise_for_status()

        return await until(answered)

    # The lock holds each charge at the provider. Those of the killed process then take effect
    # with nobody left to record them.
    async with connect(shop_url) as provider, provider.transaction():
        await provider.execute("lock shop.charges in share mode")
        for id in [*expected, *expected]:
            await insist("POST", "/orders", json={"id": id, "cents": 500})
        held = "select count(*) = 8 from pg_locks where not granted and relation = $1"
        charges = await db.fetchval("select 'shop.charges'::regclass::oid")
        await until(lambda: db.fetchval(held, charges))
        for id in expected:
            async with client.stream("GET", f"/orders/{id}/progress") as abandoned:
                assert abandoned.status_code == 200
            with pytest.raises(httpx.ReadTimeout):
                await client.get(f"/orders/{id}/result", timeout=httpx.Timeout(PATIENCE, read=0.02))
        owner = await db.fetchval(
            "select w.pid from everystep.workers w join everystep.runs r on r.owner = w.id"
        )
        [victim] = [each for each in server.children() if each.pid == owner]
        victim.kill()

    for id, status in [*expected.items()] * 2:
        shipment = {"tracking": "1Z999" if status == "shipped" else None}
        await insist("POST", f"/orders/{id}/shipment", json=shipment, headers={"Delivery-Id": id})

    async def ending(id):
        async def ended():
            response = await insist("GET", f"/orders/{id}/result")
            return response.status_code == 200 and response.json()

        return await until(ended), (await insist("GET", f"/orders/{id}/progress")).text

    assert await asyncio.gather(*map(ending, expected)) == [
        (status, f'id: 1\ndata: "charged"\n\nid: 2\ndata: "{status}"\n\n')
        for status in expected.values()
    ]
    books = "select id, status, refunded from shop.orders join shop.charges on order_id = id"
    assert sorted(map(tuple, await db.fetch(books))) == [
        (id, status, status == "refunded") for id, status in expected.items()
    ]
