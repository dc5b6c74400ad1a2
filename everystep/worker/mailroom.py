"""Reads events and the time for every run here that needs them, in one statement."""

import asyncio
from itertools import islice
from typing import Protocol

from msgspec import Struct

from everystep.store.database import Database
from everystep.worker.waits import Event

_RUNS_PER_READ = 500


class Mail(Struct):
    signals: int
    cancel: str | None
    status: str
    now: float
    events: list[Event]


class Reader(Protocol):
    def order(self) -> tuple[str, list[tuple[str, int]], list[int]] | None:
        """The run's id, the events that it wants, and those that it has taken already."""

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
        orders = {order[0]: (reader, order) for reader in readers if (order := reader.order())}
        if not orders:
            return
        wanted = [(id, *each) for _, (id, names, _) in orders.values() for each in names]
        taken = [seq for _, order in orders.values() for seq in order[2]]
        columns = [[row[at] for row in wanted] for at in range(3)]
        mail: dict[str, Mail] = {}
        events: dict[str, list[Event]] = {id: [] for id in orders}
        for id, name, *rest in await self._database.insist("mail", list(orders), *columns, taken):
            if name is None:
                mail[id] = Mail(rest[0], rest[1], rest[2], rest[4], events[id])
            else:
                events[id].append(Event(name, *rest))
        for id, (reader, _) in orders.items():
            reader.read(mail.get(id))
