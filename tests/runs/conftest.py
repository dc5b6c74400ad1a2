import asyncio

import pytest

from everystep import step, workflow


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


@pytest.fixture
def code():
    """What a deploy changes."""
    return {"price": 1}


@pytest.fixture
def price(code, done):
    @step
    async def price():
        done.append("price")
        return code["price"]

    return price


@pytest.fixture
def order(note, price):
    @workflow
    async def order():
        await step("reserve", note, "reserve")
        amount = await step("price", price)
        return await step("charge", note, f"charge {amount}")

    return order
