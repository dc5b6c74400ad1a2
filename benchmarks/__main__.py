import asyncio
import json
import os
import platform
from contextlib import nullcontext
from typing import Any

import click
from rich.console import Console

from benchmarks.database import connect
from benchmarks.measure import MODULES, measure
from benchmarks.report import COMPARISONS, UNITS, summarize, table
from everystep.store.embedded import SCHEME, embedded_postgres


@click.command()
@click.argument("against", type=click.Choice(list(COMPARISONS)), default="floor")
@click.option("--url", default=SCHEME, show_default=True, help="The Postgres to measure on.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("-w", "--workload", type=click.Choice(list(UNITS)), multiple=True, help="Only these.")
@click.option(
    "-c", "--contender", type=click.Choice(list(MODULES)), multiple=True, help="Only these."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
def main(
    against: str,
    url: str,
    rounds: int,
    workload: tuple[str, ...],
    contender: tuple[str, ...],
    as_json: bool,
) -> None:
    """Measure everystep against the bare-asyncpg floor or its peers, or with encryption."""
    comparison = COMPARISONS[against]
    if unknown := set(workload) - set(comparison.targets):
        raise click.UsageError(f"Only `peers` measures {', '.join(sorted(unknown))}.")
    contenders = list(contender or comparison.contenders)

    with embedded_postgres(url) if url.startswith(SCHEME) else nullcontext(url) as address:
        setting = asyncio.run(_setting(address))
        samples = _sample(address, list(workload or comparison.targets), contenders, rounds)

    summaries = {name: summarize(comparison, name, found) for name, found in samples.items()}
    if as_json:
        click.echo(json.dumps({"setting": setting, "workloads": summaries}, indent=2))
    else:
        console = Console(width=120)
        console.print(table(contenders, summaries))
        click.echo(", ".join(f"{name} {value}" for name, value in setting.items()))


def _sample(
    url: str, workloads: list[str], contenders: list[str], rounds: int
) -> dict[str, dict[str, list[float]]]:
    samples = {workload: {name: [] for name in contenders} for workload in workloads}
    for turn in range(rounds):
        # Interleaved, with the order rotated, so that a drifting machine favours nobody.
        first = turn % len(contenders)
        for workload in workloads:
            for name in contenders[first:] + contenders[:first]:
                if (figure := measure(name, workload, url)) is not None:
                    samples[workload][name].append(figure)
                    progress = f"{turn + 1}/{rounds} {workload} {name}"
                    click.echo(f"{progress}: {figure:,.2f} {UNITS[workload]}", err=True)
    return samples


async def _setting(url: str) -> dict[str, Any]:
    async with connect(url) as connection:
        return {
            "machine": platform.machine(),
            "cores": os.cpu_count(),
            "python": platform.python_version(),
            "postgres": await connection.fetchval("SHOW server_version"),
            "fsync": await connection.fetchval("SHOW fsync"),
            "synchronous_commit": await connection.fetchval("SHOW synchronous_commit"),
        }


if __name__ == "__main__":
    main()
