"""Callers that wait for a run's end or its progress."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import anyio

from everystep.client.askers import Asker, Askers
from everystep.client.handout import Handout
from everystep.client.watchers import Watchers
from everystep.errors import DatabaseError
from everystep.store.hints import tag
from everystep.store.reports import ProgressPage
from everystep.store.store import Store

Settled = tuple[str | None, str]  # the status, or None for no such run; the stored result
UNREADABLE = "unreadable"  # in place of the status, with the reason for a result
_IDS_PER_CHECK = 2_000
_RUNS_POLLED_PER_SECOND = 10_000
_POLLS_PER_PROGRESS_POLL = 3


class Waiters:
    """A run that ends on this engine's worker is reported in memory. Others are read in batches."""

    def __init__(self, store: Store, is_here: Callable[[str], bool]) -> None:
        self._store = store
        self._is_here = is_here
        self._handout = Handout()
        self._watchers = Watchers(store.reports, self._handout)
        self.askers = Askers(store.talk)
        self._futures: dict[str, set[asyncio.Future[Settled]]] = {}
        self._last_looks: dict[str, set[asyncio.Future[Settled | None]]] = {}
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
            self._check_soon(id)

    def remove(self, id: str, future: asyncio.Future[Settled]) -> None:
        if futures := self._futures.get(id):
            futures.discard(future)
            if not futures:
                del self._futures[id]
                self._forget(id)

    async def last_look(self, id: str) -> Settled | None:
        """Read the run once more, for a caller whose time is up. None if it has not settled."""
        future: asyncio.Future[Settled | None] = asyncio.get_running_loop().create_future()
        looks = self._last_looks.setdefault(id, set())
        looks.add(future)
        self._check_soon(id)
        try:
            return await future
        finally:
            looks.discard(future)
            if not looks:
                del self._last_looks[id]

    async def next_page(self, id: str, after: int) -> ProgressPage:
        """Wait until the run has progress after the cursor, or has ended."""
        self._by_tag.setdefault(tag(id), set()).add(id)
        try:
            return await self._watchers.next_page(id, after)
        finally:
            self._forget(id)

    @contextmanager
    def asking(self, asker: Asker) -> Iterator[None]:
        self._by_tag.setdefault(tag(asker.run), set()).add(asker.run)
        try:
            with self.askers.joined(asker):
                yield
        finally:
            self._forget(asker.run)

    def _forget(self, id: str) -> None:
        if id not in self._futures and id not in self._watchers and id not in self.askers:
            ids = self._by_tag.get(run_tag := tag(id), set())
            ids.discard(id)
            if not ids:
                self._by_tag.pop(run_tag, None)

    def settle(self, id: str, status: str | None, result: str) -> bool:
        """Tell those who wait for this run, and say whether there were any."""
        self.changed(id)
        futures = self._futures.get(id, ())
        for future in futures:
            if len(futures) > 1:
                self._handout.give(future, (status, result), len(result))
            # a single caller skips the handout, which saves a turn of the loop
            elif not future.done():
                future.set_result((status, result))
        return bool(futures)

    def changed(self, id: str) -> None:
        """The run may have new progress or answers."""
        self._watchers.changed(id)
        self.askers.changed(id)

    def recheck(self, id: str) -> None:
        """The run may have new progress, or have ended or blocked."""
        self.changed(id)
        if id in self._futures:
            self._check_soon(id)

    def _check_soon(self, id: str) -> None:
        self._to_check.add(id)
        self._wake.set()

    def hinted(self, tags: list[int] | None) -> None:
        """Recheck the runs that these hints name. With None, hints may have been lost: all runs."""
        self._recent[0].update(tags or ())
        for run_tag in self._by_tag if tags is None else tags:
            for id in self._by_tag.get(run_tag, ()):
                self.recheck(id)

    def fail_all(self, error: Callable[[], Exception]) -> None:
        self._handout.flush()
        self._watchers.fail_all(error)
        self.askers.fail_all(error)
        groups: list[set[asyncio.Future[Any]]] = [
            *self._futures.values(),
            *self._last_looks.values(),
        ]
        for futures in groups:
            for future in futures:
                if not future.done():
                    future.set_exception(error())

    async def run(self, interval: Callable[[], float]) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watchers.run)
            tasks.start_soon(self.askers.run)
            tasks.start_soon(self._poll, interval)
            while True:
                await self._wake.wait()
                self._wake.clear()
                ids, self._to_check = list(self._to_check), set()
                for at in range(0, len(ids), _IDS_PER_CHECK):
                    await self._check(ids[at : at + _IDS_PER_CHECK])

    async def _poll(self, interval: Callable[[], float]) -> None:
        """Recheck every so often, since hints may be lost, and behind a pooler there are none."""
        while True:
            for _ in range(_POLLS_PER_PROGRESS_POLL):
                await asyncio.sleep(max(interval(), len(self._by_tag) / _RUNS_POLLED_PER_SECOND))
                self._recent = [set(), self._recent[0]]
                self.askers.look_again()
                away = self._store.database.away_since is not None
                for id in self._futures:
                    if away or not self._is_here(id):
                        self._check_soon(id)
            self._watchers.look_again()

    async def _check(self, ids: list[str]) -> None:
        # The answer is only for those who waited before the read began. A later caller may have
        # resumed the run since.
        asked = {id: set(self._futures.get(id, ())) for id in ids}
        looking = {id: set(self._last_looks[id]) for id in ids if id in self._last_looks}
        try:
            runs = await self._store.reports.settled(ids)
        except DatabaseError as error:
            self.fail_all(partial(type(error), *error.args))
            return
        for run in runs:
            status = UNREADABLE if run.unreadable else run.status
            for future in *asked[run.id], *looking.pop(run.id, ()):
                self._handout.give(future, (status, run.value), len(run.value or ""))
        for looks in looking.values():
            for look in looks:
                self._handout.give(look, None, 0)
