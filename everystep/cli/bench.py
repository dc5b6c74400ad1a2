"""`everystep bench`."""

import asyncio
from contextlib import nullcontext

import click

from everystep.bench.suite import suite
from everystep.cli import output
from everystep.cli.exits import Problem
from everystep.cli.options import json_option, required
from everystep.embedded import SCHEME, embedded_postgres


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
        for number, (name, unit, measure) in enumerate(chosen, 1):
            output.remark(f"[{number}/{len(chosen)}] {name}")
            figures.append(
                {"workload": name, "figure": asyncio.run(measure(address)), "unit": unit}
            )
    if as_json:
        output.print_json(figures)
    else:
        rows = [(each["workload"], _rounded(each["figure"]), each["unit"]) for each in figures]
        output.table(["WORKLOAD", "FIGURE", "UNIT"], rows)


def _rounded(figure: object) -> str:
    assert isinstance(figure, float)
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.2f}"
