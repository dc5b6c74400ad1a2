"""Workflows that leave runs in the states that an operator meets."""

import asyncio
from datetime import timedelta

from everystep import child, context, once, parallel, receive, saga, sleep, step, workflow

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
