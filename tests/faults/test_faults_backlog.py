"""Work beside a great many rows that it has no need to read.

EVERYSTEP_TEST_BACKLOG=1000000 gives the full size.
"""

import os

import pytest
from support.runs import reaches
from support.sql import connect, fetchval

from everystep import answering, receive, workflow
from faults import flows
from faults.probes import connections_fall_to, named

BACKLOG = int(os.environ.get("EVERYSTEP_TEST_BACKLOG", 30_000))

# Parked, future, unknown and ended runs, older and of higher priority than the test's own.
FILL = """
insert into everystep.runs (
    shard, format, id, origin, history, workflow, status, ready, wake_at, created_at, since, rank,
    priority, input, ended_at)
select 0, 2, 'ahead-' || n, gen_random_uuid(), gen_random_uuid(),
       (array['quick', 'quick', 'unknown', 'quick'])[n % 4 + 1],
       (array['parked', 'queued', 'queued', 'done'])[n % 4 + 1], n % 4 = 2,
       case when n % 8 in (0, 1, 5) then now() + interval '1 day' end,
       past, past, past, 1, '[[],{}]', case when n % 4 = 3 then past end
from generate_series(1, $1) n, lateral (select now() - interval '1 day') t (past)
"""
ROWS_READ = """
select (select sum(seq_tup_read) from pg_stat_user_tables where schemaname = $1)
     + (select sum(idx_tup_read) from pg_stat_user_indexes where schemaname = $1)
"""


async def use(client):
    """Claims, steps, a child, parking, events and a forced cancel."""
    assert await client.run(flows.parent(), timeout=60)
    heard, dropped = [await client.start(flows.listener()) for _ in range(2)]
    await reaches(heard, "parked")
    for word in "ab":
        await heard.send("word", word)
    await dropped.cancel(force=True)
    assert await heard.result(timeout=60) == ["a", "b"]


@pytest.mark.timeout(600)
async def test_a_backlog_adds_no_reads_to_plans_that_were_cached_while_the_tables_were_tiny(
    database_url, schema, engine_at, scene
):
    scene.open("all")
    url = named(database_url, schema)
    # One pooled connection, so that the plans in use are surely the early ones.
    async with engine_at(url, pool_size=1), engine_at(url, workflows=[]) as client:
        async with connect(database_url) as admin:
            # Fresh statistics would replace the plans, and hide a bad one.
            await admin.execute(f"alter table {schema}.runs set (autovacuum_enabled = off)")
            await admin.execute(f"analyze {schema}.runs")
            for _ in range(12):
                await use(client)
            async with admin.transaction():
                # Otherwise a poll would count the uncommitted rows that it steps over.
                await admin.execute(f"lock table {schema}.runs")
                await admin.execute(FILL.replace("everystep.", f"{schema}."), BACKLOG)
        for _ in range(3):
            await use(client)

    # A backend reports what it has read as it exits.
    await connections_fall_to(database_url, schema, 0)
    assert 0 < await fetchval(database_url, ROWS_READ, schema) < 6_000


@pytest.mark.slow
async def test_an_ask_does_not_read_the_asks_before_it(database_url, schema, engine_at):
    @workflow
    async def doubler():
        async with answering("double", lambda number: 2 * number):
            await receive("end")

    asks = 300
    async with engine_at(named(database_url, schema), workflows=[doubler]) as engine:
        handle = await engine.start(doubler())
        for number in range(asks):
            assert await handle.ask("double", number) == 2 * number

    await connections_fall_to(database_url, schema, 0)
    assert 0 < await fetchval(database_url, ROWS_READ, schema) < 100 * asks
