import asyncio

import pytest

from everystep import step


class Gate:
    """Holds a step open until the test lets it go."""

    def __init__(self):
        self.entered = asyncio.Event()
        self.opened = asyncio.Event()

    async def pass_through(self):
        self.entered.set()
        await self.opened.wait()


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
def done():
    """What `note` has really executed, in order."""
    return []


@pytest.fixture
def note(done):
    @step
    async def note(what):
        done.append(what)
        return what

    return note


@pytest.fixture
def fail():
    @step
    async def fail(message="no"):
        raise ValueError(message)

    return fail
