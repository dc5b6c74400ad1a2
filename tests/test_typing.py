import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
from dataclasses import dataclass
from datetime import datetime
from typing import assert_type

from everystep import (
    Engine, Handle, Retry, child, now, once, parallel, race, receive, saga, sequence, step, workflow
)

@dataclass
class Vm:
    name: str

@step(retry=Retry(3))
async def create(name: str) -> Vm:
    return Vm(name)

@step
def size(vm: Vm) -> int:
    return 1

@step
async def destroy(vm: Vm) -> None: ...

class Cloud:
    @step
    async def ping(self, host: str) -> bool:
        return True

@workflow(timeout=60)
async def install(vm: Vm) -> bytes:
    return b""

async def helper() -> float:
    return 1.0

@workflow
async def provision(name: str) -> str:
    vm = assert_type(await create(name), Vm)
    assert_type(await size(vm, everystep_id="size"), int)
    assert_type(await step("named", create, name), Vm)
    assert_type(await step("plain", len, name), int)
    assert_type(await once("once", size, vm), int)
    assert_type(await Cloud().ping("host"), bool)
    assert_type(await parallel(size(vm), helper(), create(name)), tuple[int, float, Vm])
    assert_type(await parallel(sequence(size(vm), now()), limit=1), tuple[tuple[int, datetime]])
    assert_type(await parallel(*(size(vm) for _ in name)), tuple[int, ...])
    assert_type(await parallel(size(vm), return_exceptions=True), tuple[int | Exception, ...])
    assert_type(await race("race", size(vm), size(vm)), tuple[int, int])
    assert_type(await child("child", install(vm)), bytes)
    assert_type(await receive("event", Vm), Vm)
    async with saga() as legs:
        assert_type(await legs.run("leg", create(name), undo=destroy), Vm)
        await legs.run("child leg", install(vm), undo=destroy(vm))
        await legs.run("wrong undo", size(vm), undo=destroy)  # arg-type
    create(name)  # unused-coroutine
    parallel(size(vm))  # unused-coroutine
    await create(1)  # call-overload
    await step("wrong", create, 1)  # call-overload
    await child("step", create(name))  # arg-type
    return name

async def main(engine: Engine) -> None:
    assert_type(await engine.run(provision("web")), str)
    assert_type(await engine.start(provision("web")), Handle[str])
    await engine.run(provision(1))  # arg-type
    await engine.run(create("web"))  # arg-type
"""


@pytest.mark.slow
def test_results_are_inferred_and_each_mistake_is_flagged(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", str(tmp_path / "program.py")]
    output = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    found = re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]", output.stdout)
    lines = enumerate(PROGRAM.splitlines(), 1)
    expected = [(str(number), line.split("# ")[1]) for number, line in lines if "  # " in line]
    assert found == expected, output.stdout
