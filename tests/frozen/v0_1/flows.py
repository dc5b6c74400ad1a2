"""The workflows that no deploy changes."""

from contextlib import suppress

import httpx
import pydantic

from everystep import (
    Cancelled,
    Limit,
    RunCancelled,
    UnstorableValue,
    child,
    context,
    continue_as,
    now,
    once,
    parallel,
    race,
    receive,
    saga,
    sequence,
    sleep,
    spawn,
    step,
    workflow,
)
from frozen.v0_1 import steps
from frozen.v0_1.steps import AGES, DAY, act, broken, decline, do, hang
from frozen.v0_1.values import Declined, Order, every_error, every_value, other_arguments


@workflow
async def plain(what="work"):
    return await act(what)


@workflow
async def typed(order: Order):
    return await do("before"), order, await receive("go"), await do("after")


@workflow
async def waits():
    before = await act("unnamed"), await steps.in_thread("in a thread"), (await now()).year
    for turn in range(2):
        await step("turn", act, f"turn {turn}")
    event = await receive("go")
    return before, event, await act("unnamed again"), context.current().outcomes["1"]["result"]


@workflow
async def sleeps(until):
    await do("before")
    await sleep("pause", until)
    return await do("after")


@workflow
async def expires(timeout):
    try:
        return await receive("go", Order, timeout=timeout)
    except TimeoutError:
        return await do("expired")


async def hold():
    async with saga() as legs:
        await legs.run("seat", act("seat"), undo=act("undo seat"))
        return await receive("go")


@workflow(timeout=DAY)
async def overdue():
    return await hold()


@workflow(timeout=AGES)
async def in_time():
    return await hold()


@workflow
async def works():
    return await do("before"), await hang("cut off"), await do("after")


@workflow
async def transacts():
    return await steps.transact("committed"), await steps.transact("rolled back")


@workflow
async def retries(hopeless):
    return await (steps.hopeless if hopeless else steps.flaky)("retried")


@workflow
async def fails():
    return await do("before"), await broken("broken"), await do("after")


@workflow
async def fails_in_fork():
    return await parallel(do("fine"), broken("broken"))


@workflow
async def kills():
    return await do("before"), await steps.kill_worker("deadly")


@workflow
async def wires():
    return await once("wire", hang, "wire"), await do("after")


@workflow
async def wires_slowly():
    return await steps.time_out_once("wire"), await do("after")


@workflow
async def parent(of, id=None):
    call = {"waits": waits, "fails": fails, "plain": plain}[of]()
    return await child("child", call, id=id), await do("after")


@workflow
async def family():
    await spawn(plain("spawned before"))
    early = await child("early", plain("early child"))
    late = await parallel(
        *(child("late", sleeps(DAY + number)) for number in range(3)), everystep_id="all"
    )
    return early, late, await child("last", plain("last child"))


@workflow
async def outlives():
    try:
        await child("child", sleeps(AGES), id="cancelled child")
    except RunCancelled:
        return await receive("go"), await do("after")


@workflow
async def trip():
    async with saga() as legs:
        await legs.run("flight", act("flight"), undo=lambda booking: act(f"undo {booking}"))
        await legs.run("hotel", plain("hotel"), undo=plain("undo hotel"))
        await parallel(*(legs.run("seat", act(f"seat {n}"), undo=act(f"undo {n}")) for n in "a"))
        if await receive("go") == "decline":
            await legs.run("car", decline("car"), undo=act("undo car"))
    return await do("after")


@workflow
async def unwinds(undo, cause="decline"):
    async with saga() as legs:
        await legs.run("first", act("first"), undo=act("undo first"))
        await legs.run("second", act("second"), undo=getattr(steps, undo)("undo second"))
        await legs.run("third", act("third"), undo=act("undo third"))
        if cause == "bug":
            raise AttributeError("a typo")
        await legs.run("fourth", getattr(steps, cause)("fourth"), undo=act("undo fourth"))


@workflow
async def leg_cut_off(needs_result):
    undo = (lambda booking: act(f"undo {booking}")) if needs_result else act("undo leg")
    async with saga() as legs:
        await legs.run("first", act("first"), undo=act("undo first"))
        await legs.run("leg", hang("leg"), undo=undo)


@workflow
async def leg_in_doubt():
    async with saga() as legs:
        await legs.run("first", act("first"), undo=act("undo first"))
        leg = steps.lose_connection("leg")
        await legs.run("leg", leg, undo=lambda id: act(f"undo {id}"), in_doubt=ConnectionError)


@workflow
async def last_leg():
    async with saga() as legs:
        await legs.run("first", act("first"), undo=hang("undo first"))
        await legs.run("last", hang("last"), undo=act("undo last"))


