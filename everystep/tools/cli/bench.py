"""`bench`."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass

import click

from everystep.store.embedded import SCHEME, embedded_postgres
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.suite import suite
from everystep.tools.cli.exits import Problem
from everystep.tools.cli.options import json_option, required
from everystep.tools.cli.output import print_json, remark, table


@dataclass
class _Figure:
    workload: str
    figure: float
    unit: str


@click.command()
@click.argument("names", nargs=-1)
@click.option("--url", envvar="EVERYSTEP_URL", show_envvar=True, help="A URL, or embedded:.")
@click.option("--full", is_flag=True, help="Add 100,000-step replays, and recover 10,000 runs.")
@json_option
def bench(names: tuple[str, ...], url: str | None, full: bool, as_json: bool) -> None:
    """Measure the engine on your database, in throwaway schemas.

    It writes as fast as it can, so keep it off a busy server. NAMES choose workloads by how they
    begin, such as `many` or `replay`.
    """
    workloads = suite(full=full)
    for name in names:
        if not any(each.name.startswith(name) for each in workloads):
            known = ", ".join(dict.fromkeys(each.name.split("-")[0] for each in workloads))
            raise Problem(f"there is no workload {name!r}. Choose from {known}")
    chosen = [each for each in workloads if each.name.startswith(names or "")]
    url = required(url)
    figures = []
    with embedded_postgres(url) if url.startswith(SCHEME) else nullcontext(url) as address:
        asyncio.run(_reach(address))
        for number, (name, unit, measure) in enumerate(chosen, 1):
            remark(f"[{number}/{len(chosen)}] {name}")
            figures.append(_Figure(name, asyncio.run(measure(address)), unit))
    if as_json:
        print_json(figures)
    else:
        rows = [(each.workload, _rounded(each.figure), each.unit) for each in figures]
        table(["WORKLOAD", "FIGURE", "UNIT"], rows)


async def _reach(url: str) -> None:
    """Connect once, so that an unusable database is reported before any progress."""
    async with scratch_engine(url, []):
        pass


def _rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.2f}"
