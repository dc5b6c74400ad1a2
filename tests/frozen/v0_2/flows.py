"""The workflows."""

import asyncio
from contextlib import suppress

import anyio

from everystep import (
    Limit,
    answering,
    cancel,
    child,
    context,
    continue_as,
    now,
    receive,
    send,
    step,
    workflow,
)
from frozen.v0_1.steps import AGES, DAY, act, broken, do, hang, time_out_once
from frozen.v0_1.values import Declined
from frozen.v0_2 import steps
from frozen.v0_2.values import every_value


@workflow
async def echoes(value=None):
    await do("work")
    return value


@workflow
async def waits():
    return await do("before"), await receive("go"), await do("after")


# Tasks and timers


@workflow
async def takes_turns():
    lock, order = asyncio.Lock(), []

    async def take(name, pause):
        async with lock:
            order.append(await step("enter", act, name))
            await asyncio.sleep(pause)
            order.append(await step("leave", act, f"{name} again"))

    async with asyncio.timeout(AGES), asyncio.TaskGroup() as tasks:
        tasks.create_task(take("first", 0))
        tasks.create_task(take("holder", DAY), name="holder")
        tasks.create_task(take("waiter", 0))
    return order


@workflow
async def times_out():
    with suppress(TimeoutError):
        async with asyncio.timeout(DAY):
            await receive("go")
    return await do("gave up")


@workflow
async def timed_a_step_out():
    with suppress(TimeoutError):
        await asyncio.wait_for(hang("slow"), 1)
    return await receive("go"), await do("after")


@workflow
async def tells_time():
    clock = asyncio.get_running_loop().time
    began = clock()
    await asyncio.sleep(0.2)
    await act("digest", slept := clock() - began)  # another time here blocks the run
    await receive("go")
    return slept, clock() - began > DAY, await do("after")


@workflow
async def gathers():
    ended = []

    async def track(call):
        ended.append(await call)

    await asyncio.gather(track(hang("slow")), track(act("fast")))
    return ended, await do("after")


@workflow
async def pipes():
    writer, reader = anyio.create_memory_object_stream(1)

    async def produce():
        with writer:
            await writer.send(await do("early"))
            with anyio.move_on_after(DAY):
                await receive("never")
            await writer.send(await do("late"))

    async with reader, anyio.create_task_group() as tasks:
        tasks.start_soon(produce)
        return [item async for item in reader]


# Talking


@workflow
async def counts():
    total = 0

    async def add(amount: int):
        nonlocal total
        if amount < 0:
            raise Declined(code=51)
        if amount >= 100:
            await receive("approval")
        await step("book", act, f"book {amount}")
        total += amount
        context.current().set("total", total)
        return total

    async with answering("add", add):
        await receive("go")
    return total, await do("after")


@workflow
async def keeps_state():
    here = context.current()
    here.set("stage", "set by the body")  # which no replay may do again
    here.tag(customer="ana")
    await steps.set_stage()
    return await child("inherits", waits(), id="heir"), await do("after")


@workflow
async def tells_others():
    await send("told", "news", "once")
    await cancel("dismissed")
    return await receive("go"), await do("after")


@workflow
async def account(balance=0):
    for _ in range(2):
        if not (amount := await receive("deposit", int)):
            return balance
        context.current().set("balance", balance := balance + amount)
    await continue_as(account(balance))


@workflow
async def indexes(text):
    if text == "slow":
        await receive("go")
    return await act(text)


# Long steps


@workflow
async def exports(fails=False):
    return await steps.export(fails), await do("after")


@workflow
async def cleans_up():
    try:
        await steps.export(False)
    finally:
        await receive("go")
        await do("clean up")


@workflow
async def streams():
    await steps.stream("ended")
    await steps.stream("open")


# Sharing capacity


@workflow
async def calls(key):
    await steps.call_api(key)


@workflow(limit=steps.API)
async def is_limited(key):
    return await do("work")


@workflow(fair=lambda tenant: tenant, limit=Limit(1))
async def takes_fair_turns(tenant):
    if tenant is None:
        await receive("go")
    return await do("fair turn")


@workflow(fair=lambda tenant: tenant, queue="gpu")
async def renders(tenant):
    return await do("render")


@workflow
async def ticks(pauses=False):
    if pauses:
        await receive("go")
    return context.current().scheduled_at


# Repair


@workflow
async def stamps():
    await now()


@workflow
async def invoices():
    await do("reserve")
    context.current().set("paid", paid := await receive("paid"))
    return paid, await do("tax"), await child("stamp", stamps()), await receive("go")


@workflow
async def overwrites_state(has_continued=False):
    if not has_continued:
        context.current().set("stage", "continued")
        await continue_as(overwrites_state(True))
    try:
        await step("broken", broken, "broken")
    except Declined:
        context.current().set("stage", "declined")


@workflow
async def fails():
    return await broken("broken")


@workflow
async def wires():
    wired = await time_out_once("wire", everystep_id="wire")
    return wired, await receive("go"), await do("after")


# Payloads


@workflow
async def keeps_samples(given):
    made = await steps.make_samples()
    for value in every_value():  # another digest here blocks the run
        await act("digest", value)
    return given, made, await receive("go"), await do("after")


@workflow
async def keeps_scans(given):
    context.current().set("scan", given)
    made = await steps.make_scan(2)
    return repr((given, made, await receive("go"), await receive("unread"))), await do("after")


@workflow
async def keeps_secrets(given):
    await act("digest", given)
    sent = await receive("go")
    return given.get_secret_value(), sent.get_secret_value(), await do("after")


ALL = [each for each in list(globals().values()) if hasattr(each, "__everystep__")]
ALL = [each for each in ALL if each.__module__ == __name__]
