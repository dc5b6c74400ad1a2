"""Bounds on the stored bytes that a worker holds: histories, and results on their way out."""

import asyncio
from collections import deque
from collections.abc import Callable

SMALL = 64 * 1024  # a run or a result of this size is never held back for it
PER_RECORD = 200  # what a record takes besides its value
# A reservation lapses after this many seconds. So slow steps start no faster than results can be
# committed, but any number of them may run at once.
_LONGEST_RESERVATION = 0.5


class Memory:
    def __init__(self, budget: int, on_room: Callable[[], None]) -> None:
        self.budget = budget
        self.used = 0  # by the histories of the runs that this worker owns
        self.outgoing = Outgoing(budget // 4)
        self._on_room = on_room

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


class Outgoing:
    """Keeps steps from making large results faster than the database takes them."""

    def __init__(self, most: int) -> None:
        self.expected: dict[tuple[str, str], int] = {}  # by workflow and step, if large last time
        self._most = most
        self._size = 0  # of the results that are being committed, or are about to be made
        self._line: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._end = 0  # the end of the line to serve next: 0 or -1

    def note_result(self, workflow: str, step: str, size: int) -> None:
        if size > SMALL:
            self.expected[workflow, step] = size
        else:
            self.expected.pop((workflow, step), None)

    async def reserve(self, size: int) -> Callable[[], None]:
        """Wait until a result of this size may be made. Gives what ends the reservation."""
        loop = asyncio.get_running_loop()
        self._line.append((size, turn := loop.create_future()))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            self.change(0 if turn.cancelled() else -size)
            raise

        def release() -> None:
            nonlocal size
            timer.cancel()
            self.change(-size)
            size = 0

        timer = loop.call_later(_LONGEST_RESERVATION, release)
        return release

    def change(self, by: int) -> None:
        self._size += by
        self._admit()

    def _admit(self) -> None:
        """Grant reservations while there is room.

        The oldest and the newest take turns, since a newcomer's result may well be small.
        """
        while self._line:
            size, turn = self._line[self._end]
            if not turn.cancelled():
                if self._size and self._size + size > self._most:
                    return
                self._size += size
                turn.set_result(None)
            del self._line[self._end]
            self._end = -1 - self._end
