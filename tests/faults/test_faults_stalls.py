"""Workers that stand still, or whose clocks are wrong."""

import asyncio

import pytest
from support.runs import reaches
from support.sql import connect, execute, fetchval
from support.workers import until

from everystep.worker import poller
from faults import flows
from faults.probes import ask, reap

LEASES = "select array_agg(id order by id) from everystep.workers"
_SLOW_RECORDS = """
create table {0}.gate ();
create function {0}.wait_at_gate() returns trigger language plpgsql as $$
begin
    while not exists (select from {0}.gate) loop
        perform pg_sleep(0.02);
    end loop;
    return null;
end $$;
create trigger slow after insert on {0}.records for each row execute function {0}.wait_at_gate();
"""


async def outlive_a_lease(client, seconds: float) -> None:
    """Wait until every worker has been reaping for a while."""
    proven = "select bool_and(expires_at - started_at > $1 * interval '1 s') from everystep.workers"
    await until(lambda: ask(client, proven, 2.4 * seconds))


@pytest.mark.slow
async def test_a_worker_whose_loop_is_blocked_past_its_lease_keeps_its_runs_and_warns(
    client, workers, scene
):
    blocked = await workers.start(lease=2, prepare="faults.patches:warn_sooner")
    handle = await client.start(flows.blocker())
    await scene.reached("blocking")
    await workers.start(lease=2)
    await outlive_a_lease(client, 2)
    scene.open("all")

    assert await handle.result(timeout=60) == blocked.pid
    assert scene.counts() == {"blocking": 1}
    assert blocked.logged("worker.loop_blocked") == 1


async def test_a_worker_paused_past_its_lease_writes_nothing_and_then_works_again(
    client, workers, scene
):
    sleeper = await workers.start(lease=3)
    handle = await client.start(flows.gated())
    await scene.reached("held")
    sleeper.pause()
    await reap(client, sleeper)
    heir = await workers.start()
    await scene.reached("held", 2)

    # The stale step ends first, so only the fence keeps its outcome out.
    scene.open(str(sleeper.pid))
    sleeper.resume()
    await until(lambda: sleeper.logged("worker.lease_lost"))
    assert list(await handle.outcomes()) == ["first"]
    scene.open("all")
    assert await handle.result(timeout=60) == [sleeper.pid, heir.pid, heir.pid]
    assert [each.pid for each in scene.ran("last")] == [heir.pid]

    heir.kill()
    assert await client.run(flows.quick(), timeout=60) == sleeper.pid


@pytest.mark.parametrize("wrong", ["ahead", "behind"])
async def test_a_clock_two_minutes_off_moves_no_timer(client, workers, wrong):
    await workers.start(prepare=f"faults.patches:clock_{wrong}")
    long = await client.start(flows.napper(100))
    await reaches(long, "parked")
    short = [await client.start(flows.napper(seconds)) for seconds in (0.2, 0.6)]

    for handle, seconds in zip(short, (0.2, 0.6), strict=True):
        await handle.result(timeout=60)
        info = await handle.info()
        assert (info.ended_at - info.created_at).total_seconds() >= seconds
    info = await long.info()
    assert info.status == "parked"
    assert 100 <= (info.wake_at - info.created_at).total_seconds() < 200


@pytest.mark.slow
async def test_workers_whose_clocks_are_four_minutes_apart_keep_their_leases(client, workers):
    clocks = "faults.patches:clock_ahead", "faults.patches:clock_behind"
    await asyncio.gather(*(workers.start(lease=2, prepare=clock) for clock in clocks))
    leases = await ask(client, LEASES)
    await outlive_a_lease(client, 2)

    assert len(leases) == 2
    assert await ask(client, LEASES) == leases


async def test_a_lock_on_the_records_holds_up_no_start(engine_at, client, database_url, scene):
    async with engine_at(database_url) as engine, connect(database_url) as indexer:
        handle = await engine.start(flows.gated())
        await scene.reached("held")
        async with indexer.transaction():
            await indexer.execute(f"lock table {engine.schema}.records in share mode")
            scene.open("all")
            await until(lambda: ask(client, "select bool_or(not granted) from pg_locks"))
            for starter in engine, client:
                await asyncio.wait_for(starter.start(flows.quick(), delay=60), 8)
        await handle.result(timeout=60)


@pytest.mark.one_server("it puts a trigger on a table")
async def test_a_dropped_run_is_not_taken_up_again_before_its_last_commit_has_landed(
    engine_at, client, database_url, schema, scene, monkeypatch
):
    """Its next pass would miss that record, run the step again, and give out its seq twice."""
    monkeypatch.setattr(poller, "REVIEW_EVERY", 0.05)
    await execute(database_url, _SLOW_RECORDS.format(schema))
    async with engine_at(database_url) as engine:
        handle = await engine.start(flows.quick())
        is_held = "select count(*) > 0 from pg_stat_activity where wait_event = 'PgSleep'"
        await until(lambda: fetchval(database_url, is_held))
        engine._worker.runs.find(handle.id).lose()
        await asyncio.sleep(1.2)  # two polls, each with a review
        await execute(database_url, f"insert into {schema}.gate default values")
        await handle.result()
    assert len(scene.ran()) == 1
