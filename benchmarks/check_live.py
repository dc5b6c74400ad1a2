"""How fast `check_live` replays parked runs, and whether its memory grows with their number."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext

import click
import psutil

from everystep import Engine, receive, step, workflow
from everystep.check import check_live
from everystep.store.embedded import SCHEME, embedded_postgres
from everystep.tools.bench.scratch import scratch_engine

OUTCOMES = 20
GOAL = 2_000
_BATCH = 500


@step
async def work(n: int) -> dict[str, int]:
    return {"n": n}


@workflow(name="parked")
async def unchanged() -> None:
    for n in range(OUTCOMES):
        await work(n, everystep_id="work")
    await receive("never")


@step
async def audit() -> str:
    return "fine"


@workflow(name="parked")
async def with_an_added_step() -> None:
    await audit(everystep_id="audit")
    for n in range(OUTCOMES):
        await work(n, everystep_id="work")
    await receive("never")


VERSIONS = {"unchanged": unchanged, "a step added": with_an_added_step}


async def _park(engine: Engine, runs: int) -> None:
    for first in range(0, runs, _BATCH):
        await asyncio.gather(*(engine.start(unchanged()) for _ in range(min(_BATCH, runs - first))))
        while await engine.list(status=["queued", "running"], limit=1):
            await asyncio.sleep(0.05)


async def _check(url: str, schema: str, version: str, runs: int) -> tuple[float, float]:
    """Runs per second, and the most that memory grew, in MB."""
    process = psutil.Process()
    async with Engine(url, workflows=[], schema=schema, migrate=False) as client:
        sizes, began = [process.memory_info().rss], time.perf_counter()
        groups = await check_live(
            client,
            [VERSIONS[version]],
            on_progress=lambda *_: sizes.append(process.memory_info().rss),
        )
        seconds = time.perf_counter() - began
    if [(group.verdict, group.runs) for group in groups] != [("goes_on", runs)]:
        raise RuntimeError(f"expected {runs} runs to go on, and got {groups}")
    return runs / seconds, (max(sizes) - sizes[0]) / 1e6


def _check_alone(url: str, schema: str, version: str, runs: int) -> tuple[float, float]:
    return asyncio.run(_check(url, schema, version, runs))


async def _measure(url: str, runs: int) -> None:
    parked, loop = 0, asyncio.get_running_loop()
    async with scratch_engine(url, [unchanged]) as engine:
        for size in runs // 10, runs:
            await _park(engine, size - parked)
            parked = size
            for version in VERSIONS:
                # A fresh process, whose memory has no room left over from other work.
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    arguments = url, engine.schema, version, size
                    rate, growth = await loop.run_in_executor(pool, _check_alone, *arguments)
                figures = f"{rate:,.0f} runs/s (goal {GOAL:,}), memory +{growth:.1f} MB"
                click.echo(f"{size:,} runs of {OUTCOMES} outcomes, {version}: {figures}")


@click.command()
@click.option("--url", default=SCHEME, show_default=True, help="The Postgres to measure on.")
@click.option("--runs", type=click.IntRange(10), default=10_000, show_default=True)
def main(url: str, runs: int) -> None:
    """Check a tenth of RUNS parked runs, and then all of them."""
    with embedded_postgres(url) if url.startswith(SCHEME) else nullcontext(url) as address:
        asyncio.run(_measure(address, runs))


if __name__ == "__main__":
    main()
