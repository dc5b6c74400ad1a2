import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from statistics import median

import click
from msgspec import Struct

from benchmarks import harness, service
from benchmarks.paths import steps, talking, waking
from benchmarks.peers import absurd
from everystep.store.embedded import SCHEME, embedded_postgres
from everystep.tools.bench import standard, workloads

Seconds = Callable[[str], Awaitable[float]]


class Row(Struct):
    measure: Callable[[str], Awaitable[tuple[float, float]]]  # our seconds, and the other's
    against: str
    goal: float
    is_cost: bool = False  # the ratio is of our time to the other's, so lower is better


async def _both(ours: Seconds, other: Seconds, url: str) -> tuple[float, float]:
    return await ours(url), await other(url)


async def _pure_client(url: str) -> tuple[float, float]:
    return 1 / await service.remote_many(url), 1 / await standard.many(url)


ROWS = {
    "event": Row(partial(_both, talking.event, talking.two_commits), "two commits", 0.4),
    "ask": Row(partial(_both, talking.ask, talking.two_commits), "two commits", 0.4),
    "1 MB": Row(partial(_both, steps.large, steps.large_floor), "one insert", 0.6),
    "transaction": Row(
        partial(_both, steps.transactional, steps.transactional_floor), "two inserts", 0.8
    ),
    "long history": Row(partial(_both, waking.long_history, absurd.wake), "Absurd", 3.5),
    "first wake-up, long": Row(
        partial(waking.first_and_later, workloads.REPLAY_STEPS), "later ones", 2, is_cost=True
    ),
    "first wake-up, short": Row(partial(waking.first_and_later, 3), "later ones", 2, is_cost=True),
    "tracing": Row(
        partial(_both, steps.tracing, steps.tracing_floor), "a span, a point", 1.3, is_cost=True
    ),
    "pure client": Row(_pure_client, "one process", 0.75),
}


async def _report(url: str, names: list[str], rounds: int) -> None:
    click.echo("| Path | everystep, µs | Against | µs | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    for name in names:
        row = ROWS[name]
        pairs = [await row.measure(url) for _ in range(rounds)]
        ours, other = map(median, zip(*pairs, strict=True))
        ratio, bound = (ours / other, "at most") if row.is_cost else (other / ours, "at least")
        times = f"{1e6 * ours:,.0f} | {row.against} | {1e6 * other:,.0f}"
        click.echo(f"| {name} | {times} | {ratio:.2f} | {bound} {row.goal} |")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--url", default=SCHEME, show_default=True, help="The Postgres to measure on.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
def main(names: tuple[str, ...], url: str, rounds: int) -> None:
    """Measure each path and what it is held against in turns, and give the medians."""
    harness.quiet()
    with embedded_postgres(url) if url.startswith(SCHEME) else nullcontext(url) as address:
        asyncio.run(_report(address, list(names or ROWS), rounds))


if __name__ == "__main__":
    main()
