"""Granting permits: by real starts, and at a cost that follows the grants."""

import asyncio
import json
from itertools import count

from store_kit import Bench, new_run, record
from support.sql import connect

from everystep import Limit, receive, step, workflow
from everystep.model import ids
from everystep.model.commands import Permit, PermitRequest, ReleasePermits, UsePermits
from everystep.model.records import WAITING
from everystep.testing import Sandbox

RATE = Permit("rate", 5, 60.0)
_seqs = count(1)


async def pass_a_minute(bench):
    await bench.ask("update everystep.bucket_changes set at = at - interval '61 s'")


async def request(bench, run, needs):
    requests = [PermitRequest(ids.new_id(), permits) for permits in needs]
    waits = [
        record(next(_seqs), json.dumps({"token": r.token}), WAITING, None, r) for r in requests
    ]
    await bench.write(run, *waits)


async def granted(bench):
    """The tokens that have been granted since the last call."""
    query = """with told as (delete from everystep.events returning token, seq)
               select array_agg(token order by seq) from told"""
    return await bench.ask(query) or []


async def test_a_rate_counts_a_run_from_its_beginning_however_long_that_takes(database_url):
    began, busy, may_end = [], asyncio.Event(), asyncio.Event()

    async def fill_the_worker():
        busy.set()
        await may_end.wait()

    @workflow
    async def filler():
        await step("fill", fill_the_worker)

    @workflow(limit=Limit(1, per=60))
    async def rated(n):
        await step("note", lambda: began.append(n))
        await receive("never")

    async with Sandbox(url=database_url, concurrency=1) as sandbox:
        bench, claims = Bench(database_url, sandbox.store), sandbox.store.claims
        poll = claims.poll

        async def losing_its_slot(*args, **options):
            polled = await poll(*args, **options)
            if polled.claimed and not busy.is_set():
                await sandbox.start(filler())
                await busy.wait()
            return polled

        claims.poll = losing_its_slot
        async with connect(database_url) as tx, tx.transaction():
            for n in range(3):
                await sandbox.start(rated(n), tx=tx)
        await busy.wait()
        await pass_a_minute(bench)
        may_end.set()
        await sandbox.settle()
        assert began == [0]
        await sandbox.advance(61)
        assert began == [0, 1]


async def test_a_rate_counts_a_step_from_its_start_however_long_that_takes(bench):
    [run] = await bench.own(new_run("a"))
    await request(bench, run, [[RATE]] * 20)
    for _ in range(3):
        await bench.claim()
        await pass_a_minute(bench)
    first = await granted(bench)
    assert len(first) == 5
    await bench.write(run, commands=[UsePermits(token) for token in first[:2]])
    await bench.claim()
    assert await granted(bench) == []
    await pass_a_minute(bench)
    await bench.claim()
    assert len(await granted(bench)) == 2


async def test_a_grant_costs_the_same_however_many_a_second_limit_has_counted(bench):
    [run] = await bench.own(new_run("a"))
    daily, costs = Permit("daily", 10**6, 86400.0), []
    for turn in range(5):
        await request(bench, run, [[Permit(f"{turn}/{n}", 2, None), daily] for n in range(200)])
        costs.append((await bench.rows_read_by_poll())[0])
        tokens = await granted(bench)
        assert len(tokens) == 200
        await bench.write(run, commands=[UsePermits(token) for token in tokens])
    assert costs[-1] < 1.5 * costs[1]


async def test_requests_that_two_full_limits_refuse_by_turns_are_not_gone_through_each_time(bench):
    [run] = await bench.own(new_run("a"))
    await request(bench, run, [[Permit("host", 2, None), Permit("rate", 3, 60.0)]] * 900)
    await bench.claim()
    total = 0
    for turn in range(12):
        tokens = await granted(bench)
        total += len(tokens)
        await bench.write(run, *(record(next(_seqs), command=ReleasePermits(t)) for t in tokens))
        if turn % 2:
            await pass_a_minute(bench)
        assert (await bench.rows_read_by_poll())[0] < 150
    assert total == 18


async def test_a_limit_is_granted_while_another_worker_holds_the_lock_of_a_different_one(bench):
    busy, free = Permit("limit busy/", 5, None), Permit("limit free/", 5, None)
    await bench.queue(new_run("first", permits=[busy]))
    other = await bench.store.database.connect()
    try:
        async with other.transaction():
            await bench.poll_on(other)
            await bench.queue(
                new_run("busy", permits=[busy]),
                new_run("free", permits=[free]),
                new_run("both", permits=[free, busy]),
            )
            assert [claim.id for claim in await bench.claim()] == ["free"]
    finally:
        await other.close()
    assert {claim.id for claim in await bench.claim()} == {"busy", "both"}


async def test_an_override_for_one_key_looks_at_no_other(bench):
    [run] = await bench.own(new_run("a"))
    await request(bench, run, [[Permit(f"limit api/{n // 2}", 1, None)] for n in range(100)])
    await bench.claim()
    assert len(await granted(bench)) == 50
    await bench.store.limits.override("api", "7", 2)
    assert await bench.ask("select count(*) from everystep.bucket_changes") == 1
    await bench.claim()
    assert len(await granted(bench)) == 1
