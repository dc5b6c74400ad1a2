"""Nodes that fail and nodes that are added, each test on a cluster of its own."""

import asyncio
import itertools
from collections import Counter
from contextlib import suppress

import pytest
from support.citus import Citus, require_citus
from support.distributed import SHARDS, distribute_schema
from support.sql import execute, fetch, fetchval
from support.workers import until

from everystep import Engine, child, context, receive, sleep, step, workflow
from everystep.model.commands import UsePermits
from everystep.store import wire
from everystep.store.schedules import ScheduledRun
from everystep.worker import cron

_PORTS = """
select id, (select nodeport from pg_dist_shard_placement where shardid = shard) from (
    select id, get_shard_id_for_distribution_column('everystep.runs', everystep.shard_of(id))
    from unnest($1::text[]) id) s (id, shard)
"""
_HELD = "select count(*) from pg_stat_activity where wait_event = 'SyncRep'"
_PREPARED = "select count(*) from pg_prepared_xacts"
_CUT = """
select pg_terminate_backend(pid, 5000) from pg_stat_activity
where state = 'idle' and query like 'PREPARE TRANSACTION%'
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


@step
async def pause():
    ended, go_on = context.current().resources
    ended.set()
    await go_on.wait()


@workflow
async def reader():
    await pause()
    return [await receive("letter", str) for _ in range(3)]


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


@pytest.mark.parametrize("nodes", [2])
async def test_ticks_that_wait_for_a_node_hold_up_no_other_schedule(citus, monkeypatch):
    monkeypatch.setattr(cron, "BATCH", 1)
    async with Engine(citus.url, workflows=[]) as client:
        for number in range(20):
            await client.schedule(f"daily-{number}", parcel(), cron="0 0 * * *")
        await execute(
            citus.url, "update everystep.schedules set next_at = next_at - '1 day'::interval"
        )
        await asyncio.to_thread(citus.nodes[0].crash)
        shards = client.store.database.shards
        await until(lambda: shards.doubt(ConnectionError()) or len(shards.down) == SHARDS // 2)
        await cron.Scheduler(client.store.schedules, lambda: None).start_due_runs()
        waiting = await client.store.schedules.due(20, [])
        assert len(waiting) < 20
        assert all(shards.is_down(ScheduledRun.of(each.name, each.due).id) for each in waiting)


async def configure(server, name, value):
    await execute(server.url, f"alter system set {name} = '{value}'")
    await execute(server.url, "select pg_reload_conf()")


async def cut_between_the_phases(citus, write):
    """Run `write` in a task, and let its commit happen on the coordinator but not on the node."""
    [node], coordinator = citus.nodes, citus.coordinator
    await configure(coordinator, "citus.recover_2pc_interval", "-1")
    await configure(coordinator, "synchronous_standby_names", "absent")  # it holds every commit

    async def is_holding_commits():
        with suppress(TimeoutError):
            async with asyncio.timeout(0.5):
                return await execute(citus.url, "insert into bookings values ('probe')")
        return await fetchval(citus.url, _HELD)

    await until(is_holding_commits)
    writing = asyncio.create_task(write)
    await until(lambda: fetchval(node.url, _PREPARED))
    await until(lambda: fetch(node.url, _CUT))
    await configure(coordinator, "synchronous_standby_names", "")
    return writing


@pytest.mark.parametrize("nodes", [1])
async def test_a_call_returns_only_once_its_commit_has_reached_the_node(citus):
    async with Engine(citus.url, workflows=[]) as engine:
        starting = await cut_between_the_phases(citus, engine.start(parcel(), unique="u"))
        await asyncio.wait([starting], timeout=1)
        # Citus may have finished the commit after all, in a recovery that was under way.
        assert not (starting.done() and await fetchval(citus.nodes[0].url, _PREPARED))
        await execute(citus.url, "select recover_prepared_transactions()")
        assert [run.id for run in await engine.list()] == [(await starting).id]


@pytest.mark.parametrize("nodes", [1])
async def test_an_event_is_not_read_again_while_its_commit_is_half_done(citus, monkeypatch):
    def add_with_permits(more, n, *rest):
        """As if another run used a permit in the same commit, which then takes two phases."""
        add(more, n, *rest)
        if "consumed" in more:
            add(more, n, "", UsePermits("none"), 0)

    add = wire._add
    monkeypatch.setattr(wire, "_add", add_with_permits)
    ended, go_on = asyncio.Event(), asyncio.Event()
    async with Engine(citus.url, workflows=[reader], resources=(ended, go_on), lease=600) as engine:
        handle = await engine.start(reader())
        for letter in "abc":
            await handle.send("letter", letter)
        await ended.wait()

        async def read_on():
            go_on.set()
            return await handle.result()

        reading = await cut_between_the_phases(citus, read_on())
        await asyncio.sleep(1)
        await execute(citus.url, "select recover_prepared_transactions()")
        assert await reading == ["a", "b", "c"]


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