@workflow
async def interleaves():
    """Each step's arguments, and so its digest, depend on the order of all that came before."""
    trace = []

    async def mark(what):
        trace.append(what)
        await act(what, tuple(trace))

    async def leaf(name, gated):
        trace.append(f"{name} begins")
        if gated:
            await hang(name)
        await mark(name + " goes on")
        trace.append(f"{name} ends")

    async def empty(name):
        trace.append(name)

    async def nest(name):
        trace.append(f"{name} begins")
        await parallel(empty(f"{name} 0"), empty(f"{name} 1"), empty(f"{name} 2"), limit=2)
        trace.append(f"{name} forks")
        await parallel(
            leaf(f"{name}x", True), leaf(f"{name}y", name == "a"), limit=1 + (name == "a")
        )
        await mark(f"{name} joins")
        await receive("go")

    async def flat():
        await parallel(empty("c 0"))
        await leaf("c", True)

    await parallel(nest("a"), nest("b"), flat(), empty("d"), everystep_id="outer")
    await mark("all join")
    return trace


@workflow
async def fans_out():
    async def branch(number):
        await act(f"begin {number}")
        return await receive("go", event=f"go {number}"), await do(f"end {number}")

    return await parallel(*map(branch, range(5)), limit=2)


@workflow
async def fork_cut_off():
    branches = sequence(act("a"), hang("b"), act("c")), decline("d"), sleep("pause", DAY)
    results = await parallel(*branches, return_exceptions=True)
    return [str(result) for result in results]


async def cleans_up():
    try:
        await receive("never")
    finally:
        await do("begin cleanup")
        await receive("go")
        await do("end cleanup")


@workflow
async def fails_fast():
    async def culprit():
        await hang("wait")
        await decline("culprit")

    try:
        await parallel(cleans_up(), culprit(), act("never begun"), limit=2, fail_fast=True)
    except Declined as error:
        return error.code, await do("after")


@workflow
async def races(closing):
    return await race("bidding", receive("go"), sleep("closing", closing)), await do("after")


@workflow
async def race_with_cleanup():
    return await race("first", cleans_up(), hang("winner")), await do("after")


@workflow
async def race_won():
    won = await race("first", sleep("slow", AGES), act("winner"))
    return won, await receive("go"), await do("after")


@workflow
async def cancelled_in_fork():
    async with saga() as legs:
        await legs.run("seat", act("seat"), undo=act("undo seat"))
        await parallel(cleans_up(), child("child", in_time()), sleep("pause", AGES))


@workflow
async def cancelled_in_finally():
    try:
        try:
            await hang("train")
        finally:
            await do("stop")
    finally:
        await receive("go")
        await do("report")


@workflow
async def cancelled_in_except():
    try:
        try:
            await hang("train")
            raise Declined(code=1)
        except Declined:
            await do("apologise")
    except Cancelled:
        return await receive("go"), await do("caught")


@workflow(limit=Limit(1, by=lambda site: site))
async def exclusive(site):
    return await do("before"), await receive("go"), await child("inner", shares_slot(site))


@workflow
async def shares_slot(site):
    return await act(f"inside {site}")


@workflow(limit=Limit(1, per=DAY))
async def daily():
    return await do("work")


@workflow
async def limited(name, *arguments):
    return await getattr(steps, name)("limited", *arguments)


@workflow
async def counts(number, events):
    context.current().publish(f"turn {number}")
    await act(f"turn {number}")
    events = [*events, await receive("go")]
    if number < 3:
        await continue_as(counts(number + 1, events))
    return events


@workflow
async def listens():
    await receive("go")
    events = [await receive("news") for _ in range(3)]
    with suppress(TimeoutError):
        events.append(await receive("more", event="news", timeout=0.01))
    return events


@workflow
async def publishes():
    context.current().publish("begun")
    await steps.report("first")
    context.current().publish({"at": "the wait"})
    await receive("go")
    context.current().publish("woken")
    await steps.report("second")


@workflow
async def keeps_values(given):
    made = await steps.make_values()
    for value in every_value() + other_arguments():  # another digest here blocks the run
        await act("digest", value)
    read, unread = await receive("read"), await receive("go") and await receive("unread")
    return [repr(each) == repr(every_value()) for each in (given, made, read, unread)]


@workflow
async def returns_values():
    return every_value()


@workflow
async def keeps_errors():
    caught = []
    for number in range(len(every_error())):
        try:
            await steps.make_error(number)
        except Exception as error:
            parts = [getattr(error, name, None) for name in ("code", "errno", "filename", "start")]
            members = [type(each).__name__ for each in getattr(error, "exceptions", ())]
            caught.append((type(error).__name__, str(error), *filter(None, parts), *members))
    try:
        await steps.make_http_error()
    except httpx.HTTPStatusError as error:
        answer = error.response
        caught.append((str(error.request.url), answer.status_code, answer.headers["retry-after"]))
    try:
        await steps.make_validation_error()
    except pydantic.ValidationError as error:
        caught.append([line["loc"] for line in error.errors()])
    with suppress(UnstorableValue):
        await steps.make_unstorable()
    await receive("go")
    return caught


@workflow
async def keeps_secrets(given):
    login = await steps.make_login()
    await act("digest", given, login)
    await receive("go")
    secrets = given, login.password, await receive("secret")
    return [len(secret.get_secret_value()) for secret in secrets]


ALL = [each for each in list(globals().values()) if getattr(each, "__module__", None) == __name__]
ALL = [each for each in ALL if hasattr(each, "__everystep__")]
