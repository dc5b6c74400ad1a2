import asyncio
import signal
import sys
from urllib.parse import urlsplit

import asyncpg
import fastapi
import httpx
import pytest
from dashboard.dashboard_flows import dash_listener
from dashboard.dashboard_site import manuals_app
from starlette.responses import RedirectResponse
from starlette.routing import Mount

from everystep import EverystepError
from everystep.dashboard import create_app, serve
from everystep.tools.dashboard import app as dashboard_app

FORCE = {"params": {"id": "run"}, "data": {"force": "on"}}
PROGRAM = """
import asyncio, sys
from everystep import Engine
from everystep.dashboard import serve

async def main():
    async with Engine(sys.argv[1], schema=sys.argv[2], workflows=[]) as engine:
        await serve(engine, port=0, on_ready=lambda url: print(url, flush=True))
    print("closed")

asyncio.run(main())
"""


def visitor(url):
    origin = f"http://{urlsplit(url).netloc}"
    return httpx.AsyncClient(
        base_url=origin, headers={"origin": origin}, follow_redirects=True, trust_env=False
    )


async def test_without_the_token_nothing_is_shown_or_changed(standalone, settled):
    handle = await settled(dash_listener())
    assert standalone.startswith("http://127.0.0.1:")
    async with visitor(standalone) as client:
        for path in "/", "/runs", "/run?id=run", "/static/live.js", "/?token=", "/?token=wröng":
            assert (await client.get(path)).status_code == 403
        assert (await client.post("/cancel", **FORCE)).status_code == 403
    assert (await handle.info()).status == "parked"


async def test_the_token_moves_from_the_address_to_a_cookie(standalone, settled):
    handle = await settled(dash_listener())
    async with visitor(standalone) as client:
        response = await client.get(standalone.replace("/?", "/run?id=run&"))
        assert (response.status_code, response.url.raw_path) == (200, b"/run?id=run")
        assert "HttpOnly" in response.history[0].headers["set-cookie"]
        assert (await client.post("/cancel", **FORCE)).status_code == 200
    assert (await handle.info()).status == "cancelled"


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"origin": "null"},
        {"origin": "http://other.test"},
        {"origin": "http://app.test:81"},
        {"origin": "http://app.test.other.test"},
        {"origin": "http://app.test", "sec-fetch-site": "same-site"},
    ],
)
async def test_an_action_from_a_foreign_origin_changes_nothing(client, settled, headers):
    handle = await settled(dash_listener())
    del client.headers["origin"]
    assert (await client.post("cancel", headers=headers, **FORCE)).status_code == 403
    assert (await handle.info()).status == "parked"


async def test_an_action_works_behind_a_proxy_that_rewrites_the_host(client, settled):
    handle = await settled(dash_listener())
    headers = {"origin": "https://public.test", "sec-fetch-site": "same-origin"}
    await client.post("cancel", headers=headers, **FORCE)
    assert (await handle.info()).status == "cancelled"


async def test_a_get_never_acts(client, settled):
    handle = await settled(dash_listener())
    assert (await client.get("cancel?id=run&force=on")).status_code == 405
    assert (await handle.info()).status == "parked"


@pytest.mark.parametrize("verdict", [False, None, "no"])
async def test_only_true_lets_a_request_in(mounted, verdict):
    async with mounted(lambda request: verdict) as client:
        assert (await client.get("runs")).status_code == 403


async def test_authorize_may_be_async_and_answer_for_itself(mounted):
    async def authorize(request):
        return request.method == "GET" or RedirectResponse("/login", 303)

    async with mounted(authorize) as client:
        assert (await client.get("runs")).status_code == 200
        refused = await client.post("cancel", follow_redirects=False, **FORCE)
    assert refused.headers["location"] == "/login"


@pytest.mark.parametrize("is_mounted", [True, False])
async def test_an_http_exception_from_authorize_is_the_response(sandbox, is_mounted):
    def authorize(request):
        raise fastapi.HTTPException(401, {"login": "/sso"}, {"www-authenticate": "Bearer"})

    app = create_app(sandbox, authorize=authorize)
    if is_mounted:
        app = fastapi.FastAPI(routes=[Mount("/", app)])
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        response = await client.get("http://app.test/runs")
    assert (response.status_code, response.json()) == (401, {"detail": {"login": "/sso"}})
    assert response.headers["www-authenticate"] == "Bearer"


async def test_the_manuals_example_works_as_written(sandbox, monkeypatch):
    monkeypatch.setenv("DASHBOARD_PASSWORD", "open sesame")
    transport = httpx.ASGITransport(manuals_app(sandbox))
    async with httpx.AsyncClient(transport=transport, follow_redirects=True) as client:
        for login, status in (None, 401), (("ops", "ü"), 401), (("ops", "open sesame"), 200):
            assert (await client.get("http://app.test/runs", auth=login)).status_code == status


async def test_a_refresh_names_the_database_when_that_does_not_answer(client, sandbox, monkeypatch):
    monkeypatch.setattr(dashboard_app, "_REFRESH_SECONDS", 0.05)
    connection = await asyncpg.connect(sandbox.url)
    await connection.execute(f"begin; lock table {sandbox.schema}.schedules")
    response = await client.get("schedules", headers={"x-refresh": "1"})
    await connection.close()
    assert (response.status_code, "database does not answer" in response.text) == (503, True)


async def test_mounting_needs_a_callback(sandbox):
    with pytest.raises(TypeError, match="authorize must be a function"):
        create_app(sandbox, authorize=None)


async def test_every_answer_carries_a_strict_policy(client):
    for path in "", "runs", "run?id=absent", "absent", "static/base.css":
        policy = (await client.get(path)).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


async def test_a_port_in_use_is_one_plain_error(sandbox, standalone):
    with pytest.raises(EverystepError, match="cannot listen on"):
        await serve(sandbox, port=urlsplit(standalone).port, on_ready=print)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_serving_and_lets_the_engine_close(sandbox, number):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-Werror",
        "-c",
        PROGRAM,
        sandbox.url,
        sandbox.schema,
        stdout=pipe,
        stderr=pipe,
    )
    try:
        url = (await process.stdout.readline()).decode().strip()
        async with visitor(url) as client:
            assert (await client.get(url)).status_code == 200
    finally:
        process.send_signal(number)
        printed = await process.communicate()
    assert (process.returncode, *printed) == (0, b"closed\n", b"")
