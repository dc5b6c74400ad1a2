"""Callers that wait for a run's end or its progress."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from everystep.errors import DatabaseError
from everystep.store.hints import tag
from everystep.store.store import Store

Settled = tuple[str | None, str]  # the status, or None for no such run; the stored result
_IDS_PER_CHECK = 2_000


class Waiters:
    """A run that ends here is reported in memory. Others are asked after, all in one statement."""

    def __init__(self, store: Store, is_here: Callable[[str], bool]) -> None:
        self._store = store
        self._is_here = is_here
        self._futures: dict[str, set[asyncio.Future[Settled]]] = {}
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._by_tag: dict[int, set[str]] = {}
        self._recent: list[set[int]] = [set(), set()]
        self._to_check: set[str] = set()
        self._wake = asyncio.Event()

    def add(self, id: str, future: asyncio.Future[Settled], *, is_new: bool) -> None:
        self._futures.setdefault(id, set()).add(future)
        self._by_tag.setdefault(run_tag := tag(id), set()).add(id)
        # A quick run's end can be heard of before the reply to its start.
        hinted = run_tag in self._recent[0] or run_tag in self._recent[1]
        if hinted or not (is_new or self._is_here(id)):
            self.recheck(id)

    def remove(self, id: str, future: asyncio.Future[Settled]) -> None:
        if futures := self._futures.get(id):
            futures.discard(future)
            if not futures:
                del self._futures[id]
                self._forget(id)

    @contextmanager
    def watching(self, id: str) -> Iterator[asyncio.Event]:
        event = asyncio.Event()
        self._watchers.setdefault(id, set()).add(event)
        self._by_tag.setdefault(tag(id), set()).add(id)
        try:
            yield event
        finally:
            self._watchers[id].discard(event)
            if not self._watchers[id]:
                del self._watchers[id]
                self._forget(id)

    def _forget(self, id: str) -> None:
        if id not in self._futures and id not in self._watchers:
            ids = self._by_tag[run_tag := tag(id)]
            ids.discard(id)
            if not ids:
                del self._by_tag[run_tag]

    def settle(self, id: str, status: str | None, result: str) -> bool:
        """Tell those who wait for this run, and say whether there were any."""
        self.changed(id)
        for future in self._futures.get(id, ()):
            if not future.done():
                future.set_result((status, result))
        return id in self._futures

    def changed(self, id: str) -> None:
        for event in self._watchers.get(id, ()):
            event.set()

    def recheck(self, id: str) -> None:
        self.changed(id)
        if id in self._futures:
            self._to_check.add(id)
            self._wake.set()

    def hinted(self, tags: list[int] | None) -> None:
        """None means that hints may have been missed."""
        self._recent[0].update(tags or ())
        for run_tag in self._by_tag if tags is None else tags:
            for id in self._by_tag.get(run_tag, ()):
                self.recheck(id)

    def fail_all(self, error: Callable[[], Exception]) -> None:
        for futures in self._futures.values():
            for future in futures:
                if not future.done():
                    future.set_exception(error())
        for id in self._watchers:
            self.changed(id)

    async def run(self, interval: Callable[[], float]) -> None:
        loop = asyncio.get_running_loop()
        next_round = 0.0
        while True:
            timer = loop.call_later(max(next_round - time.monotonic(), 0), self._wake.set)
            await self._wake.wait()
            self._wake.clear()
            timer.cancel()
            if time.monotonic() >= next_round - 0.001:
                next_round = time.monotonic() + interval()
                self._recent = [set(), self._recent[0]]
                away = self._store.database.away_since is not None
                self._to_check.update(id for id in self._futures if away or not self._is_here(id))
            ids, self._to_check = list(self._to_check), set()
            for at in range(0, len(ids), _IDS_PER_CHECK):
                await self._check(ids[at : at + _IDS_PER_CHECK])

    async def _check(self, ids: list[str]) -> None:
        # Only those who asked before the read: a later one may have resumed the run since.
        asked = {id: set(self._futures.get(id, ())) for id in ids}
        try:
            settled = await self._store.reports.settled(ids)
        except DatabaseError as error:
            kind, args = type(error), error.args
            self.fail_all(lambda: kind(*args))
            return
        for run in settled:
            for future in asked[run.id]:
                if not future.done():
                    future.set_result((run.status, run.value))
