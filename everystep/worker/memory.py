"""Bounds on the stored bytes that a worker holds: histories, and results on their way out."""

import asyncio
from collections.abc import Callable

SMALL = 64 * 1024  # a run below this is never kept out, or sent away, for its size
LARGE = 1024 * 1024  # a result above this is counted until it is committed
PER_RECORD = 200  # what a record takes besides its value


class Memory:
    def __init__(self, budget: int, on_room: Callable[[], None]) -> None:
        self.budget = budget
        self.used = 0  # by the histories of the runs that this worker owns
        self.expected: dict[str, int] = {}  # by step, the size of its last result if that was large
        self._on_room = on_room
        self._outgoing = 0  # large results that are being made or committed
        self._line = asyncio.Lock()
        self._lowered = asyncio.Event()

    @property
    def is_full(self) -> bool:
        return self.used >= self.budget

    @property
    def room(self) -> int:
        return max(self.budget - self.used, SMALL)

    def release(self, size: int) -> None:
        self.used -= size
        if size > SMALL:
            self._on_room()

    def note_result(self, step: str, size: int) -> None:
        if size > LARGE:
            self.expected[step] = size
        else:
            self.expected.pop(step, None)

    async def reserve_outgoing(self, size: int) -> None:
        """Wait in line until a result of this size may be made."""
        async with self._line:
            while self._outgoing and self._outgoing + size > self.budget // 2:
                self._lowered.clear()
                await self._lowered.wait()
            self._outgoing += size

    def change_outgoing(self, size: int) -> None:
        self._outgoing += size
        if size < 0:
            self._lowered.set()
