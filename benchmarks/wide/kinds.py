"""Each kind of step under the "many" load. The size is the steps in one run."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pydantic
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider

from benchmarks import harness
from everystep import Retry, context, saga, step, workflow
from everystep.telemetry import OpenTelemetry
from everystep.tools.bench import workloads
from everystep.tools.bench.scratch import execute, scratch_engine
from everystep.tools.bench.standard import insert_item, item


@dataclass
class Record:
    n: int
    ref: str


class Model(pydantic.BaseModel):
    n: int
    ref: str


@step
def plain_def(i: int) -> dict[str, Any]:
    return {"n": i, "ref": f"item-{i}"}


@step
async def record(i: int) -> Record:
    return Record(**await workloads.item(i))


@step
async def model(i: int) -> Model:
    return Model(**await workloads.item(i))


STEPS = {
    "async": item,
    "plain def": plain_def,
    "retry and timeout": step(retry=Retry(3), timeout=30)(workloads.item),
    "once": step(once=True)(workloads.item),
    "transaction": insert_item,
    "dataclass": record,
    "pydantic model": model,
}


@workflow
async def of_kind(count: int) -> int:
    one, total = STEPS[context.current().resources["kind"]], 0
    for i in range(count):
        result = await one(i)
        total += result["n"] if type(result) is dict else result.n
    return total


@workflow
async def legs(count: int) -> int:
    """With undos, each leg and each undo counts as a step."""
    undone, total = context.current().resources["kind"] == "saga legs and undos", 0
    with suppress(InterruptedError):
        async with saga() as s:
            for i in range(count // 2 if undone else count):
                total += (await s.run("leg", item(i), undo=item(i)))["n"]
            if undone:
                raise InterruptedError
    return total


async def cost(url: str, size: int, kind: str, flow: Any = of_kind, **options: Any) -> float:
    resources = {"kind": kind}
    expected = workloads.total(size // 2 if "undos" in kind else size)
    async with scratch_engine(url, [flow], resources=resources, **options) as engine:
        await execute(url, f"create table {engine.schema}.items (n integer)")
        resources["insert"] = f"insert into {engine.schema}.items values ($1)"

        async def run() -> None:
            workloads.expect("result", await engine.run(flow(size)), expected)

        await harness.runs_per_second(run, 10, 0.2)
        return 1 / (size * await harness.runs_per_second(run, workloads.CALLERS, 1.5))


async def traced(url: str, size: int) -> float:
    """Every span is sampled and built by the SDK, and none is exported."""
    telemetry = OpenTelemetry(TracerProvider(), MeterProvider([InMemoryMetricReader()]))
    return await cost(url, size, "async", observers=[telemetry])


KINDS: dict[str, Callable[[str, int], Awaitable[float]]] = {
    **{kind: partial(cost, kind=kind) for kind in STEPS},
    **{kind: partial(cost, kind=kind, flow=legs) for kind in ("saga legs", "saga legs and undos")},
    "tracing on": traced,
}
