"""Reads the inbox of every run here that needs it, in one statement for each shard."""

import asyncio
import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import Protocol

import anyio
from anyio.abc import TaskGroup

from everystep.errors import UnreadableValue
from everystep.model.claims import Claim
from everystep.store.blob_format import is_reference
from everystep.store.blobs import Reading
from everystep.store.inbox import Ask, Event, Inbox, InboxQuery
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
            line = self._lines[shard] = _Line(self._store, self._clock)
            self._new_lines.put_nowait(line)
        line.ask(recipient)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                tasks.start_soon((await self._new_lines.get()).run, tasks)


class _Line:
    def __init__(self, store: Store, clock: DatabaseClock) -> None:
        self._inboxes = store.inboxes
        self._blobs = store.blobs
        self._clock = clock
        self._recipients: dict[Recipient, None] = {}
        self._asked = asyncio.Event()

    def ask(self, recipient: Recipient) -> None:
        self._recipients[recipient] = None
        self._asked.set()

    async def run(self, tasks: TaskGroup) -> None:
        while True:
            await self._asked.wait()
            self._asked.clear()
            while self._recipients:
                await self._read(tasks)

    async def _read(self, tasks: TaskGroup) -> None:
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
            if contents and any(_in_blobs(contents)):
                tasks.start_soon(self._fetch, *asked[id], contents)
            else:
                asked[id][0].receive(contents)

    async def _fetch(self, recipient: Recipient, query: InboxQuery, found: Inbox) -> None:
        """On the side, since blob storage may be slow or down."""

        async def read(reading: Reading) -> Inbox | None:
            inbox: Inbox | None = found
            if reading.is_repeat:
                [inbox] = [again async for _, again in self._inboxes.read([query])]
            if inbox and not inbox.unreadable:
                try:
                    for each in _in_blobs(inbox):
                        each.value = await reading.fetch(each.value)
                except Exception as error:
                    inbox.unreadable = UnreadableValue(f"cannot read what was sent to it: {error}")
            return inbox

        recipient.receive(await self._blobs.read(read, for_worker=True))


def _in_blobs(inbox: Inbox) -> Iterator[Event | Ask]:
    contents: Iterator[Event | Ask] = chain(inbox.events, inbox.child_endings, inbox.asks or ())
    return (each for each in contents if is_reference(each.value))
