"""A server that restarts, fails over or turns read-only under load."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import pytest
from support.cluster import Cluster, url_of
from support.proxy import Proxy
from support.workers import until

from everystep import Engine, context, step, workflow
from faults import flows
from faults.probes import ask

RUNS = 200


def new_cluster() -> Cluster:
    return Cluster()


@pytest.fixture(scope="module")
def shared() -> Iterator[Cluster]:
    with new_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared: Cluster) -> Cluster:
    set_read_only(shared, "off")
    shared.sql("drop table if exists deposits; create table deposits (run text)")
    return shared


def set_read_only(cluster: Cluster, state: str) -> None:
    cluster.sql(f"alter system set default_transaction_read_only = {state}")
    cluster.sql("select pg_reload_conf()")
    while cluster.sql("show transaction_read_only") != state:
        pass


@asynccontextmanager
async def under_load(engine: Engine, scene) -> AsyncIterator[None]:
    """Keeps runs in flight for the whole block, and then checks every one."""
    ended, stop = {}, asyncio.Event()

    async def caller(n: int) -> None:
        while not stop.is_set():
            ended[n] = await engine.run(flows.tree(n, pays=True), id=str(n), timeout=90)
            n += RUNS

    async with engine, asyncio.TaskGroup() as tasks:
        for n in range(RUNS):
            tasks.create_task(caller(n))
        await until(lambda: len(ended) > RUNS // 4)
        yield
        stop.set()
    flows.assert_nothing_repeated(ended, scene)
    paid = await ask(engine, "select array_agg(run::integer order by run::integer) from deposits")
    assert paid == sorted(ended)


@pytest.mark.parametrize("ending", ["stop", "crash"])
@pytest.mark.slow
async def test_a_restart_under_load_fails_no_run_and_repeats_no_step(
    cluster, engine_at, scene, ending
):
    async with under_load(engine_at(cluster.url), scene):
        await asyncio.to_thread(getattr(cluster, ending))
        await asyncio.to_thread(cluster.start)


@pytest.mark.slow
async def test_a_failover_under_load_fails_no_run_and_repeats_no_step(engine_at, scene):
    with new_cluster() as primary, primary.standby() as standby:
        primary.sql("create table deposits (run text)")
        async with under_load(engine_at(url_of(primary, standby)), scene):
            await asyncio.to_thread(primary.crash)
            await asyncio.to_thread(standby.promote)


async def test_a_read_only_spell_under_load_fails_no_run_and_repeats_no_step(
    cluster, engine_at, scene
):
    engine = engine_at(cluster.url)
    async with under_load(engine, scene):
        await asyncio.to_thread(set_read_only, cluster, "on")
        await until(lambda: not engine.healthy)
        await asyncio.to_thread(set_read_only, cluster, "off")


async def test_a_transactional_step_that_met_a_read_only_server_is_run_again(cluster, engine_at):
    read_only, began, writable = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @step(transaction=True)
    async def pay() -> None:
        began.set()
        await writable.wait()
        await context.current().db.execute("insert into deposits values ('paid')")

    @workflow
    async def payer() -> None:
        await pay()

    async with Proxy(cluster.url) as proxy, engine_at(proxy.url, workflows=[payer]) as engine:
        beginning = proxy.hold(b"BEGIN", read_only)
        handle = await engine.start(payer())
        await beginning.wait()
        await asyncio.to_thread(set_read_only, cluster, "on")
        read_only.set()
        await until(lambda: began.is_set() or not engine.healthy)
        await asyncio.sleep(0.2)  # the engine may have noticed by its polling, ahead of the step
        await asyncio.to_thread(set_read_only, cluster, "off")
        writable.set()
        await handle.result(timeout=60)
    assert cluster.sql("select * from deposits") == "paid"
