"""A fan-out by `asyncio.TaskGroup`, against one by `parallel`: `python -m benchmarks.tasks`."""

import asyncio
from statistics import median
from typing import Any

from benchmarks import harness
from everystep import child, parallel, step, workflow
from everystep.tools.bench.scratch import scratch_engine

ROUNDS = {10: 100, 10_000: 3}  # by width


@step
async def echo(n: int) -> int:
    return n


@workflow
async def leaf(n: int) -> int:
    return await echo(n)


def _call(of: str, n: int) -> Any:
    return echo(n) if of == "steps" else child("leaf", leaf(n))


@workflow
async def by_parallel(of: str, width: int) -> int:
    return sum(await parallel(*(_call(of, n) for n in range(width))))


@workflow
async def by_group(of: str, width: int) -> int:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(_call(of, n)) for n in range(width)]
    return sum(task.result() for task in tasks)


async def main(url: str) -> None:
    async with scratch_engine(url, [by_parallel, by_group, leaf]) as engine:

        async def run(flow: Any, of: str, width: int) -> None:
            assert await engine.run(flow(of, width)) == sum(range(width))

        for width, rounds in ROUNDS.items():
            for of in "steps", "children":
                times: dict[Any, list[float]] = {by_parallel: [], by_group: []}
                for turn in range(rounds):
                    for flow in list(times)[:: 1 if turn % 2 else -1]:
                        times[flow].append(await harness.timed(run(flow, of, width)))
                forked, grouped = map(median, times.values())
                print(
                    f"{width:,} {of}: parallel {forked * 1e3:,.1f} ms, "
                    f"TaskGroup {grouped * 1e3:,.1f} ms, {grouped / forked:.2f} times",
                    flush=True,
                )


if __name__ == "__main__":
    harness.run(main)
