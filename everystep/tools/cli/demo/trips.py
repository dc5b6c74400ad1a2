"""The demo's application: a trip booking, with suppliers that note every call they get."""

import asyncio
import os
from collections import Counter
from datetime import timedelta
from pathlib import Path

from everystep import Engine, Retry, context, parallel, receive, saga, step, workflow

FOLDER_VARIABLE = "EVERYSTEP_DEMO_FOLDER"
HOME = "Berlin"
SOLD_OUT = {("Lisbon", HOME)}
PRICES = {"hotel": 240, "outbound": 120, "return": 135}


class SoldOut(Exception):
    """A flight has no seats left."""


class Suppliers:
    """The outside world. It is kept in files, apart from the database and from any worker."""

    def __init__(self, folder: Path) -> None:
        self._calls = folder / "calls"
        self._recovered = folder / "recovered"

    def note(self, call: str) -> None:
        with self._calls.open("a") as file:
            file.write(f"{call}\n")

    def calls(self) -> Counter[str]:
        return Counter(self._calls.read_text().splitlines() if self._calls.exists() else ())

    def recover(self) -> None:
        self._recovered.touch()

    async def hang_until_recovered(self) -> None:
        while not self._recovered.exists():
            await asyncio.sleep(0.02)


async def call_supplier(call: str) -> Suppliers:
    suppliers: Suppliers = context.current().resources
    suppliers.note(call)
    await asyncio.sleep(0.04)
    return suppliers


@step
async def get_quote(item: str) -> int:
    suppliers = await call_supplier(f"quote {item}")
    if item == "return":
        await suppliers.hang_until_recovered()
    return PRICES[item]


@step
async def book_hotel(city: str) -> str:
    await call_supplier(f"book a hotel in {city}")
    return f"room in {city}"


@step
async def cancel_booking(booking: str) -> str:
    await call_supplier(f"cancel the {booking}")
    return f"cancelled the {booking}"


@step(retry=Retry(3, on=ConnectionError))
async def reserve_seat(origin: str, destination: str) -> str:
    await call_supplier(f"reserve a seat {origin}-{destination}")
    if (origin, destination) in SOLD_OUT:
        raise SoldOut(f"no seats from {origin} to {destination}")
    return f"seat {origin}-{destination}"


@workflow
async def book_flight(origin: str, destination: str) -> str:
    return await step("reserve-seat", reserve_seat, origin, destination)


@workflow
async def book_trip(city: str) -> dict[str, object]:
    prices = await parallel(
        step("hotel", get_quote, "hotel"),
        step("outbound", get_quote, "outbound"),
        step("return", get_quote, "return"),
        everystep_id="quotes",
    )
    async with saga() as legs:
        room = await legs.run("hotel", book_hotel(city), undo=cancel_booking)
        out = await legs.run("outbound", book_flight(HOME, city), undo=cancel_booking)
        await receive("approval", timeout=timedelta(days=3))
        back = await legs.run("return", book_flight(city, HOME), undo=cancel_booking)
    return {"price": sum(prices), "bookings": [room, out, back]}


@step(once=True, timeout=0.2)
async def pay_back(amount: int) -> None:
    await call_supplier(f"refund {amount}")
    await asyncio.sleep(60)  # the bank never answers


@step(retry=Retry(3, on=ConnectionError, delay=0.1))
async def find_payment(trip: str) -> int:
    await call_supplier(f"find the payment for {trip}")
    if context.current().attempt == 1:
        raise ConnectionError("the bank closed the connection")
    return sum(PRICES.values())


@workflow
async def refund_trip(trip: str) -> None:
    """It blocks, since nobody knows whether the bank has paid."""
    amount = await step("find-payment", find_payment, trip)
    await step("pay-back", pay_back, amount)


@step
async def scan_fares(pages: int) -> int:
    for page in range(1, pages + 1):
        context.current().publish({"page": page, "of": pages})
        await asyncio.sleep(2)
    return pages


@workflow
async def refresh_fares(pages: int) -> int:
    return await step("scan-fares", scan_fares, pages)


def engine() -> Engine:
    """For `everystep worker`. With a short lease, a dead worker's runs are soon taken over."""
    suppliers = Suppliers(Path(os.environ[FOLDER_VARIABLE]))
    return Engine(resources=suppliers, lease=1, drain_timeout=0)
