"""Pauses that double, for anything that is tried again."""

import asyncio
import random

_jitter = random.Random()  # our own, so that a program's seeded sequence is left alone


class Backoff:
    """Each pause is cut by up to half at random, so that those who fail together spread out."""

    def __init__(self, first: float = 0.01, longest: float = 0.5) -> None:
        self._first = self._pause = first
        self._longest = longest

    def next_pause(self) -> float:
        pause, self._pause = self._pause, min(self._pause * 2, self._longest)
        return pause * _jitter.uniform(0.5, 1)

    def reset(self) -> None:
        self._pause = self._first

    async def wait(self) -> None:
        await asyncio.sleep(self.next_pause())
