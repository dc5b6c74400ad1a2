"""`everystep distribute`, and what must hold once a schema is on several servers."""

import asyncio
import itertools
import secrets
from collections import Counter

import pytest
from click.testing import CliRunner
from store.upgrade_flows import NEXT_MIGRATION
from support.distributed import distribute_schema
from support.sql import connect, execute, fetch, fetchval
from support.workers import until

from everystep import (
    DatabaseError,
    Engine,
    Limit,
    child,
    context,
    parallel,
    receive,
    step,
    workflow,
)
from everystep.model import ids
from everystep.model.claims import Offer
from everystep.model.commands import NewRun
from everystep.model.exits import Ending
from everystep.store import sql
from everystep.store.batch import Batch
from everystep.store.wire import Commit
from everystep.store.writer import Writer
from everystep.tools.cli import main


@step(limit=Limit(3))
async def note(what):
    here = context.current()
    here.resources[here.run_id, what] += 1
    context.current().publish(what)
    return what


@workflow
async def part(n):
    return await note(n)


@workflow
async def whole():
    await note("begun")
    word = await receive("word", str)
    parts = await parallel(child("a", part(1)), child("b", part(2)), everystep_id="parts")
    return word, *parts


@workflow
async def tree(widths):
    if not widths:
        return 1
    branches = [child("branch", tree(widths[1:])) for _ in range(widths[0])]
    return sum(await parallel(*branches, everystep_id="branches"))


@pytest.fixture
async def name(citus):
    """Of a schema on the cluster that does not exist yet."""
    yield (name := f"test_{secrets.token_hex(6)}")
    await execute(citus.url, f"drop schema if exists {name} cascade")


async def distribute(url, schema, *options):
    env = {"EVERYSTEP_URL": url, "EVERYSTEP_SCHEMA": schema}
    return await asyncio.to_thread(CliRunner(env=env).invoke, main, ["distribute", *options])


@pytest.mark.one_server("it is about a server that has no Citus")
async def test_without_citus_it_says_what_is_missing(database_url, schema):
    if await fetchval(database_url, "select true from pg_extension where extname = 'citus'"):
        pytest.skip("the test server has Citus")
    async with Engine(database_url, schema=schema, workflows=[]):
        result = await distribute(database_url, schema)
    assert result.exit_code == 5
    assert "CREATE EXTENSION citus" in result.stderr or "shared_preload_libraries" in result.stderr


async def test_workers_and_callers_stay_up_and_an_interrupted_try_changes_nothing(citus, name):
    executed, ended, numbers, is_over = Counter(), [], itertools.count(), False
    shards = f"select cardinality({name}.shards())"

    async def caller(engine):
        while not is_over:
            handle = await engine.start(whole(), id=(id := f"run-{next(numbers)}"), tags={"a": "b"})
            await handle.send("word", id)
            assert await handle.result() == (id, 1, 2)
            ended.append(id)

    async def until_more_have_ended():
        enough = len(ended) + 12
        await until(lambda: len(ended) >= enough)

    options = {"schema": name, "outage_timeout": 120}
    async with (
        Engine(
            citus.url, workflows=[whole, part], resources=executed, lease=600, **options
        ) as worker,
        Engine(citus.url, workflows=[], **options) as client,
    ):
        parked = [await client.start(whole(), id=f"parked-{n}") for n in range(8)]
        async with asyncio.TaskGroup() as tasks:
            for engine in worker, worker, client, client:
                tasks.create_task(caller(engine))
            await until_more_have_ended()

            # It is ended while it waits to put a trigger on a table, with most of its work done.
            async with connect(citus.url) as blocker, blocker.transaction():
                await blocker.execute(f"lock table {name}.used_ticks in row exclusive mode")
                first = tasks.create_task(distribute(citus.url, name, "--shards", "4"))
                stop = f"""select pg_terminate_backend(pid) from pg_locks
                           where relation = '{name}.used_ticks'::regclass and not granted"""
                await until(lambda: fetchval(citus.url, stop))
                assert (await first).exit_code != 0
            assert await fetchval(citus.url, shards) == 1
            await until_more_have_ended()

            assert (
                "is now in 4 shards" in (await distribute(citus.url, name, "--shards", "4")).stdout
            )
            await until_more_have_ended()
            assert "was already in 4 shards" in (await distribute(citus.url, name)).stdout
            is_over = True

        for handle in parked:
            await handle.send("word", "late")
        assert await asyncio.gather(*(each.result() for each in parked)) == [("late", 1, 2)] * 8
        assert await client.count(tags={"a": "b"}) == 3 * len(ended)
        for id in ended[:8]:
            assert (await client.handle(id).info()).progress == "begun"
    assert len(executed) == 3 * (len(ended) + 8) and set(executed.values()) == {1}
    spread = f"select count(distinct shard), bool_and(shard = {name}.shard_of(id)) from {name}.runs"
    assert tuple((await fetch(citus.url, spread))[0]) == (4, True)


async def test_a_writer_that_has_yet_to_hear_of_the_shards_takes_no_shortcut(citus, name):
    async with Engine(citus.url, schema=name, workflows=[]) as client:
        database, lease = client.store.database, ids.new_id()
        await client.store.leases.take(lease, Offer(["flow"]), 600)
        writer, runs = Writer(database), [ids.new_id() for _ in range(4)]

        async def start(id):
            batch = Batch(id, 0, "", commands=[NewRun(id, id, "flow", "[[],{}]", local=True)])
            assert await writer.commit(Commit(lease, [batch]), 30) is None

        async def end(id):
            batch = Batch(id, 1, id, exit=Ending(id, "done", "1"))
            assert await writer.commit(Commit(lease, [batch]), 30) is None

        for id in runs[:3]:
            await start(id)
        await end(runs[0])
        assert (await distribute(citus.url, name, "--shards", "4")).exit_code == 0
        assert not database.shards.is_distributed
        await start(runs[3])
        for id in runs[1:]:
            await end(id)
        writer.drop()
        assert [await client.handle(id).result() for id in runs] == [1] * 4


