"""The workloads, timed and verified in the same way for every contender.

A contender supplies `run(steps)`: start a workflow that awaits `item(0)` to `item(steps - 1)` as
durable steps, wait for it, and return its result, which is the sum of their `"n"`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from statistics import median
from time import perf_counter
from typing import Any

Run = Callable[[int], Awaitable[int]]

CALLERS = 100
MANY_STEPS = 10
CHAIN_STEPS = 500
REQUEST_STEPS = 3
CHILDREN = 200
REPLAY_STEPS = 2000
WARM_UP_SECONDS = 0.3
SECONDS = 1.5

_executed = 0


async def item(i: int) -> dict[str, Any]:
    """The body of every step."""
    global _executed
    _executed += 1
    return {"n": i, "ref": f"item-{i}"}


async def many(run: Run) -> float:
    """Steps/s when 100 callers each run one 10-step workflow after another."""

    async def load(callers: int, seconds: float) -> float:
        start, before = perf_counter(), _executed
        timings = await asyncio.gather(*(_repeat(run, MANY_STEPS, seconds) for _ in range(callers)))
        steps = sum(map(len, timings)) * MANY_STEPS
        expect("steps executed", _executed - before, steps)
        return steps / (perf_counter() - start)

    await load(CALLERS // 4, WARM_UP_SECONDS)
    return await load(CALLERS, SECONDS)


async def chain(run: Run) -> float:
    """Steps/s in one run of 500 steps."""
    return CHAIN_STEPS / await _median_seconds(run, CHAIN_STEPS)


async def request(run: Run) -> float:
    """Median milliseconds to start a 3-step run and get its result."""
    return 1000 * await _median_seconds(run, REQUEST_STEPS)


async def fanout(run: Run) -> float:
    """Children/s. Here `run(n)` is a parent of n child runs; child i has the one step `item(i)`."""
    return CHILDREN / await _median_seconds(run, CHILDREN)


async def replay(again: Callable[[], Awaitable[tuple[int, float]]]) -> float:
    """Steps/s to load and replay a stored run of `REPLAY_STEPS` outcomes, with nothing cached.

    `again()` does so once, and returns the sum and the seconds until the last outcome was replayed.
    """

    async def timings(seconds: float) -> list[float]:
        deadline = perf_counter() + seconds
        taken: list[float] = []
        while not taken or perf_counter() < deadline:
            found, elapsed = await again()
            expect("result", found, total(REPLAY_STEPS))
            taken.append(elapsed)
        return taken

    before = _executed
    await timings(WARM_UP_SECONDS)
    seconds = median(await timings(SECONDS))
    expect("steps executed", _executed - before, 0)
    return REPLAY_STEPS / seconds


async def _median_seconds(run: Run, size: int) -> float:
    await _repeat(run, min(size, 20), WARM_UP_SECONDS)
    before = _executed
    timings = await _repeat(run, size, SECONDS)
    expect("steps executed", _executed - before, len(timings) * size)
    return median(timings)


async def _repeat(run: Run, size: int, seconds: float) -> list[float]:
    """How long each run took, of at least one and as many as start within `seconds`."""
    deadline, expected = perf_counter() + seconds, total(size)
    timings: list[float] = []
    while (start := perf_counter()) < deadline or not timings:
        result = await run(size)
        timings.append(perf_counter() - start)
        expect("result", result, expected)
    return timings


def total(size: int) -> int:
    return size * (size - 1) // 2


def expect(what: str, found: object, expected: int) -> None:
    if found != expected:
        raise AssertionError(f"{what}: expected {expected}, found {found!r}")
