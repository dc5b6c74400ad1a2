"""One workload of one contender, in a process of its own."""

import asyncio
import importlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

MODULES = {
    "everystep": "everystep.tools.bench.standard",
    "encrypted": "benchmarks.encrypted",
    "floor": "benchmarks.floor",
    "dbos": "benchmarks.peers.dbos",
    "absurd": "benchmarks.peers.absurd",
}
_TIMEOUT = 300


def measure(contender: str, workload: str, url: str) -> float | None:
    """The contender's figure, or None if it lacks this workload."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, MODULES[contender], workload, url).result()


def _measure(module: str, workload: str, url: str) -> float | None:
    # Whatever a contender prints must stay out of the report.
    os.dup2(2, 1)
    function = getattr(importlib.import_module(module), workload, None)
    return asyncio.run(asyncio.wait_for(function(url), _TIMEOUT)) if function else None
