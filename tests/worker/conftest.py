from contextlib import AsyncExitStack

import pytest
from structlog.testing import capture_logs

from everystep import Engine


@pytest.fixture
async def serve(database_url, schema):
    """Opens engines on one schema, and closes them after the test."""
    async with AsyncExitStack() as stack:

        async def serve(*workflows, **options):
            options = {"schema": schema, "drain_timeout": 0, "lease": 60, **options}
            engine = Engine(database_url, workflows=workflows, **options)
            return await stack.enter_async_context(engine)

        yield serve


@pytest.fixture
def logged():
    """Gives the log's events of one name, so far."""
    with capture_logs() as events:
        yield lambda name: [each for each in events if each["event"] == name]
