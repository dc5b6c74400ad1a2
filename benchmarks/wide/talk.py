"""Talking to runs. Each gives the seconds for one more call, once there are `size` of its kind."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from benchmarks import harness
from benchmarks.wide.faces import facing
from everystep import answering, context, receive, workflow


@workflow("actor")
async def actor(names: int = 0) -> None:
    for n in range(names):
        context.current().set(f"name-{n}", n)
    async with answering("double", lambda number: 2 * number):
        while True:
            await receive("note")


@workflow("save")
async def save(edit: int) -> None: ...


async def _repeat(call: Callable[[int], Awaitable[Any]], count: int) -> None:
    numbers = iter(range(count))

    async def caller() -> None:
        for n in numbers:
            await call(n)

    await asyncio.gather(*(caller() for _ in range(20)))


async def ask(face: str, url: str, size: int) -> float:
    async with facing(face, url, [actor]) as via:
        handle = await via.engine.start(actor(), id="actor")
        await _repeat(lambda n: handle.ask("double", n), size)
        return await via.typical(
            lambda each, n: each.handle("actor").ask("double", n), "ask actor double {}"
        )


async def asks_at_once(url: str, size: int) -> float:
    """The item is one of `size` asks that are made of one run at the same time."""
    async with facing("library", url, [actor]) as via:
        handle = await via.engine.start(actor())
        asks = (handle.ask("double", n, timeout=None) for n in range(size))
        return await harness.timed(asyncio.gather(*asks)) / size


async def get(face: str, url: str, size: int) -> float:
    async with facing(face, url, [actor]) as via:
        handle = await via.engine.start(actor(size), id="actor")
        await handle.ask("double", 0)
        return await via.typical(
            lambda each, n: each.handle("actor").get(f"name-{n}"), "get actor name-{}"
        )


async def held_event(face: str, url: str, size: int) -> float:
    async with facing(face, url, []) as via:
        await _repeat(lambda n: via.engine.handle(f"early-{n}").send("note", hold=3600), size)
        return await via.typical(
            lambda each, n: each.handle(f"late-{n}").send("note", hold=3600),
            "send late-{} note --hold 1h",
        )


async def unique(face: str, url: str, size: int) -> float:
    async with facing(face, url, []) as via:
        await _repeat(lambda n: via.engine.start(save(n), unique=f"old-{n}"), size)
        return await via.typical(
            lambda each, n: each.start(save(n), unique=f"new-{n}"), "start save 1 --unique new-{}"
        )


async def debounce(face: str, url: str, size: int) -> float:
    """All of them are edits of one value."""

    def edit(each: Any, n: int) -> Any:
        return each.start(save(n), unique="doc", debounce=3600)

    async with facing(face, url, [save]) as via:
        await _repeat(lambda n: edit(via.engine, n), size)
        return await via.typical(edit, "start save {} --unique doc --debounce 1h")


async def deliver(face: str, url: str, size: int) -> float:
    """All of them go to one actor, which has no worker and so leaves them unread."""

    def note(each: Any, n: int) -> Any:
        return each.deliver(actor(), "note", n, unique="one")

    async with facing(face, url, []) as via:
        await _repeat(lambda n: note(via.engine, n), size)
        return await via.typical(note, "deliver actor note {} --unique one")


async def reading_deliveries(url: str, size: int) -> float:
    """The item is one of `size` events that are delivered to an actor, and read by it."""
    async with facing("library", url, [actor]) as via:

        async def deliver_and_await() -> None:
            await _repeat(lambda n: via.engine.deliver(actor(), "note", n, unique="one"), size)
            handle = await via.engine.deliver(actor(), "note", unique="one")
            await handle.ask("double", 0, timeout=None)  # it is taken after the events

        return await harness.timed(deliver_and_await()) / size


async def _tagged(via: Any, size: int) -> None:
    def start(n: int) -> Awaitable[Any]:
        return via.engine.start(save(n), tags={"customer": f"c{n % (size // 20)}", "shop": "all"})

    await _repeat(start, size)


async def tagged_start(face: str, url: str, size: int) -> float:
    async with facing(face, url, []) as via:
        await _tagged(via, size)
        return await via.typical(
            lambda each, n: each.start(save(n), tags={"shop": "all"}),
            "start save {} --tag shop=all",
        )


async def tag_search(face: str, url: str, size: int) -> float:
    """Twenty of the runs match."""
    async with facing(face, url, []) as via:
        await _tagged(via, size)
        return await via.typical(
            lambda each, n: each.list(tags={"customer": f"c{n}", "shop": "all"}),
            "list --tag customer=c{} --tag shop=all",
        )
