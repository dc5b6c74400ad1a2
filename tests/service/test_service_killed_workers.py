"""Exactly once, with real processes."""

import asyncio
import random
import subprocess
import sys

import pytest
import service_counter
from service_counter import count
from service_kit import results
from support.sql import connect
from support.workers import until


@pytest.mark.slow
async def test_a_thousand_increments_total_a_thousand_while_workers_are_killed(
    database_url, schema, table, open_engine, stack
):
    db = await stack.enter_async_context(connect(database_url))
    await db.execute(table.insert(0))
    client = await open_engine()
    workers = {}
    for kind in ["asyncpg", "session"] * 2:
        command = [sys.executable, service_counter.__file__, database_url, schema, kind]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        stack.callback(process.kill)
        workers[process.pid] = process
    await until(lambda: db.fetchval(f"select count(*) >= 4 from {schema}.workers"))

    # The runs start in waves, so that there is work left for each kill to interrupt.
    handles = []
    state = f"""
        select n, (select w.pid from {schema}.workers w join {schema}.runs r on r.owner = w.id
                   where w.pid = any ($1) order by random() limit 1)
        from {table.name}
    """
    for goal in range(200, 1001, 200):
        handles += [await client.start(count(25)) for _ in range(8)]
        moment, total = goal - random.randrange(100, 200), 0
        while len(workers) > 1 and total < goal:
            total, busy = await db.fetchrow(state, list(workers))
            if busy and total >= moment:
                workers.pop(busy).kill()
                break
            await asyncio.sleep(0.005)

    await results(handles)
    assert await table.rows() == [1000]
    assert await db.fetchval(f"select count(*) from {schema}.runs where fencing_token > 1")
