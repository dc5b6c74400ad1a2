"""From `kill -9` of a worker to another worker running its step, with default settings.

`python -m benchmarks.takeover [--rounds N] [--url URL]`
"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, wait

import structlog

from benchmarks.database import scratch_schema
from everystep import Engine, context, step, workflow
from everystep.store.embedded import embedded_postgres

_PATIENCE = 60


@step
async def report_and_hang() -> None:
    context.current().resources.send("running")
    await asyncio.Event().wait()


@workflow
async def hang() -> None:
    await report_and_hang()


def _serve(url: str, schema: str, parent: Connection) -> None:
    async def serve() -> None:
        async with Engine(url, schema=schema, workflows=[hang], resources=parent):
            parent.send("ready")
            await asyncio.to_thread(parent.poll, None)  # returns if the parent dies
            os._exit(1)

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    asyncio.run(serve())


def _hear(*workers: Connection) -> Connection:
    if not (ready := wait(workers, _PATIENCE)):
        raise TimeoutError(f"no worker spoke for {_PATIENCE} s")
    ready[0].recv()
    return ready[0]


@contextmanager
def _worker(url: str, schema: str) -> Iterator[tuple[Connection, multiprocessing.Process]]:
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe()
    process = spawning.Process(target=_serve, args=(url, schema, theirs))
    process.start()
    theirs.close()
    try:
        _hear(ours)
        yield ours, process
    finally:
        process.kill()
        process.join()
        ours.close()


async def takeover(url: str, pause: float) -> float:
    """Seconds, for a kill that comes `pause` seconds after the step began."""
    async with (
        scratch_schema(url) as schema,
        Engine(url, schema=schema, workflows=[]) as client,
    ):
        with ExitStack() as stack:
            workers = dict(stack.enter_context(_worker(url, schema)) for _ in range(2))
            await client.start(hang())
            owner = await asyncio.to_thread(_hear, *workers)
            await asyncio.sleep(pause)
            killed = time.monotonic()
            workers.pop(owner).kill()
            await asyncio.to_thread(_hear, *workers)
            return time.monotonic() - killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--url", help="by default, an embedded Postgres")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    with ExitStack() as stack:
        url = options.url or stack.enter_context(embedded_postgres("embedded:"))
        times = []
        for round in range(options.rounds):
            # A lease is renewed each second, and the kills are spread across that second.
            times.append(asyncio.run(takeover(url, 1 + round / options.rounds)))
            print(f"round {round + 1}: {times[-1]:.2f} s", flush=True)
    print(f"takeover: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
