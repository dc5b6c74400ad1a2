"""The asks that `Sandbox.crash_everywhere` makes of one run."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from everystep.client.handle import Handle
from everystep.errors import NotAnswering
from everystep.store.talk import Talk


class AskScript:
    """Makes a list of asks of one run, in order, and collects the answers."""

    def __init__(
        self, asks: Iterable[tuple[str, Any]], settle: Callable[[], Awaitable[None]]
    ) -> None:
        self.answers: list[Any] = []
        self._left = deque(asks)
        self._settle = settle
        self._asking: asyncio.Task[Any] | None = None
        self._count = 0

    async def ask_next(self, handle: Handle[Any], talk: Talk) -> bool:
        """Get the next answer. False if there is none to get before the clock has moved."""
        if not self._left:
            return False
        if self._asking is None:
            self._count += 1
            asking = handle.ask(*self._left[0], id=str(self._count), timeout=None)
            self._asking = asyncio.create_task(asking)
        ask = [(handle.id, str(self._count))]
        while not self._asking.done() and (await talk.states(ask))[0].status is None:
            await asyncio.sleep(0.001)
        await self._settle()
        if (await talk.states(ask))[0].is_open:
            return False
        asked, self._asking = self._asking, None
        [answer] = await asyncio.gather(asked, return_exceptions=True)
        if isinstance(answer, NotAnswering):
            return False
        self._left.popleft()
        self.answers.append(answer)
        return True

    async def close(self) -> None:
        if self._asking is not None:
            self._asking.cancel()
            await asyncio.gather(self._asking, return_exceptions=True)
