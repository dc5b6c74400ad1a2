"""What the schema promises, whoever writes to it."""

import json

import asyncpg
import pytest
from store_kit import new_run, record
from support.sql import connect, execute

from everystep import DatabaseError, Engine, Limit, RunConflict, RunFinished, step, workflow
from everystep.model.commands import Permit, PermitRequest
from everystep.model.exits import Ending, Leave
from everystep.model.records import DONE, FAILED, WAITING, Awaited, Block, ResumePlan
from everystep.store import sql
from everystep.store.batch import Batch
from everystep.store.wire import Commit

WITHOUT_KEY = """
select array_agg(relname::text) from pg_class c
where relnamespace = $1::text::regnamespace and relkind = 'r'
  and not exists (select from pg_index where indrelid = c.oid and indisprimary)
"""


@pytest.fixture
async def client(bench):
    async with Engine(bench.url, schema=bench.schema, workflows=[]) as engine:
        yield engine


async def test_runs_go_on_while_every_table_is_published(bench):
    @step(limit=[Limit(1), Limit(100, per=0.01)])
    async def limited(): ...

    @workflow(limit=Limit(1))
    async def published():
        await limited()

    assert await bench.ask(WITHOUT_KEY, bench.schema) is None
    await execute(bench.url, f"create publication {bench.schema} for all tables")
    try:
        async with Engine(bench.url, schema=bench.schema, workflows=[published]) as engine:
            for _ in range(2):
                await engine.run(published(), timeout=30)
            assert await engine.purge(0) == 2
    finally:
        await execute(bench.url, f"drop publication {bench.schema}")


@pytest.mark.parametrize(
    "change",
    [
        "owner = null",
        "ready = true",
        "wake_at = now()",
        "ended_at = now()",
        "status = 'parked'",
        "status = 'done', owner = null",
        "status = 'blocked', owner = null",
        "status = 'queued', owner = null, ready = true, wake_at = now()",
    ],
)
async def test_a_status_that_does_not_fit_the_other_columns_is_refused(bench, change):
    await bench.own(new_run("a"))
    with pytest.raises(asyncpg.CheckViolationError):
        await bench.ask(f"update everystep.runs set {change}")


async def test_a_commit_with_an_unknown_command_writes_nothing(bench):
    [claim] = await bench.own(new_run("a"))
    *known, _ = Commit(bench.lease, [Batch("a", 1, claim.history, [record(1)])]).arguments
    with pytest.raises(DatabaseError, match=r"unknown commands.*teleport"):
        await bench.store.database.fetch("commit", *known, '{"teleport": [{"n": 1}]}')
    assert await bench.history(claim) == []


async def test_wakeups_and_fencing_tokens_count_past_32_bits(bench):
    await bench.queue(new_run("a"))
    await bench.ask("update everystep.runs set wakeups = $1, fencing_token = $1", 2**31 - 1)
    await bench.store.steering.send("a", "event", "1", "id", None)
    [claim] = await bench.claim()
    assert (claim.wakeups, claim.fencing_token) == (2**31, 2**31)
    assert not (await bench.write(claim, exit=Leave("a", "parked", claim.wakeups))).lost
    assert await bench.status("a") == "parked"


async def test_large_values_are_compressed_with_lz4_where_the_server_has_it(bench):
    offered = "select 'lz4' = any (enumvals) from pg_settings where name = $1"
    has_lz4 = await bench.ask(offered, "default_toast_compression")
    [claim] = await bench.own(new_run("a"))
    await bench.write(claim, record(1, json.dumps("x" * 100_000)))
    used = await bench.ask("select pg_column_compression(value) from everystep.records")
    assert used == ("lz4" if has_lz4 else "pglz")


async def test_sql_needs_nothing_that_is_inside_a_payload(bench):
    [claim] = await bench.own(new_run("a", "opaque"))
    request = PermitRequest("t" * 32, [Permit("bucket", 1, None)])
    child = new_run("b", "opaque", parent="a")
    await bench.write(
        claim,
        record(1, json.dumps({"token": request.token}), WAITING, command=request),
        record(2, json.dumps({"token": child.origin, "child": "b"}), WAITING, command=child),
    )
    await bench.ask("update everystep.records set value = 'opaque'")
    await bench.write(claim, exit=Leave("a", "blocked", 0, block=Block("undo", "", ["key2"])))
    assert (await bench.store.reports.run("a", 0, True)).children == {"key2": "b"}
    await bench.ask("update everystep.runs set block = 'opaque' where id = 'a'")
    assert await bench.store.steering.resume("a") is None
    assert [each.kind for each in await bench.history(claim)] == [
        "void",
        "waiting",
        "ready",
        "action",
    ]
    await bench.store.steering.cancel("a", force=True)
    assert [each.value for each in await bench.store.reports.settled(["a", "b"])] == ['"force"'] * 2


async def test_a_run_of_a_newer_format_is_left_alone(bench, client):
    failed, blocked = await bench.own(new_run("failed"), new_run("blocked"))
    await bench.write(failed, exit=Ending("failed", FAILED, "{}", ResumePlan([], [])))
    leave = Leave("blocked", "blocked", 0, block=Block("code", "", ["key"]), version="old")
    await bench.write(blocked, exit=leave)
    await bench.queue(new_run("queued"))
    await bench.ask("update everystep.runs set format = format + 1")
    await bench.queue(new_run("ours"))
    assert [claim.id for claim in await bench.claim("new")] == ["ours"]
    for action in (
        client.handle("failed").resume(),
        client.handle("blocked").resolve("key", result=1),
    ):
        with pytest.raises(RunConflict, match="newer release"):
            await action
    assert await client.purge(0) == 0


