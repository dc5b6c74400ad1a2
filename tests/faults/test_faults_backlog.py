"""Claiming from behind a great many runs that cannot be claimed.

EVERYSTEP_TEST_BACKLOG=1000000 gives the full size.
"""

import os

import pytest
from support.sql import connect, fetchval

from faults import flows
from faults.probes import connections_fall_to, named

BACKLOG = int(os.environ.get("EVERYSTEP_TEST_BACKLOG", 30_000))

# Parked, future and unknown runs, older and of higher priority than any that the test starts.
FILL = """
insert into everystep.runs (
    id, origin, history, workflow, status, ready, wake_at, created_at, since, rank, priority, claim,
    by_name, input)
select 'ahead-' || n, gen_random_uuid(), gen_random_uuid(),
       (array['quick', 'quick', 'unknown'])[n % 3 + 1],
       (array['parked', 'queued', 'queued'])[n % 3 + 1], n % 3 = 2,
       case when n % 6 in (0, 1, 4) then now() + interval '1 day' end,
       past, past, past, 1, 0, false, '[[],{}]'
from generate_series(1, $1) n, lateral (select now() - interval '1 day') t (past)
"""
ROWS_READ = """
select (select sum(seq_tup_read) from pg_stat_user_tables where schemaname = $1)
     + (select sum(idx_tup_read) from pg_stat_user_indexes where schemaname = $1)
"""


@pytest.mark.timeout(600)
async def test_a_backlog_adds_no_reads_to_plans_that_were_cached_while_the_tables_were_tiny(
    database_url, schema, engine_at
):
    url = named(database_url, schema)
    # One pooled connection, so that the plans in use are surely the early ones.
    async with engine_at(url, pool_size=1), engine_at(url, workflows=[]) as client:
        async with connect(database_url) as admin:
            # Fresh statistics would replace the plans, and hide a bad one.
            await admin.execute(f"alter table {schema}.runs set (autovacuum_enabled = off)")
            await admin.execute(f"analyze {schema}.runs")
            for _ in range(12):
                await client.run(flows.quick(), timeout=60)
            async with admin.transaction():
                # Otherwise a poll would count the uncommitted rows that it steps over.
                await admin.execute(f"lock table {schema}.runs")
                await admin.execute(FILL.replace("everystep.", f"{schema}."), BACKLOG)
        for _ in range(3):
            assert await client.run(flows.quick(), timeout=60)

    # A backend reports what it has read as it exits.
    await connections_fall_to(database_url, schema, 0)
    assert 0 < await fetchval(database_url, ROWS_READ, schema) < 3_000
