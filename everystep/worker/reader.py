"""Reads the inbox of every run here that needs it, in one statement."""

import asyncio
import time
from itertools import islice
from typing import Protocol

from everystep.store.inbox import Inbox, Inboxes, InboxQuery
from everystep.worker.clock import DatabaseClock

_RUNS_PER_READ = 500


class Recipient(Protocol):
    def query(self) -> InboxQuery | None:
        """Called at the last moment. None if there is no longer anything to read."""

    def receive(self, contents: Inbox | None) -> None: ...


class InboxReader:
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
