"""The standard workloads, on everystep. Each takes a database URL and gives one figure."""

from collections.abc import Callable, Coroutine
from time import perf_counter
from typing import Any

from everystep import codec, context
from everystep.engine import Engine
from everystep.model.claims import Claim
from everystep.model.commands import NewRun
from everystep.ops.children import child
from everystep.ops.forks import parallel
from everystep.ops.steps import step
from everystep.replay.endings import Finish
from everystep.replay.interpreter import Interpreter
from everystep.replay.replay import Facts
from everystep.replay.workflows import spec_of, workflow
from everystep.store.histories import StoredHistory
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import execute, scratch_engine

item = step(workloads.item)


@step(transaction=True)
async def insert_item(i: int) -> dict[str, Any]:
    current = context.current()
    await current.db.execute(current.resources["insert"], i)
    return await workloads.item(i)


@workflow("everystep.bench.steps")
async def steps(count: int) -> int:
    total = 0
    for i in range(count):
        total += (await item(i))["n"]
    return total


@workflow("everystep.bench.inserts")
async def inserts(count: int) -> int:
    total = 0
    for i in range(count):
        total += (await insert_item(i))["n"]
    return total


@workflow("everystep.bench.leaf")
async def leaf(i: int) -> int:
    return int((await item(i))["n"])


@workflow("everystep.bench.parent")
async def parent(count: int) -> int:
    return sum(await parallel(*(child("leaf", leaf(i)) for i in range(count))))


async def measure(
    url: str, workload: Callable[[workloads.Run], Coroutine[Any, Any, float]], flow: Any
) -> float:
    async with scratch_engine(url, [flow, leaf]) as engine:
        return await workload(lambda size: engine.run(flow(size)))


async def many(url: str) -> float:
    return await measure(url, workloads.many, steps)


async def chain(url: str) -> float:
    return await measure(url, workloads.chain, steps)


async def request(url: str) -> float:
    return await measure(url, workloads.request, steps)


async def fanout(url: str) -> float:
    return await measure(url, workloads.fanout, parent)


async def transactions(url: str) -> float:
    resources: dict[str, str] = {}
    async with scratch_engine(url, [inserts], resources=resources) as engine:
        await execute(url, f"create table {engine.schema}.items (n integer)")
        resources["insert"] = f"insert into {engine.schema}.items values ($1)"
        return await workloads.many(lambda size: engine.run(inserts(size)))


async def replayer(
    engine: Engine, flow: Any, size: int
) -> Callable[[], Coroutine[Any, Any, tuple[int, float]]]:
    """Store one run, and give a function that loads and replays it as a worker would."""
    handle = await engine.start(flow(size))
    await handle.result()
    histories, spec = engine.store.histories, spec_of(flow)
    # A run with a default id has it as its history's, too.
    claim = Claim.of_new(NewRun(handle.id, handle.id, spec.name, ""))
    # A real claim comes with its history's size, which the database has summed in the same way.
    [whole] = [stored async for _, stored in histories.load([claim])]
    assert isinstance(whole, StoredHistory), whole
    claim.size = sum(len(each.key + each.name + each.value) + 64 for each in whole.records)
    del whole

    async def again() -> tuple[int, float]:
        began = perf_counter()
        [stored] = [stored async for _, stored in histories.load([claim], size=claim.size)]
        assert isinstance(stored, StoredHistory), stored
        run = Interpreter(Facts(handle.id, handle.id, spec, stored.input), stored.records)
        run.advance()
        took = perf_counter() - began
        assert isinstance(run.ending, Finish)
        return codec.decode(run.ending.value), took

    return again


async def replay(url: str) -> float:
    async with scratch_engine(url, [steps]) as engine:
        return await workloads.replay(await replayer(engine, steps, workloads.REPLAY_STEPS))
