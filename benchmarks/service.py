"""Inside a web service: `python -m benchmarks.service`."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from statistics import median

from fastapi import FastAPI, Request

from benchmarks import harness
from everystep import Engine, Limit, receive, workflow
from everystep.tools.bench import standard, workloads
from everystep.tools.bench.scratch import scratch_engine
from everystep.tools.bench.standard import steps

CONNECTIONS = 50
ROUNDS = 3


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Engine]]:
    harness.quiet()
    async with Engine(schema=os.environ["EVERYSTEP_SCHEMA"], workflows=[steps]) as engine:
        yield {"engine": engine}


app = FastAPI(lifespan=lifespan)


@app.get("/plain")
async def plain(request: Request) -> dict[str, int]:
    return {"total": sum([(await workloads.item(i))["n"] for i in range(3)])}


@app.get("/durable")
async def durable(request: Request) -> dict[str, int]:
    return {"total": await request.state.engine.run(steps(3))}


async def requests_per_second(port: int, path: str, seconds: float) -> float:
    """A client on bare streams, since a library's would be the bottleneck."""
    idle = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]

    async def get() -> None:
        reader, writer = connection = idle.pop()
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        if not (reply := await reader.readuntil(b"}")).endswith(b'{"total":3}'):
            raise AssertionError(reply)
        idle.append(connection)

    rate = await harness.runs_per_second(get, CONNECTIONS, seconds)
    for _, writer in idle:
        writer.close()
    return rate


async def endpoint(url: str) -> None:
    async with scratch_engine(url, []) as client:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "uvicorn", "benchmarks.service:app"),
            *("--port", str(port), "--log-level", "error"),
            env=os.environ | {"EVERYSTEP_URL": url, "EVERYSTEP_SCHEMA": client.schema},
        )
        try:
            while not await client.workers():
                await asyncio.sleep(0.1)
            await asyncio.sleep(0.5)
            await requests_per_second(port, "/durable", 0.5)
            rounds = [
                [await requests_per_second(port, path, 2) for path in ("/plain", "/durable")]
                for _ in range(ROUNDS)
            ]
        finally:
            server.terminate()
            await server.wait()
    bare, ours = map(median, zip(*rounds, strict=True))
    print(f"endpoint: {ours:,.0f} of {bare:,.0f} requests/s, {ours / bare:.2f} (goal 0.25)")


async def remote_many(url: str) -> float:
    async with scratch_engine(url, []) as client, harness.worker_process(client, [steps]):

        async def run() -> None:
            size = workloads.MANY_STEPS
            workloads.expect("result", await client.run(steps(size)), workloads.total(size))

        await harness.runs_per_second(run, workloads.CALLERS, 0.3)
        return workloads.MANY_STEPS * await harness.runs_per_second(run, workloads.CALLERS, 2)


@workflow(limit=Limit(1, by=lambda key: key))
async def limited(key: int) -> None:
    await receive("never")


async def many_beside_limits(url: str) -> float:
    """While 1,000 runs of another workflow hold slots, and 9,000 wait for them."""
    async with scratch_engine(url, [steps, limited]) as engine:
        await harness.start_all(engine, (limited(i % 1000) for i in range(10_000)))
        while len(await engine.list(status="parked", limit=1000)) < 1000:
            await asyncio.sleep(0.2)
        await asyncio.sleep(2)
        return await workloads.many(lambda size: engine.run(steps(size)))


async def main(url: str) -> None:
    await endpoint(url)
    kinds = standard.many, remote_many, many_beside_limits
    rounds = [[await kind(url) for kind in kinds] for _ in range(ROUNDS)]
    local, remote, beside = map(median, zip(*rounds, strict=True))
    print(f"many, from a pure client: {remote:,.0f} steps/s, {remote / local:.2f} (goal 0.5)")
    print(f"many, beside 10,000 limited runs: {beside:,.0f} steps/s, {beside / local:.2f} (goal 1)")


if __name__ == "__main__":
    harness.run(main)
