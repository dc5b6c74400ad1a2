"""Charge the card, wait for the warehouse, and refund if nothing ships."""

from datetime import timedelta

from checkout.shop import CardDeclined, Order, Payments, Shipment
from everystep import Cancelled, Retry, context, receive, saga, step, workflow


class NotShipped(Exception):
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
    update = "update shop.orders set status = $2 where id = $1"
    await context.current().db.execute(update, order.id, status)


@workflow
async def checkout(order: Order) -> str:
    try:
        async with saga() as legs:
            # A broken connection may hide a charge that went through, so that is refunded too.
            await legs.run("charge", charge(order), undo=refund(order), in_doubt=ConnectionError)
            context.current().publish("charged")
            shipment = await receive("shipment", Shipment, timeout=timedelta(days=3))
            if shipment.tracking is None:
                raise NotShipped(order.id)
        status = "shipped"
    except CardDeclined:
        status = "declined"
    except (NotShipped, ConnectionError, TimeoutError, Cancelled):
        status = "refunded"
    await close(order, status, everystep_id="close")
    context.current().publish(status)
    return status
