"""Workflows that leave runs in the states that an operator meets."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from support.ledger import Ledger

from everystep import (
    Limit,
    Retry,
    answering,
    child,
    context,
    once,
    parallel,
    receive,
    saga,
    sleep,
    step,
    workflow,
)

MARKUP = "<img src=x onerror=alert(1)>\x1b[31m\u202e"
MARKUP_AS_SHOWN = r"<img src=x onerror=alert(1)>\x1b[31m\u202e"


@step
async def echo(value):
    return value


@step
async def fail_unless_up(message="down"):
    if context.current().resources != "up":
        raise ConnectionError(message)


@step(timeout=0.01)
async def charge_card():
    if context.current().resources != "up":
        await asyncio.Event().wait()
    return "charged"


@workflow
async def dash_checkout():
    receipt = await once("charge", charge_card)
    await sleep("cool-off", timedelta(hours=1))
    return receipt


@workflow
async def dash_listener():
    return await receive("approval")


@workflow
async def dash_echo(value):
    return await echo(value, everystep_id="echo")


@workflow
async def dash_outage():
    await fail_unless_up()


@workflow
async def dash_markup(text):
    context.current().publish(text)
    await parallel(step(text, echo, text), child("child", dash_echo(text), id=f"{text}/child"))
    await fail_unless_up(text)


@workflow
async def dash_trip():
    async with saga() as legs:

        async def fly():
            await legs.run("flight", echo(1), undo=echo(-1))
            await echo(2, everystep_id="seats")

        await parallel(fly(), legs.run("hotel", echo(3), undo=echo(-3)), everystep_id="book")
        await sleep("hold", timedelta(days=3))
        await legs.run("pay", fail_unless_up())


@workflow
async def dash_bad_undo():
    async with saga() as legs:
        await legs.run("seat", echo(1), undo=fail_unless_up())
        raise ValueError("no")


@workflow
async def dash_loop(turns):
    for turn in range(turns):
        await echo(turn, everystep_id="turn")


# The rest are for a worker process, whose steps write what they did in a ledger.


@dataclass
class Approval:
    amount: int
    speed: Literal["standard", "express"] = "standard"
    note: str | None = None


@dataclass
class Receipt:
    id: str


def note(what):
    here = context.current()
    Ledger(here.resources).write([here.run_id, what, here.idempotency_key])


@step
async def act(what):
    note(what)


@step(timeout=0.01)
async def pay(what) -> Receipt:
    note(what)
    await asyncio.Event().wait()


@step(retry=Retry(150, delay=0))
async def never_works():
    raise ConnectionError(f"attempt {context.current().attempt}")


@workflow
async def live_approval():
    async with saga() as legs:
        await legs.run("book", act("book"), undo=act("refund"))
        approval = await receive("approval", Approval)
    return [approval, await receive("shipment")]


@workflow
async def live_payment():
    return await once("pay", pay, "pay")


@workflow
async def live_payments():
    await parallel(once("rent", pay, "rent"), once("fee", pay, "fee"), everystep_id="nightly-bills")


@workflow
async def live_parent(id):
    await child("payment", live_payment(), id=id)


@workflow
async def live_failure(undone=False):
    async with saga() as legs:
        if undone:
            await legs.run("book", act("book"), undo=act("refund"))
        await act("try", everystep_id="try")
        await step("reserve-stock", fail_unless_up, "no stock")


@workflow(timeout=0.2)
async def live_slow():
    await sleep("cool-off", 3600)


@workflow
async def live_stuck():
    async def upload():
        context.current().heartbeat()
        await asyncio.Event().wait()

    await step("upload", upload)


@workflow
async def live_cart(city):
    here = context.current()
    here.tag(city=city)

    async def add(item: str):
        await act(item, everystep_id="reserve")
        here.set("last", item)
        return f"added {item}"

    async with answering("add", add), asyncio.TaskGroup() as tasks:
        tasks.create_task(receive("checkout"), name="wait")


@workflow
async def live_timer():
    await sleep("nap", 3600)


@workflow
async def live_large():
    return await step("export", lambda: "x" * 5_000_000)


@workflow
async def live_retries():
    await never_works(everystep_id="call")


@workflow(limit=Limit(2, name="stripe"))
async def live_limited():
    await act("charge")


@workflow(queue="gpu")
async def live_render():
    await act("render")


@step
async def quote():
    note("quote")
    here = context.current()
    return sum(row[:2] == [here.run_id, "quote"] for row in Ledger(here.resources).read())


@workflow
async def live_order():
    await once("charge", act, "charge")
    price = await step("quote", quote)
    await step("mail", act, "mail")
    return price


LIVE = [
    *(live_approval, live_payment, live_payments, live_parent, live_failure, live_slow),
    *(live_stuck, live_timer, live_large, live_retries, dash_echo, dash_markup, live_cart),
    *(live_limited, live_render, live_order),
]
