"""Setting the schema up, with many at once and some dying."""

import asyncio

import pytest
from support.sql import connect, fetchval
from support.workers import until

from everystep import DatabaseError, DatabaseUnavailable, Engine
from everystep.store import sql
from faults import flows
from faults.probes import ask, named

SESSIONS = "select count(*) = $2 from pg_stat_activity where application_name = $1 and query ~ $3"


@pytest.mark.slow
async def test_sixteen_processes_migrate_at_once_though_the_first_is_killed_midway(
    database_url, schema, workers
):
    url = named(database_url, schema)
    async with connect(database_url) as obstacle:
        # The first to get the migration's lock stops at this uncommitted schema.
        await obstacle.execute(f"begin; create schema {schema}")
        first = workers.spawn(url=url, pool_size=1)
        await until(lambda: fetchval(database_url, SESSIONS, schema, 1, "create schema"))
        others = [workers.spawn(url=url, pool_size=1) for _ in range(15)]
        await until(
            lambda: fetchval(database_url, SESSIONS, schema, 15, "advisory|^COMMIT"), timeout=100
        )
        first.kill()
    for worker in others:
        await worker.ready()

    async with Engine(database_url, schema=schema, workflows=[], migrate=False) as client:
        versions = await ask(client, "select count(*) from everystep.everystep_version")
        assert versions == len(sql.migrations(schema))
        assert await client.run(flows.quick(), timeout=60) in [each.pid for each in others]


@pytest.mark.parametrize("migrate", [True, False])
async def test_a_schema_that_needs_a_newer_release_is_refused(client, engine_at, migrate):
    await ask(client, "insert into everystep.everystep_version values (9999, 1, 9998)")
    with pytest.raises(DatabaseError, match=r"version 9999.*Upgrade everystep"):
        await engine_at(client.url, migrate=migrate).__aenter__()


async def test_a_migration_whose_reply_is_lost_is_found_to_be_done(engine_at, proxy):
    lost = proxy.lose_reply(b"COMMIT")
    async with engine_at(proxy.url) as engine:
        assert await engine.run(flows.quick(), timeout=60)
    assert lost.is_set()


async def test_opening_gives_up_if_the_network_goes_silent_at_the_schema_check(engine_at, proxy):
    proxy.find(b"pg_namespace").add_done_callback(lambda _: proxy.silence())
    with pytest.raises(DatabaseUnavailable):
        async with asyncio.timeout(30), engine_at(proxy.url, outage_timeout=1):
            pass
