import sys

import pytest_asyncio
from deploying import MODULE, App

from everystep.replay import workflows
from everystep.testing import Sandbox


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_sandbox(database_url):
    """One for each file, since creating its schema takes longer than most of these tests."""
    async with Sandbox(url=database_url) as opened:
        yield opened


@pytest_asyncio.fixture(loop_scope="module")
async def app(shared_sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(workflows, "_defined", {})
    monkeypatch.setitem(sys.modules, MODULE, None)
    app = App(shared_sandbox, tmp_path)
    yield app
    await app.clear()
