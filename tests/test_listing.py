import itertools
from datetime import UTC, datetime, timedelta

import pytest
from support.sql import execute

from everystep import child, parallel, receive, sleep, spawn, workflow

EPOCH = datetime(2020, 1, 1, tzinfo=UTC)


@workflow
async def listed_late_failure(days):
    await sleep("wait", timedelta(days=days))
    raise ValueError("late")


@workflow
async def listed_leaf(waits):
    return await receive("go") if waits else None


@workflow
async def listed_family():
    await spawn(listed_leaf(False), id="stranger")
    await parallel(
        child("quick", listed_leaf(False), id="ended"), child("slow", listed_leaf(True), id="live")
    )


async def ids(sandbox, **filters):
    found = [run.id for run in await sandbox.list(**filters)]
    assert await sandbox.count(**filters) == len(found)
    return found


async def test_what_failed_lately_is_found_among_runs_that_began_long_ago(sandbox):
    for days in 1, 7:
        await sandbox.start(listed_late_failure(days), id=f"after-{days}")
    await sandbox.advance(timedelta(days=7, hours=1))
    assert await ids(sandbox, status="failed", ended_within=7200) == ["after-7"]
    assert await ids(sandbox, ended_before=7200, older_than=timedelta(days=7)) == ["after-1"]
    assert await ids(sandbox, status="failed", newer_than=7200) == []
    assert await sandbox.count(limit=1) == 1


async def test_a_parent_has_its_live_and_its_ended_children(sandbox):
    await sandbox.start(listed_family(), id="parent")
    await sandbox.settle()
    assert sorted(await ids(sandbox, parent="parent")) == ["ended", "live"]
    assert await ids(sandbox, parent="parent", status="done") == ["ended"]
    assert await ids(sandbox, parent="parent", id_prefix="l") == ["live"]


async def test_every_mix_of_filters_lists_and_counts_the_same_runs(sandbox):
    await execute(
        sandbox.url,
        f"""insert into {sandbox.schema}.runs (shard, format, origin, history, created_at, since,
            rank, ready, id, workflow, status, input, ended_at, parent)
        select {sandbox.schema}.shard_of('a' || n), 2, gen_random_uuid(), gen_random_uuid(),
               at, at, at, false, 'a' || n,
               'flow' || n % 3, case when n % 5 = 0 then 'parked' else 'done' end, '[[],{{}}]',
               case when n % 5 > 0 then at + n % 89 * interval '1 s' end, 'p' || n % 7
        from generate_series(1, 4500) n, lateral (
            select '{EPOCH}'::timestamptz + n % 97 * interval '1 s') a (at);
        analyze {sandbox.schema}.runs""",
    )

    def at(seconds):
        return EPOCH + timedelta(seconds=seconds)

    def ended(n):
        return n % 97 + n % 89 if n % 5 else float("nan")

    choices = [
        ("status", "done", lambda n: n % 5),
        ("workflow", "flow1", lambda n: n % 3 == 1),
        ("id_prefix", "a", lambda n: True),
        ("id_prefix", "a12", lambda n: str(n).startswith("12")),
        ("parent", "p3", lambda n: n % 7 == 3),
        ("newer_than", at(20), lambda n: n % 97 >= 20),
        ("older_than", at(60), lambda n: n % 97 < 60),
        ("ended_within", at(5), lambda n: ended(n) >= 5),
        ("ended_before", at(100), lambda n: ended(n) < 100),
    ]
    newest_first = sorted(range(1, 4501), key=lambda n: (n % 97, f"a{n}"), reverse=True)
    for mix in (*itertools.combinations(choices, 1), *itertools.combinations(choices, 2)):
        filters = {name: value for name, value, _ in mix}
        wanted = [f"a{n}" for n in newest_first if all(test(n) for *_, test in mix)]
        first = await sandbox.list(limit=30, **filters)
        second = await sandbox.list(limit=30, after=first[-1], **filters)
        assert [run.id for run in first + second] == wanted[:60], filters
        assert await sandbox.count(**filters) == len(wanted), filters


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"ended": 60}, "not a filter"),
        ({"ended_within": datetime(2020, 1, 1)}, "time zone"),
        ({"ended_before": "2h"}, "ended_before takes seconds"),
        ({"parent": ""}, "must not be empty"),
    ],
)
async def test_a_wrong_filter_is_refused_by_name(sandbox, filters, words):
    with pytest.raises((TypeError, ValueError), match=words):
        await sandbox.count(**filters)
