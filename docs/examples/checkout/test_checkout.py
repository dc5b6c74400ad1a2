"""The service on a `Sandbox`: a real engine and Postgres, with a clock that tests move."""

from collections.abc import AsyncIterator
from datetime import timedelta
from uuid import uuid4

import asyncpg
import pytest
from httpx import ASGITransport, AsyncClient

from checkout.app import app
from checkout.shop import CARD_LIMIT, TABLES, Order, Payments, Shipment
from checkout.workflows import checkout
from everystep.testing import Sandbox


@pytest.fixture
async def client(sandbox: Sandbox) -> AsyncIterator[AsyncClient]:
    async with asyncpg.create_pool(sandbox.url, min_size=1) as pool:
        await pool.execute(TABLES)
        sandbox.resources = Payments(pool)
        app.state.pool, app.state.engine = pool, sandbox
        async with AsyncClient(transport=ASGITransport(app), base_url="http://shop") as client:
            yield client


async def place(client: AsyncClient, cents: int = 500) -> str:
    id = uuid4().hex
    (await client.post("/orders", json={"id": id, "cents": cents})).raise_for_status()
    return id


async def ship(client: AsyncClient, id: str, tracking: str | None) -> None:
    body, headers = {"tracking": tracking}, {"Delivery-Id": "1"}
    (await client.post(f"/orders/{id}/shipment", json=body, headers=headers)).raise_for_status()


async def charges(id: str) -> list[str]:
    rows = await app.state.pool.fetch("select refunded from shop.charges where order_id = $1", id)
    return ["refunded" if row["refunded"] else "kept" for row in rows]


async def test_an_order_placed_twice_is_charged_once(client: AsyncClient) -> None:
    id = await place(client)
    assert (await client.post("/orders", json={"id": id, "cents": 500})).status_code == 202
    assert (await client.post("/orders", json={"id": id, "cents": 1})).status_code == 409
    await ship(client, id, "1Z999")
    assert (await client.get(f"/orders/{id}/result")).json() == "shipped"
    assert await charges(id) == ["kept"]


async def test_a_declined_card_is_not_charged(client: AsyncClient) -> None:
    id = await place(client, CARD_LIMIT + 1)
    assert (await client.get(f"/orders/{id}/result")).json() == "declined"
    assert await charges(id) == []


async def test_three_silent_days_bring_a_refund(client: AsyncClient, sandbox: Sandbox) -> None:
    id = await place(client)
    await sandbox.advance(timedelta(days=2))
    assert await charges(id) == ["kept"]
    await sandbox.advance(timedelta(days=1))
    assert await charges(id) == ["refunded"]


async def test_a_cancelled_order_is_refunded(client: AsyncClient, sandbox: Sandbox) -> None:
    id = await place(client)
    await sandbox.settle()
    await sandbox.handle(f"order-{id}").cancel()
    assert (await client.get(f"/orders/{id}/result")).json() == "refunded"
    assert await charges(id) == ["refunded"]


async def test_an_unconfirmed_charge_is_refunded(client: AsyncClient, sandbox: Sandbox) -> None:
    class Unanswering(Payments):
        async def charge(self, order: Order, key: str) -> None:
            await super().charge(order, key)
            raise ConnectionResetError

    sandbox.resources = Unanswering(app.state.pool)
    id = await place(client)
    await sandbox.advance(timedelta(minutes=1))
    assert (await client.get(f"/orders/{id}/result")).json() == "refunded"
    assert await charges(id) == ["refunded"]


async def test_a_webhook_that_comes_before_its_order_is_kept(client: AsyncClient) -> None:
    id = uuid4().hex
    await ship(client, id, "1Z999")
    await client.post("/orders", json={"id": id, "cents": 500})
    assert (await client.get(f"/orders/{id}/result")).json() == "shipped"


async def test_the_address_can_be_changed_until_the_order_ships(client: AsyncClient) -> None:
    async def change(text: str) -> int:
        return (await client.put(f"/orders/{id}/address", json={"text": text})).status_code

    id = await place(client)
    assert [await change("1  High Street"), await change("High Street")] == [200, 422]
    await ship(client, id, "1Z999")
    await client.get(f"/orders/{id}/result")
    assert await change("2 Low Street") == 409
    stored = await app.state.pool.fetchval("select address from shop.orders where id = $1", id)
    assert stored == "1 High Street"


async def test_the_status_page_follows_the_order(client: AsyncClient, sandbox: Sandbox) -> None:
    id = await place(client)
    await client.put(f"/orders/{id}/address", json={"text": "1 High Street"})
    await sandbox.settle()
    page = {"status": "charged", "address": "1 High Street"}
    assert (await client.get(f"/orders/{id}")).json() == page
    await sandbox.advance(timedelta(days=3))
    assert (await client.get(f"/orders/{id}")).json() == page | {"status": "refunded"}
    assert (await client.get("/orders/unknown")).status_code == 404


async def test_progress_resumes_after_the_last_event(client: AsyncClient) -> None:
    id = await place(client)
    await ship(client, id, None)
    response = await client.get(f"/orders/{id}/progress", headers={"Last-Event-ID": "1"})
    assert response.text == 'id: 2\ndata: "refunded"\n\n'
    assert (await client.get("/orders/unknown/progress")).status_code == 404


@pytest.mark.usefixtures("client")
async def test_no_crash_charges_a_card_twice(sandbox: Sandbox) -> None:
    orders: list[Order] = []

    def new_order() -> Order:
        orders.append(Order(uuid4().hex, 500))
        return orders[-1]

    events = {"shipment": Shipment("1Z999")}
    await sandbox.crash_everywhere(lambda: checkout(new_order()), events=events)
    assert [await charges(order.id) for order in orders] == [["kept"]] * 3
