"""An engine that is carried to another process or another event loop."""

import asyncio
import subprocess
import sys

import pytest

from everystep import Engine, EverystepError
from faults import flows

# A program of its own, because forking a process that has threads is a warning, and so an error.
FORKING = """
import asyncio, os, signal, sys
from everystep import Engine, EverystepError, workflow

@workflow
async def answer():
    return 42

engine = Engine(sys.argv[1], schema=sys.argv[2], workflows=[answer])

async def use():
    try:
        print("said:", await engine.run(answer()), flush=True)
    except EverystepError as error:
        print("said:", error, flush=True)

async def open_and_use():
    async with engine:
        await use()

def in_a_fork(main):
    if os.fork() == 0:
        signal.alarm(60)
        asyncio.run(main())
        os._exit(0)
    os.wait()

async def fork_while_open():
    async with engine:
        in_a_fork(use)
        await use()

in_a_fork(open_and_use)
asyncio.run(fork_while_open())
"""


def test_an_engine_works_in_a_fork_if_built_before_it_and_refuses_if_opened_before_it(
    database_url, schema, tmp_path
):
    (program := tmp_path / "forking.py").write_text(FORKING)
    done = subprocess.run(
        [sys.executable, program, database_url, schema], capture_output=True, text=True, timeout=100
    )

    said = [line[6:] for line in done.stdout.splitlines() if line.startswith("said: ")]
    assert len(said) == 3, done.stderr
    built_before, opened_before, parent_afterwards = said
    assert built_before == parent_afterwards == "42"
    assert "another process" in opened_before


async def test_an_engine_used_from_another_loop_says_so(database_url, engine_at):
    async with engine_at(database_url) as engine:
        handle = await engine.start(flows.quick())
        for call in (lambda: engine.run(flows.quick())), handle.result, handle.info, engine.list:
            with pytest.raises(EverystepError, match="another event loop"):
                await asyncio.to_thread(asyncio.run, call())
        assert await handle.result(timeout=60)


async def test_a_closed_engine_opens_again_on_another_loop(database_url, engine_at, scene):
    engine = engine_at(database_url)

    async def use() -> None:
        async with engine:
            await engine.run(flows.quick(), timeout=60)

    await use()
    await asyncio.to_thread(asyncio.run, use())
    assert scene.counts() == {"only": 2}


def test_an_engine_whose_loop_has_ended_says_so_and_can_be_opened_again(database_url, schema):
    async def reopen():
        async with engine:
            return await engine.list()

    def run(coroutine):
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(coroutine)

    engine = Engine(database_url, schema=schema, workflows=[])
    run(engine.__aenter__())
    with pytest.raises(EverystepError, match="another event loop, which has ended"):
        run(engine.list())
    assert run(reopen()) == []
