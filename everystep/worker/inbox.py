"""Reads events and the time for every run here that needs them, in one statement."""

import asyncio
from itertools import islice
from typing import Protocol

from everystep.store.inbox import Inbox, Inboxes, InboxQuery

_RUNS_PER_READ = 500


class Reader(Protocol):
    def order(self) -> InboxQuery | None: ...

    def read(self, mail: Inbox | None) -> None: ...


class Mailroom:
    def __init__(self, inboxes: Inboxes) -> None:
        self._inboxes = inboxes
        self._readers: dict[Reader, None] = {}
        self._wake = asyncio.Event()

    def ask(self, reader: Reader) -> None:
        self._readers[reader] = None
        self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while self._readers:
                await self._serve()

    async def _serve(self) -> None:
        readers = list(islice(self._readers, _RUNS_PER_READ))
        for reader in readers:
            del self._readers[reader]
        asked = {query.run: (reader, query) for reader in readers if (query := reader.order())}
        if asked:
            async for id, inbox in self._inboxes.read([query for _, query in asked.values()]):
                asked[id][0].read(inbox)
