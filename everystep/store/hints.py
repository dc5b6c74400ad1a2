"""NOTIFY between engines. A hint only saves time: polling is the guarantee."""

import asyncio
import os
import zlib
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from everystep.store.connector import terminate
from everystep.store.database import Database
from everystep.store.failures import DRIVER_ERRORS

_TAGS_PER_NOTIFY = 600  # a payload must stay under 8,000 bytes
_MAX_TAGS = 100_000
# Each NOTIFY makes every worker poll, so the more hints the last one stood for, the longer the next
# is put off. That begins at 1,000 hints a second.
_PAUSE_PER_HINT, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.002, 0.01


class Hint(Struct, omit_defaults=True):
    sender: str = ""
    work: bool = False  # `poll` has something to do
    tags: list[int] = []  # runs that ended, blocked or published
    fenced: bool = False  # a run has been fenced off, and its worker should let it go


WORK = msgspec.json.encode(Hint(work=True)).decode()


def tag(run_id: str) -> int:
    """A hash that stands for a run in a hint. Any database user may listen, so no id is sent."""
    return zlib.crc32(run_id.encode())


class Hints:
    def __init__(self, database: Database, on_hint: Callable[[Hint | None], None]) -> None:
        """`on_hint` gets None when hints may have been missed."""
        self._database = database
        self._on_hint = on_hint
        self._me = os.urandom(6).hex()
        self._work = self._fenced = False
        self._tags: set[int] = set()
        self._due = asyncio.Event()
        self._merged = 0  # urgent hints that wait to be sent
        self._timer: asyncio.TimerHandle | None = None
        self.wanted = asyncio.Event()  # a pure client listens only once it waits for something
        self.listening = False
        self.wants_review = False  # until this engine's worker has looked for fenced runs

    def work(self) -> None:
        self._work = True
        self._send_soon()

    def fenced(self) -> None:
        self._fenced = self.wants_review = True
        self.work()

    def changed(self, run_id: str, *, urgent: bool) -> None:
        if len(self._tags) < _MAX_TAGS:
            self._tags.add(tag(run_id))
        if urgent:
            self._send_soon()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(0.05, self._due.set)

    def _send_soon(self) -> None:
        self._merged += 1
        self._due.set()

    async def send(self) -> None:
        """Send hints merged, in commits of their own, since NOTIFY takes a server-wide lock."""
        while True:
            await self._due.wait()
            pause, self._merged = self._merged * _PAUSE_PER_HINT, 0
            await self.flush()
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    async def flush(self) -> None:
        self._due.clear()
        if self._timer:
            self._timer.cancel()
            self._timer = None
        work, tags = self._work, list(self._tags)
        if not (work or tags):
            return
        hints = [
            Hint(self._me, work, tags[at : at + _TAGS_PER_NOTIFY], self._fenced)
            for at in range(0, len(tags) or 1, _TAGS_PER_NOTIFY)
        ]
        self._work, self._fenced, self._tags = False, False, set()
        payloads = [msgspec.json.encode(hint).decode() for hint in hints]
        try:
            await self._database.attempt("notify", self._database.schema, payloads)
        except DRIVER_ERRORS:
            await asyncio.sleep(0.1)
        except asyncio.CancelledError:
            self._work |= work  # for the last flush
            raise

    async def listen(self) -> None:
        if self._database.pooled:  # LISTEN would stay behind on a shared server connection
            return
        await self.wanted.wait()
        while True:
            with suppress(*DRIVER_ERRORS):
                await self._listen_until_broken()
            await asyncio.sleep(0.5)

    async def _listen_until_broken(self) -> None:
        database = self._database
        connection = await database.connect()
        broken = asyncio.Event()
        try:
            connection.add_termination_listener(lambda _: broken.set())
            async with asyncio.timeout(database.timeout):
                await connection.add_listener(database.schema, self._heard)
            self.listening = True
            self._on_hint(None)
            while not broken.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(database.timeout):
                        await broken.wait()
                await connection.execute("select", timeout=database.timeout)
        finally:
            self.listening = False
            terminate(connection)

    def _heard(self, connection: object, pid: int, channel: str, payload: object) -> None:
        with suppress(msgspec.DecodeError):  # someone else's use of the channel
            hint = msgspec.json.decode(str(payload), type=Hint)
            if hint.sender != self._me:
                self.wants_review |= hint.fenced
                self._on_hint(hint)
