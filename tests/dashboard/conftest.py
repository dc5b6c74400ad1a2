import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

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
