"""Wake-ups that could go missing."""

import asyncio

import pytest
from support.runs import reaches

from everystep import child, context, parallel, step, workflow
from faults import flows
from faults.probes import results


@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_work_goes_on_by_polling_without_the_listening_connection(
    client, engine_at, proxy, fault
):
    listening = proxy.find(b"LISTEN")
    async with engine_at(proxy.url, outage_timeout=600) as worker:
        await listening
        waiting = await client.start(flows.listener())
        await reaches(waiting, "parked")
        proxy.hold(b"LISTEN", until=asyncio.Event())
        getattr(listening.result(), fault)()

        assert await client.run(flows.quick(), timeout=60)
        for word in "ab":
            await waiting.send("word", word)
        assert await worker.handle(waiting.id).result(timeout=60) == ["a", "b"]


@pytest.mark.parametrize("fault", ["cut", "silence"])
async def test_a_broken_listening_connection_is_replaced(engine_at, proxy, fault):
    listening = proxy.find(b"LISTEN")
    async with engine_at(proxy.url, outage_timeout=3), asyncio.timeout(60):
        getattr(await listening, fault)()
        assert await proxy.find(b"LISTEN") is not listening.result()


@step
async def meet(pair: int) -> int:
    await context.current().resources[pair].wait()
    return pair


@workflow
async def left(pair: int) -> int:
    return await meet(pair)


@workflow
async def right(pair: int) -> int:
    return -await meet(pair)


@workflow
async def both(pair: int) -> tuple[int, int]:
    return await parallel(child("left", left(pair)), child("right", right(pair)))


async def test_a_parent_wakes_when_its_last_two_children_end_at_once_on_two_workers(
    database_url, engine_at
):
    gates = [asyncio.Event() for _ in range(60)]
    async with (
        engine_at(database_url, workflows=[both, left], resources=gates) as engine,
        engine_at(database_url, workflows=[both, right], resources=gates),
    ):
        handles = []
        for pair, gate in enumerate(gates):
            handles.append(await engine.start(both(pair)))
            # From well before the parent parks to well after.
            asyncio.get_running_loop().call_later(pair / 1000, gate.set)
            await asyncio.sleep(0.005)
        assert await results(handles) == [(pair, -pair) for pair in range(60)]

        gates.append(asyncio.Event())
        await reaches(parked := await engine.start(both(60)), "parked")
        gates[60].set()
        assert await parked.result(timeout=60) == (60, -60)
