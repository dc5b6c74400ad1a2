import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Iterator

import pytest
import structlog
from support.sql import execute

from everystep.store.embedded import embedded_postgres
from everystep.testing import Sandbox


@pytest.fixture(scope="session")
def database_url() -> Iterator[str]:
    """EVERYSTEP_TEST_URL, or else an embedded server for each pytest process."""
    if url := os.environ.get("EVERYSTEP_TEST_URL"):
        yield url
    else:
        with embedded_postgres("embedded:") as url:
            yield url


@pytest.fixture(autouse=True)
def unconfigured_logs() -> Iterator[None]:
    """The command line configures structlog for the whole process, and with it for later tests."""
    yield
    structlog.reset_defaults()


@pytest.fixture
def schema(database_url: str) -> Iterator[str]:
    """The name of a schema that does not exist yet, and is dropped afterwards."""
    name = f"test_{secrets.token_hex(6)}"
    yield name
    # A loop factory keeps the runner from replacing the loop that pytest-asyncio has set.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(execute(database_url, f"DROP SCHEMA IF EXISTS {name} CASCADE"))


@pytest.fixture
async def sandbox(database_url: str) -> AsyncIterator[Sandbox]:
    """As the fixture that users get, but on the server that the other tests use."""
    async with Sandbox(url=database_url) as opened:
        yield opened
