"""The "many" load for five minutes, and the bytes it stores: `python -m benchmarks.steady`."""

import psutil

from benchmarks import harness
from benchmarks.database import connect
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import steps

MINUTES = 5
_SIZE = "select pg_total_relation_size('{0}')::float8 / count(*) from {0}"


async def main(url: str) -> None:
    async with scratch_engine(url, [steps]) as engine:

        async def run() -> None:
            size = workloads.MANY_STEPS
            workloads.expect("result", await engine.run(steps(size)), workloads.total(size))

        rates = []
        for minute in range(1, MINUTES + 1):
            runs = await harness.runs_per_second(run, workloads.CALLERS, 60)
            rates.append(runs * workloads.MANY_STEPS)
            memory = psutil.Process().memory_info().rss / 1e6
            print(f"minute {minute}: {rates[-1]:,.0f} steps/s, {memory:.1f} MB", flush=True)
        print(f"the last minute against the first: {rates[-1] / rates[0]:.2f} (goal 0.8)")
        async with connect(url) as connection:
            for table, each in ("records", "step"), ("runs", "run"):
                size = await connection.fetchval(_SIZE.format(f"{engine.schema}.{table}"))
                print(f"stored for each {each}, with indexes: {size:.0f} bytes")


if __name__ == "__main__":
    harness.run(main)
