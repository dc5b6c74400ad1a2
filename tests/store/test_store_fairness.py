"""Whose runs are claimed next, and at what cost."""

import json
from collections import Counter

import pytest
from store_kit import new_run

from everystep.model.commands import Permit
from everystep.model.exits import Ending, Leave
from everystep.store.claims import Claims

FILL = """
insert into everystep.runs (shard, format, origin, history, created_at, since, rank, id, workflow,
                            status, ready, fair, line, input)
select 0, 2, gen_random_uuid(), gen_random_uuid(), now(), now(), now(), $1 || n, 'flow', 'queued',
       true, $2 + n % $3, 'round', '[[],{}]'
from generate_series(1, $4) n
"""


def runs(tenant, count, first=0, **fields):
    fair = None if tenant == "-" else ord(tenant) << 54
    return [new_run(f"{tenant}{n}", fair=fair, **fields) for n in range(first, first + count)]


async def claimed(bench, *rooms):
    return [claim.id for room in rooms for claim in await bench.claim(runs=room)]


def tenants(ids):
    return "".join(id[0] for id in ids)


async def test_values_take_turns_whatever_the_room_and_each_keeps_its_order(bench):
    for tenant, count in ("a", 30), ("b", 8), ("c", 3):
        await bench.queue(*runs(tenant, count))
    ids = await claimed(bench, 1, 1, 1, 2, 1, 7, 5, 100)
    assert tenants(ids) == "abc" * 3 + "ab" * 5 + "a" * 22
    assert [id for id in ids if id[0] == "a"] == [f"a{n}" for n in range(30)]


async def test_priority_comes_before_turns_and_does_not_upset_them(bench):
    await bench.queue(*runs("a", 9), *runs("m", 9), *runs("z", 9), *runs("y", 2, priority=-1))
    ids = []
    for n in range(9):
        await bench.queue(*runs("b", 1, n, priority=1), *runs("-", 1, n, priority=2))
        ids += await claimed(bench, 3)
    assert tenants(ids) == "-ba-bm-bz" * 3
    assert tenants(await claimed(bench, 100)) == "amz" * 6 + "yy"


async def test_runs_without_a_value_get_half_of_the_turns(bench):
    await bench.queue(*runs("-", 40), *runs("a", 20), *runs("b", 20))
    assert tenants(await claimed(bench, 2)) == "ab"
    assert Counter(tenants(await claimed(bench, *[1] * 8, 3, 9))) == {"-": 10, "a": 5, "b": 5}
    assert len(await claimed(bench, 100)) == 58


@pytest.mark.one_server("it counts the rows that one server reads")
async def test_a_newcomer_is_next_among_ten_thousand_values_at_a_cost_that_does_not_grow(bench):
    await bench.ask(FILL, "few", 1, 100, 1000)
    few = (await bench.rows_read_by_poll())[0]
    await bench.ask(FILL, "many", 1, 10_000, 20_000)
    await bench.ask(FILL, "hog", 5000, 1, 20_000)
    many, reply = await bench.rows_read_by_poll()
    assert len({claim[5] for claim in json.loads(reply)["claimed"]}) == 100
    assert many < 1.5 * few
    await bench.queue(*runs("z", 3))
    [first] = await bench.claim(runs=1)
    assert first.id == "z0"

    await bench.queue(*runs("y", 1, delay=1e-6))
    assert "y0" in await claimed(bench, 1, 1)


async def test_runs_that_wake_together_take_turns_like_any(bench):
    for run in runs("a", 10):  # each is a newcomer as it starts
        await bench.queue(run)
        [claim] = await bench.claim()
        await bench.write(claim, exit=Leave(claim.id, "parked", 0, until=4e9))
    await bench.queue(*runs("b", 10))
    await bench.ask("update everystep.runs set wake_at = now() where status = 'parked'")
    assert Counter(tenants(await claimed(bench, *[1] * 8))) == {"a": 4, "b": 4}


async def test_an_endless_supply_of_newcomers_does_not_starve_a_backlog(bench):
    await bench.queue(*runs("a", 50), *runs("b", 1), *runs("c", 1))
    order = ""
    for n in range(1, 31):
        order += (tenant := tenants(await claimed(bench, 1)))
        if tenant != "a":
            await bench.queue(*runs(tenant, 1, n))
    assert min(Counter(order).values()) >= 7


@pytest.mark.one_server("a poll that is under way has locked its room in every shard")
async def test_workers_at_the_same_value_all_get_work_and_stay_fair_together(bench):
    await bench.queue(*runs("a", 300))
    other = await bench.store.database.connect()
    try:
        async with other.transaction():
            await bench.poll_on(other)
            assert await claimed(bench, 50) == [f"a{n}" for n in range(100, 150)]
    finally:
        await other.close()
    await bench.queue(*(run for tenant in "bcde" for run in runs(tenant, 100)))
    workers, counts = [Claims(bench.store.database) for _ in range(3)], Counter()
    for room in 7, 1, 13, 4, 25:
        for worker in workers:
            polled = await worker.poll(bench.lease, ["flow"], None, room)
            counts.update(claim.id[0] for claim in polled.claimed)
    assert counts.total() == 150
    assert max(counts.values()) - min(counts.values()) <= len(workers) + 1


async def test_values_take_turns_for_a_limit(bench):
    for tenant, count in ("a", 1200), ("b", 4), ("c", 2):
        await bench.queue(*runs(tenant, count, permits=[Permit("two", 2, None)]))
    order = ""
    for _ in range(6):
        for claim in sorted(await bench.claim(), key=lambda claim: claim.id):
            order += claim.id[0]
            await bench.write(claim, exit=Ending(claim.id, "done", "null"))
    assert order == "ab" + "ac" + "bc" + "ab" + "ab" + "aa"


async def test_runs_that_fall_due_together_get_a_limit_in_the_order_of_their_starts(bench):
    await bench.queue(*runs("-", 12, permits=[Permit("one", 1, None)]))
    order = []
    for _ in range(12):
        [claim] = await bench.claim()
        order.append(claim.id)
        await bench.write(claim, exit=Ending(claim.id, "done", "null"))
    assert order == [f"-{n}" for n in range(12)]
