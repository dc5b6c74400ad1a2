"""Exactly once, with real processes."""

import random
import subprocess
import sys

import service_counter
from service_counter import count
from service_kit import results, until
from support.sql import connect


async def test_a_thousand_increments_total_a_thousand_while_workers_are_killed(
    database_url, schema, table, open_engine, stack
):
    def start_worker(kind):
        command = [sys.executable, service_counter.__file__, database_url, schema, kind]
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        stack.callback(process.kill)
        return process

    db = await stack.enter_async_context(connect(database_url))
    await db.execute(table.insert(0))
    client = await open_engine()
    workers = {kind: start_worker(kind) for kind in ("asyncpg", "session")}
    busy = f"""
        select w.pid from {schema}.workers w join {schema}.runs r on r.owner = w.id
        where r.status = 'running' and w.pid = any ($1) and (select n from {table.name}) >= $2
        order by random()
    """
    # The runs start in waves, so that each kill comes while there is work left.
    handles = []
    for wave in range(5):
        handles += [await client.start(count(25)) for _ in range(8)]
        goal, pids = 200 * wave + random.randrange(1, 100), [each.pid for each in workers.values()]

        async def victim(pids=pids, goal=goal, wave=wave):
            finished = await table.rows() >= [200 * (wave + 1)]
            return pids[0] if finished else await db.fetchval(busy, pids, goal)

        pid = await until(victim)
        [kind] = [kind for kind, each in workers.items() if each.pid == pid]
        workers[kind].kill()
        workers[kind] = start_worker(kind)

    await results(handles)
    assert await table.rows() == [1000]
    assert await db.fetchval(f"select count(*) from {schema}.runs where claim > 1")
