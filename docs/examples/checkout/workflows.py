"""Charge the card, wait for the warehouse, and refund if nothing ships."""

from datetime import timedelta

from checkout.shop import Address, CardDeclined, Order, Payments, Shipment
from everystep import Cancelled, Retry, answering, context, receive, saga, step, workflow


class NotShipped(Exception):
    pass


class BadAddress(Exception):
    pass


def payments() -> Payments:
    provider: Payments = context.current().resources
    return provider


@step(retry=Retry(5, on=(ConnectionError, TimeoutError)), timeout=30)
async def charge(order: Order) -> None:
    # A step may run again after a crash. Its key stays the same, so the card is charged once.
    await payments().charge(order, key=context.current().idempotency_key)


@step
async def refund(order: Order) -> None:
    await payments().refund(order)


@step(transaction=True)
async def close(order: Order, status: str) -> None:
    update = "update shop.orders set status = $2, address = $3 where id = $1"
    await context.current().db.execute(update, order.id, status, order.address)


@step
async def verify(address: Address) -> str:
    """A real shop would ask its carrier."""
    if not any(character.isdigit() for character in address.text):
        raise BadAddress("an address needs a house number")
    return " ".join(address.text.split())


def report(status: str) -> None:
    context.current().set("status", status)
    context.current().publish(status)


@workflow
async def checkout(order: Order) -> str:
    async def change_address(new: Address) -> str:
        order.address = await verify(new, everystep_id="verify")
        context.current().set("address", order.address)
        return order.address

    context.current().set("address", order.address)
    try:
        async with saga() as legs, answering("address", change_address):
            # A broken connection may hide a charge that went through, so that is refunded too.
            await legs.run("charge", charge(order), undo=refund(order), in_doubt=ConnectionError)
            report("charged")
            shipment = await receive("shipment", Shipment, timeout=timedelta(days=3))
            if shipment.tracking is None:
                raise NotShipped(order.id)
        status = "shipped"
    except CardDeclined:
        status = "declined"
    except (NotShipped, ConnectionError, TimeoutError, Cancelled):
        status = "refunded"
    await close(order, status, everystep_id="close")
    report(status)
    return status
