"""Which shard a run is in, and which shards can be reached.

This only groups an engine's statements by shard. Citus knows where each shard is and how to reach
it.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from everystep.logs import log
from everystep.model import ids
from everystep.model.commands import NewRun
from everystep.store.connector import Connection, terminate
from everystep.store.failures import (
    DRIVER_ERRORS,
    is_about_a_node,
    is_outage,
    is_resharded,
    one_line,
)

T = TypeVar("T")
R = TypeVar("R")

_TURN = 1.0  # seconds. Several times a short run's life, or its commits would be split in two
_IDS_PER_TURN = 1000
_PROBE_TIMEOUT = 2.0
_PROBE_EVERY = 0.5


class Server(Protocol):
    sql: dict[str, str]

    async def connect(self) -> Connection: ...


class Resharded(Exception):
    """The schema was distributed after a statement's runs were grouped. Group them again."""


class Shards:
    def __init__(self, server: Server) -> None:
        self.all: list[int] = [0]
        self.down: list[int] = []
        self.is_distributed = False
        self._server = server
        self._loop: asyncio.AbstractEventLoop | None = None
        self._doubted = asyncio.Event()
        self._changed = asyncio.Event()
        self._calls: set[asyncio.Timeout] = set()
        self._turn = random.randrange(ids.SLOTS)
        self._left_in_turn = 0
        self._turn_ends = 0.0

    def adopt(self, shards: list[int]) -> None:
        self.all, self.is_distributed = shards, len(shards) > 1

    def of(self, id: str) -> int:
        return self.all[ids.slot_of(id) % len(self.all)] if self.is_distributed else 0

    def place(self, run: NewRun) -> None:
        """On a cluster, move a generated id to the shard that is taking new runs at present.

        The shards take turns, so that runs that start together can share one commit.
        """
        if not self.is_distributed:
            return
        if run.id == run.origin:
            run.id = run.origin = ids.in_slot(run.id, self._next_slot())
        else:
            run.origin = ids.in_slot(run.origin, ids.slot_of(run.id))

    def _next_slot(self) -> int:
        if self._left_in_turn <= 0 or time.monotonic() > self._turn_ends:
            self._turn += 1
            self._left_in_turn, self._turn_ends = _IDS_PER_TURN, time.monotonic() + _TURN
        while self.all[self._turn % len(self.all)] in self.down and len(self.down) < len(self.all):
            self._turn += 1
        self._left_in_turn -= 1
        return self._turn

    def is_down(self, id: str) -> bool:
        return bool(self.down) and self.of(id) in self.down

    def lots(self, items: Iterable[T], id_of: Callable[[T], str]) -> list[list[T]]:
        """Group the items by shard, keeping their order within each group."""
        if not self.is_distributed:
            return [lot] if (lot := list(items)) else []
        lots: dict[int, list[T]] = {}
        for item in items:
            lots.setdefault(self.of(id_of(item)), []).append(item)
        return list(lots.values())

    async def each(
        self, items: dict[str, T], read: Callable[[list[T]], AsyncIterator[tuple[str, R]]]
    ) -> AsyncIterator[tuple[T, R]]:
        """Read shard by shard. `read` gives one result for each id, and `items` is emptied."""
        while items:
            with suppress(Resharded):
                for lot in self.lots(items, str):
                    async for id, result in read([items[id] for id in lot]):
                        yield items.pop(id), result

    async def until_up(self, id: str) -> None:
        while self.is_down(id):
            await self._changed.wait()

    async def when_up(self, id: str, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call that needs this run's shard, waiting first for as long as that is down."""
        while (result := await self.if_up(id, call)) is None:
            await self.until_up(id)
        return result

    async def if_up(self, id: str, call: Callable[[], Awaitable[T]]) -> T | None:
        """Make a call that needs this run's shard. None if that is down, or goes down meanwhile."""
        return await self.around(lambda: _nothing() if self.is_down(id) else call())

    async def around(self, call: Callable[[], Awaitable[T]]) -> T:
        """Make a call, and start it again each time that a further shard is found to be down."""
        while self.is_distributed:
            try:
                async with asyncio.timeout(None) as interruption:
                    self._calls.add(interruption)
                    return await call()
            except TimeoutError:
                if not interruption.expired():
                    raise
            finally:
                self._calls.discard(interruption)
        return await call()

    def may_be_down(self, error: BaseException) -> bool:
        return is_outage(error) if self.is_distributed else is_about_a_node(error)

    def doubt(self, error: BaseException) -> None:
        """Have `watch` probe the shards if this error may concern them. Safe in any thread."""
        if self._loop and (is_resharded(error) or self.may_be_down(error)):
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._doubted.set)

    async def watch(self) -> None:
        self._loop = asyncio.get_running_loop()
        while True:
            if not self.down:
                await self._doubted.wait()
            self._doubted.clear()
            with suppress(*DRIVER_ERRORS):  # the coordinator itself is away
                await self._probe()
            await asyncio.sleep(_PROBE_EVERY)

    async def _probe(self) -> None:
        nodes = [shards for (shards,) in await self._fetch("shards_by_node")]
        replies = await asyncio.gather(
            *(self._fetch("reach_shard", node[0]) for node in nodes), return_exceptions=True
        )
        failed = [(n, r) for n, r in zip(nodes, replies, strict=True) if isinstance(r, Exception)]
        self.adopt((await self._fetch("shards"))[0][0])  # raises if the coordinator has failed
        before, self.down = self.down, sorted(shard for node, _ in failed for shard in node)
        if set(self.down) - set(before):
            log.warning("database.shards_down", shards=len(self.down), error=one_line(failed[0][1]))
            for call in self._calls:
                if not call.expired():
                    call.reschedule(0)
        elif before and not self.down:
            log.info("database.shards_recovered")
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    async def _fetch(self, name: str, *args: object) -> list[Any]:
        """Query on a new connection, since the pooled ones may all be waiting for a silent node."""
        connection = await self._server.connect()
        try:
            statement = self._server.sql[name]
            rows: list[Any] = await connection.fetch(statement, *args, timeout=_PROBE_TIMEOUT)
            return rows
        finally:
            terminate(connection)


async def _nothing() -> None:
    return None
