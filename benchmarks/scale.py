"""What a speed-up on Citus rests on: `python -m benchmarks.scale`, with EVERYSTEP_TEST_CITUS set.

One machine cannot show the speed-up itself. This runs "many" on one Postgres and on clusters of
the same programs, and reports each server's CPU time for a step.
"""

import asyncio
import sys
import time
from contextlib import ExitStack
from statistics import median

import click
from msgspec import Struct
from support.citus import MISSING, Citus, binaries
from support.cluster import Cluster
from support.distributed import distribute_schema

from benchmarks import harness
from everystep import Engine
from everystep.store.distribute import DEFAULT_SHARDS
from everystep.tools.bench import workloads
from everystep.tools.bench.standard import steps

NODES = 1, 2, 4
SHARE_GOAL = 1.3
COST_GOAL = 3


class Costs(Struct):
    """In microseconds of CPU for each step."""

    steps_per_second: float
    worker: float
    servers: list[float]  # the coordinator, or the only one, comes first

    @property
    def postgres(self) -> float:
        return sum(self.servers)

    @property
    def busiest_share(self) -> float:
        """The busiest node's work, over an even share of the nodes' work."""
        nodes = self.servers[1:]
        return max(nodes) * len(nodes) / sum(nodes)


async def measure(servers: list[Cluster], callers: int, seconds: float) -> Costs:
    size = workloads.MANY_STEPS

    def clocks() -> list[float]:
        return [time.process_time(), *(server.cpu_seconds() for server in servers)]

    async with Engine(servers[0].url, workflows=[steps]) as engine:

        async def run() -> None:
            nonlocal done
            workloads.expect("result", await engine.run(steps(size)), workloads.total(size))
            done += size

        done = 0
        await harness.runs_per_second(run, callers, seconds)  # connections, and their plans
        done, before = 0, clocks()
        rate = await harness.runs_per_second(run, callers, seconds)
        worker, *used = [1e6 * (b - a) / done for a, b in zip(before, clocks(), strict=True)]
    return Costs(size * rate, worker, used)


def report(costs: dict[int, list[Costs]]) -> None:
    print("| Nodes | Steps/s | Worker, µs | Postgres, µs | To plain | Coordinator | Busiest node |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    plain = median(each.postgres for each in costs[0])
    for nodes, rounds in costs.items():
        cost = sorted(rounds, key=lambda each: each.postgres)[len(rounds) // 2]
        cells = [f"{cost.steps_per_second:,.0f}", f"{cost.worker:.1f}", f"{cost.postgres:.1f}"]
        if nodes:
            coordinator = f"{cost.servers[0]:.1f} µs, {cost.servers[0] / cost.postgres:.0%}"
            cells += f"{cost.postgres / plain:.2f}", coordinator, f"{cost.busiest_share:.2f}"
        print(f"| {nodes or 'Plain'} | {' | '.join([*cells, '', '', ''][:6])} |")
    print(f"Goals: at most {COST_GOAL} times plain, and at most {SHARE_GOAL} shares on a node.")


@click.command()
@click.option("--callers", default=workloads.CALLERS)
@click.option("--shards", default=DEFAULT_SHARDS)
@click.option("--seconds", default=8.0, help="For each measurement: two turns for each of 4 nodes.")
@click.option("--rounds", default=3)
@click.option("--nodes", multiple=True, type=int, default=NODES)
def main(callers: int, shards: int, seconds: float, rounds: int, nodes: list[int]) -> None:
    if not binaries():
        sys.exit(MISSING)
    harness.quiet()
    with ExitStack() as stack:
        servers = {0: [stack.enter_context(Cluster(binaries=binaries()))]}
        for count in nodes:
            citus = stack.enter_context(Citus(count))
            asyncio.run(distribute_schema(citus.url, "everystep", shards))
            servers[count] = citus.servers
        costs = {count: [] for count in servers}
        for _ in range(rounds):
            for count, each in servers.items():
                costs[count].append(asyncio.run(measure(each, callers, seconds)))
    report(costs)


if __name__ == "__main__":
    main()
