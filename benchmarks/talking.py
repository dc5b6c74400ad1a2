"""Talking to a run, beside DBOS where it has the like: `python -m benchmarks.talking`.

One caller makes one call after another, in the process that also runs the workflows. DBOS's ask is
a `send` that its workflow answers with `set_event`, which the caller awaits with `get_event`.
"""

import itertools
import logging
from collections.abc import Awaitable, Callable
from statistics import median
from typing import Any

import click
from dbos import DBOS, Debouncer

from benchmarks import harness
from benchmarks.database import connect
from everystep import Engine, answering, context, receive, workflow

Call = Callable[[int], Awaitable[Any]]

# One customer in 10,000, one region in 10, and one shop for all. One run in 1,000 has failed.
_TAGGED = """
with made as (
    insert into everystep.runs (
        shard, format, origin, history, created_at, since, rank, ready, id, workflow, status,
        ended_at, input, result, tags)
    select 0, 2, gen_random_uuid(), gen_random_uuid(), at, at, at, false, md5(n::text), 'order',
           case when n % 1009 = 0 then 'failed' else 'done' end, at, '[[],{}]',
           case when n % 1009 = 0 then '{"type":"ValueError","message":"no"}' else 'null' end,
           jsonb_build_object('customer', 'c' || n % 10007, 'region', 'r' || n % 10, 'shop', 'all')
    from generate_series(1, $1::integer) n, lateral (select now() - n * interval '1 s') t (at)
    returning id, created_at, tags
)
insert into everystep.tags (shard, name, value, created_at, run)
select 0, t.key, t.value, created_at, id from made, jsonb_each_text(tags) t order by 2, 3, 4
"""
_SEARCHES: dict[str, dict[str, Any]] = {
    "a rare tag": {"tags": {"customer": "c7"}},
    "a tag that all runs have": {"tags": {"shop": "all"}},
    "a rare and two common tags": {"tags": {"customer": "c7", "region": "r7", "shop": "all"}},
    "two common tags": {"tags": {"region": "r7", "shop": "all"}},
    "a common tag and a rare status": {"tags": {"shop": "all"}, "status": "failed"},
}


@workflow
async def doubler() -> None:
    context.current().set("status", "up")
    async with answering("double", lambda number: 2 * number):
        await receive("end")


@workflow
async def save(edit: int) -> None: ...


@DBOS.workflow()
async def their_doubler() -> None:
    await DBOS.set_event_async("status", "up")
    while (number := await DBOS.recv_async("double", timeout_seconds=3600)) is not None:
        await DBOS.set_event_async(f"reply {number}", 2 * number)


@DBOS.workflow()
async def their_save(edit: int) -> None: ...


async def median_ms(call: Call, numbers: Any, count: int) -> float:
    return 1000 * median([await harness.timed(call(next(numbers))) for _ in range(count)])


async def beside_dbos(engine: Engine, rounds: int, calls: int) -> None:
    ours, theirs = await engine.start(doubler()), await DBOS.start_workflow_async(their_doubler)
    id, debouncer = theirs.workflow_id, Debouncer.create_async(their_save)

    async def our_ask(number: int) -> None:
        assert await ours.ask("double", number) == 2 * number

    async def their_ask(number: int) -> None:
        await DBOS.send_async(id, number, "double")
        assert await DBOS.get_event_async(id, f"reply {number}") == 2 * number

    async def our_get(_: int) -> None:
        assert await ours.get("status") == "up"

    async def their_get(_: int) -> None:
        assert await DBOS.get_event_async(id, "status") == "up"

    def our_edit(edit: int) -> Awaitable[Any]:
        return engine.start(save(edit), unique=f"doc-{edit % 10}", debounce=3600)

    def their_edit(edit: int) -> Awaitable[Any]:
        return debouncer.debounce_async(f"doc-{edit % 10}", 3600, edit)

    cases: dict[str, tuple[Call, Call]] = {
        "ask": (our_ask, their_ask),
        "get": (our_get, their_get),
        "debounced start": (our_edit, their_edit),
    }
    numbers = itertools.count()
    click.echo(f"{'median ms':<32}{'everystep':>10}{'DBOS':>10}{'ratio':>8}")
    for case, pair in cases.items():
        times: dict[Call, list[float]] = {call: [] for call in pair}
        for turn in range(rounds + 1):  # the first warms up
            for call in pair[:: -1 if turn % 2 else 1]:
                times[call].append(await median_ms(call, numbers, calls))
        we, they = (median(each[1:]) for each in times.values())
        click.echo(f"{case:<32}{we:>10.2f}{they:>10.2f}{they / we:>8.2f}")
    await DBOS.send_async(id, None, "double")
    await theirs.get_result()


async def ageing(engine: Engine, asks: int) -> None:
    """One history, with no `continue_as`. Each figure is the median of the 100 asks up to it."""
    handle, numbers = await engine.start(doubler()), itertools.count()
    times = [
        await median_ms(lambda number: handle.ask("double", number), numbers, 100)
        for _ in range(asks // 100)
    ]
    click.echo(f"{'ask 100':<32}{times[0]:>10.2f}")
    click.echo(f"{f'ask {asks:,}':<32}{times[-1]:>10.2f}{'':>10}{times[-1] / times[0]:>8.2f}")


async def searches(engine: Engine, runs: int) -> None:
    async with connect(engine.url) as connection:
        await connection.execute(_TAGGED, runs)
        await connection.execute("vacuum analyze everystep.runs, everystep.tags")
    click.echo(f"a page of 100, among {runs:,} runs, by")
    for name, filters in _SEARCHES.items():
        assert await engine.list(**filters)
        took = await median_ms(lambda _, given=filters: engine.list(**given), itertools.count(), 9)
        click.echo(f"  {name:<30}{took:>10.2f}")


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--calls", type=click.IntRange(1), default=100, show_default=True, help="A round.")
@click.option("--asks", type=click.IntRange(200), default=10_000, show_default=True)
@click.option("--runs", type=click.IntRange(20_000), default=1_000_000, show_default=True)
def main(rounds: int, calls: int, asks: int, runs: int) -> None:
    async def measure(url: str) -> None:
        logging.disable(logging.INFO)
        pool = {"pool_size": 20, "pool_pre_ping": False}
        DBOS(config={"name": "bench", "system_database_url": url, "db_engine_kwargs": pool})
        async with Engine(url, workflows=[doubler, save]) as engine:
            try:
                DBOS.launch()
                await beside_dbos(engine, rounds, calls)
            finally:
                DBOS.destroy()
            await ageing(engine, asks)
            await searches(engine, runs)

    harness.run(measure)


if __name__ == "__main__":
    main()
