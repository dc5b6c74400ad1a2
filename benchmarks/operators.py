"""How long an operator waits, with a million runs stored: `python -m benchmarks.operators`."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import click
import httpx

from benchmarks.database import connect
from everystep import Engine, Limit, workflow
from everystep.dashboard import create_app

TARGET_MS = 200
CANCEL_TARGET_SECONDS = 10

# Ten workflows of unequal shares. Nine runs in ten are from the last day, and the rest from the
# month before. Ids are in no order of time. The oldest 5% are a backfill with a prefix of its own.
_RUNS = """
insert into everystep.runs (
    shard, format, origin, history, created_at, since, rank, ready, id, workflow, status,
    ended_at, owner, reason, waiting_on, block, input, result, parent, tags)
select 0, 2, gen_random_uuid(), gen_random_uuid(), at, at, at, status = 'queued',
       'acme/' || case when n <= $1 / 20 then 'backfill' else workflow end || '-' || md5(n::text),
       workflow, status,
       case when status in ('done', 'failed', 'cancelled') then at + interval '2 s' end,
       case when status = 'running' then gen_random_uuid() end,
       case status when 'blocked' then 'doubt' when 'cancelled' then 'cancel' end,
       case when status = 'blocked' then array['charge'] end,
       case when status = 'blocked' then '{"message": "it was cut off"}' end,
       '[[' || n || ',"standard"],{}]',
       case status when 'done' then '{"total":1840}'
           when 'failed' then '{"type":"ConnectionError","message":"refused"}' end,
       case when n > $1 - $2 then 'children' end,
       case when n % 10 = 7 then jsonb_build_object('customer', (n % 100)::text) end
from (
    select n, 'flow' || floor(10 * random() ^ 2) as workflow,
           now() - interval '1 day' * case when n > $1 / 10 then ($1 - n) / (0.91 * $1)
                                           else 31 - 300.0 * n / $1 end as at,
           case when n % 1000 < 920 then 'done' when n % 1000 < 945 then 'failed'
                when n % 1000 < 950 then 'cancelled' when n % 1000 < 990 then 'parked'
                when n % 1000 < 998 then 'queued' when n % 1000 < 999 then 'running'
                else 'blocked' end as status
    from generate_series(1, $1::integer) n
) r
"""
_PARKED = """
insert into everystep.runs (
    shard, format, origin, history, created_at, since, rank, ready, id, workflow, status, input)
values (0, 2, gen_random_uuid(), gen_random_uuid(), now(), now(), now(), false, $1, 'flow0',
        'parked', '[[],{}]')
"""
_STEPS = """
insert into everystep.records (
    shard, history, at, seq, digest, attempt, seconds, key, kind, name, value)
select shard, history, now() - ($2 - n) * interval '20 ms', n, 0, 1, 0.015, 'page#' || n, 'done',
       'app.fetch_page', '"' || repeat(md5(n::text), $3) || '"'
from everystep.runs, generate_series(1, $2::integer) n where id = $1
"""
_CHILDREN = """
insert into everystep.records (
    shard, history, at, seq, digest, attempt, seconds, key, kind, name, value, token, child)
select shard, history, now() - (2 * $2 - n) * interval '20 ms', n + 1, 0, 0, 0,
       'all.' || n % $2 || '.item', case when n < $2 then 'waiting' else 'done' end,
       'everystep:child flow1',
       case when n < $2 then format('{"token":"%1$s","child":"%1$s"}', md5(n::text)) else '1' end,
       case when n < $2 then md5(n::text) end, case when n < $2 then md5(n::text) end
from everystep.runs, generate_series(0, 2 * $2::integer - 1) n where id = $1
"""
_TAGS = """
insert into everystep.tags (shard, name, value, created_at, run)
select shard, t.key, t.value, created_at, id from everystep.runs, jsonb_each_text(tags) t
"""
_SCHEDULES = """
insert into everystep.schedules (name, format, cron, tz, next_at, workflow, options, input)
select 'report-' || n, 2, '0 3 * * *', 'Europe/Oslo', now() + interval '1 h', 'flow0', '{}',
       '[[],{}]'
