"""What Citus says after a server has failed, and how that is taken."""

import secrets

import asyncpg
import pytest
from support.distributed import distribute_schema
from support.sql import connect, execute

from everystep import Engine
from everystep.store.failures import is_outage

_CUT = "select pg_terminate_backend(pid, 10000) from pg_stat_activity where backend_xid is not null"


async def test_a_node_that_is_lost_before_the_commit_is_an_outage(citus):
    await execute(citus.url, "create table lost (n int)")
    await execute(citus.url, "select create_distributed_table('lost', 'n', shard_count => 1)")
    async with connect(citus.url) as db:
        await db.execute("begin; insert into lost values (1)")
        for node in citus.nodes:
            await execute(node.url, _CUT)
        with pytest.raises(asyncpg.InternalServerError) as raised:
            await db.execute("commit")
    await execute(citus.url, "drop table lost")
    assert is_outage(raised.value)


async def test_another_internal_error_is_no_outage(database_url):
    with pytest.raises(asyncpg.InternalServerError) as raised:
        await execute(database_url, "do $$ begin raise internal_error; end $$")
    assert not is_outage(raised.value)


async def test_a_seq_that_the_coordinator_gives_out_again_fails_no_send(citus):
    """As after a crash that loses the newest values of its sequences, but not the nodes' rows."""
    await distribute_schema(citus.url, name := f"test_{secrets.token_hex(6)}")
    async with Engine(citus.url, schema=name, workflows=[]) as client:
        handle = await client.start_by_name("unserved")
        await handle.send("word", 1)
        for table in "events", "wakeups":
            await execute(citus.url, f"select setval('{name}.{table}_seq_seq', 1, false)")
        await handle.send("word", 2)
        assert (await handle.info()).unread == {"word": 2}
    await execute(citus.url, f"drop schema {name} cascade")
