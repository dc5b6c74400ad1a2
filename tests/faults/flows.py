"""Workflows whose steps note each execution in a ledger, and wait at gates that tests open."""

import asyncio
import itertools
import os
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support.ledger import Ledger
from support.workers import until

from everystep import (
    child,
    context,
    continue_as,
    parallel,
    receive,
    sequence,
    sleep,
    step,
    workflow,
)

_numbers = itertools.count()


class Ran(NamedTuple):
    run: str
    key: str
    pid: int
    token: str


class Scene:
    """What a test shares with steps, in whichever process they run."""

    def __init__(self, folder: Path | str) -> None:
        self._folder = Path(folder)
        self._ledger = Ledger(folder, Ran)

    def note(self) -> str:
        """Note that the current step is running, and give a name for this execution."""
        here, pid = context.current(), os.getpid()
        self._ledger.write(ran := Ran(here.run_id, here.step_id, pid, f"{pid}.{next(_numbers)}"))
        return ran.token

    def ran(self, key: str | None = None) -> list[Ran]:
        return [each for each in self._ledger.read() if key in (None, each.key)]

    def counts(self) -> Counter[str]:
        return Counter(each.key for each in self.ran())

    async def reached(self, key: str, times: int = 1) -> None:
        await until(lambda: len(self.ran(key)) >= times)

    def open(self, gate: str) -> None:
        (self._folder / gate).touch()

    def is_open(self, gate: str) -> bool:
        return (self._folder / gate).exists()


def scene() -> Scene:
    return Scene(context.current().resources)


@step
async def mark() -> int:
    scene().note()
    return os.getpid()


@step
async def hold() -> int:
    """Waits for the gate "all", or for the one named after its process."""
    here = scene()
    here.note()
    await until(lambda: here.is_open("all") or here.is_open(str(os.getpid())))
    return os.getpid()


@workflow
async def quick() -> int:
    return await mark(everystep_id="only")


@workflow
async def gated() -> list[int]:
    first = await mark(everystep_id="first")
    return [first, await hold(everystep_id="held"), await mark(everystep_id="last")]


@workflow
async def listener() -> list[object]:
    await mark(everystep_id="first")
    return [await receive("word"), await receive("word-again", event="word")]


@workflow
async def parent() -> int:
    await hold(everystep_id="held")
    return await child("kid", quick())


@workflow
async def napper(seconds: float) -> None:
    await sleep("nap", seconds)


@workflow
async def looper(turns: int) -> str:
    await mark(everystep_id="turn")
    if turns > 1:
        await continue_as(looper(turns - 1))
    return "looped"


@step
async def block_the_loop() -> int:
    here = scene()
    here.note()
    while not here.is_open("all"):
        time.sleep(0.01)
    return os.getpid()


@workflow
async def blocker() -> int:
    return await block_the_loop(everystep_id="blocking")


@step
async def exit_process() -> None:
    os._exit(9)


@workflow
async def killer() -> None:
    await exit_process()


@step
async def leaf(value: int) -> tuple[int, str]:
    token = scene().note()
    await asyncio.sleep(value % 7 / 200)
    return value, token


@step(transaction=True)
async def deposit(value: int) -> tuple[int, str]:
    token, here = scene().note(), context.current()
    await here.db.execute("insert into deposits values ($1)", here.run_id)
    return value, token


@workflow
async def tree(n: int, pays: bool = False) -> object:
    """Seven steps, in forks two deep. Each execution's outcome is its own."""
    root = await leaf(n)
    forked = await parallel(
        leaf(n + 1),
        sequence(leaf(n + 2), parallel(leaf(n + 3), sequence(leaf(n + 4), leaf(n + 5)))),
    )
    return root, forked, await (deposit if pays else leaf)(n + 6)


def assert_nothing_repeated(results: dict[int, object], scene: Scene) -> None:
    """Each `tree(n)`, run as `str(n)`, is made of the last execution of each of its steps.

    An execution after a committed outcome would be the last, and not be the one in the result.
    """
    last = {(each.run, each.key): each.token for each in scene.ran()}
    keys = ["1", "2.0.1", "2.1.1", "2.1.2.0.1", "2.1.2.1.1", "2.1.2.1.2", "3"]
    for n, result in results.items():
        a, b, c, d, e, f, g = ((n + at, last[str(n), key]) for at, key in enumerate(keys))
        assert result == (a, (b, (c, (d, (e, f)))), g)


WORKFLOWS = [quick, gated, listener, parent, napper, looper, blocker, killer, tree]
