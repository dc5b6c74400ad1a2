import pytest
from runs.conftest import done, fail, gate, note  # noqa: F401

from everystep import step, workflow


@pytest.fixture
def code():
    """What a deploy changes."""
    return {"price": 1}


@pytest.fixture
def price(code, done):  # noqa: F811
    @step
    async def price():
        done.append("price")
        return code["price"]

    return price


@pytest.fixture
def order(note, price):  # noqa: F811
    @workflow
    async def order():
        await step("reserve", note, "reserve")
        amount = await step("price", price)
        return await step("charge", note, f"charge {amount}")

    return order
