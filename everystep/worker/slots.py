"""`concurrency`: how many runs may be working at once. Each of them holds a worker slot."""

import asyncio
from collections import deque
from collections.abc import Callable


class Slots:
    def __init__(self, size: int, on_free: Callable[[], None]) -> None:
        self.free = size
        self.backlog = False  # the queue may hold runs for us, which new ones must not overtake
        self._on_free = on_free
        self._waiting: deque[Callable[[], None]] = deque()

    def take(self) -> bool:
        if not self.free:
            return False
        self.free -= 1
        return True

    def wait(self, on_granted: Callable[[], None]) -> None:
        self._waiting.append(on_granted)

    def release(self) -> None:
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._waiting.popleft())
            return
        self.free += 1
        if self.backlog:
            self._on_free()
