import asyncio
import secrets

import httpx
import pytest
import pytest_asyncio
from dashboard.dashboard_site import open_site
from playwright.async_api import async_playwright
from starlette.applications import Starlette
from starlette.routing import Mount
from support.programs import require
from support.sql import execute

from everystep.dashboard import create_app, serve


@pytest.fixture
def settled(sandbox):
    """Start a run, and let it get as far as it can."""

    async def start(call, id="run"):
        handle = await sandbox.start(call, id=id)
        await sandbox.settle()
        return handle

    return start


@pytest.fixture
def mounted(sandbox):
    """A client of the dashboard, mounted under a prefix in an app of its own."""

    def connect(authorize):
        app = Starlette(routes=[Mount("/ops/flows", create_app(sandbox, authorize=authorize))])
        return httpx.AsyncClient(
            transport=httpx.ASGITransport(app),
            base_url="http://app.test/ops/flows/",
            headers={"origin": "http://app.test"},
            follow_redirects=True,
        )

    return connect


@pytest.fixture
async def client(mounted):
    async with mounted(lambda request: True) as opened:
        yield opened


@pytest.fixture
async def standalone(sandbox):
    """The URL, with its token, of a dashboard on a loopback port."""
    ready = asyncio.Queue()
    serving = asyncio.create_task(serve(sandbox, port=0, on_ready=ready.put_nowait))
    yield await ready.get()
    serving.cancel()
    with pytest.raises(asyncio.CancelledError):
        await serving


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    program = require("chromium")
    async with async_playwright() as playwright:
        # Playwright turns off background networking, updates and metrics.
        opened = await playwright.chromium.launch(executable_path=program)
        yield opened
        await opened.close()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(database_url, tmp_path_factory):
    schema = f"test_{secrets.token_hex(6)}"
    async with open_site(database_url, schema, tmp_path_factory.mktemp("site")) as opened:
        yield opened
    await execute(database_url, f"drop schema {schema} cascade")


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A script's error or a breach of the policy fails the test."""
    problems = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    tab = await browser.new_page(viewport={"width": 1280, "height": 720})
    tab.on("console", note)
    tab.on("pageerror", lambda error: problems.append(error))
    yield tab
    await tab.close()
    assert problems == []
