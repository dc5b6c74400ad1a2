"""What the tests of asks share."""

import asyncio
from dataclasses import dataclass

from support.sql import fetch

from everystep import (
    Engine,
    answering,
    receive,
    workflow,
)


@dataclass
class Item:
    name: str


@workflow
async def counter(total=0):
    def add(amount: int):
        nonlocal total
        if amount < 0:
            raise ValueError("only upwards")
        total += amount
        return total

    async with answering("add", add):
        while (amount := await receive("more")) is not None:
            total += amount
    await receive("end")
    return total


async def pending(engine, count):
    query = f"select from {engine.schema}.asks where status = 'pending'"
    while len(await fetch(engine.url, query)) != count:
        await asyncio.sleep(0.005)


def worker_for(client, *workflows, **options):
    return Engine(client.url, schema=client.schema, workflows=workflows, **options)
