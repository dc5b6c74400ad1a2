"""While the database is away."""

import asyncio

import pytest
from structlog.testing import capture_logs
from support.workers import until

from everystep import DatabaseUnavailable
from faults import flows
from faults.probes import live_objects, results

OUTAGE_TIMEOUT = 1.5


def refuse(proxy) -> None:
    proxy.refusing = True
    proxy.cut()


def silence(proxy) -> None:
    proxy.silence()


async def is_refused(call) -> bool:
    try:
        # Many times the engine's limit: a bound on hanging, not a measure of speed.
        await asyncio.wait_for(call, 20 * OUTAGE_TIMEOUT)
    except DatabaseUnavailable:
        return True
    return False


@pytest.mark.parametrize("outage", [refuse, silence])
async def test_every_caller_is_told_that_the_database_is_unavailable(
    engine_at, proxy, scene, outage
):
    async with engine_at(proxy.url, outage_timeout=OUTAGE_TIMEOUT) as engine:
        handle = await engine.start(flows.gated())
        await scene.reached("held")
        outage(proxy)
        calls = {
            "start": engine.start(flows.quick()),
            "run": engine.run(flows.quick()),
            "list": engine.list(),
            "result": handle.result(),
            "info": handle.info(),
            "outcomes": handle.outcomes(),
            "send": handle.send("word"),
            "cancel": engine.handle("other").cancel(),
            "resume": engine.handle("other").resume(),
            "watch": anext(handle.watch()),
        }
        refused = await asyncio.gather(*map(is_refused, calls.values()))
        assert dict(zip(calls, refused, strict=True)) == dict.fromkeys(calls, True)
        assert not engine.healthy

        proxy.restore()
        scene.open("all")
        await until(lambda: engine.healthy)
        await handle.result(timeout=60)
    assert scene.counts()["held"] == scene.counts()["last"] == 1


@pytest.mark.parametrize("outage", [refuse, silence])
@pytest.mark.slow
async def test_an_outage_piles_up_neither_objects_nor_log_lines(engine_at, proxy, scene, outage):
    async def knock() -> None:
        starts = [engine.start(flows.quick()) for _ in range(3000)]
        assert all(await asyncio.gather(*map(is_refused, [*starts, engine.list()])))

    async with engine_at(proxy.url, outage_timeout=OUTAGE_TIMEOUT, lease=1) as engine:
        handles = [await engine.start(flows.gated()) for _ in range(50)]
        await scene.reached("held", 50)
        with capture_logs() as logs:
            outage(proxy)
            scene.open("all")
            await knock()
            before = live_objects()
            await knock()
            growth = live_objects() - before
        proxy.restore()
        await until(lambda: engine.healthy)
        await results(handles)

    # Under one for each refused start. The proxy's own silent connections are among them.
    assert growth < 3000
    assert 1 <= len(logs) <= 5, logs
    assert scene.counts()["held"] == scene.counts()["last"] == 50


@pytest.mark.slow
async def test_an_engine_closes_though_the_database_is_silent(engine_at, proxy, scene):
    async with asyncio.timeout(60), engine_at(proxy.url, lease=1, drain_timeout=0.1) as engine:
        await engine.start(flows.gated())
        await scene.reached("held")
        proxy.silence()
        scene.open("all")
    assert scene.counts() == {"first": 1, "held": 1}
