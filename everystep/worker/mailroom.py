"""Reads events and the time for every run here that needs them, in one statement."""

import asyncio
from collections import defaultdict
from itertools import islice
from typing import Protocol

from msgspec import Struct

from everystep.store.batch import text_array
from everystep.store.database import Database
from everystep.worker.waits import Event

_RUNS_PER_READ = 500


class Order(Struct):
    run: str
    wanted: list[tuple[str, int]]  # how many events of each name
    taken: list[int]  # events that it has already
    children: list[str]  # that may have ended without an event


class Mail(Struct):
    signals: int
    cancel: str | None
    status: str
    now: float
    events: list[Event]
    ends: list[Event]  # of those children


class Reader(Protocol):
    def order(self) -> Order | None: ...

    def read(self, mail: Mail | None) -> None: ...


class Mailroom:
    def __init__(self, database: Database) -> None:
        self._database = database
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
        orders = {order.run: (reader, order) for reader in readers if (order := reader.order())}
        if not orders:
            return
        wanted = [(id, *each) for id, (_, order) in orders.items() for each in order.wanted]
        columns = [[row[at] for row in wanted] for at in range(3)]
        taken = [seq for _, order in orders.values() for seq in order.taken]
        children = text_array([id for _, order in orders.values() for id in order.children])
        mail: dict[str, Mail] = {}
        events: defaultdict[str, list[Event]] = defaultdict(list)
        ends: defaultdict[str, list[Event]] = defaultdict(list)
        rows = await self._database.insist("mail", list(orders), *columns, taken, children)
        for id, name, *rest in rows:
            if name is None:
                mail[id] = Mail(rest[0], rest[1], rest[2], rest[4], events[id], ends[id])
            else:
                (events if rest[0] else ends)[id].append(Event(name, *rest))
        for id, (reader, _) in orders.items():
            reader.read(mail.get(id))
