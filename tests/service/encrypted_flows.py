"""Workflows that carry a marked string, and what it takes to look for one."""

import asyncio
import base64
from collections import Counter

from support.sql import connect

from everystep import (
    Limit,
    Retry,
    answering,
    child,
    context,
    continue_as,
    parallel,
    receive,
    saga,
    send,
    sleep,
    spawn,
    step,
    workflow,
)
from everystep.store.keys import keys_from, new_key

MARK = "4111-MARKED-1111"
PIN = 987_654_321  # a lone number is its own argument digest
OLD, NEW, OTHER = new_key(), new_key(), new_key()
calls = Counter()


def id_of(key):
    return keys_from([key])[0].id


@step
async def echo(value):
    calls[context.current().run_id] += 1
    return value


@step(limit=Limit(5))
async def limited(value):
    return value


@step(retry=Retry(2, delay=0))
async def refuse(value):
    raise LookupError(value * 40)


@step(transaction=True)
async def in_transaction(value):
    return value


@step(once=True, timeout=0.01)
async def doubtful(value):
    await asyncio.Event().wait()


@step
async def saving(value):
    here = context.current()
    if here.checkpoint:
        return here.checkpoint
    here.heartbeat(value)
    here.publish(value, keep=False)
    await asyncio.Event().wait()


@workflow
async def sealed_echo(value):
    return await echo(value)


@workflow
async def sealed_waiter(value):
    return [await echo(value), await receive("go")]


@workflow
async def sealed_failure(value):
    await refuse(value)


@workflow
async def sealed_bug(value):
    async with saga() as legs:
        await legs.run("leg", echo(value), undo=echo(value))
        raise TypeError(value)


@workflow
async def sealed_doubt(value):
    return [await doubtful(value), await receive("go")]


@workflow
async def sealed_saver(value):
    return await saving(value)


@workflow
async def sealed_continuer(value, again=True):
    if again:
        await echo(value)
        await continue_as(sealed_continuer(value, False))
    return await receive("go")


@workflow
async def sealed_parent(value, id):
    return await child("child", sealed_waiter(value), id=id)


@workflow
async def sealed_actor(value):
    await receive("go")
    return [value, await receive("news")]


@workflow
async def sealed_everything(value, listener):
    here = context.current()
    here.set("card", value)
    here.publish(value)
    await parallel(echo(value), echo(PIN), limited(value), in_transaction(value))
    await child("child", sealed_echo(value))
    await spawn(sealed_echo(value))
    await send(listener, "other", value)
    await sleep("nap", 0.001)

    async def answer(question):
        if question.endswith("!"):
            raise PermissionError(question)
        return question + value

    async with answering("question", answer):
        return await receive("go")


@workflow
async def sealed_load(value):
    here = context.current()
    here.set("value", await echo(value))
    here.publish(value)
    return [await child("child", sealed_echo(value)), await receive("go")]


WORKFLOWS = [each for name, each in list(globals().items()) if name.startswith("sealed_")]


async def dump(url, schema):
    """Every row of every table, as text, by table."""
    async with connect(url) as connection:
        names = "select tablename from pg_tables where schemaname = $1"
        return {
            table: str([*map(tuple, await connection.fetch(f"select * from {schema}.{table}"))])
            for (table,) in await connection.fetch(names, schema)
        }


def holding(tables, *texts):
    """The tables that hold any of these, as it is or in hex or base64."""
    forms = [*texts]
    for raw in (text.encode() for text in texts if len(text) > 11):  # or it might occur by chance
        forms += [raw.hex(), *(base64.b64encode(raw[n:]).decode()[:12] for n in range(3))]
    return sorted(table for table, rows in tables.items() if any(form in rows for form in forms))
