"""Nodes that fail and nodes that are added, each test on a cluster of its own."""

import asyncio
import itertools
from collections import Counter

import pytest
from support.citus import Citus, require_citus
from support.distributed import distribute_schema
from support.sql import execute, fetch, fetchval
from support.workers import until

from everystep import Engine, child, context, receive, sleep, step, workflow

_PORTS = """
select id, (select nodeport from pg_dist_shard_placement where shardid = shard) from (
    select id, get_shard_id_for_distribution_column('everystep.runs', everystep.shard_of(id))
    from unnest($1::text[]) id) s (id, shard)
"""


@step
async def note(what):
    here = context.current()
    here.resources[here.run_id, what] += 1
    return what


@step(transaction=True)
async def book():
    here = context.current()
    await here.db.execute("insert into bookings values ($1)", here.run_id)


@workflow
async def parcel():
    return await note("packed")


@workflow
async def shipment():
    await note("begun")
    address = await receive("address", str)
    await sleep("rest", 0.01)
    await book()
    return await child("parcel", parcel()), await note(address)


@pytest.fixture
async def citus(nodes):
    require_citus()
    with Citus(nodes) as citus:
        await distribute_schema(citus.url, "everystep")
        await execute(citus.url, "create table bookings (run text)")
        yield citus


def worker(citus, executed):
    return Engine(citus.url, workflows=[shipment, parcel], resources=executed, lease=600)


async def ship(engine, id):
    handle = await engine.start(shipment(), id=id)
    await handle.send("address", f"to {id}", id="address")
    assert await handle.result() == ("packed", f"to {id}")


async def assert_each_was_done_once(citus, executed, ids):
    assert set(executed.values()) == {1}
    assert len(executed) == 3 * len(ids)
    assert sorted(row[0] for row in await fetch(citus.url, "table bookings")) == sorted(ids)


@pytest.mark.parametrize("nodes", [2])
async def test_while_one_node_is_down_the_runs_on_the_other_go_on(citus):
    executed = Counter()
    ports = dict(await fetch(citus.url, _PORTS, [f"run-{n}" for n in range(40)]))
    lost, kept = ([id for id in ports if ports[id] == node.port][:6] for node in citus.nodes)
    async with worker(citus, executed) as engine:
        for id in *lost, *kept[:2]:
            await engine.start(shipment(), id=id)
        await until(lambda: len(executed) == len(lost) + 2)
        noted = "select count(*) = $1 from everystep.records where kind = 'done'"
        await until(lambda: fetchval(citus.url, noted, len(executed)))

        await asyncio.to_thread(citus.nodes[0].crash)
        held_up = asyncio.gather(*(ship(engine, id) for id in lost))
        await asyncio.gather(*(ship(engine, id) for id in kept[:4]))  # two old ones, and two new
        async with Engine(citus.url, workflows=[]) as newcomer:
            await asyncio.gather(*(ship(newcomer, id) for id in kept[4:]))
        assert not held_up.done()

        await asyncio.to_thread(citus.nodes[0].start)
        await held_up
    await assert_each_was_done_once(citus, executed, lost + kept)


@pytest.mark.parametrize("nodes", [1])
async def test_a_node_is_added_and_shards_move_to_it_under_load(citus):
    executed, ids, numbers = Counter(), [], itertools.count()
    is_over = False

    async def caller():
        while not is_over:
            await ship(engine, id := f"run-{next(numbers)}")
            ids.append(id)

    async def until_more_have_ended():
        enough = len(ids) + 10
        await until(lambda: len(ids) >= enough)

    async with worker(citus, executed) as engine, asyncio.TaskGroup() as tasks:
        for _ in range(4):
            tasks.create_task(caller())
        await until_more_have_ended()
        node = await asyncio.to_thread(citus.add_node)
        before = len(ids)
        rebalance = "select rebalance_table_shards(rebalance_strategy => 'by_shard_count')"
        await asyncio.to_thread(citus.coordinator.sql, rebalance)
        assert len(ids) > before
        await until_more_have_ended()
        is_over = True

    ports = dict(await fetch(citus.url, _PORTS, ids))
    assert set(ports.values()) == {citus.nodes[0].port, node.port}
    done = await fetchval(citus.url, "select count(*) from everystep.runs where status = 'done'")
    assert done == 2 * len(ids)
    await assert_each_was_done_once(citus, executed, ids)