async def test_on_a_distributed_schema(citus, name, monkeypatch):
    """Several things in one test, since it takes seconds to make such a schema."""
    await distribute_schema(citus.url, name, 4)
    await execute(citus.url, f"create table {name}.orders (id text)")
    with pytest.raises(DatabaseError, match="is a cluster, so its role must default"):
        unsafe = f"{citus.url}?options=-csynchronous_commit%3Doff"
        async with Engine(unsafe, schema=name, workflows=[]):
            pass
    async with Engine(citus.url, schema=name, workflows=[]) as client:
        await python_and_sql_agree_on_shards(citus, name)
        await a_start_commits_with_a_table_on_the_coordinator(citus, name, client)
        await callers_wait_for_a_start_that_is_half_committed(citus, name, client)
    await children_stay_with_their_parent_unless_they_are_many(citus, name)
    await a_later_migration_is_taken_in(citus, name, monkeypatch)


async def python_and_sql_agree_on_shards(citus, name):
    made_up = [ids.in_slot(ids.new_id(), slot) for slot in range(ids.SLOTS)]
    tried = [*made_up, "a", "é𝄞\n", "A" * 32, "g" * 32, "0" * 31, "0" * 32 + "\n", "\\x41"]
    shards = await fetchval(citus.url, f"select {name}.shards()")
    found = await fetch(citus.url, f"select {name}.shard_of(unnest($1::text[]))", tried)
    assert [row[0] for row in found] == [shards[ids.slot_of(id) % len(shards)] for id in tried]
    places = f"""select count(distinct get_shard_id_for_distribution_column('{name}.runs', s))
                 from unnest({name}.shards()) s"""
    assert await fetchval(citus.url, places) == len(shards)


async def a_start_commits_with_a_table_on_the_coordinator(citus, name, client):
    said = []
    async with connect(citus.url) as db:
        db.add_log_listener(lambda _, message: said.append(message.message))
        await db.execute("set citus.log_remote_commands = on")
        async with db.transaction():
            await db.execute(f"insert into {name}.orders values ('a')")
            await client.start(part(1), id="order", tx=db)
    assert any("PREPARE TRANSACTION" in each for each in said)


async def callers_wait_for_a_start_that_is_half_committed(citus, name, client):
    """The coordinator has committed the first start, and the run's node has yet to."""
    first = await client.start(part(1), id="first", unique="value")
    where = f"""select nodeport, shardid from pg_dist_shard_placement where shardid =
                get_shard_id_for_distribution_column('{name}.runs', {name}.shard_of('first'))"""
    [(port, shard)] = await fetch(citus.url, where)
    [node] = [each for each in citus.nodes if each.port == port]
    async with connect(node.url) as db:
        await db.execute(
            f"""set citus.enable_manual_changes_to_shards = on;
            create table public.{name} as select * from {name}.runs_{shard} where id = 'first';
            delete from {name}.runs_{shard} where id = 'first'"""
        )
        await db.execute(
            f"""begin; insert into {name}.runs_{shard} table public.{name};
            prepare transaction 'citus_late'"""
        )
        try:
            second = asyncio.ensure_future(client.start(part(1), id="second", unique="value"))
            sent = asyncio.ensure_future(first.send("word", "early"))
            waits = "select count(*) = 2 from pg_stat_activity where query ~ 'await_prepared_'"
            waits += " and state = 'active' and pid <> pg_backend_pid()"
            await until(lambda: second.done() or sent.done() or fetchval(node.url, waits))
        finally:
            await db.execute("commit prepared 'citus_late'")
    assert (await second).id == first.id
    await sent


async def children_stay_with_their_parent_unless_they_are_many(citus, name):
    shards = f"select count(distinct shard) from {name}.runs where tags ->> 'tree' = $1"
    async with Engine(citus.url, schema=name, workflows=[tree]) as engine:
        assert await engine.run(tree([3, 3]), id="narrow", tags={"tree": "narrow"}) == 9
        assert await engine.run(tree([70]), tags={"tree": "wide"}) == 70
    assert await fetchval(citus.url, shards, "narrow") == 1
    assert await fetchval(citus.url, shards, "wide") == 3


async def a_later_migration_is_taken_in(citus, name, monkeypatch):
    migration = NEXT_MIGRATION.format(release=sql.release()).replace(
        "\n", "\ncreate table everystep.notes (shard integer, run text);\n", 1
    )
    folders, source = sql.read_folder, sql.function_source()
    schema = folders("schema") | {f"{sql.release() + 1:04}": migration}
    with monkeypatch.context() as patch:
        patch.setattr(sql, "read_folder", lambda f: schema if f == "schema" else folders(f))
        patch.setattr(sql, "function_suffix", lambda: f"_r{sql.release()}_00000000")
        patch.setattr(sql, "_with_function_names", sql._with_function_names.__wrapped__)
        patch.setattr(sql, "function_source", lambda: source)
        options = {"schema": name, "workflows": [whole, part], "resources": Counter()}
        async with Engine(citus.url, **options) as engine:
            handle = await engine.start(whole())
            await handle.send("word", "new")
            assert await handle.result() == ("new", 1, 2)
    kind = "select citus_table_type from citus_tables where table_name = $1::text::regclass"
    assert await fetchval(citus.url, kind, f"{name}.notes") == "distributed"
