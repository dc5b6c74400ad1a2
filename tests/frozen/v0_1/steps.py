"""The steps. Each notes in the world that its code began."""

import os
import signal

from pydantic import SecretStr

from everystep import Limit, Retry, context, step
from frozen.v0_1.values import Customer, Declined, Login, every_error, every_value, http_error

HOUR = 3600
DAY = 24 * HOUR  # the dump is older than this, so such a wait is over
AGES = 500 * 365 * DAY  # and such a wait never is


def note(what):
    world = context.current().resources
    world.note(what)
    return world


@step
async def act(what, *arguments):
    note(what)
    return what


def do(what):
    return step(what, act, what)


@step
def in_thread(what):
    note(what)
    return what


@step
async def hang(what):
    await note(what).hang(what)
    return what


@step(once=True)
async def hang_once(what):
    await note(what).hang(what)
    return what


@step(once=True, timeout=0.2)
async def time_out_once(what):
    await note(what).hang(what)


@step(transaction=True)
async def transact(what):
    await note(what).hang(what)
    return await context.current().db.fetchval("select $1::text", what)


@step
async def decline(what):
    note(what)
    raise Declined(code=51)


@step
async def lose_connection(what):
    note(what)
    raise ConnectionResetError("reset by peer")


@step(retry=Retry(1))
async def broken(what):
    if not note(what).is_released(what):
        raise Declined(code=91)
    return what


@step(retry=Retry(3, delay=HOUR))
async def flaky(what):
    note(what)
    if context.current().attempt == 1:
        raise Declined(code=91)
    return what


@step(retry=Retry(2, delay=HOUR))
async def hopeless(what):
    note(what)
    raise Declined(code=context.current().attempt)


@step
async def kill_worker(what):
    if not note(what).mended:
        os.kill(os.getpid(), signal.SIGKILL)
    return what


@step(limit=Limit(1))
async def one_at_a_time(what):
    await note(what).hang(what)
    return what


@step(limit=Limit(1, per=DAY))
async def one_a_day(what):
    note(what)
    return what


@step(limit=Limit(1, per=AGES, by=lambda what, host: host))
async def one_ever(what, host):
    note(what)
    return what


@step
async def report(what):
    note(what)
    context.current().publish(f"{what} is half done")
    return what


@step
async def make_values():
    note("values")
    return every_value()


@step
async def make_error(number):
    note(f"error {number}")
    raise every_error()[number]


@step
async def make_http_error():
    note("http error")
    raise http_error()


@step
async def make_validation_error():
    note("validation error")
    Customer(since="never")


@step
async def make_unstorable():
    note("unstorable")
    return object()


@step
async def make_login():
    note("login")
    return Login(user="ana", password=SecretStr("from a step"))
