"""A class that a body defines is a new one on each pass."""

import asyncio
from dataclasses import dataclass

import pytest

from everystep import parallel, receive, step, workflow


async def directly(call):
    return await call


async def in_a_fork(call):
    return (await parallel(call))[0]


async def in_a_nested_task(call):
    return await asyncio.create_task(in_a_fork(call))


@pytest.mark.parametrize("perform", [directly, in_a_fork, in_a_nested_task])
async def test_an_outcome_has_the_class_of_the_pass_that_reads_it(sandbox, perform):
    passes = []

    @workflow
    async def flow():
        class Refused(Exception): ...

        @dataclass
        class Receipt:
            number: int

        async def refuse():
            raise Refused

        async def accept():
            return Receipt(1)

        with pytest.raises(Refused):
            await perform(step("refuse", refuse))
        passes.append(await perform(step("accept", accept)) == Receipt(1))
        await receive("go")

    handle = await sandbox.start(flow())
    await sandbox.settle()
    await handle.send("go")
    await handle.result()
    assert passes == [True, True]
