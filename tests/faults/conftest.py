from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import pytest
from support.proxy import Proxy
from support.workers import Workers

from everystep import Engine
from faults import flows
from faults.flows import Scene


@pytest.fixture
def scene(tmp_path: Path) -> Scene:
    return Scene(tmp_path)


@pytest.fixture
def workers(database_url: str, schema: str, tmp_path: Path) -> Iterator[Workers]:
    """Their lease outlasts any test, unless the test gives another."""
    options = {"url": database_url, "schema": schema, "lease": 600}
    with Workers("faults.flows:WORKFLOWS", tmp_path, **options) as processes:
        yield processes


@pytest.fixture
def engine_at(schema: str, tmp_path: Path) -> Callable[..., Engine]:
    """Builds a worker in this process."""

    def build(url: str, **options) -> Engine:
        usual = {"workflows": flows.WORKFLOWS, "schema": schema, "lease": 600, "drain_timeout": 1}
        return Engine(url, **usual | {"resources": str(tmp_path)} | options)

    return build


@pytest.fixture
async def proxy(database_url: str) -> AsyncIterator[Proxy]:
    async with Proxy(database_url) as opened:
        yield opened
