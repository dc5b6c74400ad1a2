"""Callers that wait for a run's progress, and the reads that they share."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import islice

from everystep.client.handout import Handout
from everystep.errors import DatabaseError
from everystep.store.reports import ProgressPage, Reports
from everystep.store.steering import missing

Page = asyncio.Future[ProgressPage]

FROM_THE_START = -1  # a cursor that is answered at once, with the newest `seq` at the start

_RUNS_PER_READ = 200
_CURSORS_PER_PAGE = 100  # watchers whose cursors are this close share a page


class Watchers:
    """One statement reads for many runs, and for all the watchers of each."""

    def __init__(self, reports: Reports, handout: Handout) -> None:
        self._reports = reports
        self._handout = handout
        self._cursors: dict[str, dict[Page, int]] = {}
        self._stale: dict[str, None] = {}  # the runs to read, longest waiting first
        self._wake = asyncio.Event()

    def __contains__(self, id: str) -> bool:
        return id in self._cursors

    async def next_page(self, id: str, after: int) -> ProgressPage:
        """Wait until the run has values after the cursor, or has ended."""
        future: Page = asyncio.get_running_loop().create_future()
        self._cursors.setdefault(id, {})[future] = after
        self.changed(id)
        try:
            return await future
        finally:
            self._remove(id, future)

    def _remove(self, id: str, future: Page) -> None:
        if cursors := self._cursors.get(id):
            cursors.pop(future, None)
            if not cursors:
                del self._cursors[id]
                self._stale.pop(id, None)

    def changed(self, id: str) -> None:
        if id in self._cursors:
            self._stale[id] = None
            self._wake.set()

    def look_again(self) -> None:
        for id in self._cursors:
            self.changed(id)

    def fail_all(self, error: Callable[[], Exception]) -> None:
        for cursors in self._cursors.values():
            for future in cursors:
                if not future.done():
                    future.set_exception(error())

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            if not (ids := list(islice(self._stale, _RUNS_PER_READ))):
                self._wake.clear()
                continue
            try:
                await self._read(ids)
            except DatabaseError as error:
                self.fail_all(partial(type(error), *error.args))

    async def _read(self, ids: list[str]) -> None:
        groups: dict[tuple[str, int], dict[Page, int]] = {}
        for id in ids:
            del self._stale[id]
            for future, after in self._cursors[id].items():
                groups.setdefault((id, max(after, 0) // _CURSORS_PER_PAGE), {})[future] = after
        starts = [(id, min(group.values())) for (id, _), group in groups.items()]
        pages = await self._reports.progress(starts)
        for at, ((id, _), group) in enumerate(groups.items()):
            if at in pages:
                self._share(id, group, pages[at])

    def _share(self, id: str, group: dict[Page, int], page: ProgressPage | None) -> None:
        """Give each watcher in a group the part of the page that follows its own cursor."""
        if page is None:
            for future in group:
                if not future.done():
                    future.set_exception(missing(id))
            return
        parts = {after: _after(page, after) for after in set(group.values())}
        for future, after in group.items():
            part, size = parts[after]
            if part.values or part.ended or after == FROM_THE_START:
                self._remove(id, future)
                self._handout.give(future, part, size)
            elif page.values:  # the page may have stopped short of this cursor
                self.changed(id)


def _after(page: ProgressPage, cursor: int) -> tuple[ProgressPage, int]:
    values = [each for each in page.values if each.seq > cursor]
    return ProgressPage(page.ended, values, page.newest), sum(len(e.value) + 100 for e in values)
