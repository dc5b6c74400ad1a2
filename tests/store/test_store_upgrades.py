"""From release 0.1, and on to a made-up next release under load."""

import asyncio
import itertools
from collections import Counter

import asyncpg
import pytest
from frozen.thaw import restore
from frozen.v0_1 import cases
from store.upgrade_flows import upgrade_load, upgrade_parked
from support.sql import connect, execute, fetchval
from support.workers import Workers, until

from everystep import DatabaseUnavailable, Engine
from everystep.store import migrate, sql

NEXT = "store.upgrade_flows:become_the_next_release"
WAITS_FOR_A_LOCK = """
select true from pg_locks
where not granted and mode = 'AccessExclusiveLock' and relation = to_regclass($1 || '.runs')
"""
# Each way in which release 0.1 writes, other than through its functions.
WRITES_OF_0_1 = [
    "update everystep.workers set expires_at = now() + interval '6 s'",
    """insert into everystep.workers (id, host, pid, workflows, expires_at)
       values (gen_random_uuid(), '', 1, '{}', now())""",
    "update everystep.runs set owner = null where claim = 1",
    "update everystep.runs set strikes = 1",
    """insert into everystep.schedules (name, cron, tz, run, next_at)
       values ('', '', '', '1', now())""",
    "delete from everystep.slots",
]
FUNCTIONS = """
select array_agg(oid::regprocedure::text) from pg_proc where pronamespace = $1::text::regnamespace
"""


class Load:
    """Runs one after another, each noting its steps."""

    def __init__(self, client):
        self.client, self.results, self.stopping = client, {}, False
        self._numbers = itertools.count()

    async def run(self):
        while not self.stopping:
            id = f"load{next(self._numbers)}"
            self.results[id] = await self.client.run(upgrade_load(id), id=id, timeout=60)

    async def goes_on(self):
        enough = len(self.results) + 12
        await until(lambda: len(self.results) >= enough)

    async def reaches(self, worker):
        await until(lambda: any(worker.pid in pids for pids in self.results.values()))


async def park(client, id):
    handle = await client.start(upgrade_parked(id), id=id)

    async def is_parked():
        return (await handle.info()).status == "parked"

    await until(is_parked)
    return handle


@pytest.mark.slow
async def test_an_upgrade_under_load_with_a_transaction_open_loses_and_stalls_nothing(
    database_url, schema, tmp_path
):
    options = {"url": database_url, "schema": schema, "lease": 600}
    with Workers("store.upgrade_flows:WORKFLOWS", tmp_path, **options) as workers:
        old = await workers.start()
        async with (
            Engine(database_url, schema=schema, workflows=[]) as client,
            connect(database_url) as application,
            asyncio.TaskGroup() as tasks,
        ):
            parked, load = await park(client, "parked"), Load(client)
            for _ in range(3):
                tasks.create_task(load.run())
            async with application.transaction():
                in_transaction = await client.start(upgrade_load("tx"), tx=application)
                new = workers.spawn(prepare=NEXT)
                for _ in range(2):  # work goes on between the migration's tries for its lock
                    await until(lambda: fetchval(database_url, WAITS_FOR_A_LOCK, schema))
                    await load.goes_on()
                assert new.logged("migration.waiting") and not new.logged("worker.started")
            await new.ready()
            await load.reaches(new)

            old.terminate()
            assert await old.exited() == 0
            newer = await park(client, "newer")
            restarted = await workers.start(migrate=False)
            await load.reaches(restarted)
            load.stopping = True
            await in_transaction.result(timeout=60)

        async with Engine(database_url, schema=schema, workflows=[], migrate=False) as client:
            new.terminate()
            assert await new.exited() == 0
            for handle in newer, parked:
                await client.handle(handle.id).send("go")
            assert await client.handle("parked").result(timeout=60) == [old.pid, restarted.pid]
            assert (await client.handle("newer").info()).status == "queued"
            again = await workers.start(prepare=NEXT)
            assert await client.handle("newer").result(timeout=60) == [new.pid, again.pid]

    notes = Counter((tmp_path / "notes").read_text().splitlines())
    assert set(notes.values()) == {1}
    assert len(notes) == 3 * (len(load.results) + 1) + 4
    is_valid = "select indisvalid from pg_index where indexrelid = to_regclass($1)"
    assert await fetchval(database_url, is_valid, f"{schema}.runs_made_up")


async def test_a_process_of_release_0_1_can_write_nothing_after_the_upgrade(database_url, schema):
    await restore(cases, database_url, schema)
    before = await fetchval(database_url, FUNCTIONS, schema)
    async with Engine(database_url, schema=schema, workflows=[]):
        pass
    assert set(before) & set(await fetchval(database_url, FUNCTIONS, schema)) == {f"{schema}.now()"}
    for statement in WRITES_OF_0_1:
        with pytest.raises(asyncpg.PostgresError):
            await execute(database_url, sql.in_schema(statement, schema))


async def test_an_upgrade_that_never_gets_its_lock_says_why_and_changes_nothing(
    database_url, schema, monkeypatch
):
    monkeypatch.setattr(migrate, "LOCK_PATIENCE", 0)
    await restore(cases, database_url, schema)
    async with connect(database_url) as application, application.transaction():
        await application.execute(f"select from {schema}.events")
        with pytest.raises(DatabaseUnavailable, match="an open transaction"):
            await Engine(database_url, schema=schema, workflows=[]).__aenter__()
    assert await fetchval(database_url, f"select max(version) from {schema}.everystep_version") == 1


async def test_a_role_that_could_use_the_tables_of_0_1_can_use_the_new_ones(database_url, schema):
    await restore(cases, database_url, schema)
    rights = "select, insert, update, delete"
    await execute(
        database_url,
        f"create role {schema}; grant {rights} on all tables in schema {schema} to {schema}",
    )
    try:
        async with Engine(database_url, schema=schema, workflows=[]):
            pass
        lacking = """select array_agg(tablename::text) from pg_tables where schemaname = $1
                     and not has_table_privilege($1, schemaname || '.' || tablename, 'update')"""
        assert await fetchval(database_url, lacking, schema) is None
    finally:
        await execute(database_url, f"drop owned by {schema}; drop role {schema}")


async def test_functions_of_releases_that_may_no_longer_use_the_schema_are_dropped(bench):
    release, suffix = sql.release(), sql.function_suffix()
    await execute(
        bench.url,
        sql.in_schema(
            f"""set check_function_bodies = off;
            create function everystep.old_r1_0123abcd() returns void language sql as '';
            create function everystep.new_r{release + 1}_0123abcd() returns void language sql as '';
            {sql.functions(bench.schema).replace(suffix, f"_r{release}_0123abcd")};
            """,
            bench.schema,
        ),
    )
    ours = [name for name in await bench.ask(FUNCTIONS, bench.schema) if suffix in name]
    await execute(bench.url, f"drop function {', '.join(ours)}")
    before = set(await bench.ask(FUNCTIONS, bench.schema))
    await migrate.migrate(bench.store.database)
    after = set(await bench.ask(FUNCTIONS, bench.schema))
    assert (before - after, after - before) == ({f"{bench.schema}.old_r1_0123abcd()"}, set(ours))