from generate_series(1, 1000) n
"""
_ADOPTED = "update everystep.runs set parent = 'short' where workflow = 'children'"
_UNFILED = "select min(wake_at) from everystep.runs where wake_at is not null"
_STARTERS = 500

PAGES = {
    "overview, last hour": "/",
    "overview, last day": "/?window=24h",
    "overview, last week": "/?window=7d",
    "runs": "/runs",
    "runs, failed": "/runs?status=failed",
    "runs, search": "/runs?q=acme/flow9",
    "runs, search among the done": "/runs?q=acme/flow9&status=done",
    "runs, search for all": "/runs?q=acme/",
    "runs, ended in the last day": "/runs?by=ended&from=1d&count=all",
    "runs, failed in the last two hours": "/runs?status=failed&by=ended&from=2h",
    "runs, children": "/runs?parent=children",
    "runs, tag": "/runs?tags=customer%3D7",
    "runs, a workflow's that ended in the last day": "/runs?workflow=flow9&by=ended&from=1d",
    "runs, failed children": "/runs?parent=children&status=failed",
    "runs, failed with a tag": "/runs?tags=customer%3D27&status=failed",
    "schedules": "/schedules",
    "capacity": "/capacity",
    "run of 10 steps": "/run?id=short",
    "run of many steps": "/run?id=steps",
    "run of many steps, first page": "/run?id=steps&offset=0",
    "run of many steps, not done": "/run?id=steps&unsettled=1",
    "run of many children": "/run?id=children",
    "run of 10 MB values": "/run?id=large",
    "key among many": "/key?id=steps&key=page%2310",
    "key of 10 MB": "/key?id=large&key=page%231",
    "values": "/values?id=large",
    "dialog, cancel": "/confirm?action=cancel&id=steps",
    "dialog, send": "/confirm?action=send&id=steps",
    "dialog, resume the 1,000 blocked": "/confirm?action=bulk&verb=resume&status=blocked",
    "dialog, cancel the 8,000 queued": "/confirm?action=bulk&verb=cancel&status=queued",
    "dialog, delete hundreds": "/confirm?action=bulk&verb=delete&workflow=flow9&status=cancelled",
    "dialog, keys among many": "/confirm?action=rewind&id=steps",
    "dialog, rewind": "/confirm?action=rewind&id=short&key=page%235",
    "dialog, rewind the 1,000 blocked": "/confirm?action=bulk&verb=rewind&status=blocked&key=pay",
}
FILTERS = {
    "no filter": {},
    "common status": {"status": "done"},
    "rare status": {"status": "blocked"},
    "workflow": {"workflow": "flow9"},
    "status and workflow": {"status": "failed", "workflow": "flow3"},
    "newer than an hour": {"newer_than": 3600},
    "older than a week": {"older_than": 7 * 86400},
    "ended in the last minute": {"ended_within": 60},
    "ended in the last day": {"ended_within": 86400},
    "ended over a week ago": {"ended_before": 7 * 86400},
    "failed in the last two hours": {"status": "failed", "ended_within": 7200},
    "workflow, ended in the last day": {"workflow": "flow9", "ended_within": 86400},
    "began last week, ended today": {"older_than": 7 * 86400, "ended_within": 86400},
    "children": {"parent": "children"},
    "prefix of none": {"id_prefix": "nothing"},
    "prefix of few": {"id_prefix": "acme/flow0-abc"},
    "prefix of one workflow": {"id_prefix": "acme/flow9"},
    "prefix of the oldest 5%": {"id_prefix": "acme/backfill"},
    "prefix of all": {"id_prefix": "acme/"},
}


async def fill(url: str, runs: int, outcomes: int) -> None:
    async with connect(url) as connection:
        await connection.execute(_RUNS, runs, outcomes)
        for id in "short", "steps", "large", "children":
            await connection.execute(_PARKED, id)
        await connection.execute(_STEPS, "short", 10, 2)
        await connection.execute(_STEPS, "steps", outcomes, 2)
        await connection.execute(_STEPS, "large", 5, 10_000_000 // 32)
        await connection.execute(_CHILDREN, "children", outcomes)
        await connection.execute(_TAGS)
        await connection.execute(_SCHEDULES)
        # As autovacuum would have, by the time that so many had gathered.
        await connection.execute("vacuum analyze")
        await connection.execute("checkpoint")


async def _median_ms(action: Callable[[], Awaitable[object]], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        await action()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


async def _command(*args: str) -> None:
    command = [sys.executable, "-m", "everystep", *args]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)


async def measure(engine: Engine, rounds: int) -> dict[str, float]:
    transport = httpx.ASGITransport(create_app(engine, authorize=lambda request: True))
    async with httpx.AsyncClient(transport=transport, base_url="http://dashboard") as client:

        async def get(path: str) -> None:
            (await client.get(path)).raise_for_status()

        deep = (await engine.list(older_than=43200, limit=1))[0]
        filters = {**FILTERS, "a page halfway down": {"after": deep}}
        count = partial(engine.count, limit=100_000)  # as the list of runs does
        actions = {
            **{f"page: {name}": partial(get, path) for name, path in PAGES.items()},
            **{f"list: {name}": partial(engine.list, **given) for name, given in filters.items()},
            **{f"count: {name}": partial(count, **given) for name, given in FILTERS.items()},
            "everystep --help": partial(_command, "--help"),
        }
        return {name: await _median_ms(action, rounds) for name, action in actions.items()}


@workflow
async def plain(n: int) -> None: ...


@workflow(limit=Limit(10))
async def limited(n: int) -> None: ...


@workflow
async def unique(n: int) -> None: ...


@workflow
async def children(n: int) -> None: ...


async def _queue(engine: Engine, flow: Any, count: int) -> None:
    async def start(first: int) -> None:
        for n in range(first, count, _STARTERS):
            await engine.start(flow(n), unique=str(n) if flow is unique else None)

    await asyncio.gather(*map(start, range(_STARTERS)))
    async with connect(engine.url) as connection:
        if flow is children:
            await connection.execute(_ADOPTED)
        await connection.execute("vacuum analyze everystep.runs")
    if flow is limited:  # a worker files their requests for permits, and grants ten
        async with Engine(engine.url, workflows=[_idle]), connect(engine.url) as connection:
            while await connection.fetchval(_UNFILED):
                await asyncio.sleep(0.1)


@workflow
async def _idle() -> None: ...


async def cancel_seconds(engine: Engine, flow: Any, count: int) -> float:
    """The whole command, from the start of its process."""
    await _queue(engine, flow, count)
    name, began = flow.__name__, time.perf_counter()
    await _command("cancel", "--url", engine.url, "--workflow", name, "--yes")
    took = time.perf_counter() - began
    assert await engine.count(workflow=name, status="cancelled") == count
    return took


async def _report(runs: int, outcomes: int, rounds: int, queued: int) -> bool:
    """Says whether every target was met."""
    met = []

    def note(name: str, took: float, unit: str, target: float) -> None:
        met.append(took < target)
        click.echo(f"{name:<52}{took:7.1f} {unit}{'' if met[-1] else '  over'}")

    async with Engine("embedded:", workflows=[]) as engine:
        await fill(engine.url, runs, outcomes)
        for name, median in (await measure(engine, rounds)).items():
            note(name, median, "ms", TARGET_MS)
        for flow in (plain, children, limited, unique) if queued else ():
            took = await cancel_seconds(engine, flow, queued)
            note(f"cancel {queued:,} queued: {flow.__name__}", took, "s", CANCEL_TARGET_SECONDS)
    return all(met)


@click.command()
@click.option("--runs", type=click.IntRange(100_000), default=1_000_000, show_default=True)
@click.option("--outcomes", type=click.IntRange(10), default=50_000, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=15, show_default=True)
@click.option("--queued", type=click.IntRange(0), default=100_000, show_default=True)
def main(runs: int, outcomes: int, rounds: int, queued: int) -> None:
    """Time the dashboard's pages, `list`, `count`, `--help` and a cancel by filter."""
    click.echo(f"{runs:,} runs; many is {outcomes:,}; median of {rounds}; target {TARGET_MS} ms")
    sys.exit(not asyncio.run(_report(runs, outcomes, rounds, queued)))


if __name__ == "__main__":
    main()
