"""Reads the inbox of every run here that needs it, in one statement for each shard."""

import asyncio
import time
from itertools import islice
from typing import Protocol

import anyio

from everystep.model.claims import Claim
from everystep.store.inbox import Inbox, Inboxes, InboxQuery
from everystep.store.store import Store
from everystep.worker.clock import DatabaseClock

_RUNS_PER_READ = 500


class Recipient(Protocol):
    claim: Claim

    def query(self) -> InboxQuery | None:
        """Called at the last moment. None if there is no longer anything to read."""

    def receive(self, contents: Inbox | None) -> None: ...


class InboxReader:
    """Each shard has its own line, so that one that is down holds up no other."""

    def __init__(self, store: Store, clock: DatabaseClock) -> None:
        self._store = store
        self._clock = clock
        self._lines: dict[int, _Line] = {}
        self._new_lines: asyncio.Queue[_Line] = asyncio.Queue()

    def ask(self, recipient: Recipient) -> None:
        shard = self._store.database.shards.of(recipient.claim.id)
        if (line := self._lines.get(shard)) is None:
            line = self._lines[shard] = _Line(self._store.inboxes, self._clock)
            self._new_lines.put_nowait(line)
        line.ask(recipient)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                tasks.start_soon((await self._new_lines.get()).run)


class _Line:
    def __init__(self, inboxes: Inboxes, clock: DatabaseClock) -> None:
        self._inboxes = inboxes
        self._clock = clock
        self._recipients: dict[Recipient, None] = {}
        self._asked = asyncio.Event()

    def ask(self, recipient: Recipient) -> None:
        self._recipients[recipient] = None
        self._asked.set()

    async def run(self) -> None:
        while True:
            await self._asked.wait()
            self._asked.clear()
            while self._recipients:
                await self._read()

    async def _read(self) -> None:
        recipients = list(islice(self._recipients, _RUNS_PER_READ))
        for each in recipients:
            del self._recipients[each]
        asked = {query.run: (each, query) for each in recipients if (query := each.query())}
        if not asked:
            return
        began = time.monotonic()
        async for id, contents in self._inboxes.read([query for _, query in asked.values()]):
            if contents:
                self._clock.adjust(contents.now, began)
            asked[id][0].receive(contents)