async def test_readers_tolerate_a_status_a_reason_and_a_kind_that_they_do_not_know(bench, client):
    odd, ended = await bench.own(new_run("odd"), new_run("ended"))
    await bench.write(
        odd,
        record(1, "1"),
        record(2, "2", "annotated", "key1"),
        record(3, "3", "annotated"),
        exit=Leave("odd", "blocked", 0, block=Block("audit", "held", expects={"key": "int"})),
    )
    await bench.write(ended, exit=Ending("ended", DONE, "1"))
    await bench.ask("alter table everystep.runs drop constraint fits_status")
    await bench.ask("update everystep.runs set status = 'archived' where id = 'ended'")

    assert {run.status for run in await client.list()} == {"blocked", "archived"}
    assert (await client.overview()).counts["blocked"] == 1
    assert (await client.handle("odd").info()).error["attrs"]["reason"] == "audit"
    assert (await bench.store.reports.block("odd")).expects == {"key": "int"}
    [entry] = (await client.handle("odd").timeline()).entries
    assert (entry.key, entry.status, entry.value) == ("key1", "done", 1)
    with pytest.raises(RunFinished, match="archived"):
        await client.handle("ended").result()


async def test_one_locked_run_of_a_dead_worker_holds_up_no_other(bench):
    await bench.own(*(new_run(f"run{n}") for n in range(20)))
    await bench.ask("update everystep.workers set expires_at = now()")
    line = bench.store.leases.line(30)
    try:
        async with connect(bench.url) as holder, holder.transaction():
            lock = "select from everystep.runs where shard = everystep.shard_of($1) and id = $1"
            await holder.execute(sql.in_schema(f"{lock} for update", bench.schema), "run0")
            assert await line.reap() == 19
        assert await line.reap() == 1
    finally:
        line.close()
    assert await bench.ask("select count(*) from everystep.ended_leases") == 0


async def blocked_with_plan(bench):
    """A parent, with two records at one key, that is blocked of its child's failure."""
    [parent] = await bench.own(new_run("parent"))
    new = new_run("child", parent="parent")
    await bench.write(parent, record(1, key="key"), record(2, "{}", FAILED, "key", command=new))
    [child] = await bench.claim()
    ending = Ending("child", FAILED, "{}", ResumePlan([1], []))
    await bench.write(child, record(1, "{}", FAILED), exit=ending)
    await bench.claim()  # applies the wake-up
    plan = ResumePlan([2], [Awaited(token=new.origin, child="child")])
    block = Block("bug", "typo", resume_plan=plan)
    await bench.write(parent, exit=Leave("parent", "blocked", 1, block=block, version="old"))
    assert await bench.claim("old") == []
    return parent


@pytest.mark.parametrize("action", ["resume", "deploy"])
async def test_going_on_from_a_block_sets_aside_what_its_plan_lists(bench, action):
    parent = await blocked_with_plan(bench)
    if action == "resume":
        await bench.store.steering.resume("parent")
    claimed = await bench.claim("new") + await bench.claim()
    assert {claim.id for claim in claimed} == {"parent", "child"}
    history = [(each.key, each.kind, each.name, each.value) for each in await bench.history(parent)]
    assert history[:2] == [("key", DONE, "step", "null"), ("", "void", "key", "{}")]
    assert [kind for _, kind, *_ in history[2:]] == ["action"] * (action == "resume")
    kept = """select array_agg(kind || ' ' || set_aside_by) from everystep.records
              where set_aside_at is not null"""
    assert await bench.ask(kept) == [f"failed {action}"] * 2


@pytest.mark.parametrize("action", ["cancel", "resume", "deploy"])
async def test_a_plan_is_not_applied_by_a_cancel_or_if_its_child_cannot_be_resumed(bench, action):
    parent = await blocked_with_plan(bench)
    if action == "cancel":
        await bench.store.steering.cancel("parent", force=False)
    else:
        await bench.ask("update everystep.runs set resume_plan = null where id = 'child'")
    if action == "resume":
        assert await bench.store.steering.resume("parent") is None
    assert [claim.id for claim in await bench.claim("new") + await bench.claim()] == ["parent"]
    marks = ["action"] * (action == "resume")
    assert [each.kind for each in await bench.history(parent)] == [DONE, FAILED, *marks]


async def test_no_statement_has_a_type_that_the_driver_must_look_up(sandbox):
    """On a cluster that query can outlast the timeout, on each new connection."""
    database, looked_up = sandbox.store.database, {}
    async with connect(sandbox.url) as connection:
        for name, statement in database.sql.items():
            if "pg_dist_" not in statement:
                prepared = await connection.prepare(statement)
                types = *prepared.get_parameters(), *(a.type for a in prepared.get_attributes())
                if unknown := {t.name for t in types if t.kind != "scalar"} - {"text[]", "oid[]"}:
                    looked_up[name] = unknown
    assert looked_up == {}
