"""Every path at one size and at ten times that: `python -m benchmarks.wide [NAME ...]`."""

import sys
from functools import partial

from benchmarks import harness
from benchmarks.wide import crowds, kinds, shapes

# The name, the item, how to measure it, and the smaller size.
CASES = [
    *((name, "steps", measure, 10) for name, measure in kinds.KINDS.items()),
    *(("fork", "branches", shapes.fork, size) for size in (10, 500, 5_000)),
    ("nesting", "levels", shapes.nesting, 20),
    ("waits", "waits", shapes.waits, 100),
    ("parks", "parks", partial(shapes.waits, parks=True), 100),
    *(("value", "bytes", shapes.value, size) for size in (10, 10_000, 1_000_000)),
    ("queued runs", "runs", crowds.queued, 100_000),
    ("timers due at once", "runs", crowds.timers, 1_000),
    ("limit keys", "runs", crowds.limit_keys, 1_000),
    ("stored outcomes", "steps", crowds.full_tables, 1_000_000),
    ("1 ms of delay", "steps", crowds.delayed, 10),
]


async def main(url: str) -> None:
    print("| Case | Size | Rate | At ten times the size | Cost per item |\n|---|--:|--:|--:|--:|")
    for name, unit, measure, size in CASES:
        if name in sys.argv[1:] or not sys.argv[1:]:
            small, large = await measure(url, size), await measure(url, 10 * size)
            rates = f"{1 / small:,.0f} {unit}/s | {1 / large:,.0f}"
            print(f"| {name} | {size:,} | {rates} | x{large / small:.2f} |", flush=True)


if __name__ == "__main__":
    harness.run(main)
