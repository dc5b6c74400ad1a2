import asyncio
import gc
import os
import secrets
from collections.abc import AsyncIterator, Iterator

import pytest
import structlog
from support.citus import Citus, require_citus
from support.distributed import Schemas
from support.sql import execute

from everystep import Engine
from everystep.store.embedded import embedded_postgres
from everystep.testing import Sandbox


def pytest_addoption(parser: pytest.Parser) -> None:
    where = "run on a Citus cluster of two nodes, with each test's schema distributed"
    parser.addoption("--distributed", action="store_true", help=where)
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "one_server(reason): skipped with --distributed")
    config.addinivalue_line("markers", "slow: takes several seconds, and runs only with --slow")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in () if config.option.slow else items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="it is slow: pass --slow"))


def pytest_collection_finish() -> None:
    """Every full collection would otherwise go through all the libraries that tests import."""
    gc.collect()
    gc.freeze()


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.config.option.distributed and (mark := item.get_closest_marker("one_server")):
        pytest.skip(mark.args[0])


@pytest.fixture(scope="session")
def citus() -> Iterator[Citus]:
    """A coordinator and two nodes that tests share, and so must not harm."""
    require_citus()
    with Citus() as started:
        yield started


@pytest.fixture(scope="session")
def distributed(request: pytest.FixtureRequest) -> Iterator[Schemas | None]:
    if not request.config.option.distributed:
        yield None
        return
    with Schemas(request.getfixturevalue("citus")) as schemas:
        yield schemas


@pytest.fixture(scope="session")
def database_url(distributed: Schemas | None) -> Iterator[str]:
    """EVERYSTEP_TEST_URL, or else an embedded server for each pytest process."""
    if distributed:
        yield distributed.url
    elif url := os.environ.get("EVERYSTEP_TEST_URL"):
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
def schema(database_url: str, distributed: Schemas | None) -> Iterator[str]:
    """The name of a schema that does not exist yet, and is dropped afterwards.

    With --distributed it exists, and is empty.
    """
    # A loop factory keeps the runner from replacing the loop that pytest-asyncio has set.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        if distributed:
            yield (name := runner.run(distributed.take()))
            runner.run(distributed.give_back(name))
        else:
            yield (name := f"test_{secrets.token_hex(6)}")
            runner.run(execute(database_url, f"DROP SCHEMA IF EXISTS {name} CASCADE"))


@pytest.fixture
async def sandbox(database_url: str) -> AsyncIterator[Sandbox]:
    """As the fixture that users get, but on the server that the other tests use."""
    async with Sandbox(url=database_url) as opened:
        yield opened


@pytest.fixture
async def client(database_url: str, schema: str) -> AsyncIterator[Engine]:
    """An engine that serves no workflow."""
    async with Engine(database_url, schema=schema, workflows=[]) as engine:
        yield engine
