"""The machinery under test, and what can be done to it.

A database, three workers, and a proxy in front of each worker and of the client.
"""

import asyncio
import base64
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Self

from support.distributed import distribute_schema
from support.ledger import Ledger
from support.proxy import Proxy
from support.sql import connect, execute
from support.workers import WorkerProcess, Workers, until

from chaos import bank
from chaos.entries import Began, Effect, Entry, Fault
from chaos.schedule import OUTAGES, Blow, Settings
from chaos.servers import Distributed, Replicated

WORKERS = 3


async def _in_thread(function):
    """A thread cannot be cancelled, and cleaning up beside it could leave a server running."""
    task = asyncio.ensure_future(asyncio.to_thread(function))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


def trouble(log: str) -> str:
    """The first traceback in a worker's log, whole and on lines of its own; or the log's end."""
    lines = log.splitlines()
    first = next((at for at, line in enumerate(lines) if "Traceback" in line), None)
    if first is None:
        return "\n".join(lines[-20:])
    if lines[first].startswith("{"):
        event = json.loads(lines[first])
        traceback = event.pop("exception", "")
        return f"{event}\n{traceback}"
    return "\n".join(takewhile(lambda line: not line.startswith("{"), lines[first:]))


class Rig:
    def __init__(self, settings: Settings, folder: Path, ledger: Ledger) -> None:
        self.settings = settings
        self.servers = Distributed(settings) if settings.nodes else Replicated(settings)
        self._ledger = ledger
        self._proxies: list[Proxy] = []  # one for each worker, then the client's
        self._slots: list[WorkerProcess] = []
        self._struck: set[WorkerProcess] = set()
        sabotage = settings.sabotage and f"chaos.sabotage:{settings.sabotage.replace('-', '_')}"
        key = base64.b64encode(os.urandom(32)).decode()
        self.blobs = folder.absolute() / "blobs"
        self.blobs.mkdir()
        keys = [key] if settings.encrypted else []
        self.storage = {"encryption_keys": keys, "blobs": self.blobs.as_uri()}
        self._workers = Workers(
            "chaos.bank:WORKFLOWS",
            folder,
            lease=settings.lease,
            concurrency=settings.window // WORKERS,
            prepare=sabotage or "chaos.bank:collect_seldom",
            **self.storage,
        )
        self._seen = 0  # how much of the ledger has been watched
        self._aimed: Effect | None = None
        self.striking = False

    @property
    def url(self) -> str:
        return self.servers.url

    @property
    def client_url(self) -> str:
        return self._proxies[-1].url

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            await _in_thread(lambda: stack.enter_context(self.servers))
            if self.settings.nodes:
                await distribute_schema(self.url, "everystep", 2 * self.settings.nodes)
            await execute(self.url, bank.TABLES)
            for _ in range(WORKERS + 1):
                proxy = Proxy(self.url, delay=self.settings.latency)
                self._proxies.append(await stack.enter_async_context(proxy))
            stack.enter_context(self._workers)
            self._slots = [self._workers.spawn(url=each.url) for each in self._proxies[:WORKERS]]
            for worker in self._slots:
                await worker.ready()
            yield self

    def stop_workers(self) -> list[str]:
        """Kill them, and say which had died unasked or logged a traceback."""
        found = []
        for worker in self._workers.all:
            code = worker.exit_code
            died = code is not None and (worker not in self._struck or code not in (0, -9))
            if died or "Traceback" in worker.output():
                found.append(f"worker {worker.pid}, exit code {code}: {trouble(worker.output())}")
            worker.kill()
        return found

    async def strike(self, blow: Blow) -> bool:
        """Do the fault, mend what it broke, and note it in the ledger. False if it missed."""
        self.striking = True
        slot = await self._aim(blow.aim, blow.aim_for) if blow.kind != "lost-reply" else 0
        everyone = blow.kind in (*OUTAGES, "move", "lost-reply")
        victim, began = None if everyone else self._slots[slot].pid, time.time()
        ended = await getattr(self, f"_{blow.kind.replace('-', '_')}")(slot, blow)
        if ended:
            self._ledger.write(Fault(blow.kind, victim, began, ended))
        self.striking = False
        return bool(ended)

    async def _watch(self, wanted: Callable[[Entry], bool], seconds: float) -> Entry | None:
        """The newest wanted entry, as soon as one is written."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            await asyncio.sleep(0.005)
            start, self._seen = self._seen, self._ledger.size()
            if found := next(filter(wanted, reversed(self._ledger.read(start))), None):
                return found
        return None

    async def _aim(self, action: str, seconds: float) -> int:
        """The worker that has just had this effect, and so has not yet committed it."""
        slots = {worker.pid: slot for slot, worker in enumerate(self._slots)}
        self._seen = self._ledger.size()
        self._aimed = await self._watch(lambda e: type(e) is Effect and e.action == action, seconds)
        return slots.get(self._aimed.worker, 0) if self._aimed else 0

    async def _outlast_lease(self, slot: int, blow: Blow) -> None:
        """Until its heir is in the very step that it was in, or else until it has been reaped."""
        aimed, pid = self._aimed, self._slots[slot].pid

        def is_heirs(entry: Entry) -> bool:
            same = aimed and type(entry) is Began and entry.saga == aimed.saga
            return bool(same and entry.worker != pid)

        gone = "select not exists (select from everystep.workers where pid = $1)"
        async with connect(self.url) as connection:
            while True:
                was_reaped = await connection.fetchval(gone, pid)
                # A run that had parked in time reaches an heir without any reaping.
                inherited = await self._watch(is_heirs, 0.2)
                if was_reaped or (inherited and await connection.fetchval(gone, pid)):
                    break
        await asyncio.sleep(blow.extra)

    async def _replace(self, slot: int) -> float:
        self._struck.add(self._slots[slot])
        ended = time.time()
        self._slots[slot] = await self._workers.start(url=self._proxies[slot].url)
        return ended

    # Each fault returns the time at which it ended.

    async def _kill(self, slot: int, blow: Blow) -> float:
        self._slots[slot].kill()
        return await self._replace(slot)

    async def _terminate(self, slot: int, blow: Blow) -> float:
        self._slots[slot].terminate()
        await self._slots[slot].exited()
        return await self._replace(slot)

    async def _pause(self, slot: int, blow: Blow) -> float:
        self._slots[slot].pause()
        await self._outlast_lease(slot, blow)
        ended = time.time()
        self._slots[slot].resume()
        return ended

    async def _silence(self, slot: int, blow: Blow) -> float:
        self._proxies[slot].silence()
        await self._outlast_lease(slot, blow)
        self._proxies[slot].restore()
        return time.time()

    async def _cut(self, slot: int, blow: Blow) -> float:
        for _ in range(3):
            self._proxies[slot].cut()
            self._proxies[-1].cut()
            await asyncio.sleep(blow.extra / 2)
        return time.time()

    async def _lost_reply(self, slot: int, blow: Blow) -> float | None:
        traps = [proxy.lose_reply(blow.write) for proxy in self._proxies]
        with suppress(TimeoutError):
            await until(lambda: any(trap.is_set() for trap in traps), timeout=self.settings.aim_for)
        for proxy in self._proxies:
            proxy.disarm()
        return time.time() if any(trap.is_set() for trap in traps) else None

    async def _failover(self, slot: int, blow: Blow) -> float:
        await _in_thread(self.servers.lose_primary)
        # Before the promotion, so that clients also meet a server that is still read-only.
        for proxy in self._proxies:
            proxy.redirect(self.url)
        await _in_thread(self.servers.promote)
        return time.time()

    async def _to_servers(self, slot: int, blow: Blow) -> float | None:
        fault = getattr(self.servers, blow.kind.replace("-", "_"))
        return time.time() if await _in_thread(lambda: fault(blow)) else None

    _crash = _node_crash = _crash_in_commit = _node_crash_in_commit = _move = _to_servers
