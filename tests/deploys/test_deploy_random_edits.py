"""Whatever the edit, a run ends right or blocks. EVERYSTEP_SEEDS=START:STOP tries other seeds."""

import os
import random

import pytest
from random_programs import HELPERS, Program
from support.sql import fetchval

pytestmark = pytest.mark.asyncio(loop_scope="module")

SEEDS = range(*map(int, os.environ.get("EVERYSTEP_SEEDS", "0:50").split(":")))


def steps_run(app) -> list[tuple[int, ...]]:
    return [tuple(map(int, effect[2:].split(", ")[:-1])) for effect in app.effects]


async def open_gates(app, gates) -> None:
    await app.sandbox.advance(1)
    for gate in gates:
        if (await app.run.info()).status != "done":
            await app.run.send(str(gate))
            await app.sandbox.advance(1)


async def records(app) -> int:
    return await fetchval(app.sandbox.url, f"select count(*) from {app.sandbox.schema}.records")


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_random_edit_never_repeats_an_effect_or_swaps_a_result(app, seed):
    rng = random.Random(seed)
    program = Program(rng)
    old, old_steps = program.source(), set(program.keys("step"))
    old_keys = program.keys("step") | program.keys("gate")
    gates = list(program.keys("gate"))
    closed = rng.sample(gates, rng.choice([1, 1, rng.randint(1, len(gates))]))
    await app.start(old, rest=HELPERS)
    await open_gates(app, [gate for gate in gates if gate not in closed])
    written = await records(app)

    is_safe = all([program.edit() for _ in range(rng.choice([1, 1, 2, 3]))])  # noqa: C419
    new, expected = program.source(), set(program.keys("step"))
    print(old, f"-- parked at {closed}, after {app.effects}, then edited to", new, sep="\n")
    predicted = await app.predict(new, rest=HELPERS)
    await app.deploy(new, rest=HELPERS)
    await open_gates(app, closed)
    info = await app.run.info()

    assert app.module.wrong == []
    assert (predicted.verdict, info.status) in [("goes_on", "done"), ("blocks", "blocked")]
    assert info.status == "done" or not is_safe, info.error["message"]
    if info.status == "done":
        assert expected <= set(steps_run(app))
    elif await records(app) == written:
        assert "declare renamed=" in info.error["message"]
        if rng.random() < 0.3:
            await app.deploy(old, rest=HELPERS)
            expected = old_steps
        else:
            new_keys = program.keys("step") | program.keys("gate")
            await app.deploy(new, {key: new_keys.get(of) for of, key in old_keys.items()}, HELPERS)
            await app.sandbox.advance(1)
            if (error := (await app.run.info()).error) and error["attrs"]["reason"] == "arguments":
                await app.run.resume()
                await app.sandbox.advance(1)
        await app.sandbox.advance(1)
        await app.result()
        assert expected <= set(steps_run(app))
        assert app.module.wrong == []
    assert len(steps_run(app)) == len(set(steps_run(app)))
